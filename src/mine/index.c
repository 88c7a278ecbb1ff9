#include "mine/index.h"

#include "base/hash.h"
#include "mine/words.h"

/* No field holds a space at its start, so these are no field's key. */
#define ANY_VALUE STR(" value")
#define CATCH_ALL STR(" rest")

typedef struct {
    uint32_t children;
    index_block *first, *last;
} node;

typedef struct {
    uint32_t field_count; /* 0 for structured bodies */
    uint8_t severity, has_scope, has_event_name, unused;
} origin_key;

static void put_key(buf *route, str head, str tail) {
    buf_write(route, &(uint32_t){(uint32_t)(head.len + tail.len)}, sizeof(uint32_t));
    buf_append(route, head);
    buf_append(route, tail);
}

static node *start_route(mine_index *index, mine_origin origin, size_t field_count, bool has_event_name) {
    origin_key key = {(uint32_t)field_count, origin.severity, origin.scope.ptr != NULL, has_event_name, 0};
    index->route.len = 0;
    put_key(&index->route, (str){(const char *)&key, sizeof key}, origin.scope.ptr ? origin.scope : STR(""));
    if (index->route.failed) return NULL;
    return lookup_get(&index->children, NULL, str_skip(buf_str(&index->route), sizeof(uint32_t)));
}

static node *follow(mine_index *index, const node *at, str key) {
    put_key(&index->route, key, (str){0});
    return at ? lookup_get(&index->children, at, key) : NULL;
}

/* A line's first word is nearly always the programmer's. A later one keys the route only if it looks so. */
static str key_of(cut_field *fields, size_t i) {
    str text = fields[i].text;
    if (fields[i].tag != CUT_PLAIN || words_is_value_place(fields, i)) return ANY_VALUE;
    return i == 0 || words_field_is_statement(&fields[i]) ? text : ANY_VALUE;
}

const index_block *index_find_line(mine_index *index, const mine_settings *settings, mine_origin origin,
                                   cut_field *fields, size_t count) {
    node *at = start_route(index, origin, count, false);
    for (size_t i = 0; i < settings->prefix_depth && i < count; i++) {
        str key = key_of(fields, i);
        bool is_full = at && at->children >= settings->max_node_children;
        at = follow(index, at, is_full && !lookup_get(&index->children, at, key) ? CATCH_ALL : key);
    }
    return at ? at->first : NULL;
}

mine_leaf *index_find_structured(mine_index *index, mine_origin origin, str event_name) {
    node *at = follow(index, start_route(index, origin, 0, event_name.ptr != NULL),
                      event_name.ptr ? event_name : STR(""));
    return at && at->first ? at->first->leaves[0] : NULL;
}

bool index_add(mine_index *index, arena *a, mine_leaf *leaf) {
    node *at = NULL;
    for (str rest = leaf->route; rest.len;) {
        if (rest.len < sizeof(uint32_t) || load_u32(rest.ptr) > rest.len - sizeof(uint32_t)) return false;
        str key = {rest.ptr + sizeof(uint32_t), load_u32(rest.ptr)};
        rest = str_skip(rest, sizeof(uint32_t) + key.len);
        if (!at && (key.len < sizeof(origin_key) || load_u32(key.ptr) != leaf->count)) return false;
        node *child = lookup_get(&index->children, at, key);
        if (!child) {
            child = arena_alloc(a, 1, sizeof *child);
            if (!child || !lookup_add(&index->children, at, key, child)) return false;
            if (at) at->children++;
        }
        at = child;
    }
    if (!at) return false;
    if (!at->last || at->last->count == INDEX_BLOCK_LEAVES) {
        index_block *block =
            arena_alloc(a, 1, sizeof *block + (at->last ? INDEX_BLOCK_LEAVES * sizeof(leaf_sketch) : 0));
        if (!block) return false;
        *(at->last ? &at->last->next : &at->first) = block;
        at->last = block;
    }
    if (at->last != at->first) leaf->sketch = &at->last->sketches[at->last->count];
    at->last->leaves[at->last->count++] = leaf;
    leaf_update_sketch(leaf);
    return true;
}

void index_free(mine_index *index) {
    lookup_free(&index->children);
    buf_free(&index->route);
}
