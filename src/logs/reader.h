/* reader.h: a report's insides, for the files that implement report.h. */
#pragma once
#include "logs/files.h"
#include "logs/report.h"

/* A request's arguments, read. */
typedef struct {
    int64_t first_time, last_time; /* both included */
    int64_t severity;
    int64_t template_id, limit; /* -1 for any, and for none */
    int64_t buckets;
    str trace_id, text;
    bool ignores_case, is_newest_first, only_counts, uses_line_time;
} report_filter;

SMEW_CHECKED smew_status report_read_filter(const logs_request *request, report_filter *out, smew_error *err);

typedef enum {
    CELL_PLAIN,
    CELL_TEXT,
    CELL_LINE,
    CELL_TIME,
    CELL_JSON
} cell_kind; /* PLAIN is JSON as it is */

typedef struct {
    const char *name;
    cell_kind kind;
    const char *sql; /* NULL for the name */
} report_column;

enum { REPORT_MOST_COLUMNS = 32 };

/* A file, and the least and greatest value in it of what the report sorts by. */
typedef struct {
    int128 first, last;
    lake_part part;
} report_span;

/* Zeroed, the report is one query. */
typedef struct {
    const report_span *next, *end;
    report_filter whole;
    int64_t rows; /* to take next */
    bool has_begun;
    int128 first_arrival, next_arrival; /* of the window in hand; 0 for no bound */
} report_windows;

struct logs_report {
    store *store;
    duckdb_connection con;
    const logs_request *request;
    report_filter filter;
    store_visit visit;
    bool has_begun, has_tenant;
    bool may_hold_copies; /* a write to the folder is open, or was cut short */

    db_rows notes;               /* of the database's own lake */
    buf data_files, audit_files; /* log_file, of every tenant */
    buf tenants;                 /* str: those to report on */
    size_t next_tenant;
    log_files data, audit; /* of the tenant in hand */

    report_windows windows;

    const report_column *columns;
    size_t column_count;
    duckdb_result result;
    duckdb_data_chunk chunk;
    idx_t next_row;
    uint64_t rows_given;
    str cells[REPORT_MOST_COLUMNS];
    buf scratch;
    arena memory;
};

/* Chooses the tenant's data files by the filter's times. */
SMEW_CHECKED smew_status report_choose_data(logs_report *r, smew_error *err);

/* Appends the report's query for the tenant in hand, and sets its columns. It may run other queries first. */
SMEW_CHECKED smew_status report_put_query(logs_report *r, sqlbuf *sql, smew_error *err);

/* Appends a query for the rows that pass the filter. With `columns`, as in series_source, it may have only
 * those. With NULL it has all that the format shows, and `template` and `line`. */
void report_put_rows(sqlbuf *sql, const logs_report *r, const char *columns);
void report_put_events(sqlbuf *sql, const logs_report *r);

/* Divides the chosen data files into windows, if that helps. Advancing narrows the filter and the files. */
SMEW_CHECKED smew_status windows_plan(logs_report *r, smew_error *err);
bool windows_remain(const logs_report *r);
SMEW_CHECKED smew_status windows_advance(logs_report *r, smew_error *err);
void windows_put_condition(sqlbuf *sql, const logs_report *r);

/* Each fails on the first fault that it finds. */
SMEW_CHECKED smew_status report_check_lake(const logs_report *r, smew_error *err);
SMEW_CHECKED smew_status report_check_copies(const logs_report *r, smew_error *err);
