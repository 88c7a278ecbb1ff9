/* spell.h: the writers behind values.h. Each appends the text of a value that is not NULL. */
#pragma once
#include <time.h>

#include "query/values.h"

/* Types of DuckDB 2.0 that its header, which is older, lacks. */
#define TYPE_GEOMETRY ((duckdb_type)40)
#define TYPE_VARIANT ((duckdb_type)41)
#define TYPE_TIMESTAMP_TZ_NS ((duckdb_type)42)

values_writer spell_boolean, spell_integer, spell_decimal, spell_float, spell_double, spell_stored_text,
    spell_uuid, spell_list, spell_struct, spell_map, spell_union;
values_writer spell_date, spell_timestamp; /* in spell_time.c */

duckdb_list_entry spell_list_entry(const query_values *values, size_t row); /* of a list or an array */

static inline bool spell_is_instant(const query_values *values) {
    return values->write == spell_date || values->write == spell_timestamp;
}

/* A date or a timestamp from a vector's data. False if it is infinite. */
bool spell_read_instant(duckdb_type type, const void *data, size_t row, struct timespec *out);

/* Turns 0044-03-15 (BC) 10:00:00 into 0044-03-15 10:00:00 BC in place, and gives the new length. */
size_t spell_era_last(char *text, size_t len);
