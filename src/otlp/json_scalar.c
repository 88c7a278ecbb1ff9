#include "otlp/json_scalar.h"

#include <math.h>

#include "base/base64.h"
#include "base/hash.h"
#include "shred/numeral.h"

/* Up to 19 plain digits, which is how nearly every integer comes. NULL for anything else. */
static inline const char *read_digits(const char *start, uint64_t *out) {
    const uint64_t each_byte = 0x0101010101010101;
    const char *p = start;
    uint64_t value = 0;
    for (; p - start < 16; p += 8) {
        uint64_t digits = load_u64(p) ^ each_byte * '0';
        if ((digits | (digits + each_byte * 6)) & each_byte * 0xf0) break;
        digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
        digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
        value = value * 100000000 + (uint32_t)(digits * 10000 + (digits >> 32));
    }
    for (; ascii_is_digit(*p); p++) value = value * 10 + (uint64_t)(*p - '0');
    *out = value;
    bool goes_on = *p == '.' || (*p | 0x20) == 'e';
    return p == start || p - start > 19 || goes_on || (*start == '0' && p - start > 1) ? NULL : p;
}

/* A number, with or without quotes. A byte that cannot continue it follows *literal. */
static const char *read_literal(json_reader *r, otlp_stage *stage, const char *p, const char *fault,
                                str *literal, shred_value *value) {
    const char *after;
    if (*p != '"') {
        if (!(after = numeral_read(p, value))) return json_fail(r, p, fault);
        *literal = str_between(p, after);
        return after;
    }
    if (!(after = json_read_string(r, p, literal))) return NULL;
    if (literal->ptr != p + 1) {
        stage->bytes.len = 0;
        buf_append(&stage->bytes, *literal);
        *literal =
            buf_push(&stage->bytes, SCAN_PADDING) ? (str){stage->bytes.ptr, literal->len} : (str){p, 0};
    }
    return numeral_read(literal->ptr, value) == literal->ptr + literal->len ? after : json_fail(r, p, fault);
}

static bool is_in_range(otlp_type type, int128 n) {
    if (otlp_is_unsigned_64(type)) return n >= 0 && n <= UINT64_MAX;
    if (type == FIELD_UINT32 || type == FIELD_FIXED32) return n >= 0 && n <= UINT32_MAX;
    if (type == FIELD_ENUM || type == FIELD_SINT32) return n >= INT32_MIN && n <= INT32_MAX;
    return n >= INT64_MIN && n <= INT64_MAX;
}

static __attribute__((noinline)) const char *
read_any_integer(json_reader *r, otlp_stage *stage, const char *p, const otlp_field *f, uint64_t *out) {
    str literal;
    const char *after = f->names && *p == '"' ? json_read_string(r, p, &literal) : NULL;
    for (*out = 0; after && f->names[*out]; ++*out)
        if (str_equal(literal, str_of(f->names[*out]))) return after;

    shred_value value;
    int128 integer;
    if (!(after = read_literal(r, stage, p, "expected an integer", &literal, &value))) return NULL;
    if (!numeral_exact_integer(literal, 0, &integer) || !is_in_range(f->type, integer))
        return json_fail(r, p, "a number is not an integer in its field's range");
    *out = (uint64_t)integer;
    return after;
}

static const char *read_integer(json_reader *r, otlp_stage *stage, const char *p, const otlp_field *f,
                                uint64_t *out) {
    bool is_quoted = *p == '"';
    const char *end = read_digits(p + is_quoted, out);
    if (end && (!is_quoted || *end == '"') && (*out <= INT32_MAX || is_in_range(f->type, *out)))
        return end + is_quoted;
    return read_any_integer(r, stage, p, f, out);
}

static const char *read_double(json_reader *r, otlp_stage *stage, const char *p, double *out) {
    str literal;
    shred_value value;
    const char *after = read_literal(r, stage, p, "expected a number", &literal, &value);
    if (!after) return NULL;
    if (value.kind == KIND_DOUBLE) {
        *out = value.real;
        return after;
    }
    *out =
        value.kind == KIND_INTEGER && value.integer ? (double)value.integer : numeral_nearest_double(literal);
    return isinf(*out) ? json_fail(r, p, "a number is too large for a double") : after;
}

static bool decode(otlp_stage *stage, str base64) {
    stage->bytes.len = 0;
    return base64_decode(&stage->bytes, base64);
}

/* The protocol writes ids in hex, and protobuf's own JSON writers in base64. Other text stays as it is. */
static __attribute__((noinline)) str normal_id(otlp_stage *stage, const otlp_field *f, str id) {
    if (id.len % 2 == 0 && otlp_is_hex(id, true)) {
        str lower = stage_copy(stage, id);
        for (size_t i = 0; i < lower.len; i++) ((char *)lower.ptr)[i] = ascii_lower(lower.ptr[i]);
        return lower;
    }
    bool is_base64 = decode(stage, id) && (stage->bytes.len == otlp_id_size(f) || id.ptr[id.len - 1] == '=');
    return is_base64 ? stage_hex(stage, buf_str(&stage->bytes)) : id;
}

const char *otlp_json_scalar(json_reader *r, otlp_stage *stage, const char *p, const otlp_field *f,
                             otlp_slot *out) {
    if (f->type == FIELD_BOOL) {
        out->bits = memcmp(p, "true", 4) == 0;
        return out->bits                    ? p + 4
               : memcmp(p, "false", 5) == 0 ? p + 5
                                            : json_fail(r, p, "expected true or false");
    }
    if (f->type < FIELD_DOUBLE) return read_integer(r, stage, p, f, &out->bits);
    if (f->type == FIELD_DOUBLE) return read_double(r, stage, p, &out->real);

    const char *after = otlp_json_text(r, stage, p, &out->text);
    if (!after || f->type == FIELD_STRING) return after;
    if (f->type == FIELD_BYTES) {
        if (!decode(stage, out->text)) return json_fail(r, p, "expected base64");
        out->text = stage_base64(stage, buf_str(&stage->bytes));
    } else if (!otlp_is_hex(out->text, false)) {
        out->text = normal_id(stage, f, out->text);
    }
    return after;
}
