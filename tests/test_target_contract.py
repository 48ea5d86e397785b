"""What every target must do in loads, queues and deltas.

Crashes are in test_target_crashes.py, and tables that the user made in test_target_tables.py.
"""

import shutil
from dataclasses import replace

import pytest

from tests.support.appended import FileFolder
from tests.support.databases import DuckDatabase
from tests.support.lakes import Lake
from tests.support.marks import (
    contract_ends,
    contract_sources,
    contract_targets,
    database_targets,
    every_capture,
    stored_ends,
    table_ends,
    to_postgres,
)
from tests.support.program import FAILED
from tests.support.samples import change_items, create_items, insert_item, numbers

MEBIBYTE = 1024 * 1024


@pytest.fixture
def chunked(route):
    """A load of 100 rows in chunks of 10, one after the other."""
    create_items(route.source, 100)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    return route.command("items", "--threads", 1)


def write_across_chunks(source):
    source.execute(
        insert_item(0),
        insert_item(500),
        "DELETE FROM items WHERE id IN (5, 95)",
        "UPDATE items SET name = 'changed' WHERE id IN (6, 96)",
        "UPDATE items SET id = 600 WHERE id = 7",
        "UPDATE items SET id = -97 WHERE id = 97",
        "UPDATE items SET id = 95 WHERE id = 8",
        "UPDATE items SET id = 5 WHERE id = 98",
    )


@contract_ends
@every_capture
def test_writes_across_chunks_during_a_load_are_in_the_published_table(route, chunked):
    with route.spile.paused("load.chunk_committed", chunked, passage=4) as job:
        write_across_chunks(route.source)
    job.wait().assert_done()
    route.assert_equal("items")


@contract_ends
@every_capture
def test_row_that_only_the_load_saw_is_deleted(route, chunked):
    with route.spile.paused("load.pinned", chunked) as job:
        route.source.execute(insert_item(0))
        job.kill()
    route.spile.crash("load.chunk_committed", chunked, passage=2)
    route.source.execute("DELETE FROM items WHERE id = 0")
    route.assert_catches_up("items")


@contract_sources
@contract_targets
def test_killed_load_shows_nothing_and_resumes_after_its_finished_chunks(route, chunked):
    route.spile.crash("load.chunk_committed", chunked, passage=6)
    assert route.target.visible_rows("items") == []
    assert route.spile.subscriptions()["items"]["state"] == "loading"

    write_across_chunks(route.source)
    report = route.assert_catches_up("items")
    assert report["phase"] == "initial"
    assert 0 < report["scanned"] <= 55


@contract_ends
def test_parallel_load_killed_again_and_again_ends_complete(route):
    create_items(route.source, 300)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    for number, point in enumerate(["load.chunk_committed", "load.chunk_written", "load.chunk_committed"], start=1):
        route.spile.crash(point, route.command("items", "--threads", 4), passage=4)
        change_items(route.source, number)
    route.assert_catches_up("items")


@contract_ends
def test_gap_while_a_load_is_interrupted_does_not_leave_stale_chunks(route, chunked):
    route.spile.crash("load.chunk_committed", chunked, passage=5)
    route.source.drop_triggers("items")
    change_items(route.source)
    route.assert_catches_up("items")


@contract_ends
def test_reload_keeps_the_old_rows_until_it_is_whole(route, chunked):
    route.replicate("items")
    before = route.target.rows("items")
    change_items(route.source)
    route.spile.crash("load.chunk_committed", [*chunked, "--reload"], passage=5)
    assert route.target.rows("items") == before
    assert route.assert_catches_up("items")["phase"] == "initial"


@to_postgres
def test_reader_sees_no_part_of_a_running_load(route, chunked):
    with route.spile.paused("load.chunk_committed", chunked, passage=5) as job:
        assert route.target.visible_rows("items") == []
    job.wait().assert_done()
    route.assert_equal("items")


@contract_ends
@every_capture
def test_subscriber_that_needs_more_columns_joins_while_another_has_a_backlog(route):
    narrow = ("items", "--table", "narrow", "--columns", "id,name")
    create_items(route.source)
    route.replicate(*narrow)
    change_items(route.source, 1)
    route.spile.crash("apply.written", route.command(*narrow))
    change_items(route.source, 2)
    route.assert_catches_up("items")
    change_items(route.source, 3)

    route.assert_catches_up("items")
    route.replicate(*narrow)
    assert route.target.columns("narrow") == ["id", "name"]
    route.assert_equal("items", table="narrow", columns=["id", "name"])


@contract_targets
def test_each_subscription_reads_the_queue_from_its_own_position(route):
    create_items(route.source)
    route.replicate("items")
    route.replicate("items", "--table", "slow")
    for number in (1, 2, 3):
        change_items(route.source, number)
        assert route.assert_catches_up("items")["read"] == 3

    report = route.replicate("items", "--table", "slow")
    assert (report["phase"], report["read"]) == ("delta", 9)
    route.assert_equal("items", table="slow")


@contract_targets
@pytest.mark.usefixtures("capped")
def test_subscription_that_falls_behind_the_queue_limit_is_repaired(route):
    create_items(route.source)
    route.spile.environment["SPILE_MAX_QUEUE_RECORDS"] = "5"
    route.replicate("items")
    route.replicate("items", "--table", "slow")
    for number in (1, 2, 3, 4):
        change_items(route.source, number)
        route.assert_catches_up("items")

    assert route.replicate("items", "--table", "slow")["phase"] == "repair"
    route.assert_equal("items", table="slow")


@contract_ends
@every_capture
def test_rows_enter_and_leave_a_filter(route):
    create_items(route.source)
    route.replicate("items", "--where", "plant = '1000'", "--columns", "id,name")
    route.source.execute(
        "UPDATE items SET plant = '1000' WHERE id = 1",
        "UPDATE items SET plant = '2000' WHERE id = 3",
        "UPDATE items SET plant = NULL WHERE id = 6",
    )
    assert route.replicate("items")["applied"] == 3
    assert route.target.columns("items") == ["id", "name"]
    route.assert_equal("items", columns=["id", "name"], where="plant = '1000'")


@contract_ends
@every_capture
def test_changes_outside_the_filter_or_client_are_not_delivered(route):
    route.source.execute("CREATE TABLE stock (mandt varchar(3), id integer, plant text, PRIMARY KEY (mandt, id))")
    route.source.insert("stock", [(client, n, "AB"[n % 2]) for client in ("100", "200") for n in range(6)])
    route.replicate("stock", "--client", "100", "--where", "plant = 'A'")
    route.source.execute(
        "DELETE FROM stock WHERE mandt = '200' AND id = 0",
        "DELETE FROM stock WHERE mandt = '100' AND id = 1",
        "INSERT INTO stock VALUES ('200', 10, 'A'), ('100', 11, 'B')",
    )
    assert route.replicate("stock")["applied"] == 0
    route.assert_equal("stock", where="mandt = '100' AND plant = 'A'")


@contract_sources
@every_capture
def test_column_that_nothing_needs_does_not_leave_the_source(route):
    create_items(route.source)
    route.replicate("items", "--columns", "id,plant")
    route.source.execute("UPDATE items SET name = 'confidential' WHERE id = 1")
    route.spile.crash("drain.removed", route.command("items"))
    assert b"confidential" not in route.spile.stored_bytes()


def create_orders(source):
    source.execute(
        "CREATE TABLE headers (id bigint PRIMARY KEY)",
        "CREATE TABLE details (id bigint PRIMARY KEY, header bigint, note text)",
    )


def order_counts(target):
    """Headers, lines, and lines without their header, in one snapshot."""
    [counts] = target.query(
        "SELECT (SELECT count(*) FROM headers), count(*),"
        " count(*) - count(headers.id) FROM details LEFT JOIN headers ON headers.id = details.header"
    )
    return counts


@contract_ends
@pytest.mark.parametrize(("point", "counts"), [("apply.written", (0, 0, 0)), ("apply.committed", (1, 1, 0))])
def test_tables_of_one_command_commit_together(route, point, counts):
    create_orders(route.source)
    route.replicate("details", "headers")
    route.source.execute("BEGIN", "INSERT INTO headers VALUES (1)", "INSERT INTO details VALUES (1, 1, '')", "COMMIT")
    route.spile.crash(point, route.command("details", "headers"))
    assert order_counts(route.target) == counts


@contract_ends
def test_tables_of_one_first_load_are_published_at_one_version(route):
    create_orders(route.source)
    route.source.execute("INSERT INTO headers VALUES (1)", "INSERT INTO details VALUES (1, 1, '')")
    with route.spile.paused("load.chunk_committed", route.command("headers", "details", "--threads", 1)) as job:
        route.source.execute(
            "BEGIN", "INSERT INTO headers VALUES (2)", "INSERT INTO details VALUES (2, 2, '')", "COMMIT"
        )
    job.wait().assert_done()
    assert order_counts(route.target) == (2, 2, 0)


@stored_ends
def test_backlog_far_larger_than_memory_is_applied_whole_and_within_bounds(route, tmp_path):
    line_count, note_bytes, limit_megabytes = 200_000, 2000, 96
    create_orders(route.source)
    route.replicate("details", "headers")
    route.source.execute(
        "BEGIN",
        f"INSERT INTO headers SELECT n FROM {numbers(line_count // 100)}",
        f"INSERT INTO details SELECT n, (n + 99 - (n + 99) % 100) / 100, n || '{'x' * note_bytes}'"
        f" FROM {numbers(line_count)}",
        "COMMIT",
    )
    whole = (line_count // 100, line_count, 0)

    route.spile.environment["SPILE_MEMORY_LIMIT_MB"] = str(limit_megabytes)
    with route.spile.paused("apply.written", route.command("details", "headers")) as job:
        peak_bytes = job.peak_memory_bytes()
        # No reader can open a DuckDB file during a job.
        assert isinstance(route.target, DuckDatabase) or order_counts(route.target) == (0, 0, 0)
    # Tables in folders commit one after the other.
    assert isinstance(route.target, (Lake, FileFolder)) or order_counts(route.target) in ((0, 0, 0), whole)
    job.wait().assert_done()

    assert order_counts(route.target) == whole
    assert route.source.log_rows() == 0
    assert peak_bytes < 3 * limit_megabytes * MEBIBYTE < line_count * note_bytes
    shutil.rmtree(tmp_path)  # pytest would keep these large files for several runs.


@table_ends
def test_failing_table_is_left_behind_while_the_others_go_on_and_its_log_is_drained(route):
    create_items(route.source)
    create_items(route.source, table="others")
    create_items(route.target, 0, quantity="smallint")
    route.replicate("items", "others")
    before = route.target.rows("items")
    route.source.execute("UPDATE items SET quantity = 100000 WHERE id = 9")
    change_items(route.source)
    change_items(route.source, table="others")

    result = route.attempt("items", "others").assert_failed("quantity", status=FAILED)
    assert {entry["name"] for entry in result.json["objects"] if entry.get("error")} == {"items"}
    assert route.target.rows("items") == before
    route.assert_equal("others")
    assert route.source.log_rows() == 0


@table_ends
def test_dropped_target_table_is_loaded_again(route):
    create_items(route.source)
    route.replicate("items")
    route.target.execute("DROP TABLE items")
    assert route.assert_catches_up("items")["phase"] == "initial"


def test_deleted_duckdb_file_is_loaded_again(route):
    create_items(route.source)
    route.replicate("items")
    route.target.path.unlink()
    assert route.assert_catches_up("items")["phase"] == "initial"


@table_ends
@pytest.mark.parametrize("statement", ["TRUNCATE items", "DELETE FROM items"])
def test_emptied_target_table_is_repaired(route, statement):
    create_items(route.source)
    route.replicate("items")
    route.target.execute(statement)
    change_items(route.source)
    assert route.assert_catches_up("items")["phase"] == "repair"


@stored_ends
def test_target_restored_from_a_backup_is_repaired(route):
    create_items(route.source)
    route.replicate("items")
    backup = route.target.copy()
    change_items(route.source, 1)
    route.replicate("items")
    route.target.restore(backup)
    assert route.assert_catches_up("items")["phase"] == "repair"

    change_items(route.source, 2)
    assert route.assert_catches_up("items")["phase"] == "delta"


def applied_by_simultaneous_runs(route):
    jobs = [route.start("items") for _ in range(3)]
    return sorted(job.wait().assert_done().json["objects"][0]["applied"] for job in jobs)


@contract_ends
def test_several_runs_of_one_subscription_at_once_apply_each_change_once(route):
    create_items(route.source, 50)
    assert applied_by_simultaneous_runs(route) == [0, 0, 50]
    change_items(route.source)
    assert applied_by_simultaneous_runs(route) == [0, 0, 3]
    route.assert_equal("items")


@contract_targets
def test_table_that_another_workspace_fills_is_not_taken_over(route):
    create_items(route.source)
    route.replicate("items")
    objects = route.source.spile_objects()
    replace(route, spile=route.spile.with_workspace("other")).attempt("items").assert_failed("items", "hint:")

    assert route.source.spile_objects() == objects
    change_items(route.source)
    assert route.assert_catches_up("items")["phase"] == "delta"


@database_targets
def test_table_in_a_named_schema_with_awkward_names_is_filled(route):
    create_items(route.source)
    route.target.execute('CREATE SCHEMA "Raw Data"')
    for number in (1, 2):
        change_items(route.source, number)
        route.replicate("items", "--table", "Raw Data./BIC/it's")
    assert route.target.query('SELECT * FROM "Raw Data"."/BIC/it\'s" ORDER BY id') == route.source.rows("items")
