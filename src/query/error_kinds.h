/* error_kinds.h: what kind of failure a statement met, as the wire protocols must name it. */
#pragma once
#include "base/error.h"

typedef struct {
    char sqlstate[6]; /* PostgreSQL's */
    uint16_t mysql_number;
    char mysql_state[6];
} query_error_kind;

/* Goes by the status and by DuckDB's wording, since its C API gives no type for most failures. A backend's
 * own codes are passed on. */
query_error_kind query_error_kind_of(const smew_error *err);
