/* report.c: finds a lake's files and tenants, and runs a report's query for each. */
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "logs/line_function.h"
#include "logs/reader.h"
#include "store/lake/home.h"

static void add_tenant(logs_report *r, str name) {
    size_t at = BUF_COUNT(r->tenants, str);
    for (const str *known = BUF_ITEMS(r->tenants, str); at && strcmp(known[at - 1].ptr, name.ptr) >= 0; at--)
        if (str_equal(known[at - 1], name)) return;
    if (!buf_push(&r->tenants, sizeof name)) return;
    str *all = BUF_ITEMS(r->tenants, str);
    memmove(all + at + 1, all + at, r->tenants.len - (at + 1) * sizeof name);
    all[at] = name;
}

static bool is_for_all_tenants(const logs_request *request) {
    return !request->tenant.ptr && (request->kind == LOGS_STATS || request->kind == LOGS_CHECK);
}

static str asked_tenant(const logs_request *request) {
    return request->tenant.ptr ? request->tenant : STR(LOGS_DEFAULT_TENANT);
}

static bool has_ledger(logs_report *r, str root) {
    buf pattern = {0};
    glob_t found;
    for (size_t i = 0; i < root.len; i++)
        buf_printf(&pattern, root.ptr[i] == '/' ? "%c" : "\\%c", root.ptr[i]);
    buf_append(&pattern, STR("/../" LEDGER_PREFIX "*"));
    bool is_found = glob(buf_keep(&pattern, &r->memory).ptr, 0, NULL, &found) == 0;
    globfree(&found);
    return is_found;
}

static smew_status list_folder(logs_report *r, const char *from, smew_error *err) {
    char *real = realpath(from, NULL);
    if (!real) return err_errno(err, "could not open \"%s\"", from);
    str root = r->data.root = arena_copy(&r->memory, str_of(real));
    free(real);
    buf data = {0};
    buf_printf(&data, "%.*s/%s", STR_ARG(root), series_data.folder);
    struct stat info;
    const char *path = buf_keep(&data, &r->memory).ptr;
    if (r->memory.failed) return err_no_memory(err);
    if (stat(path, &info) || !S_ISDIR(info.st_mode)) {
        err_fill(err, SMEW_INVALID, -1, "\"%s\" is not a log lake, since it has no folder \"data\"", from);
        err_hint(err, "A database's log lake is the folder <database>" HOME_SUFFIX "/" SERIES_FOLDER ".");
        return SMEW_INVALID;
    }
    /* The data first: an audit file is there before any row that needs it. */
    smew_status rc = files_list_folder(&series_data, root, &r->memory, &r->data_files, err);
    if (!rc) rc = files_list_folder(&series_audit, root, &r->memory, &r->audit_files, err);
    r->may_hold_copies = has_ledger(r, root);
    return rc;
}

/* One query gives the parts, the lake's folder, and the tenants that have staged rows or events. */
static smew_status list_own(logs_report *r, db_rows *found, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(
        &sql,
        "SELECT table_name, path, rows, bytes FROM _smew.parts WHERE schema_name = '_smew' UNION ALL "
        "SELECT DISTINCT 'rows', tenant_id, NULL, NULL FROM _smew.$i UNION ALL "
        "SELECT DISTINCT 'events', tenant_id, NULL, NULL FROM _smew.$i ORDER BY 2",
        str_of(series_data.staging), str_of(series_audit.staging));
    smew_status rc = db_query(r->con, &sql, &r->memory, found, err);
    if (rc == SMEW_INVALID && strstr(err->message, "Catalog Error"))
        return SMEW_OK; /* nothing was ever ingested */
    buf root = {0};
    buf_printf(&root, "%s" HOME_SUFFIX, store_real_path(r->store) ? store_real_path(r->store) : "");
    r->data.root = buf_keep(&root, &r->memory);
    if (!rc) rc = files_list_own(&series_data, found, &r->memory, &r->data_files, err);
    return rc ? rc : files_list_own(&series_audit, found, &r->memory, &r->audit_files, err);
}

static smew_status list_lake(logs_report *r, smew_error *err) {
    smew_status rc = r->request->from ? list_folder(r, r->request->from, err) : list_own(r, &r->notes, err);
    r->audit.root = r->data.root;
    for (size_t i = 0; !rc && i < BUF_COUNT(r->data_files, log_file); i++)
        add_tenant(r, BUF_ITEMS(r->data_files, log_file)[i].place.tenant);
    for (size_t i = 0; !rc && i < BUF_COUNT(r->audit_files, log_file); i++)
        add_tenant(r, BUF_ITEMS(r->audit_files, log_file)[i].place.tenant);
    for (size_t i = 0; !rc && i < r->notes.rows; i++)
        if (!db_cell(&r->notes, i, 2).ptr) add_tenant(r, db_cell(&r->notes, i, 1));
    r->has_tenant = is_for_all_tenants(r->request);
    if (!r->has_tenant) {
        str asked = asked_tenant(r->request);
        for (size_t i = 0; i < BUF_COUNT(r->tenants, str); i++)
            r->has_tenant |= str_equal(BUF_ITEMS(r->tenants, str)[i], asked);
        r->tenants.len = 0;
        buf_write(&r->tenants, &asked, sizeof asked);
    }
    return !rc && (r->tenants.failed || r->memory.failed) ? err_no_memory(err) : rc;
}

static bool has_staged(const logs_report *r, str what, str tenant) {
    for (size_t i = 0; i < r->notes.rows; i++)
        if (str_equal(db_cell(&r->notes, i, 0), what) && str_equal(db_cell(&r->notes, i, 1), tenant))
            return true;
    return false;
}

static smew_status choose(log_files *files, const buf *all, int64_t first_time, int64_t last_time,
                          smew_error *err) {
    buf parts = {0};
    for (size_t i = 0; i < BUF_COUNT(*all, log_file); i++) {
        const log_file *file = &BUF_ITEMS(*all, log_file)[i];
        if (str_equal(file->place.tenant, files->tenant) &&
            file->place.period >= first_time / files->series->period &&
            file->place.period <= last_time / files->series->period)
            buf_write(&parts, &file->part, sizeof file->part);
    }
    smew_status rc = parts.failed
                         ? err_no_memory(err)
                         : files_adopt(files, BUF_ITEMS(parts, lake_part), BUF_COUNT(parts, lake_part), err);
    buf_free(&parts);
    return rc;
}

smew_status report_choose_data(logs_report *r, smew_error *err) {
    return choose(&r->data, &r->data_files, r->filter.first_time, r->filter.last_time, err);
}

static smew_status start_query(logs_report *r, smew_error *err) {
    sqlbuf sql = {0};
    duckdb_destroy_result(&r->result);
    smew_status rc = windows_remain(r) ? windows_advance(r, err) : SMEW_OK;
    if (!rc) rc = report_put_query(r, &sql, err);
    if (!rc) rc = db_stream(r->con, &sql, &r->result, err);
    sqlbuf_free(&sql);
    return rc;
}

static smew_status start_tenant(logs_report *r, smew_error *err) {
    str tenant = r->data.tenant = r->audit.tenant = BUF_ITEMS(r->tenants, str)[r->next_tenant++];
    r->data.has_staging = has_staged(r, STR("rows"), tenant);
    r->audit.has_staging = has_staged(r, STR("events"), tenant);
    smew_status rc = r->request->kind == LOGS_DRIFT ? SMEW_OK : report_choose_data(r, err);
    if (!rc) rc = choose(&r->audit, &r->audit_files, 0, INT64_MAX, err);
    if (!rc && r->may_hold_copies) rc = report_check_copies(r, err);
    if (!rc && r->request->kind == LOGS_CHECK) rc = report_check_lake(r, err);
    if (!rc) rc = windows_plan(r, err);
    return rc ? rc : start_query(r, err);
}

/* What smew_log_line says is no fault of the user's input. */
static smew_status reword(smew_status rc, smew_error *err) {
    static const char kind[] = "Invalid Input Error: ";
    const char *text = rc ? strstr(err->message, kind) : NULL;
    if (text) memmove(err->message, text + strlen(kind), strlen(text + strlen(kind)) + 1);
    return rc;
}

smew_status logs_report_open(store *s, duckdb_connection con, const logs_request *request, logs_report **out,
                             smew_error *err) {
    logs_report *r = calloc(1, sizeof *r);
    if (!(*out = r)) return err_no_memory(err);
    bool is_strict = request->kind == LOGS_CHECK;
    r->store = s;
    r->con = con;
    r->request = request;
    r->data = (log_files){&series_data, con, .is_strict = is_strict};
    r->audit = (log_files){&series_audit, con, .is_strict = is_strict};
    smew_status rc = report_read_filter(request, &r->filter, err);
    if (!rc) rc = line_function_register(s, con, err);
    visit_begin(store_visits(s), &r->visit);
    if (!rc) rc = db_run_text(con, "BEGIN TRANSACTION READ ONLY", err);
    r->has_begun = !rc;
    if (!rc) rc = list_lake(r, err);
    if (!rc && r->tenants.len) rc = start_tenant(r, err);
    if (rc) logs_report_close(r);
    if (rc) *out = NULL;
    return reword(rc, err);
}

void logs_report_close(logs_report *r) {
    if (!r) return;
    smew_error ignored;
    duckdb_destroy_data_chunk(&r->chunk);
    duckdb_destroy_result(&r->result);
    while (r->has_begun && db_run_text(r->con, "ROLLBACK", &ignored) == SMEW_CANCELLED) continue;
    lake_end_visit(r->store, r->con, &r->visit);
    files_free(&r->data);
    files_free(&r->audit);
    buf_free(&r->data_files);
    buf_free(&r->audit_files);
    buf_free(&r->tenants);
    buf_free(&r->scratch);
    arena_free(&r->memory);
    free(r);
}

bool logs_report_has_tenant(const logs_report *r) { return r->has_tenant; }

smew_status logs_report_next(logs_report *r, const str **cells, smew_error *err) {
    *cells = NULL;
    while (!r->chunk || r->next_row == duckdb_data_chunk_get_size(r->chunk)) {
        duckdb_destroy_data_chunk(&r->chunk);
        r->next_row = 0;
        if (!r->tenants.len) return SMEW_OK;
        if ((r->chunk = duckdb_fetch_chunk(r->result))) continue;
        if (duckdb_result_error(&r->result)) return reword(db_fail(&r->result, err), err);
        if (!windows_remain(r) && r->next_tenant == BUF_COUNT(r->tenants, str)) return SMEW_OK;
        smew_status rc = windows_remain(r) ? start_query(r, err) : start_tenant(r, err);
        if (rc) return reword(rc, err);
    }
    for (size_t i = 0; i < r->column_count; i++)
        r->cells[i] = db_vector_text(duckdb_data_chunk_get_vector(r->chunk, i), r->next_row);
    r->next_row++;
    r->rows_given++;
    *cells = r->cells;
    return SMEW_OK;
}
