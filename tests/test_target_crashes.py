"""A kill, an error, a full disk or a lost connection at each durable step loses nothing and repeats nothing."""

import random

import pytest

from tests.soak.traps import FILES, Action, new_board
from tests.support.crash_points import APPLY_POINTS, DRAIN_POINTS, LOAD_POINTS, REPAIR_POINTS, SET_UP_POINTS
from tests.support.marks import contract_ends, contract_sources, ends, from_postgres, to_postgres
from tests.support.program import DONE, FAILED
from tests.support.samples import CHANGES_PER_ROUND, change_items, create_items, insert_item
from tests.support.shell import Shell

DUCKDB_HEADER_BYTES = 12 * 1024
DUCKDB_BLOCK_BYTES = 256 * 1024

every_action = pytest.mark.parametrize("action", ["kill", "fail"])


@pytest.fixture
def capture():
    """With row images, `read` counts every change, so a record that comes twice shows."""
    return "rows"


def assert_round_is_delivered_once(route, disturb):
    """Lets `disturb` break the run that carries one round of changes; the next run brings exactly what is left."""
    create_items(route.source)
    route.replicate("items")
    before = route.target.rows("items")
    change_items(route.source, 1)
    disturb()

    seen = route.target.rows("items")
    assert seen in (before, route.source.rows("items"))
    change_items(route.source, 2)
    report = route.assert_catches_up("items")
    assert (report["phase"], report["read"]) == ("delta", CHANGES_PER_ROUND * (2 if seen == before else 1))
    assert route.source.log_rows() == 0


@contract_ends
@every_action
@pytest.mark.parametrize("point", SET_UP_POINTS + LOAD_POINTS + APPLY_POINTS)
def test_first_run_that_crashes_is_completed_by_the_next(route, point, action):
    create_items(route.source)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "8"
    route.spile.crash(point, route.command("items"), action=action)
    assert route.target.visible_rows("items") in ([], route.source.rows("items"))

    change_items(route.source)
    route.assert_catches_up("items")
    assert len(route.source.logs()) == 1


@contract_sources
@pytest.mark.parametrize("point", [*SET_UP_POINTS, "load.pinned", "load.chunk_written"])
def test_first_run_that_fails_before_any_chunk_is_finished_is_undone(route, point):
    create_items(route.source)
    route.spile.run_with_fault(f"{point}:fail", route.command("items")).assert_failed(status=FAILED)
    assert route.source.spile_objects() == []
    assert route.target.tables() == []
    assert route.spile.subscriptions() == {}


@contract_sources
def test_set_up_that_was_killed_is_cleaned_up_or_listed_by_the_next_run(route):
    create_items(route.source)
    create_items(route.source, table="others")
    route.spile.crash("setup.installed", route.command("items"))
    route.replicate("others")
    route.spile.run("drop", *route.spile.subscriptions()).assert_done()
    assert route.source.spile_objects() == []


@contract_ends
@every_action
@pytest.mark.parametrize("point", [*DRAIN_POINTS, *APPLY_POINTS, "queue.trimmed"])
def test_delta_that_crashes_is_delivered_once(route, point, action):
    assert_round_is_delivered_once(route, lambda: route.spile.crash(point, route.command("items"), action=action))


@contract_sources
@pytest.mark.parametrize("capture", ["keys"])
@pytest.mark.parametrize("point", ["drain.queued", "drain.removed"])
def test_drain_of_keys_that_crashes_is_delivered_once(route, point):
    assert_round_is_delivered_once(route, lambda: route.spile.crash(point, route.command("items")))


@contract_ends
@pytest.mark.parametrize(
    "points",
    [
        ("drain.queued", "drain.recovered"),
        ("drain.removed", "drain.recovered"),
        ("drain.queued", "drain.recovered", "apply.written"),
        ("drain.removed", "apply.written", "apply.committed"),
    ],
    ids="+".join,
)
def test_crash_during_recovery_still_delivers_once(route, points):
    def crash_at_each_point():
        for point in points:
            route.spile.crash(point, route.command("items"))

    assert_round_is_delivered_once(route, crash_at_each_point)


@contract_sources
def test_log_ids_from_before_a_crash_do_not_remove_newer_rows(route):
    create_items(route.source)
    route.replicate("items")
    # An emptied log may hand out the same ids again, so each crash leaves as many new rows as the last one removed.
    for number, point in enumerate(["drain.removed", "drain.queued", "drain.removed", "drain.queued"], start=1):
        change_items(route.source, number)
        route.spile.crash(point, route.command("items"))
    assert route.assert_catches_up("items")["read"] == 4 * CHANGES_PER_ROUND


@contract_ends
@every_action
@pytest.mark.parametrize("point", REPAIR_POINTS + APPLY_POINTS)
def test_repair_that_crashes_is_not_forgotten(route, point, action):
    create_items(route.source)
    route.replicate("items")
    before = route.target.rows("items")
    route.source.drop_triggers("items")
    change_items(route.source, 1)
    route.spile.crash(point, route.command("items"), action=action)
    assert route.target.rows("items") in (before, route.source.rows("items"))

    change_items(route.source, 2)
    route.assert_catches_up("items")


@contract_ends
def test_writes_between_comparing_and_applying_a_repair_are_not_lost(route):
    create_items(route.source)
    route.replicate("items")
    route.source.drop_triggers("items")
    change_items(route.source, 1)
    with route.spile.paused("repair.compared", route.command("items")) as job:
        route.source.execute("DELETE FROM items WHERE id IN (1, 1001)", insert_item(2))
        change_items(route.source, 2)
    job.wait().assert_done()
    route.assert_catches_up("items")


@contract_sources
@every_action
@pytest.mark.parametrize("point", ["drop.recorded", "drop.removed"])
def test_drop_that_crashes_is_completed_by_the_next_run(route, point, action):
    create_items(route.source)
    create_items(route.source, table="others")
    route.replicate("items", "others")
    route.spile.crash(point, ["drop", "items"], action=action)
    change_items(route.source)

    route.assert_catches_up("others")
    assert list(route.spile.subscriptions()) == ["others"]
    assert len(route.source.logs()) == 1


@contract_ends
@pytest.mark.parametrize("phase", ["initial", "delta"])
def test_full_disk_fails_the_job_and_loses_nothing(route, phase):
    route.source.execute("CREATE TABLE notes (id integer PRIMARY KEY, note text)")
    if phase == "delta":
        route.replicate("notes")
    noise = random.Random(1)
    route.source.insert("notes", [(number, noise.randbytes(500).hex()) for number in range(2000)])

    # A disk that has a little more room each time fills up at a later step each time. A size limit, unlike a full disk,
    # also cuts a write over bytes that a file has already, so each one falls between two of DuckDB's blocks.
    statuses = []
    for max_bytes in (0, *(DUCKDB_HEADER_BYTES + blocks * DUCKDB_BLOCK_BYTES for blocks in (0, 1, 2, 6, 12, 24))):
        result = route.spile.run(*route.command("notes"), max_file_bytes=max_bytes)
        assert result.status in (DONE, FAILED), result
        assert len(route.target.visible_rows("notes")) in (0, 2000)
        statuses.append(result.status)
    assert FAILED in statuses
    route.assert_catches_up("notes")


@pytest.mark.parametrize("damaged", ["store", "target"])
def test_duckdb_file_with_a_torn_block_is_named_and_made_again_once_it_is_gone(route, damaged):
    create_items(route.source)
    route.replicate("items")
    route.replicate("items", "--table", "ahead")
    change_items(route.source)
    route.replicate("items", "--table", "ahead")
    path = route.target.path if damaged == "target" else route.spile.workspace / "store.duckdb"
    content = path.read_bytes()
    path.write_bytes(content[:DUCKDB_HEADER_BYTES] + b"torn" * ((len(content) - DUCKDB_HEADER_BYTES) // 4))

    route.attempt("items").assert_failed(str(path), "move that file away", status=FAILED)
    path.unlink()
    route.assert_catches_up("items")


@from_postgres
@to_postgres
@pytest.mark.parametrize("point", ["drain.read", "drain.queued", "drain.removed", "apply.written"])
def test_connections_lost_in_a_delta_deliver_it_once(route, point):
    def end_connections():
        with route.spile.paused(point, route.command("items")) as job:
            route.source.end_connections()
            route.target.end_connections()
        assert job.wait().status in (DONE, FAILED)

    assert_round_is_delivered_once(route, end_connections)


@from_postgres
@to_postgres
def test_server_restarted_during_a_load_loses_nothing(route):
    create_items(route.source, 100)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    with route.spile.paused("load.chunk_written", route.command("items", "--threads", 2), passage=5) as job:
        route.source.server.restart()
    assert job.wait().status in (DONE, FAILED)

    change_items(route.source)
    route.assert_catches_up("items")


@pytest.mark.parametrize("options", [[], ["--reload", "--columns", "name"]], ids=["first", "again"])
def test_duckdb_file_opens_after_a_kill_behind_a_load_that_caught_up(route, options):
    create_items(route.source)
    if options:
        route.replicate("items")
    with route.spile.paused("load.chunk_committed", route.command("items", *options)) as job:
        change_items(route.source)
        job.kill()
    route.spile.crash("apply.committed", route.command("items", *options))
    route.assert_equal("items", columns=["id", "name"])


@ends([("postgres", "postgres"), ("mysql", "mysql")])
def test_lost_reply_to_each_commit_of_a_delta_delivers_it_once(route, tmp_path):
    create_items(route.source, 60)
    route.replicate("items")
    board, environment = new_board(tmp_path / "traps")
    trap, passage = board.traps[0], 0
    while passage == 0 or trap.victim:
        passage += 1
        change_items(route.source, 2 * passage)
        trap.set(Action.LOSE_REPLY, route.source.server.port, passage, only_commits=True)
        assert route.spile.run(*route.command("items"), environment=environment).status in (DONE, FAILED)
        has_arrived = route.target.rows("items") == route.source.rows("items")
        change_items(route.source, 2 * passage + 1)
        report = route.assert_catches_up("items")
        assert (report["phase"], report["read"]) == ("delta", CHANGES_PER_ROUND * (1 if has_arrived else 2))
    assert passage > 2, "the source and the target each commit"


def test_commit_that_met_a_full_disk_leaves_no_text_in_later_rows(spile, tmp_path):
    board, environment = new_board(tmp_path / "traps")
    spile.environment |= environment
    shell = Shell(spile)
    # The temporary table keeps the file open, as other jobs would.
    shell.enter("CREATE TEMP TABLE held (n int); CREATE TABLE notes AS SELECT 'first' AS note;")
    board.traps[0].set(Action.FILL_DISK, FILES, 1)
    assert "No space" in shell.enter("INSERT INTO notes VALUES ('lost');")
    board.traps[0].victim = 0
    assert "start anew" in shell.enter("INSERT INTO notes VALUES ('refused');")
    shell.leave()
    assert spile.sql("INSERT INTO notes VALUES ('second'); FROM notes") == [{"note": "first"}, {"note": "second"}]


def test_drop_that_met_a_full_disk_frees_no_block_of_its_table(route, tmp_path):
    create_items(route.source, 200)
    route.replicate("items")
    board, environment = new_board(tmp_path / "traps")
    route.spile.environment |= environment
    with route.spile.paused("apply.written", route.command("items", "--reload", "--columns", "name")) as job:
        board.traps[0].set(Action.REFUSE_ONE_WRITE, FILES, 1)
    job.wait().assert_failed("No space")
    route.assert_equal("items")
    route.target.execute(*(f"DROP TABLE {table}" for table in route.target.tables()))


@pytest.mark.parametrize("size", [0, 4096, 8192])
def test_duckdb_file_that_was_cut_off_while_it_was_made_is_made_again(route, size):
    create_items(route.source)
    route.target.execute("SELECT 1")
    route.target.path.write_bytes(route.target.path.read_bytes()[:size])
    route.assert_catches_up("items")
