/* helpers.h: what a dialect computes and DuckDB cannot. A translation calls smew_dialect('name', text...),
 * which its templates write as #name(text...). Each gives text, and NULL for a NULL argument. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

enum { MOST_DIMENSIONS = 6 }; /* of PostgreSQL's arrays */

typedef struct {
    const str *args;
    size_t count;
    buf *out;
    bool is_null;
    char failure[200]; /* empty unless the call failed */
} helper_call;

typedef void helper(helper_call *call);

typedef struct {
    const char *name;
    size_t least; /* arguments */
    helper *run;
} helper_row;

extern const helper_row helper_rows[]; /* the last has no name */

void helper_fail(helper_call *call, const char *format, ...) SMEW_PRINTF(2);
int64_t helper_integer(str text); /* its leading digits, clamped */

/* numeric.c: exact arithmetic, with PostgreSQL's scales unless the name says MySQL. */
helper numeric_digits, numeric_add, numeric_subtract, numeric_multiply, numeric_divide, numeric_mysql_divide,
    numeric_quotient, numeric_modulo, numeric_round, numeric_trunc, numeric_floor, numeric_ceil,
    numeric_scale, numeric_trim, numeric_shift, numeric_sqrt, numeric_variance, numeric_exp, numeric_ln,
    numeric_log, numeric_power, numeric_key;

/* json*.c: these keep each number as it was written, which DuckDB's functions do not. */
helper jsonb_checked, jsonb_validity, jsonb_normal, jsonb_spaced, jsonb_pretty, jsonb_field, jsonb_item,
    jsonb_path, jsonb_text, jsonb_kind, jsonb_keys, jsonb_values, jsonb_depth, jsonb_key, jsonb_contains,
    jsonb_mysql_contains, jsonb_has, jsonb_join, jsonb_without, jsonb_strip_nulls, jsonb_change,
    jsonb_mysql_change, jsonb_matches, jsonb_mysql_matches, jsonb_mysql_extract;

/* Whether a document is free of what DuckDB alone takes: trailing commas, NaN and Infinity. */
bool jsonb_is_strict(str document);

/* calendar.c and durations.c: dates, zones and lengths of time. */
helper calendar_cast, calendar_zone, calendar_read, calendar_mysql_read, durations_interval, durations_micros,
    durations_clock;

/* Whether DuckDB reads the text as the date or the timestamp that PostgreSQL does. */
bool calendar_is_plain(str text);

/* texts.c: values read and written as a dialect does. */
helper texts_real, texts_interval, texts_leading_number, texts_leading_integer, texts_integer, texts_boolean,
    texts_datetime, texts_array_in, texts_bytea_in, texts_initcap, texts_similar, texts_grouped, texts_week,
    texts_picture, texts_radix, texts_crc32;

void texts_put_real(buf *out, double value, bool is_single, bool is_mysql);
void texts_put_interval(buf *out, int64_t months, int64_t days, int64_t micros);
void texts_put_element(buf *out, str text); /* of an array, with quotes if it needs them */
