"""Each kind of target as its own clients read it while Spile writes. Nothing here goes through Spile."""

import csv
import io
import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable

import psycopg
import pyarrow.parquet
import pymysql
from deltalake.exceptions import DeltaError

from tests.soak.books import OBJECTS, WRITERS, Record, key_of, plain
from tests.support.appended import DELETES
from tests.support.databases import Database, DuckDatabase, PostgresDatabase, SqliteDatabase
from tests.support.kafka import KafkaCluster
from tests.support.lakes import Lake

# What a client meets while a server is away, or while a table is being made or altered.
UNAVAILABLE = (
    OSError,
    sqlite3.OperationalError,
    psycopg.OperationalError,
    pymysql.OperationalError,
    pymysql.InterfaceError,
    DeltaError,
)


class Reader(ABC):
    url: str
    shows_whole_jobs = True
    commits_together = False
    has_met_schema_change = False

    @abstractmethod
    def read(self) -> dict[str, list[Record]]:
        """The rows of the objects that are there."""


class TableReader(Reader):
    """Reads all objects in one transaction."""

    commits_together = True

    def __init__(self, database: Database, names: Iterable[str] = OBJECTS) -> None:
        self.database, self.names, self.url = database, names, database.url

    def read(self) -> dict[str, list[Record]]:
        if isinstance(self.database, DuckDatabase) and not self.database.path.exists():
            return {}
        found = {}
        with self.database.connect() as connection:
            is_postgres = isinstance(self.database, PostgresDatabase)
            listing = f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{self.database.schema}'"
            if isinstance(self.database, SqliteDatabase):
                listing = "SELECT name FROM sqlite_master"
            there = {name for (name,) in connection.execute(listing).fetchall()}
            connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if is_postgres else "BEGIN")
            for name in filter(there.__contains__, self.names):
                cursor = connection.execute(f'SELECT * FROM "{name}"')
                columns = [column[0] for column in cursor.description]
                # Through ODBC, a table shows empty before its load commits.
                if rows := [plain(dict(zip(columns, row, strict=True))) for row in cursor.fetchall()]:
                    found[name] = rows
        return found


class DeltaReader(Reader):
    def __init__(self, lake: Lake) -> None:
        self.lake, self.url = lake, lake.url

    def read(self) -> dict[str, list[Record]]:
        tables = [
            name for name in OBJECTS if any(file.endswith(".json") for file in self.lake.names(f"{name}/_delta_log"))
        ]
        return {name: [plain(row) for row in self.lake.read(name).to_pylist()] for name in tables}


class FileReader(Reader):
    """Follows each manifest, and reads every file once."""

    def __init__(self, kind: str, lake: Lake) -> None:
        self.kind, self.lake, self.url = kind, lake, kind + lake.url.removeprefix("delta")
        self.rows: dict[str, dict[tuple[str, ...], Record]] = {name: {} for name in OBJECTS}
        self.last_sequence = dict.fromkeys(OBJECTS, 0)
        self.done: set[str] = set()
        self.sent_entries: set[tuple[str, ...]] = set()

    def read(self) -> dict[str, list[Record]]:
        for name in OBJECTS:
            try:
                manifest = json.loads(self._bytes(f"{name}/_manifest.json"))
            except FileNotFoundError:
                continue
            for part in ("initial", "delta"):
                for number in range(1, manifest[f"{part}_files"] + 1):
                    path = f"{name}/{part}/part-{manifest['load']:010}-{number:010}.{self.kind}"
                    if path not in self.done:
                        self._apply(name, self._records(path))
                        self.done.add(path)
        return {name: list(rows.values()) for name, rows in self.rows.items() if rows}

    def _bytes(self, path: str) -> bytes:
        with self.lake.files.open_input_stream(f"{self.lake.root}/{path}") as file:
            return bytes(file.read())

    def _records(self, path: str) -> list[Record]:
        try:
            content = self._bytes(path)
        except FileNotFoundError:
            raise AssertionError(f"the manifest names {path}, which is missing") from None
        if self.kind == "parquet":
            return list(pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().to_pylist())
        lines = content.decode().splitlines()
        return list(csv.DictReader(lines) if self.kind == "csv" else map(json.loads, lines))

    def _apply(self, name: str, records: list[Record]) -> None:
        for record in sorted(records, key=lambda each: int(each["__sequence_number"] or 0)):
            key = key_of(name, record)
            if record["__operation_type"] == "L":
                assert key not in self.rows[name], f"{key} of {name} was loaded twice"
            else:
                assert int(record["__sequence_number"]) > self.last_sequence[name], f"{name} repeats a sequence number"
                self.last_sequence[name] = int(record["__sequence_number"])
                if name == "EKPO" and key[0] in WRITERS:
                    assert self.has_met_schema_change or key not in self.sent_entries, f"{key} of {name} was sent twice"
                    self.sent_entries.add(key)
            self.rows[name][key] = plain(record)
            if record["__operation_type"] in DELETES:
                del self.rows[name][key]


class KafkaReader(Reader):
    # The mock cluster shows open and aborted transactions.
    shows_whole_jobs = False

    def __init__(self, cluster: KafkaCluster) -> None:
        self.cluster, self.url = cluster, cluster.url

    def read(self) -> dict[str, list[Record]]:
        events = {name: dict(self.cluster.messages(name)).values() for name in OBJECTS}
        rows = {name: [json.loads(value)["after"] for value in values if value] for name, values in events.items()}
        return {name: [plain(row) for row in each if row] for name, each in rows.items()}
