/* vectors.h: smew's columns as DuckDB's vectors, and back. */
#pragma once
#include <duckdb.h>

#include "base/column.h"

/* The caller destroys it. */
duckdb_logical_type vector_type(column_type type);

/* Puts the column's slots in a vector whose rows from `at` on are fresh. False if out of memory. */
bool vector_fill(duckdb_vector vector, size_t at, const column *values, column_type type);

/* Copies a vector of this very type into the arena. False if out of memory. */
bool vector_read(duckdb_vector vector, uint32_t rows, column_type type, arena *a, column *out);
