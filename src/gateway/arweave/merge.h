/* merge.h: one page from all the sources, for the files that implement arweave.h. */
#pragma once
#include "gateway/arweave/arweave.h"
#include "gateway/arweave/live.h"
#include "gateway/arweave/node.h"

enum { ARWEAVE_UNEXPORTED_ENTRIES = 1 << 16 };

struct arweave {
    arweave_options options;
    graphql_schema *schema;
    export_folder exports;
    arweave_index index;
    trusted_node *node;

    /* Hashes of a pending id and a listing that lacks it. The newest pages would otherwise search every span.
     */
    _Atomic uint64_t unexported[ARWEAVE_UNEXPORTED_ENTRIES];

    buf failed_spans; /* signatures; the indexing thread's */
    int64_t retry_at;
};

/* The context of every resolver. */
typedef struct {
    arweave *gateway;
    duckdb_connection con;
    smew_error failure;
} arweave_request;

typedef struct {
    arweave_row *rows;
    size_t count;
    bool has_next;
} arweave_page;

/* Each gives the first q->limit rows, with the texts that are wanted. */
SMEW_CHECKED smew_status merge_transactions(arweave_request *r, const arweave_query *q, arena *a,
                                            arweave_page *out, smew_error *err);
SMEW_CHECKED smew_status merge_blocks(arweave_request *r, const arweave_query *q, arena *a, arweave_page *out,
                                      smew_error *err);

/* In arguments.c. `after` is kept in the arena. */
SMEW_CHECKED smew_status arguments_read(graphql_call *call, bool is_blocks, arweave_query *out,
                                        smew_error *err);
uint64_t arguments_most_rows(const graphql_step *edges);
void arguments_put_cursor(buf *out, const arweave_row *row, bool is_block);

/* In schema.c. NULL if memory runs out. */
graphql_schema *arweave_schema(void);
