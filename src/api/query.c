/* query.c: statements and their parameters. */
#include <stdlib.h>

#include "api/api.h"
#include "query/statement.h"

static smew_status run(smew_connection *con, str sql, smew_result **out, smew_error *err) {
    query_result *result = NULL;
    smew_status rc = api_claim(con, err);
    if (!rc) rc = query_run(con->session, sql, &result, err);
    if (!rc && out) return api_wrap_result(con, result, out, err);
    while (!rc && result->column_count && !(rc = query_result_skip(result, err)) && result->rows) continue;
    query_result_free(result);
    return rc;
}

smew_status smew_query(smew_connection *con, const char *sql, smew_result **out, smew_error *err) {
    if (out) *out = NULL;
    return run(con, str_of(sql), out, err);
}

/* The values go into the text, so that they also reach the calls that the session runs itself. */
static smew_status put_values(sqlbuf *sql, str text, const char *const *values, size_t count,
                              smew_error *err) {
    smew_sql_lexer lexer = query_lex(text);
    const char *copied = text.ptr;
    size_t highest = 0;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.kind != SMEW_SQL_TOKEN_PARAMETER) continue;
        size_t number = token.length == 1 ? highest + 1 : strtoul(token.text + 1, NULL, 10);
        if (number == 0 || number > count)
            return err_set(err, SMEW_INVALID, token.text - text.ptr,
                           "no value was given for the parameter %.*s", (int)token.length, token.text);
        if (number > highest) highest = number;
        sqlbuf_trusted(sql, str_between(copied, token.text));
        if (values[number - 1])
            sqlbuf_format(sql, " $s ", str_of(values[number - 1]));
        else
            sqlbuf_raw(sql, " NULL ");
        copied = token.text + token.length;
    }
    sqlbuf_trusted(sql, str_between(copied, text.ptr + text.len));
    if (highest == count) return buf_status(&sql->text, err);
    return err_set(err, SMEW_INVALID, -1, "%zu values were given for %zu parameters", count, highest);
}

smew_status smew_query_with(smew_connection *con, const char *sql, const char *const *values, size_t count,
                            smew_result **out, smew_error *err) {
    if (out) *out = NULL;
    sqlbuf filled = {0};
    smew_status rc = put_values(&filled, str_of(sql), values, count, err);
    if (!rc) rc = run(con, buf_str(&filled.text), out, err);
    sqlbuf_free(&filled);
    return rc;
}
