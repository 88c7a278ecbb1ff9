/* values.h: the values of one column chunk, without its NULLs. They are gathered from the pieces, given
 * the encoding that suits them, and then written out a page at a time. */
#pragma once
#include "parquet/dictionary.h"
#include "parquet/format.h"
#include "parquet/levels.h"

/* Values as they are stored: integers and the bits of doubles as words, all else as texts. */
typedef struct {
    const int64_t *words;
    const str *texts;
    size_t count;
} values_array;

/* A zeroed one is ready for values_load, and keeps its memory from chunk to chunk. */
typedef struct {
    format_type type;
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
SMEW_CHECKED smew_status values_load(values *v, column_scalar scalar, const levels_path *path,
                                     const column *pieces, size_t piece_count, smew_error *err);
void values_free(values *v);

/* How many values from `first` on take about `bytes` at most, once encoded. It may be none. */
size_t values_fitting(const values *v, size_t first, size_t bytes);

/* About the most bytes that these values take once encoded. */
uint64_t values_size(const values *v, size_t first, size_t count);

void values_encode(values *v, size_t first, size_t count, buf *page);
void values_encode_dictionary(const values *v, buf *page);
