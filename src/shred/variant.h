/* variant.h: makes JSON safe to store as a VARIANT in a lake. tests/interop/test_ducklake_variant.py pins the
 * behaviour of DuckLake that each rule answers.
 *
 * An integer from 2^63 to 2^64 - 1 fails the Parquet write, so it becomes a string. No rewriting helps a
 * document with a key that DuckLake cannot hold, or one nested or varied enough to stall it: that is skipped.
 */
#pragma once
#include "base/lookup.h"
#include "shred/json.h"

enum { VARIANT_MOST_DEPTH = 32, VARIANT_MOST_ARRAY_DEPTH = 12, VARIANT_MOST_KEYS = 4096 };

/* For one write, since keys meet in its files. Zeroed, it is ready. */
typedef struct {
    bool is_inlined; /* so written as SQL, which has no empty object and gives an array's elements one type */
    uint64_t coerced, skipped; /* documents */
    lookup keys;               /* by parent and lower-case name */
    arena memory;
    json_reader reader;
    shred_builder builder; /* stays empty; the reader reports to it */
    buf input, output, folded;
} variant_guard;

/* `json` is valid, but for trailing commas, NaN and Infinity. `column_id` only tells columns apart. The
 * result lives until the next call, and has no ptr if the document is skipped. */
str variant_guard_apply(variant_guard *guard, const void *column_id, str json);

bool variant_guard_has_failed(const variant_guard *guard); /* for want of memory */
void variant_guard_free(variant_guard *guard);
