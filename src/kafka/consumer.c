#include "kafka/consumer_internal.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "kafka/properties.h"

enum {
    POLL_MS = 100,
    FEWEST_IN_POLL = 10,
    LONGEST_PAUSE_STEP = 8,
    PAUSES_BEFORE_RESTART = 6,
    SECONDS_TO_DESTROY = 5,
    SYSLOG_NOTICE = 5
};

enum { WAKE_BYTES = 2 << 20, BYTES_PER_MESSAGE = 64 }; /* the queue limits messages too */

#define FIRST_WITH_RIGHT_SCRAM 0x02060100
#define SCRAM_HINT                                                                                           \
    "If the password is right, the cause is this librdkafka: it repeats its nonce in SCRAM, which Kafka 4 "  \
    "refuses. Install librdkafka 2.6.1 or later, which smew uses with no rebuild, or log in with PLAIN "     \
    "over TLS or with a certificate."
#define FIRST_PAUSE (20 * CLOCK_MILLISECOND)
#define CONNECT_PATIENCE (15 * CLOCK_SECOND)
#define REPORT_PERIOD (CLOCK_SECOND / 4)
#define REFRESH_PERIOD (30 * CLOCK_SECOND)
#define SHORTEST_DOUBTED_SILENCE (50 * CLOCK_MILLISECOND)
#define LONGEST_TRUSTED_SILENCE (900 * CLOCK_MILLISECOND) /* under fetch.error.backoff.ms */
#define LONGEST_TRUSTED_STALL (5 * CLOCK_SECOND)

bool consumer_pause(kafka_consumer *c, unsigned attempt) {
    int64_t most = FIRST_PAUSE << (attempt < LONGEST_PAUSE_STEP ? attempt : LONGEST_PAUSE_STEP);
    int64_t until = clock_micros() + most / 2 + (int64_t)(file_random_tag() % (uint64_t)(most / 2));
    while (!c->is_stopping && clock_micros() < until) usleep(FIRST_PAUSE / 2);
    return !c->is_stopping;
}

/* On librdkafka's threads. */
static void on_log(const rd_kafka_t *kafka, int level, const char *facility, const char *text) {
    const kafka_consumer *c = rd_kafka_opaque(kafka);
    buf hidden = {0};
    properties_put_hidden(c->config, text, &hidden);
    kafka_log(c->config, level < SYSLOG_NOTICE ? LOG_WARNING : LOG_INFO, "librdkafka",
              {"facility", .text = str_of(facility)}, {"message", .text = buf_str(&hidden)});
    buf_free(&hidden);
}

/* The broker gives the same answer as to a wrong password. */
static bool may_be_old_scram(const kafka_consumer *c) {
    return c->last_error == RD_KAFKA_RESP_ERR__AUTHENTICATION && strstr(c->last_reason, "SCRAM") &&
           rd_kafka_version() < FIRST_WITH_RIGHT_SCRAM;
}

/* Whatever comes next may be from another log. */
static void doubt_partitions(kafka_consumer *c) {
    for (size_t i = 0; i < c->holding.count; i++) c->holding.partitions[i].idle_since = 1;
}

static void on_error(rd_kafka_t *kafka, int code, const char *reason, void *context) {
    (void)kafka;
    kafka_consumer *c = context;
    kafka_count_error(&c->metrics, "kafka");
    doubt_partitions(c);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    buf hidden = {0};
    properties_put_hidden(c->config, reason, &hidden);
    c->last_error = code;
    snprintf(c->last_reason, sizeof c->last_reason, "%s", buf_cstr(&hidden));
    buf_free(&hidden);
    if (may_be_old_scram(c) && !c->has_blamed_scram) {
        c->has_blamed_scram = true;
        kafka_log(c->config, LOG_WARNING, "scram_refused",
                  {"librdkafka", .text = str_of(rd_kafka_version_str())}, {"hint", .text = STR(SCRAM_HINT)});
    }
    if (code == RD_KAFKA_RESP_ERR__FATAL || code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED)
        err_fill(&c->failure, SMEW_IO, -1, "Kafka refused the consumer: %s", c->last_reason);
}

static void on_rebalance(rd_kafka_t *kafka, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *context) {
    (void)kafka;
    if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        assignment_take(context, partitions);
    else
        assignment_drop(context);
}

static void on_commit(rd_kafka_t *kafka, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t *offsets,
                      void *context) {
    (void)kafka, (void)offsets;
    kafka_consumer *c = context;
    c->is_publishing = false;
    if (!code) return;
    kafka_count_error(&c->metrics, "offset_commit");
    kafka_log(c->config, LOG_INFO, "kafka_offsets_behind", {"error", .text = str_of(rd_kafka_err2str(code))});
}

// NOLINTNEXTLINE(readability-non-const-parameter): the library's type
static int on_statistics(rd_kafka_t *kafka, char *json, size_t len, void *context) {
    (void)kafka;
    kafka_metrics_read_statistics(&((kafka_consumer *)context)->metrics, (str){json, len});
    return 0;
}

static smew_status configure(kafka_consumer *c, const char *group, rd_kafka_conf_t **out, smew_error *err) {
    rd_kafka_conf_t *conf = *out = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, c);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_offset_commit_cb(conf, on_commit);
    rd_kafka_conf_set_stats_cb(conf, on_statistics);
    return properties_apply(c->config, group, conf, err);
}

static smew_status open_client(kafka_consumer *c, bool is_reader, rd_kafka_t **out, smew_error *err) {
    rd_kafka_conf_t *conf;
    char reason[400];
    smew_status rc = configure(c, c->group, &conf, err);
    if (!rc && is_reader) rc = properties_apply_for_reader(c->config, conf, err);
    if (!rc && !(*out = rd_kafka_new(RD_KAFKA_CONSUMER, conf, reason, sizeof reason))) {
        on_error(NULL, RD_KAFKA_RESP_ERR__INVALID_ARG, reason, c);
        rc = err_set(err, SMEW_INVALID, -1, "could not start a Kafka client: %s", c->last_reason);
    }
    if (rc)
        rd_kafka_conf_destroy(conf);
    else
        rd_kafka_poll_set_consumer(*out);
    return rc;
}

smew_status consumer_open_reader(kafka_consumer *c, rd_kafka_t **out, smew_error *err) {
    return open_client(c, true, out, err);
}

static void *destroy_client(void *kafka) {
    rd_kafka_destroy_flags(kafka, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

/* librdkafka 2.0 waits for ever here once its topic has lost partitions, so it may have to be left behind. */
void consumer_free_client(rd_kafka_t *kafka) {
    pthread_t thread;
    rd_kafka_set_log_level(kafka, 0); /* on_log must not outlive the consumer */
    if (pthread_create(&thread, NULL, destroy_client, kafka)) return;
    struct timespec deadline = {.tv_sec = time(NULL) + SECONDS_TO_DESTROY};
    if (pthread_timedjoin_np(thread, NULL, &deadline)) pthread_detach(thread);
}

/* Two lakes may have tables of one name, and their consumers must not share out the topic between them. */
static smew_status name_group(kafka_consumer *c, duckdb_connection con, smew_error *err) {
    const kafka_config *config = c->config;
    db_rows tag = {0};
    smew_status rc = SMEW_OK;
    if (config->is_shared && !config->group) {
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "SELECT '-' || left(md5(data_path), 8) FROM ducklake_settings($s)",
                      c->holding.table.catalog);
        rc = db_query(con, &sql, &c->memory, &tag, err);
    }
    buf name = {0};
    buf_printf(&name, "smew-%s-%s%s", config->topic, config->table, tag.rows ? tag.cells[0].ptr : "");
    c->group = buf_keep(&name, &c->memory).ptr;
    if (config->group) c->group = config->group;
    return !rc && c->memory.failed ? err_no_memory(err) : rc;
}

static smew_status prepare_table(kafka_consumer *c, store *s, duckdb_connection con, void *context,
                                 smew_error *err) {
    const kafka_config *config = c->config;
    load_request request = config->load;
    store_table found;
    smew_status rc = store_check_writable(s, err);
    if (!rc && config->schema) {
        sqlbuf sql = {0};
        const str parts[] = {str_of(config->schema), str_of(config->table)};
        sqlbuf_format(&sql, "CREATE SCHEMA IF NOT EXISTS $i", parts[0]);
        rc = db_run(con, &sql, err);
        if (!rc) rc = table_resolve_parts(con, parts, COUNT_OF(parts), &c->memory, &request.table, err);
    } else if (!rc) {
        rc = table_resolve(con, str_of(config->table), true, &c->memory, &request.table, err);
    }
    if (!rc) rc = table_find(con, request.table, &c->memory, &found, err);
    if (rc) return rc;
    c->holding = (kafka_holding){found.name, .topic = str_of(config->topic)};
    rc = store_check_load(con, &request, context, err);
    if (!rc) rc = offsets_create(con, &found.name, err);
    return rc ? rc : name_group(c, con, err);
}

bool consumer_cannot_decode(const rd_kafka_message_t *m) {
    return m->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION || m->err == RD_KAFKA_RESP_ERR__BAD_MSG ||
           m->err == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED;
}

/* The next claim's audit finds out what has become of the log. What was read before is sound. */
static bool start_over(kafka_consumer *c) {
    flush_backlog(c, "time");
    c->must_reclaim = true;
    return false;
}

static bool take_failure(kafka_consumer *c, kafka_partition *p, const rd_kafka_message_t *m) {
    if (m->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        if (!p) return false;
        if (p->is_checking) return start_over(c);
        if (m->offset > p->next) p->next = m->offset, c->has_moved = true; /* markers of transactions */
        if (!p->idle_since) p->idle_since = c->drained_at; /* the news may have waited through a flush */
        p->has_ended = true;
        return false;
    }
    on_error(c->kafka, m->err, rd_kafka_message_errstr(m), c);
    kafka_log(c->config, LOG_WARNING, "fetch_failed", {"partition", .number = m->partition},
              {"error", .text = str_of(c->last_reason)});
    if (p && m->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        buf_write(&c->out_of_range, &p->id, sizeof p->id);
        return start_over(c);
    }
    return p && consumer_cannot_decode(m) && (!p->is_checking || start_over(c));
}

/* Too short for a new log to grow as long as this one, or for a failed fetch to be tried again. */
static int64_t trusted_silence(const kafka_partition *p) {
    enum { MICROS_PER_MESSAGE = 10 };
    return p->next < (LONGEST_TRUSTED_SILENCE - SHORTEST_DOUBTED_SILENCE) / MICROS_PER_MESSAGE
               ? SHORTEST_DOUBTED_SILENCE + p->next * MICROS_PER_MESSAGE
               : LONGEST_TRUSTED_SILENCE;
}

/* librdkafka would go on from its offset in a log that was replaced and has grown past it. That takes a pause
 * in the fetches, so after one the last message is read again, and the rest count only if it is the same. */
static bool follows_on(kafka_consumer *c, kafka_partition *p, const rd_kafka_message_t *m, trail_mark mark) {
    int64_t idle_since = p->idle_since, low, high;
    p->idle_since = 0;
    if (!p->last.hash) return m->offset >= p->next;
    if (p->is_checking) {
        p->is_checking = false;
        return (mark.offset != p->last.offset || mark.hash != p->last.hash) && start_over(c);
    }
    if (m->offset < p->next) return m->offset > p->last.offset && start_over(c);
    if (!idle_since || clock_micros() - idle_since < trusted_silence(p)) return true;
    if (!rd_kafka_get_watermark_offsets(c->kafka, c->config->topic, p->id, &low, &high) &&
        low > p->last.offset)
        return true;
    p->is_checking = true;
    return rd_kafka_seek(m->rkt, p->id, p->last.offset, 0) && start_over(c);
}

static void keep(kafka_consumer *c, kafka_partition *p, kafka_message m, str key, str value) {
    p->last = (trail_mark){m.offset, m.hash};
    if (!p->trail.count) trail_add(&p->trail, p->last);
    if (m.offset + 1 >= p->known_end) p->idle_since = c->polled_at;
    if (!backlog_add(&c->backlog, m, c->config->columns & KAFKA_KEY ? key : (str){0}, value))
        err_no_memory(&c->failure);
    else if (!sieve_judge_last(&c->sieve, &c->reader, &c->backlog, &c->failure))
        c->has_moved = true;
    p->has_ended |= p->next < p->high && m.offset + 1 >= p->high;
    p->next = m.offset + 1;
    p->consumed++;
}

/* librdkafka would fetch a batch that it cannot decode for ever, and tells only where that starts. Each such
 * fetch takes a second, so its end is found by halving. */
static void pass_broken_batch(kafka_consumer *c, kafka_partition *p, const rd_kafka_message_t *m) {
    int64_t from = p->next, to = from, low;
    if (!p->probe) {
        if (m->offset > from) from = m->offset;
        to = from + 1;
        if (rd_kafka_get_watermark_offsets(c->kafka, c->config->topic, p->id, &low, &p->probe_end))
            p->probe_end = to;
    } else if (consumer_cannot_decode(m) && m->offset < p->next) {
        to = p->probe + 1;
    } else {
        p->probe_end = p->probe;
    }
    for (; from < to && !c->failure.code; from++)
        keep(c, p, (kafka_message){.offset = from, .millis = -1, .partition = p->id, .is_unreadable = true},
             (str){0}, str_of(c->last_reason));
    p->probe = p->next < p->probe_end ? p->next + (p->probe_end - p->next) / 2 : 0;
    if (rd_kafka_seek(m->rkt, p->id, p->probe ? p->probe : p->next, 0)) start_over(c);
}

static void take_message(kafka_consumer *c, const rd_kafka_message_t *m) {
    kafka_partition *p = c->must_reclaim ? NULL : offsets_find(&c->holding, m->partition);
    bool is_past_batch = p && p->probe && (!m->err || m->err == RD_KAFKA_RESP_ERR__PARTITION_EOF);
    if (is_past_batch || (m->err && take_failure(c, p, m))) {
        pass_broken_batch(c, p, m);
    } else if (p && !m->err) {
        int64_t millis = rd_kafka_message_timestamp(m, NULL);
        trail_mark mark = trail_mark_of(m, millis);
        if (!follows_on(c, p, m, mark)) return;
        trail_note_time(&p->trail, millis);
        keep(c, p,
             (kafka_message){.offset = m->offset, .millis = millis, .hash = mark.hash, .partition = p->id},
             (str){m->key, m->key_len}, (str){m->payload, m->len});
    }
}

/* Polls shrink as the backlog fills. */
static size_t poll_size(const kafka_consumer *c) {
    double room = 1 - (double)backlog_size(&c->backlog) / (double)c->config->flush_bytes;
    double size = c->config->poll_size * room;
    return size > FEWEST_IN_POLL ? (size_t)size : FEWEST_IN_POLL;
}

static bool is_full(const kafka_consumer *c) { return backlog_size(&c->backlog) >= c->config->flush_bytes; }

/* Once its queue has been full, librdkafka's fetchers sleep for a second, however soon it empties. Before 2.2
 * no setting shortens that, but giving it its own credentials again wakes them. */
static void wake_fetchers(kafka_consumer *c) {
    const char *user = properties_find(c->config, "sasl.username"),
               *password = properties_find(c->config, "sasl.password");
    rd_kafka_error_t *error =
        rd_kafka_sasl_set_credentials(c->kafka, user ? user : "", password ? password : "");
    if (error) rd_kafka_error_destroy(error);
    c->unannounced = 0;
}

static void note_poll(kafka_consumer *c) {
    int64_t now = clock_micros();
    if (now - c->polled_at > LONGEST_TRUSTED_STALL) doubt_partitions(c);
    c->polled_at = now;
}

static void poll_messages(kafka_consumer *c) {
    int wait_ms = c->config->flush_ms < POLL_MS ? (int)c->config->flush_ms : POLL_MS;
    bool is_first = true;
    for (size_t left = poll_size(c); left && !is_full(c) && !c->failure.code; left--, is_first = false) {
        rd_kafka_message_t *m = rd_kafka_consumer_poll(c->kafka, is_first ? wait_ms : 0);
        if (is_first) note_poll(c);
        if (!m) {
            c->drained_at = c->polled_at;
            break;
        }
        take_message(c, m);
        c->unannounced += m->len + BYTES_PER_MESSAGE;
        rd_kafka_message_destroy(m);
    }
    if (c->unannounced >= WAKE_BYTES) wake_fetchers(c);
    c->metrics.last_poll = clock_micros();
}

static void report(kafka_consumer *c) {
    kafka_metrics *m = &c->metrics;
    double pending = (double)backlog_size(&c->backlog);
    kafka_record(m, METRIC_pending_bytes, NULL, pending);
    kafka_record(m, METRIC_buffer_fullness, NULL, pending / (double)c->config->flush_bytes);
    kafka_record(m, METRIC_consume_batch_size_current, NULL, (double)poll_size(c));
    for (kafka_partition *p = c->holding.partitions; p && p < c->holding.partitions + c->holding.count; p++) {
        int64_t low, high;
        if (rd_kafka_get_watermark_offsets(c->kafka, c->config->topic, p->id, &low, &high) || high < 0)
            high = p->high;
        p->known_end = high;
        kafka_record_partition(m, METRIC_consumer_lag, p->id,
                               high > p->stored ? (double)(high - p->stored) : 0);
        kafka_record_partition(m, METRIC_records_consumed_total, p->id, (double)p->consumed);
        p->consumed = 0;
    }
    sieve_report(&c->sieve, m);
}

static smew_status subscribe(kafka_consumer *c, smew_error *err) {
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, c->config->topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(c->kafka, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return code ? err_set(err, SMEW_IO, -1, "could not join the group: %s", rd_kafka_err2str(code)) : SMEW_OK;
}

static smew_status find_topic(kafka_consumer *c, smew_error *err) {
    int64_t deadline = clock_micros() + CONNECT_PATIENCE;
    smew_status rc;
    while ((rc = assignment_refresh(c, err)) == SMEW_IO && !c->is_stopping) {
        poll_messages(c);
        c->metrics.last_poll = 0;
        bool is_refused =
            c->last_error == RD_KAFKA_RESP_ERR__AUTHENTICATION || c->last_error == RD_KAFKA_RESP_ERR__SSL;
        if (!is_refused && clock_micros() < deadline) continue;
        if (*c->last_reason) err_fill(err, SMEW_IO, -1, "%s", c->last_reason);
        err_prefix(err, is_refused ? "could not log in to Kafka: " : "could not reach Kafka: ");
        if (may_be_old_scram(c)) err_hint(err, SCRAM_HINT);
        return rc;
    }
    return c->is_stopping ? SMEW_OK : rc;
}

static bool has_read_all(const kafka_consumer *c) {
    for (size_t i = 0; i < c->holding.count; i++)
        if (!c->holding.partitions[i].has_ended) return false;
    return c->is_assigned && !c->must_reclaim;
}

/* Only the group knows who owns a partition, so a member that was fenced joins it again. The pause lets one
 * of two processes with the same ordinal make progress. */
static void reclaim(kafka_consumer *c) {
    if (c->fencings > 1) consumer_pause(c, c->fencings);
    if (!c->is_member) {
        assignment_drop(c);
        c->must_reclaim = false;
        return;
    }
    c->is_assigned = false;
    rd_kafka_unsubscribe(c->kafka);
    if (subscribe(c, &c->failure)) return;
}

static void consume(kafka_consumer *c) {
    const kafka_config *config = c->config;
    int64_t next_report = 0, next_refresh = clock_micros() + REFRESH_PERIOD;
    c->last_flush = c->drained_at = clock_micros();
    while (!c->is_stopping && !c->failure.code) {
        poll_messages(c);
        int64_t now = c->metrics.last_poll;
        bool is_done = config->until_end && has_read_all(c);
        if (is_full(c) || is_done ||
            (c->has_moved && now - c->last_flush >= config->flush_ms * CLOCK_MILLISECOND)) {
            flush_backlog(c, is_full(c) ? "size" : "time");
            next_report = 0;
        }
        assignment_publish(c, false);
        if (now >= next_report) {
            report(c);
            next_report = now + REPORT_PERIOD;
        }
        if (c->is_stopping || c->failure.code || (is_done && !c->must_reclaim)) break;
        if (c->must_reclaim && c->is_assigned) reclaim(c);
        if (c->is_member || (c->is_assigned && now < next_refresh)) continue;
        smew_error err;
        if (assignment_refresh(c, &err))
            kafka_log(config, LOG_WARNING, "topic_unknown", {"error", .text = str_of(err.message)});
        next_refresh = now + REFRESH_PERIOD;
    }
    flush_backlog(c, "time");
    assignment_publish(c, true);
}

static void run_once(kafka_consumer *c) {
    const kafka_config *config = c->config;
    table_options options = TABLE_DEFAULTS;
    c->load = config->load;
    smew_error err;
    smew_status rc;
    for (unsigned attempt = 0; (rc = flush_visit_table(c, prepare_table, &options, &err)); attempt++) {
        if (!flush_is_passing(&err)) break;
        kafka_log(config, LOG_WARNING, "table_not_ready", {"error", .text = str_of(err.message)});
        if (!consumer_pause(c, attempt)) break;
    }
    /* Nobody else can write a table of this process's own, so it needs every partition and no rebalance. */
    c->is_member = !config->replicas && (config->is_shared || config->group);
    c->is_assigned = c->must_reclaim = c->is_publishing = false;
    c->last_error = RD_KAFKA_RESP_ERR_NO_ERROR;
    reader_init(&c->reader, config, options.max_depth);
    if (!rc) rc = open_client(c, false, &c->kafka, &err);
    if (!rc) {
        kafka_log(config, LOG_INFO, "consuming", {"topic", .text = str_of(config->topic)},
                  {"table", .text = str_of(config->table)}, {"group", .text = str_of(c->group)});
        rc = find_topic(c, &err);
    }
    if (!rc && c->is_member) rc = subscribe(c, &err);
    if (rc)
        c->failure = err;
    else
        consume(c);
    if (c->kafka) {
        rd_kafka_consumer_close(c->kafka);
        consumer_free_client(c->kafka);
    }
    c->kafka = NULL;
    free(c->holding.partitions);
    c->holding = (kafka_holding){0};
    reader_free(&c->reader);
    arena_free(&c->memory);
}

static void *run(void *context) {
    kafka_consumer *c = context;
    for (run_once(c); !c->ended && c->failure.code; run_once(c)) {
        kafka_log(c->config, LOG_ERROR, "consumer_failed", {"error", .text = str_of(c->failure.message)});
        c->failure.code = SMEW_OK;
        for (int i = 0; i < PAUSES_BEFORE_RESTART; i++) consumer_pause(c, LONGEST_PAUSE_STEP);
        if (c->is_stopping) break;
    }
    if (!c->failure.code || c->written || c->rejected)
        kafka_log(c->config, LOG_INFO, "consumed", {"rows", .number = (int64_t)c->written},
                  {"rejects", .number = (int64_t)c->rejected});
    if (c->ended) c->ended();
    return NULL;
}

/* Page faults would otherwise cost as much as parsing does, so a flush reuses the memory of the last. Only
 * what is touched takes memory. */
static void prepare_memory(kafka_consumer *c) {
    enum {
        HUGE_PAGE = 2 << 20,
        MOST_RESERVED = 1 << 30,
        LARGEST_FETCH = 32 << 20,
        THREAD_HEAP = 64 << 20,
        KEPT_FREE = 128 << 20
    };
    mallopt(M_MMAP_THRESHOLD, LARGEST_FETCH);
    mallopt(M_TRIM_THRESHOLD, KEPT_FREE);
    mallopt(M_TOP_PAD, THREAD_HEAP); /* or a thread's empty heaps are unmapped whatever the threshold */
    size_t size = c->config->flush_bytes < MOST_RESERVED ? c->config->flush_bytes : MOST_RESERVED;
    buf *bytes = &c->backlog.bytes;
    if (size >= HUGE_PAGE && buf_reserve(bytes, size + 2 * (size_t)HUGE_PAGE))
        madvise(bytes->ptr + -(uintptr_t)bytes->ptr % HUGE_PAGE, size, MADV_HUGEPAGE);
}

smew_status consumer_new(const kafka_config *config, kafka_consumer **out, smew_error *err) {
    kafka_consumer *c = *out = calloc(1, sizeof *c);
    if (!c) return err_no_memory(err);
    c->config = config;
    kafka_metrics_init(&c->metrics, config);
    prepare_memory(c);
    rd_kafka_conf_t *conf;
    smew_status rc = configure(c, "smew", &conf, err);
    rd_kafka_conf_destroy(conf);
    if (!rc) rc = sieve_init(&c->sieve, config, err);
    if (!rc) return SMEW_OK;
    consumer_free(c);
    *out = NULL;
    return rc;
}

smew_status consumer_start(kafka_consumer *c, server *host, void (*ended)(void), smew_error *err) {
    c->host = host;
    c->ended = ended;
    c->has_thread = pthread_create(&c->thread, NULL, run, c) == 0;
    return c->has_thread ? SMEW_OK : err_set(err, SMEW_LIMIT, -1, "could not start a thread");
}

smew_status consumer_stop(kafka_consumer *c, smew_error *err) {
    if (!c || !c->has_thread) return SMEW_OK;
    c->is_stopping = true;
    pthread_join(c->thread, NULL);
    c->has_thread = false;
    if (c->failure.code) *err = c->failure;
    return c->failure.code;
}

void consumer_free(kafka_consumer *c) {
    if (!c) return;
    backlog_free(&c->backlog);
    sieve_free(&c->sieve);
    buf_free(&c->out_of_range);
    kafka_metrics_free(&c->metrics);
    free(c);
}

kafka_metrics *consumer_metrics(kafka_consumer *c) { return &c->metrics; }
