/* unquote.c: the value of a string or a quoted name. No escape is shorter than what it stands for, so the
 * value fits in the room that its spelling takes. */
#include "base/codes.h"
#include "sql/token.h"

/* Reads up to `most` digits, and returns how many there were. */
static size_t read_digits(const char *at, const char *end, unsigned base, size_t most, uint32_t *value) {
    size_t count = 0;
    for (*value = 0; count < most && at + count < end; count++) {
        char c = ascii_lower(at[count]);
        unsigned digit = ascii_is_digit(c) ? (unsigned)(c - '0') : c >= 'a' ? (unsigned)(c - 'a') + 10 : base;
        if (digit >= base) break;
        *value = *value * base + digit;
    }
    return count;
}

typedef struct {
    char *out;
    uint32_t high_surrogate;
} value_writer;

static void put_code_point(value_writer *w, uint32_t code) {
    if (code >= 0xd800 && code < 0xdc00) {
        w->high_surrogate = code;
        return;
    }
    if (code >= 0xdc00 && code < 0xe000 && w->high_surrogate)
        code = 0x10000 + ((w->high_surrogate - 0xd800) << 10) + (code - 0xdc00);
    w->high_surrogate = 0;
    w->out = utf8_write(w->out, code);
}

static char control_character(char letter, const char *letters, const char *characters) {
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? characters[found - letters] : letter;
}

/* Each of these takes the byte after the escape character, and returns the byte after the escape. */

static const char *mysql_escape(value_writer *w, const char *at) {
    if (*at == '%' || *at == '_') *w->out++ = '\\'; /* kept for LIKE */
    *w->out++ = control_character(*at, "bnrtZ0", "\b\n\r\t\032");
    return at + 1;
}

static const char *c_escape(value_writer *w, const char *at, const char *end) {
    uint32_t value;
    size_t count, width = *at == 'u' ? 4 : 8;
    if (ascii_lower(*at) == 'u' && read_digits(at + 1, end, 16, width, &value) == width) {
        put_code_point(w, value);
        return at + 1 + width;
    }
    bool hex = *at == 'x';
    count = read_digits(at + hex, end, hex ? 16 : 8, hex ? 2 : 3, &value);
    *w->out++ = count ? (char)value : control_character(*at, "bfnrt", "\b\f\n\r\t");
    return at + (count ? hex + count : 1);
}

static const char *unicode_escape(value_writer *w, const char *at, const char *end) {
    uint32_t value;
    bool wide = *at == '+';
    size_t width = wide ? 6 : 4;
    if (read_digits(at + wide, end, 16, width, &value) != width) return *w->out++ = *at, at + 1;
    put_code_point(w, value);
    return at + wide + width;
}

static size_t copy(char *out, const char *text, size_t length) {
    if (length) memmove(out, text, length);
    return length;
}

/* The character that UESCAPE names after a Unicode string or name, or a backslash. */
static char unicode_escape_character(smew_sql_lexer *lexer) {
    if (!smew_sql_token_is(smew_sql_next_token(lexer), "UESCAPE")) return '\\';
    smew_sql_token escape = smew_sql_next_token(lexer);
    return escape.length == 3 ? escape.text[1] : '\\';
}

size_t smew_sql_unquote(smew_sql_dialect dialect, const char *text, size_t length, char *out) {
    smew_sql_lexer lexer = smew_sql_lex(dialect, text, length);
    smew_sql_token token = smew_sql_next_token(&lexer);
    if (token.id != TK_STRING && token.id != TK_QUOTED_NAME) return copy(out, text, length);
    const char *at = token.text, *end = token.text + token.length;
    if (*at == '$') {
        size_t tag = (const char *)memchr(at + 1, '$', token.length - 1) + 1 - at;
        return copy(out, at + tag, token.length - 2 * tag);
    }
    char prefix = ascii_lower(*at);
    while (*at != '\'' && *at != '"' && *at != '`') at++;
    char quote = *at++, escape = prefix == 'u' ? unicode_escape_character(&lexer) : '\\';
    bool mysql = dialect == SMEW_SQL_MYSQL, escapes = mysql ? quote != '`' : prefix == 'e' || prefix == 'u';
    value_writer w = {.out = out};
    while (at < end - 1) {
        char c = *at++;
        if (c == quote && *at != quote) {
            at = sql_string_continuation(at, end) + 1;
        } else if (c == escape && escapes && c != quote && (prefix != 'u' || *at != quote)) {
            at = mysql           ? mysql_escape(&w, at)
                 : prefix == 'e' ? c_escape(&w, at, end)
                                 : unicode_escape(&w, at, end);
        } else {
            *w.out++ = c;
            at += c == quote;
        }
    }
    return w.out - out;
}
