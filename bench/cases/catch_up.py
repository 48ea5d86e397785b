"""Applying a backlog from PostgreSQL to PostgreSQL, against logical replication and Bucardo.

Each tool has its own copy of the sample, with the same backlog. On a shared one, logical replication would have to read
past the writes of the others' triggers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bench.backlog import after_backlog, backlog_size, post_backlog
from bench.check import check_copy
from bench.databases import TABLE, Postgres
from bench.measure import Measurement
from bench.peers import bucardo, logical
from bench.peers.pipes import copy_pipe
from bench.replays import saved, spile_catch_up
from bench.results import Result, against_fastest
from bench.subscriptions import POSTGRES, subscription
from bench.testbed import Testbed
from bench.turns import Contestants, take_turns

SCATTERED_RATIO = 1.25
HOT_RATIO = 3.0
BUCARDO_RATIO = 5.0


def run_scattered(testbed: Testbed) -> list[Result]:
    spile, default, binary = _against_logical(testbed, hot=False)
    return [spile.against(binary, SCATTERED_RATIO), default.against(binary), binary.against(binary)]


def run_hot_keys(testbed: Testbed) -> list[Result]:
    spile, *peers = _against_logical(testbed, hot=True)
    return against_fastest(spile, peers, HOT_RATIO)


def run_bucardo(testbed: Testbed) -> list[Result]:
    testbed = bucardo.testbed_for(testbed)
    with (
        _spile(testbed, hot=False) as run_spile,
        _loaded(testbed) as (source, target),
        bucardo.sync(source, target) as sync,
    ):
        post_backlog(source, testbed.rows)
        with saved(source, target) as restore:
            run_peer = partial(_run_peer, testbed, source, target, False, restore, sync.catch_up)
            spile, peer = take_turns(
                {"Spile": run_spile, "Bucardo": run_peer}, backlog_size(testbed.rows), testbed.runs
            )
    return against_fastest(spile, [peer], BUCARDO_RATIO)


def _against_logical(testbed: Testbed, hot: bool) -> list[Result]:
    with _spile(testbed, hot) as run_spile, _loaded(testbed) as (source, target), logical.kept_changes(source):
        catch_up = partial(logical.catch_up, source, target, post_backlog(source, testbed.rows, hot))
        with saved(target) as restore:
            run_peer = partial(_run_peer, testbed, source, target, hot, restore)
            contestants: Contestants = {
                "Spile": run_spile,
                "Logical replication": partial(run_peer, partial(catch_up, binary=False)),
                "Logical replication, binary": partial(run_peer, partial(catch_up, binary=True)),
            }
            return take_turns(contestants, backlog_size(testbed.rows), testbed.runs)


@contextmanager
def _spile(testbed: Testbed, hot: bool) -> Iterator[Callable[[], Measurement]]:
    with (
        testbed.sample.copy() as source,
        subscription(testbed, source, POSTGRES) as spile,
        spile_catch_up(testbed, spile, hot) as run,
    ):
        yield run


@contextmanager
def _loaded(testbed: Testbed) -> Iterator[tuple[Postgres, Postgres]]:
    """A peer's source, and a target that holds its rows."""
    with testbed.sample.copy() as source, testbed.empty_target() as target:
        copy_pipe(source, target, "text")
        # As in the table that Spile makes.
        target.execute(f'ALTER INDEX "{TABLE}_pkey" SET (fillfactor = 70)', f'REINDEX TABLE "{TABLE}"')
        target.execute("VACUUM ANALYZE")
        yield source, target


def _run_peer(
    testbed: Testbed,
    source: Postgres,
    target: Postgres,
    hot: bool,
    restore: Callable[[], None],
    catch_up: Callable[[], Measurement],
) -> Measurement:
    restore()
    testbed.settle(source, target)
    measurement = catch_up()
    check_copy(after_backlog(source, testbed.rows, hot), target)
    return measurement
