"""A peer's initial load, settled and checked as Spile's is."""

from collections.abc import Callable

from bench.check import check_copy
from bench.databases import TABLE, DuckDb, Postgres, scratch_folder
from bench.measure import Measurement, measure_pipeline
from bench.peers import peer_command
from bench.peers.pipes import copy_pipe
from bench.testbed import Testbed


def into_duckdb(testbed: Testbed, source: Postgres, load: Callable[[Postgres, DuckDb], Measurement]) -> Measurement:
    with scratch_folder() as folder:
        target = DuckDb(folder / "peer.duckdb")
        testbed.settle(source)
        measurement = load(source, target)
        check_copy(source, target)
    return measurement


def into_postgres(testbed: Testbed, source: Postgres, copy_format: str) -> Measurement:
    with testbed.empty_target() as target:
        testbed.settle(source)
        measurement = copy_pipe(source, target, copy_format)
        check_copy(source, target)
    return measurement


def creation(source: Postgres, target: DuckDb) -> str:
    """The SQL that makes the source's table in a tuned DuckDB."""
    return f"{target.opening()}; CREATE TABLE {TABLE} ({source.declared_columns()})"


def adbc(source: Postgres, target: DuckDb) -> Measurement:
    return measure_pipeline(peer_command("arrow", "ADBC", source.url, creation(source, target), *source.parts()))


def connectorx(source: Postgres, target: DuckDb) -> Measurement:
    arguments = [source.url, creation(source, target), TABLE, *source.parts()]
    return measure_pipeline(peer_command("connectorx", *arguments, environment="connectorx"))
