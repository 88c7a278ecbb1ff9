/* desk.c: parsing happens in an empty database of its own. The store's would write the tree in an older
 * format, which lacks some of it, and a failure there would abort the caller's transaction. */
#include "query/guard/desk.h"

#include <stdlib.h>

#include "base/lookup.h"

enum { MEMO_BYTES = 4 << 20, MOST_BYTES_KEPT = 16 << 10 };

typedef struct parser_link {
    duckdb_connection con;
    duckdb_prepared_statement serialize;
    struct parser_link *next;
} parser_link;

/* Keys and values live in `memory`. A full memo is emptied. */
typedef struct {
    lookup table;
    arena memory;
} memo;

struct guard_desk {
    duckdb_database database;
    char scopes[QUERY_RIGHTS_OWNER][2]; /* an address for each kind of asker */

    pthread_mutex_t lock; /* over the rest */
    parser_link *idle;
    memo verdicts, safe_macros;
    unsigned era; /* of safe_macros */
};

static void forget(memo *m) {
    lookup_free(&m->table);
    arena_free(&m->memory);
    *m = (memo){0};
}

static void free_link(parser_link *link) {
    duckdb_destroy_prepare(&link->serialize);
    duckdb_disconnect(&link->con);
    free(link);
}

static void free_desk(void *context) {
    guard_desk *desk = context;
    for (parser_link *link; (link = desk->idle); free_link(link)) desk->idle = link->next;
    duckdb_close(&desk->database);
    forget(&desk->verdicts);
    forget(&desk->safe_macros);
    free(desk);
}

static guard_desk *new_desk(void) {
    static const char *const settings[][2] = {{"threads", "1"},
                                              {"async_threads", "0"},
                                              {"autoload_known_extensions", "false"},
                                              {"autoinstall_known_extensions", "false"},
                                              {"disable_database_invalidation", "true"},
                                              {"enable_external_access", "false"}};
    duckdb_config config = NULL;
    guard_desk *desk = calloc(1, sizeof *desk);
    bool ok = desk && !duckdb_create_config(&config);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        if (!db_is_older() || strcmp(settings[i][0], "async_threads") != 0)
            ok = !duckdb_set_config(config, settings[i][0], settings[i][1]);
    ok =
        ok && !duckdb_open_ext(NULL, &desk->database, config, NULL) && !pthread_mutex_init(&desk->lock, NULL);
    duckdb_destroy_config(&config);
    if (!ok && desk) free_desk(desk);
    return ok ? desk : NULL;
}

smew_status guard_desk_of(store *s, guard_desk **out, smew_error *err) {
    store_annex *annex = store_annex_of(s);
    pthread_mutex_lock(&annex->lock);
    if (!annex->guard) annex->guard = new_desk();
    annex->close_guard = free_desk;
    *out = annex->guard;
    pthread_mutex_unlock(&annex->lock);
    return *out ? SMEW_OK : err_set(err, SMEW_INTERNAL, -1, "could not start DuckDB's parser");
}

/* ---- Parsing ---- */

static parser_link *take_link(guard_desk *desk) {
    pthread_mutex_lock(&desk->lock);
    parser_link *link = desk->idle;
    if (link) desk->idle = link->next;
    pthread_mutex_unlock(&desk->lock);
    if (link || !(link = calloc(1, sizeof *link))) return link;
    if (!duckdb_connect(desk->database, &link->con) &&
        !duckdb_prepare(link->con,
                        "SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)",
                        &link->serialize))
        return link;
    free_link(link);
    return NULL;
}

static void return_link(guard_desk *desk, parser_link *link) {
    pthread_mutex_lock(&desk->lock);
    link->next = desk->idle;
    desk->idle = link;
    pthread_mutex_unlock(&desk->lock);
}

static smew_status serialize(parser_link *link, str text, buf *json, smew_error *err) {
    if (duckdb_bind_varchar_length(link->serialize, 1, text.ptr, text.len))
        return err_set(err, SMEW_INVALID, -1, "the statement is not valid UTF-8");
    duckdb_result result;
    smew_status rc = duckdb_execute_prepared(link->serialize, &result) ? db_fail(&result, err) : SMEW_OK;
    duckdb_data_chunk chunk = rc ? NULL : duckdb_fetch_chunk(result);
    if (chunk) buf_append(json, db_vector_text(duckdb_data_chunk_get_vector(chunk, 0), 0));
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
    duckdb_clear_bindings(link->serialize);
    return rc ? rc : buf_status(json, err);
}

smew_status guard_desk_parse(guard_desk *desk, str text, buf *json, smew_error *err) {
    parser_link *link = take_link(desk);
    if (!link) return err_no_memory(err);
    smew_status rc = serialize(link, text, json, err);
    return_link(desk, link);
    return rc;
}

smew_status guard_desk_explain_syntax(guard_desk *desk, str text, smew_error *err) {
    parser_link *link = take_link(desk);
    if (!link) return err_no_memory(err);
    duckdb_extracted_statements parsed;
    duckdb_extract_statements(link->con, text.ptr, &parsed);
    const char *problem = duckdb_extract_statements_error(parsed);
    err_fill(err, SMEW_INVALID, -1, "%s", problem ? problem : "Parser Error: syntax error");
    duckdb_destroy_extracted(&parsed);
    return_link(desk, link);
    return SMEW_INVALID;
}

void guard_desk_explain_missing(guard_desk *desk, str name, smew_error *out) {
    *out = (smew_error){0};
    parser_link *link = take_link(desk);
    if (!link) return;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT $i()", name);
    char *excerpt = db_run(link->con, &sql, out) ? strstr(out->message, "\n\n") : NULL;
    if (excerpt) *excerpt = '\0';
    return_link(desk, link);
}

/* ---- Earlier outcomes ---- */

static const void *scope_of(const guard_desk *desk, guard_asker asker) {
    return &desk->scopes[asker.rights][asker.has_time_limit];
}

static bool copy_verdict(const guard_verdict *from, arena *a, guard_verdict *to) {
    *to = *from;
    for (guard_condition **link = &to->conditions; *link; link = &(*link)->next) {
        const guard_condition *original = *link;
        if (!(*link = arena_raw(a, 1, sizeof **link))) return false;
        **link = (guard_condition){original->kind, arena_copy(a, original->name),
                                   arena_copy(a, original->sql_name), original->next};
    }
    return !a->failed;
}

static void add(memo *m, const void *scope, str key, const guard_verdict *verdict) {
    if (m->memory.used > MEMO_BYTES || m->memory.failed) forget(m);
    if (key.len > MOST_BYTES_KEPT || lookup_get(&m->table, scope, key)) return;
    str kept_key = arena_copy(&m->memory, key);
    guard_verdict *kept = arena_raw(&m->memory, 1, sizeof *kept);
    if (kept && copy_verdict(verdict, &m->memory, kept)) lookup_add(&m->table, scope, kept_key, kept);
}

bool guard_desk_recall(guard_desk *desk, guard_asker asker, str text, arena *a, guard_verdict *out) {
    if (text.len > MOST_BYTES_KEPT) return false;
    pthread_mutex_lock(&desk->lock);
    const guard_verdict *known = lookup_get(&desk->verdicts.table, scope_of(desk, asker), text);
    bool found = known && copy_verdict(known, a, out);
    pthread_mutex_unlock(&desk->lock);
    return found;
}

void guard_desk_keep(guard_desk *desk, guard_asker asker, str text, const guard_verdict *verdict) {
    pthread_mutex_lock(&desk->lock);
    add(&desk->verdicts, scope_of(desk, asker), text, verdict);
    pthread_mutex_unlock(&desk->lock);
}

bool guard_desk_knows_macro(guard_desk *desk, guard_asker asker, unsigned era, str name) {
    pthread_mutex_lock(&desk->lock);
    bool found = era == desk->era && lookup_get(&desk->safe_macros.table, scope_of(desk, asker), name);
    pthread_mutex_unlock(&desk->lock);
    return found;
}

void guard_desk_keep_macro(guard_desk *desk, guard_asker asker, unsigned era, str name) {
    pthread_mutex_lock(&desk->lock);
    if (era != desk->era) forget(&desk->safe_macros);
    desk->era = era;
    add(&desk->safe_macros, scope_of(desk, asker), name, &(guard_verdict){0});
    pthread_mutex_unlock(&desk->lock);
}
