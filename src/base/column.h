/* column.h: typed values of one column over a run of rows. The shredder makes these, and the Parquet
 * encoder and the store consume them. A NULL takes no room, so a sparse column costs per value:
 *
 *   rows     NULL  "a"  NULL  "b"  "a"
 *   slots 5, count 3, present {1, 3, 4}, texts {"a", "b"}, codes {0, 1, 0}
 *
 *   rows     [7, NULL]  NULL  []  [8]
 *   slots 4, count 3, present {0, 2, 3}, offsets {0, 2, 2, 3},
 *   children[0]: slots 3, count 2, present {0, 2}, integers {7, 8}
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/number.h"
#include "base/str.h"

typedef enum {
    COLUMN_BOOLEAN,
    COLUMN_BIGINT,
    COLUMN_DECIMAL, /* DECIMAL(38,0) */
    COLUMN_DOUBLE,
    COLUMN_DATE,         /* days since 1970 */
    COLUMN_TIMESTAMP,    /* microseconds since 1970, UTC */
    COLUMN_TIMESTAMP_NS, /* nanoseconds */
    COLUMN_VARCHAR,
    COLUMN_JSON,
    COLUMN_SCALAR_COUNT
} column_scalar;

typedef struct {
    column_scalar scalar;
    bool list; /* a list of that scalar */
} column_type;

/* Bytes that may be read, and ignored, after the end of any text in a column. */
enum { COLUMN_TEXT_PADDING = 16 };

typedef struct column {
    uint32_t slots;          /* rows; for a list's elements, the elements of all its lists */
    uint32_t count;          /* slots that are not NULL */
    const uint32_t *present; /* those slots, ascending; unused when count is 0 or equals slots */

    /* The `count` values, in the member that the type names. */
    const int64_t *integers; /* BOOLEAN (0 or 1), BIGINT, DATE and the timestamps */
    const double *doubles;
    const int128 *decimals;
    const str *texts;      /* VARCHAR and JSON, as valid UTF-8; the same text may stand here twice */
    uint32_t text_count;   /* equals count when there are no codes; otherwise each text is used */
    const uint32_t *codes; /* if set, value i is texts[codes[i]] */

    const uint32_t *offsets;       /* a list: value i is the child's slots offsets[i] to offsets[i + 1] */
    const struct column *children; /* a list's elements, or a struct's members with a slot per value */
} column;

static inline uint32_t column_slot(const column *c, uint32_t value) {
    return c->count == c->slots ? value : c->present[value];
}

static inline str column_text(const column *c, uint32_t value) {
    return c->texts[c->codes ? c->codes[value] : value];
}

static inline bool column_type_equal(column_type a, column_type b) {
    return a.scalar == b.scalar && a.list == b.list;
}

/* The rows from `from` up to `to`. It borrows from the column and the arena. False if out of memory. */
bool column_slice(const column *c, uint32_t from, uint32_t to, arena *a, column *out);

/* As DuckDB prints it: BIGINT, DECIMAL(38,0), VARCHAR[]. */
const char *column_type_name(column_type type);

/* Reads a name that column_type_name gives, or a common SQL alias of one, in any case. */
bool column_type_parse(str name, column_type *out);
