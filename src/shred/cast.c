#include "shred/cast.h"

#include <math.h>

#include "shred/instant.h"
#include "shred/numeral.h"

typedef union {
    int64_t integer;
    double real;
    int128 decimal;
    str text;
} scalar;

static bool is_number(shred_kind kind) {
    return kind == KIND_INTEGER || kind == KIND_DOUBLE || (kind >= KIND_DECIMAL && kind <= KIND_LONG_NUMBER);
}

static str trimmed(str text) {
    while (text.len && text.ptr[0] == ' ') text = str_skip(text, 1);
    while (text.len && text.ptr[text.len - 1] == ' ') text.len--;
    return text;
}

/* People also write +5, 007 and .5, which JSON does not allow. */
static void put_as_json_number(buf *out, str text) {
    if (text.len > 1 && (text.ptr[0] == '-' || (text.ptr[0] == '+' && text.ptr[1] != '-'))) {
        if (text.ptr[0] == '-') buf_put(out, '-');
        text = str_skip(text, 1);
    }
    while (text.len > 1 && text.ptr[0] == '0' && ascii_is_digit(text.ptr[1])) text = str_skip(text, 1);
    if (text.len && text.ptr[0] == '.') buf_put(out, '0');
    buf_append(out, text);
}

str cast_number_text(caster *c, const shred_value *value) {
    c->scratch.len = 0;
    if (is_number(value->kind))
        shred_value_put_text(&c->scratch, value, NULL);
    else if (value->kind == KIND_STRING && c->converts)
        put_as_json_number(&c->scratch, trimmed(shred_value_text(value)));
    const char *text = buf_cstr(&c->scratch);
    c->memory->failed |= c->scratch.failed;
    shred_value ignored;
    return *text && numeral_read(text, &ignored) == text + c->scratch.len ? buf_str(&c->scratch) : (str){0};
}

static cast_fit to_boolean(caster *c, const shred_value *value, int64_t *out) {
    *out = value->integer;
    if (value->kind == KIND_BOOLEAN) return CAST_EXACT;
    if (value->kind != KIND_STRING || !c->converts) return CAST_MISFIT;
    str text = trimmed(shred_value_text(value));
    *out = str_equal_fold(text, STR("true"));
    return *out || str_equal_fold(text, STR("false")) ? CAST_EXACT : CAST_MISFIT;
}

static cast_fit to_integer(caster *c, const shred_value *value, int128 *out) {
    *out = value->integer;
    if (value->kind == KIND_INTEGER) return CAST_EXACT;
    str text = cast_number_text(c, value);
    return text.ptr && numeral_exact_integer(text, 0, out) ? CAST_EXACT : CAST_MISFIT;
}

static cast_fit to_double(caster *c, const shred_value *value, double *out) {
    shred_value number = *value;
    if (number.kind != KIND_INTEGER && number.kind != KIND_DOUBLE) {
        str text = cast_number_text(c, value);
        if (!text.ptr) return CAST_MISFIT;
        numeral_read(text.ptr, &number);
    }
    if (number.kind == KIND_LONG_DOUBLE) {
        *out = numeral_nearest_double(shred_value_text(&number));
        return CAST_ROUNDED;
    }
    *out = number.kind == KIND_DOUBLE ? number.real : (double)number.integer;
    bool is_exact =
        number.kind == KIND_DOUBLE || (number.kind == KIND_INTEGER && shred_exact_as_double(number.integer));
    return is_exact ? CAST_EXACT : CAST_MISFIT;
}

/* An epoch number's size tells its unit: from 1973 to 5138, each instant has one reading. */
static int epoch_scale(double number) {
    double size = fabs(number);
    return size < 1e11 ? 9 : size < 1e14 ? 6 : size < 1e17 ? 3 : 0;
}

static cast_fit epoch_nanos(caster *c, const shred_value *value, int128 *nanos, bool *has_fraction) {
    if (value->kind == KIND_INTEGER) {
        *nanos = value->integer;
        for (int scale = epoch_scale((double)value->integer); scale; scale -= 3) *nanos *= 1000;
        return CAST_EXACT;
    }
    str text = cast_number_text(c, value);
    double number = text.ptr ? numeral_nearest_double(text) : NAN;
    if (!(fabs(number) < 1e19)) return CAST_MISFIT;
    *has_fraction = !numeral_exact_integer(text, 0, nanos);
    if (numeral_exact_integer(text, epoch_scale(number), nanos)) return CAST_EXACT;
    *nanos = (int128)((long double)number * powl(10, epoch_scale(number)));
    return CAST_ROUNDED;
}

static cast_fit to_time(caster *c, const shred_value *value, column_scalar type, int64_t *out) {
    shred_value time = *value;
    if (value->kind == KIND_STRING && c->converts) instant_read(trimmed(shred_value_text(value)), &time);
    int128 nanos;
    cast_fit fit = CAST_EXACT;
    bool has_fraction = false;
    if (time.kind == KIND_DATE)
        nanos = (int128)time.integer * INSTANT_MICROS_PER_DAY * 1000;
    else if (kind_is_timestamp(time.kind))
        nanos = (int128)time.integer * 1000 + instant_nanos(&time);
    else if (!c->converts || (fit = epoch_nanos(c, value, &nanos, &has_fraction)) == CAST_MISFIT)
        return CAST_MISFIT;

    int64_t unit = type == COLUMN_DATE ? INSTANT_MICROS_PER_DAY * 1000 : type == COLUMN_TIMESTAMP ? 1000 : 1;
    if (nanos < (int128)INSTANT_FIRST * 1000) return CAST_MISFIT;
    if (type == COLUMN_TIMESTAMP_NS && !instant_fits_ns((int64_t)(nanos / 1000))) return CAST_MISFIT;
    *out = (int64_t)(nanos / unit);
    if ((int128)*out * unit == nanos) return fit;
    /* Seconds in a double, as many clocks give them, have noise below the microsecond. */
    return has_fraction && type == COLUMN_TIMESTAMP ? CAST_ROUNDED : CAST_MISFIT;
}

static cast_fit to_text(caster *c, const shred_value *value, const shred_value *elements, bool as_json,
                        str *out) {
    bool is_array = kind_has_elements(value->kind) || value->kind >= KIND_DECIMAL_LIST;
    if (is_array && !as_json && !c->converts) return CAST_MISFIT;
    if (!out) return CAST_EXACT;
    if (kind_has_text(value->kind) && !(as_json && value->kind == KIND_STRING)) {
        *out = shred_value_text(value);
        return CAST_EXACT;
    }
    c->scratch.len = 0;
    (as_json ? shred_value_put_json : shred_value_put_text)(&c->scratch, value, elements);
    char *copy = arena_raw(c->memory, c->scratch.len + COLUMN_TEXT_PADDING, 1);
    c->memory->failed |= c->scratch.failed;
    if (!copy || c->scratch.failed) return CAST_MISFIT;
    *out = (str){memcpy(copy, c->scratch.ptr, c->scratch.len), c->scratch.len};
    return CAST_EXACT;
}

/* Writes item `index` of `values`, unless that is NULL. */
static cast_fit cast_scalar(caster *c, const shred_value *value, const shred_value *elements, void *values,
                            size_t index) {
    scalar out = {0};
    cast_fit fit;
    switch (c->type.scalar) {
    case COLUMN_BOOLEAN: fit = to_boolean(c, value, &out.integer); break;
    case COLUMN_DECIMAL: fit = to_integer(c, value, &out.decimal); break;
    case COLUMN_BIGINT:
        fit = to_integer(c, value, &out.decimal);
        if (out.decimal < INT64_MIN || out.decimal > INT64_MAX) fit = CAST_MISFIT;
        out.integer = (int64_t)out.decimal;
        break;
    case COLUMN_DOUBLE: fit = to_double(c, value, &out.real); break;
    case COLUMN_VARCHAR:
    case COLUMN_JSON:
        return to_text(c, value, elements, c->type.scalar == COLUMN_JSON,
                       values ? (str *)values + index : NULL);
    default: fit = to_time(c, value, c->type.scalar, &out.integer); break;
    }
    size_t size = c->type.scalar == COLUMN_DECIMAL ? sizeof out.decimal : sizeof out.integer;
    if (values) memcpy((char *)values + index * size, &out, size);
    return fit;
}

static bool is_list_in_text(shred_kind kind) {
    return kind == KIND_DECIMAL_LIST || kind == KIND_LONG_DOUBLE_LIST;
}

size_t cast_element_bound(const shred_value *value) {
    return kind_has_elements(value->kind) ? value->size : is_list_in_text(value->kind) ? value->size / 2 : 0;
}

/* The rare lists that are kept as text hold only numbers and nulls. */
static shred_value next_in_text(const char **p) {
    shred_value element = {.kind = KIND_NULL};
    *p = (*p)[1] == 'n' ? *p + strlen("[null") : numeral_read(*p + 1, &element);
    return element;
}

static cast_fit cast_list(caster *c, const shred_value *list, const shred_value *elements, column_maker *m) {
    if (!kind_has_elements(list->kind) && !is_list_in_text(list->kind)) return CAST_MISFIT;
    const char *text = is_list_in_text(list->kind) ? list->text : NULL;
    uint32_t slot = m ? m->elements->slots : 0, count = m ? m->elements->count : 0;
    cast_fit worst = CAST_EXACT;
    for (uint32_t i = 0; text ? *text != ']' : i < list->size; i++, slot++) {
        shred_value element = text ? next_in_text(&text) : elements[list->integer + i];
        if (element.kind == KIND_NULL) continue;
        if (c->type.scalar == COLUMN_VARCHAR && element.kind != KIND_STRING && !c->converts)
            return CAST_MISFIT;
        cast_fit fit = cast_scalar(c, &element, NULL, m ? m->values : NULL, count);
        if (fit == CAST_MISFIT) return fit;
        worst = fit > worst ? fit : worst;
        if (m) m->element_present[count++] = slot;
    }
    if (!m) return worst;
    m->offsets[m->result.count + 1] = m->elements->slots = slot;
    m->elements->count = m->elements->text_count = count;
    return worst;
}

cast_fit cast_value(caster *c, const shred_value *value, const shred_value *elements, column_maker *m,
                    uint32_t row) {
    cast_fit fit = c->type.list
                       ? cast_list(c, value, elements, m)
                       : cast_scalar(c, value, elements, m ? m->values : NULL, m ? m->result.count : 0);
    if (!m || fit == CAST_MISFIT) return fit;
    m->present[m->result.count] = row;
    m->result.text_count = ++m->result.count;
    return fit;
}

bool maker_begin(column_maker *m, caster *c, uint32_t rows, size_t most_values, size_t most_elements) {
    *m = (column_maker){.result.slots = rows,
                        .present = arena_raw(c->memory, most_values, sizeof *m->present)};
    m->result.present = m->present;
    column *scalars = &m->result;
    if (c->type.list) {
        m->result.offsets = m->offsets = arena_alloc(c->memory, most_values + 1, sizeof *m->offsets);
        m->result.children = scalars = m->elements = arena_alloc(c->memory, 1, sizeof *m->elements);
        if (!scalars || most_elements >= UINT32_MAX) return false;
        scalars->present = m->element_present =
            arena_raw(c->memory, most_elements, sizeof *m->element_present);
    }
    m->values = arena_raw(c->memory, c->type.list ? most_elements : most_values, sizeof(scalar));
    if (c->type.scalar == COLUMN_DOUBLE)
        scalars->doubles = m->values;
    else if (c->type.scalar == COLUMN_DECIMAL)
        scalars->decimals = m->values;
    else if (c->type.scalar >= COLUMN_VARCHAR)
        scalars->texts = m->values;
    else
        scalars->integers = m->values;
    return !c->memory->failed;
}
