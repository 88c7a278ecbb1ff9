/* lexer.c: text to tokens, for all three dialects. Every scan_* function takes the first byte of a token,
 * sets *id, and returns the byte after the token. None reads at or past `end`. */
#include "sql/lexer.h"

#include "sql/keywords.h"

/* The first is PostgreSQL's. The second keeps +-+-+-... from being read again for each of its signs. */
enum { OPERATOR_LENGTH_MAX = 63, STANDARD_RUN_MAX = 8 };

// clang-format off
const uint8_t sql_byte_classes[256] = {
    [' '] = SPACE, ['\t' ... '\r'] = SPACE,
    ['a' ... 'z'] = LETTER, ['A' ... 'Z'] = LETTER, ['_'] = LETTER, [0x80 ... 0xff] = HIGH,
    ['0' ... '9'] = DIGIT, ['$'] = DOLLAR,
    ['+'] = OPERATOR, ['-'] = OPERATOR, ['*'] = OPERATOR, ['/'] = OPERATOR, ['<'] = OPERATOR,
    ['>'] = OPERATOR, ['='] = OPERATOR, ['~'] = OPERATOR, ['!'] = OPERATOR, ['@'] = OPERATOR,
    ['#'] = OPERATOR, ['%'] = OPERATOR, ['^'] = OPERATOR, ['&'] = OPERATOR, ['|'] = OPERATOR,
    ['`'] = OPERATOR, ['?'] = OPERATOR,
};

const uint8_t sql_one_byte_symbols[256] = {
    ['('] = TK_LPAREN, [')'] = TK_RPAREN, ['['] = TK_LBRACKET, [']'] = TK_RBRACKET, ['{'] = TK_LBRACE,
    ['}'] = TK_RBRACE, [','] = TK_COMMA, [';'] = TK_SEMICOLON, ['.'] = TK_DOT, [':'] = TK_COLON,
    ['+'] = TK_PLUS, ['-'] = TK_MINUS, ['*'] = TK_STAR, ['/'] = TK_SLASH, ['%'] = TK_PERCENT,
    ['^'] = TK_CARET, ['='] = TK_EQ, ['<'] = TK_LT, ['>'] = TK_GT, ['&'] = TK_AMPERSAND, ['|'] = TK_PIPE,
    ['!'] = TK_BANG, ['~'] = TK_TILDE,
};

/* Longest first. An operator of the PostgreSQL family that is not here is a TK_OPERATOR. */
static const struct { char text[4]; uint8_t id, dialects; } long_operators[] = {
    {"<=>", TK_NULL_SAFE_EQ, IN_MYSQL}, {"->>", TK_LONG_ARROW, IN_ALL},
    {"<>", TK_NE, IN_ALL}, {"<=", TK_LE, IN_ALL}, {">=", TK_GE, IN_ALL}, {"!=", TK_NE, IN_ALL},
    {"||", TK_DOUBLE_PIPE, IN_ALL}, {"->", TK_ARROW, IN_ALL}, {"=>", TK_FAT_ARROW, IN_POSTGRESQL_FAMILY},
    {"<<", TK_SHIFT_LEFT, IN_MYSQL | IN_DUCKDB}, {">>", TK_SHIFT_RIGHT, IN_MYSQL | IN_DUCKDB},
    {"&&", TK_DOUBLE_AMPERSAND, IN_MYSQL},
    {"==", TK_EQ, IN_DUCKDB}, {"//", TK_DOUBLE_SLASH, IN_DUCKDB}, {"**", TK_DOUBLE_STAR, IN_DUCKDB},
};
// clang-format on

/* DuckDB takes the Unicode spaces that come with pasted text for plain ones. Returns the length of one. */
static size_t unicode_space(const char *at, const char *end) {
    const unsigned char *bytes = (const unsigned char *)at;
    if (end - at >= 2 && bytes[0] == 0xc2 && bytes[1] == 0xa0) return 2;
    if (end - at < 3) return 0;
    uint32_t three = (uint32_t)bytes[0] << 16 | bytes[1] << 8 | bytes[2];
    bool space = (three >= 0xe28080 && three <= 0xe2808b) || three == 0xe280af || three == 0xe2819f ||
                 three == 0xe281a0 || three == 0xe38080 || three == 0xefbbbf;
    return space ? 3 : 0;
}

static const char *skip_line(const char *at, const char *end, bool return_ends_line) {
    while (at < end && *at != '\n' && !(*at == '\r' && return_ends_line)) at++;
    return at;
}

static const char *scan_block_comment(const char *at, const char *end, bool nests, unsigned *id) {
    size_t depth = 1;
    for (at += 2; end - at >= 2; at++) {
        if (at[0] == '*' && at[1] == '/') {
            at++;
            if (--depth == 0) return *id = TK_COMMENT, at + 1;
        } else if (nests && at[0] == '/' && at[1] == '*') {
            at++;
            depth++;
        }
    }
    return *id = TK_OPEN_COMMENT, end;
}

/* MySQL runs what stands in a comment that starts with ! or M!, if it is as new as the version that may
 * follow. Any server may be behind this parser, so only a version that none has makes a true comment. */
static const char *scan_mysql_comment(smew_sql_lexer *lexer, const char *at, unsigned *id) {
    const char *end = lexer->end, *code = at + 2 + (peek(at + 2, end) == 'M');
    if (peek(code, end) != '!') return scan_block_comment(at, end, false, id);
    code++;
    size_t digits = skip_class(code, end, DIGIT) - code;
    size_t version = digits < 5 ? 0 : digits > 6 ? 6 : digits;
    bool never = version == 6 ? *code > '1' : version && memcmp(code, "99999", 5) == 0;
    if (never) return scan_block_comment(at, end, false, id);
    lexer->in_code_comment = true;
    return *id = TK_CODE_MARK, code + version;
}

/* Takes the opening quote. Returns the byte after the closing one, or NULL. */
static const char *skip_quoted(const char *at, const char *end, bool backslashes) {
    char quote = *at;
    for (at++; at < end; at++) {
        if (*at == quote) {
            if (peek(++at, end) != quote) return at;
        } else if (*at == '\\' && backslashes && ++at == end) {
            break;
        }
    }
    return NULL;
}

const char *sql_string_continuation(const char *at, const char *end) {
    bool new_line = false;
    while (at < end) {
        if (*at == '-' && peek(at + 1, end) == '-') {
            at = skip_line(at, end, true);
        } else if (class_of(*at) & SPACE) {
            new_line |= *at == '\n' || *at == '\r';
            at++;
        } else {
            return new_line && *at == '\'' ? at : NULL;
        }
    }
    return NULL;
}

static const char *scan_string(const char *at, const char *end, smew_sql_dialect dialect, bool backslashes,
                               unsigned *id) {
    for (;;) {
        const char *after = skip_quoted(at, end, backslashes);
        if (!after) return *id = TK_OPEN_STRING, end;
        bool may_go_on = dialect != SMEW_SQL_MYSQL && after < end && (*after <= ' ' || *after == '-');
        if (!may_go_on || !(at = sql_string_continuation(after, end))) return *id = TK_STRING, after;
    }
}

static const char *scan_quoted_name(const char *at, const char *end, smew_sql_dialect dialect, unsigned *id) {
    const char *after = skip_quoted(at, end, false);
    if (!after) return *id = TK_OPEN_NAME, end;
    *id = after - at == 2 && dialect == SMEW_SQL_POSTGRESQL ? TK_EMPTY_NAME : TK_QUOTED_NAME;
    return after;
}

static const char *skip_radix_digits(const char *at, const char *end, char radix) {
    for (; at < end; at++) {
        char c = ascii_lower(*at);
        if (radix == 'b' ? c != '0' && c != '1' : !ascii_is_digit(c) && (c < 'a' || c > 'f')) break;
    }
    return at;
}

/* A string or name with a letter before its quote, such as E'\n' or U&"a". NULL if there is none. */
static const char *scan_prefixed(const char *at, const char *end, smew_sql_dialect dialect, unsigned *id) {
    char prefix = ascii_lower(*at);
    bool mysql = dialect == SMEW_SQL_MYSQL;
    if (at[1] == '&') {
        if (prefix != 'u' || dialect != SMEW_SQL_POSTGRESQL) return NULL;
        if (peek(at + 2, end) == '"') return scan_quoted_name(at + 2, end, dialect, id);
        return peek(at + 2, end) == '\'' ? scan_string(at + 2, end, dialect, false, id) : NULL;
    }
    if (prefix == 'n') return scan_string(at + 1, end, dialect, mysql, id);
    if (prefix == 'e' && !mysql) return scan_string(at + 1, end, dialect, true, id);
    if (prefix != 'b' && prefix != 'x') return NULL;
    const char *after = scan_string(at + 1, end, dialect, false, id);
    if (*id != TK_STRING) return after;
    bool whole_bytes = prefix == 'b' || (after - at) % 2 == 1;
    bool valid = !mysql || (whole_bytes && skip_radix_digits(at + 2, end, prefix) == after - 1);
    return *id = valid ? TK_BIT_STRING : TK_BAD_NUMBER, after;
}

static const char *scan_dollar(const char *at, const char *end, smew_sql_dialect dialect, unsigned *id) {
    const char *tag_end = skip_class(at + 1, end, LETTER | DIGIT | HIGH);
    if (ascii_is_digit(peek(at + 1, end))) {
        const char *digits_end = skip_class(at + 1, end, DIGIT);
        if (digits_end != tag_end && dialect == SMEW_SQL_POSTGRESQL) return *id = TK_BAD_NUMBER, tag_end;
        return *id = TK_PARAMETER, digits_end;
    }
    if (peek(tag_end, end) != '$') {
        if (dialect == SMEW_SQL_DUCKDB && tag_end > at + 1) return *id = TK_PARAMETER, tag_end;
        return *id = TK_BAD_BYTE, at + 1;
    }
    size_t tag_length = tag_end + 1 - at;
    const char *closing = memmem(tag_end + 1, end - (tag_end + 1), at, tag_length);
    if (!closing) return *id = TK_OPEN_STRING, end;
    return *id = TK_STRING, closing + tag_length;
}

static const char *skip_digits(const char *at, const char *end, smew_sql_dialect dialect) {
    const char *after = skip_class(at, end, DIGIT);
    if (dialect != SMEW_SQL_DUCKDB || after == at) return after;
    while (peek(after, end) == '_' && ascii_is_digit(peek(after + 1, end)))
        after = skip_class(after + 1, end, DIGIT);
    return after;
}

/* In MySQL, what follows `name.` with no space is a name, even if it looks like a number or a keyword. */
static bool follows_qualifier(const smew_sql_lexer *lexer, const char *at) {
    return at == lexer->qualifier_end;
}

static const char *scan_number(const char *start, const char *end, smew_sql_dialect dialect, unsigned *id) {
    const char *at = skip_digits(start, end, dialect);
    *id = TK_INTEGER;
    if (peek(at, end) == '.' && peek(at + 1, end) != '.') {
        at = skip_digits(at + 1, end, dialect);
        *id = TK_DECIMAL;
    }
    if (!(class_of(peek(at, end)) & WORD_PART)) return at;
    if (ascii_lower(*at) == 'e') {
        const char *digits = at + 1 + (peek(at + 1, end) == '+' || peek(at + 1, end) == '-');
        if (ascii_is_digit(peek(digits, end))) {
            at = skip_digits(digits, end, dialect);
            *id = TK_DECIMAL;
        } else if (dialect == SMEW_SQL_MYSQL && *id == TK_DECIMAL) {
            return *id = TK_BAD_NUMBER, digits;
        }
    }
    if (dialect == SMEW_SQL_POSTGRESQL && class_of(peek(at, end)) & (LETTER | HIGH))
        return *id = TK_BAD_NUMBER, skip_class(at, end, WORD_PART);
    if (dialect != SMEW_SQL_MYSQL || *id != TK_INTEGER) return at;
    const char *word_end = skip_class(at, end, WORD_PART); /* 0x1f, or a name such as 2nd */
    bool radix = at == start + 1 && *start == '0' && (*at == 'x' || *at == 'b') && word_end > at + 1;
    *id = radix && skip_radix_digits(at + 1, end, *at) == word_end ? TK_BIT_NUMBER : TK_NAME;
    return word_end;
}

static const char *scan_variable(const char *at, const char *end, unsigned *id) {
    bool system = peek(++at, end) == '@';
    at += system;
    *id = system ? TK_SYSTEM_VARIABLE : TK_USER_VARIABLE;
    const char *name = at;
    while (at < end && (class_of(*at) & WORD_PART || *at == '.')) at++;
    char quote = peek(at, end);
    bool is_quote = quote == '`' || quote == '\'' || quote == '"';
    bool quoted = at == name ? quote == '`' || (is_quote && !system) : is_quote && system && at[-1] == '.';
    if (quoted) {
        at = skip_quoted(at, end, quote != '`');
        if (!at) return *id = quote == '`' ? TK_OPEN_NAME : TK_OPEN_STRING, end;
    } else if (system && (at == name || *name == '.' || at[-1] == '.')) {
        *id = TK_BAD_BYTE;
    }
    return at;
}

/* The PostgreSQL family takes a whole run of operator characters. A last + or - is left for the operand,
 * as in 1<-2, unless the run holds a character that standard SQL's operators lack. */
static size_t operator_length(const char *start, const char *end, smew_sql_dialect dialect) {
    const char *at = start;
    bool standard = true;
    for (; at < end && class_of(*at) & OPERATOR &&
           at - start < (standard ? STANDARD_RUN_MAX : OPERATOR_LENGTH_MAX);
         at++) {
        char next = peek(at + 1, end);
        if ((*at == '-' && next == '-') || (*at == '/' && next == '*')) break;
        if (dialect == SMEW_SQL_DUCKDB && (*at == '?' || *at == '`' || *at == '#')) break;
        standard &= (*at >= '<' && *at <= '>') || (*at >= '*' && *at <= '/'); /* + - * / < = > */
    }
    while (standard && at - start > 1 && (at[-1] == '+' || at[-1] == '-')) at--;
    return at - start;
}

static const char *scan_long_operator(const char *at, const char *end, smew_sql_dialect dialect,
                                      unsigned *id) {
    bool mysql = dialect == SMEW_SQL_MYSQL;
    size_t available = mysql ? (size_t)(end - at) : operator_length(at, end, dialect);
    for (size_t i = 0; available > 1 && i < COUNT_OF(long_operators); i++) {
        const char *text = long_operators[i].text;
        size_t length = text[2] ? 3 : 2;
        if (text[0] != at[0] || text[1] != at[1] || !(long_operators[i].dialects & 1u << dialect)) continue;
        if (mysql ? length > available : length != available) continue;
        if (length == 2 || text[2] == at[2]) return *id = long_operators[i].id, at + length;
    }
    size_t length = mysql ? 1 : available;
    *id = length == 1 && sql_one_byte_symbols[(unsigned char)*at] ? sql_one_byte_symbols[(unsigned char)*at]
                                                                  : TK_OPERATOR;
    return at + length;
}

/* Whatever is no word, number or common punctuation. */
static const char *scan_symbol(smew_sql_lexer *lexer, const char *at, unsigned *id) {
    const char *end = lexer->end;
    smew_sql_dialect dialect = lexer->dialect;
    bool mysql = dialect == SMEW_SQL_MYSQL, postgresql = dialect == SMEW_SQL_POSTGRESQL;
    char next = peek(at + 1, end);
    switch (*at) {
    case '"': return mysql ? scan_string(at, end, dialect, true, id) : scan_quoted_name(at, end, dialect, id);
    case '`':
        if (!postgresql) return scan_quoted_name(at, end, dialect, id);
        break;
    case '$': return scan_dollar(at, end, dialect, id);
    case '?':
        if (!postgresql) return *id = TK_PARAMETER, mysql ? at + 1 : skip_class(at + 1, end, DIGIT);
        break;
    case '@':
        if (mysql) return scan_variable(at, end, id);
        break;
    case '#':
        if (mysql) return *id = TK_COMMENT, skip_line(at, end, false);
        if (!postgresql) return *id = TK_HASH, at + 1;
        break;
    case '-':
        if (next == '-' && (!mysql || (unsigned char)peek(at + 2, end) <= ' '))
            return *id = TK_COMMENT, skip_line(at, end, !mysql);
        break;
    case '/':
        if (next == '*')
            return mysql ? scan_mysql_comment(lexer, at, id) : scan_block_comment(at, end, true, id);
        break;
    case '*':
        if (next != '/' || !lexer->in_code_comment) break;
        lexer->in_code_comment = false;
        return *id = TK_CODE_MARK, at + 2;
    case ':':
        if (next == '=') return *id = TK_ASSIGN, at + 2;
        if (next == ':' && !mysql) return *id = TK_DOUBLE_COLON, at + 2;
        break;
    default: break;
    }
    unsigned symbol = sql_one_byte_symbols[(unsigned char)*at];
    if (!(class_of(*at) & OPERATOR)) return *id = symbol ? symbol : TK_BAD_BYTE, at + 1;
    if (symbol && !(class_of(next) & OPERATOR)) return *id = symbol, at + 1;
    return scan_long_operator(at, end, dialect, id);
}

static const char *scan_word(smew_sql_lexer *lexer, const char *start, unsigned *id, unsigned *flags) {
    const char *end = lexer->end, *at = skip_class(start, end, LETTER | DIGIT | DOLLAR);
    smew_sql_dialect dialect = lexer->dialect;
    char next = peek(at, end);
    if (at == start + 1 && (next == '\'' || next == '&')) {
        const char *after = scan_prefixed(start, end, dialect, id);
        if (after) return after;
    }
    while (class_of(peek(at, end)) & WORD_PART && !(dialect == SMEW_SQL_DUCKDB && unicode_space(at, end)))
        at++;
    size_t length = at - start;
    sql_token_tag tag =
        sql_keywords[*sql_keyword_slot(start, length, sql_word_head(start, length))].tags[dialect];
    *id = tag.id;
    *flags = tag.flags;
    return at;
}

/* Scans one token or comment, whose first byte it leaves in *start. */
static const char *scan(smew_sql_lexer *lexer, const char *at, const char **start, unsigned *id,
                        unsigned *flags) {
    const char *end = lexer->end;
    smew_sql_dialect dialect = lexer->dialect;
    bool mysql = dialect == SMEW_SQL_MYSQL;
    *flags = 0;
    *start = at = skip_class(at, end, SPACE);
    if (at == end) {
        *id = lexer->in_code_comment ? TK_OPEN_COMMENT : TK_END;
        lexer->in_code_comment = false;
        return at;
    }
    unsigned class = class_of(*at);
    if (class & HIGH && dialect == SMEW_SQL_DUCKDB && unicode_space(at, end))
        return *id = TK_SPACE, at + unicode_space(at, end);
    if (mysql && class & WORD_PART) {
        const char *after;
        if (follows_qualifier(lexer, at)) {
            after = skip_class(at, end, WORD_PART);
            *id = TK_NAME;
        } else {
            after = class & DIGIT ? scan_number(at, end, dialect, id) : scan_word(lexer, at, id, flags);
        }
        if (peek(after, end) == '.' && *id >= TK_NAME && class_of(peek(after + 1, end)) & WORD_PART) {
            lexer->qualifier_end = after + 1;
            *id = TK_NAME;
            *flags = 0;
        }
        return after;
    }
    if (class & (LETTER | HIGH)) return scan_word(lexer, at, id, flags);
    if (class & DIGIT) return scan_number(at, end, dialect, id);
    switch (*at) {
    case '(': return *id = TK_LPAREN, at + 1;
    case ')': return *id = TK_RPAREN, at + 1;
    case ',': return *id = TK_COMMA, at + 1;
    case '\'': return scan_string(at, end, dialect, mysql, id);
    case '.':
        if (ascii_is_digit(peek(at + 1, end)) && !follows_qualifier(lexer, at + 1))
            return scan_number(at, end, dialect, id);
        return *id = TK_DOT, at + 1;
    default: return scan_symbol(lexer, at, id);
    }
}

const char *sql_scan(smew_sql_lexer *lexer, sql_token_tag *tag) {
    const char *start;
    unsigned id, flags;
    lexer->next = scan(lexer, lexer->next, &start, &id, &flags);
    /* These servers take a C string, so they would run only what comes before the NUL. */
    bool free_text = id == TK_COMMENT || id == TK_STRING || id == TK_BIT_STRING || id == TK_QUOTED_NAME;
    if (free_text && lexer->dialect != SMEW_SQL_MYSQL && memchr(start, '\0', lexer->next - start))
        id = TK_HOLDS_NUL;
    *tag = (sql_token_tag){id, flags};
    return start;
}

static smew_sql_token_kind kind_of(unsigned id) {
    if (sql_token_is_word(id)) return SMEW_SQL_TOKEN_WORD;
    if (sql_token_is_invalid(id)) return SMEW_SQL_TOKEN_INVALID;
    switch (id) {
    case TK_END: return SMEW_SQL_TOKEN_END;
    case TK_COMMENT:
    case TK_CODE_MARK: return SMEW_SQL_TOKEN_COMMENT;
    case TK_STRING:
    case TK_BIT_STRING: return SMEW_SQL_TOKEN_STRING;
    case TK_INTEGER:
    case TK_DECIMAL:
    case TK_BIT_NUMBER: return SMEW_SQL_TOKEN_NUMBER;
    case TK_PARAMETER: return SMEW_SQL_TOKEN_PARAMETER;
    case TK_USER_VARIABLE:
    case TK_SYSTEM_VARIABLE: return SMEW_SQL_TOKEN_VARIABLE;
    case TK_QUOTED_NAME: return SMEW_SQL_TOKEN_QUOTED_NAME;
    default: return SMEW_SQL_TOKEN_SYMBOL;
    }
}

smew_sql_lexer smew_sql_lex(smew_sql_dialect dialect, const char *text, size_t length) {
    if (!text) text = "";
    return (smew_sql_lexer){.start = text, .next = text, .end = text + length, .dialect = dialect};
}

smew_sql_token smew_sql_next_token(smew_sql_lexer *lexer) {
    for (;;) {
        sql_token_tag tag;
        const char *start = sql_scan(lexer, &tag);
        if (tag.id == TK_SPACE) continue;
        smew_sql_token token = {start, lexer->next - start, kind_of(tag.id), tag.id};
        if (token.kind != SMEW_SQL_TOKEN_COMMENT || lexer->keep_comments) return token;
    }
}

bool smew_sql_token_is(smew_sql_token token, const char *spelling) {
    return (token.kind == SMEW_SQL_TOKEN_WORD || token.kind == SMEW_SQL_TOKEN_SYMBOL) &&
           str_equal_fold(sql_token_text(token), str_of(spelling));
}
