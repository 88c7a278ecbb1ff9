#include "query/measure.h"

#include "query/functions.h"

smew_status query_start_measuring(query_session *session, smew_error *err) {
    return db_run_text(query_connection(session), "SET enable_profiling = 'no_output'", err);
}

/* The figures are in groups, which are children of the root beside the plan. */
static uint64_t find_figure(duckdb_profiling_info root, const char *name) {
    arena scratch = {0};
    str text = {0};
    for (idx_t i = 0; root && !text.ptr && i < duckdb_profiling_info_get_child_count(root); i++)
        text = functions_take_text(
            duckdb_profiling_info_get_value(duckdb_profiling_info_get_child(root, i), name), &scratch);
    uint64_t figure = (uint64_t)db_int(text);
    arena_free(&scratch);
    return figure;
}

query_reading query_last_reading(query_session *session) {
    duckdb_profiling_info root = duckdb_get_profiling_info(query_connection(session));
    return (query_reading){find_figure(root, "total_rows_scanned"), find_figure(root, "total_bytes_read")};
}
