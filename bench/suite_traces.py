"""OTLP spans into a DuckDB table, from JSON and from protobuf."""

import base64
import json
import struct
import sys
from pathlib import Path

import peers_sql
from measure import Bench


def as_protobuf(path: Path) -> Path:
    """The same requests as the Collector's file exporter writes them, each after its length."""
    from google.protobuf.json_format import ParseDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    target, partial = path.with_suffix(".pb"), path.with_suffix(".partial")
    if target.exists():
        return target
    print(f"Generating {target}", file=sys.stderr)
    with path.open() as lines, partial.open("wb") as out:
        for request in map(json.loads, lines):
            for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
                for key in ["traceId", "spanId"]:
                    span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
            body = ParseDict(request, ExportTraceServiceRequest()).SerializeToString()
            out.write(struct.pack(">I", len(body)) + body)
    return partial.rename(target)


def run(bench: Bench) -> None:
    path = bench.workload("traces")
    binary, ready = as_protobuf(path), bench.data / "traces.parquet"
    transform = ["--transform", "otlp-traces"]
    bench.run_smew("convert", path, *transform, "-o", ready)
    floor = f"CREATE TABLE t AS FROM {peers_sql.quoted(ready)}"
    from_json, from_protobuf, duckdb, _ = bench.compare(
        "traces into a table",
        {
            "smew ingest, JSON": lambda: bench.run_smew("ingest", path, *transform),
            "smew ingest, protobuf": lambda: bench.run_smew("ingest", binary, *transform),
            "DuckDB, unnesting in SQL": lambda: bench.run_peer("duckdb", peers_sql.duckdb_spans(path)),
            "Floor: DuckDB from ready-made Parquet": lambda: bench.run_peer("duckdb", floor),
        },
    )
    bench.target("times as fast as DuckDB", duckdb.wall / from_json.wall, at_least=4)
    bench.target("protobuf's speed over JSON's", from_json.wall / from_protobuf.wall, at_least=1)
