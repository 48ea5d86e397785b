"""`spile backup` and `spile restore`, also while `spile serve` runs."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from tests.support.databases import DuckDatabase
from tests.support.estate import Estate, files_in
from tests.support.marks import contract_ends
from tests.support.program import FAILED
from tests.support.samples import change_items, constant_writes, create_items
from tests.support.server import Server
from tests.support.shell import Shell
from tests.support.statements import rows, script, virtual_items
from tests.support.subscriptions import Subscriptions, alter
from tests.support.waiting import wait_for


@pytest.fixture
def backup(route, tmp_path):
    """Of a workspace that has replicated one change since."""
    create_items(route.source)
    route.replicate("items")
    route.spile.json("backup", "backup")
    change_items(route.source)
    route.replicate("items")
    return tmp_path / "backup"


def assert_stops_and_is_repaired(route):
    change_items(route.source, 2)
    route.attempt("items").assert_failed("capture adopt", status=FAILED)
    route.spile.json("capture", "adopt", route.source.url)
    assert route.assert_catches_up("items")["phase"] == "repair"
    change_items(route.source, 3)
    assert route.assert_catches_up("items")["phase"] == "delta"


@contract_ends
def test_restored_workspace_stops_until_adopted_and_loses_no_change(route, backup):
    route.spile.run("restore", backup).assert_done()
    assert_stops_and_is_repaired(route)


def test_everything_in_a_workspace_comes_back_and_the_replaced_files_are_kept(route, tmp_path):
    estate = Estate(route)
    estate.change()
    route.replicate("items")
    route.spile.json("backup", "backup")
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o700
    script(route.spile, "INSERT INTO mine VALUES ('later')").assert_done()
    estate.change()
    estate.assert_catches_up()
    estate.change()

    replaced = route.spile.json("restore", "backup")["replaced"]
    assert estate.local.rows("mine") == [("my row",)]
    assert DuckDatabase(tmp_path / replaced / "local.duckdb").rows("mine") == [("later",), ("my row",)]
    for run in estate.runs():
        run.assert_failed("restored", "capture adopt")
    estate.adopt()
    estate.restart_consumer()
    assert estate.assert_catches_up() == {"repair"}
    estate.change()
    assert estate.assert_catches_up() == {"delta"}


def test_backup_and_restore_work_while_serving_under_constant_writes(route, tmp_path):
    create_items(route.source)
    Subscriptions(route).schedule("items", 0.05)
    web = Server(route.spile)

    def state():
        return web.ask("GET status").ok()["subscriptions"][0]

    def wait_for_a_job():
        applied = state()["applied"]
        wait_for(lambda: state()["applied"] > applied, "a job")

    with constant_writes(route.source):
        wait_for_a_job()
        web.ask("POST backup", {"folder": str(tmp_path / "first")}).ok()
        route.spile.json("backup", "second")
        wait_for_a_job()
        wait_for_a_job()
        route.spile.json("restore", "second")
        wait_for(lambda: "restored" in (state()["last_error"] or ""), "the schedule to stop")
        route.spile.json("capture", "adopt", "ERP")
        wait_for_a_job()
    wait_for(lambda: route.target.rows("items") == route.source.rows("items"), "the target to catch up")
    web.stop()


def test_backup_is_of_one_moment_while_jobs_go_on(route, tmp_path):
    create_items(route.source)
    replicate = ["replicate", route.source.url, "items"]
    route.spile.json(*replicate)
    route.replicate("items")
    change_items(route.source)
    route.spile.json(*replicate)
    before = route.source.rows("items")
    with route.spile.paused("backup.pinned", ["backup", "backup"]) as backup:
        change_items(route.source, 2)
        route.spile.json(*replicate)
        route.assert_catches_up("items")
    backup.wait().assert_done()
    assert DuckDatabase(tmp_path / "backup/local.duckdb").rows("items") == before
    store = DuckDatabase(tmp_path / "backup/store.duckdb")
    assert [len(store.rows(name)) for name in store.tables() if name.startswith("queue_")] == [3]


def test_own_tables_keep_their_keys_sequences_macros_and_views(spile, source):
    create_items(source)
    script(
        spile,
        virtual_items(source) + "CREATE SEQUENCE ids; CREATE SCHEMA s; CREATE MACRO twice(x) AS 2 * x;"
        "CREATE TABLE z (id INTEGER PRIMARY KEY DEFAULT nextval('ids'), double AS (2 * id));"
        "CREATE TABLE a (z INTEGER REFERENCES z (id)); INSERT INTO z DEFAULT VALUES; INSERT INTO a VALUES (1);"
        "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE empty (m mood, n AS (1)); CREATE INDEX by_z ON a (z);"
        "CREATE VIEW s.remote AS FROM V_ITEMS",
    ).assert_done()
    spile.json("backup", "backup")
    spile.json("restore", "backup")
    script(spile, "INSERT INTO a VALUES (2)").assert_failed("foreign key")
    script(spile, "INSERT INTO z DEFAULT VALUES").assert_done()
    assert rows(spile, "SELECT twice(max(double)), (SELECT count(*) FROM s.remote) FROM z") == [(8, 20)]
    tree = "CREATE TABLE tree (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES tree (id));"
    script(spile, tree + "INSERT INTO tree VALUES (1, NULL); INSERT INTO tree VALUES (2, 1)").assert_done()
    spile.run("backup", "other").assert_failed("tree", "another file")


def test_backup_is_restored_in_another_place(route, backup):
    moved = replace(route, spile=route.spile.with_workspace("new/place"))
    assert moved.spile.json("restore", backup)["replaced"] is None
    assert_stops_and_is_repaired(moved)
    route.attempt("items").assert_failed("capture adopt")


def test_polled_row_that_changed_and_changed_back_is_not_lost_to_a_restore(route):
    """No marker tells of the restore, and the restored rows equal the source's."""
    create_items(route.source, 2)
    route.spile.json("service", "add", "feed", route.source.url, "items", "--capture", "compare")
    route.spile.run("service", "run", "feed").assert_done()
    route.spile.json("backup", "backup")
    route.source.execute("UPDATE items SET quantity = -quantity")
    assert len(route.spile.run("service", "run", "feed").json) == 2
    route.source.execute("UPDATE items SET quantity = -quantity")
    route.spile.json("restore", "backup")
    route.spile.run("service", "run", "feed").assert_failed("fell behind")


def test_change_sequence_does_not_go_back_after_a_restore(route):
    create_items(route.source)
    subscriptions = Subscriptions(route)
    subscriptions.run("DROP REMOTE SOURCE ERP")
    settings = f"'url={route.source.url};capture=compare'"
    subscriptions.run(f"CREATE REMOTE SOURCE ERP ADAPTER sqlite CONFIGURATION {settings}")
    subscriptions.add_virtual_table("items")
    subscriptions.load(
        "items", clauses="CHANGE TYPE COLUMN kind CHANGE TIME COLUMN moment CHANGE SEQUENCE COLUMN sequence UPSERT"
    )
    route.spile.json("backup", "backup")
    for round_number in range(1, 5):
        if round_number == 4:
            route.spile.json("restore", "backup")
        change_items(route.source, round_number)
        subscriptions.run(alter("items", "DELTA LOAD"))
    assert route.source.spile_objects() == []
    sequences = [sequence for _, sequence in route.target.rows("items", ["id", "sequence"], "id > 1000")]
    assert len(sequences) == 4 and sequences == sorted(set(sequences))


def test_odp_provider_is_followed_on_after_a_restore(orders):
    orders.replicate()
    orders.spile.json("backup", "backup")
    orders.change()
    orders.replicate()
    orders.change()
    orders.spile.json("restore", "backup")
    orders.spile.json("capture", "adopt", orders.gateway.url())
    assert orders.replicate()["phase"] == "repair"
    orders.change()
    assert orders.replicate()["phase"] == "delta"


@pytest.mark.parametrize("passage", [1, 2, 4])
def test_restore_that_was_killed_half_way_is_finished_by_the_next_command(route, backup, passage):
    route.spile.crash("restore.moved", ["restore", backup], passage=passage)
    assert_stops_and_is_repaired(route)


def test_restore_that_was_killed_earlier_changes_nothing_and_stops_no_server(route, backup):
    route.spile.crash("restore.copied", ["restore", backup])
    web = Server(route.spile)
    change_items(route.source, 2)
    assert route.assert_catches_up("items")["phase"] == "delta"
    route.spile.json("restore", backup)
    web.stop()
    assert web.process.wait().stderr.count("running the schedules") <= 2


def test_backup_that_is_damaged_unfinished_or_newer_is_refused_and_the_workspace_stays(route, backup, tmp_path):
    newer = json.dumps({"format": 2}).encode()
    before = files_in(route.spile.workspace)
    for name, content, words in [
        ("store.duckdb", (backup / "store.duckdb").read_bytes()[:-1], "has changed"),
        ("secret.key", None, "is missing"),
        ("backup.json", None, "no finished backup"),
        ("backup.json", b'{"format": "x"', "no finished backup"),
        ("backup.json", newer, "newer Spile"),
    ]:
        spoilt = shutil.copytree(backup, tmp_path / "spoilt", dirs_exist_ok=True)
        (spoilt / name).write_bytes(content) if content else (spoilt / name).unlink()
        route.spile.run("restore", spoilt).assert_failed(words, status=FAILED)
        assert files_in(route.spile.workspace) == before


def test_restore_gives_up_while_a_shell_holds_the_workspace(route, backup):
    shell = Shell(route.spile)
    shell.enter("SELECT 1;")
    route.spile.run("restore", backup, environment={"SPILE_LOCK_WAIT_SECONDS": "1"}).assert_failed("still using")
    shell.close()
    assert route.assert_catches_up("items")["phase"] == "delta"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_does_not_restore_another_users_workspace(route, backup):
    os.chown(route.spile.workspace, 12345, 12345)
    route.spile.run("restore", backup).assert_failed("another user")


def test_backup_overwrites_nothing_and_leaves_nothing_when_it_fails(route, backup, tmp_path):
    before = files_in(backup)
    route.spile.run("backup", backup).assert_failed("not empty")
    route.spile.run("backup", backup / "backup.json").assert_failed("not empty")
    route.spile.run("restore", backup, "-w", backup).assert_failed("the backup itself")
    assert files_in(backup) == before
    route.spile.run("backup", "other", "-w", "mistyped").assert_failed("no workspace")
    route.spile.run_with_fault("backup.pinned:fail", ["backup", "other"]).assert_failed()
    assert files_in(tmp_path / "other") == {}


def test_backup_onto_a_full_disk_fails_and_harms_nothing(route, backup, tmp_path):
    route.spile.run("backup", "other", max_file_bytes=40_000).assert_failed("disk space")
    assert files_in(tmp_path / "other") == {}
    change_items(route.source, 2)
    assert route.assert_catches_up("items")["phase"] == "delta"
