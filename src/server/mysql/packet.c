#include "server/mysql/packet.h"

#include <inttypes.h>
#include <math.h>

#include "shred/scan.h"

enum { LOGIN_FIXED_BYTES = 32, MOST_DECIMAL_DIGITS = 38 };

bool packet_is_malformed(const smew_error *err) {
    return str_starts_with(str_of(err->message), STR(PACKET_MALFORMED));
}

size_t packet_integer_width(mysql_field field) {
    switch (field) {
    case FIELD_TINY: return 1;
    case FIELD_SHORT:
    case FIELD_YEAR: return 2;
    case FIELD_INT24:
    case FIELD_LONG: return 4;
    case FIELD_LONGLONG: return 8;
    default: return 0;
    }
}

str packet_take(packet_reader *in, uint64_t count) {
    in->is_short |= count > in->rest.len;
    if (in->is_short || !count) return STR("");
    str taken = {in->rest.ptr, count};
    in->rest = str_skip(in->rest, count);
    return taken;
}

uint64_t packet_take_integer(packet_reader *in, size_t width) {
    uint64_t value = 0;
    str bytes = packet_take(in, width);
    memcpy(&value, bytes.ptr, bytes.len);
    return value;
}

str packet_take_terminated(packet_reader *in) {
    bool found;
    return in->rest.len ? str_take_until(&in->rest, '\0', &found) : STR("");
}

static str take_text(packet_reader *in) {
    uint64_t first = packet_take_integer(in, 1);
    in->is_short |= first == 251 || first == 255;
    return packet_take(in, first < 251 ? first : packet_take_integer(in, first == 254 ? 8 : first - 250));
}

/* ---- Logins ---- */

smew_status packet_read_login(str payload, mysql_login *out, smew_error *err) {
    packet_reader in = {.rest = payload};
    uint32_t can = (uint32_t)packet_take_integer(&in, sizeof can);
    packet_take(&in, LOGIN_FIXED_BYTES - sizeof can);
    *out = (mysql_login){can, !in.rest.len && can & CAN_TLS, STR(""), STR(""), STR(""), STR("")};
    if (in.is_short || !(can & CAN_PROTOCOL_41) || !(can & CAN_SECURE_LOGIN))
        return packet_malformed("this is no login of MySQL's protocol 4.1", err);
    if (out->asks_for_tls) return SMEW_OK;
    out->user = packet_take_terminated(&in);
    out->response = can & CAN_LONG_RESPONSE ? take_text(&in) : packet_take(&in, packet_take_integer(&in, 1));
    if (can & CAN_NAME_DATABASE) out->database = packet_take_terminated(&in);
    if (can & CAN_NAME_PLUGIN) out->plugin = packet_take_terminated(&in);
    return in.is_short ? packet_malformed("the login ends too soon", err) : SMEW_OK;
}

smew_status packet_read_new_user(str body, uint32_t capabilities, mysql_login *out, smew_error *err) {
    packet_reader in = {.rest = body};
    *out = (mysql_login){capabilities, .plugin = STR("")};
    out->user = packet_take_terminated(&in);
    out->response = packet_take(&in, packet_take_integer(&in, 1));
    out->database = packet_take_terminated(&in);
    if (in.rest.len) packet_take(&in, 2); /* the collation */
    if (capabilities & CAN_NAME_PLUGIN) out->plugin = packet_take_terminated(&in);
    return in.is_short ? packet_malformed("the login ends too soon", err) : SMEW_OK;
}

/* ---- Parameters ---- */

typedef struct {
    smew_sql_value value;
    dialect_type type;
} typed_value;

static typed_value as_text(smew_sql_value_type type, dialect_kind kind, str text) {
    return (typed_value){{type, .text = text.ptr, .length = text.len}, {.kind = kind}};
}

static typed_value read_integer(packet_reader *in, const mysql_parameter *p, arena *a) {
    size_t width = packet_integer_width(p->field), unused = 64 - 8 * width;
    uint64_t bits = packet_take_integer(in, width);
    if (p->is_unsigned && bits > INT64_MAX) {
        buf digits = {0};
        buf_printf(&digits, "%" PRIu64, bits);
        typed_value large = as_text(SMEW_SQL_VALUE_DECIMAL, DIALECT_BIGINT, buf_keep(&digits, a));
        large.type.is_unsigned = true;
        return large;
    }
    int64_t value = p->is_unsigned ? (int64_t)bits : (int64_t)(bits << unused) >> unused;
    return (typed_value){{SMEW_SQL_VALUE_INTEGER, .integer = value}, {.kind = DIALECT_BIGINT}};
}

static typed_value read_real(packet_reader *in, bool is_single) {
    uint64_t bits = packet_take_integer(in, is_single ? sizeof(float) : sizeof(double));
    float single;
    double value;
    memcpy(&single, &bits, sizeof single);
    memcpy(&value, &bits, sizeof value);
    return (typed_value){{SMEW_SQL_VALUE_DOUBLE, .real = is_single ? single : value},
                         {.kind = DIALECT_DOUBLE}};
}

/* A member that the value leaves out is 0. */
static unsigned take_member(packet_reader *in, size_t width) {
    return in->rest.len ? (unsigned)packet_take_integer(in, width) : 0;
}

static typed_value read_moment(packet_reader *outer, mysql_field field, arena *a) {
    packet_reader in = {.rest = take_text(outer)};
    buf text = {0};
    uint64_t hours = 0;
    if (field == FIELD_TIME) {
        if (take_member(&in, 1)) buf_put(&text, '-');
        hours = (uint64_t)take_member(&in, 4) * 24;
    } else {
        unsigned year = take_member(&in, 2), month = take_member(&in, 1), day = take_member(&in, 1);
        buf_printf(&text, "%04u-%02u-%02u%s", year, month, day, field == FIELD_DATE ? "" : " ");
    }
    hours += take_member(&in, 1);
    unsigned minutes = take_member(&in, 1), seconds = take_member(&in, 1), micros = take_member(&in, 4);
    if (field != FIELD_DATE) buf_printf(&text, "%02" PRIu64 ":%02u:%02u", hours, minutes, seconds);
    if (field != FIELD_DATE && micros) buf_printf(&text, ".%06u", micros);
    outer->is_short |= in.is_short || micros > 999999;
    typed_value found = field == FIELD_TIME ? as_text(SMEW_SQL_VALUE_STRING, DIALECT_TIME, buf_keep(&text, a))
                                            : as_text(SMEW_SQL_VALUE_DATETIME,
                                                      field == FIELD_DATE ? DIALECT_DATE : DIALECT_TIMESTAMP,
                                                      buf_keep(&text, a));
    found.type.scale = micros && field != FIELD_DATE ? 6 : 0;
    return found;
}

/* One that DuckDB's decimals cannot hold, or that has an exponent, stays text. */
static typed_value read_decimal(str text) {
    typed_value found = as_text(SMEW_SQL_VALUE_DECIMAL, DIALECT_DECIMAL, text);
    size_t digits = 0, places = 0, points = 0, sign = text.len && *text.ptr == '-';
    for (size_t i = sign; i < text.len; i++) {
        points += text.ptr[i] == '.';
        digits += ascii_is_digit(text.ptr[i]);
        places += points && ascii_is_digit(text.ptr[i]);
    }
    if (!digits || digits > MOST_DECIMAL_DIGITS || points > 1 || sign + digits + points != text.len)
        return as_text(SMEW_SQL_VALUE_STRING, DIALECT_TEXT, text);
    found.type.precision = (uint8_t)digits;
    found.type.scale = (int8_t)places;
    return found;
}

/* Drivers send bytes as strings too. */
static typed_value read_bytes(str bytes, mysql_field field) {
    bool is_blob = field == FIELD_BIT || field == FIELD_GEOMETRY ||
                   (field >= FIELD_TINY_BLOB && field <= FIELD_BLOB) || !scan_best()->is_utf8(bytes);
    if (!is_blob && (field == FIELD_DECIMAL || field == FIELD_NEWDECIMAL)) return read_decimal(bytes);
    return is_blob ? as_text(SMEW_SQL_VALUE_BLOB, DIALECT_BLOB, bytes)
                   : as_text(SMEW_SQL_VALUE_STRING, DIALECT_TEXT, bytes);
}

static typed_value read_value(packet_reader *in, const mysql_parameter *p, arena *a) {
    if (p->is_streamed) return read_bytes(buf_str(&p->streamed), p->field);
    if (packet_integer_width(p->field)) return read_integer(in, p, a);
    switch (p->field) {
    case FIELD_NULL: return (typed_value){0};
    case FIELD_FLOAT:
    case FIELD_DOUBLE: return read_real(in, p->field == FIELD_FLOAT);
    case FIELD_TIMESTAMP:
    case FIELD_DATE:
    case FIELD_TIME:
    case FIELD_DATETIME: return read_moment(in, p->field, a);
    default: return read_bytes(take_text(in), p->field);
    }
}

smew_status packet_read_values(packet_reader *in, mysql_parameter *parameters, size_t count, arena *a,
                               smew_sql_value *values, dialect_type *types, smew_error *err) {
    if (!count) return SMEW_OK;
    str nulls = packet_take(in, (count + 7) / 8);
    str fresh = packet_take_integer(in, 1) ? packet_take(in, 2 * count) : STR("");
    bool are_finite = true;
    for (size_t i = 0; i < count && !in->is_short; i++) {
        mysql_parameter *p = &parameters[i];
        if (fresh.len) {
            p->has_type = true;
            p->field = (uint8_t)fresh.ptr[2 * i];
            p->is_unsigned = fresh.ptr[2 * i + 1] & 0x80;
        }
        bool is_null = !p->is_streamed && (uint8_t)nulls.ptr[i / 8] >> i % 8 & 1;
        if (!is_null && !p->has_type) return packet_malformed("a parameter has no type", err);
        typed_value found = is_null ? (typed_value){0} : read_value(in, p, a);
        values[i] = found.value;
        if (found.type.kind) types[i] = found.type;
        are_finite &= isfinite(found.value.real) != 0;
    }
    if (in->is_short) return packet_malformed("the parameters do not match their types", err);
    if (!are_finite)
        return err_set(err, SMEW_INVALID, -1, "Out of Range Error: MySQL has no infinity and no NaN");
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

/* ---- Writing ---- */

void packet_put_long_length(buf *out, uint64_t value) {
    size_t width = value <= UINT16_MAX ? 2 : value <= MYSQL_FRAME_BYTES ? 3 : 8;
    buf_put(out, (char)(width == 8 ? 254 : 250 + width));
    packet_put_integer(out, value, width);
}

void packet_end(buf *out, size_t start, uint8_t *sequence) {
    if (out->failed) return;
    size_t length = out->len - start - MYSQL_HEADER_BYTES, last = length / MYSQL_FRAME_BYTES;
    if (last && !buf_reserve(out, last * MYSQL_HEADER_BYTES)) return;
    for (size_t i = last + 1; i--;) { /* from the end, so that no header overwrites what is yet to move */
        char *header = out->ptr + start + i * (MYSQL_FRAME_BYTES + MYSQL_HEADER_BYTES);
        uint32_t size = i == last ? (uint32_t)(length % MYSQL_FRAME_BYTES) : MYSQL_FRAME_BYTES;
        if (i)
            memmove(header + MYSQL_HEADER_BYTES,
                    out->ptr + start + MYSQL_HEADER_BYTES + i * MYSQL_FRAME_BYTES, size);
        uint32_t word = size | (uint32_t)(uint8_t)(*sequence + i) << 24;
        memcpy(header, &word, sizeof word);
    }
    out->len += last * MYSQL_HEADER_BYTES;
    *sequence = (uint8_t)(*sequence + last + 1);
}
