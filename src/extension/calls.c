/* calls.c: the functions that write, when a connection of the host's calls them. Each call gets a session,
 * which commits by itself. Binding only notes the arguments, so EXPLAIN and DESCRIBE write nothing. */
#include <stdlib.h>

#include "extension/extension.h"
#include "query/session_internal.h"
#include "query/settings.h"

typedef struct {
    extension *extension;
    const query_procedure *procedure;
    duckdb_client_context caller;
    str *arguments;
    arena memory;
} call;

static void free_call(void *data) {
    call *c = data;
    duckdb_destroy_client_context(&c->caller);
    arena_free(&c->memory);
    free(c);
}

static bool starts_server(const query_procedure *p) {
    return p == &raw_serve_procedure || p == &raw_serve_grpc_procedure;
}

/* So that a table's name means what it would to the caller, after USE for example. */
static smew_status follow_search_path(query_statement *s, smew_error *err) {
    str path = settings_read(s, "search_path");
    if (!path.len) return SMEW_OK;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SET search_path = $s", path);
    return db_run(s->con, &sql, err);
}

static smew_status run_procedure(const call *c, query_statement *s, arena *a, db_rows *out, smew_error *err) {
    if (starts_server(c->procedure) && !db_true(settings_read(s, "enable_external_access")))
        return err_set(err, SMEW_DENIED, -1, "a server cannot start while enable_external_access is false");
    smew_status rc = follow_search_path(s, err);
    if (!rc) rc = procedures_call(s, c->procedure, c->arguments, out, err);
    if (rc) return rc;
    str *cells = arena_alloc(a, out->columns, sizeof *cells);
    for (size_t i = 0; cells && i < out->columns; i++)
        if (out->cells[i].ptr) cells[i] = arena_copy(a, out->cells[i]);
    out->cells = cells;
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

/* The session borrows the caller's context, and with it its settings, its files and its temporary tables. */
static smew_status run_in(const call *c, query_session *session, arena *a, db_rows *out, smew_error *err) {
    duckdb_client_context own = session->context;
    query_statement s;
    session->context = c->caller;
    session_open_statement(session, &s);
    smew_status rc = session_close_statement(&s, run_procedure(c, &s, a, out, err), err);
    session->context = own;
    return rc;
}

static smew_status run_call(const void *job, arena *a, db_rows *out, smew_error *err) {
    const call *c = job;
    extension *e = c->extension;
    query_session *session;
    smew_status rc = extension_enter(e, &session, err);
    if (!rc) {
        servers_offer(&e->servers, session);
        rc = run_in(c, session, a, out, err);
    }
    extension_leave(e, session);
    return rc;
}

void extension_bind(query_guest *guest, duckdb_bind_info info, const query_procedure *procedure) {
    call *c = malloc(sizeof *c);
    if (!c) return duckdb_bind_set_error(info, "out of memory");
    *c = (call){.extension = (extension *)guest, .procedure = procedure};
    extension_watch_for_exit(); /* LOAD may have run on a thread of DuckDB's */
    duckdb_table_function_get_client_context(info, &c->caller);
    size_t count = 0;
    while (procedure->parameters[count].name) count++;
    c->arguments = arena_alloc(&c->memory, count, sizeof *c->arguments);
    for (size_t i = 0; c->arguments && i < count; i++) {
        duckdb_value given = i < procedure->positional_count
                                 ? duckdb_bind_get_parameter(info, i)
                                 : duckdb_bind_get_named_parameter(info, procedure->parameters[i].name);
        c->arguments[i] = functions_take_text(given, &c->memory);
    }
    if (c->memory.failed) duckdb_bind_set_error(info, "out of memory");
    functions_bind_job(info, procedure->columns, run_call, c, free_call);
}

smew_status extension_define(query_guest *guest, const transform *transforms, size_t count, smew_error *err) {
    extension *e = (extension *)guest;
    query_session *session;
    smew_status rc = extension_enter(e, &session, err);
    if (!rc) {
        query_statement s;
        session_open_statement(session, &s);
        rc = query_begin(&s, err);
        for (size_t i = 0; i < count && !rc; i++)
            rc = transform_define(s.con, transforms[i].name, transforms[i].explode, err);
        rc = session_close_statement(&s, rc, err);
    }
    extension_leave(e, session);
    return rc;
}
