/* smew_sql.h: a validating parser for MySQL, PostgreSQL and DuckDB's SQL, which needs only libc.
 * Text is borrowed, carries its length, and needs no NUL or padding after it. Results point into it. */
#ifndef SMEW_SQL_H
#define SMEW_SQL_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum { SMEW_SQL_MYSQL, SMEW_SQL_POSTGRESQL, SMEW_SQL_DUCKDB } smew_sql_dialect;

/* ---- Tokens. These work on any text and allocate nothing. ---- */

typedef enum {
    SMEW_SQL_TOKEN_END,
    SMEW_SQL_TOKEN_WORD, /* a keyword or an unquoted name */
    SMEW_SQL_TOKEN_QUOTED_NAME,
    SMEW_SQL_TOKEN_STRING, /* with its prefix and quotes */
    SMEW_SQL_TOKEN_NUMBER,
    SMEW_SQL_TOKEN_PARAMETER, /* ?, $1, $name */
    SMEW_SQL_TOKEN_VARIABLE,  /* MySQL's @name and @@name */
    SMEW_SQL_TOKEN_SYMBOL,    /* an operator or a punctuation mark */
    SMEW_SQL_TOKEN_COMMENT,   /* only with keep_comments */
    SMEW_SQL_TOKEN_INVALID    /* a stray byte, or a quote or comment that the text ends in */
} smew_sql_token_kind;

typedef struct {
    const char *text; /* NULL where a token is absent */
    size_t length;
    smew_sql_token_kind kind;
    uint16_t id; /* private */
} smew_sql_token;

/* A plain value: copy it to look ahead. */
typedef struct {
    const char *start, *next, *end;
    smew_sql_dialect dialect;
    bool keep_comments;
    bool in_code_comment;      /* inside one of MySQL's comments that start with !, whose text is code */
    const char *qualifier_end; /* private */
} smew_sql_lexer;

smew_sql_lexer smew_sql_lex(smew_sql_dialect dialect, const char *text, size_t length);

/* At the end, and ever after, gives an empty token of kind END. */
smew_sql_token smew_sql_next_token(smew_sql_lexer *lexer);

/* Whether the token is this unquoted word, in any case, or this symbol. */
bool smew_sql_token_is(smew_sql_token token, const char *spelling);

/* Writes the value of a string or a quoted name, and returns its length, which is at most `length`. Other
 * text is copied as it is. Adds no NUL. */
size_t smew_sql_unquote(smew_sql_dialect dialect, const char *text, size_t length, char *out);

/* ---- Splitting text into statements. ---- */

typedef enum {
    SMEW_SQL_ENDS_EMPTY,        /* only space, comments and semicolons were left: there is no statement */
    SMEW_SQL_ENDS_AT_SEMICOLON, /* a whole statement, and more may follow */
    SMEW_SQL_ENDS_IN_STATEMENT, /* a last statement with no semicolon; a shell would read on */
    SMEW_SQL_ENDS_IN_STRING,
    SMEW_SQL_ENDS_IN_NAME,
    SMEW_SQL_ENDS_IN_COMMENT
} smew_sql_ending;

typedef struct {
    size_t start, end; /* from the statement's first token to its last, without the semicolon */
    size_t next;       /* where to look for the next statement */
    smew_sql_ending ending;
} smew_sql_piece;

/* The first statement at or after the offset `from`, which is 0 or an earlier piece's `next`. */
smew_sql_piece smew_sql_split(smew_sql_dialect dialect, const char *text, size_t length, size_t from);

/* ---- Classifying a statement by its first words. This does not check its syntax. ---- */

/* SELECT is any query: also VALUES, TABLE, and DuckDB's FROM, PIVOT and UNPIVOT. A statement that starts
 * with WITH has the kind of what follows its CTEs. BEGIN includes START TRANSACTION, COMMIT includes END,
 * and ROLLBACK includes ABORT and ROLLBACK TO. OTHER is any other statement that the dialect has. */
// clang-format off
#define SMEW_SQL_STATEMENT_KINDS(X) \
    X(UNKNOWN) X(EMPTY) X(SELECT) X(INSERT) X(REPLACE) X(UPDATE) X(DELETE) X(MERGE) X(SET) X(RESET) \
    X(EXPLAIN) X(DESCRIBE) X(SUMMARIZE) X(SHOW) X(CALL) X(DO) X(LOAD_DATA) X(COPY) \
    X(BEGIN) X(COMMIT) X(ROLLBACK) X(SAVEPOINT) X(RELEASE) X(XA) X(USE) X(PREPARE) X(EXECUTE) X(DEALLOCATE) \
    X(CREATE) X(ALTER) X(DROP) X(TRUNCATE) X(RENAME) X(COMMENT) X(GRANT) X(REVOKE) X(LOCK) X(UNLOCK) \
    X(ATTACH) X(DETACH) X(EXPORT) X(IMPORT) X(INSTALL) X(LOAD) X(PRAGMA) X(CHECKPOINT) X(VACUUM) X(ANALYZE) \
    X(DECLARE) X(FETCH) X(CLOSE) X(DISCARD) X(KILL) X(OTHER)
// clang-format on
#define SMEW_SQL_ENUMERATE(name) SMEW_SQL_##name,
typedef enum { SMEW_SQL_STATEMENT_KINDS(SMEW_SQL_ENUMERATE) SMEW_SQL_KIND_COUNT } smew_sql_kind;
#undef SMEW_SQL_ENUMERATE

const char *smew_sql_kind_name(smew_sql_kind kind); /* "SELECT", "LOAD_DATA" */

typedef struct {
    smew_sql_kind kind;
    smew_sql_token verb;        /* the word that gave the kind */
    smew_sql_token object_type; /* of CREATE, ALTER, DROP and the like: TABLE, VIEW, INDEX... */
    /* What the statement acts on: a table, setting, function, savepoint, prepared statement or attached
     * file; for a query, a table that its FROM clause starts with. Quotes are kept. In a name of two
     * parts the first is `schema`, though DuckDB may take it for a catalog. */
    smew_sql_token catalog, schema, name;
    size_t inner; /* of EXPLAIN and PREPARE ... AS: the offset of the statement inside; otherwise 0 */
} smew_sql_class;

smew_sql_class smew_sql_classify(smew_sql_dialect dialect, const char *text, size_t length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
