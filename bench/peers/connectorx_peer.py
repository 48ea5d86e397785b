"""connectorx into DuckDB: `python connectorx_peer.py URL CREATION TABLE QUERY...`, under Python 3.8.

CREATION is the SQL that makes the empty table. connectorx runs the queries at once and cannot stream, so DuckDB starts
when all rows are in memory. It is called through its C functions, because its wrapper needs a later Python.
"""

import ctypes
import importlib
import sys
from pathlib import Path


def main(url: str, creation: str, table: str, *queries: str) -> None:
    duckdb = ctypes.CDLL(str(Path(sys.prefix) / "lib" / "libduckdb.so"))

    def call(name: str, *arguments: object) -> None:
        if getattr(duckdb, "duckdb_" + name)(*arguments):
            sys.exit(f"duckdb_{name} failed")

    rows = importlib.import_module("connectorx").read_sql(url, list(queries), return_type="arrow")
    database, connection, stream = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.create_string_buffer(64)
    rows.to_reader()._export_to_c(ctypes.addressof(stream))
    call("open", None, ctypes.byref(database))
    call("connect", database, ctypes.byref(connection))
    call("arrow_scan", connection, b"batches", stream)
    call("query", connection, f"{creation}; INSERT INTO {table} FROM memory.batches; CHECKPOINT".encode(), None)


if __name__ == "__main__":
    main(*sys.argv[1:])
