#include "store/transforms.h"

#include "store/catalog.h"

typedef struct {
    str catalog;
    bool has_own_schema, has_table, is_lake;
} transforms_home;

/* Asks the catalog, because a query that failed for want of the table would abort the transaction. */
static smew_status find_home(duckdb_connection con, arena *a, transforms_home *out, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql,
               "SELECT d.database_name, count(table_name) > 0, bool_or(table_name = 'transforms'), "
               "d.type = 'ducklake' "
               "FROM (FROM duckdb_databases() WHERE NOT internal ORDER BY database_oid LIMIT 1) d "
               "LEFT JOIN duckdb_tables() t ON t.database_oid = d.database_oid AND schema_name = '_smew' "
               "GROUP BY ALL");
    smew_status rc = db_query(con, &sql, a, &found, err);
    if (rc) return rc;
    if (!found.rows) return err_set(err, SMEW_INVALID, -1, "there is no database to keep transforms in");
    *out = (transforms_home){db_cell(&found, 0, 0), db_true(db_cell(&found, 0, 1)),
                             db_true(db_cell(&found, 0, 2)), db_true(db_cell(&found, 0, 3))};
    return SMEW_OK;
}

smew_status transforms_read(duckdb_connection con, arena *a, db_rows *out, smew_error *err) {
    *out = (db_rows){0};
    transforms_home home;
    smew_status rc = find_home(con, a, &home, err);
    if (rc || !home.has_table) return rc;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT name::VARCHAR, explode::VARCHAR FROM $i._smew.transforms ORDER BY 1",
                  home.catalog);
    return db_query(con, &sql, a, out, err);
}

smew_status transforms_write(duckdb_connection con, str name, str explode, smew_error *err) {
    arena scratch = {0};
    transforms_home home;
    smew_status rc = find_home(con, &scratch, &home, err);
    if (!rc && !home.has_own_schema) rc = catalog_create(con, &(store_name){.catalog = home.catalog}, err);
    if (!rc) {
        sqlbuf sql = {0};
        if (!home.has_table)
            sqlbuf_format(&sql,
                          "CREATE TABLE $i._smew.transforms (name VARCHAR $q, explode VARCHAR NOT NULL);",
                          home.catalog, home.is_lake ? STR("") : STR("PRIMARY KEY")); /* a lake has no keys */
        if (home.is_lake)
            sqlbuf_format(&sql, "DELETE FROM $i._smew.transforms WHERE name = $s;", home.catalog, name);
        sqlbuf_format(&sql, "INSERT $q INTO $i._smew.transforms VALUES ($s, $s)",
                      home.is_lake ? STR("") : STR("OR REPLACE"), home.catalog, name, explode);
        rc = db_run(con, &sql, err);
    }
    arena_free(&scratch);
    return rc;
}
