"""A peer that streams Arrow batches: `python arrow_peer.py LIBRARY CONNECTION DESTINATION QUERY...`.

DESTINATION is a Parquet file, or the SQL that makes one empty table in DuckDB. Each query gets a connection of its
own, and DuckDB reads them all at once.
"""

import ctypes
import importlib
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# By name, because the environment in which the linters run does not have them all.
pyarrow = importlib.import_module("pyarrow")

BATCH_VALUES = 400_000


class AdbcError(ctypes.Structure):
    _fields_ = (("message", ctypes.c_char_p), ("rest", ctypes.c_char * 64))


def adbc(url: str, query: str, _: Any) -> Iterator[Any]:
    """Through the driver's C functions, because conda-forge has ADBC's Python wrapper for no current Python."""
    driver = ctypes.CDLL(str(Path(sys.prefix) / "lib" / "libadbc_driver_postgresql.so"))

    def call(name: str, *arguments: Any) -> None:
        error = AdbcError()
        if getattr(driver, "Adbc" + name)(*arguments, ctypes.byref(error)) & 0xFF:
            sys.exit(f"{name}: {error.message!r}")

    database, connection, statement, stream = (ctypes.create_string_buffer(64) for _ in range(4))
    call("DatabaseNew", database)
    call("DatabaseSetOption", database, b"uri", url.encode())
    call("DatabaseInit", database)
    call("ConnectionNew", connection)
    call("ConnectionInit", connection, database)
    call("StatementNew", connection, statement)
    call("StatementSetSqlQuery", statement, query.encode())
    call("StatementExecuteQuery", statement, stream, None)
    yield from pyarrow.RecordBatchReader._import_from_c(ctypes.addressof(stream))


def pyodbc(connection_string: str, query: str, types: Any) -> Iterator[Any]:
    connection = importlib.import_module("pyodbc").connect(connection_string)
    for sql_type in (1, -8):  # SQL_CHAR and SQL_WCHAR: the driver's narrow text is faster than its UTF-16.
        connection.setdecoding(sql_type, encoding="utf-8")
    cursor = connection.execute(query)
    while rows := cursor.fetchmany(BATCH_VALUES // len(types)):
        yield pyarrow.record_batch(list(zip(*rows, strict=True)), schema=types)


def turbodbc(connection_string: str, query: str, _: Any) -> Iterator[Any]:
    library = importlib.import_module("turbodbc")
    options = library.make_options(use_async_io=True, fetch_wchar_as_char=True, force_extra_capacity_for_unicode=True)
    cursor = library.connect(connection_string=connection_string, turbodbc_options=options).cursor()
    cursor.execute(query)
    for table in cursor.fetcharrowbatches():
        yield from table.to_batches()


def stream(library: str, connection: str, query: str, types: Any = None) -> Any:
    batches = {"ADBC": adbc, "pyodbc": pyodbc, "turbodbc": turbodbc}[library](connection, query, types)
    first = next(batches)
    return pyarrow.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches))


def to_duckdb(library: str, connection: str, creation: str, *queries: str) -> None:
    target = importlib.import_module("duckdb").connect()
    target.execute(creation)
    [(table,)] = target.execute("SHOW TABLES").fetchall()
    types = target.table(table).to_arrow_table().schema
    for number, query in enumerate(queries):
        target.register(f"part_{number}", stream(library, connection, query, types))
    parts = " UNION ALL ".join(f"FROM part_{number}" for number in range(len(queries)))
    target.execute(f"INSERT INTO {table} {parts}; CHECKPOINT")


def to_parquet(library: str, connection: str, path: str, query: str) -> None:
    batches = stream(library, connection, query)
    parquet = importlib.import_module("pyarrow.parquet")
    with open(path, "wb") as file:
        with parquet.ParquetWriter(path, batches.schema, compression="snappy") as writer:
            for batch in batches:
                writer.write_batch(batch)
        os.fsync(file.fileno())


if __name__ == "__main__":
    (to_parquet if sys.argv[3].endswith(".parquet") else to_duckdb)(*sys.argv[1:])
