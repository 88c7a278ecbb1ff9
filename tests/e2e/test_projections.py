"""Proof that queries read a projection, and that they never read a stale one.

Each test first falsifies the projection through a connection that smew cannot see. A query that then gives the false
answer has read it, and one that gives the true answer has not."""

import json
import os
import random
import shutil
import subprocess

import pytest
from harness import driver

QUERY = "SELECT k, count(*), sum(v), min(v), max(v) FROM t GROUP BY k ORDER BY k"
RECORDS = '[{"k":"a","v":1},{"k":"a","v":2},{"k":"b","v":5}]'
TRUE = [["a", "2", "3", "1", "2"], ["b", "1", "5", "5", "5"]]
TAMPERED = [["a", "1002", "3", "1", "2"], ["b", "1001", "5", "5", "5"]]
TAMPER = 'UPDATE t__proj SET "count" = "count" + 1000'


class Connections:
    def __init__(self, smew):
        self.smew = smew
        self.process = None

    def ask(self, who, text):
        if not self.process:
            command, pipe = [driver("connections"), self.smew.db], subprocess.PIPE
            self.process = subprocess.Popen(command, cwd=self.smew.folder, env=self.smew.env, stdin=pipe, stdout=pipe)
        self.process.stdin.write(f"{who} {text}\0".encode())
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def run(self, *statements, who=0):
        for statement in statements:
            answer = self.ask(who, statement)
            assert "error" not in answer, (statement, answer["error"])
        return answer["rows"]

    def project(self, query=QUERY):
        self.run(query, "CALL raw_project('t')")
        self.run(TAMPER, who="unseen")

    def base(self, query=QUERY, who=0):
        rows = self.run("SET rawduck_use_projections = false", query, who=who)
        self.run("RESET rawduck_use_projections", who=who)
        return rows

    def check_is_true(self, who=0):
        rows = self.run(QUERY, who=who)
        assert rows == self.base(who=who) and rows != TAMPERED
        return rows

    def close(self):
        process, self.process = self.process, None
        if process:
            process.communicate(timeout=60)
            assert process.returncode == 0


@pytest.fixture
def db(smew):
    connections = Connections(smew)
    yield connections
    connections.close()


@pytest.fixture
def projected(db, request):
    db.run(f"SET smew_engine = {getattr(request, 'param', 'duckdb')}", f"CALL raw_ingest('t', '{RECORDS}')")
    db.project()
    assert db.run(QUERY) == db.run(QUERY, who=1) == TAMPERED
    return db


both_engines = pytest.mark.parametrize("projected", ["duckdb", "parquet"], indirect=True)


def test_the_receipt_and_the_table(db):
    db.run(f"CALL raw_ingest('t', '{RECORDS}')")
    assert db.run("CALL raw_project('t')") == [["t", None, None, "0"]]
    db.run("SELECT v FROM t GROUP BY v", *["SELECT k, count(*) FROM t GROUP BY k"] * 2)
    assert db.run("CALL raw_project('t')") == [["t", "t__proj", "k", "2"]]
    db.close()
    assert db.run("FROM t__proj ORDER BY k") == [["a", "2"], ["b", "1"]]
    assert db.run("FROM raw_projections()") == [["test.main.t", "k", "2", "t__proj"], ["test.main.t", "v", "1", None]]
    assert "t__proj" in db.run("EXPLAIN SELECT k, count(*) FROM t GROUP BY k")[0][1]
    assert db.run("CALL raw_project('t')") == [["t", "t__proj", "k", "2"]]


def test_a_table_of_the_users_is_not_replaced(db):
    db.run(f"CALL raw_ingest('t', '{RECORDS}')", QUERY, "CREATE TABLE t__proj AS SELECT 'mine' AS k")
    assert "is not a projection" in db.ask(0, "CALL raw_project('t')")["error"]
    assert db.run("FROM t__proj") == [["mine"]]
    db.run("CREATE OR REPLACE TABLE t__proj AS SELECT k, count(*) AS count FROM t GROUP BY k", "CALL raw_project('t')")


CHANGES = [
    ["INSERT INTO t VALUES ('c', 1)"],
    ['insert into "T" values (\'c\', 1) returning k'],
    ["WITH n AS (SELECT 'c', 1) INSERT INTO test.main.t FROM n"],
    ["WITH n AS (INSERT INTO t VALUES ('c', 1) RETURNING k) FROM n"],
    ["CREATE TABLE u (k TEXT)", "WITH n AS (DELETE FROM t WHERE v = 1 RETURNING k) INSERT INTO u FROM n"],
    ["CALL raw_ingest('t', '{\"k\":\"c\"}')"],
    ["INSERT INTO ingest.t VALUES ('{\"k\":\"c\"}')"],
    ["SET smew_async_insert = true", "CALL raw_ingest('t', '{\"k\":\"c\"}')", "CALL raw_flush()"],
    ["UPDATE t SET k = 'b' WHERE v = 1"],
    ["UPDATE t AS other SET v = 9"],
    ["DELETE FROM t WHERE v = 1"],
    ["TRUNCATE t"],
    ["MERGE INTO t USING (SELECT 1 AS v) n USING (v) WHEN MATCHED THEN DELETE"],
    ["COPY t TO 'rows.csv'", "COPY t (k, v) FROM 'rows.csv'"],
    ["ALTER TABLE t ALTER v TYPE BIGINT USING v * 2"],
    ["DROP TABLE t", "CREATE TABLE t AS SELECT 'z' AS k, 1 AS v"],
    ["CREATE OR REPLACE TABLE t AS SELECT 'z' AS k, 1 AS v"],
    ["CREATE TABLE u AS SELECT 'z' AS k, 1 AS v", "ALTER TABLE t RENAME TO old", "ALTER TABLE u RENAME TO t"],
    ["PREPARE p AS DELETE FROM t WHERE v = $1", "EXECUTE p(1)"],
    ["EXPLAIN ANALYZE PREPARE p AS DELETE FROM t WHERE v = 1", "CALL raw_project('t')", "EXECUTE p"],
    ["EXPLAIN ANALYZE DELETE FROM t WHERE v = 1"],
    ["EXPLAIN (ANALYZE, FORMAT json) DELETE FROM t WHERE v = 1"],
    ["ATTACH ':memory:' AS m", "CREATE TABLE m.u AS FROM t", "DROP TABLE t", "ALTER TABLE m.u RENAME TO t",
     "DELETE FROM m.t WHERE v = 1", "COPY FROM DATABASE m TO test"],
    ["CREATE TEMP TABLE t AS SELECT 'z' AS k, 1 AS v"],
    ["CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 'z' AS k, 1 AS v", "USE s"],
    ["CREATE MACRO sum(x) AS 7"],
]  # fmt: skip


@pytest.mark.parametrize("statements", CHANGES, ids=lambda statements: statements[-1][:40])
def test_a_change_gives_the_right_answer(projected, statements):
    projected.run(*statements)
    assert projected.check_is_true() != TRUE
    projected.close()
    projected.check_is_true()


@pytest.mark.parametrize("projected", ["parquet"], indirect=True)
@pytest.mark.parametrize(
    "change", ["CALL raw_ingest('t', '{\"k\":\"c\"}')", "DELETE FROM t WHERE v = 1", "DELETE FROM _smew.staged_t"]
)
def test_a_change_to_a_parquet_table(projected, change):
    projected.run(change)
    assert projected.check_is_true() != TRUE


@pytest.mark.parametrize("write", ["DELETE FROM t__proj WHERE k = 'a'", "DROP TABLE t__proj", TAMPER])
def test_a_write_to_the_projection(projected, write):
    projected.run(write, who=1)
    assert projected.run(QUERY) == TRUE


@both_engines
def test_other_work_leaves_it_in_use(projected):
    projected.run(
        "CREATE TABLE u AS FROM t",
        "UPDATE u SET v = 0",
        "CALL raw_ingest('w', '{\"a\":1}')",
        "COPY t TO 'rows.csv'",
        "PREPARE p AS SELECT 1",
        "EXECUTE p",
        "EXPLAIN INSERT INTO u FROM t",
        "PREPARE q AS UPDATE u SET v = 1",
        "CALL raw_stats_save()",
        "CALL raw_optimize('t')",
        "CHECKPOINT",
    )
    assert projected.run("BEGIN", QUERY) == TAMPERED


@both_engines
def test_a_table_writers_commit(projected):
    projected.run('{"k":"c","v":1}', who="writer")
    assert len(projected.check_is_true()) == 3
    projected.project()
    assert projected.run(QUERY)[2] == ["c", "1001", "1", "1", "1"]


def test_a_write_in_the_same_transaction_and_its_rollback(projected):
    projected.run("BEGIN", "DELETE FROM t WHERE k = 'a'")
    assert projected.run(QUERY) == TRUE[1:]
    assert projected.run(QUERY, who=1) == TRUE
    assert projected.run("ROLLBACK", QUERY) == TRUE


def test_a_projection_made_in_a_transaction(projected):
    projected.run("BEGIN", "DELETE FROM t WHERE k = 'a'", "CALL raw_project('t')", "ROLLBACK")
    assert projected.run(QUERY) == TRUE
    assert projected.run("BEGIN", "CALL raw_project('t')", "ROLLBACK", QUERY) == TRUE
    assert projected.run("BEGIN", "CALL raw_project('t')", "DELETE FROM t WHERE k = 'a'", "COMMIT", QUERY) == TRUE[1:]
    projected.run("BEGIN", "CALL raw_project('t')", "COMMIT")
    projected.run(TAMPER, who="unseen")
    assert projected.run(QUERY) == TAMPERED[1:]


def test_a_commit_that_the_projection_missed(projected):
    projected.run("BEGIN", "DELETE FROM t WHERE k = 'a'", who=1)
    projected.project()
    projected.run("COMMIT", who=1)
    assert projected.run(QUERY) == TRUE[1:]

    projected.run("BEGIN", "FROM t")
    projected.run("DELETE FROM t", who=1)
    assert projected.run("CALL raw_project('t')", "COMMIT", QUERY) == []


def test_an_older_snapshot(projected):
    projected.run("BEGIN", "FROM t", who=1)
    projected.run("DELETE FROM t WHERE k = 'a'")
    projected.project()
    assert projected.run(QUERY) == TAMPERED[1:]
    assert projected.run(QUERY, who=1) == TRUE
    assert projected.run("COMMIT", QUERY, who=1) == TAMPERED[1:]


def test_a_write_on_a_lent_connection(projected):
    projected.run("SELECT 1", who="lent")
    projected.project()
    projected.run("DELETE FROM t WHERE k = 'a'", who="lent")
    assert projected.run(QUERY) == TRUE[1:]
    projected.close()
    assert projected.run(QUERY) == TRUE[1:]


@pytest.mark.parametrize(
    "setup",
    [
        "CREATE TEMP TABLE t AS SELECT 'z' AS k, 1 AS v",
        "CREATE TEMP VIEW t AS SELECT 'z' AS k, 1 AS v",
        "CREATE TEMP MACRO sum(x) AS 7::HUGEINT",
        "CREATE MACRO max(x) AS 7::BIGINT",
        "SET SESSION default_collation = 'nocase'",
    ],
)
def test_a_session_that_reads_the_query_differently(db, setup):
    db.run(f"CALL raw_ingest('t', '{RECORDS}')", QUERY)
    db.run(setup, who=1)
    db.project()
    db.check_is_true(who=1)


def test_a_trigger(smew):
    smew.db = ":memory:"
    db = Connections(smew)
    db.run(f"CALL raw_ingest('t', '{RECORDS}')", "ATTACH ':memory:' AS new (STORAGE_VERSION 'v2.0.0')", "USE new")
    db.run("CREATE TABLE t AS FROM memory.t", "CREATE TABLE u (i INT)")
    db.run("CREATE TRIGGER clear AFTER INSERT ON u FOR EACH STATEMENT DELETE FROM t", QUERY, "CALL raw_project('t')")
    assert db.run("INSERT INTO u VALUES (1)", QUERY) == []
    db.close()


def test_an_attached_file_that_is_swapped(db):
    db.run("ATTACH 'a.db' AS raw", f"CALL raw_ingest('raw.t', '{RECORDS}')")
    query = QUERY.replace("FROM t", "FROM raw.t")
    db.run(query, "CALL raw_project('raw.t')")
    db.run(TAMPER.replace("t__proj", "raw.t__proj"), who="unseen")
    assert db.run(query) == TAMPERED
    assert db.run("DETACH raw", "ATTACH 'a.db' AS raw", query) == TRUE


def counts(smew):
    return [row[1] for row in smew.rows(QUERY)]


@both_engines
def test_from_one_process_to_the_next(projected, smew):
    projected.close()
    assert counts(smew) == [1002, 1001]
    smew.run("ingest", "-", "--table", "other", stdin='{"a":1}')
    assert counts(smew) == [1002, 1001]
    smew.run("ingest", "-", "--table", "t", stdin='{"k":"b"}')
    assert counts(smew) == [2, 2]


@pytest.mark.parametrize("ending", ["closes", "is killed"])
def test_after_another_program_changed_the_file(projected, smew, ending):
    """The other program only attaches the file, and so knows nothing of its sidecars."""
    projected.close()
    before = smew.db.stat()
    sidecar = smew.folder / "test.duckdb.projections"
    sealed = sidecar.read_bytes()
    smew.db, path = ":memory:", smew.db
    other = Connections(smew)
    other.run(f"ATTACH '{path}' AS f", "UPDATE f.t SET k = 'a'")
    if ending == "closes":
        other.close()
    else:
        other.process.kill()
        other.process.communicate()
    smew.db = path
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sidecar.read_bytes() == sealed
    assert counts(smew) == [3]
    assert projected.run(QUERY) == [["a", "3", "8", "1", "5"]]


def test_in_a_server(projected, serve):
    projected.close()
    server = serve()
    assert server.get("/v1/tables").status == 200
    assert [row[1] for row in server.rows(QUERY)] == [1002, 1001]
    server.insert("t", {"k": "b"})
    assert [row[1] for row in server.rows(QUERY)] == [2, 2]
    server.rows("CALL raw_project('t')")
    assert "t__proj" in server.rows(f"EXPLAIN {QUERY}")[0][1]
    assert server.rows("CALL raw_optimize('t')") == [["t", '"k"', 4, "full"]]
    assert server.rows("SELECT calls FROM _smew.queries WHERE digest LIKE 'SELECT k%'") == [[5]]


def test_after_a_crash_or_a_restore(projected, smew):
    projected.close()
    shutil.copy(smew.db, smew.folder / "backup")
    projected.run("DELETE FROM t WHERE k = 'a'")
    projected.process.kill()
    projected.process.communicate()
    projected.process = None
    assert counts(smew) == [1]
    projected.project()
    projected.close()
    shutil.copy(smew.folder / "backup", smew.db)
    assert counts(smew) == [2, 1]


def test_after_rows_expire(db, smew):
    db.run("CREATE TABLE t AS SELECT 'a' AS k, 1 AS v, TIMESTAMP '2001-01-01' AS ts")
    db.project()
    db.close()
    assert counts(smew) == [1001]
    smew.run("maintain", "t", "--retain", "1d", "--time-column", "ts")
    assert counts(smew) == []


TYPED = """CREATE TABLE t AS SELECT nullif(i % 4, 3) AS k, 'n' || i % 2 AS "a.b", nullif(i, 5) AS v,
(i / 8)::DECIMAL(9, 3) AS d,
i / 7 AS f, 'x' || i AS s, DATE '2026-01-01' + i::INT AS day, NULL::INT AS z FROM range(40) r(i)"""
MEASURES = [
    "count(*)",
    "COUNT(1)",
    "count(v)",
    "sum(v)",
    "sum(e.d)",
    "min(f)",
    "max(s)",
    "min(day)",
    "sum(z)",
    'max("V")',
]


def make_query(rng):
    groups = rng.sample([rng.choice(["k", "e.k", "K"]), rng.choice(["a.b", '"a.b"', "e.a.b"])], 2)
    measures = [*rng.sample(MEASURES, 3), rng.choice(["count(*) * 2 + 1", "(sum(v))::TEXT", "-count()"])]
    measures = [measure + rng.choice(["", f" AS m{i}"]) for i, measure in enumerate(measures)]
    group_by = rng.choice(["ALL", "2, 1", ", ".join(groups)])
    having = rng.choice(["", "HAVING max(v) > 36", "HAVING k IS NULL OR count(v) BETWEEN 1 AND 10"])
    order = rng.choice(["ALL", "1, 2", "sum(v) DESC, k, 1, 2", "k LIMIT 2 OFFSET 1"])
    parts = [
        f"SELECT {', '.join([*groups, *measures, 'count(*) AS n'])}",
        f"FROM {rng.choice(['t', 'main.t', 'test.t'])} e",
    ]
    rng.shuffle(parts)
    return f"{' '.join(parts)} GROUP BY {group_by} {having} ORDER BY {order}"


def test_values_types_and_names_are_the_base_querys(smew):
    rng = random.Random(4)
    queries = [make_query(rng) for _ in range(40)]
    script = ";".join(queries)
    smew.run("sql", TYPED)
    expected = smew.run("sql", script).stdout  # a table shows the names and the types
    smew.run("sql", "CALL raw_project('t')")
    assert smew.run("sql", script).stdout == expected
    db = Connections(smew)
    db.run(TAMPER.replace("+ 1000", "* -1"), who="unseen")
    answers = [db.run(query) for query in queries]
    db.close()
    for query, rows in zip(queries, answers, strict=True):
        assert rows and all(int(row[-1]) < 0 for row in rows), query


def test_in_doubt_there_is_no_rewrite(db):
    db.run(TYPED)
    db.project("SELECT k, count(*), sum(v), sum(f), avg(v) FROM t GROUP BY k")
    assert db.run("SELECT count(*) AS n FROM t GROUP BY k ORDER BY n LIMIT 1") == [["1010"]]
    for query in [
        "SELECT count(*), sum(f) > 0 FROM t GROUP BY k",
        "SELECT count(*), avg(v) FROM t GROUP BY k",
        "SELECT count(*), max(v) FROM t GROUP BY k",
        "SELECT count(*), count(DISTINCT v) FROM t GROUP BY k",
        "SELECT count(*), sum(v + 1) FROM t GROUP BY k",
        "SELECT count(*), count(NULL) FROM t GROUP BY k",
        "SELECT count(*) FILTER (v > 9) FROM t GROUP BY k",
        "SELECT count(*), count(*) OVER () FROM t GROUP BY k",
        "SELECT count(*) FROM t WHERE v > 9 GROUP BY k",
        "SELECT count(*) FROM t GROUP BY k, s",
        "SELECT count(*) FROM t GROUP BY k % 2",
        "SELECT count(*), k % 2 FROM t GROUP BY ALL",
        "SELECT count(*) FROM t GROUP BY ROLLUP (k)",
        "SELECT count(*) FROM t, range(2) GROUP BY k",
        "SELECT count(*) FROM t AS e(x, k) GROUP BY k",
        "SELECT count(*) FROM t TABLESAMPLE 0 PERCENT GROUP BY k",
        "WITH t AS (SELECT 1 AS k) SELECT count(*) FROM t GROUP BY k",
    ]:
        assert sorted(db.run(query), key=str) == sorted(db.base(query), key=str), query
    assert "count" in db.ask(0, 'SELECT k FROM t GROUP BY k ORDER BY "count"')["error"]


def test_sorting_and_updating_exclude_each_other(db):
    db.run("CREATE TABLE t AS FROM (VALUES (2, 0), (1, 0)) v(k, v)", "FROM t WHERE k = 1")
    db.run("BEGIN", "UPDATE t SET v = 1", who=1)
    assert "may be updating" in db.ask(0, "CALL raw_optimize('t')")["error"]
    db.run("COMMIT", "BEGIN", "FROM t", who=1)

    db.run("BEGIN", "CALL raw_optimize('t')")
    assert "Conflict on update" in db.ask(2, "UPDATE t SET v = 2")["error"]
    db.run("INSERT INTO t VALUES (3, 1)", who=2)
    db.run("COMMIT")
    assert "Conflict on update" in db.ask(1, "UPDATE t SET v = 3")["error"]  # its snapshot has the old rows
    assert db.run("UPDATE t SET v = v + 1", "FROM t ORDER BY k") == [["1", "2"], ["2", "2"], ["3", "2"]]
