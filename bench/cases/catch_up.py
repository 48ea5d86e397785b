"""Applying a backlog from PostgreSQL to PostgreSQL, against logical replication.

Every run posts the same backlog to its own copy of the sample. On a shared one, logical replication would have to read
past the writes of Spile's triggers. The source is not vacuumed after the backlog: Spile reads it as writers left it.
"""

from bench import logical
from bench.backlog import backlog_size, post_backlog
from bench.check import check_copy
from bench.databases import TABLE
from bench.measure import Measurement, measure_pipeline
from bench.pipes import copy_pipe
from bench.results import Result
from bench.spile import subscription
from bench.testbed import Testbed
from bench.turns import take_turns

TARGET_RATIO = 1.0


def run(testbed: Testbed) -> list[Result]:
    contestants = {
        "Spile": lambda: _spile(testbed),
        "Logical replication": lambda: _logical_replication(testbed, binary=False),
        "Logical replication, binary": lambda: _logical_replication(testbed, binary=True),
    }
    spile, default, binary = take_turns(contestants, backlog_size(testbed.rows), testbed.runs)
    return [spile.against(default, TARGET_RATIO), default.against(default), binary.against(default)]


def _spile(testbed: Testbed) -> Measurement:
    with (
        testbed.copy_of(testbed.sample) as source,
        testbed.empty_target() as target,
        subscription(source, target) as spile,
    ):
        spile.replicate()
        target.execute("VACUUM ANALYZE")
        post_backlog(source, testbed.rows)
        testbed.settle(source, target)
        measurement = spile.replicate()
        check_copy(source, target)
    return measurement


def _logical_replication(testbed: Testbed, binary: bool) -> Measurement:
    with testbed.copy_of(testbed.sample) as source, testbed.empty_target() as target:
        measure_pipeline(*copy_pipe(source, target, "binary"))
        # As in the table that Spile makes.
        target.execute(f'ALTER INDEX "{TABLE}_pkey" SET (fillfactor = 70)', f'REINDEX TABLE "{TABLE}"')
        target.execute("VACUUM ANALYZE")
        with logical.disabled_subscription(source, target, binary):
            last_lsn = post_backlog(source, testbed.rows)
            testbed.settle(source, target)
            measurement = logical.catch_up(target, last_lsn)
        check_copy(source, target)
    return measurement
