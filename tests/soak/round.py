"""One round: a new source, workspace and targets; writes, faults and checks; and then calm, until all are equal."""

import math
import random
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from tests.soak import books
from tests.soak.faults import WEIGHTS, Faults, Peer
from tests.soak.operation import INTERVAL_SECONDS, Consumer, CursorConsumer, Driver, Operation, ServiceConsumer
from tests.soak.readers import UNAVAILABLE, DeltaReader, FileReader, KafkaReader, Reader, TableReader
from tests.soak.traps import Trap, new_board
from tests.support.appended import FILE_KINDS
from tests.support.databases import DuckDatabase, PostgresDatabase, Source, SqliteDatabase
from tests.support.kafka import KafkaCluster
from tests.support.lakes import Lake
from tests.support.minio import MinioServer
from tests.support.mysql import MysqlServer
from tests.support.odbc_databases import MysqlDatabase
from tests.support.postgres import PostgresServer
from tests.support.program import Process, Spile
from tests.support.statements import remote_source

SOURCES = ["postgres", "sqlite", "mysql"]
WAYS = ["commands", "schedule", "flow"]
# Both keep what was committed when their process is killed.
POSTGRES_SETTINGS = {"fsync": "off", "shared_buffers": "32MB"}
MYSQL_SETTINGS = {
    "disable-log-bin": "1",
    "innodb-doublewrite": "off",
    "innodb-flush-log-at-trx-commit": "2",
    "innodb-flush-method": "nosync",
    "performance-schema": "off",
}
SERVERS = {
    "postgres": partial(PostgresServer, POSTGRES_SETTINGS),
    "mysql": partial(MysqlServer, MYSQL_SETTINGS),
    "minio": MinioServer,
    "kafka": KafkaCluster,
}
TARGETS = ["duckdb", "files", "kafka", "postgres", "delta", "cursor", "odbc", "service", "s3"]
TARGETS_A_ROUND = 4
# Faults that end all jobs would starve them, so each waits until readers have seen progress, or for this long.
ENDING_ALL_JOBS = ("kill", "fill_disk", "terminate")
STARVING_SECONDS = 4
STRIKERS = 3
STRIKER_PAUSE_SECONDS = 1.6
WRITER_PAUSE_SECONDS = 0.2
READER_PAUSE_SECONDS = 0.7
MOST_SECONDS_A_FAULT = 3
CATCHING_UP_SECONDS = 60


@dataclass
class Watch:
    """What a target's reader has seen so far."""

    name: str
    reader: Reader
    tally: Counter[str]
    # The objects must agree once they have done so at two moments with more entries than this. One moment proves
    # nothing, as a repair may commit the same version as the others' job.
    loose_until: float = math.inf
    agreed_at: set[int] = field(default_factory=set)
    states: int = 0  # How often it has found an object newer than before.
    entries: dict[str, int] = field(default_factory=dict)

    def loosen(self, entries: float) -> None:
        self.loose_until, self.agreed_at = entries, set()

    def look(self) -> dict[str, list[books.Record]] | None:
        try:
            objects = self.reader.read()
        except UNAVAILABLE:
            return None
        if not self.reader.shows_whole_jobs:
            return objects
        # Through ODBC, a flow's view is gone for a moment when it gains a column.
        may_lack_one = self.name == "odbc" and self.reader.has_met_schema_change
        assert may_lack_one or objects.keys() >= self.entries.keys(), f"only {list(objects)} are left"
        for name, rows in objects.items():
            books.check_alone(name, rows)
            entries = books.entries_in(name, rows)
            assert entries >= self.entries.get(name, 0), f"{name} went back in time"
            self.states += entries > self.entries.get(name, 0)
            self.entries[name] = entries
        if self.reader.commits_together and len(objects) == len(books.OBJECTS):
            problem = books.disagreement(objects)
            must_agree = len(self.agreed_at) >= 2
            assert not (problem and must_agree), f"{problem}; entries: {self.entries}"
            self.tally["checks across tables"] += must_agree
            if not problem and self.entries["EKPO"] > self.loose_until:
                self.agreed_at.add(self.entries["EKPO"])
        return objects


class Round:
    """The seed decides the source, the capture, the targets, the way to drive each, and each thread's draws."""

    def __init__(self, seed: int, folder: Path, width: int = TARGETS_A_ROUND) -> None:
        self.seed, self.folder = seed, folder
        self.targets = [TARGETS[(seed * width + index) % len(TARGETS)] for index in range(width)]
        self.last_ending = (0, 0.0)
        self.struck: Counter[str] = Counter()
        self.tally: Counter[str] = Counter()
        self.findings: list[str] = []
        self.calm = threading.Event()
        self.schema_lock = threading.Lock()
        self.stack = ExitStack()

    def __enter__(self) -> "Round":
        with self.stack:
            self._set_up(random.Random(self.seed))
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def _set_up(self, draw: random.Random) -> None:
        peers: dict[str, Peer] = {}

        @cache
        def server(name: str) -> Any:
            started = self.stack.enter_context(SERVERS[name]())
            peers[name] = Peer(started.port, started.crash, has_sql=name in SOURCES)
            return started

        kind, capture = SOURCES[self.seed % len(SOURCES)], "rows" if self.seed % 2 else "keys"
        self.source: Source = {
            "postgres": lambda: PostgresDatabase(server("postgres")),
            "sqlite": lambda: SqliteDatabase(self.folder / "source.sqlite"),
            "mysql": lambda: MysqlDatabase(server("mysql")),
        }[kind]()
        books.create_books(self.source)

        self.processes: list[Process] = []
        spile = Spile(self.folder / "workspace", self.processes)
        board, environment = new_board(self.folder / "traps")
        spile.environment |= environment | {"SPILE_CHUNK_ROWS": "60"}
        spile.run("sql", "-c", remote_source(self.source, settings="client=100")).assert_done()
        self.operation = Operation(spile, capture)
        self.faults = Faults(self.operation, board, self.source, peers)

        in_bucket = draw.choice([DeltaReader, partial(FileReader, "parquet")])
        readers: dict[str, Callable[[], Reader]] = {
            "duckdb": lambda: TableReader(DuckDatabase(self.folder / "target.duckdb")),
            "postgres": lambda: TableReader(PostgresDatabase(server("postgres"))),
            "odbc": lambda: TableReader(MysqlDatabase(server("mysql"))),
            "files": lambda: FileReader(draw.choice(FILE_KINDS), Lake(self.folder / "files")),
            "delta": lambda: DeltaReader(Lake(self.folder / "lake")),
            "s3": lambda: in_bucket(Lake(self.folder, server("minio"))),
            "kafka": lambda: KafkaReader(server("kafka")),
            "cursor": lambda: CursorConsumer(self.operation),
            "service": lambda: ServiceConsumer(self.operation, draw.random() < 0.5),
        }
        self.watches = {name: Watch(name, readers[name](), self.tally) for name in self.targets}
        self.drivers = [
            Driver(self.operation, name, watch.reader.url, WAYS[index % len(WAYS)], partial(self._loosen_for_now, name))
            for index, (name, watch) in enumerate(self.watches.items(), draw.randrange(len(WAYS)))
            if not isinstance(watch.reader, Consumer)
        ]
        ways = {each.name: f"{each.name} by {each.way}" for each in self.drivers}
        self.title = f"{kind}, capture of {capture}; " + ", ".join(ways.get(name, name) for name in self.targets)
        self.threads: list[threading.Thread] = []
        self.stack.callback(self._end)

    def _end(self) -> None:
        self.calm.set()
        self.operation.has_ended.set()
        while any(thread.is_alive() for thread in self.threads):
            for process in self.processes:
                process.signal(9)
            time.sleep(0.05)

    def _repeat(self, name: str, step: Callable[[], object], pause: float, until: threading.Event) -> threading.Thread:
        def work() -> None:
            try:
                while not until.is_set():
                    step()
                    until.wait(pause)
            except Exception:
                if not self.operation.has_ended.is_set():
                    self.findings.append(f"{name}: {traceback.format_exc(limit=-3)}")
                self.calm.set()

        self.threads.append(threading.Thread(target=work))
        self.threads[-1].start()
        return self.threads[-1]

    def _loosen_for_now(self, *names: str) -> None:
        """Jobs of their own, which scheduled loads and repairs are, take the objects apart until all have caught up."""
        while not self.operation.has_ended.is_set():
            with suppress(*UNAVAILABLE):
                entries = books.entries_in("EKPO", self._source_rows()["EKPO"])
                for name in names:
                    self.watches[name].loosen(entries)
                return
            time.sleep(0.1)

    def _source_rows(self) -> dict[str, list[books.Record]]:
        tables = TableReader(self.source, books.FIRST_COLUMNS).read()
        return {name: [row for row in rows if row["MANDT"] == "100"] for name, rows in tables.items()}

    def _write(self, writer: str, draw: random.Random) -> None:
        try:
            with self.source.connect() as connection:
                # A prepared statement of psycopg's would not outlive a widened column.
                if isinstance(self.source, PostgresDatabase):
                    connection.prepare_threshold = None
                while not self.calm.wait(WRITER_PAUSE_SECONDS):
                    books.post(connection, writer, draw)
        except UNAVAILABLE as error:
            self.operation.note(f"a writer: {error}")

    def _strike(self, trap: Trap, draw: random.Random, faults: int) -> None:
        [name] = draw.choices(list(WEIGHTS), list(WEIGHTS.values()))
        if name in ENDING_ALL_JOBS:
            states, (states_before, ended_at) = sum(each.states for each in self.watches.values()), self.last_ending
            if states == states_before and time.monotonic() < ended_at + STARVING_SECONDS:
                return
            self.last_ending = (states, time.monotonic())
        # Until the last third, a round has no cause for a repair, and so the strictest checks.
        if self.struck.total() > faults * 2 / 3 and draw.random() < 0.08:
            with self.schema_lock:
                for watch in self.watches.values():
                    watch.loosen(math.inf)
                    watch.reader.has_met_schema_change = True
                self.struck["change_schema"] += self.faults.change_schema(trap, draw)
                self._loosen_for_now(*(each.name for each in self.drivers if each.is_set_up))
        elif getattr(self.faults, name)(trap, draw):
            self.struck[name] += 1
        else:
            return
        if self.struck.total() >= faults:
            self.calm.set()
        self.calm.wait(draw.uniform(0, STRIKER_PAUSE_SECONDS))

    def play(self, faults: int) -> None:
        """Goes on until `faults` have struck, and then leaves Spile to catch up by itself."""
        end = self.operation.has_ended
        self._repeat("serve", self.operation.serve, 0, end)
        for driver in self.drivers:
            self._repeat(driver.name, driver.step, INTERVAL_SECONDS, end)
        storm = [
            self._repeat(writer, partial(self._write, writer, random.Random(f"{self.seed}{writer}")), 0.1, self.calm)
            for writer in books.WRITERS
        ]
        for name, watch in self.watches.items():
            if watch.reader.shows_whole_jobs:
                storm.append(self._repeat(f"reader of {name}", watch.look, READER_PAUSE_SECONDS, self.calm))
        for index, trap in enumerate(self.faults.board.traps[:STRIKERS]):
            strike = partial(self._strike, trap, random.Random(f"{self.seed} {index}"), faults)
            storm.append(self._repeat("faults", strike, 0.05, self.calm))
        if not self.calm.wait(faults * MOST_SECONDS_A_FAULT + 30):
            self.findings.append("too few faults found anything to strike")
        self.calm.set()
        for thread in storm:
            thread.join(CATCHING_UP_SECONDS)
        self.tally["transactions"] = books.entries_in("EKPO", self._source_rows()["EKPO"])
        self.states = {name: watch.states for name, watch in self.watches.items() if watch.reader.shows_whole_jobs}
        self.tally["new states checked"] = sum(self.states.values())
        self._catch_up()

    def differences(self, name: str) -> list[str]:
        """Between a target and the source."""
        expected = self._source_rows()
        expected |= books.views_of(expected)
        watch = self.watches[name]
        if isinstance(watch.reader, Consumer):
            for table, columns in books.FIRST_COLUMNS.items():
                expected[table] = [{column: row[column] for column in columns} for row in expected[table]]
        objects = watch.look() or {}
        return [
            found for each, rows in expected.items() if (found := books.difference(each, objects.get(each, []), rows))
        ]

    def _catch_up(self) -> None:
        deadline = time.monotonic() + CATCHING_UP_SECONDS
        behind = dict.fromkeys(self.watches, [""])
        while behind and not self.findings and time.monotonic() < deadline:
            behind = {name: found for name in behind if (found := self.differences(name))}
            time.sleep(0.2)
        names = (
            [each["name"] for each in self.operation.insist("status", "--json").json["subscriptions"]]
            if not behind
            else []
        )
        if len(set(names)) < len(names):
            self.findings.append(f"subscriptions share a name: {sorted(names)}")
        if behind and not self.findings:
            errors = {name: each["last_error"] for name, each in self.operation.spile.subscriptions().items()}
            self.findings.append(f"not equal to the source: {behind}\n{ {name: e for name, e in errors.items() if e} }")
