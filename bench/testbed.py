"""The servers and the sample data that the cases share."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from bench.databases import TABLE, Postgres
from bench.errors import BenchmarkError
from bench.report import progress
from bench.spile import generate_sample
from tests.support.postgres import PostgresServer

# No checkpoint and no vacuum starts by chance during a run: the cases do both between runs.
SETTINGS = {
    "fsync": "on",
    "shared_buffers": "1GB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
}
SAMPLE = "sample"


@dataclass(frozen=True)
class Testbed:
    """A source server that holds the sample, with `rows` rows in its table, and a target server."""

    source_server: PostgresServer
    target_server: PostgresServer
    rows: int
    runs: int

    @property
    def sample(self) -> Postgres:
        """The shared sample. A case that writes to the table takes a copy."""
        return Postgres(self.source_server.url(SAMPLE))

    def copy_of(self, source: Postgres) -> AbstractContextManager[Postgres]:
        """A copy of a database on the source server, page for page."""
        [(name,)] = source.query("SELECT current_database()")
        return _scratch_database(self.source_server, f"{name}_copy", f"TEMPLATE {name} STRATEGY FILE_COPY")

    @contextmanager
    def sample_of_size(self, rows: int) -> Iterator[Postgres]:
        """Another sample, generated for the block."""
        with _scratch_database(self.source_server, "other_sample") as database:
            _fill(database, rows)
            yield database

    def empty_target(self) -> AbstractContextManager[Postgres]:
        """An empty database on the target server."""
        return _scratch_database(self.target_server, "target")

    def settle(self, *databases: Postgres) -> None:
        """Goes before every timed run: caches the table and key of `databases`, and leaves no earlier write pending."""
        for database in databases:
            database.execute(
                "CREATE EXTENSION IF NOT EXISTS pg_prewarm",
                f"""SELECT pg_prewarm(indrelid), pg_prewarm(indexrelid) FROM pg_index
                    WHERE indrelid = '"{TABLE}"'::regclass""",
            )
        for server in (self.source_server, self.target_server):
            Postgres(server.url()).execute("CHECKPOINT")
        os.sync()


@contextmanager
def open_testbed(rows: int, runs: int) -> Iterator[Testbed]:
    """Starts the servers and generates the sample. Leaving removes them."""
    with PostgresServer(SETTINGS | {"wal_level": "logical"}) as source, PostgresServer(SETTINGS) as target:
        _fill(Postgres(source.create_database(SAMPLE)), rows)
        yield Testbed(source, target, rows, runs)


def _fill(database: Postgres, rows: int) -> None:
    progress(f"generating {rows:,} rows")
    generate_sample(database, rows)
    database.execute("VACUUM ANALYZE")
    [(generated,)] = database.query(f'SELECT count(*) FROM "{TABLE}"')
    if generated != rows:
        raise BenchmarkError(f"spile demo made {generated:,} rows of {TABLE}, not {rows:,}")


@contextmanager
def _scratch_database(server: PostgresServer, name: str, options: str = "") -> Iterator[Postgres]:
    administration = Postgres(server.url())
    administration.execute(f"CREATE DATABASE {name} {options}")
    yield Postgres(server.url(name))
    # An error ends the benchmark, and the database goes with its server.
    administration.execute(f"DROP DATABASE {name} WITH (FORCE)")
