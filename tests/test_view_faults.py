"""Whatever happens to the process, the store, the captures or the tables, a view ends up equal to its source."""

import shutil

import pytest

from tests.support.databases import DuckDatabase
from tests.support.marks import every_end, every_source, from_postgres
from tests.support.program import DONE, FAILED
from tests.support.views import assert_current, catch_up, create_orders, in_client, post_quantity, stored_tables

UPKEEP_POINTS = ["upkeep.listed", "upkeep.written", "upkeep.committed"]
BOTH = ["Items", "Stamped"]


@pytest.fixture(autouse=True)
def orders(source):
    create_orders(source)


def assert_follows(route):
    """The next change is an ordinary delta again."""
    post_quantity(route.source, 99, order=3)
    result = route.attempt(*BOTH).assert_done()
    assert ([report["applied"] for report in result.json["objects"]], result.stderr) == ([1, 3], "")
    assert_current(route, *BOTH)


def verify(spile, *arguments, status):
    result = spile.run("verify", *arguments, "--json")
    assert result.status == status, result
    return [(each["missing"], each["extra"], each["different"]) for each in result.json["subscriptions"]]


@pytest.mark.parametrize(
    ("source_kind", "target_kind", "action"), [("postgres", "duckdb", "kill"), ("sqlite", "postgres", "fail")]
)
def test_upkeep_that_is_cut_off_delivers_each_change_once(route, action):
    route.spile.crash("upkeep.written", route.command(*in_client(*BOTH)), action=action)
    catch_up(route, *BOTH)
    for number, point in enumerate(UPKEEP_POINTS):
        post_quantity(route.source, 50 + number)
        route.spile.crash(point, route.command(*BOTH), action=action)
        post_quantity(route.source, 50 + number, order=2)
        assert catch_up(route, *BOTH) == [("delta", 2, 2), ("delta", 6, 6)], point


@every_source
def test_load_of_a_mirror_resumes(route):
    route.spile.environment["SPILE_CHUNK_ROWS"] = "2"
    command = route.command(*in_client("Items", "--threads", "1"))
    route.spile.crash("load.chunk_committed", command, passage=3)
    assert route.spile.subscriptions()["Items"]["state"] == "loading"
    post_quantity(route.source, 50)
    assert route.replicate(*in_client("Items"))["scanned"] < 9
    assert_current(route, "Items")


@pytest.mark.parametrize("restored", [False, True], ids=["lost", "restored"])
def test_store_that_is_lost_or_restored_alone_is_rebuilt(route, restored, tmp_path):
    store = route.spile.workspace / "store.duckdb"
    catch_up(route, *BOTH)
    shutil.copyfile(store, tmp_path / "backup")
    post_quantity(route.source, 50)
    catch_up(route, *BOTH)
    post_quantity(route.source, 51, order=2)
    catch_up(route, "Items")
    # The item is again as the backup has it, so only the target shows that it must change.
    post_quantity(route.source, 48)

    store.unlink()
    if restored:
        shutil.copyfile(tmp_path / "backup", store)
    assert [(phase, applied) for phase, _, applied in catch_up(route, *BOTH)] == [("repair", 1), ("repair", 6)]
    assert_follows(route)


@every_source
def test_missed_changes_reach_the_view_as_a_delta(route):
    catch_up(route, *BOTH)
    route.source.drop_triggers("EKPO")
    post_quantity(route.source, 50)
    assert catch_up(route, *BOTH) == [("delta", 1, 1), ("delta", 3, 3)]

    route.spile.run("capture", "remove", route.source.url, "EKKO").assert_done()
    post_quantity(route.source, 51)
    assert catch_up(route, "Items") == [("delta", 1, 1)]
    [report] = route.spile.json("capture", "install", route.source.url, "EKKO")["objects"]
    assert (report["phase"], report["read"], report["applied"]) == ("delta", 3, 3)
    assert_follows(route)

    route.source.truncate("EKPO")
    assert catch_up(route, *BOTH) == [("delta", 9, 9)] * 2


def test_view_follows_a_restored_source_once_that_is_adopted(route):
    catch_up(route, *BOTH)
    backup = route.source.copy()
    post_quantity(route.source, 50)
    catch_up(route, *BOTH)
    route.source.restore(backup)
    route.attempt(*BOTH).assert_failed("capture adopt")
    route.spile.run("capture", "adopt", route.source.url).assert_done()
    catch_up(route, *BOTH)
    assert_follows(route)


@from_postgres
def test_widened_column_widens_the_view_and_its_target(route):
    catch_up(route, *BOTH)
    route.source.execute(
        'ALTER TABLE "EKPO" ALTER "MENGE" TYPE numeric(17,3)',
        """UPDATE "DD03L" SET "LENG" = '000017' WHERE "FIELDNAME" = 'MENGE'""",
    )
    post_quantity(route.source, 10**13)
    catch_up(route, "Items")
    catch_up(route, "Stamped")
    assert_follows(route)
    assert len(stored_tables(route.spile, "view_")) == 2


@every_source
def test_dropped_column_fails_only_the_views_that_read_it(route):
    catch_up(route, "Items", "Plants")
    route.source.execute('ALTER TABLE "EKPO" DROP COLUMN "WERKS"')
    post_quantity(route.source, 50)
    route.attempt("Items", "Plants").assert_failed("Plants", "werks", status=FAILED)
    assert_current(route, "Items")

    route.source.execute("""ALTER TABLE "EKPO" ADD "WERKS" varchar(4) DEFAULT 'NEW'""")
    catch_up(route, "Items", "Plants")


@every_source
def test_verify_finds_a_write_that_bypassed_the_triggers(route):
    catch_up(route, *BOTH)
    route.source.execute(
        """UPDATE "EKKO" SET "STAMP" = 9 WHERE "EBELN" = '1'""",
        """DELETE FROM "EKPO" WHERE "EBELN" = '2' AND "EBELP" = '00010'""",
        *(f"DELETE FROM {log}" for log in route.source.logs()),
    )
    assert verify(route.spile, status=FAILED) == [(0, 1, 0), (0, 1, 3)]
    route.spile.run("verify", "--repair")
    assert_current(route, *BOTH)
    assert verify(route.spile, status=DONE) == [(0, 0, 0)] * 2
    assert_follows(route)


@every_end
def test_verify_tells_a_damaged_target_from_changes_on_their_way(route):
    catch_up(route, *BOTH)
    post_quantity(route.source, 50)
    assert verify(route.spile, status=DONE) == [(0, 0, 0)] * 2
    route.target.execute("""UPDATE "Stamped" SET "Quantity" = 0 WHERE "Doc" = '2'""")
    assert verify(route.spile, "Stamped", status=FAILED) == [(0, 0, 3)]
    assert verify(route.spile, "Stamped", "--where", "Item = '00010'", status=FAILED) == [(0, 0, 1)]
    route.spile.run("verify", "--repair")
    catch_up(route, *BOTH)
    assert_follows(route)


def test_verify_does_not_trust_the_stored_rows_of_a_view(route):
    catch_up(route, "Items")
    store = DuckDatabase(route.spile.workspace / "store.duckdb")
    [rows] = [name for name in store.tables() if name.startswith("view_")]
    store.execute(f"DELETE FROM {rows}")
    route.replicate("Items", "--reload")
    assert verify(route.spile, status=FAILED) == [(9, 0, 0)]
    route.spile.run("verify", "--repair")
    assert_current(route, "Items")
