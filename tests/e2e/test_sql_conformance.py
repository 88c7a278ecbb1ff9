"""The parser beside libpg_query, MariaDB and DuckDB: on the project's statements, and on other people's."""

import gzip
import json
import math
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest
from harness import driver, sample
from sql_references import MariaDB, PostgreSQL

DIALECTS = ["mysql", "postgresql", "duckdb"]
SERVER_DIALECTS = DIALECTS[:2]
QUERY_OR_CHANGE = re.compile(r"[\s(]*(select|with|insert|replace|update|delete|set)\b", re.IGNORECASE)
TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|[\w$@]+|::|[-<>=!|&]+|\S""")
INTRUDERS = [*",()+*=.1x", "'x'", "SELECT", "FROM", "WHERE", "AND", "NOT", "AS", "BY", "ON", "IN", "JOIN", "NULL"]


@pytest.fixture(scope="module")
def references(mariadb_server):
    with mariadb_server.database().connect() as connection:
        yield {"mysql": MariaDB(connection), "postgresql": PostgreSQL()}


def own_statements(dialect):
    lines = (Path(__file__).parent / "statements" / f"{dialect}.sql").read_text().splitlines()
    return [line for line in lines if not line.startswith("--")]


def corpus(dialect):
    with gzip.open(sample(f"sql/{dialect}.jsonl.gz"), "rt") as lines:
        return [json.loads(line)["sql"] for line in lines]


def queries_and_changes(statements):
    return [sql for sql in statements if QUERY_OR_CHANGE.match(sql)]


def parse(smew, dialect, statements):
    lines = "".join(json.dumps({"sql": sql}) + "\n" for sql in statements)
    out = smew.run("parse", "--dialect", dialect, "--jsonl", stdin=lines).stdout
    results = [json.loads(line) for line in out.split("\n")[:-1]]
    assert len(results) == len(statements)
    return results


def run_driver(name, dialect, text):
    command = [driver(name), str(DIALECTS.index(dialect))]
    out = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    return out.decode().split("\0")[:-1]


def parenthesize(dialect, statements):
    return run_driver("sql_parenthesize", dialect, "".join(sql + "\0" for sql in statements))


def mutate(sql, rng):
    spans = [match.span() for match in TOKEN.finditer(sql)]
    index = rng.randrange(len(spans))
    (start, end), (next_start, next_end) = spans[index], spans[min(index + 1, len(spans) - 1)]
    before, token, after = sql[:start], sql[start:end], sql[end:]
    return rng.choice(
        [
            f"{before} {after}",
            f"{before}{token} {token}{after}",
            f"{before} {rng.choice(INTRUDERS)} {token}{after}",
            f"{before} {rng.choice(INTRUDERS)} {after}",
            f"{before} {sql[next_start:next_end]} {token} {sql[next_end:]}",
            before + token,
        ]
    )


def random_expression(rng, operators, prefixes, suffixes):
    """Operands joined with no parentheses, so that precedence alone decides what it means."""
    parts = []
    for _ in range(rng.randint(2, 5)):
        prefix = rng.choice(prefixes) if rng.random() < 0.2 else ""
        suffix = rng.choice(suffixes) if rng.random() < 0.2 else ""
        parts += [prefix, str(rng.randint(0, 3)), suffix, rng.choice(operators)]
    return "SELECT " + " ".join(parts[:-1]) + " AS v"


def duckdb_trees(smew, statements):
    smew.write("statements.json", json.dumps([{"sql": sql} for sql in statements]))
    rows = smew.rows("SELECT json_serialize_sql(sql)::VARCHAR FROM 'statements.json'")
    return [re.sub(r',?"query_location\w*":\d+', "", tree) for (tree,) in rows]


def check_emitted(smew, references, dialect, statements):
    """What is emitted means the same to the real parser, and emitting it again changes nothing."""
    results = parse(smew, dialect, statements)
    parsed = [(sql, result) for sql, result in zip(statements, results, strict=True) if result["status"] != "error"]
    again = parse(smew, dialect, [result["sql"] for _, result in parsed])
    assert [(sql, first, second) for (sql, first), second in zip(parsed, again, strict=True) if first != second] == []
    if dialect != "duckdb":
        meaning = references[dialect].parse if dialect == "postgresql" else references[dialect].prepare_error
        explicit = parenthesize(dialect, [sql for sql, _ in parsed])
        for (sql, result), other in zip(parsed, explicit, strict=True):
            expected = meaning(sql)
            for emitted in {result["sql"], other}:
                assert meaning(emitted) == expected, (sql, emitted)
    return results


def check_mutations(smew, references, dialect, statements, count):
    rng = random.Random(4)
    mutations = [mutate(rng.choice(statements), rng) for _ in range(count)]
    bad = [sql for sql in mutations if references[dialect].is_bad_syntax(sql)]
    missed = [sql for sql, result in zip(bad, parse(smew, dialect, bad), strict=True) if result["status"] != "error"]
    print(f"{dialect}: refused {len(bad) - len(missed)} of {len(bad)} bad mutations")
    assert len(bad) > count / 2
    assert len(missed) <= 0.01 * len(bad), missed[:20]

    appended = [sql + "\n) (" for sql in statements]
    assert [
        sql for sql, result in zip(appended, parse(smew, dialect, appended), strict=True) if not result["error"]
    ] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_own_statements_parse_in_full_and_round_trip(smew, references, dialect):
    statements = own_statements(dialect)
    results = check_emitted(smew, references, dialect, statements)
    assert [
        (sql, result["error"]) for sql, result in zip(statements, results, strict=True) if result["status"] != "ok"
    ] == []
    if dialect != "duckdb":
        assert [sql for sql in statements if references[dialect].is_bad_syntax(sql)] == []


def test_duckdb_reads_emitted_queries_as_it_reads_the_originals(smew):
    statements = own_statements("duckdb")
    originals = duckdb_trees(smew, statements)
    assert [tree for tree in originals if "syntax error" in tree] == []
    assert sum('"error":false' in tree for tree in originals) > 40
    for sql, original, emitted in zip(
        statements, originals, duckdb_trees(smew, parenthesize("duckdb", statements)), strict=True
    ):
        assert emitted == original, sql


@pytest.mark.parametrize("dialect", SERVER_DIALECTS)
def test_mutations_of_own_statements_are_refused(smew, references, dialect):
    check_mutations(smew, references, dialect, own_statements(dialect), 4000)


COMMON_OPERATORS = [*"+-*/%^=<&|", "<>", ">=", "<<", "AND", "OR", "LIKE", "NOT LIKE", "BETWEEN 1 AND"]
COMMON_SUFFIXES = ["IS NULL", "IS NOT TRUE", "IN (1, 2)", "NOT IN (0)"]


def test_precedence_and_chaining_are_postgresqls(smew, references):
    rng = random.Random(1)
    operators = [*COMMON_OPERATORS, "||", "->", "IS DISTINCT FROM", "AT TIME ZONE", "SIMILAR TO", "OPERATOR(+)"]
    suffixes = [*COMMON_SUFFIXES, "::int", "ISNULL", 'COLLATE "C"', "= ANY (a)"]
    statements = [random_expression(rng, operators, ["-", "NOT", "~", "@"], suffixes) for _ in range(4000)]
    for sql, explicit in zip(statements, parenthesize("postgresql", statements), strict=True):
        tree = references["postgresql"].parse(sql)[0]
        assert (references["postgresql"].parse(explicit)[0] if explicit else None) == tree, (sql, explicit)


def test_precedence_is_duckdbs(smew):
    rng = random.Random(2)
    operators = [*COMMON_OPERATORS, "||", "->", "->>", "//", "**", "IS DISTINCT FROM", "AT TIME ZONE"]
    suffixes = [*COMMON_SUFFIXES, "::int", "COLLATE c", "[1]"]
    statements = [random_expression(rng, operators, ["-", "NOT"], suffixes) for _ in range(2000)]
    # DuckDB drops all precedence in arithmetic that continues a test, as in `a IS NULL * 2 - 1`.
    statements = [sql for sql in statements if not re.search(r"(NULL|TRUE|\)) ([-+*/%^&|]|<<|AT)", sql)]
    explicit = parenthesize("duckdb", statements)
    cases = zip(statements, explicit, duckdb_trees(smew, statements), duckdb_trees(smew, explicit), strict=True)
    valid = [case for case in cases if '"error":false' in case[2]]
    assert len(valid) > 1000
    assert [(sql, emitted) for sql, emitted, first, second in valid if first != second] == []


def test_precedence_is_mariadbs(smew, references):
    rng = random.Random(3)
    operators = [*COMMON_OPERATORS, "||", "&&", "XOR", "DIV", "<=>", "REGEXP"]
    statements = [random_expression(rng, operators, ["-", "NOT", "~", "!"], COMMON_SUFFIXES) for _ in range(3000)]
    mariadb, compared = references["mysql"], 0
    for sql, explicit in zip(statements, parenthesize("mysql", statements), strict=True):
        assert bool(explicit) != mariadb.is_bad_syntax(sql), sql
        if explicit:
            expected = mariadb.outcome(sql)
            assert mariadb.outcome(explicit) == expected, (sql, explicit)
            compared += isinstance(expected, tuple)
    assert compared > 1000


@pytest.mark.parametrize("dialect", SERVER_DIALECTS)
def test_the_corpus_parses_and_round_trips(smew, references, dialect):
    statements = corpus(dialect)
    results = check_emitted(smew, references, dialect, statements)
    full = [
        result["status"] == "ok" for sql, result in zip(statements, results, strict=True) if QUERY_OR_CHANGE.match(sql)
    ]
    known = [result["status"] != "error" for result in results]
    print(f"{dialect}: {sum(full)} of {len(full)} in full, {sum(known)} of {len(known)} ok or classified")
    assert sum(full) >= 0.99 * len(full)
    assert sum(known) >= 0.995 * len(known)


@pytest.mark.parametrize("dialect", SERVER_DIALECTS)
def test_mutations_of_the_corpus_are_refused(smew, references, dialect):
    check_mutations(smew, references, dialect, queries_and_changes(corpus(dialect)), 15000)


def bind(dialect, values):
    def line(value):
        if isinstance(value, float):
            return "d" + struct.pack("d", value).hex()
        return "s" + value.encode().hex() if isinstance(value, str) else "b" + value.hex()

    return run_driver("sql_bind", dialect, "".join(line(value) + "\n" for value in values))


def awkward_values():
    rng = random.Random(6)
    strings = ["".join(rng.choices("'\"\\\0\n\r\x1a%_?$;-/*é😀a", k=rng.randrange(8))) for _ in range(200)]
    doubles = [value for _ in range(200) if math.isfinite(value := struct.unpack("d", rng.randbytes(8))[0])]
    return strings, [rng.randbytes(size) for size in range(40)], [*doubles, 0.1, -1.0, 5e-324]


def test_mariadb_reads_bound_values_back(references):
    values = [value for group in awkward_values() for value in group]
    assert [references["mysql"].outcome(sql) for sql in bind("mysql", values)] == [(value,) for value in values]


def test_duckdb_reads_bound_values_back(smew):
    strings, blobs, doubles = awkward_values()
    for values, column, expected in [
        (strings, "v", strings),
        (blobs, "lower(hex(v))", map(bytes.hex, blobs)),
        (doubles, "v", doubles),
    ]:
        union = " UNION ALL ".join(bind("duckdb", values))
        assert smew.rows(f"SELECT {column} FROM ({union})") == [[value] for value in expected]


def test_postgresql_reads_bound_strings_back(references):
    strings = [text for text in awkward_values()[0] if "\0" not in text]
    for text, sql in zip(strings, bind("postgresql", strings), strict=True):
        assert references["postgresql"].parse(sql) == references["postgresql"].parse(f"SELECT $q${text}$q$ AS v")
