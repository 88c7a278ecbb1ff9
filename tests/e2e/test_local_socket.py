"""Commands work while a server holds the database, and give what they give without one."""

import gzip
import json
import os
import random
import re
import resource
import signal
import socket
import stat
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from harness import Smew
from screen import Screen
from serving import Server, wait_until

PIPE = subprocess.PIPE
ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(i) WHERE i % 7 = 9"
EVENTS = "".join(
    json.dumps(
        {"id": i, "at": f"2020-01-{i % 28 + 1:02}T03:04:05Z", "user": {"name": f"=é{i}", "tags": ["a", "b"][: i % 3]}}
        | ({"rare": i / 8} if i % 97 == 0 else {})
    )
    + "\n"
    for i in range(5000)
)
EVERY_TYPE = """
    SELECT true AS yes, -1::TINYINT AS tiny, 170141183460469231731687303715884105727 AS huge, 1::UHUGEINT AS uhuge,
        1.50 AS dec, 'nan'::DOUBLE AS nan, 2::FLOAT AS float, E'a,"b"\\n' || chr(0) || chr(27) AS text, '' AS empty,
        '=A1' AS formula, NULL AS nothing, '\\xFF'::BLOB AS blob, 'x'::ENUM ('x', 'y') AS label,
        DATE '2020-01-02' AS day,
        TIMESTAMPTZ '2020-01-02 03:04:05Z' AS instant, INTERVAL 3 DAY AS span, '{ "a" : [1] }'::JSON AS json,
        {'a': 1}::VARIANT AS variant, [1, NULL] AS list, [1, 2]::INT[2] AS array, {'k': [{'b': 'q"'}]} AS struct,
        MAP {'m': true} AS map, union_value(n := 1) AS one_of, 1 AS twice, 2 AS twice"""


def socket_of(smew):
    return smew.db.with_name(smew.db.name + ".sock")


def without_times(text):
    text = re.sub(r'"seconds":[\d.]+', "", text)
    return re.sub(r"[\d.,]+ (?:m?s\b|[kMG]?(?:B|bytes|rows)/s)", "TIME", text)


class Twins:
    """Two folders that are given the same files and commands. A server holds the second one's database."""

    def __init__(self, served):
        self.alone, self.served = Smew(served.folder / "alone"), served
        self.alone.folder.mkdir()

    def write(self, name, content):
        self.alone.write(name, content)
        self.served.write(name, content)

    def run(self, *args, **options):
        expected, found = self.alone.run(*args, **options), self.served.run(*args, **options)
        for stream in ("stdout", "stderr"):
            texts = [without_times(getattr(result, stream)) for result in (found, expected)]
            assert texts[0].split("\n") == texts[1].replace("/alone", "").split("\n")
        return found


@pytest.fixture
def twins(smew, server):
    pair = Twins(smew)
    pair.write("events.ndjson", EVENTS)
    assert "5,000 rows" in pair.run("ingest", "events.ndjson").stderr
    assert server.rows("SELECT count(*) FROM events") == [[5000]]
    return pair


@contextmanager
def running(smew, *args):
    with smew.start(*args, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def tell(process, statement):
    """Runs a statement that gives one line of NDJSON in a running `smew sql`."""
    process.stdin.write(statement.encode() + b";\n")
    process.stdin.flush()
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return list(json.loads(line).values())


def feed(process):
    """More than a pipe holds, so the server has read some of it when this returns."""
    process.stdin.write(EVENTS.encode() * 8)
    process.stdin.flush()


def processor_ticks(server):
    with open(f"/proc/{server.process.pid}/stat") as fields:
        return int(fields.read().split()[13])


def wait_for_work(server, since):
    wait_until(lambda: processor_ticks(server) > since + 30, "the query to run")


def test_sql_gives_the_same_in_every_format(twins):
    script = f"{EVERY_TYPE}; FROM events ORDER BY id; FROM events WHERE false"
    for options in (["table"], ["csv"], ["csv", "--verbatim"], ["json"], ["ndjson"]):
        assert "03:04:05" in twins.run("sql", script, "--format", *options).stdout


def test_settings_and_plans_are_the_same(twins):
    assert "12:04:05" in twins.run("sql", f"SET TimeZone = 'Asia/Tokyo'; {EVERY_TYPE}", "--format", "json").stdout
    assert "SUM" in twins.run("sql", "EXPLAIN SELECT sum(id) FROM events").stdout.upper()
    assert "user.name" in twins.run("sql", "SHOW TABLES; DESCRIBE events").stdout


def test_scripts_transactions_and_errors_are_the_same(twins):
    twins.write(
        "make.sql", "CREATE TABLE t (n INT);\nBEGIN; INSERT INTO t VALUES (1), (2); COMMIT;\nBEGIN; DELETE FROM t;"
    )
    assert "rolled back" in twins.run("sql", "--file", "make.sql").stderr
    assert (
        "line 3" in twins.run("sql", stdin="CREATE TEMP TABLE mine AS FROM t;\nFROM mine;\nFROM nope;", status=1).stderr
    )
    twins.run("sql", "SELECT error('late') FROM range(100000) WHERE range = 99999", status=1)
    twins.run("sql", "SELEC 1", status=1)
    twins.run("sql", "-- only a comment")
    twins.run("sql", """CALL raw_ingest('called', '{"a": {"b": 1}}'); SELECT a.b FROM called""")
    assert twins.served.rows("FROM t") == [[1], [2]]


def test_describe_and_export_are_the_same(twins):
    twins.run("ingest", "events.ndjson", "--table", "parts", "--engine", "parquet")
    twins.run("describe")
    twins.run("describe", "evnts", status=1)
    twins.run("export", "evnts", status=1)
    twins.run("export", "events", "-o", "no/folder.parquet", status=1)
    for table in ("events", "parts"):
        assert "user.name" in twins.run("describe", table, "--format", "json").stdout
        assert twins.run("export", table).stdout.count("\n") == 5000
        for name in ("out.csv", "out.parquet"):
            twins.run("export", table, "-o", name)
            assert (twins.served.folder / name).read_bytes() == (twins.alone.folder / name).read_bytes()
        assert twins.alone.rows("SELECT count(*) FROM '../out.parquet'") == [[5000]]


def test_ingest_takes_every_option_and_gives_the_same_receipt(twins):
    twins.write("a.json.gz", gzip.compress(b'{"n": 1, "deep": {"er": {"est": 1}}}\n{"n": oops}\n'))
    twins.write("b.json", '{"n": "two", "items": [{"i": 1}, {"i": 2}]}')
    twins.write("latin", '{"name": "é"}'.encode("latin-1"))
    twins.write("empty.json", "")
    twins.write("cut.gz", gzip.compress(EVENTS.encode())[:9000])
    twins.run("sql", "SELECT raw_transform_define('mine', 'items')")
    loads = [
        ["a.json.gz", "*.json", "-", "--max-depth", "2"],
        ["a.json.gz", "b.json", "-t", "kept", "--keep-types", "--max-columns", "2", "--json"],
        ["b.json", "-t", "odd name.x", "--explode", "items", "--type", "i=DOUBLE", "--type", "n=BIGINT"],
        ["b.json", "--transform", "mine", "--json"],
        ["latin", "--encoding", "ISO-8859-1"],
        ["events.ndjson", "--slice-size", "3KB", "--threads", "3", "--memory-limit", "200MB", "--json"],
        ["events.ndjson", "-t", "days", "--engine", "parquet", "--partition-by", "at"],
        ["-"],
    ]
    for arguments in loads:
        twins.run("ingest", *arguments, stdin='{"piped": true}')
    for arguments in (
        ["a.json.gz", "--strict"],
        ["b.json", "gone"],
        ["."],
        ["cut.gz"],
        ["b.json", "--transform", "no"],
    ):
        twins.run("ingest", *arguments, status=1)
    twins.run("ingest", "b.json", "--engine", "none", status=2)
    assert (
        "a.json.gz"
        in twins.run("sql", "SELECT table_name, source, line, reason FROM _smew.rejects ORDER BY ALL").stdout
    )
    twins.run("describe")
    twins.run("export", "a")


def test_maintain_gives_the_same_report(twins):
    twins.run("maintain")
    twins.run("ingest", "events.ndjson", "-t", "parts", "--engine", "parquet")
    twins.run("ingest", "-", "-t", "parts", stdin='{"id": -1, "new": 1}')
    assert "parts: " in twins.run("maintain").stderr
    assert "deleted 5,000 rows" in twins.run("maintain", "events", "--retain", "30d", "--time-column", "at").stderr
    twins.run("maintain", "nope", status=1)
    twins.run("maintain", "parts", "--retain", "1d", "--time-column", "nope", status=1)


@pytest.mark.threads
def test_loads_beside_each_other_get_their_own_receipts(smew, server):
    def load(n):
        server.insert("mixed", {"http": n})
        return json.loads(smew.run("ingest", "-", "-t", "mixed", "--json", stdin=json.dumps({f"c{n}": n})).stdout)

    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(load, range(16)))
    for n, receipt in enumerate(receipts):
        assert re.findall(r'"c\d+"', json.dumps(receipt)) == [f'"c{n}"']
    assert smew.rows("SELECT count(*), count(http) FROM mixed") == [[32, 16]]


def test_sql_on_files_is_refused_with_advice(smew, server):
    smew.write("a.csv", "n\n1\n")
    for statement in ("FROM read_csv('a.csv')", "COPY (SELECT 1) TO 'b.csv'"):
        refusal = smew.run("sql", statement, status=1).stderr
        assert "while a server holds the database, SQL may not" in refusal and "stop the server" in refusal
    assert not (smew.folder / "b.csv").exists()


def test_the_limits_on_idle_and_query_time_do_not_apply(smew, serve):
    server = serve("--idle-timeout", "1", "--query-timeout", "1")
    with running(smew, "sql", "--format", "ndjson") as idle, running(smew, "sql", ENDLESS) as busy:
        assert tell(idle, "CREATE TEMP TABLE t AS SELECT 7; FROM t") == [7]
        for _ in range(2):
            assert server.query(ENDLESS).status != 200
        assert tell(idle, "FROM t") == [7]
        assert busy.poll() is None


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_query_stops_with_its_command(smew, serve, how):
    server = serve("--max-connections", "1")
    before = processor_ticks(server)
    with running(smew, "sql", ENDLESS) as process:
        wait_for_work(server, before)
        assert "limit of 1 local" in smew.run("describe", status=1).stderr
        process.send_signal(how)
        assert process.wait(60) == (1 if how == signal.SIGINT else -how)
    wait_until(
        lambda: smew.start("describe", stdout=subprocess.DEVNULL).wait() == 0, "the query to give up its connection"
    )


def test_a_reader_that_leaves_early_is_no_failure(smew, server):
    with running(smew, "sql", "FROM range(1000000000000); SELECT 1", "--format", "csv") as process:
        assert process.stdout.readline() == b"range\r\n"
        process.stdout.close()
        assert process.wait(60) == 0


@pytest.mark.parametrize("victim", ["interrupted command", "killed command", "killed server", "stopped server"])
def test_a_load_that_is_cut_short_stores_nothing(smew, serve, victim):
    server = serve("--stop-timeout", "1")
    server.insert("events", {"id": -1})
    with running(smew, "ingest", "-", "-t", "events") as process:
        feed(process)
        actions = {
            "interrupted command": lambda: process.send_signal(signal.SIGINT),
            "killed command": process.kill,
            "killed server": server.kill,
            "stopped server": server.stop,
        }
        actions[victim]()
        assert process.wait(60) == (-9 if victim == "killed command" else 1)
        assert (b"server" in process.stderr.read()) == victim.endswith("server")
    server.stop()
    assert smew.records("FROM events") == [{"id": -1}]


def test_a_strict_load_fails_while_its_pipe_is_still_open(smew, server):
    with running(smew, "ingest", "-", "--strict", "--slice-size", "1KB") as process:
        process.stdin.write((EVENTS + "{oops}\n" + '{"id": 1}\n' * 300).encode())
        process.stdin.flush()
        assert process.wait(60) == 1
        assert b"line 5001" in process.stderr.read().replace(b",", b"")


def test_a_stop_waits_for_a_load_but_not_for_an_idle_session(smew, serve):
    server = serve("--stop-timeout", "600")
    with running(smew, "ingest", "-", "-t", "events") as load, running(smew, "sql", "--format", "ndjson") as idle:
        feed(load)
        assert tell(idle, "BEGIN; CREATE TABLE undone (n INT); SELECT 1") == [1]
        server.process.terminate()
        wait_until(lambda: not socket_of(smew).exists(), "the socket to go")
        assert b"40,000 rows" in load.communicate(timeout=60)[1]
        server.wait()
        assert b"rolled back" in idle.communicate(b"COMMIT;", timeout=60)[1]
    assert [table["table"] for table in json.loads(smew.run("describe", "--format", "json").stdout)] == ["events"]


def test_an_idle_session_does_not_hold_up_a_reopening(smew, server):
    server.insert("t", {"n": 1})
    with running(smew, "sql", "--format", "ndjson") as idle:
        assert tell(idle, "BEGIN; SELECT 1") == [1]
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, limits[1]))
        assert "File too large" in smew.run("sql", "CHECKPOINT", status=1).stderr
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        wait_until(lambda: server.events("database_reopened"), "the reopening")
        assert b"rolled back" in idle.communicate(b"COMMIT;", timeout=60)[1]
    assert smew.rows("FROM t") == [[1]]


def test_the_progress_bar_follows_the_server(smew, server):
    os.mkfifo(smew.folder / "slow")
    with Screen(smew, "ingest", "slow") as screen:
        with open(smew.folder / "slow", "w") as pipe:
            pipe.write(EVENTS * 8)
            pipe.flush()
            screen.until(" MB at ")
        assert "40,000 rows" in screen.finish()


def test_the_shell_completes_cancels_and_outlives_the_server(smew, server):
    server.insert("visits", [{"browser_name": n} for n in range(5000)])
    with Screen(smew, "sql") as shell:

        def enter(keys, until):
            shell.type(keys)
            return shell.until(until)

        shell.until("smew> ")
        enter("FROM visi\t", "ts")
        assert "5,000 rows" in enter(";\r", "smew> ")
        enter("CREATE TEMP TABLE mine AS SELECT 6 * 7 AS n;\r", "smew> ")
        before = processor_ticks(server)
        shell.type(ENDLESS + ";\r")
        wait_for_work(server, before)
        assert "interrupted" in enter("\x03", "smew> ").lower()
        assert "42" in enter("FROM mine;\r", "smew> ")

        enter("BEGIN;\r", "smew*> ")
        server.stop()
        for _ in range(2):
            assert "ROLLBACK starts" in enter("DELETE FROM visits;\r", "smew*> ")
        enter("ROLLBACK;\r", "smew> ")
        assert "5000" in enter("SELECT count(*) FROM visits;\r", "smew> ")


def test_a_shell_that_serves_has_the_socket_until_its_last_server_stops(smew):
    with running(smew, "sql", "--format", "ndjson") as shell:
        tell(shell, "CALL raw_serve(port := 0, no_auth := true)")
        tell(shell, "CALL raw_serve_grpc(port := 0, no_auth := true)")
        smew.run("ingest", "-", "-t", "t", stdin='{"n": 1}')
        assert tell(shell, "FROM t") == [1]
        assert tell(shell, "CALL raw_serve_stop()") == [True]
        assert smew.rows("FROM t") == [[1]]
        smew.run("export", "t", "-o", "t.parquet")
        assert tell(shell, "FROM 't.parquet'") == [1]
        assert tell(shell, "CALL raw_serve_grpc_stop()") == [True]
        assert not socket_of(smew).exists()
        for command in (["sql", "FROM t"], ["describe"], ["ingest", "-"], ["export", "t"], ["maintain"]):
            assert re.search(rf"smew \(PID {shell.pid}\)", smew.run(*command, status=1).stderr)


def test_the_socket_is_private_and_a_stale_one_is_replaced(smew, serve):
    first = serve(umask=0)
    first.insert("t", {"n": 1})
    assert socket_of(smew).stat().st_mode == stat.S_IFSOCK | 0o600
    first.kill()
    assert socket_of(smew).exists() and smew.rows("FROM t") == [[1]]
    second = serve()
    assert "PID" in smew.run("serve", "--http", "0", status=1).stderr
    assert smew.rows("FROM t") == [[1]]
    second.stop()
    assert not list(smew.folder.glob("*.sock")) + list(smew.folder.glob(".smew-*"))


def test_a_file_in_the_way_is_left_alone(smew, serve):
    socket_of(smew).write_text("mine")
    server = serve()
    assert "in the way" in server.events("no_local_socket")[0]["error"]
    assert f"PID {server.process.pid}" in smew.run("describe", status=1).stderr
    server.stop()
    assert socket_of(smew).read_text() == "mine"


def test_long_paths_and_links_lead_to_the_server(smew, serve):
    folder = smew.folder / ("f" * 200)
    folder.mkdir()
    database = folder / ("d" * 200)
    serve("--db", database).insert("t", {"n": 1})
    smew.db.symlink_to(database)
    (smew.folder / "near").symlink_to(folder)
    for path in (database, smew.db, f"near/{database.name}"):
        assert smew.run("--db", path, "export", "t").stdout == '{"n":1}\n'


def test_a_server_whose_file_was_replaced_gets_no_more_loads(smew, server):
    smew.run("--db", "other", "ingest", "-", "-t", "t", stdin='{"n": 1}')
    (smew.folder / "other").replace(smew.db)
    smew.run("ingest", "-", "-t", "t", stdin='{"n": 2}')
    assert smew.rows("FROM t") == [[1], [2]]
    assert server.query("FROM t").status != 200
    successor = Server(smew)
    try:
        server.stop()
        assert socket_of(smew).exists()
    finally:
        successor.kill()


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def text(value):
    return number(len(value)) + value + b"\0"


def message(kind, fields=b""):
    return struct.pack("=cQ", kind, len(fields)) + fields


@pytest.fixture
def unix_socket(smew, monkeypatch):
    """Makes sockets, in the database's folder so that their addresses are short."""
    monkeypatch.chdir(smew.folder)

    def make():
        made = socket.socket(socket.AF_UNIX)
        made.settimeout(60)
        return closing(made)

    return make


def test_another_build_is_refused_by_name(smew, unix_socket):
    smew.run("sql", "CREATE TABLE t (n INT)")
    file = smew.db.stat()
    with unix_socket() as listener:
        listener.bind(socket_of(smew).name)
        listener.listen()
        with running(smew, "describe") as process, closing(listener.accept()[0]) as peer:
            peer.sendall(message(b"G", text(b"smew 9.9.9") + number(file.st_dev) + number(file.st_ino)))
            assert process.wait(60) == 1
            assert re.search(rb"is smew 9\.9\.9, and this is smew \d", process.stderr.read())


def test_damaged_requests_cost_only_their_connection(smew, server, unix_socket):
    chance = random.Random(5)
    words = [b"ingest", b"maintain", b"sql", b"table", b"t", b"threads", b"strict", b"", b"", b"1"]
    for _ in range(60):
        job = b"".join(text(word) for word in chance.choices(words, k=chance.randrange(7)))
        bodies = [job, job[:-1], chance.randbytes(9), b"FROM range(5000)"]
        sent = b"".join(message(bytes([kind]), chance.choice(bodies)) for kind in chance.choices(b"JJJQNSFXCIB?", k=4))
        with unix_socket() as link:
            link.connect(socket_of(smew).name)
            link.sendall(sent + b"Q" + b"\xff" * 8)
            link.shutdown(socket.SHUT_WR)
            assert link.recv(1) == b"G"
    assert smew.rows("SELECT 1") == [[1]]
