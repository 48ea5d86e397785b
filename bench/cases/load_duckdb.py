"""Initial load from PostgreSQL into a DuckDB file, against the faster CSV pipe."""

import tempfile
from pathlib import Path

from bench.check import check_copy
from bench.databases import DuckDb
from bench.loads import spile_to_duckdb
from bench.measure import Measurement, measure_pipeline
from bench.pipes import csv_pipe
from bench.results import Result, against_fastest
from bench.testbed import Testbed
from bench.turns import take_turns

TARGET_RATIO = 1.5


def run(testbed: Testbed) -> list[Result]:
    contestants = {
        "Spile": lambda: spile_to_duckdb(testbed, testbed.sample),
        "CSV pipe": lambda: _pipe(testbed, tuned=False),
        "CSV pipe, tuned": lambda: _pipe(testbed, tuned=True),
    }
    spile, *pipes = take_turns(contestants, testbed.rows, testbed.runs)
    return against_fastest(spile, pipes, TARGET_RATIO)


def _pipe(testbed: Testbed, tuned: bool) -> Measurement:
    with tempfile.TemporaryDirectory(prefix="spile-bench-") as directory:
        target = DuckDb(Path(directory) / "target.duckdb")
        pipeline = csv_pipe(testbed.sample, target, tuned)
        testbed.settle(testbed.sample)
        measurement = measure_pipeline(*pipeline)
        check_copy(testbed.sample, target)
    return measurement
