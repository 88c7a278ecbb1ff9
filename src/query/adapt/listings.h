/* listings.h: raw_stats(), raw_projections() and _smew.queries. */
#pragma once
#include "query/statement.h"

/* Turns _smew.queries into the function behind it, which is how it works in a file that is open only for
 * reading. Also reads the other two for a statement that calls them, since only its connection sees its
 * transaction. */
SMEW_CHECKED smew_status listings_prepare(query_statement *s, smew_error *err);
