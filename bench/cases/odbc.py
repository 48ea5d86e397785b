"""MySQL through ODBC: as a source against pyodbc and turbodbc on the same driver, and as a target against its limit."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.check import check_copy
from bench.databases import TABLE, DuckDb, Postgres, Sink, scratch_folder
from bench.files import WITH_DATES, view_of
from bench.limits import RAW_READ, raw_read
from bench.measure import Measurement, Stopwatch, measure_pipeline, output_of
from bench.peers import peer_command
from bench.peers.loaders import creation
from bench.results import Result, against_limits
from bench.shapes import WIDE
from bench.spile import spile_command
from bench.subscriptions import spile_load
from bench.testbed import Testbed
from bench.turns import Contestants, take_turns
from tests.support.mysql import MysqlServer
from tests.support.odbc_databases import MysqlDatabase

SETTINGS = {
    "disable-log-bin": "1",
    "innodb-buffer-pool-size": "2G",
    "innodb-redo-log-capacity": "2G",
    # Strict mode refuses a table whose longest possible row would not fit a page.
    "innodb-strict-mode": "off",
    "secure-file-priv": "",
}
TARGET_RATIOS = {"pyodbc": 2.0, "turbodbc": 1.0}
ROWS_DIVISOR = 4
WIDE_ROWS_DIVISOR = 40
TARGET_ROWS_DIVISOR = 10


def run_source(testbed: Testbed) -> list[Result]:
    rows, wide_rows = testbed.rows // ROWS_DIVISOR, testbed.rows // WIDE_ROWS_DIVISOR
    with MysqlServer(SETTINGS) as server:
        spile, *peers = _race(testbed, server, testbed.sample_of(rows), rows)
        wide = _race(testbed, server, testbed.sample_of(wide_rows, WIDE), wide_rows)
    results = [
        replace(spile.against(peer, TARGET_RATIOS[peer.contestant]), contestant=f"Spile against {peer.contestant}")
        for peer in peers
    ]
    fastest = min(wide[1:], key=lambda peer: peer.seconds)
    return results + peers + [replace(each.against(fastest), contestant=f"{each.contestant}, wide") for each in wide]


def run_target(testbed: Testbed) -> list[Result]:
    rows = testbed.rows // TARGET_ROWS_DIVISOR
    source = testbed.sample_of(rows)
    with MysqlServer(SETTINGS) as server, scratch_folder() as folder:
        export = folder / "rows.tsv"

        def load(target: MysqlDatabase) -> Measurement:
            return spile_load(
                testbed, source, Sink(target.url, partial(_export, target, list(source.columns()), export))
            )

        # The raw write takes this load's table as its model, and its export as its rows.
        model = MysqlDatabase(server)
        load(model)

        def raw_write() -> Measurement:
            with MysqlDatabase(server).connect() as connection:
                connection.execute(f"CREATE TABLE {TABLE} LIKE {model.name}.{TABLE}")
                testbed.settle()
                stopwatch = Stopwatch()
                connection.execute(f"LOAD DATA INFILE '{export}' INTO TABLE {TABLE}")
                return stopwatch.read()

        contestants: Contestants = {
            "Spile": lambda: load(MysqlDatabase(server)),
            RAW_READ: partial(raw_read, testbed, source),
            "Limit: LOAD DATA": raw_write,
        }
        spile, *limits = take_turns(contestants, rows, testbed.runs)
    return against_limits([spile], limits)


def _export(database: MysqlDatabase, columns: list[str], file: Path) -> DuckDb:
    file.unlink(missing_ok=True)
    with database.connect() as connection:
        connection.execute(f"SELECT * FROM {TABLE} INTO OUTFILE '{file}'")
    dialect = r"delim = '\t', quote = '', nullstr = ['NULL', '\N'], header = false, all_varchar = true"
    return view_of(f"{WITH_DATES} FROM read_csv('{file}', {dialect}, names = {columns})", file)


def _race(testbed: Testbed, server: MysqlServer, sample: Postgres, rows: int) -> list[Result]:
    source = MysqlDatabase(server)
    with scratch_folder() as workspace:
        output_of(spile_command(workspace, "replicate", sample.url, TABLE, "--to", source.url, "--types", "stored"))
        output_of(spile_command(workspace, "drop", TABLE))
    contestants = {name: partial(_load, name, source, sample) for name in ("Spile", *TARGET_RATIOS)}
    return take_turns(contestants, rows, testbed.runs)


def _load(contestant: str, source: MysqlDatabase, sample: Postgres) -> Measurement:
    with scratch_folder() as folder:
        target = DuckDb(folder / "local.duckdb")
        if contestant == "Spile":
            measurement = measure_pipeline(spile_command(folder, "replicate", source.url, TABLE))
            output_of(spile_command(folder, "drop", TABLE))
        else:
            # The options are those that Spile adds to stream a result.
            connection_string = source.url.removeprefix("odbc:") + ";NO_CACHE=1;FORWARD_CURSOR=1"
            arguments = [contestant, connection_string, creation(sample, target), f"SELECT * FROM {TABLE}"]
            measurement = measure_pipeline(peer_command("arrow", *arguments))
        check_copy(sample, target)
    return measurement
