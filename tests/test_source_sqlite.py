"""Capture cases that only SQLite can produce."""

import pytest

from tests.support.marks import every_capture, every_target
from tests.support.program import FAILED
from tests.support.samples import change_items, constant_writes, create_items, insert_item


@every_target
@every_capture
@pytest.mark.parametrize(("collation", "new_key"), [("NOCASE", "A"), ("RTRIM", "a ")])
def test_key_changed_to_one_that_its_collation_calls_equal_replaces_the_row(route, collation, new_key):
    route.source.execute(f"CREATE TABLE words (word TEXT COLLATE {collation} PRIMARY KEY, n INTEGER)")
    route.source.insert("words", [("a", 1), ("b", 2)])
    route.replicate("words")
    route.source.execute(f"UPDATE words SET word = '{new_key}' WHERE n = 1")
    route.replicate("words")
    assert route.target.rows("words") == [(new_key, 1), ("b", 2)]


@every_capture
def test_replace_through_a_case_insensitive_key_removes_the_old_spelling(route):
    route.source.execute("CREATE TABLE words (word TEXT COLLATE NOCASE PRIMARY KEY, n INTEGER)")
    route.source.insert("words", [("a", 1)])
    route.replicate("words")
    route.source.execute("INSERT OR REPLACE INTO words VALUES ('A', 2)")
    route.replicate("words")
    assert route.target.rows("words") == [("A", 2)]


def test_chunks_of_a_case_insensitive_key_cover_every_row_once(route):
    route.source.execute("CREATE TABLE words (word TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID")
    route.source.insert("words", [(word,) for word in "aBcDeFgH_[zY"])
    route.spile.environment["SPILE_CHUNK_ROWS"] = "2"
    route.assert_catches_up("words")
    route.spile.run("verify").assert_done()


@every_capture
@pytest.mark.parametrize(
    ("definition", "statement"),
    [
        ("TEXT UNIQUE", "INSERT OR REPLACE INTO items (id, name) VALUES (100, 'item 1')"),
        ("TEXT UNIQUE", "INSERT OR REPLACE INTO items (id, name) VALUES (2, 'item 1')"),
        ("TEXT UNIQUE", "UPDATE OR REPLACE items SET name = 'item 1' WHERE id = 2"),
        ("TEXT UNIQUE", "UPDATE OR REPLACE items SET id = 1 WHERE id = 2"),
        ("TEXT UNIQUE ON CONFLICT REPLACE", "INSERT INTO items (id, name) VALUES (100, 'item 1')"),
        ("TEXT COLLATE NOCASE UNIQUE", "REPLACE INTO items (id, name) VALUES (100, 'ITEM 1')"),
    ],
    ids=["insert", "two_victims", "update", "update_of_key", "declared", "nocase"],
)
def test_row_removed_by_replace_is_deleted_in_the_target(route, definition, statement):
    create_items(route.source, name=definition)
    route.replicate("items")
    route.source.execute(statement)
    assert route.assert_catches_up("items")["phase"] == "delta"


@every_capture
def test_row_removed_by_replace_through_its_rowid_is_deleted_in_the_target(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("INSERT OR REPLACE INTO items (rowid, id) SELECT rowid, 100 FROM items WHERE id = 1")
    route.assert_catches_up("items")


@every_capture
def test_row_that_wins_a_conflict_stays_in_the_target(route):
    create_items(route.source, name="TEXT UNIQUE")
    route.replicate("items")
    route.source.execute(
        "INSERT OR IGNORE INTO items (id, name) VALUES (100, 'item 1')",
        "UPDATE OR IGNORE items SET name = 'item 2' WHERE id = 3",
        "INSERT INTO items (id, name) VALUES (101, 'item 4') ON CONFLICT DO NOTHING",
    )
    route.assert_catches_up("items")


def test_replace_through_a_unique_index_made_after_the_capture_is_noticed(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("CREATE UNIQUE INDEX by_name ON items (name)")
    for number in (1, 2):
        route.source.execute(f"REPLACE INTO items (id, name) VALUES ({100 + number}, 'item {number}')")
        route.assert_catches_up("items")


@pytest.mark.parametrize("index", ["(lower(name))", "(name) WHERE quantity > 0"], ids=["expression", "partial"])
def test_unique_index_that_triggers_cannot_follow_refuses_the_table(route, index):
    create_items(route.source)
    route.source.execute(f"CREATE UNIQUE INDEX odd_index ON items {index}")
    route.attempt("items").assert_failed("odd_index", "hint:")
    assert route.source.spile_objects() == []


@every_capture
def test_key_that_sqlite_chooses_is_captured(route):
    create_items(route.source, id="INTEGER PRIMARY KEY")
    route.replicate("items")
    with route.source.connect() as connection:
        assert connection.execute("INSERT INTO items (name) VALUES ('automatic')").lastrowid == 21
    route.assert_catches_up("items")


@every_capture
def test_change_made_by_the_users_own_trigger_is_delivered_last(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute(
        "CREATE TRIGGER stamp AFTER INSERT ON items BEGIN UPDATE items SET name = 'stamped' WHERE id = NEW.id; END",
        insert_item(100),
    )
    route.assert_catches_up("items")


def test_vacuum_between_a_crash_and_the_next_run_loses_nothing(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source, 1)
    route.spile.crash("drain.queued", route.command("items"))
    change_items(route.source, 2)
    route.source.execute("VACUUM")
    route.assert_catches_up("items")


def test_write_ahead_log_mode_under_constant_writes_loses_nothing(route):
    route.source.execute("PRAGMA journal_mode = WAL")
    create_items(route.source)
    with constant_writes(route.source):
        for _ in range(3):
            route.replicate("items")
    route.assert_catches_up("items")
    assert route.source.value("PRAGMA journal_mode") == "wal"


def test_open_transaction_is_not_read_and_arrives_after_its_commit(route):
    route.source.execute("PRAGMA journal_mode = WAL")
    create_items(route.source)
    route.replicate("items")
    with route.source.transaction(insert_item(100)):
        assert route.assert_catches_up("items")["read"] == 0
    assert route.assert_catches_up("items")["read"] == 1


def test_set_up_waits_for_an_open_transaction(route):
    create_items(route.source)
    with (
        route.source.transaction(insert_item(100)),
        route.spile.paused("setup.recorded", route.command("items")) as job,
    ):
        pass
    job.wait().assert_done()
    route.assert_equal("items")


def test_set_up_gives_up_on_a_database_that_stays_locked(route):
    create_items(route.source)
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "1"
    with route.source.transaction(insert_item(100)):
        route.attempt("items").assert_failed("lock", status=FAILED)
    assert route.source.spile_objects() == []
    route.assert_catches_up("items")
