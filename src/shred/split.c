#include "shred/split.h"

typedef struct split_cell {
    uint32_t lane, value;
} split_cell;

bool split_open(shred_splitter *s, const batch_header *batch, arena *a) {
    size_t count = 0;
    for (uint32_t i = 0; i < batch->lane_count; i++) count += batch_lanes(batch)[i].count;
    *s = (shred_splitter){batch, arena_raw(a, batch->lane_count, sizeof *s->lanes),
                          arena_raw(a, count, sizeof *s->cells),
                          arena_alloc(a, (size_t)batch->rows + 1, sizeof *s->row_starts),
                          arena_raw(a, batch->node_count, sizeof *s->nodes)};
    uint32_t *taken = arena_alloc(a, batch->lane_count, sizeof *taken);
    if (!s->lanes || !s->cells || !s->row_starts || !s->nodes || !taken) return false;
    for (uint32_t i = 0; i < batch->lane_count; i++)
        if (!batch_read_values(batch, &batch_lanes(batch)[i], a, &s->lanes[i])) return false;
    batch_order order = batch_order_of(batch);
    count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        for (uint32_t lane; batch_next_cell(&order, &lane);)
            s->cells[count++] = (split_cell){lane, taken[lane]++};
        s->row_starts[row + 1] = count;
    }
    return true;
}

smew_status split_begin(shred_splitter *s, shred_builder *b, smew_error *err) {
    smew_status rc = builder_begin(b, err);
    memset(s->nodes, 0, s->batch->node_count * sizeof *s->nodes);
    s->nodes[0] = b->root;
    return rc;
}

static shred_node *node_at(shred_splitter *s, shred_builder *b, uint32_t index) {
    const batch_node *node = &batch_nodes(s->batch)[index];
    if (!s->nodes[index])
        s->nodes[index] = node->is_bare
                              ? b->bare
                              : builder_child(b, node_at(s, b, node->parent), batch_key(s->batch, index));
    return s->nodes[index];
}

void split_add_row(shred_splitter *s, shred_builder *b, uint32_t row) {
    for (size_t i = s->row_starts[row]; i < s->row_starts[row + 1]; i++) {
        const batch_values *lane = &s->lanes[s->cells[i].lane];
        builder_push_read(b, node_at(s, b, batch_lanes(s->batch)[s->cells[i].lane].node),
                          lane->values[s->cells[i].value], lane->elements);
    }
    builder_end_row(b);
}
