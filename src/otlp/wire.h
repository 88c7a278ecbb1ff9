/* wire.h: protobuf's wire format, read through a cursor that never passes its end. */
#pragma once
#include "base/hash.h"

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } wire_type;

typedef enum { WIRE_OK, WIRE_CUT, WIRE_LONG_VARINT, WIRE_BAD_TAG } wire_status;

typedef struct {
    const char *next, *end;
} wire_cursor;

typedef struct {
    uint32_t number;
    wire_type type;
    uint64_t bits;     /* the value; for WIRE_BYTES the length that it claims, even if it is cut */
    const char *bytes; /* WIRE_BYTES */
} wire_field;

static inline wire_status wire_read_varint(wire_cursor *c, uint64_t *out) {
    if (__builtin_expect(c->next != c->end && (uint8_t)*c->next < 0x80, 1)) {
        *out = (uint8_t)*c->next++;
        return WIRE_OK;
    }
    *out = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (c->next == c->end) return WIRE_CUT;
        uint8_t byte = (uint8_t)*c->next++;
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return WIRE_OK;
    }
    return WIRE_LONG_VARINT;
}

/* Reads a value of the field's type. */
static inline wire_status wire_read_value(wire_cursor *c, wire_field *f) {
    uint64_t size = f->type == WIRE_FIXED64 ? 8 : 4;
    if (f->type == WIRE_VARINT || f->type == WIRE_BYTES) {
        wire_status status = wire_read_varint(c, &f->bits);
        if (status || f->type == WIRE_VARINT) return status;
        size = f->bits;
    } else if (f->type != WIRE_FIXED64 && f->type != WIRE_FIXED32) {
        return WIRE_BAD_TAG;
    }
    if (size > (uint64_t)(c->end - c->next)) return WIRE_CUT;
    if (f->type != WIRE_BYTES) f->bits = size == 8 ? load_u64(c->next) : load_u32(c->next);
    f->bytes = c->next;
    c->next += size;
    return WIRE_OK;
}

static inline wire_status wire_read_field(wire_cursor *c, wire_field *f) {
    uint64_t tag;
    wire_status status = wire_read_varint(c, &tag);
    *f = (wire_field){.number = (uint32_t)(tag >> 3), .type = tag & 7};
    return status ? status : tag < 8 || tag > UINT32_MAX ? WIRE_BAD_TAG : wire_read_value(c, f);
}
