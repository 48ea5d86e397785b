"""Filling a table that the user made: nothing of theirs is destroyed, and no value is cut or rounded."""

from decimal import Decimal

import pytest

from tests.support.databases import CASE_INSENSITIVE_COLLATION
from tests.support.marks import database_targets, every_capture, every_target, to_postgres
from tests.support.program import DONE, FAILED
from tests.support.samples import change_items, create_items, item


@every_target
def test_columns_match_by_name_and_extra_ones_keep_their_values(route):
    create_items(route.source, 3)
    route.target.execute(
        """CREATE TABLE items (remark text DEFAULT 'none', "QUANTITY" bigint, "Id" integer PRIMARY KEY)"""
    )
    route.replicate("items")
    route.target.execute("""UPDATE items SET remark = 'checked' WHERE "Id" = 1""")
    change_items(route.source)
    route.replicate("items")

    assert route.target.columns("items") == ["remark", "QUANTITY", "Id"]
    assert route.target.rows("items") == [("checked", -1, 1), ("none", 1, 1001), ("none", 30, 3)]


@every_target
def test_table_without_a_primary_key_gets_each_row_once(route):
    create_items(route.source)
    create_items(route.target, 0, id="bigint")
    route.replicate("items")
    change_items(route.source)
    route.assert_catches_up("items")


@every_target
def test_table_that_lacks_a_key_column_is_refused(route):
    create_items(route.source)
    route.target.execute("CREATE TABLE items (name text, plant text)")
    route.attempt("items").assert_failed("id", "key")
    assert route.source.spile_objects() == []


@database_targets
def test_table_with_rows_of_its_own_is_refused_until_a_reload_is_asked_for(route):
    create_items(route.source)
    create_items(route.target, 0)
    route.target.insert("items", [item(500)])
    route.attempt("items").assert_failed("items", "--reload", "TRUNCATE")
    assert route.target.rows("items") == [item(500)]
    assert route.source.spile_objects() == []

    route.assert_catches_up("items", "--reload")


@every_target
def test_table_replaced_by_another_of_the_same_name_is_noticed(route):
    create_items(route.source)
    route.replicate("items")
    route.target.execute("DROP TABLE items")
    create_items(route.target, 0)
    route.target.insert("items", [item(500)])
    change_items(route.source)

    result = route.attempt("items")
    if result.status == DONE:
        route.assert_equal("items")
    else:
        result.assert_failed("--reload")
        assert route.target.rows("items") == [item(500)]


@every_target
def test_reload_keeps_the_users_table_with_its_views(route):
    create_items(route.source)
    route.target.execute(
        "CREATE TABLE items (id bigint PRIMARY KEY, name text, remark text)",
        "CREATE VIEW names AS SELECT id, name FROM items",
    )
    route.replicate("items")
    change_items(route.source)
    route.replicate("items", "--reload")

    assert route.target.columns("items") == ["id", "name", "remark"]
    route.assert_equal("items", table="names", columns=["id", "name"])


@every_target
def test_reload_keeps_views_on_a_table_that_spile_made(route):
    create_items(route.source)
    route.replicate("items")
    route.target.execute("CREATE VIEW names AS SELECT id, name FROM items")
    change_items(route.source)
    route.replicate("items", "--reload")
    route.assert_equal("items", table="names", columns=["id", "name"])


@every_target
def test_failed_first_load_leaves_the_users_table_in_place(route):
    create_items(route.source)
    create_items(route.target, 0)
    route.spile.run_with_fault("load.chunk_written:fail", route.command("items")).assert_failed()
    assert route.target.rows("items") == []


MISFITS = {
    "too_large": ("quantity", "smallint", "32768", "32767"),
    "too_many_digits": ("amount", "decimal(5,2)", "1000", "999.99"),
    "too_many_decimals": ("amount", "decimal(13,1)", "1.25", "1.2"),
    "not_a_number": ("plant", "integer", "'none'", "'4000'"),
    "null": ("name", "text NOT NULL", "NULL", "'named'"),
}


@every_target
@pytest.mark.parametrize("capture", ["rows"])
@pytest.mark.parametrize("misfit", MISFITS)
def test_value_that_does_not_fit_fails_the_delta_until_it_is_corrected(route, misfit):
    column, definition, bad, good = MISFITS[misfit]
    create_items(route.source, 0)
    create_items(route.target, 0, **{column: definition})
    route.source.insert("items", [(4711, "fits", "1000", Decimal(1), 1)])
    route.replicate("items")
    before = route.target.rows("items")

    route.source.execute(f"UPDATE items SET {column} = {bad}")
    route.attempt("items").assert_failed("4711", column, status=FAILED)
    assert route.target.rows("items") == before

    route.source.execute(f"UPDATE items SET {column} = {good}")
    route.replicate("items")
    assert route.target.value(f"SELECT count(*) FROM items WHERE {column} = {good}") == 1


@every_target
@every_capture
def test_value_that_does_not_fit_fails_the_load_until_it_is_corrected(route):
    create_items(route.source)
    create_items(route.target, 0, amount="decimal(13,1)")
    route.source.insert("items", [(4711, "misfit", "1000", Decimal("1.25"), 1)])
    route.spile.environment["SPILE_CHUNK_ROWS"] = "5"
    route.attempt("items").assert_failed("4711", "amount", status=FAILED)
    assert route.target.rows("items") == []

    route.source.execute("UPDATE items SET amount = 1.2 WHERE id = 4711")
    route.assert_catches_up("items")


@every_target
@pytest.mark.parametrize("definition", ["integer", "real"])
def test_decimal_is_never_rounded_into_a_column_of_another_kind(route, definition):
    create_items(route.source, 0)
    create_items(route.target, 0, amount=definition)
    route.source.insert("items", [(4711, "misfit", "1000", Decimal("123456789.25"), 1)])
    route.attempt("items").assert_failed("amount")
    assert route.target.rows("items") == []


@to_postgres
@pytest.mark.parametrize("text", ["abcdef", "abcde "], ids=["letter", "blank"])
def test_text_is_never_cut_to_the_length_of_its_column(route, text):
    create_items(route.source, 0)
    create_items(route.target, 0, name="varchar(5)")
    route.source.insert("items", [(1, "äöüßé", None, None, None), (4711, text, None, None, None)])
    route.attempt("items").assert_failed("4711", "name", status=FAILED)

    route.source.execute("DELETE FROM items WHERE id = 4711")
    route.assert_catches_up("items")


@pytest.mark.parametrize(
    ("target_kind", "key_type"),
    [("duckdb", "text COLLATE NOCASE"), ("postgres", "citext"), ("postgres", "text COLLATE any_case")],
)
def test_key_column_that_would_merge_two_keys_is_refused(route, target_kind, key_type):
    route.source.execute("CREATE TABLE words (word text PRIMARY KEY)", "INSERT INTO words VALUES ('a')")
    if target_kind == "postgres":
        route.target.execute("CREATE EXTENSION citext", CASE_INSENSITIVE_COLLATION)
    route.target.execute(f"CREATE TABLE words (word {key_type} PRIMARY KEY)")
    route.attempt("words").assert_failed("word", "hint:")
    assert route.source.spile_objects() == []


@every_target
@pytest.mark.parametrize("key_type", ["integer", "char(3)"])
def test_keys_that_a_conversion_would_merge_are_never_merged(route, key_type):
    route.source.execute("CREATE TABLE words (word text PRIMARY KEY, n integer)", "INSERT INTO words VALUES ('1', 1)")
    route.target.execute(f"CREATE TABLE words (word {key_type} PRIMARY KEY, n integer)")
    route.attempt("words")
    route.source.execute("INSERT INTO words VALUES ('1 ', 2)")
    result = route.attempt("words")
    if result.status == DONE:
        assert route.target.rows("words", ["n"]) == [(1,), (2,)]
    else:
        result.assert_failed("word")


@database_targets
def test_swapped_values_of_a_unique_index_are_applied_or_refused_at_set_up(route):
    create_items(route.source)
    create_items(route.target, 0, name="varchar(40) UNIQUE")
    result = route.attempt("items")
    if result.status != DONE:
        result.assert_failed("unique", "hint:")
        assert route.source.spile_objects() == []
        return
    route.source.execute("UPDATE items SET name = 'item ' || (3 - id) WHERE id <= 2")
    route.assert_catches_up("items")


@pytest.mark.parametrize(
    ("target_kind", "rule"),
    [("duckdb", ""), ("postgres", ""), ("postgres", "ON DELETE CASCADE"), ("mysql", "ON DELETE CASCADE")],
)
def test_table_that_a_foreign_key_refers_to_is_refused(route, rule):
    create_items(route.source)
    create_items(route.target, 0)
    route.target.execute(f"CREATE TABLE remarks (item bigint, FOREIGN KEY (item) REFERENCES items (id) {rule})")
    route.attempt("items").assert_failed("foreign key", "hint:")
    assert route.source.spile_objects() == []


@to_postgres
def test_cascading_foreign_key_added_later_deletes_nothing_from_the_users_other_table(route):
    create_items(route.source)
    route.replicate("items")
    route.target.execute(
        "CREATE TABLE remarks (item bigint REFERENCES items (id) ON DELETE CASCADE)",
        "INSERT INTO remarks VALUES (1), (2)",
    )
    change_items(route.source)
    assert route.attempt("items").status in (DONE, FAILED)
    assert route.target.rows("remarks") == [(1,), (2,)]


@to_postgres
def test_deferrable_foreign_key_lets_updates_through_and_keeps_the_other_table(route):
    create_items(route.source)
    create_items(route.target, 0)
    route.target.execute("CREATE TABLE remarks (item bigint REFERENCES items (id) DEFERRABLE)")
    route.replicate("items")
    route.target.execute("INSERT INTO remarks VALUES (1)")
    change_items(route.source)
    route.assert_catches_up("items")
    assert route.target.rows("remarks") == [(1,)]


def test_bytes_go_into_a_text_column_only_if_they_are_utf8(route):
    route.source.execute("CREATE TABLE notes (id integer PRIMARY KEY, note blob)")
    route.target.execute("CREATE TABLE notes (id integer, note text)")
    route.source.insert("notes", [(1, "süß".encode()), (2, None)])
    route.replicate("notes")
    assert route.target.rows("notes") == [(1, "süß"), (2, None)]

    route.source.insert("notes", [(3, b"\xff")])
    route.attempt("notes").assert_failed("id='3'", "does not fit", status=FAILED)
