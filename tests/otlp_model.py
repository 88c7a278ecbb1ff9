"""Random telemetry, its many spellings in JSON and protobuf, and the rows that it should give.

A message is a dict with the protocol's JSON keys. Ids and bytes are bytes, and zeros are left out.
"""

import base64
import json
import math
import struct

TIMES = "2 startTimeUnixNano u64, 3 timeUnixNano u64"
DROPPED = "droppedAttributesCount u32"
DECLARATIONS = {
    "Resource": f"1 attributes Pair*, 2 {DROPPED}, 3 entityRefs EntityRef*",
    "EntityRef": "1 schemaUrl text, 2 type text, 3 idKeys text*, 4 descriptionKeys text*",
    "Scope": f"1 name text, 2 version text, 3 attributes Pair*, 4 {DROPPED}",
    "Pair": "1 key text, 2 value Any",
    "Any": "1 stringValue text|, 2 boolValue bool|, 3 intValue int|, 4 doubleValue double|, 5 arrayValue Array|,"
    " 6 kvlistValue Map|, 7 bytesValue bytes|",
    "Array": "1 values Any*",
    "Map": "1 values Pair*",
    "Span": "1 traceId trace, 2 spanId span, 3 traceState text, 4 parentSpanId span, 5 name text, 6 kind enum,"
    f" 7 startTimeUnixNano u64, 8 endTimeUnixNano u64, 9 attributes Pair*, 10 {DROPPED}, 11 events Event*,"
    " 12 droppedEventsCount u32, 13 links Link*, 14 droppedLinksCount u32, 15 status Status, 16 flags fixed32",
    "Event": f"1 timeUnixNano u64, 2 name text, 3 attributes Pair*, 4 {DROPPED}",
    "Link": f"1 traceId trace, 2 spanId span, 3 traceState text, 4 attributes Pair*, 5 {DROPPED}, 6 flags fixed32",
    "Status": "2 message text, 3 code enum",
    "Log": "1 timeUnixNano u64, 2 severityNumber enum, 3 severityText text, 5 body Any, 6 attributes Pair*,"
    f" 7 {DROPPED}, 8 flags fixed32, 9 traceId trace, 10 spanId span, 11 observedTimeUnixNano u64, 12 eventName text",
    "Metric": "1 name text, 2 description text, 3 unit text, 5 gauge Gauge|, 7 sum Sum|, 9 histogram Histogram|,"
    " 10 exponentialHistogram Exponential|, 11 summary Summary|, 12 metadata Pair*",
    "Gauge": "1 dataPoints Number*",
    "Sum": "1 dataPoints Number*, 2 aggregationTemporality enum, 3 isMonotonic bool",
    "Histogram": "1 dataPoints HistogramPoint*, 2 aggregationTemporality enum",
    "Exponential": "1 dataPoints ExponentialPoint*, 2 aggregationTemporality enum",
    "Summary": "1 dataPoints SummaryPoint*",
    "Number": f"{TIMES}, 4 asDouble double|, 6 asInt i64|, 5 exemplars Exemplar*, 7 attributes Pair*, 8 flags u32",
    "HistogramPoint": f"{TIMES}, 4 count u64, 5 sum double?, 6 bucketCounts u64*, 7 explicitBounds double*,"
    " 8 exemplars Exemplar*, 9 attributes Pair*, 10 flags u32, 11 min double?, 12 max double?",
    "ExponentialPoint": f"1 attributes Pair*, {TIMES}, 4 count u64, 5 sum double?, 6 scale zigzag, 7 zeroCount u64,"
    " 8 positive Buckets, 9 negative Buckets, 10 flags u32, 11 exemplars Exemplar*, 12 min double?, 13 max double?,"
    " 14 zeroThreshold double",
    "Buckets": "1 offset zigzag, 2 bucketCounts count*",
    "SummaryPoint": f"{TIMES}, 4 count u64, 5 sum double, 6 quantileValues Quantile*, 7 attributes Pair*, 8 flags u32",
    "Quantile": "1 quantile double, 2 value double",
    "Exemplar": "2 timeUnixNano u64, 3 asDouble double|, 6 asInt i64|, 4 spanId span, 5 traceId trace,"
    " 7 filteredAttributes Pair*",
}
SIGNALS = {
    "traces": ("resourceSpans", "scopeSpans", "spans", "Span"),
    "logs": ("resourceLogs", "scopeLogs", "logRecords", "Log"),
    "metrics": ("resourceMetrics", "scopeMetrics", "metrics", "Metric"),
}
for name, (resources, scopes, records, record_type) in SIGNALS.items():
    DECLARATIONS[name] = f"1 {resources} {resources}*"
    DECLARATIONS[resources] = f"1 resource Resource, 2 {scopes} {scopes}*, 3 schemaUrl text"
    DECLARATIONS[scopes] = f"1 scope Scope, 2 {records} {record_type}*, 3 schemaUrl text"

# For each message and key: the field's number, its type, and * if repeated, | if in the oneof or ? if optional.
SCHEMA = {
    message: {
        key: (int(number), kind.rstrip("*|?"), kind[len(kind.rstrip("*|?")) :])
        for number, key, kind in map(str.split, fields.split(","))
    }
    for message, fields in DECLARATIONS.items()
}
ZEROS = {"text": "", "bytes": b"", "trace": b"", "span": b"", "bool": False, "double": 0.0}

TEXTS = ["GET", "2026-01-02T03:04:05Z", "2026-01-02", "42", "true", 'a "b"\\\n\t', "é😀" * 20, "x" * 40 + "é", "\0"]
DOUBLES = [0.0, 5.0, -1.5, 0.1, 1e300, 5e-324, 2.0**63, 123456789.12345679, math.inf, -math.inf]
# An attribute keeps one type, so that the model need not know how columns widen.
ATTRIBUTES = {
    **dict.fromkeys(["http.method", "name", "Timestamp", "version", "resource.x", 'é"', "status.x"], "stringValue"),
    **dict.fromkeys(["n", "count", "status.code", "droppedAttributesCount", "attributes.n"], "intValue"),
    **dict.fromkeys(["scope", "body", "positive", "ratio", "timeUnixNano"], "doubleValue"),
    **dict.fromkeys(["retry", "schemaUrl", "events.count"], "boolValue"),
    **{"raw": "bytesValue", "list": "arrayValue", "map": "kvlistValue"},
}


class Generator:
    """With `wild`, attributes repeat and change type, and ids and integers leave their usual sizes."""

    def __init__(self, rng, wild=False):
        self.rng, self.wild = rng, wild

    def value(self, kind, depth):
        rng = self.rng
        if kind in SCHEMA:
            return self.message(kind, depth + 1)
        if kind in ("trace", "span"):
            size = rng.choice([1, 5, 17]) if self.wild and rng.random() < 0.2 else 16 if kind == "trace" else 8
            return rng.randbytes(size) if rng.random() < 0.9 else bytes(size)
        huge = [2**63, 2**64 - 1] if self.wild else []
        choices = {
            "text": [*TEXTS, ""],
            "bytes": [rng.randbytes(rng.randrange(7))],
            "bool": [False, True],
            "double": DOUBLES + [math.nan, -0.0] * self.wild,
            "enum": [0, 1, 2],
            "zigzag": [0, 3, -3, 2**31 - 1, -(2**31)],
            **dict.fromkeys(["u32", "fixed32"], [0, 1, 300, 2**32 - 1]),
            **dict.fromkeys(["int", "i64"], [0, 7, -1, 2**63 - 1, -(2**63), rng.getrandbits(rng.randrange(63))]),
            **dict.fromkeys(["u64", "count"], [0, 1, rng.getrandbits(61), rng.getrandbits(rng.randrange(62)), *huge]),
        }
        return rng.choice(choices[kind])

    def pairs(self, depth):
        keys = list(ATTRIBUTES) + ["", "N", "map.n"] * self.wild
        count = self.rng.randrange(5 if depth < 9 else 1)
        chosen = self.rng.choices(keys, k=count) if self.wild else self.rng.sample(keys, count)
        return [{"key": key, "value": self.any_value(ATTRIBUTES.get(key), depth + 1)} for key in chosen]

    def any_value(self, member, depth):
        if self.wild:
            return self.message("Any", depth)
        if member == "arrayValue":
            elements = [self.any_value("doubleValue", depth) for _ in range(self.rng.randrange(3))]
            return {member: {"values": elements}}
        return {member: self.value(SCHEMA["Any"][member][1], depth)}

    def message(self, kind, depth=0):
        rng, message = self.rng, {}
        members = [key for key, field in SCHEMA[kind].items() if field[2] == "|"]
        member = rng.choice([*members, *members, None])
        for key, (_, inner, mark) in SCHEMA[kind].items():
            is_spine = depth < 3 and mark == "*" and inner != "Pair"
            if key != member if mark == "|" else rng.random() < 0.3 and not is_spine:
                continue
            if inner == "Pair":
                message[key] = self.pairs(depth)
            elif mark == "*":
                message[key] = [self.value(inner, depth) for _ in range(rng.randrange(4 if depth < 9 else 1))]
            elif key == "body":
                message[key] = self.any_value(rng.choice(["stringValue", "kvlistValue"]), depth)
            else:
                message[key] = self.value(inner, depth)
        return message


def is_zero(value):
    return not value and repr(value) != "-0.0"


def spelt_fields(rng, kind, message):
    """The fields to write, in any order. Zeros without presence come and go."""
    fields = []
    for key, (number, inner, mark) in SCHEMA[kind].items():
        value = message.get(key, [] if mark == "*" else {} if inner in SCHEMA else ZEROS.get(inner, 0))
        if key in message if mark in ("|", "?") else not is_zero(value) or rng.random() < 0.3:
            fields.append((key, number, inner, mark, value))
    if rng.random() < 0.5:
        rng.shuffle(fields)
    return fields


def json_scalar(rng, kind, value):
    if kind in ("trace", "span"):
        spellings = [value.hex(), value.hex().upper()]
        return rng.choice(spellings + [base64.b64encode(value).decode()] * (len(value) % 3 != 0))
    if kind == "bytes":
        return rng.choice([base64.b64encode(value), base64.urlsafe_b64encode(value).rstrip(b"=")]).decode()
    if kind == "double":
        if not math.isfinite(value):
            return json.dumps(value)
        return rng.choice([value, repr(value), int(value) if value.is_integer() and value else value])
    return value if kind in ("text", "bool", "enum") else rng.choice([value, str(value)])


def to_json(rng, kind, message):
    def spell(inner, value):
        return to_json(rng, inner, value) if inner in SCHEMA else json_scalar(rng, inner, value)

    out = {"futureField": {"spans": [1, {}]}} if kind not in SIGNALS and rng.random() < 0.1 else {}
    for key, _, inner, mark, value in spelt_fields(rng, kind, message):
        out[key] = [spell(inner, element) for element in value] if mark == "*" else spell(inner, value)
    for key in SCHEMA[kind]:
        if key not in out and rng.random() < 0.1:
            out[key] = None
    return out


def varint(value):
    value %= 2**64
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def delimited(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def wire_value(kind, value):
    """The wire type and the bytes of a number."""
    if layout := {"u64": "<Q", "i64": "<q", "double": "<d", "fixed32": "<I"}.get(kind):
        return 5 if kind == "fixed32" else 1, struct.pack(layout, value)
    return 0, varint(value << 1 ^ value >> 31 if kind == "zigzag" else value)


def wire_field(rng, number, kind, value):
    if kind in SCHEMA:
        return delimited(number, to_protobuf(rng, kind, value))
    if kind in ("text", "bytes", "trace", "span"):
        return delimited(number, value.encode() if kind == "text" else value)
    wire_type, payload = wire_value(kind, value)
    return varint(number << 3 | wire_type) + payload


def wire_fields(rng, kind, message):
    """Whole fields, with repeats packed or not, messages in halves, and values that later ones replace."""
    fields = []
    for _, number, inner, mark, value in spelt_fields(rng, kind, message):
        if mark == "|" and rng.random() < 0.2:
            rivals = [field for field in SCHEMA[kind].values() if field[2] == "|" and field[0] != number]
            rival_number, rival, _ = rng.choice(rivals)
            fields.append(wire_field(rng, rival_number, rival, Generator(rng).value(rival, 7)))
        if mark == "*":
            packed = rng.randint(0, len(value)) if inner in ("u64", "count", "double") else 0
            if packed:
                fields.append(delimited(number, b"".join(wire_value(inner, v)[1] for v in value[:packed])))
            fields += [wire_field(rng, number, inner, element) for element in value[packed:]]
        elif inner in SCHEMA and rng.random() < 0.3:
            parts = wire_fields(rng, inner, value)
            half = rng.randint(0, len(parts))
            fields += [delimited(number, b"".join(parts[:half])), delimited(number, b"".join(parts[half:]))]
        else:
            if inner not in SCHEMA and rng.random() < 0.1:
                fields.append(wire_field(rng, number, inner, Generator(rng).value(inner, 0)))
            fields.append(wire_field(rng, number, inner, value))
    if rng.random() < 0.1:
        unknown = rng.choice([("int", -1), ("u64", 1), ("fixed32", 1), ("bytes", b"\xff")])
        fields.insert(rng.randint(0, len(fields)), wire_field(rng, rng.choice([17, 1001]), *unknown))
    return fields


def to_protobuf(rng, kind, message):
    return b"".join(wire_fields(rng, kind, message))


def framed(requests):
    return b"".join(struct.pack(">I", len(request)) + request for request in requests)


# The keys of ATTRIBUTES that each message sends to attributes.<key>.
EVERY_RECORD = {"Timestamp", "resource.x", "scope", "schemaUrl", "attributes.n"}
MOVED = {
    "traces": EVERY_RECORD | {"name", "status.code", "droppedAttributesCount"},
    "logs": EVERY_RECORD | {"body", "timeUnixNano", "droppedAttributesCount"},
    "metrics": EVERY_RECORD | {"name", "count", "positive", "timeUnixNano"},
    "Resource": {"droppedAttributesCount", "schemaUrl", "attributes.n"},
    "Scope": {"name", "version", "droppedAttributesCount", "attributes.n"},
    "Event": {"name", "timeUnixNano", "droppedAttributesCount", "attributes.n"},
    "Link": {"droppedAttributesCount", "attributes.n"},
    "Exemplar": {"timeUnixNano", "attributes.n"},
}


def unwrap(any_value):
    for member, value in any_value.items():
        if member == "arrayValue":
            return [unwrap(element) for element in value.get("values", [])]
        if member == "kvlistValue":
            return spread(value.get("values", []), ())
        return base64.b64encode(value).decode() if member == "bytesValue" else value


def spread(pairs, moved):
    return {("attributes." * (pair["key"] in moved)) + pair["key"]: unwrap(pair["value"]) for pair in pairs}


def flatten(prefix, members):
    row = {}
    for key, value in members.items():
        row |= flatten(f"{prefix}{key}.", value) if isinstance(value, dict) else {prefix + key: value}
    return row


def plain_fields(kind, message, moved, keeps_zeros):
    """A message's scalars and attributes, and its repeated messages as they stand in JSON."""
    out = {}
    for key, (_, inner, mark) in SCHEMA[kind].items():
        value = message.get(key)
        if inner == "Pair":
            out |= {"metadata": spread(value or [], ())} if key == "metadata" else spread(value or [], moved)
        elif inner in ("Event", "Link", "Exemplar", "Quantile", "EntityRef"):
            out[key] = [plain_fields(inner, element, MOVED.get(inner), False) for element in value or []] or None
        elif inner in ("Status", "Buckets"):
            out[key] = plain_fields(inner, value or {}, (), True)
        elif key == "body":
            out[key] = unwrap(value or {})
        elif inner in ("trace", "span"):
            out[key] = value.hex() if value and any(value) else None
        elif inner not in SCHEMA and mark in ("|", "?"):
            out[key] = value
        elif inner not in SCHEMA:
            has_zero = inner == "double" or keeps_zeros and inner != "text" and not key.endswith("UnixNano")
            out[key] = value or (ZEROS.get(inner, 0) if has_zero and not mark else None)
    return {key: value for key, value in out.items() if value is not None}


def record_rows(signal, record):
    if signal != "metrics":
        return [plain_fields(SIGNALS[signal][3], record, MOVED[signal], True)]
    return [
        plain_fields("Metric", record, (), True)
        | plain_fields(kind, record[key], (), True)
        | plain_fields(SCHEMA[kind]["dataPoints"][1], point, MOVED[signal], True)
        | {"metricType": key}
        for key, (_, kind, mark) in SCHEMA["Metric"].items()
        if mark == "|" and key in record
        for point in record[key].get("dataPoints", [])
    ]


def expected_rows(signal, request):
    """The values that are not NULL, with `timestamp` in nanoseconds."""
    resources, scopes, records, _ = SIGNALS[signal]
    for resource in request.get(resources, []):
        for scope in resource.get(scopes, []):
            envelope = {
                "resource": plain_fields("Resource", resource.get("resource", {}), MOVED["Resource"], True),
                "scope": plain_fields("Scope", scope.get("scope", {}), MOVED["Scope"], True),
                "schemaUrl": scope.get("schemaUrl") or resource.get("schemaUrl") or None,
                "resource.schemaUrl": resource.get("schemaUrl") or None,
            }
            for row in (row for record in scope.get(records, []) for row in record_rows(signal, record)):
                start, end = row.get("startTimeUnixNano"), row.get("endTimeUnixNano")
                if signal == "traces":
                    row |= {"timestamp": start, "durationNano": end - start if start and end else None}
                else:
                    row["timestamp"] = row.get("timeUnixNano", row.get("observedTimeUnixNano"))
                yield {key: value for key, value in flatten("", row | envelope).items() if value is not None}


def read_table(smew, source):
    """The columns with their types, and the rows as expected_rows gives them."""
    columns = [row[:2] for row in smew.rows(f"DESCRIBE FROM {source}")]
    records = smew.records(f'SELECT * REPLACE (epoch_ns("timestamp") AS "timestamp") FROM {source}')
    return columns, [{key: value for key, value in record.items() if value is not None} for record in records]


def exactly(rows):
    """Text in which 1, 1.0 and true differ, and NaN equals itself."""
    return [json.dumps(row, sort_keys=True) for row in rows]
