"""Initial loads from PostgreSQL, against the fastest peer for each target."""

from functools import partial

from bench.check import check_copy
from bench.databases import TABLE, scratch_folder
from bench.files import files
from bench.measure import Measurement, measure_pipeline
from bench.peers import peer_command
from bench.peers.loaders import adbc, connectorx, into_duckdb, into_postgres
from bench.peers.pipes import csv_pipe
from bench.results import Result, against_fastest
from bench.subscriptions import DUCKDB, POSTGRES, spile_load
from bench.testbed import Testbed
from bench.turns import Contestants, take_turns


def run_duckdb(testbed: Testbed) -> list[Result]:
    load = partial(into_duckdb, testbed, testbed.sample)
    peers = {
        "CSV pipe": partial(load, partial(csv_pipe, tuned=False)),
        "CSV pipe, tuned": partial(load, csv_pipe),
        "ADBC": partial(load, adbc),
        "connectorx": partial(load, connectorx),
    }
    return _race(testbed, DUCKDB, peers, at_least=2.0)


def run_postgres(testbed: Testbed) -> list[Result]:
    peers = {f"COPY pipe, {name}": partial(into_postgres, testbed, testbed.sample, name) for name in ("text", "binary")}
    return _race(testbed, POSTGRES, peers, at_least=1.0)


def run_parquet(testbed: Testbed) -> list[Result]:
    return _race(testbed, "parquet", {"ADBC with pyarrow": partial(_adbc_to_parquet, testbed)}, at_least=2.0)


def _race(testbed: Testbed, to: str, peers: Contestants, at_least: float) -> list[Result]:
    contestants: Contestants = {"Spile": partial(spile_load, testbed, testbed.sample, to), **peers}
    spile, *others = take_turns(contestants, testbed.rows, testbed.runs)
    return against_fastest(spile, others, at_least)


def _adbc_to_parquet(testbed: Testbed) -> Measurement:
    source = testbed.sample
    with scratch_folder() as folder:
        file = folder / "files" / "peer.parquet"
        file.parent.mkdir()
        testbed.settle(source)
        measurement = measure_pipeline(peer_command("arrow", "ADBC", source.url, file, f'SELECT * FROM "{TABLE}"'))
        check_copy(source, files(file.parent, "parquet"))
    return measurement
