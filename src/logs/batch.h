/* batch.h: one tenant's records in memory, until they become row groups.
 *
 * Rows with a trace id come first, since DuckDB decodes a group's lists up to the last row that it is asked
 * for. Records go to a bucket for their hour and template, so they come out sorted with no sort. What rows
 * have in common (template, severity, resource, separators) is kept once, as a shape. */
#pragma once
#include "base/buf.h"
#include "base/lookup.h"
#include "logs/record.h"
#include "parquet/parquet.h"

enum { BATCH_RECENT_SETS = 1024, BATCH_RECENT_WAYS = 4 };

/* Zeroed, it is empty. */
typedef struct {
    uint64_t rows;
    uint64_t plain_bytes; /* no more than the rows will take in a file, before compression */
    uint64_t weight;      /* the memory that they need, now and while they are encoded */

    /* Private. */
    buf buckets; /* struct bucket * */
    lookup texts, shapes, bucket_index;
    struct pooled *one_byte_texts[256];
    struct shape *recent[BATCH_RECENT_SETS][BATCH_RECENT_WAYS];
    const struct shape *first_shape;
    uint32_t varied_numbers, varied_texts; /* a bit for each in which some shape differs from the first */
    buf key, values, codes, places, offsets;
    uint32_t era; /* of the pooled texts' codes */
    arena memory;
} log_batch;

SMEW_CHECKED smew_status batch_add(log_batch *b, const log_record *record, smew_error *err);

/* The rows of one hour, or of all. */
typedef struct {
    int64_t hour;
    size_t from, to; /* buckets */
    uint32_t rows;
} batch_group;

/* Gives the hours in order, starting from a zeroed *group. False after the last. */
bool batch_next_hour(log_batch *b, batch_group *group);
batch_group batch_whole(const log_batch *b);

/* Encodes every column of the group. */
SMEW_CHECKED smew_status batch_encode(log_batch *b, const batch_group *group, str tenant,
                                      parquet_encoder *encoder, smew_error *err);

void batch_clear(log_batch *b); /* keeps some memory */
void batch_free(log_batch *b);
