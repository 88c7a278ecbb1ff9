/* usage.h: how large a table is, and since when it has existed. */
#pragma once
#include "store/table.h"

typedef struct {
    uint64_t rows;
    uint64_t bytes; /* its blocks and its Parquet parts; values that await a checkpoint count as they are */
    str created_at; /* RFC 3339, in the arena. Its ptr is NULL if no load made the table */
} table_usage;

/* It needs the table's `name`, `engine`, `storage` and `has_own_schema`. */
SMEW_CHECKED smew_status usage_measure(duckdb_connection con, const store_table *table, arena *a,
                                       table_usage *out, smew_error *err);
