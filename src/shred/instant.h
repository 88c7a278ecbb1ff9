/* instant.h: strings that are dates and times.
 *
 * A string may still end in a text column, where it must stand as written. So a time keeps its spelling:
 *
 *   bit  0      a space, not T, before the clock
 *        1-4    digits in the fraction
 *        5-7    the zone's form: none, Z, ±HH, ±HHMM or ±HH:MM
 *        8      the zone's sign is minus
 *        9-19   the zone's minutes
 *        20-29  nanoseconds past the microsecond
 */
#pragma once
#include "shred/value.h"

enum { INSTANT_TEXT_MAX = 35, INSTANT_NANOS_SHIFT = 20 };

enum { DAYS_TO_1970 = 719468 }; /* from March of the year 0 */

#define INSTANT_MICROS_PER_DAY INT64_C(86400000000)

/* A day before the year 1, which an offset can reach. */
#define INSTANT_FIRST (-719163 * INSTANT_MICROS_PER_DAY)

/* The microseconds that a TIMESTAMP_NS can hold with any nanoseconds: 1677-09-22 to 2262-04-11. */
#define INSTANT_NS_FIRST (-106751 * INSTANT_MICROS_PER_DAY)
#define INSTANT_NS_LAST (INT64_MAX / 1000 - 1)

static inline bool instant_fits_ns(int64_t micros) {
    return micros >= INSTANT_NS_FIRST && micros <= INSTANT_NS_LAST;
}
static inline int64_t instant_nanos(const shred_value *time) { return time->size >> INSTANT_NANOS_SHIFT; }

/* Days since 1970. False if there is no such date. */
static inline bool instant_days(unsigned year, unsigned month, unsigned day, int64_t *days) {
    static const uint8_t month_days[13] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (year == 0 || month > 12 || day == 0) return false;
    if (day > month_days[month] &&
        !(month == 2 && day == 29 && year % 4 == 0 && (year % 100 || year % 400 == 0)))
        return false;
    year -= month <= 2;
    unsigned day_of_year = (153 * (month > 2 ? month - 3 : month + 9) + 2) / 5 + day - 1;
    *days = (int64_t)(year * 365 + year / 4 - year / 100 + year / 400 + day_of_year) - DAYS_TO_1970;
    return true;
}

/* A cheap test that most other strings fail. */
static inline bool instant_is_likely(str text) {
    return text.len - 10 <= INSTANT_TEXT_MAX - 10 && text.ptr[4] == '-' && text.ptr[7] == '-';
}

/* Sets *out to a KIND_DATE, KIND_TIMESTAMP or KIND_TIMESTAMP_NS. Leaves it alone and returns false if
 * the text is no real date or time, or no type holds it. */
bool instant_read(str text, shred_value *out);

/* Gives back the text that instant_read took. */
size_t instant_write(char *out, const shred_value *time);

/* A time spelt in UTC with all nine digits. */
shred_value instant_in_utc(int64_t micros, uint32_t nanos);
