/* lookup.h: a hash table from a name within a scope, such as a key within its parent, to a pointer.
 * A zeroed table is empty. It borrows the names. Any number of threads may read it while none writes. */
#pragma once
#include <stdint.h>

#include "base/str.h"

typedef struct {
    struct lookup_entry *entries;
    size_t count, capacity;
    uint64_t seed;
} lookup;

void *lookup_get(const lookup *table, const void *scope, str name);

/* Adds a name that is not there yet. `value` is not NULL. False if out of memory. */
bool lookup_add(lookup *table, const void *scope, str name, void *value);

void lookup_free(lookup *table);
