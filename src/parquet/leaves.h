/* leaves.h: the columns that a file stores. A field has one for each path from it down to a value. */
#pragma once
#include "parquet/levels.h"
#include "parquet/parquet.h"

enum { LEAF_MAX_NAMES = 6 }; /* a.list.element.b.list.element */

typedef struct {
    const parquet_field *field; /* says how the values are stored */
    levels_path path;
    str names[LEAF_MAX_NAMES];
    size_t name_count;
} parquet_leaf;

size_t leaves_count(const parquet_field *fields, size_t count);

/* Fills in the field's leaves, in the file's order, and returns the place after them. */
parquet_leaf *leaves_of(const parquet_field *field, parquet_leaf *out);
