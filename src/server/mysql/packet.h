/* packet.h: what a MySQL client sends, read from bytes that may be anything. Results point into the packet.
 *
 *   frame:  length (3 bytes) | sequence (1) | payload      a payload of MYSQL_FRAME_BYTES goes on in the next
 */
#pragma once
#include "base/buf.h"
#include "query/dialect/type.h"
#include "smew_sql.h"

enum { MYSQL_FRAME_BYTES = 0xFFFFFF, MYSQL_HEADER_BYTES = 4 };

/* Capabilities. */
enum {
    CAN_LONG_PASSWORD = 1 << 0,
    CAN_FOUND_ROWS = 1 << 1,
    CAN_LONG_FLAG = 1 << 2,
    CAN_NAME_DATABASE = 1 << 3,
    CAN_PROTOCOL_41 = 1 << 9,
    CAN_INTERACTIVE = 1 << 10,
    CAN_TLS = 1 << 11,
    CAN_TRANSACTIONS = 1 << 13,
    CAN_SECURE_LOGIN = 1 << 15,
    CAN_MULTI_STATEMENTS = 1 << 16,
    CAN_MULTI_RESULTS = 1 << 17,
    CAN_PREPARED_MULTI_RESULTS = 1 << 18,
    CAN_NAME_PLUGIN = 1 << 19,
    CAN_SEND_ATTRIBUTES = 1 << 20,
    CAN_LONG_RESPONSE = 1 << 21
};

typedef enum {
    FIELD_DECIMAL = 0,
    FIELD_TINY = 1,
    FIELD_SHORT = 2,
    FIELD_LONG = 3,
    FIELD_FLOAT = 4,
    FIELD_DOUBLE = 5,
    FIELD_NULL = 6,
    FIELD_TIMESTAMP = 7,
    FIELD_LONGLONG = 8,
    FIELD_INT24 = 9,
    FIELD_DATE = 10,
    FIELD_TIME = 11,
    FIELD_DATETIME = 12,
    FIELD_YEAR = 13,
    FIELD_VARCHAR = 15,
    FIELD_BIT = 16,
    FIELD_JSON = 245,
    FIELD_NEWDECIMAL = 246,
    FIELD_ENUM = 247,
    FIELD_SET = 248,
    FIELD_TINY_BLOB = 249,
    FIELD_MEDIUM_BLOB = 250,
    FIELD_LONG_BLOB = 251,
    FIELD_BLOB = 252,
    FIELD_VAR_STRING = 253,
    FIELD_STRING = 254,
    FIELD_GEOMETRY = 255
} mysql_field;

/* The bytes of an integer type in binary form, or 0 for any other type. */
size_t packet_integer_width(mysql_field field);

/* A read past the end gives zeros or nothing, and sets `is_short`. */
typedef struct {
    str rest;
    bool is_short;
} packet_reader;

str packet_take(packet_reader *in, uint64_t count);
uint64_t packet_take_integer(packet_reader *in, size_t width);
str packet_take_terminated(packet_reader *in); /* up to a NUL, or the end */

typedef struct {
    uint32_t capabilities;
    bool asks_for_tls; /* and has said no more */
    str user, response, database, plugin;
} mysql_login;

SMEW_CHECKED smew_status packet_read_login(str payload, mysql_login *out, smew_error *err);

/* COM_CHANGE_USER, after its first byte. `capabilities` are those of the login. */
SMEW_CHECKED smew_status packet_read_new_user(str body, uint32_t capabilities, mysql_login *out,
                                              smew_error *err);

/* What lasts of a parameter from one COM_STMT_EXECUTE to the next. */
typedef struct {
    bool has_type, is_unsigned, is_streamed;
    uint8_t field;
    buf streamed; /* by COM_STMT_SEND_LONG_DATA */
} mysql_parameter;

/* Reads the values of COM_STMT_EXECUTE, from its map of NULLs on. A NULL leaves its entry of `types` alone.
 */
SMEW_CHECKED smew_status packet_read_values(packet_reader *in, mysql_parameter *parameters, size_t count,
                                            arena *a, smew_sql_value *values, dialect_type *types,
                                            smew_error *err);

#define PACKET_MALFORMED "malformed packet: "
#define packet_malformed(what, err) err_set(err, SMEW_INVALID, -1, PACKET_MALFORMED what)
bool packet_is_malformed(const smew_error *err);

/* ---- Writing ---- */

static inline void packet_put_integer(buf *out, uint64_t value, size_t width) {
    buf_write(out, &value, width); /* every machine that smew runs on is little-endian */
}

void packet_put_long_length(buf *out, uint64_t value);

static inline void packet_put_length(buf *out, uint64_t value) {
    if (value < 251)
        buf_put(out, (char)value);
    else
        packet_put_long_length(out, value);
}

static inline void packet_put_text(buf *out, str text) {
    packet_put_length(out, text.len);
    buf_append(out, text);
}

/* Leaves room for a header, and gives its offset. */
static inline size_t packet_begin(buf *out) {
    size_t start = out->len;
    packet_put_integer(out, 0, MYSQL_HEADER_BYTES);
    return start;
}

/* Frames what was appended since, in as many frames as it takes. */
void packet_end(buf *out, size_t start, uint8_t *sequence);
