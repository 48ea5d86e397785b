"""A run that finds no changes, against starting DuckDB's shell and `psql` once each."""

from contextlib import ExitStack

from bench.check import check_copy
from bench.databases import DuckDb, Postgres, duckdb_shell, scratch_folder
from bench.measure import Measurement, measure_pipeline
from bench.results import Result
from bench.shapes import MANY_TABLES
from bench.subscriptions import DATABASES, subscription
from bench.testbed import Testbed
from bench.turns import take_turns

MOST_TIME_RATIO = 3
# The runs are short, and so vary more.
RUNS_FACTOR = 3


def run_one_table(testbed: Testbed) -> list[Result]:
    return _race(testbed, testbed.sample)


def run_many_tables(testbed: Testbed) -> list[Result]:
    return _race(testbed, testbed.sample_of(testbed.rows // 2, MANY_TABLES))


def _race(testbed: Testbed, sample: Postgres) -> list[Result]:
    with ExitStack() as stack:
        spiles = {
            f"Spile to {to}": stack.enter_context(subscription(testbed, stack.enter_context(sample.copy()), to))
            for to in DATABASES
        }
        for spile in spiles.values():
            spile.load()
            spile.delta()
        file = DuckDb(stack.enter_context(scratch_folder()) / "empty.duckdb")
        file.execute("SELECT 1")

        def start_both() -> Measurement:
            return measure_pipeline(duckdb_shell(file.path, "SELECT 1")) + measure_pipeline(sample.psql("SELECT 1"))

        testbed.settle()
        contestants = {name: spile.delta for name, spile in spiles.items()} | {"DuckDB's shell, then psql": start_both}
        *results, shells = take_turns(contestants, 0, testbed.runs * RUNS_FACTOR)
        for spile in spiles.values():
            check_copy(sample, spile.target)
    return [*(result.against(shells, 1 / MOST_TIME_RATIO) for result in results), shells.against(shells)]
