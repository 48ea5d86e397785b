"""The databases that hold a copy of the table, reached without Spile."""

import itertools
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psycopg

from bench import machine
from bench.measure import Command, output_of
from tests.support.postgres import find_program

TABLE = "EKPO"
KEY_COLUMNS = ["MANDT", "EBELN", "EBELP"]
KEY = ", ".join(f'"{name}"' for name in KEY_COLUMNS)

type Row = tuple[Any, ...]

_serial_numbers = itertools.count(1)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="spile-bench-") as name:
        yield Path(name)


@dataclass(frozen=True)
class Postgres:
    """A PostgreSQL database. It keeps no connection open, so it can be copied or dropped between any two calls.

    `tables` all have the columns of the first. Databases with the same `contents` hold the same rows whenever they are
    checked, so their checksum is computed once.
    """

    url: str
    tables: tuple[str, ...] = (TABLE,)
    contents: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def beside(self, name: str) -> "Postgres":
        """Another database of the same server."""
        return Postgres(self.url.removesuffix(self.name) + name)

    @contextmanager
    def scratch(self, options: str = "") -> Iterator["Postgres"]:
        """A new database on the same server, for the block."""
        name = f"scratch_{next(_serial_numbers)}"
        self.beside("postgres").execute(f"CREATE DATABASE {name} {options}")
        yield replace(self.beside(name), tables=self.tables)
        # An error ends the benchmark, and the database goes with its server.
        self.beside("postgres").execute(f"DROP DATABASE {name} WITH (FORCE)")

    def copy(self) -> AbstractContextManager["Postgres"]:
        """A copy page for page, which may be written to."""
        return self.scratch(f"TEMPLATE {self.name} STRATEGY FILE_COPY")

    def restore(self, backup: "Postgres") -> None:
        [(oid,)] = self.query("SELECT oid FROM pg_database WHERE datname = current_database()")
        self.beside("postgres").execute(
            f"DROP DATABASE {self.name} WITH (FORCE)",
            f"CREATE DATABASE {self.name} TEMPLATE {backup.name} STRATEGY FILE_COPY OID {oid}",
        )

    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(self.url, autocommit=True)

    def execute(self, *statements: str) -> None:
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)

    def query(self, statement: str) -> list[Row]:
        with self.connect() as connection:
            return connection.execute(statement).fetchall()

    def columns(self) -> dict[str, str]:
        """The table's column names and declared types, in order."""
        return dict(
            self.query(f"""
                SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                WHERE attrelid = '"{TABLE}"'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum""")
        )

    def declared_columns(self) -> str:
        return ", ".join(f'"{name}" {declared_type}' for name, declared_type in self.columns().items())

    def parts(self, table: str = TABLE) -> list[str]:
        """A query for each core. They share the table's pages between them."""
        [(pages,)] = self.query(f"""SELECT pg_relation_size('"{table}"') / current_setting('block_size')::int""")
        bounds = [pages * part // machine.cores() for part in range(machine.cores() + 1)]
        return [
            f"""SELECT * FROM "{table}" WHERE ctid >= '({first},0)' AND ctid < '({end},0)'"""
            for first, end in itertools.pairwise(bounds)
        ]

    def psql(self, *statements: str) -> Command:
        """The command that runs `statements` in one transaction."""
        options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--single-transaction"]
        return [find_program("psql"), *options, *(f"--command={statement}" for statement in statements), self.url]


@dataclass(frozen=True)
class DuckDb:
    """A DuckDB file. The shell reads it, which keeps this process small: see `measure_pipeline`."""

    path: Path

    def execute(self, *statements: str) -> None:
        output_of(duckdb_shell(self.path, *statements))

    def query(self, statement: str) -> list[Row]:
        answer = output_of(duckdb_shell("-readonly", "-json", self.path, "-c", statement))
        return [tuple(row.values()) for row in json.loads(answer)]

    def columns(self) -> dict[str, str]:
        """The table's column names and declared types, in order."""
        return dict(self.query(f'SELECT column_name, lower(column_type) FROM (DESCRIBE "{TABLE}")'))

    def opening(self, tuned: bool = True) -> str:
        """The SQL that makes this file the current database, if `tuned` with the settings that write fastest."""
        attach = "ATTACH '{}' AS target".format(str(self.path).replace("'", "''"))
        if not tuned:
            return f"{attach}; USE target"
        settings = "SET preserve_insertion_order = false; SET disabled_compression_methods = 'fsst,zstd,rle'"
        return f"{attach} (STORAGE_VERSION 'v1.5.0'); USE target; {settings}"

    def writing(self, *statements: str, tuned: bool = True) -> Command:
        """The command that runs `statements` in one transaction, and leaves no log behind."""
        return duckdb_shell(":memory:", self.opening(tuned), "BEGIN", *statements, "COMMIT", "CHECKPOINT")


@dataclass(frozen=True)
class Sink:
    """A target that the checksum's SQL cannot be put to. `read` shows its current rows in a DuckDB file."""

    url: str
    read: Callable[[], DuckDb]


type Copy = Postgres | DuckDb | Sink


def duckdb_shell(*arguments: str | Path) -> Command:
    """The command that runs DuckDB's shell without the user's start-up file."""
    return [find_program("duckdb"), "-no-init", "-bail", *arguments]
