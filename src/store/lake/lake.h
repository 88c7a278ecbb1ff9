/* lake.h: the Parquet engine, as the rest of smew sees it. docs/parquet-tables.md has the stored format.
 *
 *   view = parts, in order, each read as the current columns ++ the staging table
 *
 * The staging table is an ordinary one with the current columns, so it is also the record of them.
 * Invariants: a part never changes; every staged row is later than every part's; and a transaction that
 * changes the parts or the columns replaces the view, so that two such transactions conflict. */
#pragma once
#include "store/engine.h"

extern const table_engine lake_engine;

/* One for each store. */
typedef struct lake_desk {
    pthread_mutex_t lock; /* guards open_ledgers, and is held while empty folders are removed */
    unsigned open_ledgers;
    atomic_bool has_ledgers;        /* that this process wrote, and has not swept */
    _Atomic uint64_t name_bits[64]; /* a Bloom filter of the Parquet tables' names */
} lake_desk;

/* Notes the Parquet tables of every attached database, and lets their views find a folder that has moved.
 * Call it after opening a database for writing, and after ATTACH. */
SMEW_CHECKED smew_status lake_locate(store *s, duckdb_connection con, bool is_attaching, smew_error *err);

/* False if no Parquet table has this name, which spares most statements a look at the catalog. */
bool lake_may_have_table(store *s, str name);
void lake_note_table(store *s, str name);

typedef struct {
    uint64_t deleted_files, deleted_bytes;
    bool is_held_up; /* by a visit that outlasted the wait */
} lake_sweepings;

/* Deletes the files that ledgers name and `_smew.parts` does not, once no transaction can need them. It adds
 * to *out. Call it outside any transaction or visit. */
SMEW_CHECKED smew_status lake_sweep(store *s, duckdb_connection con, unsigned most_milliseconds,
                                    const load_run *run, lake_sweepings *out, smew_error *err);

/* Appends the full paths of the files that neither names, each with a NUL after it. */
SMEW_CHECKED smew_status lake_find_unknown(store *s, duckdb_connection con, buf *out, smew_error *err);

/* Ends a visit whose transaction is over. If that frees files which this process let go, it deletes them. */
void lake_end_visit(store *s, duckdb_connection con, store_visit *visit);
