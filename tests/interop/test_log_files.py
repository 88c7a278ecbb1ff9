"""The log lake's files, as pyarrow and stock DuckDB read them, and files that pyarrow wrote as smew reads them."""

import json
import random
import re
import shutil
import time
import uuid

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Smew
from log_lake import HOUR, NOON, Logs, export, send, text_record
from serving import Server

# A leaf's path, physical and logical type, greatest definition and repetition level, and its marks: a Dictionary, a
# page Index, a Bloom filter.
DATA = """tenant_id BYTE_ARRAY STRING 0 0 D; template_id INT64 U64 0 0 DIB; template_version INT32 U32 0 0 DI;
time_unix_nano INT64 TS 0 0 I; observed_time_unix_nano INT64 TS 1 0 I; severity_number INT32 U8 0 0 DI;
severity_text BYTE_ARRAY STRING 1 0 DI; scope_name BYTE_ARRAY STRING 1 0 DI; scope_version BYTE_ARRAY STRING 1 0 DI;
attributes BYTE_ARRAY STRING 0 0 -; dropped_attributes_count INT32 U32 0 0 DI;
resource_attributes BYTE_ARRAY STRING 0 0 D; trace_id FLBA16 UUID 1 0 IB; span_id FLBA8 NONE 1 0 IB;
flags INT32 U32 0 0 DI; event_name BYTE_ARRAY STRING 1 0 DI; body_kind INT32 U8 0 0 DI; body BYTE_ARRAY NONE 1 0 -;
params.list.element.type_tag INT32 NONE 1 1 -; params.list.element.value BYTE_ARRAY NONE 2 1 -;
separators.list.element BYTE_ARRAY NONE 1 1 D; confidence FLOAT NONE 0 0 I; lossy_flag BOOLEAN NONE 0 0 I"""
AUDIT = """tenant_id BYTE_ARRAY STRING 0 0 D; timestamp INT64 TS 0 0 I; event_kind INT32 U8 0 0 DI;
event_type BYTE_ARRAY STRING 0 0 DI; template_id INT64 U64 0 0 DI; old_version INT32 U32 0 0 D;
new_version INT32 U32 0 0 D; old_template BYTE_ARRAY STRING 0 0 -; new_template BYTE_ARRAY STRING 0 0 -;
positions_widened.list.element INT32 NONE 1 1 D; slots_expanded.list.element.slot_index INT32 NONE 1 1 D;
slots_expanded.list.element.types_added.list.element INT32 NONE 2 2 D; triggering_line_hash FLBA16 NONE 0 0 -;
triggering_line_sample BYTE_ARRAY STRING 1 0 -; reason BYTE_ARRAY STRING 1 0 D"""

PAIRS = [{"key": "k", "value": {"intValue": -7}}]
PAIRS_JSON = '[{"key":"k","value":{"intValue":"-7"}}]'
FULL = {
    "timeUnixNano": NOON + 123_456_789,
    "observedTimeUnixNano": NOON + 987_654_321,
    "severityNumber": 24,
    "severityText": "Loud",
    "attributes": PAIRS,
    "droppedAttributesCount": 2**32 - 1,
    "flags": 2**32 - 1,
    "traceId": bytes(range(240, 256)),
    "spanId": bytes(range(8)),
    "eventName": "e",
}
BODIES = [{"body": {"stringValue": " sent\t17 "}}, {"body": {"boolValue": False}}, {}]
CHANGES = ["job done on node alpha", "job done on node beta", "job done on node 7", "1 2 3 red", "1 2 3 blue"]


def read(path):
    return pq.ParquetFile(path).read()


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False})


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Staged, sealed and merged, so that the rows have taken every way into a file."""
    logs = Logs(Smew(tmp_path_factory.mktemp("lake")))
    server = Server(logs.smew, "--log-lake")
    try:
        scope = {"name": "s", "version": "1", "attributes": PAIRS}
        request = export(*({**FULL, **body} for body in BODIES), scope=scope, resource={"attributes": PAIRS})
        request["resourceLogs"][0]["schemaUrl"] = "r"
        request["resourceLogs"][0]["scopeLogs"][0]["schemaUrl"] = "u"
        assert send(server, request).status == 200
        logs.smew.run("maintain")
        assert send(server, export(*BODIES, *(text_record(line, timeUnixNano=NOON) for line in CHANGES))).status == 200
    finally:
        server.stop()
    assert "merged 4 parts into 2" in logs.smew.run("maintain").stderr
    return logs


def describe(leaf, chunk):
    logical = json.loads(leaf.logical_type.to_json())
    name = logical["Type"].upper()
    if name == "INT":
        name = f"{'I' if logical['isSigned'] else 'U'}{logical['bitWidth']}"
    if name == "TIMESTAMP" and logical["isAdjustedToUTC"] and logical["timeUnit"] == "nanoseconds":
        name = "TS"
        assert "DELTA_BINARY_PACKED" in chunk.encodings, leaf.path
    physical = f"FLBA{leaf.length}" if leaf.physical_type == "FIXED_LEN_BYTE_ARRAY" else leaf.physical_type
    assert chunk.compression == "ZSTD"
    assert chunk.has_dictionary_page == ("RLE_DICTIONARY" in chunk.encodings)
    marks = "D" * chunk.has_dictionary_page + "I" * chunk.has_column_index + "B" * bool(chunk.bloom_filter_offset)
    return [leaf.path, physical, name, str(leaf.max_definition_level), str(leaf.max_repetition_level), marks or "-"]


@pytest.mark.parametrize(("series", "table"), [("data", DATA), ("audit", AUDIT)], ids=["data", "audit"])
def test_the_footer_is_as_specified(lake, series, table):
    path = lake.files(series)[-1]
    file, expected = pq.ParquetFile(path), [row.split() for row in table.split(";")]
    leaves = [file.schema.column(i) for i in range(len(file.schema))]
    found = [describe(leaf, file.metadata.row_group(0).column(i)) for i, leaf in enumerate(leaves)]
    assert found[: len(expected)] == expected
    assert all(row[3:5] == ["1", "0"] for row in found[len(expected) :]), "an added column is optional"

    nodes = connect().sql("SELECT name, type, repetition_type FROM parquet_schema(?)", params=[str(path)]).fetchall()
    assert [(name, kind, repetition) for name, kind, repetition in nodes if kind] == [
        (
            leaf.name,
            leaf.physical_type,
            "OPTIONAL" if leaf.max_definition_level > leaf.max_repetition_level else "REQUIRED",
        )
        for leaf in leaves
    ]


def stored_rows(lake):
    table = pa.concat_tables(map(read, lake.files())).sort_by(
        [("load_number", "ascending"), ("record_number", "ascending")]
    )
    plain = [(f.name, pa.int64() if pa.types.is_timestamp(f.type) else f.type) for f in table.schema]
    return table.cast(pa.schema(plain)).to_pylist()


def test_full_and_empty_records_read_back_equal(lake):
    full = {
        **{"time_unix_nano": FULL["timeUnixNano"], "observed_time_unix_nano": FULL["observedTimeUnixNano"]},
        **{"effective_time_unix_nano": FULL["timeUnixNano"], "severity_number": 24, "severity_text": "Loud"},
        **{"scope_name": "s", "scope_version": "1", "resource_schema_url": "r", "scope_schema_url": "u"},
        **dict.fromkeys(["attributes", "resource_attributes", "scope_attributes"], PAIRS_JSON),
        **{"dropped_attributes_count": 2**32 - 1, "flags": 2**32 - 1, "event_name": "e"},
        **{"trace_id": uuid.UUID(bytes=FULL["traceId"]), "span_id": FULL["spanId"]},
    }
    empty = {
        **dict.fromkeys(full),
        **dict.fromkeys(["time_unix_nano", "effective_time_unix_nano", "severity_number", "flags"], 0),
        **{"attributes": "[]", "resource_attributes": "[]", "dropped_attributes_count": 0},
    }
    names = "body_kind body params separators confidence template_version lossy_flag".split()
    bodies = [
        dict(zip(names, values, strict=True))
        for values in [
            (0, None, [{"type_tag": 2, "value": b"17"}], [b" ", b"\t", b" "], 1, 1, False),
            (1, b'{"boolValue":false}', [], [], 1, 1, False),
            (2, None, [], [], 0, 0, False),
        ]
    ]
    expected = [{**fields, **body} for fields in (full, empty) for body in bodies]
    assert [{name: row[name] for name in expected[0]} for row in stored_rows(lake)[:6]] == expected
    found = next(row for row in lake.read("search") if row["event_name"])
    assert (found["time"], found["trace_id"]) == ("2026-01-01T12:00:00.123456789Z", FULL["traceId"].hex())
    assert (found["observed_time_unix_nano"], found["span_id"]) == (FULL["observedTimeUnixNano"], FULL["spanId"].hex())


def test_audit_rows_are_complete_and_only_under_audit(lake):
    assert {path.name for path in lake.folder.iterdir()} == {"data", "audit"}
    assert not any("event_kind" in read(path).column_names for path in lake.files())
    [path] = lake.files("audit")
    events = read(path)
    assert all(events[field.name].null_count == 0 for field in events.schema if not field.nullable)
    events = events.drop_columns(["timestamp", "triggering_line_time"]).to_pylist()
    by_kind = {event["event_kind"]: event for event in events}
    assert (by_kind[0]["positions_widened"], by_kind[0]["slots_expanded"]) == ([4], [])
    assert by_kind[1]["slots_expanded"] == [{"slot_index": 0, "types_added": [2]}]
    assert [kind for kind, event in by_kind.items() if event["reason"]] == [2]
    assert (by_kind[6]["old_version"], by_kind[6]["old_template"], by_kind[6]["new_version"]) == (0, "", 1)
    day = time.strftime("year=%Y/month=%m/day=%d", time.gmtime(read(path)["timestamp"][0].value // 10**9))
    assert path.parent == lake.folder / "audit/tenant_id=default" / day


def test_stock_duckdb_reads_the_views(lake):
    with duckdb.connect(lake.smew.db, read_only=True, config={"autoinstall_known_extensions": False}) as db:
        lines = db.sql("SELECT line FROM logs WHERE load_number = 2 AND record_number > 3 ORDER BY record_number")
        assert lines.fetchall() == [(line,) for line in CHANGES]


@pytest.mark.parametrize("distinct", [150, 1])
def test_bodies_never_get_a_dictionary(smew, distinct):
    logs = Logs(smew)
    logs.ingest([f"\0 kept {i % distinct}" for i in range(3000)])
    file = pq.ParquetFile(logs.files()[0])
    chunk = file.metadata.row_group(0).column(file.schema.names.index("body"))
    assert len(set(file.read(["body"])["body"].to_pylist()) - {None}) == distinct
    assert (chunk.compression, chunk.dictionary_page_offset) == ("ZSTD", None)
    assert not any("DICTIONARY" in encoding for encoding in chunk.encodings)


def test_bloom_filters_exclude_no_id_that_is_there(smew):
    logs, rng = Logs(smew), random.Random(3)
    traces = [rng.randbytes(16).hex() for _ in range(400)]
    logs.ingest([f"2026-01-01T0{i % 2}:00:00Z{' word' * (i + 1)} trace_id={trace}" for i, trace in enumerate(traces)])
    db, path = connect(), str(logs.files()[0])
    present = set(read(path)["template_id"].to_pylist())
    assert present == set(range(1, 401, 2))
    probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, 'template_id', ?::UBIGINT)"
    excluded = {i for i in range(1, 401) if db.execute(probe, [path, i]).fetchone()[0]}
    assert not excluded & present and len(excluded) > 190
    for trace in traces[:4]:
        assert [row["trace_id"] for row in logs.read("search", "--trace-id", trace)] == [trace]


def test_rows_land_in_the_folders_of_their_tenant_and_time(smew, serve):
    logs, started, server = Logs(smew), time.time(), serve("--log-lake")
    records = [text_record("a", timeUnixNano=NOON + HOUR - 1, observedTimeUnixNano=NOON + 9 * HOUR)]
    records += [text_record("b", timeUnixNano=NOON + HOUR), text_record("c", observedTimeUnixNano=NOON + 12 * HOUR)]
    records += [text_record("d")]
    for tenant in ("a/b=é", "A-z_0.~"):
        assert send(server, export(*records), tenant).status == 200
    server.stop()
    hours = ["1970/month=01/day=01/hour=00", "2026/month=01/day=01/hour=12", "2026/month=01/day=01/hour=13"]
    hours += ["2026/month=01/day=02/hour=00"]
    assert [str(path.parent.relative_to(logs.folder)) for path in logs.files()] == [
        f"data/tenant_id={tenant}/year={hour}" for tenant in ("A-z_0.~", "a%2Fb%3D%C3%A9") for hour in hours
    ]
    for path in logs.files() + logs.files("audit"):
        name = uuid.UUID(path.stem)
        assert (str(name), name.version, name.variant) == (path.stem, 7, uuid.RFC_4122)
        assert started - 1 < (name.int >> 80) / 1000 < time.time()
    assert [row["line"] for row in logs.read("search", "--from", logs.folder, "--tenant", "a/b=é")] == list("dabc")


def test_large_partitions_have_large_row_groups(smew):
    logs, line = Logs(smew), "2026-01-01T00:00:00Z stored" + f" {'7' * 100}" * 30
    for count in (95_000, 5_000):
        logs.ingest(f"{line}\n" * count)
        smew.run("maintain")
        [path] = logs.files()
        metadata = pq.read_metadata(path)
        sizes = [metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)]
        assert sum(sizes) > 256 << 20 and len(sizes) > 1
        assert all(128 << 20 <= size <= 1 << 30 for size in sizes[:-1])
    assert metadata.num_rows == 100_000


# ---- Other writers' files ----

LINES = ["2026-01-01T12:00:01Z job done on node alpha", "2026-01-01T12:00:00Z job done on node beta"]
ADDED = "effective_time_unix_nano scope_attributes resource_schema_url scope_schema_url load_number record_number"
ADDED += " line_ending parse_failure"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    logs = Logs(Smew(tmp_path_factory.mktemp("original")))
    logs.ingest(LINES)
    return logs.folder


@pytest.fixture
def copy(smew, original):
    logs = Logs(smew)
    shutil.copytree(original, logs.folder)
    return logs


def rewrite(path, change, target=None):
    pq.write_table(change(read(path)), target or path)


def replace(name, values, kind=None):
    def change(table):
        return table.set_column(table.column_names.index(name), name, pa.array(values, kind or table[name].type))

    return change


def test_a_lake_as_ourios_writes_it_is_read(copy):
    [data], [audit] = copy.files(), copy.files("audit")
    with_bare_ids = replace("trace_id", [b"\x80" * 16, None], pa.binary(16))
    rewrite(data, lambda table: with_bare_ids(table).drop_columns(ADDED.split()))
    rewrite(data, lambda t: t.select(t.column_names[::-1]).drop_columns(["trace_id", "body"]), data.with_stem("second"))
    data.with_suffix(".tmp").write_text("half a file")

    def loosen(table):
        events = table.drop_columns("triggering_line_time").to_pylist()
        events[0] |= {"old_version": None, "old_template": None}
        events.append({"event_kind": 3, "event_type": "compaction"} | {k: events[0][k] for k in table.column_names[:2]})
        return pa.Table.from_pylist(events, pa.schema(field.with_nullable(True) for field in table.schema))

    rewrite(
        audit,
        lambda table: loosen(table.set_column(1, "timestamp", table["timestamp"].cast(pa.timestamp("us", "UTC")))),
    )
    source = "--from", copy.folder
    assert copy.cat(*source).decode().splitlines() == [LINES[1], LINES[1], LINES[0], LINES[0]]
    assert [row["line"] for row in copy.read("search", *source, "--trace-id", "80" * 16)] == LINES[:1]
    assert [row["count"] for row in copy.read("templates", *source)] == [4]
    assert [row["widenings"] for row in copy.read("drift", *source)] == [1]
    assert copy.read("check", *source)[0]["lines"] == copy.read("stats", *source)[0]["lines"] == 4
    assert not copy.smew.db.exists()


def test_missing_optional_columns_extra_ones_and_unknown_tags_are_read(copy):
    def change(table):
        params = table["params"].to_pylist()
        params[0][0]["type_tag"] = 99
        table = replace("body", [b"from the body", None])(replace("params", params)(table))
        return table.drop_columns(["severity_text", "observed_time_unix_nano"]).append_column("novel", pa.array([1, 2]))

    rewrite(copy.files()[0], change)
    second, first = copy.read("search", "--from", copy.folder)
    assert (first["line"], first["rebuilt"], first["params"][0]["type"]) == ("from the body", False, "unknown")
    assert (second["line"], second["rebuilt"], second["severity_text"]) == (LINES[1], True, None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop_columns("flags"), "required column flags is missing"),
        (replace("tenant_id", ["default", "eve"]), 'row 2: its tenant_id is "eve", and the path has "default"'),
        (replace("time_unix_nano", [NOON + HOUR, NOON]), "row 1: its time is 2026-01-01 13:00:00, .* 2026-01-01 12:00"),
        (replace("body_kind", [0, 3]), "row 2: its body_kind is 3"),
        (replace("lossy_flag", [True, False]), "row 1: it is lossy, and has no body"),
        (replace("separators", [[b""], [b""]]), "row 1: it has no more separators than parameters"),
        (replace("separators", [[b""] * 3] * 2), "do not fit"),
        (replace("template_version", [1, 9]), "version 9 of template 1, which no audit event tells"),
    ],
)
def test_a_faulty_file_fails_with_its_cause(smew, change, cause):
    logs = Logs(smew)
    logs.ingest(LINES)
    rewrite(logs.files()[0], change)
    for args in (["cat", "--from", logs.folder], ["search"], ["check"]):
        assert re.search(cause, logs.failure(*args))


@pytest.mark.parametrize(
    ("folder", "new_name", "cause"),
    [
        ("tenant_id=default", "tenant_id=other", 'its tenant_id is "default", and the path has "other"'),
        ("tenant_id=default", "tenant_id=a%2", "broken escape"),
        ("tenant_id=default", "tenant_id=%GG", "broken escape"),
        (
            "tenant_id=default/year=2026/month=01/day=01/hour=12",
            "hour=13",
            "the path has the hour from 2026-01-01 13:00",
        ),
        ("tenant_id=default/year=2026/month=01", "month=13", "is not in a folder of the form"),
    ],
)
def test_a_wrong_path_fails_with_its_cause(copy, folder, new_name, cause):
    path = copy.folder / "data" / folder
    path.rename(path.with_name(new_name))
    assert cause in copy.failure("check", "--from", copy.folder)
