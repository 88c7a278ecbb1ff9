"""`smew describe`."""

import json

import pytest


def describe(smew, *args):
    return [list(row.values()) for row in json.loads(smew.run("describe", "--format", "json", *args).stdout)]


def test_lists_the_users_tables_with_exact_counts(smew):
    smew.write("gone.csv", "a\n1\n")
    smew.run(
        "sql",
        """CREATE TABLE events AS SELECT range AS a, 1 AS b FROM range(100); DELETE FROM events WHERE a < 10;
        CREATE VIEW "Few" AS SELECT a FROM events LIMIT 3; CREATE VIEW broken AS FROM 'gone.csv';
        CREATE SCHEMA archive; CREATE TABLE archive.events (a INT);
        CREATE SCHEMA _smew; CREATE TABLE _smew.rejects (line BIGINT)""",
    )
    (smew.folder / "gone.csv").unlink()
    assert describe(smew) == [
        ["broken", "view", None, 1],
        ["events", "table", 90, 2],
        ["Few", "view", 3, 1],
        ["archive.events", "table", 0, 1],
    ]
    assert describe(smew, "_smew.rejects") == [["line", "BIGINT", 0, None, None]]
    assert "gone.csv" in smew.run("describe", "broken", status=1).stderr


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_columns_have_type_fill_rate_and_example(smew, kind):
    smew.run(
        "sql",
        f"""CREATE {kind} t AS SELECT if(i % 4 = 0, 5, NULL) AS "a.""b", if(i = 9999, 'x' || chr(0), NULL) AS rare,
        if(i = 0, NULL, repeat('é', 500)) AS long, NULL::DATE AS never, [1] AS t FROM range(10000) r(i)""",
    )
    assert describe(smew, "t") == [
        ['a."b', "INTEGER", 2500, 25.0, "5"],
        ["rare", "VARCHAR", 1, 0.1, "x\0"],
        ["long", "VARCHAR", 9999, 99.9, "é" * 80 + "…"],
        ["never", "DATE", 0, 0.0, None],
        ["t", "INTEGER[]", 10000, 100.0, "[1]"],
    ]
    assert smew.run("describe", "t").stdout.endswith("5 rows\n")
    assert smew.run("describe", "t", "--format=csv").stdout.startswith("column,type,non_null,fill_percent,example")


def test_every_type_can_be_described(smew):
    smew.run("sql", "CREATE VIEW t AS SELECT *, 1::VARIANT AS v FROM test_all_types()")
    rows = describe(smew, "t")
    assert [row[0] for row in rows] == [row[0] for row in smew.rows("DESCRIBE t")]
    assert all(example is not None for *_, example in rows)


def test_a_name_is_plain_text(smew):
    smew.run(
        "sql",
        """CREATE TABLE "page views" (spaced INT); CREATE TABLE "it's ""x""; --" (quoted INT);
        CREATE TABLE "a.b" (dotted INT); CREATE SCHEMA s; CREATE TABLE s."t.u" (qualified INT)""",
    )
    names = {
        "page views": "spaced",
        "PAGE Views": "spaced",
        '"page views"': "spaced",
        "main.page views": "spaced",
        'it\'s "x"; --': "quoted",
        "a.b": "dotted",
        "s.t.u": "qualified",
    }
    assert {name: describe(smew, name)[0][0] for name in names} == names


def test_an_unknown_table_gets_a_suggestion(smew):
    assert "There is no database" in smew.run("describe", "events", status=1).stderr
    assert describe(smew) == []
    assert list(smew.folder.iterdir()) == []
    smew.run("sql", "CREATE TABLE events (a INT); CREATE SCHEMA s; CREATE TABLE s.orders (a INT)")
    for name, hint in {"evnets": '"events"?', "orders": '"s.orders"?', "zzz": "lists the tables"}.items():
        assert hint in smew.run("describe", name, status=1).stderr


def test_four_thousand_columns(smew):
    values = ", ".join(f"{'NULL::INT' if i % 3 else i} AS c{i}" for i in range(4000))
    smew.run("sql", stdin=f"CREATE TABLE wide AS SELECT {values}")
    assert describe(smew, "wide") == [
        [f"c{i}", "INTEGER", *([0, 0.0, None] if i % 3 else [1, 100.0, str(i)])] for i in range(4000)
    ]
