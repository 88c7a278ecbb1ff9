/* bounds.h: the least and greatest of some values, as Parquet's statistics hold them.
 * Each function takes at least one value, and any run of values will do: a chunk, a page or a dictionary. */
#pragma once
#include "base/column.h"

enum { BOUNDS_TEXT_MAX = 64 }; /* longer text is cut */

typedef struct {
    char bytes[BOUNDS_TEXT_MAX + 1]; /* raising a cut text's last character can add a byte */
    uint8_t len;
    bool exact; /* it is one of the values */
} bounds_limit;

typedef struct {
    bool known;
    bounds_limit min, max;
} bounds;

/* `size` is that of the stored number. */
bounds bounds_of_range(int64_t min, int64_t max, size_t size);
bounds bounds_of_reals(const int64_t *bit_patterns, size_t count, size_t size);

/* Each text is a big-endian integer of 16 bytes. */
bounds bounds_of_decimals(const str *decimals, size_t count);

/* Texts have a column's padding. Without `may_cut`, a bound that is too long leaves both unknown. */
bounds bounds_of_texts(const str *texts, size_t count, bool may_cut);
