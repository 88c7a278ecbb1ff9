/* types.h: which type a column needs for its values. A type only widens, and never at a value's cost. */
#pragma once
#include "base/column.h"
#include "shred/value.h"

typedef enum {
    TYPING_NONE,        /* only nulls so far */
    TYPING_EMPTY_LISTS, /* only those, and lists with no value in them */
    TYPING_KNOWN
} shred_typing;

/* What is known of a column's values. Zeroed, it stands for none. */
typedef struct {
    shred_typing typing;
    column_type type;
    bool has_wide_integer; /* past ±2^53 */
    bool has_wide_time;    /* outside the years of a TIMESTAMP_NS */
} shred_type;

/* The type that a kind has by itself. Not for nulls. */
column_type type_of_kind(shred_kind kind);

/* `so_far` with values of one more kind. */
shred_type type_with_kind(shred_type so_far, shred_kind kind, bool is_wide);

/* The type to give the column: for no values VARCHAR, and for empty lists VARCHAR[]. */
column_type type_for_column(shred_type type);

/* Whether `to` is `from`, or a wider type that a reader gets from it by a plain cast. Each value must fit
 * too. */
bool type_is_promotion(column_type from, column_type to);

static inline bool type_is_number(column_scalar s) { return s >= COLUMN_BIGINT && s <= COLUMN_DOUBLE; }
static inline bool type_is_time(column_scalar s) { return s >= COLUMN_DATE && s <= COLUMN_TIMESTAMP_NS; }
