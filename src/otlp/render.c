#include "otlp/render.h"

#include "base/json_text.h"
#include "base/number.h"
#include "otlp/columns.h"

static void put_double(buf *out, double value) {
    char text[NUMBER_TEXT_MAX + 1] = {0};
    size_t len = number_write_double(text, value);
    buf_write(out, text, len);
    if (strspn(text, "-0123456789") >= len) buf_append(out, STR(".0"));
}

static void put_scalar(buf *out, otlp_type type, otlp_slot slot) {
    char digits[NUMBER_TEXT_MAX];
    int128 integer = otlp_is_unsigned_64(type) ? (int128)slot.bits : (int64_t)slot.bits;
    if (type >= FIELD_STRING)
        json_put_string(out, slot.text);
    else if (type == FIELD_DOUBLE)
        put_double(out, slot.real);
    else if (type == FIELD_BOOL)
        buf_append(out, slot.bits ? STR("true") : STR("false"));
    else
        buf_write(out, digits, number_write_integer(digits, integer));
}

static void put_separator(buf *out) {
    if (out->len && out->ptr[out->len - 1] != '{' && out->ptr[out->len - 1] != '[') buf_put(out, ',');
}

static bool is_reserved(const otlp_schema *owner, str key) {
    for (const otlp_field *f = owner->fields; f < owner->fields + owner->field_count; f++)
        if (f->type && str_equal(key, otlp_field_name(f))) return true;
    return otlp_is_in_group(key, STR("attributes"));
}

/* `owner` is the message whose fields share the object, if any. */
static void put_pairs(buf *out, const otlp_schema *owner, const otlp_message *pair) {
    for (; pair; pair = pair->next) {
        str key = otlp_text(pair, PAIR_KEY);
        put_separator(out);
        bool is_moved = owner && is_reserved(owner, key);
        if (is_moved) buf_append(out, STR("\"attributes"));
        size_t quote = out->len;
        json_put_string(out, key);
        if (is_moved && !out->failed) out->ptr[quote] = '.';
        buf_put(out, ':');
        otlp_render_any(out, otlp_child(pair, PAIR_VALUE));
    }
}

void otlp_render_any(buf *out, const otlp_message *any) {
    unsigned kind = otlp_any_kind(any);
    const otlp_field *f = &otlp_any_schema.fields[kind];
    if (!kind) {
        buf_append(out, STR("null"));
    } else if (kind == ANY_ARRAY) {
        otlp_render_elements(out, &f->message->fields[LIST_VALUES],
                             otlp_elements(otlp_child(any, kind), LIST_VALUES));
    } else if (kind == ANY_MAP) {
        buf_put(out, '{');
        put_pairs(out, NULL, otlp_elements(otlp_child(any, kind), LIST_VALUES));
        buf_put(out, '}');
    } else {
        put_scalar(out, f->type, any->slots[kind]);
    }
}

static void put_object(buf *out, const otlp_schema *schema, const otlp_message *m) {
    buf_put(out, '{');
    for (const otlp_field *f = schema->fields; f < schema->fields + schema->field_count; f++) {
        bool is_count = !f->flags && f->type < FIELD_DOUBLE;
        if (!otlp_is_known(m, f) || (is_count && !otlp_bits(m, f->number))) continue;
        if (f->message == &otlp_pair_schema) {
            put_pairs(out, schema, otlp_elements(m, f->number));
            continue;
        }
        put_separator(out);
        buf_write(out, f->key, f->key_len);
        if (f->flags & FIELD_REPEATED)
            otlp_render_elements(out, f, otlp_elements(m, f->number));
        else
            put_scalar(out, f->type, otlp_has(m, f->number) ? m->slots[f->number] : (otlp_slot){0});
    }
    buf_put(out, '}');
}

void otlp_render_elements(buf *out, const otlp_field *f, const otlp_message *first) {
    buf_put(out, '[');
    for (const otlp_message *element = first; element; element = element->next) {
        put_separator(out);
        if (f->message == &otlp_any_schema)
            otlp_render_any(out, element);
        else if (f->message)
            put_object(out, f->message, element);
        else
            put_scalar(out, f->type, element->slots[0]);
    }
    buf_put(out, ']');
}
