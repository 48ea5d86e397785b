"""The web console, in Chromium against `spile serve`."""

import csv
import json
import re
from decimal import Decimal

import pyarrow.parquet
import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, Console, chromium
from tests.support.dictionary import Field, create_sap_table
from tests.support.server import Server, new_token
from tests.support.views import create_orders, define, post_quantity
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Debian's chromium is not installed")

COUNTRIES = "/BIC/PZCOUNTRY"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def console(browser, spile):
    with browser.new_context() as context:
        console = Console(Server(spile), context.new_page())
        yield console
        assert console.faults == []


@pytest.fixture
def erp(spile, source, target):
    create_orders(source)
    spile.json("connection", "add", "erp", source.url)
    spile.json("connection", "add", "warehouse", target.url)
    return source


def add_connection(console, name, url):
    console.open("Connections")
    console.click("Add connection")
    console.fill({"Name": name, "URL": url})
    console.click("Save")
    expect(console.button("Test", console.row(name))).to_be_visible()


def begin_service(console, name, table):
    console.open("Services")
    console.click("Add service")
    console.fill({"Name": name})
    console.click("Select table")
    console.search(table[:3] + "*")
    console.click(table)


def begin_flow(console, name, *objects):
    console.open("Flows")
    console.click("New flow")
    console.fill({"Name": name, "Target connection": "warehouse"})
    console.click("Add objects")
    console.search("*")
    console.fill(dict.fromkeys(objects, True))
    console.click("Add 1 object" if len(objects) == 1 else f"Add {len(objects)} objects")


def run_service(console):
    console.click("Run")
    return json.loads(console.download("Run and download").read_text())


def test_a_table_cdc_service_is_defined_run_refreshed_and_removed(console, source):
    create_orders(source)
    console.shows("Nothing is replicated yet")
    add_connection(console, "erp", source.url)
    console.button("Test").press("Enter")
    console.shows("It can be a source")
    expect(console.button("Test")).to_be_focused()

    begin_service(console, "items", "EKPO")
    console.fill({"Description": "Order items", "Enable MCP access": True, "MCP description": "Plant P2's items"})
    console.fill({"WHERE clause": "WERKS = 'P2'", "SAP client": "100"})
    console.click("Load preview")
    expect(console.card("Preview")).to_contain_text("Rows 1 to 3")
    console.click("Save")
    console.shows("Not initialized")
    assert source.spile_objects() == []

    first = run_service(console)
    assert sorted((row["EBELN"], row["EBELP"], row["MENGE"], row["TS_OPERATION"]) for row in first) == [
        (order, "00020", "48.000", "I") for order in "123"
    ]
    post_quantity(source, 7)
    source.execute("""DELETE FROM "EKPO" WHERE "EBELN" = '2'""")
    console.click("Waiting changes")
    console.shows("7.000", "Rows 1 to 2")
    console.click("Run")
    console.fill({"Format": "CSV"})
    changes = list(csv.DictReader(console.download("Run and download").read_text().splitlines()))
    assert sorted((row["EBELN"], row["TS_OPERATION"]) for row in changes) == [("1", "U"), ("2", "D")]
    assert all(row["TS_TIMESTAMP"] for row in changes)
    console.fill({"Format": "Parquet"})
    again = pyarrow.parquet.read_table(console.download("Download the last answer again")).to_pylist()
    assert (len(again), [row["MENGE"] for row in again if row["EBELN"] == "1"]) == (2, [Decimal(7)])
    console.fill({"Format": "JSON"})
    assert run_service(console) == []

    source.execute("""ALTER TABLE "EKPO" ADD "MATNR" varchar(18) DEFAULT 'M1'""")
    source.insert("DD03L", [Field("MATNR", "CHAR", 18).dictionary_row("EKPO", 6)])
    console.click("Refresh metadata")
    console.shows("Added: MATNR")
    post_quantity(source, 8)
    assert [(row["MENGE"], row["MATNR"]) for row in run_service(console)] == [("8.000", "M1")]

    console.click("Definition")
    expect(console.field("MCP description")).to_have_value("Plant P2's items")
    console.fill({"Include MATNR": False})
    console.click("Save")
    console.confirm("Save and start over")
    console.shows("Saved")
    assert [("MATNR" in row, row["TS_OPERATION"]) for row in run_service(console)] == [(False, "I")] * 2

    console.click("CDC resources")
    console.confirm("Delete log table")
    console.shows("Not initialized")
    assert source.logs() == []
    console.confirm("Delete service")
    console.shows("No services yet")


def test_a_service_without_a_first_extract_writes_changes_to_its_destination(erp, target, console):
    begin_service(console, "items", "EKPO")
    console.fill({"Destination": "warehouse", "Extract table on first run": False, "Include WERKS": False})
    console.click("Save", "Run and write")
    console.shows("Wrote 0 rows")
    post_quantity(erp, 7)
    console.click("Run and write")
    console.shows("Wrote 1 row to warehouse")
    assert target.rows("EKPO") == [("100", "1", "00020", Decimal(7))]

    console.click("Definition")
    console.fill({"Destination": "HTTP response", "Extract table on first run": True})
    console.click("Save")
    console.shows("“Save and start over” accepts that")
    console.confirm("Save and start over")
    console.shows("Saved")
    assert len(run_service(console)) == len(erp.rows("EKPO"))


def test_a_connection_is_replaced_only_after_a_question(console, spile, source, target):
    def location():
        return [each["url"] for each in spile.json("connection", "list")["connections"]]

    console.open("Connections")
    console.click("Add connection")
    spile.json("connection", "add", "erp", source.url)
    console.fill({"Name": "ERP", "URL": target.url})
    console.page.keyboard.press("Enter")
    console.shows("Replace erp?", source.url)
    console.page.keyboard.press("Escape")
    expect(console.field("URL")).to_be_focused()
    assert location() == [source.url]
    console.click("Save", "Replace")
    expect(console.row("erp")).to_contain_text(target.url)
    assert location() == [target.url]


def test_a_source_that_was_given_as_a_url_is_edited_through_a_connection(console, spile, source):
    create_orders(source)
    spile.json("service", "add", "items", source.url, "EKPO")
    console.open("Services")
    console.click("items", "Add connection")
    console.fill({"Name": "erp"})
    console.click("Save")
    console.fill({"Include WERKS": False})
    console.click("Save")
    console.shows("Saved")
    assert {("WERKS" in row, "MENGE" in row) for row in run_service(console)} == {(False, True)}

    console.server.ask(
        "POST flows", {"text": f"{{name: orders, source: 'sqlite:{source.path.name}', objects: [EKKO]}}"}
    ).ok()
    console.open("Flows")
    console.click("orders", "Edit", "Projection")
    console.fill({"Include STAMP": False})
    console.click("Apply", "Review and deploy")
    expect(console.row("EKKO")).to_contain_text(re.compile("LIFNR(?!STAMP)"))


def test_hints_name_the_fields_that_mend_a_definition(erp, target, console):
    erp.execute("CREATE TABLE notes (id integer NOT NULL, note text)", "INSERT INTO notes VALUES (1, 'a')")
    query = "select from ekpo { key ebeln, key ebelp } where werks = $parameters.plant"
    define(erp, f"define view entity OfPlant with parameters plant : abap.char(4) as {query}")

    begin_service(console, "notes", "notes")
    console.click("Save")
    console.shows("identify a row in “Key columns”")
    console.fill({"Key columns": "id", "Destination": "warehouse", "Target table": "remarks"})
    console.click("Save", "Run and write")
    console.shows("Wrote 1 row")
    assert target.rows("remarks") == [(1, "a")]

    begin_service(console, "plant", "OFPLANT")
    console.click("Save")
    console.shows("in “View parameters”: plant=VALUE")
    console.fill({"View parameters": "plant=P2"})
    console.click("Save")
    console.shows("fill in “SAP client”, such as 100")
    console.fill({"SAP client": "100"})
    console.click("Save")
    console.shows("Not initialized")
    assert [row["ebelp"] for row in run_service(console)] == ["00020"] * 3

    begin_flow(console, "both", "notes", "OFPLANT")
    console.fill({"SAP client": "100"})
    console.click("Review and deploy")
    console.shows("notes: ", "under “Projection”, in “Key columns”", "OFPLANT: ", "“View parameters”: plant=VALUE")
    expect(console.front).not_to_contain_text("flow:")
    console.click("Back")
    for name, values in {"notes": {"Key columns": "id"}, "OFPLANT": {"View parameters": "plant = P3"}}.items():
        console.button("Projection", console.row(name)).click()
        console.fill(values)
        console.click("Apply")
    console.click("Review and deploy", "Deploy", "Run")
    expect(console.row("OfPlant").first).to_contain_text("Waiting")
    assert (target.rows("notes"), target.rows("OfPlant")) == ([(1, "a")], [(order, "00030") for order in "123"])


def test_a_flow_is_built_deployed_run_and_watched(console, source, target):
    key = [Field("/BIC/ZCOUNTRY", "CHAR", 3, key=True), Field("OBJVERS", "CHAR", 1, key=True)]
    create_sap_table(source, COUNTRIES, [*key, Field("/BIC/ZREGION", "CHAR", 10), Field("CHANGED", "CHAR", 1)])
    source.insert(COUNTRIES, [(code, "A", "old", "") for code in ("DE", "FR", "IN", "JP", "NO", "US")])
    source.insert(COUNTRIES, [("DE", "M", "draft", "")])
    add_connection(console, "bw", source.url)
    add_connection(console, "warehouse", target.url)

    begin_flow(console, "countries", COUNTRIES)
    console.fill({f"Target table of {COUNTRIES}": "country", f"Load type of {COUNTRIES}": "Initial and delta"})
    console.fill({"Delta load interval": "1s"})
    console.click("Projection")
    console.fill({"Filter": "OBJVERS = 'A'", "Target name of /BIC/ZREGION": "region", "Include CHANGED": False})
    console.click("Apply", "Review and deploy")
    console.shows("Change_Type", "Change_Date")
    console.click("Deploy", "Run")
    expect(console.card("Initial load").get_by_role("row").last).to_contain_text("Loaded")

    def expected():
        return source.rows(COUNTRIES, ["/BIC/ZCOUNTRY", "OBJVERS", "/BIC/ZREGION"], """"OBJVERS" = 'A'""")

    assert target.columns("country") == ["/BIC/ZCOUNTRY", "OBJVERS", "region"]
    assert target.rows("country") == expected()

    console.button("Pause").first.click()
    console.shows("Paused")
    source.insert(COUNTRIES, [(code, "A", "new", "") for code in ("BR", "CA", "IT", "ZA")])
    source.execute(f"""DELETE FROM "{COUNTRIES}" WHERE "/BIC/ZCOUNTRY" = 'US'""")
    assert len(target.rows("country")) == 6
    console.button("Resume").first.click()
    expect(console.card("Delta log").get_by_role("cell", name="5", exact=True)).to_have_count(2)
    assert target.rows("country") == expected()
    assert ("US", "D") in target.rows("country_Delta", ["/BIC/ZCOUNTRY", "Change_Type"])

    console.click("Edit", "Projection")
    expect(console.field("Target name of /BIC/ZREGION")).to_have_value("region")
    console.click("Add computed column")
    console.fill({"Expression of column 5": "lower(OBJVERS)", "Target name of column 5": "version"})
    console.click("Apply", "Review and deploy", "Deploy and reload")
    console.shows("Delta log")
    assert target.rows("country") == [(*row, "a") for row in expected()]

    console.open("Overview")
    expect(console.row(COUNTRIES)).to_contain_text("Current")
    expect(console.page.get_by_role("img", name="Throughput")).not_to_have_accessible_name("Throughput: at most 0")


def test_a_flow_is_verified_restarted_stopped_replaced_and_deleted(erp, target, console):
    def state(name):
        expect(console.page.locator(".page-head .badge")).to_have_text(name)

    def loads(count):
        expect(console.card("Delta log").get_by_role("row").filter(has_text="Initial")).to_have_count(count)

    begin_flow(console, "orders", "EKKO")
    console.fill({"Track changes in Change_Type and Change_Date": False})
    console.click("Review and deploy", "Deploy", "Run")
    loads(1)
    target.execute("""UPDATE "EKKO" SET "LIFNR" = 'wrong' WHERE "EBELN" = '2' AND "MANDT" = '100'""")
    console.click("Verify")
    expect(console.card("Verification")).to_contain_text(re.compile("100.*2.*: different.*Differs"))
    console.confirm("Repair")
    console.shows("Repaired")
    assert target.rows("EKKO") == erp.rows("EKKO")

    target.execute("""UPDATE "EKKO" SET "LIFNR" = 'wrong'""")
    console.confirm("Restart")
    loads(2)
    assert target.rows("EKKO") == erp.rows("EKKO")

    console.confirm("Stop")
    state("Stopped")
    wait_for(lambda: erp.spile_objects() == [], "the capture to go")
    kept = target.rows("EKKO")
    post_quantity(erp, 7)
    assert kept == target.rows("EKKO") != erp.rows("EKKO")
    console.click("Run")
    loads(3)
    assert target.rows("EKKO") == erp.rows("EKKO")
    console.open("Monitor")
    console.click("Verify")
    expect(console.card("Verification")).to_contain_text("Equal")

    begin_flow(console, "Orders", "EKPO")
    console.click("Review and deploy")
    console.shows("There is a flow orders already")
    expect(console.row("EKKO")).to_contain_text("Remove")
    console.click("Replace orders")
    expect(console.card("Objects").get_by_role("row").last).to_contain_text("EKPO")

    console.confirm("Delete")
    console.shows("No flows yet")
    assert (erp.spile_objects(), target.rows("EKKO")) == ([], erp.rows("EKKO"))


def test_the_lag_chart_outlasts_a_reload(erp, spile, console):
    spile.json("replicate", "erp", "EKKO")
    post_quantity(erp, 7)
    chart = console.page.get_by_role("img", name="Lag")
    console.shows("Behind")
    spile.json("replicate", "erp", "EKKO")
    console.shows("Current")
    console.page.reload()
    expect(chart).to_have_accessible_name(re.compile(r"at most [0-9.]*[1-9]"))


def test_a_running_load_shows_its_progress_and_can_be_cancelled(erp, spile, console, tmp_path):
    erp.insert("EKKO", [("100", f"X{order}", "S", 0) for order in range(20_000)])
    flow = {"name": "slow", "source": "erp", "max_rows_per_second": 50, "objects": ["EKKO"]}
    (tmp_path / "flow.json").write_text(json.dumps(flow))
    spile.json("flow", "deploy", "flow.json")
    console.open("Flows")
    console.click("slow", "Run")
    expect(console.card("Running jobs")).to_contain_text("0 of 1 partition")
    console.click("Cancel job")
    console.shows("No job is running")
    console.open("Monitor")
    expect(console.card("Last jobs")).to_contain_text("Cancelled")


def test_logs_are_deleted_singly_and_together_also_those_of_another_workspace(erp, spile, target, console):
    spile.json("replicate", "erp", "EKKO", "EKPO")
    spile.with_workspace("gone").json("replicate", erp.url, "EKPO", "--to", target.url)
    console.open("CDC resources")
    console.confirm("Delete", console.row("EKKO"))
    console.shows("Deleted 1 log table")
    expect(console.row("EKKO")).to_have_count(0)
    assert len(erp.logs()) == 2
    console.click("Select all")
    console.confirm("Delete selected")
    console.shows("Spile has nothing in this source")
    assert erp.spile_objects() == []


def test_a_view_is_found_and_traced_to_its_tables(erp, console):
    erp.insert("DD02T", [("EKKO", "E", "A", "Purchasing document header")])
    console.open("Tables and views")
    console.search("purch*header")
    expect(console.front.get_by_role("row")).to_contain_text(["Name", "EKKO"])
    console.search("suppl*")
    console.click("SUPPLIED", "Lineage")
    expect(console.card("Lineage").get_by_role("link")).to_have_text(["EKPO", "EKKO"])
    console.click("Rows")
    console.fill({"SAP client": "100", "WHERE clause": "Supplier = 'S2'"})
    console.click("Show")
    console.shows("Rows 1 to 3")
    console.click("Lineage", "EKPO", "Rows")
    console.shows("Rows 1 to 18")
    console.click("‹ Tables and views")
    expect(console.front.get_by_role("row")).to_contain_text(["Name", "SUPPLIED"])


def test_markup_in_names_values_and_errors_shows_as_text(erp, console):
    def shows_markup():
        console.shows(MARKUP)
        expect(console.page.locator("img, b")).to_have_count(0)

    erp.execute(f'CREATE TABLE "{MARKUP}" (id integer PRIMARY KEY, "<i>name" text)')
    erp.insert(MARKUP, [(2**53 + 1, "<script>alert(2)</script>")])
    console.open("Tables and views")
    console.search("*bold*")
    shows_markup()
    console.click(MARKUP, "Rows")
    console.shows("<i>name", "<script>alert(2)</script>", str(2**53 + 1))
    shows_markup()
    console.click("Add service")
    console.fill({"Name": "marked", "Description": MARKUP})
    console.click("Save")
    console.download("Run and download")
    console.shows("<script>alert(2)</script>")
    for section in ("Services", "Overview", "CDC resources"):
        console.open(section)
        expect(console.page.get_by_role("heading", level=1)).to_have_text(section)
        shows_markup()

    console.open("SQL")
    console.fill({"Statements": f"""SELECT '{MARKUP}' AS "<u>", NULL"""})
    console.page.keyboard.press("Control+Enter")
    expect(console.card("Statement 1").get_by_role("cell")).to_have_text([MARKUP, "NULL"])
    console.fill({"Statements": f'SELECT * FROM "{MARKUP}"'})
    console.click("Run")
    expect(console.page.get_by_role("alert")).to_contain_text(MARKUP)
    shows_markup()


def test_the_link_signs_in_once_and_a_token_shows_what_its_scope_allows(erp, console, spile):
    page, menu = console.page, console.page.get_by_role("navigation", name="Main").get_by_role("link")
    console.shows("Overview")
    assert "sign-in" not in page.url
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    page.goto(console.server.link)
    console.shows("the link has been used")
    console.fill({"Token": "wrong"})
    console.click("Sign in")
    console.shows("the token is unknown")

    console.fill({"Token": new_token(spile, "--name", "viewer", "--scope", "read")})
    page.keyboard.press("Enter")
    expect(menu).to_have_text(["Overview", "Services", "Flows", "Monitor"])
    console.open("Flows")
    console.shows("No flows yet")
    expect(console.button("New flow")).to_have_count(0)
    spile.json("token", "revoke", "viewer")
    console.shows("Sign in to Spile")

    console.server.ask("POST services", {"name": "orders", "source": "erp", "object": "EKKO"}).ok()
    console.fill({"Token": new_token(spile, "--service", "orders")})
    console.click("Sign in")
    expect(menu).to_have_text(["Services"])
    console.open("Services")
    console.click("orders")
    assert len(run_service(console)) == len(erp.rows("EKKO"))


def test_a_server_that_has_stopped_is_named(console):
    console.shows("Nothing is replicated yet")
    console.server.stop()
    console.shows("the server does not answer")
