"""The peer of the OData load: `python odata_peer.py URL PAGE_ROWS COLUMNS OPENING`, with the SQL that opens the target.

It runs in the environment of bench/environment.yml. requests gets the pages and json parses them; Arrow and DuckDB do
all the rest, so that no Python code runs for each value.
"""

import gc
import importlib
import json
import sys
from collections.abc import Iterator
from typing import Any

# By name, because the environment in which the linters run has none of them.
duckdb = importlib.import_module("duckdb")
pyarrow = importlib.import_module("pyarrow")
requests = importlib.import_module("requests")


def batches(url: str | None, page_rows: str, schema: Any) -> Iterator[Any]:
    session = requests.Session()
    session.headers["Prefer"] = f"odata.track-changes, odata.maxpagesize={page_rows}"
    while url:
        response = session.get(url)
        response.raise_for_status()
        page = json.loads(response.content)["d"]
        yield pyarrow.RecordBatch.from_struct_array(pyarrow.array(page["results"], pyarrow.struct(schema)))
        url = page.get("__next")


def main(url: str, page_rows: str, columns: str, opening: str) -> None:
    gc.disable()
    types = json.loads(columns)
    schema = pyarrow.schema([(name, pyarrow.string()) for name in types])
    values = [
        f'epoch_ms("{name}"[7:-3]::BIGINT)::DATE AS "{name}"' if kind == "DATE" else f'"{name}"::{kind} AS "{name}"'
        for name, kind in types.items()
    ]
    target = duckdb.connect()
    target.execute(opening)
    target.register("pages", pyarrow.RecordBatchReader.from_batches(schema, batches(url, page_rows, schema)))
    target.execute(f"CREATE TABLE target.EKPO AS SELECT {', '.join(values)} FROM pages; CHECKPOINT target")


if __name__ == "__main__":
    main(*sys.argv[1:])
