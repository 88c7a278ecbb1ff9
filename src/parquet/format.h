/* format.h: Parquet's own numbers, and the metadata that describes pages, chunks and a file.
 * Field ids in format.c are those of parquet.thrift, the format's definition. */
#pragma once
#include "base/buf.h"
#include "parquet/bounds.h"
#include "parquet/leaves.h"

typedef enum {
    FORMAT_BOOLEAN = 0,
    FORMAT_INT32 = 1,
    FORMAT_INT64 = 2,
    FORMAT_FLOAT = 4,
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

format_type format_type_of(const parquet_field *field);
size_t format_size_of(const parquet_field *field); /* of a PLAIN value; 0 if that varies, 1 for a boolean */

typedef struct {
    format_page_type type;
    format_encoding encoding;
    int32_t count; /* of levels, or of a dictionary's entries */
    int32_t size, compressed_size;
} format_page;

/* A data page, as the page index describes it. */
typedef struct {
    uint64_t offset; /* from the start of its row group */
    uint64_t first_row, null_count;
    int32_t compressed_size;
    bool has_values;
    bounds bounds;
} format_page_entry;

/* Bytes among a row group's extras, which follow its chunks. */
typedef struct {
    uint64_t offset, size;
} format_extra;

/* One column of one row group. Sizes include the page headers. */
typedef struct {
    format_encoding encoding; /* of every data page */
    uint64_t level_count, null_count;
    uint64_t size, compressed_size;
    uint64_t dictionary_size; /* compressed; the data pages follow it */
    int32_t data_pages;
    bounds bounds;
    format_extra bloom_filter, column_index, offset_index; /* of size 0 if there is none */
} format_chunk;

void format_page_header(buf *out, const format_page *page);

/* Each of these appends to a row group's extras, and says where. A page with values but no bounds leaves its
 * chunk without a column index. */
format_extra format_bloom_filter(buf *extras, str bits);
format_extra format_column_index(buf *extras, const format_page_entry *pages, size_t count);
format_extra format_offset_index(buf *extras, const format_page_entry *pages, size_t count,
                                 uint64_t group_offset);

/* A row group's entry in the footer. Its chunks, one for each leaf, lie end to end from `offset`. */
void format_row_group(buf *out, const parquet_leaf *leaves, const format_chunk *chunks, size_t count,
                      uint64_t rows, uint64_t offset);

/* The footer is its head, the entries of its row groups, and its tail. */
void format_footer_head(buf *out, const parquet_schema *schema, uint64_t rows, size_t group_count);
void format_footer_tail(buf *out, const parquet_schema *schema);
