/* statements.c: the statements that a PostgreSQL session answers by itself: SET, RESET, SHOW and DISCARD, and
 * the manners of its transactions. */
#include "query/guard/allowed.h"
#include "query/postgres/hooks.h"
#include "query/procedure.h"
#include "query/session_internal.h"

/* ---- Tokens ---- */

static bool accept(smew_sql_lexer *lexer, const char *const *spellings) {
    smew_sql_lexer ahead = *lexer;
    for (; *spellings; spellings++)
        if (!smew_sql_token_is(smew_sql_next_token(&ahead), *spellings)) return false;
    *lexer = ahead;
    return true;
}
#define ACCEPT(lexer, ...) accept(lexer, (const char *const[]){__VA_ARGS__, NULL})

static str unquote(query_statement *s, str typed) {
    char *text = arena_alloc(&s->memory, typed.len + 1, 1);
    return text ? (str){text, smew_sql_unquote(SMEW_SQL_POSTGRESQL, typed.ptr, typed.len, text)} : STR("");
}

static str value_of(query_statement *s, smew_sql_token token) {
    str typed = {token.text, token.length};
    return token.kind == SMEW_SQL_TOKEN_WORD ? tokens_lower(&s->memory, typed) : unquote(s, typed);
}

static str take_name(query_statement *s, smew_sql_lexer *lexer) {
    if (ACCEPT(lexer, "TIME", "ZONE")) return STR("TimeZone");
    if (ACCEPT(lexer, "TRANSACTION", "ISOLATION", "LEVEL")) return STR("transaction_isolation");
    if (ACCEPT(lexer, "SESSION", "AUTHORIZATION")) return STR("session_authorization");
    if (ACCEPT(lexer, "NAMES")) return STR("client_encoding");
    if (ACCEPT(lexer, "SCHEMA")) return STR("search_path");
    buf name = {0};
    do {
        if (name.len) buf_put(&name, '.');
        buf_append(&name, value_of(s, smew_sql_next_token(lexer)));
    } while (ACCEPT(lexer, "."));
    return buf_keep(&name, &s->memory);
}

/* In a list of schemas, a string is a name. */
static str take_value(query_statement *s, smew_sql_lexer *lexer, bool is_path) {
    sqlbuf text = {0};
    for (smew_sql_token token; (token = smew_sql_next_token(lexer)).kind != SMEW_SQL_TOKEN_END;) {
        str value = value_of(s, token);
        bool is_plain = value.len && strspn(value.ptr, "abcdefghijklmnopqrstuvwxyz_0123456789") == value.len;
        if (smew_sql_token_is(token, ","))
            sqlbuf_raw(&text, ", ");
        else if (is_path && !is_plain)
            sqlbuf_ident(&text, value);
        else
            sqlbuf_trusted(&text, value);
    }
    return buf_keep(&text.text, &s->memory);
}

/* An interval counts east, and the same offset as a string counts west. */
static str take_zone_interval(query_statement *s, smew_sql_lexer *lexer) {
    str offset = value_of(s, smew_sql_next_token(lexer));
    bool is_west = str_starts_with(offset, STR("-")), has_sign = is_west || str_starts_with(offset, STR("+"));
    buf zone = {0};
    buf_printf(&zone, "GMT%c%s", is_west ? '+' : '-', offset.ptr + has_sign);
    return buf_keep(&zone, &s->memory);
}

/* ---- SET, RESET and SHOW ---- */

bool pg_is_setting(const query_session *session, str name) {
    return !pg_is_variable(name) && (guard_find_setting(name) || session->rights == QUERY_RIGHTS_OWNER);
}

smew_status pg_set_anything(query_statement *s, str name, str value, pg_scope scope, smew_error *err) {
    if (s->memory.failed) return err_no_memory(err);
    if (!pg_is_setting(s->session, name)) return pg_set_variable(s, name, value, scope, err);
    if (scope == PG_FOR_TRANSACTION)
        return err_set(err, SMEW_INVALID, -1, "SET LOCAL is not supported for \"%.*s\"", STR_ARG(name));
    sqlbuf sql = {0};
    if (value.ptr)
        sqlbuf_format(&sql, "SET $i = $s", name, value);
    else
        sqlbuf_format(&sql, "RESET $i", name);
    smew_status rc = dialect_give_sql(s, &sql, err);
    query_result_free(s->result);
    s->result = NULL;
    return rc;
}

static smew_status take_modes(query_statement *s, smew_sql_lexer *lexer, bool are_defaults, smew_error *err) {
    pg_scope scope = are_defaults ? PG_FOR_SESSION : PG_FOR_TRANSACTION;
    str read_only = are_defaults ? STR("default_transaction_read_only") : STR("transaction_read_only");
    str isolation = are_defaults ? STR("default_transaction_isolation") : STR("transaction_isolation");
    smew_status rc = SMEW_OK;
    for (smew_sql_token word; !rc && (word = smew_sql_next_token(lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (TOKEN_IS(word, "SERIALIZABLE", "REPEATABLE", "COMMITTED", "UNCOMMITTED"))
            rc = pg_set_variable(s, isolation,
                                 smew_sql_token_is(word, "SERIALIZABLE") ? STR("serializable")
                                 : smew_sql_token_is(word, "REPEATABLE") ? STR("repeatable read")
                                                                         : STR("read committed"),
                                 scope, err);
        else if (TOKEN_IS(word, "ONLY", "WRITE"))
            rc = pg_set_variable(s, read_only, smew_sql_token_is(word, "ONLY") ? STR("on") : STR("off"),
                                 scope, err);
        else if (smew_sql_token_is(word, "SNAPSHOT"))
            rc = err_set(err, SMEW_INVALID, -1, "SET TRANSACTION SNAPSHOT is not supported");
    }
    return rc;
}

static smew_status run_set(query_statement *s, smew_sql_lexer *lexer, smew_error *err) {
    if (ACCEPT(lexer, "SESSION", "CHARACTERISTICS")) return take_modes(s, lexer, true, err);
    pg_scope scope = ACCEPT(lexer, "LOCAL") ? PG_FOR_TRANSACTION : PG_FOR_SESSION;
    smew_sql_lexer ahead = *lexer;
    if (ACCEPT(&ahead, "SESSION", "AUTHORIZATION", "DEFAULT") || ACCEPT(&ahead, "ROLE", "NONE"))
        return SMEW_OK;
    if (ACCEPT(&ahead, "SESSION", "AUTHORIZATION") || ACCEPT(&ahead, "ROLE"))
        return err_set(err, SMEW_INVALID, -1,
                       "a change of role is not supported: rights come from the token");
    ACCEPT(lexer, "SESSION");
    if (ACCEPT(lexer, "TRANSACTION")) return take_modes(s, lexer, false, err);
    if (ACCEPT(lexer, "CONSTRAINTS")) /* none is deferrable, so this changes nothing */
        return SMEW_OK;
    str name = take_name(s, lexer), value = {0};
    bool is_assigned = ACCEPT(lexer, "=") || ACCEPT(lexer, "TO");
    if (ACCEPT(lexer, "FROM", "CURRENT"))
        value = pg_get_variable(s->session, name);
    else if (!is_assigned && ACCEPT(lexer, "INTERVAL"))
        value = take_zone_interval(s, lexer);
    else if (!ACCEPT(lexer, "DEFAULT") && (is_assigned || !ACCEPT(lexer, "LOCAL")))
        value = take_value(s, lexer, str_equal_fold(name, STR("search_path")));
    return pg_set_anything(s, name, value, scope, err);
}

static smew_status run_reset(query_statement *s, smew_sql_lexer *lexer, smew_error *err) {
    if (ACCEPT(lexer, "ALL")) return pg_reset_variables(s, err);
    if (ACCEPT(lexer, "ROLE") || ACCEPT(lexer, "SESSION", "AUTHORIZATION")) return SMEW_OK;
    return pg_set_anything(s, take_name(s, lexer), (str){0}, PG_FOR_SESSION, err);
}

static smew_status run_show(query_statement *s, smew_sql_lexer *lexer, smew_error *err) {
    sqlbuf sql = {0};
    if (ACCEPT(lexer, "ALL")) {
        sqlbuf_raw(&sql, "SELECT name, setting, description FROM (");
        pg_put_variables(&sql, s->session);
        sqlbuf_raw(&sql, ") v(name, setting, description, fallback) ORDER BY lower(name)");
        return dialect_give_sql(s, &sql, err);
    }
    str name = take_name(s, lexer), value = pg_get_variable(s->session, name);
    if (value.ptr)
        sqlbuf_format(&sql, "SELECT $s AS $i", value, pg_spell_variable(name));
    else if (str_equal(name, STR("tables")))
        sqlbuf_raw(&sql, "SHOW TABLES");
    else if (pg_is_setting(s->session, name))
        sqlbuf_format(&sql, "SELECT current_setting($s)::VARCHAR AS $i", name, name);
    else
        return pg_refuse_unknown_variable(name, err);
    return dialect_give_sql(s, &sql, err);
}

static smew_status run_discard(query_statement *s, smew_sql_lexer *lexer, smew_error *err) {
    if (!ACCEPT(lexer, "PLANS") && !ACCEPT(lexer, "SEQUENCES"))
        return err_set(err, SMEW_INVALID, -1, "this DISCARD is not supported here");
    dialect_forget(s->session);
    return SMEW_OK;
}

/* ---- set_config ---- */

str pg_builtin_name(query_statement *s, const smew_sql_node *node) {
    const smew_sql_node *path = smew_sql_child(node, SMEW_SQL_NODE_PATH), *name = path ? path->child : NULL;
    if (name && name->next) {
        str schema = unquote(s, (str){name->text, name->length});
        bool is_builtin =
            str_equal_fold(schema, STR("pg_catalog")) || str_equal_fold(schema, STR("information_schema"));
        name = is_builtin && !name->next->next ? name->next : NULL;
    }
    return name ? tokens_lower(&s->memory, unquote(s, (str){name->text, name->length})) : STR("");
}

str pg_constant_of(query_statement *s, const smew_sql_node *node) {
    while (node && (node->kind == SMEW_SQL_NODE_CAST || node->kind == SMEW_SQL_NODE_PARENS))
        node = node->child;
    bool is_constant = node && (node->kind == SMEW_SQL_NODE_STRING || node->kind == SMEW_SQL_NODE_BOOLEAN);
    return is_constant ? unquote(s, (str){node->text, node->length}) : (str){0};
}

bool pg_read_config_call(query_statement *s, const smew_sql_node *node, pg_config_call *out) {
    const smew_sql_node *arguments = smew_sql_child(node, SMEW_SQL_NODE_ARGUMENTS),
                        *first = arguments ? arguments->child : NULL;
    if (node->kind != SMEW_SQL_NODE_FUNCTION || !first || !first->next ||
        !str_equal(pg_builtin_name(s, node), STR("set_config")))
        return false;
    str is_local = pg_constant_of(s, first->next->next);
    *out = (pg_config_call){pg_constant_of(s, first), pg_constant_of(s, first->next), pg_is_true(is_local)};
    return out->name.ptr && out->value.ptr && is_local.ptr;
}

const smew_sql_node *pg_lone_targets(const smew_sql_statement *parsed) {
    const smew_sql_node *select = parsed->about.kind == SMEW_SQL_SELECT ? parsed->tree->child : NULL;
    bool is_lone = select && select->kind == SMEW_SQL_NODE_SELECT && !select->next && !select->child->next;
    return is_lone ? select->child->child : NULL;
}

/* The translation then gives each variable's new value. */
static smew_status run_config_calls(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    smew_status rc = SMEW_OK;
    pg_config_call call;
    for (const smew_sql_node *target = pg_lone_targets(parsed); target && !rc; target = target->next) {
        if (target->kind != SMEW_SQL_NODE_TARGET || !pg_read_config_call(s, target->child, &call)) continue;
        rc = transaction_admit(s, err);
        if (!rc)
            rc = pg_set_anything(s, call.name, call.value,
                                 call.is_local ? PG_FOR_TRANSACTION : PG_FOR_SESSION, err);
    }
    return rc;
}

/* ---- Transactions ---- */

smew_status pg_refuse_if_read_only(const query_session *session, const char *verb, smew_error *err) {
    if (session->rights == QUERY_RIGHTS_READ || !pg_state_of(session)->variables.len ||
        !str_equal(pg_get_variable(session, STR("transaction_read_only")), STR("on")))
        return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "cannot execute %s in a read-only transaction", verb);
}

static bool may_write(const query_statement *s, const smew_sql_statement *parsed) {
    smew_sql_kind kind = s->head.kind;
    if (kind == SMEW_SQL_EXPLAIN && parsed->about.inner && strcasestr(s->text.ptr, "ANALY"))
        kind = smew_sql_classify(SMEW_SQL_POSTGRESQL, parsed->text + parsed->about.inner,
                                 parsed->end - parsed->about.inner)
                   .kind;
    switch (kind) {
    case SMEW_SQL_SELECT:
        return query_has_nested_write(s->text.ptr) || query_calls_writer(s->text) ||
               smew_sql_child(smew_sql_child(parsed->tree, SMEW_SQL_NODE_SELECT), SMEW_SQL_NODE_INTO);
    case SMEW_SQL_EMPTY:
    case SMEW_SQL_EXPLAIN:
    case SMEW_SQL_SAVEPOINT:
    case SMEW_SQL_RELEASE: return false;
    default: return true;
    }
}

static smew_status take_begin(query_statement *s, smew_sql_lexer *lexer, smew_error *err) {
    smew_status rc = transaction_admit(s, err);
    if (!rc) rc = take_modes(s, lexer, false, err);
    return rc || !s->session->in_transaction ? rc : query_give_nothing(s, err);
}

static smew_status take_end(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    pg_state *state = pg_state_of(s->session);
    state->is_committing =
        s->head.kind == SMEW_SQL_COMMIT && query_transaction_state(s->session) != QUERY_ABORTED;
    bool is_plain = !parsed->about.name.text && !parsed->about.object_type.text;
    return is_plain && !s->session->in_transaction ? query_give_nothing(s, err) : SMEW_OK;
}

smew_status pg_take_statement(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    smew_status rc = pg_settle_variables(s, err);
    if (rc) return rc;
    pg_state *state = pg_state_of(s->session);
    s->session->transaction.wants_snapshot =
        state->variables.len &&
        str_equal(pg_get_variable(s->session, STR("transaction_isolation")), STR("repeatable read"));
    state->is_committing = false;
    state->has_stale_path |= smew_sql_token_is(parsed->about.object_type, "SCHEMA");
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_POSTGRESQL, s->text.ptr, s->text.len);
    smew_sql_token verb = smew_sql_next_token(&lexer);
    if (TOKEN_IS(verb, "LISTEN", "NOTIFY"))
        return err_set(err, SMEW_INVALID, -1, "LISTEN and NOTIFY are not supported");
    if (smew_sql_token_is(verb, "LOCK"))
        return err_set(err, SMEW_INVALID, -1,
                       "LOCK TABLE is not supported: a transaction reads from one snapshot");
    if (smew_sql_token_is(verb, "UNLISTEN")) return query_give_nothing(s, err); /* a pool sends it to reset */
    smew_status (*run)(query_statement *, smew_sql_lexer *, smew_error *);
    switch (s->head.kind) {
    case SMEW_SQL_BEGIN: return take_begin(s, &lexer, err);
    case SMEW_SQL_COMMIT:
    case SMEW_SQL_ROLLBACK: return take_end(s, parsed, err);
    case SMEW_SQL_SET: run = run_set; break;
    case SMEW_SQL_RESET: run = run_reset; break;
    case SMEW_SQL_SHOW: run = run_show; break;
    case SMEW_SQL_DISCARD: run = run_discard; break;
    default:
        rc = pg_refuse_if_read_only(s->session, smew_sql_kind_name(s->head.kind), err);
        if (rc && may_write(s, parsed)) return rc;
        return run_config_calls(s, parsed, err);
    }
    rc = transaction_admit(s, err);
    if (!rc) rc = run(s, &lexer, err);
    if (s->head.kind == SMEW_SQL_DISCARD) s->head.kind = SMEW_SQL_RESET; /* which writes nothing */
    return rc || s->result ? rc : query_give_nothing(s, err);
}
