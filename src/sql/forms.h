/* forms.h: words that start an expression with a syntax of its own. The lexer tags each with its row. */
#pragma once

typedef enum {
    FORM_CALL,         /* with parentheses; without them the word is a name, unless it is reserved */
    FORM_CALL_OR_BARE, /* CURRENT_TIME or CURRENT_TIME(3) */
    FORM_BARE,
    FORM_TYPE /* the first word of a type, which may start a literal */
} sql_form_use;

typedef struct {
    const char *words;
    unsigned dialects;
    sql_form_use use;
    const char *arguments; /* a pattern, for what stands between the parentheses */
    const char *after;     /* a pattern for what follows them, if not the usual FILTER and OVER */
} sql_form;

/* Row 0 is unused, and a row with no words ends the table. */
extern const sql_form sql_forms[];
