"""Durable writes over HTTP, with the load generator on the same cores."""

import contextlib
import itertools
import json
import re
import statistics
import struct
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from measure import RECORDS, Bench
from suite_traces import as_protobuf

TOKEN = "a-token-for-the-benchmark"
CONNECTIONS = 64
SPANS_IN_BATCH = 512
EVENTS = 100_000
PEER_EVENTS = 3000


@dataclass
class Load:
    seconds: float
    p50: float
    p99: float


def write_bodies(path: Path, bodies: Iterable[bytes]) -> Path:
    path.write_bytes(b"".join(struct.pack(">I", len(body)) + body for body in bodies))
    return path


def span_batches(path: Path) -> Iterator[bytes]:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    batch, room = ExportTraceServiceRequest(), SPANS_IN_BATCH
    with path.open("rb") as stream:
        while length := stream.read(4):
            source = ExportTraceServiceRequest.FromString(stream.read(struct.unpack(">I", length)[0])).resource_spans[0]
            spans = list(source.scope_spans[0].spans)
            while spans:
                taken, spans = spans[:room], spans[room:]
                batch.resource_spans.add(resource=source.resource).scope_spans.add(spans=taken)
                if not (room := room - len(taken)):
                    yield batch.SerializeToString()
                    batch, room = ExportTraceServiceRequest(), SPANS_IN_BATCH
    yield batch.SerializeToString()


@contextlib.contextmanager
def serving(bench: Bench, *options: str, listener: str = "http", db: str = "bench.duckdb") -> Iterator[tuple[str, int]]:
    """Gives the port and the process id of a server, by default on a new database."""
    bench.clear()
    command = [str(bench.smew), "--db", db, "serve", f"--{listener}", "127.0.0.1:0", "--token", TOKEN]
    command += options
    with subprocess.Popen(command, cwd=bench.scratch, stderr=subprocess.PIPE, text=True) as server:
        try:
            welcome = "".join(itertools.takewhile(lambda line: line != "Ready.\n", server.stderr or []))
            yield re.findall(r"127\.0\.0\.1:(\d+)", welcome)[0], server.pid
        finally:
            server.terminate()
            server.communicate()


def post(bench: Bench, port: str, route: str, content_type: str, bodies: Path) -> Load:
    generator = bench.smew.parent / "bench_http_load"
    output = bench.run([generator, port, route, content_type, TOKEN, str(CONNECTIONS), bodies])[1]
    return Load(*map(float, output.split()))


def mean_load(bench: Bench, route: str, content_type: str, bodies: Path) -> Load:
    """The rounds go to one server, so that its checkpoints count. The p99 is the worst round's."""
    with serving(bench) as (port, _pid):
        loads = [post(bench, port, route, content_type, bodies) for _ in range(bench.rounds)]
    seconds, p50 = statistics.mean(load.seconds for load in loads), statistics.median(load.p50 for load in loads)
    return Load(seconds, p50, max(load.p99 for load in loads))


def leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield from leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def transactions_a_second(bench: Bench, lines: list[bytes]) -> float:
    """A prepared INSERT of ready values for each event, into the table that smew would make."""
    bench.clear()
    (bench.scratch / "events.ndjson").write_bytes(b"".join(lines))
    bench.run_smew("ingest", "events.ndjson")
    with duckdb.connect(bench.scratch / "bench.duckdb") as connection:
        names = [row[0] for row in connection.execute("DESCRIBE events").fetchall()]
        rows = [[values.get(name) for name in names] for values in (dict(leaves(json.loads(line))) for line in lines)]
        started = time.perf_counter()
        connection.executemany(f"INSERT INTO events VALUES ({', '.join('?' * len(names))})", rows)
        return len(rows) / (time.perf_counter() - started)


def event_bodies(bench: Bench) -> tuple[list[bytes], Path]:
    with bench.workload("events").open("rb") as stream:
        lines = list(itertools.islice(stream, EVENTS))
    return lines, write_bodies(bench.data / "events.bodies", lines)


def report(what: str, count: int, load: Load) -> None:
    print(f"- {what}: {count / load.seconds:,.0f} a second, p50 {load.p50 * 1000:.1f} ms, p99 {load.p99 * 1000:.1f} ms")


def run(bench: Bench) -> None:
    lines, bodies = event_bodies(bench)
    peer = statistics.median(transactions_a_second(bench, lines[:PEER_EVENTS]) for _ in range(bench.rounds))
    load = mean_load(bench, "/v1/tables/events", "application/json", bodies)
    print(f"\n- DuckDB, a transaction for each event: {peer:,.0f} a second")
    report(f"single events from {CONNECTIONS} connections", EVENTS, load)
    bench.target("times DuckDB's rate", EVENTS / load.seconds / peer, at_least=10)

    batches = write_bodies(bench.data / "traces.bodies", span_batches(as_protobuf(bench.workload("traces"))))
    (from_file,) = bench.compare(
        f"traces in batches of {SPANS_IN_BATCH}",
        {"From a file": lambda: bench.run_smew("ingest", batches, "--transform", "otlp-traces")},
    )
    load = mean_load(bench, "/v1/traces", "application/x-protobuf", batches)
    report(f"spans over OTLP/HTTP from {CONNECTIONS} connections", RECORDS["traces"], load)
    bench.target("share of the rate from a file", from_file.wall / load.seconds, at_least=0.5)
