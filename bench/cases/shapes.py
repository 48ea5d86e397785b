"""Initial loads of tables that nothing was tuned on, beside their limits and the pipes."""

from functools import partial

from bench import shapes
from bench.limits import load_limits
from bench.peers.loaders import into_duckdb, into_postgres
from bench.peers.pipes import csv_pipe
from bench.results import Result, against_limits
from bench.subscriptions import DUCKDB, POSTGRES, spile_load
from bench.testbed import Testbed
from bench.turns import Contestants, take_turns

FEWEST_ROWS = 100
# Each shape, and by how much the sample's rows are divided, so that the loads take about equally long.
SHAPES = {
    "5-columns": (shapes.NARROW, 1),
    "40-columns": (shapes.PLAIN, 1),
    "400-columns": (shapes.WIDE, 10),
    "long-text": (shapes.LONG_TEXT, 10),
    "23-digits": (shapes.LONG_AMOUNTS, 4),
    "100-rows": (shapes.PLAIN, None),
    "500-tables": (shapes.MANY_TABLES, 2),
}


def run(name: str, testbed: Testbed) -> list[Result]:
    shape, divisor = SHAPES[name]
    rows = testbed.rows // divisor if divisor else FEWEST_ROWS
    source = testbed.sample_of(rows, shape)
    with load_limits(testbed, source, DUCKDB) as raw:
        contestants: Contestants = {
            "Spile to PostgreSQL": partial(spile_load, testbed, source, POSTGRES),
            "COPY pipe, text": partial(into_postgres, testbed, source, "text"),
            "Spile to DuckDB": partial(spile_load, testbed, source, DUCKDB),
            "CSV pipe, tuned": partial(into_duckdb, testbed, source, csv_pipe),
            **raw,
        }
        to_postgres, copy_pipe, to_duckdb, pipe, *limits = take_turns(contestants, rows, testbed.runs)
    slowest = max(limits, key=lambda limit: limit.seconds)
    return [*against_limits([to_duckdb], limits), pipe.against(slowest), *against_limits([to_postgres], [copy_pipe])]
