/* numeral.h: JSON numbers. The text must be followed by a byte that cannot continue a number. */
#pragma once
#include "base/number.h"
#include "shred/value.h"

/* Reads any number at p, NaN and the infinities included, and returns its end, or NULL if none is there. */
const char *numeral_read_any(const char *p, shred_value *out);

/* The same, with short integers and decimals done in line. */
static inline const char *numeral_read(const char *start, shred_value *out) {
    static const double powers[16] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool negative = *start == '-';
    const char *first = start + negative, *p = first;
    uint64_t digits = 0;
    for (unsigned digit; (digit = (uint8_t)*p - (unsigned)'0') < 10; p++) digits = digits * 10 + digit;
    size_t count = (size_t)(p - first);
    if (count - 1 >= 18 || (count > 1 && *first == '0')) return numeral_read_any(start, out);
    if (*p != '.') {
        if ((*p | 0x20) == 'e') return numeral_read_any(start, out);
        *out = (shred_value){.integer = negative ? -(int64_t)digits : (int64_t)digits, .kind = KIND_INTEGER};
        return p;
    }
    const char *fraction = ++p;
    for (unsigned digit; (digit = (uint8_t)*p - (unsigned)'0') < 10; p++) digits = digits * 10 + digit;
    size_t places = (size_t)(p - fraction);
    if (places == 0 || count + places > 15 || (*p | 0x20) == 'e') return numeral_read_any(start, out);
    double value = (double)(int64_t)digits / powers[places]; /* both exact, so it rounds once */
    *out = (shred_value){.real = negative ? -value : value, .kind = KIND_DOUBLE};
    return p;
}

/* The double nearest to a finite literal that numeral_read accepted. */
double numeral_nearest_double(str literal);

/* The literal's exact value times 10^scale, if that is an integer of at most 38 digits. */
bool numeral_exact_integer(str literal, int scale, int128 *out);

/* Appends one spelling for all literals of the same exact value: 1.50 and 0.15e1 give 1.5. */
void numeral_put_canonical(buf *out, str literal);
