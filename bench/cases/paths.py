"""The sources, targets and interfaces that have no peer, each beside its limits."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import machine
from bench.backlog import backlog_size
from bench.check import check_copy
from bench.databases import KEY, TABLE, DuckDb, scratch_folder
from bench.limits import RAW_READ, load_limits, raw_read, raw_write
from bench.measure import Measurement, Stopwatch, measure_pipeline, output_of
from bench.replays import spile_catch_up
from bench.results import Result, against_limits
from bench.spile import generate_sample, spile_command
from bench.subscriptions import DUCKDB, Subscription, spile_load, subscription
from bench.testbed import Testbed
from bench.turns import Contestants, take_turns


def run_files(file_format: str, testbed: Testbed) -> list[Result]:
    with load_limits(testbed, testbed.sample, file_format) as limits:
        return _race(testbed, {"Spile": partial(spile_load, testbed, testbed.sample, file_format)}, limits)


def run_interfaces(testbed: Testbed) -> list[Result]:
    loads = {
        "spile sql, a virtual table": partial(_read_virtual_table, testbed),
        "A flow with change tracking": partial(_load_by_flow, testbed),
    }
    with load_limits(testbed, testbed.sample, DUCKDB) as limits:
        return _race(testbed, loads, limits)


def run_sqlite(testbed: Testbed) -> list[Result]:
    """The sample has the same rows in SQLite as in PostgreSQL, where its checksum is computed."""
    with scratch_folder() as folder, load_limits(testbed, testbed.sample, DUCKDB) as limits:
        file = folder / "erp.sqlite"
        generate_sample(f"sqlite:{file}", testbed.rows)
        own_limits = {name: limit for name, limit in limits.items() if name != RAW_READ}
        own_limits["Limit: SQLite reads every value"] = partial(_read_sqlite, file, list(testbed.sample.columns()))
        return _race(testbed, {"Spile": partial(_load_from_sqlite, testbed, file)}, own_limits)


def run_deltas(testbed: Testbed) -> list[Result]:
    """The catch-up's backlog. The raw writes get their rows from the file that Spile writes for it."""
    with ExitStack() as stack:

        def subscribe(to: str) -> Subscription:
            return stack.enter_context(subscription(testbed, stack.enter_context(testbed.sample.copy()), to))

        to_files, to_duckdb = subscribe("parquet"), subscribe(DUCKDB)
        spiles = {"Spile to DuckDB": to_duckdb, "A flow with change tracking": _as_flow(subscribe(DUCKDB))}
        spiles["Spile to Parquet"] = to_files
        contestants = {name: stack.enter_context(spile_catch_up(testbed, spile)) for name, spile in spiles.items()}
        folder = stack.enter_context(scratch_folder())
        assert isinstance(to_duckdb.target, DuckDb)
        before = Path(shutil.copy(to_duckdb.target.path, folder / "before.duckdb"))
        unread = stack.enter_context(to_files.source.copy())
        contestants["Spile to Parquet"]()
        changes = DuckDb(folder / "changes.duckdb")
        changes.execute(f"CREATE TABLE {TABLE} AS FROM '{to_files.folder}/files/{TABLE}/delta/*.parquet'")
        contestants |= {
            RAW_READ: partial(raw_read, testbed, unread, _changed_rows()),
            "Limit: DuckDB deletes and inserts": partial(_delete_and_insert, testbed, before, changes),
            "Limit: writing parquet": partial(raw_write, testbed, changes, (TABLE,), "parquet"),
        }
        plain, flow, files, read, merge, write = take_turns(contestants, backlog_size(testbed.rows), testbed.runs)
    return against_limits([plain, flow], [read, merge]) + against_limits([files], [read, write])


def _race(testbed: Testbed, spiles: Contestants, limits: Contestants) -> list[Result]:
    results = take_turns({**spiles, **limits}, testbed.rows, testbed.runs)
    return against_limits(results[: len(spiles)], results[len(spiles) :])


def _read_virtual_table(testbed: Testbed) -> Measurement:
    source = testbed.sample
    with scratch_folder() as workspace:
        output_of(spile_command(workspace, "connection", "add", "ERP", source.url))
        output_of(spile_command(workspace, "sql", "-c", f"CREATE VIRTUAL TABLE ITEMS AT ERP.{TABLE}"))
        testbed.settle(source)
        measurement = measure_pipeline(spile_command(workspace, "sql", "-c", f"CREATE TABLE {TABLE} AS FROM ITEMS"))
        check_copy(source, DuckDb(workspace / "local.duckdb"))
    return measurement


def _as_flow(spile: Subscription) -> Subscription:
    file = spile.folder / "flow.yaml"
    file.write_text(json.dumps({"name": "bench", "source": spile.source.url, "objects": [TABLE]}))
    output_of(spile.command("flow", "deploy", str(file)))
    return replace(spile, arguments=["flow", "run", "bench"])


def _load_by_flow(testbed: Testbed) -> Measurement:
    with testbed.sample.copy() as source, subscription(testbed, source, DUCKDB) as spile:
        flow = _as_flow(spile)
        testbed.settle(source)
        measurement = flow.load()
        check_copy(testbed.sample, flow.target)
    return measurement


def _load_from_sqlite(testbed: Testbed, file: Path) -> Measurement:
    with scratch_folder() as workspace:
        testbed.settle()
        measurement = measure_pipeline(spile_command(workspace, "replicate", f"sqlite:{file}", TABLE))
        output_of(spile_command(workspace, "drop", TABLE))
        check_copy(testbed.sample, DuckDb(workspace / "local.duckdb"))
    return measurement


def _read_sqlite(file: Path, columns: list[str]) -> Measurement:
    """In one thread. No row leaves SQLite."""
    with closing(sqlite3.connect(file)) as connection:
        stopwatch = Stopwatch()
        connection.execute(f"SELECT {', '.join(f'max({name})' for name in columns)} FROM {TABLE}").fetchall()
        return stopwatch.read()


def _changed_rows() -> list[str]:
    """A query for each core, of the rows that the backlog has changed."""
    item = """CASE kind WHEN 'insert' THEN new_item ELSE "EBELP" END"""
    keys = f'SELECT "MANDT", "EBELN", {item} FROM changes WHERE "EBELN"::bigint % {machine.cores()}'
    return [f'SELECT * FROM "{TABLE}" WHERE ({KEY}) IN ({keys} = {part})' for part in range(machine.cores())]


def _delete_and_insert(testbed: Testbed, before: Path, changes: DuckDb) -> Measurement:
    with scratch_folder() as folder:
        target = DuckDb(Path(shutil.copy(before, folder)))
        rows = f"SELECT COLUMNS('^[A-Z]') FROM ready.{TABLE} WHERE __operation_type <> 'X'"
        command = target.writing(
            f"ATTACH '{changes.path}' AS ready (READ_ONLY)",
            f"DELETE FROM {TABLE} WHERE ({KEY}) IN (SELECT {KEY} FROM ready.{TABLE})",
            f"INSERT INTO {TABLE} {rows}",
        )
        testbed.settle()
        return measure_pipeline(command)
