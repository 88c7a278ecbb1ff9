/* writes.c: marks the tables that a statement may change, before it runs. A statement that is not known to
 * leave a table alone marks them all. Views and macros cannot hold a change, and raw_project vouches for
 * nothing in a database with triggers. */
#include "query/adapt/adapt.h"
#include "query/adapt/grouping.h"
#include "store/watch.h"

typedef enum { REACHES_NOTHING, REACHES_NAMED_TABLE, REACHES_EVERYTHING } reach;

/* What the words of a statement show. */
typedef struct {
    bool has_nested_change, has_update, has_own_schema, runs_hidden_sql;
    smew_sql_token direction; /* of COPY */
} clues;

static bool is_named(smew_sql_token token, str name) {
    size_t quotes = token.kind != SMEW_SQL_TOKEN_WORD;
    return token.length == name.len + 2 * quotes &&
           str_equal_fold((str){token.text + quotes, name.len}, name);
}

static clues read_clues(str text, const smew_sql_class *head) {
    clues found = {0};
    smew_sql_lexer lexer = query_lex(text);
    int depth = 0;
    bool after_bracket = false;
    for (smew_sql_token before = {0}, token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         before = token) {
        bool is_symbol = token.kind == SMEW_SQL_TOKEN_SYMBOL;
        if (is_symbol) depth += (*token.text == '(') - (*token.text == ')');
        if (token.kind == SMEW_SQL_TOKEN_WORD) {
            found.has_nested_change |=
                after_bracket && depth > 0 &&
                TOKEN_IS(token, "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "COPY");
            found.has_update |= smew_sql_token_is(token, "UPDATE") ||
                                (smew_sql_token_is(token, "REPLACE") && smew_sql_token_is(before, "OR") &&
                                 head->kind != SMEW_SQL_CREATE);
            if (head->kind == SMEW_SQL_COPY && !depth && !found.direction.text &&
                TOKEN_IS(token, "FROM", "TO"))
                found.direction = token;
        }
        found.has_own_schema |= is_named(token, STR("_smew"));
        found.runs_hidden_sql |= is_named(token, STR(HIDDEN_SQL_FUNCTION));
        after_bracket = is_symbol && (*token.text == '(' || *token.text == ')');
    }
    return found;
}

static bool is_macro(const smew_sql_class *head) { return TOKEN_IS(head->object_type, "MACRO", "FUNCTION"); }

static bool defines_aggregate(query_statement *s, const smew_sql_class *head) {
    return head->kind == SMEW_SQL_CREATE && is_macro(head) &&
           (!head->name.text || grouping_is_measure_function(query_unquote(s, head->name)));
}

static reach reach_of_kind(query_statement *s, const smew_sql_class *head, const clues *c) {
    switch (head->kind) {
    case SMEW_SQL_EMPTY:
    case SMEW_SQL_SELECT:
    case SMEW_SQL_DESCRIBE:
    case SMEW_SQL_SUMMARIZE:
    case SMEW_SQL_SHOW:
    case SMEW_SQL_SET:
    case SMEW_SQL_RESET:
    case SMEW_SQL_USE:
    case SMEW_SQL_BEGIN:
    case SMEW_SQL_COMMIT:
    case SMEW_SQL_ROLLBACK:
    case SMEW_SQL_DEALLOCATE:
    case SMEW_SQL_CHECKPOINT:
    case SMEW_SQL_VACUUM:
    case SMEW_SQL_ANALYZE:
    case SMEW_SQL_COMMENT:
    case SMEW_SQL_EXPORT: return REACHES_NOTHING;
    case SMEW_SQL_EXECUTE: return adapt_of(s)->has_prepared_change ? REACHES_EVERYTHING : REACHES_NOTHING;
    case SMEW_SQL_ATTACH: return c->has_update ? REACHES_EVERYTHING : REACHES_NOTHING; /* OR REPLACE */
    case SMEW_SQL_CALL: /* a load marks its own table */
        return strncasecmp(query_unquote(s, head->name).ptr, "raw_", strlen("raw_")) ? REACHES_EVERYTHING
                                                                                     : REACHES_NOTHING;
    case SMEW_SQL_COPY:
        if (smew_sql_token_is(c->direction, "TO")) return REACHES_NOTHING;
        return c->direction.text > head->name.text ? REACHES_NAMED_TABLE : REACHES_EVERYTHING;
    case SMEW_SQL_INSERT:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_MERGE:
    case SMEW_SQL_TRUNCATE: return REACHES_NAMED_TABLE;
    case SMEW_SQL_CREATE:
    case SMEW_SQL_ALTER:
    case SMEW_SQL_DROP:
        if (TOKEN_IS(head->object_type, "INDEX", "SEQUENCE", "SECRET")) return REACHES_NOTHING;
        if (is_macro(head) && !c->has_own_schema && !defines_aggregate(s, head)) return REACHES_NOTHING;
        return TOKEN_IS(head->object_type, "TABLE", "VIEW") ? REACHES_NAMED_TABLE : REACHES_EVERYTHING;
    default: return REACHES_EVERYTHING;
    }
}

static reach reach_of(query_statement *s, const smew_sql_class *head, const clues *c) {
    reach found = c->has_nested_change ? REACHES_EVERYTHING : reach_of_kind(s, head, c);
    if (found != REACHES_NAMED_TABLE) return found;
    bool is_sure = tokens_is_name(head->name) &&
                   (*head->name.text == '"' || head->name.kind == SMEW_SQL_TOKEN_WORD) &&
                   !TOKEN_IS(tokens_peek(query_lex(query_text_after(s, head->name))), ".", ",", ":");
    return is_sure && !is_named(head->schema, STR("_smew")) ? found : REACHES_EVERYTHING;
}

/* EXPLAIN does with ANALYZE, which its options can spell in several ways. */
static bool may_run_inner(const query_statement *s) {
    return s->head.kind != SMEW_SQL_PREPARE &&
           tokens_peek(query_lex(query_text_after(s, s->head.verb))).text != s->text.ptr + s->head.inner;
}

smew_status writes_mark(query_statement *s, smew_error *err) {
    adapt_session *a = adapt_of(s);
    smew_sql_class head = s->head;
    for (str inner = s->text; head.inner;) { /* EXPLAIN and PREPARE */
        inner = str_skip(inner, head.inner);
        head = smew_sql_classify(SMEW_SQL_DUCKDB, inner.ptr, inner.len);
    }
    clues c = read_clues(s->text, &head);
    if (c.runs_hidden_sql) adapt_stop_watching(s->session);
    reach changes = reach_of(s, &head, &c);
    bool updates = c.has_update || (head.kind == SMEW_SQL_EXECUTE && a->has_prepared_update);
    a->has_aggregate_macro |= defines_aggregate(s, &head);
    bool defines = head.kind == SMEW_SQL_CREATE || head.kind == SMEW_SQL_ALTER ||
                   head.kind == SMEW_SQL_DROP || head.kind == SMEW_SQL_ATTACH;
    if (defines) watch_mark(store_watch(s->store), s->con, WATCH_SHAPE, STR(""));
    a->must_settle |= defines;
    if (changes == REACHES_NOTHING) return SMEW_OK;
    if (s->head.inner) {
        a->has_prepared_change = true;
        a->has_prepared_update |= updates;
        if (!may_run_inner(s)) return SMEW_OK;
    }
    watch *w = store_watch(s->store);
    str table = changes == REACHES_NAMED_TABLE ? query_unquote(s, head.name) : WATCH_EVERY_TABLE;
    if (s->memory.failed) return err_no_memory(err);
    a->must_settle = true;
    if (table.ptr)
        watch_mark_rows(w, s->con, table);
    else
        watch_mark(w, s->con, WATCH_CHANGE, table);
    if (!updates || watch_claim(w, s->con, WATCH_UPDATE, table, a->since)) return SMEW_OK;
    err_fill(err, SMEW_BUSY, -1,
             "TransactionContext Error: Conflict on update: raw_optimize is moving the rows");
    err_hint(err, "Try the transaction again.");
    return SMEW_BUSY;
}
