/* files.h: the reader's contract. A file that smew listed, and that still has its size, is taken as it was
 * written. Any other is first held to the schema, and each of its rows to its path. */
#pragma once
#include "logs/series.h"

typedef struct {
    lake_part part; /* a file that is on no list has -1 for its bytes and rows */
    series_place place;
} log_file;

/* Each appends a log_file for every file of the series, by tenant and time. Their text is in the arena.
 * `parts` has the columns table_name, path, rows and bytes of _smew.parts. */
SMEW_CHECKED smew_status files_list_own(const log_series *series, const db_rows *parts, arena *a, buf *out,
                                        smew_error *err);
SMEW_CHECKED smew_status files_list_folder(const log_series *series, str root, arena *a, buf *out,
                                           smew_error *err);

/* Appends a query for the template id and the load number after all those in the folder's files. */
SMEW_CHECKED smew_status files_put_next_numbers(sqlbuf *sql, str root, smew_error *err);

/* Some of one tenant's files. Set the members up to `is_strict` and zero the rest. */
typedef struct {
    const log_series *series;
    duckdb_connection con;
    str root, tenant;
    bool has_staging;
    bool is_strict; /* trusts no file */

    buf parts, variants;
} log_files;

/* Takes these files in place of any earlier ones, or fails on the first fault in one. */
SMEW_CHECKED smew_status files_adopt(log_files *files, const lake_part *parts, size_t count, smew_error *err);

/* `columns` is as in series_source. */
series_source files_source(const log_files *files, const char *columns);
int64_t files_size(const log_files *files, size_t index);
void files_free(log_files *files);
