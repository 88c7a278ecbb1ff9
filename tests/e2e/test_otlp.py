import gzip
import json
import random
import subprocess

import otlp_model as model
import pytest
from harness import sample

TRACE_ID, SPAN_ID = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174"


def load(smew, signal, content, *options, status=0):
    """Loads into a new table, and gives its name and what the command said."""
    name = f"t{len(list(smew.folder.glob('*.in')))}"
    path = smew.write(f"{name}.in", content)
    return name, smew.run("ingest", path, "-t", name, "--transform", f"otlp-{signal}", *options, status=status).stderr


def table(smew, signal, content, *options):
    name, receipt = load(smew, signal, content, *options)
    assert "Warning" not in receipt
    columns, rows = model.read_table(smew, name)
    return columns, model.exactly(rows)


def request(signal, *records, resource=None, scope=None):
    resources, scopes, key, _ = model.SIGNALS[signal]
    return {resources: [{scopes: [{key: list(records), **(scope or {})}], **(resource or {})}]}


def pair(key, **value):
    return {"key": key, "value": value}


def protobuf(signal, message):
    return model.to_protobuf(random.Random(0), signal, message)


def rejects(smew):
    return smew.rows("SELECT line, stored, reason, hex(record) FROM _smew.rejects")


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def spellings(rng, signal, requests):
    """The same telemetry as files of every layout, each with options that cut it into many slices or few."""
    key = model.SIGNALS[signal][0]
    merged = {key: [resource for r in requests for resource in r.get(key, [])]}
    lines = [json.dumps(model.to_json(rng, signal, r), separators=(",", ":"), ensure_ascii=False) for r in requests]
    yield "\n".join(lines), []
    yield json.dumps(model.to_json(rng, signal, merged), indent=1), ["--slice-size", "3000B"]
    yield model.to_protobuf(rng, signal, merged), ["--slice-size", "100B"]
    yield model.framed(model.to_protobuf(rng, signal, r) for r in [{}, *requests]), ["--slice-size", "5000B"]


@pytest.mark.threads
@pytest.mark.parametrize("signal", model.SIGNALS)
@pytest.mark.parametrize("wild", [False, True])
def test_every_spelling_gives_the_same_table_and_the_models_rows(smew, signal, wild):
    rng = random.Random(f"{signal} {wild}")
    requests = [model.Generator(rng, wild).message(signal) for _ in range(40)]
    first, *others = (table(smew, signal, text, *options) for text, options in spellings(rng, signal, requests))
    assert len(first[1]) > 50
    for other in others:
        assert other == first
    if not wild:
        assert first[1] == model.exactly(row for r in requests for row in model.expected_rows(signal, r))


@pytest.mark.parametrize(
    ("name", "signal", "count", "expected"),
    [
        ("trace", "traces", 1, {"traceId": TRACE_ID, "durationNano": 10**9, "status.code": 0, "kind": 2}),
        ("logs", "logs", 1, {"map.attribute.some.map.key": "some value", "array.attribute": ["many", "values"]}),
        ("events", "logs", 1, {"eventName": "browser.page_view", "body.type": 0}),
        ("metrics", "metrics", 4, {"metricType": "exponentialHistogram", "positive.bucketCounts": [0, 2]}),
    ],
)
def test_the_protocols_examples_load(smew, name, signal, count, expected):
    _, rows = model.read_table(smew, load(smew, signal, sample(f"otlp/{name}.json").read_bytes())[0])
    assert len(rows) == count
    assert (expected | {"resource.service.name": "my.service"}).items() <= rows[-1].items()


def test_built_in_columns_have_their_types_before_they_have_values(smew):
    columns, _ = table(smew, "metrics", json.dumps(request("metrics", {"gauge": {"dataPoints": [{}]}})))
    wanted = {"timestamp": "TIMESTAMP_NS", "asInt": "BIGINT", "sum": "DOUBLE", "explicitBounds": "DOUBLE[]"}
    assert (wanted | {"exemplars": "JSON", "isMonotonic": "BOOLEAN"}).items() <= dict(columns).items()


def test_empty_parts_and_unknown_keys_make_no_column_or_row(smew):
    bare, _ = table(smew, "traces", json.dumps(request("traces", {})))
    padded = request("traces", {"attributes": [], "status": {}, "events": [], "x": 1}, scope={"scope": {}})
    padded["resourceSpans"] += [{"resource": {"attributes": [pair("a", intValue=1)]}}, {"scopeSpans": [{}]}]
    columns, rows = table(smew, "traces", json.dumps(padded | {"y": 2}))
    assert columns == bare and len(rows) == 1
    for empty in ["{}", '{"resourceSpans":[]}', '{"resourceSpans":null}', b""]:
        assert "0 rows" in load(smew, "traces", empty)[1]


def test_no_value_is_lost(smew):
    attributes = [pair("k", intValue=n) for n in (1, 2, 3)]
    attributes.append(pair("mixed", arrayValue={"values": [{"intValue": 1}, {"doubleValue": 2.0}, {}]}))
    record = {"traceId": b"\1\2", "spanId": bytes(8), "timeUnixNano": 2**64 - 1, "attributes": attributes}
    message = request("logs", record, resource={"schemaUrl": "outer"}, scope={"schemaUrl": "inner"})
    [row] = smew.records("FROM " + load(smew, "logs", protobuf("logs", message))[0])
    assert (row["k"], row["traceId"], row["spanId"], row["timestamp"]) == (3, None, None, None)
    assert (row["schemaUrl"], row["resource.schemaUrl"], row["timeUnixNano"]) == ("inner", "outer", 2**64 - 1)
    assert json.dumps(row["mixed"]) == "[1, 2.0, null]"
    [[extra]] = smew.rows("SELECT _extra::VARCHAR FROM t0")
    assert '"traceId":"0102"' in extra and all(n in extra.replace("0102", "") for n in "12")


def test_many_resource_attributes_keep_their_columns(smew):
    resource = {"resource": {"attributes": [pair(f"k{n}", intValue=n) for n in range(2000)]}}
    _, [row] = model.read_table(smew, load(smew, "logs", json.dumps(request("logs", {}, resource=resource)))[0])
    assert all(row[f"resource.k{n}"] == n for n in range(2000))


def test_other_writers_spellings_mean_the_same(smew):
    span = {"traceId": TRACE_ID, "kind": 2, "status": {"code": 2}, "startTimeUnixNano": "1500000000000000000"}
    other = {"trace_id": TRACE_ID, "kind": "SPAN_KIND_SERVER", "status": {"code": "STATUS_CODE_ERROR"}}
    old = {"instrumentation_library": {"name": "s"}, "spans": [other | {"start_time_unix_nano": 1.5e18}]}
    clean = request("traces", span, scope={"scope": {"name": "s"}})
    wanted = table(smew, "traces", json.dumps(clean))
    assert table(smew, "traces", json.dumps({"resource_spans": [{"instrumentationLibrarySpans": [old]}]})) == wanted
    assert table(smew, "traces", "\ufeff\n" + json.dumps([clean], indent="\t").replace("\n", "\r\n")) == wanted


def test_compressed_files_and_convert_give_the_same_table(smew):
    rng = random.Random(1)
    requests = [model.Generator(rng).message("traces") for _ in range(10)]
    bodies = [model.to_protobuf(rng, "traces", r) for r in requests]
    lines = [json.dumps(model.to_json(rng, "traces", r)).encode() + b"\n" for r in requests]
    wanted = table(smew, "traces", b"".join(lines))
    each_compressed = [model.framed(map(zstd, messages)) for messages in (bodies, lines)]
    for content in [gzip.compress(model.framed(bodies)), zstd(b"".join(bodies)), *each_compressed]:
        assert table(smew, "traces", content) == wanted
    assert "cut short" in load(smew, "traces", each_compressed[0] + b"\0\0", status=1)[1]
    smew.run("convert", "-", "--transform", "otlp-traces", "-o", "out.parquet", stdin=model.framed(bodies))
    columns, rows = model.read_table(smew, "'out.parquet'")
    assert (columns, model.exactly(rows)) == wanted


@pytest.mark.threads
def test_one_large_document_is_streamed_and_a_fault_costs_one_resource(smew):
    resources = [
        request("logs", *({"flags": n * 10 + i} for i in range(10)), resource={"schemaUrl": str(n)})["resourceLogs"][0]
        for n in range(8000)
    ]
    resources[7000]["schemaUrl"] = 5
    name, receipt = load(smew, "logs", json.dumps({"resourceLogs": resources}), "--slice-size", "64KiB")
    assert "rejected 1 record" in receipt and "expected a string" in receipt
    assert smew.rows(f"SELECT flags, schemaUrl FROM {name}") == [
        [n, str(n // 10)] for n in range(80000) if n // 10 != 7000
    ]


def test_a_bad_line_costs_that_line_and_a_bad_record_only_itself(smew):
    def line(*spans):
        return json.dumps(request("traces", *spans))

    odd = {"name": "odd", "kind": "wide"}
    cut, other = line({"name": "lost"}, {"name": "cut"})[:-10], json.dumps(request("logs", {}))
    lines = [line({"name": "a"}), cut, other, line({"name": "b"}, odd, {"name": "c"}), "7", line({"name": "d"})]
    name, _ = load(smew, "traces", "\n".join(lines))
    assert smew.rows(f"SELECT name FROM {name}") == [["a"], ["b"], ["c"], ["d"]]
    kept = [(number, stored, bytes.fromhex(text).decode()) for number, stored, _, text in rejects(smew)]
    assert kept == [(2, False, cut), (3, False, other), (4, False, json.dumps(odd)), (5, False, "7")]
    assert "line 2" in load(smew, "traces", "\n".join(lines), "--strict", status=1)[1]


@pytest.mark.parametrize("spans", [1, 20000])
def test_another_signal_in_the_same_document_is_kept_as_a_reject(smew, spans):
    logs, metrics = request("logs", {"timeUnixNano": 1}), request("metrics", {"name": "m"})
    traces = request("traces", *[{"name": "a span with a long name"}] * spans)
    name, receipt = load(smew, "traces", json.dumps(logs | traces | metrics))
    assert smew.rows(f"SELECT count(*) FROM {name}") == [[spans]] and "also has logs" in receipt
    assert [json.loads(b"{%s}" % bytes.fromhex(text)) for _, _, _, text in rejects(smew)] == [logs, metrics]
    assert "also has" not in load(smew, "traces", json.dumps(traces | {"resourceLogs": []}), "--strict")[1]


def test_values_outside_their_types_are_rejected_by_cause(smew):
    cases = [
        ({"flags": -1}, "range"),
        ({"flags": 2**32}, "range"),
        ({"timeUnixNano": str(2**64)}, "range"),
        ({"timeUnixNano": 1.5}, "range"),
        ({"timeUnixNano": ""}, "expected an integer"),
        ({"body": {"intValue": str(2**63)}}, "range"),
        ({"body": {"doubleValue": "1e999"}}, "too large"),
        ({"body": {"bytesValue": "a b"}}, "base64"),
        ({"body": {"boolValue": "yes"}}, "true or false"),
        ({"body": "text"}, "expected an object"),
        ({"attributes": {"a": 1}}, "expected an array"),
    ]
    assert "Loaded 1 row" in load(smew, "logs", json.dumps(request("logs", {}, *(case[0] for case in cases))))[1]
    for (_, cause), (_, _, reason, _) in zip(cases, rejects(smew), strict=True):
        assert cause in reason


def test_invalid_utf8_is_mended_alike_and_the_original_kept(smew):
    message = request("logs", {"severityText": "a?b"}, {}, resource={"schemaUrl": "c?d"})
    for content in [json.dumps(message).encode(), protobuf("logs", message)]:
        name, _ = load(smew, "logs", content.replace(b"a?b", b"a\xffb").replace(b"c?d", b"c\xc3d"))
        assert smew.rows(f"SELECT severityText, schemaUrl FROM {name}") == [["a�b", "c�d"], [None, "c�d"]]
    kept = [(stored, b"c\xc3d" in bytes.fromhex(text), "61FF62" in text) for _, stored, _, text in rejects(smew)]
    assert kept == [(True, True, True), (True, False, True)] * 2


def test_a_key_given_twice_keeps_the_original(smew):
    name, receipt = load(smew, "traces", '{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a","name":"b"}]}]}]}')
    assert smew.rows(f"SELECT name FROM {name}") == [["b"]] and "repaired 1 record" in receipt
    assert bytes.fromhex(rejects(smew)[0][3]) == b'{"name":"a","name":"b"}'


def test_nesting_past_the_limit_costs_its_record(smew):
    def nested(depth):
        return {"arrayValue": {"values": [nested(depth - 1)]}} if depth else {"intValue": 1}

    def nested_bytes(depth):
        return model.delimited(5, model.delimited(1, nested_bytes(depth - 1))) if depth else b"\x18\x01"

    message = request("logs", {"body": nested(148)}, {"body": nested(149)})
    records = b"".join(model.delimited(2, model.delimited(5, nested_bytes(depth))) for depth in (148, 149))
    for content in [json.dumps(message), model.delimited(1, model.delimited(2, records))]:
        _, receipt = load(smew, "logs", content)
        assert "Loaded 1 row" in receipt and "limit of 300" in receipt


def test_a_small_input_cannot_ask_for_a_huge_table(smew):
    attributes = b"".join(model.delimited(1, model.delimited(1, b"%d" % n)) for n in range(4000))
    content = model.delimited(1, model.delimited(1, attributes) + model.delimited(2, b"\x12\0" * 100000))
    assert "limit of 32 values" in load(smew, "logs", content, status=1)[1]


def test_bad_protobuf_fails_by_cause_and_stores_nothing(smew):
    good = protobuf("logs", request("logs", {"timeUnixNano": 1}))
    cases = [
        ("logs", good + good[:-1], "cut short"),
        ("logs", model.framed([good, good])[:-1], "cut short"),
        ("logs", model.framed([good[:-1], good]), "past the end"),
        ("logs", good + b"\x0f", f"wire type is invalid, at offset {len(good)}"),
        ("logs", good + b"\x0a" + model.varint(2**40), "limit of 256 MiB"),
        ("traces", good, "another signal"),
    ]
    for signal, content, cause in cases:
        _, message = load(smew, signal, content, "--slice-size", "8B", status=1)
        assert "is not valid OTLP protobuf" in message and cause in message
    assert not smew.db.exists()


def test_an_export_loaded_the_wrong_way_is_told_its_transform(smew):
    logs = {"other": {"resourceSpans": [{}], "text": '"resourceMetrics":['}} | request("logs", {})
    assert "--transform otlp-logs" in smew.run("ingest", "-", stdin=json.dumps(logs, indent=2)).stderr
    assert json.loads(smew.run("ingest", "-", "--json", stdin=json.dumps(logs) * 2).stdout)["transform"] == "otlp-logs"
    assert "--transform" not in smew.run("ingest", "-", stdin=json.dumps({"other": logs})).stderr
    assert "--transform otlp-logs" in load(smew, "traces", json.dumps(logs, indent=2), status=1)[1]
    binary = protobuf("logs", request("logs", {"timeUnixNano": 1}))
    assert "--transform otlp-" in smew.run("ingest", "-", stdin=binary, status=1).stderr


def test_transforms_on_the_command_line(smew):
    smew.run("ingest", "-", "--transform", "CloudTrail", stdin='{"Records":[{"a":1},{"a":2}]}')
    assert smew.rows("FROM stdin") == [[1], [2]]
    assert "unknown transform" in smew.run("convert", "-", "-o", "x", "--transform", "nope", status=1).stderr
    assert "either" in smew.run("ingest", "-", "--transform", "firehose", "--explode", "a", status=2).stderr


def test_a_users_otlp_transform_reads_other_wrappers(smew):
    smew.run("sql", "SELECT raw_transform_define('otlp-wrapped', 'trace.batches.scopeSpans.spans')")
    wrapped = {"id": 1, "trace": {"batches": request("traces", {"spanId": SPAN_ID.upper()})["resourceSpans"]}}
    assert smew.rows("SELECT spanId FROM " + load(smew, "wrapped", json.dumps(wrapped))[0]) == [[SPAN_ID]]
