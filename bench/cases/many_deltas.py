"""Ten thousand small deltas in a row, each asked of a running server: whether they slow down, and what they leave."""

import functools
import operator

from bench.backlog import CHANGES_PER_TRANSACTION, plan_backlog
from bench.databases import TABLE, Postgres
from bench.measure import Measurement, Stopwatch, output_of
from bench.report import progress
from bench.results import Entry, Result, growth
from bench.serving import Server, serving
from bench.subscriptions import Subscription, subscription
from bench.testbed import Testbed

# For a sample of a million rows: 10,000 deltas to a table of 100,000, which is as many changes as it has rows.
TABLE_DIVISOR = 10
DELTAS_DIVISOR = 100
COMPARED_DELTAS = 100
MOST_TIME_RATIO = 1.5
MOST_SIZE_RATIO = 2
# In place of autovacuum, which comes about once a minute. The last deltas are those just before it is due.
DELTAS_PER_VACUUM = 2000


def run(to: str, testbed: Testbed) -> list[Entry]:
    rows, count = testbed.rows // TABLE_DIVISOR, testbed.rows // DELTAS_DIVISOR
    with testbed.sample_of(rows).copy() as source:
        plan_backlog(source, rows, count * CHANGES_PER_TRANSACTION)
        with subscription(testbed, source, to) as spile:
            spile.load()
            testbed.settle(*spile.databases)
            with serving(spile.workspace) as server:
                deltas = _follow(spile, server, count)
            spile.check()
            sizes = _sizes(spile)
            output_of(spile.command("drop", TABLE))
        with subscription(testbed, source, to) as fresh:
            fresh.load()
            fresh_sizes = _sizes(fresh)
    compared = min(COMPARED_DELTAS, count // 2)
    spans = {f"First {compared}": deltas[:compared], f"Last {compared}": deltas[-compared:], f"All {count:,}": deltas}
    first, last, whole = (
        Result(f"{name} deltas", len(span) * CHANGES_PER_TRANSACTION, [functools.reduce(operator.add, span)])
        for name, span in spans.items()
    )
    figures = [growth("The last deltas against the first", first.seconds, last.seconds, MOST_TIME_RATIO, "s")]
    figures += [
        growth(f"{name} against a fresh load's", fresh_sizes[name] / 2**20, size / 2**20, MOST_SIZE_RATIO, "MiB")
        for name, size in sizes.items()
    ]
    return [first, last, whole, *figures]


def _follow(spile: Subscription, server: Server, count: int) -> list[Measurement]:
    deltas: list[Measurement] = []
    with spile.source.connect() as writer:
        for number in range(count):
            if number and number % DELTAS_PER_VACUUM == 0:
                progress(f"  {number:,} deltas, the last in {deltas[-1].seconds:.3f} s")
                for database in spile.databases:
                    database.execute("VACUUM ANALYZE")
            step = number * CHANGES_PER_TRANSACTION
            writer.execute(f"CALL post_changes({step + 1}, {step + CHANGES_PER_TRANSACTION}, NULL)")
            stopwatch = Stopwatch()
            server.execute(f"ALTER REMOTE SUBSCRIPTION {TABLE} DELTA LOAD")
            deltas.append(stopwatch.read(server.peak_rss_bytes()))
    return deltas


def _sizes(spile: Subscription) -> dict[str, int]:
    """In bytes. A DuckDB target lies in the workspace, and is not counted twice."""
    folder_bytes = sum(file.stat().st_size for file in spile.workspace.rglob("*") if file.is_file())
    if isinstance(spile.target, Postgres):
        [(target_bytes,)] = spile.target.query("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
        return {"Workspace": folder_bytes, "Target": int(target_bytes)}
    target_bytes = sum(file.stat().st_size for file in spile.workspace.glob("local.duckdb*"))
    return {"Workspace": folder_bytes - target_bytes, "Target": target_bytes}
