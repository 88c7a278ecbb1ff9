/* catalog_journal.c: _smew.journal, which makes async loads exactly once. See ingest/journal.h. */
#include "store/catalog.h"

/* A table's name is the same in any ASCII case, and only in that. */
static void put_target(sqlbuf *sql, const store_name *name) {
    buf folded = {0};
    for (size_t i = 0; i < name->name.len; i++) buf_put(&folded, ascii_lower(name->name.ptr[i]));
    sqlbuf_format(sql, "[$s, $s]", name->schema, buf_str(&folded));
    sql->text.failed |= folded.failed;
    buf_free(&folded);
}

smew_status catalog_read_journal(duckdb_connection con, const store_name *name, uint64_t *out,
                                 smew_error *err) {
    sqlbuf sql = {0};
    int64_t number;
    sqlbuf_raw(&sql, "SELECT count(*) FROM duckdb_tables() WHERE database_name = current_database() "
                     "AND schema_name = '_smew' AND table_name = 'journal'");
    smew_status rc = db_number(con, &sql, &number, err);
    if (!rc && number) {
        sqlbuf_raw(&sql, "SELECT max(last_stored) FROM _smew.journal");
        if (name) sqlbuf_raw(&sql, " WHERE target = ");
        if (name) put_target(&sql, name);
        rc = db_number(con, &sql, &number, err);
    }
    *out = (uint64_t)number;
    return rc;
}

smew_status catalog_write_journal(duckdb_connection con, const store_name *name, uint64_t sequence,
                                  smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "MERGE INTO $i._smew.journal USING (SELECT ", name->catalog);
    put_target(&sql, name);
    sqlbuf_format(
        &sql,
        " AS target, $d AS last_stored) USING (target) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
        (int64_t)sequence);
    return db_run(con, &sql, err);
}
