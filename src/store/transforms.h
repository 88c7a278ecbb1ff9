/* transforms.h: the table _smew.transforms, which holds users' named explode paths. It lives in the database
 * that was opened first, so that USE does not hide it. Both calls run in the connection's transaction. */
#pragma once
#include "store/db.h"

enum { TRANSFORMS_NAME, TRANSFORMS_EXPLODE };

/* Gives those two columns, by name. No row if nothing was ever defined. */
SMEW_CHECKED smew_status transforms_read(duckdb_connection con, arena *a, db_rows *out, smew_error *err);

/* Adds or replaces a row. */
SMEW_CHECKED smew_status transforms_write(duckdb_connection con, str name, str explode, smew_error *err);
