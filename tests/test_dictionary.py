"""Keys, types, clients and refusals that come from SAP's dictionary."""

from datetime import date
from decimal import Decimal

import pytest

from tests.support.dictionary import CLIENT, DOCUMENT, Field, create_sap_table
from tests.support.marks import every_capture, every_end, every_source, every_target
from tests.support.program import WRONG_USAGE

POSTING_DATE = Field("BUDAT", "DATS", 8)

# For each field: its type in the target, and for each stored value the text of what arrives.
CONVERSIONS = {
    Field("SGTXT", "CHAR", 10): ("text", {" ": "", "": "", "a b  ": "a b", "  a": "  a", "007": "007"}),
    Field("WAERS", "CUKY", 5): ("text", {"EUR  ": "EUR"}),
    Field("BUZEI", "NUMC", 5): ("text", {"00010": "00010", "00000": "00000"}),
    Field("SPMON", "ACCP", 6): ("text", {"202501": "202501"}),
    POSTING_DATE: (
        "date",
        {"20240229": "2024-02-29", "99991231": "9999-12-31", "00000000": None, " ": None, "": None},
    ),
    Field("CPUTM", "TIMS", 6): ("time", {"123456": "12:34:56", "000000": "00:00:00", "240000": "24:00:00", " ": None}),
    Field("STAMP", "DEC", 15, domain="TZNTSTMPS"): ("timestamp", {20250131123456: "2025-01-31 12:34:56", 0: None}),
    Field("STAMPL", "DEC", 21, 7, domain="TZNTSTMPL"): ("decimal", {"20250131123456.5": "20250131123456.5000000"}),
    Field("COUNTER", "DEC", 15): ("decimal", {20250131123456: "20250131123456", 0: "0"}),
    Field("DMBTR", "CURR", 13, 2): ("decimal", {"123.45": "123.45", "-0.1": "-0.10"}),
    Field("MENGE", "QUAN", 13, 3): ("decimal", {"1.005": "1.005"}),
}


def create_postings(source, *dates):
    create_sap_table(source, "BKPF", [CLIENT, DOCUMENT, POSTING_DATE])
    source.insert("BKPF", [("100", f"DOC{number}", day) for number, day in enumerate(dates, start=1)])


def rejected_values(spile):
    rows = spile.sql("SELECT * FROM M_REJECTED_VALUES ORDER BY ROW_KEY, COLUMN_NAME")
    return [(row["COLUMN_NAME"], row["STORED_VALUE"]) for row in rows]


@every_source
@every_target
def test_abap_values_are_converted_in_loads_and_deltas(route):
    create_sap_table(route.source, "BSEG", [DOCUMENT, *CONVERSIONS])
    count = max(len(values) for _, values in CONVERSIONS.values()) + 1
    stored = {field: [*values, *[None] * (count - len(values))] for field, (_, values) in CONVERSIONS.items()}
    for prefix in ("A", "B"):
        route.source.insert("BSEG", zip([f"{prefix}{n}" for n in range(count)], *stored.values(), strict=True))
        route.replicate("BSEG")

    for field, (target_type, values) in CONVERSIONS.items():
        assert route.target.type_of("BSEG", field.name) == target_type
        assert route.target.texts("BSEG", field.name) == [values.get(value) for value in stored[field]] * 2, field.name
    assert rejected_values(route.spile) == []
    route.spile.run("verify").assert_done()


@every_end
def test_stored_types_leave_every_value_as_it_is(route):
    create_sap_table(route.source, "BKPF", [CLIENT, DOCUMENT, POSTING_DATE, Field("BKTXT", "CHAR", 5)])
    route.source.insert("BKPF", [("100", "1", "20230231", " "), ("100", "2 ", "00000000", "a  ")])
    route.assert_catches_up("BKPF", "--types", "stored")
    route.source.insert("BKPF", [("100", "3", "20250131", "")])
    route.assert_catches_up("BKPF")
    assert rejected_values(route.spile) == []


@every_target
def test_text_column_in_the_users_table_gets_the_stored_date(route):
    create_postings(route.source, "20250131", "20230231", "00000000")
    route.target.execute('CREATE TABLE "BKPF" ("MANDT" text, "BELNR" text, "BUDAT" text)')
    route.assert_catches_up("BKPF")


@every_end
def test_impossible_date_is_null_and_listed_for_as_long_as_the_row_holds_it(route):
    create_postings(route.source, "20230231", "2023AB01", "20250131")
    route.replicate("BKPF")
    assert route.target.rows("BKPF", ["BUDAT"]) == [(None,), (None,), (date(2025, 1, 31),)]
    [first, _] = route.spile.sql("SELECT * FROM M_REJECTED_VALUES ORDER BY ROW_KEY")
    assert (first["SUBSCRIPTION_NAME"], first["COLUMN_NAME"], first["STORED_VALUE"]) == ("BKPF", "BUDAT", "20230231")
    assert "DOC1" in first["ROW_KEY"]

    route.source.execute(
        """UPDATE "BKPF" SET "BUDAT" = '20230228' WHERE "BELNR" = 'DOC1'""",
        """UPDATE "BKPF" SET "BUDAT" = '20251301' WHERE "BELNR" = 'DOC3'""",
    )
    route.replicate("BKPF")
    assert rejected_values(route.spile) == [("BUDAT", "2023AB01"), ("BUDAT", "20251301")]

    route.source.execute("""DELETE FROM "BKPF" WHERE "BELNR" = 'DOC2'""")
    route.replicate("BKPF")
    assert rejected_values(route.spile) == [("BUDAT", "20251301")]

    route.replicate("BKPF", "--reload")
    assert rejected_values(route.spile) == [("BUDAT", "20251301")]
    route.spile.run("drop", "BKPF").assert_done()
    assert rejected_values(route.spile) == []


def test_impossible_times_and_time_stamps_are_null_and_listed(route):
    fields = [DOCUMENT, Field("CPUTM", "TIMS", 6), Field("STAMP", "DEC", 15, domain="TZNTSTMPS")]
    create_sap_table(route.source, "BKPF", fields)
    route.source.insert("BKPF", [("1", "246000", 20230231000000)])
    route.replicate("BKPF")
    assert route.target.rows("BKPF") == [("1", None, None)]
    assert rejected_values(route.spile) == [("CPUTM", "246000"), ("STAMP", "20230231000000")]


@pytest.mark.parametrize("point", ["apply.written", "apply.committed"])
def test_rejected_values_survive_a_crash(route, point):
    create_postings(route.source, "20230231", "20250131")
    route.replicate("BKPF")
    route.source.execute("""UPDATE "BKPF" SET "BUDAT" = CASE "BELNR" WHEN 'DOC1' THEN '20230228' ELSE '20250132' END""")
    route.spile.crash(point, route.command("BKPF"))
    route.replicate("BKPF")
    assert rejected_values(route.spile) == [("BUDAT", "20250132")]


@every_source
@every_capture
def test_key_with_an_include_and_of_date_decimal_and_raw_fields_identifies_rows(route):
    key = [
        CLIENT,
        Field(".INCLUDE", " ", key=True),
        Field("DATBI", "DATS", 8, key=True),
        Field("STEP", "DEC", 5, 2, key=True),
        Field("GUID", "RAW", 2, key=True),
    ]
    create_sap_table(route.source, "ZKEYS", [*key, Field(".APPEND", " "), Field("N", "INT4", 10)])
    days = ["00000000", "20230231", "20230232", "20250131"]
    route.source.insert("ZKEYS", [("100", day, Decimal("0.25"), b"\x00\xff", n) for n, day in enumerate(days)])
    route.assert_catches_up("ZKEYS")
    assert route.spile.json("describe", route.source.url, "ZKEYS")["key"] == ["MANDT", "DATBI", "STEP", "GUID"]

    route.source.execute('DELETE FROM "ZKEYS" WHERE "N" = 1', 'UPDATE "ZKEYS" SET "STEP" = 0.5 WHERE "N" = 0')
    route.assert_catches_up("ZKEYS")


@every_end
@every_capture
def test_rows_are_found_by_keys_that_lose_their_trailing_blanks(route):
    create_sap_table(route.source, "ZKEYS", [DOCUMENT, Field("N", "INT4", 10)])
    route.source.insert("ZKEYS", [(" ", 1), ("A ", 2), ("B", 3), ("C ", 4)])
    route.replicate("ZKEYS")
    route.source.execute(
        'UPDATE "ZKEYS" SET "N" = 10 WHERE "N" = 1',
        'DELETE FROM "ZKEYS" WHERE "N" = 2',
        """UPDATE "ZKEYS" SET "BELNR" = 'B ' WHERE "N" = 3""",
        """UPDATE "ZKEYS" SET "BELNR" = 'C' WHERE "N" = 4""",
    )
    route.replicate("ZKEYS")
    assert route.target.rows("ZKEYS") == [("", 10), ("B", 3), ("C", 4)]
    route.spile.run("verify").assert_done()


@every_target
def test_keys_that_differ_only_in_trailing_blanks_fail_the_load_instead_of_merging(route):
    create_sap_table(route.source, "ZKEYS", [DOCUMENT])
    route.source.insert("ZKEYS", [("4711",), ("4711 ",)])
    route.attempt("ZKEYS").assert_failed("4711")
    assert route.target.visible_rows("ZKEYS") == []


def test_inactive_dictionary_entries_are_ignored(route):
    create_postings(route.source, "20250131")
    route.source.insert("DD03L", [Field("BUDAT", "CHAR", 8, key=True).dictionary_row("BKPF", 3, state="N")])
    route.source.insert("DD02L", [("BKPF", "N", "POOL", "ATAB", " ")])
    route.replicate("BKPF")
    assert route.target.rows("BKPF") == [("100", "DOC1", date(2025, 1, 31))]


def test_table_that_the_dictionary_does_not_know_keeps_its_values(route):
    create_postings(route.source, "20250131")
    route.source.execute('CREATE TABLE "PLAIN" (id integer PRIMARY KEY, "BUDAT" varchar(8), note text)')
    route.source.insert("PLAIN", [(1, "20250131", "blank ")])
    route.assert_catches_up("PLAIN")


@every_source
@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ([Field("OWNER", "CLNT", 3, key=True), Field("MANDT", "CLNT", 3, key=True)], """"OWNER" = '100'"""),
        ([Field("CODE", "CHAR", 3, key=True), Field("MANDT", "CLNT", 3)], "TRUE"),
    ],
    ids=["two_client_fields", "no_client_in_the_key"],
)
def test_client_is_the_first_key_field_of_its_type(route, fields, where):
    create_sap_table(route.source, "ZCLIENTS", fields)
    route.source.insert("ZCLIENTS", [("100", "200"), ("200", "100")])
    route.replicate("ZCLIENTS", "--client", "100")
    route.source.insert("ZCLIENTS", [("300", "100")])
    route.replicate("ZCLIENTS")
    route.assert_equal("ZCLIENTS", where=where)


@pytest.mark.parametrize("column", ["MANDT", "CLIENT", "RCLNT"])
def test_without_a_dictionary_the_client_is_known_by_its_name(route, column):
    route.source.execute(f"CREATE TABLE stock ({column} varchar(3), id integer, PRIMARY KEY ({column}, id))")
    route.source.insert("stock", [("001", 1), ("100", 1)])
    route.replicate("stock", "--client", "001")
    assert route.target.rows("stock") == [("001", 1)]
    route.replicate("stock", "--table", "every_client")
    route.assert_equal("stock", table="every_client")


@every_source
@pytest.mark.parametrize(
    ("condition", "documents"),
    [
        ("BUDAT = '20250131'", ["DOC1"]),
        ("BUDAT = '2025-01-31'", ["DOC1"]),
        ("BUDAT BETWEEN '2023-01-01' AND '20250131'", ["DOC1", "DOC4"]),
        ("BUDAT IN ('2025-02-01', '00000000')", ["DOC2", "DOC3"]),
    ],
)
def test_filter_works_on_stored_dates_and_takes_either_spelling(route, condition, documents):
    create_postings(route.source, "20250131", "20250201", "00000000", "20230231")
    route.replicate("BKPF", "--where", condition)
    assert route.target.rows("BKPF", ["BELNR"]) == [(document,) for document in documents]


@every_source
@pytest.mark.parametrize(
    ("condition", "documents"), [("LOEKZ = ''", "12"), ("LOEKZ = 'L'", "34"), ("LOEKZ <> ' '", "34")]
)
def test_filter_ignores_trailing_blanks(route, condition, documents):
    create_sap_table(route.source, "EKPO", [DOCUMENT, Field("LOEKZ", "CHAR", 2)])
    route.source.insert("EKPO", [("1", " "), ("2", ""), ("3", "L"), ("4", "L ")])
    route.replicate("EKPO", "--where", condition)
    assert route.target.rows("EKPO", ["BELNR"]) == [(document,) for document in documents]


@pytest.mark.parametrize(
    ("name", "entry", "words"),
    [
        ("A004", {"table_class": "POOL", "stored_in": "KAPOL"}, ["pool", "KAPOL"]),
        ("BSEG", {"table_class": "CLUSTER", "stored_in": "RFBLG"}, ["cluster", "RFBLG"]),
        ("V_EKKO", {"table_class": "VIEW"}, ["view"]),
        ("MSEG", {"replaced_by": "NSDM_V_MSEG"}, ["NSDM_V_MSEG"]),
        ("/BIC/AZSALES00", {}, ["DSO"]),
        ("/BI0/AFIGL40", {}, ["DSO"]),
        ("/BIC/AZSALES2", {}, ["DSO"]),
    ],
    ids=["pool", "cluster", "view", "replaced", "dso", "dso_queue", "adso"],
)
def test_object_that_triggers_cannot_serve_is_refused_with_the_way_out(route, name, entry, words):
    create_sap_table(route.source, name, [CLIENT, DOCUMENT], **entry)
    route.attempt(name).assert_failed(name, *words, "hint:")
    assert route.source.spile_objects() == []


@every_source
def test_cluster_table_that_only_the_dictionary_knows_is_refused_as_such(route):
    create_sap_table(route.source, "BSEG", [CLIENT, DOCUMENT], table_class="CLUSTER", stored_in="RFBLG")
    route.source.execute('DROP TABLE "BSEG"')
    route.attempt("BSEG").assert_failed("BSEG", "cluster", "hint:")


@every_source
def test_descriptions_are_shown_and_searched(spile, source):
    create_postings(source, "20250131")
    source.insert("DD02T", [("BKPF", "D", "A", "Belegkopf"), ("BKPF", "E", "A", "Accounting Document Header")])
    source.insert("DD04T", [("BUDAT", "D", "A", "Buchungsdatum"), ("BUDAT", "E", "A", "Posting Date")])

    [found] = spile.json("objects", source.url, "*accounting*")["objects"]
    assert (found["name"], found["description"]) == ("BKPF", "Accounting Document Header")

    described = spile.json("describe", source.url, "bkpf")
    assert (described["name"], described["client"], described["key"]) == ("BKPF", "MANDT", ["MANDT", "BELNR"])
    posting_date = described["columns"][2]
    assert (posting_date["name"], posting_date["description"]) == ("BUDAT", "Posting Date")
    assert "DATS" in posting_date["abap_type"]
    assert posting_date["type"].lower() == "date"


@pytest.mark.parametrize("client", ["1000", "1' OR '1' = '1"])
def test_client_that_is_not_three_characters_is_wrong_usage(route, client):
    create_postings(route.source, "20250131")
    route.attempt("BKPF", "--client", client).assert_failed("client", status=WRONG_USAGE)
