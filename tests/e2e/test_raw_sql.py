"""Loading from SQL through the real command. tests/sql/raw/ has what SQL alone can show."""

import json
import os
import random
import subprocess

from harness import driver
from screen import Screen

PROMPT, CTRL_C, CTRL_D = "smew> ", "\x03", "\x04"


def test_a_query_that_loads_makes_the_database_and_reads_its_input_once(smew):
    load = "SELECT rows FROM raw_ingest_file('t', '/dev/stdin')"
    for _ in range(2):
        assert smew.run("sql", "--format", "ndjson", load, stdin='{"a": 1}\n{"a": 2}\n').stdout == '{"rows":2}\n'
    assert smew.rows("SELECT sum(a) FROM t") == [[6]]


def test_a_query_that_only_reads_makes_no_database(smew):
    assert smew.rows("""SELECT a, raw_type('1') FROM raw_records('{"a": 1}')""") == [[1, "Int64"]]
    assert len(smew.rows("FROM raw_transforms()")) == 6
    smew.run("sql", "CALL raw_ingest('t', '{')", status=1)
    assert not smew.db.exists()


def test_an_insert_reports_the_rows_stored(smew):
    assert "3 rows affected" in smew.run("sql", "INSERT INTO ingest.t VALUES ('[{}, {}]'), (NULL), ('{}')").stderr


def test_a_store_is_a_smew_database(smew):
    smew.run("sql", """ATTACH 'rawduck:store.db' AS raw; INSERT INTO raw.ingest.t VALUES ('{"a": 1, "A": 2}')""")
    smew.run("--db", "store.db", "ingest", smew.write("t.json", '{"A": 3}'))
    assert smew.run("--db", "store.db", "sql", "--format", "csv", "FROM t").stdout.split() == ["a,A_1", "1,2", ",3"]


def test_every_door_gives_the_same_table(smew):
    rng = random.Random(3)
    scalars = [None, True, 7, 2**63, 1.5, 'it\'s \\ "é"\n', "2024-01-15", "2024-01-15T10:30:00+02:00", [1], [], {}]

    def record(depth=0):
        return {
            rng.choice(["a", "A", "b", "c.d", "e)", ""]): record(depth + 1)
            if rng.random() < 0.3 - depth / 10
            else rng.choice(scalars)
            for _ in range(rng.randrange(4))
        }

    def quoted(text):
        return "'" + text.replace("'", "''") + "'"

    for case in range(8):
        lines = [json.dumps(record(), indent=rng.choice([None, 2])) for _ in range(rng.randrange(1, 30))]
        payload = "\n".join(lines)
        smew.run("ingest", smew.write("in.json", payload), "--table", f"t{case}")
        doors = smew.rows(
            f"""CREATE OR REPLACE TABLE records AS FROM raw_records({quoted(payload)});
            INSERT INTO ingest.insert{case} VALUES ({"), (".join(map(quoted, lines))});
            FROM raw_ingest('call{case}', {quoted(payload)}) a, raw_ingest_file('file{case}', 'in.json') b LIMIT 0;
            """
            + "".join(
                f"SELECT list(r) FROM {table} r;"
                for table in [f"t{case}", "records", f"insert{case}", f"call{case}", f"file{case}"]
            )
        )
        assert len(doors) == 5 and len(doors[0][0]) == len(lines)
        assert all(json.dumps(door) == json.dumps(doors[0]) for door in doors), payload


def test_ctrl_c_cancels_a_load_from_a_file_and_stores_nothing(smew):
    os.mkfifo(smew.folder / "endless")
    with Screen(smew, "sql", "--format", "ndjson") as shell:
        shell.until(PROMPT)
        shell.type("CALL raw_ingest_file('t', 'endless');\r")
        with open(smew.folder / "endless", "wb", buffering=0) as pipe:
            pipe.write(b'{"a": 1}\n' * 500_000)
            shell.type(CTRL_C)
            shell.until("interrupted")
            shell.until(PROMPT)
        shell.type("""SELECT created FROM raw_ingest('t', '{"b": 1}');\r""")
        shell.until('{"created":true}')
        shell.until(PROMPT)
        shell.type(CTRL_D)
        shell.finish()
    assert smew.records("FROM t") == [{"b": 1}]


def test_a_mangled_statement_loads_whole_or_not_at_all(smew):
    rng = random.Random(5)
    statements = [
        """CALL main . raw_ingest ( 't' , '{"a":' || ( 1 ) || '}' , ignore_errors := [ true ] [ 1 ] )""",
        """WITH r AS ( FROM raw_ingest ( 't' , '{"a":1}' ) ) SELECT rows FROM r , ( DESCRIBE FROM r )""",
        """INSERT INTO ingest . t ( payload ) VALUES ( '{"a":1}' ) , ( NULL )""",
    ]
    words = " ".join([*statements, "EXPLAIN ; -- ' \" => { }"]).split()
    pipe = subprocess.PIPE
    with subprocess.Popen([driver("sql_session"), smew.db], cwd=smew.folder, stdin=pipe, stdout=pipe) as session:

        def ask(sql):
            session.stdin.write(sql.encode() + b"\0")
            session.stdin.flush()
            return json.loads(session.stdout.readline())

        ask("CREATE TABLE t (a BIGINT)")
        loads = 0
        for _ in range(300):
            tokens = rng.choice(statements).split()
            at = rng.randrange(len(tokens))
            tokens[at : at + rng.randrange(2)] = rng.choices(words, k=rng.randrange(2))
            sql = " ".join(tokens)
            is_harmless = "error" in ask(sql) or tokens[0] in ("EXPLAIN", "DESCRIBE")
            stored = len(ask("DELETE FROM t RETURNING 1")["rows"])
            assert stored <= (0 if is_harmless else 1), sql
            loads += stored
        session.stdin.close()
    assert session.returncode == 0 and 50 < loads < 200
