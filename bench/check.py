"""Compares a copy of the table with its source, by the row count and a checksum of every value."""

import itertools

from bench.databases import TABLE, Copy, DuckDb, Postgres, Sink
from bench.errors import BenchmarkError

# Spile converts ABAP's dates, and the peers do not. In a copy that has dates, these come out as their digits, and what
# is initial or does not exist as NULL.
DATES = "SELECT to_char(day, 'YYYYMMDD') FROM generate_series(timestamp '2015-01-01', '2035-01-01', '1 day') day"

_known_summaries: dict[tuple[str, str], str] = {}


def check_copy(source: Postgres, copy: Copy, condition: str | None = None) -> None:
    """Raises unless `copy` holds the rows of `source`, either as stored or converted. Trailing blanks are ignored.

    With a `condition`, only those rows are compared, and as they are now whatever the source's `contents`.
    """
    reader = copy.read() if isinstance(copy, Sink) else copy
    copy_types = reader.columns()
    source_values, copy_values = [], []
    for name in source.columns():
        if name not in copy_types:
            raise BenchmarkError(f"the copy of {TABLE} has no column {name}")
        text = f'rtrim("{name}"::text)'
        is_date = copy_types[name] == "date"
        source_values.append(f'CASE WHEN "{name}" IN ({DATES}) THEN "{name}" END' if is_date else text)
        copy_values.append(f"replace({text}, '-', '')" if is_date else text)
    source_query = _query(source, source_values, source.tables, condition)
    if source.contents is None or condition:
        expected = _summary(source, source_query)
    else:
        if (source.contents, source_query) not in _known_summaries:
            _known_summaries[source.contents, source_query] = _summary(source, source_query)
        expected = _known_summaries[source.contents, source_query]
    if (found := _summary(reader, _query(reader, copy_values, source.tables, condition))) != expected:
        raise BenchmarkError(f"the copy of {TABLE} is wrong: it has {found}, and the source {expected}")


def _query(database: Postgres | DuckDb, values: list[str], tables: tuple[str, ...], condition: str | None) -> str:
    # A function in PostgreSQL takes at most 100 arguments.
    groups = [f"concat_ws('|', {', '.join(group)})" for group in itertools.batched(values, 50)]
    digest = f"left(md5(concat_ws('|', table_name, {', '.join(groups)})), 15)"
    number = f"('x' || {digest})::bit(60)" if isinstance(database, Postgres) else f"('0x' || {digest})"
    rows = " UNION ALL ".join(f"""SELECT '{table}' AS table_name, * FROM "{table}" """ for table in tables)
    return f"SELECT count(*), sum({number}::bigint)::text FROM ({rows}) AS all_rows WHERE {condition or 'true'}"


def _summary(database: Postgres | DuckDb, query: str) -> str:
    [(rows, checksum)] = database.query(query)
    return f"{rows:,} rows with checksum {checksum}"
