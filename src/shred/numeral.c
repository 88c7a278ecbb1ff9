#include "shred/numeral.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DOUBLE_DIGITS = 17,
    DECIMAL_DIGITS = 38,
    DECIDING_DIGITS = 770,  /* past these, only whether any digit is left can change the rounding */
    LARGEST_EXACT_FIVE = 27 /* 5^27 is the last power of five within 64 bits */
};

/* A literal as ±digits × 10^exponent, with no zero at either end of the digits. */
typedef struct {
    bool negative, is_integer; /* is_integer: written with no fraction and no exponent */
    const char *first;         /* the digits, which the point may interrupt */
    int64_t count, exponent;
    const char *end;
} decimal;

static const char *skip_digits(const char *p) {
    while (ascii_is_digit(*p)) p++;
    return p;
}

static bool split(const char *p, decimal *d) {
    *d = (decimal){.negative = *p == '-'};
    const char *first = p + d->negative, *point = skip_digits(first), *last = point;
    if (point == first || (*first == '0' && point > first + 1)) return false;
    if (*point == '.' && (last = skip_digits(point + 1)) == point + 1) return false;
    d->end = last;
    if ((*last | 0x20) == 'e') {
        const char *digits = last + 1 + (last[1] == '+' || last[1] == '-');
        if ((d->end = skip_digits(digits)) == digits) return false;
        for (p = digits; p < d->end && d->exponent < INT32_MAX; p++)
            d->exponent = d->exponent * 10 + (*p - '0');
        if (last[1] == '-') d->exponent = -d->exponent;
    }
    d->is_integer = d->end == point;
    while (first < last && (*first == '0' || *first == '.')) first++;
    while (last > first && (last[-1] == '0' || last[-1] == '.')) last--;
    d->first = first;
    d->count = last - first - (first < point && point < last);
    d->exponent = d->count ? d->exponent + (point - last) + (point < last) : 0;
    return true;
}

static uint128 digits_of(const decimal *d) {
    uint128 value = 0;
    const char *p = d->first;
    for (int64_t i = 0; i < d->count; i++) {
        p += *p == '.';
        value = value * 10 + (unsigned)(*p++ - '0');
    }
    return value;
}

/* 10^e is 5^e × 2^e. The power of five is applied exactly in 128 bits, the conversion to double is the
 * only rounding, and the power of two is free. */
static double scale_exactly(uint64_t digits, int exponent) {
    uint64_t five = 1, square = 5;
    for (int rest = abs(exponent); rest; rest >>= 1, square *= square) five *= rest & 1 ? square : 1;
    if (exponent >= 0) return ldexp((double)((uint128)digits * five), exponent);
    int shift = __builtin_clzll(digits) + 62 - __builtin_clzll(five); /* leaves 62 or 63 bits of quotient */
    uint128 scaled = (uint128)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / five);
    bool inexact = (uint128)quotient * five != scaled;
    return ldexp((double)(int64_t)(quotient | inexact), exponent - shift);
}

/* Gives strtod no decimal point, so that the locale cannot matter. */
static double scale_with_libc(const decimal *d) {
    char text[DECIDING_DIGITS + 32];
    int64_t kept = d->count < DECIDING_DIGITS ? d->count : DECIDING_DIGITS;
    const char *p = d->first;
    for (int64_t i = 0; i < kept; i++) {
        p += *p == '.';
        text[i] = *p++;
    }
    if (kept < d->count) text[kept++] = '1';
    snprintf(text + kept, 30, "e%lld", (long long)(d->exponent + d->count - kept));
    return strtod(text, NULL);
}

static double nearest(const decimal *d) {
    bool is_small = d->count <= 19 && llabs(d->exponent) <= LARGEST_EXACT_FIVE;
    uint64_t digits = is_small ? (uint64_t)digits_of(d) : 1;
    double value = !digits ? 0 : is_small ? scale_exactly(digits, (int)d->exponent) : scale_with_libc(d);
    return d->negative ? -value : value;
}

static bool exact_integer(const decimal *d, int128 *out) {
    if (d->exponent < 0 || d->count + d->exponent > DECIMAL_DIGITS) return false;
    int128 value = (int128)digits_of(d);
    for (int64_t i = 0; i < d->exponent; i++) value *= 10;
    *out = d->negative ? -value : value;
    return true;
}

static const char *read_name(const char *p, shred_value *out) {
    static const struct {
        const char *name;
        double value;
    } names[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t len = strlen(names[i].name);
        if (strncmp(p, names[i].name, len) != 0) continue;
        *out = (shred_value){.real = names[i].value, .kind = KIND_DOUBLE};
        return p + len;
    }
    return NULL;
}

const char *numeral_read_any(const char *p, shred_value *out) {
    decimal d;
    if (!split(p, &d)) return read_name(p, out);
    *out = shred_text_value(KIND_LONG_NUMBER, str_between(p, d.end));
    if (d.is_integer) {
        int128 integer;
        if (!exact_integer(&d, &integer)) return d.end;
        if (integer >= INT64_MIN && integer <= INT64_MAX)
            *out = (shred_value){.integer = (int64_t)integer, .kind = KIND_INTEGER};
        else
            out->kind = KIND_DECIMAL;
        return d.end;
    }
    double real = nearest(&d);
    if (isinf(real)) return d.end;
    if (d.count > DOUBLE_DIGITS || (d.count && real == 0))
        out->kind = KIND_LONG_DOUBLE;
    else
        *out = (shred_value){.real = real, .kind = KIND_DOUBLE};
    return d.end;
}

double numeral_nearest_double(str literal) {
    decimal d;
    return split(literal.ptr, &d) ? nearest(&d) : NAN;
}

bool numeral_exact_integer(str literal, int scale, int128 *out) {
    decimal d;
    if (!split(literal.ptr, &d)) return false;
    d.exponent += scale;
    return exact_integer(&d, out);
}

void numeral_put_canonical(buf *out, str literal) {
    decimal d;
    if (!split(literal.ptr, &d)) {
        buf_append(out, literal); /* NaN or an infinity */
        return;
    }
    /* DuckDB refuses 1999e-2 as a DECIMAL(4,2), so any number that a DECIMAL may hold has no exponent. */
    bool is_plain = llabs(d.exponent) <= DECIMAL_DIGITS;
    int64_t point = is_plain ? d.count + d.exponent : 1;
    if (d.count && d.negative) buf_put(out, '-');
    for (int64_t i = point > 0 ? 0 : point - 1; i < d.count || i < point; i++) {
        if (i == point) buf_put(out, '.');
        bool is_digit = i >= 0 && i < d.count;
        d.first += is_digit && *d.first == '.';
        buf_put(out, is_digit ? *d.first++ : '0');
    }
    if (!is_plain) buf_printf(out, "e%lld", (long long)(d.exponent + d.count - 1));
}
