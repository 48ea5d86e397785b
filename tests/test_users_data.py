"""What is the user's in a target, or in a source, stays whatever Spile is asked."""

import pytest

from tests.support.marks import every_end, every_target, from_postgres, to_postgres
from tests.support.route import Route
from tests.support.samples import change_items, create_items
from tests.support.subscriptions import Subscriptions, alter
from tests.support.waiting import wait_for

OWN_TABLE = ("DROP TABLE items", "CREATE TABLE items (id bigint, mine text)", "INSERT INTO items VALUES (99, 'mine')")


@pytest.fixture(autouse=True)
def items(source):
    create_items(source)


@every_target
def test_a_table_that_has_taken_the_targets_name_is_not_repaired(route, target):
    route.replicate("items")
    target.execute(*OWN_TABLE)
    route.attempt("items").assert_failed("did not write")
    assert target.rows("items") == [(99, "mine")]


@every_target
def test_queue_after_reset_replaces_only_the_rows_that_it_wrote(route, target):
    sql = Subscriptions(route)
    sql.add_virtual_table("items")
    sql.load("items")
    sql.run(alter("items", "RESET"))
    assert route.spile.subscriptions()["items"]["state"] == "created"
    target.execute(*OWN_TABLE)
    sql.attempt(alter("items", "QUEUE")).assert_failed("did not write", "TRUNCATE")
    assert target.rows("items") == [(99, "mine")]


@to_postgres
def test_a_reload_with_other_columns_keeps_the_users_column_index_and_view(route, target):
    route.replicate("items", "--columns", "name,plant")
    target.execute(
        "ALTER TABLE items ADD note text",
        "CREATE INDEX mine ON items (name)",
        "CREATE VIEW v AS SELECT name FROM items",
    )
    route.replicate("items", "--columns", "name,quantity", "--reload")

    assert target.columns("items") == ["id", "name", "note", "quantity"]
    assert target.value("SELECT count(*) FROM v, pg_indexes WHERE indexname = 'mine'") == 20
    route.assert_equal("items", columns=["id", "name", "quantity"])


@every_target
def test_a_new_source_column_does_not_overwrite_the_users_column_of_that_name(route, source, target):
    route.replicate("items")
    target.execute("ALTER TABLE items ADD note text", "UPDATE items SET note = 'mine'")
    source.execute("ALTER TABLE items ADD note text")
    route.attempt("items").assert_failed("note", "did not make")
    assert target.query("SELECT DISTINCT note FROM items") == [("mine",)]


@from_postgres
def test_a_view_is_not_written_to_a_table_that_it_reads(spile, source, tmp_path):
    (tmp_path / "v.ddls.asddls").write_text("define view entity V as select from items { key id, name } where id = 1")
    before = source.rows("items")
    Route(spile, source, source).attempt("V", "--cds", tmp_path, "--table", "items", "--reload").assert_failed("itself")
    assert (source.rows("items"), source.spile_objects()) == (before, [])


@every_end
def test_a_client_that_cannot_be_told_is_not_passed_over(route, source):
    source.execute("CREATE TABLE orders (id integer PRIMARY KEY, mandt varchar(3))")
    route.attempt("orders", "--client", "100").assert_failed("mandt", "--where")


@from_postgres
def test_writers_outlive_a_widened_key_and_recover_from_a_renamed_one(route, source):
    route.replicate("items")
    source.execute("ALTER TABLE items ALTER id TYPE numeric(25)", "INSERT INTO items (id) VALUES (1e22)")
    route.assert_catches_up("items")

    source.execute("ALTER TABLE items RENAME id TO number")
    route.attempt("items").assert_failed("key")
    source.execute("INSERT INTO items (number) VALUES (0)")
    route.assert_catches_up("items", "--reload")


def test_a_newer_sqlite_trigger_that_hides_writes_and_swapped_names_are_noticed(route, source):
    route.replicate("items")
    source.execute("CREATE TRIGGER quiet AFTER UPDATE ON items BEGIN SELECT raise(IGNORE); END")
    for quantity in (1, 2):
        source.execute(f"UPDATE items SET quantity = {quantity}")
        route.assert_catches_up("items")

    source.execute(
        "CREATE TABLE pairs (id integer PRIMARY KEY, a text, b text)", "INSERT INTO pairs VALUES (1, 'a', 'b')"
    )
    route.replicate("pairs")
    source.execute(*(f"ALTER TABLE pairs RENAME {old} TO {new}" for old, new in ("ax", "ba", "xb")))
    route.assert_catches_up("pairs")


@from_postgres
@to_postgres
def test_a_target_type_that_would_round_an_array_is_refused(route, source, target):
    source.execute("CREATE TABLE lists (id integer PRIMARY KEY, amounts numeric[])")
    target.execute("CREATE TABLE lists (id integer PRIMARY KEY, amounts numeric(5,2)[])")
    route.attempt("lists").assert_failed("amounts", "numeric(5,2)[]")


@to_postgres
def test_a_deferred_constraint_holds_up_only_its_own_table(route, source, target):
    create_items(source, table="others")
    target.execute("CREATE TABLE items (id bigint PRIMARY KEY, name text UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    route.replicate("items", "others")
    source.execute("UPDATE items SET name = 'same'")
    change_items(source, table="others")
    route.attempt("items", "others").assert_failed("items", "duplicate key")
    route.assert_equal("others")


def test_follow_ends_when_its_subscription_is_dropped(route, source):
    route.replicate("items")
    change_items(source)
    follower = route.start("items", "--follow", "--interval", "0.05")
    wait_for(lambda: source.log_rows() == 0, "the first round")
    route.spile.json("drop", "items")
    follower.wait().assert_done()
    assert source.spile_objects() == []


def test_a_misplaced_url_is_not_shown_and_a_missing_workspace_does_not_pass(route):
    result = route.spile.run("replicate", route.source.url, "items", "postgresql://bob:s3cret@127.0.0.1/x")
    assert "s3cret" not in result.assert_failed("--to").stderr
    route.spile.run("verify").assert_failed("no workspace")
