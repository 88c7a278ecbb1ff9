#include "query/functions.h"

#include <stdio.h>
#include <stdlib.h>

#include "query/session_internal.h"
#include "query/settings.h"
#include "store/guest.h"

/* The store's annex, under its lock. */
typedef struct {
    query_session *first;
} session_list;

static smew_status register_all(store *s, duckdb_connection con, smew_error *err) {
    static function_registrar *const registrars[] = {procedures_register, raw_records_register,
                                                     raw_transforms_register, raw_types_register};
    static function_registrar *const not_for_guests[] = {dialect_register, listings_register, merge_register,
                                                         pg_copied_register};
    smew_status rc = settings_register(con, err);
    for (size_t i = 0; i < COUNT_OF(registrars) && !rc; i++) rc = registrars[i](s, con, err);
    for (size_t i = 0; i < COUNT_OF(not_for_guests) && !rc && !store_guest(s); i++)
        rc = not_for_guests[i](s, con, err);
    return rc;
}

smew_status functions_join(query_session *session, smew_error *err) {
    duckdb_connection_get_client_context(session->con, &session->context);
    session->connection_id = duckdb_client_context_get_connection_id(session->context);
    store_annex *annex = store_annex_of(session->store);
    pthread_mutex_lock(&annex->lock);
    smew_status rc = annex->state ? SMEW_OK : register_all(session->store, session->con, err);
    if (!rc && !annex->state) annex->state = calloc(1, sizeof(session_list));
    session_list *sessions = annex->state;
    if (sessions) {
        session->next = sessions->first;
        sessions->first = session;
    }
    pthread_mutex_unlock(&annex->lock);
    return rc || sessions ? rc : err_no_memory(err);
}

/* The link that points at the connection's session, or NULL. */
static query_session **find_link(session_list *sessions, idx_t connection_id) {
    for (query_session **link = sessions ? &sessions->first : NULL; link && *link; link = &(*link)->next)
        if ((*link)->connection_id == connection_id) return link;
    return NULL;
}

void functions_leave(query_session *session) {
    if (!session->context) return;
    store_annex *annex = store_annex_of(session->store);
    pthread_mutex_lock(&annex->lock);
    query_session **link = find_link(annex->state, session->connection_id);
    if (link) *link = session->next;
    pthread_mutex_unlock(&annex->lock);
    duckdb_destroy_client_context(&session->context);
}

query_session *functions_find_session(store *s, idx_t connection_id) {
    store_annex *annex = store_annex_of(s);
    pthread_mutex_lock(&annex->lock);
    query_session **link = find_link(annex->state, connection_id);
    query_session *session = link ? *link : NULL;
    pthread_mutex_unlock(&annex->lock);
    return session;
}

query_session *functions_bind_session(duckdb_bind_info info) {
    duckdb_client_context context;
    duckdb_table_function_get_client_context(info, &context);
    idx_t id = duckdb_client_context_get_connection_id(context);
    duckdb_destroy_client_context(&context);
    return functions_find_session(((const function_owner *)duckdb_bind_get_extra_info(info))->store, id);
}

smew_status functions_refused(const char *name, smew_error *err) {
    return err_set(err, SMEW_INTERNAL, -1, "could not register %s with DuckDB", name);
}

duckdb_table_function functions_start_table(function_owner owner, const char *name,
                                            const function_field *parameters, size_t positional_count,
                                            duckdb_table_function_bind_t bind) {
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, name);
    function_owner *kept = malloc(sizeof *kept);
    if (!kept) return function; /* which has no bind, and so fails to register */
    *kept = owner;
    duckdb_table_function_set_extra_info(function, kept, free);
    duckdb_table_function_set_bind(function, bind);
    for (size_t i = 0; parameters && parameters[i].name; i++) {
        duckdb_logical_type type = duckdb_create_logical_type(parameters[i].type);
        if (i < positional_count)
            duckdb_table_function_add_parameter(function, type);
        else
            duckdb_table_function_add_named_parameter(function, parameters[i].name, type);
        duckdb_destroy_logical_type(&type);
    }
    return function;
}

smew_status functions_register_table(duckdb_connection con, duckdb_table_function function, smew_error *err) {
    duckdb_state state = duckdb_register_table_function(con, function);
    duckdb_destroy_table_function(&function);
    return state ? functions_refused("a table function", err) : SMEW_OK;
}

duckdb_scalar_function functions_start_scalar(store *s, const char *name, size_t parameter_count,
                                              duckdb_scalar_function_t run) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function_set_name(function, name);
    duckdb_scalar_function_set_extra_info(function, s, NULL);
    for (size_t i = 0; i < parameter_count; i++) duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, text);
    duckdb_scalar_function_set_function(function, run);
    duckdb_destroy_logical_type(&text);
    return function;
}

smew_status functions_register_scalar(duckdb_connection con, duckdb_scalar_function function,
                                      smew_error *err) {
    duckdb_state state = duckdb_register_scalar_function(con, function);
    duckdb_destroy_scalar_function(&function);
    return state ? functions_refused("a scalar function", err) : SMEW_OK;
}

duckdb_value functions_make_value(duckdb_type type, str text) {
    if (type == DUCKDB_TYPE_BOOLEAN) return duckdb_create_bool(db_true(text));
    if (type == DUCKDB_TYPE_BIGINT) return duckdb_create_int64(db_int(text));
    return duckdb_create_varchar_length(text.ptr, text.len);
}

/* duckdb_get_varchar gives no length, so text with a NUL in it would be cut there. A vector does. */
static str copy_varchar(duckdb_value value, arena *a) {
    duckdb_vector vector = duckdb_create_vector(duckdb_get_value_type(value), 1);
    duckdb_vector_reference_value(vector, value);
    str copy = arena_copy(a, db_vector_text(vector, 0));
    duckdb_destroy_vector(&vector);
    return copy;
}

str functions_take_text(duckdb_value value, arena *a) {
    str text = {0};
    if (value && !duckdb_is_null_value(value)) {
        bool is_text = duckdb_get_type_id(duckdb_get_value_type(value)) == DUCKDB_TYPE_VARCHAR;
        char *spelt = is_text ? NULL : duckdb_get_varchar(value);
        text = is_text ? copy_varchar(value, a) : arena_copy(a, str_of(spelt ? spelt : ""));
        duckdb_free(spelt);
    }
    duckdb_destroy_value(&value);
    return text;
}

str functions_text_argument(duckdb_data_chunk arguments, idx_t argument, idx_t row) {
    return db_vector_text(duckdb_data_chunk_get_vector(arguments, argument), row);
}

const char *functions_message(smew_error *err) {
    size_t len = strlen(err->message);
    if (*err->hint) snprintf(err->message + len, sizeof err->message - len, "\n%s", err->hint);
    return err->message;
}
