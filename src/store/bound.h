/* bound.h: smew's own queries whose values are parameters, and reading their rows as they stream. */
#pragma once
#include "store/db.h"

/* Zeroed, it is ready to use. */
typedef struct {
    sqlbuf sql;
    buf values; /* duckdb_value */
} bound_sql;

/* Each appends a parameter to the text. Text must be valid UTF-8. */
void bound_put_text(bound_sql *b, str text);
void bound_put_blob(bound_sql *b, str bytes);
void bound_put_int(bound_sql *b, int64_t value);
void bound_free(bound_sql *b);

/* Starts one statement, and frees *b. Destroy *out whatever the outcome. It blocks the connection until then.
 */
SMEW_CHECKED smew_status bound_start(duckdb_connection con, bound_sql *b, duckdb_result *out,
                                     smew_error *err);

enum { BOUND_MAX_COLUMNS = 24 };

/* A result whose columns are VARCHAR, BLOB or BIGINT. Zeroed, it may be closed. */
typedef struct {
    duckdb_result result;
    duckdb_data_chunk chunk;
    size_t row, rows;
    void *data[BOUND_MAX_COLUMNS];
    const uint64_t *validity[BOUND_MAX_COLUMNS];
    bool is_done;
} bound_rows;

/* Each leaves it at a row, or sets is_done. */
SMEW_CHECKED smew_status bound_open(duckdb_connection con, bound_sql *b, bound_rows *out, smew_error *err);
SMEW_CHECKED smew_status bound_next(bound_rows *r, smew_error *err);
void bound_close(bound_rows *r);

static inline bool bound_is_null(const bound_rows *r, size_t column) {
    return r->validity[column] && !(r->validity[column][r->row / 64] >> r->row % 64 & 1);
}

static inline int64_t bound_int(const bound_rows *r, size_t column, int64_t if_null) {
    return bound_is_null(r, column) ? if_null : ((const int64_t *)r->data[column])[r->row];
}

/* It lives until the next row. Its ptr is NULL for a NULL. */
static inline str bound_bytes(const bound_rows *r, size_t column) {
    duckdb_string_t *text = (duckdb_string_t *)r->data[column] + r->row;
    return bound_is_null(r, column) ? (str){0}
                                    : (str){duckdb_string_t_data(text), text->value.inlined.length};
}
