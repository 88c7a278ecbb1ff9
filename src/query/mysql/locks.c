/* locks.c: LOCK TABLES ... WRITE, as a dump uses it. smew keeps no other session out of a table. So until
 * UNLOCK TABLES it runs only what does not depend on that: inserts of given rows, and no reading. */
#include "query/mysql/state.h"
#include "query/session_internal.h"

static smew_status refuse(const char *what, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "%s is not supported: smew takes no locks on tables", what);
    err_hint(err,
             "LOCK TABLES ... WRITE serves only to load rows, as a dump does. Otherwise use a transaction.");
    return SMEW_INVALID;
}

/* The table must be there, and the session must be allowed to see it. */
static smew_status find_table(query_statement *s, smew_sql_lexer *lexer, smew_error *err) {
    buf query = {0};
    buf_append(&query, STR("SELECT 1 FROM "));
    for (bool has_more = true; has_more;) {
        smew_sql_token name = smew_sql_next_token(lexer);
        if (tokens_is_name(name)) mysql_put_name(&query, mysql_unquote(s, (str){name.text, name.length}));
        has_more = smew_sql_token_is(tokens_peek(*lexer), ".");
        if (has_more) buf_put(&query, *smew_sql_next_token(lexer).text);
    }
    buf_append(&query, STR(" LIMIT 0"));
    smew_status rc = mysql_give_query(s, &query, err);
    mysql_drop_result(s);
    return rc;
}

static smew_status lock_tables(query_statement *s, smew_error *err) {
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_MYSQL, s->text.ptr, s->text.len);
    smew_sql_next_token(&lexer);
    smew_sql_token token = smew_sql_next_token(&lexer);
    if (!TOKEN_IS(token, "TABLE", "TABLES")) return refuse("this LOCK", err);
    if (!query_may_change(s->session->rights))
        return err_set(err, SMEW_DENIED, -1, "a token with the rights \"%s\" may not lock tables",
                       query_rights_name(s->session->rights));
    do {
        smew_status rc = find_table(s, &lexer, err);
        if (rc) return rc;
        if (!smew_sql_token_is(smew_sql_next_token(&lexer), "WRITE"))
            return refuse("any lock but a plain WRITE", err);
        token = smew_sql_next_token(&lexer);
    } while (smew_sql_token_is(token, ","));
    if (token.kind != SMEW_SQL_TOKEN_END) return refuse("any lock but a plain WRITE", err);
    mysql_state_of(s->session)->is_loading = true;
    return query_give_nothing(s, err);
}

/* As in MySQL, the end of a lock commits. */
static smew_status unlock_tables(query_statement *s, smew_error *err) {
    mysql_state *state = mysql_state_of(s->session);
    bool commits = state->is_loading && s->session->in_transaction;
    state->is_loading = false;
    if (!commits) return query_give_nothing(s, err);
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "COMMIT");
    return dialect_give_sql(s, &sql, err);
}

static smew_sql_walk_step stop_at_reading(const smew_sql_visit *visit, void *context) {
    (void)context;
    bool is_target = visit->parent && visit->parent->node->kind == SMEW_SQL_NODE_INTO;
    return visit->node->kind == SMEW_SQL_NODE_TABLE && !is_target ? SMEW_SQL_WALK_STOP : SMEW_SQL_WALK_ON;
}

static bool needs_no_lock(smew_sql_kind kind, const smew_sql_node *tree) {
    switch (kind) {
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_CALL: return false;
    default: return !tree || smew_sql_walk(tree, stop_at_reading, NULL);
    }
}

smew_status locks_take_statement(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    mysql_state *state = mysql_state_of(s->session);
    smew_sql_kind kind = s->head.kind;
    if (kind == SMEW_SQL_UNLOCK) return unlock_tables(s, err);
    if (kind == SMEW_SQL_LOCK || (kind == SMEW_SQL_BEGIN && query_autocommits(s->session)))
        state->is_loading = false;
    if (kind == SMEW_SQL_LOCK) return lock_tables(s, err);
    return !state->is_loading || needs_no_lock(kind, parsed->tree)
               ? SMEW_OK
               : refuse("reading or changing rows under LOCK TABLES", err);
}
