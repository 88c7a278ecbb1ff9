#include "shred/instant.h"

#include "base/hash.h"

typedef enum { ZONE_NONE, ZONE_Z, ZONE_HH, ZONE_HHMM, ZONE_HH_MM } zone_form;
enum { SPACE_BIT = 1, DIGITS_SHIFT = 1, ZONE_SHIFT = 5, MINUS_BIT = 1 << 8, MINUTES_SHIFT = 9 };
enum { DAYS_PER_ERA = 146097 }; /* of 400 years */

static const uint32_t nanos_per_digit[10] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                             10000,      1000,      100,      10,      1};

/* Reads "dd?dd?dd" into three numbers at once. False unless those are digits around two separators. */
static inline bool read_three_pairs(const char *p, char separator, unsigned *a, unsigned *b, unsigned *c) {
    uint64_t marks = UINT64_C(0x0000010000010000);
    uint64_t digits = load_u64(p) ^ (UINT64_C(0x3030003030003030) | marks * (uint8_t)separator);
    uint64_t over_nine = (digits | (digits + UINT64_C(0x0606060606060606))) & UINT64_C(0xf0f0f0f0f0f0f0f0);
    uint64_t pairs = digits * 10 + (digits >> 8);
    *a = pairs & 0xff, *b = pairs >> 24 & 0xff, *c = pairs >> 48 & 0xff;
    return !(over_nine | (digits & marks * 0xff));
}

/* 100 or more if these are not two digits. */
static inline unsigned read_pair(const char *p) {
    return ascii_is_digit(p[0]) && ascii_is_digit(p[1]) ? (unsigned)(p[0] - '0') * 10 + (unsigned)(p[1] - '0')
                                                        : 100;
}

static inline bool read_date(const char *p, int64_t *days) {
    unsigned century = read_pair(p), year, month, day;
    return read_three_pairs(p + 2, '-', &year, &month, &day) && century <= 99 &&
           instant_days(century * 100 + year, month, day, days);
}

static int64_t offset_seconds(uint32_t spelling) {
    int64_t seconds = (int64_t)(spelling >> MINUTES_SHIFT & 0x7ff) * 60;
    return spelling & MINUS_BIT ? -seconds : seconds;
}

static bool read_offset(str zone, uint32_t *spelling) {
    zone_form form = zone.len == 3 ? ZONE_HH : zone.len == 5 ? ZONE_HHMM : ZONE_HH_MM;
    if (form == ZONE_HH_MM && (zone.len != 6 || zone.ptr[3] != ':')) return false;
    unsigned hours = read_pair(zone.ptr + 1),
             minutes = form == ZONE_HH ? 0 : read_pair(zone.ptr + zone.len - 2);
    if ((zone.ptr[0] != '+' && zone.ptr[0] != '-') || hours > 23 || minutes > 59) return false;
    *spelling |=
        form << ZONE_SHIFT | (zone.ptr[0] == '-' ? MINUS_BIT : 0) | (hours * 60 + minutes) << MINUTES_SHIFT;
    return true;
}

bool instant_read(str text, shred_value *out) {
    int64_t days;
    if ((text.len != 10 && text.len < 19) || !read_date(text.ptr, &days)) return false;
    if (text.len == 10) {
        *out = (shred_value){.integer = days, .kind = KIND_DATE};
        return true;
    }
    unsigned hour, minute, second;
    if ((text.ptr[10] != 'T' && text.ptr[10] != ' ') ||
        !read_three_pairs(text.ptr + 11, ':', &hour, &minute, &second) || hour > 23 || minute > 59 ||
        second > 59)
        return false;

    const char *p = text.ptr + 19, *end = text.ptr + text.len;
    uint32_t spelling = text.ptr[10] == ' ' ? SPACE_BIT : 0, nanos = 0;
    if (p < end && *p == '.') {
        uint32_t digits = 0;
        for (p++; p < end && digits < 9 && ascii_is_digit(*p); p++, digits++)
            nanos = nanos * 10 + (uint32_t)(*p - '0');
        if (digits == 0) return false;
        nanos *= nanos_per_digit[digits];
        spelling |= digits << DIGITS_SHIFT | nanos % 1000 << INSTANT_NANOS_SHIFT;
    }
    if (end - p == 1 && *p == 'Z')
        spelling |= ZONE_Z << ZONE_SHIFT;
    else if (p < end && !read_offset(str_between(p, end), &spelling))
        return false;

    int64_t seconds = days * 86400 + hour * 3600 + minute * 60 + second - offset_seconds(spelling);
    int64_t micros = seconds * 1000000 + nanos / 1000;
    bool needs_nanos = spelling >> INSTANT_NANOS_SHIFT;
    if (needs_nanos && !instant_fits_ns(micros)) return false;
    *out = (shred_value){
        .integer = micros, .size = spelling, .kind = needs_nanos ? KIND_TIMESTAMP_NS : KIND_TIMESTAMP};
    return true;
}

/* Writes a separator, unless it is NUL, and then a number of a fixed width. */
static char *write_part(char *out, char separator, uint64_t value, unsigned width) {
    if (separator) *out++ = separator;
    for (unsigned i = width; i-- > 0; value /= 10) out[i] = (char)('0' + value % 10);
    return out + width;
}

static char *write_date(char *out, uint64_t days_from_year_0) {
    uint64_t of_era = days_from_year_0 % DAYS_PER_ERA;
    uint64_t year = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    uint64_t of_year = of_era - (365 * year + year / 4 - year / 100);
    uint64_t from_march = (5 * of_year + 2) / 153;
    out = write_part(out, 0, year + days_from_year_0 / DAYS_PER_ERA * 400 + (from_march >= 10), 4);
    out = write_part(out, '-', from_march < 10 ? from_march + 3 : from_march - 9, 2);
    return write_part(out, '-', of_year - (153 * from_march + 2) / 5 + 1, 2);
}

size_t instant_write(char *out, const shred_value *time) {
    if (time->kind == KIND_DATE)
        return (size_t)(write_date(out, (uint64_t)(time->integer + DAYS_TO_1970)) - out);
    uint32_t spelling = time->size, digits = spelling >> DIGITS_SHIFT & 15,
             minutes = spelling >> MINUTES_SHIFT & 0x7ff;
    zone_form zone = spelling >> ZONE_SHIFT & 7;
    uint64_t local = (uint64_t)(time->integer + offset_seconds(spelling) * 1000000 +
                                DAYS_TO_1970 * INSTANT_MICROS_PER_DAY);
    uint64_t seconds = local / 1000000, nanos = local % 1000000 * 1000 + (uint64_t)instant_nanos(time);

    char *p = write_date(out, seconds / 86400);
    p = write_part(p, spelling & SPACE_BIT ? ' ' : 'T', seconds / 3600 % 24, 2);
    p = write_part(p, ':', seconds / 60 % 60, 2);
    p = write_part(p, ':', seconds % 60, 2);
    if (digits) p = write_part(p, '.', nanos / nanos_per_digit[digits], digits);
    if (zone == ZONE_Z) *p++ = 'Z';
    if (zone >= ZONE_HH) p = write_part(p, spelling & MINUS_BIT ? '-' : '+', minutes / 60, 2);
    if (zone >= ZONE_HHMM) p = write_part(p, zone == ZONE_HH_MM ? ':' : 0, minutes % 60, 2);
    return (size_t)(p - out);
}

shred_value instant_in_utc(int64_t micros, uint32_t nanos) {
    uint32_t spelling = 9 << DIGITS_SHIFT | ZONE_Z << ZONE_SHIFT | nanos << INSTANT_NANOS_SHIFT;
    return (shred_value){.integer = micros, .size = spelling, .kind = KIND_TIMESTAMP_NS};
}
