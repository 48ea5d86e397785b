"""The databases that hold a copy of the table, reached without Spile."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from bench.measure import Command, output_of
from tests.support.postgres import find_program

TABLE = "EKPO"
KEY = '"MANDT", "EBELN", "EBELP"'

type Row = tuple[Any, ...]


@dataclass(frozen=True)
class Postgres:
    """A PostgreSQL database. It keeps no connection open, so it can be copied or dropped between any two calls."""

    url: str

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

    def psql(self, *statements: str) -> Command:
        """The command that runs `statements` in one transaction."""
        options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--single-transaction"]
        return [find_program("psql"), *options, *(f"--command={statement}" for statement in statements), self.url]


@dataclass(frozen=True)
class DuckDb:
    """A DuckDB file. The shell reads it, which keeps this process small: see `measure_pipeline`."""

    path: Path

    def query(self, statement: str) -> list[Row]:
        answer = output_of(duckdb_shell("-readonly", "-json", self.path, "-c", statement))
        return [tuple(row.values()) for row in json.loads(answer)]

    def columns(self) -> dict[str, str]:
        """The table's column names and declared types, in order."""
        return dict(self.query(f'SELECT column_name, lower(column_type) FROM (DESCRIBE "{TABLE}")'))


def duckdb_shell(*arguments: str | Path) -> Command:
    """The command that runs DuckDB's shell without the user's start-up file."""
    return [find_program("duckdb"), "-no-init", "-bail", *arguments]
