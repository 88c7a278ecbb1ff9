/* spelling.h: smew's lexer and DuckDB's must split a client's text alike, or one could hide code from the
 * other in what it takes for a comment or a string. So the text is respelt in forms that leave no doubt, and
 * that text is both checked and run. */
#pragma once
#include "base/buf.h"

/* Appends the same statement with blanks for comments and for odd spaces, '...' for dollar quotes, '' for \',
 * and double quotes around a name that is not plain ASCII. Lines stay as they were. Refuses a stray byte, and
 * a quote or comment that does not end. */
SMEW_CHECKED smew_status guard_respell(str statement, buf *out, smew_error *err);
