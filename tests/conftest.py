from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.support.databases import Database, DuckDatabase, PostgresDatabase, Source, SqliteDatabase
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
def source(source_kind: str, tmp_path: Path, new_postgres_database: Callable[[], PostgresDatabase]) -> Source:
    return SqliteDatabase(tmp_path / "source.sqlite") if source_kind == "sqlite" else new_postgres_database()


@pytest.fixture
def target(target_kind: str, tmp_path: Path, new_postgres_database: Callable[[], PostgresDatabase]) -> Database:
    return DuckDatabase(tmp_path / "target.duckdb") if target_kind == "duckdb" else new_postgres_database()


@pytest.fixture
def spile(tmp_path: Path) -> Iterator[Spile]:
    processes: list[Process] = []
    yield Spile(tmp_path / "workspace", processes)
    for process in processes:
        process.kill()


@pytest.fixture
def route(spile: Spile, source: Source, target: Database, capture: str | None) -> Route:
    return Route(spile, source, target, capture)
