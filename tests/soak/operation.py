"""Spile in operation: its server, the commands that set up and drive each target, and the consumers of its streams."""

import http.client
import json
import re
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tests.soak.books import FIRST_COLUMNS, OBJECTS, Record, key_of, plain
from tests.soak.readers import Reader
from tests.support.postgres import free_port
from tests.support.program import DONE, FAILED, KILLED, Argument, Process, Result, Spile
from tests.support.server import Server, new_token

INTERVAL_SECONDS = 1


class Operation:
    """Runs commands, any of which may fail or be killed, and keeps `spile serve` running as a service manager would."""

    def __init__(self, spile: Spile, capture: str) -> None:
        self.spile, self.capture = spile, capture
        self.token, self.port = new_token(spile), free_port()
        self.server: Server | None = None
        self.commands: set[Process] = set()
        self.errors: Counter[str] = Counter()
        self.has_captures = False
        self.has_ended = threading.Event()

    def serve(self) -> None:
        try:
            self.server = Server(self.spile, token=self.token, port=self.port)
        except AssertionError as error:
            assert f"exited with {KILLED}" in str(error) or "space" in str(error), error
            return
        while True:
            with suppress(subprocess.TimeoutExpired):
                result = self.server.process.wait()
                break
        self.note(result.stderr)
        # A second SIGTERM, or one before its handler is there, just ends it.
        assert result.status in (DONE, KILLED, -signal.SIGTERM) or "space" in result.stderr.splitlines()[-1], result

    def run(self, *arguments: Argument) -> Result:
        process = self.spile.start(*arguments)
        self.commands.add(process)
        try:
            result = process.wait()
        finally:
            self.commands.discard(process)
        self.note(result.stderr)
        # Ctrl-C just ends a program that has not yet set up its handler.
        assert result.status in (DONE, FAILED, KILLED, -signal.SIGINT), result
        return result

    def insist(self, *arguments: Argument) -> Result:
        """Runs a command until it succeeds."""
        while (result := self.run(*arguments)).status != DONE:
            assert not self.has_ended.wait(0.2), f"never succeeded: {result!r}"
        return result

    def ask(self, request: str, body: Any = None) -> Any:
        """None if there was no whole reply."""
        with suppress(OSError, http.client.HTTPException):
            reply = self.server and self.server.ask(request, body)
            if reply and reply.status != 200:
                self.note(reply.json["error"])
            return reply
        return None

    def note(self, messages: str) -> None:
        """Counts messages, without the names and numbers in which they differ."""
        assert "INTERNAL Error" not in messages, messages
        names = r"^(error: )?(EKKO|EKPO|ZITEMS|ZTOTALS)\w*: |/tmp/\S+|\b[0-9a-f]{8,}\b|\d+"
        self.errors.update(re.sub(names, "#", line)[:200] for line in messages.splitlines())


class Driver:
    """Keeps one target current: by commands, by a schedule on what a command made, or as a flow."""

    def __init__(self, operation: Operation, name: str, url: str, way: str, on_scheduled: Callable[[], None]) -> None:
        self.operation, self.name, self.url, self.way, self.on_scheduled = operation, name, url, way, on_scheduled
        self.command = ["replicate", "ERP", *OBJECTS, "--to", url, "--client", "100", "--capture", operation.capture]
        self.is_set_up = False

    def step(self) -> None:
        if not self.is_set_up:
            self._start_flow() if self.way == "flow" else self._load()
            self.on_scheduled()
            self.is_set_up = self.operation.has_captures = True
        elif self.way == "commands":
            self.operation.run(*self.command)

    def _load(self) -> None:
        # The mock cluster shows the records of an aborted load, which then pass for someone else's.
        reload = ["--reload"] if self.url.startswith("kafka") else []
        for each in self.operation.insist(*self.command, *reload, "--json").json["objects"]:
            if self.way == "schedule":
                statement = f'ALTER REMOTE SUBSCRIPTION "{each["subscription"]}" DISTRIBUTE INTERVAL {INTERVAL_SECONDS}'
                self.operation.insist("sql", "-c", statement)

    def _start_flow(self) -> None:
        path = self.operation.spile.workspace.with_name(f"{self.name}.json")
        flow = {"name": self.name, "source": "ERP", "target": self.url, "client": "100", "objects": OBJECTS}
        path.write_text(json.dumps(flow | {"capture": self.operation.capture, "interval": f"{INTERVAL_SECONDS}s"}))
        self.operation.insist("flow", "deploy", path)
        self.operation.insist("flow", "run", self.name)


class Consumer(Reader):
    """Applies a stream's answers by key, one object at each call. It starts over only where the manual says so."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.rows: dict[str, dict[tuple[str, ...], Record]] = {}
        self.turn = 0

    def read(self) -> dict[str, list[Record]]:
        self.turn += 1
        # A stream that came first would fall behind when its triggers gave way to those for row images.
        if self.operation.capture == "keys" or self.operation.has_captures:
            self.fetch(OBJECTS[self.turn % len(OBJECTS)])
        return {name: list(rows.values()) for name, rows in self.rows.items()}

    def fetch(self, name: str) -> None:
        raise NotImplementedError

    def apply(self, name: str, records: list[Record], is_snapshot: bool, operation: str) -> None:
        assert is_snapshot or name in self.rows, f"the changes of {name} came without a snapshot"
        assert len({key_of(name, record) for record in records}) == len(records), f"an answer of {name} repeats a key"
        rows = self.rows[name] = {} if is_snapshot else self.rows[name]
        for record in records:
            rows[key_of(name, record)] = plain(record)
            if record[operation] == "D":
                del rows[key_of(name, record)]

    def must_start_over(self, message: str) -> bool:
        has_to = any(words in message for words in ("fell behind", "which the cursor reads", "--reload"))
        assert self.has_met_schema_change or not has_to, message
        return has_to


class CursorConsumer(Consumer):
    def fetch(self, name: str) -> None:
        context = "SLT" if name in FIRST_COLUMNS else "ABAP_CDS"
        result = self.operation.run(
            "sql", "--format=json", "-c", f"FROM sap_odp_read_delta('{context}', '{name}', 'SOAK')"
        )
        # A whole answer counts although its command failed: the cursor may have moved.
        with suppress(json.JSONDecodeError):
            records = result.json
            self.apply(name, records, bool(records) and records[0]["ODQ_CHANGEMODE"] == "", "ODQ_CHANGEMODE")
        if self.must_start_over(result.stderr):
            self.operation.insist("sql", "-c", f"PRAGMA sap_odp_drop('{context}', 'ERPL', 'SOAK', '{name}')")


class ServiceConsumer(Consumer):
    def __init__(self, operation: Operation, confirms: bool) -> None:
        super().__init__(operation)
        self.confirms = confirms
        for name in OBJECTS:
            columns = ["--columns", ",".join(FIRST_COLUMNS[name])] if name in FIRST_COLUMNS else []
            operation.spile.json("service", "add", name, "ERP", name, "--client", "100", *columns)

    def fetch(self, name: str) -> None:
        reply = self.operation.ask(f"GET services/{name}/run" + ("?confirm=explicit" if self.confirms else ""))
        if reply and reply.status == 200:
            self.apply(name, reply.json, reply.headers["Spile-Snapshot"] == "true", "TS_OPERATION")
            if self.confirms:
                self.operation.ask(f"POST services/{name}/confirm", {"answer": reply.headers["Spile-Answer"]})
        elif reply and self.must_start_over(reply.body.decode()):
            self.operation.insist("service", "reset", name)
