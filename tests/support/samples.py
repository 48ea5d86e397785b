"""The table that most tests replicate, and writes to it."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal

from tests.support.databases import Database, Row, quoted

ITEM_COLUMNS = {
    "id": "bigint PRIMARY KEY",
    "name": "varchar(40)",
    "plant": "varchar(4)",
    "amount": "decimal(13,2)",
    "quantity": "integer",
}
PLANTS = ("1000", "2000", "3000")
CHANGES_PER_ROUND = 3


def item(number: int) -> Row:
    return (number, f"item {number}", PLANTS[number % 3], Decimal(number * 150).scaleb(-2), number * 10)


def create_items(database: Database, count: int = 20, table: str = "items", **definitions: str) -> None:
    """Makes a table with the ids 1 to `count`. `definitions` replace those of single columns."""
    columns = ", ".join(f"{name} {definition}" for name, definition in (ITEM_COLUMNS | definitions).items())
    database.execute(f"CREATE TABLE {quoted(table)} ({columns})")
    if count:
        database.insert(table, map(item, range(1, count + 1)))


def insert_item(number: int, table: str = "items") -> str:
    return f"INSERT INTO {quoted(table)} (id, name, plant, quantity) VALUES ({number}, 'new {number}', '1000', 1)"


def change_items(database: Database, round_number: int = 1, table: str = "items") -> None:
    """An insert, an update and a delete. No round touches the keys of another, so none heals a lost change."""
    database.execute(
        insert_item(1000 + round_number, table),
        f"UPDATE {quoted(table)} SET name = 'changed', quantity = -1 WHERE id = {2 * round_number - 1}",
        f"DELETE FROM {quoted(table)} WHERE id = {2 * round_number}",
    )


def numbers(count: int) -> str:
    """A subquery that every database takes, with 1 to `count` in its column n."""
    recursion = f"SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < {count}"
    return f"(WITH RECURSIVE counter (n) AS ({recursion}) SELECT n FROM counter) AS numbers"


@contextmanager
def constant_writes(database: Database) -> Iterator[None]:
    """Inserts, updates, moves and deletes items until the block ends. Of the first rows it touches only 1 to 10."""
    stop = threading.Event()

    def write() -> None:
        with database.connect() as connection:
            number = 100_000
            while not stop.wait(0.002):
                number += 1
                connection.execute(insert_item(number))
                connection.execute(f"UPDATE items SET quantity = {number} WHERE id = {number % 10 + 1}")
                connection.execute(f"UPDATE items SET id = -id WHERE id = {number - 3}")
                connection.execute(f"DELETE FROM items WHERE id = {-(number - 20)}")

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            stop.set()
        writer.result()
