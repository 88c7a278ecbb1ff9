#include "query/access.h"

#include "base/clock.h"
#include "query/guard/allowed.h"
#include "query/guard/guard.h"
#include "query/session_internal.h"
#include "query/settings.h"
#include "store/ducklake/ducklake.h"

const char *query_rights_name(query_rights rights) {
    static const char *const names[] = {"none", "ingest", "read", "all", "owner"};
    return names[rights];
}

/* A type, a collation or a path can make DuckDB load an extension, and no check could foresee them all. */
static smew_status admit_client(query_session *session, query_access access, smew_error *err) {
    session->rights = access.rights;
    smew_status rc = guard_open(session->store, access, &session->guard, err);
    if (rc) return rc;
    query_statement s = {.session = session};
    bool loads_extensions = db_true(settings_read(&s, "autoload_known_extensions"));
    arena_free(&s.memory);
    if (!loads_extensions) return SMEW_OK;
    return db_run_text(session->con, "SET GLOBAL autoload_known_extensions = false", err);
}

smew_status query_session_open_as(store *s, query_access access, query_session **out, smew_error *err) {
    smew_status rc = query_session_open(s, out, err);
    if (rc) return rc;
    query_session *session = *out;
    session->time_limit_ms = access.time_limit_ms;
    if (access.rights != QUERY_RIGHTS_OWNER) rc = admit_client(session, access, err);
    if (db_is_older()) {
        session->own_time_limit = access.time_limit_ms * CLOCK_MILLISECOND;
    } else if (!rc && access.time_limit_ms) {
        sqlbuf sql = {0};
        sqlbuf_format(&sql, "SET SESSION max_execution_time = $d", (int64_t)access.time_limit_ms);
        rc = db_run(session->con, &sql, err);
    }
    if (rc) query_session_close(session);
    if (rc) *out = NULL;
    return rc;
}

static bool has_setting(duckdb_connection con, str name) {
    sqlbuf sql = {0};
    smew_error missing;
    sqlbuf_format(&sql, "SELECT current_setting($s)", name);
    return !db_run(con, &sql, &missing);
}

/* The lock stops a session's own settings too, unless they are listed. */
static void put_settings(duckdb_connection con, sqlbuf *sql) {
    buf names = {0};
    buf_append(&names, db_is_older() ? STR("streaming_buffer_size")
                                     : STR("max_execution_time max_streaming_buffer_size"));
    buf_append(&names, STR(" enable_profiling"));
    guard_list_settings(&names);
    sql->text.failed |= names.failed;
    sqlbuf_raw(sql, "SET allowed_configs = [");
    str rest = buf_str(&names);
    for (bool more = true; more;) {
        str name = str_take_until(&rest, ' ', &more);
        if (!db_is_older() || has_setting(con, name)) sqlbuf_format(sql, "$s,", name);
    }
    sqlbuf_raw(sql, "];");
    buf_free(&names);
}

/* DuckDB follows links before it compares paths, so /proc/self/fd/ admits only files that have no name. */
static smew_status put_folders(store *s, duckdb_connection con, sqlbuf *sql, smew_error *err) {
    arena scratch = {0};
    sqlbuf query = {0};
    db_rows lakes;
    sqlbuf_raw(&query,
               "SELECT path || '.lake/' FROM duckdb_databases() WHERE type = 'duckdb' AND path ^@ '/'");
    smew_status rc = db_query(con, &query, &scratch, &lakes, err);
    sqlbuf_raw(sql, "SET allowed_directories = ['/proc/self/fd/'");
    for (size_t i = 0; !rc && i < lakes.rows; i++) sqlbuf_format(sql, ", $s", lakes.cells[i]);
    if (store_is_lake(s)) sqlbuf_format(sql, ", $s", store_ducklake(s)->data_path);
    sqlbuf_raw(sql, "];");
    arena_free(&scratch);
    return rc;
}

smew_status query_lock_engine(store *s, smew_error *err) {
    query_session *session; /* which registers smew's settings */
    smew_status rc = query_session_open(s, &session, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    rc = put_folders(s, session->con, &sql, err);
    put_settings(session->con, &sql);
    sqlbuf_raw(&sql, "SET autoload_known_extensions = false; SET allow_community_extensions = false; "
                     "SET enable_external_access = false; SET lock_configuration = true");
    if (!rc) rc = db_run(session->con, &sql, err);
    sqlbuf_free(&sql);
    query_session_close(session);
    return rc;
}
