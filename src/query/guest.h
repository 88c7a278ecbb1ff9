/* guest.h: where smew is DuckDB's extension, most connections have no session. A function that writes hands
 * a call from one of those to the edge, which runs it in a session and a transaction of its own. */
#pragma once
#include "ingest/transform.h"
#include "query/procedure.h"
#include "store/guest.h"

typedef struct query_guest query_guest;
struct query_guest {
    void (*bind)(query_guest *self, duckdb_bind_info info, const query_procedure *procedure);
    smew_status (*define)(query_guest *self, const transform *transforms, size_t count, smew_error *err);
};
