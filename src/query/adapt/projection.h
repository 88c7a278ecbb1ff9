/* projection.h: a table beside another that holds one GROUP BY of it:
 *
 *   events__proj(service, status, count, "sum(bytes)", "max(ts)")
 *
 * Its comment marks it as smew's. Queries read it only while the watch has a voucher for it. */
#pragma once
#include "query/adapt/usage.h"
#include "query/statement.h"
#include "store/catalog.h"

store_name projection_name(arena *a, const store_name *table);

/* The column that counts each group's rows. */
str projection_count_column(str groups);

/* For raw_project and raw_optimize: the table that their argument names, and the counts for it. */
SMEW_CHECKED smew_status projection_find_target(query_statement *s, str argument, store_table *table,
                                                usage *used, smew_error *err);
