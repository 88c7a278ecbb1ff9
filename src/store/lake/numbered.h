/* numbered.h: a Parquet table's rows, each with its index in the table. A load leaves those indexes as they
 * are. So do sealing and merging, unless the table has partitions. Use it inside one transaction and visit.
 */
#pragma once
#include "base/lookup.h"
#include "store/engine.h"

typedef struct lake_numbering lake_numbering;

SMEW_CHECKED smew_status numbered_open(store *s, duckdb_connection con, store_name name, lake_numbering **out,
                                       smew_error *err);
void numbered_close(lake_numbering *n);

/* The part that holds the row with this index. The staged rows count as the last part. */
size_t numbered_part_of(const lake_numbering *n, int64_t index);

/* Parts, with both ends included. */
typedef struct {
    size_t first, last;
} numbered_span;

/* Appends a query for the rows in order, with the columns that `wanted` names and the index as `alias`. It
 * reads the parts in any of the spans, or with no span all. */
void numbered_put_rows(sqlbuf *sql, const lake_numbering *n, const numbered_span *spans, size_t span_count,
                       const lookup *wanted, str alias);

/* Appends text that changes whenever smew moves one of the first `rows` rows of a table with partitions. */
void numbered_put_layout(buf *out, const lake_numbering *n, int64_t rows);
