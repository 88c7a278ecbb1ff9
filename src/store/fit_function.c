#include "store/fit_function.h"

#include "base/json_text.h"
#include "shred/cast.h"
#include "shred/instant.h"
#include "shred/numeral.h"
#include "shred/record.h"
#include "store/db.h"

typedef struct {
    shred_builder builder;
    json_reader reader;
    caster cast;
    bool any_number, is_list;
    fit_mode mode;
    buf input, text, list;
} fitter;

static void put_made_value(buf *out, const column *made, column_scalar type) {
    char digits[NUMBER_TEXT_MAX];
    shred_value value = {.integer = made->integers ? made->integers[0] : 0};
    switch (type) {
    case COLUMN_BOOLEAN: value.kind = KIND_BOOLEAN; break;
    case COLUMN_BIGINT: value.kind = KIND_INTEGER; break;
    case COLUMN_DATE: value.kind = KIND_DATE; break;
    case COLUMN_DOUBLE: value = (shred_value){.real = made->doubles[0], .kind = KIND_DOUBLE}; break;
    case COLUMN_TIMESTAMP: value = instant_in_utc(value.integer, 0); break;
    case COLUMN_TIMESTAMP_NS: {
        int64_t nanos = (value.integer % 1000 + 1000) % 1000;
        value = instant_in_utc((value.integer - nanos) / 1000, (uint32_t)nanos);
        break;
    }
    case COLUMN_DECIMAL:
        value =
            shred_text_value(KIND_DECIMAL, (str){digits, number_write_integer(digits, made->decimals[0])});
        break;
    default: value = shred_text_value(KIND_STRING, made->texts[0]); break;
    }
    shred_value_put_text(out, &value, NULL);
}

/* Reads one value and leaves its text in f->text. Returns what follows it, or NULL if it does not fit. */
static const char *fit_value(fitter *f, const char *p, bool *is_null) {
    shred_builder *b = &f->builder;
    b->cells.len = f->text.len = 0;
    if (!(p = record_read_value(&f->reader, p, b->bare, 0)) || !b->cells.len) return NULL;
    const shred_value *value = &BUF_ITEMS(b->cells, shred_cell)->value;
    if ((*is_null = value->kind == KIND_NULL)) return p;
    if (f->any_number) {
        str literal = cast_number_text(&f->cast, value);
        if (literal.ptr) numeral_put_canonical(&f->text, literal);
        return literal.ptr ? p : NULL;
    }
    column_maker maker;
    if (!maker_begin(&maker, &f->cast, 1, 1, 0)) return NULL;
    cast_fit fit = cast_value(&f->cast, value, BUF_ITEMS(b->elements, shred_value), &maker, 0);
    if (fit > (f->mode == FIT_ROUNDS ? CAST_ROUNDED : CAST_EXACT)) return NULL;
    put_made_value(&f->text, &maker.result, f->cast.type.scalar);
    return p;
}

static str fit_list(fitter *f, const char *p) {
    if (*p != '[') return (str){0};
    f->list.len = 0;
    buf_put(&f->list, '[');
    for (p = json_skip_space(&f->reader, p + 1); *p != ']';
         p = json_skip_space(&f->reader, p + (*p == ','))) {
        bool is_null;
        if (!(p = fit_value(f, p, &is_null))) return (str){0};
        if (f->list.len > 1) buf_put(&f->list, ',');
        if (is_null)
            buf_append(&f->list, STR("null"));
        else
            json_put_string(&f->list, buf_str(&f->text));
        p = json_skip_space(&f->reader, p);
    }
    buf_put(&f->list, ']');
    return buf_str(&f->list);
}

static str fit(fitter *f, str json) {
    f->input.len = 0;
    buf_append(&f->input, json);
    if (!buf_push(&f->input, SCAN_PADDING)) return (str){0};
    f->reader.end = f->input.ptr + json.len;
    const char *p = json_skip_space(&f->reader, f->input.ptr);
    if (f->is_list) return fit_list(f, p);
    bool is_null;
    return fit_value(f, p, &is_null) && !is_null ? buf_str(&f->text) : (str){0};
}

static str text_argument(duckdb_data_chunk input, idx_t index, idx_t row) {
    duckdb_string_t *text =
        (duckdb_string_t *)duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, index)) + row;
    return (str){duckdb_string_t_data(text), duckdb_string_t_length(*text)};
}

static bool has_null_argument(duckdb_data_chunk input, idx_t row) {
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(input); i++)
        if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(duckdb_data_chunk_get_vector(input, i)),
                                          row))
            return true;
    return false;
}

static bool choose_type(fitter *f, str name, int32_t mode) {
    f->any_number = str_starts_with(name, STR("NUMBER"));
    if (!f->any_number && !column_type_parse(name, &f->cast.type)) return false;
    f->is_list = name.ptr[name.len - 1] == ']';
    f->cast.type.list = false;
    f->mode = (fit_mode)mode;
    f->cast.converts = mode != FIT_AS_IS;
    return true;
}

static void fit_chunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    fitter f = {.reader = {.builder = &f.builder, .scan = scan_best()},
                .cast.memory = &f.builder.batch_memory};
    const int32_t *modes = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 2));
    smew_error err;
    smew_status rc = builder_begin(&f.builder, &err);
    duckdb_vector_ensure_validity_writable(output);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input) && !rc; row++) {
        bool is_usable =
            !has_null_argument(input, row) && choose_type(&f, text_argument(input, 1, row), modes[row]);
        str text = is_usable ? fit(&f, text_argument(input, 0, row)) : (str){0};
        if (text.ptr)
            duckdb_vector_assign_string_element_len(output, row, text.ptr, text.len);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
    buf *buffers[] = {&f.input, &f.text, &f.list, &f.reader.string, &f.reader.compact, &f.cast.scratch};
    bool failed = rc || builder_has_failed(&f.builder);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        failed |= buffers[i]->failed;
        buf_free(buffers[i]);
    }
    builder_free(&f.builder);
    if (failed) duckdb_scalar_function_set_error(info, "out of memory");
}

smew_status fit_function_register(duckdb_connection con, smew_error *err) {
    static const duckdb_type parameters[] = {DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_INTEGER};
    return db_register_text_function(con, "smew_fit", parameters, COUNT_OF(parameters), fit_chunk, err);
}
