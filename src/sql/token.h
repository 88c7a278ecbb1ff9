/* token.h: what the lexer tells the rest of the library about a token. One number, its id, says which
 * symbol or keyword a token is, so that the parser decides with one comparison or one switch. */
#pragma once
#include "base/str.h"
#include "smew_sql.h"

/* The keywords that code names. All others have the id TK_KEYWORD, and phrases match them by spelling. */
// clang-format off
#define SQL_KEYWORDS(X) \
    X(ALL) X(AND) X(ANTI) X(ANY) X(ARRAY) X(AS) X(ASC) X(ASOF) X(AT) X(BEGIN) X(BETWEEN) X(BINARY) X(BY) \
    X(CASE) X(CAST) X(COLLATE) X(COMMIT) X(CONVERT) X(CREATE) X(CROSS) X(DEFAULT) X(DELETE) X(DESC) \
    X(DESCRIBE) X(DISTINCT) X(DIV) X(ELSE) X(END) X(ESCAPE) X(EXCEPT) X(EXISTS) X(FALSE) X(FETCH) X(FILTER) \
    X(FOR) X(FROM) X(FULL) X(GLOB) X(GROUP) X(HAVING) X(IF) X(ILIKE) X(IN) X(INNER) X(INSERT) X(INTERSECT) \
    X(INTERVAL) X(INTO) X(IS) X(ISNULL) X(JOIN) X(LAMBDA) X(LATERAL) X(LEFT) X(LIKE) X(LIMIT) X(LOCK) X(MAP) \
    X(MEMBER) X(MERGE) X(MOD) X(NATURAL) X(NOT) X(NOTNULL) X(NULL) X(NULLS) X(OFFSET) X(ON) X(ONLY) \
    X(OPERATOR) X(OR) X(ORDER) X(OUTER) X(OVER) X(OVERLAPS) X(PIVOT) X(POSITIONAL) X(QUALIFY) X(REGEXP) X(REPLACE) \
    X(RETURNING) X(RIGHT) X(RLIKE) X(ROLLBACK) X(ROW) X(SELECT) X(SEMI) X(SET) X(SIMILAR) X(SOME) X(SOUNDS) \
    X(STRAIGHT_JOIN) X(SUMMARIZE) X(TABLE) X(THEN) X(TO) X(TREAT) X(TRUE) X(TRY_CAST) X(UNION) X(UNPIVOT) X(UPDATE) \
    X(USING) X(VALUES) X(VARIADIC) X(WHEN) X(WHERE) X(WINDOW) X(WITH) X(WITHIN) X(XOR)

typedef enum {
    TK_END,
    /* Invalid tokens, by cause. */
    TK_OPEN_STRING, TK_OPEN_NAME, TK_OPEN_COMMENT, TK_EMPTY_NAME, TK_BAD_NUMBER, TK_HOLDS_NUL, TK_BAD_BYTE,
    TK_SPACE, /* one of Unicode's */
    TK_COMMENT,
    TK_CODE_MARK, /* the start or end of a MySQL comment that holds code */
    TK_STRING, TK_BIT_STRING, TK_INTEGER, TK_DECIMAL, TK_BIT_NUMBER, TK_PARAMETER,
    TK_USER_VARIABLE, TK_SYSTEM_VARIABLE,
    /* Symbols. */
    TK_LPAREN, TK_RPAREN, TK_LBRACKET, TK_RBRACKET, TK_LBRACE, TK_RBRACE, TK_COMMA, TK_SEMICOLON, TK_DOT,
    TK_COLON, TK_DOUBLE_COLON, TK_ASSIGN, TK_FAT_ARROW, TK_HASH,
    TK_PLUS, TK_MINUS, TK_STAR, TK_SLASH, TK_PERCENT, TK_CARET, TK_EQ, TK_NE, TK_LT, TK_LE, TK_GT, TK_GE,
    TK_NULL_SAFE_EQ, TK_SHIFT_LEFT, TK_SHIFT_RIGHT, TK_AMPERSAND, TK_PIPE, TK_DOUBLE_AMPERSAND,
    TK_DOUBLE_PIPE, TK_BANG, TK_TILDE, TK_ARROW, TK_LONG_ARROW, TK_DOUBLE_SLASH, TK_DOUBLE_STAR,
    TK_OPERATOR, /* any other in the PostgreSQL family, where users define their own */
    TK_QUOTED_NAME,
    /* Words. */
    TK_NAME, TK_KEYWORD,
#define SQL_ENUMERATE(word) KW_##word,
    SQL_KEYWORDS(SQL_ENUMERATE)
#undef SQL_ENUMERATE
    TK_COUNT
} sql_token_id;
// clang-format on

/* What a dialect says of a word, and what the tokenizer found out about a parenthesis. */
enum {
    TOKEN_NOT_NAME = 1,     /* reserved: it cannot name a column or a table */
    TOKEN_NOT_FUNCTION = 2, /* it cannot name an ordinary function or type */
    TOKEN_NOT_LABEL = 4,    /* it cannot name a result column without AS */
    TOKEN_OPENS_QUERY = 8,  /* a parenthesis that holds a query and nothing else */
    TOKEN_HOLDS_COMMA = 16, /* a parenthesis with a comma directly inside */
    TOKEN_FORM_SHIFT = 8    /* the bits from here up are the word's row in sql_forms, or 0 */
};

typedef struct {
    uint16_t id, flags;
} sql_token_tag;

typedef struct {
    uint32_t start, end;
    union {
        sql_token_tag tag;
        struct {
            uint16_t id, flags;
        };
    };
} sql_token;

/* Scans into `tokens` until it is full or has taken a semicolon, an invalid token or TK_END, and returns
 * how many it holds. Offsets count from lexer->start and must fit. */
size_t sql_scan_tokens(smew_sql_lexer *lexer, sql_token *tokens, size_t capacity);

/* The same, but every word that a dot joins to another is a name, as in user.id and http.2xx. It looks at
 * tokens[-1]. */
size_t sql_scan_dotted_tokens(smew_sql_lexer *lexer, sql_token *tokens, size_t capacity);

static inline bool sql_token_is_invalid(unsigned id) { return id >= TK_OPEN_STRING && id <= TK_BAD_BYTE; }
static inline bool sql_token_is_word(unsigned id) { return id >= TK_NAME; }
static inline str sql_token_text(smew_sql_token token) { return (str){token.text, token.length}; }

/* In the PostgreSQL family a string goes on in another that follows on a new line. Takes the byte after
 * the first, and returns the opening quote of the second, or NULL. */
const char *sql_string_continuation(const char *at, const char *end);

/* Whether the word is in a list such as "TABLE VIEW INDEX", in any case. */
bool sql_word_in(str word, const char *list);

/* The number of a parameter: 2 for $2, the next in turn for ?, and 0 for $name. Past the limit on
 * parameters, any larger number. */
static inline size_t sql_parameter_number(str text, unsigned *unnumbered) {
    if (text.len == 1) return ++*unnumbered;
    size_t number = 0;
    for (size_t i = 1; i < text.len && ascii_is_digit(text.ptr[i]) && number <= SMEW_SQL_MAX_PARAMETERS; i++)
        number = number * 10 + (text.ptr[i] - '0');
    return number;
}
