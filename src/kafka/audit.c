/* audit.c: at a claim, compares each partition's log with its trail, newest mark first.
 *
 *   The last mark is there           the same log
 *   Marks are gone, none differs     the same log, after retention or compaction
 *   One differs, an older is there   it was cut back: the messages' times tell where, or else that mark does
 *   One differs, none is there       another log, all of it unread
 *
 * In doubt it repeats messages, and never skips them. It reads with a client of its own, which joins no
 * group.
 */
#include "base/clock.h"
#include "kafka/consumer_internal.h"

enum { POLL_MS = 100, LOOK_BACK = 64 /* past the markers of transactions */ };
#define READ_PATIENCE (30 * CLOCK_SECOND)

typedef struct {
    kafka_consumer *consumer;
    rd_kafka_t *kafka;
    bool is_blocked; /* the last read met a batch that cannot be decoded, which counts as the end */
    bool has_failed; /* and then every read finds the end */
} auditor;

/* The end of a log has no hash, and an offset past all others. */
typedef struct {
    trail_mark mark;
    int64_t millis;
} sighting;

static const sighting the_end = {.mark.offset = INT64_MAX};

static sighting read_next(auditor *a) {
    int64_t deadline = clock_micros() + READ_PATIENCE;
    while (!a->has_failed) {
        rd_kafka_message_t *m = rd_kafka_consumer_poll(a->kafka, POLL_MS);
        a->has_failed = a->consumer->is_stopping || clock_micros() > deadline;
        if (!m) continue;
        int64_t millis = m->err ? 0 : rd_kafka_message_timestamp(m, NULL);
        sighting seen = m->err ? the_end : (sighting){trail_mark_of(m, millis), millis > 0 ? millis : 0};
        a->is_blocked = consumer_cannot_decode(m);
        a->has_failed |= m->err && m->err != RD_KAFKA_RESP_ERR__PARTITION_EOF && !a->is_blocked;
        rd_kafka_message_destroy(m);
        return seen;
    }
    return the_end;
}

/* The first message from this offset on. */
static sighting read_from(auditor *a, const kafka_partition *p, int64_t offset) {
    smew_error err;
    if (offset >= p->high || a->has_failed) return the_end;
    if (!a->kafka && consumer_open_reader(a->consumer, &a->kafka, &err)) return a->has_failed = true, the_end;
    rd_kafka_topic_partition_list_t *place = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(place, a->consumer->config->topic, p->id)->offset = offset;
    a->has_failed = rd_kafka_assign(a->kafka, place) != RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_topic_partition_list_destroy(place);
    return read_next(a);
}

/* A partition that starts from the group's offset, or at its end, has a place before it has read anything. */
static void begin_trail(auditor *a, kafka_partition *p) {
    int64_t from = p->stored - LOOK_BACK > p->low ? p->stored - LOOK_BACK : p->low;
    sighting last = the_end;
    for (sighting s = read_from(a, p, from); s.mark.offset < p->stored; s = read_next(a)) {
        trail_note_time(&p->trail, s.millis);
        last = s;
        if (s.mark.offset + 1 == p->stored) break;
    }
    if (a->is_blocked || !last.mark.hash) return;
    trail_add(&p->trail, p->last = last.mark);
    p->rewinds = true;
}

/* Reads on from a mark that is there, to the first message whose time does not fit those that were stored.
 * `changed` is an offset that surely has another message, or INT64_MAX. */
static int64_t find_cut(auditor *a, kafka_partition *p, sighting kept, int64_t changed) {
    const kafka_trail *t = &p->trail;
    int64_t end = t->marks[t->count - 1].offset, reached = kept.millis;
    sighting old = kept, s = read_next(a);
    for (; s.mark.offset <= end; old = s, s = read_next(a)) {
        if (s.millis > t->latest - t->disorder || s.millis < reached - t->disorder) break;
        if (s.mark.offset >= changed) { /* so times tell nothing here */
            old = kept;
            break;
        }
        if (s.millis > reached) reached = s.millis;
    }
    trail_add(&p->trail, p->last = old.mark);
    return old.mark.offset + 1;
}

/* Where the unread messages start, or -1 if the log is the same. */
static int64_t find_change(auditor *a, kafka_partition *p) {
    const kafka_trail *t = &p->trail;
    int64_t end = t->marks[t->count - 1].offset, changed = INT64_MAX;
    for (size_t i = t->count; i--;) {
        trail_mark mark = t->marks[i];
        sighting s = read_from(a, p, mark.offset > p->low ? mark.offset : p->low);
        if (s.mark.offset == mark.offset && s.mark.hash == mark.hash) {
            if (changed != INT64_MAX) return find_cut(a, p, s, changed);
            if (mark.offset < end) return -1;
            p->last = mark;
            bool has_lost_markers =
                end + 1 < p->stored && (p->stored > p->high || read_next(a).mark.offset < p->stored);
            return has_lost_markers ? end + 1 : -1;
        }
        bool is_unread = s.mark.offset < p->stored && (s.mark.offset > end || s.millis > t->latest);
        if (is_unread || s.mark.offset == mark.offset)
            changed = s.mark.offset;
        else if (mark.offset >= p->high || (mark.hash == TRAIL_EXPIRED && mark.offset >= p->low))
            changed = mark.offset;
        if (mark.offset <= p->low) break;
    }
    if (changed == INT64_MAX && p->stored <= p->high) return -1;
    p->trail = (kafka_trail){0};
    return p->low;
}

static void rewind_to(kafka_consumer *c, kafka_partition *p, int64_t offset, const char *event) {
    p->rewinds = true;
    p->next = offset;
    kafka_count_error(&c->metrics, event);
    kafka_log(c->config, LOG_ERROR, event, {"partition", .number = p->id}, {"stored", .number = p->stored},
              {"first", .number = p->low}, {"end", .number = p->high}, {"resumes_at", .number = offset});
}

/* A group's offset can be past the end that an open transaction shows, so only the broker's word counts. */
static bool is_out_of_range(const kafka_consumer *c, const kafka_partition *p) {
    for (size_t i = 0; i < BUF_COUNT(c->out_of_range, int32_t); i++)
        if (BUF_ITEMS(c->out_of_range, int32_t)[i] == p->id && p->stored > p->high) return true;
    return p->stored < p->low;
}

static void audit_partition(auditor *a, kafka_partition *p) {
    if (p->trail.count && p->stored >= p->low) {
        int64_t offset = find_change(a, p);
        if (offset >= 0 && !a->has_failed) rewind_to(a->consumer, p, offset, "log_changed");
    } else if (is_out_of_range(a->consumer, p)) {
        p->trail = (kafka_trail){0};
        rewind_to(a->consumer, p, p->low, "offset_out_of_range");
    } else if (p->stored > p->low && p->stored <= p->high) {
        begin_trail(a, p);
    }
    /* A log that has something again where retention had left nothing is another log. */
    if (!p->trail.count && p->low && p->next == p->low) {
        trail_add(&p->trail, (trail_mark){p->low - 1, TRAIL_EXPIRED});
        p->rewinds = true;
    }
    if (p->trail.count && p->trail.marks[p->trail.count - 1].offset < p->low)
        p->last = p->trail.marks[p->trail.count - 1];
}

bool audit_held(kafka_consumer *c) {
    auditor a = {.consumer = c};
    for (size_t i = 0; i < c->holding.count && !a.has_failed; i++)
        audit_partition(&a, &c->holding.partitions[i]);
    if (a.kafka) consumer_free_client(a.kafka);
    if (a.has_failed && !c->is_stopping)
        kafka_log(c->config, LOG_WARNING, "offsets_unknown",
                  {"error", .text = STR("could not read the last stored messages again")});
    return !a.has_failed;
}
