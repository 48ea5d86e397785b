"""Statements that tests of `spile sql` share."""

from typing import Any

from tests.support.databases import Database, literal
from tests.support.program import Result, Spile


def remote_source(database: Database, name: str = "ERP", settings: str = "") -> str:
    adapter = database.url.partition(":")[0]
    url = f"{{{database.url}}}" if ";" in database.url else database.url
    return f"CREATE REMOTE SOURCE {name} ADAPTER {adapter} CONFIGURATION {literal(f'url={url};{settings}')};"


def virtual_items(database: Database) -> str:
    return remote_source(database) + 'CREATE VIRTUAL TABLE V_ITEMS AT ERP."<NULL>"."<NULL>".items;'


def script(spile: Spile, statements: str) -> Result:
    return spile.run("sql", "-c", statements)


def rows(spile: Spile, statements: str) -> list[tuple[Any, ...]]:
    """Of the one query among `statements`."""
    return [tuple(row.values()) for row in spile.sql(statements)]
