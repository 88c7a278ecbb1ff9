"""Seeded queries in PostgreSQL's and MySQL's SQL, and the tables that they read.

`tables(dialect, seed)` gives the statements that make the tables, and `Generator(dialect, seed).query()` one query
whose rows are fully determined: it is ordered by all its columns, or is to be compared in any order."""

import random

COLUMNS = {
    "items": {
        "int": ["id", "n", "owner_id", "small", "big"],
        "dec": ["price", "rate"],
        "real": ["ratio"],
        "text": ["s", "note"],
        "date": ["day"],
        "time": ["seen"],
        "bool": ["flag"],
    },
    "owners": {"int": ["id", "age"], "dec": ["credit"], "text": ["name", "city"], "date": ["born"]},
}
WORDS = [
    "a",
    "A",
    "a ",
    "B",
    "é",
    "e",
    "",
    "abc",
    "a_b",
    "50%",
    "Hello World",
    " pad ",
    "x,y,z",
    "12",
    "3.5kg",
    "o'k",
    "日本",
]


def quote(text):
    return "'" + text.replace("'", "''") + "'"


def tables(dialect, seed=0, rows=40):
    r = random.Random(seed)
    mysql = dialect == "mysql"
    options = " CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin" if mysql else ""

    def maybe(value):
        return "NULL" if r.random() < 0.15 else str(value)

    def day():
        return f"{r.randint(2023, 2026)}-{r.choice([1, 1, 2, 3, 7, 12, 12]):02}-{r.choice([1, 2, 4, 15, 28]):02}"

    def item(number):
        cells = [r.randint(-3, 12), r.randint(1, 9), r.randint(-100, 100), r.randint(-(10**11), 10**11)]
        cells += [f"{r.uniform(-50, 900):.2f}", f"{r.random():.4f}", r.randint(-400, 400) / 8]
        cells += [quote(r.choice(WORDS)), quote(r.choice(WORDS)), quote(day())]
        cells += [quote(f"{day()} {r.randint(0, 23):02}:{r.randint(0, 59):02}:{r.randint(0, 59):02}")]
        return f"({number}, {', '.join(map(maybe, [*cells, r.choice(['TRUE', 'FALSE'])]))})"

    def owner(number):
        cells = [r.randint(18, 25), f"{r.uniform(0, 99):.1f}", quote(r.choice(WORDS)), quote(r.choice(WORDS[:4]))]
        return f"({number}, {', '.join(map(maybe, [*cells, quote(day())]))})"

    return [
        f"""CREATE TABLE items (id INT PRIMARY KEY, n INT, owner_id INT, small SMALLINT, big BIGINT,
            price DECIMAL(10,2), rate DECIMAL(6,4), ratio DOUBLE PRECISION, s VARCHAR(20), note TEXT, day DATE,
            seen {"DATETIME" if mysql else "TIMESTAMP"}, flag BOOLEAN){options}""",
        f"""CREATE TABLE owners (id INT PRIMARY KEY, age INT, credit DECIMAL(8,1), name VARCHAR(20),
            city VARCHAR(20), born DATE){options}""",
        "INSERT INTO items VALUES " + ", ".join(item(i + 1) for i in range(rows)),
        "INSERT INTO owners VALUES " + ", ".join(owner(i + 1) for i in range(7)),
    ]


# A form's {kind} is another expression, and {k}, {p} and {w} are a small count, a pattern and a word.
SHARED = {
    "int": "({int} + {int}); ({int} - {int}); ({k} * {int}); ({int} % {k}); (- {int}); abs({int}); mod({int}, {k});"
    "char_length({text}); octet_length({text}); position({w} IN {text}); ascii({w}); nullif({int}, {k})",
    "dec": "({dec} + {dec}); ({dec} - {int}); ({dec} * {k}); ({dec} * 0.25); ({dec} / {k}); ({int} / 3.0);"
    "({dec} / nullif({int}, 0)); round({dec}, 1); round({dec}); round({dec}, -1); floor({dec}); ceil({dec});"
    "abs({dec}); (- {dec}); ({dec} % 7); CAST({dec} AS DECIMAL(30,1)); CAST({int} AS DECIMAL(30,2));"
    "coalesce({dec}, 0); CASE WHEN {bool} THEN {dec} ELSE {int} END",
    "real": "({real} + {int}); ({real} * {k}); ({real} / 4); ({real} - {dec}); round({real}); floor({real});"
    "abs({real}); sqrt(abs({real})); power({k}, 2)",
    "text": "upper({text}); lower({text}); concat({text}, {text}); concat({text}, {int}); concat({dec}, {w});"
    "concat_ws('-', {text}, {int}, {date}); substring({text}, {k}); substring({text}, -{k}, 3);"
    "substring({text} FROM 2 FOR {k}); left({text}, {k}); right({text}, {k}); left({text}, -1); trim({text});"
    "ltrim({text}); trim(LEADING 'a' FROM {text}); replace({text}, 'a', {w}); reverse({text}); repeat({text}, 2);"
    "lpad({text}, {k}, '*'); rpad({text}, 7, 'xy'); md5({text}); nullif({text}, {w});"
    "regexp_replace({text}, '[a-e]', '.')",
    "date": "CAST({time} AS DATE)",
    "time": "({time} + INTERVAL '1' MONTH); ({time} - INTERVAL '36' HOUR)",
    "bool": "({int} < {int}); ({int} = {k}); ({dec} >= {int}); ({dec} <> {dec}); ({real} > {dec}); ({text} = {w});"
    "({text} < {text}); ({date} > '2025-01-15'); ({time} <= {date}); ({text} LIKE {p}); ({text} NOT LIKE {p});"
    "({int} IN (1, 2, {int})); ({int} NOT IN (2, NULL)); ({text} IN ('a', 'B', {w})); ({int} BETWEEN 1 AND {k});"
    "({dec} NOT BETWEEN 10 AND 300.5); ({any} IS NULL); ({any} IS NOT NULL); ({bool} AND {bool}); ({bool} OR {bool});"
    "(NOT {bool}); ({bool} IS NOT TRUE); ({int} = '2'); (({int}, {text}) < ({k}, {w}));"
    "({int} IN (SELECT age - 18 FROM owners)); ({int} > ALL (SELECT id FROM owners WHERE id < 4));"
    "EXISTS (SELECT 1 FROM owners z WHERE z.id = {column})",
}
OWN = {
    "postgresql": {
        "int": "({int} / {k}); ({date} - {date}); length({text}); strpos({text}, 'b'); {dec}::bigint; {real}::bigint;"
        "{bool}::int; ({int} & 6); ({int} + '10'); (SELECT max(age) FROM owners z WHERE z.id < {column})",
        "dec": "trunc({dec}, 1); extract(year FROM {date}); extract(dow FROM {time}); extract(epoch FROM {time});"
        "{int}::numeric; sqrt(abs({dec})); sign({dec}); div({dec}, 3); (SELECT avg(credit) FROM owners);"
        "ln(abs({dec}) + 2)",
        "real": "{dec}::float8; date_part('month', {date}); (2 ^ {k}); ({int}::float8 / 8)",
        "text": "({text} || {text}); ({text} || {int}); {dec}::text; {real}::text; {bool}::text; {time}::text;"
        "initcap({text}); split_part({text}, ',', 2); translate({text}, 'ab', 'x'); btrim({text}, 'a ');"
        "to_char({time}, 'YYYY-MM-DD HH24:MI'); to_char({date}, 'Dy, FMDD Month'); {text}::varchar(2);"
        "({time} - {time})::text; age({time}, {time})::text; to_char({dec}, '9,990.0');"
        "substring({text} FROM '[a-z]+');"
        "(json_build_object('k', {any})->>'k'); ARRAY[{text}, {w}]::text; to_jsonb({any})::text",
        "date": "({date} + {k}); ({date} - 30); date_trunc('month', {time})::date",
        "time": "date_trunc('day', {time}); date_trunc('week', {time}); ({date} + INTERVAL '1 day 2 hours');"
        "{date}::timestamp; ({time} + {k} * INTERVAL '90 minutes')",
        "bool": "({text} ILIKE {p}); ({text} ~ '^[a-z]'); ({text} !~* 'b'); ({int} IS DISTINCT FROM {int});"
        "({int} = ANY (ARRAY[1, {int}])); ({text} SIMILAR TO '(a|B)%')",
    },
    "mysql": {
        "int": "({int} DIV {k}); ({int} % {column}); datediff({date}, {time}); length({text}); locate('b', {text});"
        "CAST({dec} AS SIGNED); CAST({text} AS SIGNED); ({bool} + 1); year({date}); dayofweek({date}); week({date});"
        "week({date}, 3); yearweek({time}); weekday({time}); hour({time}); timestampdiff(MONTH, {date}, {time});"
        "timestampdiff(HOUR, {time}, {time}); ifnull({int}, 0); if({bool}, {int}, {k}); ({date} - {date}); sign({dec});"
        "strcmp({text}, {text}); field({text}, 'a', 'B'); find_in_set('y', concat(i.s));"
        "extract(YEAR_MONTH FROM {date});"
        "(SELECT max(age) FROM owners z WHERE z.id < {column})",
        "dec": "({int} / {int}); ({dec} / {column}); truncate({dec}, 1); ifnull({dec}, {int});"
        "(SELECT avg(credit) FROM owners)",
        "real": "({text} + 1); CAST({dec} AS DOUBLE); ({real} / {column}); ln({real})",
        "text": "CAST({dec} AS CHAR); CAST({text} AS CHAR(2)); CAST({time} AS CHAR); substring_index({text}, ',', -2);"
        "date_format({time}, '%Y-%m-%d %H:%i'); date_format({date}, '%W %D %b %y, week %u'); dayname({date});"
        "insert({text}, 2, 1, {w}); hex({text}); format({dec}, 1); if({bool}, {text}, {int}); elt({k}, 'x', {text});"
        "CAST(json_unquote(json_extract(json_object('k', {int}), '$.k')) AS CHAR)",
        "date": "date_add({date}, INTERVAL {k} MONTH); date_sub({date}, INTERVAL 45 DAY); last_day({time});"
        "date({time})",
        "time": "date_add({date}, INTERVAL {k} HOUR); timestampadd(MINUTE, {k}, {time}); CAST({date} AS DATETIME)",
        "bool": "({text} REGEXP '^[a-z]'); ({int} <=> {int}); ({text} = {k}); ({bool} XOR {bool}); ({int} && {text})",
    },
}
CHOICES = (
    "coalesce({0}, {0}); CASE WHEN {{bool}} THEN {0} ELSE {0} END; CASE {{int}} WHEN 1 THEN {0} WHEN 2 THEN {0} END;"
)
CHOICES += "greatest({0}, {0}); least({0}, {0})"
AGGREGATES = (
    "count(*); count({any}); count(DISTINCT {any}); sum({int}); sum({dec}); sum({real}); avg({int}); avg({dec});"
)
AGGREGATES += (
    "avg({real}); min({text}); max({dec}); min({date}); max({time}); sum(DISTINCT {column}); round(avg({dec}), 2);"
)
AGGREGATES += (
    "sum({int}) / count(*); 100.0 * sum(CASE WHEN {bool} THEN 1 ELSE 0 END) / count(*); max({int}) - min({int})"
)
OWN_AGGREGATES = {
    "postgresql": "string_agg({text}, ',' ORDER BY {key}); bool_or({bool}); count(*) FILTER (WHERE {bool});"
    "array_agg({int} ORDER BY {key}); stddev({column}); var_pop({column});"
    "percentile_cont(0.5) WITHIN GROUP (ORDER BY {column})",
    "mysql": "group_concat({text} ORDER BY {key} SEPARATOR '|'); group_concat(DISTINCT {column} ORDER BY 1 DESC);"
    "sum({bool}); variance({column}); bit_or({column})",
}
WINDOWS = "row_number() OVER (ORDER BY {any}, {key}); rank() OVER (ORDER BY {any} DESC); count(*) OVER ();"
WINDOWS += "sum({dec}) OVER (PARTITION BY {column} ORDER BY {key}); lag({text}) OVER (ORDER BY {key});"
WINDOWS += (
    "avg({column}) OVER (ORDER BY {key} ROWS BETWEEN 2 PRECEDING AND CURRENT ROW); ntile(3) OVER (ORDER BY {key});"
)
WINDOWS += (
    "dense_rank() OVER (PARTITION BY {bool} ORDER BY {text}); first_value({date}) OVER (ORDER BY {column}, {key})"
)
KINDS = list(SHARED)


class Generator:
    def __init__(self, dialect, seed):
        self.dialect, self.r = dialect, random.Random(seed)
        self.aliases, self.depth = {}, 0

    def pick(self, *forms):
        return self.r.choice([form.strip() for group in forms for form in group.split(";")])

    def fill(self, form):
        return form.format_map(self)

    def columns(self, kind):
        return [f"{alias}.{name}" for alias, table in self.aliases.items() for name in COLUMNS[table].get(kind, [])]

    def literal(self, kind):
        r = self.r
        return {
            "int": str(r.randint(0, 20)),
            "dec": f"{r.uniform(0, 20):.{r.randint(1, 3)}f}",
            "real": f"CAST({r.randint(1, 99) / 4} AS {'DOUBLE' if self.dialect == 'mysql' else 'FLOAT8'})",
            "text": f"concat({quote(r.choice(WORDS))})",
            "date": f"DATE '2025-0{r.randint(1, 3)}-{r.randint(10, 28)}'",
            "time": f"TIMESTAMP '2024-01-31 0{r.randint(0, 9)}:30:00'",
            "bool": "(1 = 1)",
        }[kind]

    def __getitem__(self, kind):
        r = self.r
        if kind in "kpw":
            choices = {"k": range(1, 6), "p": ["a%", "%b%", "_", "%\\%", "a\\_b", "%"], "w": WORDS}[kind]
            return str(r.choice(choices)) if kind == "k" else quote(r.choice(choices))
        if kind == "key":
            return ", ".join(f"{alias}.id" for alias in self.aliases)
        if kind == "column":
            return r.choice([name for name in self.columns("int") if not name.endswith("big")])
        kind = r.choice(KINDS) if kind == "any" else kind
        if self.depth >= 3 or r.random() < 0.1 + 0.3 * self.depth:
            return r.choice(self.columns(kind)) if self.columns(kind) and r.random() < 0.85 else self.literal(kind)
        self.depth += 1
        choice = r.random() < 0.12
        text = self.fill(
            self.pick(CHOICES.format("{" + kind + "}")) if choice else self.pick(SHARED[kind], OWN[self.dialect][kind])
        )
        self.depth -= 1
        return text

    def source(self):
        r = self.r
        if r.random() < 0.6:
            self.aliases = {"i": "items"}
            text = "items i"
        else:
            self.aliases = {"i": "items", "o": "owners"}
            join = r.choice(["JOIN", "LEFT JOIN", "RIGHT JOIN"])
            text = f"items i {join} owners o ON {r.choice(['i.owner_id = o.id', 'i.s = o.name', 'i.n = o.age - 18'])}"
        return f"FROM {text} WHERE {self['bool']}" if r.random() < 0.5 else f"FROM {text}"

    def targets(self, values):
        return ", ".join(f"{value} AS c{i + 1}" for i, value in enumerate(values))

    def ordered(self, text, width):
        keys = [f"{self.r.choice(['', 'c'])}{i + 1}{self.r.choice(['', ' DESC'])}" for i in range(width)]
        self.r.shuffle(keys)
        return f"{text} ORDER BY {', '.join(keys)} LIMIT {self.r.randint(1, 30)} OFFSET {self.r.choice([0, 0, 2])}"

    def plain(self):
        source, width = self.source(), self.r.randint(1, 3)
        values = [self["any"] for _ in range(width)]
        return f"SELECT {self.r.choice(['', '', '', 'DISTINCT '])}{self.targets(values)} {source}", width

    def grouped(self):
        source, r = self.source(), self.r
        keys = [self[r.choice(["int", "text", "bool", "date"])] for _ in range(r.randint(0, 2))]
        if self.dialect == "mysql":  # MariaDB can show another group's value of a subquery that it groups by
            keys = ["i.flag" if "SELECT" in key else key for key in keys]
        self.depth += 1
        measures = [self.fill(self.pick(AGGREGATES, OWN_AGGREGATES[self.dialect])) for _ in range(r.randint(1, 2))]
        self.depth -= 1
        text = f"SELECT {self.targets(keys + measures)} {source}"
        if keys:
            text += " GROUP BY " + ", ".join(str(i + 1) for i in range(len(keys)))
            text += r.choice(["", "", " HAVING count(*) > 1", " HAVING avg(i.price) > 300"])
        return text, len(keys)

    def windowed(self):
        source = self.source()
        self.depth += 1
        window = self.fill(self.pick(WINDOWS))
        self.depth -= 1
        return f"SELECT {self.targets(['i.id', window])} {source}", 2

    def combined(self):
        kind = self.r.choice(["int", "dec", "text", "date"])
        parts = []
        for _ in range(2):
            source = self.source()
            parts.append(f"SELECT {self[kind]} AS c1 {source}")
        return f" {self.r.choice(['UNION', 'UNION ALL', 'INTERSECT', 'EXCEPT'])} ".join(parts), 1

    def nested(self):
        source = self.source()
        inner = f"SELECT {self['text']} AS k, {self['dec']} AS v {source}"
        outer = self.pick("k AS c1, sum(v) AS c2 FROM {} GROUP BY k; k AS c1, v * 2 AS c2 FROM {} WHERE v > 3")
        if self.r.random() < 0.5:
            return f"WITH q AS ({inner}) SELECT {outer.format('q')}", 2
        return f"SELECT {outer.format(f'({inner}) q')}", 2

    def query(self):
        """The text, and whether its rows come in one order only."""
        shape = self.r.choices([self.plain, self.grouped, self.windowed, self.combined, self.nested], [5, 3, 1, 1, 1])[
            0
        ]
        text, width = shape()
        is_ordered = width > 0 and self.r.random() < 0.5
        return self.ordered(text, width) if is_ordered else text, is_ordered
