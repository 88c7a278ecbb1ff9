/* loader.h: a load in progress, for the files that implement load.h. */
#pragma once
#include "store/feed.h"
#include "store/load.h"

/* What is kept when a load into a lake runs again. */
typedef struct {
    unsigned conflicts;
    bool omits_companions;
    bool only_columns; /* this attempt commits some of many new columns, and nothing else */
} load_attempts;

typedef struct loader {
    const load_request *request;
    store_changes *changes;
    load_attempts *attempts;
    store *store;
    duckdb_connection con;
    const store_rows *rows;
    const load_run *run;
    load_findings *found;
    store_table table;
    str table_sql, storage_sql; /* full names, quoted: one to read, and one to alter and fill */
    shred_plan plan;
    feed_offer offer;
    arena memory;
    str stamp;            /* as in the request */
    bool sql_needs_extra; /* values that SQL converts will go to _extra */
    bool has_tried_commit, has_met_variant_hazard, has_too_many_changes;
    buf added_files; /* local ones that smew wrote for a lake, each with a NUL after it */
} loader;

/* A TIMESTAMPTZ column whose values reach DuckDB as times in UTC. */
static inline bool loader_adds_zone(const shred_column *c) {
    return c->is_written && column_type_equal(c->type, (column_type){COLUMN_TIMESTAMP, false}) &&
           str_equal(c->foreign_type, STR("TIMESTAMP WITH TIME ZONE"));
}

/* A column whose values reach DuckDB as JSON text, to be fitted to its foreign_type in SQL. */
static inline bool loader_fits_in_sql(const shred_column *c) {
    return c->is_written && c->role == ROLE_FIELD && c->foreign_type.ptr && !loader_adds_zone(c);
}

/* Runs a query for one number, and frees *sql. */
SMEW_CHECKED smew_status loader_ask(loader *l, sqlbuf *sql, int64_t *out, smew_error *err);

/* Appends `, CASE ... END`: a member for _extra if the JSON text does not fit the column, else NULL. */
void loader_put_misfit(sqlbuf *sql, const shred_column *c, str json);
/* Appends `extra` with such members added. */
void loader_put_extra(sqlbuf *sql, str extra, str members);

/* Decides the columns whose types the plan could not: the user's own, and those newly pinned. */
SMEW_CHECKED smew_status loader_settle_types(loader *l, smew_error *err);

/* Appends a SELECT of the load's rows, or of some of them, with the written columns under their names and in
 * their final types. It may read *scratch_fd, which the caller then closes unless it is -1. */
SMEW_CHECKED smew_status loader_put_rows(const loader *l, const store_rows *rows, sqlbuf *sql,
                                         int *scratch_fd, smew_error *err);

/* These change the table's storage. */
SMEW_CHECKED smew_status loader_evolve(loader *l, smew_error *err);
SMEW_CHECKED smew_status loader_insert(loader *l, smew_error *err);
