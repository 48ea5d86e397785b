"""The peer of a catch-up: PostgreSQL's logical replication."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from bench.databases import TABLE, Postgres, Row
from bench.errors import BenchmarkError
from bench.measure import Measurement, Stopwatch

POLL_SECONDS = 0.01
TIMEOUT_SECONDS = 3600


@contextmanager
def disabled_subscription(source: Postgres, target: Postgres, binary: bool) -> Iterator[None]:
    """Keeps the source's changes from now on, for a target that already holds its rows."""
    source.execute(f'CREATE PUBLICATION bench FOR TABLE "{TABLE}"')
    target.execute(f"""
        CREATE SUBSCRIPTION bench CONNECTION '{source.url}' PUBLICATION bench
        WITH (enabled = false, copy_data = false, binary = {binary})""")
    yield
    target.execute("DROP SUBSCRIPTION bench")


def catch_up(target: Postgres, past_lsn: str) -> Measurement:
    """Enables the subscription and times it until the target has committed a transaction that ends past `past_lsn`.

    The clock starts with the apply worker, so the launcher's delay is not counted. It stops by the target's own
    record of its progress, because the source hears of that only at the next feedback.
    """
    with target.connect() as connection:
        connection.execute("ALTER SUBSCRIPTION bench ENABLE")
        _wait_until(connection, "EXISTS (SELECT FROM pg_stat_subscription WHERE pid IS NOT NULL)")
        stopwatch = Stopwatch()
        _wait_until(connection, f"EXISTS (SELECT FROM pg_replication_origin_status WHERE remote_lsn > '{past_lsn}')")
        return stopwatch.read()


def _wait_until(connection: psycopg.Connection[Row], condition: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    statement = f"SELECT {condition}, apply_error_count FROM pg_stat_subscription_stats"
    while time.monotonic() < deadline:
        [(holds, errors)] = connection.execute(statement, prepare=True).fetchall()
        if errors:
            raise BenchmarkError("logical replication failed to apply a change")
        if holds:
            return
        time.sleep(POLL_SECONDS)
    raise BenchmarkError(f"logical replication did not catch up in {TIMEOUT_SECONDS} seconds")
