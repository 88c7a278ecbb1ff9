/* metrics.h: what a consumer counts, and its text for Prometheus. No label comes from a message, so no
 * producer can make the text grow. Any thread may call these. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/lookup.h"
#include "kafka/config.h"

typedef enum {
#define METRIC(name, kind, label, help) METRIC_##name,
#include "kafka/metrics.def"
#undef METRIC
    METRIC_COUNT
} kafka_metric;

typedef struct {
    const kafka_config *config;
    _Atomic int64_t last_poll, last_flush; /* by clock_micros; 0 for never */

    pthread_mutex_t lock;      /* guards the rest */
    buf samples[METRIC_COUNT]; /* pointers, in the order of their first use */
    lookup by_label;
    arena memory;
} kafka_metrics;

void kafka_metrics_init(kafka_metrics *m, const kafka_config *config);
void kafka_metrics_free(kafka_metrics *m);

/* Adds to a counter, sets a gauge, or observes a histogram's value. `label` is NULL if it has none. */
void kafka_record(kafka_metrics *m, kafka_metric metric, const char *label, double value);
void kafka_record_partition(kafka_metrics *m, kafka_metric metric, int32_t partition, double value);

static inline void kafka_count_error(kafka_metrics *m, const char *type) {
    kafka_record(m, METRIC_errors_total, type, 1);
}

/* Hides a gauge's samples until they are set again. */
void kafka_metrics_hide(kafka_metrics *m, kafka_metric metric);

/* Takes librdkafka's statistics. */
void kafka_metrics_read_statistics(kafka_metrics *m, str json);

void kafka_metrics_put_text(kafka_metrics *m, buf *out);
