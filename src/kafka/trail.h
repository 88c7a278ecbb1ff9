/* trail.h: what is remembered of a partition's messages, to tell later whether its log is still the same.
 * An offset alone cannot: a topic that is made anew, or a log that is cut back, gives it to another message.
 */
#pragma once
#include <librdkafka/rdkafka.h>

#include "base/buf.h"

enum { TRAIL_MOST_MARKS = 12, TRAIL_EXPIRED = 2 /* the hash of an offset that retention had taken */ };

typedef struct {
    int64_t offset;
    uint64_t hash; /* of the time, the key and the value, and odd; 0 for no mark */
} trail_mark;

/* Zeroed, it is empty. The marks are the first message, the last, and between them some that lie closer
 * together towards the end. Consumers see no message between the last mark and the stored offset. */
typedef struct {
    trail_mark marks[TRAIL_MOST_MARKS];
    size_t count;
    int64_t latest;   /* the greatest time of any message */
    int64_t disorder; /* the furthest that a time has been behind an earlier one */
} kafka_trail;

trail_mark trail_mark_of(const rd_kafka_message_t *m, int64_t millis);
void trail_note_time(kafka_trail *t, int64_t millis);

/* It replaces the marks from its offset on. No mark, as for an unreadable message, empties the trail. */
void trail_add(kafka_trail *t, trail_mark mark);

/* LATEST DISORDER OFFSET:HASH ... */
void trail_put_text(const kafka_trail *t, buf *out);

/* Any other text, or NULL, gives an empty trail. */
kafka_trail trail_parse(const char *text);
