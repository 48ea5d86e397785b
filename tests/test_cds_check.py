"""`spile cds check`: what parses, and what is said about what does not."""

import pytest

from tests.support.program import FAILED

VIEW = "define view entity V as select from t "

VALID = {
    "byte_order_mark_and_crlf": "\ufeff// é\r\nDEFINE View V AS\r\nSelect FROM t { KEY a -- }\r\n, b /* , */ };\r\n",
    "annotations": r"""
        @A.b: { c: [ { d: #X, e: [ 'it''s', 'it\'s' ] }, { f: -1.5e3 } ], g.h: #( 'a' ), i: #(a), j, k: [] }
        @Flag @Other: true
        define view V with parameters @A: null p : abap.dec(10,2) @<B: #C as select from t { @A key a @<B.c: 1 }""",
    "classic_backslash": r"define view V as select from t { a } where a like '\_%' escape '\'",
    "old_select": "define view V (x, y) as select distinct a, max(b) from t u where a > :p group by a",
    "namespaces": "define view entity /N/V as select from /N/T { key /N/T./N/A, a/b as c, _/N/B.x as y }",
    "joins": VIEW
    + """left outer many to exact one join u on t.a = u.a right outer join (v cross join w) on 1 = 1
        inner to one join x( p: 1, q: $session.client ) as y join z on y.a = z.a on t.a = y.a { t.a }""",
    "associations": VIEW
    + """association to u as _A on a = _A.a association [0..*] to u as _B on a = _B.a with default filter b = 1
        association of exact one to many u as _C on $projection.a = _C.a association to one u as _D on a = _D.a
        association to parent p as _P on a = _P.a composition [1..*] of c as _E composition of many d as _F
        { _A[1: inner where b = 'x'].c, _B[*: left outer].c as d, _C( p: 1 )[to one: b = 1].c as e, _E }""",
    "expressions": VIEW
    + """{ case a when 1 then -b else null end as c, case when not (a = 1 or (b + 1) * 2 != 3) then 1 end as d,
        cast( a as spras preserving type ) as e, abap.dats'20250101' as f, avg( distinct a as abap.dec(9,2) ) as g,
        f( a => #FAIL ) as h, colour.#red as i, $extension.* }
        where a not between 1 and 2 and b is not initial and c is null having count(*) > 1""",
    "set_operators": VIEW + "{ a } union all ( select from u { a } except select from w { a } )",
    "projection": """define root view entity V provider contract transactional_query as projection on W
        redefine association _A[0..1: b = 1] as _B redirected to X
        { key a, _T.b as c : localized, virtual d : abap.char(1), _C : redirected to composition child Y,
          _P : redirected to parent Z }""",
    "analytical_query": "define transient view entity V provider contract analytical_query as projection on W { a }",
    "abstract_entity": "define root abstract entity A { key a : abap.int4; _B : composition [0..*] of B; }",
    "custom_entity": "define custom entity C with parameters p : spras { a : t; _B : association to B on a = _B.a; }",
    "table_function": "define table function F returns { a : abap.clnt; } implemented by method c=>m;",
    "hierarchy": """define hierarchy H as parent child hierarchy( source V child to parent association _P
        period from a to b valid from $parameters.x to $parameters.y directory _D filter by a = 1
        start where p is initial siblings order by a descending, b depth 3 multiple parents not allowed
        orphans root cycles breakup generate spantree cache off ) { key a, $node.hierarchy_rank as r }""",
    "classic_extension": "extend view V with X association to u as _U on a = _U.a { _U.b } group by b union all { c }",
    "entity_extension": "extend view entity V with { t.b }",
    "custom_extension": "extend custom entity C with { b : abap.int4; }",
    "metadata_extension": "@Metadata.layer: #CORE annotate view V with parameters @A p { @UI.hidden: true a; b; }",
}

# For each text: the line and column of the mistake, and words of the message.
INVALID = {
    "empty": ("", "1:1", "expected a definition"),
    "missing_comma": (VIEW + "{\r\n  key a\r\n  b }", "3:3", "expected `,` or `}`, but found `b`"),
    "columns_count_characters": ("\ufeff/* äö */ define vue V", "1:17", "`vue`"),
    "cut_short": (VIEW + "{ a,\n\n", "1:43", "the end of the text"),
    "open_quote": (VIEW + "{\n'a as b\n}", "2:1", "not closed"),
    "open_comment": (VIEW + "\n/* { a }", "2:1", "never closed"),
    "stray_character": (VIEW + "{\na ? b }", "2:3", "no meaning"),
    "join_without_on": (VIEW + "join u\n{ a }", "2:1", "`on`"),
    "value_as_condition": (VIEW + "{ a }\nwhere a and b = 1", "2:9", "a comparison"),
    "condition_as_value": (VIEW + "{\n(a = 1) as b }", "2:4", "a condition"),
    "text_after_the_end": (VIEW + "{ a };\nmore", "2:1", "the end of the definition"),
    "deep_parentheses": (VIEW + "{ " + "(" * 50_000, "1", "200 levels"),
    "long_sum": (VIEW + "{ a" + " + a" * 50_000 + " as b }", "1", "200 levels"),
    "sums_in_sums": (VIEW + "{ " + "(a + " * 20 + "a" + (" + a" * 100 + ")") * 20 + " as b }", "1", "200 levels"),
    "deep_annotation": ("@A: " + "[" * 50_000, "1", "200 levels"),
    "too_long": (VIEW + "{ a }" + " " * 2**20, "1:1", "1,048,576 bytes"),
}


@pytest.fixture
def check(spile, tmp_path):
    def run(texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.ddls.asddls").write_bytes(text if isinstance(text, bytes) else text.encode())
        return spile.run("cds", "check", *(tmp_path / f"{name}.ddls.asddls" for name in texts))

    return run


def test_every_kind_of_definition_is_accepted(check):
    assert ".asddls" not in check(VALID).assert_done().stdout


def test_each_failing_file_gets_one_line_that_says_where_and_why(check):
    result = check({"good": VIEW + "{ a }", **{name: text for name, (text, _, _) in INVALID.items()}})

    assert result.status == FAILED
    lines = result.stdout.splitlines()
    assert len(lines) == len(INVALID)
    for name, (_, place, words) in INVALID.items():
        [line] = [line for line in lines if f"{name}.ddls.asddls:" in line]
        assert f".asddls:{place}:" in line
        assert words in line


def test_another_encoding_is_harmless_in_a_comment_and_refused_in_a_literal(check):
    check({"comment": ("// Größe\n" + VIEW + "{ a }").encode("latin-1")}).assert_done()
    assert "UTF-8" in check({"literal": (VIEW + "{ 'Größe' as a }").encode("latin-1")}).stdout
