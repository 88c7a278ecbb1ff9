/* result.h: the outcome of a statement. Rows arrive a chunk at a time, so memory stays flat. */
#pragma once
#include <stdatomic.h>

#include "query/values.h"

typedef enum {
    QUERY_NOTHING, /* CREATE, SET, BEGIN */
    QUERY_CHANGES, /* INSERT, UPDATE, DELETE, COPY */
    QUERY_ROWS,
    QUERY_PLAN /* EXPLAIN: rows whose last column is a drawing */
} query_result_kind;

/* What a result shares with its session. */
typedef struct {
    query_caster *caster;
    const atomic_bool *interrupted;
    bool has_failed; /* a statement has, since the caller's transaction began */
} query_link;

typedef struct query_result {
    query_result_kind kind;
    uint64_t changed_rows;
    size_t column_count;
    query_values *columns; /* each holds its part of the current chunk */
    size_t rows;           /* in the current chunk */

    /* In a MySQL or PostgreSQL session: see dialect/type.h. */
    const struct dialect_column *labels; /* one for each column */
    uint64_t insert_id;                  /* the first auto-increment value that the statement stored, or 0 */

    /* Private. */
    duckdb_result source;
    duckdb_data_chunk chunk;
    query_link *link;
    struct query_remote *remote; /* gives the chunks, in place of those three */
    uint64_t fetched_rows;
    int64_t fetch_micros;
    void (*when_freed)(void *owner, const struct query_result *result);
    void *owner;
    void (*release)(void *held); /* frees what DuckDB reads from, once it has stopped */
    void *held;
    arena memory, chunk_memory;
} query_result;

/* Moves to the next chunk. At the end `rows` is 0. A statement can still fail after it has given rows. */
SMEW_CHECKED smew_status query_result_next(query_result *result, smew_error *err);

/* Moves on as above but leaves the values unreadable, which is quicker when rows are only counted. */
SMEW_CHECKED smew_status query_result_skip(query_result *result, smew_error *err);

void query_result_free(query_result *result);

/* For the session: takes over `source`, whatever the outcome. */
SMEW_CHECKED smew_status query_result_adopt(duckdb_result source, query_link *link, query_result **out,
                                            smew_error *err);
