/* levels.h: repetition and definition levels, which say where in the rows each value of a leaf stands.
 * One walk serves every nesting. It follows a path of nodes from a field down to one leaf, and its cost
 * follows the values and lists that it meets, not the NULLs between them. */
#pragma once
#include "base/column.h"
#include "parquet/rle.h"

enum { LEVELS_MAX_DEPTH = 3, LEVELS_NO_MEMBER = -1 };

/* A column on the path. All but the last are lists. A struct is always required, so it needs no node. */
typedef struct {
    uint8_t repetition; /* of a slot that is not the first of its list */
    uint8_t definition; /* of a value or an empty list; a NULL slot has one less */
    int8_t member;      /* which of a struct's members it is, if the list above holds structs */
    bool is_required;
} levels_node;

typedef struct {
    levels_node nodes[LEVELS_MAX_DEPTH];
    size_t depth;
} levels_path;

/* Extends a path, which starts zeroed, by a field or by the elements of its last node. */
void levels_path_add(levels_path *path, bool is_required, int member);

/* The column that holds a piece's values. */
const column *levels_leaf(const levels_path *path, const column *piece);

/* What some rows hold. */
typedef struct {
    uint64_t slots;  /* at every depth together, which is no less than the number of levels */
    uint64_t values; /* of the leaf */
} levels_extent;

levels_extent levels_before_row(const levels_path *path, const column *piece, uint32_t row);

/* The levels of one page. A zeroed writer is ready for levels_start. */
typedef struct {
    const levels_path *path;
    uint64_t count; /* of levels, which a page header calls its values */
    buf repetition_bytes, definition_bytes;
    rle_writer repetitions, definitions;
} levels_writer;

void levels_start(levels_writer *w, const levels_path *path);
void levels_put_rows(levels_writer *w, const column *piece, uint32_t first_row, uint32_t end_row);
void levels_finish(levels_writer *w, buf *page); /* appends them as a version 1 page has them */
void levels_free(levels_writer *w);
