/* maintain.h: a table's upkeep, on any engine: expiring old rows, and compaction. Each call runs transactions
 * of its own, beside other threads' queries and loads. lake_sweep then deletes the files that they let go. */
#pragma once
#include "store/engine.h"

enum { RETENTION_MOST_DAYS = 36500 };

typedef struct {
    int64_t seconds; /* 0 keeps rows for ever */
    str column;
} retention;

typedef struct {
    retention kept_for;
    uint64_t expired_rows, expired_rejects;
    compaction compacted;
} upkeep;

/* Appends the statement that makes the table of retentions, if it is missing. */
void maintain_put_notes(sqlbuf *sql, str catalog);

/* Stores a retention. If its column has no ptr, the stored one stays. */
SMEW_CHECKED smew_status maintain_set_retention(const table_job *job, retention rule, smew_error *err);

SMEW_CHECKED smew_status maintain_read_retention(const table_job *job, arena *a, retention *out,
                                                 smew_error *err);

/* A reject has no time of its own, so its age is its load's. The cutoff is in microseconds. */
SMEW_CHECKED smew_status maintain_expire_rejects(duckdb_connection con, const store_name *name,
                                                 int64_t cutoff, int64_t *count, smew_error *err);

/* The current database's tables that have a retention, or an engine that compacts. */
SMEW_CHECKED smew_status maintain_list(duckdb_connection con, arena *a, store_name **out, size_t *count,
                                       smew_error *err);

/* *out borrows from the arena, and counts what was done even after a failure. */
SMEW_CHECKED smew_status maintain_table(const table_job *job, arena *a, upkeep *out, smew_error *err);
