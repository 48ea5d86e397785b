"""Initial load from PostgreSQL into PostgreSQL, against the faster COPY pipe."""

from bench.check import check_copy
from bench.loads import spile_to_postgres
from bench.measure import Measurement, measure_pipeline
from bench.pipes import copy_pipe
from bench.results import Result, against_fastest
from bench.testbed import Testbed
from bench.turns import take_turns

TARGET_RATIO = 0.9


def run(testbed: Testbed) -> list[Result]:
    contestants = {
        "Spile": lambda: spile_to_postgres(testbed, testbed.sample),
        "COPY pipe, text": lambda: _pipe(testbed, "text"),
        "COPY pipe, binary": lambda: _pipe(testbed, "binary"),
    }
    spile, *pipes = take_turns(contestants, testbed.rows, testbed.runs)
    return against_fastest(spile, pipes, TARGET_RATIO)


def _pipe(testbed: Testbed, copy_format: str) -> Measurement:
    with testbed.empty_target() as target:
        pipeline = copy_pipe(testbed.sample, target, copy_format)
        testbed.settle(testbed.sample)
        measurement = measure_pipeline(*pipeline)
        check_copy(testbed.sample, target)
    return measurement
