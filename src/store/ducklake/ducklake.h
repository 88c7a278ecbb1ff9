/* ducklake.h: the DuckLake engine, as the rest of smew sees it. docs/ducklake.md has the rules.
 *
 * A store on a lake has no database of its own. The lake is the default catalog of each connection and holds
 * the schema _smew, so rows, notes, rejects and offsets share one transaction, and every process sees the
 * same. Invariant: no password is in any text that DuckDB can show, be it a path, a setting or an error. */
#pragma once
#include "store/ducklake/options.h"
#include "store/engine.h"

#define DUCKLAKE_CATALOG "lake"
#define DUCKLAKE_METADATA_PREFIX "__ducklake_metadata_" /* and a lake's name: the catalog's own tables */

extern const table_engine ducklake_engine;

/* One for each store. Zeroed, there is no lake. It does not change once the lake is attached. */
typedef struct ducklake_desk {
    str data_path;           /* ends in a slash */
    bool has_writer_options; /* encryption, inlining or a Parquet setting, which only DuckDB's writer obeys */
    uint64_t inlined_variants; /* a load of up to this many rows may be inlined, VARIANT and all */
    arena memory;
} ducklake_desk;

/* Makes the lake the only database of an instance that was opened in memory. */
SMEW_CHECKED smew_status ducklake_attach(store *s, duckdb_connection con, const ducklake_options *options,
                                         smew_error *err);

static inline bool ducklake_is_remote(str path) { return memmem(path.ptr, path.len, "://", 3) != NULL; }

/* After a conflict: waits for a random time that grows with each try. False when it is time to give up. */
bool ducklake_pause(unsigned *tries, const load_run *run);

typedef struct {
    uint64_t expired_snapshots, deleted_files;
} ducklake_sweepings;

/* The upkeep that is no one table's: smew's own tables, old snapshots, and the files that they let go. It
 * does nothing without a lake. */
SMEW_CHECKED smew_status ducklake_sweep(store *s, duckdb_connection con, ducklake_sweepings *out,
                                        smew_error *err);

/* Appends, each with a NUL after it, the Parquet files under the data path that no snapshot has and that are
 * too old to be on their way in. */
SMEW_CHECKED smew_status ducklake_find_orphans(store *s, duckdb_connection con, bool deletes, buf *out,
                                               smew_error *err);
