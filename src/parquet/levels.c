/* levels.c: for a list of numbers, the rows and their (repetition, definition) pairs are
 *
 *   [7, NULL]     NULL    []      [8]
 *   (0,3) (1,2)   (0,0)   (0,1)   (0,3)
 */
#include "parquet/levels.h"

#include <assert.h>

void levels_path_add(levels_path *path, bool is_required, int member) {
    assert(path->depth < LEVELS_MAX_DEPTH);
    unsigned above = path->depth ? path->nodes[path->depth - 1].definition + 1U : 0;
    path->nodes[path->depth] =
        (levels_node){(uint8_t)path->depth, (uint8_t)(above + !is_required), (int8_t)member, is_required};
    path->depth++;
}

/* A piece with no list need not have a column of elements, nor one with no struct their members. */
static const column *elements_of(const column *lists, levels_node node) {
    static const column none;
    if (!lists->count) return &none;
    const column *elements = lists->children;
    assert(lists->offsets[0] == 0 && lists->offsets[lists->count] == elements->slots);
    if (node.member == LEVELS_NO_MEMBER) return elements;
    return elements->slots ? &elements->children[node.member] : &none;
}

const column *levels_leaf(const levels_path *path, const column *piece) {
    for (size_t depth = 1; depth < path->depth; depth++) piece = elements_of(piece, path->nodes[depth]);
    return piece;
}

static uint32_t values_before(const column *c, uint32_t slot) {
    if (c->count == c->slots || slot == 0) return slot;
    if (slot == c->slots) return c->count;
    uint32_t low = 0, high = c->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (c->present[middle] < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How far the walk has come in one column of the path. */
typedef struct {
    const column *column;
    levels_node node;
    bool is_leaf;
    uint32_t slot, value;
} cursor;

static void seek(const levels_path *path, const column *c, uint32_t slot, cursor *cursors) {
    assert(path->depth >= 1 && path->depth <= LEVELS_MAX_DEPTH);
    for (size_t depth = 0; depth < path->depth; depth++) {
        assert(!path->nodes[depth].is_required || c->count == c->slots);
        uint32_t value = values_before(c, slot);
        cursors[depth] = (cursor){c, path->nodes[depth], depth + 1 == path->depth, slot, value};
        if (cursors[depth].is_leaf) break;
        slot = value ? c->offsets[value] : 0;
        c = elements_of(c, path->nodes[depth + 1]);
    }
}

levels_extent levels_before_row(const levels_path *path, const column *piece, uint32_t row) {
    cursor cursors[LEVELS_MAX_DEPTH];
    seek(path, piece, row, cursors);
    levels_extent extent = {.values = cursors[path->depth - 1].value};
    for (size_t depth = 0; depth < path->depth; depth++) extent.slots += cursors[depth].slot;
    return extent;
}

/* The slot of the cursor's next value, or `end` if that comes first. */
static uint32_t next_present(const cursor *at, uint32_t end) {
    uint32_t slot = at->value < at->column->count ? column_slot(at->column, at->value) : end;
    return slot < end ? slot : end;
}

static void put_repetitions(levels_writer *w, uint32_t first, uint32_t rest, uint32_t count) {
    if (w->path->depth > 1) rle_put(&w->repetitions, first, rest, count);
    w->count += count;
}

static void walk_leaf(levels_writer *w, cursor *leaf, uint32_t end, uint32_t repetition) {
    cursor at = *leaf;
    uint32_t null = at.node.definition - 1U;
    put_repetitions(w, repetition, at.node.repetition, end - at.slot);
    if (at.column->count == at.column->slots) {
        if (at.node.definition) rle_put(&w->definitions, null + 1, null + 1, end - at.slot);
        leaf->slot = leaf->value = end;
        return;
    }
    uint32_t slot = next_present(&at, end);
    if (slot > at.slot) rle_put(&w->definitions, null, null, slot - at.slot);
    while (slot < end) {
        at.value++;
        uint32_t next = next_present(&at, end);
        rle_put(&w->definitions, null + 1, null, next - slot);
        slot = next;
    }
    leaf->slot = end;
    leaf->value = at.value;
}

/* Adds the levels of the cursor's slots up to `end`, at least one. The first has `repetition`. */
static void walk(levels_writer *w, cursor *at, uint32_t end, uint32_t repetition) {
    if (at->is_leaf) {
        walk_leaf(w, at, end, repetition);
        return;
    }
    cursor *child = at + 1;
    bool child_is_full = child->is_leaf && child->column->count == child->column->slots;
    for (; at->slot < end; repetition = at->node.repetition) {
        uint32_t nulls = next_present(at, end) - at->slot;
        if (nulls) {
            put_repetitions(w, repetition, at->node.repetition, nulls);
            rle_put(&w->definitions, at->node.definition - 1U, at->node.definition - 1U, nulls);
            at->slot += nulls;
            continue;
        }
        const uint32_t *offsets = at->column->offsets + at->value;
        uint32_t length = offsets[1] - offsets[0];
        at->slot++;
        at->value++;
        if (!child_is_full && length) {
            walk(w, child, offsets[1], repetition);
            continue;
        }
        /* Empty and full lists mix at random, so they share one path with no branch between them. */
        uint32_t count = length + !length, empty = at->node.definition;
        uint32_t definition = empty + (length != 0) * (child->node.definition - empty);
        put_repetitions(w, repetition, child->node.repetition, count);
        rle_put(&w->definitions, definition, definition, count);
    }
}

void levels_start(levels_writer *w, const levels_path *path) {
    levels_node leaf = path->nodes[path->depth - 1];
    w->path = path;
    w->count = w->repetition_bytes.len = w->definition_bytes.len = 0;
    if (leaf.repetition) rle_start(&w->repetitions, &w->repetition_bytes, bits_needed(leaf.repetition));
    if (leaf.definition) rle_start(&w->definitions, &w->definition_bytes, bits_needed(leaf.definition));
}

void levels_put_rows(levels_writer *w, const column *piece, uint32_t first_row, uint32_t end_row) {
    if (first_row == end_row) return;
    cursor cursors[LEVELS_MAX_DEPTH];
    seek(w->path, piece, first_row, cursors);
    walk(w, cursors, end_row, 0);
}

static void append_with_length(rle_writer *levels, buf *page) {
    rle_finish(levels);
    uint32_t length = (uint32_t)levels->out->len;
    buf_write(page, &length, sizeof length);
    buf_append(page, buf_str(levels->out));
    page->failed |= levels->out->failed;
}

void levels_finish(levels_writer *w, buf *page) {
    if (w->path->depth > 1) append_with_length(&w->repetitions, page);
    if (w->path->nodes[w->path->depth - 1].definition) append_with_length(&w->definitions, page);
}

void levels_free(levels_writer *w) {
    buf_free(&w->repetition_bytes);
    buf_free(&w->definition_bytes);
}
