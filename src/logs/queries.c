/* queries.c: each report as SQL. Every column comes back as text, or as the bytes of a line. */
#include "logs/desk.h"
#include "logs/reader.h"

#define TIME "effective_time_unix_nano"
#define FILTERED_COLUMNS " tenant_id template_id severity_number trace_id " TIME " "
#define BRIEF_COLUMNS                                                                                        \
    FILTERED_COLUMNS "template_version severity_text body_kind body params separators lossy_flag "           \
                     "load_number record_number line_ending "

static void put_window(sqlbuf *sql, const report_filter *f, str time) {
    if (f->first_time) sqlbuf_format(sql, " AND $q >= $d", time, f->first_time);
    if (f->last_time < INT64_MAX) sqlbuf_format(sql, " AND $q <= $d", time, f->last_time);
    if (f->template_id >= 0) sqlbuf_format(sql, " AND template_id = $d", f->template_id);
}

static void put_tenant_rows(sqlbuf *sql, const log_files *files, const series_source *source) {
    sqlbuf_raw(sql, "FROM (");
    series_put_rows(sql, files->series, source);
    /* A file's rows are known to be its tenant's. */
    sqlbuf_format(sql, ") WHERE $q", files->has_staging ? STR("tenant_id = ") : STR("true"));
    if (files->has_staging) sqlbuf_string(sql, files->tenant);
}

void report_put_events(sqlbuf *sql, const logs_report *r) {
    series_source source = files_source(&r->audit, NULL);
    put_tenant_rows(sql, &r->audit, &source);
}

static void put_versions(sqlbuf *sql, const logs_report *r) {
    sqlbuf events = {0};
    series_source source = files_source(
        &r->audit, " tenant_id event_kind template_id old_version new_version old_template new_template ");
    put_tenant_rows(&events, &r->audit, &source);
    notes_put_versions(sql, sqlbuf_part(sql, &events));
    sqlbuf_free(&events);
}

void report_put_rows(sqlbuf *sql, const logs_report *r, const char *columns) {
    const report_filter *f = &r->filter;
    bool has_line = !columns || f->text.ptr;
    bool is_brief =
        r->request->format == LOGS_TEXT && r->request->kind != LOGS_CHECK; /* and quicker to plan */
    series_source source = files_source(&r->data, !has_line ? columns : is_brief ? BRIEF_COLUMNS : NULL);
    source.has_place = source.variants != NULL;
    if (has_line)
        sqlbuf_raw(sql, "FROM (SELECT *, " NOTES_IS_REBUILT
                        " AS rebuilt, system.main.smew_log_line(rebuilt, template, params, "
                        "separators, body, template_id, template_version) AS line FROM (");
    put_tenant_rows(sql, &r->data, &source);
    put_window(sql, f, STR(TIME));
    windows_put_condition(sql, r);
    if (f->severity) sqlbuf_format(sql, " AND severity_number >= $d", f->severity);
    if (f->trace_id.ptr) sqlbuf_format(sql, " AND trace_id = replace($s, '-', '')::UUID", f->trace_id);
    if (!has_line) return;
    sqlbuf_raw(sql, ") LEFT JOIN (SELECT * EXCLUDE (tenant_id) FROM (");
    put_versions(sql, r);
    sqlbuf_raw(sql, ")) USING (template_id, template_version))");
    str fold = f->ignores_case ? STR("lower") : STR("");
    if (f->text.ptr)
        sqlbuf_format(sql, " WHERE contains($q(decode(line, 'replace')), $q($s))", fold, fold, f->text);
}

/* Begins the query, up to the parenthesis that opens its source. */
static void put_select(sqlbuf *sql, logs_report *r, const report_column *columns, size_t count) {
    r->columns = columns;
    r->column_count = count;
    sqlbuf_raw(sql, "SELECT ");
    for (const report_column *c = columns; c < columns + count; c++)
        sqlbuf_format(sql, "($q)$q, ", str_of(c->sql ? c->sql : c->name),
                      c->kind == CELL_LINE ? STR("") : STR("::VARCHAR"));
    sqlbuf_raw(sql, "FROM (");
}

static void put_limit(sqlbuf *sql, const logs_report *r) {
    if (r->filter.limit > 0) sqlbuf_format(sql, " LIMIT $d", r->filter.limit);
}

/* ---- Lines ---- */

static const report_column search_columns[] = {
    {"line", CELL_LINE, NULL},
    {"line_ending", CELL_TEXT, NULL},
    {"time", CELL_TIME, "nullif(" TIME ", 0)"},
    {"severity_text", CELL_TEXT, NULL},
    {"severity_number", CELL_PLAIN, NULL},
    {"template_id", CELL_PLAIN, NULL},
    {"template_version", CELL_PLAIN, NULL},
    {"template", CELL_TEXT, NULL},
    {"params", CELL_PLAIN,
     "to_json(list_transform(params, lambda p: {type: CASE WHEN p.type_tag BETWEEN 0 AND 7 THEN "
     "['IP', 'UUID', 'NUM', 'HEX', 'TS', 'PATH', 'STR', 'OVERFLOW'][p.type_tag + 1] ELSE 'unknown' END, "
     "value: decode(p.value, 'replace')}))"},
    {"rebuilt", CELL_PLAIN, NULL},
    {"trace_id", CELL_TEXT, "replace(trace_id::VARCHAR, '-', '')"},
    {"span_id", CELL_TEXT, "lower(hex(span_id))"},
    {"flags", CELL_PLAIN, NULL},
    {"event_name", CELL_TEXT, NULL},
    {"attributes", CELL_JSON, NULL},
    {"dropped_attributes_count", CELL_PLAIN, NULL},
    {"resource_attributes", CELL_JSON, NULL},
    {"resource_schema_url", CELL_TEXT, NULL},
    {"scope_name", CELL_TEXT, NULL},
    {"scope_version", CELL_TEXT, NULL},
    {"scope_attributes", CELL_JSON, NULL},
    {"scope_schema_url", CELL_TEXT, NULL},
    {"time_unix_nano", CELL_PLAIN, NULL},
    {"observed_time_unix_nano", CELL_PLAIN, NULL},
    {"body_kind", CELL_PLAIN, NULL},
    {"confidence", CELL_JSON, NULL},
    {"lossy_flag", CELL_PLAIN, NULL},
};
_Static_assert(COUNT_OF(search_columns) <= REPORT_MOST_COLUMNS, "a row's cells are an array");

/* Rows of another writer have no numbers, and keep the order of their times, and then of their files. */
static void put_arrival(sqlbuf *sql, const logs_report *r, str direction) {
    sqlbuf_format(sql, "load_number $q NULLS FIRST, record_number $q", direction, direction);
    if (r->data.variants.len) sqlbuf_format(sql, ", " TIME " $q, place $q", direction, direction);
}

/* The times alone tell where the limit falls, which spares rebuilding the lines beyond. */
static smew_status narrow_to_limit(logs_report *r, str direction, smew_error *err) {
    report_filter *f = &r->filter;
    if (f->limit < 0 || f->text.ptr || f->trace_id.ptr) return SMEW_OK;
    sqlbuf sql = {0};
    int64_t edge;
    sqlbuf_raw(&sql, "SELECT " TIME " FROM (");
    report_put_rows(&sql, r, FILTERED_COLUMNS);
    sqlbuf_format(&sql, ") ORDER BY 1 $q LIMIT 1 OFFSET $d", direction, f->limit - 1);
    smew_status rc = db_number(r->con, &sql, &edge, err);
    if (rc || !edge) return rc;
    *(f->is_newest_first ? &f->first_time : &f->last_time) = edge;
    return r->data.variants.len ? SMEW_OK : report_choose_data(r, err);
}

static smew_status put_search(logs_report *r, sqlbuf *sql, smew_error *err) {
    static const report_column count[] = {{"count", CELL_PLAIN, "count(*)"}};
    if (r->filter.only_counts) {
        put_select(sql, r, count, COUNT_OF(count));
        report_put_rows(sql, r, FILTERED_COLUMNS);
        put_limit(sql, r);
        sqlbuf_raw(sql, ")");
        return SMEW_OK;
    }
    str direction = r->filter.is_newest_first ? STR("DESC") : STR("ASC");
    smew_status rc = narrow_to_limit(r, direction, err);
    put_select(sql, r, search_columns,
               r->request->format == LOGS_TEXT ? LINE_SEVERITY + 1 : COUNT_OF(search_columns));
    report_put_rows(sql, r, NULL);
    sqlbuf_format(sql, ") ORDER BY " TIME " $q, ", direction);
    put_arrival(sql, r, direction);
    put_limit(sql, r);
    return rc;
}

static smew_status put_cat(logs_report *r, sqlbuf *sql, smew_error *err) {
    static const report_column columns[] = {{"line", CELL_LINE, NULL},
                                            {"line_ending", CELL_TEXT, NULL},
                                            {"template_id", CELL_PLAIN, NULL},
                                            {"rebuilt", CELL_PLAIN, NULL}};
    (void)err;
    put_select(sql, r, columns, r->request->format == LOGS_TEXT ? LINE_ENDING + 1 : COUNT_OF(columns));
    report_put_rows(sql, r, NULL);
    sqlbuf_raw(sql, ") ORDER BY ");
    put_arrival(sql, r, STR("ASC"));
    put_limit(sql, r);
    return SMEW_OK;
}

/* ---- Templates ---- */

/* A sparkline spans the window that was asked for, and where that is open, the lines' own times. */
static smew_status find_span(logs_report *r, int64_t *first, int64_t *last, smew_error *err) {
    *first = r->filter.first_time;
    *last = r->filter.last_time;
    if (*first && *last < INT64_MAX) return SMEW_OK;
    sqlbuf sql = {0};
    db_rows found;
    series_source source = files_source(&r->data, FILTERED_COLUMNS);
    sqlbuf_raw(&sql, "SELECT min(" TIME "), max(" TIME ") FROM (");
    put_tenant_rows(&sql, &r->data, &source);
    put_window(&sql, &r->filter, STR(TIME));
    sqlbuf_raw(&sql, " AND " TIME " > 0)");
    smew_status rc = db_query(r->con, &sql, &r->memory, &found, err);
    if (!rc && !*first) *first = db_int(found.cells[0]);
    if (!rc && *last == INT64_MAX) *last = db_int(found.cells[1]);
    return rc;
}

static smew_status put_templates(logs_report *r, sqlbuf *sql, smew_error *err) {
    static const report_column columns[] = {
        {"template_id", CELL_PLAIN, NULL},
        {"count", CELL_PLAIN, "lines"},
        {"template", CELL_TEXT, NULL},
        {"sparkline", CELL_PLAIN, "to_json(list_transform(range(steps), lambda i: coalesce(counts[i], 0)))"},
        {"sparkline_start", CELL_TIME, NULL},
        {"sparkline_step_nanos", CELL_PLAIN, NULL},
        {"template_version", CELL_PLAIN, "coalesce(template_version, 0)"},
        {"severity_number", CELL_PLAIN, NULL},
        {"first_time", CELL_TIME, "nullif(first_time, 0)"},
        {"last_time", CELL_TIME, "nullif(last_time, 0)"}};
    int64_t first, last, steps = r->filter.buckets;
    smew_status rc = find_span(r, &first, &last, err);
    int64_t step = last > first ? (last - first) / steps : 0;
    step += step < INT64_MAX;
    put_select(sql, r, columns, COUNT_OF(columns));
    sqlbuf_format(
        sql,
        "SELECT template_id, sum(n) AS lines, map(list(step), list(n)) AS counts, max(severity) AS "
        "severity_number, "
        "min(first_time) AS first_time, max(last_time) AS last_time, $d AS steps, $d AS sparkline_start, "
        "$d AS sparkline_step_nanos FROM (SELECT template_id, greatest(" TIME
        " - $d, 0) // $d AS step, count(*) AS n, "
        "max(severity_number) AS severity, min(" TIME ") AS first_time, max(" TIME ") AS last_time FROM (",
        steps, first, step, first, step);
    report_put_rows(sql, r, FILTERED_COLUMNS);
    sqlbuf_raw(
        sql, ") GROUP BY ALL) GROUP BY template_id) LEFT JOIN (SELECT template_id, max(template_version) AS "
             "template_version, arg_max(template, template_version) AS template FROM (");
    put_versions(sql, r);
    sqlbuf_raw(sql, ") GROUP BY ALL) USING (template_id) ORDER BY lines DESC, template_id");
    put_limit(sql, r);
    return rc;
}

static smew_status put_drift(logs_report *r, sqlbuf *sql, smew_error *err) {
    static const report_column columns[] = {
        {"template_id", CELL_PLAIN, NULL},
        {"change", CELL_TEXT, "CASE WHEN bool_or(event_kind = 6) THEN 'new' ELSE 'changed' END"},
        {"template", CELL_TEXT, "arg_max(new_template, new_version)"},
        {"old_template", CELL_TEXT,
         "CASE WHEN NOT bool_or(event_kind = 6) THEN arg_min(old_template, new_version) END"},
        {"template_version", CELL_PLAIN, "max(new_version)"},
        {"old_version", CELL_PLAIN, "min(coalesce(old_version, 0))"},
        {"first_time", CELL_TIME, "min(moment)"},
        {"last_time", CELL_TIME, "max(moment)"},
        {"widenings", CELL_PLAIN, "count_if(event_kind = 0)"},
        {"type_expansions", CELL_PLAIN, "count_if(event_kind = 1)"}};
    (void)err;
    put_select(sql, r, columns, COUNT_OF(columns));
    sqlbuf_format(sql, "SELECT *, $q AS moment FROM (",
                  r->filter.uses_line_time ? STR("coalesce(triggering_line_time, timestamp)")
                                           : STR("timestamp"));
    report_put_events(sql, r);
    sqlbuf_raw(sql, ")) WHERE event_kind IN (0, 1, 6)");
    put_window(sql, &r->filter, STR("moment"));
    sqlbuf_raw(sql, " GROUP BY template_id ORDER BY min(moment), template_id");
    put_limit(sql, r);
    return SMEW_OK;
}

/* ---- Counters ---- */

static void add_sizes(const log_files *files, int64_t *count, int64_t *bytes) {
    for (size_t i = 0; i < BUF_COUNT(files->parts, lake_part); i++, ++*count) *bytes += files_size(files, i);
}

static smew_status put_stats(logs_report *r, sqlbuf *sql, smew_error *err) {
    static const report_column columns[] = {
        {"tenant_id", CELL_TEXT, NULL},
        {"lines", CELL_PLAIN, NULL},
        {"templates", CELL_PLAIN, NULL},
        {"files", CELL_PLAIN, NULL},
        {"bytes", CELL_PLAIN, NULL},
        {"merges", CELL_PLAIN, NULL},
        {"parse_failures", CELL_PLAIN, "coalesce(to_json(failures), '{}')"},
        {"body_share", CELL_JSON, NULL},
        {"confidence_median", CELL_JSON, "confidences[1]"},
        {"confidence_p1", CELL_JSON, "confidences[2]"},
        {"overflows", CELL_PLAIN, NULL}};
    (void)err;
    int64_t files = 0, bytes = 0;
    add_sizes(&r->data, &files, &bytes);
    add_sizes(&r->audit, &files, &bytes);
    put_select(sql, r, columns, r->request->kind == LOGS_CHECK ? STATS_BYTES + 1 : COUNT_OF(columns));
    sqlbuf_format(sql,
                  "SELECT $s AS tenant_id, $d AS files, $d AS bytes, count(*) AS lines, count(body) / "
                  "nullif(count(*), 0) AS body_share, "
                  "quantile_disc(confidence, [0.5, 0.01]) AS confidences, "
                  "histogram(coalesce(parse_failure, 'unknown')) FILTER (lossy_flag) AS failures FROM (",
                  r->data.tenant, files, bytes);
    report_put_rows(sql, r, " tenant_id body confidence parse_failure lossy_flag ");
    sqlbuf_raw(sql, ")), (SELECT count(*) AS overflows FROM (");
    report_put_rows(sql, r, " tenant_id body params ");
    sqlbuf_raw(sql, " AND body IS NOT NULL AND 7 IN list_transform(params, lambda p: p.type_tag))), "
                    "(SELECT count(DISTINCT template_id) FILTER (event_kind IN (0, 1, 6)) AS templates, "
                    "count(*) FILTER (event_kind IN (0, 1)) AS merges FROM (");
    report_put_events(sql, r);
    sqlbuf_raw(sql, "))");
    return SMEW_OK;
}

smew_status report_put_query(logs_report *r, sqlbuf *sql, smew_error *err) {
    static smew_status (*const builders[LOGS_KIND_COUNT])(logs_report *, sqlbuf *, smew_error *) = {
        put_templates, put_search, put_drift, put_cat, put_stats, put_stats};
    return builders[r->request->kind](r, sql, err);
}
