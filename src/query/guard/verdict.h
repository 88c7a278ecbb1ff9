/* verdict.h: what remains of a statement that passed. It depends only on the text and on who asks. */
#pragma once
#include "base/str.h"

typedef enum {
    CONDITION_SAFE_MACRO,        /* `name` is a macro, and every macro of that name would itself pass */
    CONDITION_FREE_NAME,         /* no function of DuckDB, smew or an extension has `name` */
    CONDITION_FREE_TYPE_NAME,    /* no built-in type has `name` */
    CONDITION_TABLE,             /* `sql_name` is a table or a view */
    CONDITION_TABLE_IF_FILE,     /* the same, if there is a file called `name` */
    CONDITION_NO_SECRET_SETTING, /* of that `name`, or of any name if it is empty */
    CONDITION_NO_SECRET_PATH     /* in what an attached database was opened with */
} guard_condition_kind;

typedef struct guard_condition {
    guard_condition_kind kind;
    str name, sql_name; /* each with a NUL after it */
    struct guard_condition *next;
} guard_condition;

typedef struct {
    guard_condition *conditions; /* which must hold each time that it runs */
    bool writes;
    bool uses_catalog; /* a view or a macro, which could write, may stand behind one of its names */
} guard_verdict;
