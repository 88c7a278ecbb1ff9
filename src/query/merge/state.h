/* state.h: a merge while DuckDB runs it. Its result owns it, and the functions that its SQL calls find it
 * through the statement when they are bound, so that no other session can reach it. */
#pragma once
#include "query/dialect/plugin.h"
#include "shard/plan/collation.h"
#include "shard/plan/fetch.h"

/* A dialect_type has a byte for its collation, whose 0 is that of constants. */
enum { MERGE_MAX_COLLATIONS = 32 };

typedef struct query_merge {
    fetched_plan rows;
    const bool **is_binary; /* for each column of each fragment */
    collator collators[MERGE_MAX_COLLATIONS];
    size_t collator_count;
    arena memory; /* also holds the plan */
} query_merge;

/* How the merge sees a fragment. */
typedef struct {
    str sql;
    dialect_column *columns;
    dialect_type
        *shown; /* for the client, where the merge holds a column in another way; otherwise UNTYPED */
} merge_table;

/* Gives fragment `index` its types, from what the backends sent, or refuses what DuckDB would get wrong.
 * `is_written` is as in merge_select. */
SMEW_CHECKED smew_status merge_type_fragment(query_merge *merge, smew_sql_dialect dialect,
                                             plan_fragment *fragment, size_t index, bool is_written,
                                             merge_table *out, smew_error *err);
