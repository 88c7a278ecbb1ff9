#include "shred/builder.h"

#include "base/column.h"
#include "base/json_text.h"

/* Keys that never repeat would grow the tree for ever, so it starts again past this size. */
enum { KEPT_TREE_BYTES = 8 << 20 };

static void free_tree(shred_builder *b) {
    arena_reset(&b->tree_memory);
    lookup_free(&b->nodes);
    lookup_free(&b->fields);
    b->root = NULL;
}

void builder_free(shred_builder *b) {
    free_tree(b);
    arena_free(&b->tree_memory);
    arena_free(&b->batch_memory);
    buf *buffers[] = {&b->cells, &b->elements, &b->lanes, &b->order, &b->joined, &b->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    *b = (shred_builder){0};
}

/* Fields are found one dotted segment at a time, so that "a.b" and "a" then "b" meet. */
static builder_use *find_field(shred_builder *b, builder_use *field, str key) {
    for (bool more = true; more;) {
        str segment = str_take_until(&key, '.', &more);
        builder_use *inner = lookup_get(&b->fields, field, segment);
        if (!inner) {
            inner = arena_alloc(&b->tree_memory, 1, sizeof *inner);
            if (!inner || !lookup_add(&b->fields, field, segment, inner)) return NULL;
        }
        field = inner;
    }
    return field;
}

static shred_node *new_node(shred_builder *b, shred_node *parent, str key) {
    b->scratch.len = 0;
    json_put_string(&b->scratch, key);
    shred_node *node = arena_alloc(&b->tree_memory, 1, sizeof *node);
    str quoted = arena_copy(&b->tree_memory, buf_str(&b->scratch));
    key = quoted.ptr && quoted.len == key.len + 2 ? (str){quoted.ptr + 1, key.len}
                                                  : arena_copy(&b->tree_memory, key);
    if (!node || !quoted.ptr || !key.ptr || b->scratch.failed) return NULL;

    size_t head_len = quoted.len < sizeof node->head ? quoted.len : sizeof node->head;
    memcpy(node->head, quoted.ptr, head_len);
    memset(node->head_mask, 0xff, head_len);
    node->quoted = quoted;
    node->key = key;
    node->parent = parent;
    node->top = parent->depth ? parent->top : node;
    node->depth = parent->depth + 1;
    node->name_len = parent->name_len + 1 + (uint32_t)key.len;
    /* Any node of the right parent is a safe guess; the root's head matches no input. */
    node->first[0] = node->first[1] = node->next[0] = node->next[1] = b->root;
    node->field = find_field(b, parent->field, key);
    return node->field ? node : NULL;
}

shred_node *builder_child(shred_builder *b, shred_node *parent, str key) {
    shred_node *node = lookup_get(&b->nodes, parent, key);
    if (node) return node;
    node = new_node(b, parent, key);
    if (node && lookup_add(&b->nodes, parent, node->key, node)) return node;
    b->failed = true;
    return b->bare;
}

bool builder_has_failed(const shred_builder *b) {
    return b->failed || b->cells.failed || b->elements.failed || b->lanes.failed || b->order.failed ||
           b->joined.failed || b->scratch.failed || b->batch_memory.failed;
}

smew_status builder_begin(shred_builder *b, smew_error *err) {
    if (builder_has_failed(b)) builder_free(b);
    for (size_t i = 0; i < BUF_COUNT(b->lanes, builder_lane *); i++) {
        builder_lane *lane = BUF_ITEMS(b->lanes, builder_lane *)[i];
        lane->last_count = lane->count;
        lane->count = lane->capacity = 0;
    }
    b->cells.len = b->elements.len = b->lanes.len = b->order.len = b->rows = 0;
    arena_reset(&b->batch_memory);
    if (b->tree_memory.used > KEPT_TREE_BYTES) free_tree(b);
    if (b->root) return SMEW_OK;

    shred_node *root = b->root = arena_alloc(&b->tree_memory, 1, sizeof *b->root);
    if (root) *root = (shred_node){.head = {1}, .first = {root, root}};
    b->bare = root ? new_node(b, root, STR("value")) : NULL;
    b->failed = !b->bare;
    return b->failed ? err_no_memory(err) : SMEW_OK;
}

shred_value builder_copy_text(shred_builder *b, shred_kind kind, str text) {
    char *copy = arena_raw(&b->batch_memory, text.len + COLUMN_TEXT_PADDING, 1);
    if (!copy) {
        b->failed = true;
        return (shred_value){.kind = KIND_NULL};
    }
    memcpy(copy, text.ptr, text.len);
    return shred_text_value(kind, (str){copy, text.len});
}

static builder_lane *new_lane(shred_builder *b, shred_node *node, shred_kind kind) {
    builder_lane *lane = arena_alloc(&b->tree_memory, 1, sizeof *lane);
    if (!lane) return NULL;
    *lane = (builder_lane){.next = node->lanes, .node = node, .kind = kind};
    return node->lanes = lane;
}

/* An empty list joins any list lane. That keeps the usual list column in one lane, the quick case. */
static inline builder_lane *find_lane(shred_builder *b, shred_node *node, shred_kind kind) {
    for (builder_lane *lane = node->lanes; lane; lane = lane->next)
        if ((lane->kind == kind) | ((kind == KIND_EMPTY_LIST) & kind_has_elements(lane->kind))) return lane;
    return new_lane(b, node, kind);
}

static __attribute__((noinline)) bool grow_lane(shred_builder *b, builder_lane *lane) {
    uint32_t capacity = lane->count ? 2 * lane->count : 1 + lane->last_count + lane->last_count / 4;
    builder_entry *entries = arena_raw(&b->batch_memory, capacity, sizeof *entries);
    if (!entries) return false;
    if (lane->count) {
        memcpy(entries, lane->entries, lane->count * sizeof *entries);
    } else {
        buf_write(&b->lanes, &lane, sizeof lane);
        lane->index = (uint32_t)BUF_COUNT(b->lanes, builder_lane *);
    }
    lane->entries = entries;
    lane->capacity = capacity;
    return true;
}

static void append_row(shred_builder *b, const shred_cell *cells, size_t count) {
    if (!buf_reserve(&b->order, 5 * count + 1)) return;
    uint8_t *order = (uint8_t *)b->order.ptr + b->order.len;
    uint32_t row = b->rows++;
    for (const shred_cell *cell = cells; cell < cells + count; cell++) {
        builder_lane *lane = find_lane(b, cell->node, cell->value.kind);
        if (!lane || (lane->count == lane->capacity && !grow_lane(b, lane))) {
            b->failed = true;
            return;
        }
        lane->entries[lane->count++] = (builder_entry){{cell->value.integer}, cell->value.size, row};
        uint32_t index = lane->index;
        for (; index >= 0x80; index >>= 7) *order++ = (uint8_t)(index | 0x80);
        *order++ = (uint8_t)index;
    }
    *order++ = 0;
    b->order.len = (size_t)((char *)order - b->order.ptr);
}

/* A displaced null is no value, and is marked for removal by having no node. */
static void displace(shred_builder *b, shred_cell *cell) {
    if (kind_is_null(cell->value.kind)) {
        cell->node = NULL;
        return;
    }
    b->scratch.len = 0;
    shred_value_put_json(&b->scratch, &cell->value, BUF_ITEMS(b->elements, shred_value));
    cell->value = builder_copy_text(b, KIND_DISPLACED, buf_str(&b->scratch));
}

void builder_add_joined_row(shred_builder *b, const shred_part *parts, size_t part_count) {
    b->joined.len = 0;
    for (size_t i = 0; i < part_count; i++)
        buf_write(&b->joined, parts[i].cells, parts[i].count * sizeof(shred_cell));
    if (!buf_reserve(&b->joined, 0) || b->joined.failed || b->elements.failed) return;

    shred_cell *cells = BUF_ITEMS(b->joined, shred_cell);
    builder_use use = {.row = ++b->row_stamp};
    bool any_displaced = false;
    for (; use.part < part_count; use.part++) {
        for (size_t end = use.cell + parts[use.part].count; use.cell < end; use.cell++) {
            shred_cell *cell = &cells[use.cell];
            builder_use *top = &cell->node->top->top_use, *field = cell->node->field;
            if (top->row != use.row) *top = use;
            if (cell->value.kind == KIND_DISPLACED) continue;
            bool taken = field->row == use.row;
            bool hidden = top->part != use.part || (taken && field->part != use.part);
            if (hidden || taken) {
                displace(b, hidden ? cell : &cells[field->cell]);
                any_displaced = true;
            }
            if (!hidden) *field = use;
        }
    }
    size_t kept = any_displaced ? 0 : use.cell;
    for (size_t i = kept; i < use.cell; i++)
        if (cells[i].node) cells[kept++] = cells[i];
    append_row(b, cells, kept);
}

void builder_end_row(shred_builder *b) {
    shred_part row = {BUF_ITEMS(b->cells, shred_cell), BUF_COUNT(b->cells, shred_cell)};
    uint64_t stamp = ++b->row_stamp;
    bool repeats = row.count == 0; /* has no cells to point at, so it takes the careful path too */
    for (size_t i = 0; i < row.count; i++) {
        builder_use *field = row.cells[i].node->field;
        repeats |= field->row == stamp;
        field->row = stamp;
    }
    if (repeats)
        builder_add_joined_row(b, &row, 1);
    else
        append_row(b, row.cells, row.count);
    b->cells.len = 0;
}
