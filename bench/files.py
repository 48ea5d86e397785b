"""Reads the table back from files, without Spile."""

from functools import partial
from pathlib import Path

from bench.databases import KEY, TABLE, DuckDb, Sink
from bench.measure import output_of
from bench.peers import peer_command

WITH_DATES = "SELECT * REPLACE (AEDAT::date AS AEDAT, AGDAT::date AS AGDAT, PRDAT::date AS PRDAT)"
READERS = {
    "parquet": "FROM read_parquet('{}')",
    "csv": WITH_DATES + " FROM read_csv('{}', all_varchar = true, allow_quoted_nulls = false)",
    "jsonl": WITH_DATES + " FROM read_json('{}', format = 'newline_delimited')",
}
LAST_STATES = f"""
    QUALIFY row_number() OVER (PARTITION BY {KEY} ORDER BY __sequence_number DESC NULLS LAST) = 1
        AND __operation_type <> 'X'"""


def files(folder: Path, file_format: str) -> Sink:
    """All files of that format below `folder`, or with the format delta the Delta table in it."""
    return Sink(f"{file_format}:{folder}", partial(_read, folder, file_format))


def view_of(query: str, beside: Path) -> DuckDb:
    """A DuckDB file whose table is a view of `query`."""
    reader = _new_reader(beside)
    reader.execute(f"CREATE VIEW {TABLE} AS {query}")
    return reader


def _new_reader(beside: Path) -> DuckDb:
    path = beside.with_name("reader.duckdb")
    path.unlink(missing_ok=True)
    return DuckDb(path)


def _read(folder: Path, file_format: str) -> DuckDb:
    if file_format == "delta":
        reader = _new_reader(folder)
        output_of(peer_command("delta", "export", folder / TABLE, reader.path, environment=None))
        return reader
    has_changes = any(folder.glob(f"{TABLE}/delta/*.{file_format}"))
    query = READERS[file_format].format(f"{folder}/**/*.{file_format}")
    return view_of(query + (LAST_STATES if has_changes else ""), folder)
