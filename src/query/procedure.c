#include "query/procedure.h"

#include "query/calls.h"
#include "query/guest.h"
#include "query/raw_transforms.h"
#include "query/session_internal.h"

#define TICKET "smew_receipt"

static const query_procedure *const procedures[] = {
    &raw_ingest_procedure,          &raw_ingest_file_procedure, &raw_flush_procedure,
    &raw_serve_procedure,           &raw_serve_stop_procedure,  &raw_serve_grpc_procedure,
    &raw_serve_grpc_stop_procedure, &raw_optimize_procedure,    &raw_project_procedure,
    &raw_stats_load_procedure,      &raw_stats_save_procedure};

typedef struct procedure_receipt {
    const query_procedure *procedure;
    int64_t ticket;
    db_rows row;
    struct procedure_receipt *next;
} procedure_receipt;

static const query_procedure *find_procedure(str name) {
    for (size_t i = 0; i < COUNT_OF(procedures); i++)
        if (str_equal_fold(name, str_of(procedures[i]->name))) return procedures[i];
    return NULL;
}

bool procedures_include(str name) { return find_procedure(name) != NULL; }

static size_t count_fields(const function_field *fields) {
    size_t count = 0;
    while (fields[count].name) count++;
    return count;
}

str procedure_count_cell(query_statement *s, uint64_t count) {
    return db_int_cell(&s->memory, (int64_t)count);
}

static void bind(duckdb_bind_info info) {
    const function_owner *owner = duckdb_bind_get_extra_info(info);
    const query_procedure *procedure = owner->detail;
    const query_session *session = functions_bind_session(info);
    query_guest *guest = store_guest(owner->store);
    if (guest && !session) return guest->bind(guest, info, procedure);
    duckdb_value given = duckdb_bind_get_named_parameter(info, TICKET);
    int64_t ticket = given && !duckdb_is_null_value(given) ? duckdb_get_int64(given) : 0;
    duckdb_destroy_value(&given);
    const procedure_receipt *receipt = session && session->statement ? session->statement->receipts : NULL;
    while (receipt && (receipt->ticket != ticket || receipt->procedure != procedure)) receipt = receipt->next;
    if (receipt) return functions_bind_rows(info, procedure->columns, &receipt->row, NULL);
    smew_error err;
    err_fill(&err, SMEW_INVALID, -1,
             "%s did not run: it must be called directly, and not through a view, a macro, a prepared "
             "statement, query() or EXPLAIN ANALYZE",
             procedure->name);
    functions_bind_rows(info, procedure->columns, &(db_rows){0}, err.message);
}

smew_status procedures_register(store *s, duckdb_connection con, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < COUNT_OF(procedures) && !rc; i++) {
        const query_procedure *p = procedures[i];
        if (p->needs_workload && store_guest(s)) continue;
        duckdb_table_function function =
            functions_start_table((function_owner){s, p}, p->name, p->parameters, p->positional_count, bind);
        duckdb_logical_type ticket = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
        duckdb_table_function_add_named_parameter(function, TICKET, ticket);
        duckdb_destroy_logical_type(&ticket);
        functions_scan_rows(function);
        rc = functions_register_table(con, function, err);
    }
    return rc;
}

static smew_status run_call(query_statement *s, const query_procedure *procedure, const str *arguments,
                            size_t given_count, smew_error *err) {
    for (size_t i = 0; i < given_count; i++)
        if (!arguments[i].ptr)
            return err_set(err, SMEW_INVALID, -1, "%s: the %s may not be NULL", procedure->name,
                           procedure->parameters[i].name);
    size_t count = count_fields(procedure->columns);
    procedure_receipt *receipt = arena_raw(&s->memory, 1, sizeof *receipt);
    str *cells = arena_alloc(&s->memory, count, sizeof *cells);
    if (!receipt || !cells) return err_no_memory(err);
    smew_status rc = procedure->run(s, arguments, cells, err);
    if (rc) return rc;
    *receipt = (procedure_receipt){procedure, ++s->session->last_ticket, {1, count, cells}, s->receipts};
    s->receipts = receipt;
    return s->memory.failed ? err_no_memory(err) : SMEW_OK;
}

smew_status procedures_call(query_statement *s, const query_procedure *procedure, const str *arguments,
                            db_rows *receipt, smew_error *err) {
    smew_status rc = query_begin(s, err);
    if (!rc) rc = run_call(s, procedure, arguments, procedure->positional_count, err);
    if (!rc) *receipt = s->receipts->row;
    return rc;
}

/* It keeps the line ends, so that an error later in the statement has its true line. */
static void put_ticket(sqlbuf *sql, const procedure_receipt *receipt, str replaced) {
    for (size_t i = 0; i < receipt->procedure->positional_count; i++) sqlbuf_raw(sql, "NULL, ");
    sqlbuf_format(sql, TICKET " := $d", receipt->ticket);
    for (bool found = true; str_take_until(&replaced, '\n', &found), found;) sqlbuf_raw(sql, "\n");
}

smew_status procedures_run(query_statement *s, smew_error *err) {
    calls_finder finder = calls_start(s->text, &s->head);
    sqlbuf sql = {0};
    const char *copied = s->text.ptr;
    smew_status rc = SMEW_OK;
    for (query_call call; !rc && calls_next(&finder, &call);) {
        const query_procedure *procedure = call.may_be_table ? find_procedure(call.name) : NULL;
        if (str_equal_fold(call.name, RAW_TRANSFORM_DEFINE)) rc = raw_transforms_allow_defining(s, err);
        if (!procedure || (procedure->needs_workload && store_guest(s->store))) continue;
        str *arguments = arena_alloc(&s->memory, count_fields(procedure->parameters), sizeof *arguments);
        const char *end = NULL;
        bool has_none = procedure->are_optional && smew_sql_token_is(tokens_peek(finder.lexer), ")");
        size_t given_count = has_none ? 0 : procedure->positional_count;
        rc = arguments ? query_begin(s, err) : err_no_memory(err);
        if (!rc)
            rc = calls_read_arguments(s, &finder, &call, procedure->parameters, given_count, arguments, &end,
                                      err);
        if (!rc) rc = run_call(s, procedure, arguments, given_count, err);
        if (rc) break;
        sqlbuf_trusted(&sql, str_between(copied, call.start));
        put_ticket(&sql, s->receipts, str_between(call.start, end));
        copied = end;
    }
    if (!rc && s->receipts) {
        sqlbuf_trusted(&sql, str_between(copied, s->text.ptr + s->text.len));
        rc = query_rewrite(s, &sql, err);
    }
    sqlbuf_free(&sql);
    return rc;
}

bool query_calls_writer(str statement) {
    smew_sql_class head = smew_sql_classify(SMEW_SQL_DUCKDB, statement.ptr, statement.len);
    calls_finder finder = calls_start(statement, &head);
    for (query_call call; calls_next(&finder, &call);)
        if (find_procedure(call.name) || str_equal_fold(call.name, RAW_TRANSFORM_DEFINE)) return true;
    return false;
}
