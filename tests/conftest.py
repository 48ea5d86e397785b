from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.support.appended import FILE_KINDS, FileBucket, FileFolder
from tests.support.databases import Database, DuckDatabase, PostgresDatabase, Source, SqliteDatabase
from tests.support.gateway import Gateway
from tests.support.kafka import KafkaCluster
from tests.support.lakes import Lake
from tests.support.minio import MinioServer
from tests.support.mysql import MysqlServer
from tests.support.odbc_databases import POSTGRES_DRIVER, MysqlDatabase, PostgresOdbcDatabase
from tests.support.orders import ORDERS, Orders, order_set
from tests.support.postgres import PostgresServer
from tests.support.program import BINARY, Process, Spile
from tests.support.route import Route

# Without autovacuum, nothing but the test and Spile takes locks or writes.
SERVER_SETTINGS = {
    "fsync": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "autovacuum": "off",
    "shared_buffers": "32MB",
}
MYSQL_SETTINGS = {
    "disable-log-bin": "1",
    "innodb-doublewrite": "off",
    "innodb-flush-log-at-trx-commit": "0",
    "innodb-flush-method": "nosync",
    "innodb-file-per-table": "off",
    "performance-schema": "off",
}


def pytest_sessionstart() -> None:
    if not BINARY.exists():
        raise pytest.UsageError(f"{BINARY} does not exist: run `make`, or set SPILE_BINARY")


@pytest.fixture(scope="session")
def server() -> Iterator[PostgresServer]:
    with PostgresServer(SERVER_SETTINGS) as server:
        yield server


@pytest.fixture
def new_postgres_database(server: PostgresServer) -> Iterator[Callable[[], PostgresDatabase]]:
    databases: list[PostgresDatabase] = []

    def create() -> PostgresDatabase:
        databases.append(PostgresDatabase(server))
        return databases[-1]

    yield create
    for database in databases:
        database.drop()


@pytest.fixture(scope="session")
def mysql_server() -> Iterator[MysqlServer]:
    with MysqlServer(MYSQL_SETTINGS) as server:
        yield server


@pytest.fixture(scope="session")
def minio_server() -> Iterator[MinioServer]:
    with MinioServer() as server:
        yield server


@pytest.fixture
def new_server_database(request: pytest.FixtureRequest) -> Callable[[str], Source]:
    """Makes a database of a kind that needs a server, and starts only that server."""

    def create(kind: str) -> Source:
        if kind == "postgres":
            return request.getfixturevalue("new_postgres_database")()
        if kind == "postgres_odbc" and POSTGRES_DRIVER is None:
            pytest.skip("Debian's odbc-postgresql is not installed")
        database = (
            MysqlDatabase(request.getfixturevalue("mysql_server"))
            if kind == "mysql"
            else PostgresOdbcDatabase(request.getfixturevalue("server"))
        )
        request.addfinalizer(database.drop)
        return database

    return create


@pytest.fixture
def source_kind() -> str:
    return "sqlite"


@pytest.fixture
def target_kind() -> str:
    return "duckdb"


@pytest.fixture
def capture() -> str | None:
    return None


@pytest.fixture
def source(source_kind: str, tmp_path: Path, new_server_database: Callable[[str], Source]) -> Source:
    return SqliteDatabase(tmp_path / "source.sqlite") if source_kind == "sqlite" else new_server_database(source_kind)


@pytest.fixture
def target(
    target_kind: str, tmp_path: Path, new_server_database: Callable[[str], Source], request: pytest.FixtureRequest
) -> Database:
    if target_kind in FILE_KINDS:
        return FileFolder(target_kind, tmp_path / "files")
    if target_kind.removesuffix("_s3") in FILE_KINDS:
        return FileBucket(target_kind.removesuffix("_s3"), tmp_path / "files", request.getfixturevalue("minio_server"))
    if target_kind == "kafka":
        cluster = KafkaCluster()
        request.addfinalizer(cluster.drop)
        return cluster
    if target_kind in ("delta", "delta_s3"):
        return Lake(tmp_path / "lake", request.getfixturevalue("minio_server") if target_kind == "delta_s3" else None)
    return DuckDatabase(tmp_path / "target.duckdb") if target_kind == "duckdb" else new_server_database(target_kind)


@pytest.fixture
def spile(tmp_path: Path) -> Iterator[Spile]:
    processes: list[Process] = []
    yield Spile(tmp_path / "workspace", processes)
    for process in processes:
        process.kill()


@pytest.fixture
def capped(spile: Spile) -> None:
    """A command that reserves more than 1 GiB fails, as does any that takes more than a minute."""
    # A sanitizer reserves terabytes.
    if b"san_init" not in BINARY.read_bytes():
        spile.max_memory_bytes = 1 << 30


@pytest.fixture
def route(spile: Spile, source: Source, target: Database, capture: str | None) -> Route:
    return Route(spile, source, target, capture)


@pytest.fixture
def orders(spile: Spile) -> Iterator[Orders]:
    with Gateway({ORDERS: order_set(), "Plain": order_set(is_odp=False)}) as gateway:
        yield Orders(spile, gateway)
