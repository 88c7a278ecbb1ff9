#include "kafka/metrics.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "base/clock.h"
#include "shred/scan.h"

typedef enum { COUNTER, GAUGE, SECONDS, BYTES, RECORDS } metric_kind;

enum { MOST_BUCKETS = 12 };

/* Each ends with 0. */
static const double bounds[][MOST_BUCKETS] = {
    [SECONDS] = {0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60},
    [BYTES] = {1e6, 5e6, 1e7, 2.5e7, 5e7, 1e8, 2.5e8, 5e8, 1e9},
    [RECORDS] = {100, 1e3, 1e4, 5e4, 1e5, 5e5, 1e6}};

static const struct {
    const char *name;
    metric_kind kind;
    const char *label, *help;
} families[] = {
#define METRIC(name, kind, label, help) {#name, kind, label, help},
#include "kafka/metrics.def"
#undef METRIC
};

typedef struct {
    str label;
    double value; /* a histogram's sum */
    uint64_t buckets[MOST_BUCKETS];
    bool is_hidden;
} sample;

static sample *find_sample(kafka_metrics *m, kafka_metric metric, str label) {
    sample *s = lookup_get(&m->by_label, &families[metric], label);
    if (s) return s;
    label = arena_copy(&m->memory, label);
    s = arena_alloc(&m->memory, 1, sizeof *s);
    if (!s || !label.ptr || !lookup_add(&m->by_label, &families[metric], label, s)) return NULL;
    s->label = label;
    buf_write(&m->samples[metric], &s, sizeof s);
    return s;
}

void kafka_metrics_init(kafka_metrics *m, const kafka_config *config) {
    *m = (kafka_metrics){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (kafka_metric metric = 0; metric < METRIC_COUNT; metric++)
        if (!families[metric].label) find_sample(m, metric, STR(""));
}

void kafka_metrics_free(kafka_metrics *m) {
    for (size_t i = 0; i < METRIC_COUNT; i++) buf_free(&m->samples[i]);
    lookup_free(&m->by_label);
    arena_free(&m->memory);
}

void kafka_record(kafka_metrics *m, kafka_metric metric, const char *label, double value) {
    metric_kind kind = families[metric].kind;
    size_t bucket = 0;
    while (bounds[kind][bucket] > 0 && value > bounds[kind][bucket]) bucket++;
    pthread_mutex_lock(&m->lock);
    sample *s = find_sample(m, metric, str_of(label ? label : ""));
    if (s) {
        s->value = kind == GAUGE ? value : s->value + value;
        s->buckets[bucket]++;
        s->is_hidden = false;
    }
    pthread_mutex_unlock(&m->lock);
}

void kafka_record_partition(kafka_metrics *m, kafka_metric metric, int32_t partition, double value) {
    char label[16];
    snprintf(label, sizeof label, "%" PRId32, partition);
    kafka_record(m, metric, label, value);
}

void kafka_metrics_hide(kafka_metrics *m, kafka_metric metric) {
    pthread_mutex_lock(&m->lock);
    for (size_t i = 0; i < BUF_COUNT(m->samples[metric], sample *); i++)
        BUF_ITEMS(m->samples[metric], sample *)[i]->is_hidden = true;
    pthread_mutex_unlock(&m->lock);
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

void kafka_metrics_read_statistics(kafka_metrics *m, str json) {
    json_t *all = json_loadb(json.ptr, json.len, 0, NULL), *broker;
    kafka_record(m, METRIC_rdkafka_replyq, NULL, number_at(all, "replyq"));
    kafka_record(m, METRIC_rdkafka_msg_cnt, NULL, number_at(all, "msg_cnt"));
    kafka_record(m, METRIC_rdkafka_msg_size, NULL, number_at(all, "msg_size"));
    const char *name;
    json_object_foreach(json_object_get(all, "brokers"), name, broker) {
        const json_t *trips = json_object_get(broker, "rtt");
        kafka_record(m, METRIC_rdkafka_broker_rtt_avg_seconds, name, number_at(trips, "avg") / CLOCK_SECOND);
        kafka_record(m, METRIC_rdkafka_broker_rtt_p99_seconds, name, number_at(trips, "p99") / CLOCK_SECOND);
    }
    json_decref(all);
}

static void put_escaped(buf *out, str text) {
    buf mended = {0};
    scan_append_mended(&mended, text);
    for (size_t i = 0; i < mended.len; i++) {
        char c = mended.ptr[i];
        if (c == '"' || c == '\\' || c == '\n') buf_put(out, '\\');
        buf_put(out, c == '\n' ? 'n' : c);
    }
    buf_free(&mended);
}

static void put_histogram(buf *out, const char *name, const char *labels, const double *bound,
                          const sample *s) {
    uint64_t count = 0;
    size_t i = 0;
    for (; bound[i] > 0; i++)
        buf_printf(out, "%s_bucket{%s,le=\"%g\"} %" PRIu64 "\n", name, labels, bound[i],
                   count += s->buckets[i]);
    buf_printf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, count += s->buckets[i]);
    buf_printf(out, "%s_sum{%s} %.16g\n%s_count{%s} %" PRIu64 "\n", name, labels, s->value, name, labels,
               count);
}

static void put_family(kafka_metrics *m, kafka_metric metric, const char *labels, buf *out) {
    metric_kind kind = families[metric].kind;
    char name[80];
    snprintf(name, sizeof name, "%s_%s", m->config->is_millpond ? "millpond" : "smew_kafka",
             families[metric].name);
    const char *type = kind == COUNTER ? "counter" : kind == GAUGE ? "gauge" : "histogram";
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, families[metric].help, name, type);
    for (size_t i = 0; i < BUF_COUNT(m->samples[metric], sample *); i++) {
        const sample *s = BUF_ITEMS(m->samples[metric], sample *)[i];
        if (kind > GAUGE) put_histogram(out, name, labels, bounds[kind], s);
        if (kind > GAUGE || s->is_hidden) continue;
        buf_printf(out, "%s{%s", name, labels);
        if (families[metric].label) {
            buf_printf(out, ",%s=\"", families[metric].label);
            put_escaped(out, s->label);
            buf_put(out, '"');
        }
        buf_printf(out, "} %.16g\n", s->value);
    }
}

void kafka_metrics_put_text(kafka_metrics *m, buf *out) {
    const kafka_config *config = m->config;
    buf labels = {0};
    buf_printf(&labels, "pipeline=\"%s-", config->topic);
    put_escaped(&labels, str_of(config->table));
    if (config->is_millpond) {
        buf_append(&labels, STR("\",broker_source=\""));
        put_escaped(&labels, str_of(config->broker_source));
    }
    buf_put(&labels, '"');
    pthread_mutex_lock(&m->lock);
    for (kafka_metric metric = 0; metric < METRIC_COUNT; metric++)
        put_family(m, metric, buf_cstr(&labels), out);
    pthread_mutex_unlock(&m->lock);
    buf_free(&labels);
}
