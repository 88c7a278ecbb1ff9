/* move.c: a change of shard key. The UPDATE has run on the old shard, which applied its defaults and checks.
 * All the rows then leave before any arrives, so that two can swap keys. */
#include "query/sharded/job.h"

enum { BATCH_KEYS = 500 };

typedef struct {
    sharded_job *job;
    const shard_table *table;
    buf taken; /* moved_rows */
} mover;

typedef struct {
    shard_rows rows;
    smew_sql_dialect dialect;
} moved_rows;

static void put_columns(const shard_table *table, smew_sql_dialect dialect, bool is_reading, sqlbuf *sql) {
    str before = STR("");
    for (const shard_column *col = table->columns; col < table->columns + table->column_count; col++) {
        if (col->is_generated) continue;
        sqlbuf_trusted(sql, before);
        job_put_column(sql, dialect, table, col);
        /* MySQL spells a FLOAT with six digits. */
        if (is_reading && dialect == SMEW_SQL_MYSQL &&
            sharded_type_of(&col->field, table->dialect).kind == DIALECT_FLOAT)
            sqlbuf_raw(sql, " + 0e0");
        before = STR(", ");
    }
}

static void put_source(const shard_table *table, smew_sql_dialect dialect, const job_value *keys,
                       size_t count, sqlbuf *sql) {
    sqlbuf_raw(sql, " FROM ");
    shard_put_name(sql, dialect, table->name);
    for (size_t i = 0; i < count; i++) {
        sqlbuf_trusted(sql, i ? STR(" OR ") : STR(" WHERE "));
        job_put_column(sql, dialect, table, table->key);
        sqlbuf_trusted(sql, keys[i].text.ptr ? STR(" = ") : STR(" IS "));
        job_put_value(sql, dialect, keys[i], false);
    }
}

static smew_status take_rows(mover *m, unsigned backend, const job_value *keys, size_t count,
                             smew_error *err) {
    sharded_job *job = m->job;
    moved_rows taken = {.dialect = job_dialect_of(job, backend)};
    shard_link *link;
    if (shard_take_to_write(job->client, backend, &link, err)) return shard_failure(err);
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT ");
    put_columns(m->table, taken.dialect, true, &sql);
    put_source(m->table, taken.dialect, keys, count, &sql);
    sqlbuf_raw(&sql, " FOR UPDATE");
    smew_status rc = link_fetch(link, &sql, &job->s->memory, &taken.rows, err);
    shard_give_back(job->client, link);
    if (rc) return rc;
    buf_write(&m->taken, &taken, sizeof taken);
    sqlbuf_raw(&sql, "DELETE");
    put_source(m->table, taken.dialect, keys, count, &sql);
    return job_write(job, backend, &sql, err);
}

static smew_status frame_rows(row_batches *batches, smew_sql_dialect dialect, str values, sqlbuf *sql,
                              smew_error *err) {
    const shard_table *table = batches->context;
    sqlbuf_raw(sql, "INSERT INTO ");
    shard_put_name(sql, dialect, table->name);
    sqlbuf_raw(sql, " (");
    put_columns(table, dialect, false, sql);
    sqlbuf_format(sql, ") $q", values);
    return buf_status(&sql->text, err);
}

static smew_status place_rows(const mover *m, const moved_rows *taken, row_batches *batches,
                              smew_error *err) {
    size_t key_place = 0;
    for (const shard_column *col = m->table->columns; col != m->table->key; col++)
        key_place += !col->is_generated;
    for (size_t r = 0; r < taken->rows.rows; r++) {
        const str *cells = shard_row(&taken->rows, r);
        unsigned backend;
        sqlbuf *list;
        if (shard_place(m->table, cells[key_place], &backend, err) ||
            batches_add(batches, backend, &list, err))
            return shard_failure(err);
        for (size_t i = 0; i < taken->rows.columns; i++) {
            job_value value = {cells[i], sharded_type_of(&taken->rows.fields[i], taken->dialect),
                               taken->dialect};
            sqlbuf_trusted(list, i ? STR(", ") : STR("("));
            job_put_value(list, job_dialect_of(m->job, backend), value, false);
        }
        sqlbuf_raw(list, ")");
    }
    return SMEW_OK;
}

smew_status job_move_rows(sharded_job *job, const shard_table *table, const buf keys[SHARD_MAX_BACKENDS],
                          smew_error *err) {
    uint64_t matched = job->matched, strays = 0, moved = 0;
    mover m = {job, .table = table};
    smew_status rc = SMEW_OK;
    for (unsigned backend = 0; backend < cluster_size(job->cluster); backend++) {
        size_t count = BUF_COUNT(keys[backend], job_value);
        for (size_t done = 0; !rc && done < count; done += BATCH_KEYS)
            rc = take_rows(&m, backend, BUF_ITEMS(keys[backend], job_value) + done,
                           count - done < BATCH_KEYS ? count - done : BATCH_KEYS, err);
        strays += count;
    }
    if (!rc) rc = buf_status(&m.taken, err);
    row_batches batches = {job, frame_rows, .context = table};
    for (size_t i = 0; !rc && i < BUF_COUNT(m.taken, moved_rows); i++) {
        rc = place_rows(&m, &BUF_ITEMS(m.taken, moved_rows)[i], &batches, err);
        moved += BUF_ITEMS(m.taken, moved_rows)[i].rows.rows;
    }
    if (!rc && moved < strays)
        rc =
            job_refuse(err, "a backend stored a new key of %.*s as another value, so its row cannot be moved",
                       STR_ARG(table->name));
    rc = batches_finish(&batches, rc, err);
    buf_free(&batches.arrivals);
    buf_free(&m.taken);
    job->matched = matched;
    return rc;
}
