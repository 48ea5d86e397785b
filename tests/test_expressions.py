"""What a subscription's query may say beyond columns and a filter, and changing it."""

from datetime import date
from decimal import Decimal

import pytest

from tests.support.dictionary import CLIENT, Field, create_sap_table
from tests.support.marks import every_end, from_postgres, to_postgres
from tests.support.samples import change_items, create_items
from tests.support.subscriptions import Subscriptions, alter

DELTA = alter("items", "DELTA LOAD")


@pytest.fixture
def sql(route):
    create_items(route.source, 6)
    subscriptions = Subscriptions(route)
    subscriptions.add_virtual_table("items")
    return subscriptions


@every_end
def test_computed_columns_and_comparisons_of_fields_follow_changes(sql, source, target):
    sql.load(
        "items",
        """SELECT i.id AS number, upper(NAME) AS name, amount * quantity AS total, 'it''s' AS note
           FROM v_items i WHERE plant <> '3000' AND quantity > i.amount + 20""",
    )
    assert target.columns("items") == ["number", "name", "total", "note"]
    assert target.rows("items", ["number", "total"]) == [(3, Decimal(135)), (4, Decimal(240)), (6, Decimal(540))]

    source.execute(
        "UPDATE items SET quantity = 100 WHERE id = 1",
        "UPDATE items SET amount = 99.99 WHERE id = 3",
        "DELETE FROM items WHERE id = 4",
    )
    sql.run(DELTA)
    assert target.rows("items") == [(1, "ITEM 1", Decimal(150), "it's"), (6, "ITEM 6", Decimal(540), "it's")]
    sql.spile.json("verify")


def test_an_expression_sees_converted_values_and_only_rows_in_the_filter(sql, source, target):
    fields = [CLIENT, Field("ID", "CHAR", 4, key=True), Field("DAY", "DATS", 8), Field("CODE", "CHAR", 6)]
    create_sap_table(source, "ZDOC", fields)
    source.insert("ZDOC", [("100", "A", "20250131", "12  "), ("100", "B", "20240101", "none")])
    sql.add_virtual_table("ZDOC")
    sql.load(
        "ZDOC",
        """SELECT DAY + 1 AS next, CAST(CODE AS integer) AS n FROM v_ZDOC
                        WHERE DAY >= '20250101' AND CAST(CODE AS integer) > 0""",
    )

    assert target.rows("ZDOC") == [("100", "A", date(2025, 2, 1), 12)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT id, sum(quantity) AS x FROM v_items", "sum"),
        ("SELECT id, random() AS x FROM v_items", "random"),
        ("SELECT id, now() AS x FROM v_items", "now"),
        ("SELECT id, row_number() OVER () AS x FROM v_items", "window"),
        ("SELECT * FROM v_items WHERE id IN (SELECT 1)", "a query inside it"),
        ("SELECT id, quantity + 1 FROM v_items", "no name"),
        ("SELECT id, [name] AS x FROM v_items", "CAST"),
        ("SELECT id, upper(nam) AS x FROM v_items", "did you mean name"),
        ("SELECT id, plant AS name, name FROM v_items", "two values"),
        ("SELECT * FROM v_items WHERE quantity + 1", "no condition"),
    ],
)
def test_a_query_that_no_target_could_follow_is_refused(sql, target, query, words):
    sql.attempt(sql.declaration("items", query)).assert_failed(words)
    assert (sql.spile.subscriptions(), target.tables()) == ({}, [])


@every_end
def test_refresh_definition_takes_another_query(sql, source, target):
    sql.load("items", "SELECT name FROM v_items WHERE id < 3")
    sql.run(alter("items", "REFRESH DEFINITION AS (SELECT plant, quantity * 2 AS twice FROM v_items WHERE id <> 3)"))
    change_items(source)
    sql.run(DELTA)

    assert target.rows("items") == source.query("SELECT id, plant, quantity * 2 FROM items WHERE id <> 3 ORDER BY id")


@from_postgres
@to_postgres
@pytest.mark.parametrize("follows", [False, True])
def test_only_with_schema_changes_is_the_users_table_altered(sql, source, target, follows):
    target.execute("CREATE TABLE items (id bigint, name varchar(40), plant text, amount numeric, quantity integer)")
    sql.load("items", before="WITH SCHEMA CHANGES" if follows else "")
    source.execute("ALTER TABLE items ADD origin text DEFAULT 'DE', ALTER name TYPE varchar(80)")
    sql.run(DELTA)
    assert ("origin" in target.columns("items")) == follows

    source.execute(f"UPDATE items SET name = '{'x' * 80}' WHERE id = 1")
    if follows:
        sql.run(DELTA)
        sql.route.assert_equal("items")
    else:
        sql.attempt(DELTA).assert_failed("does not fit")


@from_postgres
def test_a_widened_column_is_not_rounded_on_its_way_through_an_expression(sql, source, target):
    sql.load("items", "SELECT amount * 2 AS twice FROM v_items")
    source.execute("ALTER TABLE items ALTER amount TYPE numeric(16,4)", "UPDATE items SET amount = 0.0001 WHERE id = 1")
    sql.run(DELTA)
    assert target.rows("items", where="id = 1") == [(1, Decimal("0.0002"))]


def test_division_is_exact(sql, source, target):
    source.execute("UPDATE items SET quantity = 3 WHERE id = 1")
    sql.load(
        "items",
        "SELECT (id * 123456789012345678 + amount) / 100 AS part, id / quantity AS third FROM v_items WHERE id = 1",
    )
    assert target.rows("items") == [(1, Decimal("1234567890123456.795"), Decimal("0.33333333333333"))]
    source.execute("UPDATE items SET quantity = 0")
    sql.attempt(DELTA).assert_failed("divides by zero")


@pytest.mark.parametrize(
    ("condition", "ids"),
    [("DAY IS NULL", "B"), ("DAY < '2030-01-01'", "A"), ("DAY = '20250131'", "A"), ("DAY IN ('20250131')", "A")],
)
@pytest.mark.parametrize("beside", ["", "OR upper(ID) = 'X'"])
def test_a_date_means_what_it_does_in_the_virtual_table(sql, source, target, condition, ids, beside):
    create_sap_table(source, "ZDOC", [Field("ID", "CHAR", 4, key=True), Field("DAY", "DATS", 8)])
    source.insert("ZDOC", [("A", "20250131"), ("B", "00000000")])
    sql.add_virtual_table("ZDOC")
    sql.load("ZDOC", f"SELECT ID FROM v_ZDOC WHERE {condition} {beside}")
    assert target.rows("ZDOC") == [(ids,)]


def test_a_refresh_that_fails_leaves_the_old_query_working(sql, source):
    sql.load("items")
    sql.attempt(alter("items", "REFRESH DEFINITION AS (SELECT CAST(name AS integer) AS n FROM v_items)")).assert_failed(
        "item "
    )
    change_items(source)
    sql.run(DELTA)
    sql.route.assert_equal("items")
