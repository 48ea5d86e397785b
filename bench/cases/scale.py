"""What ten times the rows cost: in a load, in a delta of the most recent keys, and in memory."""

from dataclasses import replace
from functools import partial

from bench.check import check_copy
from bench.databases import KEY, TABLE, Postgres
from bench.results import Entry, Figure, Result, at_most, growth
from bench.shapes import WIDE
from bench.subscriptions import DATABASES, spile_load, subscription
from bench.testbed import Testbed
from bench.turns import Steps, take_rounds, take_turns

GROWTH = 10
MOST_LOAD_RATIO = 11
MOST_DELTA_RATIO = 2
MOST_MEMORY_MIB = 1024
RECENT_KEYS = 1000
# They add up to nothing, so a shared sample keeps its rows.
QUANTITY_CHANGES = (1, 2, -1, -2)


def run(to: str, testbed: Testbed) -> list[Entry]:
    sizes = (testbed.rows, testbed.rows * GROWTH)

    def one_round() -> Steps:
        for rows in sizes:
            yield from _load_and_follow(testbed, rows, to)

    small_load, small_delta, large_load, large_delta = take_rounds(one_round, RECENT_KEYS, testbed.runs)
    return [
        replace(small_load, rows=sizes[0]),
        replace(large_load, rows=sizes[1]),
        small_delta,
        large_delta,
        growth("A load of ten times the rows", small_load.seconds, large_load.seconds, MOST_LOAD_RATIO, "s"),
        growth("A delta among ten times the rows", small_delta.seconds, large_delta.seconds, MOST_DELTA_RATIO, "s"),
        _memory(large_load),
    ]


def run_wide(testbed: Testbed) -> list[Entry]:
    """One run, with as many values as the larger load of 40 columns."""
    source = testbed.sample_of(testbed.rows, WIDE)
    contestants = {f"Load to {to}": partial(spile_load, testbed, source, to) for to in DATABASES}
    loads = take_turns(contestants, testbed.rows, runs=1)
    return [*loads, *map(_memory, loads)]


def _load_and_follow(testbed: Testbed, rows: int, to: str) -> Steps:
    source = testbed.sample_of(rows)
    recent = _recent_keys(source)
    with subscription(testbed, source, to) as spile:
        testbed.settle(source)
        yield f"Load of {rows:,} rows", spile.load()
        for change in QUANTITY_CHANGES:
            source.execute(f'UPDATE "{TABLE}" SET "MENGE" = "MENGE" + {change} WHERE {recent}')
            testbed.settle()
            yield f"Delta among {rows:,} rows", spile.delta()
            check_copy(source, spile.target, recent)
        spile.check()
    source.execute(f'VACUUM "{TABLE}"')


def _recent_keys(source: Postgres) -> str:
    descending = KEY.replace(",", " DESC,") + " DESC"
    [first] = source.query(f'SELECT {KEY} FROM "{TABLE}" ORDER BY {descending} OFFSET {RECENT_KEYS - 1} LIMIT 1')
    return f"({KEY}) >= {first}"


def _memory(load: Result) -> Figure:
    # No figure means less than the benchmark's own few dozen MiB.
    mib = (load.peak_rss_bytes or 0) / 2**20
    value = f"{mib:,.0f} MiB" if mib else "too small to measure"
    return Figure(f"{load.contestant}: peak memory", value, at_most(mib, MOST_MEMORY_MIB, " MiB"))
