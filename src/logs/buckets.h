/* buckets.h: a batch's insides, for the files that fill and encode it. */
#pragma once
#include "logs/batch.h"

typedef struct pooled {
    str text; /* padded as a column's */
    uint32_t era, code;
} pooled;

/* From `hour` on, with its separators, it is its own key. */
typedef struct shape {
    struct bucket *bucket;
    int64_t hour;
    int64_t numbers[NUMBER_COUNT];
    pooled *texts[TEXT_COUNT];
    uint32_t own_bits, param_count;
    uint64_t separator_count;
    pooled *separators[];
} shape;

typedef struct {
    int64_t marks[MARK_COUNT];
    const shape *shape;
} bucket_row;

enum { PARAM_HEAD_BYTES = 4, PARAM_MOST_BYTES = (1 << 24) - 1 };

typedef struct bucket {
    int64_t hour, is_untraced, template_id; /* its key */
    size_t param_count, separator_count;
    buf rows;           /* bucket_row */
    buf params;         /* each is a uint32_t of length << 8 | tag, and the bytes */
    buf own[OWN_COUNT]; /* each is a uint32_t length, and the bytes */
} bucket;
