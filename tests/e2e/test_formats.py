"""How `smew sql` spells values, and its four formats."""

import csv
import io
import json
import random
import re
import struct
from decimal import Decimal

import pytest
from screen import display_width, on_screen


def output(smew, form, sql, *options):
    return smew.run("sql", "--format", form, *options, stdin=sql).stdout


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def cells(line):
    return [cell.strip() for cell in line.split("│")[1:-1]]


def literal(text):
    return f"decode(unhex('{text.encode().hex()}'))"


SPELLINGS = {
    "9223372036854775807::BIGINT": "9223372036854775807",
    "'-170141183460469231731687303715884105728'::HUGEINT": "-170141183460469231731687303715884105728",
    "'340282366920938463463374607431768211455'::UHUGEINT": "340282366920938463463374607431768211455",
    "('-1' || repeat('0', 50))::BIGNUM": "-1" + "0" * 50,
    "-0.05::DECIMAL(3,3)": "-0.050",
    "'0.1'::DECIMAL(38,38)": "0.1" + "0" * 37,
    "[10::DOUBLE, 0.1, '1e300', '-0.0', 'nan', 'inf', '-inf']": "[10.0,0.1,1e+300,-0.0,NaN,Infinity,-Infinity]",
    "0.1::FLOAT": "0.1",
    "'a' || chr(0) || '\"\\é'": '"a\\u0000\\"\\\\é"',
    "e'{\\n \"a b\": [1.10, 1e400, -inf,],\\n}'::JSON": '{"a b":[1.10,1e400,-Infinity]}',
    "['{\"a\": 1}'::JSON, NULL]": '[{"a":1},null]',
    "[1, NULL]::INT[2]": "[1,null]",
    "{'a\"': [{'b': NULL}], 'c': row(1, 'x')}": '{"a\\"":[{"b":null}],"c":[1,"x"]}',
    "MAP {DATE '2025-01-02': [1], DATE '2025-01-03': NULL}": '{"2025-01-02":[1],"2025-01-03":null}',
    "MAP {[1, 2]: 'x'}": '{"[1,2]":"x"}',
    "'s'::UNION(n INT, t VARCHAR)": '{"t":"s"}',
    "'b'::ENUM('a', 'b')": '"b"',
    "'\\x00a\\xFF'::BLOB": '"\\\\x00a\\\\xFF"',
    "'0101'::BIT": '"0101"',
    "[INTERVAL '1 month 2 days 3.5 seconds', NULL]": '["1 month 2 days 00:00:03.5",null]',
    "TIMESTAMP '2025-02-03 05:00:00'": '"2025-02-03 05:00:00"',
    "['2025-02-03 05:00:00.000000001+01'::TIMESTAMPTZ_NS]": '["2025-02-03 04:00:00.000000001+00"]',
    "{'v': [{'n': 12345678901234567890123, 's': 'x'}::VARIANT, NULL]}": (
        '{"v":[{"n":12345678901234567890123,"s":"x"},null]}'
    ),
    "['POINT(1 2)'::GEOMETRY]": '["POINT (1 2)"]',
    "NULL": "null",
}


def test_json_is_exact_for_every_kind_of_value(smew):
    lines = output(smew, "ndjson", "".join(f"SELECT {sql} AS v;\n" for sql in SPELLINGS)).splitlines()
    assert lines == [f'{{"v":{spelling}}}' for spelling in SPELLINGS.values()]


def test_the_extremes_of_every_type_read_as_duckdb_casts_them(smew):
    source = "FROM test_all_types()"
    types = {name: kind for name, kind, *_ in smew.rows(f"DESCRIBE {source}")}
    scalars = [name for name, kind in types.items() if not re.search(r"\[|STRUCT|MAP|UNION|TUPLE", kind)]
    assert len(scalars) > 30
    plain = ", ".join(f'"{name}"' for name in scalars)
    cast = ", ".join(f'"{name}"::VARCHAR AS "{name}"' for name in scalars)
    ours, theirs = (output(smew, "csv", f"SELECT {each} {source}", "--verbatim") for each in (plain, cast))
    assert csv_rows(ours) == csv_rows(theirs)

    nested = ", ".join(f'"{name}"' for name in types if name not in scalars)
    assert json.dumps(smew.rows(f"SELECT {nested} {source}")) == json.dumps(
        smew.rows(f"SELECT to_json(COLUMNS(*)) FROM (SELECT {nested} {source})")
    )
    assert output(smew, "table", source).endswith("3 rows\n")


@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns"])
def test_random_times_read_as_duckdb_casts_them(smew, zone):
    rows = smew.rows(f"""
        SET TimeZone = '{zone}';
        WITH numbers AS (SELECT (hash(i) >> 1)::BIGINT // (10 ** (i % 9))::BIGINT * (1 - i % 2 * 2) // 2 AS n
                         FROM range(5000) t(i)),
        times AS (SELECT n, make_timestamp(n) AS t, make_timestamp_ns(n) AS ns FROM numbers),
        typed AS (SELECT t, ns, t::DATE, t::TIMESTAMP_S, t::TIMESTAMP_MS, make_timestamptz(n),
                         ns::TIMESTAMPTZ_NS, md5(n::VARCHAR)::UUID FROM times)
        SELECT list_value(UNPACK(COLUMNS(*)::VARCHAR)) AS spelt, * FROM typed""")
    assert len(rows) == 5000
    for spelt, *texts in rows:
        texts[5] = re.sub(r"(-0[23]:30):52$", r"\1", texts[5])  # DuckDB drops the seconds of an offset
        assert texts == spelt


def test_an_offset_keeps_its_seconds(smew):
    query = "SET TimeZone = 'America/St_Johns'; SELECT TIMESTAMPTZ '1880-01-01 12:00:00+00'"
    assert smew.rows(query) == [["1880-01-01 08:29:08-03:30:52"]]


def test_doubles_and_floats_have_the_fewest_digits_that_read_back(smew):
    draw = random.Random(7)
    doubles = [struct.unpack("d", draw.randbytes(8))[0] for _ in range(5000)]
    doubles += [draw.random() * 10.0 ** draw.randint(-18, 18) for _ in range(20000)]
    doubles += [round(draw.random() * 1000, draw.randint(0, 6)) for _ in range(5000)]
    doubles += [2.0**power for power in range(-1074, 1024)]
    expected = [repr(value) for value in doubles if value - value == 0]
    smew.write("numbers.csv", "\n".join(expected))
    source = "FROM read_csv('numbers.csv', columns = {v: 'DOUBLE'}, header = false)"
    assert output(smew, "csv", source).split()[1:] == expected

    pairs = csv_rows(output(smew, "csv", f"SELECT v::FLOAT, v::FLOAT::DOUBLE {source} WHERE abs(v) < 3e38"))[1:]
    assert len(pairs) > 25000
    for spelt, exact in pairs:
        bits = struct.pack("f", float(exact))
        assert struct.pack("f", float(spelt)) == bits
        digits = len(Decimal(spelt).normalize().as_tuple().digits)
        assert digits == 1 or struct.pack("f", float(f"{float(exact):.{digits - 1}g}")) != bits


def test_types_that_duckdb_spells_work_in_long_lists_and_many_chunks(smew):
    rows = smew.rows(
        "SELECT [if(x % 3 = 0, NULL, (x + i)::VARIANT) FOR x IN range(n)] FROM"
        " (SELECT i, if(i = 2500, 7000, i % 3) AS n FROM range(5000) t(i))"
    )
    lengths = [7000 if i == 2500 else i % 3 for i in range(5000)]
    assert rows == [[[x + i if x % 3 else None for x in range(n)]] for i, n in enumerate(lengths)]


def test_repeated_column_names_lose_no_value(smew):
    query = "SELECT 1 AS a, 2 AS a, 3 AS a_1, 4 AS a"
    assert smew.records(query) == [{"a": 1, "a_2": 2, "a_1": 3, "a_3": 4}]
    assert output(smew, "csv", query) == "a,a,a_1,a\r\n1,2,3,4\r\n"


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_json_is_one_array(smew, count):
    assert json.loads(output(smew, "json", f"FROM range({count}) t(i)")) == [{"i": i} for i in range(count)]


def test_csv_tells_null_from_empty_text(smew):
    query = "SELECT NULL AS a, '' AS b, 'x,\"y\"' AS \"c,d\", e'1\\n2' AS e, [1, 2] AS f, -1 AS g"
    assert output(smew, "csv", query) == 'a,b,"c,d",e,f,g\r\n,"","x,""y""","1\n2","[1,2]",-1\r\n'
    assert output(smew, "csv", "SELECT 1 AS a WHERE false") == "a\r\n"


def test_csv_guards_formulas_in_a_way_that_can_be_undone(smew):
    draw = random.Random(3)
    texts = ["=1+1", "@SUM(A1)", "-2+3", "\t=1", "'=1", "-", "-5", "+1.5", "'tis", "a=b"]
    texts += ["".join(draw.choices("=+-@'\t\r\n\",;1.a", k=draw.randint(1, 4))) for _ in range(1000)]
    query = f'SELECT unnest([{", ".join(map(literal, texts))}]) AS "=name"'
    guarded = [cell for (cell,) in csv_rows(output(smew, "csv", query))]
    assert guarded[:11] == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "'\t=1", "''=1", *texts[5:10]]
    assert all(cell[0] not in "=+-@\t\r" or re.fullmatch(r"[-+][\d.]*", cell) for cell in guarded)
    assert [re.sub(r"^'(?='*[-=+@\t\r])", "", cell) for cell in guarded[1:]] == texts
    assert [cell for (cell,) in csv_rows(output(smew, "csv", query, "--verbatim"))] == ["=name", *texts]


def test_table_aligns_by_display_width(smew):
    query = "FROM (VALUES ('日本語の文', 1.5), ('e\u0301', NULL), (e'a\\nb', 1000)) t(name, n)"
    assert smew.run("sql", query).stdout.splitlines() == [
        "┌────────────┬───────────────┐",
        "│ name       │             n │",
        "│ VARCHAR    │ DECIMAL(11,1) │",
        "├────────────┼───────────────┤",
        "│ 日本語の文 │           1.5 │",
        "│ e\u0301          │          NULL │",
        "│ a\\nb       │        1000.0 │",
        "└────────────┴───────────────┘",
        "3 rows",
    ]


WIDE = "SELECT " + ", ".join(f"{i} AS c{i}" for i in range(3000))


def test_table_cuts_nothing_off_a_terminal(smew):
    assert cells(output(smew, "table", WIDE).splitlines()[4]) == [str(i) for i in range(3000)]
    lines = output(smew, "table", "SELECT if(i = 5, repeat('x', 99999), i::VARCHAR) FROM range(500000) t(i)")
    values = [cells(line)[0] for line in lines.splitlines()[4:] if line.startswith("│")]
    assert values == ["x" * 99999 if i == 5 else str(i) for i in range(500000)]
    assert len(lines) < 100 * 500000, "one long value must not pad the other rows"
    assert lines.endswith("500,000 rows\n")


@pytest.mark.parametrize("width", [30, 80, 200])
def test_table_fits_the_terminal(smew, width):
    query = f"SELECT repeat('語', 300) AS text, 1234567890123456789012 AS number, * FROM ({WIDE})"
    *box, rows, columns = on_screen(smew, "sql", query, width=width).splitlines()
    assert len({display_width(line) for line in box}) == 1
    assert width - 10 < display_width(box[0]) <= width
    shown = cells(box[4])
    assert shown[0].endswith("語…")
    assert shown[1:2] == (["1234567890123456789012"] if width > 30 else []), "a number is whole or left out"
    assert (rows, columns) == ("1 row", f"3,002 columns, {len(shown)} shown")


def test_terminal_shows_the_first_rows_and_counts_them_all(smew):
    assert on_screen(smew, "sql", "FROM range(12345)").endswith("99 │\n└────────┘\n12,345 rows, 100 shown\n")
    assert on_screen(smew, "sql", "FROM range(200)", "--max-rows=0").endswith("199 │\n└────────┘\n200 rows\n")


@pytest.mark.parametrize("form", ["table", "csv", "json", "ndjson"])
def test_text_cannot_command_the_terminal(smew, form):
    text = "\x1b]0;title\x07\x9b2J\u202e\rx"
    shown = on_screen(smew, "sql", "--format", form, f'SELECT {literal(text)} AS "\x1b[2J"')
    assert "]0;title" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e\r")
    if form == "json":
        assert json.loads(shown) == [{"\x1b[2J": text}]


def test_a_plan_is_drawn_as_it_is(smew):
    plan = smew.run("sql", "EXPLAIN SELECT 42").stdout
    assert plan == smew.rows("EXPLAIN SELECT 42")[0][1]
