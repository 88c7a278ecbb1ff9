/* engine.h: where a table keeps its rows. Names, types, options and rejects are the same on every engine,
 * and every table is read by its name in SQL, so an engine only writes. */
#pragma once
#include "store/rows.h"
#include "store/store.h"
#include "store/table.h"
#include "store/visits.h"

/* A table that exists, and the means to change it. */
typedef struct {
    store *store;
    duckdb_connection con;
    const load_run *run;
    store_table table;
    const struct lake_layout *layout; /* set for a series of smew's own files: see lake/table.h */
    bool is_routine;                  /* comes round again soon, so work that gains little can wait */
} table_job;

/* The rows of `$ctes DELETE FROM table AS $alias USING $others WHERE $condition`. Each is SQL that the caller
 * trusts, and `ctes` and `others` may be empty. */
typedef struct {
    str ctes, alias, others, condition;
    bool may_use_row; /* as one value, by its alias */
} row_filter;

typedef struct {
    uint64_t sealed_rows, merged_parts, new_parts;
} compaction;

struct loader;
struct sort_job;

typedef struct {
    const char *name;

    /* These four run in the connection's transaction. */
    smew_status (*write)(struct loader *l, smew_error *err); /* gives it the plan's columns, then the rows */
    smew_status (*delete_rows)(const table_job *job, const row_filter *filter, uint64_t *count,
                               smew_error *err);
    smew_status (*drop)(const table_job *job, smew_error *err);
    smew_status (*sort)(const table_job *job, struct sort_job *sorting,
                        smew_error *err); /* may keep fewer rows */

    /* Runs transactions of its own, and changes no query's result. NULL if the engine needs none. */
    smew_status (*compact)(const table_job *job, compaction *done, smew_error *err);
} table_engine;

extern const table_engine engine_duckdb;
SMEW_CHECKED smew_status engine_delete_rows(const table_job *job, const row_filter *filter, uint64_t *count,
                                            smew_error *err);
SMEW_CHECKED smew_status engine_drop_table(const table_job *job, smew_error *err);

const table_engine *engine_of(const store_table *table);

/* ENGINE_AS_STORED if there is none of that name. */
engine_kind engine_named(str name);

/* Puts a new table on the engine that is asked for, or checks that an existing one is on it. */
SMEW_CHECKED smew_status engine_choose(store_table *table, engine_kind wanted, table_partitioning by,
                                       arena *a, smew_error *err);

/* Runs a step in a transaction and a visit of its own, and again after a conflict. The step's job is this
 * one, with the table as it now stands. */
typedef smew_status (*engine_step)(const table_job *job, void *context, smew_error *err);
SMEW_CHECKED smew_status engine_transact(const table_job *job, engine_step step, void *context,
                                         smew_error *err);
