"""The OpenTelemetry SDKs for Python and Node export to a real server, over every transport that they have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT
from serving import TOKEN, raw_socket, wait_until

HERE = Path(__file__).parent
PYTHON, NODE = [sys.executable, HERE / "emit.py"], ["node", HERE / "node/emit.cjs"]
EXPORTERS = {
    "python_json": [*PYTHON, "json.http"],
    "python_protobuf": [*PYTHON, "proto.http"],
    "python_grpc": [*PYTHON, "proto.grpc"],
    "node_json": [*NODE, "http"],
    "node_protobuf": [*NODE, "proto"],
    "node_grpc": [*NODE, "grpc"],
}
SIGNALS = "traces", "logs", "metrics"
START = 1_700_000_000 * 10**9
COMMON = {"resource.service.name": "shop", "scope.name": "till", "scope.version": "1.0"}
ATTRIBUTES = {"http.method": "GET", "retries": 3, "ratio": 0.25, "cached": True, "tags": ["a", "é"]}
EXPECTED = {
    "traces": [
        {"name": "charge", "kind": 1, "status.code": 2, "status.message": "declined", "endTimeUnixNano": START + 4},
        {"name": "checkout", "kind": 2, "status.code": 0, "attributes.name": "mine", **ATTRIBUTES},
    ],
    "logs": [{"body": "slow", "severityNumber": 13, "severityText": "WARN", "timeUnixNano": START + 6, **ATTRIBUTES}],
    "metrics": [
        {
            "name": "latency",
            "metricType": "histogram",
            "bucketCounts": [0, 1, 0],
            "explicitBounds": [1, 10],
            "sum": 2.5,
        },
        {"name": "load", "metricType": "gauge", "asDouble": 0.5, "route": "/pay"},
        {"name": "orders", "metricType": "sum", "asInt": 5, "isMonotonic": True, "aggregationTemporality": 2},
        {"name": "size", "metricType": "exponentialHistogram", "count": 1, "positive.bucketCounts": [1], "max": 1.5},
    ],
}


def start_exporter(server, exporter, prefix, compression="none"):
    routing = [f"x-rawduck-{signal}-table={prefix}_{signal}" for signal in SIGNALS]
    port = server.ports["grpc" if exporter.endswith("grpc") else "http"]
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONWARNINGS": "ignore",
        "NODE_PATH": str(ROOT / ".deps/node/node_modules"),
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_HEADERS": ",".join([f"authorization=Bearer%20{TOKEN}", *routing]),
        **({} if compression == "none" else {"OTEL_EXPORTER_OTLP_COMPRESSION": compression}),
    }
    return subprocess.Popen(EXPORTERS[exporter], env=environment, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        complaints = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert process.returncode == 0, complaints
    return complaints


def test_every_sdk_and_transport_gives_the_same_columns(serve):
    server = serve(listeners=["http", "grpc"])
    columns = {signal: {} for signal in SIGNALS}
    for exporter in EXPORTERS:
        for compression in "none", "gzip":
            prefix = f"{exporter}_{compression}"
            assert finish(start_exporter(server, exporter, prefix, compression)) == ""
            for signal, expected in EXPECTED.items():
                columns[signal][prefix] = server.get(f"/v1/tables/{prefix}_{signal}").json["table"]["columns"]
                rows = server.records(f"FROM {prefix}_{signal} ORDER BY name")
                for row, wanted in zip(rows, expected, strict=True):
                    assert {key: row[key] for key in wanted | COMMON} == wanted | COMMON, prefix
            assert server.rows(
                f"SELECT child.name, child.events->>'$[0].attempt', length(traceId) FROM {prefix}_logs log"
                f" JOIN {prefix}_traces child USING (traceId) WHERE child.parentSpanId = log.spanId"
            ) == [["charge", "2", 32]]
    for tables in columns.values():
        assert tables == dict.fromkeys(tables, tables["python_grpc_none"])
    assert server.rows("FROM duckdb_tables() WHERE table_name = 'rejects' AND estimated_size > 0") == []


# Node's gRPC exporter never sends again, whatever the status.
@pytest.mark.parametrize("exporter", [name for name in EXPORTERS if name != "node_grpc"])
def test_an_exporter_sends_again_after_overload_and_nothing_is_doubled(serve, exporter):
    server = serve("--max-body-memory", "100000B", listeners=["http", "grpc"])
    with raw_socket(server.port) as hog:
        head = f"POST /v1/logs HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 200000\r\n\r\n"
        hog.sendall(head.encode() + b" " * 100_000)
        wait_until(lambda: server.metric("body_bytes") == 100_000, "the budget to be taken")
        process = start_exporter(server, exporter, "t")
        wait_until(lambda: server.metric("requests_total", outcome="busy"), "a refusal")
    finish(process)
    for signal, expected in EXPECTED.items():
        assert server.rows(f"SELECT count(*) FROM t_{signal}") == [[len(expected)]]
