/* sort.c: _smew.sorts holds a hash of the key's values in the order that the last sort left them. If the
 * table still starts with those values, they need no sorting, whoever has written to it since. */
#include "store/sort.h"

#include "store/catalog.h"
#include "store/watch.h"

typedef struct {
    int64_t rows;
    str hash;
} fingerprint;

/* The table's rows, and the hash of the first `count`. DuckDB's hash of several values is linear, so it is
 * hashed again. */
static smew_status take_fingerprint(const table_job *job, str key, int64_t count, arena *a, fingerprint *out,
                                    smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT count(*), coalesce(sum(hash(hash(place, value))) FILTER (place <= $d), 0)::VARCHAR "
                  "FROM (SELECT row_number() OVER (), hash($q) FROM $q) AS numbered(place, value)",
                  count, key, table_quote_name(&job->table.name, a));
    smew_status rc = db_query(job->con, &sql, a, &found, err);
    if (!rc) *out = (fingerprint){db_int(found.cells[0]), found.cells[1]};
    return rc;
}

static smew_status read_last_sort(const table_job *job, str key, arena *a, fingerprint *out,
                                  smew_error *err) {
    const store_name *name = &job->table.name;
    smew_status rc = job->table.has_own_schema ? SMEW_OK : catalog_create(job->con, name, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "CREATE TABLE IF NOT EXISTS $i._smew.sorts (schema_name VARCHAR, table_name VARCHAR, "
                  "order_by VARCHAR, "
                  "rows BIGINT, hash VARCHAR); SELECT rows, hash FROM $i._smew.sorts",
                  name->catalog, name->catalog);
    table_put_key(&sql, name);
    sqlbuf_format(&sql, " AND order_by = $s", key);
    rc = db_query(job->con, &sql, a, &found, err);
    *out = !rc && found.rows ? (fingerprint){db_int(found.cells[0]), found.cells[1]} : (fingerprint){0};
    return rc;
}

static smew_status note_sort(const table_job *job, const sort_job *sorting, arena *a, smew_error *err) {
    const store_name *name = &job->table.name;
    fingerprint now;
    smew_status rc = take_fingerprint(job, sorting->key, sorting->rows, a, &now, err);
    if (rc) return rc;
    if (now.rows != sorting->rows)
        return err_set(err, SMEW_INTERNAL, -1, "sorting \"%s\" would have changed its number of rows",
                       name->name.ptr);
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "DELETE FROM $i._smew.sorts", name->catalog);
    table_put_key(&sql, name);
    sqlbuf_format(&sql, "; INSERT INTO $i._smew.sorts VALUES ($s, $s, $s, $d, $s)", name->catalog,
                  name->schema, name->name, sorting->key, now.rows, now.hash);
    return db_run(job->con, &sql, err);
}

smew_status sort_table(const table_job *job, sort_job *sorting, smew_error *err) {
    arena scratch = {0};
    fingerprint last, now;
    smew_status rc = read_last_sort(job, sorting->key, &scratch, &last, err);
    if (!rc) rc = take_fingerprint(job, sorting->key, last.rows, &scratch, &now, err);
    if (!rc) {
        sorting->rows = now.rows;
        sorting->kept_rows =
            last.rows > 0 && last.rows <= now.rows && str_equal(last.hash, now.hash) ? last.rows : 0;
    }
    if (!rc && sorting->kept_rows < sorting->rows) {
        rc = engine_of(&job->table)->sort(job, sorting, err);
        if (!rc) rc = note_sort(job, sorting, &scratch, err);
    }
    arena_free(&scratch);
    return rc;
}

static smew_status claim_rows(const table_job *job, const sort_job *sorting, smew_error *err) {
    const store_name *name = &job->table.name;
    sqlbuf sql = {0};
    int64_t triggers;
    sqlbuf_format(&sql, "SELECT count(*) FROM duckdb_triggers() WHERE database_name = $s", name->catalog);
    smew_status rc = db_number(job->con, &sql, &triggers, err);
    if (!rc && triggers)
        return err_set(err, SMEW_INVALID, -1, "\"%s\" cannot be sorted, because its database has triggers",
                       name->name.ptr);
    if (rc || watch_claim(store_watch(job->store), job->con, WATCH_MOVE, name->name, sorting->since))
        return rc;
    err_fill(err, SMEW_BUSY, -1, "\"%s\" cannot be sorted while another connection may be updating it",
             name->name.ptr);
    err_hint(err, "Try again when that one has finished.");
    return SMEW_BUSY;
}

/* *names are those that take a value, which a generated column does not. */
static smew_status read_columns(const table_job *job, arena *a, sqlbuf *names, bool *hides_rowid,
                                smew_error *err) {
    const store_name *name = &job->table.name;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT column_name, is_generated FROM duckdb_columns()");
    table_put_key(&sql, name);
    sqlbuf_format(&sql, " AND database_name = $s", name->catalog);
    smew_status rc = db_query(job->con, &sql, a, &found, err);
    for (size_t i = 0; !rc && i < found.rows; i++) {
        *hides_rowid |= str_equal_fold(db_cell(&found, i, 0), STR("rowid"));
        if (!db_true(db_cell(&found, i, 1)))
            sqlbuf_format(names, "$q$i", names->text.len ? STR(", ") : STR(""), db_cell(&found, i, 0));
    }
    return rc;
}

/* The condition for the rows that move. Their copies get later row ids, and so do not meet it. */
static smew_status put_moved(const table_job *job, const sort_job *sorting, str table, arena *a, sqlbuf *out,
                             smew_error *err) {
    sqlbuf sql = {0};
    db_rows ids;
    sqlbuf_format(&sql, "SELECT min(id), max(id) FROM (SELECT rowid AS id FROM $q", table);
    if (sorting->kept_rows) sqlbuf_format(&sql, " QUALIFY row_number() OVER () > $d", sorting->kept_rows);
    sqlbuf_raw(&sql, ")");
    smew_status rc = db_query(job->con, &sql, a, &ids, err);
    if (!rc) sqlbuf_format(out, " WHERE rowid BETWEEN $d AND $d", db_int(ids.cells[0]), db_int(ids.cells[1]));
    return rc;
}

/* The rows are deleted and inserted again, so the table itself stays, with all that belongs to it, and so do
 * rows that others append meanwhile. Under a unique key the old rows must go first, which takes a copy. */
smew_status sort_in_place(const table_job *job, sort_job *sorting, smew_error *err) {
    arena scratch = {0};
    sqlbuf names = {0}, moved = {0}, sql = {0};
    bool hides_rowid = false;
    str table = table_quote_name(&job->table.name, &scratch),
        copy = STR("temp.main.\"smew rows being sorted\"");
    smew_status rc = claim_rows(job, sorting, err);
    if (!rc) rc = read_columns(job, &scratch, &names, &hides_rowid, err);
    if (hides_rowid) sorting->kept_rows = 0;
    if (!rc && !hides_rowid) rc = put_moved(job, sorting, table, &scratch, &moved, err);
    str list = sqlbuf_part(&sql, &names), where = sqlbuf_part(&sql, &moved);
    if (job->table.has_rules || hides_rowid)
        sqlbuf_format(&sql,
                      "CREATE TEMP TABLE $q AS FROM $q$q; DELETE FROM $q$q; "
                      "INSERT INTO $q ($q) SELECT $q FROM $q ORDER BY $q, $q; DROP TABLE $q",
                      copy, table, where, table, where, table, list, list, copy, sorting->key,
                      hides_rowid ? STR("row_number() OVER ()") : STR("rowid"), copy);
    else
        sqlbuf_format(&sql, "INSERT INTO $q FROM $q$q ORDER BY $q, rowid; DELETE FROM $q$q", table, table,
                      where, sorting->key, table, where);
    if (!rc) rc = db_run(job->con, &sql, err);
    if (rc == SMEW_INVALID && strstr(err->message, "foreign key"))
        err_hint(err, "DuckDB cannot move rows that a foreign key refers to, so the table is as it was.");
    sqlbuf_free(&sql);
    sqlbuf_free(&names);
    sqlbuf_free(&moved);
    arena_free(&scratch);
    return rc;
}
