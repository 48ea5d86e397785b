"""SAP's real currency and unit tables, from every source to every target."""

import re

import pytest

from tests.support.databases import quoted
from tests.support.marks import every_source, every_target
from tests.support.program import CHECKOUT

DATA = CHECKOUT.parent / "shared" / "data" / "currency"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the tables are not in ../shared/data/currency")


def load_tables(source):
    """Makes the tables that SOURCES.txt describes, and returns their row counts."""
    counts = {}
    description = (DATA / "SOURCES.txt").read_text()
    for name, count, listing in re.findall(r"^(\w+)\.csv: .*, (\d+) rows\n((?: .*\n?)+)", description, re.MULTILINE):
        columns = re.findall(r"^ +\d+ +(\w+) +(\S+) *(yes)?$", listing, re.MULTILINE)
        definition = ", ".join(f"{quoted(column)} {hana_type}" for column, hana_type, _ in columns)
        definition = definition.replace("NVARCHAR", "VARCHAR").replace("DOUBLE", "DOUBLE PRECISION")
        key = ", ".join(quoted(column) for column, _, is_key in columns if is_key)
        source.execute(f"CREATE TABLE {quoted(name)} ({definition}, PRIMARY KEY ({key}))")
        lines = (DATA / f"{name}.csv").read_text(encoding="utf-8").splitlines()
        source.insert(name, [line.split(",") for line in lines])
        counts[name] = int(count)
    return counts


def change_tables(source):
    source.execute(
        """UPDATE "TCURR" SET "UKURS" = round("UKURS" + 0.00001, 5) WHERE "FCURR" = 'EUR'""",
        """UPDATE "TCURF" SET "GDATU" = '79749898' WHERE "KURST" = '100*'""",
        """UPDATE "TCURN" SET "NOTATION" = 'X' WHERE "FCURR" = ' '""",
        """UPDATE "TCURT" SET "LTEXT" = 'Währung €' WHERE "WAERS" LIKE 'A%'""",
        """UPDATE "TCURV" SET "BWAER" = '', "XINVR" = NULL""",
        """UPDATE "T006" SET "TEMP_VALUE" = 273.15, "ADDKO" = -0.000001 WHERE "MSEHI" LIKE '%O'""",
        """DELETE FROM "T006A" WHERE "SPRAS" = 'D'""",
        """DELETE FROM "TCURW" WHERE "MANDT" = '000'""",
        """INSERT INTO "TCURC" SELECT '100', "WAERS", "ISOCD", "ALTWR", "GDATU", "XPRIMARY" FROM "TCURC" """
        """WHERE "MANDT" = '001'""",
        """INSERT INTO "TCURX" VALUES ('XBT', 8)""",
    )


@every_source
@every_target
def test_real_tables_are_loaded_changed_and_replicated_again(route):
    counts = load_tables(route.source)
    assert len(counts) == 10
    loads = route.attempt("T*").assert_done().json["objects"]
    assert {report["name"]: report["applied"] for report in loads} == counts
    for name in counts:
        route.assert_equal(name)

    change_tables(route.source)
    deltas = route.attempt("T*").assert_done().json["objects"]
    assert all(report["phase"] == "delta" and report["applied"] > 0 for report in deltas)
    for name in counts:
        route.assert_equal(name)
    route.spile.run("verify").assert_done()


def test_one_client_of_the_real_tables_comes_with_the_table_that_has_none(route):
    counts = load_tables(route.source)
    route.replicate("T*", "--client", "001")
    for name in counts:
        route.assert_equal(name, where="TRUE" if name == "TCURX" else """"MANDT" = '001'""")
