/* usage.h: the workload's counts, set against the catalog as a connection sees it. Names get the catalog's
 * spelling, a view's columns count for its tables', and what no longer exists is left out. */
#pragma once
#include "store/store.h"
#include "store/workload.h"

/* In order of table, kind, item and detail, with one entry for each. A group set's names are sorted, and a
 * measure is one that a projection can hold exactly. */
typedef struct {
    workload_entry *entries;
    size_t count;
} usage;

SMEW_CHECKED smew_status usage_read(store *s, duckdb_connection con, arena *a, usage *out, smew_error *err);

/* catalog.schema.table, in lower case. */
str usage_label(arena *a, const store_name *table);

/* A group set as users see it: its names with commas between. */
str usage_show_list(arena *a, str list);
