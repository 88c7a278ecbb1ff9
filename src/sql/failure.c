/* failure.c: the parser's error messages. */
#include <stdarg.h>
#include <stdio.h>

#include "sql/parser.h"

enum { QUOTED_BYTES_MAX = 40 };

void sql_fail_at(sql_parser *p, size_t offset, const char *format, ...) {
    p->token = p->end_token;
    if (p->failed) return;
    p->failed = true;
    p->result.error_offset = offset;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->message, sizeof p->message, format, arguments);
    va_end(arguments);
}

void sql_fail_limit(sql_parser *p, const char *what, int limit) {
    p->result.over_limit |= !p->failed;
    sql_fail_at(p, p->token->start, "the statement has more than %d %s", limit, what);
}

/* This can come between a check of a token and the step over it, so it leaves the cursor alone. */
void sql_fail_memory(sql_parser *p) {
    sql_token *token = p->token;
    p->result.over_limit |= !p->failed;
    sql_fail_at(p, 0, "out of memory");
    p->token = token;
}

static const char *fault_of(unsigned id) {
    switch (id) {
    case TK_OPEN_STRING: return "a string has no closing quote";
    case TK_OPEN_NAME: return "a quoted name has no closing quote";
    case TK_OPEN_COMMENT: return "a comment has no closing \"*/\"";
    case TK_EMPTY_NAME: return "a quoted name is empty";
    case TK_HOLDS_NUL: return "a string, name or comment holds a NUL byte";
    default: return NULL;
    }
}

void sql_fail_token(sql_parser *p, unsigned id, str text, const char *expected) {
    size_t offset = text.ptr - p->text, shown = 0;
    if (fault_of(id)) return sql_fail_at(p, offset, "%s", fault_of(id));
    if (id == TK_END) return sql_fail_at(p, offset, "expected %s, found the end of the statement", expected);
    while (shown < text.len && shown < QUOTED_BYTES_MAX && (unsigned char)text.ptr[shown] >= ' ') shown++;
    while (shown && shown < text.len && (text.ptr[shown] & 0xc0) == 0x80) shown--; /* a whole character */
    const char *more = shown < text.len ? "..." : "";
    if (!shown)
        sql_fail_at(p, offset, "expected %s, found the byte 0x%02x", expected, (unsigned char)*text.ptr);
    else if (id == TK_BAD_NUMBER)
        sql_fail_at(p, offset, "\"%.*s%s\" is not a valid number", (int)shown, text.ptr, more);
    else
        sql_fail_at(p, offset, "expected %s, found \"%.*s%s\"", expected, (int)shown, text.ptr, more);
}

void sql_expected(sql_parser *p, const char *what) {
    if (!p->failed) sql_fail_token(p, p->token->id, text_of(p, p->token), what);
    p->token = p->end_token;
}
