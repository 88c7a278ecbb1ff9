/* batch.h: a sealed run of rows, in one block with no pointers, so that it can wait in memory or in a
 * spill file. It is exact: every cell can be read back, in its record's order. It never outlives the
 * process, so its layout is free to change.
 *
 *   batch_header | batch_node[] | batch_lane[] | keys      the directory
 *   order                                                  for each row, its cells' lanes as varints, then 0
 *   lane data                                              runs, each a multiple of 8 bytes
 *
 * A run of integers is a batch_run and then each one's distance from the least, in 0, 1, 2, 4 or 8 bytes.
 *
 *   lane   = run(row - index) values
 *   values = nothing | run(integers) | run(micros) run(spellings) | text | list
 *   text   = count, [run(codes) if count is less than the values], run(lengths), bytes, padding
 *   list   = run(lengths), count of elements that are not null, run(slot - index), values
 */
#pragma once
#include "base/arena.h"
#include "base/column.h"
#include "shred/value.h"

typedef struct {
    uint32_t rows, node_count, lane_count, unused;
    uint64_t directory_size; /* which is where the order starts */
    uint64_t size;
} batch_header;

/* Node 0 is the root, and a parent comes before its children. */
typedef struct {
    uint32_t parent;
    uint32_t key_offset, key_len;
    uint32_t is_bare; /* holds records that are not objects */
} batch_node;

/* Lanes are in the order of their first values. */
typedef struct {
    uint64_t offset;
    uint32_t node, count;
    uint32_t kind;
    uint32_t is_wide; /* has an integer that no double holds, or a time that no TIMESTAMP_NS holds */
} batch_lane;

typedef struct {
    int64_t least;
    uint64_t width;
} batch_run;

static inline const batch_node *batch_nodes(const batch_header *batch) { return (const void *)(batch + 1); }

static inline const batch_lane *batch_lanes(const batch_header *batch) {
    return (const void *)(batch_nodes(batch) + batch->node_count);
}

static inline str batch_key(const batch_header *batch, uint32_t node) {
    const batch_node *n = &batch_nodes(batch)[node];
    return (str){(const char *)(batch_lanes(batch) + batch->lane_count) + n->key_offset, n->key_len};
}

/* A lane as a column of its own kind. Timestamps also give their spellings, if asked. The result borrows
 * from the batch and the arena. False if out of memory. */
bool batch_read_column(const batch_header *batch, const batch_lane *lane, arena *a, column *out,
                       const uint32_t **spellings);

/* A lane as separate values, for the slower paths. */
typedef struct {
    const shred_value *values, *elements;
    const uint32_t *rows;
    uint32_t count;
} batch_values;

bool batch_read_values(const batch_header *batch, const batch_lane *lane, arena *a, batch_values *out);

/* Walks the cells row by row. */
typedef struct {
    const uint8_t *next;
} batch_order;

static inline batch_order batch_order_of(const batch_header *batch) {
    return (batch_order){(const uint8_t *)batch + batch->directory_size};
}

/* Gives the next cell's lane, or false at the end of a row. */
static inline bool batch_next_cell(batch_order *order, uint32_t *lane) {
    uint32_t index = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *order->next++;
        index |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80) break;
    }
    *lane = index - 1;
    return index != 0;
}
