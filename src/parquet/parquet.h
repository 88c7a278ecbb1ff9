/* parquet.h: a write-only Parquet encoder whose cost follows the values and not the cells.
 *
 * Row groups are the unit of parallel work. Each thread owns an encoder and turns columns into the bytes
 * of one row group, with no locking. One writer then appends the groups in order and ends the file. */
#pragma once
#include "base/column.h"
#include "base/error.h"

/* How a field is stored, and which member of its `column` holds the values. */
typedef enum {
    PARQUET_TYPED, /* as `type` says; the elements of such a list are optional */
    PARQUET_INT32, /* these six from `integers` */
    PARQUET_UINT8,
    PARQUET_UINT32,
    PARQUET_UINT64,
    PARQUET_UTC_MICROS,
    PARQUET_UTC_NANOS,
    PARQUET_FLOAT,  /* from `doubles` */
    PARQUET_BINARY, /* these three from `texts`, which may be any bytes */
    PARQUET_FIXED,
    PARQUET_UUID,
    PARQUET_LIST,  /* of its one child */
    PARQUET_STRUCT /* of its children; only as the required element of a list */
} parquet_kind;

typedef enum {
    PARQUET_DICTIONARY_IF_SMALLER,
    PARQUET_DICTIONARY_ALWAYS, /* unless it outgrows a dictionary's limits */
    PARQUET_DICTIONARY_NEVER
} parquet_dictionary;

typedef struct parquet_field {
    str name;
    column_type type;
    parquet_kind kind;
    bool is_required;
    uint8_t fixed_size;                   /* of a PARQUET_FIXED */
    const struct parquet_field *children; /* lists nest at most twice */
    size_t child_count;

    /* For a field without children. */
    parquet_dictionary dictionary;
    bool has_page_index, has_bloom_filter;
    bool cuts_json_bounds; /* though they are then not JSON: DuckLake needs bounds from every file */
    bool has_short_texts;  /* of any lengths, which are then stored apart from their bytes */
} parquet_field;

/* Must outlive the encoders and the writer that it is given to. */
typedef struct {
    const parquet_field *fields;
    size_t count; /* at least 1 */

    /* The most bytes of values before compression, and the most rows and list elements, in a data page
     * of more than one row. 0 means 1 MiB. */
    uint32_t page_limit;

    int zstd_level; /* 0 for the quickest that is worth its time */
} parquet_schema;

typedef struct parquet_encoder parquet_encoder;
typedef struct parquet_writer parquet_writer;

SMEW_CHECKED smew_status parquet_encoder_new(const parquet_schema *schema, parquet_encoder **out,
                                             smew_error *err);
void parquet_encoder_free(parquet_encoder *encoder);

/* Encodes the group's next column, in the schema's order, from consecutive runs of rows. Every column of
 * a group has the same number of rows in all. The pieces are borrowed for the call.
 * A failure leaves the group as it was. */
SMEW_CHECKED smew_status parquet_encode_column(parquet_encoder *encoder, const column *pieces,
                                               size_t piece_count, smew_error *err);

/* The size before compression of the columns encoded so far, which becomes the group's total_byte_size. */
uint64_t parquet_encoded_size(const parquet_encoder *encoder);

/* Writes to `fd`, which may be a pipe and stays the caller's to sync and close. */
SMEW_CHECKED smew_status parquet_writer_new(const parquet_schema *schema, int fd, parquet_writer **out,
                                            smew_error *err);
void parquet_writer_free(parquet_writer *writer);

/* Appends the encoder's complete group and leaves the encoder ready for another. */
SMEW_CHECKED smew_status parquet_writer_append(parquet_writer *writer, parquet_encoder *encoder,
                                               smew_error *err);

/* Writes the footer and gives the file's size. A file with no group is valid. */
SMEW_CHECKED smew_status parquet_writer_finish(parquet_writer *writer, uint64_t *size, smew_error *err);
