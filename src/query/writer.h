/* writer.h: a result as CSV, JSON or NDJSON. It writes a piece at a time to the caller's buffer, so the
 * caller decides where the bytes go, and when. */
#pragma once
#include "query/result.h"

typedef enum {
    WRITER_CSV,   /* RFC 4180 with a header. NULL is an empty field, and the empty string is "" */
    WRITER_JSON,  /* one array of objects */
    WRITER_NDJSON /* one object on each line */
} writer_format;

/* Set the first four members and zero the rest. */
typedef struct {
    query_result *result;
    writer_format format;
    bool verbatim; /* CSV: puts no apostrophe before text that a spreadsheet would run as a formula */
    bool
        is_flat; /* JSON: as in RawDuck, all but booleans, finite floats and integers within BIGINT is text */

    bool done; /* the last piece has been written */

    /* Private. */
    bool started;
    uint64_t rows_written;
    size_t next_row; /* in the result's chunk */
    buf keys;        /* JSON: what goes before each column's value, such as ,"name": */
    buf key_ends;    /* of size_t */
    buf scratch;
} query_writer;

/* For a caller who needs a column's key, as a JSON string, before the first piece. Prepare them once. */
SMEW_CHECKED smew_status writer_prepare_keys(query_writer *writer, smew_error *err);
str writer_key(const query_writer *writer, size_t column_index);

/* Appends the next piece, which is whole rows and seldom much over 64 KiB. */
SMEW_CHECKED smew_status writer_next(query_writer *writer, buf *out, smew_error *err);
void writer_free(query_writer *writer);
