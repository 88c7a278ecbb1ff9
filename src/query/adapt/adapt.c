#include "query/adapt/adapt.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "query/adapt/listings.h"
#include "query/session_internal.h"
#include "query/settings.h"
#include "shred/scan.h"
#include "store/watch.h"
#include "store/workload.h"

enum { MOST_PARSED_BYTES = 256 << 10, MOST_DIGEST_BYTES = 2000 };

adapt_session *adapt_of(const query_statement *s) { return &s->session->adapt; }

const smew_sql_statement *adapt_parse(query_statement *s, str text) {
    adapt_session *a = adapt_of(s);
    if (!a->parser) a->parser = smew_sql_parser_new(SMEW_SQL_DUCKDB);
    return a->parser && text.len <= MOST_PARSED_BYTES ? smew_sql_parse(a->parser, text.ptr, text.len) : NULL;
}

smew_status adapt_find_place(query_statement *s, store_name *out, smew_error *err) {
    adapt_session *a = adapt_of(s);
    str search_path = settings_read(s, "search_path");
    if (!a->place.search_path.ptr || !str_equal(search_path, a->place.search_path)) {
        sqlbuf sql = {0};
        db_rows found;
        a->place.search_path = (str){0};
        arena_reset(&a->place.memory);
        sqlbuf_raw(&sql, "SELECT system.main.current_database(), system.main.current_schema()");
        smew_status rc = db_query(s->con, &sql, &a->place.memory, &found, err);
        if (rc) return rc;
        a->place.catalog = found.cells[0];
        a->place.schema = found.cells[1];
        a->place.search_path = arena_copy(&a->place.memory, search_path);
    }
    *out = (store_name){a->place.catalog, a->place.schema, STR("")};
    return SMEW_OK;
}

void adapt_open_statement(query_statement *s) {
    if (!s->session->in_transaction) adapt_of(s)->since = watch_now(store_watch(s->store));
}

static bool plans_a_query(const smew_sql_class *head) {
    switch (head->kind) {
    case SMEW_SQL_SELECT:
    case SMEW_SQL_INSERT:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_EXPLAIN:
    case SMEW_SQL_PREPARE: return true;
    default: return head->kind == SMEW_SQL_CREATE && smew_sql_token_is(head->object_type, "TABLE");
    }
}

/* In these a password can be a bare word, which a digest would keep. */
static bool may_hold_secret(const smew_sql_class *head) {
    return head->kind == SMEW_SQL_SET || head->kind == SMEW_SQL_PRAGMA || head->kind == SMEW_SQL_ATTACH ||
           head->kind == SMEW_SQL_OTHER || head->kind == SMEW_SQL_UNKNOWN ||
           smew_sql_token_is(head->object_type, "SECRET");
}

static bool is_observed(query_statement *s) {
    str inner = str_skip(s->text, s->head.inner);
    smew_sql_class head = s->head.inner ? smew_sql_classify(SMEW_SQL_DUCKDB, inner.ptr, inner.len) : s->head;
    return head.kind != SMEW_SQL_EMPTY && !may_hold_secret(&head) &&
           db_true(settings_read(s, "smew_observe"));
}

smew_status adapt_before_running(query_statement *s, smew_error *err) {
    smew_status rc = SMEW_OK;
    if (is_observed(s)) {
        s->observed.text = s->text;
        s->observed.started_at = clock_micros();
        s->observed.place = (store_name){STR(""), STR("main"), STR("")}; /* which costs no query */
        if (plans_a_query(&s->head) && settings_read(s, "search_path").len)
            rc = adapt_find_place(s, &s->observed.place, err);
    }
    if (!rc) rc = listings_prepare(s, err);
    return rc ? rc : writes_mark(s, err);
}

/* A digest keeps the name of a file that stands for a table, which may be a URL with a key in it. */
static void put_without_strings(buf *out, str digest) {
    smew_sql_lexer lexer = query_lex(
        memchr(digest.ptr, '\'', digest.len) || memchr(digest.ptr, '$', digest.len) ? digest : STR(""));
    const char *copied = digest.ptr;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.kind != SMEW_SQL_TOKEN_STRING && token.kind != SMEW_SQL_TOKEN_INVALID) continue;
        buf_append(out, str_between(copied, token.text));
        buf_put(out, '?');
        copied = token.text + token.length;
    }
    buf_append(out, str_between(copied, digest.ptr + digest.len));
}

static void keep_digest(query_statement *s, const smew_sql_statement *parsed) {
    adapt_session *a = adapt_of(s);
    smew_sql_output digest = {0};
    a->digest.len = 0;
    if (!a->emitter) a->emitter = smew_sql_emitter_new();
    if (parsed && a->emitter)
        digest = smew_sql_emit(a->emitter, parsed, &(smew_sql_emit_options){.mode = SMEW_SQL_DIGEST});
    if (digest.text)
        put_without_strings(&a->digest, (str){digest.text, digest.length});
    else
        buf_printf(&a->digest, "%s ...", smew_sql_kind_name(s->head.kind));
    a->digest_hash = smew_sql_hash(buf_str(&a->digest).ptr, a->digest.len);
    if (a->digest.len > MOST_DIGEST_BYTES) {
        for (a->digest.len = MOST_DIGEST_BYTES;
             (a->digest.ptr[a->digest.len] & 0xC0) == 0x80 && a->digest.len;)
            a->digest.len--;
        buf_append(&a->digest, STR(" ..."));
    }
    if (a->digest.failed || !scan_scalar.is_utf8(buf_str(&a->digest))) buf_free(&a->digest);
}

static void observe(query_statement *s) {
    const smew_sql_statement *parsed = adapt_parse(s, s->observed.text);
    keep_digest(s, parsed);
    if (!plans_a_query(&s->head)) return;
    str planned = str_skip(s->text, s->head.inner); /* with its dotted names in quotes */
    if (planned.ptr != s->observed.text.ptr) parsed = adapt_parse(s, planned);
    if (parsed && parsed->tree) observe_columns(s, parsed->tree, s->observed.place);
}

static void observe_later(const query_statement *s) {
    query_statement *later = &adapt_of(s)->unobserved;
    arena *a = &later->memory;
    arena_reset(a);
    later->session = s->session;
    later->store = s->store;
    later->head.kind = s->head.kind;
    later->observed.place = (store_name){arena_copy(a, s->observed.place.catalog),
                                         arena_copy(a, s->observed.place.schema), STR("")};
    later->text = arena_copy(a, s->text);
    later->observed.text = a->failed ? (str){0} : later->text;
}

void adapt_close_statement(query_statement *s, smew_status rc) {
    if (rc) return;
    bool has_committed = s->owns_transaction || s->head.kind == SMEW_SQL_COMMIT;
    if (has_committed && adapt_of(s)->must_settle) watch_confirm(store_watch(s->store), s->con);
    if (!s->observed.text.ptr) return;
    adapt_of(s)->planning_micros = clock_micros() - s->observed.started_at;
    if (s->binding && s->result && s->head.kind == SMEW_SQL_SELECT && s->text.ptr == s->observed.text.ptr &&
        s->text.len <= MOST_DIGEST_BYTES)
        observe_later(s);
    else
        observe(s);
}

void adapt_end_result(query_session *session, const query_result *result) {
    adapt_session *a = &session->adapt;
    if (a->unobserved.observed.text.ptr) observe(&a->unobserved);
    a->unobserved.observed.text = (str){0};
    if (!a->digest.len) return;
    char hash[sizeof "0123456789abcdef"];
    snprintf(hash, sizeof hash, "%016" PRIx64, a->digest_hash);
    workload_entry call = {WORKLOAD_QUERY, .item = str_of(hash), .detail = buf_str(&a->digest)};
    call.counts[WORKLOAD_USES] = 1;
    call.counts[WORKLOAD_MICROS] = a->planning_micros + result->fetch_micros;
    call.counts[WORKLOAD_ROWS] =
        (int64_t)(result->column_count ? result->fetched_rows : result->changed_rows);
    workload_add(store_workload(session->store), &call);
    a->digest.len = 0;
}

void adapt_when_idle(query_session *session) {
    adapt_session *a = &session->adapt;
    if (!a->must_settle || a->is_unwatched) return;
    a->must_settle = false;
    watch_settle(store_watch(session->store), session->con);
}

void adapt_stop_watching(query_session *session) {
    session->adapt.is_unwatched = session->adapt.must_settle = true;
    watch_mark(store_watch(session->store), session->con, WATCH_CHANGE, WATCH_EVERY_TABLE);
    watch_mark(store_watch(session->store), session->con, WATCH_UPDATE, WATCH_EVERY_TABLE);
}

/* A transaction that is still open can only roll back. */
void adapt_close_session(query_session *session) {
    adapt_session *a = &session->adapt;
    a->is_unwatched = false;
    adapt_when_idle(session);
    smew_sql_parser_free(a->parser);
    smew_sql_emitter_free(a->emitter);
    arena_free(&a->place.memory);
    arena_free(&a->unobserved.memory);
    buf_free(&a->digest);
}
