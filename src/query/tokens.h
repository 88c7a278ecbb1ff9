/* tokens.h: small tests for code that reads DuckDB's SQL a token at a time. */
#pragma once
#include "base/arena.h"
#include "smew_sql.h"

static inline smew_sql_lexer query_lex(str text) { return smew_sql_lex(SMEW_SQL_DUCKDB, text.ptr, text.len); }

static inline smew_sql_token tokens_peek(smew_sql_lexer lexer) { return smew_sql_next_token(&lexer); }

static inline bool tokens_is_name(smew_sql_token token) {
    return token.kind == SMEW_SQL_TOKEN_WORD || token.kind == SMEW_SQL_TOKEN_QUOTED_NAME;
}

static inline bool tokens_is_one_of(smew_sql_token token, const char *const *spellings) {
    for (; *spellings; spellings++)
        if (smew_sql_token_is(token, *spellings)) return true;
    return false;
}
#define TOKEN_IS(token, ...) tokens_is_one_of(token, (const char *const[]){__VA_ARGS__, NULL})

/* A name or a string without its quotes, and with a NUL after it. Empty if the arena fails. */
static inline str tokens_unquote(arena *a, str typed) {
    char *text = arena_raw(a, typed.len + 1, 1);
    if (!text) return STR("");
    size_t len = smew_sql_unquote(SMEW_SQL_DUCKDB, typed.ptr, typed.len, text);
    text[len] = '\0';
    return (str){text, len};
}

/* A name as DuckDB compares it, with a NUL after it. Empty if the arena fails. */
static inline str tokens_lower(arena *a, str name) {
    char *copy = arena_alloc(a, name.len + 1, 1);
    for (size_t i = 0; copy && i < name.len; i++) copy[i] = ascii_lower(name.ptr[i]);
    return copy ? (str){copy, name.len} : STR("");
}
