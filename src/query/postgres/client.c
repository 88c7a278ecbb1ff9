/* client.c: COPY's rows reach DuckDB through smew_copied(), which gives them to its own session alone. */
#include "query/postgres/client.h"

#include <stdio.h>

#include "query/functions.h"
#include "query/load.h"
#include "query/postgres/hooks.h"
#include "query/session_internal.h"

/* A cell of COPY is read as a quoted literal would be. */
static void retype(str source, str name, dialect_type *type) {
    if (str_equal(source, STR("smew_copied"))) *type = (dialect_type){0};
    bool has_vectors = str_equal(source, STR("pg_index")) || str_equal(name, STR("proargtypes"));
    if (has_vectors && type->dimensions) type->oid = DIALECT_OID_VECTOR;
}

const dialect_plugin postgres_plugin = {.in_postgresql = true,
                                        .state_size = sizeof(pg_state),
                                        .close = pg_free_variables,
                                        .statement = pg_take_statement,
                                        .relation = pg_give_relation,
                                        .retype = retype,
                                        .expression = pg_give_expression,
                                        .functions = pg_functions};

static void open_unwriting(query_session *session, query_statement *s) {
    session_open_statement(session, s);
    s->head.kind = SMEW_SQL_SET;
}

/* ---- The start of a session ---- */

static smew_status use_database(query_statement *s, str database, smew_error *err) {
    if (!database.len || str_equal_fold(database, STR("system")) || str_equal_fold(database, STR("temp")))
        return SMEW_OK;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "USE $i.main", database);
    smew_status rc = db_run(s->con, &sql, err);
    return rc == SMEW_INVALID ? SMEW_OK : rc;
}

smew_status pg_start_session(query_session *session, str user, str database, uint32_t process_id,
                             smew_error *err) {
    smew_status rc = query_set_dialect(session, SMEW_SQL_POSTGRESQL, err);
    if (rc) return rc;
    pg_state_of(session)->process_id = process_id;
    query_statement s;
    open_unwriting(session, &s);
    if (user.len) rc = pg_name_user(&s, user, err);
    if (!rc) rc = use_database(&s, database, err);
    return session_close_statement(&s, rc, err);
}

smew_status pg_start_variable(query_session *session, str name, str value, smew_error *err) {
    query_statement s;
    open_unwriting(session, &s);
    return session_close_statement(&s, pg_set_anything(&s, name, value, PG_FROM_START, err), err);
}

void pg_abort_transaction(query_session *session) {
    pg_state_of(session)->is_committing = false;
    session->link.has_failed = true;
}

/* ---- COPY ---- */

smew_status pg_admit_copy(query_session *session, str schema, bool *is_json, smew_error *err) {
    query_statement s;
    open_unwriting(session, &s);
    *is_json = false;
    smew_status rc = pg_settle_variables(&s, err);
    if (!rc) rc = pg_refuse_if_read_only(session, "COPY FROM", err);
    if (!rc && str_equal_fold(schema, STR("ingest")))
        rc = ingest_schema_is_virtual(&s, STR(""), is_json, err);
    if (!rc && !(*is_json ? query_may_ingest : query_may_change)(session->rights))
        rc = err_set(err, SMEW_DENIED, -1, "a token with the rights \"%s\" may not COPY into %s",
                     query_rights_name(session->rights), *is_json ? "any table" : "this table");
    return session_close_statement(&s, rc, err);
}

smew_status pg_load_json(query_session *session, str table, const input_source *source, uint64_t *rows,
                         smew_error *err) {
    query_statement s;
    store_name name;
    ingest_request request = {.sources = source, .source_count = 1, .strict = true};
    ingest_receipt receipt = {0};
    session_open_statement(session, &s);
    smew_status rc = query_begin(&s, err);
    if (!rc) rc = query_resolve_bare_target(&s, table, &name, err);
    if (!rc) rc = ingest_schema_apply_setting(&s, &request, err);
    if (!rc) rc = query_load(&s, name, request, &receipt, err);
    *rows = receipt.rows;
    ingest_receipt_free(&receipt);
    return session_close_statement(&s, rc, err);
}

typedef struct offered_rows {
    const db_rows *rows;
    const function_field *columns;
} offered_rows;

static void bind_copied(duckdb_bind_info info) {
    const query_session *session = functions_bind_session(info);
    const pg_state *state = session ? pg_state_of(session) : NULL;
    if (!state || !state->offered)
        return duckdb_bind_set_error(info, "smew_copied has rows only during a COPY");
    functions_bind_rows(info, state->offered->columns, state->offered->rows, NULL);
}

smew_status pg_copied_register(store *s, duckdb_connection con, smew_error *err) {
    duckdb_table_function function =
        functions_start_table((function_owner){s, NULL}, "smew_copied", NULL, 0, bind_copied);
    functions_scan_rows(function);
    return functions_register_table(con, function, err);
}

smew_status pg_insert_rows(query_session *session, str table, str columns, const db_rows *rows,
                           smew_error *err) {
    arena memory = {0};
    function_field *fields = arena_alloc(&memory, rows->columns + 1, sizeof *fields);
    for (size_t i = 0; fields && i < rows->columns; i++)
        fields[i] = (function_field){db_int_cell(&memory, (int64_t)i).ptr, DUCKDB_TYPE_VARCHAR};
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "INSERT INTO $q", table);
    if (columns.len) sqlbuf_format(&sql, " ($q)", columns);
    sqlbuf_raw(&sql, " SELECT * FROM smew_copied()");
    query_result *result = NULL;
    pg_state *state = pg_state_of(session);
    state->offered = &(offered_rows){rows, fields};
    smew_status rc = memory.failed || sql.text.failed ? err_no_memory(err)
                                                      : query_run(session, buf_str(&sql.text), &result, err);
    state->offered = NULL;
    query_result_free(result);
    sqlbuf_free(&sql);
    arena_free(&memory);
    return rc;
}
