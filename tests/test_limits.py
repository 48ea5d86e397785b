"""The limits that the manual states and no other test passes, under a cap on memory and time."""

import socket
from contextlib import ExitStack, suppress

import pytest

from tests.support.marks import to_delta, to_mysql
from tests.support.samples import create_items, numbers
from tests.support.server import Server
from tests.support.statements import remote_source
from tests.support.subscriptions import Subscriptions, alter
from tests.support.views import catch_up, create_orders
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("capped")

MEBIBYTE = 1 << 20


def test_statement_has_at_most_16_mebibytes(spile):
    def run(size):
        return spile.run("sql", "--format", "json", stdin=f"SELECT length('{'x' * size}') AS n;")

    assert run(16 * MEBIBYTE - 30).assert_done().json == [{"n": 16 * MEBIBYTE - 30}]
    run(16 * MEBIBYTE).assert_failed("16 MiB")


def test_name_in_a_statement_has_at_most_255_bytes(spile, source):
    spile.run("sql", "-c", remote_source(source, "n" * 255)).assert_done()
    spile.run("sql", "-c", remote_source(source, "n" * 256)).assert_failed("255 bytes")


def test_filter_is_nested_at_most_100_deep(route):
    create_items(route.source)
    route.attempt("items", "--where", "(" * 101 + "id = 1" + ")" * 101).assert_failed("100")
    assert route.replicate("items", "--where", "(" * 100 + "id = 1" + ")" * 100)["applied"] == 1


def test_interval_is_from_a_twentieth_of_a_second_to_a_year(route):
    create_items(route.source)
    route.replicate("items")
    sql = Subscriptions(route)
    sql.run(alter("items", "INTERVAL 0.05"), alter("items", f"INTERVAL {365 * 86400}"))
    for seconds in (0.04, 367 * 86400):
        sql.attempt(alter("items", f"INTERVAL {seconds}")).assert_failed("to a year")


def test_preview_and_a_query_over_http_stop_at_their_rows(spile, source):
    create_items(source, 101)
    assert len(spile.sql(remote_source(source) + "FROM sap_odp_preview('SLT', 'items')")) == 100
    [result] = Server(spile).ask("POST sql", {"sql": "FROM range(1000000000000)"}).ok()["results"]
    assert (len(result["rows"]), result["truncated"]) == (1000, True)


def test_server_outlives_more_silent_connections_than_it_takes(spile):
    spile.environment["SPILE_HTTP_IDLE_SECONDS"] = "1"
    # Each connection's thread reserves a stack of 8 MiB.
    spile.max_memory_bytes = spile.max_memory_bytes and spile.max_memory_bytes + 256 * 8 * MEBIBYTE
    web = Server(spile)
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", web.port), 60)) for _ in range(300)]
        for client in clients:
            client.sendall(b"GET /healthz HTTP/1.1\r\n")
        # It is dropped, with or without a word.
        assert not clients[0].recv(20).startswith(b"HTTP/1.1 200")

    def answers():
        with suppress(ConnectionError):
            return web.ask("GET /healthz").status == 200

    wait_for(answers, "the server")


@pytest.mark.parametrize("target_kind", ["csv"])
def test_line_past_a_32nd_of_the_memory_limit_names_that_limit(route):
    create_items(route.source, 3, name="text")
    route.source.execute(f"UPDATE items SET name = '{'x' * 9 * MEBIBYTE}' WHERE id = 2")
    route.replicate("items")
    route.spile.run("verify").assert_done()
    route.spile.run("verify", environment={"SPILE_MEMORY_LIMIT_MB": "128"}).assert_failed("SPILE_MEMORY_LIMIT_MB")


@to_mysql
def test_text_key_of_no_declared_length_has_255_characters_through_odbc(route):
    route.source.execute("CREATE TABLE codes (code text PRIMARY KEY)")
    route.source.insert("codes", [("ä" * 255,)])
    route.assert_catches_up("codes")
    route.source.insert("codes", [("x" * 256,)])
    route.attempt("codes").assert_failed("code", "255")


@to_delta
def test_delta_file_has_at_most_a_million_rows(route):
    route.source.execute("CREATE TABLE ids (id integer PRIMARY KEY)")
    route.replicate("ids")
    route.source.execute(f"INSERT INTO ids SELECT n FROM {numbers(1_100_000)}")
    route.replicate("ids")
    rows = route.target.delta("ids").get_add_actions().column("num_records").to_pylist()
    assert max(rows) <= 1_000_000 < sum(rows) == 1_100_000


def test_view_is_recomputed_when_more_than_100000_rows_of_a_table_change(route):
    create_orders(route.source)
    catch_up(route, "Stamped")
    route.source.execute(f"""INSERT INTO "EKKO" SELECT '100', 'N' || n, '', 0 FROM {numbers(100_001)}""")
    assert "a large part" in route.attempt("Stamped").assert_done().stderr
    assert catch_up(route, "Stamped") == [("delta", 0, 0)]
