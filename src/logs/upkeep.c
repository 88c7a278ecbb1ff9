/* upkeep.c: sealing, merging and expiry, on the part list and ledger that Parquet tables use. */
#include "logs/copy.h"
#include "logs/desk.h"
#include "logs/files.h"
#include "store/times.h"

/* ---- Merging ---- */

/* A server merges every minute. To add each minute's rows to a large file would write it again each time, so
 * while a folder is still filling, a part waits for as many bytes again. */
static bool is_worth_merging(const lake_table *t, const lake_part *parts, size_t count) {
    enum { CHEAP_BYTES = 1 << 20, QUIET_MILLIS = 10 * 60 * 1000 };
    int64_t later_bytes = 0;
    for (size_t i = 1; i < count; i++) later_bytes += parts[i].bytes;
    return !t->job.is_routine || parts->bytes <= later_bytes + CHEAP_BYTES ||
           series_file_millis(parts[count - 1].path) < times_now() / 1000 - QUIET_MILLIS;
}

/* The new parts stand where the first of these did. */
static smew_status copy_parts_where(lake_table *t, const lake_part *parts, size_t count, str condition,
                                    int64_t *rows, smew_error *err) {
    log_filer filer = {t, series_of(t), .is_merging = true};
    log_files files = {filer.series, t->job.con, .root = t->root};
    series_place place;
    size_t before = BUF_COUNT(t->added, lake_part);
    smew_status rc = series_read_path(filer.series, parts->path, &t->memory, &place, err);
    filer.tenant = files.tenant = place.tenant;
    if (!rc) rc = files_adopt(&files, parts, count, err);
    series_source source = files_source(&files, NULL);
    if (!rc) rc = copy_rows(&filer, &source, condition, rows, err);
    for (size_t i = before; i < BUF_COUNT(t->added, lake_part); i++)
        BUF_ITEMS(t->added, lake_part)[i].position = parts->position;
    filer_free(&filer);
    files_free(&files);
    return rc;
}

static smew_status copy_parts(lake_table *t, const lake_part *parts, size_t count, int64_t *rows,
                              smew_error *err) {
    return copy_parts_where(t, parts, count, STR("true"), rows, err);
}

const lake_layout layout_data = {256 << 20,        1 << 30,    series_put_file_name,
                                 is_worth_merging, copy_parts, notes_put_rows_view};
const lake_layout layout_audit = {16 << 20,         32 << 20,   series_put_file_name,
                                  is_worth_merging, copy_parts, notes_put_rows_view};

/* ---- Sealing ---- */

static smew_status seal_series(const table_job *job, const log_series *series, int64_t *rows,
                               smew_error *err) {
    arena scratch = {0};
    lake_table t = {0};
    sqlbuf sql = {0};
    db_rows tenants;
    *rows = 0;
    sqlbuf_format(&sql, "SELECT DISTINCT tenant_id FROM _smew.$i", str_of(series->staging));
    smew_status rc = db_query(job->con, &sql, &scratch, &tenants, err);
    if (!rc && tenants.rows) {
        rc = lake_open(&t, job, err);
        log_filer filer = {&t, series, .is_merging = false};
        for (size_t i = 0; i < tenants.rows && !rc; i++) {
            filer.tenant = tenants.cells[i];
            rc = copy_rows(&filer, &(series_source){.has_staging = true}, STR("true"), rows, err);
        }
        filer_free(&filer);
        sqlbuf_format(&sql, "DELETE FROM _smew.$i", str_of(series->staging));
        if (!rc) rc = db_run(job->con, &sql, err);
        if (!rc) rc = lake_publish(&t, err);
    }
    sqlbuf_free(&sql);
    lake_close(&t);
    arena_free(&scratch);
    return rc;
}

typedef struct {
    const logs_desk *desk;
    bool with_rows;
    int64_t rows;
} sealing;

/* In one snapshot, and the events first, so that the files hold the template of every row in them. */
static smew_status seal_step(const table_job *job, void *context, smew_error *err) {
    sealing *s = context;
    table_job data = desk_job(s->desk, &series_data, job->con, job->run);
    smew_status rc = seal_series(job, &series_audit, &(int64_t){0}, err);
    return rc || !s->with_rows ? rc : seal_series(&data, &series_data, &s->rows, err);
}

smew_status upkeep_seal(logs_desk *desk, duckdb_connection con, const load_run *run, uint64_t *rows,
                        smew_error *err) {
    table_job job = desk_job(desk, &series_audit, con, run);
    sealing s = {desk, .with_rows = rows != NULL};
    pthread_mutex_lock(&desk->files_lock);
    uint64_t staged_bytes = rows ? desk->staged_bytes : 0;
    smew_status rc = engine_transact(&job, seal_step, &s, err);
    if (!rc) desk->staged_bytes -= staged_bytes;
    pthread_mutex_unlock(&desk->files_lock);
    if (!rc && rows) *rows = (uint64_t)s.rows;
    return rc;
}

static smew_status publish_step(const table_job *job, void *context, smew_error *err) {
    (void)job;
    return lake_publish(context, err);
}

smew_status upkeep_publish(logs_desk *desk, lake_table *t, smew_error *err) {
    pthread_mutex_lock(&desk->files_lock);
    smew_status rc = engine_transact(&t->job, publish_step, t, err);
    pthread_mutex_unlock(&desk->files_lock);
    return rc;
}

/* ---- Expiry. A row with no time never expires, and neither does an audit event. ---- */

static smew_status expire_part(lake_table *t, const lake_part *part, int64_t cutoff, uint64_t *count,
                               smew_error *err) {
    series_place place;
    smew_status rc = series_read_path(&series_data, part->path, &t->memory, &place, err);
    int64_t last_hour = cutoff / NANOS_PER_HOUR, expired = part->rows, kept = 0;
    bool is_mixed = place.period == last_hour || place.period == 0;
    /* A server leaves the hour that is expiring until it can drop it whole. */
    if (rc || place.period > last_hour || (place.period == last_hour && t->job.is_routine)) return rc;
    sqlbuf condition = {0}, sql = {0};
    sqlbuf_format(&condition, "$i NOT BETWEEN 1 AND $d", str_of(series_data.time), cutoff - 1);
    if (is_mixed) {
        sqlbuf_raw(&sql, "SELECT count(*) FROM (");
        series_put_rows(&sql, &series_data, &(series_source){part, .count = 1, .root = t->root});
        sqlbuf_format(&sql, ") WHERE NOT $q", sqlbuf_part(&sql, &condition));
        rc = db_number(t->job.con, &sql, &expired, err);
    }
    if (!rc && expired && expired < part->rows)
        rc = copy_parts_where(t, part, 1, buf_str(&condition.text), &kept, err);
    if (!rc && expired) rc = lake_remove_part(t, part, err);
    *count += (uint64_t)expired;
    sqlbuf_free(&condition);
    return rc;
}

static smew_status expire(logs_desk *desk, const table_job *job, upkeep *out, smew_error *err) {
    lake_table t;
    uint64_t count = 0;
    smew_status rc = lake_open(&t, job, err);
    if (!rc) rc = maintain_read_retention(job, &t.memory, &out->kept_for, err);
    out->kept_for.column = STR("time");
    int64_t cutoff = (times_now() - out->kept_for.seconds * 1000000) * 1000;
    for (size_t i = 0; !rc && out->kept_for.seconds && cutoff > 0 && i < t.part_count; i++)
        rc = expire_part(&t, &t.parts[i], cutoff, &count, err);
    if (!rc && count) rc = upkeep_publish(desk, &t, err);
    if (!rc) out->expired_rows = count;
    store_name name = desk_rejects_name(desk);
    int64_t rejects = 0;
    if (!rc && out->kept_for.seconds)
        rc = maintain_expire_rejects(job->con, &name, cutoff / 1000, &rejects, err);
    out->expired_rejects = (uint64_t)rejects;
    lake_close(&t);
    return rc;
}

smew_status logs_maintain(const table_job *job, const int64_t *retain_seconds, upkeep *out, smew_error *err) {
    logs_desk *desk;
    *out = (upkeep){0};
    smew_status rc = desk_of(job->store, &desk, err);
    if (!rc) rc = desk_open(desk, err);
    if (rc) return rc;
    table_job data = desk_job(desk, &series_data, job->con, job->run);
    table_job audit = desk_job(desk, &series_audit, job->con, job->run);
    data.is_routine = audit.is_routine = job->is_routine;
    store_visit visit = {0};
    visit_begin(store_visits(job->store), &visit);
    if (retain_seconds) rc = maintain_set_retention(&data, (retention){*retain_seconds, STR("time")}, err);
    if (!rc) rc = upkeep_seal(desk, job->con, job->run, &out->compacted.sealed_rows, err);
    if (!rc) rc = expire(desk, &data, out, err);
    if (!rc) rc = lake_merge(&data, &out->compacted, err);
    if (!rc) rc = lake_merge(&audit, &out->compacted, err);
    visit_end(store_visits(job->store), &visit);
    return rc;
}
