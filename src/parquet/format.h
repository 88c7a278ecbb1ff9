/* format.h: Parquet's own numbers, and the metadata that describes pages, chunks and a file.
 * Field ids in format.c are those of parquet.thrift, the format's definition. */
#pragma once
#include "base/buf.h"
#include "parquet/bounds.h"
#include "parquet/parquet.h"

typedef enum {
    FORMAT_BOOLEAN = 0,
    FORMAT_INT32 = 1,
    FORMAT_INT64 = 2,
    FORMAT_DOUBLE = 5,
    FORMAT_BYTE_ARRAY = 6,
    FORMAT_FIXED_LEN_BYTE_ARRAY = 7
} format_type;

typedef enum {
    FORMAT_PLAIN = 0,
    FORMAT_RLE = 3,
    FORMAT_DELTA_BINARY_PACKED = 5,
    FORMAT_DELTA_BYTE_ARRAY = 7,
    FORMAT_RLE_DICTIONARY = 8
} format_encoding;

typedef enum { FORMAT_DATA_PAGE = 0, FORMAT_DICTIONARY_PAGE = 2 } format_page_type;

enum { FORMAT_DECIMAL_DIGITS = 38, FORMAT_PAGE_HEADER_MAX = 64 };

format_type format_type_of(column_scalar scalar);

typedef struct {
    format_page_type type;
    format_encoding encoding;
    int32_t count; /* of levels, or of a dictionary's entries */
    int32_t size, compressed_size;
} format_page;

/* One column of one row group. Sizes include the page headers. */
typedef struct {
    format_encoding encoding; /* of every data page */
    uint64_t level_count, null_count;
    uint64_t size, compressed_size;
    uint64_t dictionary_size; /* compressed; the data pages follow it */
    int32_t data_pages;
    bounds bounds;
} format_chunk;

void format_page_header(buf *out, const format_page *page);

/* A row group's entry in the footer. Its chunks, one for each field, lie end to end from `offset`. */
void format_row_group(buf *out, const parquet_schema *schema, const format_chunk *chunks, uint64_t rows,
                      uint64_t offset);

/* The footer is its head, the entries of its row groups, and its tail. */
void format_footer_head(buf *out, const parquet_schema *schema, uint64_t rows, size_t group_count);
void format_footer_tail(buf *out, const parquet_schema *schema);
