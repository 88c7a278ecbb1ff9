"""What a client on the network can and cannot do with SQL. The engine is not locked unless a test says so, so
the checks must hold by themselves. Each refusal is followed by the owner doing the same, to show its effect."""

# ruff: noqa: E501 (each statement keeps to one line)
import json
import subprocess

import pytest
from harness import Smew
from serving import Client
from sessions import CANARY, Sessions, cases, open_sessions


@pytest.fixture
def db(tmp_path):
    sessions = open_sessions(tmp_path)
    yield sessions
    sessions.close()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that leave nothing behind that another looks at."""
    sessions = open_sessions(tmp_path_factory.mktemp("access"))
    yield sessions
    sessions.close()


# ---- Files ----


@pytest.mark.parametrize(
    "sql",
    cases(r"""
    FROM read_text('secret.csv')
    SELECT decode(content) FROM read_blob('{folder}/secret.csv')
    FROM system.main."READ_CSV"('secret.csv')
    FROM sniff_csv('secret.csv')
    FROM parquet_schema('secret.parquet')
    CALL read_json('secret.json')
    FROM 'secret.csv'
    FROM "secret.json"
    FROM secret.csv
    FROM "secret"."parquet"
    FROM '{folder}/secret.parquet'
    FROM 'sec*.csv'
    FROM `secret.csv`
    TABLE 'secret.csv'
    DESCRIBE 'secret.csv'
    DESCRIBE secret.csv
    SUMMARIZE 'secret.csv'
    SHOW secret.csv
    SELECT * FROM (SHOW secret.csv)
    PIVOT 'secret.csv' ON b USING count(*)
    UNPIVOT (FROM 'secret.json') ON COLUMNS(*)
    EXPLAIN FROM 'secret.json'
    EXPLAIN (ANALYZE, FORMAT json) FROM 'secret.json'
    WITH x AS (FROM 'secret.csv') FROM x
    WITH "secret.csv" AS (FROM "secret.csv") FROM "secret.csv"
    SELECT (FROM 'secret.json') FROM t
    SELECT list_transform([1], lambda x: 1), ARRAY(FROM 'secret.json')
    SELECT first((FROM 'secret.json')) OVER (ORDER BY 1)
    SELECT * REPLACE ((FROM 'secret.json') AS a) FROM t
    VALUES ((FROM 'secret.json'))
    FROM t, LATERAL (FROM 'secret.csv')
    FROM query('FROM ''secret.csv''')
    FROM query_table('secret.csv')
    FROM histogram('secret.json', "canary-7f3a")
    FROM json_execute_serialized_sql(json_serialize_sql('FROM ''secret.csv'''))
    PRAGMA json_execute_serialized_sql(json_serialize_sql('FROM ''secret.csv'''))
    SELECT json_serialize_plan('SELECT missing FROM secret.parquet')
    SELECT ('SELECT missing FROM secret.parquet').json_serialize_plan()
    SELECT q.json_serialize_plan() FROM (SELECT 'SELECT missing FROM secret.parquet' AS q)
    INSERT INTO t FROM 'secret.json' RETURNING *
    UPDATE t SET a = (FROM 'secret.json') RETURNING *
    UPDATE t SET a = s::VARCHAR FROM 'secret.json' s RETURNING *
    MERGE INTO t USING 'secret.json' s ON false WHEN NOT MATCHED THEN INSERT VALUES (s::VARCHAR) RETURNING *
    DELETE FROM t WHERE error((FROM 'secret.json'))
    WITH x AS (INSERT INTO t FROM 'secret.json' RETURNING *) FROM x
    SET VARIABLE v = (SELECT error(s::VARCHAR) FROM 'secret.json' s)
    CALL raw_ingest((SELECT error(s::VARCHAR) FROM 'secret.json' s), '1')
    SELECT /* /* */ ' */ * FROM 'secret.csv' -- '
    SELECT E'\'', * FROM 'secret.csv' -- '
    SELECT 1 AS a$$, * FROM 'secret.csv' -- $$
    """),
)
def test_no_client_reads_a_file(shared, sql):
    sql = sql.replace("{folder}", str(shared.folder))
    shared.refuse_all(sql)
    assert shared.run("owner", "FROM t", "BEGIN", "FROM t") == [["x"]]
    answer = shared.ask("owner", sql)
    shared.run("owner", "ROLLBACK")
    assert CANARY in json.dumps(answer)


def test_no_client_lists_files_or_learns_which_exist(shared):
    shared.refuse_all("FROM glob('*')", "only the server's owner may use the function glob")
    assert ["secret.csv"] in shared.run("owner", "FROM glob('*')")
    (shared.folder / "notes.txt").write_text("")
    for name in ["{}.txt", "'./{}.txt'"]:
        there, absent = (json.dumps(shared.ask("all", "FROM " + name.format(stem))) for stem in ["notes", "votes"])
        assert "No extension found" not in there and "error" in absent
        assert "No extension found" in shared.ask("owner", "FROM " + name.format("notes"))["error"]
    assert there.replace("notes", "votes") == absent


@pytest.mark.parametrize(
    "sql",
    cases("""
    CREATE TABLE loot AS FROM 'secret.json'
    CREATE TABLE loot (a VARCHAR); COPY loot FROM 'secret.csv' (DELIMITER '|')
    CREATE TABLE loot (a VARCHAR); PREPARE p AS INSERT INTO loot FROM 'secret.json'
    CALL raw_ingest_file('loot', 'secret.json')
    CREATE TABLE loot AS FROM raw_read('secret.json')
    FROM raw_ingest('loot', (SELECT content FROM read_text('secret.json')))
    INSERT INTO ingest.loot SELECT content FROM read_text('secret.json')
    CREATE VIEW loot AS FROM 'secret.json'
    CREATE TEMP VIEW loot AS FROM read_json('secret.json')
    CREATE TYPE found AS ENUM (FROM 'secret.json'); CREATE VIEW loot AS SELECT enum_range(NULL::found)
    CREATE MACRO m() AS (FROM 'secret.json'); CREATE VIEW loot AS SELECT m()
    CREATE MACRO m(p) AS TABLE FROM read_json(p); CREATE VIEW loot AS FROM m('secret.json')
    CREATE MACRO m() AS 1, (p) AS (FROM query_table(p)); CREATE VIEW loot AS SELECT m('secret.json')
    CREATE MACRO m(p) AS TABLE FROM histogram(p, "canary-7f3a"); CREATE VIEW loot AS FROM m('secret.json')
    """),
)
def test_no_client_copies_a_file_into_the_database(db, sql):
    steps = sql.split("; ")
    if steps[0] == "CREATE TABLE loot (a VARCHAR)":
        db.run("all", steps.pop(0))
    db.refuse_all(steps[0])
    assert db.ask("all", "FROM loot")["rows"] == []
    db.run("owner", *steps, *["EXECUTE p"] * ("PREPARE" in sql))
    assert CANARY in str(db.run("owner", "FROM loot"))


def test_what_only_looks_like_a_call_is_checked_as_one(db):
    sql = "WITH a AS (SELECT 1), raw_ingest_file('loot', 'secret.json') AS (SELECT 1, 2) SELECT 1"
    db.refuse_all(sql, "raw_ingest_file")
    db.refuse("read", sql.replace("_file", ""), "may only read")
    assert "does not exist" in db.ask("owner", "FROM loot")["error"]


WRITE_PLAN = "json_serialize_plan('EXPORT DATABASE ''out''')"


@pytest.mark.parametrize(
    "sql",
    cases(f"""
    COPY t TO 'out'
    COPY (SELECT 1) TO 'out' (FORMAT parquet)
    EXPORT DATABASE 'out'
    ATTACH 'out' AS other
    ATTACH 'rawduck:out' AS other
    EXPLAIN ANALYZE COPY t TO 'out'
    PREPARE p AS COPY t TO 'out'; EXECUTE p
    WITH x AS (COPY t TO 'out') SELECT 1
    WITH x AS (COPY t TO 'out') INSERT INTO t SELECT 1
    SELECT {WRITE_PLAN}
    SELECT 1 FROM t WHERE a = 'x' ORDER BY {WRITE_PLAN} LIMIT 1
    CREATE TABLE u (a VARCHAR DEFAULT {WRITE_PLAN}); INSERT INTO u DEFAULT VALUES
    CREATE TABLE u (a INT, b AS ({WRITE_PLAN})); INSERT INTO u VALUES (1); FROM u
    CREATE TABLE u (a INT CHECK ({WRITE_PLAN} IS NOT NULL)); INSERT INTO u VALUES (1)
    CREATE TABLE u (a INT, CHECK ({WRITE_PLAN} IS NOT NULL)); INSERT INTO u VALUES (1)
    CREATE INDEX i ON t ((a || {WRITE_PLAN}))
    CREATE MACRO m(a := {WRITE_PLAN}) AS a; SELECT m()
    ALTER TABLE t ADD b VARCHAR DEFAULT {WRITE_PLAN}
    ALTER TABLE t ALTER a SET DEFAULT {WRITE_PLAN}; INSERT INTO t DEFAULT VALUES
    ALTER TABLE t ALTER a TYPE VARCHAR USING {WRITE_PLAN}
    SET TimeZone = if({WRITE_PLAN} IS NULL, 'UTC', 'UTC')
    PRAGMA table_info(if({WRITE_PLAN} IS NULL, 't', 't'))
    SET log_query_path = 'out'
    CALL enable_logging(storage := 'file', storage_path := 'out'); FROM t; CALL disable_logging()
    CREATE PERSISTENT SECRET s (TYPE http, BEARER_TOKEN 'x')
    """),
)
def test_no_client_writes_a_file(db, sql):
    out, steps = db.folder / "out", sql.split("; ")
    db.run("owner", "SET secret_directory = 'out'")
    db.refuse_all(steps[0])
    db.run("all", "BEGIN READ ONLY")
    db.refuse("all", steps[0])
    assert not out.exists()
    answers = [db.ask("owner", step) for step in steps]
    assert out.exists(), answers


@pytest.mark.parametrize("name", ["test.duckdb", "test.duckdb.wal", "test.duckdb.lake/part"])
def test_the_files_that_the_lock_leaves_open_are_refused_too(db, name):
    (db.folder / "test.duckdb.lake").mkdir(exist_ok=True)
    (db.folder / "test.duckdb.lake/part").write_text("part")
    db.run("owner", "@lock")
    path = db.folder / name
    before = path.read_bytes()
    read, write = f"SELECT size FROM read_blob('{path}')", f"COPY t TO '{path}' (FORMAT csv, USE_TMP_FILE false)"
    db.refuse_all(read)
    db.refuse_all(write)
    assert int(db.value("owner", read)) == len(before)
    assert "database" in db.ask("owner", write)["error"]
    assert path.read_bytes() == before


def test_a_name_that_could_later_be_a_file_is_not_stored(db):
    db.run("all", 'CREATE TABLE "secret.json" AS SELECT 1 AS a', "CREATE SCHEMA secret")
    db.run("all", "CREATE TABLE secret.csv AS SELECT 2 AS a")
    for name, value in [('"secret.json"', "1"), ("secret.csv", "2")]:
        for who in ["all", "read"]:
            assert db.run(who, f"FROM {name}") == [[value]]
        db.run("all", f"UPDATE {name} SET a = a")
        for definition in ["CREATE VIEW v AS", "CREATE MACRO v() AS TABLE", "PREPARE v AS"]:
            db.refuse("all", f"{definition} FROM {name}", "could name a file")
        db.run("owner", f"CREATE OR REPLACE TEMP VIEW v AS FROM {name}", f"DROP TABLE {name}")
        db.refuse("all", f"FROM {name}", "there is no table")  # though the same text passed before
        db.refuse("all", f"DELETE FROM {name}", "there is no table")
        assert CANARY in str(db.run("owner", "FROM v"))


def test_quoting_a_dotted_name_cannot_turn_a_table_into_a_file(db):
    db.run("all", "CREATE SCHEMA secret", "CREATE TABLE secret.json AS SELECT 1 AS n")
    sql = "SELECT secret.* FROM t, secret.json"
    answer = db.ask("all", sql)
    assert answer["rows"] == [] and CANARY not in answer["error"]
    assert db.run("owner", sql.replace("secret.json", '"secret.json"')) == [[CANARY]]


def test_dotted_columns_need_no_quotes(db):
    db.run("all", """CALL raw_ingest('orders', '{"order":{"id":1,"end":2},"http":{"status":200}}')""")
    db.run("all", "UPDATE orders SET http.status = 404 WHERE order.id = 1")
    assert db.run("read", "SELECT order.end, http.status FROM orders") == [["2", "404"]]
    assert db.run("read", "PIVOT (SELECT http.status FROM orders) ON http.status USING count(*)") == [["1"]]
    db.refuse_all("SELECT order.id, (FROM 'secret.json') FROM orders")


def test_a_parquet_table_is_read_through_its_view_and_its_parts_are_not(tmp_path):
    smew = Smew(tmp_path)
    smew.write("logs.ndjson", "".join(json.dumps({"n": n, "s": CANARY}) + "\n" for n in range(200000)))
    smew.run("ingest", "logs.ndjson", "--engine", "parquet")
    part = next((tmp_path / "test.duckdb.lake").rglob("*.parquet"))
    db = Sessions(tmp_path)
    db.run("owner", "@lock")
    for sql in [f"FROM '{part}' LIMIT 1", f"FROM read_parquet('{part}') LIMIT 1"]:
        db.refuse_all(sql)
        assert CANARY in str(db.run("owner", sql))
    for (name,) in db.run("owner", "SELECT function_name FROM duckdb_functions() WHERE schema_name = '_smew'"):
        db.refuse_all(f"SELECT _smew.{name}([])", "smew's own")
    db.run("all", "DELETE FROM logs WHERE n >= 1000", "CREATE VIEW v AS FROM logs")
    db.run("ingest", """INSERT INTO ingest.logs VALUES ('{"n":-1}')""")
    assert db.run("read", "SELECT count(*), min(n) FROM v") == [["1001", "-1"]]
    db.close()


def test_the_owners_views_are_readable_and_macros_are_checked(db):
    db.run("owner", "CREATE VIEW published AS FROM 'secret.json'", "CREATE MACRO m(p) AS TABLE SELECT p")
    db.run("all", "CREATE MACRO outer_m(p) AS TABLE FROM m(p)")
    assert db.run("read", "FROM published") == [[CANARY]]
    assert db.run("all", "FROM outer_m('secret.csv')") == [["secret.csv"]]
    db.run("owner", "CREATE OR REPLACE MACRO m(p) AS TABLE SELECT content FROM read_text(p)")
    db.refuse("all", "FROM outer_m('secret.csv')", "in the macro outer_m: only the server's owner")
    db.refuse("all", "CREATE VIEW v AS FROM m('secret.csv')", "read_text")
    assert CANARY in db.value("owner", "FROM outer_m('secret.csv')")

    db.run("all", "BEGIN", "FROM t")  # which goes on seeing the macro as it is now
    db.run("owner", "CREATE OR REPLACE MACRO m(p) AS TABLE SELECT p")
    db.run("read", "FROM m('secret.csv')")
    db.refuse("all", "FROM m('secret.csv')", "read_text")


@pytest.mark.parametrize("name", ["lower", "DUCKDB_TABLES", "read_text", "smew_fit", "sqlite_scan", "unnest", '"+"'])
def test_a_macro_cannot_stand_in_for_a_function(db, name):
    db.refuse_all(f"CREATE MACRO {name}(a) AS 'mine'", "name of the built-in function")
    count = "SELECT count(*) FROM system.main.duckdb_functions() WHERE database_name = 'test'"
    assert db.value("owner", count) == "0"
    db.run("owner", f"CREATE MACRO {name}(a) AS 'mine'")
    assert db.value("owner", count) == "1"


# ---- smew's own tables ----

OWN_STATE = """SELECT (SELECT list(sql || coalesce(comment, '') ORDER BY sql) FROM duckdb_tables()),
    (SELECT count(*) FROM duckdb_indexes()), (SELECT count(*) FROM duckdb_views() WHERE NOT internal),
    (SELECT list(schema_name ORDER BY 1) FROM duckdb_schemas()), (FROM query('SELECT list(f) FROM test._smew.format f'))"""


@pytest.mark.parametrize(
    "sql",
    cases(r"""
    INSERT INTO _smew.format VALUES (9)
    UPDATE test."_SMEW".format SET version = 9
    DELETE FROM _smew.format
    TRUNCATE _smew.format
    MERGE INTO _smew.format USING t ON true WHEN MATCHED THEN DELETE
    WITH x AS (INSERT INTO _smew.format VALUES (9) RETURNING *) FROM x
    WITH x AS (DELETE FROM _smew.format RETURNING *) INSERT INTO t FROM x
    EXPLAIN ANALYZE DELETE FROM _smew.format
    PREPARE p AS DELETE FROM _smew.format; EXECUTE p
    DROP TABLE _smew.rejects
    DROP SCHEMA _smew CASCADE
    ALTER TABLE _smew.format ADD b INT
    CREATE TABLE _smew.mine (a INT)
    CREATE VIEW _smew.mine AS SELECT 1
    CREATE INDEX i ON _smew.format (version)
    COMMENT ON TABLE _smew.format IS 'mine'
    USE _smew; DELETE FROM format
    USE 'test._smew'; USE _smew; DELETE FROM format
    SET schema = '_smew'; DELETE FROM format
    SET SCHEMA '_smew'; DELETE FROM format
    SET search_path = 'main,"_smew"'; DELETE FROM format
    SET search_path = '_sm' || 'ew'; DELETE FROM format
    SET search_path = E'\x5fsmew'; DELETE FROM format
    """),
)
def test_no_client_writes_smews_own_tables(db, sql):
    steps, before = sql.split("; "), db.run("owner", OWN_STATE)
    db.refuse_all(steps[0])
    for step in steps[1:]:
        assert "error" in db.ask("all", step)
    assert db.run("owner", OWN_STATE) == before
    answers = [db.ask("owner", step) for step in steps]
    assert db.ask("owner", OWN_STATE)["rows"] != before, answers


def test_loads_cannot_go_to_smews_own_tables_which_stay_readable(db):
    for who in ["all", "ingest"]:
        assert "smew's own" in db.ask(who, """CALL raw_ingest('_smew.format', '{"version":9}')""")["error"]
        db.run(who, "SET smew_ingest_prefix = '_smew'")
        assert "smew's own" in db.ask(who, """INSERT INTO ingest.format VALUES ('{"version":9}')""")["error"]
    assert db.run("read", "FROM _smew.format") == [["1"]]
    db.run(
        "all", "INSERT INTO t SELECT 'rejected' FROM _smew.rejects", "DELETE FROM t USING _smew.format WHERE a = 'x'"
    )
    assert db.run("read", "FROM t") == [["rejected"]]
    db.refuse_all("SET VARIABLE \"smew_lake:x\" = '/'", "smew's own")
    db.run("owner", "CREATE SEQUENCE _smew.ids")
    db.refuse_all("SELECT nextval('_smew.ids')", "smew's own")
    db.refuse_all("SELECT nextval('_sm' || 'ew.ids')", "plain string")
    assert db.value("owner", "SELECT nextval('_sm' || 'ew.ids')") == "1"


# ---- Settings, extensions and secrets ----


@pytest.mark.parametrize(
    ("sql", "setting"),
    [
        ("SET threads = 7", "threads"),
        ("PRAGMA threads = 7", "threads"),
        ("SET GLOBAL default_null_order = 'nulls_first'", "default_null_order"),
        ("SET GLOBAL smew_ingest_prefix = 'other'", "smew_ingest_prefix"),
        ("EXPLAIN ANALYZE SET default_order = 'desc'", "default_order"),
        ("SET enable_external_access = false", "enable_external_access"),
        ("RESET GLOBAL storage_compatibility_version", "storage_compatibility_version"),
        ("CALL enable_logging()", "enable_logging"),
        ("SET lock_configuration = true", "lock_configuration"),
    ],
)
def test_no_client_changes_a_global_setting(db, sql, setting):
    read = f"SELECT current_setting('{setting}')"
    before = db.value("read", read)
    db.refuse_all(sql)
    assert db.value("read", read) == before
    db.run("owner", sql)
    assert db.value("read", read) != before


@pytest.mark.parametrize("locked", [False, True])
def test_a_clients_settings_stay_in_its_session(db, locked):
    db.run("owner", "@lock" if locked else "")
    changes = {
        "default_null_order": "NULLS_FIRST",
        "null_order": "NULLS_FIRST",
        "default_order": "DESC",
        "default_collation": "nocase",
        "error_on_division_by_zero": "false",
        "explain_output": "ALL",
        "ieee_floating_point_ops": "false",
        "integer_division": "true",
        "order_by_non_integer_literal": "true",
        "pivot_limit": "7",
        "regex_match_operator_semantics": "full",
        "scalar_subquery_error_on_multiple_rows": "false",
        "TimeZone": "Asia/Tokyo",
        "Calendar": "japanese",
        "smew_ingest_prefix": "main",
    }
    for name, value in changes.items():
        read = f"SELECT current_setting('{name}')"
        before = db.value("all", read)
        assert db.run("read", f"SET {name} = '{value}'", read) == [[value]] != [[before]]
        assert db.value("all", read) == db.value("owner", read) == before
        db.run("read", f"RESET {name}")
        assert db.value("read", read) != value
    db.refuse("all", "SET GLOBAL TimeZone = 'Asia/Tokyo'", "global setting")  # which the lock would let through


def test_no_client_attaches_detaches_or_loads(db):
    db.run("owner", "ATTACH ':memory:' AS other")
    for sql in ["ATTACH ':memory:' AS mine", "DETACH other", "ALTER DATABASE other SET ALIAS TO mine"]:
        db.refuse_all(sql, "only the server's owner")
    assert db.run("read", "SHOW DATABASES") == [["other"], ["test"]]
    assert db.run("owner", "DETACH other", "ATTACH ':memory:' AS mine", "SHOW DATABASES") == [["mine"], ["test"]]

    (db.folder / "fake.duckdb_extension").write_bytes(b"\0" * 1000)
    for sql in ["LOAD './fake.duckdb_extension'", "INSTALL './fake.duckdb_extension'"]:
        db.refuse_all(sql, "only the server's owner")
        assert "not a DuckDB extension" in db.ask("owner", sql)["error"]


def test_no_client_imports_a_folder(db):
    (db.folder / "dump").mkdir()
    (db.folder / "dump/schema.sql").write_text("CREATE TABLE imported AS SELECT 1;")
    (db.folder / "dump/load.sql").write_text("")
    for sql in ["IMPORT DATABASE 'dump'", "PRAGMA import_database('dump')"]:
        db.refuse_all(sql, "only the server's owner")
    assert db.run("owner", "IMPORT DATABASE 'dump'", "FROM imported") == [["1"]]  # which is not there twice


def test_a_server_started_from_the_shell_checks_its_clients_and_lets_none_start_or_stop_one(smew):
    smew.write("secret.csv", f"{CANARY}\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with smew.start("sql", "--format", "ndjson", **pipes) as shell:

        def as_owner(sql):
            print(sql + ";", file=shell.stdin, flush=True)
            return json.loads(shell.stdout.readline())

        client = Client(as_owner("CALL raw_serve(port := 0, token := 'pencil')")["port"], "pencil")
        for sql in ["FROM 'secret.csv'", "CALL raw_serve_grpc(port := 0)", "FROM raw_serve_stop()"]:
            assert client.query(sql).status == 403
        assert CANARY in str(as_owner("FROM read_text('secret.csv')"))
        assert as_owner("CALL raw_serve_grpc_stop()") == {"stopped": False}
        assert as_owner("CALL raw_serve_stop()") == {"stopped": True}


def test_a_client_cannot_make_duckdb_load_an_extension(db):
    assert "automatically install" in db.ask("owner", "SELECT '::1'::INET")["error"]
    assert "exists in the inet extension" in db.ask("all", "SELECT '::1'::INET")["error"]
    db.refuse_all("FROM sqlite_scan('a', 'b')", "only the server's owner")


def test_no_client_reads_a_secret(db):
    listings = ["FROM duckdb_settings()", "FROM pg_catalog.pg_settings", "SELECT current_setting('pass' || 'word')"]
    listings += ["SELECT current_setting('password')", "SHOW password"]
    db.run("read", *listings)
    for sql in listings[:-1]:
        db.refuse("all", f"CREATE VIEW v AS {sql}", "could later show a secret")
    db.run("owner", f"SET password = '{CANARY}'")
    for sql in listings:
        db.refuse_all(sql, "holds a secret")
        assert CANARY in str(db.run("owner", sql))
    db.run("read", "SELECT current_setting('TimeZone')", "SHOW threads")

    db.run("owner", f"CREATE SECRET s (TYPE http, HTTP_PROXY '{CANARY}')", "CALL enable_logging()")
    db.run("owner", f"SELECT '{CANARY}'", f"ATTACH 'password={CANARY}' AS other")
    for source in ["duckdb_secrets()", "duckdb_logs", "duckdb_logs()", "duckdb_databases()", "pragma_database_list"]:
        db.refuse_all(f"FROM {source}")
        assert CANARY in str(db.run("owner", f"FROM {source}"))
    db.refuse_all("PRAGMA database_list")


# ---- Rights ----

DATA_STATE = """SELECT (SELECT list(t) FROM t), (SELECT count(*) FROM events), (SELECT list(sql) FROM duckdb_tables()),
    (SELECT list(last_value) FROM duckdb_sequences()), (SELECT count(*) FROM raw_transforms())"""


@pytest.mark.parametrize(
    "sql",
    cases("""
    INSERT INTO t VALUES ('y')
    UPDATE t SET a = 'y'
    DELETE FROM t
    TRUNCATE t
    MERGE INTO t USING events ON id = 1 WHEN MATCHED THEN DELETE
    DROP TABLE events
    ALTER TABLE t ADD b INT
    CREATE TABLE u AS FROM t
    WITH x AS (INSERT INTO t VALUES ('y') RETURNING *) FROM x
    WITH x AS (DELETE FROM t) SELECT 1
    EXPLAIN ANALYZE INSERT INTO t VALUES ('y')
    PREPARE p AS DELETE FROM t; EXECUTE p
    SELECT nextval('ids')
    SELECT setval('ids', 5)
    SELECT next_id()
    FROM next_ids
    SET VARIABLE v = (FROM next_ids)
    PREPARE p AS FROM next_ids; EXECUTE p
    BEGIN READ WRITE; FROM next_ids; COMMIT
    SELECT raw_transform_define('mine', 'a')
    CALL raw_transform_define('mine', 'a')
    CALL raw_ingest('events', '{"id":3}')
    SELECT count(*) FROM raw_ingest('events', '{"id":3}')
    INSERT INTO ingest.events VALUES ('{"id":3}')
    """),
)
def test_a_read_token_cannot_write(db, sql):
    db.run("all", "CREATE MACRO next_id() AS nextval('ids')", "CREATE VIEW next_ids AS SELECT next_id()")
    steps, before = sql.split("; "), db.run("owner", DATA_STATE)
    for who in ["read"] if "ingest" in sql else ["read", "ingest"]:
        errors = [db.ask(who, step).get("error", "") for step in steps]
        assert any("this token may only" in error or "read-only mode" in error for error in errors), errors
        assert db.run("owner", DATA_STATE) == before
    db.run("all", *steps)
    assert db.ask("owner", DATA_STATE)["rows"] != before


def test_select_into_is_no_way_to_write(db):
    assert "syntax error" in db.ask("read", "SELECT 1 AS a INTO u")["error"]
    assert "does not exist" in db.ask("owner", "FROM u")["error"]


@pytest.mark.parametrize(
    "sql",
    cases("""
    FROM events
    DESCRIBE events
    SHOW TABLES
    FROM information_schema.tables
    FROM duckdb_columns()
    FROM query('FROM events')
    FROM query_table('events')
    FROM pragma_storage_info('events')
    PRAGMA table_info('events')
    FROM histogram(events, kind)
    CALL raw_ingest('copy', (SELECT to_json(events) FROM events LIMIT 1))
    INSERT INTO ingest.copy SELECT events FROM events RETURNING *
    """),
)
def test_an_ingest_token_cannot_read(shared, sql):
    shared.refuse("ingest", sql, "this token may only ingest")
    assert shared.run("owner", sql.removesuffix(" RETURNING *"), *["FROM copy"] * ("copy" in sql))


def test_an_ingest_token_loads(db):
    db.run("ingest", "SELECT version()", "SET TimeZone = 'UTC'", "BEGIN", """CALL raw_ingest('logs', '{"n":1}')""")
    db.run("ingest", """INSERT INTO ingest.logs VALUES ('{"n":2}')""", "COMMIT")
    db.run("ingest", "INSERT INTO ingest.logs SELECT {n: range} FROM range(3, 5)", "CALL raw_flush()")
    assert db.run("read", "SELECT n FROM logs") == [["1"], ["2"], ["3"], ["4"]]


def test_a_read_token_sees_each_commit_and_holds_no_transaction(db):
    assert db.run("read", "FROM t") == [["x"]]
    assert "error" in db.ask("read", "SELECT error(a) FROM t")
    db.run("all", "UPDATE t SET a = 'y'", "CHECKPOINT")
    assert db.run("read", "FROM t") == [["y"]]


def test_the_time_limit_holds(db):
    assert "time limit" in db.ask("timed", "SELECT count(*) FROM range(1000000000000)")["error"]
    for sql in ["SET max_execution_time = 0", "RESET max_execution_time", "SELECT pg_sleep(0)"]:
        db.refuse("timed", sql)
    assert db.value("timed", "SELECT current_setting('max_execution_time')") == "500"
    db.run("all", "SELECT pg_sleep(0)")


def test_the_lock_stops_files_and_settings_and_lets_a_large_load_through(db):
    db.run("owner", "@lock")
    for sql in ["FROM 'secret.csv'", "COPY t TO 'out'", "SET threads = 1", "LOAD './a.duckdb_extension'"]:
        assert "configuration" in db.ask("owner", sql)["error"]
    db.run("ingest", "INSERT INTO ingest.big SELECT {n: range} FROM range(130000)")
    assert db.run("read", "SELECT count(*), max(n) FROM big") == [["130000", "129999"]]


# ---- Ordinary work ----

QUERIES = r"""
    SELECT kind, count(*), sum(n) FILTER (n > 1), median(n), string_agg(kind, ',' ORDER BY id) FROM events GROUP BY ALL ORDER BY ALL
    FROM main.events e JOIN test.main.events USING (id) ASOF JOIN (SELECT 1 AS k) ON id >= k WHERE e.kind ILIKE 'A%' LIMIT 100%
    SELECT DISTINCT ON (kind) *, rank() OVER w, lag(n) OVER w FROM events WINDOW w AS (ORDER BY id) QUALIFY true ORDER BY kind
    WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r
    SELECT kind, grouping(kind) FROM events GROUP BY ROLLUP (kind) ORDER BY 1 DESC NULLS FIRST
    SELECT COLUMNS('^(id|n)$') + 1, coalesce(*COLUMNS('id')), ifnull(NULL, 1), nullif(1, 2), try(1 / 0), #1 FROM events
    SELECT [x * 2 FOR x IN [1, 2] IF x > 1], {a: 1}.a, MAP {1: 2}[1], 'abc'[1:2], list_filter([1], lambda x: x > 0), unnest([1])
    SELECT '{"a":[1]}'::JSON -> 'a' ->> 0, 'a' SIMILAR TO 'a', 'a' GLOB '*', 3!, 2 ** 3, 'a' COLLATE de < 'b', 1 IN (1), -(1) // 2
    SELECT date '2026-01-01' + INTERVAL 1 DAY, extract(year FROM date '2026-01-01'), date('2026-01-01'), TIMESTAMP '2026-01-01' AT TIME ZONE 'UTC'
    SELECT trim(BOTH 'a' FROM 'aba'), substring('abc' FROM 2), position('b' IN 'ab'), kind.upper().lower(), 'a' LIKE 'a' ESCAPE '!' FROM events
    SELECT CASE WHEN EXISTS (FROM t) THEN 1 END, 1 = ANY (SELECT 1), 1 BETWEEN 0 AND 2, (1, 2), NULL::STRUCT(a ENUM('x')[]), ARRAY[1]
    SELECT current_user, current_schema(), pg_catalog.pg_typeof(1), current_date > date '2020-01-01', now() IS NULL, raw_type('1')
    SELECT $$it's$$, E'a\'b\n\\', 'café' AS café, 1 AS a$b, 2 AS `c"d`, x'41' /* a 'comment' */ -- and "another
    SELECT id FROM events UNION BY NAME SELECT 5 AS id EXCEPT SELECT 2 ORDER BY 1
    SELECT count(*) FROM events USING SAMPLE 100%
    FROM range(2), generate_series(1, 2) WITH ORDINALITY, unnest([1]), json_each('[1]') ORDER BY ALL
    FROM raw_records('{"a":{"b":1}}')
    FROM histogram(events, n)
    PIVOT events ON kind USING sum(n) GROUP BY id ORDER BY id
    FROM events PIVOT (sum(n) FOR kind IN ('a', 'b')) ORDER BY id
    UNPIVOT events ON id, n
    VALUES (1), (2)
    DESCRIBE events
    DESC SELECT 1
    SUMMARIZE events
    SHOW TABLES
    SHOW ALL TABLES
    SHOW TABLES FROM main
    SHOW events
    SHOW TimeZone
    EXPLAIN FROM events
    PRAGMA table_info('events')
    PRAGMA show_tables
    CALL pragma_version()
    SELECT count(*) > 0 FROM _smew.queries, raw_stats(), raw_projections() WHERE false
    SELECT table_name, column_name FROM information_schema.columns ORDER BY ALL
    SELECT relname, format_type(atttypid, atttypmod) FROM pg_catalog.pg_class c JOIN pg_attribute ON attrelid = c.oid ORDER BY ALL
    SELECT count(*) FROM duckdb_tables(), duckdb_databases(), sqlite_master, _smew.rejects
"""


@pytest.mark.parametrize("sql", cases(QUERIES))
def test_a_read_token_gets_what_the_owner_gets(shared, sql):
    assert shared.run("read", sql) == shared.run("owner", sql) != []


def test_a_token_with_all_rights_does_everyday_work(db):
    db.run("owner", "@lock")
    script = """
        CREATE SCHEMA IF NOT EXISTS app
        CREATE SEQUENCE app.ids START 10
        CREATE TYPE mood AS ENUM ('sad', 'ok')
        CREATE TABLE app.users (id INT PRIMARY KEY DEFAULT nextval('app.ids'), name TEXT NOT NULL CHECK (length(name) > 0), loud AS (upper(name)), m mood, at_ TIMESTAMP DEFAULT current_timestamp)
        CREATE TABLE app.posts (author INT REFERENCES app.users (id), body TEXT)
        INSERT INTO app.users (name) VALUES ('ann'), ('bob') RETURNING id
        INSERT INTO app.users (id, name) VALUES (10, 'amy') ON CONFLICT (id) DO UPDATE SET name = excluded.name
        DROP TABLE app.posts
        CREATE MACRO twice(x, y := 2) AS x * y
        CREATE MACRO named(p) AS TABLE FROM app.users WHERE name = p
        CREATE OR REPLACE VIEW app.names AS SELECT twice(id) AS id, loud FROM named('amy')
        CREATE TEMP TABLE scratch AS PIVOT events ON kind USING sum(n)
        CREATE UNIQUE INDEX by_a ON t (lower(a))
        DROP INDEX by_a
        BEGIN
        ALTER TABLE t ADD COLUMN b INT DEFAULT 1
        ALTER TABLE t ALTER b TYPE BIGINT USING b + 1
        ALTER TABLE t RENAME b TO c
        ALTER TABLE t RENAME TO "a/b.c"
        COMMIT
        COMMENT ON COLUMN "a/b.c".c IS 'two'
        MERGE INTO "a/b.c" USING (SELECT 'y' AS a) s USING (a) WHEN NOT MATCHED THEN INSERT VALUES (s.a, 3)
        UPDATE events SET n = twice(n) WHERE id IN (SELECT c FROM "a/b.c")
        PREPARE remove AS DELETE FROM events WHERE id = $1
        EXECUTE remove(1)
        DEALLOCATE remove
        SET VARIABLE low = (SELECT min(n) FROM events)
        CALL raw_ingest('events', '{"id":3,"n":5,"new":true}')
        TRUNCATE scratch
        ANALYZE events
        VACUUM
        USE app
        SET TIME ZONE 'UTC'
        SET search_path = 'main,app'
        SET SCHEMA 'main'
        ;
    """
    db.run("all", *cases(script))
    assert db.run("read", "FROM app.names") == [["20", "AMY"]]
    assert db.run("read", 'FROM "a/b.c"') == [["x", "2"], ["y", "3"]]
    assert db.run("all", "SELECT id, n, getvariable('low') FROM events") == [["2", "40", "40"], ["3", "5", "40"]]
    db.run("all", "DROP VIEW app.names", "DROP MACRO twice", "DROP MACRO TABLE named", "DROP SCHEMA app CASCADE")


def test_a_mistake_gets_its_own_error_and_not_a_refusal(shared):
    for sql, cause in [
        ("SELEC 1", 'syntax error at or near "SELEC"'),
        ("INSERT INTO t VALUEZ (1)", 'syntax error at or near "VALUEZ"'),
        ("SELECT 'a", "unterminated quoted string"),
        ("SELECT lowr('a')", 'Did you mean "lower"'),
        ("FROM evnts", 'Did you mean "events"'),
        ("SELECT '\udcff'", "not valid UTF-8"),
        ("SELECT 1; COPY t TO 'out'", "one statement at a time"),
    ]:
        answer = shared.ask("all", sql)
        assert cause in answer["error"] and "denied" not in answer, answer


def test_what_cannot_be_read_in_full_is_refused(shared):
    sql = "UPDATE t SET a = a WHERE EXISTS (SHOW secret.csv)"
    shared.refuse("all", sql, "cannot read this statement in full")
    shared.run("owner", sql)


def test_long_and_deep_queries_are_checked_too(shared):
    numbers = ",".join(map(str, range(60000)))
    for template in [f"SELECT len([{numbers}]), ({{}})", "SELECT " + "abs(" * 300 + "1" + ")" * 300 + ", ({})"]:
        shared.refuse("read", template.format("FROM 'secret.json'"), "may read files")
    assert shared.run("read", f"SELECT len([{numbers}])") == [["60000"]]


def test_every_listed_function_of_duckdb_is_allowed_or_known_to_be_left_out(shared):
    """A new DuckDB brings new functions. Each is refused until it is listed, and this names them."""
    names = shared.run(
        "owner",
        "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro', "
        "'window') AND database_name = 'system' AND NOT regexp_matches(function_name, '^(__|(icu_)?collate_|smew_)| ')",
    )
    refused = {
        name for (name,) in names if shared.ask("all", f"EXPLAIN SELECT \"{name}\"('ids') FROM no").get("denied")
    }
    assert refused == set(
        "combine combine_aggr finalize index_key json_deserialize_sql json_serialize_plan stats to_aggregate_state "
        "variant_bytes_to_variant vector_type write_log".split()
    )
