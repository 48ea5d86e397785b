"""Columns added, widened, narrowed or dropped in the source while changes are pending."""

import pytest

from tests.support.marks import database_ends, every_capture, every_end, every_source, every_target, from_postgres
from tests.support.program import FAILED
from tests.support.samples import ITEM_COLUMNS, change_items, create_items


def leave_changes_in_queue_and_log(route):
    change_items(route.source, 1)
    route.spile.crash("apply.written", route.command("items"))
    change_items(route.source, 2)


@every_end
@every_capture
def test_added_column_arrives_with_the_values_of_existing_rows(route):
    create_items(route.source)
    route.replicate("items")
    leave_changes_in_queue_and_log(route)
    route.source.execute(
        "ALTER TABLE items ADD COLUMN colour varchar(10) DEFAULT 'grey'",
        "UPDATE items SET colour = 'red' WHERE id = 10",
    )
    assert route.assert_catches_up("items")["phase"] == "repair"

    route.source.execute("UPDATE items SET colour = 'blue' WHERE id = 11")
    assert route.assert_catches_up("items")["phase"] == "delta"


@database_ends
@pytest.mark.parametrize("point", ["repair.compared", "apply.written"])
def test_added_column_is_filled_even_if_the_first_attempt_crashes(route, point):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("ALTER TABLE items ADD COLUMN colour varchar(10) DEFAULT 'grey'")
    route.spile.crash(point, route.command("items"))
    route.assert_catches_up("items")


@every_end
def test_column_added_while_a_load_is_interrupted_is_filled_in_every_row(route):
    create_items(route.source, 50)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    route.spile.crash("load.chunk_committed", route.command("items", "--threads", 1), passage=2)
    route.source.execute("ALTER TABLE items ADD COLUMN colour varchar(10) DEFAULT 'grey'")
    route.assert_catches_up("items")


@every_end
def test_added_column_reaches_neither_a_projection_nor_the_users_table(route):
    create_items(route.source)
    create_items(route.target, 0, table="own")
    subscriptions = {"narrow": ["id", "name"], "own": list(ITEM_COLUMNS)}
    route.replicate("items", "--table", "narrow", "--columns", "id,name")
    route.replicate("items", "--table", "own")
    route.source.execute("ALTER TABLE items ADD COLUMN colour varchar(10) DEFAULT 'grey'")
    change_items(route.source)

    for table, columns in subscriptions.items():
        route.replicate("items", "--table", table)
        assert route.target.columns(table) == columns
        route.assert_equal("items", table=table, columns=columns)


@from_postgres
@every_target
@every_capture
def test_widened_columns_are_widened_in_the_target(route):
    create_items(route.source, id="integer PRIMARY KEY")
    route.replicate("items")
    leave_changes_in_queue_and_log(route)
    route.source.execute(
        "ALTER TABLE items ALTER plant TYPE varchar(20), ALTER amount TYPE numeric(25,4), ALTER quantity TYPE bigint",
        "UPDATE items SET plant = 'a much longer name', amount = 12345678901234567890.1234, quantity = 5000000000"
        " WHERE id = 10",
    )
    route.assert_catches_up("items")


@from_postgres
@every_target
@every_capture
def test_widened_key_is_widened_in_the_log_and_the_target(route):
    route.source.execute("CREATE TABLE codes (code varchar(2), n smallint, PRIMARY KEY (code, n))")
    route.source.insert("codes", [("a", 1), ("b", 2)])
    route.replicate("codes")
    route.source.execute(
        "DELETE FROM codes WHERE n = 1",
        "ALTER TABLE codes ALTER code TYPE varchar(10), ALTER n TYPE bigint",
        "INSERT INTO codes VALUES ('longer', 5000000000)",
    )
    route.assert_catches_up("codes")


@from_postgres
@pytest.mark.parametrize(
    ("target_kind", "column", "new_type"),
    [("duckdb", "amount", "numeric(13,1)"), ("postgres", "amount", "numeric(9,2)"), ("duckdb", "quantity", "date")],
)
def test_lossy_change_stops_only_the_subscriptions_that_hold_the_column(route, column, new_type):
    create_items(route.source)
    route.replicate("items")
    route.replicate("items", "--table", "narrow", "--columns", "id,name")
    before = route.target.rows("items")
    change_items(route.source)
    route.source.execute(f"ALTER TABLE items ALTER {column} TYPE {new_type} USING NULL")

    route.attempt("items").assert_failed(column, "--reload", status=FAILED)
    assert route.target.rows("items") == before
    route.replicate("items", "--table", "narrow")
    route.assert_equal("items", table="narrow", columns=["id", "name"])
    route.assert_catches_up("items", "--reload")


@pytest.mark.parametrize(("source_kind", "capture"), [("sqlite", "keys"), ("postgres", "keys"), ("postgres", "rows")])
def test_dropped_column_fails_only_the_subscriptions_that_name_it(route):
    create_items(route.source)
    route.replicate("items")
    route.replicate("items", "--table", "naming", "--columns", "id,plant")
    route.replicate("items", "--table", "filtering", "--columns", "id,name", "--where", "plant = '1000'")
    leave_changes_in_queue_and_log(route)
    route.source.execute("ALTER TABLE items DROP COLUMN plant")
    route.source.execute("INSERT INTO items (id) VALUES (100)", "DELETE FROM items WHERE id = 6")

    for table in ("naming", "filtering"):
        route.attempt("items", "--table", table).assert_failed("plant")
    route.assert_catches_up("items")
    assert route.target.rows("items", ["plant"], "id = 9") == [("1000",)]


@every_source
@every_capture
def test_renamed_column_breaks_no_writer_and_arrives_under_its_new_name(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("ALTER TABLE items RENAME COLUMN amount TO price")
    change_items(route.source)
    route.assert_catches_up("items")


@from_postgres
def test_column_dropped_and_added_again_does_not_keep_its_old_values(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("ALTER TABLE items DROP COLUMN quantity", "ALTER TABLE items ADD COLUMN quantity integer")
    route.assert_catches_up("items")


@from_postgres
def test_changed_primary_key_stops_the_subscription_until_it_is_reloaded(route):
    create_items(route.source)
    route.replicate("items")
    before = route.target.rows("items")
    route.source.execute(
        "ALTER TABLE items DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (id, plant)",
        "INSERT INTO items (id, plant) VALUES (1, '9000')",
    )
    route.attempt("items").assert_failed("key")
    assert route.target.rows("items") == before
    route.assert_catches_up("items", "--reload")
