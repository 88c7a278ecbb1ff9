/* builder.h: gathers rows into a batch, at a cost per value.
 *
 * Each key path is a node. A node's values of one kind form a lane, so that a lane is uniform and nothing
 * is converted until the load's types are known. A reader pushes a record's cells, then adds them as a
 * row, or drops them if the record turns out bad. A builder belongs to one thread. */
#pragma once
#include "base/arena.h"
#include "base/lookup.h"
#include "shred/batch.h"

/* A value in a lane, which knows the kind. */
typedef struct {
    union {
        int64_t integer;
        const char *text;
    };
    uint32_t size;
    uint32_t row;
} builder_entry;

typedef struct builder_lane {
    struct builder_lane *next; /* of the same node */
    struct shred_node *node;
    builder_entry *entries;
    uint32_t count, capacity;
    uint32_t last_count; /* in the batch before, as a guess at the capacity */
    uint32_t index;      /* in this batch, from 1 */
    shred_kind kind;
} builder_lane;

/* The last row, and the part of it, that used something. */
typedef struct {
    uint64_t row;
    uint32_t part;
    uint32_t cell;
} builder_use;

typedef struct shred_node {
    /* The key in quotes, for comparing with input. `head` is its first 16 bytes. */
    uint64_t head[2], head_mask[2];
    str quoted;
    /* The keys that lately came first inside this one, and next after it. */
    struct shred_node *first[2], *next[2];

    builder_lane *lanes;
    builder_use *field;     /* shared by the paths that have one dotted name */
    struct shred_node *top; /* its top-level ancestor, or itself */
    builder_use top_use;

    struct shred_node *parent;
    str key;
    uint32_t depth;    /* 0 for the root */
    uint32_t name_len; /* of its dotted name */
    uint32_t index;    /* in the batch being sealed; 0 until then */
    uint32_t mark;     /* for its reader's own use; 0 at first */
} shred_node;

typedef struct {
    shred_node *node;
    shred_value value;
} shred_cell;

/* Cells of one object. */
typedef struct {
    const shred_cell *cells;
    size_t count;
} shred_part;

typedef struct {
    shred_node *root;
    shred_node *bare; /* takes a record that is not an object */
    buf cells;        /* shred_cell: the record being read */
    buf elements;     /* shred_value: of every list in the batch */
    arena batch_memory;
    uint32_t rows;

    arena tree_memory;
    lookup nodes, fields;
    buf lanes; /* builder_lane *: those in this batch, as first seen */
    buf order; /* see batch.h */
    buf joined, scratch;
    uint64_t row_stamp;
    bool failed;
} shred_builder;

/* Starts a batch on a zeroed or used builder, and drops any rows left in it. Nodes die here. */
SMEW_CHECKED smew_status builder_begin(shred_builder *b, smew_error *err);
void builder_free(shred_builder *b);

/* Whether memory ran out. builder_seal reports it. */
bool builder_has_failed(const shred_builder *b);

/* Never NULL: when memory runs out, it gives some other node and the batch fails. */
shred_node *builder_child(shred_builder *b, shred_node *parent, str key);

/* A value whose text the builder owns until the batch ends. Other text is only borrowed for that long. */
shred_value builder_copy_text(shred_builder *b, shred_kind kind, str text);

static inline void builder_push(shred_builder *b, shred_node *node, shred_value value) {
    if (!buf_reserve(&b->cells, sizeof(shred_cell))) return;
    *(shred_cell *)(void *)(b->cells.ptr + b->cells.len) = (shred_cell){node, value};
    b->cells.len += sizeof(shred_cell);
}

/* Pushes a value that was read back from a batch, where its list's elements are among these. */
static inline void builder_push_read(shred_builder *b, shred_node *node, shred_value value,
                                     const shred_value *elements) {
    if (kind_has_elements(value.kind)) {
        const shred_value *first = elements + value.integer;
        value.integer = (int64_t)BUF_COUNT(b->elements, shred_value);
        buf_write(&b->elements, first, value.size * sizeof *first);
    }
    builder_push(b, node, value);
}

/* Adds the pushed cells as a row. When a field comes twice, the earlier value is displaced. */
void builder_end_row(shred_builder *b);

/* Adds a row made of an element and the objects around it, nearest first. A top-level key that an earlier
 * part has displaces the later part's values under it. */
void builder_add_joined_row(shred_builder *b, const shred_part *parts, size_t count);

/* Appends the batch to *out, whose length is a multiple of 8. Call builder_begin before adding more. */
SMEW_CHECKED smew_status builder_seal(shred_builder *b, buf *out, smew_error *err);
