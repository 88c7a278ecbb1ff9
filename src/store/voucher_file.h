/* voucher_file.h: keeps the watch's vouchers from one process to the next, in a sidecar. It names the exact
 * state in which smew closed the database file, and counts for nothing if the file is found in any other.
 * Both calls need DuckDB to have the file open, since its lock then keeps other writers out. */
#pragma once
#include "store/watch.h"

/* Zeroed but for `database`, a full path, which is NULL for one in memory. */
typedef struct {
    const char *database;
    bool is_open;
    int fd; /* of the database file */
} voucher_file;

void voucher_file_read(voucher_file *file, watch *w, duckdb_connection con);

/* For a database that is open for writing, once its other connections have ended. */
void voucher_file_write(voucher_file *file, watch *w, duckdb_database database);

/* Only after DuckDB has closed: closing any descriptor of a file drops the process's lock on it. */
void voucher_file_close(voucher_file *file);
