/* helpers.h: what a dialect computes and DuckDB cannot. A translation calls smew_dialect('name', text...),
 * which its templates write as #name(text...). Each gives text, and NULL for a NULL argument. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

typedef struct {
    const str *args;
    size_t count;
    buf *out;
    bool is_null;
    char failure[200]; /* empty unless the call failed */
} helper_call;

typedef void helper(helper_call *call);

void helper_fail(helper_call *call, const char *format, ...) SMEW_PRINTF(2);
int64_t helper_integer(str text); /* its leading digits, clamped */

/* numeric.c: exact arithmetic, with PostgreSQL's scales unless the name says MySQL. */
helper numeric_digits, numeric_add, numeric_subtract, numeric_multiply, numeric_divide, numeric_mysql_divide,
    numeric_quotient, numeric_modulo, numeric_round, numeric_trunc, numeric_floor, numeric_ceil,
    numeric_scale, numeric_trim, numeric_shift, numeric_sqrt, numeric_variance, numeric_exp, numeric_ln,
    numeric_log, numeric_power;

/* json.c: these keep each number as it was written, which DuckDB's functions do not. */
helper jsonb_normal, jsonb_spaced, jsonb_field, jsonb_item, jsonb_path, jsonb_text, jsonb_kind, jsonb_keys,
    jsonb_values, jsonb_contains, jsonb_has, jsonb_join, jsonb_without, jsonb_put, jsonb_mysql_extract,
    jsonb_mysql_contains;

/* texts.c: values read and written as a dialect does. */
helper texts_real, texts_interval, texts_leading_number, texts_leading_integer, texts_integer, texts_boolean,
    texts_datetime, texts_array_in, texts_bytea_in, texts_initcap, texts_similar, texts_grouped, texts_week,
    texts_picture;

void texts_put_real(buf *out, double value, bool is_single, bool is_mysql);
void texts_put_interval(buf *out, int64_t months, int64_t days, int64_t micros);
void texts_put_element(buf *out, str text); /* of an array, with quotes if it needs them */
