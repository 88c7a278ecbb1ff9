/* desk.h: what a process keeps of one database's log lake: each tenant's miner, and what the miners have
 * learnt since the last commit.
 *
 * Loads share the miners, so a row may use a template that another load made. Every commit therefore stores
 * all changed templates, all their events and both counters, whoever caused them, and a load commits before
 * it names a file. Invariant: no row is stored, or even visible in the folder, before its audit event. */
#pragma once
#include "logs/batch.h"
#include "logs/logs.h"
#include "logs/series.h"

typedef struct log_tenant {
    str name;
    mine_settings settings;
    mine_tree *tree; /* NULL until it is needed */
    lookup services; /* for load.c */
    bool has_mined;  /* since the last commit began */
    struct log_tenant *next;
} log_tenant;

/* Audit events and templates' states that wait for a commit. */
typedef struct {
    buf events, leaves;
    arena memory;
} desk_news;

/* Locks are taken in the order that they stand in. */
typedef struct {
    store *store;
    load_run run; /* never cancelled */

    pthread_mutex_t files_lock; /* lets one thread at a time seal, or list new files */

    pthread_mutex_t commit_lock;
    duckdb_connection writer; /* nobody interrupts it, so the outcome of a commit is always known */
    desk_news unstored;
    parquet_encoder *encoder;
    _Atomic uint64_t staged_bytes; /* by this process, since it last sealed */

    pthread_mutex_t lock;
    duckdb_connection reader;
    atomic_bool has_notes;
    atomic_bool has_functions;
    bool is_spoilt; /* memory ran out while a miner was changing */
    uint64_t next_template_id, next_load_number;
    lookup tenants;
    log_tenant *first_tenant;
    desk_news news;
    struct desk_waiter *waiters, **last_waiter;
    arena memory;
    str catalog; /* set once */
} logs_desk;

SMEW_CHECKED smew_status desk_of(store *s, logs_desk **out, smew_error *err);

/* Makes the desk ready to write. A job of a series is then complete. */
SMEW_CHECKED smew_status desk_open(logs_desk *desk, smew_error *err);
table_job desk_job(const logs_desk *desk, const log_series *series, duckdb_connection con,
                   const load_run *run);

/* Stores any new settings, and numbers the load. */
SMEW_CHECKED smew_status desk_begin_load(logs_desk *desk, const logs_target *target, uint64_t *number,
                                         smew_error *err);

/* After a success, the tenant has its tree, and the desk is locked until desk_unlock. */
SMEW_CHECKED smew_status desk_lock_tenant(logs_desk *desk, str name, log_tenant **out, smew_error *err);
static inline void desk_unlock(logs_desk *desk) { pthread_mutex_unlock(&desk->lock); }

/* Commits all that the miners have learnt, and with it stages the batch and stores the rejects. Either may be
 * NULL. Callers who wait share one commit. */
SMEW_CHECKED smew_status desk_commit(logs_desk *desk, str tenant, log_batch *batch, const store_rows *rejects,
                                     smew_error *err);

/* Whose rows in _smew.rejects are the log lake's. */
static inline store_name desk_rejects_name(const logs_desk *desk) {
    return (store_name){desk->catalog, STR("_smew"), STR("logs")};
}

/* ---- news.c ---- */

/* Keeps a mined row's events. A failure shows in the arena. */
void news_add_events(desk_news *news, str tenant, const mine_row *row, str line, int64_t line_time);
void news_add_leaves(desk_news *news, const log_tenant *tenant);
void news_take(desk_news *into, desk_news *from);
SMEW_CHECKED smew_status news_store(const desk_news *news, duckdb_connection con, smew_error *err);
void news_free(desk_news *news);

/* ---- notes.c ---- */

extern const lake_layout layout_data, layout_audit;

/* Makes the lake's tables and views, in the job's transaction. */
SMEW_CHECKED smew_status notes_create(const logs_desk *desk, const table_job *job, smew_error *err);
void notes_put_rows_view(sqlbuf *sql, const lake_table *t, const lake_part *parts, size_t count);

/* Appends a query for the text of each version of each template, from a query of audit events. */
void notes_put_versions(sqlbuf *sql, str events);

/* Whether a data row's line comes from its template, and not from its body. */
#define NOTES_IS_REBUILT                                                                                     \
    "CASE WHEN body_kind <> 0 OR lossy_flag THEN false WHEN body IS NULL THEN true "                         \
    "ELSE len(list_filter(params, lambda p: p.type_tag NOT BETWEEN 0 AND 6)) = 0 END"

/* ---- upkeep.c ---- */

static inline const log_series *series_of(const lake_table *t) {
    return t->job.layout == &layout_data ? &series_data : &series_audit;
}

/* Moves the staged audit events, and with `rows` the staged rows too, to files. Call it inside a visit. */
SMEW_CHECKED smew_status upkeep_seal(logs_desk *desk, duckdb_connection con, const load_run *run,
                                     uint64_t *rows, smew_error *err);

/* Lists the table's new parts, and unlists its removed ones, in a transaction of their own. */
SMEW_CHECKED smew_status upkeep_publish(logs_desk *desk, lake_table *t, smew_error *err);
