/* new_keys.c: a row's key has to be known before the row is sent. So a backend computes the key's default
 * ahead, and converts a value that only it can read, and the row then gives the result. */
#include "query/sharded/job.h"

enum { MOST_AHEAD = 256 };

smew_status keys_refuse_missing(const shard_table *table, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "a row for %.*s must give its shard key, %.*s", STR_ARG(table->name),
             STR_ARG(table->key->name));
    if (table->key->default_sql.len)
        err_hint(err, "For its default, list the columns that the row does give.");
    return SMEW_INVALID;
}

/* Frees *sql. */
static smew_status ask(key_maker *maker, sqlbuf *sql, shard_rows *out, smew_error *err) {
    const shard_table *table = maker->table;
    shard_client *client = maker->job->client;
    shard_link *link;
    smew_status rc = shard_take_any(
        client, cluster_speaking(maker->job->cluster, table->map->backends, table->dialect), &link, err);
    if (rc) return sqlbuf_free(sql), rc;
    arena_reset(&maker->memory);
    maker->defaults.rows = maker->taken = 0;
    rc = link_fetch(link, sql, &maker->memory, out, err);
    shard_give_back(client, link);
    return rc || out->rows ? rc : err_set(err, SMEW_IO, -1, "a backend gave no value for a shard key");
}

static job_value value_at(const key_maker *maker, const shard_rows *rows, size_t row) {
    smew_sql_dialect dialect = maker->table->dialect;
    return (job_value){shard_row(rows, row)[0], sharded_type_of(rows->fields, dialect), dialect};
}

smew_status keys_take_default(key_maker *maker, job_value *out, smew_error *err) {
    const shard_column *key = maker->table->key;
    *out = (job_value){0};
    /* A trigger might fill in what is left NULL. */
    if (!key->default_sql.len || str_equal(key->default_sql, STR("NULL")))
        return key->is_nullable && !maker->table->has_dependents ? SMEW_OK
                                                                 : keys_refuse_missing(maker->table, err);
    if (maker->taken == maker->defaults.rows) {
        size_t count = maker->taken < MOST_AHEAD ? 2 * maker->taken + 1 : MOST_AHEAD;
        sqlbuf sql = {0};
        for (size_t i = 0; i < count; i++)
            sqlbuf_format(&sql, "$qSELECT $q", i ? STR(" UNION ALL ") : STR(""), key->default_sql);
        if (ask(maker, &sql, &maker->defaults, err)) return shard_failure(err);
    }
    *out = value_at(maker, &maker->defaults, maker->taken++);
    return SMEW_OK;
}

/* MySQL's CAST does not convert as its INSERT does. */
smew_status keys_place_new(key_maker *maker, job_value *key, unsigned *backend, smew_error *err) {
    const shard_table *table = maker->table;
    smew_status rc = shard_place(table, key->text, backend, err);
    if (rc != SMEW_INVALID || table->dialect != SMEW_SQL_POSTGRESQL) return rc;
    sqlbuf sql = {0};
    shard_rows converted;
    sqlbuf_raw(&sql, "SELECT CAST(");
    job_put_value(&sql, table->dialect, *key, true);
    sqlbuf_format(&sql, " AS $q)", table->key->type);
    if (ask(maker, &sql, &converted, err)) return shard_failure(err);
    *key = value_at(maker, &converted, 0);
    return shard_place(table, key->text, backend, err);
}
