#include "logs/load.h"

#include <stdlib.h>

/* A load that is lighter may be staged. A process that has staged more seals at once. */
enum { MOST_STAGED_WEIGHT = 16 << 20, FULL_STAGING_BYTES = 128 << 20, EVENT_WEIGHT = 1024 };

smew_status load_begin(const logs_target *target, logs_receipt *receipt, log_load **out, smew_error *err) {
    log_load *l = *out = calloc(1, sizeof *l);
    if (!l) return err_no_memory(err);
    l->target = target;
    l->receipt = receipt;
    l->con = target->con;
    l->batch = l->batches;
    l->rejects.spool = (spool){.folder = store_spill_folder(target->store), .budget = MOST_STAGED_WEIGHT};
    smew_status rc = logs_check_tenant(target->tenant, err);
    if (!rc) rc = desk_of(target->store, &l->desk, err);
    return rc ? rc : desk_begin_load(l->desk, target, &l->number, err);
}

void load_pause(log_load *l) {
    if (!l->tenant) return;
    l->receipt->templates = mine_template_count(l->tenant->tree);
    l->tenant = NULL;
    desk_unlock(l->desk);
}

static smew_status begin_visit(log_load *l, smew_error *err) {
    smew_status rc = l->con ? SMEW_OK : store_connect(l->target->store, &l->con, err);
    if (!rc) visit_begin(store_visits(l->target->store), &l->visit);
    return rc;
}

static void *write_aside(void *context) {
    log_load *l = context;
    l->writing.rc = filer_write(&l->filer, l->writing.batch, false, &l->writing.err);
    return NULL;
}

/* Gives `rc` if that is a failure, and else the outcome of the batch that was being written. */
static smew_status await_writing(log_load *l, smew_status rc, smew_error *err) {
    if (!l->writing.batch) return rc;
    pthread_join(l->writing.thread, NULL);
    l->writing.batch = NULL;
    if (!rc && l->writing.rc) *err = l->writing.err;
    return rc ? rc : l->writing.rc;
}

static smew_status write_files(log_load *l, bool is_last, smew_error *err) {
    const logs_target *target = l->target;
    load_pause(l);
    smew_status rc = desk_commit(l->desk, target->tenant, NULL, is_last ? &l->rejects : NULL, err);
    if (!rc) rc = begin_visit(l, err);
    if (!rc) rc = upkeep_seal(l->desk, l->con, target->run, NULL, err);
    rc = await_writing(l, rc, err);
    if (!rc && !l->filer.table) {
        table_job job = desk_job(l->desk, &series_data, l->con, target->run);
        l->filer = (log_filer){&l->table, &series_data, .tenant = target->tenant};
        rc = lake_open(&l->table, &job, err);
    }
    if (rc) return rc;
    l->writing.batch = l->batch;
    if (!is_last && target->run->threads > 1 && !store_memory_limit(target->store) &&
        pthread_create(&l->writing.thread, NULL, write_aside, l) == 0) {
        l->batch = l->batches + (l->batch == l->batches);
        return SMEW_OK;
    }
    l->writing.batch = NULL;
    return filer_write(&l->filer, l->batch, is_last, err);
}

/* Logs mostly come in the order of their times. To write them out as an hour ends gives that hour one file,
 * and keeps the batch in the cache. */
static smew_status write_past_hours(log_load *l, const log_record *next, smew_error *err) {
    int64_t hour = record_effective_time(next->marks) / NANOS_PER_HOUR;
    if (hour <= l->latest_hour) return SMEW_OK;
    l->latest_hour = hour;
    return l->batch->weight < MOST_STAGED_WEIGHT ? SMEW_OK : write_files(l, false, err);
}

static smew_status mine(log_load *l, const log_record *r, str body, mine_row *row, smew_error *err) {
    logs_desk *desk = l->desk;
    mine_origin origin = {(uint8_t)r->numbers[NUMBER_SEVERITY], r->texts[TEXT_SCOPE_NAME]};
    uint64_t *next_id = &desk->next_template_id, before = *next_id;
    smew_status rc =
        r->numbers[NUMBER_BODY_KIND] == BODY_STRING
            ? mine_line(l->tenant->tree, origin, body, next_id, row, err)
            : mine_structured(l->tenant->tree, origin, r->texts[TEXT_EVENT_NAME], next_id, row, err);
    if (!rc && row->event_count) {
        news_add_events(&desk->news, l->tenant->name, row, body, record_effective_time(r->marks));
        l->batch->weight += EVENT_WEIGHT + 3 * body.len;
        l->receipt->new_templates += *next_id - before;
        if (desk->news.memory.failed) rc = err_no_memory(err);
    }
    desk->is_spoilt |= rc != SMEW_OK;
    return rc;
}

smew_status load_mine(log_load *l, log_record *r, str body, bool *has_overflow, smew_error *err) {
    mine_row row = {0};
    smew_status rc = write_past_hours(l, r, err);
    log_tenant *tenant = l->tenant;
    if (!rc && !tenant) rc = desk_lock_tenant(l->desk, l->target->tenant, &tenant, err);
    if (rc) return rc;
    l->tenant = tenant;
    if (r->numbers[NUMBER_BODY_KIND] != BODY_ABSENT && (rc = mine(l, r, body, &row, err))) return rc;
    r->numbers[NUMBER_TEMPLATE_ID] = (int64_t)row.template_id;
    r->numbers[NUMBER_TEMPLATE_VERSION] = row.template_version;
    r->numbers[NUMBER_CONFIDENCE] = record_bits_of(row.confidence);
    r->numbers[NUMBER_IS_LOSSY] = row.failure != MINE_NO_FAILURE;
    r->texts[TEXT_PARSE_FAILURE] = row.failure ? str_of(mine_failure_name(row.failure)) : (str){0};
    r->own[OWN_BODY] = row.keeps_body || r->numbers[NUMBER_BODY_KIND] == BODY_STRUCTURED ? body : (str){0};
    r->params = row.params;
    r->tags = row.tags;
    r->param_count = row.param_count;
    r->separators = row.separators;
    r->separator_count = row.separator_count;
    l->receipt->failures[row.failure]++;
    l->receipt->overflows += *has_overflow = row.has_overflow;
    return SMEW_OK;
}

smew_status load_add(log_load *l, log_record *record, smew_error *err) {
    record->marks[MARK_LOAD] = (int64_t)l->number;
    record->marks[MARK_RECORD] = (int64_t)++l->receipt->lines;
    smew_status rc = batch_add(l->batch, record, err);
    return rc || !filer_is_due(l->batch, l->target->store) ? rc : write_files(l, false, err);
}

static smew_status stage(log_load *l, smew_error *err) {
    smew_status rc = desk_commit(l->desk, l->target->tenant, l->batch, &l->rejects, err);
    smew_error ignored; /* the rows are stored, and maintenance reports what keeps them from their files */
    if (!rc && l->desk->staged_bytes >= FULL_STAGING_BYTES && !begin_visit(l, &ignored))
        ignored.code = upkeep_seal(l->desk, l->con, l->target->run, &(uint64_t){0}, &ignored);
    return rc;
}

static smew_status publish(log_load *l, smew_error *err) {
    smew_status rc = write_files(l, true, err);
    l->target->run->is_committing = true;
    if (!rc && l->table.added.len) rc = upkeep_publish(l->desk, &l->table, err);
    for (size_t i = 0; !rc && i < BUF_COUNT(l->table.added, lake_part); i++, l->receipt->files++)
        l->receipt->file_bytes += (uint64_t)BUF_ITEMS(l->table.added, lake_part)[i].bytes;
    return rc;
}

smew_status load_end(log_load *l, smew_status rc, smew_error *err) {
    if (!l) return rc;
    const logs_target *target = l->target;
    load_pause(l);
    target->run->is_writing = true;
    bool stages = target->may_stage && !l->filer.table && l->batch->weight < MOST_STAGED_WEIGHT;
    if (!rc) rc = stages ? stage(l, err) : publish(l, err);
    rc = await_writing(l, rc, err);
    filer_free(&l->filer);
    lake_close(&l->table);
    if (l->visit.number) lake_end_visit(target->store, l->con, &l->visit);
    if (!target->con) duckdb_disconnect(&l->con);
    for (size_t i = 0; i < COUNT_OF(l->batches); i++) batch_free(&l->batches[i]);
    rows_free(&l->rejects);
    free(l);
    return rc;
}
