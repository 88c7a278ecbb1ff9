/* outers.h: the outer objects of exploded documents that were too large to shred whole. Their elements
 * are stored as they stream by, and joined to the outer fields once those are all known. */
#pragma once
#include "shred/shredder.h"
#include "store/rows.h"

/* Zeroed, it is empty. */
typedef struct {
    buf objects, waiting;
    uint32_t open; /* the innermost, from 1 */
    uint64_t childless;
    arena memory;
} ingest_outers;

/* Takes the output's pieces, in input order, and adds its rows. */
SMEW_CHECKED smew_status outers_take(ingest_outers *outers, const shred_output *output, store_rows *rows,
                                     smew_error *err);

SMEW_CHECKED smew_status outers_join(ingest_outers *outers, const shred_options *options, store_rows *rows,
                                     const load_run *run, smew_error *err);
void outers_free(ingest_outers *outers);
