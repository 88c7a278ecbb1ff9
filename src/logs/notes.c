/* notes.c: the lake's tables in _smew, and its views. The views are plain SQL, so stock DuckDB reads them.
 * Only log_data and log_events name files, and only they are ever replaced. */
#include "logs/desk.h"
#include "store/catalog.h"

void notes_put_rows_view(sqlbuf *sql, const lake_table *t, const lake_part *parts, size_t count) {
    series_put_rows(sql, series_of(t),
                    &(series_source){parts, .count = count, .has_staging = true, .has_time = true});
}

/* A lake that has no events for new templates still tells their first text when they change. */
void notes_put_versions(sqlbuf *sql, str events) {
    sqlbuf_format(
        sql,
        "SELECT tenant_id, template_id, v.number AS template_version, min(v.text) AS template FROM ("
        "SELECT tenant_id, template_id, unnest([{number: old_version, text: old_template}, "
        "{number: new_version, text: new_template}]) AS v FROM ($q) WHERE event_kind IN (0, 1, 6)) "
        "WHERE v.number > 0 GROUP BY ALL",
        events);
}

static void put_logs_view(sqlbuf *sql) {
    sqlbuf_raw(
        sql,
        "CREATE VIEW _smew.logs AS SELECT tenant_id, time, severity_number, severity_text, "
        "CASE WHEN " NOTES_IS_REBUILT " THEN decode(separators[1]) || array_to_string(list_transform(tokens, "
        "lambda token, i: coalesce(decode(params[slots[i]].value), token) || decode(separators[i + 1])), '') "
        "ELSE decode(body, 'replace') END AS line, " NOTES_IS_REBUILT " AS rebuilt, "
        "template_id, template_version, template, list_transform(params, lambda p: decode(p.value)) AS "
        "params, "
        "trace_id, lower(hex(span_id)) AS span_id, flags, event_name, attributes::JSON AS attributes, "
        "dropped_attributes_count, resource_attributes::JSON AS resource_attributes, resource_schema_url, "
        "scope_name, scope_version, scope_attributes::JSON AS scope_attributes, scope_schema_url, "
        "time_unix_nano, "
        "observed_time_unix_nano, body_kind, body, confidence, lossy_flag, parse_failure, load_number, "
        "record_number "
        "FROM _smew.log_data LEFT JOIN (SELECT *, string_split(template, ' ') AS tokens, "
        "list_transform(tokens, "
        "lambda token, i: CASE WHEN token = '<*>' THEN list_position(wildcards, i) END) AS slots FROM "
        "(SELECT *, "
        "list_filter(list_transform(string_split(template, ' '), lambda token, i: CASE WHEN token = '<*>' "
        "THEN i "
        "END), lambda i: i IS NOT NULL) AS wildcards FROM (");
    notes_put_versions(sql, STR("FROM _smew.log_events"));
    sqlbuf_raw(sql, "))) USING (tenant_id, template_id, template_version);");
}

static void put_views(sqlbuf *sql) {
    put_logs_view(sql);
    sqlbuf_raw(
        sql, "CREATE VIEW _smew.log_audit AS SELECT tenant_id, time AS timestamp, "
             "* EXCLUDE (tenant_id, time, timestamp, triggering_line_time), "
             "make_timestamptz(triggering_line_time // 1000) AS triggering_line_time FROM _smew.log_events;"
             "CREATE VIEW _smew.log_templates AS SELECT tenant_id, template_id, template_version, template, "
             "coalesce(lines, 0) AS lines, first_time, last_time, created_at, changed_at FROM ("
             "SELECT tenant_id, template_id, max(new_version) AS template_version, arg_max(new_template, "
             "new_version) "
             "AS template, min(time) AS created_at, max(time) AS changed_at FROM _smew.log_events "
             "WHERE event_kind IN (0, 1, 6) GROUP BY ALL) LEFT JOIN (SELECT tenant_id, template_id, count(*) "
             "AS lines, "
             "min(time) AS first_time, max(time) AS last_time FROM _smew.log_data GROUP BY ALL) "
             "USING (tenant_id, template_id);");
    /* A table of the user's keeps its name. */
    static const char *const names[] = {"logs", "log_templates", "log_audit"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sqlbuf_format(sql, "CREATE VIEW IF NOT EXISTS main.$i AS FROM _smew.$i;", str_of(names[i]),
                      str_of(names[i]));
}

static void put_series(sqlbuf *sql, const log_series *series) {
    series_put_create_staging(sql, series);
    sqlbuf_format(sql, "CREATE VIEW _smew.$i AS ", str_of(series->view));
    series_put_rows(sql, series, &(series_source){.has_staging = true, .has_time = true});
    sqlbuf_raw(sql, ";");
}

smew_status notes_create(const logs_desk *desk, const table_job *job, smew_error *err) {
    arena scratch = {0};
    table_job found = *job;
    smew_status rc = table_find(job->con, (store_name){desk->catalog, STR("main"), STR("logs")}, &scratch,
                                &found.table, err);
    if (!rc && !found.table.has_own_schema) rc = catalog_create(job->con, &found.table.name, err);
    if (!rc) rc = lake_create_notes(&found, err);
    arena_free(&scratch);
    if (rc) return rc;
    sqlbuf sql = {0};
    maintain_put_notes(&sql, desk->catalog);
    sqlbuf_raw(&sql, "CREATE TABLE _smew.log_counters AS SELECT 1::BIGINT AS next_template_id, 1::BIGINT AS "
                     "next_load_number;"
                     "CREATE TABLE _smew.log_leaves (tenant_id VARCHAR, template_id UBIGINT, state BLOB);"
                     "CREATE TABLE _smew.log_settings (tenant_id VARCHAR, name VARCHAR, value VARCHAR);");
    put_series(&sql, &series_data);
    put_series(&sql, &series_audit);
    put_views(&sql);
    return db_run(job->con, &sql, err);
}
