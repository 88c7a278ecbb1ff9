#include "cli/catalog.h"

#include "base/suggest.h"
#include "smew_sql.h"
#include "store/table.h"

enum { WITH_SCHEMA = 1, WITH_DATABASE = 2, SPELLING_COUNT = 4 };

static str spell_name(const catalog_table *table, unsigned qualifiers, buf *out) {
    out->len = 0;
    if (qualifiers & WITH_DATABASE) buf_printf(out, "%s.", table->database.ptr);
    if (qualifiers & WITH_SCHEMA) buf_printf(out, "%s.", table->schema.ptr);
    buf_append(out, table->name);
    return buf_str(out);
}

static void mark_parquet_tables(catalog *c, arena *a) {
    for (catalog_table *view = c->tables; view < c->tables + c->count; view++) {
        if (!view->is_view) continue;
        store_table parquet = {.name = {view->database, view->schema, view->name}};
        table_use_parquet(&parquet, a);
        for (const catalog_table *t = c->tables; t < c->tables + c->count; t++)
            view->is_parquet |= t->is_smews && str_equal(t->database, view->database) &&
                                str_equal(t->name, parquet.storage.name);
    }
}

smew_status catalog_read(cli_database *db, arena *a, catalog *out, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    smew_status rc = database_read(db, err);
    if (rc) return rc;
    sqlbuf_raw(&sql, "SELECT database_name, schema_name, name,"
                     "  database_name NOT IN ('temp', current_database()) AS needs_database,"
                     "  needs_database OR (database_name <> 'temp' AND schema_name <> current_schema())"
                     "    AS needs_schema, is_view, column_count "
                     "FROM (SELECT database_name, schema_name, table_name AS name, false AS is_view,"
                     "        column_count FROM duckdb_tables() WHERE NOT internal"
                     "      UNION ALL SELECT database_name, schema_name, view_name, true, column_count"
                     "        FROM duckdb_views() WHERE NOT internal) "
                     "ORDER BY database_name <> 'temp', needs_database, needs_schema, 1, 2, lower(name)");
    rc = query_fetch(db->session, &sql, a, &found, err);
    if (rc) return rc;
    *out = (catalog){arena_alloc(a, found.rows, sizeof *out->tables), found.rows};
    buf label = {0};
    for (size_t i = 0; out->tables && i < found.rows; i++) {
        catalog_table *table = &out->tables[i];
        *table = (catalog_table){.database = db_cell(&found, i, 0),
                                 .schema = db_cell(&found, i, 1),
                                 .name = db_cell(&found, i, 2),
                                 .needs_database = db_true(db_cell(&found, i, 3)),
                                 .needs_schema = db_true(db_cell(&found, i, 4)),
                                 .is_view = db_true(db_cell(&found, i, 5)),
                                 .is_smews = str_equal(db_cell(&found, i, 1), STR("_smew")),
                                 .column_count = db_int(db_cell(&found, i, 6))};
        unsigned qualifiers = table->needs_database * WITH_DATABASE + table->needs_schema * WITH_SCHEMA;
        table->label = arena_copy(a, spell_name(table, qualifiers, &label));
    }
    if (out->tables) mark_parquet_tables(out, a);
    rc = a->failed ? err_no_memory(err) : buf_status(&label, err);
    buf_free(&label);
    return rc;
}

/* A label wins over any other spelling, so that each name that `describe` lists finds its own table. */
static const catalog_table *find_plain(const catalog *c, str name) {
    for (size_t i = 0; i < c->count; i++)
        if (str_equal_fold(name, c->tables[i].label)) return &c->tables[i];
    const catalog_table *found = NULL;
    buf spelling = {0};
    for (size_t i = 0; !found && i < c->count; i++)
        for (unsigned qualifiers = 1; qualifiers < SPELLING_COUNT; qualifiers++)
            if (str_equal_fold(name, spell_name(&c->tables[i], qualifiers, &spelling))) found = &c->tables[i];
    buf_free(&spelling);
    return found;
}

/* "my schema"."my table" becomes my schema.my table. */
static str without_quotes(str name, arena *a) {
    char *plain = arena_raw(a, name.len, 1);
    size_t len = 0;
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, name.ptr, name.len);
    for (smew_sql_token token; plain && (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        len += smew_sql_unquote(SMEW_SQL_DUCKDB, token.text, token.length, plain + len);
    return (str){plain, len};
}

smew_status catalog_find(const catalog *c, str name, arena *a, const catalog_table **out, smew_error *err) {
    *out = find_plain(c, name);
    if (!*out && memchr(name.ptr, '"', name.len)) *out = find_plain(c, without_quotes(name, a));
    if (*out) return SMEW_OK;

    suggestion near = {.typed = name};
    for (size_t i = 0; i < c->count; i++) {
        const char *before = near.best.ptr;
        suggest_consider(&near, c->tables[i].label);
        suggest_consider(&near, c->tables[i].name);
        if (near.best.ptr != before) near.best = c->tables[i].label;
    }
    err_fill(err, SMEW_INVALID, -1, "there is no table \"%.*s\"", STR_ARG(name));
    if (near.best.ptr)
        err_hint(err, "Did you mean \"%.*s\"?", STR_ARG(near.best));
    else
        err_hint(err, "\"smew describe\" lists the tables.");
    return SMEW_INVALID;
}

void catalog_put_name(sqlbuf *sql, const catalog_table *table) {
    sqlbuf_format(sql, "$i.$i.$i", table->database, table->schema, table->name);
}

smew_status catalog_columns(cli_database *db, const catalog_table *table, arena *a, db_rows *out,
                            smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT column_name, column_type FROM (DESCRIBE ");
    catalog_put_name(&sql, table);
    sqlbuf_raw(&sql, ")");
    return query_fetch(db->session, &sql, a, out, err);
}
