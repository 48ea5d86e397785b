"""Random stacks of CDS views and random writes; after each run, every target must equal plain SQL on the source.

A failure names its seed and its view, and the captured output lists the definitions and the writes.
SPILE_MODEL_SEEDS=100 tries more seeds.
"""

import os
import random
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.support.databases import Row, SqliteDatabase
from tests.support.dictionary import CLIENT, Field, create_sap_table
from tests.support.route import assert_same_rows

SEEDS = range(int(os.environ.get("SPILE_MODEL_SEEDS", "3")))
VIEWS = 20
ROUNDS = 5
MAX_ROWS = 150
MAX_DEPTH = 3
MAX_JOINED_KEYS = 6

TEXT = "abap.char(2)"
NUMBER = "abap.int4"
# Few values, so that rows often meet. The initial ones must stay apart from NULL until the last view of a stack.
VALUES = {TEXT: ["' '", "'A'", "'B'", "'AB'"], NUMBER: ["0", "1", "2", "3"]}
INITIAL = {TEXT: "''", NUMBER: "0"}

TABLES = ["ZONE", "ZTWO", "ZTHREE"]
FIELDS = [
    CLIENT,
    Field("CODE", "CHAR", 2, key=True),
    Field("LINE", "INT4", 10, key=True),
    Field("LABEL", "CHAR", 2),
    Field("AMOUNT", "INT4", 10),
]


@dataclass(frozen=True)
class Value:
    """An expression, written so that CDS and, after in_sqlite(), SQLite read it alike."""

    text: str
    type: str


def in_sqlite(text: str) -> str:
    return text.replace(TEXT, "text").replace(NUMBER, "integer")


@dataclass(frozen=True)
class Relation:
    """A table or a view. SQL reads it as NAME_rows, which `sql` defines."""

    name: str
    columns: list[Value]
    key_size: int
    sql: str
    depth: int = 0

    def values(self, alias: str) -> list[Value]:
        return [Value(f"{alias}.{column.text}", column.type) for column in self.columns]


def table(name: str) -> Relation:
    columns = [Value("code", TEXT), Value("line", NUMBER), Value("label", TEXT), Value("amount", NUMBER)]
    sql = f"SELECT rtrim(code) AS code, line, rtrim(label) AS label, amount FROM {name} WHERE mandt = '100'"
    return Relation(name, columns, 2, sql)


@dataclass
class Sources:
    """What follows FROM."""

    cds: str
    sql: str
    values: list[Value]
    keys: list[Value]
    depth: int

    def add(self, relation: Relation, alias: str, cds: str, sql: str) -> None:
        self.cds += f"\n  {cds}"
        self.sql += f" {sql}"
        self.values += relation.values(alias)
        self.keys += relation.values(alias)[: relation.key_size]
        self.depth = max(self.depth, relation.depth)


@dataclass
class Select:
    sources: Sources
    elements: list[Value]
    distinct: str = ""
    clauses: str = ""
    path_filter: str = ""

    def cds(self, key_size: int) -> str:
        elements = ",\n".join(
            f"  {'key ' if index < key_size else ''}{element.text} as e{index}"
            for index, element in enumerate(self.elements)
        )
        elements = elements.replace("_path.", f"_path{self.path_filter}.")
        return f"select {self.distinct}from {self.sources.cds}\n{{\n{elements}\n}}{self.clauses}"

    def sql(self) -> str:
        elements = ", ".join(f"{element.text} AS e{index}" for index, element in enumerate(self.elements))
        return in_sqlite(f"SELECT {self.distinct}{elements} FROM {self.sources.sql}{self.clauses}")


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.relations = [table(name) for name in TABLES]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def literal(self, type: str) -> str:
        return self.random.choice(VALUES[type][1:])

    def pick(self, values: list[Value], type: str) -> str:
        """Every relation has columns of both types."""
        return self.random.choice([value.text for value in values if value.type == type])

    def expression(self, values: list[Value], type: str) -> Value:
        first, second = self.pick(values, type), self.pick(values, type)
        computed = [
            self.literal(type),
            f"coalesce({first}, {second})",
            f"substring({first}, 1, 1)" if type == TEXT else f"{first} + {second}",
            f"case when {self.comparison(values)} then {first} else {second} end",
            f"case when {self.comparison(values)} then {first} end",
        ]
        return Value(first if self.chance(0.6) else f"cast({self.random.choice(computed)} as {type})", type)

    def comparison(self, values: list[Value]) -> str:
        type = self.random.choice([TEXT, NUMBER])
        if self.chance(0.2):
            return f"{self.pick(values, type)} is {self.random.choice(['null', 'not null', 'not null'])}"
        other = self.literal(type) if self.chance(0.6) else self.pick(values, type)
        return f"{self.pick(values, type)} {self.random.choice(['=', '<>', '<>', '<=', '>='])} {other}"

    def condition(self, values: list[Value]) -> str:
        first, second = self.comparison(values), self.comparison(values)
        return self.random.choice([first, first, f"not ({first})", f"({first} or {second})", f"{first} and {second}"])

    def join_condition(self, left: list[Value], right: list[Value]) -> str:
        types = self.random.choice([[TEXT], [NUMBER], [TEXT, NUMBER], [TEXT, NUMBER]])
        comparator = "=" if self.chance(0.9) else "<"
        parts = [f"{self.pick(left, type)} {comparator} {self.pick(right, type)}" for type in types]
        return " and ".join([*parts, self.condition(left + right)] if self.chance(0.3) else parts)

    def relation(self) -> Relation:
        usable = [relation for relation in self.relations if relation.depth < MAX_DEPTH]
        return self.random.choice(usable if self.chance(0.7) else usable[: len(TABLES)])

    def sources(self) -> Sources:
        sources = Sources("", "", [], [], 0)
        first = self.relation()
        sources.add(first, "a", f"{first.name} as a", f"{first.name}_rows AS a")
        for alias in "bc"[: self.random.choice([0, 0, 1, 1, 2])]:
            other = self.relation()
            kind = self.random.choice(["inner", "inner", "left outer", "left outer", "right outer", "cross"])
            on = "" if kind == "cross" else " on " + self.join_condition(sources.values, other.values(alias))
            join = f"{kind} join {other.name}"
            sources.add(other, alias, f"{join} as {alias}{on}", f"{join}_rows AS {alias}{on}")
        return sources

    def add_association(self, sources: Sources) -> str:
        """Adds the association _path, and returns the filter for its uses."""
        target = self.relation()
        on = self.join_condition(sources.values, target.values("_path"))
        column = self.random.choice(target.columns)
        test = f"{column.text} <> {self.literal(column.type)}" if self.chance(0.4) else ""
        cds = f"association [0..*] to {target.name} as _path on {on}"
        sql = f"LEFT JOIN {target.name}_rows AS _path ON {on}" + (f" AND _path.{test}" if test else "")
        sources.add(target, "_path", cds, sql)
        return f"[{test}]" if test else ""

    def select(self, types: list[str] | None = None) -> Select:
        """A branch of a union has the given `types`; any other select has both types among its elements."""
        sources = self.sources()
        select = Select(sources, [], clauses=f" where {self.condition(sources.values)}" if self.chance(0.3) else "")
        if self.chance(0.25):
            self.aggregate(select, types or [*self.types(), TEXT, NUMBER])
            return select
        if types is None and self.chance(0.3):
            select.path_filter = self.add_association(sources)
            # An association that no element follows is not joined.
            select.elements.append(sources.values[-1])
        if self.chance(0.25):
            select.distinct = "distinct "
        elif types is None:
            select.elements[:0] = self.random.sample(sources.keys, min(len(sources.keys), MAX_JOINED_KEYS))
        select.elements += [self.expression(sources.values, type) for type in types or [*self.types(), TEXT, NUMBER]]
        return select

    def aggregate(self, select: Select, types: list[str]) -> None:
        values = select.sources.values
        group_size = self.random.randrange(len(types))
        select.elements = [Value(self.pick(values, type), type) for type in types[:group_size]]
        if group_size:
            select.clauses += " group by " + ", ".join(dict.fromkeys(element.text for element in select.elements))
            select.clauses += " having count(*) > 1" if self.chance(0.25) else ""
        for type in types[group_size:]:
            value = self.pick(values, type)
            calls = [f"min({value})", f"max({value})"]
            if type == NUMBER:
                calls += [f"sum({value})", "count(*)", f"count(distinct {value})"]
            select.elements.append(Value(self.random.choice(calls), type))

    def types(self) -> list[str]:
        return self.random.choices([TEXT, NUMBER], k=self.random.randrange(2))

    def query(self) -> tuple[str, list[Select]]:
        """A set operator and its branches, of which there may be just one."""
        if self.chance(0.7):
            return "", [self.select()]
        operator = self.random.choice(["union all", "union all", "union", "except", "intersect"])
        types = [*self.types(), TEXT, NUMBER]
        branches = [self.select(types) for _ in range(self.random.choice([2, 2, 3]))]
        if operator == "union all":
            for number, branch in enumerate(branches):
                branch.elements.insert(0, Value(f"cast({number} as {NUMBER})", NUMBER))
        return operator, branches

    def key_values(self) -> dict[str, str]:
        client = "'100'" if self.chance(0.85) else "'200'"
        return {"mandt": client, "code": self.random.choice(VALUES[TEXT]), "line": self.random.choice(VALUES[NUMBER])}

    def other_values(self) -> dict[str, str]:
        return {"label": self.random.choice(VALUES[TEXT]), "amount": self.random.choice(VALUES[NUMBER])}

    def insert(self, name: str) -> str:
        return f"INSERT OR IGNORE INTO {name} VALUES ({', '.join((self.key_values() | self.other_values()).values())})"

    def write(self) -> str:
        name = self.random.choice(TABLES)
        tests = [f"{column} = {value}" for column, value in self.key_values().items()]
        where = " AND ".join(self.random.sample(tests, 2))
        column, value = self.random.choice(list(self.other_values().items()))
        key_column, key_value = self.random.choice(list(self.key_values().items()))
        return self.random.choice(
            [
                self.insert(name),
                self.insert(name),
                f"UPDATE {name} SET {column} = {value} WHERE {where}",
                f"UPDATE OR IGNORE {name} SET {key_column} = {key_value} WHERE {where}",
                f"DELETE FROM {name} WHERE {where}",
            ]
        )


class Model:
    """The writes are drawn first, so that each view can be given a key that stays unique through all of them."""

    def __init__(self, seed: int, source: SqliteDatabase, folder: Path) -> None:
        self.generator = Generator(seed)
        self.folder = folder
        self.views: list[Relation] = []
        for name in TABLES:
            create_sap_table(source, name, FIELDS)
            source.execute(f"CREATE UNIQUE INDEX {name}_key ON {name} (mandt, code, line)")
            source.execute(*(self.generator.insert(name) for _ in range(12)))

        self.rounds = [[self.generator.write() for _ in range(1 + 2 * number)] for number in range(ROUNDS)]
        self.states = [source.copy()]
        for writes in self.rounds:
            self.states.append(self.states[-1].copy())
            self.states[-1].execute(*writes)

        folder.mkdir()
        while len(self.views) < VIEWS:
            self.try_view(f"ZV{len(self.generator.relations)}")

    def rows(self, database: SqliteDatabase, view: Relation) -> list[Row]:
        relations = {relation.name: relation for relation in [*self.generator.relations, view]}
        definitions = ", ".join(f"{name}_rows AS MATERIALIZED ({each.sql})" for name, each in relations.items())
        columns = ", ".join(f"coalesce({column.text}, {INITIAL[column.type]})" for column in view.columns)
        return database.query(f"WITH {definitions} SELECT {columns} FROM {view.name}_rows")

    def try_view(self, name: str) -> None:
        """Keeps a view that is small and changes. One with no unique key is only there for others to read."""
        operator, branches = self.generator.query()
        columns = [Value(f"e{index}", element.type) for index, element in enumerate(branches[0].elements)]
        depth = 1 + max(branch.sources.depth for branch in branches)
        view = Relation(name, columns, len(columns), f" {operator} ".join(branch.sql() for branch in branches), depth)
        history = [self.rows(state, view) for state in self.states]
        if max(map(len, history)) > MAX_ROWS or len(set(map(frozenset, history))) == 1:
            return
        if key_size := shortest_key(history, len(columns)):
            view = replace(view, key_size=key_size)
            self.views.append(view)
        self.generator.relations.append(view)
        text = f"define view entity {name} as " + f"\n{operator} ".join(each.cds(view.key_size) for each in branches)
        (self.folder / f"{name.lower()}.ddls.asddls").write_text(text)
        print(text)


def shortest_key(history: list[list[Row]], width: int) -> int | None:
    """How many leading columns tell the rows of each state apart."""
    sizes = range(1, width + 1)
    return next((size for size in sizes if all(len(by_key(rows, size)) == len(rows) for rows in history)), None)


def by_key(rows: list[Row], key_size: int) -> dict[Row, Row]:
    return {row[:key_size]: row for row in rows}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_views_follow_random_writes_and_send_only_rows_that_differ(route, seed, tmp_path):
    model = Model(seed, route.source, tmp_path / "cds")
    arguments = [*(view.name for view in model.views), "--cds", model.folder, "--client", "100"]
    published: dict[str, dict[Row, Row]] = {view.name: {} for view in model.views}

    for writes in [[], *model.rounds]:
        print(*writes, sep="\n")
        route.source.execute(*writes)
        result = route.attempt(*arguments).assert_done()
        assert "recomputed" not in result.stderr
        reports = {report["name"]: report for report in result.json["objects"]}
        for view in model.views:
            print("checking", view.name)
            expected = model.rows(route.source, view)
            assert_same_rows(route.target.rows(view.name), expected)

            before, after = published[view.name], by_key(expected, view.key_size)
            differing = sum(before.get(key) != after.get(key) for key in before.keys() | after.keys())
            report = reports[view.name]
            assert (report["phase"], report["applied"]) == ("delta" if writes else "initial", differing)
            published[view.name] = after
