/* savepoints.c: what MySQL and PostgreSQL expect of a transaction, and DuckDB lacks: savepoints, and in MySQL
 * implicit transactions that outlive a failed statement. DuckDB cannot undo part of a transaction, so going
 * back is possible only where that undoes nothing or everything.
 * Invariant: a write that succeeded is never dropped from a transaction that can still commit. */
#include "query/dialect/plugin.h"
#include "query/session_internal.h"
#include "query/sharded/sharded.h"

enum { MOST_SAVEPOINTS = 1 << 16, LONGEST_NAME = 255 };

typedef struct {
    uint64_t writes; /* the transaction's, when it was set */
    unsigned on_backends;
    uint8_t length;
    char name[LONGEST_NAME];
} savepoint;

static bool is_mysql(const query_session *session) { return query_dialect(session) == SMEW_SQL_MYSQL; }

/* A statement that fails before it starts to run leaves DuckDB's transaction whole. */
static bool is_whole(query_session *session) {
    smew_error err;
    return !session->link.has_failed || !db_run_text(session->con, "SELECT 1", &err);
}

/* Returns to the moment when the transaction had made this many writes. False if it cannot. */
static bool go_back(query_session *session, uint64_t writes) {
    bool undoes_nothing = writes == session->transaction.writes && is_whole(session);
    if (!undoes_nothing && (writes || session->transaction.wants_snapshot)) return false;
    if (!undoes_nothing) transaction_restart(session);
    session->link.has_failed = false;
    return true;
}

/* ---- Savepoints ---- */

/* Without room for the name, its length is 0. */
static savepoint read_savepoint(const query_statement *s, smew_sql_token name) {
    savepoint found = {.writes = s->session->transaction.writes};
    if (name.length > LONGEST_NAME) return found;
    found.length = (uint8_t)smew_sql_unquote(query_dialect(s->session), name.text, name.length, found.name);
    if (is_mysql(s->session) || name.kind == SMEW_SQL_TOKEN_WORD)
        for (size_t i = 0; i < found.length; i++) found.name[i] = ascii_lower(found.name[i]);
    return found;
}

/* The latest one of that name, or NULL. */
static savepoint *find(const buf *list, const savepoint *wanted) {
    for (size_t i = BUF_COUNT(*list, savepoint); i--;) {
        savepoint *known = &BUF_ITEMS(*list, savepoint)[i];
        if (known->length == wanted->length && !memcmp(known->name, wanted->name, known->length))
            return known;
    }
    return NULL;
}

static smew_status add(query_statement *s, savepoint *fresh, smew_error *err) {
    buf *list = &s->session->transaction.savepoints;
    savepoint *replaced = is_mysql(s->session) ? find(list, fresh) : NULL;
    bool is_last = replaced && (char *)(replaced + 1) == list->ptr + list->len;
    if (is_last && sharded_leave_savepoint(s->session, replaced->on_backends, false, err)) return err->code;
    if (replaced) {
        memmove(replaced, replaced + 1, (size_t)(list->ptr + list->len - (char *)(replaced + 1)));
        list->len -= sizeof *replaced;
    }
    if (BUF_COUNT(*list, savepoint) == MOST_SAVEPOINTS)
        return err_set(err, SMEW_LIMIT, -1, "a transaction may have %d savepoints", MOST_SAVEPOINTS);
    if (sharded_add_savepoint(s->session, &fresh->on_backends, err)) return err->code;
    buf_write(list, fresh, sizeof *fresh);
    return buf_status(list, err);
}

static smew_status return_to(query_statement *s, const savepoint *target, smew_error *err) {
    if (go_back(s->session, target->writes)) return SMEW_OK;
    s->is_atomic = true; /* so the failure aborts the transaction, in MySQL too */
    err_fill(err, SMEW_INVALID, -1,
             "Not implemented Error: cannot roll back to the savepoint \"%.*s\": smew cannot undo part of a "
             "transaction, and this one %s",
             (int)target->length, target->name,
             !target->writes ? "would lose its snapshot, which REPEATABLE READ forbids"
             : target->writes == s->session->transaction.writes ? "wrote before it, and failed after it"
                                                                : "wrote both before and after it");
    err_hint(err, "The transaction is aborted. Roll it back, and run it again.");
    return SMEW_INVALID;
}

static smew_status run_savepoint(query_statement *s, smew_sql_token name, smew_error *err) {
    smew_sql_kind kind = s->head.kind;
    buf *list = &s->session->transaction.savepoints;
    if (!s->session->in_transaction && !is_mysql(s->session))
        return err_set(err, SMEW_INVALID, -1, "savepoints can only be used in a transaction");
    savepoint named = read_savepoint(s, name);
    if (!named.length)
        return err_set(err, SMEW_LIMIT, -1, "a savepoint's name takes 1 to %d bytes", LONGEST_NAME);
    smew_status rc = transaction_admit(s, err);
    if (rc) return rc;
    if (kind == SMEW_SQL_SAVEPOINT) return s->session->in_transaction ? add(s, &named, err) : SMEW_OK;
    const savepoint *target = find(list, &named);
    if (!target)
        return err_set(err, SMEW_INVALID, -1, "savepoint \"%.*s\" does not exist", (int)named.length,
                       named.name);
    rc = sharded_leave_savepoint(s->session, target->on_backends, kind == SMEW_SQL_ROLLBACK, err);
    if (!rc && kind == SMEW_SQL_ROLLBACK) rc = return_to(s, target, err);
    if (!rc) list->len = (size_t)((const char *)(target + (kind == SMEW_SQL_ROLLBACK)) - list->ptr);
    return rc;
}

static smew_status take_statement(query_statement *s, const smew_sql_statement *parsed, smew_error *err) {
    smew_sql_kind kind = s->head.kind;
    smew_sql_token name = parsed->about.name;
    if (kind == SMEW_SQL_SAVEPOINT || kind == SMEW_SQL_RELEASE || (kind == SMEW_SQL_ROLLBACK && name.text)) {
        smew_status rc = run_savepoint(s, name, err);
        return rc ? rc : query_give_nothing(s, err);
    }
    bool ends_nothing = (kind == SMEW_SQL_COMMIT || kind == SMEW_SQL_ROLLBACK) && !s->session->in_transaction;
    return ends_nothing && is_mysql(s->session) ? query_give_nothing(s, err) : SMEW_OK;
}

const dialect_plugin savepoints_plugin = {
    .in_mysql = true, .in_postgresql = true, .statement = take_statement};

/* ---- MySQL's implicit transactions ---- */

void query_set_autocommit(query_session *session, bool is_on) { session->transaction.is_manual = !is_on; }
bool query_autocommits(const query_session *session) { return !session->transaction.is_manual; }

static bool has_word(str text, const char *word) {
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_MYSQL, text.ptr, text.len);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        if (smew_sql_token_is(token, word)) return true;
    return false;
}

typedef enum { JOINS, BEGINS, COMMITS } transaction_effect;

static transaction_effect effect_of(str text) {
    smew_sql_class head = smew_sql_classify(SMEW_SQL_MYSQL, text.ptr, text.len);
    switch (head.kind) {
    case SMEW_SQL_SELECT: return has_word(text, "FROM") || has_word(text, "TABLE") ? BEGINS : JOINS;
    case SMEW_SQL_INSERT:
    case SMEW_SQL_REPLACE:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_CALL:
    case SMEW_SQL_EXECUTE:
    case SMEW_SQL_LOAD_DATA:
    case SMEW_SQL_SAVEPOINT: return BEGINS;
    case SMEW_SQL_CREATE:
    case SMEW_SQL_DROP:
        return head.object_type.text && has_word(str_between(text.ptr, head.object_type.text), "TEMPORARY")
                   ? JOINS
                   : COMMITS;
    case SMEW_SQL_BEGIN:
    case SMEW_SQL_ALTER:
    case SMEW_SQL_RENAME:
    case SMEW_SQL_LOCK:
    case SMEW_SQL_TRUNCATE: return COMMITS;
    default: return JOINS;
    }
}

/* MySQL commits nothing for a statement that it cannot read. */
static smew_status check_syntax(query_session *session, str text, smew_error *err) {
    dialect_statement *parsed;
    smew_status rc = dialect_parse(session, text, &parsed, err);
    dialect_statement_free(parsed);
    return rc;
}

static smew_status begin_or_commit(query_session *session, str text, smew_error *err) {
    if (!is_mysql(session) || (!session->in_transaction && !session->transaction.is_manual)) return SMEW_OK;
    if (query_transaction_state(session) == QUERY_ABORTED) go_back(session, session->transaction.writes);
    transaction_effect effect = effect_of(text);
    if (effect != (session->in_transaction ? COMMITS : BEGINS)) return SMEW_OK;
    smew_status rc = effect == COMMITS ? check_syntax(session, text, err) : SMEW_OK;
    query_result *result = NULL;
    if (!rc) rc = session_run(session, effect == COMMITS ? STR("COMMIT") : STR("BEGIN"), &result, err);
    query_result_free(result);
    if (!rc) session->transaction.may_move = effect == BEGINS;
    return rc;
}

/* FOR UPDATE takes no lock, and relies on the snapshot to find a conflict. */
static bool asks_for_lock(smew_sql_dialect dialect, str text) {
    smew_sql_lexer lexer = smew_sql_lex(dialect, text.ptr, text.len);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        if (TOKEN_IS(token, "FOR", "LOCK") &&
            TOKEN_IS(tokens_peek(lexer), "UPDATE", "SHARE", "NO", "KEY", "IN"))
            return true;
    return false;
}

smew_status transaction_make_ready(query_session *session, str text, smew_error *err) {
    smew_status rc = begin_or_commit(session, text, err);
    if (session->in_transaction && session->transaction.may_move && !session->transaction.writes)
        session->transaction.may_move = !asks_for_lock(query_dialect(session), text);
    return rc;
}
