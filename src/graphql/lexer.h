/* lexer.h: the tokens of a document, which is valid UTF-8, and the pieces of grammar that queries and schemas
 * share. After a failure every token is TOKEN_END, so a parser need only check `failed` when it has finished.
 */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "graphql/value.h"

enum { LEXER_MAX_NESTING = 100 };

typedef enum { TOKEN_END, TOKEN_MARK, TOKEN_NAME, TOKEN_INT, TOKEN_FLOAT, TOKEN_STRING } graphql_token;

typedef struct {
    str source;
    arena *memory;
    smew_error *err;
    bool failed;
    unsigned nesting;

    /* The current token. A string's text is decoded. The mark of a spread is its first dot. */
    graphql_token token;
    str text;
    size_t start, end;
} graphql_lexer;

void lexer_advance(graphql_lexer *l); /* also reads the first token */

/* Fails at the current token. */
void lexer_expected(graphql_lexer *l, const char *what);

static inline bool lexer_at(const graphql_lexer *l, char mark) {
    return l->token == TOKEN_MARK && *l->text.ptr == mark;
}
bool lexer_take(graphql_lexer *l, char mark);
bool lexer_take_word(graphql_lexer *l, const char *word);
void lexer_expect(graphql_lexer *l, char mark);
str lexer_name(graphql_lexer *l);

/* For a loop over the items before `mark`, which it takes. False after a failure too. */
bool lexer_before(graphql_lexer *l, char mark);

/* Zeroed memory for a node. NULL is a failure. */
void *lexer_node(graphql_lexer *l, size_t size);

/* These bracket a rule that can recur. */
bool lexer_enter(graphql_lexer *l);
static inline void lexer_leave(graphql_lexer *l) { l->nesting--; }

graphql_value *lexer_value(graphql_lexer *l, bool is_constant);

/* Reads `name: value` pairs into the object, up to and including `mark`. */
void lexer_pairs(graphql_lexer *l, graphql_value *object, char mark, bool is_constant);

/* A type as a document names it. */
typedef struct {
    str name;
    str wrappers; /* from the inside out: "!]" for [T!] */
} graphql_type_name;

graphql_type_name lexer_type(graphql_lexer *l);
