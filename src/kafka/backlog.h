/* backlog.h: the messages that wait for a flush, as they came. They are kept until they are committed, so
 * that a flush which the table refuses can be halved until the message at fault stands alone. */
#pragma once
#include "shred/scan.h"

typedef struct {
    size_t at; /* in the bytes: its key, its value and a NUL */
    int64_t offset;
    int64_t millis; /* Kafka's timestamp, or -1 */
    uint64_t hash;  /* for its mark in the trail */
    uint32_t key_len, len;
    int32_t partition;
    bool has_key, is_tombstone;
    bool is_unreadable; /* librdkafka could not decode it, and its value says why */
} kafka_message;

/* Zeroed, it is empty. */
typedef struct {
    buf bytes;    /* padded as scan.h says */
    buf messages; /* kafka_message */
} kafka_backlog;

static inline size_t backlog_count(const kafka_backlog *b) { return BUF_COUNT(b->messages, kafka_message); }
static inline size_t backlog_size(const kafka_backlog *b) { return b->bytes.len + b->messages.len; }
static inline const kafka_message *backlog_at(const kafka_backlog *b, size_t i) {
    return &BUF_ITEMS(b->messages, kafka_message)[i];
}
static inline str backlog_key(const kafka_backlog *b, const kafka_message *m) {
    return (str){b->bytes.ptr + m->at, m->key_len};
}
static inline str backlog_value(const kafka_backlog *b, const kafka_message *m) {
    return (str){b->bytes.ptr + m->at + m->key_len, m->len};
}

/* A key or value that is absent has a NULL ptr. False if out of memory. */
static inline bool backlog_add(kafka_backlog *b, kafka_message m, str key, str value) {
    if (!buf_reserve(&b->bytes, key.len + value.len + SCAN_PADDING)) return false;
    m.at = b->bytes.len;
    m.key_len = (uint32_t)key.len;
    m.len = (uint32_t)value.len;
    m.has_key = key.ptr != NULL;
    m.is_tombstone = !value.ptr;
    buf_append(&b->bytes, key);
    buf_append(&b->bytes, value);
    buf_put(&b->bytes, '\0');
    buf_write(&b->messages, &m, sizeof m);
    return !b->messages.failed;
}

static inline void backlog_drop_last(kafka_backlog *b) {
    b->bytes.len = backlog_at(b, backlog_count(b) - 1)->at;
    b->messages.len -= sizeof(kafka_message);
}

static inline void backlog_clear(kafka_backlog *b) { b->bytes.len = b->messages.len = 0; }

static inline void backlog_free(kafka_backlog *b) {
    buf_free(&b->bytes);
    buf_free(&b->messages);
}
