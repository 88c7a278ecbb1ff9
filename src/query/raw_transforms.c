#include "query/raw_transforms.h"

#include "query/functions.h"
#include "query/guest.h"
#include "query/session_internal.h"

/* Another connection sees what is committed. What the caller's transaction has defined, its session keeps. */
smew_status raw_transforms_in_bind(duckdb_bind_info info, arena *a, const transform **out, size_t *count,
                                   smew_error *err) {
    const query_session *session = functions_bind_session(info);
    if (session && session->uncommitted.transforms) {
        *out = session->uncommitted.transforms;
        *count = session->uncommitted.transform_count;
        return SMEW_OK;
    }
    duckdb_connection con;
    smew_status rc =
        store_connect(((const function_owner *)duckdb_bind_get_extra_info(info))->store, &con, err);
    if (rc) return rc;
    rc = transform_list(con, a, out, count, err);
    duckdb_disconnect(&con);
    return rc;
}

static void bind_list(duckdb_bind_info info) {
    enum { NAME, EXPLODE, BUILTIN, COLUMN_COUNT };
    static const function_field columns[] = {{"name", DUCKDB_TYPE_VARCHAR},
                                             {"explode", DUCKDB_TYPE_VARCHAR},
                                             {"builtin", DUCKDB_TYPE_BOOLEAN},
                                             {0}};
    arena scratch = {0};
    const transform *all;
    db_rows rows = {.columns = COLUMN_COUNT};
    smew_error err;
    smew_status rc = raw_transforms_in_bind(info, &scratch, &all, &rows.rows, &err);
    if (!rc && !(rows.cells = arena_raw(&scratch, rows.rows, COLUMN_COUNT * sizeof(str))))
        rc = err_no_memory(&err);
    for (size_t i = 0; !rc && i < rows.rows; i++) {
        str *row = &rows.cells[i * COLUMN_COUNT];
        row[NAME] = all[i].name;
        row[EXPLODE] = all[i].explode;
        row[BUILTIN] = all[i].is_builtin ? STR("true") : STR("false");
    }
    if (rc)
        duckdb_bind_set_error(info, functions_message(&err));
    else
        functions_bind_rows(info, columns, &rows, NULL);
    arena_free(&scratch);
}

/* The bind data is the connection's id. */
static void *copy_id(void *id) {
    idx_t *copy = duckdb_malloc(sizeof *copy);
    if (copy) *copy = *(idx_t *)id;
    return copy;
}

static void bind_define(duckdb_bind_info info) {
    duckdb_client_context context;
    duckdb_scalar_function_get_client_context(info, &context);
    idx_t id = duckdb_client_context_get_connection_id(context);
    duckdb_destroy_client_context(&context);
    duckdb_scalar_function_set_bind_data(info, copy_id(&id), duckdb_free);
    duckdb_scalar_function_set_bind_data_copy(info, copy_id);
}

static const char *gather(query_definitions *gathered, duckdb_data_chunk arguments, duckdb_vector output) {
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(arguments); row++) {
        str name = functions_text_argument(arguments, 0, row),
            path = functions_text_argument(arguments, 1, row);
        if (!name.ptr || !path.ptr) return "raw_transform_define: the name and the path may not be NULL";
        transform found = {arena_copy(&gathered->memory, name), arena_copy(&gathered->memory, path), false};
        buf_write(&gathered->list, &found, sizeof found);
        duckdb_vector_assign_string_element_len(output, row, name.ptr, name.len);
    }
    return gathered->memory.failed || gathered->list.failed ? "out of memory" : NULL;
}

static void define_as_guest(query_guest *guest, duckdb_function_info info, duckdb_data_chunk arguments,
                            duckdb_vector output) {
    query_definitions gathered = {0};
    smew_error err;
    const char *problem = gather(&gathered, arguments, output);
    if (!problem &&
        guest->define(guest, BUF_ITEMS(gathered.list, transform), BUF_COUNT(gathered.list, transform), &err))
        problem = functions_message(&err);
    if (problem) duckdb_scalar_function_set_error(info, problem);
    buf_free(&gathered.list);
    arena_free(&gathered.memory);
}

static void define(duckdb_function_info info, duckdb_data_chunk arguments, duckdb_vector output) {
    store *s = duckdb_scalar_function_get_extra_info(info);
    const idx_t *id = duckdb_scalar_function_get_bind_data(info);
    query_session *session = id ? functions_find_session(s, *id) : NULL;
    if (id && !session && store_guest(s)) return define_as_guest(store_guest(s), info, arguments, output);
    const char *problem = "raw_transform_define did not run: it must be called directly, and not through a "
                          "view, a macro, a prepared statement, query() or EXPLAIN ANALYZE";
    if (session && session->definitions.are_allowed) {
        pthread_mutex_lock(&session->definitions.lock);
        problem = gather(&session->definitions, arguments, output);
        pthread_mutex_unlock(&session->definitions.lock);
    }
    if (problem) duckdb_scalar_function_set_error(info, problem);
}

smew_status raw_transforms_register(store *s, duckdb_connection con, smew_error *err) {
    duckdb_table_function list =
        functions_start_table((function_owner){s, NULL}, "raw_transforms", NULL, 0, bind_list);
    functions_scan_rows(list);
    smew_status rc = functions_register_table(con, list, err);
    if (rc) return rc;
    duckdb_scalar_function function = functions_start_scalar(s, RAW_TRANSFORM_DEFINE.ptr, 2, define);
    duckdb_scalar_function_set_bind(function, bind_define);
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_special_handling(function); /* so that a NULL is refused, and not skipped */
    return functions_register_scalar(con, function, err);
}

smew_status raw_transforms_allow_defining(query_statement *s, smew_error *err) {
    s->session->definitions.are_allowed = true;
    return query_begin(s, err);
}

smew_status raw_transforms_store_definitions(query_statement *s, smew_error *err) {
    query_session *session = s->session;
    const transform *gathered = BUF_ITEMS(session->definitions.list, transform);
    size_t count = BUF_COUNT(session->definitions.list, transform);
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < count && !rc; i++)
        rc = transform_define(s->con, gathered[i].name, gathered[i].explode, err);
    if (rc || !count || s->owns_transaction) return rc;
    transaction_forget(session);
    return transform_list(s->con, &session->uncommitted.memory, &session->uncommitted.transforms,
                          &session->uncommitted.transform_count, err);
}

/* DuckDB's CALL takes only table functions. */
smew_status raw_transforms_call(query_statement *s, smew_error *err) {
    if (!str_equal_fold(query_unquote(s, s->head.name), RAW_TRANSFORM_DEFINE)) return SMEW_OK;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT$q AS name", query_text_after(s, s->head.verb));
    return query_rewrite(s, &sql, err);
}
