"""What Spile's triggers cost the source's writers. Every run makes the same updates in its own copy of the table."""

from decimal import Decimal

from bench import pgbench
from bench.check import check_copy
from bench.databases import TABLE, Postgres
from bench.errors import BenchmarkError
from bench.measure import Measurement
from bench.results import Result
from bench.spile import subscription
from bench.testbed import Testbed
from bench.turns import take_turns

TARGET_RATIO = 0.8


def run(testbed: Testbed) -> list[Result]:
    with testbed.copy_of(testbed.sample) as template:
        pgbench.prepare(template)
        contestants = {
            "Spile, key capture": lambda: _with_capture(testbed, template),
            "Spile, row images": lambda: _with_capture(testbed, template, "--capture", "rows"),
            "No triggers": lambda: _without_capture(testbed, template),
        }
        keys, images, bare = take_turns(contestants, _updates(testbed), testbed.runs)
    return [keys.against(bare, TARGET_RATIO), images.against(bare), bare.against(bare)]


def _updates(testbed: Testbed) -> int:
    """300,000 to a million rows, shared evenly by the clients."""
    return testbed.rows * 3 // 10 // pgbench.CLIENTS * pgbench.CLIENTS


def _without_capture(testbed: Testbed, template: Postgres) -> Measurement:
    with testbed.copy_of(template) as source:
        return _write(testbed, source)


def _with_capture(testbed: Testbed, template: Postgres, *options: str) -> Measurement:
    with testbed.copy_of(template) as source, subscription(source, None, *options) as spile:
        spile.replicate()
        measurement = _write(testbed, source)
        spile.replicate()
        check_copy(source, spile.target)
    return measurement


def _write(testbed: Testbed, source: Postgres) -> Measurement:
    quantity_before = _total_quantity(source)
    testbed.settle(source)
    measurement = pgbench.update_rows(source, testbed.rows, _updates(testbed))
    updated = _total_quantity(source) - quantity_before
    if updated != _updates(testbed):
        raise BenchmarkError(f"pgbench made {updated:,.0f} updates, not {_updates(testbed):,}")
    return measurement


def _total_quantity(source: Postgres) -> Decimal:
    [(total,)] = source.query(f'SELECT sum("MENGE") FROM "{TABLE}"')
    return Decimal(total)
