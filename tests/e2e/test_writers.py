"""Concurrent and async loads: shared commits, the bounded queue, and what survives kill -9."""

import collections
import http.client
import itertools
import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import wait_until

ASYNC = "SET smew_async_insert = true; SET smew_async_busy_timeout_ms = 600000;"
ROWS_IN_REQUEST = 3


def at_once(work, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def send_until_killed(server, client, numbers, acknowledged):
    connection = server.connect()
    try:
        while True:
            number = next(numbers)
            # Columns keep appearing, and the shared one keeps its type only for a while.
            fields = {f"c{number // 10 % 120}": number, "shared": [1, 0.5, "text"][min(number // 150, 2)]}
            rows = [{"request": number, "part": part, **fields} for part in range(ROWS_IN_REQUEST)]
            reply = server.post(f"/v1/tables/t{client % 2}", rows, connection=connection)
            assert reply.status in (200, 202), reply
            acknowledged.append(number)
    except (OSError, http.client.HTTPException):
        connection.close()


@pytest.mark.parametrize(("options", "kills"), [((), 20), (("--async",), 8)], ids=["sync", "async"])
def test_acknowledged_rows_survive_kills_exactly_once(smew, serve, options, kills):
    numbers, acknowledged, seeded = itertools.count(), [], random.Random(5)
    for _ in range(kills):
        server = serve(*options)
        enough = len(acknowledged) + seeded.randint(1, 150)
        with ThreadPoolExecutor(64) as pool:
            clients = [pool.submit(send_until_killed, server, n, numbers, acknowledged) for n in range(64)]
            try:
                wait_until(lambda enough=enough: len(acknowledged) >= enough, "replies")
                time.sleep(seeded.random() / 4)
            finally:
                server.kill()
        for client in clients:
            client.result()

    parts = collections.defaultdict(list)
    for row in smew.records("FROM t0 UNION ALL BY NAME FROM t1"):
        assert row[f"c{row['request'] // 10 % 120}"] == row["request"]
        parts[row["request"]].append(row["part"])
    assert set(acknowledged) <= set(parts)
    assert {tuple(found) for found in parts.values()} == {tuple(range(ROWS_IN_REQUEST))}
    assert not list(smew.folder.glob("*.journal"))


@pytest.mark.threads
def test_requests_share_commits_and_a_bad_one_fails_alone(server):
    assert server.query("CREATE TABLE t (n BIGINT CHECK (n % 10 <> 3))").status == 200

    def send(n):
        return server.post("/v1/tables/t", "{oops" if n % 10 == 7 else {"n": n, f"c{n % 5}": n}).status

    assert at_once(send, 200) == [400 if n % 10 in (3, 7) else 200 for n in range(200)]
    assert server.rows("SELECT n FROM t ORDER BY n") == [[n] for n in range(200) if n % 10 not in (3, 7)]


def test_a_writer_notices_what_sql_did_to_its_table(server):
    def insert_twice(record):
        for _ in range(2):
            server.insert("t", record)

    insert_twice({"a": 1, "b": None})
    for change, record, expected in [
        ("ALTER TABLE t ALTER a TYPE DOUBLE", {"a": 2.5}, {"a": 2.5, "b": None}),
        ("ALTER TABLE t ALTER b SET DEFAULT 'x'", {"a": 3}, {"a": 3, "b": "x"}),
        ("ALTER TABLE t RENAME a TO old", {"a": 4}, {"old": None, "b": "x", "a": 4}),
        ("DROP TABLE t", {"z": None}, {"z": None}),
        ("CALL raw_ingest('t', '{\"z\":\"text\"}')", {"z": 5}, {"z": "5"}),
    ]:
        assert server.query(change).status == 200
        insert_twice(record)
        assert server.records("FROM t")[-1] == expected, change


@pytest.mark.threads
def test_a_conflict_with_a_users_transaction_is_retried(smew):
    pipe = subprocess.PIPE
    with smew.start("sql", "--format", "csv", stdin=pipe, stdout=pipe, text=True) as shell:
        shell.stdin.write(f"""CALL raw_ingest('t', '{{"n":1}}'); BEGIN; ALTER TABLE t ADD mine INT; {ASYNC}
            SET smew_async_busy_timeout_ms = 1; CALL raw_ingest('t', '{{"n":2,"theirs":1}}');
            SELECT sleep_ms(500); COMMIT; CALL raw_flush();""")
        shell.communicate(timeout=120)
    assert shell.returncode == 0
    assert smew.records("FROM t") == [{"n": 1, "mine": None, "theirs": None}, {"n": 2, "mine": None, "theirs": 1}]


def test_async_loads_wait_for_a_flush_and_outlive_a_rollback(smew):
    script = f"""{ASYNC} BEGIN; CALL raw_ingest('t', '{{"n":1}}'); ROLLBACK;
        INSERT INTO ingest.t VALUES ('{{"n":2}}'), ('{{"n":3}}'); INSERT INTO ingest.u VALUES ('{{"n":4}}');
        SELECT count(*) AS tables FROM duckdb_tables() WHERE schema_name = 'main';
        CALL raw_flush(); CALL raw_flush(); SELECT list(n) AS stored FROM t;
        CALL raw_ingest('t', '{{"n":5}}');"""
    queued, *rest, _ = smew.records(script)
    assert (queued["rows"], queued["created"]) == (0, False)
    assert rest == [{"tables": 0}, {"targets": 2, "rows": 4}, {"targets": 0, "rows": 0}, {"stored": [1, 2, 3]}]
    assert not list(smew.folder.glob("*.journal")), "closing drains the queue"
    assert smew.rows("SELECT list(n) FROM t") == [[[1, 2, 3, 5]]]


def test_async_loads_are_stored_by_size_and_by_age(smew):
    for table, setting in [("by_size", "max_data_size"), ("by_age", "busy_timeout_ms")]:
        load = f"""CALL raw_ingest('{table}', '{{"n":1}}')"""
        count = f"SELECT count(*) AS n FROM duckdb_tables() WHERE table_name = '{table}';"
        polls = smew.records(f"{ASYNC} SET smew_async_{setting} = 1; {load};" + f"SELECT sleep_ms(100); {count}" * 30)
        assert polls[-1] == {"n": 1}


def test_an_async_load_that_cannot_be_stored_goes_to_the_rejects(smew):
    loads = "".join(f"""CALL raw_ingest('t', '{{"n":{n}}}');""" for n in (1, -2, 3))
    smew.run("sql", f"CREATE TABLE t (n BIGINT CHECK (n > 0)); {ASYNC} {loads}")
    assert smew.rows("FROM t") == [[1], [3]]
    [[record, reason]] = smew.rows("SELECT decode(record), reason FROM _smew.rejects WHERE NOT stored")
    assert json.loads(record) == {"n": -2}
    assert "CHECK" in reason


def killed_with_async_loads(smew, script):
    pipe = subprocess.PIPE
    with smew.start(
        "sql", "--format", "csv", ASYNC + script + "SELECT 'ready'; SELECT sleep_ms(600000)", stdout=pipe
    ) as shell:
        next(line for line in shell.stdout if line.strip() == b"ready")
        shell.kill()
    [path] = (smew.folder / "test.duckdb.journal").iterdir()
    return path


def test_the_journal_replays_only_what_was_not_stored(smew):
    journal = killed_with_async_loads(
        smew,
        """CALL raw_ingest('t', '{"n":1}'); CALL raw_ingest('gone', '{"n":2}'); CALL raw_flush(); DROP TABLE gone;
        CALL raw_ingest('T', '{"all":[{"n":3},{"n":4}]}', explode := 'all'); CALL raw_ingest('t', '{"n":5}');""",
    )
    journal.write_bytes(journal.read_bytes()[:-3])  # as if the last write had been cut short
    assert smew.rows("SELECT n FROM t") == [[1], [3], [4]]
    assert smew.rows("SHOW TABLES") == [["t"]]


def test_a_damaged_journal_is_reported_and_kept(smew):
    journal = killed_with_async_loads(smew, """CALL raw_ingest('t', '{"n":1}'); CALL raw_ingest('t', '{"n":2}');""")
    journal.write_bytes(journal.read_bytes().replace(b'{"n":1}', b'{"n":7}'))
    assert "damaged" in smew.run("sql", "CREATE TABLE u (n INT)", status=1).stderr
    assert journal.exists()


def test_a_journal_is_found_by_any_path_and_serves_only_its_own_database(smew):
    smew.run("sql", "CREATE TABLE t (n BIGINT)")
    (smew.folder / "link.duckdb").symlink_to(smew.db)
    smew.env["SMEW_DB"] = "link.duckdb"
    killed_with_async_loads(smew, """CALL raw_ingest('t', '{"n":1}');""")
    smew.env["SMEW_DB"] = str(smew.db)
    assert smew.rows("FROM t") == [[1]]

    killed_with_async_loads(smew, """CALL raw_ingest('t', '{"n":2}');""")
    smew.db.unlink()
    assert "no longer there" in smew.run("sql", "CREATE TABLE u (n INT)", status=1).stderr


def test_a_statement_comes_after_the_async_loads_before_it(smew):
    loads = """CALL raw_ingest('gone', '{"n":1}'); CALL raw_ingest('t', '[{"n":1},{"n":2}]');"""
    smew.run("sql", f"{ASYNC} {loads} DROP TABLE gone; DELETE FROM t WHERE n = 1")
    assert smew.rows("SHOW TABLES") == [["t"]]
    assert smew.rows("FROM t") == [[2]]


def test_a_table_that_is_made_again_has_its_own_options(smew, server):
    record = {"a": {"b": 1}}
    smew.run("ingest", "-", "--table", "t", "--max-depth", "1", stdin=json.dumps(record))
    assert server.query("DROP TABLE t").status == 200
    server.insert("t", record)
    assert server.records("FROM t") == [{"a.b": 1}]


def test_later_names_do_not_divert_loads(server):
    server.insert("logs.http", {"n": 1})
    assert server.query("CREATE SCHEMA logs").status == 200
    server.insert("logs.http", {"n": 2})
    assert server.rows('FROM "logs.http"') == [[1], [2]]
    assert server.query('CREATE TYPE "Json" AS INTEGER').status == 403
