/* reader.h: messages to rows. A message stands or falls whole, and no byte of one can affect another.
 * It holds one JSON value, or several, and an array gives a row for each element. In Millpond's shape it
 * holds one object, whose top-level keys are the fields. */
#pragma once
#include "kafka/backlog.h"
#include "kafka/config.h"
#include "shred/json.h"

#define MILLPOND_STAMP STR("_inserted_at")

typedef struct {
    uint64_t bad, tombstones;
    bool has_unsafe_name;
} reader_tally;

/* It stays where it is, and belongs to one thread. */
typedef struct {
    const kafka_config *config;
    shred_builder builder;
    json_reader json;
    reader_tally tally; /* of the last reader_read */
    buf scratch;
} kafka_reader;

void reader_init(kafka_reader *r, const kafka_config *config, uint32_t max_depth);
void reader_free(kafka_reader *r);

/* Adds the messages from `from` up to `to`, each as rows or as a reject. `order` has their indexes in the
 * order wanted, or is NULL. */
SMEW_CHECKED smew_status reader_read(kafka_reader *r, const kafka_backlog *backlog, size_t from, size_t to,
                                     const uint32_t *order, store_rows *rows, smew_error *err);

/* Its source is TOPIC/PARTITION, and its line is the offset. */
SMEW_CHECKED smew_status reader_add_reject(kafka_reader *r, const kafka_message *m, str reason, str record,
                                           bool is_stored, store_rows *rows, smew_error *err);

/* Parses a value in Millpond's shape, and adds no row. *is_good says if reader_field can then be asked. */
SMEW_CHECKED smew_status reader_peek(kafka_reader *r, str value, bool *is_good, smew_error *err);

/* NULL if the message lacks it, or it is null. It lives until the next call of the reader. */
const shred_value *reader_field(const kafka_reader *r, str name);

/* Whether Millpond takes it as the name of a table or a column. */
bool reader_is_safe_name(str name);

/* The type that a column is pinned to, or an empty text. */
str reader_pinned_type(const kafka_config *config, str name);
