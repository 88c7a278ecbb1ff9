/* dialect_check.h: what must hold for any text that a MySQL or PostgreSQL client sends. */
#pragma once
#include "query/dialect/dialect.h"
#include "query/dialect/helpers.h"
#include "query/session_internal.h"
#include "shred/scan.h"

typedef struct {
    store *store;
    query_session *sessions[2]; /* by dialect */
} dialect_bench;

static inline void dialect_bench_close(dialect_bench *b) {
    for (size_t i = 0; i < COUNT_OF(b->sessions); i++) query_session_close(b->sessions[i]);
    store_close(b->store);
}

/* The sessions are a client's, so no text can reach a file. */
static inline bool dialect_bench_open(dialect_bench *b) {
    static const char *const tables[] = {
        "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, s VARCHAR(10) UNIQUE, n INT, price DECIMAL(8,2))",
        "CREATE TABLE u (id serial PRIMARY KEY, email char(9), n numeric, at timestamptz, tags text[], doc "
        "jsonb, ok bool)"};
    smew_error err;
    if (store_open(&(store_options){.path = ":memory:", .threads = 1}, &b->store, &err)) return false;
    for (size_t i = 0; i < COUNT_OF(b->sessions); i++) {
        query_result *made;
        if (query_session_open_as(b->store, (query_access){QUERY_RIGHTS_ALL, 0}, &b->sessions[i], &err) ||
            query_set_dialect(b->sessions[i], (smew_sql_dialect)i, &err) ||
            query_run(b->sessions[i], str_of(tables[i]), &made, &err))
            return false;
        query_result_free(made);
    }
    return true;
}

/* A tree's translation is one whole statement: no name or string has left its quotes. Gives the fault, or
 * NULL. */
static inline const char *dialect_check_text(query_session *session, str text, bool *is_translated) {
    smew_error err;
    dialect_statement *statement;
    const dialect_translation *translation;
    const char *fault = NULL;
    *is_translated = false;
    if (dialect_parse(session, text, &statement, &err)) return NULL;
    query_statement s;
    session_open_statement(session, &s);
    smew_status rc = dialect_translate(&s, statement, &translation, &err);
    const smew_sql_node *tree = dialect_parsed(statement)->tree;
    *is_translated = !rc && tree && tree->kind != SMEW_SQL_NODE_SET && tree->kind != SMEW_SQL_NODE_DESCRIBE;
    if (rc && !*err.message) fault = "a failure has no message";
    if (*is_translated &&
        smew_sql_split(SMEW_SQL_DUCKDB, translation->sql.ptr, translation->sql.len, 0).ending !=
            SMEW_SQL_ENDS_IN_STATEMENT)
        fault = "the translation is not one statement";
    if (session_close_statement(&s, rc, &err) != rc) fault = "the statement did not close";
    dialect_statement_free(statement);
    return fault;
}

/* A client can call each helper with any text, and each must give text or fail. The arguments here have
 * semicolons between them. */
static inline bool dialect_call_helpers(str text) {
    str args[4];
    bool has_more, is_sound = true;
    if (text.len && !scan_best()->is_utf8(text)) return true;
    for (size_t i = 0; i < COUNT_OF(args); i++) args[i] = str_take_until(&text, ';', &has_more);
    for (const helper_row *row = helper_rows; row->name; row++) {
        buf out = {0};
        helper_call call = {args, COUNT_OF(args), .out = &out};
        row->run(&call);
        is_sound &= *call.failure || call.is_null || !out.len || scan_best()->is_utf8(buf_str(&out));
        buf_free(&out);
    }
    return is_sound;
}
