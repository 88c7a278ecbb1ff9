/* series.h: the two series of files, data and audit: their columns, their paths, and their rows as SQL. */
#pragma once
#include "logs/record.h"
#include "parquet/parquet.h"
#include "store/lake/table.h"

#define SERIES_FOLDER "_logs" /* in the database's lake, where no table's folder starts with _ */
#define NANOS_PER_SECOND INT64_C(1000000000)
#define NANOS_PER_HOUR (PARTITION_HOUR * NANOS_PER_SECOND)

/* Where a log_record has the value of a data column. */
typedef struct {
    enum {
        PLACE_TENANT,
        PLACE_NUMBER,
        PLACE_TEXT,
        PLACE_MARK,
        PLACE_EFFECTIVE_TIME,
        PLACE_OWN,
        PLACE_PARAMS,
        PLACE_SEPARATORS
    } kind;
    unsigned index;
} record_place;

typedef struct {
    const char *folder;
    const char *view, *staging; /* in _smew */
    const char *time;           /* the column that chooses a row's folder */
    int64_t period;             /* of a folder, in nanoseconds */
    parquet_schema schema;
    const record_place *places; /* of the data columns */
} log_series;

extern const log_series series_data, series_audit;

/* ---- Paths ---- */

/* The folder, from the lake's root, of a tenant's rows in the period with this number. */
void series_put_folder(buf *out, const log_series *series, str tenant, int64_t period);
void series_put_file_name(buf *out);

/* When a file that smew named was made, in milliseconds since 1970. */
int64_t series_file_millis(str path);

typedef struct {
    str tenant;
    int64_t period;
} series_place;

/* Reads the folders at the end of a file's path. The tenant is in the arena. */
SMEW_CHECKED smew_status series_read_path(const log_series *series, str path, arena *a, series_place *out,
                                          smew_error *err);

/* ---- SQL. Times are BIGINT nanoseconds, since DuckDB 1.5 could not open a database that stored their own
 * type. ---- */

/* How a file differs from those that smew writes: bit n is set if it lacks column n. */
typedef uint64_t series_variant;
#define VARIANT_HAS_BARE_TRACE_ID (UINT64_C(1) << 62)

typedef struct {
    const lake_part *parts;
    const series_variant *variants; /* NULL if all are smew's own */
    size_t count;
    str root; /* with no ptr, the SQL is fit to be stored in the database */
    bool has_staging;
    bool has_place;      /* adds `place`: a file's index times LAKE_PART_PLACES, plus the row's in it */
    bool has_time;       /* adds `time`, the series' time as a TIMESTAMPTZ, by which DuckDB can skip files */
    const char *columns; /* the names that are wanted, each with a space before and after; NULL for all */
} series_source;

/* Appends a query for the rows, in order. */
void series_put_rows(sqlbuf *sql, const log_series *series, const series_source *source);
void series_put_create_staging(sqlbuf *sql, const log_series *series);
