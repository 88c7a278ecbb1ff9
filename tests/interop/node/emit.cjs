// Exports the telemetry of ../emit.py with Node's SDK: node emit.cjs http|proto|grpc
const api = require("@opentelemetry/api");
const { resourceFromAttributes } = require("@opentelemetry/resources");
const { LoggerProvider, BatchLogRecordProcessor } = require("@opentelemetry/sdk-logs");
const { MeterProvider, PeriodicExportingMetricReader, AggregationType } = require("@opentelemetry/sdk-metrics");
const { BasicTracerProvider, BatchSpanProcessor } = require("@opentelemetry/sdk-trace-base");

const transport = process.argv[2];
const { OTLPTraceExporter } = require(`@opentelemetry/exporter-trace-otlp-${transport}`);
const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${transport}`);
const { OTLPMetricExporter } = require(`@opentelemetry/exporter-metrics-otlp-${transport}`);

const fail = (...words) => {
  process.stderr.write(`${words.join(" ")}\n`);
  process.exitCode = 1;
};
api.diag.setLogger({ error: fail, warn: fail }, api.DiagLogLevel.WARN);

const resource = resourceFromAttributes({ "service.name": "shop" });
const attributes = { "http.method": "GET", retries: 3, ratio: 0.25, cached: true, tags: ["a", "é"], name: "mine" };
const second = 1700000000;

const tracers = new BasicTracerProvider({
  resource,
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
const tracer = tracers.getTracer("till", "1.0");
const parent = tracer.startSpan("checkout", { kind: api.SpanKind.SERVER, attributes, startTime: [second, 1] });
const context = api.trace.setSpan(api.ROOT_CONTEXT, parent);
const child = tracer.startSpan("charge", { startTime: [second, 2] }, context);
child.addEvent("retry", { attempt: 2 }, [second, 3]);
child.setStatus({ code: api.SpanStatusCode.ERROR, message: "declined" });
child.end([second, 4]);
parent.end([second, 5]);

const processors = [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })];
const loggers = new LoggerProvider({ resource, processors });
loggers
  .getLogger("till", "1.0")
  .emit({ timestamp: [second, 6], severityNumber: 13, severityText: "WARN", body: "slow", attributes, context });

const meters = new MeterProvider({
  resource,
  readers: [new PeriodicExportingMetricReader({ exporter: new OTLPMetricExporter() })],
  views: [{ instrumentName: "size", aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM } }],
});
const meter = meters.getMeter("till", "1.0");
const labels = { route: "/pay" };
meter.createCounter("orders", { valueType: api.ValueType.INT }).add(5, labels);
meter.createGauge("load").record(0.5, labels);
meter.createHistogram("latency", { unit: "ms", advice: { explicitBucketBoundaries: [1, 10] } }).record(2.5, labels);
meter.createHistogram("size").record(1.5, labels);

Promise.all([tracers.shutdown(), loggers.shutdown(), meters.shutdown()]).catch(fail);
