"""What schedules cost on an idle source, and how long a committed change takes to reach its target."""

import bisect
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import pgbench
from bench.check import check_copy
from bench.databases import TABLE, DuckDb, Postgres
from bench.errors import BenchmarkError
from bench.measure import output_of
from bench.pollers import polling
from bench.results import Figure, at_most
from bench.serving import Server, process_cpu_seconds, serving
from bench.spile import spile_command
from bench.testbed import Testbed

SUBSCRIPTIONS = 200
MAX_IDLE_PERCENT = 10
SECONDS = 20
SETTLING_SECONDS = 3
TRANSACTIONS_PER_SECOND = 100
CHANGES_PER_TRANSACTION = 20
LAG_INTERVAL_SECONDS = 0.1
MAX_LAG_SECONDS = 1
POLLERS = 50
MAX_POLLED_RATIO = 2


def run_idle(testbed: Testbed) -> list[Figure]:
    names = [f"T{number}" for number in range(SUBSCRIPTIONS)]
    with testbed.sample.copy() as source, tempfile.TemporaryDirectory(prefix="spile-bench-") as folder:
        for name in names:
            source.execute(
                f'CREATE TABLE "{name}" (LIKE "{TABLE}" INCLUDING ALL)',
                f'INSERT INTO "{name}" SELECT * FROM "{TABLE}" LIMIT 100',
            )
        output_of(spile_command(folder, "replicate", source.url, *names))
        source.execute("ANALYZE")
        with serving(Path(folder)) as server:
            server.distribute(names, 1)
            completed = "FROM M_REMOTE_REPLICATION_JOBS WHERE STATUS = 'COMPLETED'"
            # An initial load and a first scheduled job each.
            while len(server.query(completed)) < 2 * len(names):
                time.sleep(1)
            time.sleep(SETTLING_SECONDS)
            [(backend,)] = source.query("SELECT pid FROM pg_stat_activity WHERE application_name = 'spile'")
            before = [process_cpu_seconds(process) for process in (server.process_id, backend)]
            time.sleep(SECONDS)
            after = [process_cpu_seconds(process) for process in (server.process_id, backend)]
    own, sources = (100 * (end - start) / SECONDS for start, end in zip(before, after, strict=True))
    what = f"{SUBSCRIPTIONS} idle subscriptions at 1 s"
    verdict = at_most(own + sources, MAX_IDLE_PERCENT, "%")
    return [
        Figure(f"{what}: Spile", f"{own:.1f}% of a core"),
        Figure(f"{what}: with its session in the source", f"{own + sources:.1f}% of a core", verdict),
    ]


def run_lag(testbed: Testbed) -> list[Figure]:
    with testbed.sample.copy() as template:
        pgbench.prepare(template)
        with testbed.empty_target() as target:
            to_postgres = _lags(testbed, template, target)
        lags = {"PostgreSQL": to_postgres, "DuckDB": _lags(testbed, template, None)}
    figures = []
    for name, seconds in lags.items():
        what = f"Commit to {name} at {TRANSACTIONS_PER_SECOND * CHANGES_PER_TRANSACTION:,} changes/s"
        slowest = statistics.quantiles(seconds, n=100)[-1]
        verdict = at_most(slowest, MAX_LAG_SECONDS, " s")
        figures += [
            Figure(f"{what}: median", f"{statistics.median(seconds):.2f} s"),
            Figure(f"{what}: p99", f"{slowest:.2f} s", verdict),
        ]
    return figures


def run_polled(testbed: Testbed) -> list[Figure]:
    lags: dict[int, list[float]] = {0: [], POLLERS: []}
    with testbed.sample.copy() as template:
        pgbench.prepare(template)
        for _ in range(testbed.runs):
            for pollers, seconds in lags.items():
                seconds += _lags(testbed, template, None, pollers)
    figures = []
    for name, percent in {"median": 50, "p99": 99}.items():
        alone, polled = (statistics.quantiles(seconds, n=100)[percent - 1] for seconds in lags.values())
        verdict = at_most(polled / alone, MAX_POLLED_RATIO)
        figures.append(
            Figure(f"Lag without and with {POLLERS} pollers: {name}", f"{alone:.2f}; {polled:.2f} s", verdict)
        )
    return figures


def _lags(testbed: Testbed, template: Postgres, target: Postgres | None, pollers: int = 0) -> list[float]:
    """For each transaction, the time until the end of the first job that began after it: at most that is its lag."""
    with template.copy() as source, tempfile.TemporaryDirectory(prefix="spile-bench-") as folder:
        output_of(spile_command(folder, "replicate", source.url, TABLE, *(["--to", target.url] if target else [])))
        testbed.settle(source, *([target] if target else []))
        jobs: dict[float, float] = {}
        with serving(Path(folder)) as server, polling(server, pollers), ThreadPoolExecutor(1) as pool:
            server.distribute([TABLE], LAG_INTERVAL_SECONDS)
            writer = pool.submit(_write, source, testbed.rows)
            # The history keeps only the last 200 jobs.
            while not writer.done():
                time.sleep(SECONDS / 2)
                jobs |= _jobs(server)
            commits = writer.result()
            time.sleep(SETTLING_SECONDS)
            jobs |= _jobs(server)
        check_copy(source, target or DuckDb(Path(folder) / "local.duckdb"))
    starts = sorted(jobs)
    return [jobs[starts[min(bisect.bisect(starts, commit), len(starts) - 1)]] - commit for commit in commits]


def _jobs(server: Server) -> dict[float, float]:
    times = "SELECT epoch(START_TIME) AS began, epoch(END_TIME) AS ended FROM M_REMOTE_REPLICATION_JOBS"
    return {job["began"]: job["ended"] for job in server.query(f"{times} WHERE STATUS = 'COMPLETED'")}


def _write(source: Postgres, rows: int) -> list[float]:
    """Updates random rows at a steady rate, and returns when each transaction was committed."""
    update = f"""
        UPDATE "{TABLE}" SET "MENGE" = "MENGE" + 1 FROM unnest(%s::bigint[]) AS places (place)
        WHERE "MANDT" = '100' AND "EBELN" = {pgbench.COMPUTED_KEY["EBELN"]}
          AND "EBELP" = {pgbench.COMPUTED_KEY["EBELP"].replace("%", "%%")}"""
    places = random.Random(1)
    commits = []
    with source.connect() as connection:
        began = time.time()
        for number in range(SECONDS * TRANSACTIONS_PER_SECOND):
            time.sleep(max(0, began + number / TRANSACTIONS_PER_SECOND - time.time()))
            connection.execute(update, [places.sample(range(rows), CHANGES_PER_TRANSACTION)])
            commits.append(time.time())
    if commits[-1] - began > SECONDS * 1.05:
        raise BenchmarkError("the writer could not keep its rate")
    return commits
