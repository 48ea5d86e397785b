"""Purchase orders whose amounts always balance, their writers, and what a reader may check of them."""

import random
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from tests.support.databases import Source, SqliteDatabase
from tests.support.dictionary import CLIENT, Field, create_sap_table
from tests.support.views import ORDER, define_entity

Record = dict[str, Any]

ORDERS_PER_WRITER = 12
WRITERS = ("A", "B")
ITEM_AMOUNT = Decimal("100.10")
ITEMS_PER_ORDER = 3
BALANCE = ITEM_AMOUNT * ITEMS_PER_ORDER * ORDERS_PER_WRITER * len(WRITERS)
SUPPLIERS = ["S1", "S2", "S3", "S4", "S5"]

# Each writer also has an order named as itself, its journal. That gains one item of no value with each transaction,
# numbered without gaps. Such an item is never written again, so no later change heals its loss.
HEADER = [CLIENT, ORDER, Field("LIFNR", "CHAR", 10), Field("RLWRT", "CURR", 13, 2)]
ITEM = [CLIENT, ORDER, Field("EBELP", "NUMC", 5, key=True), Field("NETWR", "CURR", 13, 2)]
JOIN = "ekpo as i inner join ekko as h on h.ebeln = i.ebeln"
VIEWS = {
    "ZITEMS": f"{JOIN} {{ key i.ebeln as EBELN, key i.ebelp as EBELP, i.netwr as NETWR, h.lifnr as LIFNR,"
    " h.rlwrt as RLWRT }",
    "ZTOTALS": f"{JOIN} {{ key h.lifnr as LIFNR, sum(i.netwr) as NETWR, count(*) as ITEMS }} group by h.lifnr",
}
KEYS = {"EKKO": ["EBELN"], "EKPO": ["EBELN", "EBELP"], "ZITEMS": ["EBELN", "EBELP"], "ZTOTALS": ["LIFNR"]}
OBJECTS = list(KEYS)
FIRST_COLUMNS = {"EKKO": [field.name for field in HEADER], "EKPO": [field.name for field in ITEM]}


def create_books(source: Source) -> None:
    if isinstance(source, SqliteDatabase):
        source.execute("PRAGMA journal_mode = WAL")
    create_sap_table(source, "EKKO", HEADER)
    create_sap_table(source, "EKPO", ITEM)
    source.execute(
        'CREATE UNIQUE INDEX ekko_key ON "EKKO" ("MANDT", "EBELN")',
        'CREATE UNIQUE INDEX ekpo_key ON "EKPO" ("MANDT", "EBELN", "EBELP")',
    )
    numbers = [f"{writer}{number}" for writer in WRITERS for number in range(ORDERS_PER_WRITER)]
    orders = [(client, number) for client in ("100", "200") for number in numbers]
    source.insert("EKKO", [(*order, "S1", ITEM_AMOUNT * ITEMS_PER_ORDER) for order in orders])
    source.insert("EKKO", [("100", writer, "JOURNAL", 0) for writer in WRITERS])
    source.insert("EKPO", [(*order, f"{item:05}", ITEM_AMOUNT) for order in orders for item in range(ITEMS_PER_ORDER)])
    for name, query in VIEWS.items():
        define_entity(source, name, query)


def post(connection: Any, writer: str, draw: random.Random) -> None:
    """One transaction on the writer's own orders. Some stay open while others commit, and some roll back."""

    def where(order: str, item: str | None = None) -> str:
        return f""""MANDT" = '100' AND "EBELN" = '{order}'""" + (f""" AND "EBELP" = '{item}'""" if item else "")

    def items_of(order: str) -> dict[str, Decimal]:
        rows = connection.execute(f'SELECT "EBELP", "NETWR" FROM "EKPO" WHERE {where(order)}').fetchall()
        return {item: Decimal(str(amount)) for item, amount in rows}

    def insert(order: str, item: str, amount: Decimal | int) -> None:
        connection.execute(
            f"""INSERT INTO "EKPO" ("MANDT", "EBELN", "EBELP", "NETWR") VALUES ('100', '{order}', '{item}', {amount})"""
        )

    connection.execute("BEGIN IMMEDIATE" if isinstance(connection, sqlite3.Connection) else "BEGIN")
    [(entries,)] = connection.execute(f'SELECT count(*) FROM "EKPO" WHERE {where(writer)}').fetchall()
    insert(writer, f"{entries:05}", 0)
    giver, taker = (f"{writer}{number}" for number in draw.sample(range(ORDERS_PER_WRITER), 2))
    given, taken = items_of(giver), items_of(taker)
    if given:
        item, place = draw.choice(sorted(given)), f"{draw.randrange(2 * ITEMS_PER_ORDER):05}"
        amount = given[item] if draw.random() < 0.4 else Decimal(draw.randrange(1, 9999)) / 100
        if amount == given[item] and place not in taken:
            connection.execute(
                f"""UPDATE "EKPO" SET "EBELN" = '{taker}', "EBELP" = '{place}' WHERE {where(giver, item)}"""
            )
        else:
            change = (
                'DELETE FROM "EKPO"' if amount == given[item] else f'UPDATE "EKPO" SET "NETWR" = {given[item] - amount}'
            )
            connection.execute(f"{change} WHERE {where(giver, item)}")
            if place in taken:
                connection.execute(f'UPDATE "EKPO" SET "NETWR" = {taken[place] + amount} WHERE {where(taker, place)}')
            else:
                insert(taker, place, amount)
    time.sleep(0.3 if draw.random() < 0.05 else 0)
    # A header comes with its first item and goes with its last.
    for order in (giver, taker):
        connection.execute(f'DELETE FROM "EKKO" WHERE {where(order)}')
        if items := items_of(order):
            values = f"'100', '{order}', '{draw.choice(SUPPLIERS)}', {sum(items.values())}"
            connection.execute(f'INSERT INTO "EKKO" ("MANDT", "EBELN", "LIFNR", "RLWRT") VALUES ({values})')
    connection.execute(f"""UPDATE "EKPO" SET "NETWR" = {entries} WHERE "MANDT" = '200' AND "EBELN" = '{giver}'""")
    connection.execute("ROLLBACK" if draw.random() < 0.1 else "COMMIT")


def plain(row: Mapping[str, Any]) -> Record:
    """Whatever types a reader gave the values."""
    numbers = ("NETWR", "RLWRT", "ITEMS")
    return {
        name: Decimal(str(value)) if name in numbers and value not in (None, "") else value
        for name, value in row.items()
    }


def key_of(name: str, row: Record) -> tuple[str, ...]:
    return tuple(row[column] for column in KEYS[name])


def entries_in(name: str, rows: Iterable[Record]) -> int:
    """How many transactions the rows reflect; EKKO does not tell."""
    if name == "ZTOTALS":
        return int(sum(row["ITEMS"] for row in rows if row["LIFNR"] == "JOURNAL"))
    return 0 if name == "EKKO" else sum(row["EBELN"] in WRITERS for row in rows)


def check_alone(name: str, rows: list[Record]) -> None:
    """What holds for one object after each of the source's transactions."""
    repeated = [key for key, count in Counter(key_of(name, row) for row in rows).items() if count > 1]
    assert not repeated, f"{name} has {repeated[:3]} twice"
    assert all(row.get("MANDT", "100") == "100" for row in rows), f"{name} has a row of another client"
    total = sum(row["RLWRT" if name == "EKKO" else "NETWR"] for row in rows)
    assert total == BALANCE, f"{name} adds up to {total}, not {BALANCE}"
    if "EBELP" in KEYS[name]:
        for writer in WRITERS:
            entries = {int(row["EBELP"]) for row in rows if row["EBELN"] == writer}
            assert entries == set(range(len(entries))), f"the journal of {writer} in {name} has a gap"
    if name == "ZITEMS":
        totals = _totals(rows)
        assert all(row["RLWRT"] == totals[row["EBELN"]] for row in rows), "ZITEMS has items of another header"


def disagreement(objects: Mapping[str, list[Record]]) -> str | None:
    """Why the objects are not all of one moment."""
    headers = {row["EBELN"]: row["RLWRT"] for row in objects["EKKO"] if row["EBELN"] not in WRITERS}
    if headers != {order: total for order, total in _totals(objects["EKPO"]).items() if order not in WRITERS}:
        return "the items do not add up to their headers"
    differences = (difference(name, objects[name], rows) for name, rows in views_of(objects).items())
    return next(filter(None, differences), None)


def views_of(tables: Mapping[str, list[Record]]) -> dict[str, list[Record]]:
    headers = {row["EBELN"]: {"LIFNR": row["LIFNR"], "RLWRT": row["RLWRT"]} for row in tables["EKKO"]}
    items = [
        {name: row[name] for name in ("EBELN", "EBELP", "NETWR")} | headers[row["EBELN"]] for row in tables["EKPO"]
    ]
    counts = Counter(row["LIFNR"] for row in items)
    totals = [{"LIFNR": each, "NETWR": total, "ITEMS": counts[each]} for each, total in _totals(items, "LIFNR").items()]
    return {"ZITEMS": items, "ZTOTALS": totals}


def difference(name: str, actual: list[Record], expected: list[Record]) -> str | None:
    """In the columns that `expected` has."""
    have, want = (Counter(tuple(map(row.get, expected[0])) for row in rows) for rows in (actual, expected))
    return None if have == want else f"{name} lacks {list(want - have)[:3]} and has {list(have - want)[:3]}"


def _totals(rows: list[Record], column: str = "EBELN") -> dict[str, Decimal]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        totals[row[column]] += row["NETWR"]
    return totals
