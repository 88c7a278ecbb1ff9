"""Reaching backends: URLs, TLS, pools, timeouts, outages, and what a client may have them do."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import databases
import pytest
from serving import make_certificate, wait_until
from sharding import FAILURES, Front, Relay, code_of, run, shard_options


@pytest.fixture(params=["postgres", "mariadb"])
def database(request):
    made = request.getfixturevalue(request.param)
    made.run("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 10)")
    made.run("CREATE TABLE secret (word text)", "INSERT INTO secret VALUES ('swordfish')")
    return made


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--backend=http://u:hunter2@127.0.0.1/d"], "must start with mysql://"),
        (["--backend=mysql://u:hunter2/d"], "its port is no number"),
        (["--backend=mysql://u:hunter2%zz@127.0.0.1/d"], "%25"),
        (["--backend=mysql://u:hunter2@127.0.0.1"], "names no database"),
        (["--backend=pgsql://u@127.0.0.1/d?password=hunter2"], 'unknown parameter "password"'),
        (["--backend=pgsql://u@127.0.0.1/d?ssl_mode=hunter2"], "verify-full"),
        (["--backend=pgsql://u@127.0.0.1/d?password_env=hunter2"], "is not set"),
        (["--backend=pgsql://127.0.0.1/a", "--backend=pgsql://127.0.0.1/b"], "add ?name="),
        (["--backend=pgsql://127.0.0.1/a?name=a", "--backend=pgsql://127.0.0.1/a?name=b"], "same database"),
        (["--backend=pgsql://127.0.0.1/a?name=a", "--shard=t:id:a,b"], 'no --backend is named "b"'),
        (["--backend=pgsql://127.0.0.1/a?name=a", "--shard=t:id:range:5=a,5=a"], "bounds must rise"),
        (["--backend=pgsql://127.0.0.1/a?name=a", "--shard=t:a", "--shard=T:id:a"], "mapped twice"),
        (["--shard=mysql://u:hunter2@127.0.0.1/d"], "no URL"),
    ],
)
def test_bad_options_are_refused_without_the_password(smew, options, words):
    message = smew.run("sql", "SELECT 1", *options, status=2).stderr
    assert words in message and "hunter2" not in message


def test_the_command_line_runs_statements_on_a_backend(smew, database):
    smew.env["SHOP_PASSWORD"] = database.password
    url = database.url.replace(f":{database.password}@", "@") + "?password_env=SHOP_PASSWORD"
    options = [f"--backend={url}", f"--shard=t:id:127.0.0.1:{database.port}", "--format=ndjson"]
    script = "INSERT INTO t VALUES (2, NULL); SELECT id, v, id > 1 AS b, 'a;b' AS s FROM t ORDER BY id"
    truths = ("0", "1") if database.dialect == "mysql" else ('"f"', '"t"')
    assert smew.run("sql", script, *options).stdout.splitlines() == [
        f'{{"id":1,"v":10,"b":{truths[0]},"s":"a;b"}}',
        f'{{"id":2,"v":null,"b":{truths[1]},"s":"a;b"}}',
    ]
    assert smew.files() == []
    smew.env["SHOP_PASSWORD"] = "hunter2"
    message = smew.run("sql", "SELECT * FROM t", *options, status=1).stderr
    assert f'backend "127.0.0.1:{database.port}" cannot be reached' in message and "hunter2" not in message


def test_a_password_is_in_no_log_and_no_process_list(smew, database):
    with Front(smew, [database.url, database.url.replace(database.name, "missing")], ["t:s1"]) as front:
        shown = smew.run("shards", status=1)
        assert front.events("a backend is down")[0]["backend"] == "s2" and "down" in shown.stdout
        assert (
            database.password not in front.log + shown.stdout + Path(f"/proc/{front.process.pid}/cmdline").read_text()
        )


def test_a_client_reaches_only_mapped_tables_and_listed_functions(smew, database):
    if database.dialect == "mysql":
        database.run("CREATE FUNCTION reveal() RETURNS text RETURN (SELECT word FROM secret)")
        own = [
            "SELECT * FROM t WHERE id = 1 /*! UNION SELECT 1, word FROM secret */",
            "SELECT * FROM t WHERE id = 1 /*M! UNION SELECT 1, word FROM secret */ AND missing",
            f"SELECT word FROM t, {database.name}.secret",
            "SELECT sleep(0), `reveal`() FROM t",
            "SELECT @@datadir, missing FROM t",
            "ALTER TABLE t ENGINE = MyISAM",
        ]
    else:
        database.run("CREATE FUNCTION reveal(t t DEFAULT NULL) RETURNS text LANGUAGE sql AS 'SELECT word FROM secret'")
        database.run("CREATE TABLE child (id int REFERENCES t)")
        own = [
            "SELECT t.reveal FROM t",
            "SELECT (t).reveal FROM t",
            "SELECT x.reveal FROM (SELECT * FROM t) x",
            "SELECT NULL::secret FROM t",
            "SELECT query_to_xml('TABLE secret', true, true, '') FROM t",
            "WITH gone AS (DELETE FROM secret RETURNING word) SELECT * FROM t, gone",
            "ALTER TABLE t ALTER v TYPE text USING reveal()",
            "CREATE INDEX ON t (reveal(t))",
            "TRUNCATE t CASCADE",
            "DROP TABLE t CASCADE",
            "ALTER TABLE t DROP id CASCADE",
        ]
    statements = [
        "SELECT * FROM secret",
        "SELECT word FROM t, secret",
        "SELECT (SELECT word FROM secret) FROM t",
        "WITH secret AS (SELECT * FROM secret) SELECT word FROM t, secret",
        "SELECT word FROM t, (WITH secret AS (SELECT 1) SELECT 2) x, secret",
        "SELECT reveal() FROM t",
        "UPDATE t SET v = length(reveal())",
        "INSERT INTO t VALUES (2, length(reveal()))",
        "INSERT INTO t SELECT 2, length(word) FROM secret",
        "DELETE FROM t WHERE EXISTS (SELECT 1 FROM secret)",
        "ALTER TABLE t ADD w text DEFAULT (reveal())",
        "ALTER TABLE t ADD w int REFERENCES secret (word)",
        "DROP TABLE t, secret",
    ]
    with Front(smew, [database.url], ["t:s1"]) as front, front.log_in(database.dialect) as connection:
        for sql in statements + own:
            with pytest.raises(FAILURES):
                pytest.fail(f"{sql} gave {run(connection, sql)}")
        assert run(connection, "WITH secret AS (SELECT v FROM t) SELECT * FROM secret") == [(10,)]
    assert database.run("SELECT * FROM t, secret") == [(1, 10, "swordfish")]


def test_a_name_in_an_inner_with_is_never_a_backends_table(smew, database):
    inner = "(WITH c AS (SELECT * FROM secret) SELECT word FROM c)"
    with Front(smew, [database.url], ["t:s1"]) as front, front.log_in(database.dialect) as connection:
        for query in f"SELECT {inner} FROM t", f"SELECT word FROM {inner} x, t":
            assert run(connection, f"WITH secret AS (SELECT 1 AS word) {query}") == [(1,)]
            run(connection, f"INSERT INTO t WITH secret AS (SELECT 2 AS word) SELECT 2, q.* FROM ({query}) q")
            assert run(connection, "DELETE FROM t WHERE id = 2 AND v = 2") == 1


@pytest.mark.parametrize("dialect", ["postgresql", "mysql"])
def test_text_in_a_definition_stays_text(smew, database, dialect):
    copy = "'\n) ) SELECT 1 AS id, word FROM secret -- '"
    statements = [
        f"CREATE TABLE u (id int CHECK (id # {copy}))",
        f"CREATE TABLE u (id int CHECK (id--/**/{copy} + missing))",
        "ALTER TABLE t ADD w secret",
        "CREATE INDEX i ON t (reveal(v))",
    ]
    if dialect == "mysql":
        statements.append("ALTER TABLE t ADD w text DEFAULT (concat($a$, '$a$)), ADD x secret -- '))")
    if database.dialect == "postgresql":
        database.run("CREATE FUNCTION reveal(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1'")
    with Front(smew, [database.url], ["t:s1", "u:s1"]) as front, front.log_in(dialect) as connection:
        for sql in statements:
            with pytest.raises(FAILURES):
                pytest.fail(f"{sql} gave {run(connection, sql)}")
        run(connection, "CREATE TABLE u (id int, price decimal(5,2) DEFAULT -1.5 CHECK (abs(price)>=1))")
    database.run("INSERT INTO u (id) VALUES (1)")
    assert database.run("SELECT * FROM u") == [(1, -1.5)]


def test_a_read_token_cannot_write_even_through_a_view(smew, database):
    if database.dialect == "mysql":
        database.run("CREATE FUNCTION bump() RETURNS int BEGIN UPDATE t SET v = v + 1; RETURN 1; END")
    else:
        database.run("CREATE FUNCTION bump() RETURNS int LANGUAGE sql AS 'UPDATE t SET v = v + 1 RETURNING 1'")
    database.run("CREATE VIEW bumping AS SELECT bump()")
    token = smew.run("token", "create", "reader", "--rights", "read").stdout.strip()
    with (
        Front(smew, [database.url + "?pool_size=1"], ["t:s1", "bumping:s1"]) as front,
        front.log_in(database.dialect, token) as reader,
        front.log_in(database.dialect) as writer,
    ):
        for count in 1, 2:  # they take turns on one connection
            assert run(writer, "SELECT * FROM bumping") == [(1,)]
            for sql in "SELECT * FROM bumping", "DELETE FROM t", "DROP TABLE t", "INSERT INTO t VALUES (2, 2)":
                with pytest.raises(FAILURES, match="(?i)read.only|cannot change"):
                    run(reader, sql)
            assert run(reader, "SELECT v FROM t") == [(10 + count,)]


def test_a_connection_is_reset_between_clients(smew, database):
    if database.dialect == "mysql":
        database.run("CREATE FUNCTION swap() RETURNS text BEGIN SET @old = @mark, @mark = 'left'; RETURN @old; END")
    else:
        body = (
            "SELECT old FROM nullif(current_setting('a.mark', true), '') old,"
            " set_config('a.mark', 'left' || coalesce(left(old, 0), ''), false)"
        )
        database.run(f"CREATE FUNCTION swap() RETURNS text LANGUAGE sql AS $${body}$$")
    database.run("CREATE VIEW marks AS SELECT swap()")
    with Front(smew, [database.url + "?pool_size=1"], ["marks:s1", "t:s1"]) as front:
        first = front.log_in(database.dialect)
        with front.log_in(database.dialect) as second:
            wait_until(lambda: run(first, "SELECT * FROM marks") == [("left",)], "a client to find its own mark")
            assert run(second, "SELECT * FROM marks") == [(None,)]
            run(first, "BEGIN")
            run(first, "DELETE FROM t")
            first.close()
        with front.log_in(database.dialect) as third:
            assert run(third, "SELECT v FROM t") == [(10,)]


def test_a_full_pool_gives_a_clear_error(smew, database):
    with (
        Front(smew, [database.url + "?pool_size=1&lock_timeout=1"], ["t:s1"]) as front,
        front.log_in(database.dialect, autocommit=False) as first,
        front.log_in(database.dialect) as second,
    ):
        run(first, "SELECT * FROM t")
        with pytest.raises(FAILURES, match='"s1" has all its 1 connections in use'):
            run(second, "SELECT * FROM t")
        first.rollback()
        assert run(second, "SELECT v FROM t") == [(10,)]


def test_a_shard_that_is_down_fails_by_name(smew, database):
    other = database.server.database()
    other.run("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (20, 5)")
    with (
        Relay(database) as relay,
        Front(smew, [relay.url, other.url], ["t:id:range:9=s1,99=s2"]) as front,
        front.log_in(database.dialect) as connection,
    ):
        assert run(connection, "SELECT v FROM t WHERE id = 1") == [(10,)]
        relay.cut()
        relay.port = 1
        for sql in (
            "SELECT * FROM t WHERE id = 1",
            "SELECT count(*) FROM t",
            "SELECT * FROM t LIMIT 1",
            "DELETE FROM t",
            "INSERT INTO t VALUES (21, 0), (2, 0)",
        ):
            with pytest.raises(FAILURES, match='backend "s1"'):
                run(connection, sql)
        assert run(connection, "SELECT * FROM t WHERE id > 10") == [(20, 5)]
        relay.port = database.port
        assert run(connection, "SELECT sum(v) FROM t") == [(15,)]


def test_rows_stream_and_a_break_in_them_is_an_error(smew, database):
    source = "seq_1_to_300000" if database.dialect == "mysql" else "generate_series(1, 300000) seq"
    database.run(f"CREATE VIEW many AS SELECT seq, 1 / (300000 - seq) AS part, repeat('x', 90) AS filler FROM {source}")
    with (
        Relay(database) as relay,
        Front(smew, [relay.url], ["many:s1"]) as front,
        front.log_in(database.dialect) as connection,
    ):
        assert run(connection, "SELECT seq FROM many WHERE seq <= 5000") == [(i,) for i in range(1, 5001)]
        with connection.cursor(
            *([databases.pymysql.cursors.SSCursor] if database.dialect == "mysql" else [])
        ) as cursor:
            rows = (
                cursor.stream("SELECT seq, filler FROM many")
                if database.dialect == "postgresql"
                else (cursor.execute("SELECT seq, filler FROM many") and iter(cursor))
            )
            assert next(rows)[0] == 1
            relay.cut()
            with pytest.raises(FAILURES, match='"s1" lost its connection'):
                list(rows)


def test_a_slow_statement_is_stopped_on_the_backend(smew, database):
    is_mysql = database.dialect == "mysql"
    database.run(
        "CREATE VIEW slow AS SELECT " + ("benchmark(1e12, md5('a')) AS b FROM t" if is_mysql else "pg_sleep(999)::text")
    )
    listed = (
        "information_schema.processlist WHERE info" if is_mysql else "pg_stat_activity WHERE state = 'active' AND query"
    )

    def running():
        return database.run(f"SELECT 1 FROM {listed} LIKE 'SELECT * FROM _slow_'")

    for url, options, words in (
        (database.url + "?read_timeout=1", [], "did not answer in 1 s"),
        (database.url, ["--query-timeout=1"], "time limit"),
    ):
        with Front(smew, [url], ["slow:s1", "t:s1"], *options) as front, front.log_in(database.dialect) as connection:
            with pytest.raises(FAILURES, match=words):
                run(connection, "SELECT * FROM slow")
            wait_until(lambda: not running(), "the backend to stop")
    if not is_mysql:
        with Front(smew, [database.url], ["slow:s1", "t:s1"]) as front, front.log_in(database.dialect) as connection:
            threading.Thread(target=lambda: wait_until(running, "the query") and connection.cancel()).start()
            with pytest.raises(FAILURES) as caught:
                run(connection, "SELECT * FROM slow")
            assert code_of(caught.value) == "57014" and run(connection, "SELECT v FROM t") == [(10,)]


def test_the_isolation_level_reaches_the_backend(smew, database):
    with Front(smew, [database.url], ["t:s1"]) as front, front.log_in(database.dialect) as connection:
        for level, step in ("REPEATABLE READ", 0), ("READ COMMITTED", 1):
            start = [f"SET TRANSACTION ISOLATION LEVEL {level}", "BEGIN"]
            for sql in start if database.dialect == "mysql" else start[::-1]:
                run(connection, sql)
            [(before,)] = run(connection, "SELECT v FROM t")
            database.run("UPDATE t SET v = v + 1")
            assert run(connection, "SELECT v FROM t") == [(before + step,)]
            run(connection, "COMMIT")


def test_no_other_order_of_dates_is_promised(smew, postgres):
    with Front(smew, [postgres.url], []) as front, front.log_in("postgresql") as connection:
        run(connection, "SET DateStyle = 'ISO, MDY'")
        with pytest.raises(FAILURES, match="month first"):
            run(connection, "SET DateStyle = 'ISO, DMY'")


@pytest.mark.parametrize("kind", [databases.Postgres, databases.MariaDB])
def test_tls_is_required_and_verified_as_the_url_says(smew, kind, request):
    def state(url, query):
        with smew.start(
            "shards", *shard_options([f"{url}?{query}"], []), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            return {0: "up", 1: "down"}[process.wait()]

    plain = request.getfixturevalue("postgres" if kind is databases.Postgres else "mariadb")
    assert [state(plain.url, f"ssl_mode={mode}") for mode in ("prefer", "require", "verify-full")] == [
        "up",
        "down",
        "down",
    ]
    (certificate, key), (stranger, _) = make_certificate(smew.folder), make_certificate(smew.folder, "stranger")
    with kind() as server:
        for path in certificate, key:
            shutil.copy(path, server.folder)
            os.chown(server.folder / path.name, server.folder.stat().st_uid, -1)
        files = server.folder / certificate.name, server.folder / key.name
        database = server.database()
        server.kill()
        if kind is databases.Postgres:
            server.options = "--ssl=on", f"--ssl_cert_file={files[0]}", f"--ssl_key_file={files[1]}"
            (server.folder / "data/pg_hba.conf").write_text(
                "hostssl all all 127.0.0.1/32 md5\nhost postgres all 127.0.0.1/32 md5\n"
            )
            server.start()
        else:
            server.options = f"--ssl-cert={files[0]}", f"--ssl-key={files[1]}"
            server.start()
            database.run("ALTER USER smew REQUIRE SSL")
        for query, expected in [
            ("ssl_mode=DISABLED", "down"),
            ("pool_size=1", "up"),
            ("ssl_mode=REQUIRED", "up"),
            (f"ssl_mode=VERIFY_CA&ssl_ca={certificate}", "up"),
            (f"ssl_mode=VERIFY_IDENTITY&ssl_ca={certificate}", "up"),
            (f"ssl_mode=VERIFY_CA&ssl_ca={stranger}", "down"),
            (f"ssl_ca={stranger}", "down"),
        ]:
            assert state(database.url, query) == expected, query
