/* tokenize.c: a statement's tokens, quickly. Words, whole numbers, plain strings and one-byte symbols are
 * read here, in a loop that is compiled for each dialect. Anything else goes to the lexer, which must
 * agree on these too. */
#include "sql/keywords.h"
#include "sql/lexer.h"

/* The 8 bytes from `at`, with zeros for those past the end. The text has at least 8, and at < end. */
static inline uint64_t load_chunk(const char *at, const char *end) {
    uint64_t chunk;
    if (end - at >= 8) return memcpy(&chunk, at, 8), chunk;
    memcpy(&chunk, end - 8, 8);
    return chunk >> 8 * (8 - (end - at));
}

/* Each of these returns the byte after the token, or NULL to leave it to the lexer. */

static inline const char *quick_word(smew_sql_lexer *lexer, smew_sql_dialect dialect, const char *at,
                                     const char *end, sql_token_tag *tag) {
    const char *after = skip_class(at + 1, end, LETTER | DIGIT);
    char next = peek(after, end);
    if (next != ' ' && (class_of(next) & WORD_PART || next == '\'' || next == '&')) return NULL;
    bool qualifies = dialect == SMEW_SQL_MYSQL && next == '.' && class_of(peek(after + 1, end)) & WORD_PART;
    if (qualifies || (dialect == SMEW_SQL_MYSQL && at == lexer->qualifier_end)) {
        if (qualifies) lexer->qualifier_end = after + 1;
        *tag = (sql_token_tag){TK_NAME, 0};
    } else {
        uint64_t head =
            load_chunk(at, end) & (after - at < 8 ? ((uint64_t)1 << 8 * (after - at)) - 1 : UINT64_MAX);
        *tag = sql_keywords[*sql_keyword_slot(at, after - at, head)].tags[dialect];
    }
    return after;
}

static inline const char *quick_integer(const smew_sql_lexer *lexer, const char *at, const char *end) {
    const char *after = skip_class(at + 1, end, DIGIT);
    char next = peek(after, end);
    return class_of(next) & WORD_PART || next == '.' || at == lexer->qualifier_end ? NULL : after;
}

static inline const char *quick_string(const char *at, const char *end) {
    for (at++; at < end && *at != '\''; at++)
        if (*at == '\\' || !*at) return NULL;
    if (at++ == end) return NULL;
    char next = peek(at, end); /* the string may go on, after a second quote or on a new line */
    return next == ',' || next == ')' || !next || (next == ' ' && class_of(peek(at + 1, end)) & LETTER)
               ? at
               : NULL;
}

static inline const char *quick_symbol(const char *at, const char *end, unsigned id) {
    if (id <= TK_COMMA) return id ? at + 1 : NULL;
    unsigned next = class_of(peek(at + 1, end));
    return id == TK_SEMICOLON || id == TK_COLON || next & OPERATOR || (id == TK_DOT && next & DIGIT) ? NULL
                                                                                                     : at + 1;
}

static inline __attribute__((always_inline)) size_t
scan_tokens(smew_sql_lexer *lexer, smew_sql_dialect dialect, sql_token *tokens, size_t capacity) {
    const char *const text = lexer->start, *const end = lexer->end, *at = lexer->next;
    const char *const quick_end = end - text >= 8 ? end : text;
    sql_token *token = tokens, *const limit = tokens + capacity;
    while (token < limit) {
        const char *after = NULL;
        sql_token_tag tag = {0};
        if (at < quick_end && (*at != ' ' || ++at < quick_end)) {
            unsigned class = class_of(*at);
            if (class & LETTER) {
                after = quick_word(lexer, dialect, at, end, &tag);
            } else if (class & DIGIT) {
                tag.id = TK_INTEGER;
                after = quick_integer(lexer, at, end);
            } else if (*at == '\'') {
                tag.id = TK_STRING;
                after = quick_string(at, end);
            } else {
                tag.id = sql_one_byte_symbols[(unsigned char)*at];
                after = quick_symbol(at, end, tag.id);
            }
        }
        if (after) {
            *token++ = (sql_token){at - text, after - text, {.tag = tag}};
            at = after;
            continue;
        }
        if (at == end && !lexer->in_code_comment) {
            *token++ = (sql_token){.start = at - text, .end = at - text};
            break;
        }
        lexer->next = at;
        token->start = sql_scan(lexer, &token->tag) - text;
        at = lexer->next;
        token->end = at - text;
        unsigned id = token->id;
        token += id < TK_SPACE || id > TK_CODE_MARK;
        if (id < TK_SPACE || id == TK_SEMICOLON) break;
    }
    lexer->next = at;
    return token - tokens;
}

size_t sql_scan_tokens(smew_sql_lexer *lexer, sql_token *tokens, size_t capacity) {
    switch (lexer->dialect) {
    case SMEW_SQL_MYSQL: return scan_tokens(lexer, SMEW_SQL_MYSQL, tokens, capacity);
    case SMEW_SQL_POSTGRESQL: return scan_tokens(lexer, SMEW_SQL_POSTGRESQL, tokens, capacity);
    default: return scan_tokens(lexer, SMEW_SQL_DUCKDB, tokens, capacity);
    }
}

/* After a keyword, .5 is a number, and .`t` is a table to MariaDB, which must see the same words as we do. */
static bool is_joining_dot(const sql_token *before, const char *at, const char *end) {
    if (before->id < TK_QUOTED_NAME || peek(at, end) != '.') return false;
    const char *after_digits = skip_class(at + 1, end, DIGIT);
    char next = peek(after_digits, end);
    if (next == '`' && before->id > TK_NAME) return false;
    if (after_digits == at + 1) return class_of(next) & (LETTER | HIGH) || next == '"' || next == '`';
    return before->id <= TK_NAME || (class_of(next) & LETTER && ascii_lower(next) != 'e');
}

size_t sql_scan_dotted_tokens(smew_sql_lexer *lexer, sql_token *tokens, size_t capacity) {
    for (sql_token *token = tokens; token < tokens + capacity; token++) {
        const char *at = lexer->next, *after = skip_class(at, lexer->end, WORD_PART);
        sql_token *before = token - 1;
        unsigned id = TK_NAME;
        if (is_joining_dot(before, at, lexer->end)) {
            if (sql_token_is_word(before->id)) before->tag = (sql_token_tag){TK_NAME, 0};
            id = TK_DOT;
            after = at + 1;
        } else if (before->id != TK_DOT || after == at) {
            sql_scan_tokens(lexer, token, 1);
            if (token->id < TK_SPACE || token->id == TK_SEMICOLON) return token + 1 - tokens;
            continue;
        }
        *token = (sql_token){at - lexer->start, after - lexer->start, {.tag = {id, 0}}};
        lexer->next = after;
    }
    return capacity;
}
