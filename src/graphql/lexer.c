#include "graphql/lexer.h"

#include "base/buf.h"
#include "base/codes.h"

static void fail(graphql_lexer *l, size_t pos, const char *message) {
    if (!l->failed) err_fill(l->err, SMEW_INVALID, (int64_t)pos, "Syntax error: %s.", message);
    l->failed = true;
    l->token = TOKEN_END;
}

void lexer_expected(graphql_lexer *l, const char *what) {
    enum { SHOWN = 60 };
    if (l->failed) return;
    if (l->token == TOKEN_END || l->token == TOKEN_STRING)
        err_fill(l->err, SMEW_INVALID, (int64_t)l->start, "Syntax error: expected %s, found %s.", what,
                 l->token == TOKEN_END ? "the end of the document" : "a string");
    else
        err_fill(l->err, SMEW_INVALID, (int64_t)l->start, "Syntax error: expected %s, found \"%.*s\".", what,
                 (int)(l->text.len < SHOWN ? l->text.len : SHOWN), l->text.ptr);
    l->failed = true;
    l->token = TOKEN_END;
}

static char peek(const graphql_lexer *l, size_t at) { return at < l->source.len ? l->source.ptr[at] : '\0'; }
static bool is_line_end(char c) { return c == '\n' || c == '\r'; }
static bool starts_name(char c) { return c == '_' || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'); }
static bool is_at(const graphql_lexer *l, size_t at, str text) {
    return str_starts_with(str_skip(l->source, at), text);
}

static size_t skip_ignored(const graphql_lexer *l, size_t at) {
    while (at < l->source.len) {
        char c = l->source.ptr[at];
        if (c == '#')
            while (at < l->source.len && !is_line_end(l->source.ptr[at])) at++;
        else if (c == ' ' || c == '\t' || c == ',' || is_line_end(c))
            at++;
        else if (is_at(l, at, STR("\uFEFF")))
            at += STR("\uFEFF").len;
        else
            break;
    }
    return at;
}

static void read_digits(graphql_lexer *l) {
    if (!ascii_is_digit(peek(l, l->end))) fail(l, l->end, "a number lacks a digit");
    while (ascii_is_digit(peek(l, l->end))) l->end++;
}

static void read_number(graphql_lexer *l) {
    bool is_float = false;
    l->end += peek(l, l->end) == '-';
    if (peek(l, l->end) == '0' && ascii_is_digit(peek(l, l->end + 1)))
        fail(l, l->end, "a number starts with 0");
    read_digits(l);
    if (peek(l, l->end) == '.') {
        is_float = true;
        l->end++;
        read_digits(l);
    }
    if (ascii_lower(peek(l, l->end)) == 'e') {
        is_float = true;
        l->end += peek(l, l->end + 1) == '+' || peek(l, l->end + 1) == '-' ? 2 : 1;
        read_digits(l);
    }
    if (peek(l, l->end) == '.' || starts_name(peek(l, l->end)))
        fail(l, l->end, "a number runs into other text");
    l->token = is_float ? TOKEN_FLOAT : TOKEN_INT;
}

enum { NO_CODE = 0x110000 };

/* What follows \u: four hex digits, or up to eight in braces. */
static uint32_t read_code(graphql_lexer *l, bool *is_braced) {
    *is_braced = peek(l, l->end) == '{';
    l->end += *is_braced;
    uint32_t code = 0, digits = 0;
    for (; digits < (*is_braced ? 8 : 4); digits++, l->end++) {
        int digit = hex_value(peek(l, l->end));
        if (digit < 0) break;
        code = code << 4 | (uint32_t)digit;
    }
    if (!*is_braced) return digits == 4 ? code : NO_CODE;
    return digits && peek(l, l->end++) == '}' ? code : NO_CODE;
}

static bool read_unicode_escape(graphql_lexer *l, buf *out) {
    bool is_braced;
    uint32_t code = read_code(l, &is_braced);
    if (!is_braced && code >= 0xd800 && code < 0xdc00 && is_at(l, l->end, STR("\\u"))) {
        l->end += 2;
        uint32_t low = read_code(l, &is_braced) - 0xdc00;
        code = is_braced || low >= 0x400 ? NO_CODE : 0x10000 + ((code - 0xd800) << 10) + low;
    }
    if (code >= NO_CODE || (code >= 0xd800 && code < 0xe000)) return false;
    utf8_put(out, code);
    return true;
}

static void read_string(graphql_lexer *l, buf *out) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    for (l->end++; l->end < l->source.len && !is_line_end(peek(l, l->end));) {
        size_t at = l->end++;
        if (peek(l, at) == '"') return;
        if (peek(l, at) != '\\') {
            buf_put(out, peek(l, at));
            continue;
        }
        char escape = peek(l, l->end++);
        const char *known = memchr(escapes, escape, sizeof escapes - 1);
        if (known) buf_put(out, meanings[known - escapes]);
        if (known || (escape == 'u' && read_unicode_escape(l, out))) continue;
        fail(l, at, "a string has an invalid escape");
        return;
    }
    fail(l, l->start, "a string is not closed");
}

static size_t indent_of(str line) {
    size_t indent = 0;
    while (indent < line.len && (line.ptr[indent] == ' ' || line.ptr[indent] == '\t')) indent++;
    return indent;
}

/* Without blank lines at either end, nor the indent that all lines after the first share. */
static void put_dedented(str raw, buf *out) {
    size_t common = SIZE_MAX, kept = 0;
    bool more, has_started = false;
    str rest = raw;
    for (str_take_until(&rest, '\n', &more); more;) {
        str line = str_take_until(&rest, '\n', &more);
        if (indent_of(line) < line.len && indent_of(line) < common) common = indent_of(line);
    }
    more = true;
    for (size_t cut = 0; more; cut = common) {
        str line = str_take_until(&raw, '\n', &more);
        bool is_blank = indent_of(line) == line.len;
        if (has_started) buf_put(out, '\n');
        has_started |= !is_blank;
        if (has_started) buf_append(out, str_skip(line, cut < line.len ? cut : line.len));
        if (!is_blank) kept = out->len;
    }
    out->len = kept;
}

static void read_block_string(graphql_lexer *l, buf *out) {
    const str quotes = STR("\"\"\"");
    buf raw = {0};
    for (l->end += quotes.len; l->end < l->source.len && !is_at(l, l->end, quotes); l->end++) {
        char c = peek(l, l->end);
        if (c == '\\' && is_at(l, l->end + 1, quotes)) {
            buf_append(&raw, quotes);
            l->end += quotes.len;
        } else if (c != '\r' || peek(l, l->end + 1) != '\n') {
            buf_put(&raw, c == '\r' ? '\n' : c);
        }
    }
    if (l->end == l->source.len) fail(l, l->start, "a string is not closed");
    l->end += quotes.len;
    put_dedented(buf_str(&raw), out);
    out->failed |= raw.failed;
    buf_free(&raw);
}

void lexer_advance(graphql_lexer *l) {
    l->token = TOKEN_END;
    if (l->failed) return;
    l->start = l->end = skip_ignored(l, l->end);
    if (l->end == l->source.len) return;
    char c = peek(l, l->end);
    if (c == '"') {
        buf text = {0};
        (is_at(l, l->end, STR("\"\"\"")) ? read_block_string : read_string)(l, &text);
        l->text = buf_keep(&text, l->memory);
        l->token = l->failed ? TOKEN_END : TOKEN_STRING;
        return;
    }
    if (starts_name(c)) {
        while (starts_name(peek(l, l->end)) || ascii_is_digit(peek(l, l->end))) l->end++;
        l->token = TOKEN_NAME;
    } else if (c == '-' || ascii_is_digit(c)) {
        read_number(l);
    } else if ((c && strchr("!$&():=@[]{|}", c)) || is_at(l, l->end, STR("..."))) {
        l->end += c == '.' ? 3 : 1;
        l->token = TOKEN_MARK;
    } else {
        fail(l, l->end, c == '\'' ? "a string takes double quotes" : "this character cannot stand here");
    }
    if (l->failed) l->token = TOKEN_END;
    l->text = (str){l->source.ptr + l->start, l->end - l->start};
}

bool lexer_take(graphql_lexer *l, char mark) {
    if (!lexer_at(l, mark)) return false;
    lexer_advance(l);
    return true;
}

bool lexer_take_word(graphql_lexer *l, const char *word) {
    if (l->token != TOKEN_NAME || !str_equal(l->text, str_of(word))) return false;
    lexer_advance(l);
    return true;
}

void lexer_expect(graphql_lexer *l, char mark) {
    if (!lexer_take(l, mark)) lexer_expected(l, (char[]){'"', mark, '"', '\0'});
}

str lexer_name(graphql_lexer *l) {
    if (l->token != TOKEN_NAME) lexer_expected(l, "a name");
    str name = l->failed ? STR("") : l->text;
    lexer_advance(l);
    return name;
}

bool lexer_before(graphql_lexer *l, char mark) { return !lexer_take(l, mark) && !l->failed; }

void *lexer_node(graphql_lexer *l, size_t size) {
    void *node = l->memory->failed ? NULL : arena_alloc(l->memory, 1, size);
    if (!node) fail(l, l->start, "the document is too large");
    return node;
}

bool lexer_enter(graphql_lexer *l) {
    if (++l->nesting > LEXER_MAX_NESTING) fail(l, l->start, "brackets nest more than 100 deep");
    return !l->failed;
}

static graphql_value_kind kind_of_token(const graphql_lexer *l) {
    if (l->token == TOKEN_INT) return GRAPHQL_INT;
    if (l->token == TOKEN_FLOAT) return GRAPHQL_FLOAT;
    if (l->token == TOKEN_STRING) return GRAPHQL_STRING;
    if (str_equal(l->text, STR("null"))) return GRAPHQL_NULL;
    return str_equal(l->text, STR("true")) || str_equal(l->text, STR("false")) ? GRAPHQL_BOOLEAN
                                                                               : GRAPHQL_ENUM;
}

graphql_value *lexer_value(graphql_lexer *l, bool is_constant) {
    graphql_value *v = lexer_node(l, sizeof *v);
    if (!v || !lexer_enter(l)) return NULL;
    v->pos = (uint32_t)l->start;
    if (lexer_take(l, '[')) {
        v->kind = GRAPHQL_LIST;
        for (graphql_value **link = &v->first; lexer_before(l, ']') && (*link = lexer_value(l, is_constant));)
            link = &(*link)->next;
    } else if (lexer_take(l, '{')) {
        lexer_pairs(l, v, '}', is_constant);
    } else if (!is_constant && lexer_take(l, '$')) {
        v->kind = GRAPHQL_VARIABLE;
        v->text = lexer_name(l);
    } else if (l->token == TOKEN_END || l->token == TOKEN_MARK) {
        lexer_expected(l, is_constant ? "a constant" : "a value");
    } else {
        v->kind = kind_of_token(l);
        v->text = l->token == TOKEN_STRING ? l->text : arena_copy(l->memory, l->text);
        lexer_advance(l);
    }
    lexer_leave(l);
    return v;
}

void lexer_pairs(graphql_lexer *l, graphql_value *object, char mark, bool is_constant) {
    object->kind = GRAPHQL_OBJECT;
    for (graphql_value **link = &object->first; lexer_before(l, mark); link = &(*link)->next) {
        str name = lexer_name(l);
        lexer_expect(l, ':');
        if (!(*link = lexer_value(l, is_constant))) return;
        (*link)->name = name;
    }
}

graphql_type_name lexer_type(graphql_lexer *l) {
    char wrappers[2 * LEXER_MAX_NESTING + 1];
    size_t lists = 0, count = 0;
    while (lexer_take(l, '[') && lexer_enter(l)) lists++;
    str name = lexer_name(l);
    if (lexer_take(l, '!')) wrappers[count++] = '!';
    for (; lists; lists--, lexer_leave(l)) {
        lexer_expect(l, ']');
        wrappers[count++] = ']';
        if (lexer_take(l, '!')) wrappers[count++] = '!';
    }
    return (graphql_type_name){name, arena_copy(l->memory, (str){wrappers, count})};
}
