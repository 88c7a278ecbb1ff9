#include "otlp/signal.h"

static const struct {
    const char *name, *records;
} signals[OTLP_SIGNAL_COUNT] = {
    [OTLP_TRACES] = {"traces", "spans"},
    [OTLP_LOGS] = {"logs", "logRecords"},
    [OTLP_METRICS] = {"metrics", "metrics"},
};

const char *otlp_signal_name(otlp_signal signal) { return signals[signal].name; }

otlp_signal otlp_signal_of_records(str key) {
    for (otlp_signal signal = OTLP_TRACES; signal < OTLP_SIGNAL_COUNT; signal++)
        if (str_equal(key, str_of(signals[signal].records))) return signal;
    return OTLP_NONE;
}
