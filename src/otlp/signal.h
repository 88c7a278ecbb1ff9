/* signal.h: OpenTelemetry's three signals, and the keys that lead to their records. */
#pragma once
#include "base/str.h"

typedef enum { OTLP_NONE, OTLP_TRACES, OTLP_LOGS, OTLP_METRICS, OTLP_SIGNAL_COUNT } otlp_signal;

/* "traces", "logs" or "metrics". */
const char *otlp_signal_name(otlp_signal signal);

/* The signal whose records stand under this key: spans, logRecords or metrics. */
otlp_signal otlp_signal_of_records(str key);
