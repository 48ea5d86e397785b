"""ODP's delta over OData: tokens, their loss, and the one subscription that SAP keeps."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.gateway import QUIRKS, SERVICE, sap_error
from tests.support.orders import ORDERS, Orders, order
from tests.support.waiting import wait_for
from tests.support.web import Answer

INITIALISATION = f"/{ORDERS}?$format"
TERMINATION = "TerminateDeltasFor"


@pytest.mark.parametrize("quirks", ["", *QUIRKS, "no_delta_link empty_delta_keeps_token"])
def test_a_provider_is_followed_whatever_the_gateways_quirks(orders: Orders, quirks: str) -> None:
    orders.gateway.quirks = set(quirks.split())
    assert orders.replicate()["phase"] == "initial"
    assert orders.replicate()["read"] == 0
    orders.change()
    job = orders.replicate()
    assert (job["phase"], job["read"], orders.set.initialisations) == ("delta", 3, 1)
    assert orders.gateway.count(INITIALISATION) == 1


@pytest.mark.parametrize("quirks", ["", "no_delta_link", "old_token_repeats_its_answer no_delta_link"])
@pytest.mark.parametrize("point", ["poll.read", "poll.listed", "poll.committed"])
def test_pages_and_their_token_commit_together(orders: Orders, point: str, quirks: str) -> None:
    orders.gateway.quirks = set(quirks.split())
    orders.replicate()
    orders.change()
    orders.spile.crash(point, orders.command())
    orders.change()
    orders.replicate()
    assert orders.set.initialisations == 1


@pytest.mark.parametrize("point", ["odp.intended", "odp.initialised", "poll.read", "poll.committed"])
def test_the_subscription_of_a_killed_initialisation_is_known_as_ours(orders: Orders, point: str) -> None:
    orders.spile.crash(point, orders.command())
    orders.change()
    orders.replicate()
    orders.spile.run("drop", ORDERS).assert_done()
    assert not orders.set.subscribed


@pytest.mark.parametrize("loss", ["expired", "terminated", "gone", "store"])
def test_a_lost_token_means_loading_again_and_comparing(orders: Orders, loss: str) -> None:
    orders.replicate()
    orders.change()
    if loss == "gone":
        orders.gateway.fail("deltatoken", Answer(status=410))
    elif loss == "store":
        (orders.spile.workspace / "store.duckdb").unlink()
    else:
        orders.set.tokens.clear()
        orders.set.subscribed = loss == "expired"
    assert orders.replicate()["applied"] == 3
    orders.change()
    orders.replicate()
    assert orders.set.initialisations == 2


def test_an_unknown_error_stops_the_delta_and_reloads_nothing(orders: Orders) -> None:
    orders.replicate()
    orders.change()
    orders.gateway.fail("deltatoken", sap_error(500, "SY/530", "An exception was raised"))
    orders.run().assert_failed("An exception was raised", "SY/530", "/IWFND/ERROR_LOG")
    assert orders.spile.subscriptions()[ORDERS]["state"] == "failed"
    orders.replicate()
    assert orders.set.initialisations == 1


def test_an_ambiguous_token_stops_the_run_and_the_next_one_compares(orders: Orders) -> None:
    orders.gateway.quirks = {"no_delta_link"}
    orders.replicate()
    orders.change()

    def add_a_token(answer: Answer) -> Answer:
        orders.set.tokens["D20250131101500_000000000"] = (0, False)
        return answer

    orders.gateway.spoil("deltatoken", add_a_token)
    orders.run().assert_failed("no delta token", "2 new ones")
    assert orders.replicate()["applied"] == 3


def test_arrival_order_rules_and_before_images_are_dropped(orders: Orders) -> None:
    orders.replicate()
    for value in ("2.00", "3.00", "4.00"):
        orders.set.put(order(1, value))
    orders.set.record(order(1, "-3.00"), "U", -1)
    orders.set.delete({"VBELN": order(2)["VBELN"]})
    orders.set.put(order(2, "5.00"))
    orders.set.put(order(50))
    orders.set.delete(order(50))
    orders.set.rows.append(order(51))
    orders.set.record(order(51), "U", 1)
    orders.set.record(order(3), "", 0)
    assert orders.replicate()["read"] == 3


def test_additive_records_are_refused_and_comparing_is_the_way_out(orders: Orders) -> None:
    orders.replicate()
    orders.set.rows[0] = order(1, "2.50")
    orders.set.record(order(1, "1.00"), "U", 0)
    orders.run().assert_failed("additive", "delta=compare")
    assert orders.local.rows(ORDERS)[0][2] == Decimal("1.50")
    assert orders.replicate(settings="delta=compare")["read"] == 1
    assert not orders.set.subscribed


def test_a_key_with_measures_is_refused_and_another_key_is_the_way_out(orders: Orders) -> None:
    orders.set.key = list(orders.set.properties)
    orders.run().assert_failed("measures NETWR", "--key")
    assert orders.set.initialisations == 0
    orders.run("--key", "WERKS").assert_failed("WERKS", "1000")
    assert not orders.set.subscribed
    orders.replicate("--key", "VBELN,WERKS")
    orders.run("--key", "VBELN", "--table", "other").assert_failed("one subscription", "VBELN,WERKS")
    orders.replicate("--key", "VBELN", "--reload")
    orders.set.key = ["VBELN"]
    orders.change()
    assert orders.replicate()["read"] == 3
    assert orders.set.initialisations == 3


def test_somebody_elses_subscription_is_neither_replaced_nor_ended(orders: Orders) -> None:
    orders.gateway.subscribe(orders.set)
    orders.run().assert_failed("not this workspace's", "another user")
    orders.replicate(settings="delta=compare")
    orders.spile.run("drop", ORDERS).assert_done()
    assert (orders.set.subscribed, orders.set.initialisations) == (True, 1)


def test_a_subscription_that_somebody_took_over_is_left_to_them(orders: Orders) -> None:
    orders.replicate()
    orders.gateway.subscribe(orders.set)
    orders.run().assert_failed("not this workspace's")
    orders.spile.run("drop", ORDERS).assert_done()
    assert (orders.set.subscribed, orders.gateway.count("deltatoken")) == (True, 0)


@pytest.mark.parametrize(
    "answer", [Answer(status=503), Answer(status=0), Answer(status=202)], ids=["503", "cut", "202"]
)
def test_initialising_and_terminating_are_sent_once(orders: Orders, answer: Answer) -> None:
    orders.gateway.spoil(INITIALISATION, lambda _: answer)
    orders.run().assert_failed("does not repeat")
    assert (orders.gateway.count(INITIALISATION), orders.set.subscribed) == (1, False)

    orders.replicate()
    orders.gateway.requests.clear()
    orders.gateway.fail(TERMINATION, answer)
    orders.spile.run("drop", ORDERS).assert_failed()
    orders.spile.run("replicate", orders.gateway.url(), "Plain").assert_done()
    assert (orders.gateway.count(TERMINATION), orders.set.subscribed) == (1, True)
    orders.spile.run("drop", ORDERS).assert_done()
    assert not orders.set.subscribed


def test_one_subscription_in_sap_serves_many_and_ends_with_the_last(orders: Orders) -> None:
    orders.replicate()
    orders.change()
    orders.replicate(table="second")
    orders.change()
    assert orders.replicate(table="second")["read"] == 3
    assert orders.replicate()["read"] == 6
    orders.spile.run("drop", ORDERS).assert_done()
    assert (orders.set.subscribed, orders.set.initialisations) == (True, 1)
    orders.spile.run("drop", f"{ORDERS}_2").assert_done()
    assert not orders.set.subscribed


def test_only_needed_columns_leave_sap_until_a_newcomer_needs_more(orders: Orders) -> None:
    narrow = orders.command("--table", "narrow", "--columns", "VBELN,WERKS")
    orders.spile.json(*narrow)
    orders.change()
    orders.spile.json(*narrow)
    assert orders.gateway.count("$select=VBELN,WERKS,ODQ_CHANGEMODE,ODQ_ENTITYCNTR") == 2
    orders.change()
    orders.replicate()
    orders.spile.json(*narrow)
    assert orders.local.rows("narrow") == [row[:2] for row in orders.expected()]


def test_a_new_property_reaches_the_target(orders: Orders) -> None:
    orders.replicate()
    orders.set.properties["AUART"] = 'Type="Edm.String" MaxLength="4"'
    for row in orders.set.rows:
        row["AUART"] = "TA"
    orders.run().assert_done()
    assert orders.local.rows(ORDERS) == [(*row, "TA") for row in orders.expected()]


def test_a_row_that_leaves_the_filter_is_deleted(orders: Orders) -> None:
    orders.replicate("--where", "WERKS = '1000'")
    orders.set.put(order(1, plant="2000"))
    orders.run().assert_done()
    assert orders.local.rows(ORDERS) == orders.expected()[1:]


BROKEN_PAGES = {
    "cut": lambda body: body[: len(body) // 2],
    "cut_at_a_brace": lambda body: body[: body.rindex(b"}]") + 1],
    "trailing": lambda body: body + b"{}",
    "empty": lambda _: b"",
    "no_rows": lambda _: b'{"d": {}}',
    "logon_page": lambda _: b"<html><body>Log on</body></html>",
    "cut_atom": lambda _: b"<feed><entry>",
    "row_is_a_number": lambda _: b'{"d": {"results": [1]}}',
    "no_colon": lambda body: body.replace(b'"VBELN":', b'"VBELN"'),
    "not_utf8": lambda body: body.replace(b"VBELN", b"\xff"),
    "deep": lambda _: b'{"d": {"results": ' + b"[" * 100_000 + b"]" * 100_000 + b"}}",
    "unknown_mode": lambda body: body.replace(b'"D"', b'"X"').replace(b'"-1"', b'"1"'),
    "oversized": lambda body: body + b" " * 2**21,
}


@pytest.mark.usefixtures("capped")
def test_a_broken_page_is_an_error_and_moves_no_token(orders: Orders) -> None:
    orders.replicate()
    before = orders.expected()
    orders.change()
    for name, change in BROKEN_PAGES.items():
        orders.gateway.spoil("skiptoken", lambda answer, change=change: replace(answer, body=change(answer.body)))
        orders.run(settings="max_page_mb=1").assert_failed("max_page_mb" if name == "oversized" else "cannot read")
        assert orders.local.rows(ORDERS) == before, name
    assert orders.replicate()["read"] == 3
    assert len({request.query.get("!deltatoken") for request in orders.gateway.requests} - {None}) == 1


def test_a_plain_entity_set_gets_its_delta_by_comparing(orders: Orders) -> None:
    orders.set.is_odp = False
    orders.set.rows = [order(number) for number in range(1000, 6000)]
    orders.spile.environment["SPILE_CHUNK_ROWS"] = "1000"
    orders.replicate(settings="page_size=700")
    orders.change()
    assert orders.replicate(settings="page_size=700")["read"] == 3
    orders.spile.run("drop", ORDERS).assert_done()
    assert not any("track-changes" in request.headers.get("prefer", "") for request in orders.gateway.requests)


def test_verify_finds_and_repairs_what_sap_never_reported(orders: Orders) -> None:
    orders.replicate()
    orders.change()
    orders.spile.run("verify").assert_done()
    assert orders.set.initialisations == 1
    orders.replicate()
    del orders.set.rows[0]
    assert orders.spile.run("verify").status == 1
    orders.spile.run("verify", "--repair")
    assert orders.local.rows(ORDERS) == orders.expected()


def test_a_cds_view_over_a_provider_is_kept_up(orders: Orders, tmp_path: Path) -> None:
    text = tmp_path / "zplants.ddls.asddls"
    text.write_text(
        f"define view entity ZPLANTS as select from {ORDERS} {{ key WERKS, sum(NETWR) as NETWR }} group by WERKS"
    )
    for _ in range(2):
        orders.change()
        orders.spile.json("replicate", orders.gateway.url(), "ZPLANTS", "--cds", text)
        assert orders.local.rows("ZPLANTS") == [("1000", sum(row[2] for row in orders.expected()))]
    orders.spile.run("drop", "ZPLANTS").assert_done()
    assert (orders.set.subscribed, orders.set.initialisations) == (False, 1)


def subscribe_in_sql(orders: Orders) -> None:
    orders.spile.run(
        "sql",
        "-c",
        f"""CREATE REMOTE SOURCE S4 ADAPTER "odata"
              CONFIGURATION 'url=odata+{orders.gateway.origin}{SERVICE};client=100;context=SAPI'
              WITH CREDENTIAL TYPE 'PASSWORD' USING 'user=EXTRACTOR;password=s3cr/et&word';
            CREATE VIRTUAL TABLE V AT "S4"."<NULL>"."<NULL>"."{ORDERS}";
            CREATE REMOTE SUBSCRIPTION SUB ON V TARGET TABLE COPIED;
            ALTER REMOTE SUBSCRIPTION SUB QUEUE""",
    ).assert_done()


def test_virtual_tables_and_remote_subscriptions_work_on_a_provider(orders: Orders) -> None:
    subscribe_in_sql(orders)
    orders.change()
    assert orders.spile.sql("SELECT max(VBELN) AS last FROM V") == [{"last": "0000000101"}]
    orders.spile.run("sql", "-c", "ALTER REMOTE SUBSCRIPTION SUB DELTA LOAD").assert_done()
    assert orders.local.rows("COPIED") == orders.expected()
    assert b"s3cr" not in orders.spile.stored_bytes()
    assert "s3cr" not in str(orders.spile.sql("FROM REMOTE_SOURCES"))
    orders.spile.run("sql", "-c", "DROP REMOTE SOURCE S4 CASCADE").assert_done()
    assert (orders.set.subscribed, orders.set.initialisations) == (False, 1)


@pytest.mark.parametrize("fault", ["logon", "initialisation"])
def test_a_schedule_follows_a_provider_and_stops_where_repeating_could_do_harm(orders: Orders, fault: str) -> None:
    spile, gateway = orders.spile, orders.gateway
    clock = spile.workspace.with_suffix(".clock")

    def advance(seconds: int) -> None:
        clock.with_suffix(".next").write_text(f"{2_000_000_000 + seconds} 0 0")
        clock.with_suffix(".next").replace(clock)

    def jobs(status: str) -> int:
        return len(spile.sql(f"FROM M_REMOTE_REPLICATION_JOBS WHERE STATUS = '{status}'"))

    advance(0)
    spile.environment["SPILE_SIMULATION"] = str(clock)
    subscribe_in_sql(orders)
    spile.run("sql", "-c", "ALTER REMOTE SUBSCRIPTION SUB DISTRIBUTE INTERVAL 10").assert_done()
    server = spile.start("serve", "--listen", "none")
    orders.change()
    advance(20)
    wait_for(lambda: spile.sql("FROM COPIED WHERE VBELN = '0000000101'"), "the scheduled delta")
    if fault == "logon":
        gateway.authorization = "changed"
    else:
        orders.set.tokens.clear()
        gateway.fail(INITIALISATION, Answer(status=503))
    advance(40)
    wait_for(lambda: jobs("FAILED"), "the failure")
    requests = len(gateway.requests)
    for seconds in (400, 800, 5000):
        advance(seconds)
        assert jobs("FAILED") == 1
    server.interrupt()
    assert len(gateway.requests) == requests
