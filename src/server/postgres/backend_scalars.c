/* backend_scalars.c: the binary format of the types that only a backend's columns have. Their text comes from
 * a backend, or goes to one, which checks it. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/postgres/scalars.h"

enum { FAMILY_4 = 2, FAMILY_6 = 3, LONGEST_TEXT = 64 };
enum { RANGE_EMPTY = 1, RANGE_HAS_LOWER = 2, RANGE_HAS_UPPER = 4, RANGE_NO_LOWER = 8, RANGE_NO_UPPER = 16 };

static bool encode_as(buf *out, pg_oid oid, str text) {
    const pg_base_type *type = pg_type_with_oid(oid).base;
    return pg_codec_of(type).encode(out, type, text);
}

static void decode_as(buf *out, pg_oid oid, str bytes, pg_reader *whole) {
    const pg_base_type *type = pg_type_with_oid(oid).base;
    pg_reader part = {.rest = bytes};
    if (bytes.ptr) pg_codec_of(type).decode(out, type, &part);
    whole->is_broken |= !bytes.ptr || !pg_is_whole(&part);
}

static uint64_t take_digits(str *text) {
    uint64_t value = 0;
    for (; text->len && ascii_is_digit(*text->ptr); *text = str_skip(*text, 1))
        value = value * 10 + (uint64_t)(*text->ptr - '0');
    return value;
}

/*   family:1  bits:1  is_cidr:1  length:1  address */
static void decode_network(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)type;
    uint64_t family = pg_take_int(r, 1), bits = pg_take_int(r, 1);
    pg_take_int(r, 1);
    str address = pg_take_bytes(r, pg_take_int(r, 1));
    char text[INET6_ADDRSTRLEN];
    r->is_broken |=
        address.len != (family == FAMILY_4 ? 4 : 16) || (family != FAMILY_4 && family != FAMILY_6);
    if (!r->is_broken && inet_ntop(family == FAMILY_4 ? AF_INET : AF_INET6, address.ptr, text, sizeof text))
        buf_printf(out, "%s/%u", text, (unsigned)bits);
}

static bool encode_network(buf *out, const pg_base_type *type, str text) {
    bool has_bits;
    str host = str_take_until(&text, '/', &has_bits);
    char copy[LONGEST_TEXT], address[16];
    snprintf(copy, sizeof copy, "%.*s", STR_ARG(host));
    size_t length = strchr(copy, ':') ? 16 : 4;
    if (inet_pton(length == 4 ? AF_INET : AF_INET6, copy, address) != 1) return false;
    pg_put_int(out, length == 4 ? FAMILY_4 : FAMILY_6, 1);
    pg_put_int(out, has_bits ? take_digits(&text) : 8 * length, 1);
    pg_put_int(out, type->oid == PG_CIDR, 1);
    pg_put_int(out, length, 1);
    buf_write(out, address, length);
    return !text.len;
}

static void decode_mac(buf *out, const pg_base_type *type, pg_reader *r) {
    for (int i = 0; i < type->length; i++)
        buf_printf(out, "%s%02x", i ? ":" : "", (unsigned)pg_take_int(r, 1));
}

static bool encode_mac(buf *out, const pg_base_type *type, str text) {
    if (text.len != 3 * (size_t)type->length - 1) return false;
    for (size_t i = 0; i < text.len; i += 3)
        pg_put_int(out, strtoul((char[]){text.ptr[i], text.ptr[i + 1], '\0'}, NULL, 16), 1);
    return true;
}

/*   count:4  bits, from the highest of the first byte */
static void decode_bits(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)type;
    uint64_t count = pg_take_int(r, 4);
    str bytes = pg_take_bytes(r, (count + 7) / 8);
    for (size_t i = 0; i < count && !r->is_broken; i++)
        buf_put(out, (uint8_t)bytes.ptr[i / 8] & 0x80 >> i % 8 ? '1' : '0');
}

static bool encode_bits(buf *out, const pg_base_type *type, str text) {
    (void)type;
    pg_put_int(out, text.len, 4);
    for (size_t i = 0, byte = 0; i < text.len; i++) {
        byte |= (size_t)(text.ptr[i] == '1') << (7 - i % 8);
        if (i % 8 == 7 || i + 1 == text.len) pg_put_int(out, byte, 1), byte = 0;
    }
    return true;
}

/*   time:8  seconds west of UTC:4 */
static void decode_zoned_time(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)type;
    decode_as(out, PG_TIME, pg_take_bytes(r, 8), r);
    long west = (long)pg_take_signed(r, 4), seconds = labs(west);
    buf_printf(out, "%c%02ld:%02ld:%02ld", west > 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60,
               seconds % 60);
}

static bool encode_zoned_time(buf *out, const pg_base_type *type, str text) {
    (void)type;
    bool is_west = text.len && memchr(text.ptr, '-', text.len), has_offset;
    if (!encode_as(out, PG_TIME, str_take_until(&text, is_west ? '-' : '+', &has_offset))) return false;
    uint64_t seconds = 0;
    for (int part = 0; part < 3; part++, pg_accept(&text, STR(":")))
        seconds = seconds * 60 + take_digits(&text);
    pg_put_int(out, is_west ? seconds : -seconds, 4);
    return has_offset && !text.len;
}

static void decode_point(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)type;
    for (int i = 0; i < 2; i++) {
        buf_put(out, i ? ',' : '(');
        decode_as(out, PG_FLOAT8, pg_take_bytes(r, 8), r);
    }
    buf_put(out, ')');
}

static bool encode_point(buf *out, const pg_base_type *type, str text) {
    (void)type;
    bool found;
    return pg_accept(&text, STR("(")) && encode_as(out, PG_FLOAT8, str_take_until(&text, ',', &found)) &&
           encode_as(out, PG_FLOAT8, str_take_until(&text, ')', &found));
}

/* It counts the currency's smallest unit, which only the backend's locale knows. Its text has every digit. */
static void refuse_money(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)out, (void)type;
    r->is_broken = true;
}

static bool encode_money(buf *out, const pg_base_type *type, str text) {
    (void)type;
    uint64_t units = 0;
    bool is_negative = false;
    for (size_t i = 0; i < text.len; i++) {
        is_negative |= text.ptr[i] == '-' || text.ptr[i] == '(';
        if (ascii_is_digit(text.ptr[i])) units = units * 10 + (uint64_t)(text.ptr[i] - '0');
    }
    pg_put_int(out, is_negative ? -units : units, 8);
    return true;
}

static pg_oid bound_type(const pg_base_type *range) {
    switch (range->oid) {
    case PG_INT4RANGE: return PG_INT4;
    case PG_INT8RANGE: return PG_INT8;
    case PG_NUMRANGE: return PG_NUMERIC;
    case PG_DATERANGE: return PG_DATE;
    case PG_TSRANGE: return PG_TIMESTAMP;
    default: return PG_TIMESTAMPTZ;
    }
}

/*   flags:1  (length:4 value) for each bound that there is */
static void decode_range(buf *out, const pg_base_type *type, pg_reader *r) {
    uint64_t flags = pg_take_int(r, 1);
    if (flags & RANGE_EMPTY) return buf_append(out, STR("empty"));
    buf_put(out, flags & RANGE_HAS_LOWER ? '[' : '(');
    if (!(flags & RANGE_NO_LOWER)) decode_as(out, bound_type(type), pg_take_value(r), r);
    buf_put(out, ',');
    if (!(flags & RANGE_NO_UPPER)) decode_as(out, bound_type(type), pg_take_value(r), r);
    buf_put(out, flags & RANGE_HAS_UPPER ? ']' : ')');
}

static bool encode_bound(buf *out, const pg_base_type *type, str text) {
    if (!text.len) return true;
    if (text.len > 1 && *text.ptr == '"') text = (str){text.ptr + 1, text.len - 2};
    size_t start = pg_begin_value(out);
    bool is_valid = encode_as(out, bound_type(type), text);
    pg_end_value(out, start);
    return is_valid;
}

static bool encode_range(buf *out, const pg_base_type *type, str text) {
    if (str_equal(text, STR("empty"))) return pg_put_int(out, RANGE_EMPTY, 1), true;
    if (text.len < sizeof "(,)" - 1) return false;
    bool has_comma;
    str upper = {text.ptr + 1, text.len - 2}, lower = str_take_until(&upper, ',', &has_comma);
    pg_put_int(out,
               (*text.ptr == '[' ? RANGE_HAS_LOWER : 0) |
                   (text.ptr[text.len - 1] == ']' ? RANGE_HAS_UPPER : 0) | (lower.len ? 0 : RANGE_NO_LOWER) |
                   (upper.len ? 0 : RANGE_NO_UPPER),
               1);
    return has_comma && encode_bound(out, type, lower) && encode_bound(out, type, upper);
}

pg_codec pg_backend_codec_of(const pg_base_type *type) {
    switch (type->oid) {
    case PG_INET:
    case PG_CIDR: return (pg_codec){decode_network, encode_network};
    case PG_MACADDR:
    case PG_MACADDR8: return (pg_codec){decode_mac, encode_mac};
    case PG_BIT:
    case PG_VARBIT: return (pg_codec){decode_bits, encode_bits};
    case PG_TIMETZ: return (pg_codec){decode_zoned_time, encode_zoned_time};
    case PG_POINT: return (pg_codec){decode_point, encode_point};
    case PG_MONEY: return (pg_codec){refuse_money, encode_money};
    case PG_INT4RANGE:
    case PG_INT8RANGE:
    case PG_NUMRANGE:
    case PG_DATERANGE:
    case PG_TSRANGE:
    case PG_TSTZRANGE: return (pg_codec){decode_range, encode_range};
    default: return (pg_codec){0};
    }
}
