#include "kafka/trail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

trail_mark trail_mark_of(const rd_kafka_message_t *m, int64_t millis) {
    uint64_t seed = m->key_len ? XXH3_64bits(m->key, m->key_len) : 0;
    return (trail_mark){m->offset, (XXH3_64bits(m->payload, m->len) + seed * 3 + (uint64_t)millis) << 1 | 1};
}

void trail_note_time(kafka_trail *t, int64_t millis) {
    if (millis <= 0)
        t->disorder = INT64_MAX; /* it has no time */
    else if (millis > t->latest)
        t->latest = millis;
    else if (t->latest - millis > t->disorder)
        t->disorder = t->latest - millis;
}

/* The gap that dropping a mark would leave, against its distance from the end. */
static double worth(const kafka_trail *t, size_t i, int64_t end) {
    return (double)(t->marks[i + 1].offset - t->marks[i - 1].offset) / (double)(end - t->marks[i].offset);
}

void trail_add(kafka_trail *t, trail_mark mark) {
    while (t->count && (!mark.hash || t->marks[t->count - 1].offset >= mark.offset)) t->count--;
    if (t->count == TRAIL_MOST_MARKS) {
        size_t least = 1;
        for (size_t i = 2; i < t->count - 1; i++)
            if (worth(t, i, mark.offset) < worth(t, least, mark.offset)) least = i;
        memmove(&t->marks[least], &t->marks[least + 1], (--t->count - least) * sizeof mark);
    }
    if (mark.hash) t->marks[t->count++] = mark;
}

void trail_put_text(const kafka_trail *t, buf *out) {
    buf_printf(out, "%" PRId64 " %" PRId64, t->latest, t->disorder);
    for (size_t i = 0; i < t->count; i++)
        buf_printf(out, " %" PRId64 ":%" PRIx64, t->marks[i].offset, t->marks[i].hash);
}

kafka_trail trail_parse(const char *text) {
    const kafka_trail empty = {0};
    kafka_trail t = empty;
    char *end;
    if (!text) return empty;
    t.latest = strtoll(text, &end, 10);
    t.disorder = strtoll(end, &end, 10);
    while (*end == ' ') {
        int64_t offset = strtoll(end, &end, 10);
        if (*end != ':' || offset < 0) return empty;
        trail_add(&t, (trail_mark){offset, strtoull(end + 1, &end, 16)});
    }
    return *end || t.latest < 0 || t.disorder < 0 ? empty : t;
}
