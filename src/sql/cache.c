/* cache.c: statements by key. An entry is one allocation, so it outlives the parser and the caller's text:
 *
 *   | entry | nodes | key | text |      when the key is the text itself, the two share their bytes */
#include <stdlib.h>

#include "sql/tree.h"

typedef struct entry {
    smew_sql_cached cached;
    struct entry *newer, *older; /* a ring, through the cache's `ring` */
    struct entry *next_in_bucket;
    uint64_t hash;
    str key;
    sql_node nodes[];
} entry;

struct smew_sql_cache {
    size_t count, capacity, bucket_mask;
    void (*free_plan)(void *plan);
    entry *ring; /* holds no statement; its `older` is the newest entry, and its `newer` the oldest */
    entry *buckets[];
};

smew_sql_cache *smew_sql_cache_new(size_t capacity, void (*free_plan)(void *plan)) {
    size_t buckets = 1;
    while (buckets < capacity && buckets < 1 << 20) buckets *= 2;
    smew_sql_cache *cache = calloc(1, sizeof *cache + buckets * sizeof(entry *));
    entry *ring = cache ? calloc(1, sizeof *ring) : NULL;
    if (!ring) return free(cache), NULL;
    ring->newer = ring->older = cache->ring = ring;
    cache->capacity = capacity;
    cache->bucket_mask = buckets - 1;
    cache->free_plan = free_plan;
    return cache;
}

/* The link that points at the key's entry, or at NULL. */
static entry **link_to(smew_sql_cache *cache, str key, uint64_t hash) {
    entry **link = &cache->buckets[(hash ^ hash >> 32) & cache->bucket_mask];
    while (*link && ((*link)->hash != hash || !str_equal((*link)->key, key))) link = &(*link)->next_in_bucket;
    return link;
}

static void leave_ring(entry *e) {
    e->newer->older = e->older;
    e->older->newer = e->newer;
}

static void make_newest(smew_sql_cache *cache, entry *e) {
    e->newer = cache->ring;
    e->older = cache->ring->older;
    e->older->newer = e->newer->older = e;
}

static bool drop(smew_sql_cache *cache, str key, uint64_t hash) {
    entry **link = link_to(cache, key, hash), *e = *link;
    if (!e) return false;
    *link = e->next_in_bucket;
    leave_ring(e);
    cache->count--;
    if (cache->free_plan && e->cached.plan) cache->free_plan(e->cached.plan);
    free(e);
    return true;
}

static void drop_oldest(smew_sql_cache *cache) {
    drop(cache, cache->ring->newer->key, cache->ring->newer->hash);
}

void smew_sql_cache_free(smew_sql_cache *cache) {
    if (!cache) return;
    while (cache->count) drop_oldest(cache);
    free(cache->ring);
    free(cache);
}

bool smew_sql_cache_evict(smew_sql_cache *cache, const void *key, size_t key_length) {
    return drop(cache, (str){key, key_length}, smew_sql_hash(key, key_length));
}

smew_sql_cached *smew_sql_cache_find(smew_sql_cache *cache, const void *key, size_t key_length) {
    entry *e = *link_to(cache, (str){key, key_length}, smew_sql_hash(key, key_length));
    if (!e) return NULL;
    leave_ring(e);
    make_newest(cache, e);
    return &e->cached;
}

typedef struct {
    str from;
    const char *to;
    sql_node *free_nodes;
} copier;

/* Text that lies outside the statement is the library's own, and stays where it is. */
static const char *moved(const copier *c, const char *text) {
    uintptr_t offset = (uintptr_t)text - (uintptr_t)c->from.ptr;
    return offset < c->from.len ? c->to + offset : text;
}

static size_t count_nodes(const sql_node *node) {
    size_t count = 0;
    for (; node; node = node->next) count += 1 + count_nodes(node->child);
    return count;
}

static sql_node *copy_nodes(copier *c, const sql_node *node) {
    sql_node *first = NULL;
    for (sql_node **link = &first; node; node = node->next) {
        sql_node *copy = *link = c->free_nodes++;
        *copy = *node;
        copy->text = moved(c, node->text);
        copy->child = copy_nodes(c, node->child);
        link = &copy->next;
    }
    return first;
}

static entry *copy_statement(str key, const smew_sql_statement *statement) {
    str text = {statement->text, statement->end};
    size_t node_count = count_nodes(statement->tree);
    bool shared = key.ptr == text.ptr && key.len >= text.len;
    entry *e = malloc(sizeof *e + node_count * sizeof(sql_node) + key.len + (shared ? 0 : text.len));
    if (!e) return NULL;
    char *bytes = (char *)(e->nodes + node_count);
    if (key.len) memcpy(bytes, key.ptr, key.len);
    e->key = (str){bytes, key.len};
    copier c = {text, shared ? bytes : memcpy(bytes + key.len, text.ptr, text.len), e->nodes};

    e->cached = (smew_sql_cached){.statement = *statement};
    smew_sql_statement *copy = &e->cached.statement;
    copy->text = c.to;
    copy->tree = copy_nodes(&c, statement->tree);
    smew_sql_token *tokens[] = {&copy->about.verb, &copy->about.object_type, &copy->about.catalog,
                                &copy->about.schema, &copy->about.name};
    for (size_t i = 0; i < COUNT_OF(tokens); i++) tokens[i]->text = moved(&c, tokens[i]->text);
    return e;
}

smew_sql_cached *smew_sql_cache_store(smew_sql_cache *cache, const void *key, size_t key_length,
                                      const smew_sql_statement *statement) {
    bool storable = cache->capacity && statement->status != SMEW_SQL_ERROR;
    entry *e = storable ? copy_statement((str){key, key_length}, statement) : NULL;
    if (!e) return smew_sql_cache_evict(cache, key, key_length), NULL; /* the old one would be taken for it */
    e->hash = smew_sql_hash(key, key_length);
    if (!drop(cache, e->key, e->hash) && cache->count == cache->capacity) drop_oldest(cache);
    e->next_in_bucket = NULL;
    *link_to(cache, e->key, e->hash) = e;
    make_newest(cache, e);
    cache->count++;
    return &e->cached;
}
