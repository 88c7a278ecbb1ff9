/* arena.h: memory freed by lifetime. A request, statement or batch owns one arena and frees it whole.
 * A zeroed arena is ready to use and has no budget. An arena belongs to one thread at a time. */
#pragma once
#include <stddef.h>

#include "base/str.h"

typedef struct {
    struct arena_block *head, *spare;
    char *next, *end;
    size_t used;   /* bytes in live blocks */
    size_t budget; /* the most that `used` may reach; 0 for no limit */
    bool failed;   /* an allocation has failed since the last reset, so that many can share one check */
} arena;

/* Room for `count` items, aligned to 16 bytes, or NULL if it does not fit. Never NULL for a count of 0. */
void *arena_alloc(arena *a, size_t count, size_t size); /* zeroed */
void *arena_raw(arena *a, size_t count, size_t size);   /* not initialised */

/* arena_raw for hot loops. `size` is a multiple of 16, and not 0. */
static inline void *arena_take(arena *a, size_t size) {
    if (size > (size_t)(a->end - a->next)) return arena_raw(a, 1, size);
    a->next += size;
    return a->next - size;
}

/* A copy with a NUL after it. Its ptr is NULL if it does not fit. */
str arena_copy(arena *a, str text);

/* Takes over what `other` has handed out, which then lives as long as `a`. */
void arena_adopt(arena *a, arena *other);

/* Frees everything but keeps the blocks, so that a warm arena never calls malloc. */
void arena_reset(arena *a);
void arena_free(arena *a);
