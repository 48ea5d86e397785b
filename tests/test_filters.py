"""`--where` selects the rows that the same condition selects in SQL, in loads and in deltas."""

from decimal import Decimal

import pytest

from tests.support.databases import CASE_INSENSITIVE_COLLATION, literal
from tests.support.marks import every_source, from_postgres
from tests.support.program import WRONG_USAGE
from tests.support.samples import create_items

HOSTILE_TEXTS = ["it's", "'; DROP TABLE items; --", "back\\", "\\' OR 1=1 --", '"name"', "$1 ? %s {} $$", "/* ü */"]

ROWS = [
    ("bolt", "1000", Decimal("0.10"), 5),
    ("Bolt", "2000", Decimal("10.25"), 10),
    ("bolster", "3000", Decimal("10.26"), -5),
    ("nut", "0100", Decimal("-3.00"), 0),
    ("50% off", None, None, 20),
    ("", "1000", Decimal("99999999999.99"), None),
    (None, "100", Decimal("0.00"), 15),
    ("b\\lt", "2000", Decimal("1.00"), 10),
]

# What the user types, and the same in plainer SQL.
CONDITIONS = {
    "plant = '1000'": "plant = '1000'",
    "plant <> '1000'": "plant IS NOT NULL AND NOT plant = '1000'",
    "quantity != 10": "quantity < 10 OR quantity > 10",
    "quantity < 5": "quantity IN (-5, 0)",
    "quantity <= -5": "quantity = -5",
    "quantity > 9.5": "quantity IN (10, 15, 20)",
    "amount >= 10.255": "amount > 10.25",
    "amount = 0.1": "name = 'bolt'",
    "name > 'bolt'": "name = 'nut'",
    "name = ''": "length(name) = 0",
    "quantity BETWEEN 0 AND 10": "quantity IN (0, 5, 10)",
    "quantity NOT BETWEEN 0 AND 10": "quantity IN (-5, 15, 20)",
    "plant IN ('0100', '3000')": "name IN ('nut', 'bolster')",
    "plant NOT IN ('1000', '2000')": "plant IN ('3000', '0100', '100')",
    "name LIKE 'bol%'": "name IN ('bolt', 'bolster')",
    "name LIKE '_olt'": "name IN ('bolt', 'Bolt')",
    "name LIKE 'b\\l%'": "name = 'b\\lt'",
    "name NOT LIKE 'b%'": "name IN ('Bolt', 'nut', '50% off', '')",
    "plant IS NULL": "name = '50% off'",
    "name IS NOT NULL": "quantity IS NULL OR quantity <> 15",
    "NOT quantity > 5": "quantity IN (-5, 0, 5)",
    "plant = '1000' OR plant = '2000' AND quantity = 0": "plant = '1000'",
    "(plant = '1000' OR plant = '2000') AND quantity = 10": "plant = '2000'",
    "NOT (name LIKE 'b%' OR amount < 0)": "name IN ('Bolt', '')",
    "PLANT in ('1000') and not \"quantity\" is null": "name = 'bolt'",
}


def assert_selects(route, rows, conditions):
    """Subscribes once for each condition; the rows come by load, and then again under new ids by delta."""
    for first_id in (0, 100):
        route.source.insert("items", [(first_id + number, *row) for number, row in enumerate(rows)])
        for number, condition in enumerate(conditions):
            route.replicate("items", "--table", f"selected_{number}", "--where", condition)
    for number, plain_sql in enumerate(conditions.values()):
        assert route.source.rows("items", where=plain_sql) != []
        route.assert_equal("items", table=f"selected_{number}", where=plain_sql)


@every_source
@pytest.mark.parametrize("condition", CONDITIONS)
def test_condition_selects_what_plain_sql_selects(route, condition):
    create_items(route.source, 0)
    assert_selects(route, ROWS, {condition: CONDITIONS[condition]})


@every_source
def test_hostile_literals_are_only_values(route):
    create_items(route.source, 0)
    rows = [(text, "1000", None, number) for number, text in enumerate([*HOSTILE_TEXTS, "harmless"])]
    listed = ", ".join(map(literal, HOSTILE_TEXTS))
    compared = " OR ".join(f"name = {literal(text)}" for text in HOSTILE_TEXTS[:4])
    assert_selects(route, rows, {f"name IN ({listed})": "name <> 'harmless'", compared: "quantity < 4"})


@pytest.mark.parametrize(("source_kind", "collation"), [("sqlite", "NOCASE"), ("postgres", "any_case")])
def test_collation_of_the_source_does_not_decide(route, source_kind, collation):
    if source_kind == "postgres":
        route.source.execute(CASE_INSENSITIVE_COLLATION)
    create_items(route.source, 0, name=f"text COLLATE {collation}")
    rows = [(name, None, None, number) for number, name in enumerate(["a", "A", "B"])]
    assert_selects(
        route, rows, {"name = 'a'": "quantity = 0", "name <> 'a'": "quantity > 0", "name < 'a'": "quantity > 0"}
    )


@from_postgres
def test_dates_times_and_booleans_are_compared_as_such(route):
    route.source.execute("CREATE TABLE items (id integer PRIMARY KEY, day date, moment timestamptz, open boolean)")
    rows = [("2025-01-31", "2025-01-31 23:30:00-02", True), ("2025-02-01", "2025-01-31 23:30:00+00", False)]
    route.source.insert("items", [(number, *row) for number, row in enumerate(rows)])
    conditions = ["day = '2025-01-31'", "day < '20250201'", "moment > '2025-02-01 00:00:00+00'", "open = true"]
    for number, condition in enumerate(conditions):
        route.replicate("items", "--table", f"selected_{number}", "--where", condition)
        assert route.target.rows(f"selected_{number}", ["id"]) == [(0,)], condition


@pytest.mark.parametrize(
    "condition",
    [
        "plant =",
        "plant = 'open",
        "(plant = '1000'",
        "plant IN ()",
        "quantity = 'many'",
        "plant = '1000'; DROP TABLE items",
        "id IN (SELECT id FROM items)",
        "length(name) > 3",
        "(" * 20_000 + "id = 1",
    ],
    ids=lambda condition: condition[:32],
)
@pytest.mark.usefixtures("capped")
def test_condition_outside_the_grammar_is_wrong_usage(route, condition):
    create_items(route.source)
    write_mark = route.source.write_mark()
    route.attempt("items", "--where", condition).assert_failed("hint:", status=WRONG_USAGE)
    assert route.source.write_mark() == write_mark
