#include "query/caster.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/db.h"

struct query_caster {
    duckdb_database database;
    duckdb_connection con;
    sqlbuf pending_settings; /* to run before the next cast */
    char zone[64];
    bool utc;

    /* What the table function lent_values() scans. */
    duckdb_vector vector;
    size_t count, scanned;
};

smew_status caster_create(query_caster **out, smew_error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out) return err_no_memory(err);
    caster_set_zone(*out, STR("UTC"), STR("gregorian"));
    return SMEW_OK;
}

static void close_database(query_caster *caster) {
    duckdb_disconnect(&caster->con);
    duckdb_close(&caster->database);
}

void caster_free(query_caster *caster) {
    if (!caster) return;
    close_database(caster);
    sqlbuf_free(&caster->pending_settings);
    free(caster);
}

void caster_set_zone(query_caster *caster, str zone, str calendar) {
    snprintf(caster->zone, sizeof caster->zone, "%.*s", STR_ARG(zone));
    caster->utc = str_equal(zone, STR("UTC")) && str_equal(calendar, STR("gregorian"));
    sqlbuf_free(&caster->pending_settings);
    sqlbuf_format(&caster->pending_settings, "SET TimeZone = $s; SET Calendar = $s", zone, calendar);
}

const char *caster_zone(const query_caster *caster) { return caster->zone; }
bool caster_is_utc(const query_caster *caster) { return caster->utc; }

static void bind_lent_values(duckdb_bind_info info) {
    const query_caster *caster = duckdb_bind_get_extra_info(info);
    duckdb_logical_type type = duckdb_vector_get_column_type(caster->vector);
    duckdb_bind_add_result_column(info, "v", type);
    duckdb_destroy_logical_type(&type);
}

static void init_lent_values(duckdb_init_info info) {
    query_caster *caster = duckdb_init_get_extra_info(info);
    caster->scanned = 0;
}

/* A list's elements can outnumber what one chunk holds, so they go out in slices. */
static void scan_lent_values(duckdb_function_info info, duckdb_data_chunk output) {
    query_caster *caster = duckdb_function_get_extra_info(info);
    size_t count = caster->count - caster->scanned;
    if (count > duckdb_vector_size()) count = duckdb_vector_size();
    if (count == 0) return;
    duckdb_selection_vector slice = duckdb_create_selection_vector(count);
    sel_t *rows = duckdb_selection_vector_get_data_ptr(slice);
    for (size_t i = 0; i < count; i++) rows[i] = (sel_t)caster->scanned++;
    duckdb_vector_copy_sel(caster->vector, duckdb_data_chunk_get_vector(output, 0), slice, count, 0, 0);
    duckdb_destroy_selection_vector(slice);
    duckdb_data_chunk_set_size(output, count);
}

static smew_status open_database(query_caster *caster, smew_error *err) {
    duckdb_config config;
    if (duckdb_create_config(&config)) return err_no_memory(err);
    duckdb_set_config(config, "threads", "1");
    duckdb_set_config(config, "enable_external_access", "false");
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "lent_values");
    duckdb_table_function_set_extra_info(function, caster, NULL);
    duckdb_table_function_set_bind(function, bind_lent_values);
    duckdb_table_function_set_init(function, init_lent_values);
    duckdb_table_function_set_function(function, scan_lent_values);
    bool failed = duckdb_open_ext(NULL, &caster->database, config, NULL) ||
                  duckdb_connect(caster->database, &caster->con) ||
                  duckdb_register_table_function(caster->con, function);
    duckdb_destroy_table_function(&function);
    duckdb_destroy_config(&config);
    if (!failed) return SMEW_OK;
    close_database(caster);
    return err_set(err, SMEW_INTERNAL, -1, "could not start DuckDB to format a value");
}

/* DuckDB drops the seconds of an offset such as New York's -04:56:02 in 1880, and its text is then another
 * instant. No zone has had any since 1972. */
#define OFFSET_SECONDS "((epoch_ms(v::TIMESTAMP) - epoch_ms(v)) // 1000)"
#define INSTANT_TEXT                                                                                         \
    "CASE WHEN epoch_ms(v) > 1e11 OR NOT isfinite(v) THEN v::VARCHAR WHEN " OFFSET_SECONDS " % 60 = 0 "      \
    "THEN v::VARCHAR ELSE regexp_replace(v::VARCHAR, '[+-][0-9:]+\\z', if(" OFFSET_SECONDS                   \
    " < 0, '-', '+') "                                                                                       \
    "|| (TIME '00:00' + to_seconds(abs(" OFFSET_SECONDS ")))::VARCHAR) END"

smew_status caster_cast(query_caster *caster, duckdb_vector vector, size_t count, bool to_json, arena *a,
                        const str **texts, smew_error *err) {
    smew_status rc = caster->con ? SMEW_OK : open_database(caster, err);
    if (!rc && caster->pending_settings.text.len) rc = db_run(caster->con, &caster->pending_settings, err);
    if (rc) return rc;
    caster->vector = vector;
    caster->count = count;
    sqlbuf sql = {0};
    db_rows cast;
    duckdb_logical_type type = duckdb_vector_get_column_type(vector);
    bool is_instant = duckdb_get_type_id(type) == DUCKDB_TYPE_TIMESTAMP_TZ;
    duckdb_destroy_logical_type(&type);
    sqlbuf_format(&sql, "SELECT $q FROM lent_values()",
                  to_json      ? STR("v::JSON")
                  : is_instant ? STR(INSTANT_TEXT)
                               : STR("v::VARCHAR"));
    rc = db_query(caster->con, &sql, a, &cast, err);
    *texts = cast.cells;
    return rc;
}
