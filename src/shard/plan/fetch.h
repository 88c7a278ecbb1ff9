/* fetch.h: runs a plan's fragments on their backends, with a thread for each backend, and keeps the rows as
 * the backends spelt them: in memory up to a budget, and past it in spill files.
 *
 * All is read before the merge starts. So a backend that fails cannot leave half an answer, one connection
 * can serve several fragments, and DuckDB knows every size when it orders its joins.
 *
 * A block holds rows, and a row its cells. A cell is a byte of length and its text; or FETCH_LONG, four bytes
 * of length and the text; or FETCH_NULL. */
#pragma once
#include "base/hash.h"
#include "base/spool.h"
#include "shard/plan/plan.h"

enum { FETCH_LONG = 254, FETCH_NULL = 255, FETCH_BLOCK_ROWS = 2048 };

typedef struct {
    const spool *spool;
    spool_block bytes;
    uint32_t rows;
} fetched_block;

/* What one backend sent in a column. */
typedef struct {
    shard_field field;
    smew_sql_dialect dialect;
    size_t whole_digits; /* the most that a decimal had */
    size_t least_scale,
        most_scale;     /* its places, or a char(n)'s length; the least is SIZE_MAX for no value */
    bool has_odd_value; /* that DuckDB's type lacks: NaN, a year BC, a zero date, a time outside a day, a grid
                         */
    bool has_old_offset; /* from before 1970, when the world's lists of time zones begin to agree */
    bool has_offset_seconds;
} fetched_column;

typedef struct {
    const fetched_column *columns; /* all of the first backend's, then all of the next one's */
    size_t column_count, backend_count;
    const fetched_block *blocks;
    size_t block_count;
    uint64_t rows;
} fetched_fragment;

typedef struct {
    shard_client *client;
    const char *spill_folder;
    size_t memory_budget;
    const atomic_bool *cancelled;
} fetch_options;

typedef struct {
    fetched_fragment *fragments; /* as in the plan */
    size_t fragment_count;

    /* Private. */
    struct fetch_reader *readers;
    size_t reader_count;
    arena memory;
} fetched_plan;

/* It holds no link when it returns. Free *out whatever the outcome. */
SMEW_CHECKED smew_status fetch_fragments(const plan_fragment *fragments, size_t count,
                                         const fetch_options *options, fetched_plan *out, smew_error *err);
void fetch_free(fetched_plan *fetched);

/* Takes a cell off a block. A NULL has no ptr. */
static inline str fetch_take_cell(const char **at) {
    size_t length = (unsigned char)*(*at)++;
    if (length == FETCH_NULL) return (str){0};
    if (length == FETCH_LONG) length = load_u32(*at), *at += sizeof(uint32_t);
    *at += length;
    return (str){*at - length, length};
}
