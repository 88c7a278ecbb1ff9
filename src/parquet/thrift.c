#include "parquet/thrift.h"

#include <assert.h>

#include "parquet/bits.h"

static void put_varint(thrift *t, uint64_t value) {
    if (!buf_reserve(t->out, BITS_VARINT_MAX)) return;
    t->out->len = (size_t)(bits_varint(t->out->ptr + t->out->len, value) - t->out->ptr);
}

static void put_field(thrift *t, int field, thrift_type type) {
    if (field == THRIFT_ITEM) return;
    int step = field - t->last_field[t->depth];
    t->last_field[t->depth] = field;
    if (step > 0 && step < 16) {
        buf_put(t->out, (char)(step << 4 | type));
    } else {
        buf_put(t->out, (char)type);
        put_varint(t, bits_zigzag(field));
    }
}

void thrift_bool(thrift *t, int field, bool value) {
    thrift_type type = value ? THRIFT_TRUE : THRIFT_FALSE;
    put_field(t, field, type);
    if (field == THRIFT_ITEM) buf_put(t->out, (char)type);
}

void thrift_byte(thrift *t, int field, int value) {
    put_field(t, field, THRIFT_BYTE);
    buf_put(t->out, (char)value);
}

void thrift_i32(thrift *t, int field, int32_t value) {
    put_field(t, field, THRIFT_I32);
    put_varint(t, bits_zigzag(value));
}

void thrift_i64(thrift *t, int field, int64_t value) {
    put_field(t, field, THRIFT_I64);
    put_varint(t, bits_zigzag(value));
}

void thrift_binary(thrift *t, int field, str value) {
    put_field(t, field, THRIFT_BINARY);
    put_varint(t, value.len);
    buf_append(t->out, value);
}

void thrift_list(thrift *t, int field, thrift_type item, size_t count) {
    put_field(t, field, THRIFT_LIST);
    buf_put(t->out, (char)((count < 15 ? count : 15) << 4 | item));
    if (count >= 15) put_varint(t, count);
}

void thrift_begin(thrift *t, int field) {
    put_field(t, field, THRIFT_STRUCT);
    t->depth++;
    assert(t->depth < COUNT_OF(t->last_field));
    t->last_field[t->depth] = 0;
}

void thrift_end(thrift *t) {
    buf_put(t->out, 0);
    if (t->depth) t->depth--;
}

void thrift_empty(thrift *t, int field) {
    thrift_begin(t, field);
    thrift_end(t);
}
