"""A workspace with a damaged file names it and the way out, and that way works."""

import random
import shutil

import pytest

from tests.support.databases import SqliteDatabase
from tests.support.estate import FLOW, Estate, files_in
from tests.support.program import DONE, FAILED
from tests.support.samples import change_items, create_items
from tests.support.views import catch_up, create_orders, post_quantity

DAMAGES = {
    "missing": lambda content: None,
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 3],
    "garbage": lambda content: random.Random(1).randbytes(len(content) or 100),
    "garbage_inside": lambda content: content[: len(content) // 8].ljust(len(content), b"#"),
}
every_damage = pytest.mark.parametrize("damage", DAMAGES)


def spoil(path, damage):
    content = DAMAGES[damage](path.read_bytes())
    path.unlink() if content is None else path.write_bytes(content)


@pytest.fixture
def items(route):
    create_items(route.source)
    route.replicate("items")
    route.spile.json("backup", "backup")
    change_items(route.source)
    route.replicate("items")
    change_items(route.source, 2)


@every_damage
def test_damaged_catalog_is_refused_untouched_and_a_backup_brings_it_back(route, items, damage):
    spoil(route.spile.workspace / "catalog.sqlite", damage)
    before = files_in(route.spile.workspace)
    for command in (["status"], route.command("items"), ["serve", "--listen", "none"], ["backup", "other"]):
        route.spile.run(*command).assert_failed("catalog.sqlite", "spile restore", status=FAILED)
    assert files_in(route.spile.workspace) == before

    route.spile.json("restore", "backup")
    route.spile.json("capture", "adopt", route.source.url)
    route.assert_catches_up("items")


def test_unreadable_record_is_named_and_the_way_without_a_backup_works(route, items, tmp_path):
    SqliteDatabase(route.spile.workspace / "catalog.sqlite").execute("UPDATE records SET json = substr(json, 2)")
    route.attempt("items").assert_failed("catalog.sqlite is damaged", "move the workspace away", "--owner", "--reload")

    route.spile.workspace.rename(tmp_path / "damaged")
    [old] = route.spile.json("capture", "list", route.source.url)["captures"]
    route.spile.json("capture", "remove", route.source.url, "--owner", old["workspace"])
    assert route.source.spile_objects() == []
    route.assert_catches_up("items", "--reload")


@every_damage
@pytest.mark.parametrize("name", ["store.duckdb", "local.duckdb"])
def test_damaged_duckdb_file_is_named_and_made_again_once_it_is_gone(route, name, damage):
    create_orders(route.source)
    local = ["replicate", route.source.url, "EKPO"]
    route.spile.json(*local)
    catch_up(route, "Stamped")
    post_quantity(route.source, 50)
    catch_up(route, "Stamped")
    post_quantity(route.source, 51, order=2)
    path = route.spile.workspace / name
    spoil(path, damage)

    # A crash can leave a new file empty, so that is made again.
    if damage not in ("missing", "empty"):
        # DuckDB does not say which file a bad block is in.
        named = "spile compact" if damage == "garbage_inside" else str(path)
        route.spile.run(*local).assert_failed(named, "move that file away", status=FAILED)
        assert route.spile.run("compact").status == (FAILED if name == "store.duckdb" else DONE)
        path.unlink()
    route.spile.json(*local)
    catch_up(route, "Stamped")
    route.spile.json("verify")


def test_everything_goes_on_without_the_store_but_a_service_which_says_so(route):
    estate = Estate(route)
    estate.change()
    route.replicate("items")
    (route.spile.workspace / "store.duckdb").unlink()
    estate.restart_consumer()
    estate.assert_catches_up()


@pytest.mark.parametrize("damage", ["missing", "truncated", "garbage"])
def test_damaged_key_is_named_and_comes_back_from_a_backup_or_with_the_urls(route, items, damage, tmp_path):
    key = route.spile.workspace / "secret.key"
    spoil(key, damage)
    route.spile.run("verify").assert_failed(str(key), "from a backup", "give the URL again", status=FAILED)
    shutil.copy(tmp_path / "backup/secret.key", key)
    route.spile.json("verify")

    spoil(key, damage)
    assert route.assert_catches_up("items")["phase"] == "delta"
    route.spile.json("verify")


def test_everything_goes_on_without_the_key_once_it_is_defined_again(route):
    estate = Estate(route)
    (route.spile.workspace / "secret.key").unlink()
    estate.change()
    route.spile.run("service", "run", "feed").assert_failed("secret.key")
    route.spile.json("connection", "add", "erp", route.source.url)
    estate.flow.deploy(FLOW, "--reload")
    estate.replicate()
    route.spile.json("service", "drop", "feed")
    route.spile.json("service", "add", "feed", "erp", "items")
    estate.consumed.clear()
    estate.consume()


@pytest.mark.parametrize("damage", ["missing", "truncated", "garbage", "garbage_inside"])
@pytest.mark.parametrize("name", ["catalog.sqlite-wal", "store.duckdb.wal", "local.duckdb.wal"])
def test_damaged_write_ahead_log_of_a_killed_run_loses_no_change(route, name, damage):
    create_items(route.source)
    local = ["replicate", route.source.url, "items"]
    route.spile.json(*local)
    route.replicate("items")
    change_items(route.source)
    route.spile.crash("apply.committed", local)
    spoil(route.spile.workspace / name, damage)

    result = route.spile.run(*local)
    if result.status != DONE and name.startswith("catalog"):
        result.assert_failed("restored", "capture adopt")
        route.spile.json("capture", "adopt", route.source.url)
    elif result.status != DONE:
        result.assert_failed(name.removesuffix(".wal"), "move that file away")
        (route.spile.workspace / name.removesuffix(".wal")).unlink()
    route.spile.json(*local)
    route.assert_catches_up("items")
    assert [each["pending"] for each in route.spile.json("verify")["subscriptions"]] == [0, 0]


def test_the_other_files_may_be_anything(route, items):
    for round_number, damage in enumerate(DAMAGES, start=3):
        for name in ("lock", "socket", "audit.log", "sql_history", "compaction_due", "duckdb.spill", "answers"):
            path = route.spile.workspace / name
            shutil.rmtree(path, ignore_errors=True)
            path.write_bytes(b"1234567890" * 10)
            spoil(path, damage)
        change_items(route.source, round_number)
        assert route.assert_catches_up("items")["phase"] == "delta"
