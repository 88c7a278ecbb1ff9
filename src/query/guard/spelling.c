#include "query/guard/spelling.h"

#include "smew_sql.h"

static void put_blanks(buf *out, str gap) {
    for (size_t i = 0; i < gap.len; i++) buf_put(out, gap.ptr[i] == '\n' ? '\n' : ' ');
}

static void put_quoted(buf *out, char quote, str value) {
    buf_put(out, quote);
    for (bool found = true; found;) {
        buf_append(out, str_take_until(&value, quote, &found));
        buf_put(out, quote);
        if (found) buf_put(out, quote);
    }
}

static void put_requoted(buf *out, char quote, str text) {
    buf value = {0};
    if (buf_reserve(&value, text.len))
        value.len = smew_sql_unquote(SMEW_SQL_DUCKDB, text.ptr, text.len, value.ptr);
    put_quoted(out, quote, buf_str(&value));
    out->failed |= value.failed;
    buf_free(&value);
}

/* A string may go on after a line end, and comments may stand between its pieces. */
static void put_string(buf *out, str text) {
    size_t start = out->len;
    buf_append(out, text);
    if (out->failed) return;
    char *at = out->ptr + start, *end = at + text.len;
    bool has_escapes = ascii_lower(*at) == 'e', is_inside = false, in_comment = false;
    for (at += *at != '\''; at < end; at++) {
        if (is_inside && has_escapes && *at == '\\') {
            if (*++at == '\'') at[-1] = '\'';
        } else if (*at == '\'' && !in_comment) {
            is_inside = !is_inside;
        } else if (!is_inside) {
            bool ends_line = *at == '\n' || *at == '\r';
            in_comment = !ends_line && (in_comment || *at == '-');
            *at = ends_line ? '\n' : ' ';
        }
    }
}

static bool is_plain(str word) {
    for (size_t i = 0; i < word.len; i++)
        if (word.ptr[i] == '$' || word.ptr[i] & 0x80) return false;
    return true;
}

static bool put_token(buf *out, smew_sql_token token, bool touches_word) {
    str text = {token.text, token.length};
    bool is_odd_word = token.kind == SMEW_SQL_TOKEN_WORD && !is_plain(text);
    if (touches_word && (is_odd_word || token.kind == SMEW_SQL_TOKEN_STRING ||
                         token.kind == SMEW_SQL_TOKEN_QUOTED_NAME || token.kind == SMEW_SQL_TOKEN_PARAMETER))
        buf_put(out, ' '); /* or what precedes it could be its prefix */
    if (token.kind == SMEW_SQL_TOKEN_STRING && *text.ptr == '$')
        put_requoted(out, '\'', text);
    else if (token.kind == SMEW_SQL_TOKEN_STRING)
        put_string(out, text);
    else if (is_odd_word || (token.kind == SMEW_SQL_TOKEN_QUOTED_NAME && *text.ptr != '"'))
        put_requoted(out, '"', text);
    else
        buf_append(out, text);
    return token.kind != SMEW_SQL_TOKEN_INVALID &&
           (token.kind != SMEW_SQL_TOKEN_PARAMETER || is_plain(str_skip(text, 1)));
}

static smew_status refuse(str statement, smew_sql_token token, smew_error *err) {
    smew_sql_ending ending = smew_sql_split(SMEW_SQL_DUCKDB, token.text, token.length, 0).ending;
    return err_set(err, SMEW_INVALID, token.text - statement.ptr, "Parser Error: %s",
                   ending == SMEW_SQL_ENDS_IN_STRING    ? "unterminated quoted string"
                   : ending == SMEW_SQL_ENDS_IN_NAME    ? "unterminated quoted identifier"
                   : ending == SMEW_SQL_ENDS_IN_COMMENT ? "unterminated /* comment"
                                                        : "syntax error at a stray character");
}

smew_status guard_respell(str statement, buf *out, smew_error *err) {
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, statement.ptr, statement.len);
    smew_sql_token before = {lexer.start, 0, SMEW_SQL_TOKEN_SYMBOL, 0};
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         before = token) {
        str gap = str_between(before.text + before.length, token.text);
        put_blanks(out, gap);
        bool touches_word =
            !gap.len && (before.kind != SMEW_SQL_TOKEN_SYMBOL || smew_sql_token_is(before, "&"));
        if (!put_token(out, token, touches_word)) return refuse(statement, token, err);
    }
    return buf_status(out, err);
}
