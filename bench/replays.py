"""Sets a backlog up once and applies it any number of times, each from the same state of source and target."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.backlog import after_backlog, post_backlog
from bench.check import check_copy
from bench.databases import Postgres, scratch_folder
from bench.measure import Measurement
from bench.subscriptions import Subscription
from bench.testbed import Testbed


@contextmanager
def saved(*places: Postgres | Path) -> Iterator[Callable[[], None]]:
    """Gives the function that puts these databases and folders back as they are now."""
    with ExitStack() as stack:
        databases = {place: stack.enter_context(place.copy()) for place in places if isinstance(place, Postgres)}
        folders = {
            place: shutil.copytree(place, stack.enter_context(scratch_folder()) / "saved")
            for place in places
            if isinstance(place, Path)
        }

        def restore() -> None:
            for database, backup in databases.items():
                database.restore(backup)
            for folder, saved_folder in folders.items():
                shutil.rmtree(folder)
                shutil.copytree(saved_folder, folder)

        yield restore


@contextmanager
def spile_catch_up(testbed: Testbed, spile: Subscription, hot: bool = False) -> Iterator[Callable[[], Measurement]]:
    """Loads a copy of the sample and posts the backlog to it. Gives the function that times and checks the delta.

    The source is not vacuumed after the backlog: Spile reads it as the writers left it.
    """
    spile.load()
    if isinstance(spile.target, Postgres):
        spile.target.execute("VACUUM ANALYZE")
    post_backlog(spile.source, testbed.rows, hot)
    with saved(spile.folder, *spile.databases) as restore:

        def run() -> Measurement:
            restore()
            testbed.settle(*spile.databases)
            measurement = spile.delta()
            check_copy(after_backlog(spile.source, testbed.rows, hot), spile.target)
            return measurement

        yield run
