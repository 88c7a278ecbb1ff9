/* changes.h: what a load did to its table's columns, for the receipt. */
#pragma once
#include "shred/plan.h"

typedef enum {
    CHANGE_ADDED,
    CHANGE_WIDENED,
    CHANGE_PINNED, /* a stored column's values were converted to a pinned type */
    CHANGE_DROPPED,
    CHANGE_MAP,       /* an object has many keys, and is now one JSON column */
    CHANGE_SPLIT_MAP, /* an object has many keys, and its further ones go to _extra */
    CHANGE_MISFITS,
    CHANGE_UNUSED_PIN /* the load had no such field */
} change_kind;

typedef struct {
    change_kind kind;
    str column, from, to;
    uint64_t count; /* CHANGE_MISFITS */
} store_change;

/* For the VARIANT companions of a lake's table. */
typedef struct {
    uint64_t coerced;       /* documents in which an integer became a string */
    uint64_t skipped;       /* documents that DuckLake cannot hold, whose companion is NULL */
    uint64_t fallbacks;     /* loads that were stored without their companions: 0 or 1 */
    uint64_t renamed_keys;  /* fields with a VARIANT column's name, which got another */
    uint64_t schema_errors; /* sources that could not have a companion */
} variant_counts;

/* Zeroed, it is empty. */
typedef struct {
    bool created, is_full;
    bool is_slow_for_width; /* and would be much faster on the Parquet engine */
    size_t column_count;
    uint32_t max_columns, max_depth;
    shred_extra_counts extra;
    variant_counts variants;
    buf list; /* store_change */
    arena memory;
} store_changes;

SMEW_CHECKED smew_status changes_describe(store_changes *changes, const shred_plan *plan, smew_error *err);
size_t changes_count(const store_changes *changes, change_kind kind);
void changes_free(store_changes *changes);

/* Replaces *to, but keeps what its arena holds. Leaves *from empty. */
void changes_move(store_changes *to, store_changes *from);
