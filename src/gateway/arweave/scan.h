/* scan.h: reading the exports with DuckDB. Each function keeps to the query's heights, and opens only their
 * files. */
#pragma once
#include "gateway/arweave/exports.h"
#include "gateway/arweave/row.h"
#include "store/bound.h"

typedef struct {
    duckdb_connection con;
    const export_listing *listing;
    arena *memory; /* for the rows' texts */
} export_scan;

/* Each appends arweave_rows. Blocks come one for each height, in the query's order. */
SMEW_CHECKED smew_status scan_transactions(const export_scan *s, const arweave_query *q, buf *rows,
                                           smew_error *err);
SMEW_CHECKED smew_status scan_blocks(const export_scan *s, const arweave_query *q, buf *rows,
                                     smew_error *err);

/* Streams every transaction by height and id. scan_row gives the current one. */
SMEW_CHECKED smew_status scan_open_transactions(const export_scan *s, const arweave_query *q, bound_rows *out,
                                                smew_error *err);
arweave_row scan_row(const bound_rows *from, arena *a);

/* Streams the tags of the query's ids, or of all, by height and id. */
SMEW_CHECKED smew_status scan_open_tags(const export_scan *s, const arweave_query *q, bound_rows *out,
                                        smew_error *err);

/* Moves on to the row's tags, and sets them. Rows must come by height and id. */
SMEW_CHECKED smew_status scan_take_tags(bound_rows *tags, arweave_row *row, arena *a, smew_error *err);
