/* assignment.c: which partitions this process reads, and from where. */
#include <stdlib.h>

#include "base/clock.h"
#include "kafka/consumer_internal.h"

enum { REQUEST_MS = 5000, MOST_ATTEMPTS = 8 };

typedef rd_kafka_topic_partition_list_t partition_list;

/* With the partitions that are held, in their order. */
static partition_list *list_held(const kafka_consumer *c, int64_t offset) {
    partition_list *list = rd_kafka_topic_partition_list_new((int)c->holding.count);
    for (size_t i = 0; i < c->holding.count; i++) {
        const kafka_partition *p = &c->holding.partitions[i];
        rd_kafka_topic_partition_list_add(list, c->config->topic, p->id)->offset =
            offset == RD_KAFKA_OFFSET_STORED ? p->stored : offset;
    }
    return list;
}

/* For RD_KAFKA_OFFSET_BEGINNING, _END, or _INVALID, which gives the group's. NULL if the consumer is
 * stopping, or Kafka keeps failing, as it does once a partition is gone. */
static partition_list *ask_offsets(kafka_consumer *c, int64_t which) {
    for (unsigned attempt = 0;; attempt++) {
        partition_list *list = list_held(c, which);
        rd_kafka_resp_err_t code = which == RD_KAFKA_OFFSET_INVALID
                                       ? rd_kafka_committed(c->kafka, list, REQUEST_MS)
                                       : rd_kafka_offsets_for_times(c->kafka, list, REQUEST_MS);
        for (int i = 0; i < list->cnt && !code; i++) code = list->elems[i].err;
        if (!code) return list;
        rd_kafka_topic_partition_list_destroy(list);
        kafka_count_error(&c->metrics, "kafka");
        kafka_log(c->config, LOG_WARNING, "offsets_unknown",
                  {"error", .text = str_of(rd_kafka_err2str(code))});
        if (!consumer_pause(c, attempt) || attempt == MOST_ATTEMPTS) return NULL;
    }
}

static bool read_bounds(kafka_consumer *c) {
    partition_list *lows = ask_offsets(c, RD_KAFKA_OFFSET_BEGINNING);
    if (!lows) return false;
    partition_list *highs = ask_offsets(c, RD_KAFKA_OFFSET_END);
    for (size_t i = 0; highs && i < c->holding.count; i++) {
        c->holding.partitions[i].low = lows->elems[i].offset;
        c->holding.partitions[i].high = highs->elems[i].offset;
    }
    rd_kafka_topic_partition_list_destroy(lows);
    if (!highs) return false;
    rd_kafka_topic_partition_list_destroy(highs);
    return true;
}

/* A group that smew named says nothing of this table: it may have filled an earlier one of the same name. */
static bool choose_starts(kafka_consumer *c) {
    const kafka_config *config = c->config;
    partition_list *commits = config->group ? ask_offsets(c, RD_KAFKA_OFFSET_INVALID) : NULL;
    if (config->group && !commits) return false;
    for (size_t i = 0; i < c->holding.count; i++) {
        kafka_partition *p = &c->holding.partitions[i];
        int64_t committed = commits ? commits->elems[i].offset : -1;
        p->next = committed >= 0 ? committed : config->starts_latest ? p->high : p->low;
        /* Millpond may have had the table since smew last did, and it commits only to Kafka. */
        p->floor = config->is_millpond && committed <= p->high ? committed : -1;
    }
    if (commits) rd_kafka_topic_partition_list_destroy(commits);
    return true;
}

static smew_status claim(kafka_consumer *c, store *s, duckdb_connection con, void *context, smew_error *err) {
    (void)s, (void)context;
    return offsets_claim(con, &c->holding, err);
}

/* In Millpond's place, Kafka's offsets go back first, or the next claim would take them for its progress. */
static bool store_rewinds(kafka_consumer *c) {
    smew_error err;
    bool has_any = false;
    partition_list *earlier = rd_kafka_topic_partition_list_new(0);
    for (kafka_partition *p = c->holding.partitions; p < c->holding.partitions + c->holding.count; p++) {
        has_any |= p->rewinds;
        p->floor = -1;
        if (p->next < p->stored && c->config->is_millpond)
            rd_kafka_topic_partition_list_add(earlier, c->config->topic, p->id)->offset = p->next;
    }
    bool may_store = !earlier->cnt || !rd_kafka_commit(c->kafka, earlier, false);
    rd_kafka_topic_partition_list_destroy(earlier);
    return may_store && (!has_any || !flush_insist(c, claim, NULL, &err));
}

/* The last owner may have stored more until the claim fenced it, so the bounds are read again after that. */
static bool claim_held(kafka_consumer *c) {
    smew_error err;
    if (!read_bounds(c) || !choose_starts(c) || flush_insist(c, claim, NULL, &err)) return false;
    if (!read_bounds(c) || !audit_held(c) || !store_rewinds(c)) return false;
    for (kafka_partition *p = c->holding.partitions; p < c->holding.partitions + c->holding.count; p++) {
        p->has_ended = p->next == p->high;
        p->known_end = p->high;
        p->idle_since = p->has_ended ? clock_micros() : 0;
    }
    c->out_of_range.len = c->unrenewed = 0;
    assignment_note_stored(c);
    return true;
}

void assignment_take(kafka_consumer *c, partition_list *partitions) {
    kafka_holding *h = &c->holding;
    rd_kafka_topic_partition_list_sort(partitions, NULL, NULL);
    free(h->partitions);
    h->partitions = calloc((size_t)partitions->cnt + 1, sizeof *h->partitions);
    if (!h->partitions) err_no_memory(&c->failure);
    buf ids = {0};
    for (h->count = 0; h->partitions && h->count < (size_t)partitions->cnt; h->count++) {
        h->partitions[h->count].id = partitions->elems[h->count].partition;
        buf_printf(&ids, "%s%d", h->count ? "," : "", partitions->elems[h->count].partition);
    }
    c->is_assigned = !c->failure.code && !c->is_stopping;
    c->must_reclaim = c->is_assigned && h->count && !claim_held(c);
    if (!c->is_assigned || c->must_reclaim) h->count = 0;
    c->fencings += c->must_reclaim;

    partition_list *places = list_held(c, RD_KAFKA_OFFSET_STORED);
    rd_kafka_resp_err_t code = rd_kafka_assign(c->kafka, places);
    rd_kafka_topic_partition_list_destroy(places);
    if (code) err_fill(&c->failure, SMEW_IO, -1, "could not take the partitions: %s", rd_kafka_err2str(code));
    if (c->is_assigned && !c->must_reclaim)
        kafka_log(c->config, LOG_INFO, "assigned", {"partitions", .text = buf_str(&ids)});
    buf_free(&ids);
}

void assignment_drop(kafka_consumer *c) {
    flush_backlog(c, "time");
    assignment_publish(c, true);
    c->is_assigned = false;
    c->holding.count = 0;
    kafka_metrics_hide(&c->metrics, METRIC_consumer_lag);
    kafka_metrics_hide(&c->metrics, METRIC_last_committed_offset);
    rd_kafka_assign(c->kafka, NULL);
}

static smew_status count_partitions(kafka_consumer *c, int *count, smew_error *err) {
    const char *name = c->config->topic;
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(c->kafka, name, NULL);
    rd_kafka_resp_err_t code =
        topic ? rd_kafka_metadata(c->kafka, 0, topic, &metadata, REQUEST_MS / 5) : rd_kafka_last_error();
    if (!code)
        code = metadata && metadata->topic_cnt ? metadata->topics[0].err
                                               : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (!code && metadata) *count = metadata->topics[0].partition_cnt;
    if (metadata) rd_kafka_metadata_destroy(metadata);
    if (topic) rd_kafka_topic_destroy(topic);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return err_set(err, SMEW_INVALID, -1, "Kafka has no topic \"%s\"", name);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        return err_set(err, SMEW_DENIED, -1, "Kafka does not let this user read the topic \"%s\"", name);
    return code ? err_set(err, SMEW_IO, -1, "%s", rd_kafka_err2str(code)) : SMEW_OK;
}

smew_status assignment_refresh(kafka_consumer *c, smew_error *err) {
    const kafka_config *config = c->config;
    int count = 0;
    smew_status rc = count_partitions(c, &count, err);
    if (rc) return rc;
    if (!c->holding.cluster.ptr) {
        char *id = rd_kafka_clusterid(c->kafka, REQUEST_MS);
        if (!id) return err_set(err, SMEW_IO, -1, "the brokers gave no cluster id");
        c->holding.cluster = arena_copy(&c->memory, str_of(id));
        rd_kafka_mem_free(c->kafka, id);
        if (c->memory.failed) return err_no_memory(err);
    }
    if (c->is_member || (c->is_assigned && count == c->partition_count)) return SMEW_OK;
    if ((unsigned)count <= config->ordinal)
        return err_set(err, SMEW_INVALID, -1,
                       "the topic \"%s\" has %d partitions, so ordinal %u would own none", config->topic,
                       count, config->ordinal);
    c->partition_count = count;
    partition_list *share = rd_kafka_topic_partition_list_new(count);
    for (unsigned id = config->ordinal; id < (unsigned)count; id += config->replicas ? config->replicas : 1)
        rd_kafka_topic_partition_list_add(share, config->topic, (int32_t)id);
    assignment_drop(c);
    assignment_take(c, share);
    rd_kafka_topic_partition_list_destroy(share);
    return SMEW_OK;
}

void assignment_note_stored(kafka_consumer *c) {
    for (kafka_partition *p = c->holding.partitions; p < c->holding.partitions + c->holding.count; p++)
        kafka_record_partition(&c->metrics, METRIC_last_committed_offset, p->id, (double)p->stored);
    c->must_publish = true;
    assignment_publish(c, false);
}

void assignment_publish(kafka_consumer *c, bool is_last) {
    if (!c->must_publish || !c->holding.count || c->must_reclaim || (c->is_publishing && !is_last)) return;
    partition_list *places = list_held(c, RD_KAFKA_OFFSET_STORED);
    c->must_publish = false;
    c->is_publishing = !rd_kafka_commit(c->kafka, places, true);
    if (!c->is_publishing) kafka_count_error(&c->metrics, "offset_commit");
    rd_kafka_topic_partition_list_destroy(places);
}
