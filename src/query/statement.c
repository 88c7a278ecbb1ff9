/* statement.c: how a statement gets its result, from DuckDB or from a handler. */
#include <stdlib.h>

#include "query/adapt/dotted.h"
#include "query/session_internal.h"

static smew_status fail(query_session *session, const char *message, smew_error *err) {
    if (session->run.cancelled) return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    return db_explain(SMEW_INVALID, message, err);
}

static smew_status start_prepared(query_session *session, duckdb_prepared_statement prepared, bool may_stream,
                                  duckdb_result *result, smew_error *err) {
    duckdb_pending_result pending = NULL;
    smew_status rc = SMEW_OK;
    if ((may_stream ? duckdb_pending_prepared_streaming : duckdb_pending_prepared)(prepared, &pending) ||
        session->run.cancelled)
        rc = fail(session, duckdb_pending_error(pending), err);
    else if (duckdb_execute_pending(pending, result))
        rc = db_fail(result, err);
    duckdb_destroy_pending(&pending);
    return rc;
}

static smew_status start_stream(query_session *session, duckdb_extracted_statements parsed,
                                duckdb_result *result, smew_error *err) {
    duckdb_prepared_statement prepared = NULL;
    smew_status rc =
        duckdb_prepare_extracted_statement(session->con, parsed, 0, &prepared) || session->run.cancelled
            ? fail(session, duckdb_prepare_error(prepared), err)
            : start_prepared(session, prepared, true, result, err);
    duckdb_destroy_prepare(&prepared);
    return rc;
}

static smew_status start_bound(query_statement *s, const char *sql, bool may_stream, duckdb_result *result,
                               smew_error *err) {
    query_binding *binding = s->binding;
    if (!binding->statement || !str_equal(buf_str(&binding->sql), str_of(sql))) {
        duckdb_destroy_prepare(&binding->statement);
        binding->sql.len = 0;
        buf_append(&binding->sql, str_of(sql));
        if (duckdb_prepare(s->con, sql, &binding->statement) || s->run->cancelled) {
            smew_status rc = fail(s->session, duckdb_prepare_error(binding->statement), err);
            duckdb_destroy_prepare(&binding->statement);
            return rc;
        }
    }
    smew_status rc = prepared_bind(binding, err);
    return rc ? rc : start_prepared(s->session, binding->statement, may_stream, result, err);
}

/* A stream's transaction commits only at its last row, so one that the reader leaves early would undo the
 * write in WITH x AS (INSERT ... RETURNING *) FROM x. Such a statement runs to its end first, and so
 * does EXECUTE, which may stand for one. */
bool query_has_nested_write(const char *sql) {
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "TRUNCATE"};
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, sql, strlen(sql));
    bool after_parenthesis = false;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        for (size_t i = 0; after_parenthesis && i < COUNT_OF(verbs); i++)
            if (smew_sql_token_is(token, verbs[i])) return true;
        after_parenthesis = smew_sql_token_is(token, "(") || smew_sql_token_is(token, ")");
    }
    return false;
}

static smew_status execute(query_session *session, const char *sql, bool may_stream, duckdb_result *result,
                           smew_error *err) {
    duckdb_extracted_statements parsed;
    idx_t count = duckdb_extract_statements(session->con, sql, &parsed);
    const char *problem = duckdb_extract_statements_error(parsed);
    smew_status rc = SMEW_OK;
    if (problem)
        rc = fail(session, problem, err);
    else if (count == 1 && may_stream) /* DuckDB expands some, such as PIVOT, to several */
        rc = start_stream(session, parsed, result, err);
    else if (duckdb_query(session->con, sql, result))
        rc = db_fail(result, err);
    duckdb_destroy_extracted(&parsed);
    return rc;
}

static smew_status start_as_typed(query_statement *s, const char *sql, bool may_stream, query_result **out,
                                  smew_error *err) {
    duckdb_result result = {0};
    smew_status rc = s->binding ? start_bound(s, sql, may_stream, &result, err)
                                : execute(s->session, sql, may_stream, &result, err);
    if (!rc) return query_result_adopt(result, &s->session->link, out, err);
    duckdb_destroy_result(&result);
    return rc;
}

/* Dotted names are looked for only after a failure, so a valid statement pays nothing for them. A PIVOT is
 * the exception, because its failure would abort a transaction. */
static smew_status start(query_statement *s, const char *sql, bool may_stream, query_result **out,
                         smew_error *err) {
    str renamed = str_of(sql);
    if (dotted_quote_renamed(s, &renamed, err)) return err->code;
    if (sql == s->text.ptr) s->text = renamed;
    sql = renamed.ptr;
    bool looks_first =
        (s->is_atomic || s->session->in_transaction || s->session->is_reading) && strcasestr(sql, "PIVOT");
    smew_status rc = looks_first ? SMEW_OK : start_as_typed(s, sql, may_stream, out, err);
    if (!looks_first && (!rc || !dotted_may_cure(err))) return rc;
    str quoted = str_of(sql);
    smew_status refusal = dotted_resolve(s, &quoted, err);
    if (refusal || (rc && quoted.ptr == sql)) return refusal ? refusal : rc;
    if (sql == s->text.ptr) s->text = quoted;
    return start_as_typed(s, quoted.ptr, may_stream, out, err);
}

/* Whether success is all that the caller has to learn. A dialect's client acts on the count of rows. */
static bool needs_no_result(const query_statement *s) {
    switch (s->head.kind) {
    case SMEW_SQL_COMMIT: return true;
    case SMEW_SQL_INSERT:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_MERGE:
    case SMEW_SQL_TRUNCATE:
    case SMEW_SQL_COPY:
    case SMEW_SQL_CREATE:
    case SMEW_SQL_ALTER:
    case SMEW_SQL_DROP: return !s->session->dialect && !strcasestr(s->text.ptr, "RETURNING");
    default: return false;
    }
}

/* More statements follow an atomic one on its connection, if only COMMIT, and would end its stream. */
static smew_status give(query_statement *s, const char *sql, smew_error *err) {
    bool may_stream = !s->is_atomic && s->head.kind != SMEW_SQL_EXECUTE && !query_has_nested_write(sql);
    smew_status rc = start(s, sql, may_stream, &s->result, err);
    if (rc && db_is_durable(err) && needs_no_result(s)) return query_give_nothing(s, err);
    if (!rc && s->head.kind == SMEW_SQL_EXPLAIN && s->result->column_count) s->result->kind = QUERY_PLAN;
    return rc;
}

smew_status query_give_text(query_statement *s, smew_error *err) { return give(s, s->text.ptr, err); }

smew_status query_give_sql(query_statement *s, sqlbuf *sql, smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = give(s, text, err);
    sqlbuf_free(sql);
    return rc;
}

smew_status query_stream(query_statement *s, sqlbuf *sql, query_result **out, smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = start(s, text, true, out, err);
    sqlbuf_free(sql);
    return rc;
}

smew_status query_rewrite(query_statement *s, sqlbuf *sql, smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    str copy = rc ? s->text : arena_copy(&s->memory, buf_str(&sql->text));
    sqlbuf_free(sql);
    if (!copy.ptr) return err_no_memory(err);
    s->text = copy;
    s->head = smew_sql_classify(SMEW_SQL_DUCKDB, copy.ptr, copy.len);
    return rc;
}

smew_status query_give_nothing(query_statement *s, smew_error *err) {
    if (!(s->result = calloc(1, sizeof *s->result))) return err_no_memory(err);
    s->result->link = &s->session->link;
    return SMEW_OK;
}

smew_status query_give_count(query_statement *s, uint64_t changed_rows, smew_error *err) {
    smew_status rc = query_give_nothing(s, err);
    if (rc) return rc;
    s->result->kind = QUERY_CHANGES;
    s->result->changed_rows = changed_rows;
    return SMEW_OK;
}

str query_unquote(query_statement *s, smew_sql_token token) {
    return token.text ? tokens_unquote(&s->memory, (str){token.text, token.length}) : STR("");
}
