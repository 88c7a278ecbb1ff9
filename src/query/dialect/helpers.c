#include "query/dialect/helpers.h"

#include <stdarg.h>
#include <stdio.h>

#include "query/functions.h"

enum { MOST_ARGUMENTS = 16 };

void helper_fail(helper_call *call, const char *format, ...) {
    if (*call->failure) return;
    va_list args;
    va_start(args, format);
    vsnprintf(call->failure, sizeof call->failure, format, args);
    va_end(args);
    for (char *c = call->failure; *c; c++) /* a character may have been cut */
        if (*c & 0x80) *c = '?';
}

int64_t helper_integer(str text) {
    bool is_negative = text.len && *text.ptr == '-';
    int64_t value = 0;
    for (size_t i = is_negative || (text.len && *text.ptr == '+');
         i < text.len && ascii_is_digit(text.ptr[i]); i++)
        value = value > (INT64_MAX - 9) / 10 ? INT64_MAX : value * 10 + (text.ptr[i] - '0');
    return is_negative ? -value : value;
}

/* Unlike DuckDB's error(), this counts as pure, so it does not keep a filter from being pushed down. */
static void fail(helper_call *call) { helper_fail(call, "%.*s", STR_ARG(call->args[0])); }

const helper_row helper_rows[] = {
    {"fail", 1, fail},
    {"digits", 1, numeric_digits},
    {"add", 2, numeric_add},
    {"subtract", 2, numeric_subtract},
    {"multiply", 2, numeric_multiply},
    {"divide", 2, numeric_divide},
    {"mysql_divide", 2, numeric_mysql_divide},
    {"quotient", 2, numeric_quotient},
    {"modulo", 2, numeric_modulo},
    {"round", 2, numeric_round},
    {"trunc", 2, numeric_trunc},
    {"floor", 1, numeric_floor},
    {"ceil", 1, numeric_ceil},
    {"scale", 1, numeric_scale},
    {"trim", 1, numeric_trim},
    {"shift", 2, numeric_shift},
    {"sqrt", 1, numeric_sqrt},
    {"variance", 4, numeric_variance},
    {"exp", 1, numeric_exp},
    {"ln", 1, numeric_ln},
    {"log", 2, numeric_log},
    {"power", 2, numeric_power},
    {"number_key", 1, numeric_key},
    {"json_checked", 1, jsonb_checked},
    {"json_is_strict", 1, jsonb_validity},
    {"jsonb", 1, jsonb_normal},
    {"json_spaced", 1, jsonb_spaced},
    {"json_field", 2, jsonb_field},
    {"json_item", 2, jsonb_item},
    {"json_path", 2, jsonb_path},
    {"json_text", 1, jsonb_text},
    {"json_kind", 1, jsonb_kind},
    {"json_keys", 1, jsonb_keys},
    {"json_values", 1, jsonb_values},
    {"json_contains", 2, jsonb_contains},
    {"json_has", 2, jsonb_has},
    {"json_join", 2, jsonb_join},
    {"json_without", 2, jsonb_without},
    {"json_change", 4, jsonb_change},
    {"json_strip_nulls", 1, jsonb_strip_nulls},
    {"json_pretty", 1, jsonb_pretty},
    {"json_depth", 1, jsonb_depth},
    {"json_key", 1, jsonb_key},
    {"json_matches", 2, jsonb_matches},
    {"mysql_matches", 2, jsonb_mysql_matches},
    {"mysql_change", 4, jsonb_mysql_change},
    {"mysql_extract", 2, jsonb_mysql_extract},
    {"mysql_contains", 2, jsonb_mysql_contains},
    {"real", 2, texts_real},
    {"interval", 3, texts_interval},
    {"leading_number", 1, texts_leading_number},
    {"leading_integer", 1, texts_leading_integer},
    {"integer", 1, texts_integer},
    {"boolean", 1, texts_boolean},
    {"datetime", 1, texts_datetime},
    {"array", 1, texts_array_in},
    {"bytea", 1, texts_bytea_in},
    {"initcap", 3, texts_initcap},
    {"similar", 2, texts_similar},
    {"grouped", 1, texts_grouped},
    {"week", 4, texts_week},
    {"picture", 2, texts_picture},
    {"radix", 3, texts_radix},
    {"checksum", 1, texts_crc32},
    {"moment", 2, calendar_cast},
    {"zone", 1, calendar_zone},
    {"read_moment", 3, calendar_read},
    {"mysql_read_moment", 3, calendar_mysql_read},
    {"read_interval", 2, durations_interval},
    {"micros", 1, durations_micros},
    {"clock", 1, durations_clock},
    {0},
};

static const helper_row *find_helper(str name) {
    for (const helper_row *row = helper_rows; row->name; row++)
        if (str_equal(name, str_of(row->name))) return row;
    return NULL;
}

static void call_helper(helper_call *call, const helper_row **last, str name) {
    if (!*last || !str_equal(name, str_of((*last)->name))) *last = find_helper(name);
    if (*last && call->count >= (*last)->least)
        (*last)->run(call);
    else
        helper_fail(call, "smew_dialect has no such function");
    if (call->out->failed) helper_fail(call, "out of memory");
}

static void run_helpers(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    size_t count = duckdb_data_chunk_get_column_count(input), rows = duckdb_data_chunk_get_size(input);
    if (count > MOST_ARGUMENTS) return duckdb_scalar_function_set_error(info, "too many arguments");
    duckdb_vector vectors[MOST_ARGUMENTS];
    str args[MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < count; i++) vectors[i] = duckdb_data_chunk_get_vector(input, i);
    duckdb_vector_ensure_validity_writable(output);
    buf out = {0};
    helper_call call = {args + 1, count - 1, .out = &out};
    const helper_row *last = NULL;
    for (size_t row = 0; row < rows && !*call.failure; row++) {
        out.len = 0;
        call.is_null = false;
        for (size_t i = 0; i < count; i++) call.is_null |= !(args[i] = db_vector_text(vectors[i], row)).ptr;
        if (!call.is_null) call_helper(&call, &last, args[0]);
        if (call.is_null)
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
        else
            duckdb_vector_assign_string_element_len(output, row, buf_str(&out).ptr, out.len);
    }
    if (*call.failure) duckdb_scalar_function_set_error(info, call.failure);
    buf_free(&out);
}

smew_status dialect_register(store *s, duckdb_connection con, smew_error *err) {
    duckdb_scalar_function function = functions_start_scalar(s, "smew_dialect", 1, run_helpers);
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function_set_varargs(function, text);
    duckdb_destroy_logical_type(&text);
    return functions_register_scalar(con, function, err);
}
