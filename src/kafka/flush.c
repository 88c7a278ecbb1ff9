/* flush.c: stores the backlog, whatever goes wrong. A failure is one of four things:
 *
 *   a conflict                       tried again
 *   an outage                        the offsets are renewed, which tells if the commit happened; tried again
 *   a value that the table refuses   the messages are halved, and the one at fault becomes a reject
 *   anything else                    halved too, but a message is blamed only after it has failed several
 * times while renewals succeeded and the table took an empty record */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/relay.h"
#include "ingest/writers.h"
#include "kafka/consumer_internal.h"
#include "server/server.h"
#include "store/lake/lake.h"
#include "store/watch.h"

enum {
    COMMITS_PER_RENEWAL = 100,
    TRIES_BEFORE_BLAME = 3,
    TRIES_WITHOUT_MEMORY = 12 /* queries give it back */
};

typedef enum { STORED, REFUSED, ABANDONED } outcome;

typedef struct {
    kafka_consumer *consumer;
    const store_rows *rows;
    unsigned patience; /* unexplained failures before the rows are refused; 0 for never */
    bool is_hasty;     /* any failure but a conflict refuses them */
    offsets_standing standing;
    bool has_advanced;
    store_changes changes;
} commit;

static bool mentions_any(const smew_error *err, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcasestr(err->message, words[i])) return true;
    return false;
}

/* Such a message quotes the value, so only its start can be trusted. */
static bool blames_value(const smew_error *err) {
    static const char *const starts[] = {"Constraint Error", "Conversion Error", "Failed to append"};
    for (size_t i = 0; i < COUNT_OF(starts) && err->code == SMEW_INVALID; i++)
        if (str_starts_with(str_of(err->message), str_of(starts[i]))) return true;
    return false;
}

/* The commit has surely not happened. */
static bool is_conflict(const smew_error *err) {
    static const char *const words[] = {
        "maximum retry count", "duplicate key value", "could not serialize access", "Transaction conflict",
        "deadlock detected",   "database is locked",  "write-write conflict"};
    return !blames_value(err) && mentions_any(err, words, COUNT_OF(words));
}

static bool is_outage(const smew_error *err) {
    static const char *const words[] = {"IO Error", "HTTP Error", "invalidated"};
    return err->code == SMEW_IO || err->code == SMEW_BUSY || err->code == SMEW_CANCELLED ||
           (!blames_value(err) && mentions_any(err, words, COUNT_OF(words)));
}

bool flush_is_passing(const smew_error *err) { return is_conflict(err) || is_outage(err); }

static void report_failure(kafka_consumer *c, const smew_error *err, unsigned attempt) {
    bool conflicts = is_conflict(err);
    kafka_count_error(&c->metrics, conflicts ? "ducklake_commit_contention" : "write_retry");
    if (!conflicts || attempt > TRIES_BEFORE_BLAME)
        kafka_log(c->config, LOG_WARNING, "write_failed", {"attempt", .number = attempt + 1},
                  {"error", .text = str_of(err->message)});
}

smew_status flush_visit_table(kafka_consumer *c, table_step *step, void *context, smew_error *err) {
    server_lease lease;
    duckdb_connection con = NULL;
    smew_status rc = lease_take(c->host, &lease, err);
    if (!rc) rc = store_connect(lease.store, &con, err);
    if (!rc) rc = step(c, lease.store, con, context, err);
    duckdb_disconnect(&con);
    lease_end(c->host, &lease, rc ? err : NULL);
    return rc;
}

smew_status flush_insist(kafka_consumer *c, table_step *step, void *context, smew_error *err) {
    for (unsigned attempt = 0; flush_visit_table(c, step, context, err); attempt++) {
        report_failure(c, err, attempt);
        if (!consumer_pause(c, attempt)) return err->code = SMEW_CANCELLED;
    }
    return SMEW_OK;
}

static smew_status renew(kafka_consumer *c, store *s, duckdb_connection con, void *standing,
                         smew_error *err) {
    (void)s;
    return offsets_renew(con, &c->holding, standing, err);
}

/* Every flush reads the rows of offsets, so they are kept few. */
static smew_status merge_offsets(kafka_consumer *c, store *s, duckdb_connection con, void *context,
                                 smew_error *err) {
    (void)context;
    offsets_standing standing;
    smew_status rc = offsets_renew(con, &c->holding, &standing, err);
    if (!rc) c->unrenewed = 0;
    return rc || !store_is_lake(s) ? rc : offsets_purge(con, err);
}

static smew_status advance_offsets(void *context, duckdb_connection con, smew_error *err) {
    commit *k = context;
    smew_status rc = offsets_advance(con, &k->consumer->holding, &k->standing, err);
    if (!rc && k->standing != OFFSETS_AT_STORED)
        rc = err_set(err, SMEW_INVALID, -1, "the offsets have moved");
    k->has_advanced = !rc;
    return rc;
}

static load_request request_of(const kafka_consumer *c) {
    load_request request = c->load;
    request.table = c->holding.table;
    return request;
}

static smew_status try_commit(commit *k, smew_error *err) {
    kafka_consumer *c = k->consumer;
    load_request request = request_of(c);
    request.only_rejects = !k->rows->count;
    request.companion = advance_offsets;
    request.context = k;
    k->has_advanced = false;
    server_lease lease;
    smew_status rc = lease_take(c->host, &lease, err);
    if (rc) return rc;
    load_run run = {.threads = store_threads(lease.store) ? store_threads(lease.store) : relay_core_count()};
    rc = writers_store(lease.store, &request, k->rows, &run, &k->changes, err);
    lease_end(c->host, &lease, rc ? err : NULL);
    return rc;
}

/* Learns whether the commit happened. *was_up says if the catalog took the renewal at once. */
static bool settle(commit *k, bool *was_up) {
    smew_error err;
    *was_up = !flush_visit_table(k->consumer, renew, &k->standing, &err);
    bool was_busy = !*was_up && is_conflict(&err),
         is_settled = *was_up || !flush_insist(k->consumer, renew, &k->standing, &err);
    *was_up |= was_busy;
    return is_settled;
}

/* A catalog that refuses one commit and takes the next is not down: a name or a bound may be what it refuses.
 */
static bool is_unexplained(const smew_error *err, bool was_up) {
    return was_up && (!is_outage(err) || strstr(err->message, "Failed to commit DuckLake"));
}

/* After REFUSED, *err says why. */
static outcome commit_patiently(commit *k, smew_error *err) {
    kafka_consumer *c = k->consumer;
    for (unsigned attempt = 0, unexplained = 0; try_commit(k, err); attempt++) {
        if (k->standing != OFFSETS_AT_STORED) break;
        if (k->patience && k->has_advanced && blames_value(err)) return REFUSED;
        report_failure(c, err, attempt);
        if (!is_conflict(err)) {
            bool was_up = false;
            if (k->has_advanced && !settle(k, &was_up)) return ABANDONED;
            if (k->standing != OFFSETS_AT_STORED) break;
            unexplained = is_unexplained(err, was_up) ? unexplained + 1 : 0;
            bool lacks_memory =
                k->patience > 1 && err->code == SMEW_LIMIT && strcasestr(err->message, "memory");
            if (k->is_hasty ||
                (k->patience && unexplained >= (lacks_memory ? TRIES_WITHOUT_MEMORY : k->patience)))
                return REFUSED;
        }
        /* A stop waits out a few failures, but not an outage. */
        if (!consumer_pause(c, attempt) && attempt >= TRIES_BEFORE_BLAME) return ABANDONED;
    }
    if (k->standing != OFFSETS_LOST) return STORED;
    c->must_reclaim = true;
    return ABANDONED;
}

static bool is_pinned(const kafka_config *config, str name) {
    return reader_pinned_type(config, name).len > 0;
}

static void count_changes(kafka_consumer *c, const store_changes *changes) {
    kafka_metrics *m = &c->metrics;
    for (size_t i = 0; i < BUF_COUNT(changes->list, store_change); i++) {
        const store_change *change = &BUF_ITEMS(changes->list, store_change)[i];
        if (change->kind == CHANGE_ADDED && !changes->created)
            kafka_record(m, METRIC_schema_columns_added_total, NULL, 1);
        if (change->kind == CHANGE_WIDENED) kafka_record(m, METRIC_schema_columns_widened_total, NULL, 1);
        if (change->kind == CHANGE_MISFITS)
            kafka_count_error(m, is_pinned(c->config, change->column) ? "column_coercion" : "schema");
    }
    const variant_counts *variants = &changes->variants;
    kafka_record(m, METRIC_variant_values_coerced_total, NULL, (double)variants->coerced);
    kafka_record(m, METRIC_variant_write_fallback_total, NULL, (double)variants->fallbacks);
    kafka_record(m, METRIC_variant_companion_columns_dropped_total, NULL, (double)variants->renamed_keys);
    if (variants->fallbacks) kafka_count_error(m, "variant_write");
    if (variants->schema_errors) kafka_count_error(m, "schema");
    const shred_extra_counts *extra = &changes->extra;
    kafka_record(m, METRIC_extra_values_total, NULL,
                 (double)(extra->displaced + extra->rounded + extra->misfits + extra->without_column));
}

static void count_pins(kafka_consumer *c) {
    const load_request *load = &c->config->load;
    for (const shred_pin *pin = load->pins; load->pin_count && pin < load->pins + load->pin_count; pin++) {
        char type[32] = "";
        for (size_t i = 0; i < pin->type_name.len && i < sizeof type - 1; i++)
            type[i] = ascii_lower(pin->type_name.ptr[i]);
        if (!str_equal(pin->column, load->stamp))
            kafka_record(&c->metrics, METRIC_columns_coerced_total, type, 1);
    }
}

static outcome commit_and_count(commit k, smew_error *err) {
    kafka_consumer *c = k.consumer;
    const store_rows *rows = k.rows;
    outcome result = commit_patiently(&k, err);
    if (result == STORED) {
        for (kafka_partition *p = c->holding.partitions; p < c->holding.partitions + c->holding.count; p++) {
            if (p->stored != p->target) trail_add(&p->trail, p->aim);
            p->stored = p->target;
        }
        c->written += rows->count;
        c->rejected += rows->rejected;
        c->unrenewed++;
        c->fencings = 0;
        kafka_record(&c->metrics, METRIC_records_written_total, NULL, (double)rows->count);
        count_changes(c, &k.changes);
        if (rows->count) count_pins(c);
    }
    changes_free(&k.changes);
    return result;
}

static void count_skipped(kafka_consumer *c, const char *reason, uint64_t count) {
    if (count) kafka_record(&c->metrics, METRIC_records_skipped_total, reason, (double)count);
}

/* The backlog is bounded, and its rows are smaller, so they never spill. */
static store_rows no_rows(void) { return (store_rows){.spool = {.folder = P_tmpdir, .budget = SIZE_MAX}}; }

/* Loads `{}` and rolls it back. */
static smew_status try_empty_record(kafka_consumer *c, store *s, duckdb_connection con, void *context,
                                    smew_error *err) {
    (void)context;
    kafka_backlog empty = {0};
    store_rows rows = no_rows();
    store_changes changes = {0};
    store_visit visit = {0};
    load_request request = request_of(c);
    request.in_transaction = true;
    smew_status rc = backlog_add(&empty, (kafka_message){0}, STR(""), STR("{}"))
                         ? reader_read(&c->reader, &empty, 0, 1, NULL, &rows, err)
                         : err_no_memory(err);
    visit_begin(store_visits(s), &visit);
    if (!rc) rc = db_run_text(con, "BEGIN", err);
    if (!rc) rc = store_load(s, con, &request, &rows, &(load_run){.threads = 1}, &changes, err);
    duckdb_query(con, "ROLLBACK", NULL);
    lake_end_visit(s, con, &visit);
    watch_settle(store_watch(s), con);
    changes_free(&changes);
    rows_free(&rows);
    backlog_free(&empty);
    return rc && blames_value(err) ? SMEW_OK : rc;
}

/* If the reject cannot be stored either, the message was not to blame. One too large for DuckDB's memory is
 * noted without its bytes. */
static outcome store_as_reject(kafka_consumer *c, const kafka_message *m, const smew_error *cause) {
    for (str record = backlog_value(&c->backlog, m);; record.len = 0) {
        store_rows rows = no_rows();
        smew_error err;
        outcome result =
            reader_add_reject(&c->reader, m, str_of(cause->message), record, false, &rows, &c->failure)
                ? ABANDONED
                : commit_and_count((commit){c, &rows, .is_hasty = true}, &err);
        rows_free(&rows);
        count_skipped(c, "refused", result == STORED);
        if (result != REFUSED || !record.len || err.code != SMEW_LIMIT) return result;
    }
}

/* The last part of the backlog also passes the messages that were filtered out after it. */
static void aim_offsets(kafka_consumer *c, size_t from, size_t to) {
    kafka_holding *h = &c->holding;
    bool is_last = to == backlog_count(&c->backlog);
    for (kafka_partition *p = h->partitions; p < h->partitions + h->count; p++) {
        p->target = is_last ? p->next : p->stored;
        p->aim = p->last;
    }
    for (size_t i = from; i < to && !is_last; i++) {
        const kafka_message *m = backlog_at(&c->backlog, i);
        kafka_partition *p = offsets_find(h, m->partition);
        p->target = m->offset + 1;
        p->aim = (trail_mark){m->offset, m->hash};
    }
}

static smew_status read_rows(kafka_consumer *c, size_t from, size_t to, store_rows *rows, smew_error *err) {
    int64_t started = clock_micros();
    uint32_t *order = NULL;
    if (c->config->sort_by.count && to > from) {
        if (!(order = malloc((to - from) * sizeof *order))) return err_no_memory(err);
        const char *reason = sieve_sort(&c->sieve, from, to, order);
        if (reason) kafka_record(&c->metrics, METRIC_sort_skipped_total, reason, 1);
    }
    smew_status rc = reader_read(&c->reader, &c->backlog, from, to, order, rows, err);
    free(order);
    kafka_record(&c->metrics, METRIC_arrow_conversion_seconds, NULL,
                 (double)(clock_micros() - started) / CLOCK_SECOND);
    return rc;
}

static outcome store_as_read(kafka_consumer *c, size_t from, size_t to, smew_error *err) {
    store_rows rows = no_rows();
    aim_offsets(c, from, to);
    unsigned patience = to - from == 1 ? TRIES_BEFORE_BLAME : to > from;
    outcome result = read_rows(c, from, to, &rows, &c->failure)
                         ? ABANDONED
                         : commit_and_count((commit){c, &rows, .patience = patience}, err);
    rows_free(&rows);
    if (result != STORED) return result;
    count_skipped(c, "json_parse", c->reader.tally.bad);
    count_skipped(c, "unsafe_field_name", c->reader.tally.has_unsafe_name);
    count_skipped(c, "tombstone", c->config->is_millpond ? 0 : c->reader.tally.tombstones);
    return result;
}

/* A new table must not hang on whether its first messages all have a time to partition by. */
static bool pin_partition_column(kafka_consumer *c, const smew_error *err) {
    load_request *load = &c->load;
    str name = load->partitioning.column;
    if (!load->partitioning.seconds || load->pins != c->config->load.pins || is_pinned(c->config, name) ||
        !strstr(err->message, "partition by"))
        return false;
    shred_pin *pins = arena_raw(&c->memory, load->pin_count + 1, sizeof *pins);
    if (!pins) return false;
    for (size_t i = 0; i < load->pin_count; i++) pins[i] = load->pins[i];
    pins[load->pin_count++] = (shred_pin){.column = name, .type_name = STR("TIMESTAMP")};
    load->pins = pins;
    kafka_log(c->config, LOG_WARNING, "pinned_to_timestamp", {"column", .text = name},
              {"cause", .text = str_of(err->message)});
    return true;
}

static outcome store_messages(kafka_consumer *c, size_t from, size_t to) {
    for (unsigned round = 0;; round++) {
        smew_error err, control;
        outcome result = store_as_read(c, from, to, &err);
        if (result != REFUSED) return result;
        if (pin_partition_column(c, &err)) continue;
        size_t middle = from + (to - from) / 2;
        if (middle > from)
            return store_messages(c, from, middle) == STORED ? store_messages(c, middle, to) : ABANDONED;
        if (blames_value(&err) || !flush_visit_table(c, try_empty_record, NULL, &control)) {
            if ((result = store_as_reject(c, backlog_at(&c->backlog, from), &err)) != REFUSED) return result;
        } else if (!flush_is_passing(&control) && control.code != SMEW_LIMIT) {
            c->failure = control;
            err_prefix(&c->failure, "the table takes no rows: ");
            return ABANDONED;
        }
        if (!consumer_pause(c, round)) return ABANDONED;
    }
}

void flush_backlog(kafka_consumer *c, const char *trigger) {
    kafka_metrics *m = &c->metrics;
    size_t count = backlog_count(&c->backlog);
    int64_t started = clock_micros();
    bool is_due = c->has_moved && !c->must_reclaim && !c->failure.code;
    uint64_t rejected = c->rejected;
    if (is_due && store_messages(c, 0, count) == STORED) {
        if (c->rejected > rejected)
            kafka_log(c->config, LOG_WARNING, "rejected",
                      {"messages", .number = (int64_t)(c->rejected - rejected)},
                      {"see", .text = STR("_smew.rejects")});
        assignment_note_stored(c);
        m->last_flush = clock_micros();
        kafka_record(m, METRIC_batches_flushed_total, trigger, 1);
        kafka_record(m, METRIC_flush_duration_seconds, NULL,
                     (double)(m->last_flush - started) / CLOCK_SECOND);
        kafka_record(m, METRIC_flush_size_bytes, NULL, (double)backlog_size(&c->backlog));
        kafka_record(m, METRIC_flush_size_records, NULL, (double)count);
    } else if (is_due && c->must_reclaim) {
        c->fencings++;
        kafka_count_error(m, "fenced");
        kafka_log(c->config, LOG_WARNING, "fenced", {"dropped_messages", .number = (int64_t)count});
    } else if (is_due) {
        c->must_reclaim = true;
        kafka_log(c->config, LOG_WARNING, "left_in_kafka", {"messages", .number = (int64_t)count});
    }
    smew_error err; /* after a failure, the next flush tries */
    if (c->unrenewed >= COMMITS_PER_RENEWAL && !c->must_reclaim &&
        flush_visit_table(c, merge_offsets, NULL, &err))
        report_failure(c, &err, 0);
    backlog_clear(&c->backlog);
    sieve_clear(&c->sieve);
    c->has_moved = false;
    c->last_flush = clock_micros();
}
