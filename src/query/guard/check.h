/* check.h: one check of one statement, for the files that implement guard.h. */
#pragma once
#include "base/lookup.h"
#include "query/guard/allowed.h"
#include "query/guard/desk.h"
#include "query/guard/guard.h"
#include "query/session_internal.h"

struct query_guard {
    guard_desk *desk;
    guard_asker asker;
    unsigned era; /* as desk.h has it */
    smew_sql_parser *parser;
    buf spelling;
    duckdb_prepared_statement begin, rollback; /* once the session has run a prepared statement; or NULL */
};

typedef struct {
    query_statement *statement;
    query_guard *guard;
    guard_verdict verdict; /* in the statement's memory */
    lookup seen;           /* its conditions */
    bool is_lasting;       /* the text is stored and bound later, when a name may mean something else */
    smew_error *err;
} guard_reading;

enum { GUARD_MOST_PARTS = 8 };

/* Without quotes. */
typedef struct {
    str parts[GUARD_MOST_PARTS];
    size_t count;
} guard_name;

typedef struct {
    guard_name name;
    bool is_table;
    str first; /* the first argument, if it is a plain string or a table function's bare name; or a NULL ptr
                */
} guard_call;

/* ---- uses.c ---- */

#define guard_deny(r, ...) err_set((r)->err, SMEW_DENIED, -1, __VA_ARGS__)

smew_status guard_refuse_on_lake(guard_reading *r, str name);

/* `what` is for the message, after "may not": run DELETE. */
SMEW_CHECKED smew_status guard_require(guard_reading *r, guard_need need, const char *what, str name);
SMEW_CHECKED smew_status guard_add_part(guard_reading *r, guard_name *name, str part);
SMEW_CHECKED smew_status guard_add_condition(guard_reading *r, guard_condition_kind kind, str name,
                                             str sql_name);

SMEW_CHECKED smew_status guard_use_rule(guard_reading *r, const guard_rule *rule, str name, str first);
SMEW_CHECKED smew_status guard_use_function(guard_reading *r, const guard_call *call);
SMEW_CHECKED smew_status guard_use_relation(guard_reading *r, const guard_name *name);
SMEW_CHECKED smew_status guard_use_setting(guard_reading *r, str name);
/* For the name of something that is written, or a text that holds such names. */
SMEW_CHECKED smew_status guard_use_target(guard_reading *r, str name);

/* ---- The readers. Texts are respelt, and end in a NUL. ---- */

/* Leaves *is_read false if the text is valid but no plain query. */
SMEW_CHECKED smew_status guard_read_query(guard_reading *r, str text, bool *is_read);
SMEW_CHECKED smew_status guard_read_statement(guard_reading *r, str text, smew_sql_kind kind);

/* ---- nesting.c ---- */

SMEW_CHECKED smew_status guard_limit_copies(guard_reading *r, str text);

/* ---- conditions.c ---- */

SMEW_CHECKED smew_status guard_settle(query_statement *s, const guard_verdict *verdict, smew_error *err);

/* Whether the condition is that a table exists, which holds only inside one transaction. */
bool guard_needs_table(const guard_condition *condition);

/* ---- guard.c ---- */

/* Any statement, with the reader that suits it. */
SMEW_CHECKED smew_status guard_read(guard_reading *r, str text);
