"""Applying a backlog to a Delta Lake table, against delta-rs's MERGE; and the steps of a load by workers.

Both contestants start from a table that Spile has loaded, with the changed rows on the local disk: Spile has them in
its queue, which a second subscription has drained, and delta-rs in a Parquet file. Spile's time is that of its whole
command, and delta-rs's leaves out starting Python.
"""

from collections.abc import Callable

from bench.backlog import after_backlog, backlog_size, post_backlog
from bench.check import check_copy
from bench.databases import KEY, TABLE, Sink, duckdb_shell
from bench.measure import Measurement, measure_pipeline, output_of, self_measured
from bench.peers import peer_command
from bench.replays import saved
from bench.results import Entry, Figure, Result, against_fastest
from bench.subscriptions import subscription
from bench.testbed import Testbed
from bench.turns import Steps, take_rounds, take_turns

TARGET_RATIO = 1.0


def run_merge(testbed: Testbed) -> list[Result]:
    with testbed.sample.copy() as source, subscription(testbed, source, "delta") as spile:
        lake, changes = spile.folder / "files", spile.folder / "changes.parquet"
        spile.load()
        drain = spile.command("replicate", source.url, TABLE, "--columns", "MANDT")
        output_of(drain)
        post_backlog(source, testbed.rows)
        output_of(drain)
        # The changed rows in the table's types are the difference to a new load.
        output_of(spile.command(*spile.arguments, "--table", "after"))
        old, new = f"'{lake}/{TABLE}/*.parquet'", f"'{lake}/after/*.parquet'"
        difference = f"""
            SELECT *, false AS gone FROM (FROM {new} EXCEPT FROM {old})
            UNION ALL SELECT *, true FROM {old} ANTI JOIN {new} USING ({KEY})"""
        output_of(duckdb_shell("-c", f"COPY ({difference}) TO '{changes}'"))
        merge = peer_command("delta", "merge", lake / TABLE, changes, environment=None)
        with saved(spile.folder, source) as restore:

            def run(apply: Callable[[], Measurement]) -> Measurement:
                restore()
                testbed.settle()
                measurement = apply()
                check_copy(after_backlog(source, testbed.rows), spile.target)
                return measurement

            contestants = {
                "Spile": lambda: run(spile.delta),
                "delta-rs MERGE": lambda: run(lambda: self_measured(merge)),
            }
            own, peer = take_turns(contestants, backlog_size(testbed.rows), testbed.runs)
    return against_fastest(own, [peer], TARGET_RATIO)


def run_workers(testbed: Testbed) -> list[Entry]:
    source = testbed.sample
    sizes = []

    def one_round() -> Steps:
        with subscription(testbed, source, "delta") as spile:
            assert isinstance(spile.target, Sink)
            plan = str(spile.folder / "plan.json")
            steps = {
                "prepare": ["prepare", source.url, TABLE, "--to", spile.target.url, "--plan", plan],
                "execute, one thread": ["execute", plan, "--source", source.url, "--threads", "1"],
                "finalize": ["finalize", TABLE],
            }
            testbed.settle(source)
            for name, arguments in steps.items():
                yield f"spile load {name}", measure_pipeline(spile.command("load", *arguments))
            spile.check()
            sizes.append(sum(file.stat().st_size for file in spile.folder.glob(f"files/{TABLE}/*.parquet")))

    results = take_rounds(one_round, testbed.rows, testbed.runs)
    columns = len(source.columns())
    return [
        *results,
        Figure("Parquet bytes per value", f"{sizes[-1] / testbed.rows / columns:.2f}, in {columns} columns"),
    ]
