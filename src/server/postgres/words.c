#include "server/postgres/words.h"

#include "query/tokens.h"

words words_start(str text, arena *memory, smew_error *err) {
    words w = {smew_sql_lex(SMEW_SQL_POSTGRESQL, text.ptr, text.len),
               {.text = text.ptr},
               .memory = memory,
               .err = err};
    words_step(&w);
    return w;
}

void words_step(words *w) {
    if (w->token.text) w->taken_end = w->token.text + w->token.length;
    w->token = smew_sql_next_token(&w->lexer);
}

void words_fail(words *w, const char *expected) {
    if (w->status) return;
    bool is_at_end = w->token.kind == SMEW_SQL_TOKEN_END;
    str found =
        is_at_end ? STR("the end") : (str){w->token.text, w->token.length < 60 ? w->token.length : 60};
    w->status = err_set(w->err, SMEW_INVALID, (is_at_end ? w->lexer.end : w->token.text) - w->lexer.start,
                        "syntax error: expected %s, found %.*s", expected, STR_ARG(found));
    words_rest(w);
}

bool words_accept(words *w, const char *spelling) {
    if (!smew_sql_token_is(w->token, spelling)) return false;
    words_step(w);
    return true;
}

void words_expect(words *w, const char *spelling) {
    if (!words_accept(w, spelling)) words_fail(w, spelling);
}

static str take_unquoted(words *w) {
    smew_sql_token token = w->token;
    words_step(w);
    if (token.kind == SMEW_SQL_TOKEN_WORD && token.text)
        return tokens_lower(w->memory, (str){token.text, token.length});
    char *text = arena_alloc(w->memory, token.length + 1, 1);
    return text ? (str){text, smew_sql_unquote(SMEW_SQL_POSTGRESQL, token.text, token.length, text)}
                : STR("");
}

str words_name(words *w) {
    if (tokens_is_name(w->token)) return take_unquoted(w);
    words_fail(w, "a name");
    return STR("");
}

str words_string(words *w) {
    if (w->token.kind == SMEW_SQL_TOKEN_STRING) return take_unquoted(w);
    words_fail(w, "a string");
    return STR("");
}

str words_group(words *w) {
    if (!words_accept(w, "(")) return (str){0};
    const char *start = w->taken_end;
    for (size_t depth = 0; w->token.kind != SMEW_SQL_TOKEN_END; words_step(w)) {
        if (smew_sql_token_is(w->token, ")") && !depth--) break;
        depth += smew_sql_token_is(w->token, "(");
    }
    str inside = str_between(start, w->taken_end);
    words_expect(w, ")");
    return inside;
}

str words_rest(words *w) {
    str rest = str_between(w->taken_end, w->lexer.end);
    w->lexer.next = w->lexer.end;
    words_step(w);
    return rest;
}

smew_status words_finish(words *w) {
    words_accept(w, ";");
    if (w->token.kind != SMEW_SQL_TOKEN_END) words_fail(w, "the end of the statement");
    return !w->status && w->memory->failed ? err_no_memory(w->err) : w->status;
}
