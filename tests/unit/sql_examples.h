/* sql_examples.h: what the SQL tests' tables are made of. */
#pragma once
#include "smew_sql.h"

#define MYSQL SMEW_SQL_MYSQL
#define POSTGRESQL SMEW_SQL_POSTGRESQL
#define DUCKDB SMEW_SQL_DUCKDB

typedef struct {
    smew_sql_dialect dialect;
    const char *text, *expected;
} example;
