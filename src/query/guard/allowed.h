/* allowed.h: the names that a client on the network may use. What is not listed is refused, so a function
 * that a new DuckDB or an extension brings stays the owner's until it has a row in allowed.c. */
#pragma once
#include "base/buf.h"

/* What a token must be able to do. */
typedef enum { GUARD_ANY_TOKEN, GUARD_READS, GUARD_INGESTS, GUARD_CHANGES } guard_need;

typedef enum {
    FUNCTION_PLAIN,
    FUNCTION_TAKES_SEQUENCE,  /* by name, as its first argument */
    FUNCTION_NOT_ON_LAKE,     /* where a checkpoint deletes files, and txid_current fails inside DuckDB */
    FUNCTION_DESCRIBES_TABLE, /* which may be named by any expression, except beside a lake */
    FUNCTION_TAKES_TABLE,     /* likewise, and passes it to query_table */
    FUNCTION_TAKES_SETTING,
    FUNCTION_LISTS_SETTINGS,
    FUNCTION_LISTS_DATABASES, /* with their connection strings */
    FUNCTION_SLEEPS           /* which DuckDB's time limit does not end */
} guard_catch;

typedef struct {
    guard_need need;
    guard_catch catch;
    const char *names; /* in lower case, each with a space before it */
} guard_rule;

/* These give NULL for a name that is not listed. */
const guard_rule *guard_find_function(str name, bool is_table);
const guard_rule *guard_find_pragma(str name);
const guard_rule *guard_find_setting(str name); /* which a client may change, for its own session */

/* DuckDB's own views of what a function above gives only on a condition. */
const guard_rule *guard_find_view(str name);
bool guard_is_owners_view(str name);

/* Appends the names of those settings, each with a space before it. */
void guard_list_settings(buf *out);

/* Whether DuckDB, or an extension that it knows, reads a file with such a name in place of a table. */
bool guard_has_file_suffix(str name);

bool guard_is_secret_setting(str name);
