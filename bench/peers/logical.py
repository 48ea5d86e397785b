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
def kept_changes(source: Postgres) -> Iterator[None]:
    """Keeps the source's changes from now on, for any number of calls of `catch_up`."""
    source.execute(
        f'CREATE PUBLICATION bench FOR TABLE "{TABLE}"', "SELECT pg_create_logical_replication_slot('kept', 'pgoutput')"
    )
    yield
    source.execute("SELECT pg_drop_replication_slot('kept')")


def catch_up(source: Postgres, target: Postgres, past_lsn: str, binary: bool) -> Measurement:
    """Subscribes to the kept changes, until the target has committed a transaction that ends past `past_lsn`.

    The clock starts with the apply worker, so the launcher's delay is not counted. It stops by the target's own
    record of its progress, because the source hears of that only at the next feedback.
    """
    source.execute("SELECT pg_copy_logical_replication_slot('kept', 'bench')")
    with target.connect() as connection:
        connection.execute(f"""
            CREATE SUBSCRIPTION bench CONNECTION '{source.url}' PUBLICATION bench
            WITH (create_slot = false, copy_data = false, binary = {binary})""")
        _wait_until(connection, "EXISTS (SELECT FROM pg_stat_subscription WHERE pid IS NOT NULL)")
        stopwatch = Stopwatch()
        _wait_until(connection, f"EXISTS (SELECT FROM pg_replication_origin_status WHERE remote_lsn > '{past_lsn}')")
        measurement = stopwatch.read()
        connection.execute("DROP SUBSCRIPTION bench")
    return measurement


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
