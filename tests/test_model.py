"""Random writes, runs and crashes; after each run, the target must equal what the source's own client reads.

A failure names its seed, and the captured output lists the steps. SPILE_MODEL_SEEDS=100 tries more seeds.
"""

import os
import random
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest

from tests.support.crash_points import APPLY_POINTS, DRAIN_POINTS, LOAD_POINTS, REPAIR_POINTS, SET_UP_POINTS
from tests.support.databases import Database, PostgresDatabase, Row
from tests.support.marks import every_source
from tests.support.program import DONE, FAILED, KILLED
from tests.support.route import Route, assert_same_rows
from tests.support.samples import ITEM_COLUMNS, PLANTS, create_items, insert_item, item

SEEDS = range(int(os.environ.get("SPILE_MODEL_SEEDS", "4")))
STEPS = 60
BUSY_KEYS = 40
FIRST_QUIET_KEY = 1000


@dataclass
class Subscription:
    route: Route
    table: str
    columns: tuple[str, ...] = tuple(ITEM_COLUMNS)
    where: str | None = None
    published: list[Row] = field(default_factory=list)

    def command(self, *options: str) -> list:
        where = ["--where", self.where] if self.where else []
        selection = ["--columns", ",".join(self.columns), *where]
        return self.route.command("items", "--table", self.table, "--name", self.table, *selection, *options)

    def expected(self) -> list[Row]:
        return self.route.source.rows("items", self.columns, self.where or "TRUE")

    def actual(self) -> list[Row]:
        target = self.route.target
        return target.rows(self.table, self.columns) if self.table in target.tables() else []


class Model:
    """Busy keys are written again and again. A quiet key is written once, so nothing heals the loss of that write."""

    def __init__(self, seed: int, route: Route, other_target: Database, stack: ExitStack) -> None:
        self.random = random.Random(seed)
        self.source, self.spile, self.stack = route.source, route.spile, stack
        capture = "rows" if seed % 2 else "keys"
        first, second = (Route(self.spile, self.source, target, capture) for target in (route.target, other_target))
        self.waiting = [
            Subscription(first, "narrow", ("id", "name")),
            Subscription(second, "everything"),
            Subscription(second, "one_plant", ("id", "amount"), "plant = '1000'"),
            Subscription(first, "large", where="quantity > 200 OR quantity IS NULL OR id >= 1000"),
        ]
        self.random.shuffle(self.waiting)
        self.active: list[Subscription] = []
        self.open_transactions: list = []
        self.quiet_keys = iter(range(FIRST_QUIET_KEY, FIRST_QUIET_KEY + STEPS * 2))
        # Putting triggers back needs a lock that an open transaction would withhold for ever.
        self.capture_is_intact = True

        create_items(self.source, BUSY_KEYS // 2)
        self.source.insert("items", map(item, range(FIRST_QUIET_KEY, FIRST_QUIET_KEY + STEPS * 2)))
        self.spile.environment["SPILE_CHUNK_ROWS"] = "25"

    def step(self) -> None:
        weights = {
            self.write: 8,
            self.replicate: 5,
            self.crash_in_a_delta: 5,
            self.begin_slow_transaction: 3,
            self.end_slow_transaction: 2,
            self.subscribe: 1.5,
            self.reload: 1,
            self.make_a_gap: 0.7,
            self.unsubscribe: 0.3,
        }
        [action] = self.random.choices(list(weights), list(weights.values()))
        print(action.__name__)
        action()

    def write(self) -> None:
        self.source.execute(
            "BEGIN", *(self.random_statement() for _ in range(self.random.randint(1, 6))), self.ending()
        )

    def ending(self) -> str:
        return "COMMIT" if self.random.random() < 0.8 else "ROLLBACK"

    def random_statement(self) -> str:
        key, other = self.random.sample(range(1, BUSY_KEYS + 1), 2)
        plant = self.random.choice(["NULL", *(f"'{plant}'" for plant in PLANTS)])
        number = self.random.randrange(400)
        return self.random.choice(
            [
                f"{insert_item(key)} ON CONFLICT (id) DO UPDATE SET name = 'again {number}'",
                f"UPDATE items SET plant = {plant}, amount = {number}.25 WHERE id = {key}",
                f"UPDATE items SET quantity = {number} WHERE id BETWEEN {key} AND {key + 4}",
                f"UPDATE items SET id = {other} WHERE id = {key} AND {other} NOT IN (SELECT id FROM items)",
                f"DELETE FROM items WHERE id = {key}",
            ]
        )

    def begin_slow_transaction(self) -> None:
        """Takes log ids now, lets later ones be drained, and stays open."""
        if not isinstance(self.source, PostgresDatabase) or not self.capture_is_intact:
            return
        key = next(self.quiet_keys)
        connection = self.stack.enter_context(self.source.connect())
        for statement in ("BEGIN", f"DELETE FROM items WHERE id = {key}", insert_item(key * 10)):
            connection.execute(statement)
        self.open_transactions.append(connection)
        self.source.execute(insert_item(key * 10 + 1))
        self.replicate()

    def end_slow_transaction(self) -> None:
        if self.open_transactions:
            connection = self.open_transactions.pop(self.random.randrange(len(self.open_transactions)))
            connection.execute(self.ending())
            connection.close()

    def end_slow_transactions(self) -> None:
        while self.open_transactions:
            self.end_slow_transaction()

    def make_a_gap(self) -> None:
        self.end_slow_transactions()
        if self.random.random() < 0.5:
            self.source.truncate("items")
        else:
            self.source.drop_triggers("items")
        self.capture_is_intact = False
        self.write()
        self.crash(self.random.choice(self.active), REPAIR_POINTS + APPLY_POINTS)

    def subscribe(self) -> None:
        if not self.waiting:
            return
        self.end_slow_transactions()
        subscription = self.waiting.pop()
        self.active.append(subscription)
        self.crash(subscription, SET_UP_POINTS + LOAD_POINTS + APPLY_POINTS)
        self.write()
        self.replicate(subscription)

    def unsubscribe(self) -> None:
        if len(self.active) < 2:
            return
        self.end_slow_transactions()
        subscription = self.active.pop(self.random.randrange(len(self.active)))
        self.spile.run("drop", subscription.table).assert_done()
        subscription.route.target.execute(f"DROP TABLE {subscription.table}")
        subscription.published = []
        self.waiting.append(subscription)

    def reload(self) -> None:
        self.crash(self.random.choice(self.active), LOAD_POINTS + APPLY_POINTS, "--reload")

    def crash_in_a_delta(self) -> None:
        self.write()
        self.crash(self.random.choice(self.active), [*DRAIN_POINTS, "drain.recovered", *APPLY_POINTS, "queue.trimmed"])

    def crash(self, subscription: Subscription, points: list[str], *options: str) -> None:
        """Sets a fault, which the run may never reach. Readers then see the job entirely or not at all."""
        point = self.random.choice(points)
        passage = self.random.randint(1, 4) if point.startswith("load.chunk") else 1
        fault = f"{point}:{self.random.choice(['kill', 'kill', 'fail'])}:{passage}"
        print(" ", subscription.table, fault, *options)
        result = self.spile.run_with_fault(fault, subscription.command(*options))
        assert result.status in (DONE, KILLED if ":kill" in fault else FAILED), result

        actual = subscription.actual()
        if result.status == DONE or actual != subscription.published:
            assert_same_rows(actual, subscription.expected())
        subscription.published = actual

    def replicate(self, subscription: Subscription | None = None) -> str:
        subscription = subscription or self.random.choice(self.active)
        [report] = self.spile.run(*subscription.command()).assert_done().json["objects"]
        print(" ", report)
        self.capture_is_intact = True
        subscription.published = subscription.actual()
        assert_same_rows(subscription.published, subscription.expected())
        return report["phase"]

    def replicate_all(self) -> set[str]:
        return {self.replicate(subscription) for subscription in self.active}


@every_source
@pytest.mark.parametrize("seed", SEEDS)
def test_random_history_ends_with_every_target_equal_to_the_source(route, seed, new_postgres_database):
    with ExitStack() as stack:
        model = Model(seed, route, new_postgres_database(), stack)
        model.subscribe()
        for _ in range(STEPS):
            model.step()
        model.replicate_all()

        # Whatever the seed drew, end on a late commit that no load or repair can cover up.
        model.begin_slow_transaction()
        for connection in model.open_transactions:
            connection.commit()
        assert model.replicate_all() == {"delta"}

    route.spile.run("verify").assert_done()
    route.spile.run("drop", *(subscription.table for subscription in model.active)).assert_done()
    assert route.source.spile_objects() == []
