/* store.h: the database file. The caller owns a store from store_open to store_close, and closes its
 * connections first. smew's own tables live in the schema _smew, which records the format version. */
#pragma once
#include <duckdb.h>
#include <pthread.h>

#include "base/error.h"
#include "base/str.h"
#include "store/ducklake/options.h"

enum {
    STORE_FORMAT_VERSION = 1,
    STORE_ROW_GROUP_ROWS = 122880 /* DuckDB's */
};

typedef struct store store;

typedef struct {
    const char *path;       /* a file, made if it is missing, or ":memory:" */
    bool read_only;         /* shares the file with other readers; it must exist */
    unsigned threads;       /* 0 for every core */
    uint64_t memory_limit;  /* bytes; 0 for DuckDB's default */
    ducklake_options lake;  /* with a lake, `path` is ":memory:" */
    const char *token_base; /* if set, a server's token files are named after this, and not after `path` */
    struct shard_cluster *cluster; /* borrowed, for the sessions: the backends, or NULL */
} store_options;

/* Where a load's spill files go, for the caller to free. NULL if out of memory. */
char *store_choose_spill_folder(const store_options *options);

/* Refuses a file in a newer format, and names the process that holds a locked one (SMEW_BUSY). */
SMEW_CHECKED smew_status store_open(const store_options *options, store **out, smew_error *err);
/* Removes the file if this store made it and nothing was committed to it. */
void store_close(store *s);

/* For a caller whose only write has failed, perhaps after the file grew. Close the store next. */
void store_remove_if_new(store *s);

/* Whether this store made its file and nothing has been committed to it. */
bool store_is_unwritten(const store *s);

SMEW_CHECKED smew_status store_check_writable(const store *s, smew_error *err);

/* NULL for a database in memory. */
const char *store_path(const store *s);
const char *store_real_path(const store *s); /* the same, absolute and with no links */

/* Where a load's spill files go: beside the database, since a temporary folder is often small. */
const char *store_spill_folder(const store *s);

/* As the store was opened with: 0 for the default. */
struct shard_cluster *store_cluster(const store *s);
unsigned store_threads(const store *s);
uint64_t store_memory_limit(const store *s);

/* Refuses a database in a newer format: an attached one, or with no `catalog` the current one. `path` is for
 * the message. */
SMEW_CHECKED smew_status store_check_format(duckdb_connection con, str catalog, const char *path,
                                            smew_error *err);

/* What the layer above keeps for the whole database. The store frees `state` once DuckDB has closed. */
typedef struct {
    pthread_mutex_t lock;
    void *state;                    /* from malloc */
    _Atomic unsigned owner_changes; /* the owner's statements that may have changed a macro; needs no lock */
    void *guard;
    void (*close_guard)(void *guard);
    void *logs;
    void (*close_logs)(void *logs); /* also while the database is open */
    void *collations;
    void (*close_collations)(void *collations);
    void *writers;
    void (*close_writers)(void *writers); /* called first, while the database is still open */
} store_annex;

store_annex *store_annex_of(store *s);

struct feed_desk *store_feeds(store *s);
struct watch *store_watch(store *s); /* which whoever changes a table must tell */
struct workload *store_workload(store *s);
struct visit_book *store_visits(store *s);
struct lake_desk *store_lake(store *s);
struct ducklake_desk *store_ducklake(store *s);
bool store_is_lake(const store *s);

/* A connection whose time zone is UTC, and whose default catalog is the lake if there is one. End it with
 * duckdb_disconnect. */
SMEW_CHECKED smew_status store_connect(store *s, duckdb_connection *out, smew_error *err);
