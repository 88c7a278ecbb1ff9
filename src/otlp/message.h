/* message.h: the fields of one message, by number, while it is being read. A decoder stores fields as they
 * come, and the layout reads them in the schema's order, so their order in the input cannot show. Only the
 * record in hand and the envelope around it are kept this way. */
#pragma once
#include "otlp/schema.h"
#include "shred/scan.h"
#include "shred/value.h"

typedef struct otlp_message otlp_message;

typedef union {
    uint64_t bits; /* any integer, sign-extended if its type has a sign */
    double real;
    str text; /* valid UTF-8, padded as shred_value's; ids in hex, and other bytes in base64 */
    struct {
        otlp_message *first, *last; /* a message, or a repeated field's elements */
    };
} otlp_slot;

struct otlp_message {
    otlp_message *next; /* in a repeated field */
    uint32_t present;   /* a bit for each slot that holds anything */
    otlp_slot slots[];  /* an element that is no message has its value in the first */
};

_Static_assert(sizeof(otlp_message) % 16 == 0 && sizeof(otlp_slot) % 16 == 0, "as arena_take needs");

/* How deep messages may nest. A map value takes three levels, and an array two. */
enum { OTLP_MAX_NESTING = 300 };
#define OTLP_TOO_DEEP "messages are nested deeper than the limit of 300"

static inline bool otlp_has(const otlp_message *m, unsigned number) { return m->present >> number & 1; }

static inline str otlp_text(const otlp_message *m, unsigned number) {
    static const char nothing[32];
    return otlp_has(m, number) ? m->slots[number].text : (str){nothing, 0};
}

static inline uint64_t otlp_bits(const otlp_message *m, unsigned number) {
    return otlp_has(m, number) ? m->slots[number].bits : 0;
}

/* The first element, or NULL. */
static inline const otlp_message *otlp_elements(const otlp_message *m, unsigned number) {
    return otlp_has(m, number) ? m->slots[number].first : NULL;
}

/* A message that is absent reads as an empty one. */
static inline const otlp_message *otlp_child(const otlp_message *m, unsigned number) {
    static const otlp_message empty;
    return otlp_has(m, number) ? m->slots[number].first : &empty;
}

/* Which member an AnyValue holds, or 0. */
static inline unsigned otlp_any_kind(const otlp_message *any) {
    return any->present ? (unsigned)__builtin_ctz(any->present) : 0;
}

/* Whether the field's value is worth storing. Where protobuf cannot tell zero from absence, neither does
 * this. A number without presence, other than a time, is always worth it. */
static inline bool otlp_is_known(const otlp_message *m, const otlp_field *f) {
    if (f->flags) return otlp_has(m, f->number);
    if (f->type == FIELD_TIME) return otlp_bits(m, f->number) != 0;
    if (f->type < FIELD_STRING || f->type == FIELD_MESSAGE) return f->type != FIELD_NONE;
    str text = otlp_text(m, f->number);
    while (f->type >= FIELD_TRACE_ID && text.len && *text.ptr == '0') text = str_skip(text, 1);
    return text.len > 0;
}

static inline bool otlp_is_unsigned_64(otlp_type type) {
    return type == FIELD_UINT64 || type == FIELD_FIXED64 || type == FIELD_TIME;
}

static inline scan_block otlp_block_at(const char *p) {
    scan_block bytes;
    memcpy(&bytes, p, sizeof bytes);
    return bytes;
}

/* Whether a slot's text is all hex digits. */
static inline bool otlp_is_hex(str text, bool in_any_case) {
    for (size_t at = 0; at < text.len; at += sizeof(scan_block)) {
        scan_block bytes = otlp_block_at(text.ptr + at), letters = in_any_case ? bytes | 0x20 : bytes;
        unsigned good = scan_first_set(((bytes < '0') | (bytes > '9')) & ((letters < 'a') | (letters > 'f')));
        if (good < sizeof bytes && at + good < text.len) return false;
    }
    return true;
}
