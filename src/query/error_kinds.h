/* error_kinds.h: what kind of failure a statement met, as the wire protocols must name it. */
#pragma once
#include "base/error.h"

typedef struct {
    const char *sqlstate; /* PostgreSQL's */
    uint16_t mysql_number;
    const char *mysql_state;
} query_error_kind;

/* Goes by the status and by DuckDB's wording, since its C API gives no type for most failures. Never NULL. */
const query_error_kind *query_error_kind_of(const smew_error *err);
