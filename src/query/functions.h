/* functions.h: smew's SQL functions, as DuckDB sees them. They are registered once for a database, and a
 * callback finds its session by the id of the connection that called it. */
#pragma once
#include "query/session.h"

/* The first session to join registers the functions and the settings. */
SMEW_CHECKED smew_status functions_join(query_session *session, smew_error *err);
void functions_leave(query_session *session);

/* A table function's extra info. That of a scalar function is the store. */
typedef struct {
    store *store;
    const void *detail;
} function_owner;

/* These give NULL for a connection that has no session. */
query_session *functions_find_session(store *s, idx_t connection_id);
query_session *functions_bind_session(duckdb_bind_info info);

/* A parameter or a column. A list of them ends with a NULL name. */
typedef struct {
    const char *name;
    duckdb_type type; /* VARCHAR, BIGINT or BOOLEAN; a column may also be INTEGER, or DOUBLE in thousandths */
} function_field;

/* Each register call destroys the function. */
duckdb_table_function functions_start_table(function_owner owner, const char *name,
                                            const function_field *parameters, size_t positional_count,
                                            duckdb_table_function_bind_t bind);
SMEW_CHECKED smew_status functions_register_table(duckdb_connection con, duckdb_table_function function,
                                                  smew_error *err);
/* A function from texts to text. */
duckdb_scalar_function functions_start_scalar(store *s, const char *name, size_t parameter_count,
                                              duckdb_scalar_function_t run);
SMEW_CHECKED smew_status functions_register_scalar(duckdb_connection con, duckdb_scalar_function function,
                                                   smew_error *err);
smew_status functions_refused(const char *name, smew_error *err);

/* Values pass as text, spelt as in db_rows: the ptr of a NULL is NULL. */
duckdb_value functions_make_value(duckdb_type type, str text);
str functions_take_text(duckdb_value value, arena *a); /* destroys the value, which may be a NULL pointer */
str functions_text_argument(duckdb_data_chunk arguments, idx_t argument, idx_t row);

/* The message and the hint as one text, since DuckDB carries no hint. It lives in *err. */
const char *functions_message(smew_error *err);

/* For a table function whose few rows are known when it binds. The bind copies them. With a `refusal`, the
 * function has columns, so that it can be described and planned, but fails if it runs. */
void functions_bind_rows(duckdb_bind_info info, const function_field *columns, const db_rows *rows,
                         const char *refusal);
/* The same for rows that `produce` makes, in the arena, each time that the function runs. It takes the job.
 */
typedef smew_status functions_producer(const void *job, arena *a, db_rows *out, smew_error *err);
void functions_bind_job(duckdb_bind_info info, const function_field *columns, functions_producer *produce,
                        void *job, duckdb_delete_callback_t free_job);
void functions_scan_rows(duckdb_table_function function);

typedef smew_status function_registrar(store *s, duckdb_connection con, smew_error *err);
function_registrar dialect_register, listings_register, merge_register, pg_copied_register,
    procedures_register, raw_records_register, raw_transforms_register, raw_types_register;
