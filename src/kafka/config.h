/* config.h: what a consumer is told at its start. It borrows every text for as long as it runs. */
#pragma once
#include "server/log.h"
#include "store/load.h"

enum { KAFKA_DEFAULT_FLUSH_MIB = 32, KAFKA_LOCAL_FLUSH_MS = 1000, KAFKA_SHARED_FLUSH_MS = 5000 };

/* Facts about a message that can become columns. */
typedef enum { KAFKA_PARTITION = 1, KAFKA_OFFSET = 2, KAFKA_KEY = 4, KAFKA_TIME = 8 } kafka_column;

typedef struct {
    const char *name, *value;
} kafka_property;

typedef struct {
    const str *items;
    size_t count;
} kafka_texts;

/* Millpond's allowlist or denylist, on one top-level key. Integers are spelt as JSON spells them. */
typedef struct {
    str field; /* empty for none */
    kafka_texts values;
    bool are_integers;
} kafka_filter;

typedef struct {
    const char *brokers, *topic;
    const char *group;          /* NULL for one named after the topic and the table */
    buf properties;             /* kafka_property, for librdkafka; the last of a name wins */
    bool starts_latest;         /* where no offset is stored */
    unsigned replicas, ordinal; /* static assignment, if `replicas` is not 0 */
    bool until_end;
    bool is_shared; /* other processes can write the table */

    const char *schema; /* if set, `table` is a plain name in it */
    const char *table;
    load_request load; /* less its table */
    unsigned columns;  /* kafka_column */
    uint64_t flush_bytes;
    unsigned flush_ms;
    unsigned poll_size; /* the most messages between two looks at the clock */
    log_level least_level;

    bool is_millpond;
    kafka_filter keep, drop;
    kafka_texts sort_by;
    const char *broker_source;
} kafka_config;

#define kafka_log(config, level, ...)                                                                        \
    ((level) >= (config)->least_level ? log_event(level, __VA_ARGS__) : (void)0)
