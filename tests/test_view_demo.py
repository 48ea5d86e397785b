"""The demo's views."""

from tests.support.databases import DuckDatabase
from tests.support.marks import from_postgres
from tests.support.views import in_client


def test_demo_shows_the_three_item_order(spile, tmp_path):
    steps = spile.json("demo", "--items", 100)
    applied = {report["name"]: report["applied"] for report in steps["views_delta"]["objects"]}
    assert applied == {"Z_OrderItem": 1, "Z_OrderItemStamp": 3, "Z_OrderItemSupplier": 1}
    local = DuckDatabase(tmp_path / "spile-demo" / ".spile" / "local.duckdb")
    items = local.rows("Z_OrderItemStamp", ["Item", "OrderChangedAt"], "PurchaseOrder = '4500000001'")
    assert items == [(item, 20260105093000) for item in ("00010", "00020", "00030")]


@from_postgres
def test_every_view_of_the_sample_system_replicates(route):
    route.spile.run("demo", "--into", route.source.url, "--items", 200).assert_done()
    assert len(route.attempt(*in_client("Z_*")).assert_done().json["objects"]) == 4
    totals = """SELECT "WERKS", count(*), max("MENGE") FROM "EKPO" WHERE "MANDT" = '100' GROUP BY 1 ORDER BY 1"""
    assert route.target.rows("Z_PlantTotal") == route.source.query(totals)
