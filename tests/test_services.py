"""Table CDC services over HTTP: the table, then its changes, and a position that moves only with a whole answer."""

import csv
import io
import json
import socket
from decimal import Decimal

import pyarrow.parquet
import pytest

from tests.support.dictionary import DOCUMENT, Field, create_sap_table
from tests.support.marks import every_source
from tests.support.samples import change_items, create_items, insert_item, numbers
from tests.support.server import Server
from tests.support.views import create_orders, post_quantity

RUN = "GET services/orders/run"
FIRST_CHANGES = [(1, "U"), (2, "D"), (1001, "I")]


@pytest.fixture
def web(spile, source):
    create_items(source, 4)
    spile.json("connection", "add", "erp", source.url)
    spile.environment["SPILE_HTTP_IDLE_SECONDS"] = "1"
    return Server(spile)


def add(web, **settings):
    return web.ask("POST services", {"name": "orders", "source": "erp", "object": "items", **settings}).ok()


def run(web, query=""):
    return sorted((row["id"], row["TS_OPERATION"]) for row in web.ask(RUN + query).ok())


@every_source
def test_first_run_installs_the_capture_and_later_ones_deliver_changes(web, source):
    assert add(web)["state"] == "not initialized"
    assert source.spile_objects() == []
    first = web.ask(RUN)
    assert (first.headers["Spile-Snapshot"], first.headers["Spile-Rows"]) == ("true", "4")
    row = min(first.ok(), key=lambda row: row["id"])
    assert row.pop("TS_TIMESTAMP").endswith("Z")
    assert row == {"id": 1, "name": "item 1", "plant": "2000", "amount": "1.50", "quantity": 10, "TS_OPERATION": "I"}
    assert run(web) == []
    change_items(source)
    assert (run(web), run(web), run(web, "?recover=true")) == (FIRST_CHANGES, [], FIRST_CHANGES)
    web.ask("DELETE services/orders").ok()
    assert source.spile_objects() == []


def test_every_format_has_the_same_exact_rows_also_none(web):
    readers = {
        "json": json.loads,
        "jsonl": lambda body: [json.loads(line) for line in body.splitlines()],
        "csv": lambda body: list(csv.DictReader(io.StringIO(body.decode()))),
        "parquet": lambda body: pyarrow.parquet.read_table(io.BytesIO(body)).to_pylist(),
    }
    add(web)
    run(web)
    for name, read in readers.items():
        amounts = [Decimal(row["amount"]) for row in read(web.ask(f"{RUN}?recover=true&format={name}").body)]
        assert sorted(amounts) == [Decimal("1.50") * number for number in (1, 2, 3, 4)]
        assert read(web.ask(f"{RUN}?format={name}").body) == []


@pytest.mark.parametrize("where", ["", "plant <> '1000'"])
def test_without_the_initial_load_the_first_answer_is_empty(web, source, where):
    add(web, initial_load=False, where=where, columns=["name"])
    assert run(web) == []
    source.execute("UPDATE items SET name = 'x' WHERE id = 1", "DELETE FROM items WHERE id IN (2, 3)")
    assert run(web) == [(1, "U"), (2, "D"), *([] if where else [(3, "D")])]


@pytest.mark.parametrize("rows", [0, 100_000], ids=["small", "large"])
@pytest.mark.parametrize("fault", ["disconnects", "stalls"])
def test_client_that_takes_part_of_an_answer_loses_nothing_and_holds_up_no_other(web, source, rows, fault):
    if rows:
        source.execute(f"INSERT INTO items (id, name) SELECT n + 10, 'a rather long name' FROM {numbers(rows)}")
    add(web)
    add(web, name="other", columns=["plant"], where="id < 3")
    with socket.create_connection(("127.0.0.1", web.port)) as client:
        head = f"GET /api/v1/services/orders/run HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {web.token}"
        client.sendall(head.encode() + b"\r\n\r\n")
        assert client.recv(20).startswith(b"HTTP/1.1 200")
        if fault == "disconnects":
            client.close()
        assert len(web.ask("GET services/other/run").ok()) == 2
        assert len(web.ask(RUN).ok()) == rows + 4
    assert run(web) == []


def test_failure_gives_an_error_and_no_rows(web, source):
    add(web)
    run(web)
    change_items(source)
    source.execute("UPDATE items SET quantity = 'many' WHERE id = 3")
    failed = web.ask(RUN)
    assert (failed.status, list(failed.json)) == (422, ["error", "hint"])
    assert web.ask("GET services/orders").ok()["state"] == "failed"
    source.execute("UPDATE items SET quantity = 1 WHERE id = 3")
    assert run(web) == sorted([*FIRST_CHANGES, (3, "U")])


def test_explicit_confirmation_moves_the_position_just_past_that_answer(web, source):
    add(web)
    answer = web.ask(RUN + "?confirm=explicit").headers["Spile-Answer"]
    change_items(source)
    assert len(run(web, "?confirm=explicit")) == 4
    for _ in range(2):
        web.ask("POST services/orders/confirm", {"answer": answer}).ok()
    assert run(web) == FIRST_CHANGES
    assert web.ask("POST services/orders/confirm", {"answer": answer + "99"}).status == 400


def test_head_ranges_and_looking_move_nothing(web, source):
    add(web)
    assert web.ask(RUN.replace("GET", "HEAD")).status == 200
    assert [row["id"] for row in web.ask("GET services/orders/rows?limit=3&offset=1").ok()["rows"]] == [2, 3, 4]
    assert source.spile_objects() == []
    run(web)
    change_items(source)
    assert web.ask(RUN, Range="bytes=0-9").status == 416
    page = web.ask("GET services/orders/changes?limit=2").ok()
    assert ([row["id"] for row in page["rows"]], page["next_offset"]) == ([1, 2], 2)
    assert run(web) == FIRST_CHANGES


@every_source
def test_refresh_takes_up_columns_and_loses_no_change(web, source):
    add(web)
    run(web)
    change_items(source)
    source.execute("ALTER TABLE items ADD COLUMN note varchar(5) DEFAULT 'n'", "ALTER TABLE items DROP COLUMN amount")
    assert "refresh" in web.ask(RUN).json["hint"]
    refreshed = web.ask("POST services/orders/refresh").ok()
    assert (refreshed["added"], refreshed["removed"]) == (["note"], ["amount"])
    source.execute(insert_item(7))
    assert run(web) == FIRST_CHANGES
    [row] = web.ask(RUN).ok()
    assert (row["id"], row["note"], "amount" in row) == (7, "n", False)


def test_other_rows_need_a_reload_once_it_has_run(web):
    add(web)
    web.ask("PATCH services/orders", {"where": "id < 4"}).ok()
    assert len(run(web)) == 3
    assert web.ask("PATCH services/orders", {"description": "new", "mcp": True}).ok()["state"] == "initialized"
    assert web.ask("PATCH services/orders", {"where": "id < 2"}).status == 400
    web.ask("PATCH services/orders", {"where": "id < 2", "reload": True}).ok()
    assert run(web) == [(1, "I")]


def test_service_that_fell_behind_says_so_until_it_is_reset(web, source):
    add(web)
    run(web)
    source.drop_triggers("items")
    assert "fell behind" in web.ask(RUN).json["error"]
    web.ask("POST services/orders/reset").ok()
    assert web.ask(RUN).headers["Spile-Snapshot"] == "true"


def test_view_as_a_service(web, source):
    create_orders(source)
    add(web, object="Stamped", client="100")
    assert len(web.ask(RUN).ok()) == 9
    post_quantity(source, 50)
    assert len(web.ask(RUN).ok()) == 3
    assert web.ask("GET services/orders/rows?where=Quantity=50").ok()["rows"][0]["Item"] == "00020"


def test_service_with_a_target_writes_there(web, route):
    add(web, to=route.target.url)
    for phase in ("initial", "delta"):
        change_items(route.source, 1 if phase == "initial" else 2)
        assert web.ask(RUN).ok()["objects"][0]["phase"] == phase
        route.assert_equal("items")


def test_command_line_has_the_same_services(spile, source):
    create_items(source, 2)
    spile.json("service", "add", "orders", source.url, "items", "--mcp", "--columns", "name")
    spile.json("service", "edit", "ORDERS", "--no-mcp", "--description", "Items")
    [listed] = spile.json("service", "list")["services"]
    assert (listed["mcp"], listed["description"], listed["columns"]) == (False, "Items", ["name"])
    assert spile.run("service", "run", "orders", "--format", "csv").stdout.startswith(
        "id,name,TS_OPERATION,TS_TIMESTAMP\n"
    )
    assert spile.run("service", "run", "orders").json == []
    spile.json("service", "drop", "orders")
    assert source.spile_objects() == []


def test_looking_at_changes_leaves_the_answer_to_recover(web, source):
    add(web)
    run(web)
    change_items(source)
    run(web)
    source.execute(insert_item(7))
    web.ask("GET services/orders/changes").ok()
    assert (run(web, "?recover=true"), run(web)) == (FIRST_CHANGES, [(7, "I")])


def test_empty_snapshot_that_is_not_read_comes_again(web):
    add(web, where="id < 0")
    with socket.create_connection(("127.0.0.1", web.port)) as client:
        head = "GET /api/v1/services/orders/run?format=jsonl HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "
        client.sendall(f"{head}{web.token}\r\n\r\n".encode())
        client.recv(1)
    assert [web.ask(RUN + "?format=jsonl").headers["Spile-Snapshot"] for _ in range(2)] == ["true", "false"]


def test_service_leaves_the_table_of_another_subscription_alone(web, route):
    route.replicate("items")
    add(web, to=route.target.url, columns=["name"])
    assert "already" in web.ask(RUN).json["error"]
    web.ask("DELETE services/orders").ok()
    change_items(route.source)
    assert route.assert_catches_up("items")["phase"] == "delta"


def test_missing_source_shows_as_a_failure_until_it_is_back(web, source):
    add(web)
    run(web)
    moved = source.path.rename(source.path.with_name("moved"))
    assert web.ask(RUN).status != 200
    assert web.ask("GET services/orders").ok()["state"] == "failed"
    moved.rename(source.path)
    assert (run(web), web.ask("GET services/orders").ok()["state"]) == ([], "initialized")


def test_service_keeps_its_connection_and_its_kind_of_capture(web):
    add(web)
    assert "orders" in web.ask("DELETE connections/erp").json["error"]
    run(web)
    assert "--reload" in web.ask("PATCH services/orders", {"capture": "compare"}).json["hint"]


def test_refresh_says_when_a_type_needs_a_reset(web, source):
    add(web)
    run(web)
    source.execute("ALTER TABLE items DROP COLUMN quantity", "ALTER TABLE items ADD COLUMN quantity text")
    assert "reset" in web.ask("POST services/orders/refresh").json["hint"]


def test_edit_with_an_empty_target_makes_the_service_answer(web):
    add(web, to="duckdb:out.duckdb", table="copy")
    assert web.ask("PATCH services/orders", {"description": "kept"}).ok()["to"]
    assert web.ask("PATCH services/orders", {"to": ""}).ok()["to"] is None
    assert run(web) == [(number, "I") for number in (1, 2, 3, 4)]


@pytest.mark.parametrize(("types", "day"), [("stored", "20250131"), ("converted", "2025-01-31")])
def test_page_of_rows_has_the_types_of_the_answer(web, source, types, day):
    create_sap_table(source, "ZDAYS", [DOCUMENT, Field("DAY", "DATS", 8)])
    source.insert("ZDAYS", [("1", "20250131")])
    add(web, object="ZDAYS", types=types)
    assert [row["DAY"] for row in web.ask("GET services/orders/rows").ok()["rows"] + web.ask(RUN).ok()] == [day, day]
