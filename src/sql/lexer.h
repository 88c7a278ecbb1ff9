/* lexer.h: what the parser's tokenizer uses of the lexer. */
#pragma once
#include "sql/token.h"

enum { SPACE = 1, LETTER = 2, DIGIT = 4, DOLLAR = 8, OPERATOR = 16, HIGH = 32 };
enum { WORD_PART = LETTER | DIGIT | DOLLAR | HIGH };

extern const uint8_t sql_byte_classes[256] __attribute__((visibility("hidden")));
extern const uint8_t sql_one_byte_symbols[256] __attribute__((visibility("hidden"))); /* ids, or 0 */

static inline unsigned class_of(char c) { return sql_byte_classes[(unsigned char)c]; }
static inline char peek(const char *at, const char *end) { return at < end ? *at : '\0'; }

static inline const char *skip_class(const char *at, const char *end, unsigned classes) {
    while (at < end && class_of(*at) & classes) at++;
    return at;
}

/* Takes any one token, comment or Unicode space. Returns its first byte, and leaves lexer->next after it. */
const char *sql_scan(smew_sql_lexer *lexer, sql_token_tag *tag);
