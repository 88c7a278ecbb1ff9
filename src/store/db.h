/* db.h: running smew's own statements on a DuckDB connection, and reading their small results as text. */
#pragma once
#include <duckdb.h>

#include "base/arena.h"
#include "base/sqlbuf.h"

/* A NULL cell has a NULL ptr. Other cells end in a NUL. */
typedef struct {
    size_t rows, columns;
    str *cells;
} db_rows;

/* Whether the library is DuckDB 1.5, on which lakes run. It lacks some settings and functions. */
static inline bool db_is_older(void) { return str_starts_with(str_of(duckdb_library_version()), STR("v1.")); }

/* duckdb_columns() on either version. Where DuckDB has these two columns itself, the added ones get other
 * names. */
#define DB_COLUMNS                                                                                           \
    "(SELECT *, false AS is_generated, NULL::VARCHAR AS generation_expression FROM "                         \
    "system.main.duckdb_columns())"

static inline str db_cell(const db_rows *result, size_t row, size_t column_index) {
    return result->cells[row * result->columns + column_index];
}
static inline bool db_true(str cell) { return str_equal(cell, STR("true")); }
int64_t db_int(str cell); /* 0 for NULL */
str db_int_cell(arena *a, int64_t value);

/* A value of a VARCHAR vector, where it lies. Its ptr is NULL for a NULL. */
str db_vector_text(duckdb_vector vector, idx_t row);

/* Turns a failed result into *err, with the status that its kind of error deserves. */
smew_status db_fail(duckdb_result *result, smew_error *err);

/* Each of these runs the statements in *sql and frees it, whatever the outcome. */
SMEW_CHECKED smew_status db_run(duckdb_connection con, sqlbuf *sql, smew_error *err);
/* The last statement's columns must be VARCHAR, BIGINT or BOOLEAN. */
SMEW_CHECKED smew_status db_query(duckdb_connection con, sqlbuf *sql, arena *a, db_rows *out,
                                  smew_error *err);
/* The last statement's first value, such as the rows that it changed. 0 for NULL or no row. */
SMEW_CHECKED smew_status db_number(duckdb_connection con, sqlbuf *sql, int64_t *out, smew_error *err);

/* Starts one query, whose chunks are then fetched. Destroy *out whatever the outcome. */
SMEW_CHECKED smew_status db_stream(duckdb_connection con, sqlbuf *sql, duckdb_result *out, smew_error *err);

SMEW_CHECKED smew_status db_run_text(duckdb_connection con, const char *sql, smew_error *err);

/* Close an appender even if opening it failed. Closing takes the outcome so far, and returns the last. */
SMEW_CHECKED smew_status db_open_appender(duckdb_connection con, const char *catalog, const char *schema,
                                          const char *table, duckdb_appender *out, smew_error *err);
SMEW_CHECKED smew_status db_close_appender(duckdb_appender appender, smew_status rc, smew_error *err);
smew_status db_appender_failure(duckdb_appender appender, smew_error *err);

/* Fills *err with DuckDB's message, or with a plainer one if a Parquet table's part is missing. */
smew_status db_explain(smew_status code, const char *message, smew_error *err);

/* A commit that is in the log stands, though the checkpoint after it fails. To call that a failure would make
 * the caller write the same rows again. The next statement meets the fault. */
bool db_is_durable(const smew_error *failure);

/* A scalar function that gives VARCHAR, and sees and gives NULLs itself. */
SMEW_CHECKED smew_status db_register_text_function(duckdb_connection con, const char *name,
                                                   const duckdb_type *parameters, size_t count,
                                                   duckdb_scalar_function_t run, smew_error *err);
