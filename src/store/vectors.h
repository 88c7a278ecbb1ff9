/* vectors.h: smew's columns as DuckDB's vectors. */
#pragma once
#include <duckdb.h>

#include "base/column.h"

/* The caller destroys it. */
duckdb_logical_type vector_type(column_type type);

/* Fills a fresh vector with all of the column's slots. False if out of memory. */
bool vector_fill(duckdb_vector vector, const column *values, column_type type);
