/* smew.h: smew as a library: load JSON into tables whose columns emerge, and query them in DuckDB's SQL.
 *
 * Arguments are borrowed for the call, and text is UTF-8. Threads may share a database. A connection and its
 * result belong to one thread at a time. Handles may be released in any order, and each release takes NULL.
 * A call that fails sets its `out` handle to NULL. */
#ifndef SMEW_H
#define SMEW_H
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "smew_error.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct smew_db smew_db;
typedef struct smew_connection smew_connection;
typedef struct smew_result smew_result;

const char *smew_version(void);

/* ---- Databases and connections. ---- */

/* Zero is the default for each member, and a NULL pointer for all. */
typedef struct {
    bool read_only;        /* shares the file with other readers; it must exist */
    unsigned threads;      /* 0 for every core */
    uint64_t memory_limit; /* bytes */
} smew_options;

/* `path` is a file, made when it is first written to, or ":memory:". SMEW_BUSY if another process is writing
 * it, or if this one has it open already: connect again instead. */
smew_status smew_open(const char *path, const smew_options *options, smew_db **out, smew_error *err);
void smew_close(smew_db *db); /* the file closes with its last connection */

/* Each connection has its own transaction and settings. */
smew_status smew_connect(smew_db *db, smew_connection **out, smew_error *err);
void smew_disconnect(smew_connection *con); /* rolls back an open transaction */

/* Makes the running call fail with SMEW_CANCELLED. Safe from any thread, and in a signal handler. */
void smew_interrupt(smew_connection *con);

/* The duckdb_connection underneath, on which to register functions and table sources. It stays smew's.
 * Statements run on it share the transaction, but cannot use raw_ingest or the schema ingest. */
struct _duckdb_connection *smew_duckdb_connection(smew_connection *con); /* NOLINT: DuckDB's name */

/* ---- Loading. A load is atomic, and joins the connection's transaction if there is one. ---- */

/* Zero is the default for each member, and a NULL pointer for all. */
typedef struct {
    const char *transform; /* a name from raw_transforms() */
    const char *explode;   /* or else a dotted path to the records */
    bool ignore_errors;    /* bad records go to _smew.rejects, and do not fail the load */
} smew_ingest_options;

typedef struct {
    bool created;
    uint64_t columns_added, columns_widened, rows;
    uint64_t rejected; /* records that gave no row */
    uint64_t repaired; /* records that gave a row once their text was mended */
} smew_receipt;

/* The input is JSON or NDJSON, plain or compressed with gzip or zstd. `table` is as for raw_ingest.
 * `receipt` may be NULL. */
smew_status smew_ingest(smew_connection *con, const char *table, const void *bytes, size_t length,
                        const smew_ingest_options *options, smew_receipt *receipt, smew_error *err);

/* One load from all of the files, in order. "-" is standard input. */
smew_status smew_ingest_files(smew_connection *con, const char *table, const char *const *paths, size_t count,
                              const smew_ingest_options *options, smew_receipt *receipt, smew_error *err);

/* ---- Queries. ---- */

/* Starts one statement. Its rows are streamed, so the connection takes no other call until they have all
 * been read or the result is freed. With a NULL `out`, the statement runs to its end and gives nothing. */
smew_status smew_query(smew_connection *con, const char *sql, smew_result **out, smew_error *err);

/* The same, with a value for each ? or for $1, $2 and so on. A value is text, which DuckDB converts as it
 * would a string literal, or a NULL pointer. */
smew_status smew_query_with(smew_connection *con, const char *sql, const char *const *values, size_t count,
                            smew_result **out, smew_error *err);

/* Moves to the next row, at first to the first. A statement can still fail after it has given rows. */
smew_status smew_next(smew_result *result, bool *has_row, smew_error *err);
void smew_result_free(smew_result *result);

typedef enum {
    SMEW_TYPE_BOOLEAN,
    SMEW_TYPE_INTEGER, /* of any size */
    SMEW_TYPE_REAL,    /* DOUBLE, FLOAT, and DECIMAL with places */
    SMEW_TYPE_TIME,    /* dates and timestamps */
    SMEW_TYPE_JSON,    /* also lists, structs and maps, whose text is JSON */
    SMEW_TYPE_TEXT     /* VARCHAR, and every other type */
} smew_type;

typedef struct {
    const char *name;
    const char *type_name; /* BIGINT, VARCHAR[] */
    smew_type type;
} smew_column;

size_t smew_column_count(const smew_result *result);
const smew_column *smew_get_column(const smew_result *result, size_t index); /* NULL past the last */
uint64_t smew_changed_rows(const smew_result *result);                       /* by INSERT, UPDATE or DELETE */

/* A value of the current row. Each gives false, and leaves *out alone, for a NULL, for a column of another
 * type, and for a value that *out cannot hold. A double takes any number, as the nearest. */
bool smew_get_bool(smew_result *result, size_t index, bool *out);
bool smew_get_int64(smew_result *result, size_t index, int64_t *out);
bool smew_get_double(smew_result *result, size_t index, double *out);
bool smew_get_time(smew_result *result, size_t index, struct timespec *out); /* since 1970, in UTC */

/* Any value as text, which ends in a NUL, may hold others, and lasts until smew_next. NULL for a NULL, and if
 * memory runs out, which the next smew_next reports. `length` may be NULL. */
const char *smew_get_text(smew_result *result, size_t index, size_t *length);
bool smew_is_null(const smew_result *result, size_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
