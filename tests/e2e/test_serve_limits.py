"""The server's limits, its stop, its upkeep, and the servers that the shell starts."""

import gzip
import http.client
import json
import os
import resource
import select
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import ENDLESS, TOKEN, Client, raw_socket, read_to_end, wait_until

pytestmark = pytest.mark.threads


def padded(size):
    return b'{"n":1}'.ljust(size)


def begin_upload(server, size, sent, extra=""):
    link = raw_socket(server.port)
    head = f"POST /v1/tables/t HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    link.sendall(f"{head}{extra}Content-Length: {size}\r\n\r\n".encode() + padded(size if sent else 0)[:sent])
    return link


def begin_query(server, sql):
    connection = server.connect()
    server.send(connection, "POST", "/v1/query", {"sql": sql})
    return connection


def await_requests(server, count, used=None):
    """The request for the metrics is not counted. A request stays in flight a little past its reply, and only the
    next one on its connection is sure to come later. So the polls share one: `used`, if a test has had replies."""
    polls = used or server.connect()
    wait_until(lambda: server.metric("requests_in_flight", polls) == count + 1, f"{count} requests in flight")


def test_a_body_is_limited_as_sent_and_after_decompression(serve):
    server = serve("--max-body", "1000000B")
    ways = [lambda body: body, lambda body: iter([body[:9], body[9:]]), gzip.compress]
    for way in ways:
        assert server.insert("t", way(padded(1_000_000))) == {"inserted": 1}
        for size in 1_000_001, 30_000_000:
            reply = server.post("/v1/tables/t", way(padded(size)))
            assert reply.status == 413 and "limit of 1000000 bytes" in reply.json["message"]
    for extra in "", "Expect: 100-continue\r\n":
        with begin_upload(server, 10**12, 0, extra) as link:
            assert link.recv(12) == b"HTTP/1.1 413"
    assert server.request("GET", "/health", b"x", token=None).status == 413
    assert server.rows("SELECT count(*) FROM t") == [[len(ways)]] and server.metric("body_bytes") == 0


def test_a_query_has_a_smaller_body(server):
    assert server.post("/v1/query", b'{"sql":"SELECT 1"}'.ljust(16 << 20)).status == 200
    assert server.post("/v1/query", b'{"sql":"SELECT 1"}'.ljust((16 << 20) + 1)).status == 413


def test_operands_that_would_be_copied_without_bound_are_refused(server):
    def nested(form, depth):
        sql = "n"
        for _ in range(depth):
            sql = form.format(sql)
        return f"SELECT {sql} FROM range(1, 2) r(n)"

    for form in (
        "({} BETWEEN 1 AND 2)::INT",
        "({} IN (1, n))::INT",
        "nullif({}, 2)",
        "CASE {} WHEN 1 THEN 1 WHEN 2 THEN 2 END",
    ):
        assert server.rows(nested(form, 4)) == [[1]]
        assert "copied over 1024 times" in server.query(nested(form, 11)).json["message"]
    assert server.rows(nested("CASE WHEN n BETWEEN 2 AND 3 THEN 0 ELSE {} END", 30)) == [[1]]


def test_bodies_share_a_budget_and_one_alone_always_fits(serve):
    server = serve("--max-body-memory", "100000B")
    with begin_upload(server, 200_000, 90_000):
        wait_until(lambda: server.metric("body_bytes") == 90_000, "the first body")
        for body in padded(20_000), gzip.compress(padded(20_000)):
            reply = server.post("/v1/tables/t", body)
            assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
        server.insert("t", padded(10_000))
    wait_until(lambda: server.metric("body_bytes") == 0, "the first body to be dropped")
    server.insert("t", gzip.compress(padded(1_000_000)))
    assert server.rows("SELECT count(*) FROM t") == [[2]]


def test_a_full_queue_is_a_429_and_stores_nothing(serve):
    server = serve("--async", "--max-queue", "1000B")
    statuses = []
    while 429 not in statuses:
        reply = server.post("/v1/tables/t", padded(600))
        statuses.append(reply.status)
        assert len(statuses) < 1000
    assert reply.headers["Retry-After"] == "1" and "queue" in reply.json["message"]
    assert server.rows("CALL raw_flush(); SELECT count(*) FROM t") == [[statuses.count(202)]]
    server.insert("t", padded(600))


def test_connections_past_the_limit_are_closed_until_one_ends(serve):
    server = serve("--max-connections", "3")
    held = [server.connect() for _ in range(3)]
    for connection in held:
        assert server.get("/v1/tables", connection=connection).status == 200
    with pytest.raises(ConnectionError):
        server.get("/health")
    assert b'smew_refused_connections_total{listener="http"} 1\n' in server.get("/metrics", connection=held[0]).body
    held.pop().close()
    wait_until(
        lambda: b'smew_connections{listener="http"} 2' in server.get("/metrics", connection=held[0]).body, "room"
    )
    assert server.get("/health").status == 200


def test_idle_and_trickling_connections_are_closed(serve):
    server = serve("--idle-timeout", "1")
    used = server.connect()
    server.get("/v1/tables", connection=used)
    unread = begin_query(server, "FROM range(10_000_000_000)")
    with raw_socket(server.port) as silent, begin_upload(server, 100, 10) as stalled, raw_socket(server.port) as slow:
        slow.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
        wait_until(lambda: select.select([slow], [], [], 0.1)[0] or not slow.send(b"x"), "the server to hang up")
        assert [read_to_end(link) for link in (slow, silent, stalled, used.sock)] == [b""] * 4
    await_requests(server, 0)
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        unread.getresponse().read()


def test_a_slow_query_is_not_idle_but_stops_at_its_time_limit(serve):
    server = serve("--idle-timeout", "1", "--query-timeout", "3")
    early = begin_query(server, ENDLESS)
    late = "SELECT range FROM range(10_000_000_000_000) WHERE range < 900000 OR hash(range) = 1"
    with pytest.raises(http.client.IncompleteRead) as cut:
        server.query(late)
    assert b"time limit" in cut.value.partial.splitlines()[-1]
    response = early.getresponse()
    assert response.status == 408 and "time limit" in json.load(response)["message"]


@pytest.mark.parametrize("sql", [ENDLESS, "FROM range(10_000_000_000_000)", f"CREATE TABLE t AS {ENDLESS}"])
def test_a_query_stops_when_its_client_goes_away(server, sql):
    connection = begin_query(server, sql)
    await_requests(server, 1)
    connection.close()
    await_requests(server, 0)
    assert server.metric("requests_total", operation="query", outcome="cancelled") == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_finishes_what_has_begun_and_takes_nothing_new(serve, smew, stop):
    def refuses_new_clients():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", server.ports["http"])) != 0

    server = serve()
    idle = server.connect()
    server.get("/health", connection=idle)
    with begin_upload(server, 100, 50) as upload:
        await_requests(server, 1, idle)
        server.process.send_signal(stop)
        wait_until(refuses_new_clients, "the stop")
        assert server.get("/health", connection=idle).status == 503
        upload.sendall(b" " * 50)
        assert read_to_end(upload).endswith(b'{"inserted":1}')
    server.wait()
    assert server.events("stopped") and not (smew.folder / "test.duckdb.wal").exists()
    assert smew.rows("FROM t") == [[1]]


def test_a_stop_interrupts_a_query_that_outlasts_its_patience(serve):
    server = serve("--stop-timeout", "1")
    endless, unread = begin_query(server, ENDLESS), begin_query(server, "FROM range(10_000_000_000)")
    await_requests(server, 2)
    server.stop()
    response = endless.getresponse()
    assert (response.status, json.load(response)["message"]) == (503, "the server is stopping")
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        unread.getresponse().read()


def test_a_stop_under_load_stores_exactly_what_was_acknowledged(server, smew):
    def client(number):
        connection, stored = server.connect(), []
        try:
            while server.post("/v1/tables/t", {"c": number, "n": len(stored)}, connection=connection).status == 200:
                stored.append([number, len(stored)])
        except ConnectionError:
            pass
        return stored

    with ThreadPoolExecutor(8) as pool:
        clients = pool.map(client, range(8))
        try:
            wait_until(lambda: server.metric("rows_total") > 100, "some rows")
        finally:
            server.stop()
        assert smew.rows("FROM t ORDER BY ALL") == [row for stored in clients for row in stored]


def test_a_full_disk_is_a_503_and_a_fatal_error_reopens_the_database(server, smew):
    used = server.connect()
    server.insert("t", {"n": 1}, connection=used)
    unread = begin_query(server, "FROM range(10_000_000_000)")
    await_requests(server, 1, used)
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, limits[1]))
    reply = server.post("/v1/tables/t", {"n": 2, "noise": os.urandom(100_000).hex()})
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert "File too large" in wait_until(lambda: server.events("request"), "the log")[0]["error"]
    server.insert("t", {"n": 3})

    assert server.query("CHECKPOINT").status == 503  # after which DuckDB refuses everything
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: server.events("database_reopened"), "the reopening")
    assert server.events("database_failed") and server.metric("reopenings_total") == 1
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        unread.getresponse().read()
    server.insert("t", {"n": 4})
    assert server.rows("FROM t") == [[1], [3], [4]]
    assert server.rows("SELECT value FROM duckdb_settings() WHERE name = 'lock_configuration'") == [["true"]]


def test_tables_are_maintained_in_the_background(serve, smew):
    smew.run("ingest", smew.write("t.json", '{"at":"2999-01-01T00:00:00"}'), "--engine", "parquet")
    smew.run("maintain", "t", "--retain", "30d", "--time-column", "at")
    server = serve("--maintain-every", "1")
    server.insert("t", {"at": "2001-01-01T00:00:00"})
    [done] = wait_until(lambda: server.events("maintained"), "maintenance")[:1]
    assert (done["table"], done["expired_rows"]) == ("t", 1)
    assert server.rows('SELECT year("at") FROM t') == [[2999]]


class Shell:
    """`smew sql`, which runs each statement as it arrives on a pipe."""

    def __init__(self, smew):
        pipe = subprocess.PIPE
        self.process = smew.start("sql", "--format", "ndjson", stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def ask(self, sql):
        self.process.stdin.write(sql + ";\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline() or pytest.fail(self.process.stderr.read()))


@pytest.fixture
def shell(smew):
    running = Shell(smew)
    yield running
    running.process.kill()
    running.process.communicate()


def test_the_shell_starts_and_stops_servers_on_its_own_database(shell, smew):
    assert shell.ask("CALL raw_serve_stop()") == {"stopped": False}
    started = shell.ask(f"CALL raw_serve(port := 0, token := '{TOKEN}')")
    assert started == {"host": "127.0.0.1", "port": started["port"], "auth": True}
    client = Client(started["port"], TOKEN)
    client.insert("t", {"n": 1})
    assert client.get("/v1/tables", token=None).status == 401
    assert shell.ask("FROM t") == {"n": 1}

    file = smew.write("mine.json", '{"n":2}')
    assert shell.ask(f"FROM '{file}'") == {"n": 2}
    assert client.query(f"FROM '{file}'").status == client.query("CALL raw_serve_stop()").status == 403

    with raw_socket(shell.ask("CALL raw_serve_grpc(port := 0)")["port"]) as link:
        assert link.recv(9)[3] == 4  # HTTP/2's SETTINGS
    for name in "raw_serve_stop", "raw_serve_grpc_stop":
        assert [shell.ask(f"CALL {name}()")["stopped"] for _ in range(2)] == [True, False]

    started = shell.ask("CREATE SCHEMA s; CALL raw_serve(port := 0, async := true, ingest_prefix := 's')")
    client = Client(started["port"], (smew.folder / "test.duckdb.token").read_text().strip())
    assert client.get("/v1/tables", token=None).status == 401
    assert client.insert("t", {"n": 3}) == {"table": "t", "queued": True}
    assert "HTTP server stopped" in shell.process.communicate()[1] and shell.process.returncode == 0
    assert smew.rows("FROM s.t") == [[3]]


def test_raw_serve_refuses_what_it_cannot_do(smew):
    for sql, cause in [
        ("CALL raw_serve(port := 0); CALL raw_serve(port := 0)", "already running"),
        ("CALL raw_serve(port := 70000)", "from 0 to 65535"),
        ("CALL raw_serve(host := '0.0.0.0', port := 0, no_auth := true)", "only on loopback"),
        ("CREATE VIEW v AS FROM raw_serve(port := 0); FROM v", "did not run"),
    ]:
        assert cause in smew.run("sql", sql, status=1).stderr
    assert smew.rows("SELECT typeof(port), auth FROM raw_serve(port := 0, no_auth := true)") == [["INTEGER", False]]


def test_background_maintenance_merges_parts_and_deletes_the_old_ones(serve, smew):
    for _ in range(2):
        smew.run("ingest", "-", "--table", "t", "--engine", "parquet", stdin='{"id":1}\n' * 9000)
    smew.run("ingest", "-", "--table", "t", stdin='{"id":1}')
    server = serve("--maintain-every", "1")
    wait_until(lambda: server.events("maintained"), "maintenance")
    lake = smew.folder / "test.duckdb.lake"
    wait_until(lambda: [path.suffix for path in sorted(lake.rglob("*"))] == ["", ".parquet"], "one part")
    assert server.events("maintenance_failed") == []
    assert smew.rows("SELECT sum(id)::BIGINT FROM t") == [[18001]]


def test_a_new_database_whose_log_is_removed_keeps_its_rows_at_a_stop(smew, serve):
    server = serve()
    server.insert("t", '{"a": 1}')
    smew.db.with_suffix(".duckdb.wal").unlink()
    server.stop()
    assert smew.rows("FROM t") == [[1]]
