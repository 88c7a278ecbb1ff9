#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

enum { ALIGNMENT = 16, FIRST_BLOCK = 8 << 10, LARGEST_SHARED_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *next;
    size_t size;
    alignas(ALIGNMENT) char bytes[];
};

/* Takes the first spare block that is large enough. Smaller ones before it are freed, so that a
 * long-lived arena holds no more than its busiest use needed. */
static struct arena_block *take_spare(arena *a, size_t size) {
    while (a->spare) {
        struct arena_block *block = a->spare;
        a->spare = block->next;
        if (block->size >= size) return block;
        free(block);
    }
    return NULL;
}

static bool add_block(arena *a, size_t needed) {
    size_t room = a->budget ? (a->budget > a->used ? a->budget - a->used : 0) : SIZE_MAX / 2;
    if (needed > room) return false;
    struct arena_block *block = take_spare(a, needed);
    if (!block) {
        size_t size = a->used < FIRST_BLOCK ? FIRST_BLOCK : a->used;
        if (size > LARGEST_SHARED_BLOCK) size = LARGEST_SHARED_BLOCK;
        if (size > room) size = room;
        if (size < needed) size = needed;
        block = malloc(sizeof *block + size);
        if (!block) return false;
        block->size = size;
    }
    block->next = a->head;
    a->head = block;
    a->next = block->bytes;
    a->end = block->bytes + block->size;
    a->used += block->size;
    return true;
}

void *arena_raw(arena *a, size_t count, size_t size) {
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (fits && (!a->next || bytes > (size_t)(a->end - a->next))) fits = add_block(a, bytes);
    if (!fits) {
        a->failed = true;
        return NULL;
    }
    void *memory = a->next;
    a->next += bytes;
    return memory;
}

void *arena_alloc(arena *a, size_t count, size_t size) {
    void *memory = arena_raw(a, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

str arena_copy(arena *a, str text) {
    char *copy = arena_raw(a, text.len + 1, 1);
    if (!copy) return (str){0};
    if (text.len) memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return (str){copy, text.len};
}

void arena_adopt(arena *a, arena *other) {
    struct arena_block **last = &a->head;
    while (*last) last = &(*last)->next;
    *last = other->head;
    a->used += other->used;
    *other = (arena){.spare = other->spare, .budget = other->budget};
}

void arena_reset(arena *a) {
    while (a->head) { /* reverses the list, so that blocks come back in the order they were made */
        struct arena_block *block = a->head;
        a->head = block->next;
        block->next = a->spare;
        a->spare = block;
    }
    *a = (arena){.spare = a->spare, .budget = a->budget};
}

void arena_free(arena *a) {
    arena_reset(a);
    take_spare(a, SIZE_MAX);
}
