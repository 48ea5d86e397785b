"""Commands that take a while: following, cancelling, limiting the rate, and sharing a workspace or a file."""

import os
import time

import pytest

from tests.support.databases import DuckDatabase, SqliteDatabase
from tests.support.marks import every_end, every_source, from_postgres, to_postgres
from tests.support.program import FAILED, WRONG_USAGE
from tests.support.route import Route
from tests.support.samples import change_items, create_items, insert_item
from tests.support.waiting import wait_for

FOLLOW = ("items", "--follow", "--interval", "0.05")


def wait_until_equal(route, follower):
    def is_equal():
        assert follower.running, follower.wait()
        return route.target.visible_rows("items") == route.source.rows("items")

    wait_for(is_equal, "the target to equal the source")


def start_following(route):
    create_items(route.source)
    with route.spile.paused("apply.committed", route.command(*FOLLOW)) as follower:
        return follower


@every_end
def test_follow_delivers_changes_until_it_is_interrupted(route):
    follower = start_following(route)
    for number in (1, 2):
        change_items(route.source, number)
        wait_until_equal(route, follower)
    follower.interrupt().assert_done()


@from_postgres
@to_postgres
def test_follow_outlives_a_restart_of_the_server(route):
    follower = start_following(route)
    route.source.server.restart()
    change_items(route.source)
    wait_until_equal(route, follower)
    follower.interrupt().assert_done()


@every_end
def test_interrupted_load_is_cancelled_and_the_next_run_completes_it(route):
    create_items(route.source, 2000)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "100"
    slow_load = route.command("items", "--max-rows-per-second", 200)
    with route.spile.paused("load.chunk_committed", slow_load) as job:
        pass
    job.interrupt().assert_failed("cancelled", status=FAILED)
    assert route.target.visible_rows("items") == []
    route.assert_catches_up("items")


@from_postgres
def test_interrupt_ends_a_wait_for_a_lock_and_leaves_nothing_behind(route):
    create_items(route.source)
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "3600"
    with route.source.transaction(insert_item(100)):
        job = route.start("items")
        route.source.wait_for_blocked_statement()
        job.interrupt().assert_failed("cancelled", status=FAILED)
    assert route.source.spile_objects() == []


@every_source
@pytest.mark.usefixtures("capped")
def test_rate_limit_holds_for_all_threads_together(route):
    create_items(route.source, 1000)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "50"
    started = time.monotonic()
    route.replicate("items", "--max-rows-per-second", 800, "--threads", 4)
    # Only a lower bound, which a slow machine cannot break.
    assert time.monotonic() - started >= 1
    route.assert_equal("items")


def test_owner_serves_other_commands_with_their_own_folder_and_environment(route, tmp_path):
    follower = start_following(route)
    visitor = route.spile.with_workspace("elsewhere/unused")
    visitor.environment |= {"SPILE_WORKSPACE": str(route.spile.workspace), "STOCK_FILE": "stock.sqlite"}
    assert list(visitor.subscriptions()) == ["items"]

    folder = tmp_path / "elsewhere"
    other = Route(visitor, SqliteDatabase(folder / "stock.sqlite"), DuckDatabase(folder / "copy.duckdb"))
    create_items(other.source, table="stock")
    visitor.run("replicate", "sqlite:${STOCK_FILE}", "stock", "--to", "duckdb:copy.duckdb").assert_done()
    other.assert_equal("stock")
    assert visitor.sql("SELECT 42 AS answer") == [{"answer": 42}]
    visitor.run("verify").assert_done()
    visitor.run("drop", "nothing").assert_failed("nothing", status=WRONG_USAGE)

    change_items(route.source)
    wait_until_equal(route, follower)
    follower.interrupt().assert_done()


def test_status_answers_while_a_load_is_running(route):
    create_items(route.source)
    with route.spile.paused("load.chunk_written", route.command("items")) as job:
        assert route.spile.subscriptions()["items"]["state"] == "loading"
    job.wait().assert_done()


def test_workspace_with_a_path_too_long_for_a_socket_address_is_shared_all_the_same(route):
    deep = Route(route.spile.with_workspace("deep/" * 30 + "workspace"), route.source, route.target)
    follower = start_following(deep)
    assert list(deep.spile.subscriptions()) == ["items"]
    follower.interrupt().assert_done()


def test_interrupting_a_client_cancels_its_job_and_spares_the_owner(route, tmp_path):
    follower = start_following(route)
    slow = Route(route.spile, SqliteDatabase(tmp_path / "slow.sqlite"), DuckDatabase(tmp_path / "slow.duckdb"))
    create_items(slow.source, 5000, "stock")
    client = slow.start("stock", "--max-rows-per-second", 10)
    wait_for(slow.source.logs, "the client's set-up")
    client.interrupt().assert_failed("cancelled", status=FAILED)

    change_items(route.source)
    wait_until_equal(route, follower)
    follower.interrupt().assert_done()


def test_killed_owner_leaves_no_lock_or_socket_in_the_way(route):
    start_following(route).kill()
    change_items(route.source)
    route.assert_catches_up("items")


@pytest.fixture
def change_pending(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)


@pytest.mark.usefixtures("change_pending")
def test_duckdb_file_that_another_program_keeps_open_fails_the_job_and_names_it(route):
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "1"
    with route.target.connect():
        route.attempt("items").assert_failed("target.duckdb", str(os.getpid()), status=FAILED)
    assert route.source.log_rows() == 0
    route.assert_catches_up("items")


@pytest.mark.usefixtures("change_pending")
def test_duckdb_file_that_another_program_lets_go_is_waited_for(route):
    with route.target.connect():
        job = route.start("items")
        time.sleep(0.5)
        assert job.running
    job.wait().assert_done()
    route.assert_equal("items")
