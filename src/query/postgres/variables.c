#include "query/postgres/variables.h"

#include <stdlib.h>

#include "base/hash.h"
#include "query/postgres/client.h"
#include "query/session_internal.h"
#include "sql/keywords.h"

enum { MOST_VARIABLES = 1000, LONGEST_VALUE = 64 << 10 };

typedef struct rule rule;

/* Checks *value, which has a NUL after it, may respell it, and puts it into effect. */
typedef smew_status taker(query_statement *s, const rule *r, str *value, smew_error *err);

struct rule {
    const char *name, *fallback;
    taker *take;
    bool is_reported;
    const char *description;
};

typedef struct {
    const rule *rule; /* NULL for the client's own */
    buf name, value, start;
    bool is_pending;
    buf on_commit, on_rollback;
} variable;

/* ---- Values ---- */

static smew_status refuse(const rule *r, str value, const char *hint, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "the variable \"%s\" cannot be set to \"%.*s\"", r->name, STR_ARG(value));
    err_hint(err, "%s", hint);
    return SMEW_INVALID;
}

static bool is_among(str value, const char *list) {
    bool more = true;
    for (str rest = str_of(list); more;)
        if (str_equal_fold(value, str_take_until(&rest, '|', &more))) return true;
    return false;
}

static smew_status take_any(query_statement *s, const rule *r, str *value, smew_error *err) {
    (void)s, (void)r, (void)value, (void)err;
    return SMEW_OK;
}

static smew_status take_boolean(query_statement *s, const rule *r, str *value, smew_error *err) {
    (void)s;
    bool is_on = is_among(*value, "on|true|t|yes|y|1");
    if (!is_on && !is_among(*value, "off|false|f|no|n|0")) return refuse(r, *value, "Give on or off.", err);
    *value = is_on ? STR("on") : STR("off");
    return SMEW_OK;
}

static smew_status take_default(query_statement *s, const rule *r, str *value, smew_error *err) {
    if (is_among(str_of(r->fallback), "on|off") && take_boolean(s, r, value, err)) return err->code;
    if (!str_equal_fold(*value, str_of(r->fallback)))
        return refuse(r, *value, "smew has only its default.", err);
    *value = str_of(r->fallback);
    return SMEW_OK;
}

/* SQL_ASCII asks for no conversion, and psql sends it in the C locale. */
static smew_status take_encoding(query_statement *s, const rule *r, str *value, smew_error *err) {
    (void)s;
    bool is_utf8 = is_among(*value, "utf8|utf-8|utf_8|'utf-8'|unicode");
    if (!is_utf8 && !is_among(*value, "sql_ascii")) return refuse(r, *value, "smew speaks only UTF8.", err);
    *value = is_utf8 ? STR("UTF8") : STR("SQL_ASCII");
    return SMEW_OK;
}

/* The order of day and month plays no part, since only dates that start with the year are read. */
static smew_status take_date_style(query_statement *s, const rule *r, str *value, smew_error *err) {
    smew_sql_lexer lexer = query_lex(*value);
    for (smew_sql_token word; (word = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (TOKEN_IS(word, ",", "ISO", "MDY", "US", "NonEuropean")) continue;
        if (!TOKEN_IS(word, "DMY", "YMD", "European"))
            return refuse(r, *value, "smew has only the style ISO.", err);
        if (store_cluster(s->store))
            return refuse(r, *value, "Backends read 01/02/2026 with the month first.", err);
    }
    *value = str_of(r->fallback);
    return SMEW_OK;
}

/* A weaker level gets a snapshot too, as SQL allows. */
static smew_status take_isolation(query_statement *s, const rule *r, str *value, smew_error *err) {
    (void)s;
    if (!is_among(*value, "repeatable read|read committed|read uncommitted"))
        return refuse(r, *value, "smew's strictest level is REPEATABLE READ.", err);
    *value = str_equal_fold(*value, STR("repeatable read")) ? STR("repeatable read") : str_of(r->fallback);
    return SMEW_OK;
}

static smew_status take_float_digits(query_statement *s, const rule *r, str *value, smew_error *err) {
    (void)s;
    return is_among(*value, "1|2|3") ? SMEW_OK
                                     : refuse(r, *value, "smew writes floats exactly: give 1, 2 or 3.", err);
}

static smew_status take_timeout(query_statement *s, const rule *r, str *value, smew_error *err) {
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"", 1}, {"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}};
    char *unit;
    double amount = strtod(value->ptr, &unit), wanted = -1;
    for (size_t i = 0; unit != value->ptr && i < COUNT_OF(units); i++)
        if (!strcmp(unit + strspn(unit, " "), units[i].name)) wanted = amount * units[i].milliseconds;
    if (!(wanted >= 0 && wanted <= INT32_MAX))
        return refuse(r, *value, "Give milliseconds, or a time such as '30s'.", err);
    pg_state *state = pg_state_of(s->session);
    sqlbuf sql = {0};
    if (!state->knows_time_limit) {
        sqlbuf_raw(&sql, "SELECT system.main.current_setting('max_execution_time')::BIGINT");
        if (db_number(s->con, &sql, &state->time_limit, err)) return err->code;
        state->knows_time_limit = true;
    }
    int64_t limit = (int64_t)wanted + (wanted > 0 && wanted < 1);
    if (!limit || (state->time_limit && limit > state->time_limit)) limit = state->time_limit;
    s->session->time_limit_ms = limit;
    sqlbuf_format(&sql, "SET SESSION max_execution_time = $d", limit);
    return db_run(s->con, &sql, err);
}

static smew_status take_zone(query_statement *s, const rule *r, str *value, smew_error *err) {
    smew_status rc = dialect_set_zone(s, *value, err);
    if (rc == SMEW_INVALID)
        return refuse(r, *value, "Give a name from pg_timezone_names, or an offset.", err);
    if (rc || strpbrk(value->ptr, "+-0123456789")) return rc;
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_raw(&sql, "SELECT system.main.current_setting('TimeZone')");
    rc = db_query(s->con, &sql, &s->memory, &found, err);
    if (!rc) *value = found.cells[0];
    return rc;
}

/* PostgreSQL passes over a schema that does not exist, and DuckDB would refuse it. */
static smew_status take_search_path(query_statement *s, const rule *r, str *value, smew_error *err) {
    sqlbuf sql = {0}, path = {0};
    db_rows schemas;
    buf names = {0};
    bool has_main = false;
    sqlbuf_raw(&sql, "SELECT schema_name, database_name FROM system.main.duckdb_schemas() "
                     "WHERE database_name = system.main.current_database() AND schema_name <> '_smew'");
    smew_status rc = db_query(s->con, &sql, &s->memory, &schemas, err);
    smew_sql_lexer lexer = query_lex(*value);
    for (smew_sql_token word; !rc && (word = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (word.kind == SMEW_SQL_TOKEN_STRING)
            rc = refuse(r, *value, "Give names with commas between them.", err);
        str name = query_unquote(s, word);
        if (str_equal_fold(name, STR("public"))) name = STR("main");
        for (size_t i = 0; i < schemas.rows; i++) {
            if (!str_equal_fold(name, db_cell(&schemas, i, 0))) continue;
            sqlbuf_format(&path, "$q$i.$i", path.text.len ? STR(",") : STR(""), db_cell(&schemas, i, 1),
                          name);
            buf_printf(&names, "%.*s%c", STR_ARG(name), 0);
            has_main |= str_equal_fold(name, STR("main"));
        }
    }
    if (!rc && !path.text.len && schemas.rows) sqlbuf_format(&path, "$i.main", db_cell(&schemas, 0, 1));
    if (!rc) sqlbuf_format(&sql, "SET SESSION search_path = $s", sqlbuf_part(&sql, &path));
    sqlbuf_free(&path);
    if (!rc) rc = db_run(s->con, &sql, err);
    if (!rc) rc = buf_status(&names, err);
    if (!rc) rc = dialect_set_path(s->session, has_main ? STR("") : buf_str(&names), err);
    buf_free(&names);
    return rc;
}

static const rule rules[] = {
#define VARIABLE(...) {__VA_ARGS__},
#include "query/postgres/variables.def"
#undef VARIABLE
};

/* ---- A session's variables ---- */

static const rule *find_rule(str name) {
    for (const rule *r = rules; r < rules + COUNT_OF(rules); r++)
        if (str_equal_fold(name, str_of(r->name))) return r;
    return NULL;
}

bool pg_is_variable(str name) { return find_rule(name) || memchr(name.ptr, '.', name.len); }

str pg_spell_variable(str name) {
    const rule *r = find_rule(name);
    return r ? str_of(r->name) : name;
}

smew_status pg_refuse_unknown_variable(str name, smew_error *err) {
    return err_set(err, SMEW_INVALID, -1, "Catalog Error: unrecognized configuration parameter \"%.*s\"",
                   STR_ARG(name));
}

/* With NULL it gives the first, and after the last NULL. */
static variable *next_variable(const pg_state *state, const variable *v) {
    variable *all = BUF_ITEMS(state->variables, variable);
    size_t index = v ? (size_t)(v - all) + 1 : 0;
    return index < BUF_COUNT(state->variables, variable) ? all + index : NULL;
}

static variable *find_variable(const pg_state *state, str name) {
    for (variable *v = NULL; (v = next_variable(state, v));) {
        if (str_equal_fold(name, buf_str(&v->name))) return v;
    }
    return NULL;
}

str pg_get_variable(const query_session *session, str name) {
    const variable *v = find_variable(pg_state_of(session), name);
    if (str_equal_fold(name, STR("transaction_read_only")) && !(v && v->is_pending))
        return session->rights == QUERY_RIGHTS_READ
                   ? STR("on")
                   : pg_get_variable(session, STR("default_transaction_read_only"));
    if (str_equal_fold(name, STR("transaction_isolation")) && !(v && v->is_pending))
        return pg_get_variable(session, STR("default_transaction_isolation"));
    if (v) return buf_str(&v->value);
    const rule *r = find_rule(name);
    return r ? str_of(r->fallback) : (str){0};
}

static smew_status keep(buf *place, str text, smew_error *err) {
    place->len = 0;
    buf_append(place, text);
    return buf_status(place, err);
}

static smew_status add_variable(pg_state *state, str name, variable **out, smew_error *err) {
    if ((*out = find_variable(state, name))) return SMEW_OK;
    if (BUF_COUNT(state->variables, variable) == MOST_VARIABLES)
        return err_set(err, SMEW_LIMIT, -1, "a session may set at most %d variables", MOST_VARIABLES);
    variable *v = *out = buf_push(&state->variables, sizeof *v);
    if (!v) return err_no_memory(err);
    v->rule = find_rule(name);
    str fallback = v->rule ? str_of(v->rule->fallback) : STR("");
    return keep(&v->name, name, err) || keep(&v->value, fallback, err) ? err->code
                                                                       : keep(&v->start, fallback, err);
}

static smew_status put_into_effect(query_statement *s, variable *v, str value, smew_error *err) {
    if (!(value = arena_copy(&s->memory, value)).ptr) return err_no_memory(err);
    smew_status rc = v->rule ? v->rule->take(s, v->rule, &value, err) : SMEW_OK;
    pg_state_of(s->session)->has_news = true;
    return rc ? rc : keep(&v->value, value, err);
}

smew_status pg_set_variable(query_statement *s, str name, str value, pg_scope scope, smew_error *err) {
    const rule *r = find_rule(name);
    if (!pg_is_variable(name)) return pg_refuse_unknown_variable(name, err);
    if (r && !r->take)
        return err_set(err, SMEW_INVALID, -1, "the variable \"%s\" cannot be changed", r->name);
    if (name.len + value.len > LONGEST_VALUE)
        return err_set(err, SMEW_LIMIT, -1, "a variable and its value may have at most %d bytes",
                       LONGEST_VALUE);
    if (scope == PG_FROM_START && str_equal(name, STR("application_name")) &&
        sql_word_in(value, "pg_dump pg_dumpall"))
        return err_set(err, SMEW_INVALID, -1, "pg_dump is not supported: use smew export, or COPY to STDOUT");
    pg_state *state = pg_state_of(s->session);
    variable *v;
    smew_status rc = add_variable(state, name, &v, err);
    if (rc) return rc;
    if (r && str_starts_with(str_of(r->name), STR("transaction_"))) scope = PG_FOR_TRANSACTION;
    if (!v->is_pending && (s->session->in_transaction || scope == PG_FOR_TRANSACTION)) {
        if (keep(&v->on_commit, buf_str(&v->value), err) || keep(&v->on_rollback, buf_str(&v->value), err))
            return err->code;
        v->is_pending = state->has_pending = true;
    }
    rc = put_into_effect(s, v, value.ptr ? value : buf_str(&v->start), err);
    if (!rc && scope != PG_FOR_TRANSACTION) rc = keep(&v->on_commit, buf_str(&v->value), err);
    return !rc && scope == PG_FROM_START ? keep(&v->start, buf_str(&v->value), err) : rc;
}

smew_status pg_reset_variables(query_statement *s, smew_error *err) {
    for (variable *v = NULL; (v = next_variable(pg_state_of(s->session), v));) {
        bool is_kept =
            v->rule && (!v->rule->take || str_starts_with(str_of(v->rule->name), STR("transaction_")));
        if (!is_kept && pg_set_variable(s, buf_str(&v->name), (str){0}, PG_FOR_SESSION, err))
            return err->code;
    }
    return SMEW_OK;
}

smew_status pg_name_user(query_statement *s, str user, smew_error *err) {
    variable *v;
    smew_status rc = add_variable(pg_state_of(s->session), STR("session_authorization"), &v, err);
    return rc ? rc : keep(&v->value, user, err);
}

smew_status pg_settle_variables(query_statement *s, smew_error *err) {
    pg_state *state = pg_state_of(s->session);
    bool has_ended = state->has_pending && !s->session->in_transaction;
    bool takes_path = state->has_stale_path && query_transaction_state(s->session) != QUERY_ABORTED;
    if (!has_ended && !takes_path) return SMEW_OK;
    for (variable *v = NULL; (v = next_variable(state, v));) {
        bool ends = has_ended && v->is_pending;
        str value = buf_str(!ends ? &v->value : state->is_committing ? &v->on_commit : &v->on_rollback);
        bool is_stale = takes_path && v->rule && v->rule->take == take_search_path;
        if ((is_stale || !str_equal(value, buf_str(&v->value))) && put_into_effect(s, v, value, err))
            return err->code;
        v->is_pending &= !ends;
    }
    state->has_pending &= !has_ended;
    state->has_stale_path &= !takes_path;
    return SMEW_OK;
}

void pg_put_variables(sqlbuf *sql, const query_session *session) {
    for (const rule *r = rules; r < rules + COUNT_OF(rules); r++)
        sqlbuf_format(sql, "$q($s, $s, $s, $s)", r == rules ? STR("VALUES ") : STR(", "), str_of(r->name),
                      pg_get_variable(session, str_of(r->name)), str_of(r->description), str_of(r->fallback));
}

void pg_report_variables(query_session *session, pg_reporter *report, void *context) {
    pg_state *state = pg_state_of(session);
    if (state->has_pending && !session->in_transaction) {
        query_statement s;
        smew_error err; /* the next statement tries again */
        session_open_statement(session, &s);
        if (session_close_statement(&s, pg_settle_variables(&s, &err), &err)) return;
    }
    if (!state->has_news && state->reported.len) return;
    if (!state->reported.len && !buf_push(&state->reported, COUNT_OF(rules) * sizeof(uint64_t))) return;
    uint64_t *reported = BUF_ITEMS(state->reported, uint64_t);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!rules[i].is_reported) continue;
        str value = pg_get_variable(session, str_of(rules[i].name));
        uint64_t hash = hash_text(hash_seed(), value) | 1;
        if (reported[i] != hash) report(context, str_of(rules[i].name), value);
        reported[i] = hash;
    }
    state->has_news = false;
}

void pg_free_variables(void *context) {
    pg_state *state = context;
    for (variable *v = NULL; (v = next_variable(state, v));) {
        buf *texts[] = {&v->name, &v->value, &v->start, &v->on_commit, &v->on_rollback};
        for (size_t i = 0; i < COUNT_OF(texts); i++) buf_free(texts[i]);
    }
    buf_free(&state->variables);
    buf_free(&state->reported);
}
