"""The protocol's own generated classes write the input, so a wrong field number or wire type shows."""

import json
import random

import otlp_model as model
import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

REQUESTS = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}


def fill(target, message):
    for key, value in message.items():
        name = target.DESCRIPTOR.fields_by_camelcase_name[key].name
        if isinstance(value, dict):
            getattr(target, name).SetInParent()
            fill(getattr(target, name), value)
        elif not isinstance(value, list):
            setattr(target, name, value)
        else:
            for element in value:
                if isinstance(element, dict):
                    fill(getattr(target, name).add(), element)
                else:
                    getattr(target, name).append(element)
    return target


def load(smew, signal, name, content):
    receipt = smew.run("ingest", "-", "--table", name, "--transform", f"otlp-{signal}", stdin=content).stderr
    assert "Warning" not in receipt
    columns, rows = model.read_table(smew, name)
    return columns, model.exactly(rows)


@pytest.mark.parametrize("signal", REQUESTS)
def test_the_reference_encoders_give_the_models_rows(smew, signal):
    rng = random.Random(signal)
    messages = [model.Generator(rng).message(signal) for _ in range(100)]
    requests = [fill(REQUESTS[signal](), message) for message in messages]
    binary = load(smew, signal, "bare", b"".join(request.SerializeToString() for request in requests))
    assert binary[1] == model.exactly(row for message in messages for row in model.expected_rows(signal, message))
    assert load(smew, signal, "framed", model.framed(request.SerializeToString() for request in requests)) == binary
    for name, in_snake_case in [("camel", False), ("snake", True)]:  # with ids in base64, and enums by name
        documents = (json_format.MessageToDict(r, preserving_proto_field_name=in_snake_case) for r in requests)
        assert load(smew, signal, name, "\n".join(map(json.dumps, documents))) == binary


@pytest.mark.parametrize("signal", REQUESTS)
def test_odd_but_valid_protobuf_means_what_the_reference_decoder_reads(smew, signal):
    rng = random.Random(signal)
    odd = [model.to_protobuf(rng, signal, model.Generator(rng, wild=True).message(signal)) for _ in range(100)]
    tidy = [REQUESTS[signal].FromString(body).SerializeToString() for body in odd]
    assert odd != tidy
    assert load(smew, signal, "odd", model.framed(odd)) == load(smew, signal, "tidy", model.framed(tidy))


def test_every_severity_name_is_known(smew):
    request = ExportLogsServiceRequest()
    records = request.resource_logs.add().scope_logs.add().log_records
    for number in range(25):
        records.add(severity_number=number)
    load(smew, "logs", "t", json_format.MessageToJson(request))
    assert smew.rows("SELECT severityNumber FROM t") == [[number] for number in range(25)]
