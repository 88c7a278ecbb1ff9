"""OTLP over HTTP and gRPC."""

import base64
import functools
import gzip
import json
import random
import signal
import ssl
import struct

import grpc
import h2.config
import h2.connection
import h2.events
import h2.exceptions
import otlp_model as model
import pytest
from serving import TOKEN, make_certificate, raw_socket, read_to_end, wait_until

BOTH = "http", "grpc"
PROTOBUF = {"Content-Type": "application/x-protobuf"}
SERVICES = {"traces": "trace.v1.Trace", "logs": "logs.v1.Logs", "metrics": "metrics.v1.Metrics"}
Code = grpc.StatusCode


def method(signal="traces"):
    return f"/opentelemetry.proto.collector.{SERVICES[signal]}Service/Export"


def export_of(signal, *records):
    resources, scopes, key, _ = model.SIGNALS[signal]
    return {resources: [{scopes: [{key: list(records)}]}]}


def encode(signal, message):
    return model.to_protobuf(random.Random(0), signal, message)


def spans(*names):
    return encode("traces", export_of("traces", *({"name": name} for name in names)))


def decode(message):
    """The varint and length-delimited fields of a protobuf message, by number."""
    fields, rest = {}, iter(message)

    def varint(first):
        return first if first < 128 else first - 128 + 128 * varint(next(rest))

    for tag in rest:
        value = varint(next(rest))
        fields[tag >> 3] = bytes(next(rest) for _ in range(value)) if tag & 7 == 2 else value
    return fields


def connect(server, credentials=None):
    address, options = f"127.0.0.1:{server.ports['grpc']}", [("grpc.enable_http_proxy", 0)]
    return (
        grpc.secure_channel(address, credentials, options) if credentials else grpc.insecure_channel(address, options)
    )


def call(channel, body, signal="traces", token=TOKEN, headers=(), path=None, **options):
    metadata = [*([("authorization", f"Bearer {token}")] if token else []), *dict(headers).items()]
    return channel.unary_unary(path or method(signal)).future(body, metadata=metadata, timeout=120, **options)


class Wire:
    """HTTP/2 by hand, for what gRPC's own client will not send."""

    def __init__(self, server):
        self.link = raw_socket(server.ports["grpc"])
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="ascii"))
        self.h2.initiate_connection()

    def begin(self, **headers):
        stream = self.h2.get_next_available_stream_id()
        usual = {":method": "POST", ":scheme": "http", ":path": method(), ":authority": "localhost"}
        usual |= {"content-type": "application/grpc", "authorization": f"Bearer {TOKEN}"}
        self.h2.send_headers(stream, list((usual | headers).items()))
        return stream

    def send(self, stream, *parts, end=True):
        for part in parts:
            self.h2.send_data(stream, part)
        if end:
            self.h2.end_stream(stream)
        self.link.sendall(self.h2.data_to_send())

    def reply(self, stream):
        headers = {}
        while True:
            received = self.link.recv(65536)
            assert received, "the server hung up"
            for event in self.h2.receive_data(received):
                if getattr(event, "stream_id", None) == stream:
                    headers |= dict(getattr(event, "headers", ()))
            if "grpc-status" in headers:
                return headers

    def call(self, *parts, **headers):
        stream = self.begin(**headers)
        self.send(stream, *parts)
        return self.reply(stream)


def frame(message, flag=0):
    return struct.pack(">BI", flag, len(message)) + message


@pytest.fixture
def server(serve):
    return serve(listeners=BOTH)


@pytest.fixture
def channel(server):
    with connect(server) as opened:
        yield opened


def test_only_the_named_listeners_start(serve):
    assert list(serve(listeners=["grpc"]).ports) == ["grpc"]


@pytest.mark.parametrize("signal", SERVICES)
def test_every_transport_gives_the_table_that_a_file_does(smew, serve, signal):
    rng = random.Random(signal)
    message = model.Generator(rng, False).message(signal)
    while len(list(model.expected_rows(signal, message))) < 3:
        message = model.Generator(rng, False).message(signal)
    binary, text = encode(signal, message), json.dumps(model.to_json(rng, signal, message)).encode()
    smew.run("ingest", smew.write("file.json", text), "--transform", f"otlp-{signal}")
    server = serve(listeners=BOTH)
    tables = []

    def routed():
        tables.append(f"t{len(tables)}")
        return {"x-rawduck-table": tables[-1]}

    for path in f"/v1/{signal}", f"/otlp/v1/{signal}":
        for pack, coding in (bytes, {}), (gzip.compress, {"Content-Encoding": "gzip"}):
            reply = server.post(path, pack(binary), headers=PROTOBUF | coding | routed())
            assert (reply.status, reply.body, reply.headers["Content-Type"]) == (200, b"", "application/x-protobuf")
            reply = server.post(path, pack(text), headers={"Content-Type": "application/json"} | coding | routed())
            assert (reply.status, reply.json) == (200, {"partialSuccess": {}})
    with connect(server) as channel:
        for compression in grpc.Compression.NoCompression, grpc.Compression.Gzip:
            assert call(channel, binary, signal, headers=routed(), compression=compression).result() == b""
        call(channel, binary, signal).result()

    def contents(table):
        return server.get(f"/v1/tables/{table}").json["table"]["columns"], server.query(f"FROM {table}").json["data"]

    for table in [*tables, f"otel_{signal}"]:
        assert contents(table) == contents("file"), table


def test_the_strongest_routing_header_names_the_table(server, channel):
    headers = {"x-rawduck-logs-table": "not_this_signal"}
    for number, name in enumerate(
        ["x-rawtree-table", "x-rawduck-table", "x-rawtree-traces-table", "x-rawduck-traces-table"]
    ):
        headers = {name: f"t{number}", **headers} if number % 2 else {**headers, name: f"t{number}"}
        server.post("/v1/traces", spans("http"), headers=PROTOBUF | headers)
        call(channel, spans("grpc"), headers=headers).result()
        assert server.rows(f"SELECT name FROM t{number}") == [["http"], ["grpc"]]


@pytest.mark.parametrize("options", [(), ("--async",)])
def test_a_request_with_no_records_succeeds_and_stores_nothing(serve, options):
    server = serve(*options, listeners=BOTH)
    with connect(server) as channel:
        for body in b"", spans(), encode("traces", {"resourceSpans": [{"resource": {"droppedAttributesCount": 1}}]}):
            assert call(channel, body).result() == b""
            assert server.post("/v1/traces", body, headers=PROTOBUF).status == 200
    for body in {}, {"resourceSpans": []}, {"resourceSpans": [{"scopeSpans": [{}]}]}:
        assert server.post("/v1/traces", body).json == {"partialSuccess": {}}
    server.query("CALL raw_flush()")
    assert sum(table["total_rows"] for table in server.get("/v1/tables").json["tables"]) == 0
    assert server.rows("FROM duckdb_tables() WHERE table_name = 'rejects' AND estimated_size > 0") == []


def test_a_bad_record_is_a_partial_success(server, channel):
    for name, record, key in [
        ("traces", lambda odd: {"kind": odd or 1}, "rejectedSpans"),
        ("logs", lambda odd: {"severityNumber": odd or 1}, "rejectedLogRecords"),
        ("metrics", lambda odd: {"gauge": {"dataPoints": [{"asInt": odd or 1}]}}, "rejectedDataPoints"),
    ]:
        partial = server.post(f"/v1/{name}", export_of(name, record(None), record("odd"))).json["partialSuccess"]
        assert partial[key] == "1" and "_smew.rejects" in partial["errorMessage"]
        assert server.rows(f"SELECT count(*) FROM otel_{name}") == [[1]]

    def nest(numbers, message):
        return functools.reduce(lambda inner, number: model.delimited(number, inner), reversed(numbers), message)

    body = nest([1, 2], nest([2, 12], b"kept") + nest([2, 5, *[5, 1] * 160], b""))
    for response in call(channel, body, "logs").result(), server.post("/v1/logs", body, headers=PROTOBUF).body:
        partial = decode(decode(response)[1])
        assert partial[1] == 1 and b"nested deeper" in partial[2]
    warning = decode(decode(call(channel, spans("abc").replace(b"abc", b"a\xffc")).result())[1])
    assert warning[1] == 0 and b"mended" in warning[2]


def test_failures_that_would_recur_are_not_retried(smew, serve):
    reader = smew.run("token", "create", "reader", "--rights", "read").stdout.strip()
    server = serve("--max-body", "100000B", listeners=BOTH)
    server.insert("first", {"n": 1})
    large = spans("x" * 100_000)
    with connect(server) as channel:
        for body, options, status, code, cause in [
            (spans("cut")[:-1], {}, 400, Code.INVALID_ARGUMENT, "protobuf"),
            (spans("a"), {"headers": {"x-rawduck-table": "_smew.t"}}, 400, Code.INVALID_ARGUMENT, "smew's own"),
            (large, {}, 413, Code.RESOURCE_EXHAUSTED, "limit of 100000"),
            (spans("a"), {"token": None}, 401, Code.UNAUTHENTICATED, "no bearer token"),
            (large * 30, {"token": "wrong"}, 401, Code.UNAUTHENTICATED, "token is wrong"),
            (spans("a"), {"token": reader}, 403, Code.PERMISSION_DENIED, '"ingest"'),
        ]:
            failure = call(channel, body, **options).exception()
            assert failure.code() == code and cause in failure.details()
            assert "grpc-status-details-bin" not in dict(failure.trailing_metadata())
            reply = server.post("/v1/traces", body, **{**options, "headers": PROTOBUF | options.get("headers", {})})
            assert (reply.status, reply.headers["Content-Type"]) == (status, "application/x-protobuf")
            assert decode(reply.body) == {1: code.value[0], 2: failure.details().encode()}
        assert call(channel, large, compression=grpc.Compression.Gzip).code() == Code.RESOURCE_EXHAUSTED
        assert call(channel, b"", path="/grpc.health.v1.Health/Check").code() == Code.UNIMPLEMENTED
    for body in '{"resourceSpans":[', "nope", json.dumps(export_of("logs", {"eventName": "misplaced"})):
        reply = server.post("/v1/traces", body)
        assert reply.status == 400 and reply.json["message"], body
    assert [table["name"] for table in server.get("/v1/tables").json["tables"]] == ["first"]


@pytest.mark.threads
def test_overload_asks_for_a_retry_after_a_delay(serve):
    server = serve("--max-body-memory", "1000B", listeners=BOTH)
    hog = Wire(server)
    hog.send(hog.begin(), frame(b"\0" * 2000)[:1005], end=False)
    wait_until(lambda: server.metric("body_bytes") == 1000, "the first body")
    reply = server.post("/v1/traces", spans("a"), headers=PROTOBUF)
    assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
    headers = Wire(server).call(frame(spans("a")))
    status = decode(base64.b64decode(headers["grpc-status-details-bin"]))
    detail = decode(status[3])
    assert (headers["grpc-status"], status[1], detail[1]) == ("14", 14, b"type.googleapis.com/google.rpc.RetryInfo")
    assert decode(decode(detail[2])[1]) == {1: 1}
    hog.link.close()
    wait_until(lambda: server.metric("body_bytes") == 0, "the first body to be dropped")
    assert Wire(server).call(frame(spans("a")))["grpc-status"] == "0"


def test_messages_are_framed_strictly_and_split_freely(server):
    wire, whole = Wire(server), frame(spans("a"))
    assert wire.call(*(bytes([byte]) for byte in whole))["grpc-status"] == "0"
    assert wire.call(whole, **{"grpc-encoding": "gzip"})["grpc-status"] == "0"
    for parts, headers, code in [
        ([], {}, "3"),
        ([whole[:3]], {}, "3"),
        ([whole[:-1]], {}, "3"),
        ([whole, whole], {}, "3"),
        ([frame(gzip.compress(spans("a")), 1)], {}, "3"),
        ([frame(spans("a"), 1)], {"grpc-encoding": "gzip"}, "3"),
        ([b"\0\xff\xff\xff\xff"], {}, "8"),
        ([whole], {"grpc-encoding": "snappy"}, "12"),
    ]:
        reply = wire.call(*parts, **headers)
        assert (reply[":status"], reply["grpc-status"]) == ("200", code) and "gzip" in reply["grpc-accept-encoding"]
    assert wire.call(whole, **{"content-type": "application/json"})[":status"] == "415"
    assert server.rows("SELECT count(*) FROM otel_traces") == [[2]]


def test_garbled_grpc_ends_only_its_own_connection(server, channel):
    rng = random.Random(7)
    for _ in range(200):
        wire = Wire(server)
        wire.h2.send_data(wire.begin(**{"grpc-encoding": "gzip"}), frame(gzip.compress(spans("a")), 1), end_stream=True)
        garbled = bytearray(wire.h2.data_to_send())
        for _ in range(rng.randint(0, 3)):
            garbled[rng.randrange(len(garbled))] = rng.choice([0, 1, 3, 255, rng.randrange(256)])
        wire.link.sendall(garbled)
        wire.link.close()
    assert call(channel, spans("a")).result() == b""
    wait_until(lambda: server.metric("connections", listener="grpc") == 1, "the others to end")
    assert server.metric("body_bytes") == 0


def test_grpc_without_tokens_refuses_a_foreign_host(serve):
    wire = Wire(serve("--no-auth", listeners=["grpc"], token=None))
    assert wire.call(frame(spans("a")))["grpc-status"] == "0"
    assert wire.call(frame(spans("a")), **{":authority": "site.example"})["grpc-status"] == "7"


@pytest.mark.threads
def test_calls_on_one_connection_run_together_and_a_cancelled_one_harms_none(server, channel):
    calls = [call(channel, spans(f"{n}", "x" * 20_000)) for n in range(200)]
    for cancelled in calls[::10]:
        cancelled.cancel()
    kept = {str(n) for n in range(200) if n % 10 and calls[n].result() == b""}
    stored = [name for [name] in server.rows("SELECT name FROM otel_traces WHERE length(name) < 5")]
    assert len(kept) == 180 and kept <= set(stored) and len(stored) == len(set(stored))
    assert server.metric("commits_total") < server.metric("loads_total")


@pytest.mark.threads
def test_grpc_over_tls(smew, serve):
    certificate, key = make_certificate(smew.folder)
    trust = ssl.create_default_context(cafile=certificate)
    server = serve("--tls-cert", certificate, "--tls-key", key, listeners=BOTH, tls=trust)
    with connect(server, grpc.ssl_channel_credentials(certificate.read_bytes())) as channel:
        assert call(channel, spans("x" * 9_000_000)).result() == b""
    with connect(server) as plain:
        assert call(plain, spans("plain")).code() == Code.UNAVAILABLE
    assert server.rows("SELECT length(name) FROM otel_traces") == [[9_000_000]]


@pytest.mark.threads
def test_grpc_limits_connections_and_closes_idle_ones(serve):
    server = serve("--max-connections", "2", "--idle-timeout", "2", listeners=["grpc"])
    known, stranger = Wire(server), Wire(server)
    with raw_socket(server.ports["grpc"]) as third:
        assert read_to_end(third) == b""

    def stranger_is_gone():
        assert known.call(frame(b""))["grpc-status"] == "0"
        try:
            return stranger.call(frame(b""), authorization="Bearer wrong")["grpc-status"] != "16"
        except (AssertionError, ConnectionError, h2.exceptions.ProtocolError):
            return True

    wait_until(stranger_is_gone, "the stranger's time to run out")
    assert known.call(frame(b""))["grpc-status"] == "0"
    assert isinstance(known.h2.receive_data(read_to_end(known.link))[-1], h2.events.ConnectionTerminated)
    wait_until(lambda: raw_socket(server.ports["grpc"]).recv(1), "room")


@pytest.mark.threads
def test_a_stop_answers_the_calls_that_have_begun(server, smew):
    wire, whole = Wire(server), frame(spans("a"))
    wire.send(stream := wire.begin(), whole[:-1], end=False)
    wait_until(lambda: server.metric("body_bytes"), "the call to begin")
    server.process.send_signal(signal.SIGTERM)
    received, goodbye = b"", struct.pack(">3sBBIII", b"\0\0\x08", 7, 0, 0, stream, 0)
    while goodbye not in received:
        received += wire.link.recv(65536) or pytest.fail("no GOAWAY")
    wire.send(stream, whole[-1:])
    wire.h2.receive_data(received.replace(goodbye, b""))  # the library would take nothing after it
    assert wire.reply(stream)["grpc-status"] == "0"
    server.wait()
    assert smew.rows("SELECT name FROM otel_traces") == [["a"]]
