/* conditions.c: what a check must ask the catalog, each time a statement runs. Every function here is named
 * with its catalog, so that no macro can stand in for it. */
#include <unistd.h>

#include "query/guard/check.h"
#include "query/guard/spelling.h"

enum { MOST_MACRO_DEPTH = 32 };

typedef struct {
    query_statement *statement;
    query_guard *guard;
    size_t macro_depth;
    smew_error *err;
} settling;

static smew_status settle_all(settling *at, const guard_verdict *verdict);

/* ---- Macros ---- */

enum { IS_BUILT_IN, IS_TABLE_MACRO, BODY };

/* This takes some 40 ms, which is why its outcome is kept. */
static smew_status find_functions(settling *at, str name, db_rows *out) {
    sqlbuf sql = {0};
    sqlbuf_format(
        &sql,
        "SELECT database_name = 'system' OR macro_definition IS NULL, function_type = 'table_macro', "
        "macro_definition FROM system.main.duckdb_functions() "
        "WHERE system.main.lower(function_name) = system.main.lower($s) ORDER BY 1 DESC",
        name);
    return db_query(at->statement->con, &sql, &at->statement->memory, out, at->err);
}

static bool is_simply_missing(const smew_error *explained) {
    return strstr(explained->message, "does not exist!");
}

static smew_status read_macro(settling *at, bool is_table, str body) {
    query_statement *s = at->statement;
    guard_reading r = {s, at->guard, .is_lasting = true, .err = at->err};
    buf text = {0};
    if (!is_table) buf_append(&text, STR("SELECT "));
    smew_status rc = guard_respell(body, &text, at->err);
    buf_cstr(&text);
    if (!rc) rc = guard_read(&r, buf_str(&text));
    buf_free(&text);
    lookup_free(&r.seen);
    at->macro_depth++;
    if (!rc) rc = settle_all(at, &r.verdict);
    at->macro_depth--;
    return rc;
}

/* The owner's macros are checked too, since one that takes a path would open every file to a client. */
static smew_status require_safe_macro(settling *at, str name) {
    const query_guard *guard = at->guard;
    if (guard_desk_knows_macro(guard->desk, guard->asker, guard->era, name)) return SMEW_OK;
    if (at->macro_depth == MOST_MACRO_DEPTH)
        return err_set(at->err, SMEW_DENIED, -1, "macros call each other more than %d deep",
                       MOST_MACRO_DEPTH);
    db_rows found;
    smew_status rc = find_functions(at, name, &found);
    if (rc) return rc;
    smew_error missing;
    if (!found.rows) guard_desk_explain_missing(guard->desk, name, &missing);
    if (!found.rows && is_simply_missing(&missing))
        return err_set(at->err, SMEW_INVALID, -1, "%s", missing.message);
    if (!found.rows || db_true(db_cell(&found, 0, IS_BUILT_IN)))
        return err_set(at->err, SMEW_DENIED, -1, "only the server's owner may use the function %s", name.ptr);
    for (size_t i = 0; !rc && i < found.rows; i++)
        rc = read_macro(at, db_true(db_cell(&found, i, IS_TABLE_MACRO)), db_cell(&found, i, BODY));
    if (rc && !at->macro_depth) err_prefix(at->err, "in the macro %s: ", name.ptr);
    if (!rc) guard_desk_keep_macro(guard->desk, guard->asker, guard->era, name);
    return rc;
}

/* Such a macro would take the function's place in every session, and in smew's own statements and views. Or,
 * dropped, it would leave its callers with the function. */
static smew_status require_free_name(settling *at, str name) {
    db_rows found;
    smew_error missing;
    bool is_taken = guard_find_function(name, false) || guard_find_function(name, true);
    smew_status rc = is_taken ? SMEW_OK : find_functions(at, name, &found);
    if (!rc && !is_taken) is_taken = found.rows && db_true(db_cell(&found, 0, IS_BUILT_IN));
    if (!rc && !is_taken) {
        guard_desk_explain_missing(at->guard->desk, name, &missing);
        is_taken = !is_simply_missing(&missing);
    }
    if (rc || !is_taken) return rc;
    return err_set(at->err, SMEW_DENIED, -1,
                   "a client's macro may not take the name of the built-in function %s", name.ptr);
}

/* A type called JSON would take the real one's place in every load. */
static smew_status require_free_type_name(settling *at, str name) {
    sqlbuf sql = {0};
    int64_t count;
    sqlbuf_format(&sql,
                  "SELECT count(*) FROM system.main.duckdb_types() WHERE database_name = 'system' AND "
                  "lower(type_name) = lower($s)",
                  name);
    smew_status rc = db_number(at->statement->con, &sql, &count, at->err);
    if (rc || !count) return rc;
    return err_set(at->err, SMEW_DENIED, -1,
                   "a client's type may not take the name of the built-in type %.*s", STR_ARG(name));
}

/* ---- Tables ---- */

/* The statement's transaction has begun, so a table that is here now is here when it binds. */
static smew_status require_table(settling *at, const guard_condition *condition) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "FROM system.main.pragma_table_info($s) LIMIT 0", condition->sql_name);
    smew_status rc = db_run(at->statement->con, &sql, at->err);
    if (rc != SMEW_INVALID) return rc;
    return err_set(at->err, SMEW_DENIED, -1,
                   "there is no table \"%s\", and only the server's owner may read files",
                   condition->name.ptr);
}

bool guard_needs_table(const guard_condition *condition) {
    return condition->kind == CONDITION_TABLE ||
           (condition->kind == CONDITION_TABLE_IF_FILE && access(condition->name.ptr, F_OK) == 0);
}

/* ---- Secrets ---- */

static smew_status require_no_secret_setting(settling *at, str wanted) {
    sqlbuf sql = {0};
    db_rows set;
    sqlbuf_raw(&sql, "SELECT name, value FROM system.main.duckdb_settings() WHERE input_type = 'VARCHAR'");
    smew_status rc = db_query(at->statement->con, &sql, &at->statement->memory, &set, at->err);
    for (size_t i = 0; !rc && i < set.rows; i++) {
        str name = db_cell(&set, i, 0), value = db_cell(&set, i, 1);
        bool is_open_proxy = value.len && str_equal(name, STR("http_proxy")) && !strchr(value.ptr, '@');
        if (value.len && !is_open_proxy && guard_is_secret_setting(name) &&
            (!wanted.len || str_equal_fold(name, wanted)))
            rc = err_set(at->err, SMEW_DENIED, -1, "this could show the setting %s, which holds a secret",
                         name.ptr);
    }
    if (rc == SMEW_DENIED && !wanted.len) err_hint(at->err, "Read one setting with current_setting('name').");
    return rc;
}

static smew_status require_no_secret_path(settling *at) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql,
               "SELECT database_name FROM system.main.duckdb_databases() WHERE system.main.regexp_matches("
               "system.main.concat(path, ' ', options), "
               "'(?i)(password|passwd|pwd|token|secret|key)\\w*\\s*=|://.*@')");
    smew_status rc = db_query(at->statement->con, &sql, &at->statement->memory, &found, at->err);
    if (rc || !found.rows) return rc;
    err_fill(at->err, SMEW_DENIED, -1, "this could show the secret that the database %s was attached with",
             found.cells[0].ptr);
    err_hint(at->err, "SHOW DATABASES lists their names.");
    return SMEW_DENIED;
}

static smew_status settle_one(settling *at, const guard_condition *condition) {
    switch (condition->kind) {
    case CONDITION_SAFE_MACRO: return require_safe_macro(at, condition->name);
    case CONDITION_FREE_NAME: return require_free_name(at, condition->name);
    case CONDITION_FREE_TYPE_NAME: return require_free_type_name(at, condition->name);
    case CONDITION_NO_SECRET_SETTING: return require_no_secret_setting(at, condition->name);
    case CONDITION_NO_SECRET_PATH: return require_no_secret_path(at);
    default: return guard_needs_table(condition) ? require_table(at, condition) : SMEW_OK;
    }
}

static smew_status settle_all(settling *at, const guard_verdict *verdict) {
    smew_status rc = SMEW_OK;
    for (const guard_condition *c = verdict->conditions; c && !rc; c = c->next) rc = settle_one(at, c);
    return rc;
}

smew_status guard_settle(query_statement *s, const guard_verdict *verdict, smew_error *err) {
    settling at = {s, s->session->guard, 0, err};
    return settle_all(&at, verdict);
}
