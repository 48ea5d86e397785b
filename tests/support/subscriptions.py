"""Remote subscriptions and the process that runs their schedules."""

import signal
import time
from pathlib import Path
from typing import Any

from tests.support.databases import literal, quoted
from tests.support.program import Process, Result
from tests.support.route import Route
from tests.support.waiting import wait_for

SCHEDULED = "_SYS_REMOTE_REPLICATION_ABAP_DELTA_LOAD"
START_SECONDS = 1_800_000_000
# Several turns of the scheduler's loop.
SETTLING_SECONDS = 0.3


class Subscriptions:
    """The route's source as the remote source ERP, and its target as the connection DWH."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.spile = route.spile
        self.schema = route.target.schema
        self.spile.json("connection", "add", "ERP", route.source.url)
        self.spile.json("connection", "add", "DWH", route.target.url)

    def attempt(self, *statements: str) -> Result:
        return self.spile.run("sql", "-c", ";\n".join(statements))

    def run(self, *statements: str) -> Result:
        return self.attempt(*statements).assert_done()

    def declaration(self, name: str, what: str = "", clauses: str = "", before: str = "") -> str:
        """A subscription to the table `name` in the target. `what` is a query, by default all of that virtual table."""
        subject = f"AS ({what})" if what else f"ON {quoted('v_' + name)}"
        table = f"DWH.{self.schema}.{quoted(name)}"
        return f"CREATE REMOTE SUBSCRIPTION {quoted(name)} {subject} {before} TARGET TABLE {table} {clauses}"

    def add_virtual_table(self, table: str) -> None:
        self.run(f'CREATE VIRTUAL TABLE {quoted("v_" + table)} AT ERP."<NULL>"."<NULL>".{quoted(table)}')

    def load(self, name: str, what: str = "", clauses: str = "", before: str = "") -> None:
        self.run(self.declaration(name, what, clauses, before), alter(name, "QUEUE"))

    def schedule(self, table: str, interval_seconds: float) -> None:
        """Loads all of a table, and leaves its deltas to `spile serve`."""
        self.add_virtual_table(table)
        self.load(table)
        self.run(alter(table, f"DISTRIBUTE INTERVAL {interval_seconds}"))

    def jobs(self, name: str) -> list[dict[str, Any]]:
        """The oldest first."""
        return list(
            self.spile.sql(
                f"FROM M_REMOTE_REPLICATION_JOBS WHERE REMOTE_SUBSCRIPTION_NAME = {literal(name)} ORDER BY 1"
            )
        )

    def statuses(self, name: str) -> list[str]:
        """Of its jobs after the initial load."""
        return [job["STATUS"] for job in self.jobs(name)[1:]]

    def wait_for_statuses(self, name: str, *statuses: str) -> None:
        seen: list[str] = []

        def has_them() -> bool:
            seen[:] = self.statuses(name)
            return seen[: len(statuses)] == list(statuses)

        wait_for(has_them, f"the jobs of {name} to be {statuses}")
        assert seen == list(statuses)

    def serve(self, *options: str, **environment: str) -> Process:
        server = self.spile.start("serve", "--listen", "none", *options, environment=environment)
        wait_for(lambda: any(path.is_socket() for path in self.spile.workspace.iterdir()), "the server")
        return server


class Simulation:
    """The clock and the load that every command of a workspace sees."""

    def __init__(self, subscriptions: Subscriptions, path: Path) -> None:
        self.path = path
        self.seconds, self.cpu, self.memory = START_SECONDS, 0, 0
        subscriptions.spile.environment["SPILE_SIMULATION"] = str(path)
        self.set()

    def set(self, *, cpu: int | None = None, memory: int | None = None) -> None:
        self.cpu = self.cpu if cpu is None else cpu
        self.memory = self.memory if memory is None else memory
        draft = self.path.with_suffix(".draft")
        draft.write_text(f"{self.seconds} {self.cpu} {self.memory}")
        draft.replace(self.path)

    def advance(self, seconds: int) -> None:
        """Lets the scheduler catch up with the time before, and after."""
        time.sleep(SETTLING_SECONDS)
        self.seconds += seconds
        self.set()
        time.sleep(SETTLING_SECONDS)


def alter(name: str, action: str) -> str:
    return f"ALTER REMOTE SUBSCRIPTION {quoted(name)} {action}"


def terminate(server: Process) -> None:
    server.send(signal.SIGTERM).assert_done()
