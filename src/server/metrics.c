#include "server/metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "ingest/writers.h"
#include "server/log.h"
#include "server/server.h"

static const char *const operations[OPERATION_COUNT] = {"other", "insert", "otlp", "query"};
static const char *const outcomes[OUTCOME_COUNT] = {"ok", "invalid", "denied", "busy", "cancelled", "failed"};

/* The last bucket has no bound. */
static const int64_t bucket_micros[METRICS_BUCKETS - 1] = {1000,   2500,   5000,    10000,   25000,   50000,
                                                           100000, 250000, 1000000, 5000000, 30000000};

void server_record(server *s, const server_request *r) {
    int64_t micros = clock_micros() - r->started;
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_micros) && micros > bucket_micros[bucket]) bucket++;
    s->metrics.requests[r->listener][r->operation][r->outcome]++;
    s->metrics.durations[r->operation][bucket]++;
    s->metrics.total_micros[r->operation] += (uint64_t)micros;

    bool has_failed = r->outcome == OUTCOME_FAILED && r->failure->code != SMEW_CANCELLED;
    if (!has_failed && !s->config.log_requests) return;
    const log_field fields[] = {{"listener", .text = str_of(s->endpoints[r->listener].name)},
                                {"method", .text = str_of(r->method)},
                                {"route", .text = str_of(r->route)},
                                {"table", .text = r->table.ptr ? r->table : STR("")},
                                {"token_name", .text = str_of(r->grant->name)},
                                {"status", .number = r->status},
                                {"outcome", .text = str_of(outcomes[r->outcome])},
                                {"micros", .number = micros},
                                {"error", .text = str_of(has_failed ? r->failure->message : "")}};
    log_write(has_failed ? LOG_ERROR : LOG_INFO, "request", fields, COUNT_OF(fields) - !has_failed);
}

/* By Prometheus's convention, a counter's name ends in _total. */
static void put_head(buf *out, const char *name, const char *help) {
    const char *type = strstr(name, "_total")       ? "counter"
                       : strstr(name, "_duration_") ? "histogram"
                                                    : "gauge";
    buf_printf(out, "# HELP smew_%s %s\n# TYPE smew_%s %s\n", name, help, name, type);
}

static void put_single(buf *out, const char *name, const char *help, uint64_t value) {
    put_head(out, name, help);
    buf_printf(out, "smew_%s %" PRIu64 "\n", name, value);
}

static void put_requests(server *s, buf *out) {
    put_head(out, "requests_total", "Requests that have ended.");
    for (size_t i = 0; i < LISTENER_COUNT; i++)
        for (size_t operation = 0; s->endpoints[i].fd >= 0 && operation < OPERATION_COUNT; operation++)
            for (size_t outcome = 0; outcome < OUTCOME_COUNT; outcome++)
                buf_printf(
                    out, "smew_requests_total{listener=\"%s\",operation=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
                    s->endpoints[i].name, operations[operation], outcomes[outcome],
                    s->metrics.requests[i][operation][outcome]);
}

static void put_durations(server_metrics *m, buf *out) {
    put_head(out, "request_duration_seconds", "The time from a request's head to the end of its reply.");
    for (size_t i = 0; i < OPERATION_COUNT; i++) {
        uint64_t count = 0;
        for (size_t bucket = 0; bucket < METRICS_BUCKETS; bucket++) {
            buf_printf(out, "smew_request_duration_seconds_bucket{operation=\"%s\",le=\"", operations[i]);
            if (bucket < COUNT_OF(bucket_micros))
                buf_printf(out, "%g", (double)bucket_micros[bucket] / CLOCK_SECOND);
            else
                buf_append(out, STR("+Inf"));
            buf_printf(out, "\"} %" PRIu64 "\n", count += m->durations[i][bucket]);
        }
        buf_printf(out, "smew_request_duration_seconds_sum{operation=\"%s\"} %.6f\n", operations[i],
                   (double)m->total_micros[i] / CLOCK_SECOND);
        buf_printf(out, "smew_request_duration_seconds_count{operation=\"%s\"} %" PRIu64 "\n", operations[i],
                   count);
    }
}

static void put_connections(server *s, buf *out, const char *name, const char *help, bool refused) {
    put_head(out, name, help);
    for (server_endpoint *e = s->endpoints; e < s->endpoints + LISTENER_COUNT; e++)
        if (e->fd >= 0)
            buf_printf(out, "smew_%s{listener=\"%s\"} %" PRIu64 "\n", name, e->name,
                       refused ? e->refused_connections : e->open_connections);
}

static void put_writers(server *s, buf *out) {
    server_lease lease;
    smew_error err;
    bool is_open = lease_take_now(s, &lease, &err) == SMEW_OK;
    put_single(out, "database_open", "1, or 0 while the database is being reopened.", is_open);
    if (!is_open) return;
    writers_counts counts = writers_count(lease.store);
    lease_end(s, &lease, NULL);
    put_single(out, "queued_bytes", "Input that waits to be stored.", counts.queued_bytes);
    put_single(out, "queued_loads", "Loads that wait to be stored.", counts.queued_loads);
    put_single(out, "loads_total", "Loads stored.", counts.loads);
    put_single(out, "rows_total", "Rows stored.", counts.rows);
    put_single(out, "commits_total", "Commits that the loads shared.", counts.commits);
    put_single(out, "commit_retries_total", "Commits tried again after a conflict.", counts.retries);
    put_single(out, "refused_loads_total", "Loads refused by a full queue.", counts.refused);
    put_single(out, "async_rejected_total", "Async loads that went to _smew.rejects.", counts.async_rejected);
}

void metrics_put_text(server *s, buf *out) {
    server_metrics *m = &s->metrics;
    put_requests(s, out);
    put_durations(m, out);
    put_connections(s, out, "connections", "Open connections.", false);
    put_connections(s, out, "refused_connections_total", "Connections refused at the limit.", true);
    put_single(out, "requests_in_flight", "Requests that have begun and not ended.", s->requests_in_flight);
    put_single(out, "body_bytes", "Request bodies in memory.", s->bodies.used);
    put_single(out, "received_bytes_total", "Input accepted, after decompression.", m->received_bytes);
    put_single(out, "rejected_records_total", "Records that went to _smew.rejects.", m->rejected_records);
    put_single(out, "reopenings_total", "Times that the database was reopened.", m->reopenings);
    put_single(out, "maintenance_runs_total", "Rounds of maintenance.", m->maintenance_runs);
    put_single(out, "maintenance_failures_total", "Failures in them.", m->maintenance_failures);
    put_writers(s, out);
    if (s->config.put_more_metrics) s->config.put_more_metrics(s->config.more_metrics, out);
}
