"""The faults. Each returns whether it has struck, and only those count."""

import math
import random
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from tests.soak.operation import Operation
from tests.soak.readers import UNAVAILABLE
from tests.soak.traps import FILES, Action, Board, Trap
from tests.support.databases import PostgresDatabase, Source, SqliteDatabase

# Jobs are tried again ever more slowly, so a server that crashed more often would never be written.
LEAST_UPTIME_SECONDS = 15
DAY_SECONDS = 86400
JUMPS_SECONDS = [5, 1200, 3600, 8 * DAY_SECONDS, 40 * DAY_SECONDS]


@dataclass
class Peer:
    """A server that Spile talks to."""

    port: int
    crash: Callable[[], None]
    has_sql: bool = False
    started_at: float = 0


@dataclass
class Faults:
    operation: Operation
    board: Board
    source: Source
    peers: dict[str, Peer]
    clock_lock: threading.Lock = field(default_factory=threading.Lock)
    added_columns: list[tuple[str, str]] = field(default_factory=list)
    schema_changes: int = 0

    def _peer(self, draw: random.Random) -> Peer:
        return draw.choice(list(self.peers.values()))

    def kill(self, trap: Trap, draw: random.Random) -> bool:
        """SIGKILL at a write to a file, or at a request to a server."""
        port = FILES if draw.random() < 0.6 else self._peer(draw).port
        with trap.sprung(Action.KILL, port, draw.randint(1, 60 if port == FILES else 20)) as victim:
            return bool(victim)

    def cut(self, trap: Trap, draw: random.Random) -> bool:
        peer = self._peer(draw)
        port, passage = (self.operation.port, 1) if draw.random() < 0.1 else (peer.port, draw.randint(1, 20))
        with trap.sprung(draw.choice([Action.LOSE_REQUEST, Action.LOSE_REPLY]), port, passage) as victim:
            return bool(victim)

    def lose_commit_reply(self, trap: Trap, draw: random.Random) -> bool:
        peer = self._peer(draw)
        if not peer.has_sql:
            return False
        with trap.sprung(Action.LOSE_REPLY, peer.port, 1, only_commits=True) as victim:
            return bool(victim)

    def fill_disk(self, trap: Trap, draw: random.Random) -> bool:
        with trap.sprung(Action.FILL_DISK, FILES, draw.randint(1, 20)) as victim:
            time.sleep(draw.choice([0, 0.05, 0.3]))
            return bool(victim)

    def restart(self, trap: Trap, draw: random.Random) -> bool:
        """Crashes a server while Spile is about to send it a request."""
        peer = self._peer(draw)
        if time.monotonic() < peer.started_at + LEAST_UPTIME_SECONDS:
            return False
        peer.started_at = math.inf
        with trap.sprung(Action.HOLD, peer.port, draw.randint(1, 20)) as victim:
            if victim:
                threading.Timer(0.1, setattr, (trap, "victim", 0)).start()
                peer.crash()
                time.sleep(0.1)
        peer.started_at = time.monotonic() if victim else 0
        return bool(victim)

    def jump_clock(self, _: Trap, draw: random.Random) -> bool:
        with self.clock_lock:
            readings = self.board.shifted_readings
            self.board.clock_shift_seconds = draw.choice([-1, 1]) * draw.choice(JUMPS_SECONDS)
            time.sleep(draw.uniform(0.2, 1))
            self.board.clock_shift_seconds = 0
            return bool(self.board.shifted_readings > readings)

    def interrupt(self, _: Trap, draw: random.Random) -> bool:
        """Ctrl-C for a command."""
        for command in list(self.operation.commands)[:1]:
            time.sleep(draw.uniform(0, 0.1))
            command.signal(signal.SIGINT)
            while command in self.operation.commands:
                time.sleep(0.01)
            return "cancelled" in command.wait().stderr
        return False

    def cancel_session(self, trap: Trap, draw: random.Random) -> bool:
        def jobs(condition: str) -> list[str]:
            query = f"SELECT DISTINCT CONNECTION_ID FROM M_REMOTE_REPLICATION_JOBS WHERE {condition} ORDER BY 1"
            reply = self.operation.ask("POST sql", {"sql": query})
            return [row[0] for row in reply.json["results"][0]["rows"]] if reply and reply.status == 200 else []

        for job in jobs("STATUS = 'RUNNING'")[-1:]:
            self.operation.ask("POST sql", {"sql": f"ALTER SYSTEM CANCEL SESSION '{job}'"})
            time.sleep(0.5)
            return bool(jobs(f"STATUS = 'CANCELLED' AND CONNECTION_ID = {job}"))
        return False

    def terminate(self, trap: Trap, draw: random.Random) -> bool:
        """SIGTERM for the server, while it is about to send a request."""
        with trap.sprung(Action.HOLD, self._peer(draw).port, draw.randint(1, 20)) as victim:
            server = self.operation.server
            if server and victim == server.process.pid:
                server.process.signal(signal.SIGTERM)
                return True
            return False

    def change_schema(self, _: Trap, draw: random.Random) -> bool:
        """Adds, drops or widens a column, rewrites a table or drops its triggers, as far as the manual allows it."""
        self.schema_changes += 1
        table, column = draw.choice(["EKKO", "EKPO"]), f"ZZ{self.schema_changes}"
        is_postgres = isinstance(self.source, PostgresDatabase)
        may_alter = is_postgres or self.operation.capture == "keys"
        kind = draw.choice(["add", "add", "drop", "widen", "rewrite", "triggers"])
        with suppress(*UNAVAILABLE):
            if kind == "drop" and may_alter and self.added_columns:
                self.source.execute('ALTER TABLE "{}" DROP COLUMN "{}"'.format(*self.added_columns.pop()))
            elif kind == "widen" and may_alter and not isinstance(self.source, SqliteDatabase):
                digits = 13 + self.schema_changes
                change = 'ALTER "NETWR" TYPE' if is_postgres else 'MODIFY "NETWR"'
                self.source.execute(
                    f'ALTER TABLE "EKPO" {change} decimal({digits},2)',
                    f"""UPDATE "DD03L" SET "LENG" = '{digits:06}' WHERE "FIELDNAME" = 'NETWR'""",
                )
            elif kind == "rewrite" and is_postgres:
                self.source.execute(f'VACUUM FULL "{table}"')
            elif kind == "triggers":
                self.source.drop_triggers(table)
            else:
                self.source.execute(f"""ALTER TABLE "{table}" ADD COLUMN "{column}" varchar(5) DEFAULT 'new'""")
                self.added_columns.append((table, column))
            return True
        return False


WEIGHTS = {
    "kill": 30,
    "cut": 18,
    "lose_commit_reply": 14,
    "fill_disk": 20,
    "restart": 12,
    "jump_clock": 7,
    "interrupt": 8,
    "cancel_session": 12,
    "terminate": 6,
}
