/* check.c: what `smew logs check` asks of a tenant's files, beyond the reader's contract. */
#include "logs/reader.h"

/* Runs a query that gives a message for each fault. */
static smew_status find_fault(const logs_report *r, sqlbuf *sql, smew_error *err) {
    arena scratch = {0};
    db_rows found;
    sqlbuf_raw(sql, " LIMIT 1");
    smew_status rc = db_query(r->con, sql, &scratch, &found, err);
    if (!rc && found.rows)
        rc = err_set(err, SMEW_INVALID, -1, "tenant \"%.*s\": %s", STR_ARG(r->data.tenant),
                     found.cells[0].ptr);
    arena_free(&scratch);
    return rc;
}

static smew_status check_lines(const logs_report *r, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql,
               "SELECT concat('a row of version ', template_version, ' of template ', template_id, CASE WHEN "
               "template IS NULL THEN ' has no audit event' ELSE ' is not rebuilt to its body' END) FROM (");
    report_put_rows(&sql, r, NULL);
    sqlbuf_raw(&sql, ") WHERE body_kind = 0 AND (coalesce(line <> body, line IS NULL) OR (template_id <> 0 "
                     "AND template IS NULL))");
    return find_fault(r, &sql, err);
}

static smew_status check_events(const logs_report *r, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "WITH events AS (");
    report_put_events(&sql, r);
    sqlbuf_raw(
        &sql,
        ") SELECT concat('an audit event of kind ', event_kind, ' has the type ', event_type) FROM events "
        "WHERE event_type <> CASE event_kind WHEN 0 THEN 'template_widened' WHEN 1 THEN "
        "'template_type_expanded' "
        "WHEN 2 THEN 'template_widening_rejected_degenerate' WHEN 6 THEN 'template_created' END UNION ALL "
        "SELECT concat('version ', new_version, ' of template ', template_id, ' has two texts') FROM events "
        "WHERE event_kind IN (0, 1, 6) GROUP BY template_id, new_version HAVING min(new_template) <> "
        "max(new_template)");
    if (!r->request->from && r->has_tenant)
        sqlbuf_raw(
            &sql,
            " UNION ALL SELECT concat('template ', template_id, ' is past the counter of ids') FROM events, "
            "_smew.log_counters WHERE template_id >= next_template_id");
    return find_fault(r, &sql, err);
}

static smew_status check_counts(const logs_report *r, const log_files *files, smew_error *err) {
    series_source source = files_source(files, " tenant_id ");
    if (r->request->from || !source.count) return SMEW_OK;
    int64_t listed = 0;
    for (size_t i = 0; i < source.count; i++) listed += source.parts[i].rows;
    source.has_staging = false;
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "SELECT concat('its $q files hold ', count(*), ' rows, and _smew.parts lists $d') FROM (",
                  str_of(files->series->folder), listed);
    series_put_rows(&sql, files->series, &source);
    sqlbuf_format(&sql, ") HAVING count(*) <> $d", listed);
    return find_fault(r, &sql, err);
}

smew_status report_check_copies(const logs_report *r, smew_error *err) {
    series_source source = files_source(&r->data, " load_number record_number tenant_id ");
    sqlbuf sql = {0};
    sqlbuf_raw(&sql,
               "SELECT concat('record ', record_number, ' of load ', load_number, ' is there twice') FROM (");
    series_put_rows(&sql, &series_data, &source);
    sqlbuf_format(&sql,
                  ") WHERE tenant_id = $s AND load_number IS NOT NULL GROUP BY load_number, record_number "
                  "HAVING count(*) > 1",
                  r->data.tenant);
    smew_status rc = find_fault(r, &sql, err);
    if (rc == SMEW_INVALID && r->may_hold_copies)
        err_hint(err, "A merge is running, or was cut short. Read the database itself, or run \"smew "
                      "maintain\" on it first.");
    return rc;
}

smew_status report_check_lake(const logs_report *r, smew_error *err) {
    smew_status rc = check_counts(r, &r->data, err);
    if (!rc) rc = check_counts(r, &r->audit, err);
    if (!rc) rc = check_events(r, err);
    if (!rc) rc = check_lines(r, err);
    return rc || r->may_hold_copies ? rc : report_check_copies(r, err);
}
