/* dialect.h: sets of dialects, by which a row of a table says where it applies. */
#pragma once
#include "smew_sql.h"

enum {
    SQL_DIALECT_COUNT = SMEW_SQL_DUCKDB + 1,
    IN_MYSQL = 1 << SMEW_SQL_MYSQL,
    IN_POSTGRESQL = 1 << SMEW_SQL_POSTGRESQL,
    IN_DUCKDB = 1 << SMEW_SQL_DUCKDB,
    IN_POSTGRESQL_FAMILY = IN_POSTGRESQL | IN_DUCKDB,
    IN_ALL = IN_MYSQL | IN_POSTGRESQL_FAMILY
};
