"""Spile's initial load to each target, as several cases run it."""

from bench.check import check_copy
from bench.databases import Postgres
from bench.measure import Measurement
from bench.spile import subscription
from bench.testbed import Testbed


def spile_to_duckdb(testbed: Testbed, source: Postgres) -> Measurement:
    return _load(testbed, source, None)


def spile_to_postgres(testbed: Testbed, source: Postgres) -> Measurement:
    with testbed.empty_target() as target:
        return _load(testbed, source, target)


def _load(testbed: Testbed, source: Postgres, target: Postgres | None) -> Measurement:
    with subscription(source, target) as spile:
        testbed.settle(source)
        measurement = spile.replicate()
        check_copy(source, spile.target)
    return measurement
