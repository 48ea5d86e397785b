"""What no tool can beat: the source's raw read, and the target's raw write of rows that are ready on the local disk."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench import machine
from bench.databases import TABLE, DuckDb, Postgres, duckdb_shell, scratch_folder
from bench.measure import Measurement, measure_pipeline
from bench.subscriptions import DUCKDB, subscription
from bench.testbed import Testbed
from bench.turns import Contestants

RAW_READ = "Limit: COPY to nowhere"
FILE_FORMATS = {"parquet": "parquet", "delta": "parquet", "csv": "csv", "jsonl": "json"}


def raw_read(testbed: Testbed, source: Postgres, queries: list[str] | None = None) -> Measurement:
    """COPY of the source's tables, or of `queries`, in a stream for each core."""
    if queries is None:
        queries = source.parts() if source.tables == (TABLE,) else [f'TABLE "{table}"' for table in source.tables]
    copies = [f"COPY ({query}) TO STDOUT" for query in queries]
    streams = [source.psql(*share) for share in itertools.batched(copies, -(-len(copies) // machine.cores()))]
    testbed.settle(source)
    return measure_pipeline(*streams, piped=False)


def raw_write(testbed: Testbed, ready: DuckDb, tables: tuple[str, ...], to: str) -> Measurement:
    """A tuned DuckDB copies tables of the file `ready` into a new one, or into files of the format `to`."""
    attach = f"ATTACH '{ready.path}' AS ready (READ_ONLY)"
    with scratch_folder() as folder:
        if to == DUCKDB:
            copies = (f'CREATE TABLE "{table}" AS FROM ready."{table}"' for table in tables)
            command = DuckDb(folder / "raw.duckdb").writing(attach, *copies)
        else:
            options = f"FORMAT {FILE_FORMATS[to]}, PER_THREAD_OUTPUT"
            copies = (f"""COPY ready."{table}" TO '{folder / table}' ({options})""" for table in tables)
            command = duckdb_shell(":memory:", attach, *copies)
        testbed.settle()
        return measure_pipeline(command)


@contextmanager
def load_limits(testbed: Testbed, source: Postgres, *targets: str) -> Iterator[Contestants]:
    """The raw read, and then the raw write to each of `targets`, of the rows and types that Spile delivers."""
    with scratch_folder() as folder:
        with subscription(testbed, source, DUCKDB) as spile:
            spile.load()
            assert isinstance(spile.target, DuckDb)
            ready = DuckDb(folder / "ready.duckdb")
            ready.path.hardlink_to(spile.target.path)
        writes = {f"Limit: writing {to}": partial(raw_write, testbed, ready, source.tables, to) for to in targets}
        yield {RAW_READ: partial(raw_read, testbed, source), **writes}
