/* thrift.h: writes Thrift's compact protocol, in which Parquet keeps its metadata.
 * A zeroed `thrift` with `out` set is inside a struct. Failures stay in the buffer. */
#pragma once
#include "base/buf.h"

typedef enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_BYTE = 3,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12
} thrift_type;

/* In place of a field id, for an item of a list. */
enum { THRIFT_ITEM = 0 };

typedef struct {
    buf *out;
    unsigned depth;
    int last_field[8]; /* of each open struct, since ids are written as differences */
} thrift;

void thrift_bool(thrift *t, int field, bool value);
void thrift_byte(thrift *t, int field, int value);
void thrift_i32(thrift *t, int field, int32_t value);
void thrift_i64(thrift *t, int field, int64_t value);
void thrift_binary(thrift *t, int field, str value);

/* `count` items must follow. A list has no end mark. */
void thrift_list(thrift *t, int field, thrift_type item, size_t count);

void thrift_begin(thrift *t, int field);
void thrift_end(thrift *t); /* also ends the outermost struct */
void thrift_empty(thrift *t, int field);
