#include "logs/desk.h"

#include <stdlib.h>
#include <unistd.h>

#include "logs/files.h"
#include "logs/tuning.h"
#include "store/catalog.h"
#include "store/lake/home.h"

enum { MOST_TENANTS = 10000 };

typedef struct desk_waiter {
    str tenant;
    log_batch *batch;
    const store_rows *rejects;
    bool is_done; /* under the commit lock */
    smew_status rc;
    smew_error *err;
    struct desk_waiter *next;
} desk_waiter;

/* The folder alone is then enough to read all that a server took. */
static void seal_last_rows(logs_desk *desk) {
    store_visit visit = {0};
    smew_error ignored; /* the rows stay staged */
    visit_begin(store_visits(desk->store), &visit);
    if (upkeep_seal(desk, desk->writer, &desk->run, &(uint64_t){0}, &ignored)) desk->staged_bytes = 0;
    lake_end_visit(desk->store, desk->writer, &visit);
}

static void close_desk(void *context) {
    logs_desk *desk = context;
    if (desk->staged_bytes) seal_last_rows(desk);
    for (log_tenant *t = desk->first_tenant; t; t = t->next) {
        mine_free(t->tree);
        lookup_free(&t->services);
    }
    duckdb_disconnect(&desk->writer);
    duckdb_disconnect(&desk->reader);
    parquet_encoder_free(desk->encoder);
    news_free(&desk->news);
    news_free(&desk->unstored);
    lookup_free(&desk->tenants);
    arena_free(&desk->memory);
    free(desk);
}

smew_status desk_of(store *s, logs_desk **out, smew_error *err) {
    store_annex *annex = store_annex_of(s);
    pthread_mutex_lock(&annex->lock);
    logs_desk *desk = annex->logs;
    if (!desk && (desk = annex->logs = malloc(sizeof *desk))) {
        *desk = (logs_desk){.store = s,
                            .run.threads = 1,
                            .files_lock = PTHREAD_MUTEX_INITIALIZER,
                            .commit_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .last_waiter = &desk->waiters};
        annex->close_logs = close_desk;
    }
    pthread_mutex_unlock(&annex->lock);
    *out = desk;
    return desk ? SMEW_OK : err_no_memory(err);
}

smew_status logs_exist(duckdb_connection con, bool *out, smew_error *err) {
    sqlbuf sql = {0};
    int64_t count;
    sqlbuf_raw(&sql, "SELECT count(*) FROM duckdb_tables() WHERE database_name = current_database() AND "
                     "schema_name = '_smew' AND table_name = 'log_counters'");
    smew_status rc = db_number(con, &sql, &count, err);
    *out = count > 0;
    return rc;
}

smew_status logs_refuse_database(smew_error *err) {
    return err_set(err, SMEW_INVALID, -1,
                   "the log lake keeps its files beside a database file, so it works "
                   "neither with --lake nor in memory");
}

/* The folder may be left from an earlier database, whose files must not lose their templates to new ones. */
static smew_status put_first_counters(sqlbuf *sql, const logs_desk *desk, smew_error *err) {
    buf root = {0};
    buf_printf(&root, "%s" HOME_SUFFIX "/" SERIES_FOLDER, store_real_path(desk->store));
    smew_status rc = root.failed ? err_no_memory(err) : files_put_next_numbers(sql, buf_str(&root), err);
    buf_free(&root);
    return rc;
}

static smew_status read_counters(logs_desk *desk, smew_error *err) {
    bool has_notes = false;
    smew_status rc = store_check_writable(desk->store, err);
    if (!rc && !store_path(desk->store)) rc = logs_refuse_database(err);
    if (!rc && !desk->writer) rc = store_connect(desk->store, &desk->writer, err);
    if (!rc && !desk->reader) rc = store_connect(desk->store, &desk->reader, err);
    if (!rc) rc = logs_exist(desk->reader, &has_notes, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT current_database(), * FROM (");
    if (has_notes)
        sqlbuf_raw(&sql, "SELECT max(next_template_id), max(next_load_number) FROM _smew.log_counters");
    else
        rc = put_first_counters(&sql, desk, err);
    sqlbuf_raw(&sql, ")");
    if (!rc) rc = db_query(desk->reader, &sql, &desk->memory, &found, err);
    sqlbuf_free(&sql);
    if (rc) return rc;
    if (!found.cells[1].ptr) return err_set(err, SMEW_IO, -1, "_smew.log_counters has lost its row");
    desk->catalog = found.cells[0];
    desk->next_template_id = (uint64_t)db_int(found.cells[1]);
    desk->next_load_number = (uint64_t)db_int(found.cells[2]);
    desk->has_notes = has_notes;
    return SMEW_OK;
}

smew_status desk_open(logs_desk *desk, smew_error *err) {
    pthread_mutex_lock(&desk->lock);
    smew_status rc = desk->catalog.ptr ? SMEW_OK : read_counters(desk, err);
    desk_unlock(desk);
    return rc;
}

table_job desk_job(const logs_desk *desk, const log_series *series, duckdb_connection con,
                   const load_run *run) {
    store_table table = {.name = {desk->catalog, STR("_smew"), str_of(series->view)},
                         .storage = {desk->catalog, STR("_smew"), str_of(series->staging)},
                         .exists = true,
                         .has_own_schema = true,
                         .has_lake = true,
                         .has_retentions = true};
    return (table_job){desk->store, con, run, table,
                       .layout = series == &series_data ? &layout_data : &layout_audit};
}

/* ---- Tenants. These run under the desk's lock. ---- */

static smew_status read_settings(logs_desk *desk, log_tenant *t, smew_error *err) {
    t->settings = mine_defaults;
    if (!desk->has_notes) return SMEW_OK;
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows found;
    logs_tuning stored = {0};
    sqlbuf_format(&sql, "SELECT name, value FROM _smew.log_settings WHERE tenant_id = $s", t->name);
    smew_status rc = db_query(desk->reader, &sql, &scratch, &found, err);
    for (size_t row = 0; !rc && row < found.rows; row++)
        for (logs_setting i = 0; i < LOGS_SETTING_COUNT; i++)
            if (str_equal(db_cell(&found, row, 0), str_of(tuning_name(i))))
                stored.texts[i] = db_cell(&found, row, 1).ptr;
    if (!rc) rc = tuning_apply(&stored, &t->settings, err);
    arena_free(&scratch);
    return rc;
}

static smew_status find_tenant(logs_desk *desk, str name, log_tenant **out, smew_error *err) {
    if (desk->is_spoilt) {
        err_fill(err, SMEW_INTERNAL, -1,
                 "the log lake takes no more lines, since memory ran out while it mined");
        err_hint(err, "Restart smew. All that it acknowledged is stored.");
        return SMEW_INTERNAL;
    }
    if ((*out = lookup_get(&desk->tenants, NULL, name))) return SMEW_OK;
    if (desk->tenants.count >= MOST_TENANTS)
        return err_set(err, SMEW_LIMIT, -1, "one process can mine for %d tenants", MOST_TENANTS);
    log_tenant found = {.name = name, .next = desk->first_tenant};
    smew_status rc = read_settings(desk, &found, err);
    if (rc) return rc;
    found.name = arena_copy(&desk->memory, name);
    log_tenant *t = *out = arena_raw(&desk->memory, 1, sizeof *t);
    if (!t || !found.name.ptr || !lookup_add(&desk->tenants, NULL, found.name, t)) return err_no_memory(err);
    *t = found;
    desk->first_tenant = t;
    return SMEW_OK;
}

static smew_status restore_tree(logs_desk *desk, log_tenant *t, smew_error *err) {
    smew_status rc = mine_new(&t->settings, &t->tree, err);
    if (rc || !desk->has_notes) return rc;
    sqlbuf sql = {0};
    duckdb_result result;
    sqlbuf_format(&sql, "SELECT template_id, state FROM _smew.log_leaves WHERE tenant_id = $s ORDER BY 1",
                  t->name);
    rc = db_stream(desk->reader, &sql, &result, err);
    for (duckdb_data_chunk chunk; !rc && (chunk = duckdb_fetch_chunk(result));
         duckdb_destroy_data_chunk(&chunk)) {
        const uint64_t *ids = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
        for (idx_t i = 0; !rc && i < duckdb_data_chunk_get_size(chunk); i++)
            rc =
                mine_restore(t->tree, ids[i], db_vector_text(duckdb_data_chunk_get_vector(chunk, 1), i), err);
    }
    if (!rc && duckdb_result_error(&result)) rc = db_fail(&result, err);
    duckdb_destroy_result(&result);
    if (rc) mine_free(t->tree);
    if (rc) t->tree = NULL;
    return rc;
}

smew_status desk_lock_tenant(logs_desk *desk, str name, log_tenant **out, smew_error *err) {
    pthread_mutex_lock(&desk->lock);
    smew_status rc = find_tenant(desk, name, out, err);
    if (!rc && !(*out)->tree) rc = restore_tree(desk, *out, err);
    if (rc) desk_unlock(desk);
    if (!rc) (*out)->has_mined = true;
    return rc;
}

/* ---- Commits. These run under the commit lock. ---- */

typedef struct {
    logs_desk *desk;
    uint64_t next_template_id, next_load_number;
    int rows_fd;                /* a Parquet file of the rows to stage, or -1 */
    const logs_target *retuned; /* whose settings to store, or NULL */
    const desk_waiter *waiters;
} commit;

/* Also needs the desk's lock. */
static smew_status gather(logs_desk *desk, commit *out, smew_error *err) {
    for (log_tenant *t = desk->first_tenant; t; t = t->next) {
        if (t->has_mined) news_add_leaves(&desk->news, t);
        t->has_mined = false;
    }
    news_take(&desk->unstored, &desk->news);
    *out = (commit){desk, desk->next_template_id, desk->next_load_number, .rows_fd = -1};
    desk->is_spoilt |= desk->unstored.memory.failed;
    return desk->is_spoilt ? err_no_memory(err) : SMEW_OK;
}

static void put_settings(sqlbuf *sql, const logs_target *target) {
    for (logs_setting i = 0; i < LOGS_SETTING_COUNT; i++) {
        if (!target->tuning.texts[i]) continue;
        str name = str_of(tuning_name(i));
        sqlbuf_format(sql,
                      "DELETE FROM _smew.log_settings WHERE tenant_id = $s AND name = $s;"
                      "INSERT INTO _smew.log_settings VALUES ($s, $s, $s);",
                      target->tenant, name, target->tenant, name, str_of(target->tuning.texts[i]));
    }
}

static smew_status store_step(const table_job *job, void *context, smew_error *err) {
    const commit *c = context;
    smew_status rc = c->desk->has_notes ? SMEW_OK : notes_create(c->desk, job, err);
    if (!rc) rc = news_store(&c->desk->unstored, job->con, err);
    store_name name = desk_rejects_name(c->desk);
    for (const desk_waiter *w = c->waiters; w && !rc; w = w->next)
        if (w->rejects) rc = catalog_write_rejects(job->con, &name, w->rejects, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "UPDATE _smew.log_counters SET next_template_id = $d, next_load_number = $d;",
                  (int64_t)c->next_template_id, (int64_t)c->next_load_number);
    if (c->retuned) put_settings(&sql, c->retuned);
    if (c->rows_fd >= 0) {
        char digits[NUMBER_TEXT_MAX];
        lake_part file = {.path = {digits, number_write_integer(digits, c->rows_fd)}};
        sqlbuf_format(&sql, "INSERT INTO _smew.$i ", str_of(series_data.staging));
        series_put_rows(&sql, &series_data,
                        &(series_source){&file, .count = 1, .root = STR("/proc/self/fd")});
    }
    return db_run(job->con, &sql, err);
}

/* After a failure the news stays, and goes with the next commit. */
static smew_status store_commit(commit *c, smew_error *err) {
    logs_desk *desk = c->desk;
    table_job job = desk_job(desk, &series_data, desk->writer, &desk->run);
    smew_status rc = engine_transact(&job, store_step, c, err);
    if (rc) return rc;
    desk->has_notes = true;
    news_free(&desk->unstored);
    return SMEW_OK;
}

/* DuckDB reads nested lists from a Parquet file far faster than its appender takes them. */
static smew_status encode_waiting(commit *c, smew_error *err) {
    logs_desk *desk = c->desk;
    parquet_writer *writer = NULL;
    smew_status rc = SMEW_OK;
    for (const desk_waiter *w = c->waiters; w && !rc; w = w->next) {
        if (!w->batch || !w->batch->rows) continue;
        if (!desk->encoder) rc = parquet_encoder_new(&series_data.schema, &desk->encoder, err);
        if (!rc && !writer) rc = file_open_scratch(store_spill_folder(desk->store), &c->rows_fd, err);
        if (!rc && !writer) rc = parquet_writer_new(&series_data.schema, c->rows_fd, &writer, err);
        batch_group all = batch_whole(w->batch);
        if (!rc) rc = batch_encode(w->batch, &all, w->tenant, desk->encoder, err);
        if (!rc) rc = parquet_writer_append(writer, desk->encoder, err);
    }
    if (!rc && writer) rc = parquet_writer_finish(writer, &(uint64_t){0}, err);
    parquet_writer_free(writer);
    if (rc) parquet_encoder_free(desk->encoder);
    if (rc) desk->encoder = NULL;
    return rc;
}

static void commit_waiting(logs_desk *desk) {
    commit c;
    smew_error err;
    pthread_mutex_lock(&desk->lock);
    desk_waiter *waiters = desk->waiters;
    desk->waiters = NULL;
    desk->last_waiter = &desk->waiters;
    smew_status rc = gather(desk, &c, &err);
    desk_unlock(desk);
    c.waiters = waiters;
    if (!rc) rc = encode_waiting(&c, &err);
    if (!rc) rc = store_commit(&c, &err);
    if (c.rows_fd >= 0) close(c.rows_fd);
    for (desk_waiter *w = waiters; w; w = w->next) {
        if (!rc && w->batch) desk->staged_bytes += w->batch->plain_bytes;
        if (rc) *w->err = err;
        w->rc = rc;
        w->is_done = true;
    }
}

smew_status desk_commit(logs_desk *desk, str tenant, log_batch *batch, const store_rows *rejects,
                        smew_error *err) {
    desk_waiter self = {tenant, batch, rejects, .err = err};
    pthread_mutex_lock(&desk->lock);
    *desk->last_waiter = &self;
    desk->last_waiter = &self.next;
    desk_unlock(desk);
    pthread_mutex_lock(&desk->commit_lock);
    if (!self.is_done) commit_waiting(desk);
    pthread_mutex_unlock(&desk->commit_lock);
    return self.rc; /* NOLINT(clang-analyzer-core.StackAddressEscape): a commit has taken it off the list */
}

/* The tree is restored from what is stored, so nobody may mine until that is all of it. */
static smew_status retune(logs_desk *desk, log_tenant *t, const logs_target *target, smew_error *err) {
    commit c;
    pthread_mutex_lock(&desk->commit_lock);
    pthread_mutex_lock(&desk->lock);
    mine_settings settings = t->settings;
    smew_status rc = tuning_apply(&target->tuning, &settings, err);
    if (!rc) rc = gather(desk, &c, err);
    c.retuned = target;
    if (!rc) rc = store_commit(&c, err);
    if (!rc) {
        mine_free(t->tree);
        t->tree = NULL;
        t->settings = settings;
    }
    desk_unlock(desk);
    pthread_mutex_unlock(&desk->commit_lock);
    return rc;
}

smew_status desk_begin_load(logs_desk *desk, const logs_target *target, uint64_t *number, smew_error *err) {
    smew_status rc = desk_open(desk, err);
    if (rc) return rc;
    log_tenant *t = NULL;
    pthread_mutex_lock(&desk->lock);
    rc = find_tenant(desk, target->tenant, &t, err);
    mine_settings before = rc ? mine_defaults : t->settings, after = before;
    *number = desk->next_load_number++;
    desk_unlock(desk);
    if (!rc) rc = tuning_apply(&target->tuning, &after, err);
    bool is_same = true;
#define LOGS_SETTING(member, option, help) is_same &= before.member == after.member;
#include "logs/settings.def"
#undef LOGS_SETTING
    return rc || is_same ? rc : retune(desk, t, target, err);
}
