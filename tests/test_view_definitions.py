"""Where a view's text and types come from, what shows them, and what happens when they change."""

from decimal import Decimal

import pytest

from tests.support.marks import every_source
from tests.support.program import WRONG_USAGE
from tests.support.views import VIEWS, assert_current, catch_up, create_orders, define, in_client, post_quantity

CLASSIC = """@AbapCatalog.sqlViewName: 'ZVTOTALS'
@EndUserText.label: 'Quantity by order'
@Analytics.dataExtraction.delta.changeDataCapture.mapping:
  [{ table: 'EKPO', role: #MAIN, viewElement: ['Doc'], tableElement: ['EBELN'] }]
define view Totals as select from Supplied
{ key Doc, cast(Supplier as zshort) as Short, sum(Quantity) as Total } group by Doc, Supplier"""


@pytest.fixture
def orders(source):
    create_orders(source)
    define(source, CLASSIC, name="ZTOTALS_SOURCE", description="Quantity by order")
    source.insert("DD04L", [("ZSHORT", "A", " ", "CHAR", "000001", "000000"), ("ZSHORT", "N", " ", "CHAR", "9", "0")])


@every_source
@pytest.mark.usefixtures("orders")
def test_stack_is_found_in_the_dictionary_by_any_of_its_names(route):
    define(route.source, "define view entity Supplied as select from nothing { key x }", state="N")
    assert route.replicate(*in_client("totals"))["phase"] == "initial"
    post_quantity(route.source, 50)
    assert [route.replicate(name)["applied"] for name in ("zvtotals", "ztotals_source")] == [1, 0]
    assert route.target.rows("Totals") == [("1", "S", 146), ("2", "S", 144), ("3", "S", 144)]

    route.source.execute('DROP TABLE "DDLDEPENDENCY"')
    assert route.replicate("ZVTOTALS")["phase"] == "delta"


@every_source
@pytest.mark.usefixtures("orders")
def test_extensions_apply_and_files_win(route, tmp_path):
    define(route.source, "extend view entity Items with { 'b' as B }", name="ZB")
    define(route.source, "extend view entity Items with { i.werks as A }", name="ZA")
    route.replicate(*in_client("Items"))
    assert route.target.columns("Items") == ["Doc", "Item", "Quantity", "B", "A"]

    (tmp_path / "za.ddls.asddls").write_text("extend view entity Items with { i.werks as Plant }")
    (tmp_path / "items.ddls.asddls").write_text("define view entity Items as select from ekpo as i { key menge }")
    described = route.spile.json("describe", route.source.url, "Items", "--cds", tmp_path)
    assert [column["name"] for column in described["columns"]] == ["menge", "B", "Plant"]
    route.attempt("Items", "--cds", tmp_path).assert_failed("text of ZA", "as Plant", status=WRONG_USAGE)


@every_source
def test_files_give_key_client_and_types_where_there_is_no_dictionary(route, tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(f"<abapGit><asx:abap><asx:values>{content}</asx:values></asx:abap></abapGit>")

    key = "<KEYFLAG>X</KEYFLAG>"
    fields = {
        "TENANT": f"{key}<ROLLNAME>MANDT</ROLLNAME>",
        "ID": f"{key}<DATATYPE>INT4</DATATYPE><LENG>000010</LENG>",
        "DUE": "<DATATYPE>DATS</DATATYPE><LENG>000008</LENG>",
        "PRICE": "<ROLLNAME>/Z/PRICE</ROLLNAME>",
    }
    entries = "".join(f"<DD03P><FIELDNAME>{name}</FIELDNAME>{rest}</DD03P>" for name, rest in fields.items())
    write("zbill.tabl.xml", f"<DD03P_TABLE>{entries}</DD03P_TABLE>")
    write("#z#price.dtel.xml", "<DD04V><DOMNAME>ZMONEY</DOMNAME></DD04V>")
    write("zmoney.doma.xml", "<DD01V><DATATYPE>DEC</DATATYPE><LENG>000009</LENG><DECIMALS>000002</DECIMALS></DD01V>")
    (tmp_path / "bills.ddls.asddls").write_text(
        "define view entity Bills as select from zbill { key id, due, price * 3 as triple }"
    )
    route.source.execute("CREATE TABLE zbill (tenant text, id integer, due text, price numeric)")
    route.source.insert("zbill", [("100", 1, "20250131", Decimal("0.1")), ("200", 1, "20250201", Decimal(5))])

    route.replicate(*in_client("Bills"), "--cds", tmp_path)
    route.source.insert("zbill", [("100", 2, "00000000", Decimal("1.25"))])
    assert route.replicate("Bills")["applied"] == 1
    assert route.target.texts("Bills", "due") == ["2025-01-31", None]
    assert route.target.texts("Bills", "triple") == ["0.30", "3.75"]

    route.source.insert("zbill", [("100", 3, "00000000", Decimal("1.255"))])
    route.attempt("Bills").assert_failed("price", "1.255")

    write("zbill.tabl.xml", f"<DD03P_TABLE>{entries.replace('TENANT', 'CLIENT')}</DD03P_TABLE>")
    route.attempt("Bills").assert_failed("no column CLIENT", "key field")


@pytest.mark.usefixtures("orders")
def test_changed_text_needs_reload_but_comments_and_layout_do_not_count(route):
    route.replicate(*in_client("Totals"))
    text = "// Who delivers\nDEFINE VIEW ENTITY Supplied\n  as select /* all */ from\n" + VIEWS["Supplied"][0]
    define(route.source, text, name="SUPPLIED")
    assert route.replicate("Totals")["phase"] == "delta"

    before = route.target.rows("Totals")
    define(route.source, text + "\nwhere i.ebelp = '00010'", name="SUPPLIED")
    route.attempt("Totals").assert_failed("SUPPLIED", "line 5", "where i.ebelp", "--reload", status=WRONG_USAGE)
    assert route.target.rows("Totals") == before
    assert route.replicate("Totals", "--reload")["phase"] == "initial"
    assert route.target.rows("Totals", ["Total"]) == [(24,)] * 3


@pytest.mark.usefixtures("orders")
def test_client_is_needed_once_and_then_fixed(route):
    route.attempt("Items").assert_failed("--client")
    catch_up(route, "Items")
    route.attempt("Items", "--client", "200").assert_failed("client: was 100, is now 200", status=WRONG_USAGE)
    assert_current(route, "Items")


@every_source
@pytest.mark.usefixtures("orders")
def test_looking_at_views_changes_nothing(route):
    spile, url = route.spile, route.source.url
    define(route.source, "extend view entity Items with { i.werks }", name="ZMORE", description="More by order")
    mark = route.source.write_mark()

    found = spile.json("objects", url, "by order")["objects"]
    assert [(each["name"], each["kind"]) for each in found] == [("ZTOTALS_SOURCE", "CDS view")]
    described = spile.json("describe", url, "ZTOTALS_SOURCE")
    assert (described["name"], described["key"], described["description"]) == ("Totals", ["Doc"], "Quantity by order")

    explained = spile.json("cds", "explain", url, "Totals", "--client", "100")
    assert [(each["name"], each["rows"], each["mirrored"]) for each in explained["tables"]] == [
        ("EKPO", 9, False),
        ("EKKO", 3, False),
    ]
    assert all(each["delta"].startswith("incremental") for each in explained["tables"])
    assert explained["unmapped_tables"] == ["EKKO"]

    [preview] = route.attempt(*in_client("Totals", "--dry-run")).assert_done().json["objects"]
    assert preview["rows"] == 12
    assert all(any(f'"{table}"' in line and "TRIGGER" in line for line in preview["ddl"]) for table in ("EKKO", "EKPO"))
    assert (route.source.write_mark(), spile.subscriptions(), route.target.tables()) == (mark, {}, [])

    route.replicate(*in_client("Totals"))
    shown = spile.run("cds", "explain", url, "Totals", "--client", "100").assert_done().stdout
    assert "9 rows of 4 columns" in shown
    assert "not loaded" not in shown
