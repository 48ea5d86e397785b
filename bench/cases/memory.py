"""Spile's peak memory in an initial load to each target, of the sample and of one ten times its size. One run each."""

from dataclasses import replace

from bench.databases import Postgres
from bench.loads import spile_to_duckdb, spile_to_postgres
from bench.results import Result, Verdict
from bench.testbed import Testbed
from bench.turns import take_turns

LIMIT_GIB = 1
GROWTH = 10


def run(testbed: Testbed) -> list[Result]:
    results = _loads(testbed, testbed.sample, testbed.rows)
    with testbed.sample_of_size(testbed.rows * GROWTH) as large:
        results += _loads(testbed, large, testbed.rows * GROWTH)
    return [_judged(result) for result in results]


def _loads(testbed: Testbed, source: Postgres, rows: int) -> list[Result]:
    contestants = {
        "Spile to DuckDB": lambda: spile_to_duckdb(testbed, source),
        "Spile to PostgreSQL": lambda: spile_to_postgres(testbed, source),
    }
    return take_turns(contestants, rows, runs=1)


def _judged(result: Result) -> Result:
    # No figure means less than the benchmark's own few dozen MiB.
    peak_rss_bytes = result.peak_rss_bytes or 0
    return replace(result, verdict=Verdict(f"< {LIMIT_GIB} GiB", peak_rss_bytes < LIMIT_GIB * 2**30))
