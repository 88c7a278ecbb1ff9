/* words.h: a cursor over the tokens of a statement that the server reads by itself. It keeps its first
 * failure, and from then on is at the end. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "smew_sql.h"

typedef struct {
    smew_sql_lexer lexer;
    smew_sql_token token; /* the next one */
    const char *taken_end;
    arena *memory;
    smew_status status;
    smew_error *err;
} words;

words words_start(str text, arena *memory, smew_error *err);
void words_step(words *w);
void words_fail(words *w, const char *expected);

bool words_accept(words *w, const char *spelling);
void words_expect(words *w, const char *spelling);

/* These give the value with a NUL after it. A word is folded to lower case. */
str words_name(words *w);
str words_string(words *w);

/* If a parenthesis is next, gives the text between it and its partner. Otherwise the ptr is NULL. */
str words_group(words *w);

str words_rest(words *w); /* takes all that is left */

SMEW_CHECKED smew_status words_finish(words *w);
