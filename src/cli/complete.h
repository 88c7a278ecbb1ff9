/* complete.h: what the word before the cursor could become: a table, a column or a keyword. */
#pragma once
#include "cli/database.h"

typedef struct {
    str typed;          /* the end of the text before the cursor, which is to be replaced */
    str replacement;    /* the only choice, or as much as all of them share; empty to change nothing */
    const str *choices; /* as SQL, sorted */
    size_t count;
} completion;

/* Completes in a statement, of which `cursor` bytes are before the cursor. */
SMEW_CHECKED smew_status complete_sql(cli_database *db, str text, size_t cursor, arena *a, completion *out,
                                      smew_error *err);

/* Completes `typed` from a list of plain words. */
SMEW_CHECKED smew_status complete_word(str typed, const char *const *words, arena *a, completion *out,
                                       smew_error *err);
