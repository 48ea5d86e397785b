"""When a deleted row leaves the workspace: first its tables, and then the bytes of its files."""

import time

import pytest

from tests.support.databases import DuckDatabase
from tests.support.dictionary import CLIENT, DOCUMENT, Field, create_sap_table
from tests.support.samples import change_items, constant_writes, create_items
from tests.support.server import Server
from tests.support.shell import Shell
from tests.support.subscriptions import Simulation, Subscriptions
from tests.support.views import define_entity, in_client
from tests.support.waiting import wait_for

DAY_SECONDS = 86_400
# Short and alone in their columns, so that DuckDB's compression leaves them readable in a file.
KEY, NAME, BAD_DATE = "KEY~7391", "Erika~7391", "2023~391"


@pytest.fixture
def clock(route, tmp_path):
    simulation = Simulation(Subscriptions(route), tmp_path / "simulation")
    simulation.seconds = int(time.time())
    simulation.set()
    return simulation


def pass_days(clock, days):
    clock.seconds += int(days * DAY_SECONDS)
    clock.set()


def holders(spile, text):
    """The kinds of the store's tables that have `text` in a row."""
    store = DuckDatabase(spile.workspace / "store.duckdb")
    return {name.split("_")[0] for name in store.tables() if text in repr(store.query(f'FROM "{name}"'))}


def traces(spile):
    content = spile.stored_bytes()
    return [text for text in (KEY, NAME, BAD_DATE) if text.encode() in content]


def test_deleted_row_leaves_the_tables_with_the_next_jobs_and_the_files_within_a_week(route, clock, tmp_path):
    source, spile = route.source, route.spile
    create_sap_table(source, "KNA1", [CLIENT, DOCUMENT, Field("NAME", "CHAR", 20), Field("BORN", "DATS", 8)])
    source.insert("KNA1", [("100", "other", "other", "20250101")])
    define_entity(source, "Names", "kna1 { key name as Name, count(*) as People } group by name")
    spile.json("service", "add", "feed", "ERP", "KNA1")
    commands = [
        route.command(*in_client("Names")),
        route.command("KNA1", "--table", "polled", "--capture", "compare"),
        ["replicate", "ERP", "KNA1", "--to", f"csv:{tmp_path / 'files'}", "--where", "NAME <> ''"],
        ["service", "run", "feed"],
        route.command("KNA1"),
    ]

    def run(chosen):
        for command in chosen:
            spile.run(*command).assert_done()

    run(commands)
    source.insert("KNA1", [("100", KEY, NAME, BAD_DATE)])
    run(commands[:-1])
    assert holders(spile, NAME) == {"queue", "mirror", "view", "spile", "stream"}
    assert holders(spile, KEY) >= {"ledger", "rejected"}
    source.execute(f"""DELETE FROM "KNA1" WHERE "BELNR" = '{KEY}'""")
    run(commands[:-1])
    assert holders(spile, NAME) == {"queue"}, "a subscription that has not run holds its queue"
    run(commands)
    assert (holders(spile, NAME), holders(spile, BAD_DATE), holders(spile, KEY)) == (set(), set(), {"stream"})
    assert source.log_rows() == 0

    pass_days(clock, 6.9)
    run(commands[:1])
    assert NAME in traces(spile)
    pass_days(clock, 0.2)
    run(commands[:1])
    assert traces(spile) == [KEY], "the last answer tells of the delete"
    assert [row["BELNR"] for row in spile.run("service", "run", "feed", "--recover").json] == [KEY]

    pass_days(clock, 23)
    spile.run("service", "run", "feed", "--recover").assert_failed("over 30 days old")
    assert traces(spile) == []
    source.insert("KNA1", [("100", "new", "new", "20250101")])
    assert [row["BELNR"] for row in spile.run("service", "run", "feed").json] == ["new"]
    assert {spile.json(*command)["objects"][0]["phase"] for command in commands[:3]} == {"delta"}
    spile.json("verify", "Names", "KNA1")


def test_key_in_an_error_leaves_the_catalog_with_the_job_history(route, clock):
    create_items(route.source, 0, id="text PRIMARY KEY")
    route.replicate("items")
    route.source.execute(f"INSERT INTO items (id, quantity) VALUES ('{KEY}', 'many')")
    route.attempt("items").assert_failed(KEY)
    route.source.execute("DELETE FROM items")
    route.replicate("items")
    route.spile.json("compact")
    assert traces(route.spile) == [KEY]
    pass_days(clock, 31)
    route.spile.json("compact")
    assert traces(route.spile) == []


@pytest.fixture
def deleted(route, clock):
    """A row that was in a polled table."""
    create_items(route.source, 1, "people")
    route.source.execute(f"UPDATE people SET name = '{NAME}'")
    route.replicate("people", "--capture", "compare")
    route.source.execute("DELETE FROM people")
    route.replicate("people")
    assert traces(route.spile) == [NAME]


def has_left(spile):
    return NAME.encode() not in (spile.workspace / "store.duckdb").read_bytes()


@pytest.mark.parametrize("occasion", ["command", "week"])
def test_busy_server_makes_room_for_a_compaction(route, clock, deleted, occasion):
    create_items(route.source)
    subscriptions = Subscriptions(route)
    subscriptions.schedule("items", 1)
    web = Server(route.spile)

    def has_applied(rows):
        clock.seconds += 1
        clock.set()
        return web.ask("GET status").ok()["subscriptions"][0]["applied"] > rows

    with constant_writes(route.source):
        wait_for(lambda: has_applied(40), "a delta")
        web.ask("POST compact").ok() if occasion == "command" else pass_days(clock, 7)
        wait_for(lambda: has_left(route.spile), "the compaction")
    wait_for(lambda: has_applied(0) and route.target.rows("items") == route.source.rows("items"), "the next delta")
    web.stop()
    assert set(subscriptions.statuses("items")) <= {"COMPLETED", "CANCELLED"}


def test_compaction_waits_for_a_session_that_uses_the_store(route, deleted):
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "1"
    shell = Shell(route.spile)
    shell.enter("BEGIN;")
    route.spile.run("compact").assert_failed("is using the store")
    shell.enter("COMMIT;")
    route.spile.json("compact")
    shell.close()
    assert traces(route.spile) == []


@pytest.mark.parametrize("action", ["kill", "fail"])
def test_compaction_that_is_cut_off_stops_no_run_and_is_repeated_after_an_hour(route, clock, deleted, action):
    pass_days(clock, 7)
    route.spile.crash("compaction.written", route.command("people"), action=action)
    change_items(route.source, table="people")
    assert "compacting" not in route.attempt("people").assert_done().stderr
    route.assert_equal("people")
    pass_days(clock, 1 / 23)
    assert "compacting" in route.attempt("people").assert_done().stderr
    assert traces(route.spile) == []
