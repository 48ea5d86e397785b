"""A workspace with every kind of stored state in it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.databases import DuckDatabase, Row
from tests.support.flows import Flow
from tests.support.program import Result
from tests.support.route import Route, assert_same_rows
from tests.support.samples import change_items, create_items
from tests.support.views import assert_current, create_orders, in_client, post_quantity

FLOW = """
hash_key: a-key-of-sixteen-bytes
objects: [{name: items, target: flowed, columns: [id, {name: hashed, from: name, hash: true}]}]
"""


class Estate:
    """Subscriptions of a table, a polled table and a joined view, a flow, a service, and a table of the user's own."""

    def __init__(self, route: Route) -> None:
        self.route, self.spile, self.source = route, route.spile, route.source
        self.local = DuckDatabase(self.spile.workspace / "local.duckdb")
        self.flow = Flow(route)
        self.consumed: dict[int, Row] = {}
        self.rounds = 0
        create_items(self.source, 40)
        create_items(self.source, 40, "polled")
        create_orders(self.source)
        self.spile.json("connection", "add", "erp", self.source.url)
        self.spile.json("service", "add", "feed", "erp", "items")
        self.flow.deploy(FLOW)
        self.spile.run("sql", "-c", "CREATE TABLE mine AS SELECT 'my row' AS note").assert_done()
        self.assert_catches_up()

    def change(self) -> None:
        self.rounds += 1
        change_items(self.source, self.rounds)
        change_items(self.source, self.rounds, "polled")
        post_quantity(self.source, 100 + self.rounds)

    def runs(self) -> Iterator[Result]:
        """One for each subscription but the service's."""
        yield self.route.attempt("items")
        yield self.route.attempt("polled", "--capture", "compare")
        yield self.route.attempt(*in_client("Stamped"))
        yield self.spile.run("replicate", "erp", "items", "--name", "local_items", "--json")
        yield self.spile.run("flow", "run", "demo", "--json")

    def replicate(self) -> set[str]:
        """Asserts that the targets then equal the source, and returns the phases of the jobs."""
        phases = {each["phase"] for run in self.runs() for each in run.assert_done().json["objects"]}
        self.route.assert_equal("items")
        self.route.assert_equal("polled")
        self.route.assert_equal("items", table="flowed", columns=["id"])
        assert_current(self.route, "Stamped")
        assert_same_rows(self.local.rows("items"), self.source.rows("items"))
        return phases

    def consume(self) -> None:
        """Applies the service's answer, and asserts that its consumer then has the source's rows."""
        answer: list[Any] = json.loads(self.spile.run("service", "run", "feed").assert_done().stdout)
        for row in answer:
            self.consumed[row["id"]] = (row["id"], row["name"], row["quantity"])
            if row["TS_OPERATION"] == "D":
                del self.consumed[row["id"]]
        assert sorted(self.consumed.values()) == self.source.rows("items", ["id", "name", "quantity"])

    def restart_consumer(self) -> None:
        """It must be told that it cannot go on."""
        self.spile.run("service", "run", "feed").assert_failed("fell behind", "service reset")
        self.spile.json("service", "reset", "feed")
        self.consumed.clear()

    def assert_catches_up(self) -> set[str]:
        phases = self.replicate()
        self.consume()
        return phases

    def adopt(self) -> None:
        self.spile.json("capture", "adopt", self.source.url)


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
