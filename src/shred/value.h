/* value.h: one leaf of a record, before any column's type is known. A kind keeps enough to give the value
 * back in whichever type its column ends with. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

typedef enum {
    KIND_NULL,
    KIND_EMPTY_OBJECT,

    /* In `integer` or `real`. */
    KIND_BOOLEAN,
    KIND_INTEGER,
    KIND_DOUBLE,
    KIND_DATE,         /* days */
    KIND_TIMESTAMP,    /* microseconds, with the spelling in `size` (instant.h) */
    KIND_TIMESTAMP_NS, /* the same, and the spelling holds nanoseconds */

    /* In `text`, of `size` bytes. */
    KIND_STRING,
    /* In `text`, as compact JSON. */
    KIND_DECIMAL,          /* an integer past 64 bits, of at most 38 digits */
    KIND_LONG_DOUBLE,      /* has more digits than its nearest double gives back */
    KIND_LONG_NUMBER,      /* no numeric type holds it */
    KIND_DECIMAL_LIST,     /* integers, with a KIND_DECIMAL among them */
    KIND_LONG_DOUBLE_LIST, /* numbers, with a KIND_LONG_DOUBLE among them */
    KIND_JSON,
    KIND_DISPLACED, /* lost its place to another value of the same field, so it belongs in _extra */

    /* `size` elements from index `integer` of an array that the value's owner keeps. */
    KIND_EMPTY_LIST, /* has no element, or only nulls */
    KIND_BOOLEAN_LIST,
    KIND_INTEGER_LIST,
    KIND_DOUBLE_LIST,
    KIND_STRING_LIST,
    KIND_COUNT
} shred_kind;

typedef struct {
    union {
        int64_t integer;
        double real;
        const char *text; /* followed by COLUMN_TEXT_PADDING readable bytes */
    };
    uint32_t size;
    uint32_t kind; /* a shred_kind */
} shred_value;

/* Every integer up to this size is exact as a double. */
#define SHRED_EXACT_DOUBLE (INT64_C(1) << 53)

static inline bool shred_exact_as_double(int64_t n) {
    return n >= -SHRED_EXACT_DOUBLE && n <= SHRED_EXACT_DOUBLE;
}
static inline bool kind_is_null(shred_kind kind) { return kind <= KIND_EMPTY_OBJECT; }
static inline bool kind_is_timestamp(shred_kind kind) {
    return kind == KIND_TIMESTAMP || kind == KIND_TIMESTAMP_NS;
}
static inline bool kind_has_text(shred_kind kind) { return kind >= KIND_STRING && kind <= KIND_DISPLACED; }
static inline bool kind_has_elements(shred_kind kind) { return kind >= KIND_EMPTY_LIST; }
static inline str shred_value_text(const shred_value *v) { return (str){v->text, v->size}; }

static inline shred_value shred_text_value(shred_kind kind, str text) {
    return (shred_value){.text = text.ptr, .size = (uint32_t)text.len, .kind = kind};
}

/* The kind of a list's elements that are not null. */
shred_kind kind_of_elements(shred_kind list);

/* Appends the value as compact JSON. `elements` is the array that a list indexes. */
void shred_value_put_json(buf *out, const shred_value *value, const shred_value *elements);

/* Appends the value as a text column holds it: like JSON, but a string or a time has no quotes. */
void shred_value_put_text(buf *out, const shred_value *value, const shred_value *elements);
