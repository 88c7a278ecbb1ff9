/* join.c: gives streamed rows the outer fields that were not all known when they were shredded. Batches
 * are exact, so their cells are replayed into the builder, and the input is not read again. */
#include "shred/shredder_internal.h"

typedef struct {
    const batch_header *batch;
    batch_order order;
    shred_node **nodes;
    batch_values *lanes;
    uint32_t *taken; /* of each lane */
} replay;

static bool replay_open(shred_builder *b, const batch_header *batch, replay *r) {
    arena *memory = &b->batch_memory;
    *r = (replay){batch, batch_order_of(batch), arena_raw(memory, batch->node_count, sizeof *r->nodes),
                  arena_raw(memory, batch->lane_count, sizeof *r->lanes),
                  arena_alloc(memory, batch->lane_count, sizeof *r->taken)};
    if (!r->nodes || !r->lanes || !r->taken) return false;
    r->nodes[0] = b->root;
    for (uint32_t i = 1; i < batch->node_count; i++) {
        const batch_node *node = &batch_nodes(batch)[i];
        r->nodes[i] = node->is_bare ? b->bare : builder_child(b, r->nodes[node->parent], batch_key(batch, i));
    }
    for (uint32_t i = 0; i < batch->lane_count; i++)
        if (!batch_read_values(batch, &batch_lanes(batch)[i], memory, &r->lanes[i])) return false;
    return true;
}

static void replay_row(shred_builder *b, replay *r) {
    for (uint32_t lane; batch_next_cell(&r->order, &lane);) {
        const batch_values *read = &r->lanes[lane];
        builder_push_read(b, r->nodes[batch_lanes(r->batch)[lane].node], read->values[r->taken[lane]++],
                          read->elements);
    }
}

smew_status shred_join(shredder *s, const batch_header *rows, const shred_outer *outers, size_t count,
                       buf *out, smew_error *err) {
    shred_builder *b = &s->builder;
    smew_status rc = builder_begin(b, err);
    if (rc) return rc;

    /* The outer cells stay at the bottom of the builder's cells, and each row's go on top in turn. */
    size_t starts[SHRED_MAX_EXPLODE + 1] = {0};
    replay r;
    for (size_t level = 0; level < count; level++) {
        for (size_t i = 0; i < outers[level].count; i++) {
            if (!replay_open(b, outers[level].batches[i], &r)) return err_no_memory(err);
            replay_row(b, &r);
        }
        starts[level + 1] = BUF_COUNT(b->cells, shred_cell);
    }
    if (!replay_open(b, rows, &r) || !buf_reserve(&b->cells, 0)) return err_no_memory(err);
    for (uint32_t row = 0; row < rows->rows && !b->cells.failed; row++) {
        b->cells.len = starts[count] * sizeof(shred_cell);
        replay_row(b, &r);
        const shred_cell *cells = BUF_ITEMS(b->cells, shred_cell);
        shred_part parts[SHRED_MAX_EXPLODE + 1] = {
            {cells + starts[count], BUF_COUNT(b->cells, shred_cell) - starts[count]}};
        for (size_t i = 0; i < count; i++)
            parts[i + 1] = (shred_part){cells + starts[i], starts[i + 1] - starts[i]};
        bool is_bare = parts[0].count == 1 && parts[0].cells->node == b->bare;
        builder_add_joined_row(b, parts, is_bare ? 1 : count + 1);
    }
    out->len = 0;
    return builder_seal(b, out, err);
}
