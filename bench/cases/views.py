"""Changes to a header-and-item view with ten times the sample's rows: its delta, against recomputing it.

All runs work on one workspace, and each gets changes of its own. To make Spile recompute, the view is marked in the
store as having missed changes, which is the state that a repaired mirror leaves it in.
"""

import random
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.databases import DuckDb, Postgres, duckdb_shell
from bench.errors import BenchmarkError
from bench.measure import Measurement, measure_pipeline, output_of
from bench.pgbench import FIRST_ORDER, ITEMS_PER_ORDER
from bench.report import progress
from bench.results import Result
from bench.spile import spile_command
from bench.testbed import Testbed
from bench.turns import take_turns

GROWTH = 10
RECENT_RATIO = 50.0
SCATTERED_RATIO = 10.0
SEED = 1
RECENT_ORDERS = 10_000
# Each posting changes an item and stamps its header.
POSTINGS = {"update": 350, "insert": 100, "delete": 50}
CHANGES = 2 * sum(POSTINGS.values())

VIEW = "Orders"
DEFINITION = f"""define view entity {VIEW} as select from ekpo as i
  left outer to one join ekko as h on h.ebeln = i.ebeln
{{ key i.ebeln, key i.ebelp, i.matnr, i.werks, i.menge, i.netwr, h.lifnr, h.waers, h.lastchangedatetime }}"""
ELEMENTS = ["EBELN", "EBELP", "MATNR", "WERKS", "MENGE", "NETWR", "LIFNR", "WAERS", "LASTCHANGEDATETIME"]
COLUMNS = ", ".join(f'"{name}"' for name in ELEMENTS)
JOINED = '"EKPO" LEFT JOIN "EKKO" USING ("MANDT", "EBELN")'

# The sample's dictionary describes these; they have only the columns that the view reads, to be generated quickly.
TABLES = f"""
    DROP TABLE "EKKO", "EKPO";
    CREATE TABLE "EKKO" AS SELECT '100'::varchar(3) AS "MANDT", ({FIRST_ORDER} + n)::varchar(10) AS "EBELN",
        lpad((n * 7919 % 5000)::text, 10, '0')::varchar(10) AS "LIFNR",
        (ARRAY['EUR', 'USD', 'JPY'])[n % 3 + 1]::varchar(5) AS "WAERS",
        (20250101000000 + n * 104729 % 599999999 / 10000000.0)::numeric(21,7) AS "LASTCHANGEDATETIME"
    FROM generate_series(0::bigint, {{orders}} - 1) n;
    CREATE TABLE "EKPO" AS SELECT '100'::varchar(3) AS "MANDT",
        ({FIRST_ORDER} + n / {ITEMS_PER_ORDER})::varchar(10) AS "EBELN",
        lpad((10 + n % {ITEMS_PER_ORDER} * 10)::text, 5, '0')::varchar(5) AS "EBELP",
        lpad((n * 48271 % 50021)::text, 18, '0')::varchar(18) AS "MATNR",
        (1000 + n * 31 % 7 * 100)::varchar(4) AS "WERKS", (1 + n * 16807 % 499)::numeric(13,3) AS "MENGE",
        (n * 69621 % 9999991 / 100.0)::numeric(13,2) AS "NETWR"
    FROM generate_series(0::bigint, {{orders}} * {ITEMS_PER_ORDER} - 1) n;
    ALTER TABLE "EKKO" ADD PRIMARY KEY ("MANDT", "EBELN");
    ALTER TABLE "EKPO" ADD PRIMARY KEY ("MANDT", "EBELN", "EBELP")"""

ORDER = """"MANDT" = '100' AND "EBELN" = '{order}'"""
LAST_ITEM = f'{ORDER} AND "EBELP" = (SELECT max("EBELP") FROM "EKPO" WHERE {ORDER})'
STAMP = f'UPDATE "EKKO" SET "LASTCHANGEDATETIME" = "LASTCHANGEDATETIME" + 0.0000001 WHERE {ORDER}'
ITEM_CHANGES = {
    "update": f'UPDATE "EKPO" SET "MENGE" = "MENGE" + 1, "NETWR" = "NETWR" + 1 WHERE {LAST_ITEM}',
    "insert": f"""INSERT INTO "EKPO" SELECT "MANDT", "EBELN", lpad(("EBELP"::int + 10)::text, 5, '0'), "MATNR",
        "WERKS", "MENGE", "NETWR" FROM "EKPO" WHERE {LAST_ITEM}""",
    "delete": f'DELETE FROM "EKPO" WHERE {LAST_ITEM}',
}


def run(testbed: Testbed) -> list[Result]:
    orders = testbed.rows * GROWTH // ITEMS_PER_ORDER
    with testbed.sample_of(100).copy() as source, tempfile.TemporaryDirectory(prefix="spile-bench-") as directory:
        progress(f"generating and loading a view of {orders * ITEMS_PER_ORDER:,} rows")
        source.execute(TABLES.format(orders=orders), "VACUUM ANALYZE")
        view = View(testbed, source, Path(directory), orders)
        load = Result("Initial load", orders * ITEMS_PER_ORDER, [view.replicate()])
        contestants: dict[str, Callable[[], Measurement]] = {
            "Delta, recent documents": partial(view.follow, min(RECENT_ORDERS, orders)),
            "Delta, scattered": partial(view.follow, orders),
            "Recompute and compare": view.recompute,
            "Bare join in DuckDB's shell": view.bare_join,
        }
        recent, scattered, recompute, bare = take_turns(contestants, CHANGES, testbed.runs)
        view.check("true")
    return [
        recent.against(recompute, RECENT_RATIO),
        scattered.against(recompute, SCATTERED_RATIO),
        recompute.against(recompute),
        replace(bare.against(recompute), rows=load.rows),
        load,
    ]


class View:
    """The view's subscription, in a workspace of its own in `folder`."""

    def __init__(self, testbed: Testbed, source: Postgres, folder: Path, orders: int) -> None:
        self._testbed = testbed
        self._source = source
        self._workspace = folder / "workspace"
        self._store = DuckDb(self._workspace / "store.duckdb")
        self._text = folder / "orders.ddls.asddls"
        self._text.write_text(DEFINITION)
        self._orders = orders
        self._random = random.Random(SEED)

    def replicate(self) -> Measurement:
        self._testbed.settle()
        arguments = ["replicate", self._source.url, VIEW, "--client", "100", "--cds", str(self._text)]
        return measure_pipeline(spile_command(self._workspace, *arguments))

    def follow(self, last_orders: int) -> Measurement:
        """Posts changes to some of the last orders, and times the run that applies them."""
        kinds = [kind for kind, count in POSTINGS.items() for _ in range(count)]
        end = FIRST_ORDER + self._orders
        orders = self._random.sample(range(end - last_orders, end), len(kinds))
        postings = (
            f"{ITEM_CHANGES[kind]}; {STAMP}".format(order=order) for kind, order in zip(kinds, orders, strict=True)
        )
        self._source.execute("SET synchronous_commit = off", *postings)
        measurement = self.replicate()
        # A later recompute would put right what this run got wrong.
        self.check(f""""MANDT" = '100' AND "EBELN" IN ({", ".join(f"'{order}'" for order in orders)})""")
        return measurement

    def recompute(self) -> Measurement:
        output_of(duckdb_shell(self._store.path, "-c", "UPDATE view_states SET inputs = ''"))
        return self.follow(min(RECENT_ORDERS, self._orders))

    def bare_join(self) -> Measurement:
        """The view's rows from the mirrors into memory, with no limit on that, and no comparison or writing."""
        mirrors = "SELECT table_name FROM duckdb_columns() WHERE table_name GLOB 'mirror_*' AND column_name = '{}'"
        [(items,)], [(headers,)] = (self._store.query(mirrors.format(column)) for column in ("EBELP", "LIFNR"))
        joined = JOINED.replace('"EKPO"', items).replace('"EKKO"', headers)
        query = f"CREATE TEMPORARY TABLE computed AS SELECT {COLUMNS} FROM {joined}"
        return measure_pipeline(duckdb_shell("-readonly", self._store.path, "-c", query))

    def check(self, condition: str) -> None:
        """Raises unless the target's rows that meet `condition` are those of a join in the source."""
        digest = f"""('0x' || left(md5(concat_ws('|', {COLUMNS})), 15))::bigint"""
        summary = f"SELECT count(*), sum({digest})::text FROM {{}} WHERE {condition}"
        expected = self._source.query(summary.format(JOINED))
        found = DuckDb(self._workspace / "local.duckdb").query(
            summary.format(f"(SELECT '100' AS MANDT, * FROM {VIEW})")
        )
        if found != expected:
            raise BenchmarkError(f"the view is wrong: its count and checksum are {found}, and the source's {expected}")
