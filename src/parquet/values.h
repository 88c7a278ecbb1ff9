/* values.h: the values of one column chunk, without its NULLs. They are gathered from the pieces, given
 * the encoding that suits them, and then written out a page at a time. */
#pragma once
#include "parquet/dictionary.h"
#include "parquet/format.h"

/* Values as they are stored: integers and the bits of reals as words, all else as texts. */
typedef struct {
    const int64_t *words;
    const str *texts;
    size_t count;
} values_array;

/* A zeroed one is ready for values_load, and keeps its memory from chunk to chunk. */
typedef struct {
    const parquet_field *field;
    format_type type;
    size_t size; /* of a PLAIN value; 0 if that varies */
    format_encoding encoding;
    size_t count;
    bounds bounds;
    values_array stored; /* every value, or with FORMAT_RLE_DICTIONARY the dictionary's entries */

    dictionary dictionary;
    buf leaves;  /* const column *: those that have values */
    buf indices; /* uint32_t: each value's entry in the dictionary */
    buf words, texts, scratch;
    rle_writer rle;
} values;

/* Borrows the pieces' texts until the next call. */
SMEW_CHECKED smew_status values_load(values *v, const parquet_leaf *leaf, const column *pieces,
                                     size_t piece_count, smew_error *err);
void values_free(values *v);

/* How many values from `first` on take about `bytes` at most, once encoded. It may be none. */
size_t values_fitting(const values *v, size_t first, size_t bytes);

/* About the most bytes that these values take once encoded. */
uint64_t values_size(const values *v, size_t first, size_t count);

/* Of at least one value. */
bounds values_bounds(const values *v, values_array array);
bounds values_page_bounds(values *v, size_t first, size_t count);

/* Makes `bits` the chunk's bloom filter. False if memory runs out. */
bool values_fill_bloom(const values *v, buf *bits);

void values_encode(values *v, size_t first, size_t count, buf *page);
void values_encode_dictionary(const values *v, buf *page);
