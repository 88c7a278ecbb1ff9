/* Adds a table source of its own through DuckDB's C API, and loads its rows as events.
 *
 *   cc table_source.c $(pkg-config --cflags --libs smew-duckdb) -o table_source
 */
#include <duckdb.h>
#include <smew.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const messages[] = {
    "{\"sensor\": \"door\", \"open\": true}",
    "{\"sensor\": \"attic\", \"celsius\": 31.5}",
};

static void bind_messages(duckdb_bind_info info) {
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_bind_add_result_column(info, "message", text);
    duckdb_destroy_logical_type(&text);
}

static void start_scan(duckdb_init_info info) {
    size_t *next = calloc(1, sizeof *next);
    duckdb_init_set_init_data(info, next, free);
    if (!next) duckdb_init_set_error(info, "out of memory");
}

static void scan_messages(duckdb_function_info info, duckdb_data_chunk chunk) {
    size_t *next = duckdb_function_get_init_data(info);
    if (*next == sizeof messages / sizeof *messages) return;
    duckdb_vector_assign_string_element(duckdb_data_chunk_get_vector(chunk, 0), 0, messages[(*next)++]);
    duckdb_data_chunk_set_size(chunk, 1);
}

static smew_status add_source(smew_connection *con, smew_error *err) {
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "sensor_messages");
    duckdb_table_function_set_bind(function, bind_messages);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, scan_messages);
    duckdb_state state = duckdb_register_table_function(smew_duckdb_connection(con), function);
    duckdb_destroy_table_function(&function);
    if (state == DuckDBSuccess) return SMEW_OK;
    *err = (smew_error){.code = SMEW_INTERNAL, .pos = -1, .message = "could not register sensor_messages"};
    return err->code;
}

int main(void) {
    smew_db *db = NULL;
    smew_connection *con = NULL;
    smew_result *result = NULL;
    smew_error err;
    smew_status rc = smew_open(":memory:", NULL, &db, &err);
    if (!rc) rc = smew_connect(db, &con, &err);
    if (!rc) rc = add_source(con, &err);
    if (!rc) rc = smew_query(con, "INSERT INTO ingest.readings FROM sensor_messages()", NULL, &err);
    if (!rc) rc = smew_query(con, "SELECT readings FROM readings", &result, &err);
    for (bool has_row; !rc && !(rc = smew_next(result, &has_row, &err)) && has_row;) {
        const char *row = smew_get_text(result, 0, NULL);
        if (row) puts(row);
    }
    if (rc) fprintf(stderr, "error: %s\n", err.message);
    smew_result_free(result);
    smew_disconnect(con);
    smew_close(db);
    return rc ? 1 : 0;
}
