/* report.h: reading a log lake: the database's own, or any folder in that layout. A report is a stream of
 * rows from one snapshot. It has the connection to itself until it is closed. */
#pragma once
#include "logs/logs.h"

typedef enum {
    LOGS_TEMPLATES,
    LOGS_SEARCH,
    LOGS_DRIFT,
    LOGS_CAT,
    LOGS_STATS,
    LOGS_CHECK,
    LOGS_KIND_COUNT
} logs_kind;

const char *logs_kind_name(logs_kind kind);

typedef enum {
#define LOGS_ARGUMENT(member, name, value, kinds, help) LOGS_ARGUMENT_##member,
#include "logs/arguments.def"
#undef LOGS_ARGUMENT
    LOGS_ARGUMENT_COUNT
} logs_argument;

typedef struct {
    const char *name;
    bool is_flag;
    unsigned kinds; /* a bit for each */
} logs_argument_row;

extern const logs_argument_row logs_arguments[LOGS_ARGUMENT_COUNT];

/* With LOGS_TEXT, the caller shows the rows of every report but `cat`. */
typedef enum { LOGS_TEXT, LOGS_JSON, LOGS_NDJSON } logs_format;

/* It must outlive the report. */
typedef struct {
    logs_kind kind;
    logs_format format;
    str tenant;       /* with no ptr: every tenant in LOGS_STATS and LOGS_CHECK, and else the default one */
    const char *from; /* a folder to read in place of the database's lake */
    const char *arguments[LOGS_ARGUMENT_COUNT]; /* as typed, or NULL; a flag is on with any text */
} logs_request;

SMEW_CHECKED smew_status logs_check_request(const logs_request *request, smew_error *err);

typedef struct logs_report logs_report;

SMEW_CHECKED smew_status logs_report_open(store *s, duckdb_connection con, const logs_request *request,
                                          logs_report **out, smew_error *err);
void logs_report_close(logs_report *report);

/* False if the tenant that was asked for has no file and no staged row. */
bool logs_report_has_tenant(const logs_report *report);

/* Gives a row's cells, or NULL after the last. They last until the next call. A NULL has no ptr, a time is in
 * nanoseconds, and the order is that of the enums below. */
SMEW_CHECKED smew_status logs_report_next(logs_report *report, const str **cells, smew_error *err);

/* Appends rows as JSON, or the bytes of `cat`, until *out has about this many bytes. */
SMEW_CHECKED smew_status logs_report_write(logs_report *report, buf *out, size_t wanted, bool *is_done,
                                           smew_error *err);

/* Appends nanoseconds as 2026-01-31T12:00:00.5Z, with as many of nine digits as it takes. */
void logs_put_time(buf *out, str nanos);
int64_t logs_cell_number(str cell);

enum { LINE_TEXT, LINE_ENDING, LINE_TIME, LINE_SEVERITY }; /* of a search; `cat` has the first two */
enum { TEMPLATES_ID, TEMPLATES_COUNT, TEMPLATES_TEXT, TEMPLATES_SPARKLINE, TEMPLATES_START, TEMPLATES_STEP };
enum {
    DRIFT_ID,
    DRIFT_CHANGE,
    DRIFT_TEXT,
    DRIFT_OLD_TEXT,
    DRIFT_VERSION,
    DRIFT_OLD_VERSION,
    DRIFT_FIRST_TIME
};
enum {
    STATS_TENANT, /* a check has the first five */
    STATS_LINES,
    STATS_TEMPLATES,
    STATS_FILES,
    STATS_BYTES,
    STATS_MERGES,
    STATS_FAILURES,
    STATS_BODY_SHARE,
    STATS_MEDIAN_CONFIDENCE,
    STATS_LOW_CONFIDENCE,
    STATS_OVERFLOWS
};
