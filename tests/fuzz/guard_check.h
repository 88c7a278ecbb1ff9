/* guard_check.h: what must hold of the guard's readers for any text, for the fuzzer and the seeded test. */
#pragma once
#include "query/guard/check.h"
#include "query/guard/spelling.h"

static bool has_condition(const guard_verdict *verdict, const guard_condition *wanted) {
    const guard_condition *c = verdict->conditions;
    while (c && (c->kind != wanted->kind || !str_equal_fold(c->name, wanted->name))) c = c->next;
    return c != NULL;
}

/* An operator that DuckDB lacks is a call in its tree alone, and no function of its own has such a name. */
static bool is_operator(const guard_condition *c) {
    return c->kind == CONDITION_SAFE_MACRO && strchr("+-*/<>=~!@%^&|", c->name.ptr[0]);
}

static const char *compare_readers(query_statement *s, str text, bool *both_read) {
    smew_error err;
    guard_reading own = {s, s->session->guard, .err = &err}, duckdbs = own;
    bool is_read = false;
    const char *fault = NULL;
    if (!guard_read_statement(&own, text, SMEW_SQL_SELECT)) {
        smew_status rc = guard_read_query(&duckdbs, text, &is_read);
        if (rc == SMEW_DENIED) fault = "smew's parser passes what DuckDB's refuses";
        *both_read = !rc && is_read;
        for (const guard_condition *c = duckdbs.verdict.conditions; *both_read && c; c = c->next)
            if (!is_operator(c) && !has_condition(&own.verdict, c)) fault = "smew's parser misses a name";
    }
    lookup_free(&own.seen);
    lookup_free(&duckdbs.seen);
    return fault;
}

/* Respelling settles at once, and smew's parser finds in a query all that DuckDB's does, which is why it can
 * be trusted with the statements that DuckDB will not show. Gives what went wrong, or NULL. */
static const char *guard_check_text(query_session *session, str text, bool *both_read) {
    query_statement s = {.session = session};
    buf once = {0}, twice = {0};
    smew_error err;
    const char *fault = NULL;
    *both_read = false;
    if (text.len && !memchr(text.ptr, '\0', text.len) && !guard_respell(text, &once, &err)) {
        buf_cstr(&once);
        if (guard_respell(buf_str(&once), &twice, &err) || !str_equal(buf_str(&once), buf_str(&twice)))
            fault = "respelling changes what was respelt";
        else
            fault = compare_readers(&s, buf_str(&once), both_read);
    }
    buf_free(&once);
    buf_free(&twice);
    arena_free(&s.memory);
    return fault;
}
