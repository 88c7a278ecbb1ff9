"""Seeded tables and queries that put each of the planner's choices to work, in PostgreSQL's or MySQL's SQL.

Every query has one right answer, but for which spelling stands for a group of texts that MySQL takes for equal.
"""

import random
from dataclasses import dataclass, replace

TEXTS = ["a", "A", "a ", "á", "Ä", "ab", "Ab", "aB ", "a b", "a\t", "a_b", "_", "b", "B", "e", "é", "É", "ß", "s"]
TEXTS += ["ss", "S", "z", "Zoë", "zoe", "10", "9", "", " ", " a", "ñ", "N", "日本", "o'k", "a longer text than twelve"]

# A table's map, its number of rows, and its columns, of which the first is the shard key.
TABLES = {
    "customers": ("id:hash:s1,s2,s3", 24, "id int, name text, city text, tier int, balance decimal, joined date"),
    "orders": ("customer:hash:s1,s2,s3", 40, "customer int, item text, quantity int, price decimal, placed date"),
    "products": ("code:hash:s1,s2,s3", 20, "code text, label text, weight int, cost decimal"),
    "reviews": ("product:hash:s1,s2,s3", 20, "product text, stars int, written date"),
    "notes": ("id:range:9=s1,999=s2,9999=s3", 18, "id int, author text, amount decimal"),  # s3 is empty
    "stock": ("shelf:list:1=s2,2=s3,3=s3", 12, "shelf int, item text, units int"),
    "cities": ("id:s2", 8, "id int, name text, area decimal"),
    "returns": ("customer:hash:s1,s2,s3", 0, "customer int, reason text, refund decimal"),
}
TYPES = {"int": "int", "text": "varchar(40)", "decimal": "decimal(10, 2)", "date": "date"}


def columns_of(table):
    return [tuple(column.split()) for column in TABLES[table][2].split(", ")]


def literal(rng, kind):
    if kind == "text":
        return "'" + rng.choice(TEXTS).replace("'", "''") + "'"
    if kind == "date":
        return f"DATE '2026-{rng.randint(1, 3):02}-{rng.choice([1, 2, 15, 28]):02}'"
    if kind == "decimal":
        return rng.choice(["0.00", "1.50", "2.00", "-7.25", f"{rng.randint(-9999, 99999) / 100:.2f}"])
    return str(rng.choice([rng.randint(-1, 5), rng.randint(0, 25)]))


def make_tables(seed):
    """The statements that make and fill the tables."""
    rng = random.Random(seed)
    for table, (_, count, _) in TABLES.items():
        columns = columns_of(table)
        key = ", PRIMARY KEY (id)" if table == "customers" else ""
        yield f"CREATE TABLE {table} ({', '.join(f'{name} {TYPES[kind]}' for name, kind in columns)}{key})"
        rows = [["NULL" if rng.random() < 0.15 else literal(rng, kind) for _, kind in columns] for _ in range(count)]
        for number, row in enumerate(rows if key else []):
            row[0] = str(number)
        if rows:
            yield f"INSERT INTO {table} VALUES " + ", ".join(f"({', '.join(row)})" for row in rows)


@dataclass(frozen=True)
class Value:
    sql: str
    kind: str
    is_key: bool = False
    is_loose: bool = False  # any of several equal spellings, so only good for comparing


@dataclass
class Query:
    sql: str
    values: list[Value]
    is_ordered: bool = False
    is_limited: bool = False


class Generator:
    def __init__(self, dialect, seed):
        self.is_mysql, self.rng, self.names, self.ctes = dialect == "mysql", random.Random(seed), 0, {}

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def column(self, scope, *kinds):
        fitting = [value for value in scope if not kinds or value.kind in kinds]
        return self.rng.choice(fitting) if fitting else None

    def value(self, scope, kind=None, depth=1):
        column = self.column(scope, *([kind] if kind else []))
        if not column:
            other = self.column(scope)
            return Value(f"CASE WHEN {other.sql} IS NULL THEN NULL ELSE {literal(self.rng, kind)} END", kind)
        if not depth or column.is_loose or self.chance(0.6):
            return column
        kind, a, b = column.kind, column.sql, self.value(scope, column.kind, depth - 1)
        constant = literal(self.rng, kind)
        forms = [
            f"coalesce({a}, {self.pick(b.sql, constant)})",
            f"CASE WHEN {self.test(scope, 0)} THEN {a} ELSE {b.sql} END",
            f"nullif({a}, {self.pick(b.sql, constant)})",
        ]
        if kind == "text" and not b.is_loose:
            joined = f"concat({a}, {b.sql})" if self.is_mysql else f"({a} || {b.sql})"
            forms += [joined, f"lower({a})", f"left({a}, 1)", f"trim({a})"]
        if kind in ("int", "decimal"):
            forms += [f"({a} {self.pick('+', '-', '*')} {self.pick(b.sql, constant)})", f"abs({a})", f"(- {a})"]
            forms += [f"greatest({a}, {b.sql})", f"({a} % 3)"]
        if kind == "decimal":
            forms += [f"round({a}, 1)", f"round({a} / 3, 2)"]
        if kind == "int" and (text := self.column(scope, "text")) and not text.is_loose:
            forms += [f"char_length({text.sql})", f"({a} {'DIV' if self.is_mysql else '/'} 2)"]
        return Value(self.pick(*forms), kind, is_loose=b.is_loose)

    def operator(self):
        return self.pick("=", "<>", "<>", "<", "<=", ">", ">=")

    def test(self, scope, depth, outer=()):
        a = self.value(scope, depth=min(depth, 1))
        keys = [value for value in scope if value.is_key]
        choice = self.rng.random()
        if choice < 0.15 and keys:
            a = self.rng.choice(keys)
        elif choice < 0.35 and depth:
            both = self.test(scope, depth - 1, outer), self.test(scope, depth - 1, outer)
            return self.pick("({} OR {})", "({} AND {})", "(NOT ({} AND {}))").format(*both)
        elif choice < 0.55 and depth:
            return self.subquery_test([*scope, *outer], a, depth - 1)
        constants = [literal(self.rng, a.kind) for _ in range(3)]
        forms = [
            f"{a.sql} {self.operator()} {constants[0]}",
            f"{constants[0]} {self.operator()} {a.sql}",
            f"{a.sql} {self.operator()} {self.value(scope, a.kind, 0).sql}",
            f"{a.sql} {self.pick('IN', 'IN', 'NOT IN')} ({', '.join(constants)})",
            f"{a.sql} {self.pick('BETWEEN', 'NOT BETWEEN')} {constants[0]} AND {constants[1]}",
            f"{a.sql} IS {self.pick('NULL', 'NOT NULL', 'NOT NULL')}",
        ]
        if a.kind == "text" and not a.is_loose:
            forms.append(f"{a.sql} {self.pick('LIKE', 'NOT LIKE')} '{self.pick('a%', '%B%', '_', 'e', '%s', 'z_e')}'")
        return self.pick(*forms)

    def link(self, left, right):
        """A condition between two scopes, most often on their shard keys."""
        pairs = [(a, b) for a in left for b in right if a.kind == b.kind]
        keys = [(a, b) for a, b in pairs if a.is_key and b.is_key]
        if not pairs:
            return self.test([*left, *right], 0)
        a, b = self.rng.choice(keys if keys and self.chance(0.65) else pairs)
        return f"{a.sql} {'=' if self.chance(0.9) else self.operator()} {b.sql}"

    def subquery(self, outer, depth, is_correlated):
        """Its FROM and WHERE, and its scope."""
        source, scope = self.sources(depth, self.pick(1, 1, 1, 2))
        tests = [self.link(outer, scope)] * is_correlated + [self.test(scope, depth, outer)] * self.chance(0.5)
        return f"FROM {source}{' WHERE ' * bool(tests)}{' AND '.join(tests)}", scope

    def subquery_test(self, scope, a, depth):
        form = self.pick("exists", "in", "in", "scalar", "quantified")
        rest, inner = self.subquery(scope, depth, form == "exists" or self.chance(0.3))
        keys = [value for value in inner if value.is_key and value.kind == a.kind]
        b = self.rng.choice(keys) if keys and a.is_key else self.value(inner, a.kind)
        if form == "exists":
            return f"{self.pick('EXISTS', 'NOT EXISTS')} (SELECT {self.pick('*', '1')} {rest})"
        if form == "in":
            return f"{a.sql} {self.pick('IN', 'IN', 'NOT IN')} (SELECT {b.sql} {rest})"
        if form == "scalar":
            return f"{a.sql} {self.operator()} (SELECT {self.pick('min', 'max')}({b.sql}) {rest})"
        return f"{a.sql} {self.pick('= ANY', '<> ALL', '> ANY', '<= ALL')} (SELECT {b.sql} {rest})"

    def source(self, depth):
        alias = self.name("t")
        if self.ctes and self.chance(0.5):
            name = self.pick(*self.ctes)
            values = self.ctes[name]
        elif depth and self.chance(0.15):
            query = self.query(depth - 1)
            name, values = f"({query.sql})", query.values
        else:
            name = self.pick(*TABLES, *[table for table in TABLES if TABLES[table][1]], *["customers", "orders"] * 3)
            scope = [Value(f"{alias}.{column}", kind, not i) for i, (column, kind) in enumerate(columns_of(name))]
            return f"{name} {alias}", scope
        return f"{name} {alias}", [replace(value, sql=f"{alias}.c{i}") for i, value in enumerate(values)]

    def sources(self, depth, count):
        sql, scope = self.source(depth)
        while count > 1:
            size = 2 if count > 2 and self.chance(0.25) else 1
            right, more = self.sources(depth, size)
            kind = self.pick("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
            condition = self.link(scope, more)
            if kind == "FULL JOIN" and (self.is_mysql or " = " not in condition or "CASE" in condition):
                kind = "LEFT JOIN"
            if self.chance(0.3):
                condition += f" AND {self.test(self.pick(scope, more, scope + more), 0)}"
            sql += f" {kind} {f'({right})' if size > 1 else right} ON {condition}"
            scope, count = scope + more, count - size
        return sql, scope

    def aggregate(self, scope, kind=None):
        a = self.value(scope, kind)
        distinct = "DISTINCT " * self.chance(0.25)
        forms = [Value(f"{self.pick('min', 'max')}({a.sql})", a.kind, is_loose=self.is_mysql and a.kind == "text")]
        if kind in (None, "int"):
            forms += [Value("count(*)", "int"), Value(f"count({distinct}{a.sql})", "int")]
        if a.kind in ("int", "decimal"):
            forms += [Value(f"sum({distinct}{a.sql})", a.kind)] * 2
        if a.kind in ("int", "decimal") and kind != "int":
            forms += [Value(f"avg({distinct}{a.sql})", "decimal")]
        chosen = self.pick(*forms)
        if not self.is_mysql and self.chance(0.1):
            return replace(chosen, sql=f"{chosen.sql} FILTER (WHERE {self.test(scope, 0)})")
        return chosen

    def window(self, scope):
        keys = [value for value in scope if value.is_key]
        part = self.rng.choice(keys) if keys and self.chance(0.4) else self.column(scope)
        order = f"ORDER BY {self.column(scope).sql} {self.pick('ASC', 'DESC')}"
        over = self.pick(f"PARTITION BY {part.sql} {order}", f"PARTITION BY {part.sql} {order}", order)
        number = self.value(scope, "int")
        call = self.pick("rank()", "dense_rank()", "count(*)", f"sum({number.sql})", f"max({number.sql})")
        return Value(f"{call} OVER ({over})", "int")

    def loosen(self, values):
        return [replace(value, is_loose=self.is_mysql and value.kind == "text") for value in values]

    def select(self, depth, kinds, is_outermost=False):
        source, scope = self.sources(depth, self.pick(1, 1, 1, 2, 2, 3) if depth else self.pick(1, 1, 2))
        tests = [self.test(scope, depth) for _ in range(self.pick(0, 0, 0, 1, 1, 1, 2))]
        if self.chance(0.1):
            listed, more = self.source(0)
            source, scope, tests = f"{source}, {listed}", scope + more, [*tests, self.link(scope, more)]
        rest = f"FROM {source}{' WHERE ' * bool(tests)}{' AND '.join(tests)}"
        wanted = kinds or [None] * self.rng.randint(1, 3)
        if self.chance(0.45):
            shard_keys = [value for value in scope if value.is_key]
            keys = [
                self.value(shard_keys if shard_keys and self.chance(0.3) else scope)
                for _ in range(self.pick(0, 1, 1, 2))
            ]
            values = ([] if kinds else self.loosen(keys)) + [self.aggregate(scope, kind) for kind in wanted]
            is_shadowed = any(".c" in value.sql and value.sql[-1].isdigit() for value in scope)
            names = [self.pick(key.sql, str(i + 1), key.sql if is_shadowed else f"c{i}") for i, key in enumerate(keys)]
            names = [key.sql for key in keys] if kinds else names
            if keys and not self.is_mysql and self.chance(0.1):
                rest += f" GROUP BY ROLLUP ({', '.join(key.sql for key in keys)})"
            elif keys:
                rest += f" GROUP BY {', '.join(names)}"
            if self.chance(0.25):
                a = self.aggregate(scope)
                rest += f" HAVING {a.sql} {self.operator()} {literal(self.rng, a.kind)}"
        else:
            values = [self.value(scope, kind) for kind in wanted]
            if not kinds and self.chance(0.2):
                values.append(self.window(scope))
            # MariaDB 10.11 runs a derived table's subquery even for the NULLs that an outer join makes up.
            if not kinds and depth and (is_outermost or not self.is_mysql) and self.chance(0.12):
                inner_rest, inner = self.subquery(scope, 0, self.chance(0.8))
                found = self.aggregate(inner)
                values.append(replace(found, sql=f"(SELECT {found.sql} {inner_rest})"))
        distinct = self.chance(0.15)
        targets = ", ".join(f"{value.sql} AS c{i}" for i, value in enumerate(values))
        return Query(f"SELECT {'DISTINCT ' * distinct}{targets} {rest}", self.loosen(values) if distinct else values)

    def query(self, depth, is_outermost=False):
        query = self.select(depth, None, is_outermost)
        if self.chance(0.12):
            operator = self.pick("UNION", "UNION", "UNION ALL", "INTERSECT", "EXCEPT")
            other = self.select(max(depth - 1, 0), [value.kind for value in query.values])
            values = [replace(value, is_key=False) for value in self.loosen(query.values)]
            query = Query(f"{query.sql} {operator} {other.sql}", values)
        if self.chance(0.6 if is_outermost else 0.15):
            positions = self.rng.sample(range(len(query.values)), len(query.values))
            nulls = ["", ""] + [" NULLS FIRST", " NULLS LAST"] * (not self.is_mysql)
            keys = [f"{self.pick(i + 1, f'c{i}')}{self.pick('', ' DESC')}{self.pick(*nulls)}" for i in positions]
            query.sql += f" ORDER BY {', '.join(keys)}"
            query.is_ordered = True
            if not is_outermost or self.chance(0.5):
                query.sql += f" LIMIT {self.rng.randint(0, 12)}{f' OFFSET {self.rng.randint(0, 6)}' * self.chance(0.4)}"
                query.values, query.is_limited = self.loosen(query.values), True
        return query

    def statement(self):
        self.names, self.ctes, definitions = 0, {}, []
        for _ in range(self.pick(0, 0, 0, 0, 0, 0, 1, 1, 2)):
            name, query = self.name("w"), self.query(0)
            definitions.append(f"{name} AS ({query.sql})")
            self.ctes[name] = query.values
        query = self.query(self.pick(1, 1, 2), is_outermost=True)
        query.sql = f"{'WITH ' * bool(definitions)}{', '.join(definitions)} {query.sql}".strip()
        return query
