#include "query/measure.h"

#include "query/functions.h"

smew_status query_start_measuring(query_session *session, smew_error *err) {
    return db_run_text(query_connection(session), "SET enable_profiling = 'no_output'", err);
}

static uint64_t read_figure(duckdb_profiling_info info, const char *name) {
    arena scratch = {0};
    uint64_t figure =
        (uint64_t)db_int(functions_take_text(duckdb_profiling_info_get_value(info, name), &scratch));
    arena_free(&scratch);
    return figure;
}

/* The figures are in groups, which are children of the root beside the plan. */
static uint64_t find_figure(duckdb_profiling_info root, const char *name) {
    uint64_t figure = 0;
    for (idx_t i = 0; root && !figure && i < duckdb_profiling_info_get_child_count(root); i++)
        figure = read_figure(duckdb_profiling_info_get_child(root, i), name);
    return figure;
}

query_reading query_last_reading(query_session *session) {
    duckdb_profiling_info root = duckdb_get_profiling_info(query_connection(session));
    if (root && db_is_older()) /* where a name that it lacks would end the process */
        return (query_reading){read_figure(root, "CUMULATIVE_ROWS_SCANNED"),
                               read_figure(root, "TOTAL_BYTES_READ")};
    return (query_reading){find_figure(root, "total_rows_scanned"), find_figure(root, "total_bytes_read")};
}
