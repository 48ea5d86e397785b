"""ABAP's types and built-in functions in CDS views.

Each expected value is a rule or an example of SAP's keyword documentation, or is worked out from one: by hand, or with
Python's `decimal` and `datetime`. Values are compared as the target prints them, so a decimal shows its type's scale.
"""

import datetime
import decimal
import random
from decimal import Decimal

import pytest

from tests.support.dictionary import CLIENT, Field, create_sap_table
from tests.test_currency import DATA, load_tables

ID = Field("ID", "INT4", 10, key=True)

# The one row of ZVALUES.
VALUES = [
    (Field("WORD", "CHAR", 10), " ABCD  "),
    (Field("BLANK", "CHAR", 4), " "),
    (Field("ABSENT", "CHAR", 8), None),
    (Field("WIDE", "CHAR", 10), "aß😀é"),
    (Field("DIGITS", "NUMC", 5), "00042"),
    (Field("BYTES", "RAW", 2), b"\x0a\xff"),
    (Field("SEVEN", "INT4", 10), 7),
    (Field("ZERO", "INT4", 10), 0),
    (Field("BIG", "INT4", 10), 2_147_483_647),
    (Field("NOTHING", "INT4", 10), None),
    (Field("PACKED", "DEC", 7, 3), Decimal("-1234.567")),
    (Field("PRICE", "CURR", 13, 2), Decimal("123.45")),
    (Field("WEIGHT", "QUAN", 13, 3), Decimal("2.500")),
    (Field("BINARY", "FLTP", 16, 16), 2.75),
    (Field("DAY", "DATS", 8), "20240131"),
    (Field("NO_DAY", "DATS", 8), "20230231"),
    (Field("CLOCK", "TIMS", 6), "235959"),
    (Field("STAMP", "DEC", 15, domain="TZNTSTMPS"), 20240228235959),
    (Field("YEN", "CUKY", 5), "JPY"),
]


@pytest.fixture(autouse=True)
def one_row(source):
    create_sap_table(source, "ZVALUES", [CLIENT, ID, *(field for field, _ in VALUES)])
    source.insert("ZVALUES", [("100", 1, *(value for _, value in VALUES))])


def view_arguments(route, expressions, *, table="ZVALUES", clauses="", classic=False, key="id", parameters=""):
    """Writes the view ZV, whose elements E0, E1 and so on are `expressions`."""
    folder = route.spile.workspace.parent / "views"
    folder.mkdir(parents=True, exist_ok=True)
    kind = "@AbapCatalog.sqlViewName: 'ZV_SQL' define view" if classic else "define view entity"
    elements = ",\n".join(f"{expression} as E{index}" for index, expression in enumerate(expressions))
    text = f"{kind} ZV {parameters} as select from {table} {{ key {key} as ID,\n{elements} }} {clauses}"
    (folder / "zv.ddls.asddls").write_text(text, encoding="utf-8")
    return ["ZV", "--cds", folder, "--client", "100"]


def evaluate(route, expressions, *options, **view):
    """The rows of the view, as text and in the order of their key."""
    route.replicate(*view_arguments(route, expressions, **view), "--types", "stored", *options)
    columns = ", ".join(f"CAST(E{index} AS VARCHAR)" for index in range(len(expressions)))
    return route.target.query(f"SELECT {columns} FROM ZV ORDER BY ID")


def assert_values(route, expected, *options, **view):
    [row] = evaluate(route, list(expected), *options, **view)
    assert dict(zip(expected, row, strict=True)) == expected


def holds(condition):
    return f"case when {condition} then 'yes' else 'no' end"


def is_null(expression):
    return holds(f"{expression} is null")


def create_text_table(source, name, columns, rows):
    """A table of character fields. `columns` and each row are words, and a row's `.` is a blank."""
    client, *others = columns.split()
    keys = [Field(other.rstrip("*"), "CHAR", 12, key=other.endswith("*")) for other in others]
    has_client = client in ("MANDT", "CLIENT")
    create_sap_table(
        source, name, [Field(client, "CLNT" if has_client else "CHAR", 3 if has_client else 5, key=True), *keys]
    )
    source.insert(name, [[" " if word == "." else word for word in row.split()] for row in rows])


def test_string_functions_ignore_trailing_blanks_and_count_utf16_units(route):
    assert_values(
        route,
        {
            "concat(word, 'x ')": " ABCDx",
            "concat('a ', 'b')": "ab",
            "concat_with_space(word, 'x', 2)": " ABCD  x",
            "concat_with_space(word, blank, 2)": " ABCD",
            "concat_with_space(blank, 'x', 1)": " x",
            "length(word)": "5",
            "length(blank)": "0",
            "length(wide)": "5",
            "instr(word, 'CD')": "4",
            "instr(word, 'cd')": "0",
            "instr(word, 'D ')": "0",
            "instr(wide, 'é')": "5",
            "left(word, 3)": " AB",
            "left(word, 1)": "",
            "left(wide, 4)": "aß😀",
            "right(word, 2)": "CD",
            "right(word, seven)": " ABCD",
            "substring(word, 2, 3)": "ABC",
            "substring(word, 8, 2)": "",
            "substring(day, seven, 2)": "31",
            "substring(wide, 5, 1)": "é",
            "lpad(word, 10, 'xy')": "xyxyx ABCD",
            "lpad(word, 8, 'x ')": "x x ABCD",
            "lpad(word, 3, 'x')": " AB",
            "lpad(word, 8, '')": " ABCD",
            "rpad(word, 8, 'x ')": " ABCDx x",
            "rpad(word, 8, ' ')": " ABCD",
            "ltrim(digits, '0')": "42",
            "ltrim(word, ' ')": "ABCD",
            "rtrim('a xx ', 'x')": "a",
            "replace(word, 'BC ', '- ')": " A-D",
            "replace(word, ' ', 'x')": " ABCD",
            "replace('aaa', 'a', 'bbb')": "bbbbbbbbb",
            "upper(wide)": "Aß😀É",
            "lower(word)": " abcd",
            "replace_regexpr(pcre => '[B-C]', value => word, with => 'xx', result_length => 10)": " AxxxxD",
            "replace_regexpr(pcre => '[b-c]', value => word, with => '-', result_length => 10, occurrence => 1,"
            " case_sensitive => 'false')": " A-CD",
            "bintohex(bytes)": "0AFF",
            "bintohex(hextobin('0aFF'))": "0AFF",
            "bintohex(hextobin(cast(' 1A' as abap.char(6))))": "1A0000",
            "concat('it''s $1 ', '{0}')": "it's $1{0}",
            is_null("concat(absent, 'x')"): "yes",
            is_null("substring(absent, 1, 1)"): "yes",
        },
    )


def test_arithmetic_is_exact_and_has_abaps_types(route):
    assert_values(
        route,
        {
            "seven - 10 * 2": "-13",
            "200 + 200": "400",
            "-seven": "-7",
            "cast(big as abap.int8) + 1": "2147483648",
            "packed + price": "-1111.117",
            "-packed": "1234.567",
            "packed * packed": "1524155.677489",
            "abap.dec'9999999999' * abap.dec'9999999999'": "99999999980000000001",
            "big * packed": "-2651212443625.849",
            "seven / 2": "3.5",
            "2 / 3": "0." + "6" * 33 + "7",
            "weight * weight": "6.25",
            "abap.decfloat16'1' / abap.decfloat16'3'": "0." + "3" * 16,
            "abap.decfloat34'0.1' + abap.decfloat34'2E-1'": "0.3",
            "abap.decfloat34'1E34' + 1": "1" + "0" * 34,
            "-(seven / 2)": "-3.5",
            "binary * 0.5": "1.375",
            "cast(seven as abap.fltp) / 2.0": "3.5",
            is_null("nothing + 1"): "yes",
            is_null("nothing / zero"): "yes",
        },
    )


def test_numeric_functions(route):
    assert_values(
        route,
        {
            "abs(packed)": "1234.567",
            "abs(-seven / 2)": "3.5",
            "ceil(packed)": "-1234.000",
            "floor(packed)": "-1235.000",
            "ceil(seven / 2)": "4",
            "floor(-seven / 2)": "-4",
            "div(seven, 2)": "3",
            "div(-seven, 2)": "-3",
            "div(-seven, -2)": "3",
            "mod(-seven, 2)": "-1",
            "mod(seven, -2)": "1",
            "division(2, 3, 4)": "0.6667",
            "division(-1, 8, 2)": "-0.13",
            "division(abap.dec'12345678901234567890123', 10, 1)": "1234567890123456789012.3",
            "round(packed, 2)": "-1234.570",
            "round(packed, -2)": "-1200.000",
            "round(packed, -9)": "0.000",
            "round(packed, seven)": "-1234.567",
            "round(255, -1)": "260",
            "round(seven / 2, 0)": "4",
        },
    )


def test_classic_views_round_to_whole_types(route):
    assert_values(route, {"ceil(packed)": "-1234", "floor(packed)": "-1235", "ceil(binary)": "3"}, classic=True)


def test_casts_cut_and_never_round(route):
    assert_values(
        route,
        {
            "cast(packed as abap.dec(6,2))": "-1234.56",
            "cast(packed as abap.dec(12,5))": "-1234.56700",
            "cast(packed as abap.int4)": "-1234",
            "cast(2 / 3 as abap.dec(3,2))": "0.66",
            "cast(1.15 as abap.dec(3,2))": "1.15",
            "fltp_to_dec(binary as abap.dec(3,1))": "2.7",
            "fltp_to_dec(binary as abap.dec(3,0))": "2",
            "cast(price as abap.fltp)": "123.45",
            "cast(price as abap.decfloat34)": "123.45",
            "cast(digits as abap.int4)": "42",
            "cast(' 1.999' as abap.dec(3,2))": "1.99",
            "cast(day as abap.int4)": "20240131",
            "cast(word as abap.char(3))": " AB",
            "cast('12' as abap.numc(5))": "12",
            "cast('abc' as abap.dats)": "abc",
            "cast(packed as abap.char(9))": "-1234.567",
            "cast(-seven as abap.char(11))": "-7",
            "cast(abap.dec'.5' as abap.char(4))": "0.5",
            is_null("cast(nothing as abap.dec(3,1))"): "yes",
        },
    )


def test_null_becomes_the_initial_value_of_the_common_type(route):
    never = "case when zero = 1 then {} end".format
    assert_values(
        route,
        {
            never("word"): "",
            never("digits"): "00000",
            never("day"): "00000000",
            never("clock"): "000000",
            never("price"): "0.00",
            never("seven / 2"): "0",
            never("day when zero = 2 then '99991231'"): "00000000",
            never("day when zero = 2 then 'open'"): "",
            "case when zero = 1 then packed else price end": "123.450",
            "case when zero = 1 then price else 0.1 end": "0.10",
            "case seven when 7 then 300 else 1 end": "300",
            "coalesce(nothing, packed)": "-1234.567",
            "coalesce(absent, 'a longer text')": "a longer text",
        },
    )


def test_comparisons(route):
    true = [
        "word = ' ABCD '",
        "blank = ''",
        "blank is initial",
        "zero is initial",
        "digits is not initial",
        "digits = 42",
        "day > 20231231",
        "price = 123.45",
        "price between 123 and 124",
        "binary > price - 121",
        "10 / 1 > 9 / 1",
        "-10 / 1 < -9 / 1",
        "seven / 2 = abap.dec'3.50'",
        "abap.dec'1234567890123456789012345678901' > abap.dec'0.12345678901234'",
        "word like '_AB%'",
        "concat('100', '%') like '100#%' escape '#'",
        "bytes = abap.raw'0AFF'",
    ]
    false = ["word = 'ABCD'", "absent is initial", "absent <> 'x'", "absent like '%'", "digits like '000#%' escape '#'"]
    assert_values(route, {holds(each): "yes" for each in true} | {holds(each): "no" for each in false})


def test_date_functions_follow_abaps_calendar(route):
    assert_values(
        route,
        {
            "dats_is_valid(day)": "1",
            "dats_is_valid(no_day)": "0",
            "dats_is_valid('00000000')": "0",
            "dats_is_valid('00010101')": "1",
            "dats_is_valid('15000229')": "1",
            "dats_is_valid('19000229')": "0",
            "dats_is_valid(absent)": "0",
            "tims_is_valid(clock)": "1",
            "tims_is_valid(126000)": "0",
            "dats_days_between('00010101', '20170111')": "736341",
            "dats_days_between('00010101', '15821004')": "577736",
            "dats_days_between('15821015', '15821004')": "-1",
            "dats_days_between(no_day, '20170111')": "736341",
            "dats_add_days(day, 30, 'FAIL')": "20240301",
            "dats_add_days(20200301, -1, 'FAIL')": "20200229",
            "dats_add_days('15821004', 1, 'FAIL')": "15821015",
            "dats_add_days(no_day, 1, 'FAIL')": "00010102",
            "dats_add_days('00000000', 0, 'FAIL')": "00000000",
            "dats_add_days(day, big, 'UNCHANGED')": "20240131",
            "dats_add_days('99991231', 1, 'INITIAL')": "00000000",
            is_null("dats_add_days('99991231', 1, 'INITIAL')"): "no",
            is_null("dats_add_days('99991231', 1, 'NULL')"): "yes",
            is_null("dats_add_days(absent, 1, 'FAIL')"): "yes",
            "dats_add_months(day, 1, 'FAIL')": "20240229",
            "dats_add_months(day, -14, 'FAIL')": "20221130",
            "dats_add_months(day, -30000, 'UNCHANGED')": "20240131",
            "datn_add_months(abap.datn'20200104', 13)": "20210204",
            "datn_add_days(dats_to_datn(day, 'FAIL', 'FAIL'), 1)": "20240201",
            "datn_days_between(abap.datn'20240301', abap.datn'20240201')": "-29",
            "dats_from_datn(dats_to_datn(no_day, 'NULL', 'FAIL'), 'INITIAL')": "00000000",
            is_null("dats_to_datn('00000000', 'FAIL', 'NULL')"): "yes",
            "tims_from_timn(tims_to_timn(clock, 'FAIL'), 'FAIL')": "235959",
            is_null("tims_to_timn('250000', 'NULL')"): "yes",
        },
    )


def test_time_stamp_functions(route):
    moment = "abap.utcl'2020-01-02 23:59:59,1234567'"
    assert_values(
        route,
        {
            "tstmp_is_valid(stamp)": "1",
            "tstmp_is_valid(0)": "0",
            "tstmp_is_valid(20240228240000)": "0",
            "tstmp_is_valid(tstmp_current_utctimestamp())": "1",
            "tstmp_add_seconds(stamp, 1, 'FAIL')": "20240229000000",
            "tstmp_add_seconds(stamp, -86400, 'FAIL')": "20240227235959",
            "tstmp_add_seconds(20241301000000, 1, 'UNCHANGED')": "20241301000000",
            "tstmp_add_seconds(99991231235959, 1, 'INITIAL')": "0",
            "tstmp_seconds_between(stamp, 20240301000000, 'FAIL')": "86401",
            is_null("tstmp_seconds_between(stamp, 0, 'NULL')"): "yes",
            f"utcl_add_seconds({moment}, 200)": "2020-01-03 00:03:19.1234567",
            f"utcl_add_seconds({moment}, abap.dec'-0.1234568')": "2020-01-02 23:59:58.9999999",
            f"utcl_seconds_between({moment}, abap.utcl'2020-01-03 00:00:00.0000000')": "0.8765433",
            f"tstmpl_from_utcl({moment}, 'FAIL')": "20200102235959.1234567",
            "tstmpl_to_utcl(abap.dec'20200101120302.1234567', 'FAIL', 'FAIL')": "2020-01-01 12:03:02.1234567",
            "tstmpl_from_utcl(tstmpl_to_utcl(0, 'FAIL', 'INITIAL'), 'FAIL')": "0.0000000",
            holds(f"utcl_current() > {moment}"): "yes",
            # These need none of the time zone tables.
            "tstmp_to_dats(stamp, '', $session.client, 'FAIL')": "20240228",
            "tstmp_to_tims(stamp, 'UTC', $session.client, 'FAIL')": "235959",
            "dats_tims_to_tstmp(day, clock, '', $session.client, 'FAIL')": "20240131235959",
        },
    )


def test_results_reach_the_target_as_dates_and_time_stamps(route):
    expressions = ["dats_add_days(day, 1, 'FAIL')", "tstmp_add_seconds(stamp, 1, 'FAIL')", "abap.datn'00000000'"]
    route.replicate(*view_arguments(route, expressions))
    assert route.target.rows("ZV") == [(1, datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 29), None)]


def test_time_zones_follow_saps_own_tables(route):
    tables = {
        "TTZZ CLIENT TZONE* ZONERULE DSTRULE FLAGACTIVE": [
            *("100 EST M0500 USA X", "100 CET P0100 EUROPE X", "100 AUSNSW P1000 SOUTH X"),
            *("100 INDIA P0530 NONE X", "100 BROKEN P0100 LOST .", "200 EST P0100 NONE X"),
        ],
        "TTZR CLIENT ZONERULE* UTCDIFF UTCSIGN": [
            *("100 M0500 050000 -", "100 P0100 010000 +", "100 P1000 100000 +", "100 P0530 053000 +"),
            "200 P0100 010000 +",
        ],
        "TTZD CLIENT DSTRULE* DSTDIFF": [
            *("100 USA 010000", "100 EUROPE 010000", "100 SOUTH 010000", "100 LOST 010000"),
            *("100 NONE 000000", "200 NONE 000000"),
        ],
        "TTZDF CLIENT DSTRULE* YEARACT* DATEFROM TIMEFROM DATETO TIMETO": [
            "100 EUROPE 2030 20300601 020000 20300701 030000"
        ],
        "TTZDV CLIENT DSTRULE* YEARFROM* MONTHFROM WEEKDFROM WEEKDCFROM TIMEFROM MONTHTO WEEKDTO WEEKDCTO TIMETO": [
            *("100 USA 1990 04 1 1 020000 10 1 5 020000", "100 USA 2007 03 1 2 020000 11 1 1 020000"),
            *("100 EUROPE 1996 03 1 5 020000 10 1 5 030000", "100 SOUTH 2008 10 1 1 020000 04 1 1 030000"),
        ],
        "TTZCU CLIENT TZONESYS TZONEDEF": ["100 CET INDIA"],
        "USR02 MANDT BNAME* TZONE": ["100 ANN EST", "100 BOB .", "100 EVE BROKEN"],
    }
    for heading, rows in tables.items():
        create_text_table(route.source, *heading.split(maxsplit=1), rows)

    def local(stamp, zone, client="$session.client"):
        date, time, summer = (f"tstmp_to_{to}({stamp}, {zone}, {client}, 'FAIL')" for to in ("dats", "tims", "dst"))
        return f"concat({date}, concat({time}, {summer}))"

    def utc(date, time, zone):
        return f"dats_tims_to_tstmp('{date}', '{time}', '{zone}', $session.client, 'NULL')"

    assert_values(
        route,
        {
            local(20191103053000, "'EST'"): "20191103013000X",
            local(20191103063000, "'EST'"): "20191103013000",
            local(20060320120000, "'EST'"): "20060320070000",
            local(20070320120000, "'EST'"): "20070320080000X",
            local(20090329005959, "'CET'"): "20090329015959",
            local(20090329010000, "'CET'"): "20090329030000X",
            local(20300501120000, "'CET'"): "20300501130000",
            local(20300615120000, "'CET'"): "20300615140000X",
            local(20240115140000, "'AUSNSW'"): "20240116010000X",
            local(20240715140000, "'AUSNSW'"): "20240716000000",
            local("stamp", "'INDIA'"): "20240229052959",
            local("stamp", "blank"): "20240228235959",
            local("stamp", "'EST'", "abap.clnt'200'"): "20240229005959",
            local("stamp", "abap_system_timezone($session.client, 'FAIL')"): "20240229005959",
            utc(20191103, "013000", "EST"): "20191103053000",
            utc(20191103, "020000", "EST"): "20191103070000",
            utc(20090329, "030000", "CET"): "20090329010000",
            is_null(utc(20090329, "023000", "CET")): "yes",
            is_null(utc("00010101", "000000", "CET")): "yes",
            is_null(utc(20240101, "000000", "MOON")): "yes",
            is_null(utc(20240101, "000000", "BROKEN")): "yes",
            "abap_user_timezone('ANN', $session.client, 'FAIL')": "EST",
            "abap_user_timezone('BOB', $session.client, 'FAIL')": "INDIA",
            "abap_user_timezone('EVE', $session.client, 'FAIL')": "INDIA",
            is_null("abap_user_timezone('NOBODY', $session.client, 'NULL')"): "yes",
            is_null("abap_system_timezone(abap.clnt'200', 'NULL')"): "yes",
        },
    )


def create_rates(source):
    # 79759898 is 1 January 2024, and 79759398 is 1 June.
    rates = [
        *("M EUR USD 79759898 1.10000", "M EUR USD 79759398 1.20000", "M USD JPY 79759898 1.50000"),
        *("M JPY USD 79759898 -150.00000", "M USD KWD 79759898 0.30755", "M USD CHF 79759898 0.90000"),
        *("INV EUR USD 79759898 1.25000", "REF USD EUR 79759898 0.80000", "REF GBP EUR 79759898 1.20000"),
        *("OUT EUR USD 79759898 1.25000", "OUT EUR GBP 79759898 0.75000"),
    ]
    factors = [
        *("M EUR USD 79759898 1 1 . 00000000", "M USD JPY 79759898 1 100 . 00000000"),
        *("M JPY USD 79759898 1 1 . 00000000", "M USD KWD 79759898 1 1 . 00000000"),
        *("M GBP USD 79759898 1 1 REF 00000000", "INV EUR USD 79759898 1 1 . 00000000"),
        *("REF USD EUR 79759898 1 1 . 00000000", "REF GBP EUR 79759898 1 1 . 00000000"),
        *("OUT EUR USD 79759898 1 1 . 00000000", "OUT EUR GBP 79759898 1 1 . 00000000"),
    ]
    types = ["M . . .", "INV X . .", "REF . EUR .", "OUT . EUR X"]
    key = "MANDT KURST* FCURR* TCURR* GDATU*"
    create_text_table(source, "TCURR", f"{key} UKURS", [f"100 {row}" for row in rates] + ["200 M EUR USD 79759798 9"])
    create_text_table(source, "TCURF", f"{key} FFACT TFACT ABWCT ABWGA", [f"100 {row}" for row in factors])
    create_text_table(source, "TCURV", "MANDT KURST* XINVR BWAER XBWRL", [f"100 {row}" for row in types])
    create_text_table(source, "TCURX", "CURRKEY CURRDEC", ["JPY 0", "KWD 3"])


def convert(source, target, *, amount="price", date="day", **options):
    named = "".join(f", {name} => '{value}'" for name, value in options.items())
    return (
        f"currency_conversion(amount => {amount}, source_currency => abap.cuky'{source}',"
        f" target_currency => abap.cuky'{target}', exchange_rate_date => {date}{named})"
    )


def convert_unit(quantity, source, target, options=""):
    units = f"source_unit => abap.unit'{source}', target_unit => abap.unit'{target}'"
    return f"unit_conversion(quantity => {quantity}, {units}{options})"


def test_currency_conversion(route):
    create_rates(route.source)
    assert_values(
        route,
        {
            convert("EUR", "USD"): "135.80",  # 135.795
            convert("EUR", "USD", round="false"): "135.79",
            convert("EUR", "USD", amount="-price"): "-135.80",
            convert("EUR", "USD", date="'20240531'"): "135.80",
            convert("EUR", "USD", date="'20240601'"): "148.14",
            convert("EUR", "USD", amount="seven / 2"): "3.85",
            convert("CHF", "CHF"): "123.45",
            convert("USD", "JPY"): "185.18",  # 18,517.5 yen
            convert("USD", "JPY", decimal_shift_back="false"): "18518.00",
            convert("JPY", "USD"): "82.30",
            convert("JPY", "USD", decimal_shift=" "): "0.82",
            convert("USD", "KWD"): "379.67",  # 37.9670475 dinars
            convert("USD", "EUR", exchange_rate_type="INV"): "98.76",
            convert("USD", "GBP", exchange_rate_type="REF"): "82.30",
            convert("EUR", "GBP", exchange_rate_type="REF"): "102.88",  # 102.875
            convert("USD", "GBP", exchange_rate_type="OUT"): "74.07",
            convert("GBP", "USD"): "185.18",  # By the alternative type REF: 185.175
            convert("USD", "EUR", error_handling="KEEP_UNCONVERTED"): "123.45",
            is_null(convert("USD", "EUR", error_handling="SET_TO_NULL")): "yes",
            is_null(convert("USD", "CHF", error_handling="SET_TO_NULL")): "yes",  # It has no factors.
            is_null(convert("EUR", "USD", date="'20231231'", error_handling="SET_TO_NULL")): "yes",
            is_null(convert("EUR", "USD", date="absent")): "yes",
            f"case when zero = 1 then {convert('USD', 'EUR')} else price end": "123.45",
            "decimal_shift(amount => price, currency => yen)": "12345.00000000000000",
            "decimal_shift(amount => price, currency => abap.cuky'KWD')": "12.34500000000000",
            "decimal_shift(amount => price, currency => abap.cuky'EUR')": "123.45000000000000",
        },
    )


def test_missing_rate_fails_and_shows_the_values(route):
    create_rates(route.source)
    route.attempt(*view_arguments(route, [convert("USD", "EUR")])).assert_failed("123.45", "USD", "EUR", "20240131")


def test_amounts_become_numbers_with_the_decimals_of_their_currency(route):
    create_rates(route.source)
    amount = "@Semantics.amount.currencyCode: 'E0' price"
    expected = {"yen": "JPY", amount: "123.45", "get_numeric_value(weight)": "2.5"}
    expected |= {"get_numeric_value($projection.E1)": "12345", "curr_to_decfloat_amount($projection.E1)": "12345"}
    assert_values(route, expected)


def test_unit_conversion(route):
    units = [
        *("KG MASS 1 1 0 0", "G MASS 1 1000 0 0", "TO MASS 1 1 3 0", "M LENGTH 1 1 0 0", "YD LENGTH 9144 10000 0 0"),
        *("K TEMP 1 1 0 0", "GC TEMP 1 1 0 273.15", "ST AAAADL 1 1 0 0", "PAK AAAADL 1 1 0 0"),
    ]
    create_text_table(
        route.source, "T006", "MANDT MSEHI* DIMID ZAEHL NENNR EXP10 ADDKO", [f"100 {row}" for row in units]
    )
    to_null = ", error_handling => 'SET_TO_NULL'"
    assert_values(
        route,
        {
            convert_unit("weight", "KG", "G"): "2500.00000000000000",
            convert_unit("weight", "G", "TO"): "0.00000250000000",
            convert_unit("1", "M", "YD"): "1.09361329833771",
            convert_unit("seven / 2", "TO", "KG"): "3500",
            convert_unit("seven", "GC", "K"): "280.15000000000000",
            convert_unit("seven", "K", "GC"): "-266.15000000000000",
            convert_unit("seven", "ST", "ST"): "7.00000000000000",
            convert_unit("weight", "KG", "M", ", error_handling => 'KEEP_UNCONVERTED'"): "2.50000000000000",
            is_null(convert_unit("weight", "KG", "M", to_null)): "yes",
            is_null(convert_unit("weight", "ST", "PAK", to_null)): "yes",
            is_null(convert_unit("weight", "KG", "XX", to_null)): "yes",
        },
    )


@pytest.mark.skipif(not DATA.is_dir(), reason="SAP's real tables are not in ../shared/data/currency")
def test_conversions_with_saps_real_tables(route):
    load_tables(route.source)
    hundred = "cast(100 as abap.curr(15,2))"
    assert_values(
        route,
        {
            # The euro's fixed rates: 1.95583 marks, 6.55957 francs, 1,936.27 lire and 0.585274 Cyprus pounds.
            convert("DEM", "EUR", amount=hundred, client="001"): "51.13",
            convert("DEM", "FRF", amount=hundred, client="001"): "335.39",
            convert("EUR", "ITL", amount=hundred, client="001"): "1936.27",
            convert("CYP", "EUR", amount=hundred, client="001"): "170.86",
            convert("USD", "JPY", amount=hundred, client="001"): "114.75",
            convert_unit("1", "MI", "KM", ", client => '001'"): "1.60934400000000",
            convert_unit("weight", "LB", "G", ", client => '001'"): "1133.98000000000000",
            f"round({convert_unit('100', 'GC', 'FA', ', client => abap.clnt' + repr('001'))}, 4)": "212.00000000000000",
        },
    )


def test_aggregates(route):
    create_sap_table(route.source, "ZITEMS", [CLIENT, ID, Field("KIND", "INT4", 10), Field("VAL", "DEC", 5, 2)])
    values = ["9.00", "10.00", "10.00", "-0.98", "-10.00", "2.01", None]
    route.source.insert("ZITEMS", [("100", index, 1, value) for index, value in enumerate(values)])
    assert_values(
        route,
        {
            "count(*)": "7",
            "count(distinct val)": "5",
            "sum(val)": "20.03",
            "sum(distinct val)": "10.03",
            "sum(200)": "1400",
            "min(val)": "-10.00",
            "avg(val as abap.dec(7,3))": "3.338",
            "avg(distinct val as abap.dec(7,2))": "2.01",
            "avg(id as abap.fltp)": "3.0",
            "sum(cast(id as abap.fltp))": "21.0",
            "min(val / 1)": "-10",
            "max(val / 1)": "10",
            "sum(val / 8)": "2.50375",
            "sum(distinct val / 8)": "1.25375",
            "sum(1 / 3)": "2." + "3" * 33,
            "avg(id / 2 as abap.decfloat34)": "1.5",
            "division(sum(val), count(*), 2)": "2.86",
            is_null("sum(case when id < 0 then val / 1 end)"): "yes",
        },
        table="ZITEMS",
        key="kind",
        clauses="group by kind",
    )


def test_parameters_take_their_types_notation(route):
    parameters = "with parameters n : abap.numc(4), d : abap.dats, p : abap.dec(5,2)"
    given = ["--parameter", "n=12", "--parameter", "d=2024-02-29", "--parameter", "p=-1.5"]
    expected = {"$parameters.n": "0012", "$parameters.d": "20240229", "$parameters.p": "-1.50"}
    assert_values(route, expected, *given, parameters=parameters)


def test_decimal_floating_point_agrees_with_pythons(route):
    generator = random.Random(1)

    def number():
        digits = "".join(generator.choices(generator.choice(["0123456789", "09", "05"]), k=generator.randint(0, 33)))
        return f"{generator.choice(['', '-'])}{generator.randint(1, 9)}{digits}E{generator.randint(-40, 20)}"

    pairs = [(number(), number()) for _ in range(2000)]
    create_sap_table(route.source, "ZPAIRS", [CLIENT, ID, Field("A", "CHAR", 50), Field("B", "CHAR", 50)])
    route.source.insert("ZPAIRS", [("100", index, *pair) for index, pair in enumerate(pairs)])
    expressions = [f"cast(a as abap.decfloat34) {operation} cast(b as abap.decfloat34)" for operation in "+-*/"]
    rows = evaluate(route, expressions, table="ZPAIRS")
    context = decimal.Context(prec=34, rounding=decimal.ROUND_HALF_UP)
    operations = [context.add, context.subtract, context.multiply, context.divide]
    expected = [[operation(*map(Decimal, pair)) for operation in operations] for pair in pairs]
    assert [list(map(Decimal, row)) for row in rows] == expected


def test_gregorian_dates_agree_with_pythons(route):
    first = datetime.date(1582, 10, 15)
    ends = [datetime.date(year, 2, 28) for year in range(1600, 9999, 100)]
    offsets = sorted({(end - first).days + step for end in ends for step in (0, 1, 2, 306, 307, 308)})
    create_sap_table(route.source, "ZDAYS", [CLIENT, ID])
    route.source.insert("ZDAYS", [("100", offset) for offset in offsets])
    later = "dats_add_days('15821015', id, 'FAIL')"
    rows = evaluate(route, [later, f"dats_days_between('15821015', {later})"], table="ZDAYS")
    assert rows == [(f"{first + datetime.timedelta(offset):%Y%m%d}", str(offset)) for offset in offsets]


def test_deeply_nested_calls_stay_small(route):
    date, text = "day", "word"
    for _ in range(30):
        date, text = f"dats_add_days({date}, 1, 'FAIL')", f"upper(substring({text}, 1, 9))"
    assert_values(route, {date: "20240301", text: " ABCD"})


def test_a_function_fails_only_for_rows_that_reach_it(route):
    create_sap_table(route.source, "ZITEMS", [CLIENT, ID, Field("VAL", "CHAR", 4)])
    route.source.insert("ZITEMS", [("100", 0, "none"), ("100", 1, "4"), ("100", 2, "skip"), ("200", 3, "bad")])
    share = "division(cast(left(val, 4) as abap.int4), id, 1)"
    expressions = [f"case when id > 0 then {share} else -1 end", f"case when id = 1 then {share} + {share} end"]
    expressions.append("case when id = 9 then div(1, 0) end")
    rows = evaluate(route, expressions, table="ZITEMS", clauses="where val <> 'skip'")
    assert rows == [("-1.0", "0.0", "0"), ("4.0", "8.0", "0")]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("big + 1", ["overflow", "2147483647"]),
        ("cast(packed as abap.dec(5,2))", ["-1234.567", "DEC(5,2)"]),
        ("cast(-seven as abap.int1)", ["-7", "INT1"]),
        ("cast(word as abap.dec(5,2))", ["ABCD", "DEC(5,2)"]),
        ("cast(packed as abap.char(4))", ["-1234.567", "CHAR(4)"]),
        ("round(abap.dec'99.9', 0)", ["100", "DEC(3,1)"]),
        ("seven / zero", ["7 / 0"]),
        ("binary / 0.0", ["2.75 / 0"]),
        ("division(seven, zero, 2)", ["7 by 0"]),
        ("mod(seven, zero)", ["7 by 0"]),
        ("left(wide, 3)", ["aß😀é"]),
        ("hextobin('XY')", ["XY"]),
        ("dats_add_days(day, big, 'FAIL')", ["20240131", "2147483647"]),
        ("dats_to_datn(no_day, 'FAIL', 'NULL')", ["20230231"]),
        ("dats_to_datn('00000000', 'NULL', 'FAIL')", ["00000000", "on_initial"]),
        ("tstmp_add_seconds(seven, 1, 'FAIL')", ["7 plus 1 seconds"]),
        # These are refused before any row is read.
        ("dats_add_days(day, 1, 'fail')", ["zv.ddls.asddls:2:", "'UNCHANGED'"]),
        ("word + 1", ["CHAR(10)"]),
        ("binary * price", ["FLTP", "CURR(13,2)"]),
        ("concat(word)", ["concat(left, right)"]),
        ("subtsring(word, 1, 1)", ["did you mean substring"]),
        ("abap.dats'20230231'", ["20230231"]),
        (holds("word = seven"), ["CHAR(10)", "INT4"]),
        ("tstmp_to_dats(stamp, 'CET', $session.client, 'NULL')", ["TTZZ"]),
    ],
)
def test_what_has_no_exact_result_fails_and_says_why(route, expression, words):
    route.attempt(*view_arguments(route, [expression])).assert_failed(*words)
