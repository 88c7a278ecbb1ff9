"""Exports a little of each signal with Python's SDK: emit.py json.http|proto.http|proto.grpc

It learns the endpoint and the headers from the usual environment variables.
"""

import importlib
import sys

from opentelemetry import trace
from opentelemetry._logs import SeverityNumber
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def exporters(module):
    return importlib.import_module(f"opentelemetry.exporter.otlp.{sys.argv[1]}.{module}")


resource = Resource({"service.name": "shop"})
attributes = {"http.method": "GET", "retries": 3, "ratio": 0.25, "cached": True, "tags": ["a", "é"], "name": "mine"}
start = 1_700_000_000 * 10**9

tracers = TracerProvider(resource=resource)
tracers.add_span_processor(BatchSpanProcessor(exporters("trace_exporter").OTLPSpanExporter()))
tracer = tracers.get_tracer("till", "1.0")
parent = tracer.start_span("checkout", kind=trace.SpanKind.SERVER, attributes=attributes, start_time=start + 1)
context = trace.set_span_in_context(parent)
child = tracer.start_span("charge", context, start_time=start + 2)
child.add_event("retry", {"attempt": 2}, start + 3)
child.set_status(trace.StatusCode.ERROR, "declined")
child.end(start + 4)
parent.end(start + 5)

loggers = LoggerProvider(resource=resource)
loggers.add_log_record_processor(BatchLogRecordProcessor(exporters("_log_exporter").OTLPLogExporter()))
loggers.get_logger("till", "1.0").emit(
    timestamp=start + 6,
    severity_number=SeverityNumber.WARN,
    severity_text="WARN",
    body="slow",
    attributes=attributes,
    context=context,
)

meters = MeterProvider(
    [PeriodicExportingMetricReader(exporters("metric_exporter").OTLPMetricExporter())],
    resource,
    views=[View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())],
)
meter, labels = meters.get_meter("till", "1.0"), {"route": "/pay"}
meter.create_counter("orders").add(5, labels)
meter.create_gauge("load").set(0.5, labels)
meter.create_histogram("latency", "ms", explicit_bucket_boundaries_advisory=[1, 10]).record(2.5, labels)
meter.create_histogram("size").record(1.5, labels)

for provider in tracers, loggers, meters:
    provider.shutdown()
