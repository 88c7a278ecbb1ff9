/* guard.c: which statements a client may run, which parser reads each, and the transaction that it runs in.
 */
#include <stdlib.h>

#include "query/adapt/dotted.h"
#include "query/calls.h"
#include "query/guard/check.h"
#include "query/guard/spelling.h"
#include "query/procedure.h"
#include "store/guest.h"

/* DuckDB's tree of a longer query would take a thousand times its size, so smew's parser reads it. */
enum { MOST_BYTES_AS_JSON = 256 << 10 };

typedef struct {
    bool is_allowed;
    guard_need need; /* beyond what its names need */
    bool is_query;
    bool may_be_wrapped; /* in EXPLAIN or PREPARE */
} statement_rule;

static const statement_rule statement_rules[SMEW_SQL_KIND_COUNT] = {
    [SMEW_SQL_SELECT] = {true, .is_query = true, .may_be_wrapped = true},
    [SMEW_SQL_DESCRIBE] = {true, .need = GUARD_READS, .is_query = true, .may_be_wrapped = true},
    [SMEW_SQL_SUMMARIZE] = {true, .need = GUARD_READS, .is_query = true, .may_be_wrapped = true},
    [SMEW_SQL_SHOW] = {true, .need = GUARD_READS, .is_query = true},
    [SMEW_SQL_UNKNOWN] = {true, .is_query = true}, /* so that a typo gets a syntax error */
    [SMEW_SQL_CALL] = {true, .may_be_wrapped = true},
    [SMEW_SQL_INSERT] = {true, .need = GUARD_INGESTS, .may_be_wrapped = true},
    [SMEW_SQL_UPDATE] = {true, .need = GUARD_CHANGES, .may_be_wrapped = true},
    [SMEW_SQL_DELETE] = {true, .need = GUARD_CHANGES, .may_be_wrapped = true},
    [SMEW_SQL_MERGE] = {true, .need = GUARD_CHANGES, .may_be_wrapped = true},
    [SMEW_SQL_CREATE] = {true, .need = GUARD_CHANGES, .may_be_wrapped = true},
    [SMEW_SQL_TRUNCATE] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_ALTER] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_DROP] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_COMMENT] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_ANALYZE] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_VACUUM] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_CHECKPOINT] = {true, .need = GUARD_CHANGES},
    [SMEW_SQL_EXPLAIN] = {true, .need = GUARD_READS},
    [SMEW_SQL_PREPARE] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_EXECUTE] = {true, .may_be_wrapped = true},
    [SMEW_SQL_DEALLOCATE] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_BEGIN] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_COMMIT] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_ROLLBACK] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_SET] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_RESET] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_USE] = {true, .need = GUARD_ANY_TOKEN},
    [SMEW_SQL_PRAGMA] = {true, .need = GUARD_ANY_TOKEN},
};

smew_status guard_open(store *s, query_access access, query_guard **out, smew_error *err) {
    guard_desk *desk;
    smew_status rc = guard_desk_of(s, &desk, err);
    if (rc) return rc;
    if (!(*out = malloc(sizeof **out))) return err_no_memory(err);
    **out = (query_guard){.desk = desk, .asker = {access.rights, access.time_limit_ms != 0}};
    return SMEW_OK;
}

static void free_scratch(query_guard *guard) {
    smew_sql_parser_free(guard->parser);
    guard->parser = NULL;
    buf_free(&guard->spelling);
}

void guard_free(query_guard *guard) {
    if (!guard) return;
    free_scratch(guard);
    duckdb_destroy_prepare(&guard->begin);
    duckdb_destroy_prepare(&guard->rollback);
    free(guard);
}

/* ---- Reading ---- */

static str verb_of(const smew_sql_class *head) { return (str){head->verb.text, head->verb.length}; }

static bool has_allowed_object(const smew_sql_class *head) {
    static const char *const objects[] = {"TABLE",  "VIEW",     "MACRO", "FUNCTION",
                                          "SCHEMA", "SEQUENCE", "INDEX", "TYPE"};
    if (head->kind != SMEW_SQL_CREATE && head->kind != SMEW_SQL_ALTER && head->kind != SMEW_SQL_DROP)
        return true;
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        if (smew_sql_token_is(head->object_type, objects[i])) return true;
    return !head->object_type.text; /* which the parser will refuse */
}

/* The words before the inner statement are read with a stand-in for it, which only DuckDB may be able to
 * read. */
static smew_status read_wrapper(guard_reading *r, str text, const smew_sql_class *head) {
    buf outer = {0};
    buf_write(&outer, text.ptr, head->inner);
    buf_append(&outer, STR(" SELECT 1"));
    smew_status rc = buf_status(&outer, r->err);
    if (!rc) rc = guard_read_statement(r, buf_str(&outer), head->kind);
    buf_free(&outer);
    if (rc) return rc;
    str inner = str_skip(text, head->inner);
    smew_sql_class found = smew_sql_classify(SMEW_SQL_DUCKDB, inner.ptr, inner.len);
    const statement_rule *rule = &statement_rules[found.kind];
    if (rule->is_allowed && !rule->may_be_wrapped && found.kind != SMEW_SQL_UNKNOWN)
        return guard_deny(r, "over the network, %s takes a query or a change, and not %.*s",
                          smew_sql_kind_name(head->kind), STR_ARG(verb_of(&found)));
    r->is_lasting |= head->kind == SMEW_SQL_PREPARE;
    return guard_read(r, inner);
}

/* What smew cannot read may be no SQL at all, and DuckDB's message is then the one to give. */
static smew_status read_other(guard_reading *r, str text, smew_sql_kind kind) {
    smew_status rc = guard_read_statement(r, text, kind);
    if (rc != SMEW_DENIED || r->err->pos < 0 || text.len > MOST_BYTES_AS_JSON) return rc;
    smew_error refusal = *r->err;
    bool is_read;
    rc = guard_read_query(r, text, &is_read);
    if (rc) return rc;
    *r->err = refusal;
    return SMEW_DENIED;
}

smew_status guard_read(guard_reading *r, str text) {
    smew_sql_class head = smew_sql_classify(SMEW_SQL_DUCKDB, text.ptr, text.len);
    const statement_rule *rule = &statement_rules[head.kind];
    if (!rule->is_allowed || !has_allowed_object(&head))
        return guard_deny(r, "only the server's owner may run %.*s%s%.*s", STR_ARG(verb_of(&head)),
                          head.object_type.text ? " " : "", (int)head.object_type.length,
                          head.object_type.text ? head.object_type.text : "");
    smew_status rc = guard_require(r, rule->need, "run", str_of(smew_sql_kind_name(head.kind)));
    if (!rc && head.kind == SMEW_SQL_CREATE && smew_sql_token_is(head.object_type, "TYPE") &&
        head.name.text) {
        size_t quotes = head.name.length > 1 && (*head.name.text == '"' || *head.name.text == '\'');
        rc = guard_add_condition(r, CONDITION_FREE_TYPE_NAME,
                                 (str){head.name.text + quotes, head.name.length - 2 * quotes}, STR(""));
    }
    if (rc) return rc;
    if (head.inner) return read_wrapper(r, text, &head);
    if (head.kind == SMEW_SQL_EXPLAIN || head.kind == SMEW_SQL_PREPARE)
        return err_set(r->err, SMEW_INVALID, -1, "Parser Error: %s needs a statement",
                       smew_sql_kind_name(head.kind));
    if ((rc = guard_limit_copies(r, text))) return rc;
    if (!rule->is_query || text.len > MOST_BYTES_AS_JSON) return read_other(r, text, head.kind);
    bool is_read;
    rc = guard_read_query(r, text, &is_read);
    return rc || is_read ? rc : guard_read_statement(r, text, head.kind);
}

/* The session runs whatever its tokens show to be a call, even where a parser sees an alias and its columns.
 */
static smew_status read_direct_calls(guard_reading *r, calls_finder finder) {
    smew_status rc = SMEW_OK;
    for (query_call call; !rc && calls_next(&finder, &call);) {
        const guard_rule *rule = guard_find_function(call.name, true);
        if (rule)
            rc = guard_use_rule(r, rule, call.name, (str){0});
        else if (procedures_include(call.name))
            rc = guard_deny(r, "only the server's owner may use the function %.*s", STR_ARG(call.name));
    }
    return rc;
}

/* Only DuckDB's parser is slow enough for its verdicts to be worth keeping. */
static smew_status find_verdict(query_statement *s, str text, guard_verdict *out, smew_error *err) {
    query_guard *guard = s->session->guard;
    smew_sql_class head = smew_sql_classify(SMEW_SQL_DUCKDB, text.ptr, text.len);
    bool is_kept = statement_rules[head.kind].is_query || head.inner;
    if (head.kind == SMEW_SQL_EMPTY) return SMEW_OK;
    if (is_kept && guard_desk_recall(guard->desk, guard->asker, text, &s->memory, out)) return SMEW_OK;
    guard_reading r = {s, guard, .err = err};
    smew_status rc = guard_read(&r, text);
    if (!rc) rc = read_direct_calls(&r, calls_start(text, &head));
    if (!rc && is_kept) guard_desk_keep(guard->desk, guard->asker, text, &r.verdict);
    lookup_free(&r.seen);
    *out = r.verdict;
    return rc;
}

/* ---- Running ---- */

static smew_status replace_text(query_statement *s, str text, smew_error *err) {
    if (str_equal(text, s->text)) return SMEW_OK;
    sqlbuf sql = {0};
    sqlbuf_trusted(&sql, text);
    return query_rewrite(s, &sql, err);
}

/* Most of DuckDB's settings are global unless SESSION is said. */
static smew_status confine(query_statement *s, smew_error *err) {
    sqlbuf sql = {0};
    if (s->head.kind == SMEW_SQL_BEGIN && s->session->rights == QUERY_RIGHTS_READ) {
        sqlbuf_raw(&sql, "BEGIN READ ONLY");
    } else if (s->head.kind == SMEW_SQL_SET || s->head.kind == SMEW_SQL_RESET) {
        str rest = query_text_after(s, s->head.verb);
        smew_sql_lexer lexer = query_lex(rest);
        str name = query_unquote(s, smew_sql_next_token(&lexer));
        bool is_set_schema = smew_sql_next_token(&lexer).kind == SMEW_SQL_TOKEN_STRING;
        if (guard_find_setting(name) && !is_set_schema)
            sqlbuf_format(&sql, "$q SESSION $q", verb_of(&s->head), rest);
    }
    if (s->memory.failed) sql.text.failed = true;
    return sql.text.len || sql.text.failed ? query_rewrite(s, &sql, err) : SMEW_OK;
}

/* To parse these anew would add a fifth to the time of a prepared point query. */
static void prepare_transaction(query_guard *guard, duckdb_connection con) {
    if (guard->begin) return;
    if (duckdb_prepare(con, "BEGIN READ ONLY", &guard->begin)) duckdb_destroy_prepare(&guard->begin);
    if (!guard->rollback && duckdb_prepare(con, "ROLLBACK", &guard->rollback))
        duckdb_destroy_prepare(&guard->rollback);
}

static bool run_prepared(duckdb_prepared_statement statement) {
    duckdb_result result = {0};
    bool has_run = statement && !duckdb_execute_prepared(statement, &result);
    duckdb_destroy_result(&result);
    return has_run;
}

/* A view can call nextval, so a read token's statement runs where DuckDB itself refuses to write. */
static smew_status begin(query_statement *s, const guard_verdict *verdict, smew_error *err) {
    query_session *session = s->session;
    bool needs_transaction = session->rights == QUERY_RIGHTS_READ && verdict->uses_catalog;
    for (const guard_condition *c = verdict->conditions; c && !needs_transaction; c = c->next)
        needs_transaction = guard_needs_table(c);
    if (!needs_transaction || session->in_transaction || session->is_reading || s->is_atomic) return SMEW_OK;
    if (verdict->writes) return query_begin(s, err);
    session->is_reading = true; /* even after an interrupt, the transaction may have begun */
    if (s->binding) prepare_transaction(session->guard, session->con);
    return run_prepared(session->guard->begin) ? SMEW_OK : db_run_text(session->con, "BEGIN READ ONLY", err);
}

static smew_status check(query_statement *s, str text, smew_error *err) {
    guard_verdict verdict = {0};
    smew_status rc = find_verdict(s, text, &verdict, err);
    if (!rc) rc = begin(s, &verdict, err);
    return rc ? rc : guard_settle(s, &verdict, err);
}

/* A column such as order.id is bad syntax until it has its quotes. */
static smew_status check_with_quotes(query_statement *s, smew_error *err) {
    str quoted = s->text;
    smew_status rc = dotted_resolve(s, &quoted, err);
    if (rc || quoted.ptr == s->text.ptr) return rc ? rc : SMEW_INVALID;
    rc = replace_text(s, quoted, err);
    return rc ? rc : check(s, s->text, err);
}

smew_status guard_check(query_statement *s, smew_error *err) {
    query_guard *guard = s->session->guard;
    if (!guard) return SMEW_OK;
    if (store_guest(s->store)) store_annex_of(s->store)->owner_changes++; /* its host changes macros unseen */
    if (!s->session->in_transaction) guard->era = store_annex_of(s->store)->owner_changes;
    guard->spelling.len = 0;
    smew_status rc = guard_respell(s->text, &guard->spelling, err);
    if (!rc) rc = replace_text(s, buf_str(&guard->spelling), err);
    if (!rc && (rc = check(s, s->text, err)) && dotted_may_cure(err)) rc = check_with_quotes(s, err);
    if (!rc) rc = confine(s, err);
    if (guard->spelling.capacity > MOST_BYTES_AS_JSON || guard->spelling.failed) free_scratch(guard);
    return rc;
}

smew_status guard_check_variant(query_statement *s, str text, smew_error *err) {
    if (!s->session->guard) return SMEW_OK;
    query_statement trial = *s; /* whose memory does not add up over many trials */
    trial.memory = (arena){0};
    smew_status rc = check(&trial, text, err);
    arena_free(&trial.memory);
    trial.memory = s->memory;
    *s = trial;
    return rc;
}

static bool may_change_macros(smew_sql_kind kind) {
    return kind == SMEW_SQL_CREATE || kind == SMEW_SQL_COMMIT || kind == SMEW_SQL_EXPLAIN ||
           kind == SMEW_SQL_EXECUTE || kind == SMEW_SQL_PRAGMA || !statement_rules[kind].is_allowed;
}

void guard_note_statement(const query_statement *s) {
    if (!s->session->guard && s->text.ptr && may_change_macros(s->head.kind))
        store_annex_of(s->store)->owner_changes++;
}

void guard_end_reading(query_session *session) {
    smew_error err;
    if (session->is_reading && run_prepared(session->guard->rollback)) session->is_reading = false;
    while (session->is_reading && db_run_text(session->con, "ROLLBACK", &err) == SMEW_CANCELLED) continue;
    session->is_reading = false;
}
