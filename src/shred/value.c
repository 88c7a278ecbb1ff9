#include "shred/value.h"

#include "base/json_text.h"
#include "base/number.h"
#include "shred/instant.h"

shred_kind kind_of_elements(shred_kind list) {
    switch (list) {
    case KIND_BOOLEAN_LIST: return KIND_BOOLEAN;
    case KIND_INTEGER_LIST: return KIND_INTEGER;
    case KIND_DOUBLE_LIST: return KIND_DOUBLE;
    case KIND_STRING_LIST: return KIND_STRING;
    default: return KIND_NULL;
    }
}

static void put_list(buf *out, const shred_value *list, const shred_value *elements) {
    buf_put(out, '[');
    for (uint32_t i = 0; i < list->size; i++) {
        if (i) buf_put(out, ',');
        shred_value_put_json(out, &elements[list->integer + i], elements);
    }
    buf_put(out, ']');
}

void shred_value_put_text(buf *out, const shred_value *value, const shred_value *elements) {
    char text[NUMBER_TEXT_MAX + INSTANT_TEXT_MAX];
    switch (value->kind) {
    case KIND_NULL: buf_append(out, STR("null")); break;
    case KIND_EMPTY_OBJECT: buf_append(out, STR("{}")); break;
    case KIND_BOOLEAN: buf_append(out, value->integer ? STR("true") : STR("false")); break;
    case KIND_INTEGER: buf_write(out, text, number_write_integer(text, value->integer)); break;
    case KIND_DOUBLE: buf_write(out, text, number_write_double(text, value->real)); break;
    case KIND_DATE:
    case KIND_TIMESTAMP:
    case KIND_TIMESTAMP_NS: buf_write(out, text, instant_write(text, value)); break;
    default:
        if (kind_has_elements(value->kind))
            put_list(out, value, elements);
        else
            buf_append(out, shred_value_text(value));
    }
}

void shred_value_put_json(buf *out, const shred_value *value, const shred_value *elements) {
    if (value->kind == KIND_STRING) {
        json_put_string(out, shred_value_text(value));
        return;
    }
    bool is_time = value->kind == KIND_DATE || kind_is_timestamp(value->kind);
    if (is_time) buf_put(out, '"');
    shred_value_put_text(out, value, elements);
    if (is_time) buf_put(out, '"');
}
