/* split.h: makes batches of some of a batch's rows. Batches are exact, so the cells are replayed. */
#pragma once
#include "shred/builder.h"

typedef struct {
    const batch_header *batch;
    batch_values *lanes;
    struct split_cell *cells; /* all of them, row by row */
    size_t *row_starts;
    shred_node **nodes; /* the builder's, as they are needed */
} shred_splitter;

/* The splitter lives as long as the batch and the arena. False if out of memory. */
bool split_open(shred_splitter *s, const batch_header *batch, arena *a);

/* Starts a new batch, which builder_seal ends. */
SMEW_CHECKED smew_status split_begin(shred_splitter *s, shred_builder *b, smew_error *err);
void split_add_row(shred_splitter *s, shred_builder *b, uint32_t row);
