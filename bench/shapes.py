"""Tables of other shapes, made from the sample's and described in its dictionary."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bench.databases import KEY, KEY_COLUMNS, TABLE, Postgres

LONG_TEXT_DIGESTS = 64


@dataclass(frozen=True)
class Shape:
    """`select` gives each new column's name and value, from the sample's columns and their types."""

    name: str
    select: Callable[[dict[str, str]], dict[str, str]]
    tables: int = 1


def _same(columns: list[str] | dict[str, str]) -> dict[str, str]:
    return {name: f'"{name}"' for name in columns}


def _ten_times(columns: dict[str, str]) -> dict[str, str]:
    return _same(columns) | {f"{name}_{number}": f'"{name}"' for number in range(1, 10) for name in columns}


def _long_text(_: dict[str, str]) -> dict[str, str]:
    text = f"""SELECT string_agg(md5("EBELN" || "EBELP" || n), ' ') FROM generate_series(1, {LONG_TEXT_DIGESTS}) n"""
    return _same([*KEY_COLUMNS, "MENGE"]) | {"NOTE": f"({text})"}


def _long_amounts(columns: dict[str, str]) -> dict[str, str]:
    """As in ACDOCA, most amounts are short although their type is long. One column fills its type."""
    amounts = {name: f'"{name}"::numeric(23,2)' for name in ("KTMNG", "MENGE", "NETPR", "NETWR")}
    return _same(columns) | amounts | {"BRTWR": '("BRTWR" * 12345678901237)::numeric(23,2)'}


PLAIN = Shape("40 columns", _same)
NARROW = Shape("5 columns", lambda _: _same([*KEY_COLUMNS, "AEDAT", "MENGE"]))
WIDE = Shape("400 columns", _ten_times)
LONG_TEXT = Shape("a text of 2 kB", _long_text)
LONG_AMOUNTS = Shape("amounts of 23 digits", _long_amounts)
MANY_TABLES = Shape("500 tables", _same, tables=500)

# A column or table named X_1 is described as X is.
DESCRIBE = f"""
    ALTER TABLE "DD03L" RENAME TO old_fields;
    CREATE TABLE "DD03L" (LIKE old_fields INCLUDING ALL);
    INSERT INTO "DD03L" SELECT * FROM old_fields WHERE "TABNAME" <> '{TABLE}';
    INSERT INTO "DD03L"
    SELECT table_name, column_name, "AS4LOCAL", lpad(ordinal_position::text, 4, '0'),
           CASE WHEN column_name = "FIELDNAME" THEN "KEYFLAG" ELSE ' ' END, "ROLLNAME", "DOMNAME", "DATATYPE",
           coalesce(lpad(numeric_precision::text, 6, '0'), "LENG"),
           coalesce(lpad(numeric_scale::text, 6, '0'), "DECIMALS")
    FROM information_schema.columns JOIN old_fields
        ON ("TABNAME", "FIELDNAME") = (split_part(table_name, '_', 1), split_part(column_name, '_', 1))
    WHERE "TABNAME" = '{TABLE}';
    DROP TABLE old_fields"""


def reshape(sample: Postgres, shape: Shape, rows: int) -> Postgres:
    """Replaces the sample's table by those of `shape`, with `rows` of its rows in all."""
    values = ", ".join(f'{value} AS "{name}"' for name, value in shape.select(sample.columns()).items())
    tables = (TABLE, *(f"{TABLE}_{number}" for number in range(1, shape.tables)))
    share = rows // shape.tables
    statements = [f'ALTER TABLE "{TABLE}" RENAME TO old', f'ALTER INDEX "{TABLE}_pkey" RENAME TO old_key']
    for table in tables:
        first_rows = f"(SELECT * FROM old ORDER BY {KEY} LIMIT {share}) AS first_rows"
        statements += [
            f'CREATE TABLE "{table}" AS SELECT {values} FROM {first_rows}',
            f'ALTER TABLE "{table}" ADD PRIMARY KEY ({KEY})',
        ]
    sample.execute("SET synchronous_commit = off", *statements, "DROP TABLE old", DESCRIBE)
    return replace(sample, tables=tables)
