/* signal.h: OpenTelemetry's three signals and two encodings, and how an input shows which it has. */
#pragma once
#include "base/str.h"

typedef enum { OTLP_NONE, OTLP_TRACES, OTLP_LOGS, OTLP_METRICS, OTLP_SIGNAL_COUNT } otlp_signal;

typedef enum {
    OTLP_ANY_ENCODING,
    OTLP_JSON,
    OTLP_PROTOBUF,       /* one export request */
    OTLP_PROTOBUF_FRAMED /* any number, each after its length in four big-endian bytes */
} otlp_encoding;

/* "traces", "logs" or "metrics". */
const char *otlp_signal_name(otlp_signal signal);

/* The signal whose records these keys lead to: scopeSpans and spans, and so on. */
otlp_signal otlp_signal_of_keys(str scopes, str records);

/* The signal whose resources this key leads to: resourceSpans, and so on. */
otlp_signal otlp_signal_of_resources(str key);

/* The signal of JSON whose first document has resourceSpans, resourceLogs or resourceMetrics as a top-level
 * key, with an array under it. The text needs no padding, may be cut short, and is not validated. */
otlp_signal otlp_detect_signal(str json);

/* Tells from a file's first bytes. Whatever does not look like protobuf is left to the JSON reader. */
otlp_encoding otlp_detect_encoding(str head);
