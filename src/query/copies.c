/* copies.c: copies that would lose data. For EXPORT DATABASE and COPY FROM DATABASE, DuckDB would copy a
 * Parquet table's view and not its parts, and the copy would look whole for as long as the original's files
 * stayed. COPY TO would write over a database. */
#include "ingest/destination.h"
#include "query/statement.h"
#include "store/table.h"

/* An empty name is the current database. */
static smew_status refuse_parquet_tables(query_statement *s, str database, smew_error *err) {
    sqlbuf sql = {0};
    int64_t count;
    sqlbuf_format(&sql,
                  "SELECT count(*) FROM duckdb_tables() WHERE schema_name = '_smew' AND table_name ^@ "
                  "'" TABLE_STAGING_PREFIX "' "
                  "AND lower(database_name) = lower(coalesce(nullif($s, ''), current_database()))",
                  database);
    smew_status rc = db_number(s->con, &sql, &count, err);
    if (rc || !count) return rc;
    err_fill(err, SMEW_INVALID, -1, "the database has a Parquet table, whose rows this would leave out");
    err_hint(err, "Copy the database file together with its .lake folder, or write each table out with "
                  "\"smew export\".");
    return SMEW_INVALID;
}

/* COPY table TO 'file', or COPY (query) TO 'file' */
static smew_status check_target(query_statement *s, smew_sql_lexer lexer, smew_error *err) {
    for (int depth = 0;;) {
        smew_sql_token token = smew_sql_next_token(&lexer);
        if (token.kind == SMEW_SQL_TOKEN_END || (!depth && smew_sql_token_is(token, "FROM"))) return SMEW_OK;
        if (!depth && smew_sql_token_is(token, "TO")) break;
        depth += smew_sql_token_is(token, "(") - smew_sql_token_is(token, ")");
    }
    buf path = {0};
    buf_append(&path, query_unquote(s, smew_sql_next_token(&lexer)));
    while (smew_sql_token_is(smew_sql_next_token(&lexer), ".")) /* a name needs no quotes */
        buf_printf(&path, ".%s", query_unquote(s, smew_sql_next_token(&lexer)).ptr);
    sqlbuf sql = {0};
    db_rows held;
    sqlbuf_raw(&sql, "SELECT path FROM duckdb_databases() WHERE path IS NOT NULL");
    smew_status rc = db_query(s->con, &sql, &s->memory, &held, err);
    if (!rc) rc = destination_refuse_database(buf_cstr(&path), held.cells, held.rows, err);
    if (!rc) rc = buf_status(&path, err);
    buf_free(&path);
    return rc;
}

/* EXPORT DATABASE [name TO] 'folder', or COPY FROM DATABASE name TO other */
smew_status copies_check(query_statement *s, smew_error *err) {
    smew_sql_lexer lexer = query_lex(str_of(s->head.verb.text + s->head.verb.length));
    smew_sql_lexer after_verb = lexer;
    if (s->head.kind == SMEW_SQL_COPY && !smew_sql_token_is(smew_sql_next_token(&lexer), "FROM"))
        return check_target(s, after_verb, err);
    if (!smew_sql_token_is(smew_sql_next_token(&lexer), "DATABASE")) return SMEW_OK;
    smew_sql_token name = smew_sql_next_token(&lexer);
    bool is_named = smew_sql_token_is(smew_sql_next_token(&lexer), "TO");
    return refuse_parquet_tables(s, is_named ? query_unquote(s, name) : STR(""), err);
}
