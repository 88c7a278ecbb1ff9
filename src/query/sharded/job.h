/* job.h: one statement on mapped tables, for the files of this folder.
 * Invariant: no text reaches a backend unless job_can_send has passed it, or ddl.c has. */
#pragma once
#include "query/dialect/plugin.h"
#include "query/sharded/sharded.h"
#include "shard/plan/route.h"
#include "shard/transaction.h"

/* What the plugin keeps for each session. */
typedef struct {
    shard_client *client;
    smew_sql_emitter *emitter;
    smew_sql_parser *parser;                /* for text that a job has built */
    const char *isolation, *next_isolation; /* the session's, and that of one transaction */
} sharded_state;

typedef struct {
    const smew_sql_node *node;
    str sql;
} job_replacement;

typedef struct {
    query_statement *s;
    sharded_state *state;
    shard_client *client;
    shard_cluster *cluster;
    const smew_sql_statement *parsed;
    smew_sql_dialect dialect; /* the client's */
    shard_constants constants;
    const dialect_type *declared;
    size_t declared_count;
    shard_routing route;

    bool has_declined; /* it needs its parameters written into its text */

    /* What its writes have come to. */
    uint64_t matched, unchanged, insert_id;
    const shard_field *fields; /* of RETURNING */
    size_t field_count;
    buf returned;     /* const str *, for each row */
    buf *explanation; /* for EXPLAIN: gets a backend's name and its SQL, as two str, and nothing is written */
} sharded_job;

#define job_refuse(err, ...) err_set(err, SMEW_INVALID, -1, "Not implemented Error: " __VA_ARGS__)

static inline smew_sql_dialect job_dialect_of(const sharded_job *job, unsigned backend) {
    return cluster_backend(job->cluster, backend)->address.dialect;
}

static inline smew_status job_decline(sharded_job *job) {
    job->has_declined = true;
    return SMEW_OK;
}

/* ---- plugin.c ---- */

/* Enough of a job to describe tables. */
SMEW_CHECKED smew_status job_open(sharded_job *job, query_statement *s, smew_error *err);

/* Checks that the session may read, and gives its settings to the client. */
SMEW_CHECKED smew_status job_start(sharded_job *job, query_statement *s, const smew_sql_statement *parsed,
                                   smew_error *err);

/* Commits or undoes the job, gives its result unless it has one, and returns its outcome. */
SMEW_CHECKED smew_status job_end(sharded_job *job, smew_status rc, smew_error *err);

/* Before the first write. */
SMEW_CHECKED smew_status job_check_writing(const sharded_job *job, smew_error *err);

/* ---- spelling.c ---- */

/* A NAME as a name: without quotes, and in PostgreSQL folded. Empty if memory runs out. */
str job_name(const sharded_job *job, const smew_sql_node *name);
const smew_sql_node *job_last_child(const smew_sql_node *node);

/* The mapped table that a TABLE is, or NULL. */
const shard_routed_table *job_routed(const sharded_job *job, const smew_sql_node *table);

/* Whether each of these backends may be sent the subtree, and will read it as the client meant it. It does
 * not look at which tables are named. */
bool job_can_send(const sharded_job *job, const smew_sql_node *node, shard_set backends);

/* The same for the node alone, as if its children were replaced. */
bool job_can_send_node(const sharded_job *job, const smew_sql_node *node, shard_set backends);

typedef struct {
    smew_sql_dialect dialect;
    bool is_as_typed;        /* for smew to parse again, and not for a backend */
    bool keeps_parameters;   /* otherwise their values are written */
    const shard_table *sole; /* if set, every column is this table's, and needs no qualifier */
    const job_replacement *replacements;
    size_t replacement_count;
} job_spelling;

/* Appends a subtree. */
SMEW_CHECKED smew_status job_spell(const sharded_job *job, const smew_sql_node *node, const job_spelling *how,
                                   sqlbuf *sql, smew_error *err);

void job_put_column(sqlbuf *sql, smew_sql_dialect dialect, const shard_table *table, const shard_column *col);

/* A value as one dialect spelt it. Its text has no ptr for NULL. */
typedef struct {
    str text;
    dialect_type type;
    smew_sql_dialect dialect;
} job_value;

/* A literal of the value's type; or unless `is_typed`, one that takes the type of the column that it meets.
 */
void job_put_value(sqlbuf *sql, smew_sql_dialect dialect, job_value value, bool is_typed);

/* A literal for a place inside an expression, where no column gives it a type. */
void job_put_operand(sqlbuf *sql, smew_sql_dialect dialect, job_value value);

/* ---- rows.c ---- */

/* Runs a query on one backend, and gives its rows as they arrive. */
SMEW_CHECKED smew_status job_forward(sharded_job *job, unsigned backend, bool writes, smew_error *err);

/* PostgreSQL's, as the client declared them. NULL if memory runs out. */
const uint32_t *job_parameter_types(const sharded_job *job);

/* Runs a write, adds its counts and rows to the job's, and frees *sql. */
SMEW_CHECKED smew_status job_write(sharded_job *job, unsigned backend, sqlbuf *sql, smew_error *err);

/* The whole statement, as it is, on each of the backends. */
SMEW_CHECKED smew_status job_write_whole(sharded_job *job, shard_set backends, const job_spelling *how,
                                         smew_error *err);

/* Makes the statement's result of those counts and rows. */
SMEW_CHECKED smew_status job_give_outcome(sharded_job *job, smew_error *err);

/* Runs a query in the client's dialect over the shards and smew's own tables, and frees *sql. Each row lives
 * for its visit. */
typedef smew_status job_visitor(void *context, const job_value *row, size_t columns, smew_error *err);
SMEW_CHECKED smew_status job_select(sharded_job *job, sqlbuf *sql, job_visitor *visit, void *context,
                                    smew_error *err);

/* ---- listing.c ---- */

/* The type of DuckDB's that comes nearest. */
str sharded_engine_type(const shard_table *table, const shard_column *col, arena *a);

/* ---- new_keys.c: keys that only a backend can work out ---- */

typedef struct {
    sharded_job *job;
    const shard_table *table;
    shard_rows defaults; /* computed ahead */
    size_t taken;
    arena memory; /* for the owner to free */
} key_maker;

SMEW_CHECKED smew_status keys_refuse_missing(const shard_table *table, smew_error *err);

/* Each value lives until the next call. */
SMEW_CHECKED smew_status keys_take_default(key_maker *maker, job_value *out, smew_error *err);

/* Finds the backend of a new row. *key becomes the value that the column will hold, if it is spelt otherwise.
 */
SMEW_CHECKED smew_status keys_place_new(key_maker *maker, job_value *key, unsigned *backend, smew_error *err);

/* ---- The statements ---- */

SMEW_CHECKED smew_status job_insert(sharded_job *job, const shard_table *table, smew_error *err);
SMEW_CHECKED smew_status job_change(sharded_job *job, const shard_routed_table *target, smew_error *err);

/* The TABLE that an INSERT, UPDATE, DELETE or MERGE changes. NULL if there are several, or it is unclear. */
const smew_sql_node *job_target(const sharded_job *job);

/* Takes a definition that concerns a mapped table, and declines any other statement. */
SMEW_CHECKED smew_status sharded_define(query_statement *s, const smew_sql_statement *parsed,
                                        smew_error *err);

/* Refuses a table whose keys the shards could not keep. */
SMEW_CHECKED smew_status job_check_keys(const shard_table *table, smew_error *err);

/* Rows on their way to their shards, as VALUES lists that `frame` makes into statements. */
typedef struct row_batches {
    sharded_job *job;
    smew_status (*frame)(struct row_batches *batches, smew_sql_dialect dialect, str values, sqlbuf *sql,
                         smew_error *err);
    const void *context;
    sqlbuf lists[SHARD_MAX_BACKENDS];
    buf arrivals; /* the backend of each row that RETURNING gave, as a byte */
} row_batches;

/* The list to append one more row to. It is sent first if it is full. */
SMEW_CHECKED smew_status batches_add(row_batches *batches, unsigned backend, sqlbuf **out, smew_error *err);

/* Sends what is left unless `rc` is a failure, and frees the lists. */
SMEW_CHECKED smew_status batches_finish(row_batches *batches, smew_status rc, smew_error *err);

/* Moves the rows that an UPDATE has left on the wrong shard. `keys` has their keys, as job_value, for each
 * backend. */
SMEW_CHECKED smew_status job_move_rows(sharded_job *job, const shard_table *table,
                                       const buf keys[SHARD_MAX_BACKENDS], smew_error *err);
