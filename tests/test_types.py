"""Every column type of every source arrives exactly in every target, by load and by delta."""

import math
from datetime import date, datetime, time
from decimal import Decimal

import pytest

from tests.support.databases import DuckDatabase, literal, quoted
from tests.support.marks import every_capture, every_target, from_postgres, to_postgres
from tests.support.program import FAILED

AWKWARD_TEXTS = [
    "",
    " ",
    "007",
    "NULL",
    "\\N",
    "\\.",
    "a'b\"c\\d,e",
    "tab\there\r\nnext",
    "größe 日本語 😀",
    "x" * 70_000,
]

# Type in PostgreSQL: type in DuckDB, and values as text that both databases read alike.
NATIVE_POSTGRES_TYPES = {
    "boolean": ("BOOLEAN", ["true", "false"]),
    "smallint": ("SMALLINT", ["-32768", "0", "32767"]),
    "integer": ("INTEGER", ["-2147483648", "2147483647"]),
    "bigint": ("BIGINT", ["-9223372036854775808", "9007199254740993", "9223372036854775807"]),
    "real": ("FLOAT", ["0.1", "-3.4028235e38", "1e-45", "NaN", "Infinity"]),
    "double precision": ("DOUBLE", ["0.30000000000000004", "5e-324", "1.7976931348623157e308", "NaN", "-Infinity"]),
    "numeric(4,0)": ("DECIMAL(4,0)", ["-9999", "0", "1000"]),
    "numeric(9,5)": ("DECIMAL(9,5)", ["-0.00001", "9999.99999", "1"]),
    "numeric(18,2)": ("DECIMAL(18,2)", ["9999999999999999.99", "-0.01", "100000000"]),
    "numeric(31,14)": ("DECIMAL(31,14)", ["12345678901234567.12345678901234", "-0.00000000000001"]),
    "numeric(38,0)": ("DECIMAL(38,0)", ["9" * 38, "-" + "9" * 38]),
    "numeric(38,38)": ("DECIMAL(38,38)", ["0." + "9" * 38, "-0." + "0" * 37 + "1"]),
    "money": ("DECIMAL", ["-92233720368547758.08", "0.01"]),
    "text": ("VARCHAR", AWKWARD_TEXTS),
    "varchar(5)": ("VARCHAR", ["", "ab  ", "ääääя"]),
    "char(4)": ("VARCHAR", ["ab  ", "    ", "abcd"]),
    "name": ("VARCHAR", ["a name"]),
    "citext": ("VARCHAR", ["MiXed"]),
    "bytea": ("BLOB", ["", "\\x00", "\\xff", "plain"]),
    "date": ("DATE", ["0001-01-01", "1969-12-31", "2024-02-29", "12345-06-07", "infinity", "-infinity"]),
    "time": ("TIME", ["00:00:00", "12:34:56.789012", "24:00:00"]),
    "timestamp": ("TIMESTAMP", ["0001-01-01 00:00:00", "1999-12-31 23:59:59.999999", "infinity", "-infinity"]),
    "timestamptz": ("TIMESTAMP WITH TIME ZONE", ["2025-03-30 02:30:00.000001+05:30", "infinity"]),
    "interval": ("INTERVAL", ["1 year 2 months 3 days 04:05:06.000007", "-1 month 45 days", "100 hours"]),
    "uuid": ("UUID", ["00000000-0000-0000-0000-000000000000", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"]),
    "price": ("DECIMAL(7,2)", ["12345.67"]),
}

# These have no exact twin in DuckDB, and arrive there as their text.
TEXTUAL_POSTGRES_TYPES = {
    "numeric": ["1.50", "NaN", "-1e-40", "1e50"],
    "numeric(50,10)": ["1234567890123456789012345678901234567890.0123456789"],
    "json": ['{"b": 1,  "a": [1.0, null]}', "null"],
    "jsonb": ['{"b": 1e3, "a": "ü"}'],
    "xml": ["<a b='c'>d</a>"],
    "timetz": ["12:00:00+05:30"],
    "inet": ["192.0.2.1", "2001:db8::1/64"],
    "cidr": ["192.0.2.0/24"],
    "macaddr": ["08:00:2b:01:02:03"],
    "bit(3)": ["010"],
    "varbit": ["", "10101"],
    "mood": ["calm", "very glad"],
    "integer[]": ["{}", "{{1,NULL},{3,4}}", "[0:1]={1,2}"],
    "text[]": ['{"a,b","",NULL,"NULL"}'],
    "double precision[]": ["{0.30000000000000004}"],
    "daterange": ["[2025-01-02,2025-03-04)", "empty"],
    "tstzrange": ["[2025-01-02 03:04:05+02,)"],
    "point": ["(0.1,-2)"],
    "box": ["((0,0),(1,1))"],
}


def replicate_by_load_and_by_delta(route, values_by_type):
    """Fills `typed`, with a column named after each type: ids below 100 are loaded, the others come as changes."""
    definition = ", ".join(f"{quoted(name)} {name}" for name in values_by_type)
    route.source.execute(f"CREATE TABLE typed (id integer PRIMARY KEY, {definition})")
    count = max(map(len, values_by_type.values())) + 1
    columns = [[*values, *[None] * (count - len(values))] for values in values_by_type.values()]
    for first_id in (0, 100):
        route.source.insert("typed", zip(range(first_id, first_id + count), *columns, strict=True))
        route.replicate("typed")
    route.spile.run("verify").assert_done()
    return {name: column * 2 for name, column in zip(values_by_type, columns, strict=True)}


def printed(database, columns):
    """Every value as PostgreSQL's output function prints it."""
    outputs = ", ".join(f"CASE WHEN {name} IS NOT NULL THEN format('%s', {name}) END" for name in map(quoted, columns))
    rows = database.query(f"SELECT {outputs} FROM typed ORDER BY id")
    return dict(zip(columns, zip(*rows, strict=True), strict=True))


@from_postgres
@every_target
@every_capture
def test_postgres_types_with_a_native_twin_arrive_exactly(route):
    route.source.execute("CREATE EXTENSION citext", "CREATE DOMAIN price AS numeric(7,2)")
    written = replicate_by_load_and_by_delta(
        route, {name: values for name, (_, values) in NATIVE_POSTGRES_TYPES.items()}
    )

    if not isinstance(route.target, DuckDatabase):
        columns = [name for name in written if name != "money"]
        assert printed(route.target, columns) == printed(route.source, columns)
        money = "SELECT money::numeric FROM typed ORDER BY id"
        assert route.target.query(money) == route.source.query(money)
        return
    with route.target.connect() as connection:
        types = {name: type_name for name, type_name, *_ in connection.execute("DESCRIBE typed").fetchall()}
        for name, values in written.items():
            assert types[name].startswith(NATIVE_POSTGRES_TYPES[name][0])
            arrived = connection.execute(f"SELECT {quoted(name)}::VARCHAR FROM typed ORDER BY id").fetchall()
            expected = connection.execute(f"SELECT unnest(?::VARCHAR[])::{types[name]}::VARCHAR", [values]).fetchall()
            assert arrived == expected, name


@from_postgres
@every_target
@every_capture
def test_postgres_types_without_a_native_twin_arrive_as_their_exact_text(route):
    route.source.execute("CREATE TYPE mood AS ENUM ('calm', 'very glad')")
    columns = list(replicate_by_load_and_by_delta(route, TEXTUAL_POSTGRES_TYPES))

    if isinstance(route.target, DuckDatabase):
        arrived = dict(zip(columns, zip(*(row[1:] for row in route.target.rows("typed")), strict=True), strict=True))
    else:
        arrived = printed(route.target, columns)
        assert [route.target.type_of("typed", name) for name in ("jsonb", "inet", "mood")] == ["jsonb", "inet", "text"]
    assert arrived == printed(route.source, columns)


@from_postgres
@every_target
def test_dates_before_christ_keep_their_day(route):
    replicate_by_load_and_by_delta(route, {"date": ["0044-03-15 BC"], "timestamp": ["0044-03-15 12:00:00 BC"]})
    days = """SELECT "date" - DATE '2000-01-01', "timestamp"::date - DATE '2000-01-01' FROM typed ORDER BY id"""
    assert route.target.query(days) == route.source.query(days)


@from_postgres
@every_target
@every_capture
def test_display_settings_of_the_databases_change_no_value(route):
    settings = {
        "DateStyle": "SQL, DMY",
        "IntervalStyle": "sql_standard",
        "TimeZone": "Asia/Kolkata",
        "extra_float_digits": "-3",
        "bytea_output": "escape",
        "standard_conforming_strings": "off",
        "client_encoding": "LATIN1",
    }
    route.source.execute(
        "CREATE TABLE typed (day date, word text, moment timestamptz, ratio float8, days daterange, bytes bytea,"
        " PRIMARY KEY (day, word, moment, ratio))"
    )
    insert = (
        "INSERT INTO typed SELECT day, U&'\\005C\\65E5', '2025-01-02 03:04:05+00', 0.1::float8 + 0.2::float8,"
        " daterange('2025-01-02', '2025-03-04'), decode('00ff5c', 'hex') FROM unnest(ARRAY[{}]::date[]) AS day"
    )
    route.source.execute(insert.format("'2025-01-02', '2025-02-01', '2025-01-03'"))
    route.spile.environment["SPILE_CHUNK_ROWS"] = "1"
    databases = [database for database in (route.source, route.target) if not isinstance(database, DuckDatabase)]
    for database in databases:
        database.execute(
            *(f"ALTER DATABASE {database.name} SET {name} = {literal(settings[name])}" for name in settings)
        )
    route.replicate("typed")
    route.source.execute("UPDATE typed SET day = day + 100 WHERE day = '2025-01-02'")
    route.replicate("typed")

    for database in databases:
        database.execute(f"ALTER DATABASE {database.name} RESET ALL")
    everything = "SELECT day, word, extract(epoch FROM moment), ratio, days::text, bytes FROM typed ORDER BY day"
    assert route.target.query(everything) == route.source.query(everything)


@from_postgres
@pytest.mark.parametrize("type_name", ["pair", "regclass"])
def test_unsupported_type_is_named_before_anything_is_installed(route, type_name):
    route.source.execute(
        "CREATE TYPE pair AS (a integer, b text)",
        f"CREATE TABLE typed (id integer PRIMARY KEY, name text, strange {type_name})",
        "INSERT INTO typed VALUES (1, 'one', NULL)",
    )
    write_mark = route.source.write_mark()
    route.attempt("typed").assert_failed("strange", type_name, "--columns")
    assert route.source.write_mark() == write_mark

    route.replicate("typed", "--columns", "id,name")
    assert route.target.rows("typed") == [(1, "one")]


@from_postgres
@every_capture
def test_not_a_number_in_a_decimal_fails_the_job_until_it_is_corrected(route):
    route.source.execute("CREATE TABLE typed (id integer PRIMARY KEY, price numeric(9,2))")
    route.replicate("typed")
    route.source.execute("INSERT INTO typed VALUES (4711, 'NaN')")
    route.attempt("typed").assert_failed("4711", "price", status=FAILED)

    route.source.execute("UPDATE typed SET price = 1.5")
    route.assert_catches_up("typed")


@from_postgres
@every_capture
def test_generated_columns_are_replicated(route):
    route.source.execute(
        "CREATE TABLE typed (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n integer,"
        " twice integer GENERATED ALWAYS AS (n * 2) STORED, thrice integer GENERATED ALWAYS AS (n * 3) VIRTUAL)"
    )
    for number in (1, 2):
        route.source.execute(f"INSERT INTO typed (n) VALUES ({number})")
        route.assert_catches_up("typed")


# Declared type: type in the target, and for each value what is stored and what must arrive.
SQLITE_TYPES = {
    "INTEGER": ("bigint", [(number, number) for number in (-(2**63), 0, 2**53 + 1, 2**63 - 1)]),
    "TINYINT": ("bigint", [(70_000, 70_000)]),
    "TEXT": ("text", [(text, text) for text in AWKWARD_TEXTS]),
    "VARCHAR(3)": ("text", [("ab ", "ab "), ("longer than declared", "longer than declared")]),
    "CLOB": ("text", [("clob", "clob")]),
    "REAL": ("double", [(number, number) for number in (0.1 + 0.2, 5e-324, 1.7976931348623157e308, -math.inf, 3.0)]),
    "DOUBLE": ("double", [(1e22, 1e22)]),
    "BLOB": (None, [(data, data) for data in (b"", b"\x00", bytes(range(256)))]),
    "BOOLEAN": ("boolean", [(1, True), (0, False)]),
    "DECIMAL(15,2)": ("decimal", [(text, Decimal(text)) for text in ("0.07", "-1.1", "5", "9999999999999.99")]),
    "DECIMAL(19,0)": ("decimal", [(2**63 - 1, Decimal(2**63 - 1))]),
    "DECIMAL(9,6)": ("decimal", [("0.000001", Decimal("0.000001"))]),
    "NUMERIC": (None, [(12, "12"), (0.5, "0.5"), (2**63 - 1, str(2**63 - 1))]),
    "DATE": ("date", [("0001-01-01", date.min), ("2024-02-29", date(2024, 2, 29))]),
    "TIME": ("time", [("00:00:00", time()), ("12:34:56.789", time(12, 34, 56, 789_000))]),
    "DATETIME": ("timestamp", [("2025-01-31 12:34:56", datetime(2025, 1, 31, 12, 34, 56))]),
    "TIMESTAMP": ("timestamp", [("2025-01-31T12:34:56.000001", datetime(2025, 1, 31, 12, 34, 56, 1))]),
}


@every_target
@every_capture
def test_sqlite_types_arrive_exactly(route):
    stored = {name: [value for value, _ in pairs] for name, (_, pairs) in SQLITE_TYPES.items()}
    written = replicate_by_load_and_by_delta(route, stored)

    arrived = dict(zip(["id", *written], zip(*route.target.rows("typed"), strict=True), strict=True))
    for name, (target_type, pairs) in SQLITE_TYPES.items():
        values = [str(value) if name == "NUMERIC" and value is not None else value for value in arrived[name]]
        assert values == [dict(pairs).get(value) for value in written[name]], name
        assert target_type is None or route.target.type_of("typed", name) == target_type


def test_sqlite_columns_without_a_type_and_generated_ones_are_replicated(route):
    route.source.execute("CREATE TABLE typed (id INTEGER PRIMARY KEY, anything, twice INTEGER AS (id * 2))")
    for number in (1, 2):
        route.source.execute(f"INSERT INTO typed VALUES ({number}, 'text')")
        route.replicate("typed")
    assert route.target.rows("typed") == [(1, "text", 2), (2, "text", 4)]


def test_sqlite_dates_stay_text_when_stored_types_are_asked_for(route):
    route.source.execute("CREATE TABLE typed (id INTEGER PRIMARY KEY, day DATE)")
    route.source.insert("typed", [(1, "2025-01-31"), (2, "yesterday")])
    route.assert_catches_up("typed", "--types", "stored")


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("INTEGER", "'many'"),
        ("INTEGER", "1.5"),
        ("REAL", "'much'"),
        ("BOOLEAN", "2"),
        ("DECIMAL(5,2)", "1.234"),
        ("DECIMAL(5,2)", "1000"),
        ("TEXT", "x'ff'"),
        ("TEXT", "CAST(x'ff' AS TEXT)"),
        ("DATE", "'yesterday'"),
        ("DATE", "'2025-01-31 12:00:00'"),
    ],
)
def test_sqlite_value_that_is_not_of_its_declared_type_fails_the_job_until_it_is_corrected(route, declared, value):
    route.source.execute(f"CREATE TABLE typed (id INTEGER PRIMARY KEY, odd_one {declared})")
    route.replicate("typed")
    route.source.execute(f"INSERT INTO typed VALUES (4711, {value})")
    route.attempt("typed").assert_failed("4711", "odd_one", status=FAILED)
    assert route.target.rows("typed") == []

    route.source.execute("UPDATE typed SET odd_one = NULL")
    route.assert_catches_up("typed")


@to_postgres
def test_text_with_a_zero_byte_is_not_cut_short_for_postgres(route):
    route.source.execute("CREATE TABLE typed (id INTEGER PRIMARY KEY, odd_one TEXT)")
    route.source.insert("typed", [(4711, "before\0after")])
    route.attempt("typed").assert_failed("4711", "odd_one", status=FAILED)
