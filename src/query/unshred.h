/* unshred.h: a table's rows as the records they came from: nested by each field's key path as first seen,
 * with _extra put back and NULLs left out. Loading the output gives the same values again. */
#pragma once
#include "query/session.h"
#include "store/table.h"

typedef struct unshredder unshredder;

/* Starts reading the table. The session has no other result until this is freed. */
SMEW_CHECKED smew_status unshred_open(query_session *session, const store_name *table, unshredder **out,
                                      smew_error *err);

/* Appends some whole lines of NDJSON, or nothing at the end. */
SMEW_CHECKED smew_status unshred_next(unshredder *u, buf *out, smew_error *err);
void unshred_free(unshredder *u);
