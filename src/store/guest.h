/* guest.h: a store in a database that another program has opened, as when smew is DuckDB's extension.
 * That program reads and writes unseen, so no projection is trusted and no Parquet file is deleted. */
#pragma once
#include "store/store.h"

struct query_guest;

/* Borrows the database, which store_close then neither uses nor closes. After a failure too, close *out, but
 * only once the database has closed, since DuckDB cannot forget a function. */
SMEW_CHECKED smew_status store_open_guest(duckdb_database database, struct query_guest *guest, store **out,
                                          smew_error *err);

/* NULL where smew opened the database itself. */
struct query_guest *store_guest(const store *s);

/* Stores what waits, and ends the connections that the annex keeps, which hold the database open. Nobody may
 * be loading. The next load that needs them makes them again. */
void store_let_go(store *s);
