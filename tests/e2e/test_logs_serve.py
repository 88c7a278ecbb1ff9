"""The log lake in a server: OTLP, the routes, tenants and their tokens."""

import base64
import contextlib
import http.client
import json
import math
import random
from concurrent.futures import ThreadPoolExecutor

import grpc
import otlp_model as model
import psycopg
import pymysql
import pytest
from log_lake import NOON, Logs, export, send, text_record
from serving import TOKEN, wait_until

REPORTS = "templates", "search", "drift", "cat", "stats"


@pytest.fixture
def logs(smew):
    return Logs(smew)


@pytest.fixture
def server(serve):
    return serve("--log-lake", listeners=("http", "grpc"))


def call(server, request, tenant=None, token=TOKEN, signal="logs", service="logs.v1.Logs"):
    """Exports over gRPC, and gives the status."""
    metadata = [("authorization", f"Bearer {token}"), *([("x-scope-orgid", tenant)] if tenant else [])]
    with grpc.insecure_channel(f"127.0.0.1:{server.ports['grpc']}", [("grpc.enable_http_proxy", 0)]) as channel:
        method = channel.unary_unary(f"/opentelemetry.proto.collector.{service}Service/Export")
        return method.future(model.to_protobuf(random.Random(1), signal, request), metadata=metadata).code()


def get(server, report, tenant=None, **options):
    reply = server.get(f"/v1/logs/{report}", headers={"X-Scope-OrgID": tenant} if tenant else {}, **options)
    assert reply.status == 200, reply
    return reply.body if report == "cat" else reply.json


def canonical(value):
    """An AnyValue of the model, as the files must spell it."""
    for kind, inner in value.items():
        if kind == "intValue":
            return f'{{"intValue":"{inner}"}}'
        if kind == "doubleValue":
            names = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"', "-0.0": "-0.0"}
            return f'{{"doubleValue":{names.get(repr(inner), repr(inner).removesuffix(".0"))}}}'
        if kind == "arrayValue":
            return f'{{"arrayValue":{{"values":[{",".join(map(canonical, inner.get("values", [])))}]}}}}'
        if kind == "kvlistValue":
            return f'{{"kvlistValue":{{"values":{canonical_pairs(inner.get("values", []))}}}}}'
        text = base64.b64encode(inner).decode() if kind == "bytesValue" else inner
        return json.dumps({kind: text}, ensure_ascii=False, separators=(",", ":"))
    return "{}"


def canonical_pairs(pairs):
    spelt = (f'{{"key":{json.dumps(p["key"], ensure_ascii=False)},"value":{canonical(p["value"])}}}' for p in pairs)
    return f"[{','.join(spelt)}]"


def test_values_have_the_same_canonical_json_on_every_transport(server):
    generator = model.Generator(random.Random(5), wild=True)
    values = [{"doubleValue": x} for x in (math.nan, -math.inf, -0.0, 5.0, 0.25)] + [{"bytesValue": b"\1\2"}]
    values += [generator.any_value(None, 0) for _ in range(150)]
    records = [{"body": {"arrayValue": {"values": [value]}}, "attributes": generator.pairs(0)} for value in values]
    request = export(*records)
    assert send(server, request, "protobuf").status == send(server, request, "json", "json").status == 200
    assert call(server, request, "grpc") == grpc.StatusCode.OK
    for tenant in ("protobuf", "json", "grpc"):
        found = server.rows(
            f"SELECT line, attributes::VARCHAR FROM logs WHERE tenant_id = '{tenant}' ORDER BY record_number"
        )
        assert found == [[canonical(r["body"]), canonical_pairs(r["attributes"])] for r in records]
    assert server.query("FROM otel_logs").status == 400


def test_templates_differ_by_severity_scope_and_event_name(server):
    def ids(*records, **envelope):
        assert send(server, export(*records, **envelope)).status == 200
        return [row["template_id"] for row in get(server, "cat?format=json")][-len(records) :]

    line, structured = text_record("cache was cleared"), {"body": {"intValue": 1}}
    assert ids(line, {**line, "severityNumber": 9}, line) == [1, 2, 1]
    assert ids(line, scope={"name": "db"}) == [3]
    assert ids(structured, {"body": {"boolValue": True}}, {**structured, "eventName": "e"}, {}) == [4, 4, 5, 0]


def test_a_time_past_the_limit_is_refused_by_record_and_field(server):
    last = text_record("the last moment", timeUnixNano=2**63 - 1)
    reply = send(server, export(text_record("x", timeUnixNano=2**63)), encoding="json")
    assert (reply.status, reply.json["error"]) == (400, "log record 1: timeUnixNano is above 2^63 - 1")
    partial = send(server, export(last, text_record("x", observedTimeUnixNano=2**63)), encoding="json").json
    assert partial["partialSuccess"]["rejectedLogRecords"] == "1"
    assert "log record 2: observedTimeUnixNano is above" in partial["partialSuccess"]["errorMessage"]
    assert [row["time_unix_nano"] for row in get(server, "search?since=2262-01-01")] == [2**63 - 1]


def test_rejected_and_mended_records_are_kept_as_sent_until_they_expire(smew, server):
    faulty = [{"flags": []}, text_record("late", timeUnixNano=str(2**63)), text_record("odd", severityNumber=99)]
    assert server.post("/v1/logs", export(text_record("good"), *faulty), headers={"X-Scope-OrgID": "a"}).status == 200
    assert send(server, export(text_record("good"), text_record("binary", timeUnixNano=2**63))).status == 200
    kept = "SELECT source, line, stored, record FROM _smew.rejects WHERE table_name = 'logs' ORDER BY ALL"
    *texts, binary = server.rows(kept)
    assert texts == [["a", i + 2, i == 2, json.dumps(r).replace('"', "\\x22")] for i, r in enumerate(faulty)]
    assert binary[:3] == ["default", 2, False] and "binary" in binary[3]
    server.stop()
    smew.run("sql", "UPDATE _smew.rejects SET loaded_at = '2020-01-01' WHERE source = 'a'")
    smew.run("maintain", "logs", "--retain", "1d")
    assert smew.rows("SELECT source FROM _smew.rejects") == [["default"]]


def test_odd_records_lose_nothing_and_bad_requests_store_nothing(server):
    odd = text_record("odd", traceId=b"\1\2\3\4\5", severityNumber=99)
    assert "mended and stored" in send(server, export(odd), encoding="json").json["partialSuccess"]["errorMessage"]
    assert get(server, "search")[0]["attributes"] == [
        {"key": "smew.trace_id", "value": {"stringValue": "0102030405"}},
        {"key": "smew.severity_number", "value": {"intValue": "99"}},
    ]
    protobuf = {"Content-Type": "application/x-protobuf"}
    raw = model.delimited(1, model.delimited(2, model.delimited(2, model.delimited(5, model.delimited(1, b"a\xffb")))))
    assert server.post("/v1/logs", raw, headers=protobuf).body == b""
    whole = json.dumps(export(text_record("lost")))
    repeated = export(*[{}] * 20_000, resource={"attributes": [{"key": "k", "value": {"stringValue": "v" * 50_000}}]})
    for body, headers in [(raw + raw[:-1], protobuf), (whole[:-2], {}), (whole + "junk", {}), ('{"a":1}', {})]:
        assert server.post("/v1/logs", body, headers=headers).status == 400
    assert b"256 bytes for each byte" in send(server, repeated).body
    assert send(server, export(text_record("x")), "t" * 81).status == 400
    assert call(server, export(text_record("x")), "t" * 200) == grpc.StatusCode.INVALID_ARGUMENT
    assert server.post("/v1/logs", "{}").status == 200
    assert get(server, "cat") == b"odd\na\xffb\n"


def test_the_routes_and_the_commands_agree_beside_a_server(smew, logs, server):
    logs.ingest([f"2026-01-01T12:00:{i % 60:02}Z WARN queue has {i} items" for i in range(20_000)])
    assert server.post("/v1/logs/lines", b"2026-01-01T12:30:00Z disk is full\r\nno ending").json["inserted"] == 2
    assert send(server, export(text_record("a b", timeUnixNano=NOON + 1, severityText="Loud"))).status == 200
    assert server.query("CREATE MACRO smew_log_line(a, b, c, d, e, f, g) AS 'forged'::BLOB").status == 200
    for report in ("templates", "search", "drift", "stats"):
        assert get(server, report) == logs.read(report) != []
    assert get(server, "cat") == logs.cat()
    assert logs.cat().endswith(b"19999 items\n2026-01-01T12:30:00Z disk is full\r\nno endinga b\n")
    assert smew.run("logs", "search", "a b").stdout == "2026-01-01T12:00:00.000000001Z Loud a b\n"
    assert get(server, "search?text=HAS+17+&ignore_case&count=true&severity=warn") == [{"count": 1}]
    assert server.get("/v1/logs/search?limit=2", headers={"Accept": "application/x-ndjson"}).body.count(b"\n") == 2
    assert get(server, "templates", "nobody") == []
    for query in ("tenant=a", "from=/etc", "sinse=1h", "text=%00", "limit=0", "format=text", "count=maybe"):
        assert server.get(f"/v1/logs/search?{query}").status == 400, query
    assert logs.read("check")[0]["lines"] == 20_003
    everything = logs.cat()
    server.stop()
    assert logs.cat("--from", logs.folder) == everything


@pytest.mark.threads
def test_large_answers_keep_their_order_across_files_and_staged_rows(logs, server):
    def lines(word, hours, count):
        return [f"2026-01-01T{hour:02}:{i % 59:02}:00Z {word} {i}" for hour in hours for i in range(count)]

    loads = [lines("staged", range(7), 2), lines("filed", (1, 3, 2), 110_000), lines("staged", range(7), 3)]
    loads += [lines("filed", (5,), 10), lines("staged", (0, 6), 1)]
    for load in loads:
        logs.ingest(load) if "filed" in load[0] else server.post("/v1/logs/lines", "\n".join(load) + "\n")
    arrived = sum(loads, [])
    by_time = sorted(arrived, key=lambda line: line[:20])

    def search(*options):
        return logs.smew.run("logs", "search", *options).stdout.splitlines()

    assert logs.cat().decode().splitlines() == arrived
    assert search("--limit", "110100") == by_time[:110_100]
    assert search("--newest-first", "--limit", "30") == by_time[::-1][:30]
    window = "--since", "2026-01-01T01:01", "--until", "2026-01-01T05:01"
    wanted = [line for line in by_time if "01:01" <= line[11:16] < "05:01" and "ed 2" in line]
    assert search(*window, "ed 2", "--newest-first") == wanted[::-1]


def test_a_bound_token_reaches_only_its_tenants_logs(smew, server):
    def create(name, rights):
        return smew.run("token", "create", name, "--rights", rights, "--tenant", "acme").stdout.strip()

    both, writer, reader = create("both", "all"), create("writer", "ingest"), create("reader", "read")
    assert smew.run("token", "list").stdout.count("for the tenant acme") == 3
    mine, theirs = export(text_record("mine")), export(text_record("theirs"))
    assert send(server, theirs, "other").status == send(server, theirs).status == 200
    assert send(server, mine, token=writer).status == send(server, mine, "acme", token=both).status == 200
    assert call(server, mine, token=writer) == grpc.StatusCode.OK
    assert get(server, "cat", token=reader) == b"mine\n" * 3
    assert [row["tenant_id"] for row in get(server, "stats", token=both)] == ["acme"]
    assert [row["tenant_id"] for row in get(server, "stats")] == ["acme", "default", "other"]
    assert get(server, "search?template=1", token=both) == get(server, "drift?template=1", token=both) == []

    other = {"X-Scope-OrgID": "other"}
    refused = [server.get(f"/v1/logs/{report}", headers=other, token=both) for report in REPORTS]
    refused += [server.post(path, "{}", headers=other, token=both) for path in ("/v1/logs", "/v1/logs/lines")]
    refused += [server.get(path, token=both) for path in ("/v1/tables", "/v1/tables/logs", "/metrics")]
    refused += [server.post(path, "{}", token=both) for path in ("/v1/tables/t", "/v1/traces", "/graphql")]
    refused += [server.query("FROM logs", token=both), server.request("DELETE", "/v1/tables/logs", token=both)]
    refused += [server.get("/v1/logs/cat", token=writer), send(server, mine, token=reader)]
    assert {reply.status for reply in refused} == {403}
    assert call(server, mine, "other", both) == grpc.StatusCode.PERMISSION_DENIED
    assert call(server, {}, None, both, "traces", "trace.v1.Trace") == grpc.StatusCode.PERMISSION_DENIED
    assert server.rows("SELECT count(*) FROM logs") == [[5]]


def test_a_bound_token_cannot_write_tables_or_log_in_to_sql(smew, serve):
    bound = smew.run("token", "create", "bound", "--rights", "all", "--tenant", "acme").stdout.strip()
    server = serve(listeners=("http", "mysql", "postgres"))
    assert send(server, export(text_record("x")), token=bound).status == 403
    pymysql.connect(host="127.0.0.1", port=server.ports["mysql"], user="u", password=TOKEN).close()
    with pytest.raises(pymysql.OperationalError, match="1045"):
        pymysql.connect(host="127.0.0.1", port=server.ports["mysql"], user="u", password=bound)
    postgres = {"host": "127.0.0.1", "port": server.ports["postgres"], "user": "u", "dbname": "test"}
    psycopg.connect(**postgres, password=TOKEN).close()
    with pytest.raises(psycopg.OperationalError, match="must be a token"):
        psycopg.connect(**postgres, password=bound)


def test_a_damaged_file_is_named_only_in_the_servers_log(logs, server):
    logs.ingest(["a line"])
    [file] = logs.files()
    for damage in lambda: file.write_bytes(b"not Parquet at all"), file.unlink:
        damage()
        reply = server.get("/v1/logs/cat")
        assert reply.status == 503 and "could not be read" in reply.json["error"] and b"/" not in reply.body
        assert file.name in server.events("log_lake_failed")[-1]["error"]


def test_a_service_that_overflows_is_warned_of_once(server):
    def resource(name):
        return {"attributes": [{"key": "service.name", "value": {"stringValue": name}}]}

    long, short = text_record("key " + "7" * 300), text_record("key 7")
    for _ in range(2):
        send(server, export(*[short] * 199, long, resource=resource("calm")))
        send(server, export(*[short] * 97, *[long] * 3, resource=resource("wordy")))
    assert [event["service"] for event in server.events("log_parameters_overflow")] == ["wordy"]


@pytest.mark.threads
def test_a_kill_loses_no_acknowledged_record(smew, logs, serve):
    server = serve("--log-lake", "--maintain-every", "1")
    acknowledged = []

    def sender(number):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for i in range(10**6):
                line = f"sender {number} sent{' more' * (i % 50)} {i}"
                reply = send(server, export(text_record(line, timeUnixNano=NOON)), f"t{number % 2}")
                assert reply.status == 200, reply
                acknowledged.append(line)

    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(sender, number) for number in range(4)]
        try:
            wait_until(lambda: any(e["merged_parts"] for e in server.events("maintained")), "a merge")
            assert get(server, "templates", "t0")
        finally:
            server.kill()
    assert [sender.exception() for sender in senders] == [None] * 4
    assert not server.events("maintenance_failed")
    stored = [line for (line,) in logs.rows("line")]
    assert len(set(stored)) == len(stored) and set(stored) >= set(acknowledged)
    logs.read("check")
    [[last_id]] = smew.rows("SELECT max(template_id) FROM log_audit")
    logs.ingest(["a new kind"])
    assert logs.read("cat")[0]["template_id"] > last_id
