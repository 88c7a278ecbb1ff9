/* insert.c: fills the evolved table, with one INSERT. */
#include <unistd.h>

#include "base/file.h"
#include "store/encode.h"
#include "store/loader.h"
#include "store/retype.h"

/* DuckDB pays for every column of every chunk, so many small batches are better merged on the way. */
enum { MOST_BATCHES_FROM_MEMORY = 256 };

enum { MANY_CELLS = 10000000 };

static const shred_column *presence_of(const shred_plan *plan, const shred_column *subject) {
    for (size_t i = subject->index; i < plan_written_count(plan); i++)
        if (plan_written(plan, i)->subject == subject) return plan_written(plan, i);
    return NULL;
}

/* A record that lacks the field gets the column's default. One that says null gets NULL. */
static void put_field(sqlbuf *sql, const loader *l, const shred_column *c, str source) {
    const catalog_column *facts = c->owner;
    const shred_column *presence = facts && facts->default_sql.ptr ? presence_of(&l->plan, c) : NULL;
    if (presence)
        sqlbuf_format(sql, "CASE WHEN NOT c$d THEN ($q)::$q ELSE ", (int64_t)presence->index,
                      facts->default_sql, plan_type_name(c));
    if (l->stamp.len && str_equal_fold(c->name, l->stamp))
        sqlbuf_raw(sql, "get_current_timestamp()");
    else if (loader_adds_zone(c))
        sqlbuf_format(sql, "make_timestamptz(epoch_us($q))", source);
    else if (loader_fits_in_sql(c))
        retype_put_fitted(sql, source, c->foreign_type, c->is_pinned ? FIT_ROUNDS : FIT_AS_IS);
    else
        sqlbuf_trusted(sql, source);
    if (presence) sqlbuf_raw(sql, " END");
}

static void put_select(sqlbuf *sql, const loader *l) {
    sqlbuf source = {0}, misfits = {0};
    sqlbuf_raw(sql, "SELECT ");
    for (size_t i = 0; i < plan_written_count(&l->plan); i++) {
        const shred_column *c = plan_written(&l->plan, i);
        if (c->role == ROLE_PRESENCE) continue;
        source.text.len = 0;
        sqlbuf_format(&source, "c$d", (int64_t)i);
        if (loader_fits_in_sql(c) && c->misfits) loader_put_misfit(&misfits, c, sqlbuf_part(sql, &source));
        if (c->role == ROLE_EXTRA && misfits.text.len) /* it is written last */
            loader_put_extra(sql, sqlbuf_part(sql, &source), sqlbuf_part(sql, &misfits));
        else
            put_field(sql, l, c, sqlbuf_part(sql, &source));
        sqlbuf_format(sql, " AS $i, ", c->name);
    }
    sqlbuf_raw(sql, "FROM ");
    sqlbuf_free(&source);
    sqlbuf_free(&misfits);
}

/* Rows with no field at all: every column takes its default. */
static void put_empty_rows(sqlbuf *sql, const loader *l, const store_rows *rows) {
    size_t i = 0;
    while (plan_column(&l->plan, i)->role == ROLE_RESERVED || plan_column(&l->plan, i)->is_dropped) i++;
    const shred_column *c = plan_column(&l->plan, i);
    const catalog_column *facts = c->owner;
    sqlbuf_format(sql, "SELECT $q AS $i FROM range($d)",
                  facts && facts->default_sql.ptr ? facts->default_sql : STR("NULL"), c->name,
                  (int64_t)rows->count);
}

/* DuckDB keeps order on several threads only for its own readers, so a large load goes by way of a Parquet
 * file with no name. Its groups match the table's, or the next checkpoint would rewrite them all. */
smew_status loader_put_rows(const loader *l, const store_rows *rows, sqlbuf *sql, int *scratch_fd,
                            smew_error *err) {
    *scratch_fd = -1;
    if (!plan_written_count(&l->plan)) {
        put_empty_rows(sql, l, rows);
        return SMEW_OK;
    }
    put_select(sql, l);
    if (rows == l->offer.rows && rows->count <= STORE_ROW_GROUP_ROWS &&
        rows_batch_count(rows) <= MOST_BATCHES_FROM_MEMORY) {
        feed_put_call(sql, &l->offer);
        return SMEW_OK;
    }
    uint64_t size;
    smew_status rc = file_open_scratch(rows->spool.folder, scratch_fd, err);
    sqlbuf_format(sql, "read_parquet('/proc/self/fd/$d')", (int64_t)*scratch_fd);
    return rc ? rc : store_encode(rows, &l->plan, true, *scratch_fd, l->run, &size, err);
}

/* DuckDB pays for each cell of a sparse table, partly to try bit-packing on columns where run lengths
 * always win, and to hold several row groups that are mostly NULL. These settings hold for the whole
 * database, and change only speed. */
static void put_tuning_for_sparse_rows(sqlbuf *sql, const loader *l) {
    uint64_t cells = l->rows->count * plan_written_count(&l->plan);
    if (l->run->is_alone && cells > MANY_CELLS && l->plan.fields.value_count < cells / 10)
        sqlbuf_raw(sql,
                   "SET disabled_compression_methods = 'bitpacking'; SET write_buffer_row_group_count = 1;");
}

/* Parsing and planning an INSERT costs a small load more than its rows do. The appender holds all its
 * rows in memory, and computes nothing. */
static bool can_append(const loader *l) {
    size_t count = plan_written_count(&l->plan);
    for (size_t i = 0; i < count; i++)
        if (plan_written(&l->plan, i)->role == ROLE_PRESENCE || plan_written(&l->plan, i)->foreign_type.ptr)
            return false;
    return count && l->rows->count * count <= MANY_CELLS / 4 && l->rows->count <= STORE_ROW_GROUP_ROWS &&
           !l->rows->spool.has_file;
}

static smew_status append(loader *l, smew_error *err) {
    const store_name *name = &l->table.storage;
    duckdb_appender appender;
    smew_status rc =
        db_open_appender(l->con, name->catalog.ptr, name->schema.ptr, name->name.ptr, &appender, err);
    /* Naming a column costs as much as listing them all, so none is named if the load has every one. */
    bool has_all = plan_written_count(&l->plan) == plan_column_count(&l->plan);
    for (size_t i = 0; has_all && i < plan_column_count(&l->plan); i++)
        has_all = plan_written(&l->plan, i) == plan_column(&l->plan, i);
    for (size_t i = 0; i < plan_written_count(&l->plan) && !has_all && !rc; i++) {
        const char *column_name = arena_copy(&l->memory, plan_written(&l->plan, i)->name).ptr;
        if (!column_name)
            rc = err_no_memory(err);
        else if (duckdb_appender_add_column(appender, column_name))
            rc = db_appender_failure(appender, err);
    }
    if (!rc) rc = feed_append(&l->offer, appender, err);
    return db_close_appender(appender, rc, err);
}

smew_status loader_insert(loader *l, smew_error *err) {
    if (can_append(l)) return append(l, err);
    sqlbuf sql = {0};
    int fd;
    put_tuning_for_sparse_rows(&sql, l);
    sqlbuf_format(&sql, "INSERT INTO $q BY NAME ", l->storage_sql);
    smew_status rc = loader_put_rows(l, l->rows, &sql, &fd, err);
    if (!rc) rc = db_run(l->con, &sql, err);
    sqlbuf_free(&sql);
    if (fd >= 0) close(fd);
    return rc;
}
