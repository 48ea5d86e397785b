"""What the constructs of CDS mean, apart from functions and types, and how a view that cannot be had is refused."""

import re
from decimal import Decimal

import pytest

from tests.support.dictionary import CLIENT, Field, create_sap_table
from tests.support.program import WRONG_USAGE

ID = Field("ID", "CHAR", 4, key=True)
LAND = Field("LAND", "CHAR", 2, key=True)
TABLES = {
    "HEAD": (
        [CLIENT, ID, Field("LAND", "CHAR", 2), Field("KIND", "CHAR", 1)],
        [("100", "A", "DE", "X"), ("100", "B", "FR", " "), ("100", "C", "US", "X"), ("200", "A", "FR", "Y")],
    ),
    "ITEM": (
        [CLIENT, ID, Field("POS", "INT4", 10, key=True), Field("QTY", "INT4", 10)],
        [("100", "A", 1, 10), ("100", "A", 2, 20), ("100", "B", 1, 5), ("100", "Z", 1, 7), ("200", "C", 1, 99)],
    ),
    "LANDT": (
        [Field("SPRAS", "LANG", 1, key=True), LAND, Field("NAME", "CHAR", 20)],
        [("E", "DE", "Germany"), ("D", "DE", "Deutschland"), ("E", "FR", "France")],
    ),
}

MODEL = [
    """define view entity Texts as select from landt
       { @Semantics.language: true key spras as Language, key land as Code, name as Name }""",
    """define root view entity Orders as select from head
       composition [0..*] of Items as _Items
       association [0..*] to Texts as _Text on $projection.Country = _Text.Code
       association [0..1] to Missing as _Missing on $projection.Number = _Missing.id
       { key id as Number, land as Country, kind as Kind, _Items, _Text, _Text[1: Language = 'D'] as _German, _Missing }
    """,
    """define view entity Items as select from item
       association to parent Orders as _Order on $projection.OrderNumber = _Order.Number
       { key id as OrderNumber, key pos as Pos, qty as Qty, _Order }""",
]
ENGLISH = [("A", "Germany"), ("B", "France"), ("C", "")]


def entity(name, query):
    return f"define view entity {name} as select {query}"


class Views:
    """Definitions in a folder, over the tables and the model above."""

    def __init__(self, route, folder):
        self.route = route
        self.folder = folder
        folder.mkdir()
        self.define(*MODEL)

    def define(self, *texts):
        for text in texts:
            defined = re.search(r"define (?:root )?(?:view entity|view|\w+ \w+) (\w+)", text)
            name = defined[1] if defined else f"extension_{len(list(self.folder.iterdir()))}"
            (self.folder / f"{name.lower()}.ddls.asddls").write_text(text)

    def attempt(self, *arguments):
        return self.route.attempt(*arguments, "--cds", self.folder, "--client", "100")

    def check(self, cases, *options):
        """`cases` has the rows of each query, which is a view entity's text from behind SELECT."""
        names = {f"Case{number}": query for number, query in enumerate(cases)}
        self.define(*(entity(name, query) for name, query in names.items()))
        self.attempt(*names, *options).assert_done()
        for name, query in names.items():
            assert (query, self.route.target.rows(name)) == (query, sorted(cases[query]))


@pytest.fixture
def views(route, tmp_path):
    for name, (fields, rows) in TABLES.items():
        create_sap_table(route.source, name, fields)
        route.source.insert(name, rows)
    return Views(route, tmp_path / "cds")


def test_joins_of_every_kind_stay_within_the_client(views):
    matched = [("A", 1), ("A", 2), ("B", 1)]
    views.check(
        {
            "from head join item on head.id = item.id { key head.id, key pos }": matched,
            "from head as h left outer join item as i on i.id = h.id { key h.id, key i.pos }": [*matched, ("C", 0)],
            "from head right outer join item on head.id = item.id { key item.id, key pos, land }": [
                *(("A", 1, "DE"), ("A", 2, "DE"), ("B", 1, "FR"), ("Z", 1, ""))
            ],
            "from head cross join item { key head.id, count(*) as n } group by head.id": [("A", 4), ("B", 4), ("C", 4)],
            """from head left outer join item on head.id = item.id and qty > 10 and kind = 'X'
               { key head.id, qty }""": [("A", 20), ("B", 0), ("C", 0)],
            """from item left outer join head join landt on landt.land = head.land and spras = 'D' on head.id = item.id
               { key item.id, key pos, name } where pos = 1""": [("A", 1, "Deutschland"), ("B", 1, ""), ("Z", 1, "")],
            "from head join landt on landt.land = concat('D', left(landt.spras, 1)) and id = 'C' { key name }": [
                ("Germany",)
            ],
            "from head join landt on left(name, 1) = left(head.land, 1) { key id, name }": [
                *(("A", "Deutschland"), ("B", "France"))
            ],
            "from head left outer to one join item on head.id = item.id { key 1 as one, count(*) as n }": [(1, 4)],
        }
    )


def test_a_literal_is_null_where_an_outer_join_finds_no_row(views):
    views.define(entity("Flagged", "from item { key id, key pos, 'X ' as flag } where pos = 2"))
    joined = "from head left outer join Flagged as f on f.id = head.id"
    views.check(
        {
            joined + " { key head.id, f.flag }": [("A", "X"), ("B", ""), ("C", "")],
            joined + " { key head.id } where f.flag is null": [("B",), ("C",)],
            joined + " { key head.id } where f.flag = 'X'": [("A",)],
        }
    )


def test_conditions_and_expressions(views):
    views.check(
        {
            "from item { key qty } where qty = 5 or qty > 5 and not pos = 1": [(5,), (20,)],
            "from item { key qty } where qty not between 6 and 10 and id != 'B'": [(20,)],
            "from head { key id } where kind is initial or land like 'U_'": [("B",), ("C",)],
            "from item { key qty, 1 + qty * 2 - (pos - -1) as x, $projection.x * 2 as y } where id = 'B'": [(5, 9, 18)],
            """from head { key id, case land when 'DE' then 'de' when 'FR' then 'french' end as a,
               case when kind = 'X' then 1 else 1000 end as b }""": [
                ("A", "de", 1),
                ("B", "french", 1000),
                ("C", "", 1),
            ],
            r"from head { key id, 'it''s \\' as a } where id = 'A'": [("A", "it's \\")],
        }
    )


def test_paths_join_what_they_name(views):
    views.check(
        {
            "from Orders { key Number, _Text[1: Language = 'E'].Name }": ENGLISH,
            "from Orders { key Number, _German.Name } where Number = 'A'": [("A", "Deutschland")],
            "from Orders { key Number, key _Items.Pos, _Items.Qty }": [
                ("A", 1, 10),
                ("A", 2, 20),
                ("B", 1, 5),
                ("C", 0, 0),
            ],
            "from Orders { key Number, _Items[inner where Qty > 10].Qty }": [("A", 20)],
            "from Items { key Qty, _Order._Text[1: Language = 'E'].Name } where Pos = 1": [
                *((5, "France"), (7, ""), (10, "Germany"))
            ],
            "from Items { key Qty } where _Order.Country = 'DE'": [(10,), (20,)],
            "from Orders._Items[Qty < 20] as i { key i.Qty }": [(5,), (10,)],
            "from Orders._Items { key Items.Qty, _Order.Country }": [(5, "FR"), (10, "DE"), (20, "DE")],
            """from head association [*] to landt as _T on head.land = _T.land with default filter _T.spras = 'E'
               { key id, _T.name, _T[1: spras = 'D'].name as other } where id = 'A'""": [
                ("A", "Germany", "Deutschland")
            ],
        }
    )


def test_associations_are_passed_up_through_every_kind_of_view(views):
    views.define(
        entity("Renamed", "from Orders { key Number as id, Country as c, _Text as _Names }"),
        entity("Far", "from Items { key OrderNumber, key Pos, _Order.Country, _Order._Text }"),
        entity("Counted", "from Orders { key Country, count(*) as n, _Text } group by Country"),
        entity("Distinct_", "distinct from Orders { key Country, _Text }"),
        entity(
            "Both",
            """from Orders { key Number, Country, _Text } where Number = 'A'
               union all select from Orders { key Number, Country, _Text } where Number <> 'A'""",
        ),
    )
    name = "[1: Language = 'E'].Name"
    countries = [("DE", "Germany"), ("FR", "France"), ("US", "")]
    views.check(
        {
            f"from Renamed {{ key id, _Names{name} }}": ENGLISH,
            f"from Far {{ key OrderNumber, _Text{name} }} where Pos = 1": [*ENGLISH[:2], ("Z", "")],
            f"from Counted {{ key Country, _Text{name} }}": countries,
            f"from Distinct_ {{ key Country, _Text{name} }}": countries,
            f"from Both {{ key Number, _Text{name} }}": ENGLISH,
        }
    )


def test_projections_redirect_and_localize(views):
    views.define(
        """define root view entity C_Orders provider contract transactional_query as projection on Orders
           { key Number as Id, _Text.Name : localized, virtual Note : abap.char(9),
             _Items : redirected to composition child C_Items }""",
        """define view entity C_Items as projection on Items
           { key OrderNumber as Parent, key Pos, Qty as Amount, _Order : redirected to parent C_Orders }
           where Qty < 20""",
    )
    views.check(
        {
            "from C_Orders { * }": ENGLISH,
            "from C_Orders { key Id, _Items.Amount }": [("A", 10), ("B", 5), ("C", 0)],
            "from C_Items { key Amount, _Order.Name }": [(5, "France"), (7, ""), (10, "Germany")],
        },
        *("--session", "system_language=E"),
    )


def test_an_element_that_is_not_needed_matters_only_if_it_changes_the_rows(views):
    views.define(
        entity("Broken", "from Orders { key Number, _Missing.x, cast(Kind as no_such_type) as y, _Missing._Other }"),
        entity("Multiplied", "from Orders { key Number, _Items.Qty }"),
        entity("Narrowed", "from Orders { key Number, _German[inner].Name }"),
        entity("Kinds", "distinct from head { key kind, land }"),
    )
    views.check(
        {
            "from Broken { key Number }": [("A",), ("B",), ("C",)],
            "from Multiplied { key Number, count(*) as n } group by Number": [("A", 2), ("B", 1), ("C", 1)],
            "from Narrowed { key Number }": [("A",)],
            "from Kinds { key kind, count(*) as n } group by kind": [("", 1), ("X", 2)],
        }
    )


def test_aggregates(views):
    views.check(
        {
            """from item { key id, sum(qty * pos) + 1 as a, max(qty) - min(qty) as b, count(distinct pos) as c }
               group by id having sum(qty) > 5 and id <> 'Q'""": [("A", 51, 10, 2), ("Z", 8, 0, 1)],
            """from Items { key _Order.Country, concat(_Order.Country, '!') as loud, sum(Qty) as total }
               group by _Order.Country""": [("", "", 7), ("DE", "DE!", 30), ("FR", "FR!", 5)],
            "from item { key 'all' as k, count(*) as n, sum(qty) as total } where qty > 1000": [("all", 0, 0)],
            "from item { key pos, avg(qty as abap.dec(9,2)) as mean } where pos = 2 group by pos": [(2, Decimal(20))],
            "distinct from item { key pos }": [(1,), (2,)],
        }
    )


def test_set_operators(views):
    heads, items = "from head { key id }", "select from item { key id }"
    views.define(entity("Everything", f"{heads} union all {items} union all {items}"))
    views.check(
        {
            f"{heads} union {items}": [("A",), ("B",), ("C",), ("Z",)],
            f"{heads} except {items}": [("C",)],
            f"{heads} intersect {items}": [("A",), ("B",)],
            f"{heads} except {items} except {items} where id = 'A'": [("C",)],
            f"{heads} except ( {items} except {items} where id = 'A' )": [("A",), ("C",)],
            "from Everything { key 1 as one, count(*) as n }": [(1, 11)],
        }
    )


def test_parameters_and_session_values(views):
    views.define(
        """define view Large with parameters least : abap.int4 as select from item
           { key id, key pos, qty } where qty >= :least""",
        """define view entity Chosen
           with parameters P_Qty : abap.int4, @Environment.systemField: #SYSTEM_LANGUAGE P_Language : abap.lang
           as select from Large( least: $parameters.P_Qty ) as a
           association to Large as _Larger on a.id = _Larger.id
           { key qty, _Larger( least: 20 ).qty as larger, $parameters.P_Language as language, $session.client as c }""",
    )
    views.attempt("Chosen", "--session", "system_language=E").assert_failed("--parameter P_Qty", status=WRONG_USAGE)
    views.attempt("Chosen", "--parameter", "P_Qty=10").assert_failed("--session system_language", status=WRONG_USAGE)
    views.attempt("Chosen", "--parameter", "P_Qty=1 or 1=1", "--session", "system_language=E").assert_failed("P_Qty")
    views.attempt("Chosen", "--parameter", "p_qty=10", "--session", "system_language=E").assert_done()
    assert views.route.target.rows("Chosen") == [(10, 20, "E", "100"), (20, 20, "E", "100")]


def test_an_amount_keeps_its_currency_through_stacked_views(views):
    source = views.route.source
    create_sap_table(source, "TCURX", [Field("CURRKEY", "CUKY", 5, key=True), Field("CURRDEC", "INT4", 10)])
    create_sap_table(source, "PRICE", [ID, Field("NETWR", "CURR", 13, 2), Field("WAERS", "CUKY", 5)])
    source.insert("TCURX", [("JPY", 0)])
    source.insert("PRICE", [("A", "1.25", "JPY"), ("B", "1.25", "EUR")])
    views.define(
        entity("Prices", "from price { key id, @Semantics.amount.currencyCode: 'Unit' netwr, waers as Unit }"),
        entity("Passed", "from Prices { key id, netwr as Amount, Unit }"),
    )
    views.check(
        {
            "from Passed { key id, cast(get_numeric_value(Amount) as abap.dec(9,2)) as x }": [
                ("A", 125),
                ("B", Decimal("1.25")),
            ]
        }
    )


def test_classic_views_have_no_client_column(views):
    views.define(
        "define view Star as select * from head where id = 'A'",
        "define view Listed (c, x, y) as select key mandt, key id, land from head where id = 'A'",
        "@AbapCatalog.sqlViewName: 'ZSQL' define view Named as select from head { key id } where id = 'A'",
        "define view Above as select from zsql join item on item.mandt = zsql.mandt and item.id = zsql.id { key pos }",
    )
    views.attempt("Star", "Listed", "Above").assert_done()

    target = views.route.target
    assert (target.columns("Star"), target.rows("Star")) == (["ID", "LAND", "KIND"], [("A", "DE", "X")])
    assert (target.columns("Listed"), target.rows("Listed")) == (["x", "y"], [("A", "DE")])
    assert target.rows("Above") == [(1,), (2,)]


def test_only_a_client_dependent_view_needs_a_client(views):
    views.route.attempt("Orders", "--cds", views.folder).assert_failed("--client", status=WRONG_USAGE)
    views.route.replicate("Texts", "--cds", views.folder)
    assert views.route.target.rows("Texts") == sorted(TABLES["LANDT"][1])


def test_extensions_add_elements_associations_and_groups(views):
    views.define(
        "extend view entity Orders with association to landt as _T on land = _T.land { _T[spras = 'E'].name }",
        "define view Sums as select from item { key id, sum(qty) as total } where id = 'B' group by id",
        "extend view Sums with More { pos } group by pos",
    )
    views.check({"from Orders { key Number, name }": ENGLISH, "from Sums { * }": [("B", 5, 1)]})


def test_a_mistake_is_shown_in_its_line(views):
    views.define("define view entity Typo as select from head {\n  key id,\n  kinds }")
    views.attempt("Typo").assert_failed("typo.ddls.asddls:3:3: ", "\n    kinds }\n    ^\n", "did you mean KIND?")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("from nowhere { key id }", "the view or table nowhere, needed by Top -> Wrong"),
        ("from Orders { key _Missing.x as id }", "Missing, needed by Top -> Wrong"),
        ("from head { key cast(id as no_such_type) as id }", "data element no_such_type, needed by Top -> Wrong"),
        ("from Computed { key id }", "table function Computed, needed by Top -> Wrong"),
        ("from Top { key id }", "Top -> Wrong -> Top"),
        ("from head { key $projection.x as id, $projection.id as x }", "computed from itself"),
        ("from head join item on pos = 1 { key id }", "ambiguous"),
        ("from head { key id, count(*) as n } group by land", "GROUP BY"),
        ("from head { key id } where count(*) > 1", "HAVING"),
        ("from head { key id, land as id }", "two elements"),
        ("from head { key id, land } union select from head { land, key id }", "same order"),
    ],
)
def test_a_view_that_cannot_be_resolved_is_refused(views, query, words):
    views.define(
        "define table function Computed returns { id : abap.char(4); } implemented by method a=>b",
        entity("Wrong", query),
        entity("Top", "from Wrong { key id }"),
    )
    views.attempt("Top").assert_failed("wrong.ddls.asddls:1:", words)


@pytest.mark.usefixtures("capped")
def test_a_view_that_outgrows_a_limit_is_refused(views):
    views.define(entity("Deep0", "from head { key id }"), entity("Wide0", "from head { key id }"))
    views.define(*(entity(f"Deep{n + 1}", f"from Deep{n} {{ key id }}") for n in range(100)))
    views.define(*(entity(f"Wide{n + 1}", f"from Wide{n} as a cross join Wide{n} {{ key a.id }}") for n in range(40)))
    doubled = ", ".join(f"case when $projection.x{n} = 1 then $projection.x{n} end as x{n + 1}" for n in range(60))
    views.define(entity("Doubled", f"from item {{ key qty as x0, {doubled} }}"))

    views.attempt("Deep100").assert_failed("100 levels")
    views.attempt("Wide40").assert_failed("2,000 tables and views")
    views.attempt("Doubled").assert_failed("MiB")
    views.attempt("Deep99").assert_done()
