/* copies.c: EXPORT DATABASE and COPY FROM DATABASE. DuckDB would copy a Parquet table's view and not its
 * parts, and the copy would look whole for as long as the original's files stayed. */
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

/* EXPORT DATABASE [name TO] 'folder', or COPY FROM DATABASE name TO other */
smew_status copies_check(query_statement *s, smew_error *err) {
    smew_sql_lexer lexer = query_lex(str_of(s->head.verb.text + s->head.verb.length));
    if (s->head.kind == SMEW_SQL_COPY && !smew_sql_token_is(smew_sql_next_token(&lexer), "FROM"))
        return SMEW_OK;
    if (!smew_sql_token_is(smew_sql_next_token(&lexer), "DATABASE")) return SMEW_OK;
    smew_sql_token name = smew_sql_next_token(&lexer);
    bool is_named = smew_sql_token_is(smew_sql_next_token(&lexer), "TO");
    return refuse_parquet_tables(s, is_named ? query_unquote(s, name) : STR(""), err);
}
