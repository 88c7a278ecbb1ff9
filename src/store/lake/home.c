/* home.c: a view must name its files by absolute paths, and must go on working when the database and its lake
 * have moved, even in stock DuckDB or read-only. So it calls a macro, which chooses between three folders:
 * the one that smew put in a variable at ATTACH, the one beside the database that was opened first, and the
 * one where smew last saw the lake. Parts have random names, so a wrong choice gives an error, never other
 * rows. */
#include "store/lake/home.h"

#include "base/hash.h"
#include "store/lake/lake.h"

#define LAKE_VARIABLE "smew_lake:"

static void put_files_query(sqlbuf *sql, str columns) {
    sqlbuf_format(sql,
                  "SELECT database_name, path || '" HOME_SUFFIX
                  "'$q FROM duckdb_databases() d WHERE type = 'duckdb' "
                  "AND path ^@ '/'",
                  columns);
}

smew_status home_list(duckdb_connection con, arena *a, db_rows *out, smew_error *err) {
    sqlbuf sql = {0};
    put_files_query(&sql, STR(", NOT readonly, database_oid IN (SELECT database_oid FROM duckdb_tables() "
                              "WHERE schema_name = '_smew' AND table_name = 'parts')"));
    sqlbuf_raw(&sql, " ORDER BY database_oid");
    return db_query(con, &sql, a, out, err);
}

smew_status home_find(duckdb_connection con, str catalog, arena *a, str *root, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    put_files_query(&sql, STR(""));
    sqlbuf_format(&sql, " AND database_name = $s", catalog);
    smew_status rc = db_query(con, &sql, a, &found, err);
    if (rc) return rc;
    if (!found.rows)
        return err_set(err, SMEW_INVALID, -1,
                       "a Parquet table keeps its files beside the database's, and \"%.*s\" is not a file",
                       STR_ARG(catalog));
    *root = db_cell(&found, 0, HOME_ROOT);
    return SMEW_OK;
}

void home_put_pattern(buf *out, str root) {
    for (size_t i = 0; i < root.len; i++)
        buf_printf(out, strchr("*?[", root.ptr[i]) ? "[%c]" : "%c", root.ptr[i]);
}

/* SQL for one part's path, and for whether a query of that file can be planned. */
#define PART_IN(root) "regexp_replace(" root ", '[*?[]', '[\\0]', 'g') || '/' || part"
#define HAS_PARTS(root, parts)                                                                               \
    "false NOT IN list_transform(" parts                                                                     \
    ", lambda part: json_serialize_plan('FROM parquet_kv_metadata(''' || "                                   \
    "replace(" PART_IN(root) ", '''', '''''') || ''')') ^@ '{\"error\":false')"

/* A table function's argument cannot hold a subquery, so the first database's path is read from the default
 * of temp_directory. A macro that called another would look for it in the wrong database. */
void home_put_macros(sqlbuf *sql, str catalog, str root) {
    sqlbuf_format(sql, "CREATE OR REPLACE MACRO $i._smew.lake_home() AS $s;", catalog, root);
    sqlbuf_format(
        sql,
        "CREATE OR REPLACE MACRO $i._smew.lake_files(parts) AS list_transform(list_transform([{"
        "'home': $s, 'attached': getvariable('" LAKE_VARIABLE "' || $s)::VARCHAR, "
        "'beside': regexp_replace(current_setting('temp_directory'), '\\.tmp(-\\w+)?\\z', '" HOME_SUFFIX
        "')}], "
        "lambda lake: CASE WHEN lake['attached'] IS NULL THEN CASE WHEN lake['beside'] = lake['home'] THEN "
        "lake['home'] "
        "WHEN " HAS_PARTS(
            "lake['beside']",
            "parts[:1]") " THEN lake['beside'] ELSE lake['home'] END "
                         "WHEN lake['beside'] <> lake['home'] THEN lake['attached'] "
                         /* The first database and a copy of it are both open. */
                         "WHEN " HAS_PARTS(
                             "lake['attached']",
                             "parts") " THEN lake['attached'] ELSE lake['home'] END), "
                                      "lambda root: list_transform(parts, lambda part: " PART_IN(
                                          "root") "))[1];",
        catalog, root, root);
}

/* DuckDB's names ignore ASCII case. */
static _Atomic uint64_t *name_bit(store *s, str name, uint64_t *bit) {
    lake_desk *desk = store_lake(s);
    uint64_t hash = 0;
    for (size_t i = 0; i < name.len; i++)
        hash = hash_words(hash_seed(), hash, (uint8_t)ascii_lower(name.ptr[i]));
    *bit = UINT64_C(1) << hash % 64;
    return &desk->name_bits[hash / 64 % COUNT_OF(desk->name_bits)];
}

bool lake_may_have_table(store *s, str name) {
    uint64_t bit, word = *name_bit(s, name, &bit);
    return word & bit;
}

void lake_note_table(store *s, str name) {
    uint64_t bit;
    _Atomic uint64_t *word = name_bit(s, name, &bit);
    *word |= bit;
}

static smew_status locate(store *s, duckdb_connection con, str catalog, str root, bool is_attached, arena *a,
                          smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT $i._smew.lake_home() UNION ALL SELECT table_name FROM $i._smew.parquet_tables",
                  catalog, catalog);
    smew_status rc = db_query(con, &sql, a, &found, err);
    if (rc) return rc;
    for (size_t i = 1; i < found.rows; i++) lake_note_table(s, found.cells[i]);
    str home = found.cells[0];
    if (is_attached) {
        buf name = {0};
        buf_printf(&name, LAKE_VARIABLE "%.*s", STR_ARG(home));
        sqlbuf_format(&sql, "SET VARIABLE $i = $s", buf_str(&name), root);
        sql.text.failed |= name.failed;
        buf_free(&name);
    } else if (!str_equal(home, root)) {
        home_put_macros(&sql, catalog, root);
    }
    return sql.text.len || sql.text.failed ? db_run(con, &sql, err) : SMEW_OK;
}

smew_status lake_locate(store *s, duckdb_connection con, bool is_attaching, smew_error *err) {
    arena scratch = {0};
    db_rows homes;
    smew_status rc = home_list(con, &scratch, &homes, err);
    for (size_t i = 0; !rc && i < homes.rows; i++) {
        const str *row = &homes.cells[i * homes.columns];
        bool is_first = i == 0 && store_path(s);
        if (db_true(row[HOME_HAS_PARTS]) && is_first != is_attaching)
            rc = locate(s, con, row[HOME_CATALOG], row[HOME_ROOT], is_attaching, &scratch, err);
    }
    arena_free(&scratch);
    return rc;
}
