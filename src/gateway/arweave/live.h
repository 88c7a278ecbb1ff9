/* live.h: the gateway's SQLite files, which it goes on writing. They are opened read-only, and one snapshot
 * of each lasts until they are closed, so a row that moves from a new table to a stable one is seen exactly
 * once. */
#pragma once
#include "gateway/arweave/row.h"

typedef struct {
    struct sqlite3 *db; /* NULL if there is no folder, and nothing is then found */
    arena *memory;      /* for the rows' texts */
    int64_t deadline;   /* by clock_micros */
} live_files;

/* Close it whatever the outcome. */
SMEW_CHECKED smew_status live_open(live_files *l, const char *folder, smew_error *err);
void live_close(live_files *l);

/* Each appends arweave_rows. */
SMEW_CHECKED smew_status live_transactions(live_files *l, const arweave_query *q, buf *rows, smew_error *err);
SMEW_CHECKED smew_status live_blocks(live_files *l, const arweave_query *q, buf *rows, smew_error *err);

/* These fill in the rows that lack them: the tags of those from SQLite, and any row's key. */
SMEW_CHECKED smew_status live_add_tags(live_files *l, arweave_row *rows, size_t count, smew_error *err);
SMEW_CHECKED smew_status live_add_keys(live_files *l, arweave_row *rows, size_t count, smew_error *err);
