"""What Spile's triggers cost the source's writers, against Slony-I's. Each contestant has its own copy of the table.

All copies get the same updates. Between two runs the log is emptied and the copy vacuumed.
"""

from collections.abc import Callable
from contextlib import ExitStack
from decimal import Decimal
from functools import partial

from bench import pgbench
from bench.databases import TABLE, Postgres
from bench.errors import BenchmarkError
from bench.measure import Measurement, measure_pipeline
from bench.peers import slony
from bench.results import Entry, Figure, Result, at_most
from bench.subscriptions import DUCKDB, subscription
from bench.testbed import Testbed
from bench.turns import take_turns

SINGLE_ROW_RATIO = 0.8
MOST_COST_RATIO = 0.5
CAPTURES = {"Spile, key capture": "keys", "Spile, row images": "rows"}

type Writer = Callable[[Postgres, int], Measurement]


def run(testbed: Testbed) -> list[Entry]:
    testbed = slony.testbed_for(testbed)
    # 300,000 to a million rows, in whole orders and shared evenly by the clients.
    updates = testbed.rows * 3 // 10 // pgbench.CLIENTS * pgbench.CLIENTS
    with ExitStack() as stack:
        bare = stack.enter_context(testbed.sample.copy())
        pgbench.prepare(bare)
        # Each contestant's source, and what takes the changes from its log.
        sources: dict[str, tuple[Postgres, Callable[[], object]]] = {}
        subscriptions = []
        for name, capture in CAPTURES.items():
            source = stack.enter_context(bare.copy())
            spile = stack.enter_context(subscription(testbed, source, DUCKDB, "--capture", capture))
            spile.load()
            subscriptions.append(spile)
            sources[name] = source, spile.delta
        source = stack.enter_context(bare.copy())
        slony.capture(source)
        sources["Slony-I"] = source, partial(_take_slony_log, source, updates)
        sources["No triggers"] = bare, lambda: None

        def race(kind: str, write: Writer, at_least: float | None) -> list[Entry]:
            contestants = {
                f"{name}: {kind}": partial(_write, testbed, source, write, updates, take_log)
                for name, (source, take_log) in sources.items()
            }
            return _judged(kind, take_turns(contestants, updates, testbed.runs), at_least)

        single_rows = partial(pgbench.update_rows, rows=testbed.rows)
        entries = race("single rows", single_rows, SINGLE_ROW_RATIO) + race("one bulk update", _update_in_bulk, None)
        for spile in subscriptions:
            spile.check()
    return entries


def _judged(kind: str, results: list[Result], at_least: float | None) -> list[Entry]:
    keys, images, peer, bare = results
    cost, peers_cost = (result.seconds / bare.seconds - 1 for result in (keys, peer))
    verdict = at_most(cost / peers_cost, MOST_COST_RATIO) if peers_cost > 0 else None
    value = f"{cost / peers_cost:.2f}× ({cost:+.0%} against {peers_cost:+.0%})"
    return [
        keys.against(bare, at_least),
        *(result.against(bare) for result in (images, peer, bare)),
        Figure(f"Time that key capture adds to {kind}, against Slony-I", value, verdict),
    ]


def _update_in_bulk(source: Postgres, updates: int) -> Measurement:
    first_rows = f""""MANDT" = '100' AND "EBELN" < '{pgbench.FIRST_ORDER + updates // pgbench.ITEMS_PER_ORDER}'"""
    return measure_pipeline(source.psql(f'UPDATE "{TABLE}" SET "MENGE" = "MENGE" + 1 WHERE {first_rows}'))


def _write(
    testbed: Testbed, source: Postgres, write: Writer, updates: int, take_log: Callable[[], object]
) -> Measurement:
    source.execute("VACUUM")
    quantity_before = _total_quantity(source)
    testbed.settle(source)
    measurement = write(source, updates)
    updated = _total_quantity(source) - quantity_before
    if updated != updates:
        raise BenchmarkError(f"the writers made {updated:,.0f} updates, not {updates:,}")
    take_log()
    return measurement


def _take_slony_log(source: Postgres, updates: int) -> None:
    if (logged := slony.take_log(source)) != updates:
        raise BenchmarkError(f"Slony-I logged {logged:,} changes, not {updates:,}")


def _total_quantity(source: Postgres) -> Decimal:
    [(total,)] = source.query(f'SELECT sum("MENGE") FROM "{TABLE}"')
    return Decimal(total)
