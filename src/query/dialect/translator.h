/* translator.h: the state of one translation, for the files of this folder. */
#pragma once
#include "query/dialect/state.h"

typedef smew_sql_node node;

struct dialect_translator {
    query_statement *s;
    const smew_sql_statement *parsed;
    bool is_mysql;
    arena memory;
    smew_status status;
    smew_error *err;
    dialect_basis *basis;
};
