/* attach.c: ATTACH, and what a script for RawDuck's extension starts with. Any attached file can take loads,
 * so 'rawduck:file' is an ordinary DuckDB file, and every file gets the check of its format. */
#include "query/statement.h"
#include "store/lake/lake.h"

static bool is_own_name(str name) {
    return str_equal_fold(name, STR("rawduck")) || str_equal_fold(name, STR("smew"));
}

static smew_status drop_prefix(query_statement *s, smew_error *err) {
    str path = query_unquote(s, s->head.name);
    bool has_prefix;
    if (!is_own_name(str_take_until(&path, ':', &has_prefix)) || !has_prefix) return SMEW_OK;
    if (str_starts_with(path, STR("quack:")))
        return err_set(err, SMEW_INVALID, -1,
                       "smew attaches files, and cannot reach a remote DuckDB through Quack");
    /* With no type named, DuckDB takes events.json for a view of that file, whose writes vanish. */
    buf typed = {0};
    buf_append(&typed, STR("duckdb:"));
    buf_append(&typed, path);
    sqlbuf sql = {.text.failed = typed.failed};
    sqlbuf_format(&sql, "$q$s$q", query_text_before(s, s->head.name), buf_str(&typed),
                  query_text_after(s, s->head.name));
    buf_free(&typed);
    return query_rewrite(s, &sql, err);
}

static smew_status replace_type(query_statement *s, smew_error *err) {
    smew_sql_lexer lexer = query_lex(s->text);
    for (smew_sql_token before = {0}, token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         before = token) {
        if (!smew_sql_token_is(before, "TYPE") || !is_own_name(query_unquote(s, token))) continue;
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "$qduckdb$q", query_text_before(s, token), query_text_after(s, token));
        return query_rewrite(s, &sql, err);
    }
    return SMEW_OK;
}

static smew_status check_formats(query_statement *s, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(
        &sql,
        "SELECT database_name, coalesce(path, database_name) FROM duckdb_databases() JOIN duckdb_tables() "
        "USING (database_name) WHERE schema_name = '_smew' AND table_name = 'format'");
    smew_status rc = db_query(s->con, &sql, &s->memory, &found, err);
    for (size_t i = 0; !rc && i < found.rows; i++)
        rc = store_check_format(s->con, db_cell(&found, i, 0), db_cell(&found, i, 1).ptr, err);
    return rc;
}

/* A rollback detaches, so a file that fails the check does not stay. */
smew_status attach_database(query_statement *s, smew_error *err) {
    smew_status rc = drop_prefix(s, err);
    if (!rc) rc = replace_type(s, err);
    if (!rc) rc = query_begin(s, err);
    if (!rc) rc = query_give_text(s, err);
    if (!rc) rc = check_formats(s, err);
    return rc ? rc : lake_locate(s->store, s->con, true, err);
}

/* INSTALL rawduck and LOAD rawduck have nothing left to do. */
smew_status attach_extension(query_statement *s, smew_error *err) {
    return is_own_name(query_unquote(s, s->head.name)) ? query_give_nothing(s, err) : SMEW_OK;
}
