/* arweave.h: the GraphQL API of an Arweave gateway, over its Parquet exports and its SQLite files, which are
 * only read. docs/arweave.md has the rules. Any number of threads may answer, and one may index. */
#pragma once
#include "gateway/arweave/index.h"
#include "gateway/request.h"

/* It borrows the texts. */
typedef struct {
    const char *parquet;
    const char *sqlite, *trusted_node; /* each may be NULL */
    unsigned node_timeout_ms, query_seconds;
} arweave_options;

typedef struct arweave arweave;

/* Checks that the folders can be read. */
SMEW_CHECKED smew_status arweave_open(const arweave_options *options, arweave **out, smew_error *err);
void arweave_close(arweave *gateway);

/* A client learns only that a source failed. *failure has the last cause, or the code SMEW_OK. */
graphql_outcome arweave_answer(arweave *gateway, duckdb_connection con, gateway_requests *requests, buf *out,
                               smew_error *failure);

typedef struct {
    bool has_worked;
    int64_t low, high;
    uint64_t rows;
    size_t remaining; /* spans that still wait */
} arweave_progress;

/* Indexes the newest span that needs it, if any. One that fails waits until its files change, or for a
 * minute. */
SMEW_CHECKED smew_status arweave_index_next(arweave *gateway, const index_builder *builder,
                                            arweave_progress *out, smew_error *err);
