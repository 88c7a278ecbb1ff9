"""The ducklake engine, on real catalogs and a real S3."""

import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import lakes
import psycopg
import pymysql
import pytest
from documents import LAYOUTS, SEEDS, record_maker, seeded
from harness import PROGRAM, ROOT, Lake
from model import Table
from serving import ENDLESS, TOKEN, Server, wait_until

TYPES = "SELECT column_name, column_type FROM (DESCRIBE t)"
FILES = "SELECT data_file FROM ducklake_list_files('lake', 't')"


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture
def shared(tmp_path, postgres):
    return Lake(tmp_path, postgres.url)


@pytest.fixture
def serve():
    started = []

    def start(lake, *options, **settings):
        started.append(Server(lake, *options, **settings))
        return started[-1]

    yield start
    for server in started:
        server.stop()


def exported(lake, table="t"):
    return [json.loads(line, parse_float=Decimal) for line in lake.run("export", table).stdout.split("\n")[:-1]]


@pytest.mark.parametrize(("catalog", "store"), [("file", "local"), ("sqlite", "local"), ("postgres", "s3")])
def test_every_command_works_and_stock_duckdb_agrees(tmp_path, request, catalog, store):
    url = {"file": None, "sqlite": f"sqlite:{tmp_path}/c.sqlite"}.get(catalog)
    url = request.getfixturevalue("postgres").url if catalog == "postgres" else url
    lake = Lake(tmp_path, url, s3=request.getfixturevalue("s3") if store == "s3" else None)
    first = {"id": 1, "user": {"name": "o'\0é", "Name": "x"}, "row_id": [1], "at": "2026-01-02", "late": None}
    second = {"id": 2.5, "user": {"Name": "y"}, "row_id": [0.5], "at": "2026-01-02T03:04:05.123456789Z", "late": 7}
    assert lake.load([first, "not json"])["rejected"] == 1
    lake.options = lake.options[:2]  # the lake remembers its data path
    lake.run("sql", f"CALL raw_ingest('t', '{json.dumps(second)}')")
    assert lake.load([{"id": "three"}])["misfits"] == [{"column": "id", "count": 1}]
    assert "_extra" in lake.run("describe", "t").stdout
    lake.run("maintain")

    del first["late"]
    assert exported(lake) == [{**first, "at": "2026-01-02T00:00:00Z"}, second, {"id": "three"}]
    query = "SELECT t::VARCHAR FROM t UNION ALL SELECT decode(record) FROM _smew.rejects ORDER BY 1"
    rows = lake.rows(query)
    assert rows == lake.stock(query)
    assert len(rows) == 4
    assert not list(tmp_path.glob("*.duckdb*"))


def test_columns_are_promoted_only_where_no_value_changes(lake):
    stored = {"real": 1, "big": 1, "wide": 2**53 + 1, "day": "2026-01-02", "far": "2999-01-01T00:00:00Z", "flag": True}
    stored |= {"list": [1], "none": None, "empty": [], "text": "a", "number": 1, "gone": None}
    later = {"real": 0.5, "big": 10**30, "wide": 0.5, "day": "2026-01-02T03:04:05Z", "flag": 2, "list": [0.5]}
    later |= {"far": "2026-01-02T03:04:05.000000001Z", "none": [1], "empty": [{"a": 1}], "text": [1], "number": "2"}
    later |= {"gone": {"a": 1}}
    lake.load([stored])
    receipt = lake.load([later])
    assert dict(lake.rows(TYPES)) == {
        **{"real": "DOUBLE", "big": "DECIMAL(38,0)", "wide": "BIGINT", "day": "TIMESTAMP", "far": "TIMESTAMP"},
        **{"flag": "BOOLEAN", "list": "DOUBLE[]", "none": "BIGINT[]", "empty": "VARCHAR[]", "text": "VARCHAR"},
        **{"number": "BIGINT", "gone.a": "BIGINT", "_extra": "JSON"},
    }
    assert receipt["extra"]["misfits"] + receipt["extra"]["rounded"] == 6
    del stored["none"], stored["gone"]
    assert exported(lake) == [{**stored, "day": "2026-01-02T00:00:00Z"}, later]
    assert "cannot convert" in lake.run("ingest", "-", "-t", "t", "--type", "text=BIGINT", stdin="{}", status=1).stderr


@pytest.mark.parametrize("seed", SEEDS)
def test_random_documents_load_as_on_any_engine(shared, seed):
    r = seeded(seed, "lake")
    make, table = record_maker(r, 100), Table()
    records = [make(r) for _ in range(60)]
    shared.run("ingest", "-", "--table", "t", stdin=LAYOUTS["lines"](records, r))
    table.load(records)
    table.check(shared, "t")


def test_ducklakes_own_placeholders_stay_text(lake):
    records = [{"a": "{DATA_PATH}", "b": "{SNAPSHOT_ID}", "{DATA_PATH}": 1, "c": {"x{SNAPSHOT_ID}": {"d": 2}}}]
    assert lake.load([*records, "{DATA_PATH}"])["rejected"] == 1
    assert exported(lake) == records
    assert lake.stock("SELECT count(*) FROM t WHERE a > '{D' AND b > '{'") == [[1]]


VARIABLES = """AUTHOR CATALOG COMMIT_EXTRA_INFO COMMIT_MESSAGE DATA_PATH IF_EXISTS IF_NOT_EXISTS METADATA_CATALOG
METADATA_CATALOG_NAME_IDENTIFIER METADATA_CATALOG_NAME_LITERAL METADATA_PATH METADATA_SCHEMA_ESCAPED
METADATA_SCHEMA_NAME_LITERAL NAME NEXT_CATALOG_ID NEXT_FILE_ID SCHEMA SCHEMA_VERSION SEPARATOR SNAPSHOT_ID TABLE_ID
WHERE_EMPTY""".split()


@pytest.mark.parametrize("inlined_rows", [0, 100])
@pytest.mark.parametrize("catalog", ["duckdb", "sqlite", "postgres"])
def test_ducklakes_writer_changes_and_refuses_no_text(tmp_path, postgres, catalog, inlined_rows):
    """Each text is alone in its column, and so is a bound of its file."""
    lake, chance = (
        Lake(tmp_path, postgres.url if catalog == "postgres" else f"{catalog}:{tmp_path}/c"),
        random.Random(1),
    )
    words = [f"{{{name}}}" for name in VARIABLES]
    others = ["'", '"', "\\", "%s", "--", "{", "\n", "é", "postgres_query({METADATA_CATALOG_NAME_LITERAL}, '"]
    texts = words + ["".join(chance.choices(words + others * 3, k=4)) for _ in range(30)]
    record = {
        "part": words[4],
        "list": texts,
        "doc": {words[4]: words[19]},
        **{f"c{n}": t for n, t in enumerate(texts)},
    }
    lake.run(
        "sql",
        f"CALL set_option('data_inlining_row_limit', {inlined_rows}); "
        "CREATE TABLE t (part VARCHAR); ALTER TABLE t SET PARTITIONED BY (part)",
    )
    for _ in range(2):
        assert lake.load([record], *([] if inlined_rows else ["--variant", "doc"]))["rejected"] == 0
    equal = " AND ".join(f"c{n} = '{text.replace(chr(39), chr(39) * 2)}'" for n, text in enumerate(texts))
    for _ in range(2):
        assert exported(lake) == [record] * 2
        assert lake.rows(f"SELECT count(*) FROM t WHERE part = '{words[4]}' AND {equal}") == [[2]]
        lake.run("maintain")
    assert lake.stock(f"SELECT {', '.join(f'c{n}' for n in range(len(texts)))} FROM t") == [texts] * 2


CACHED = "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'OBJECT_CACHE'"


def test_commits_do_not_fill_the_cache(lake):
    lake.load([{f"c{n}": n for n in range(20)}])
    commits = "INSERT INTO t (c0) VALUES (1); " * 35
    early, late = lake.rows(f"{commits}{CACHED}; {commits}{CACHED}")[-2:]
    assert early == late


def test_very_many_new_columns_come_in_steps(lake):
    first = {f"n{i}": {f"k{j}": None for j in range(150)} for i in range(3)}
    second = {f"n{i}": {f"k{j}": j for j in range(150 if i else 60)} for i in (0, 3)}
    lake.load([first])
    receipt = lake.load([second, "bad"])
    assert (len(receipt["added"]), len(receipt["widened"]), receipt["columns"]) == (150, 60, 600)
    assert exported(lake) == [{}, second]
    assert lake.rows("SELECT count(*) FROM _smew.rejects") == [[1]]
    assert lake.rows("SELECT count(*) FROM _smew.columns WHERE type = 'BIGINT' AND NOT is_user_made") == [[210]]
    huge = json.dumps({f"m{i}": {f"k{j}": j for j in range(200)} for i in range(5)})
    assert "too many" in lake.run("sql", f"CALL raw_ingest('t', '{huge}')", status=1).stderr


def test_statistics_of_added_files_hide_no_row(shared):
    """DuckLake skips files, and whole predicates, by the bounds that it read from smew's files."""
    r = random.Random(5)
    texts = ["", "\0", "a\0b", "é" * 300, "\U0010ffff" * 100, "z" * 5000, "it's", "NULL"]
    values = {
        "s": [json.dumps(text) for text in texts],
        "d": ["1.5", "-0.0", "1e308", "-5e-324", "0.1", "NaN", "Infinity", "-Infinity"],
        "i": [str(2**63 - 1), str(-(2**63)), "0"],
        "n": ["9" * 38, "-" + "9" * 38],
        "t": ['"0001-01-01T00:00:00Z"', '"9999-12-31T23:59:59.999999Z"', '"1969-12-31T23:59:59.5Z"'],
        "b": ["true", "false"],
    }
    loads = [[{k: v[0] for k, v in values.items()}], [{"i": "1"}]]
    loads += [[{k: r.choice(v) for k, v in values.items()} for _ in range(3)] for _ in range(8)]
    server = Server(shared)
    try:
        for load in loads:
            server.insert("t", "\n".join("{" + ",".join(f'"{k}":{v}' for k, v in row.items()) + "}" for row in load))
        server.insert("t", {"added": 1})
    finally:
        server.stop()
    types = {"s": "VARCHAR", "d": "DOUBLE", "i": "BIGINT", "n": "DECIMAL(38,0)", "t": "TIMESTAMP", "b": "BOOLEAN"}

    def literal(name, text):
        text = json.loads(text) if text.startswith('"') else text
        return f"decode(unhex('{text.encode().hex()}'))::{types[name]}"

    tests = [f"{k} {op} {literal(k, text)}" for k, v in values.items() for text in v for op in ("=", ">", "<")]
    tests = [test for test in tests if "'00'" not in test and "610062" not in test]  # DuckLake takes no NUL in a query
    tests += [f"{name} IS NULL" for name in [*values, "added"]]
    script = [f"SELECT (SELECT count(*) FROM t WHERE {test}) - count(*) FILTER ({test}) FROM copy" for test in tests]
    found = shared.rows(";".join(["CREATE TEMP TABLE copy AS FROM t", *script]))
    assert [test for test, [difference] in zip(tests, found, strict=True) if difference] == []


@pytest.mark.parametrize("catalog", ["postgres", "sqlite"])
def test_processes_that_make_and_evolve_one_table_at_once_agree(tmp_path, postgres, catalog):
    lake = Lake(tmp_path, postgres.url if catalog == "postgres" else f"sqlite:{tmp_path}/c.sqlite")
    keys = ["key", "KEY", "Key", "keY"]  # rivals for one column's name
    records = [
        [{"node": node, "step": step, key: step, f"s{step}": 1} for step in (1, 2)] for node, key in enumerate(keys)
    ]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(lambda own: [lake.load([record]) for record in own], records))
    found = sorted(exported(lake), key=lambda record: (record["node"], record["step"]))
    assert found == [record for own in records for record in own]


class Script:
    """A `smew sql` that is fed a statement at a time."""

    def __init__(self, lake):
        pipe = subprocess.PIPE
        self.process = lake.start("sql", "--format", "csv", stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def run(self, statements):
        self.process.stdin.write(f"{statements}; SELECT 'done' AS done;\n")
        self.process.stdin.flush()
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, self.process.stderr.read()

    def finish(self, statements):
        return self.process.communicate(f"{statements};\n", timeout=120)[1]


def test_a_promotion_cannot_round_a_value_that_commits_meanwhile(shared):
    shared.load([{"n": 1}])
    promoter = Script(shared)
    promoter.run("""BEGIN; CALL raw_ingest('t', '{"n": 0.5}')""")
    shared.load([{"n": 2**53 + 1}])
    assert "conflict" in promoter.finish("COMMIT")
    assert shared.rows("SELECT n FROM t ORDER BY n") == [[1], [2**53 + 1]]


def test_servers_share_a_table_and_follow_its_changes(shared, serve):
    servers = [serve(shared, "--async"), serve(shared)]

    def send(number):
        record = {"n": number, f"c{number % 5}": number}
        server = servers[number % 2]
        if number % 3:
            server.insert("t", record)
        else:
            server.rows(f"CALL raw_ingest('t', '{json.dumps(record)}')")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, range(24)))
    assert servers[0].rows("SELECT count(*), count(DISTINCT n), count(c4) FROM t") == [[24, 24, 4]]

    servers[1].rows("ALTER TABLE t SET PARTITIONED BY (c0, c1)")
    servers[0].insert("t", {"n": 24, "c0": 5, "c1": 6})
    assert "/c0=5/c1=6/" in shared.rows(FILES)[-1][0]
    servers[1].rows("DROP TABLE t")
    servers[0].insert("t", {"n": "new"})
    assert servers[1].records("FROM t") == [{"n": "new"}]
    assert servers[1].get("/v1/tables/t").status == 200


def test_each_protocol_serves_a_lake(shared, serve):
    server = serve(shared, listeners=("http", "postgres", "mysql"))
    server.insert("t", {"n": 1, "user": {"name": "ada"}})
    reply = server.query("SELECT user.name FROM t").json
    assert (reply["data"], reply["statistics"]["rows_read"] > 0) == ([{"user.name": "ada"}], True)
    assert server.rows("SHOW TABLES") == [["t"]]
    assert server.get("/v1/tables").json["tables"][0]["total_bytes"] > 0
    login = {"host": "127.0.0.1", "user": "smew", "password": TOKEN}
    with psycopg.connect(port=server.ports["postgres"], **login) as connection:
        connection.execute("INSERT INTO t (n) VALUES (%s)", [2])
        columns = "SELECT column_name FROM information_schema.columns WHERE table_name = 't' ORDER BY 1"
        assert connection.execute(columns).fetchall() == [("n",), ("user.name",)]
        assert connection.execute("SELECT count(*) > 0 FROM pg_database").fetchall() == [(True,)]
    with pymysql.connect(port=server.ports["mysql"], **login) as connection, connection.cursor() as cursor:
        assert cursor.execute("DESCRIBE t") == 2
        cursor.execute("SELECT n FROM t ORDER BY n")
        assert cursor.fetchall() == ((1,), (2,))


def test_a_client_reaches_neither_the_catalog_nor_files_nor_secrets(tmp_path, postgres, s3, serve):
    lake = Lake(tmp_path, postgres.url, s3=s3)
    lake.load([{"n": 1}])
    lake.write("private.csv", "a\n1\n")
    [[file]] = lake.rows(FILES)
    postgres.run("CREATE TABLE payroll AS SELECT 1 AS salary")
    server = serve(lake, "--query-timeout", "2")
    own = "__ducklake_metadata_lake"
    refused = [
        *(f"FROM {own}.payroll", f'FROM "{own.upper()}".public.payroll', f"DESCRIBE {own}.payroll", f"USE {own}"),
        *(f"UPDATE {own}.ducklake_data_file SET path = 'x'", f"CREATE VIEW v AS FROM {own}.payroll"),
        *(f"SET search_path = '{own}.public'", """SET schema = '"__duck"lake_metadata_lake.public'"""),
        *(f"PRAGMA table_info('{own}.payroll')", f"FROM pragma_table_info('{own[:4]}' || '{own[4:]}.payroll')"),
        *(f"SHOW TABLES FROM {own}", f"CREATE TABLE {own}.x (a INT)", f"FROM histogram({own}.payroll, salary)"),
        *(f"FROM postgres_query('{own}', 'SELECT 1')", "FROM ducklake_settings('lake')", "FROM duckdb_secrets()"),
        *(f"CALL ducklake_add_data_files('lake', 't', '{file}')", "CALL lake.set_option('per_thread_output', true)"),
        *(
            f"FROM '{file}'",
            f"FROM read_parquet('{file}')",
            "FROM 'private.csv'",
            "SELECT * FROM read_text('private.csv')",
        ),
        *(f"COPY t TO '{lake.data_path}x.csv'", "SELECT smew_guard('1', 1, 1)", "ATTACH ':memory:' AS m"),
        *("CHECKPOINT lake", "CALL checkpoint('lake')"),
    ]
    replies = {sql: server.query(sql) for sql in refused}
    assert {sql: reply.body for sql, reply in replies.items() if reply.status not in (400, 403)} == {}
    assert not any(b"salary" in reply.body for sql, reply in replies.items() if "salary" not in sql)
    assert server.rows("SELECT name FROM pragma_table_info('t')") == [["n"]]
    assert len(server.rows("PRAGMA table_info('t')")) == 1
    assert b"time limit" in server.query(ENDLESS).body

    shown = [server.query(f"FROM {name}()").body.decode() for name in ("duckdb_settings", "duckdb_databases")]
    shown += [lake.run("sql", f"FROM duckdb_{name}()").stdout for name in ("settings", "databases", "secrets")]
    shown += [server.log, Path(f"/proc/{server.process.pid}/cmdline").read_text()]
    assert not [text for text in shown if postgres.password in text or lakes.SECRET in text]


def test_no_failure_to_open_shows_a_secret(tmp_path, postgres, s3):
    password = "p@ss/w:rd' \\sesame"
    postgres.run(f"CREATE ROLE odd_{postgres.name} SUPERUSER LOGIN PASSWORD $${password}$$")
    place = f"{postgres.host}:{postgres.port}/{postgres.name}"
    url = f"postgresql://odd_{postgres.name}:{quote(password, safe='')}@{place}"
    failures = {
        f"postgresql://smew:wrong-sesame@{place}": "authentication failed",
        f"postgresql://smew:open-sesame@{place}x": "does not exist",
        f"postgresql://smew:open/sesame@{place}": "%2F",
        f"postgresql://smew:open@sesame@{place}": "%40",
        f"postgresql://smew:sesame%zz@{place}": "%25",
        f"postgres:host={postgres.host} password=open sesame": "connection string",
        f"postgres:host={postgres.host} sslpassword=sesame": "service file",
        f"host={postgres.host} password=sesame": "no kind of catalog",
        f"mysql://smew:sesame@{place}": "no kind of catalog",
    }
    for wrong, cause in failures.items():
        message = Lake(tmp_path, wrong).run("ingest", "-", stdin="{}", status=1).stderr
        assert cause in message
        assert "sesame" not in message

    lake = Lake(tmp_path, url, s3=s3)
    lake.load([{"n": 1}])
    lake.env["AWS_SECRET_ACCESS_KEY"] = "wrong-sesame"
    message = lake.run("ingest", "-", "-t", "u", stdin='{"n": 2}', status=1).stderr
    assert "403" in message
    assert "sesame" not in message


def test_an_outage_is_no_bad_request_and_ends(tmp_path, postgres, s3, serve):
    lake = Lake(tmp_path, postgres.url, s3=s3)
    server = serve(lake, listeners=("http", "postgres"))
    server.insert("t", {"n": 0})
    pending = psycopg.connect(host="127.0.0.1", port=server.ports["postgres"], user="smew", password=TOKEN)
    pending.execute("INSERT INTO t VALUES (-2)")
    for number, service in enumerate([postgres.server, s3], 1):
        service.kill()
        try:
            replies = [server.post("/v1/tables/t", {"n": -1}), server.post(f"/v1/tables/new{number}", {"n": -1})]
            pending.close()
        finally:
            service.start()
        assert [reply.status for reply in replies] == [503, 503]
        wait_until(lambda n=number: server.post("/v1/tables/t", {"n": n}).status == 200, "the outage to end")
    assert server.rows("SELECT n FROM t ORDER BY n") == [[0], [1], [2]]
    assert server.rows("SELECT count(*) FROM _smew.rejects") == [[0]]
    assert postgres.password not in server.log


def test_maintain_merges_expires_and_leaves_strangers_alone(lake):
    loads = [f"""CALL raw_ingest('t', '{{"n": {n}, "at": "2999-01-01"}}')""" for n in range(2)]
    lake.run("sql", ";".join(loads))
    lake.load([{"n": 2, "at": "2999-01-01"}])
    lake.load([{"n": 3, "at": "2001-01-01"}])
    assert "merged 4 parts into 1" in lake.run("maintain").stderr
    stranger = lake.write("data/stranger.parquet", "not the lake's")
    lake.run("sql", ";".join(f"CALL set_option('{name}_older_than', '0 seconds')" for name in ("expire", "delete")))
    report = lake.run("maintain", "t", "--retain", "1y", "--time-column", "at").stderr
    assert "deleted 1 row" in report
    assert "Expired" in report
    assert str(stranger) in report
    assert stranger.exists()
    lake.run("maintain", "--delete-orphans")
    assert not stranger.exists()
    assert len(list(lake.folder.glob("data/main/t/smew-*"))) == 0
    assert lake.rows("SELECT n FROM t ORDER BY n") == [[0], [1], [2]]


def test_a_table_and_a_lake_made_by_others_keep_their_rules(lake):
    lake.stock(
        "CREATE TABLE t (n INTEGER NOT NULL, seen TIMESTAMPTZ, kind VARCHAR DEFAULT 'plain')",
        "INSERT INTO t VALUES (0, NULL, 'inlined')",
        "CREATE TABLE sorted (n BIGINT); ALTER TABLE sorted SET SORTED BY (n)",
    )
    lake.load([{"n": 1, "seen": "2026-01-02T03:04:05+01:00", "more": 1}, {"n": 2, "seen": "never"}])
    assert "NOT NULL" in lake.run("ingest", "-", "-t", "t", stdin='{"more": 1}', status=1).stderr
    assert lake.stock("SELECT n, seen::VARCHAR, kind, _extra FROM t ORDER BY n") == [
        [0, None, "inlined", None],
        [1, "2026-01-02 02:04:05+00", "plain", None],
        [2, None, "plain", '{"seen":"never"}'],
    ]
    lake.load([{"n": 2}, {"n": 1}], table="sorted")
    assert lake.rows("FROM sorted") == [[1], [2]]


def test_an_encrypted_lake_gets_no_plain_file(lake):
    options = f"(DATA_PATH '{lake.data_path}', ENCRYPTED)"
    lakes.run_stock(
        [f"LOAD '{lakes.DUCKDB}/extensions/httpfs.duckdb_extension'", *lakes.stock_preamble(lake.url, None, options)]
    )
    lake.load([{"n": 1}])
    assert {path.read_bytes()[-4:] for path in lake.folder.glob("data/**/*.parquet")} == {b"PARE"}
    assert lake.rows("FROM t") == [[1]]


def test_the_ordinary_build_passes_a_lake_on(smew):
    smew.run("ingest", "-", "--lake", "a.ducklake", stdin='{"a":1}')
    assert smew.run("sql", "FROM stdin", "--lake", "a.ducklake", "--format", "ndjson").stdout == '{"a":1}\n'
    alone = shutil.copy(PROGRAM, smew.folder)
    result = subprocess.run([alone, "sql", "FROM stdin", "--lake", "a.ducklake"], cwd=smew.folder, capture_output=True)
    assert result.returncode == 1 and b"make ducklake" in result.stderr


def test_mistakes_are_named(lake, smew):
    lake.options = ["--lake", "typo.ducklake"]
    assert "there is no lake" in lake.run("sql", "FROM t", status=1).stderr
    assert lake.files() == []
    assert "--lake" in smew.run("ingest", "-", "--engine", "ducklake", stdin="{}", status=1).stderr
    assert "ducklake engine" in lake.run("ingest", "-", "--engine", "parquet", stdin="{}", status=1).stderr
    lake.options = []
    lake.env["LD_BIND_NOW"] = "1"  # the older library has every function that smew calls
    assert "only lakes" in lake.run("ingest", "-", stdin="{}", status=1).stderr


SPARK = """
import json, sys
from pyspark.sql import SparkSession
settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1",
            "sql.session.timeZone": "UTC", "sql.shuffle.partitions": "1", "driver.memory": "512m",
            "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
spark = SparkSession.builder.master("local[1]").config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate()
answers = []
for folder, files, query in json.load(sys.stdin):
    spark.read.options(basePath=folder, mergeSchema=True).parquet(*files).createOrReplaceTempView("t")
    answers.append([list(row) for row in spark.sql(query).collect()])
with open("answers.json", "w") as out:
    json.dump(answers, out)
"""


def test_spark_reads_the_files_with_equal_results(lake):
    events = [
        {"at": f"2026-01-{1 + n % 3:02}T{n % 24:02}:00:00Z", "n": n, "kind": "abc"[n % 2], "tags": ["x"] * (n % 3)}
        for n in range(600)
    ]
    measures = "kind, count(*), CAST(sum(n) AS BIGINT), count(late), CAST(max(t.at) AS STRING), max(cardinality(tags))"
    questions, expected = [], []
    for table, options, day in [("t", ["--partition-by", "at"], "day"), ("plain", [], "day(t.at)")]:
        lake.load(events[:300], *options, table=table)
        lake.load([{**event, "late": True} for event in events[300:]], table=table)
        files = [file for [file] in lake.rows(FILES.replace("'t'", f"'{table}'"))]
        query = f"SELECT {day}, {measures} FROM t GROUP BY 1, 2 ORDER BY 1, 2"
        questions.append([f"{lake.data_path}main/{table}", files, query])
        own = f"SELECT day(t.at), {measures} FROM {table} AS t GROUP BY 1, 2 ORDER BY 1, 2"
        expected.append(lake.rows(own.replace("cardinality", "len")))
    assert len(questions[0][1]) == 6
    env = {**lake.env, "PYTHONPATH": str(ROOT / ".deps/spark"), "SPARK_LOCAL_IP": "127.0.0.1"}
    env |= {"SPARK_HOME": str(ROOT / ".deps/spark/pyspark"), "SPARK_LOCAL_HOSTNAME": "localhost"}
    options = {"cwd": lake.folder, "env": env, "text": True, "timeout": 600, "check": True}
    subprocess.run([sys.executable, "-c", SPARK], input=json.dumps(questions), **options)
    assert json.loads((lake.folder / "answers.json").read_text()) == expected
    assert len(expected[0]) == 6
