/* metrics.h: what the server counts, and its text for Prometheus. Every label comes from a fixed list, so
 * no client can make the text grow. Any thread may call these. */
#pragma once
#include "base/buf.h"
#include "server/config.h"

typedef enum {
    OPERATION_OTHER,
    OPERATION_INSERT,
    OPERATION_OTLP,
    OPERATION_QUERY,
    OPERATION_COUNT
} metrics_operation;

typedef enum {
    OUTCOME_OK,
    OUTCOME_INVALID, /* the request was wrong, or past a limit */
    OUTCOME_DENIED,
    OUTCOME_BUSY, /* the client was told to try again */
    OUTCOME_CANCELLED,
    OUTCOME_FAILED,
    OUTCOME_COUNT
} metrics_outcome;

enum { METRICS_BUCKETS = 12 };

/* Zeroed, it is ready to use. */
typedef struct {
    _Atomic uint64_t requests[LISTENER_COUNT][OPERATION_COUNT][OUTCOME_COUNT];
    _Atomic uint64_t durations[OPERATION_COUNT][METRICS_BUCKETS], total_micros[OPERATION_COUNT];
    _Atomic uint64_t received_bytes, rejected_records, reopenings, maintenance_runs, maintenance_failures;
} server_metrics;

struct server;
void metrics_put_text(struct server *s, buf *out);
