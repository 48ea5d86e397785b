"""delta-rs at work, in a process of its own, so that the benchmark's stays small.

python -m bench.peers.delta_peer merge TABLE CHANGES     measures the MERGE alone
python -m bench.peers.delta_peer export TABLE FILE       copies the table into a DuckDB file
"""

import sys

import duckdb
import pyarrow.parquet  # type: ignore[import-untyped]
from deltalake import DeltaTable

from bench.databases import KEY, TABLE
from bench.measure import Stopwatch


def merge(table: str, changes: str) -> None:
    """`changes` is a Parquet file with the table's columns and `gone`."""
    stopwatch = Stopwatch()
    rows = pyarrow.parquet.read_table(changes)
    same_key = " AND ".join(f"t.{name} = s.{name}" for name in KEY.split(", "))
    (
        DeltaTable(table)
        .merge(rows, same_key, source_alias="s", target_alias="t", streamed_exec=False)
        .when_matched_delete("s.gone")
        .when_matched_update_all(except_cols=["gone"])
        .when_not_matched_insert_all("NOT s.gone", except_cols=["gone"])
        .execute()
    )
    stopwatch.print()


def export(table: str, file: str) -> None:
    delta = DeltaTable(table)
    times = [field.name for field in delta.schema().fields if field.metadata.get("spile.type") == "TIME"]
    with duckdb.connect(file) as connection:
        connection.from_arrow(delta.to_pyarrow_table()).create(TABLE)
        for name in times:
            connection.execute(f'ALTER TABLE "{TABLE}" ALTER "{name}" TYPE TIME')


if __name__ == "__main__":
    {"merge": merge, "export": export}[sys.argv[1]](*sys.argv[2:])
