/* news.c: audit events and changed templates, from the miner to the database. */
#include <inttypes.h>

#include "logs/desk.h"
#include "mine/digest.h"
#include "store/times.h"

enum { HASH_BYTES = 16, SAMPLE_BYTES = 256 };

/* The lists are spelt as DuckDB casts them. */
typedef struct {
    str tenant;
    int64_t time, line_time;
    mine_event_kind kind;
    uint64_t template_id;
    uint32_t old_version, new_version;
    str old_template, new_template, positions, slots, sample, reason;
    uint8_t hash[DIGEST_BYTES];
} audit_event;

typedef struct {
    str tenant, state;
    uint64_t template_id;
} leaf;

static str spell_positions(const mine_event *e, arena *a) {
    buf text = {0};
    buf_put(&text, '[');
    for (size_t i = 0; i < e->position_count; i++)
        buf_printf(&text, "%s%" PRIu32, i ? "," : "", e->positions[i]);
    buf_put(&text, ']');
    return buf_keep(&text, a);
}

static str spell_slots(const mine_event *e, arena *a) {
    buf text = {0};
    buf_put(&text, '[');
    for (size_t i = 0; i < e->expansion_count; i++) {
        buf_printf(&text, "%s{slot_index: %" PRIu32 ", types_added: [", i ? "," : "", e->expansions[i].slot);
        for (unsigned tags = e->expansions[i].types_added; tags; tags &= tags - 1)
            buf_printf(&text, "%d%s", __builtin_ctz(tags), tags & (tags - 1) ? "," : "");
        buf_append(&text, STR("]}"));
    }
    buf_put(&text, ']');
    return buf_keep(&text, a);
}

/* A line that causes an event is valid UTF-8. */
static str sample_of(str line) {
    size_t len = line.len < SAMPLE_BYTES ? line.len : SAMPLE_BYTES;
    while (len && len < line.len && (line.ptr[len] & 0xc0) == 0x80) len--;
    return (str){line.ptr, len};
}

void news_add_events(desk_news *news, str tenant, const mine_row *row, str line, int64_t line_time) {
    arena *a = &news->memory;
    audit_event kept = {tenant, times_now() * 1000, line_time, .sample = arena_copy(a, sample_of(line))};
    digest_blake3(line, kept.hash);
    for (const mine_event *e = row->events; e < row->events + row->event_count; e++) {
        kept.kind = e->kind;
        kept.template_id = e->template_id;
        kept.old_version = e->old_version;
        kept.new_version = e->new_version;
        kept.old_template = arena_copy(a, e->old_template.ptr ? e->old_template : STR(""));
        kept.new_template = arena_copy(a, e->new_template.ptr ? e->new_template : STR(""));
        kept.positions = e->kind == MINE_WIDENED ? spell_positions(e, a) : STR("[]");
        kept.slots = e->kind == MINE_TYPE_EXPANDED ? spell_slots(e, a) : STR("[]");
        kept.reason = e->kind == MINE_WIDENING_REJECTED ? arena_copy(a, e->reason) : (str){0};
        buf_write(&news->events, &kept, sizeof kept);
    }
    a->failed |= news->events.failed;
}

void news_add_leaves(desk_news *news, const log_tenant *tenant) {
    buf state = {0};
    for (uint64_t id; tenant->tree && mine_next_changed(tenant->tree, &id, &state);)
        buf_write(&news->leaves, &(leaf){tenant->name, arena_copy(&news->memory, buf_str(&state)), id},
                  sizeof(leaf));
    news->memory.failed |= state.failed || news->leaves.failed;
    buf_free(&state);
}

void news_take(desk_news *into, desk_news *from) {
    buf_append(&into->events, buf_str(&from->events));
    buf_append(&into->leaves, buf_str(&from->leaves));
    into->memory.failed |= from->memory.failed || into->events.failed || into->leaves.failed;
    arena_adopt(&into->memory, &from->memory);
    news_free(from);
}

void news_free(desk_news *news) {
    buf_free(&news->events);
    buf_free(&news->leaves);
    arena_free(&news->memory);
    *news = (desk_news){0};
}

static duckdb_state append_text(duckdb_appender to, str text) {
    return text.ptr ? duckdb_append_varchar_length(to, text.ptr, text.len) : duckdb_append_null(to);
}

static bool append_event(duckdb_appender to, const audit_event *e) {
    return !(append_text(to, e->tenant) || duckdb_append_int64(to, e->time) ||
             duckdb_append_uint8(to, (uint8_t)e->kind) || append_text(to, str_of(mine_event_type(e->kind))) ||
             duckdb_append_uint64(to, e->template_id) || duckdb_append_uint32(to, e->old_version) ||
             duckdb_append_uint32(to, e->new_version) || append_text(to, e->old_template) ||
             append_text(to, e->new_template) || append_text(to, e->positions) || append_text(to, e->slots) ||
             duckdb_append_blob(to, e->hash, HASH_BYTES) || append_text(to, e->sample) ||
             append_text(to, e->reason) ||
             (e->line_time ? duckdb_append_int64(to, e->line_time) : duckdb_append_null(to)) ||
             duckdb_appender_end_row(to));
}

static smew_status store_events(const buf *events, duckdb_connection con, smew_error *err) {
    duckdb_appender to;
    smew_status rc = db_open_appender(con, NULL, "_smew", series_audit.staging, &to, err);
    for (size_t i = 0; !rc && i < BUF_COUNT(*events, audit_event); i++)
        if (!append_event(to, &BUF_ITEMS(*events, audit_event)[i])) rc = db_appender_failure(to, err);
    return db_close_appender(to, rc, err);
}

/* After a failed commit a template can be here twice, and its later state is the one. */
static smew_status store_leaves(const buf *leaves, duckdb_connection con, smew_error *err) {
    const leaf *first = BUF_ITEMS(*leaves, leaf), *end = first + BUF_COUNT(*leaves, leaf);
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "DELETE FROM _smew.log_leaves WHERE template_id IN (SELECT unnest('[");
    for (const leaf *l = first; l < end; l++)
        sqlbuf_format(&sql, "$q$d", l > first ? STR(",") : STR(""), (int64_t)l->template_id);
    sqlbuf_raw(&sql, "]'::UBIGINT[]))");
    smew_status rc = db_run(con, &sql, err);
    if (rc) return rc;
    duckdb_appender to;
    lookup seen = {0};
    rc = db_open_appender(con, NULL, "_smew", "log_leaves", &to, err);
    for (const leaf *l = end; !rc && l-- > first;) {
        str id = {(const char *)&l->template_id, sizeof l->template_id};
        if (lookup_get(&seen, NULL, id)) continue;
        if (!lookup_add(&seen, NULL, id, &seen))
            rc = err_no_memory(err);
        else if (append_text(to, l->tenant) || duckdb_append_uint64(to, l->template_id) ||
                 duckdb_append_blob(to, l->state.ptr, l->state.len) || duckdb_appender_end_row(to))
            rc = db_appender_failure(to, err);
    }
    lookup_free(&seen);
    return db_close_appender(to, rc, err);
}

smew_status news_store(const desk_news *news, duckdb_connection con, smew_error *err) {
    smew_status rc = news->events.len ? store_events(&news->events, con, err) : SMEW_OK;
    return rc || !news->leaves.len ? rc : store_leaves(&news->leaves, con, err);
}
