/* spill.h: the folders where DuckDB spills. A crash leaves them behind, so each start clears those that
 * the database's lock proves to have no owner. smew's own spill files have no name and need no clearing. */
#pragma once
#include <duckdb.h>

/* The writer uses <database>.tmp. Readers run side by side, so each uses <database>.tmp-<random>.
 * The views of Parquet tables find their lake by that name. */
void spill_configure(duckdb_config config, const char *database, bool read_only);

/* Call it with the database open. */
void spill_clear(const char *given_path, bool read_only);
