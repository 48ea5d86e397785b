"""Delta initialisation of an ODP provider into a DuckDB file, against a Python client on the same recorded pages."""

import gzip
import itertools
import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.check import check_copy
from bench.databases import KEY, KEY_COLUMNS, TABLE, DuckDb, Postgres
from bench.measure import Measurement, measure_pipeline
from bench.peers import peer_command
from bench.results import Result, against_fastest
from bench.spile import spile_command
from bench.testbed import Testbed
from bench.turns import take_turns
from tests.support.gateway import SERVICE, EntitySet, Gateway
from tests.support.web import Answer

TARGET_RATIO = 3.0
PAGE_ROWS = 15_000


class Replay(Gateway):
    """Serves pages that were written and compressed beforehand, so that the server takes next to no time."""

    def __init__(self, sample: Postgres, folder: Path) -> None:
        self.column_types = _column_types(sample)
        properties = {name: _facets(kind) for name, kind in self.column_types.items()}
        super().__init__({TABLE: EntitySet(properties, KEY_COLUMNS)})
        self.authorization = None
        self.quirks = {"no_delta_link"}
        self._folder = folder
        self._record(self._rows(sample))

    def _rows(self, sample: Postgres) -> Iterator[str]:
        values = ", ".join(f'{_value(name, kind)} AS "{name}"' for name, kind in self.column_types.items())
        uri = f"'{self.origin}{SERVICE}/{TABLE}(' || concat_ws(',', {KEY}) || ')'"
        metadata = f"(SELECT m FROM (SELECT {uri} AS id, {uri} AS uri, 'ZORDERS_SRV.{TABLE}' AS type) m) AS __metadata"
        odq = """'' AS "ODQ_CHANGEMODE", '0' AS "ODQ_ENTITYCNTR" """
        query = f'SELECT row_to_json(r)::text FROM (SELECT {metadata}, {values}, {odq} FROM "{TABLE}") r'
        with sample.connect() as connection:
            for (row,) in connection.cursor().stream(query, size=1000):
                yield row.replace("/Date(", "\\/Date(").replace(")/", ")\\/")

    def _record(self, rows: Iterator[str]) -> None:
        first: str | None = next(rows)
        for start in itertools.count(0, PAGE_ROWS):
            with gzip.open(self._folder / f"{start}.gz", "wt", compresslevel=6) as page:
                page.write(f'{{"d":{{"results":[{first}')
                page.writelines("," + row for row in itertools.islice(rows, PAGE_ROWS - 1))
                first = next(rows, None)
                page.write(f'],"__next":"{self._page_link(TABLE, 0, start + PAGE_ROWS)}"}}}}' if first else "]}}")
            if first is None:
                return

    def _page(self, name: str, number: int, start: int, size: int) -> Answer:
        return Answer((self._folder / f"{start}.gz").read_bytes(), headers={"content-encoding": "gzip"})


def run(testbed: Testbed) -> list[Result]:
    with tempfile.TemporaryDirectory(prefix="spile-bench-") as pages, Replay(testbed.sample, Path(pages)) as gateway:
        contestants = {name: partial(_load, name, gateway, testbed) for name in ("Spile", "requests and json")}
        spile, peer = take_turns(dict(contestants), testbed.rows, testbed.runs)
    return against_fastest(spile, [peer], TARGET_RATIO)


def _load(contestant: str, gateway: Replay, testbed: Testbed) -> Measurement:
    gateway.sets[TABLE].subscribed = False
    testbed.settle()
    with tempfile.TemporaryDirectory(prefix="spile-bench-") as directory:
        target = DuckDb(Path(directory) / "local.duckdb")
        if contestant == "Spile":
            url = gateway.url(f"page_size={PAGE_ROWS}", logon=False)
            measurement = measure_pipeline(spile_command(directory, "replicate", url, TABLE))
        else:
            url = f"{gateway.origin}{SERVICE}/{TABLE}?$format=json&sap-client=100"
            columns = json.dumps(gateway.column_types)
            measurement = measure_pipeline(peer_command("odata", url, str(PAGE_ROWS), columns, target.opening()))
        check_copy(testbed.sample, target)
    return measurement


def _column_types(sample: Postgres) -> dict[str, str]:
    """As DuckDB has them."""
    dates = sample.query(f"""SELECT "FIELDNAME" FROM "DD03L" WHERE "TABNAME" = '{TABLE}' AND "DATATYPE" = 'DATS'""")
    return {
        name: "DATE" if (name,) in dates else declared.upper() if declared.startswith("numeric") else "VARCHAR"
        for name, declared in sample.columns().items()
    }


def _facets(kind: str) -> str:
    if kind.startswith("NUMERIC"):
        precision, scale = kind.strip("NUMERIC()").split(",")
        return f'Type="Edm.Decimal" Precision="{precision}" Scale="{scale}"'
    return 'Type="Edm.DateTime" sap:display-format="Date"' if kind == "DATE" else 'Type="Edm.String"'


def _value(name: str, kind: str) -> str:
    if kind != "DATE":
        return f'rtrim("{name}"::text)'
    milliseconds = f"""("{name}"::date - '1970-01-01') * 86400000::bigint"""
    return f"""CASE WHEN pg_input_is_valid("{name}", 'date') THEN '/Date(' || {milliseconds} || ')/' END"""
