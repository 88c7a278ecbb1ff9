"""smew.duckdb_extension in PyPI's duckdb."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT
from serving import Client
from sql.test_data_files import Runner, expand, read_cases

EXTENSION = PROGRAM.parent / "smew.duckdb_extension"

# The cases of tests/sql that need what only the program has. Every other one must pass.
PROGRAM_ONLY = {
    "statistics and projections": "adapt/",
    "ATTACH 'rawduck:'": "raw/attach_",
    "the ingest schema": "raw/ingest_schema_ raw/ingest_a_temporary raw/settings_in raw/transforms_the_functions",
    "statements on Parquet tables": "parquet_tables_ maintain_",
    "a load in the caller's transaction": "raw/ingest_a_rollback raw/ingest_file_a_rollback raw/transforms_a_rollback "
    "raw/ingest_a_statement_that_fails raw/ingest_a_failure_aborts raw/ingest_each_direct_call",
    "calls read from the statement's text": "raw/ingest_arguments_are raw/ingest_wrong_arguments "
    "raw/ingest_a_call_that_is_not_direct raw/transforms_only_a_direct raw/transforms_a_definition_serves",
    "one setting with two names": "raw/settings_both",
}


class Stock(Runner):
    """Runs statements in stock DuckDB. A plain `ingest` that should succeed goes through the extension too."""

    def __init__(self, smew, database=None):
        super().__init__(smew, "duckdb")
        self.command = [sys.executable, Path(__file__).with_name("stock_session.py"), database or smew.db, EXTENSION]

    def ingest(self, record):
        if len(record.words) > 2:
            return super().ingest(record)
        self.smew.write("input.json", expand(record.body))
        self.rows(f"CALL raw_ingest_file('{record.words[1]}', 'input.json', ignore_errors := true)")

    def rows(self, sql):
        answer = self.send(sql)
        assert "error" not in answer, answer["error"]
        return answer["rows"]

    def error(self, sql):
        return self.send(sql)["error"]

    def serve(self, options=""):
        [[_, port, _]] = self.rows(f"CALL raw_serve(port := 0, token := 'secret'{options})")
        return Client(int(port), "secret")

    def kill(self):
        session, self.session = self.session, None
        session.kill()
        session.communicate()


@pytest.fixture
def stock(smew):
    runner = Stock(smew)
    yield runner
    runner.restart()


def applicable_cases():
    cases = {case.id.removesuffix("-duckdb"): case.values[1] for case in read_cases() if case.values[0] == "duckdb"}
    for start in " ".join(PROGRAM_ONLY.values()).split():
        left = {name: records for name, records in cases.items() if not name.startswith(start)}
        assert len(left) < len(cases), f"no case starts with {start}"
        cases = left
    return [pytest.param(records, id=name) for name, records in cases.items()]


@pytest.mark.parametrize("records", applicable_cases())
def test_sql_case(stock, records):
    stock.run(records)


def in_python(smew, script, **environment):
    preamble = "import duckdb; config = {'allow_unsigned_extensions': True, 'autoinstall_known_extensions': False}\n"
    command = [sys.executable, "-c", preamble + script.replace("EXTENSION", repr(str(EXTENSION)))]
    options = {"cwd": smew.folder, "env": {**smew.env, **environment}, "timeout": 300}
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_it_reaches_duckdb_only_through_the_right_slots(smew):
    assert "libduckdb" not in subprocess.check_output(["readelf", "--dynamic", EXTENSION], text=True)
    names = " ".join(re.findall(r'SLOTS\("(.*)"\)', (ROOT / "src/extension/slots.def").read_text())).split()
    done = in_python(
        smew,
        f"""import ctypes, _duckdb
duckdb.connect(config=config).load_extension(EXTENSION)
table = (ctypes.c_void_p * {len(names)}).in_dll(ctypes.CDLL(EXTENSION), "smew_duckdb_api")
engine = ctypes.CDLL(_duckdb.__file__)
print([n for n, slot in zip({names}, table) if slot != ctypes.cast(engine["duckdb_" + n], ctypes.c_void_p).value])""",
    )
    assert len(names) > 500
    assert done.stdout == "[]\n", done.stderr


def test_the_example_in_the_docs_runs(smew):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/extension.md").read_text(), re.DOTALL)[1]
    smew.write("events.ndjson", '{"service": "web"}\n' * 3)
    done = in_python(smew, example.replace('"/usr/lib/smew/smew.duckdb_extension"', "EXTENSION"))
    assert done.returncode == 0, done.stderr
    loaded = smew.run("--db", "events.duckdb", "sql", "SELECT count(*) FROM events", "--format", "csv")
    assert loaded.stdout.split()[1] == "4"


def test_an_older_duckdb_refuses_it(smew):
    script = "duckdb.connect(config=config).load_extension(EXTENSION)"
    done = in_python(smew, script, PYTHONPATH=str(ROOT / ".deps/duckdb-1.5.5/python"))
    assert done.returncode == 1
    assert "v1.5.6" in done.stderr


def test_each_database_of_a_process_has_its_own(smew):
    done = in_python(
        smew,
        """opened = [duckdb.connect(config=config) for _ in range(3)]
for n, c in enumerate(opened):
    c.load_extension(EXTENSION)
    for _ in range(n + 1):
        c.execute("CALL raw_ingest('t', ?)", ['{"a": "x"}'])
opened.pop(0).close()
print([c.sql("SELECT count(*) FROM t").fetchall()[0][0] for c in opened])""",
    )
    assert (done.returncode, done.stdout) == (0, "[2, 3]\n"), done.stderr


def test_a_load_commits_by_itself_and_raw_read_does_not(smew, stock):
    smew.write("a.json", '{"a": 1}\n{"a": 2.5, "b": {"c": "x"}}\n')
    stock.rows("BEGIN")
    stock.rows("CALL raw_ingest_file('loaded', 'a.json')")
    stock.rows("CREATE TABLE copied AS FROM raw_read('a.json')")
    assert stock.rows("FROM copied") == [["1.0", None], ["2.5", "x"]]
    stock.rows("ROLLBACK")
    assert stock.rows("SHOW TABLES") == [["loaded"]]
    assert stock.rows("FROM loaded") == [["1.0", None], ["2.5", "x"]]


def test_a_load_runs_when_its_statement_does(stock):
    call = """FROM raw_ingest('t', '{"a": 1}')"""
    for sql in (f"EXPLAIN {call}", f"DESCRIBE {call}", f"PREPARE p AS {call}", f"CREATE VIEW v AS {call}"):
        stock.rows(sql)
    assert stock.rows("SHOW TABLES") == [["v"]]
    once = [
        *("EXECUTE p", "EXECUTE p", "FROM v", f"SELECT count(*) {call}, range(5000)"),
        f"SELECT count(*) {call} FULL JOIN range(5000) ON rows = range",
        f"SELECT count(*) FROM range(5000) FULL JOIN ({call}) ON rows = range",
        f"CREATE TABLE receipts AS {call}",
        f"INSERT INTO receipts {call} UNION ALL FROM receipts",
        f"WITH r AS ({call}) SELECT count(*) FROM r a, r b",
        f"UPDATE receipts SET errors = r.rows FROM ({call}) r",
    ]
    for count, sql in enumerate(once, 1):
        stock.rows(sql)
        stock.rows(f"{call} LIMIT 0")
        assert stock.rows("SELECT count(*) FROM t") == [[str(count)]], sql


def test_a_bad_call_names_its_cause_and_stores_nothing(stock):
    assert "table may not be NULL" in stock.error("CALL raw_ingest(NULL, '{}')")
    assert "payload may not be NULL" in stock.error("CALL raw_ingest('t', NULL)")
    assert "nowhere.t" in stock.error("CALL raw_ingest('nowhere.t', '{}')")
    assert "not valid JSON" in stock.error("""CALL raw_ingest('t', '{"a": 1}' || chr(0) || '{"a"')""")
    assert "does not exist" in stock.error("FROM raw_stats()")
    assert "does not exist" in stock.error("CALL raw_project('t')")
    assert stock.rows("SHOW TABLES") == []
    stock.rows("CREATE TEMP TABLE t (a BIGINT)")
    assert "temporary" in stock.error("""CALL raw_ingest('t', '{"a": 1}')""")


def test_a_load_follows_the_callers_schema_and_settings(stock):
    stock.rows("ATTACH 'other.duckdb'; CREATE SCHEMA other.s; CREATE SCHEMA other.u; USE other.s")
    stock.rows("CALL raw_ingest('a', '1')")
    stock.rows("SET rawduck_ingest_prefix = 'other.u'")
    stock.rows("CALL raw_ingest('b', '1')")
    stock.rows("SET smew_ingest_prefix = 'test.main'")
    stock.rows("CALL raw_ingest('c', '1')")
    tables = "SELECT database_name, schema_name, table_name FROM duckdb_tables() WHERE schema_name <> '_smew'"
    assert stock.rows(f"{tables} ORDER BY 3") == [["other", "s", "a"], ["other", "u", "b"], ["test", "main", "c"]]


def test_a_defined_transform_serves_every_function(smew, stock):
    payload = '{"items": [{"n": 1}, {"n": 2}]}'
    smew.write("a.json", payload)
    stock.rows("SELECT raw_transform_define('mine', 'items')")
    stock.rows(f"CALL raw_ingest('t', '{payload}', transform := 'mine')")
    for source in ("t", "raw_read('a.json', transform := 'mine')", f"raw_records('{payload}', transform := 'mine')"):
        assert stock.rows(f"FROM {source}") == [["1"], ["2"]]


def test_loads_from_many_connections_all_arrive(stock):
    receipts = stock.rows("""@threads 12 SELECT rows FROM raw_ingest('t', '{"n": $i, "only_$i": true}')""")
    assert receipts == [[1]] * 12
    assert stock.rows("SELECT count(*), sum(n), (SELECT count(*) FROM (DESCRIBE t)) FROM t") == [["12", "66", "13"]]


def test_large_loads_are_not_confused_by_the_hosts_caches(smew, stock):
    stock.rows("SET parquet_metadata_cache = true; SET cache_local_files = true")
    for n in (1, 2):
        smew.write("a.json.gz", gzip.compress(f'{{"n": {n}}}\n'.encode() * 130_000))
        stock.rows("CALL raw_ingest_file('t', 'a.json.gz')")
    assert stock.rows("SELECT n, count(*) FROM t GROUP BY 1 ORDER BY 1") == [["1", "130000"], ["2", "130000"]]


def test_it_shares_tables_with_the_program(smew, stock):
    smew.run("ingest", "-", "--table", "p", "--engine", "parquet", stdin='{"a": 1}')
    stock.rows("""CALL raw_ingest('p', '{"a": 2.5, "b": true}')""")
    assert stock.rows("FROM p") == [["1.0", None], ["2.5", "true"]]
    stock.restart()
    assert smew.rows("FROM p") == [[1, None], [2.5, True]]


@pytest.mark.parametrize("use", ["load", "async", "server"])
def test_closing_the_database_frees_it(smew, stock, use):
    if use == "server":
        stock.serve().insert("t", '{"a": 1}')
        assert stock.rows("CALL raw_serve_stop()") == [["true"]]
    else:
        stock.rows(f"SET smew_async_insert = {use == 'async'}; SET smew_async_busy_timeout_ms = 600000")
        stock.rows("""CALL raw_ingest('t', '{"a": 1}')""")
        assert stock.rows("CALL raw_flush()") == [["1", "1"] if use == "async" else ["0", "0"]]
    stock.rows("@close")
    assert not Path(f"{smew.db}.wal").exists()
    smew.run("ingest", "-", "--table", "t", stdin='{"a": 2}')
    assert smew.rows("FROM t") == [[1], [2]]


@pytest.mark.parametrize("end", [Stock.restart, Stock.kill])
def test_acknowledged_loads_outlive_the_process(stock, end):
    stock.rows("""CALL raw_ingest('t', '{"a": 1}')""")
    stock.rows("""CALL raw_ingest('t', '{"a": [2]}')""")
    stock.rows("SET smew_async_insert = true; SET smew_async_busy_timeout_ms = 600000")
    assert stock.rows("""SELECT rows FROM raw_ingest('t', '{"a": "three"}')""") == [["0"]]
    end(stock)
    assert any(Path(f"{stock.smew.db}.journal").glob("*")) == (end is Stock.kill)
    assert stock.rows("FROM t") == [["1"], ["[2]"], ['"three"']]


def test_a_load_does_not_wait_for_its_callers_own_writes(stock):
    stock.rows("""CALL raw_ingest('t', '{"a": 1}'); CREATE TABLE mine AS SELECT 1 AS n""")
    stock.rows("BEGIN; UPDATE mine SET n = 2; INSERT INTO mine VALUES (3)")
    stock.rows("""CALL raw_ingest('t', '{"a": [1]}')""")
    stock.rows("COMMIT")
    assert stock.rows("SELECT (SELECT count(*) FROM t), sum(n) FROM mine") == [["2", "5"]]


def test_a_read_only_database_reads_and_refuses_loads(smew):
    smew.run("ingest", "-", "--table", "t", stdin='{"a": 1}')
    done = in_python(
        smew,
        """c = duckdb.connect("test.duckdb", read_only=True, config=config)
c.load_extension(EXTENSION)
print(c.sql("FROM t UNION ALL FROM raw_records('2')").fetchall())
c.execute("CALL raw_ingest('t', '3')").fetchall()""",
    )
    assert done.stdout == "[(1,), (2,)]\n"
    assert "read-only" in done.stderr


@pytest.mark.parametrize("database", [None, ":memory:"])
def test_a_server_shares_the_hosts_tables_until_the_process_ends(smew, database):
    stock = Stock(smew, database)
    client = stock.serve()
    client.insert("t", json.dumps([{"user": {"name": "ann"}}, {"n": 2}]))
    assert stock.rows("FROM t") == [["ann", None], [None, "2"]]
    stock.rows("UPDATE t SET n = 7")
    assert client.rows("SELECT user.name, n FROM t") == [["ann", 7], [None, 7]]
    assert client.rows("""SELECT rows FROM raw_ingest('t', '{"n": 3}')""") == [[1]]
    assert Client(client.port, "wrong").query("FROM t").status == 401
    assert "already running" in stock.error("CALL raw_serve(port := 0)")
    stock.rows("@close")
    assert client.rows("SELECT count(*) FROM t") == [[3]]
    stock.restart()


def test_a_servers_clients_reach_no_file(smew, stock):
    smew.write("private.json", '{"a": 1}')
    client = stock.serve()
    stock.rows("CREATE MACRO m() AS 1")
    assert client.rows("SELECT m()") == [[1]]
    stock.rows("CREATE OR REPLACE MACRO m() AS (FROM raw_read('private.json'))")
    assert stock.rows("SELECT m()") == [["1"]]
    for sql in ("SELECT m()", "FROM raw_read('private.json')", "CALL raw_ingest_file('t', 'private.json')"):
        assert client.query(sql).status == 403, sql


def test_a_host_without_external_access_has_no_files_and_no_server(smew, stock):
    smew.write("a.json", "1")
    os.mkfifo(smew.folder / "pipe")
    assert "not a plain file" in stock.error("FROM raw_read('pipe')")
    stock.rows("SET enable_external_access = false")
    assert "disabled by configuration" in stock.error("FROM raw_read('a.json')")
    assert "enable_external_access" in stock.error("CALL raw_serve(port := 0)")
    assert stock.rows("SELECT rows FROM raw_ingest('t', '1')") == [["1"]]


def test_a_grpc_server_takes_spans_from_the_sdk(smew):
    done = in_python(
        smew,
        """from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
c = duckdb.connect(config=config)
c.load_extension(EXTENSION)
[(host, port, _)] = c.execute("CALL raw_serve_grpc(port := 0, token := 'secret')").fetchall()
exporter = OTLPSpanExporter(f"http://{host}:{port}", headers={"authorization": "Bearer secret"}, timeout=120)
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
provider.get_tracer("test").start_span("checkout").end()
provider.shutdown()
print(c.execute("SELECT name FROM otel_traces").fetchall(), c.execute("CALL raw_serve_grpc_stop()").fetchall())""",
        no_proxy="*",
    )
    assert (done.returncode, done.stdout) == (0, "[('checkout',)] [(True,)]\n"), done.stderr
