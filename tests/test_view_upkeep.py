"""Views follow their tables with a minimal delta, share mirrors, and fail alone."""

import pytest

from tests.support.marks import every_end, every_source
from tests.support.program import FAILED
from tests.support.views import (
    assert_current,
    catch_up,
    create_orders,
    define_entity,
    in_client,
    post_quantity,
    stored_tables,
)

ITEM_KEY = ["MANDT", "EBELN", "EBELP"]


@pytest.fixture(autouse=True)
def orders(source):
    create_orders(source)


@every_end
def test_purchase_order_sends_only_the_rows_that_differ(route):
    views = ["Items", "Stamped", "Supplied"]
    assert catch_up(route, *views) == [("initial", 0, 9)] * 3

    post_quantity(route.source, 50)
    assert catch_up(route, *views) == [("delta", 1, 1), ("delta", 3, 3), ("delta", 1, 1)]

    post_quantity(route.source, 53)
    assert catch_up(route, "Supplied") == [("delta", 1, 1)]
    post_quantity(route.source, 58)
    assert catch_up(route, "Items", "Stamped") == [("delta", 2, 1), ("delta", 6, 3)]
    assert route.target.rows("Stamped", ["Quantity"], """"Doc" = '1' AND "Item" = '00020'""") == [(58,)]


def test_changes_that_the_view_does_not_show_send_nothing(route):
    catch_up(route, "Supplied")
    route.source.execute(
        "UPDATE EKKO SET STAMP = 7", "UPDATE EKPO SET WERKS = 'X'", "DELETE FROM EKPO WHERE MANDT = '200'"
    )
    assert catch_up(route, "Supplied") == [("delta", 0, 0)]


@every_end
def test_views_and_tables_of_one_command_commit_together(route):
    arguments = in_client("Stamped", "EKKO")
    route.replicate(*arguments)
    before = route.target.rows("Stamped"), route.target.rows("EKKO")
    post_quantity(route.source, 50)

    route.spile.crash("apply.written", route.command(*arguments), passage=2)
    assert (route.target.rows("Stamped"), route.target.rows("EKKO")) == before
    route.spile.crash("apply.committed", route.command(*arguments))
    assert_current(route, "Stamped")
    route.assert_equal("EKKO", where="\"MANDT\" = '100'")


@every_source
def test_shared_mirror_has_the_columns_that_its_views_need_and_goes_with_the_last(route):
    spile = route.spile
    catch_up(route, "Items")
    assert stored_tables(spile, "mirror_") == [[*ITEM_KEY, "MENGE"]]

    post_quantity(route.source, 50)
    catch_up(route, "Plants")
    assert stored_tables(spile, "mirror_") == [[*ITEM_KEY, "MENGE", "WERKS"]]
    assert catch_up(route, "Items") == [("delta", 1, 1)]

    spile.run("drop", "Plants").assert_done()
    post_quantity(route.source, 51)
    assert catch_up(route, "Items") == [("delta", 1, 1)]
    assert stored_tables(spile, "mirror_") == [[*ITEM_KEY, "MENGE"]]

    post_quantity(route.source, 52)
    spile.run("verify").assert_done()
    spile.run("drop", "Items").assert_done()
    assert route.source.spile_objects() == []
    assert [stored_tables(spile, kind) for kind in ("mirror_", "view_", "queue_", "_spile")] == [[]] * 4
    assert len(route.target.rows("Items")) == 9


def test_dropping_a_view_leaves_the_capture_that_a_table_shares(route):
    route.replicate("EKPO")
    catch_up(route, "Stamped")
    route.spile.run("drop", "Stamped").assert_done()
    assert len(route.source.logs()) == 1
    post_quantity(route.source, 50)
    assert route.assert_catches_up("EKPO")["applied"] == 1


def test_each_client_has_its_own_rows(route):
    catch_up(route, "Items")
    other = ("Items", "--client", "200", "--table", "other")
    route.replicate(*other)
    route.source.execute("DELETE FROM EKPO WHERE MANDT = '200' AND EBELN = '1'")
    assert (route.replicate(*other)["applied"], catch_up(route, "Items")) == (3, [("delta", 0, 0)])


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("ekpo { key ebeln, key menge }", ["not unique", "ebeln='1'", "menge='24.000'"]),
        ("ekpo { key ebeln, key ebelp, division(48, menge - 24, 2) as x } where ebelp = '00020'", ["zero"]),
    ],
    ids=["duplicate_key", "division_by_zero"],
)
def test_failing_view_holds_up_no_other_and_recovers(route, query, words):
    define_entity(route.source, "Fragile", query)
    route.replicate(*in_client("Fragile", "Items"))
    before = route.target.rows("Fragile")

    post_quantity(route.source, 24)
    route.attempt(*in_client("Fragile", "Items")).assert_failed("Fragile", *words, status=FAILED)
    assert_current(route, "Items")
    assert route.target.rows("Fragile") == before
    assert {name: each["state"] for name, each in route.spile.subscriptions().items()} == {
        "Fragile": "failed",
        "Items": "current",
    }

    post_quantity(route.source, 96, order=2)
    assert catch_up(route, "Items") == [("delta", 1, 1)]
    post_quantity(route.source, 48)
    assert route.replicate("Fragile")["phase"] == "delta"
    assert len(set(route.target.rows("Fragile")) - set(before)) == 1
    route.spile.run("verify").assert_done()


@every_source
def test_view_that_fails_at_once_leaves_nothing_behind(route):
    define_entity(route.source, "Twice", "ekpo { key ebeln, menge }")
    route.attempt(*in_client("Twice")).assert_failed("not unique", status=FAILED)
    assert (route.source.spile_objects(), route.spile.subscriptions()) == ([], {})


def test_newcomer_that_cannot_read_its_column_holds_up_no_other(route):
    route.spile.environment["SPILE_CHUNK_ROWS"] = "2"
    define_entity(route.source, "Stamps", "ekko { key ebeln, stamp }")
    catch_up(route, "Supplied")
    route.source.execute("UPDATE EKKO SET STAMP = 'soon' WHERE EBELN = '3'")
    route.attempt(*in_client("Stamps")).assert_failed("STAMP", "soon")
    route.source.execute("UPDATE EKKO SET LIFNR = 'new' WHERE EBELN = '3'")
    assert catch_up(route, "Supplied") == [("delta", 3, 3)]

    post_quantity(route.source, 50)
    route.attempt(*in_client("Stamps", "Supplied")).assert_failed("Stamps", "soon")
    assert_current(route, "Supplied")
    route.source.execute("UPDATE EKKO SET STAMP = 5")
    assert route.replicate("Stamps")["applied"] == 3


def test_view_without_a_key_needs_one_given(route):
    define_entity(route.source, "Keyless", "ekko { ebeln, lifnr }")
    route.attempt(*in_client("Keyless")).assert_failed("no key", "--key")
    route.replicate(*in_client("Keyless", "--key", "EBELN"))
    route.source.execute("UPDATE EKKO SET LIFNR = 'new' WHERE EBELN = '2'")
    assert route.replicate("Keyless")["applied"] == 1
    assert route.target.rows("Keyless") == [("1", "S1"), ("2", "new"), ("3", "S3")]


def test_tables_that_the_chosen_columns_do_not_need_are_not_captured(route):
    define_entity(
        route.source,
        "Paths",
        """ekpo association [1..1] to ekko as _Head on _Head.ebeln = ekpo.ebeln
           { key ebeln, key ebelp, menge, werks, _Head.lifnr }""",
    )
    route.replicate(*in_client("Paths", "--columns", "ebeln,ebelp,menge"))
    assert route.target.columns("Paths") == ["ebeln", "ebelp", "menge"]
    assert (len(route.source.logs()), stored_tables(route.spile, "mirror_")) == (1, [[*ITEM_KEY, "MENGE"]])


@every_end
def test_rows_enter_and_leave_a_filter_on_an_element_that_is_not_sent(route):
    route.replicate(*in_client("Stamped", "--columns", "Doc,Item", "--where", "Quantity > 60"))
    post_quantity(route.source, 70)
    route.source.execute("""UPDATE "EKPO" SET "MENGE" = 1 WHERE "EBELN" = '3'""")
    assert route.replicate("Stamped")["applied"] == 2
    assert route.target.rows("Stamped") == [("1", "00020"), ("1", "00030"), ("2", "00030")]
    route.spile.run("verify").assert_done()


def test_view_that_reads_the_time_changes_although_no_table_does(route):
    define_entity(route.source, "Clock", "ekko { key ebeln, utcl_current() as Moment }")
    route.replicate(*in_client("Clock"))
    before = route.target.rows("Clock")
    assert route.replicate("Clock")["applied"] == 3
    assert route.target.rows("Clock")[0][1] > before[0][1]
    route.spile.run("verify").assert_done()


def test_view_that_reads_the_date_follows_changes_within_the_day(route):
    define_entity(route.source, "Dated", "ekpo { key ebeln, key ebelp, menge } where $session.system_date > '20200101'")
    route.replicate(*in_client("Dated"))
    post_quantity(route.source, 50)
    assert route.replicate("Dated")["applied"] == 1
    assert "first run of each day" in route.spile.run("cds", "explain", route.source.url, "Dated").stdout


def test_view_that_reads_the_date_changes_with_the_day(route, tmp_path):
    def run_at(seconds):
        (tmp_path / "clock").write_text(f"{seconds} 0 0")
        return route.replicate(*in_client("Today"))["applied"]

    route.spile.environment["SPILE_SIMULATION"] = str(tmp_path / "clock")
    define_entity(route.source, "Today", "ekko { key ebeln, $session.system_date as Day }")
    assert [run_at(seconds) for seconds in (86_400, 2 * 86_400 - 1, 2 * 86_400)] == [3, 0, 3]
    assert route.target.texts("Today", "Day") == ["1970-01-03"] * 3


@every_source
def test_status_shows_a_views_backlog_and_no_mirror(route):
    def state():
        return {name: (each["state"], each["backlog"]) for name, each in route.spile.subscriptions().items()}

    catch_up(route, "Items", "Stamped")
    assert state() == {"Items": ("current", 0), "Stamped": ("current", 0)}
    post_quantity(route.source, 50)
    logged = route.source.log_rows()
    assert state() == {"Items": ("behind", logged // 2), "Stamped": ("behind", logged)}
    catch_up(route, "Items")
    assert state() == {"Items": ("current", 0), "Stamped": ("behind", 3)}


@every_end
def test_two_commands_share_a_mirror_that_one_of_them_is_loading(route):
    route.spile.environment["SPILE_CHUNK_ROWS"] = "2"
    with route.spile.paused("load.chunk_committed", route.command(*in_client("Items"))) as first:
        others = [route.start(*in_client(name)) for name in ("Plants", "Stamped")]
        post_quantity(route.source, 50)
    for process in (first, *others):
        process.wait().assert_done()
    post_quantity(route.source, 51)
    for process in [route.start(name) for name in ("Items", "Plants", "Stamped")]:
        process.wait().assert_done()
    assert_current(route, "Items", "Plants", "Stamped")
