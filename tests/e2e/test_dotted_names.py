"""A dotted name with no quotes means what it does in quotes, through every door."""

import json
import re

import psycopg
import pymysql
import pytest
from serving import TOKEN

NAMES = re.compile(r"http\.\w+|user\.id|order\.id")
STATEMENTS = [
    "SELECT user.id, order.id, http.2xx FROM e ORDER BY order.id DESC",
    "SELECT http.status FROM e UNION SELECT http.status FROM p ORDER BY http.status",
    "SELECT user.id FROM e EXCEPT SELECT user.id FROM p WHERE user.id = 1 ORDER BY user.id",
    "SELECT user.id, x.http.status FROM e x JOIN p USING (user.id) ORDER BY user.id",
    "WITH x AS (SELECT user.id, count(*) AS n FROM e GROUP BY user.id) SELECT user.id, n FROM x ORDER BY user.id",
    "SELECT k FROM e WHERE EXISTS (SELECT 1 FROM p WHERE p.user.id = e.user.id AND http.status > 300)",
    "SELECT k, rank() OVER w AS r FROM e WINDOW w AS (PARTITION BY http.status ORDER BY user.id) ORDER BY k",
    "SELECT http.status / user.id AS ratio, .5 AS half FROM e WHERE user.id > .5 ORDER BY http.status",
]
CHANGES = [
    "INSERT INTO e (user.id, http.status) SELECT user.id + 2, http.status FROM p",
    "UPDATE e SET http.status = http.status + 1 WHERE user.id = 3",
    "DELETE FROM e WHERE order.id IN (SELECT order.id FROM p)",
]


@pytest.fixture(params=["http", "postgres", "mysql"])
def door(request, smew, serve):
    """A function from SQL to its column names and rows, and the dialect's quote."""
    records = "".join(
        json.dumps({"k": f"k{i}", "http": {"status": 200 * i, "2xx": i}, "user": {"id": i}, "order": {"id": i}})
        for i in (1, 2)
    )
    for table, engine in ("e", "duckdb"), ("p", "parquet"):
        smew.run("ingest", "-", "--table", table, "--engine", engine, stdin=records)
    server = serve(listeners=("http", "postgres", "mysql"))
    if request.param == "http":

        def ask(sql):
            reply = server.query(sql, headers={"Accept": "application/x-ndjson"})
            assert reply.status == 200, reply.body
            rows = [json.loads(line) for line in reply.body.splitlines()]
            return list(rows[0]), [tuple(row.values()) for row in rows]

        yield ask, '"'
        return
    driver = pymysql if request.param == "mysql" else psycopg
    where = {"host": "127.0.0.1", "port": server.ports[request.param], "user": "u", "password": TOKEN}
    with driver.connect(autocommit=True, **where) as connection:

        def ask(sql):
            cursor = connection.cursor()
            cursor.execute(sql)
            return cursor.description and ([column[0] for column in cursor.description], list(cursor.fetchall()))

        yield ask, "`" if driver is pymysql else '"'


def test_a_query_gives_what_it_does_with_quotes(door):
    ask, quote = door
    for sql in STATEMENTS:
        expected = ask(NAMES.sub(rf"{quote}\g<0>{quote}", sql))
        assert expected[1] and ask(sql) == expected, sql


def test_a_change_finds_its_columns(door):
    ask, _ = door
    for sql in CHANGES:
        ask(sql)
    assert ask("SELECT user.id, http.status FROM e ORDER BY 1") == (["user.id", "http.status"], [(3, 201), (4, 400)])
