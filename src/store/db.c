#include "store/db.h"

#include <assert.h>
#include <stdlib.h>

#include "base/number.h"

int64_t db_int(str cell) { return cell.ptr ? strtoll(cell.ptr, NULL, 10) : 0; }

str db_int_cell(arena *a, int64_t value) {
    char digits[NUMBER_TEXT_MAX];
    return arena_copy(a, (str){digits, number_write_integer(digits, value)});
}

/* DuckDB reports whatever stops a commit as a transaction error. Only a conflict is worth another try. */
static smew_status transaction_status(const char *message) {
    if (strcasestr(message, "constraint") || strstr(message, "read-only")) return SMEW_INVALID;
    return strstr(message, "Could not ") ? SMEW_IO : SMEW_BUSY;
}

static bool has_any(const char *message, const char *const *phrases) {
    while (*phrases && !strstr(message, *phrases)) phrases++;
    return *phrases;
}
#define HAS_ANY(message, ...) has_any(message, (const char *const[]){__VA_ARGS__, NULL})

/* A lake's extensions give an outage any kind of error. After one in a commit the outcome is unknown, so only
 * a sure conflict is SMEW_BUSY. Other failures keep their `code`. */
static smew_status lake_status(duckdb_error_type type, const char *message, smew_status code) {
    if (type == DUCKDB_ERROR_PARSER || type == DUCKDB_ERROR_CONVERSION || code == SMEW_LIMIT) return code;
    if (type == DUCKDB_ERROR_HTTP || type == DUCKDB_ERROR_NETWORK) return SMEW_IO;
    bool is_commit = strstr(message, "Failed to commit DuckLake");
    if (!is_commit &&
        !HAS_ANY(message, "Failed to execute query", "Failed to prepare", "Unable to connect to Postgres",
                 " from DuckLake: ", " for DuckLake: ", " in DuckLake: ", "database is locked"))
        return code;
    return HAS_ANY(message, "Transaction conflict", "maximum retry count", "duplicate key value",
                   "could not serialize access", "deadlock detected", "database is locked")
               ? SMEW_BUSY
               : SMEW_IO;
}

/* Such a message ends by pointing into the SQL. It also quotes users' text, so its words tell nothing. */
static bool is_garbled_commit(const char *message) {
    str text = str_trim(str_of(message));
    return strstr(message, "Failed to commit DuckLake") && text.ptr[text.len - 1] == '^';
}

/* A part's name has no pattern in it, unlike that of a user who reads the folder. */
static str missing_part(const char *message) {
    str opening = STR("IO Error: No files found that match the pattern \"");
    if (!str_starts_with(str_of(message), opening)) return (str){0};
    const char *path = message + opening.len, *end = strstr(path, ".parquet\"");
    const char *lake = strstr(path, ".lake/"), *name = lake ? strstr(lake, "/part-") : NULL;
    if (!name || !end || name + strcspn(name, "*?[") < end) return (str){0};
    return str_between(path, end + strlen(".parquet"));
}

smew_status db_explain(smew_status code, const char *message, smew_error *err) {
    str part = message ? missing_part(message) : (str){0};
    if (!part.ptr)
        return err_set(err, code, -1, "%s", message ? message : "DuckDB gave no reason for a failure");
    err_fill(err, code, -1, "a part of a Parquet table is missing: \"%.*s\"", STR_ARG(part));
    err_hint(err,
             "Put it back. A database and its .lake folder must be moved, copied and restored together.");
    return code;
}

static smew_status fail(duckdb_error_type type, const char *message, smew_error *err) {
    if (message && is_garbled_commit(message))
        return err_set(err, SMEW_INVALID, -1,
                       "the lake's catalog could not read the commit, as happens when a name has a word such "
                       "as {DATA_PATH}, which DuckLake replaces; nothing was stored");
    smew_status code = SMEW_INVALID;
    switch (type) {
    case DUCKDB_ERROR_INTERRUPT:
        return err_set(err, SMEW_CANCELLED, -1, "%s",
                       message && strstr(message, "maximum execution time")
                           ? "the query ran past its time limit"
                           : "interrupted");
    case DUCKDB_ERROR_OUT_OF_MEMORY: code = SMEW_LIMIT; break;
    case DUCKDB_ERROR_TRANSACTION: code = transaction_status(message ? message : ""); break;
    case DUCKDB_ERROR_IO: code = SMEW_IO; break;
    case DUCKDB_ERROR_FATAL:
    case DUCKDB_ERROR_INTERNAL: code = SMEW_INTERNAL; break;
    default: break;
    }
    if (message) code = lake_status(type, message, code);
    return db_explain(code, message, err);
}

smew_status db_fail(duckdb_result *result, smew_error *err) {
    return fail(duckdb_result_error_type(result), duckdb_result_error(result), err);
}

smew_status db_appender_failure(duckdb_appender appender, smew_error *err) {
    duckdb_error_data cause = duckdb_appender_error_data(appender);
    const char *message = duckdb_error_data_message(cause);
    if (message && strstr(message, "readonly database"))
        message = "the database is open in read-only mode"; /* as INSERT says it */
    smew_status rc = fail(duckdb_error_data_error_type(cause), message, err);
    duckdb_destroy_error_data(&cause);
    return rc;
}

smew_status db_open_appender(duckdb_connection con, const char *catalog, const char *schema,
                             const char *table, duckdb_appender *out, smew_error *err) {
    return duckdb_appender_create_ext(con, catalog, schema, table, out) ? db_appender_failure(*out, err)
                                                                        : SMEW_OK;
}

smew_status db_close_appender(duckdb_appender appender, smew_status rc, smew_error *err) {
    if (!rc && duckdb_appender_close(appender)) rc = db_appender_failure(appender, err);
    duckdb_appender_destroy(&appender);
    return rc;
}

bool db_is_durable(const smew_error *failure) {
    return failure->code == SMEW_INTERNAL &&
           str_starts_with(str_of(failure->message),
                           STR("FATAL Error: Transaction COMMIT succeeded and is durable"));
}

smew_status db_run_text(duckdb_connection con, const char *sql, smew_error *err) {
    duckdb_result result;
    smew_status rc = duckdb_query(con, sql, &result) ? db_fail(&result, err) : SMEW_OK;
    duckdb_destroy_result(&result);
    return rc && strcmp(sql, "COMMIT") == 0 && db_is_durable(err) ? SMEW_OK : rc;
}

smew_status db_run(duckdb_connection con, sqlbuf *sql, smew_error *err) {
    const char *text;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = db_run_text(con, text, err);
    sqlbuf_free(sql);
    return rc;
}

smew_status db_stream(duckdb_connection con, sqlbuf *sql, duckdb_result *out, smew_error *err) {
    *out = (duckdb_result){0};
    const char *text;
    duckdb_prepared_statement prepared = NULL;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc && duckdb_prepare(con, text, &prepared))
        rc = db_explain(SMEW_INVALID, duckdb_prepare_error(prepared), err);
    if (!rc && duckdb_execute_prepared_streaming(prepared, out)) rc = db_fail(out, err);
    duckdb_destroy_prepare(&prepared);
    sqlbuf_free(sql);
    return rc;
}

str db_vector_text(duckdb_vector vector, idx_t row) {
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row)) return (str){0};
    duckdb_string_t *text = (duckdb_string_t *)duckdb_vector_get_data(vector) + row;
    return (str){duckdb_string_t_data(text), duckdb_string_t_length(*text)};
}

static str read_cell(duckdb_vector vector, duckdb_type type, idx_t row, arena *a) {
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row)) return (str){0};
    void *data = duckdb_vector_get_data(vector);
    if (type == DUCKDB_TYPE_BOOLEAN) return ((bool *)data)[row] ? STR("true") : STR("false");
    if (type == DUCKDB_TYPE_BIGINT) return db_int_cell(a, ((int64_t *)data)[row]);
    assert(type == DUCKDB_TYPE_VARCHAR);
    return arena_copy(a, db_vector_text(vector, row));
}

static smew_status read_rows(duckdb_result *result, arena *a, db_rows *out, smew_error *err) {
    buf cells = {0};
    out->columns = duckdb_column_count(result);
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(*result)); duckdb_destroy_data_chunk(&chunk)) {
        for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++, out->rows++) {
            for (idx_t i = 0; i < out->columns; i++) {
                str cell =
                    read_cell(duckdb_data_chunk_get_vector(chunk, i), duckdb_column_type(result, i), row, a);
                buf_write(&cells, &cell, sizeof cell);
            }
        }
    }
    out->cells = (str *)(void *)arena_copy(a, buf_str(&cells)).ptr;
    smew_status rc = cells.failed || a->failed ? err_no_memory(err) : SMEW_OK;
    buf_free(&cells);
    return rc;
}

smew_status db_query(duckdb_connection con, sqlbuf *sql, arena *a, db_rows *out, smew_error *err) {
    *out = (db_rows){0};
    const char *text;
    duckdb_result result = {0};
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc) rc = duckdb_query(con, text, &result) ? db_fail(&result, err) : read_rows(&result, a, out, err);
    duckdb_destroy_result(&result);
    sqlbuf_free(sql);
    return rc;
}

smew_status db_number(duckdb_connection con, sqlbuf *sql, int64_t *out, smew_error *err) {
    arena scratch = {0};
    db_rows answer;
    smew_status rc = db_query(con, sql, &scratch, &answer, err);
    *out = !rc && answer.rows ? db_int(answer.cells[0]) : 0;
    arena_free(&scratch);
    return rc;
}

smew_status db_register_text_function(duckdb_connection con, const char *name, const duckdb_type *parameters,
                                      size_t count, duckdb_scalar_function_t run, smew_error *err) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, name);
    for (size_t i = 0; i < count; i++) {
        duckdb_logical_type type = duckdb_create_logical_type(parameters[i]);
        duckdb_scalar_function_add_parameter(function, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function_set_return_type(function, text);
    duckdb_scalar_function_set_special_handling(function);
    duckdb_scalar_function_set_function(function, run);
    duckdb_state state = duckdb_register_scalar_function(con, function);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_scalar_function(&function);
    return state ? err_set(err, SMEW_INTERNAL, -1, "could not register %s with DuckDB", name) : SMEW_OK;
}
