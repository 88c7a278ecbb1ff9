/* row.h: a transaction or a block as every source gives it, and what a source is asked. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

typedef enum {
    ROW_HEIGHT, /* ROW_NONE while it is pending */
    ROW_INDEX,
    ROW_IS_ITEM,
    ROW_INDEXED_AT,
    ROW_SIGNATURE_TYPE,
    ROW_SIGNATURE_OFFSET,
    ROW_SIGNATURE_SIZE,
    ROW_OWNER_OFFSET,
    ROW_OWNER_SIZE,
    ROW_STORED_NUMBERS,
    ROW_BLOCK_TIME = ROW_STORED_NUMBERS,
    ROW_NUMBERS
} row_number;

typedef enum {
    ROW_ID,
    ROW_OWNER_ADDRESS,
    ROW_TARGET,
    ROW_PARENT,
    ROW_KEYS, /* those above can be filtered on */
    ROW_OWNER_KEY = ROW_KEYS,
    ROW_ANCHOR,
    ROW_SIGNATURE,
    ROW_QUANTITY,
    ROW_REWARD,
    ROW_DATA_SIZE,
    ROW_CONTENT_TYPE,
    ROW_STORED_TEXTS,
    ROW_TAGS = ROW_STORED_TEXTS, /* each name and value, as row_put_text writes them */
    ROW_BLOCK_ID,
    ROW_BLOCK_PREVIOUS,
    ROW_TEXTS
} row_text;

enum { ROW_NONE = -1 };

typedef enum { SOURCE_PARQUET, SOURCE_STABLE, SOURCE_NEW } row_source; /* by precedence */

/* A text has no ptr if it is NULL, or was not wanted. A block has only its height and the block's members. */
typedef struct {
    int64_t numbers[ROW_NUMBERS];
    str texts[ROW_TEXTS];
    row_source source;
    bool may_have_twin; /* another copy with its id and height */
} arweave_row;

static inline bool row_is_pending(const arweave_row *row) { return row->numbers[ROW_HEIGHT] == ROW_NONE; }

static inline void row_copy_block(arweave_row *row, const arweave_row *block) {
    row->numbers[ROW_BLOCK_TIME] = block->numbers[ROW_BLOCK_TIME];
    row->texts[ROW_BLOCK_ID] = block->texts[ROW_BLOCK_ID];
    row->texts[ROW_BLOCK_PREVIOUS] = block->texts[ROW_BLOCK_PREVIOUS];
}

int row_compare_bytes(str a, str b);

/* In the order of HEIGHT_ASC. For qsort. */
int row_compare(const void *left, const void *right);

typedef struct {
    bool is_given;
    const str *values; /* in the order of their bytes */
    size_t count;
} value_set;

/* Sorts the values and drops repeats. */
value_set value_set_of(str *values, size_t count);

typedef struct {
    str name;
    value_set values;
} tag_filter;

typedef struct {
    value_set keys[ROW_KEYS]; /* for blocks, keys[ROW_ID] holds their ids */
    const tag_filter *tags;
    size_t tag_count;
    bool is_base_only;
    int64_t low, high; /* heights; low is above high if no mined row is wanted */
    bool has_pending;
    const int64_t *heights; /* if set, only these are wanted; for blocks and tags */
    size_t height_count;

    bool is_descending;
    const arweave_row *after; /* or NULL */
    size_t limit;             /* a source gives at least its first this many rows, in any order */
    uint32_t wanted;          /* bit n for text n, and QUERY_SIGNATURE_TYPE */
} arweave_query;

#define QUERY_SIGNATURE_TYPE ROW_TEXTS
#define QUERY_NO_LIMIT ((size_t)INT64_MAX)

static inline bool query_wants(const arweave_query *q, row_text text) { return q->wanted >> text & 1; }

/* Sets the cursor, and narrows the heights to what lies beyond it. */
void query_continue_after(arweave_query *q, const arweave_row *after);

/* For a mined row that has its tags. */
bool query_matches(const arweave_query *q, const arweave_row *row);

/* A row as bytes, for the side index. Unpacking borrows from them, and is false if they are damaged. */
void row_pack(const arweave_row *row, buf *out);
bool row_unpack(str *rest, arweave_row *out);

void row_put_text(buf *out, str text);
bool row_take_text(str *rest, str *out);
