/* scalars.c: an encoder reads the text that smew writes for a result, and no other spelling. */
#include "server/postgres/scalars.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdlib.h>

#include "base/codes.h"
#include "base/number.h"
#include "query/spell.h"

#define SECOND_MICROS INT64_C(1000000)

static str take_digits(str *text) {
    size_t count = 0;
    while (count < text->len && ascii_is_digit(text->ptr[count])) count++;
    *text = str_skip(*text, count);
    return (str){text->ptr - count, count};
}

/* It stops growing far above any value that fits. */
static int128 take_number(str *text) {
    int128 value = 0;
    for (str digits = take_digits(text); digits.len; digits = str_skip(digits, 1))
        if (value <= UINT64_MAX) value = value * 10 + (*digits.ptr - '0');
    return value;
}

static int take_sign(str *text) { return !pg_accept(text, STR("+")) && pg_accept(text, STR("-")) ? -1 : 1; }

static bool put_signed(buf *out, int128 value, size_t bytes) {
    int128 bound = (int128)1 << (8 * bytes - 1);
    pg_put_int(out, (uint64_t)value, bytes);
    return value >= -bound && value < bound;
}

/* ---- Text and bytes ---- */

static void decode_text(buf *out, const pg_base_type *type, pg_reader *r) {
    if (type->oid == PG_JSONB) r->is_broken |= pg_take_int(r, 1) != 1;
    buf_append(out, pg_take_bytes(r, r->rest.len));
}

static bool encode_text(buf *out, const pg_base_type *type, str text) {
    if (type->oid == PG_JSONB) buf_put(out, 1); /* its version */
    buf_append(out, text);
    return true;
}

static void decode_hex(buf *out, const pg_base_type *type, pg_reader *r) {
    bool is_uuid = type->oid == PG_UUID;
    str bytes = pg_take_bytes(r, is_uuid ? 16 : r->rest.len);
    if (!is_uuid) buf_append(out, STR("\\x"));
    for (size_t i = 0; i < bytes.len; i++) {
        if (is_uuid && i >= 4 && i <= 10 && i % 2 == 0) buf_put(out, '-');
        hex_put(out, (str){bytes.ptr + i, 1});
    }
}

static bool encode_hex(buf *out, const pg_base_type *type, str text) {
    if (type->oid == PG_BYTEA && !pg_accept(&text, STR("\\x"))) return false;
    for (; text.len >= 2; pg_accept(&text, STR("-"))) {
        int high = hex_value(text.ptr[0]), low = hex_value(text.ptr[1]);
        if (high < 0 || low < 0) return false;
        buf_put(out, (char)(high << 4 | low));
        text = str_skip(text, 2);
    }
    return !text.len;
}

/* ---- Numbers ---- */

static void decode_boolean(buf *out, const pg_base_type *type, pg_reader *r) {
    buf_put(out, pg_take_int(r, (size_t)type->length) ? 't' : 'f');
}

static bool encode_boolean(buf *out, const pg_base_type *type, str text) {
    pg_put_int(out, str_starts_with(text, STR("t")), (size_t)type->length);
    return text.len > 0;
}

static void decode_integer(buf *out, const pg_base_type *type, pg_reader *r) {
    size_t bytes = (size_t)type->length;
    int64_t value = type->oid == PG_OID ? (int64_t)pg_take_int(r, bytes) : pg_take_signed(r, bytes);
    if (buf_reserve(out, NUMBER_TEXT_MAX)) out->len += number_write_integer(out->ptr + out->len, value);
}

static bool encode_integer(buf *out, const pg_base_type *type, str text) {
    int sign = take_sign(&text);
    int128 value = sign * take_number(&text);
    if (type->oid == PG_OID && value > INT32_MAX) value -= (int128)UINT32_MAX + 1;
    return put_signed(out, value, (size_t)type->length) && !text.len;
}

typedef union {
    uint32_t bits32;
    uint64_t bits64;
    float single;
    double whole;
} float_bits;

static void decode_float(buf *out, const pg_base_type *type, pg_reader *r) {
    uint64_t bits = pg_take_int(r, (size_t)type->length);
    if (!buf_reserve(out, NUMBER_TEXT_MAX)) return;
    out->len += type->oid == PG_FLOAT4
                    ? number_write_float(out->ptr + out->len, (float_bits){.bits32 = (uint32_t)bits}.single)
                    : number_write_double(out->ptr + out->len, (float_bits){.bits64 = bits}.whole);
}

static bool encode_float(buf *out, const pg_base_type *type, str text) {
    char copy[NUMBER_TEXT_MAX + 1] = "", *end;
    if (!text.len || text.len >= sizeof copy) return false;
    memcpy(copy, text.ptr, text.len);
    uint64_t bits = type->oid == PG_FLOAT4 ? (float_bits){.single = strtof(copy, &end)}.bits32
                                           : (float_bits){.whole = strtod(copy, &end)}.bits64;
    pg_put_int(out, bits, (size_t)type->length);
    return !*end;
}

/*   count:2  weight:2  sign:2  places:2  digits:2 each, in base 10000; the first is worth 10000^weight */
enum { NUMERIC_NEGATIVE = 0x4000, MOST_NUMERIC_DIGITS = 1000 };

static const struct {
    uint16_t sign;
    const char *text;
} special_numerics[] = {{0xC000, "NaN"}, {0xD000, "Infinity"}, {0xF000, "-Infinity"}};

static void decode_numeric(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)type;
    int64_t count = (int64_t)pg_take_int(r, 2), weight = pg_take_signed(r, 2);
    uint64_t sign = pg_take_int(r, 2), places = pg_take_int(r, 2);
    pg_reader digits = {.rest = pg_take_bytes(r, 2 * (size_t)count)};
    for (size_t i = 0; i < COUNT_OF(special_numerics); i++)
        if (sign == special_numerics[i].sign) return buf_append(out, str_of(special_numerics[i].text));
    r->is_broken |= (sign && sign != NUMERIC_NEGATIVE) || 4 * weight > MOST_NUMERIC_DIGITS ||
                    places > MOST_NUMERIC_DIGITS;
    if (r->is_broken) return;
    if (sign) buf_put(out, '-');
    int64_t first = weight > 0 ? weight : 0;
    int64_t last = -(int64_t)(places + 3) / 4;
    for (int64_t at = first; at >= last; at--) {
        unsigned digit = at <= weight && digits.rest.len ? (unsigned)pg_take_int(&digits, 2) : 0;
        r->is_broken |= digit > 9999;
        buf_printf(out, "%s%0*u", at == -1 ? "." : "", at == first ? 1 : 4, digit);
    }
    if (!out->failed) out->len -= (4 - places % 4) % 4;
}

static bool encode_numeric(buf *out, const pg_base_type *type, str text) {
    (void)type;
    for (size_t i = 0; i < COUNT_OF(special_numerics); i++) {
        if (!str_equal(text, str_of(special_numerics[i].text))) continue;
        pg_put_int(out, (uint64_t)special_numerics[i].sign << 16, 8);
        return true;
    }
    bool is_negative = take_sign(&text) < 0;
    str whole = take_digits(&text), fraction = pg_accept(&text, STR(".")) ? take_digits(&text) : STR("");
    if (text.len || whole.len + fraction.len > (size_t)3 * MOST_NUMERIC_DIGITS) return false;
    uint16_t digits[MOST_NUMERIC_DIGITS] = {0};
    size_t padding = (4 - whole.len % 4) % 4, first = 0, end = 0;
    for (size_t i = 0; i < whole.len + fraction.len; i++) {
        static const int worth[] = {1000, 100, 10, 1};
        int digit = (i < whole.len ? whole.ptr[i] : fraction.ptr[i - whole.len]) - '0';
        digits[(i + padding) / 4] += (uint16_t)(digit * worth[(i + padding) % 4]);
        if (digit) end = (i + padding) / 4 + 1;
    }
    while (first < end && !digits[first]) first++;
    pg_put_int(out, end - first, 2);
    pg_put_int(out, end ? (whole.len + padding) / 4 - 1 - first : 0, 2);
    pg_put_int(out, is_negative && end ? NUMERIC_NEGATIVE : 0, 2);
    pg_put_int(out, fraction.len, 2);
    for (size_t i = first; i < end; i++) pg_put_int(out, digits[i], 2);
    return true;
}

/* ---- Times ---- */

/* H[:MM[:SS[.F]]], in microseconds. Digits past those are dropped. */
static int128 take_clock(str *text) {
    int128 seconds = take_number(text) * 3600;
    if (pg_accept(text, STR(":"))) seconds += take_number(text) * 60;
    if (pg_accept(text, STR(":"))) seconds += take_number(text);
    str fraction = pg_accept(text, STR(".")) ? take_digits(text) : STR("");
    for (size_t i = 0; i < 6; i++) seconds = seconds * 10 + (i < fraction.len ? fraction.ptr[i] - '0' : 0);
    return seconds;
}

static void put_clock(buf *out, uint64_t micros) {
    uint64_t seconds = micros / SECOND_MICROS;
    buf_printf(out, "%02" PRIu64 ":%02u:%02u.%06u", seconds / 3600, (unsigned)(seconds / 60 % 60),
               (unsigned)(seconds % 60), (unsigned)(micros % SECOND_MICROS));
}

static void decode_time(buf *out, const pg_base_type *type, pg_reader *r) {
    uint64_t micros = pg_take_int(r, (size_t)type->length);
    r->is_broken |= micros > PG_DAY_MICROS;
    put_clock(out, micros);
}

static bool encode_time(buf *out, const pg_base_type *type, str text) {
    return put_signed(out, take_clock(&text), (size_t)type->length) && !text.len;
}

static void decode_instant(buf *out, const pg_base_type *type, pg_reader *r) {
    bool is_date = type->oid == PG_DATE;
    int64_t value = pg_take_signed(r, (size_t)type->length), most = is_date ? INT32_MAX : INT64_MAX;
    int64_t epoch = is_date ? PG_EPOCH_DAYS : PG_EPOCH_DAYS * PG_DAY_MICROS;
    if (value == most || value == -most - 1)
        return buf_append(out, value > 0 ? STR("infinity") : STR("-infinity"));
    r->is_broken |= value >= most - epoch;
    if (r->is_broken) return;
    int64_t micros = value + epoch;
    if (is_date) return spell_date(out, &(query_values){.data = &(int32_t){(int32_t)micros}}, 0);
    duckdb_type id = type->oid == PG_TIMESTAMP ? DUCKDB_TYPE_TIMESTAMP : DUCKDB_TYPE_TIMESTAMP_TZ;
    spell_timestamp(out, &(query_values){.type = id, .data = &micros}, 0);
}

/* Days from 2000-01-01. The year starts in March here, so that a leap day is its last. */
static int128 count_days(int128 year, int128 month, int128 day) {
    enum { CYCLES = 20000, CYCLE_DAYS = 146097, DAYS_TO_2000 = 730425 }; /* cycles keep the year positive */
    year += CYCLES * 400 - (month <= 2);
    int128 of_year = (153 * (month > 2 ? month - 3 : month + 9) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + of_year - (int128)CYCLES * CYCLE_DAYS -
           DAYS_TO_2000;
}

static bool encode_instant(buf *out, const pg_base_type *type, str text) {
    size_t bytes = (size_t)type->length;
    int128 bound = (int128)1 << (8 * bytes - 1);
    if (str_equal(text, STR("infinity"))) return put_signed(out, bound - 1, bytes);
    if (str_equal(text, STR("-infinity"))) return put_signed(out, -bound, bytes);
    int128 year = take_number(&text), month = pg_accept(&text, STR("-")) ? take_number(&text) : 0;
    int128 day = pg_accept(&text, STR("-")) ? take_number(&text) : 0, micros = 0;
    bool is_bc = pg_accept(&text, STR(" (BC)"));
    if (type->oid != PG_DATE && pg_accept(&text, STR(" "))) {
        micros = take_clock(&text);
        int sign = take_sign(&text);
        micros -= sign * take_clock(&text);
    }
    is_bc |= pg_accept(&text, STR(" BC"));
    int128 days = count_days(is_bc ? 1 - year : year, month, day);
    return day && !text.len &&
           put_signed(out, type->oid == PG_DATE ? days : days * PG_DAY_MICROS + micros, bytes);
}

/*   microseconds:8  days:4  months:4 */
static void decode_interval(buf *out, const pg_base_type *type, pg_reader *r) {
    (void)type;
    int64_t micros = pg_take_signed(r, 8), days = pg_take_signed(r, 4), months = pg_take_signed(r, 4);
    buf_printf(out, "%" PRId64 " mons %" PRId64 " days %s", months, days, micros < 0 ? "-" : "");
    put_clock(out, micros < 0 ? -(uint64_t)micros : (uint64_t)micros);
}

static bool encode_interval(buf *out, const pg_base_type *type, str text) {
    (void)type;
    int128 micros = 0, days = 0, months = 0;
    for (bool more = true; more;) {
        str word = str_take_until(&text, ' ', &more);
        int sign = take_sign(&word);
        str unit = more ? str_take_until(&text, ' ', &more) : STR("");
        if (!unit.len)
            micros = sign * take_clock(&word);
        else if (*unit.ptr == 'd')
            days = sign * take_number(&word);
        else
            months += sign * take_number(&word) * (*unit.ptr == 'y' ? 12 : 1);
        if (word.len) return false;
    }
    return put_signed(out, micros, 8) && put_signed(out, days, 4) && put_signed(out, months, 4);
}

pg_codec pg_codec_of(const pg_base_type *type) {
    static const pg_codec codecs[] = {
        [DIALECT_BOOLEAN] = {decode_boolean, encode_boolean},
        [DIALECT_SMALLINT] = {decode_integer, encode_integer},
        [DIALECT_INTEGER] = {decode_integer, encode_integer},
        [DIALECT_BIGINT] = {decode_integer, encode_integer},
        [DIALECT_DECIMAL] = {decode_numeric, encode_numeric},
        [DIALECT_FLOAT] = {decode_float, encode_float},
        [DIALECT_DOUBLE] = {decode_float, encode_float},
        [DIALECT_TEXT] = {decode_text, encode_text},
        [DIALECT_BLOB] = {decode_hex, encode_hex},
        [DIALECT_DATE] = {decode_instant, encode_instant},
        [DIALECT_TIMESTAMP] = {decode_instant, encode_instant},
        [DIALECT_TIMESTAMPTZ] = {decode_instant, encode_instant},
        [DIALECT_TIME] = {decode_time, encode_time},
        [DIALECT_INTERVAL] = {decode_interval, encode_interval},
        [DIALECT_JSON] = {decode_text, encode_text},
        [DIALECT_UUID] = {decode_hex, encode_hex},
    };
    pg_codec special = pg_backend_codec_of(type);
    return special.encode ? special : codecs[type->kind];
}
