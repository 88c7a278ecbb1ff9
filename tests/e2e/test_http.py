"""The HTTP API's routes."""

import csv
import gzip
import http.client
import io
import json
import random
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families
from serving import raw_socket, read_to_end, wait_until

OWNERS = {"project": {"name": "default"}, "organization": {"name": "default"}}
FORMATS = ["application/json", "application/x-ndjson", "text/csv"]
FAILS_LATE = "SELECT CASE WHEN range < 400000 THEN range ELSE error('a \"late\"\nfault') END AS n FROM range(1000000)"


def refusal(reply, status):
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/json"), reply
    assert list(reply.json) == ["error", "message", "hint"] and reply.json["error"] == reply.json["message"]
    return reply.json["message"]


def parse(accept, body):
    """Reads a result as a strict client would."""
    if accept == "text/csv":
        return list(csv.DictReader(io.StringIO(body.decode(), newline=""), strict=True))
    return json.loads(body)["data"] if accept == "application/json" else list(map(json.loads, body.splitlines()))


def test_health_needs_no_token(server):
    reply = server.get("/health", token=None)
    assert (reply.status, reply.body, reply.headers["Content-Type"]) == (200, b'{"status":"ok"}', "application/json")
    assert server.request("HEAD", "/health", token=None).status == 200


def test_an_insert_can_be_queried_at_once_and_survives_a_kill(server, smew):
    assert server.insert("events", [{"id": 1, "user": {"name": "ada"}}, {"id": 2}]) == {"inserted": 2}
    assert server.rows("FROM events") == [[1, "ada"], [2, None]]
    server.kill()
    assert smew.rows("FROM events") == [[1, "ada"], [2, None]]


def test_a_body_is_read_alike_however_it_is_sent(server):
    lines = b'{"a":1}\n{"a":2}\n'
    zstd = subprocess.run(["zstd", "-c"], input=lines, capture_output=True, check=True).stdout
    ways = [
        (lines, {"Content-Type": "application/x-www-form-urlencoded"}),
        (b'\xef\xbb\xbf{"a":1}\r\n\r\n{"a":2}', {}),
        (b'[\n {"a": 1},\n {"a": 2}\n]', {"Content-Encoding": "identity"}),
        (iter([lines[:3], lines[3:]]), {}),
        (gzip.compress(lines), {"Content-Encoding": "gzip"}),
        (gzip.compress(lines[:8]) + gzip.compress(lines[8:]), {"Content-Encoding": "GZIP"}),
        (gzip.compress(lines), {}),
        (zstd, {"Content-Encoding": "zstd"}),
    ]
    for body, headers in ways:
        assert server.insert("t?database=ignored", body, headers=headers) == {"inserted": 2}
    assert server.rows("FROM t") == [[1], [2]] * len(ways)


def test_a_bad_body_stores_nothing_and_says_why(server):
    server.insert("t", {"a": 0})
    packed, zipped = gzip.compress(b'{"a":1}\n' * 1000), {"Content-Encoding": "gzip"}
    for path, body, headers, status, cause in [
        ("t", '{"a":1}\n{"a":\n', {}, 400, "parse error on line 2"),
        ("t", packed[:-9], zipped, 400, "damaged gzip"),
        ("t", '{"a":1}', zipped, 400, "marked as compressed"),
        ("t", gzip.compress(packed), zipped, 400, "compressed twice"),
        ("t", '{"a":1}', {"Content-Encoding": "br"}, 415, '"br" is not supported'),
        ("t?transform=nope", '{"a":1}', {}, 400, "unknown transform"),
        ("t?transform=firehose&explode=x", '{"a":1}', {}, 400, "either transform or explode"),
        ("t?ignore_errors=maybe", '{"a":1}', {}, 400, "true or false"),
        ("t?engine=paper", '{"a":1}', {}, 400, 'no engine "paper"'),
        ("t%00x", '{"a":1}', {}, 400, "must be UTF-8"),
        ("t%FF", '{"a":1}', {}, 400, "must be UTF-8"),
        ("_smew.rejects", '{"a":1}', {}, 400, "smew's own"),
    ]:
        assert cause in refusal(server.post(f"/v1/tables/{path}", body, headers=headers), status)
    assert server.insert("fresh", "") == {"inserted": 0}
    assert server.rows("FROM t") == [[0]]
    assert [table["name"] for table in server.get("/v1/tables").json["tables"]] == ["t"]


def test_ignore_errors_keeps_the_bad_lines_and_counts_them_in_a_header(server):
    reply = server.post("/v1/tables/t?ignore_errors=true", '{"a":1}\nnope\n{"a":2}\n')
    assert (reply.json, reply.headers["X-Smew-Rejected"]) == ({"inserted": 2}, "1")
    assert server.rows("SELECT line, decode(record) FROM _smew.rejects") == [[2, "nope"]]


def test_explode_and_transforms(server):
    assert server.query("SELECT raw_transform_define('mine', 'the items')").status == 200
    server.insert("t?explode=the+items", {"n": 1, "the items": [{"a": 1}]})
    server.insert("t?transform=MINE", {"n": 2, "the items": [{"a": 2}]})
    server.insert("t?transform=cloudtrail&explode=", {"n": 3, "Records": [{"a": 3}]})
    assert server.rows("SELECT a, n FROM t") == [[1, 1], [2, 2], [3, 3]]


def test_an_otlp_envelope_is_known_only_by_a_top_level_key(server):
    envelope = {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "a"}, {"name": "b"}]}]}]}
    assert server.insert("spans", envelope) == {"inserted": 2}
    assert server.rows("SELECT name FROM spans") == [["a"], ["b"]]
    server.insert("plain", {"note": '"resourceSpans"', "inner": {"resourceLogs": 1}})
    assert server.records("FROM plain") == [{"note": '"resourceSpans"', "inner.resourceLogs": 1}]


def test_the_engine_is_chosen_by_the_first_insert(server, smew):
    server.insert("t?engine=parquet", [{"n": n} for n in range(200_000)])
    server.insert("t", {"n": 0})
    parts = list(smew.folder.glob("test.duckdb.lake/t/*.parquet"))
    [table] = server.get("/v1/tables").json["tables"]
    assert parts and table["total_rows"] == 200_001
    assert table["total_bytes"] >= sum(part.stat().st_size for part in parts)
    assert server.get("/v1/tables/t").json["table"]["columns"] == [{"name": "n", "type": "Int64"}]
    assert "parquet" in refusal(server.post("/v1/tables/t?engine=duckdb", {"n": 1}), 400).lower()
    assert server.request("DELETE", "/v1/tables/t").status == 200
    assert server.get("/v1/tables").json["tables"] == []


def test_tables_are_listed_described_and_dropped(server):
    assert server.get("/v1/tables").json == {"tables": [], **OWNERS}
    assert server.query("CREATE SCHEMA old; CREATE VIEW v AS SELECT 1").status == 200
    server.insert("b", [{"n": n, "at": "2026-01-02T03:04:05", "tags": [1], "text": "x" * 1000} for n in range(50)])
    server.insert("old.a", {"n": 1})
    server.query("DELETE FROM b WHERE n < 10")
    b, a = server.get("/v1/tables").json["tables"]
    assert (b["name"], b["total_rows"], a["name"], a["total_rows"]) == ("b", 40, "old.a", 1)
    assert b["total_bytes"] > 1000 > a["total_bytes"] > 0
    assert abs(datetime.fromisoformat(b["created_at"]) - datetime.now(UTC)) < timedelta(minutes=10)
    types = {"n": "Int64", "at": "DateTime", "tags": "BIGINT[]", "text": "String"}
    columns = [{"name": name, "type": kind} for name, kind in types.items()]
    assert server.get("/v1/tables/b").json == {"table": {**b, "columns": columns}, **OWNERS}

    for name in "old.a", "old.a", "never":
        assert server.request("DELETE", f"/v1/tables/{name}").json == {"dropped": name}
    for name in "old.a", "_smew.rejects", "%FF":
        assert "not found" in refusal(server.get(f"/v1/tables/{name}"), 404)
    refusal(server.request("DELETE", "/v1/tables/_smew.rejects"), 400)
    refusal(server.request("DELETE", "/v1/tables/v"), 400)


def test_a_tables_name_stays_text(server):
    names = ['x"; DROP TABLE kept; --', "a/../b", "a+b c", "100%", "no.such.schema", "naïve\n"]
    server.insert("kept", {"n": 1})
    for name in names:
        server.insert(quote(name, safe="+"), {"n": 1})
        assert server.get(f"/v1/tables/{quote(name, safe='')}").json["table"]["total_rows"] == 1
    assert [table["name"] for table in server.get("/v1/tables").json["tables"]] == sorted([*names, "kept"])
    for name in names:
        assert server.request("DELETE", f"/v1/tables/{quote(name, safe='')}").json == {"dropped": name}
    assert [table["name"] for table in server.get("/v1/tables").json["tables"]] == ["kept"]


def test_the_ingest_prefix_places_bare_names(smew, serve):
    smew.run("sql", "CREATE SCHEMA raw")
    server = serve("--ingest-prefix", "raw")
    server.insert("t", {"n": 1})
    server.insert("main.t", [{"n": 2}, {"n": 3}])
    assert server.rows("FROM raw.t") == [[1]]
    assert server.get("/v1/tables/t").json["table"]["total_rows"] == 1
    assert [table["name"] for table in server.get("/v1/tables").json["tables"]] == ["main.t", "raw.t"]


def test_a_result_has_rawducks_types_and_spelling(server):
    columns = {
        "'a\"b'": ("String", 'a"b'),
        "-9007199254740993": ("Int64", -9007199254740993),
        "1": ("Int32", 1),
        "4000000000::UINTEGER": ("UInt32", 4000000000),
        "5::UBIGINT": ("UInt64", "5"),
        "sum(2::BIGINT)": ("HUGEINT", "2"),
        "1.50": ("DECIMAL(3,2)", "1.50"),
        "1e300": ("Float64", 1e300),
        "0.5::FLOAT": ("Float32", 0.5),
        "'nan'::DOUBLE": ("Float64", "NaN"),
        "true": ("Bool", True),
        "DATE '2024-01-15'": ("Date", "2024-01-15"),
        "TIMESTAMP '2024-01-15 10:30:00'": ("DateTime", "2024-01-15 10:30:00"),
        "TIMESTAMPTZ '2024-01-15 10:30:00+01'": ("DateTime", "2024-01-15 09:30:00+00"),
        "'{\"a\":1}'::JSON": ("Json", '{"a":1}'),
        "'\\xFF'::BLOB": ("Bytes", "\\xFF"),
        "[1::BIGINT]": ("BIGINT[]", "[1]"),
        "NULL::DOUBLE": ("Float64", None),
    }
    result = server.query("SELECT " + ", ".join(f"{sql} AS c{i}" for i, sql in enumerate(columns))).json
    assert list(result) == ["meta", "data", "rows", "statistics", "hints"]
    assert result["meta"] == [{"name": f"c{i}", "type": kind} for i, (kind, _) in enumerate(columns.values())]
    assert result["data"] == [{f"c{i}": value for i, (_, value) in enumerate(columns.values())}]
    assert (result["rows"], result["hints"]) == (1, [])
    twice = server.query("SELECT 1 AS a, 2 AS a").json
    assert [twice["data"][0][column["name"]] for column in twice["meta"]] == [1, 2]


def test_statistics_count_what_was_read(smew, serve):
    smew.run("sql", "CREATE TABLE t AS SELECT hash(range) AS n FROM range(300000)")
    server = serve()
    result = server.query("SELECT count(*) FROM t WHERE n % 2 = 0").json
    assert (result["rows"], result["statistics"]["rows_read"]) == (1, 300_000)
    assert result["statistics"]["bytes_read"] > 2_000_000 and 0 < result["statistics"]["elapsed"] < 120
    assert "Total Time" in str(server.query("EXPLAIN ANALYZE SELECT count(*) FROM t").json["data"])


def test_statements_that_write(server):
    created = server.query("CREATE TABLE t (n INT);").json
    assert (created["meta"], created["data"], created["rows"]) == ([], [], 0)
    counted = server.query("INSERT INTO t VALUES (1), (2)").json
    assert (counted["meta"], counted["data"]) == ([{"name": "Count", "type": "Int64"}], [{"Count": 2}])
    assert server.query("DELETE FROM t WHERE n = 2", headers={"Accept": "text/csv"}).body == b"Count\r\n1\r\n"
    assert server.rows("BEGIN; INSERT INTO t VALUES (3); COMMIT; FROM t -- the last gives the result") == [[1], [3]]
    assert "no COMMIT" in refusal(server.query("BEGIN; INSERT INTO t VALUES (4)"), 400)
    assert server.rows("FROM t") == [[1], [3]]


def test_requests_share_no_session(server):
    connection = server.connect()
    assert server.query("CREATE TEMP TABLE mine AS SELECT 1", connection=connection).status == 200
    assert server.query("SET TimeZone = 'Asia/Tokyo'", connection=connection).status == 200
    refusal(server.query("FROM mine", connection=connection), 400)
    zone = server.query("SELECT TIMESTAMPTZ '2026-01-01 00:00:00+00' AS t", connection=connection)
    assert zone.json["data"] == [{"t": "2026-01-01 00:00:00+00"}]


def test_a_bad_query_is_a_400_that_names_its_cause(server):
    for body, cause in [
        ("SELECT 1", "not valid JSON"),
        (b'{"sql":"\xff"}', "not valid JSON"),
        ('{"query":"SELECT 1"}', '"sql"'),
        ('{"sql":1}', '"sql"'),
        ('{"sql":" -- nothing"}', "no statement"),
        ('{"sql":"SELECT 1\\u0000"}', "NUL"),
        ('{"sql":"FROM missing"}', "missing"),
        ('{"sql":"SELEC 1"}', "SELEC"),
        ('{"sql":"SELECT 1 FORM t x"}', "syntax error"),
        (json.dumps({"sql": f"SELECT error('x{'é' * 2000}')"}), "éé"),
        (json.dumps({"sql": f"SELECT error('{'é' * 2000}')"}), "éé"),
    ]:
        assert cause in refusal(server.post("/v1/query", body), 400)
    assert server.post("/v1/query", '\ufeff{"sql":"SELECT 1 AS n"}\r\n').json["data"] == [{"n": 1}]


def test_accept_chooses_the_format(server):
    for accept, expected in {
        "*/*": "application/json",
        "text/html": "application/json",
        "Text/CSV; charset=utf-8": "text/csv",
        "text/csv;q=0": "application/json",
        "text/csv;q=0.5, application/json": "application/json",
        "application/json;q=0.2, application/x-ndjson;q=0.9": "application/x-ndjson",
    }.items():
        assert server.query("SELECT 1", headers={"Accept": accept}).headers.get_content_type() == expected
    assert server.query("SELECT '=1+1' AS a", headers={"Accept": "text/csv"}).body == b"a\r\n'=1+1\r\n"


@pytest.mark.parametrize("accept", FORMATS)
def test_results_of_any_size_arrive_whole_plain_or_compressed(server, accept):
    for count in 0, 100, 60_000:
        sql = f"SELECT range::VARCHAR AS n, md5(range::VARCHAR) AS m FROM range({count})"
        plain = server.query(sql, headers={"Accept": accept, "Accept-Encoding": "gzip;q=0"})
        packed = server.query(sql, headers={"Accept": accept, "Accept-Encoding": "br, gzip"})
        assert [row["n"] for row in parse(accept, plain.body)] == list(map(str, range(count)))
        assert (plain.headers["Transfer-Encoding"] == "chunked") == (count == 60_000)
        if count:
            assert packed.headers["Content-Encoding"] == "gzip"
            assert parse(accept, gzip.decompress(packed.body)) == parse(accept, plain.body)


@pytest.mark.parametrize("accept", FORMATS)
def test_a_failure_after_the_first_rows_never_looks_like_success(server, accept):
    with pytest.raises(http.client.IncompleteRead) as cut:
        server.query(FAILS_LATE, headers={"Accept": accept, "Accept-Encoding": "gzip"})
    reader = zlib.decompressobj(31)
    assert b"late" in reader.decompress(cut.value.partial).splitlines()[-1] and not reader.eof

    # HTTP/1.0, which proxies often speak, has no chunks: there the text alone has to show it.
    body = json.dumps({"sql": FAILS_LATE})
    head = f"POST /v1/query HTTP/1.0\r\nAuthorization: Bearer {server.token}\r\nAccept: {accept}\r\n"
    with raw_socket(server.port) as link:
        link.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        text = read_to_end(link).partition(b"\r\n\r\n")[2]
    assert text.splitlines()[-1].endswith(b"a 'late' fault")
    with pytest.raises((ValueError, csv.Error)):
        parse(accept, text)
    assert server.metric("requests_total", operation="query", outcome="ok") == 0


def test_other_paths_and_methods(server):
    assert "no route" in refusal(server.get("/v1/nothing"), 404)
    refusal(server.get("/v1/tables/a/b"), 404)
    wrong = server.request("PUT", "/v1/tables/t", "{}")
    assert refusal(wrong, 405) and wrong.headers["Allow"] == "POST, GET, DELETE"
    assert server.request("OPTIONS", "/anything", token=None).status == 204
    assert "smew token" in server.get("/v1/keys").json["hint"] and server.get("/v1/keys").status == 403


@pytest.mark.threads
def test_async_inserts_are_stored_soon_and_survive_a_kill_or_a_stop(serve):
    server = serve("--async")
    reply = server.post("/v1/tables/t", {"n": 1})
    assert (reply.status, reply.json) == (202, {"table": "t", "queued": True})
    refusal(server.post("/v1/tables/t", "{nope"), 400)
    wait_until(lambda: server.query("FROM t").json.get("rows") == 1, "the row")
    server.insert("t", {"n": 2})
    server.kill()
    server = serve("--async")
    server.insert("t", {"n": 3})
    server.insert("gone", {"n": 0})
    server.request("DELETE", "/v1/tables/gone")
    server.insert("t", {"n": 4})
    server.stop()
    server = serve()
    assert server.rows("FROM t") == [[1], [2], [3], [4]] and server.get("/v1/tables/gone").status == 404


@pytest.mark.threads
def test_concurrent_clients_add_columns_and_a_bad_request_fails_alone(server):
    def client(number):
        connection = server.connect()
        for n in range(10):
            server.insert("t", {"client": number, "n": n, f"c{number}": True}, connection=connection)
            refusal(server.post("/v1/tables/t", '{"client":-1}\n{', connection=connection), 400)
        mine = server.query(f"SELECT n FROM t WHERE c{number}", connection=connection)
        return [row["n"] for row in mine.json["data"]]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(client, range(16))) == [list(range(10))] * 16
    assert server.rows("SELECT count(*) FROM t") == [[160]]


def test_metrics_are_prometheus_text_and_count_what_happened(server):
    server.insert("t", [{"n": 1}, {"n": 2}])
    server.post("/v1/tables/t", "{")
    server.post("/v1/tables/t", "{}", token="wrong")
    wait_until(lambda: server.metric("request_duration_seconds_count", operation="insert") == 3, "the counts")
    families = {family.name: family for family in text_string_to_metric_families(server.get("/metrics").body.decode())}
    assert families["smew_request_duration_seconds"].type == "histogram"
    assert (families["smew_rows"].type, families["smew_rows"].samples[0].value) == ("counter", 2)
    for outcome in "ok", "invalid", "denied":
        assert server.metric("requests_total", listener="http", operation="insert", outcome=outcome) == 1
    assert server.metric("body_bytes") == 0


def test_garbled_requests_end_only_their_own_connection(server):
    rng = random.Random(5)
    body = gzip.compress(b'{"a":1}')
    sound = (
        f"POST /v1/tables/t%20x?explode=a.b&ignore_errors=1 HTTP/1.1\r\nHost: localhost\r\nAccept: text/csv;q=0.5\r\n"
        f"Authorization: Bearer {server.token}\r\nContent-Encoding: gzip\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body
    for _ in range(300):
        garbled = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(garbled))
            garbled[at : at + rng.randint(0, 4)] = rng.choice([b"", b"%", b"\0", b"\r\n", b"\xff", b"9" * 30, b";,="])
        with raw_socket(server.port) as link:
            link.sendall(garbled)
            link.shutdown(1)
            read_to_end(link)
    assert server.rows("SELECT 1") == [[1]]
    wait_until(lambda: server.metric("requests_in_flight") == server.metric("connections") == 1, "the others to end")
    assert server.metric("body_bytes") == 0 and not server.events("request")
