#include "base/lookup.h"

#include <stdlib.h>

#include "base/hash.h"

struct lookup_entry {
    uint64_t hash;
    const void *scope;
    str name;
    void *value;
};

static uint64_t hash_of(const lookup *table, const void *scope, str name) {
    return hash_words(table->seed, hash_text(table->seed, name), (uintptr_t)scope);
}

void *lookup_get(const lookup *table, const void *scope, str name) {
    if (!table->count) return NULL;
    uint64_t hash = hash_of(table, scope, name);
    for (size_t i = hash;; i++) {
        const struct lookup_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->value) return NULL;
        if (entry->hash == hash && entry->scope == scope && str_equal(entry->name, name)) return entry->value;
    }
}

static void place(lookup *table, struct lookup_entry entry) {
    size_t i = entry.hash;
    while (table->entries[i & (table->capacity - 1)].value) i++;
    table->entries[i & (table->capacity - 1)] = entry;
}

static bool grow(lookup *table) {
    lookup grown = {
        .count = table->count, .capacity = table->capacity ? 2 * table->capacity : 64, .seed = hash_seed()};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries) return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].value) place(&grown, table->entries[i]);
    free(table->entries);
    *table = grown;
    return true;
}

bool lookup_add(lookup *table, const void *scope, str name, void *value) {
    if (2 * table->count >= table->capacity && !grow(table)) return false;
    place(table, (struct lookup_entry){hash_of(table, scope, name), scope, name, value});
    table->count++;
    return true;
}

void lookup_free(lookup *table) {
    free(table->entries);
    *table = (lookup){0};
}
