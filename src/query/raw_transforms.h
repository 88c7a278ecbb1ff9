/* raw_transforms.h: raw_transforms() and raw_transform_define(). A callback cannot use its own connection, so
 * definitions are gathered while the statement runs, and stored before it ends. */
#pragma once
#include "ingest/transform.h"
#include "query/statement.h"

#define RAW_TRANSFORM_DEFINE STR("raw_transform_define")

/* For a statement that calls raw_transform_define directly. In any other, that function fails. */
SMEW_CHECKED smew_status raw_transforms_allow_defining(query_statement *s, smew_error *err);
SMEW_CHECKED smew_status raw_transforms_store_definitions(query_statement *s, smew_error *err);

/* For a table function's bind: the transforms that its connection knows. The list lasts for the bind. */
SMEW_CHECKED smew_status raw_transforms_in_bind(duckdb_bind_info info, arena *a, const transform **out,
                                                size_t *count, smew_error *err);
