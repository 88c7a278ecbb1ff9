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
    if (loader_fits_in_sql(c))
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

smew_status loader_insert(loader *l, smew_error *err) {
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
