#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_digits(uint64_t value) {
    size_t count = 1;
    for (; value >= 10000; value /= 10000) count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* Exactly `count` digits, with zeros before a value that has fewer. */
static size_t write_padded(char *out, uint64_t value, size_t count) {
    char *p = out + count;
    for (; p - out >= 2; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--p = (char)('0' + pair % 10);
        *--p = (char)('0' + pair / 10);
    }
    if (p > out) *out = (char)('0' + value);
    return count;
}

static size_t write_digits(char *out, uint64_t value) {
    return write_padded(out, value, count_digits(value));
}

size_t number_write_integer(char *out, int128 value) {
    const uint64_t ten_to_19 = 10000000000000000000U;
    uint128 magnitude = value < 0 ? -(uint128)value : (uint128)value;
    size_t len = value < 0;
    *out = '-';
    if (magnitude <= UINT64_MAX) return len + write_digits(out + len, (uint64_t)magnitude);
    len += write_digits(out + len, (uint64_t)(magnitude / ten_to_19));
    return len + write_padded(out + len, (uint64_t)(magnitude % ten_to_19), 19);
}

typedef struct {
    uint64_t digits;
    int exponent; /* the value is digits * 10^exponent */
} decimal;

/* The shortest decimal for a positive value with `precision` bits, by exact 128-bit arithmetic, which
 * reaches from about 1e-15 to where the values are all integers. Everything that reads back as the value
 * lies between the midpoints to its neighbours. Scaled by the power of ten that makes that interval from
 * 1 to 10 wide, it holds at most one multiple of ten, which is then shortest; else the nearest integer is. */
static bool shortest_by_scaling(double value, int precision, decimal *out) {
    int binary_exponent;
    uint64_t significand = (uint64_t)(frexp(value, &binary_exponent) * (double)(1ULL << precision));
    int fraction_bits = precision - binary_exponent;
    if (fraction_bits < 0 || fraction_bits > 102) return false;
    int places = fraction_bits ? (fraction_bits * 30103) / 100000 + 1 : 0; /* times log10(2), rounded up */
    uint128 five_power = 1;
    for (uint128 square = 5, rest = (uint128)places; rest; rest >>= 1, square *= square)
        if (rest & 1) five_power *= square;

    /* In quarters of the gap above. At a power of two the gap below is half as wide. A midpoint itself
     * reads back as the even neighbour. */
    int shift = fraction_bits - places + 2;
    uint128 middle = five_power * 4 * significand, unit = (uint128)1 << shift, odd = significand & 1;
    uint128 below = significand == 1ULL << (precision - 1) ? five_power : 2 * five_power;
    uint64_t low = (uint64_t)((middle - below + odd + unit - 1) >> shift);
    uint64_t high = (uint64_t)((middle + 2 * five_power - odd) >> shift);
    uint64_t nearest = (uint64_t)((middle + unit / 2 - 1 + (middle >> shift & 1)) >> shift);
    *out = (decimal){high - high % 10 >= low ? high - high % 10 : nearest < low ? low : nearest, -places};
    return low <= high;
}

static bool reads_back(const char *text, double value, int precision) {
    return (precision == FLT_MANT_DIG ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

/* For any positive value, by trying more and more digits. At a power of two the digits that read back may
 * be one more than the nearest. */
static decimal shortest_by_trial(double value, int precision) {
    bool single = precision == FLT_MANT_DIG;
    char text[NUMBER_TEXT_MAX]; /* d.ddde±xx */
    int places = value < (single ? FLT_MIN : DBL_MIN) ? 0 : (single ? FLT_DIG : DBL_DIG) - 1;
    for (;; places++) {
        snprintf(text, sizeof text, "%#.*e", places, value);
        if (reads_back(text, value, precision)) break;
        if (places == 0 || text[places + 1] == '9' || strtod(text, NULL) > value) continue;
        text[places + 1]++;
        if (reads_back(text, value, precision)) break;
    }
    text[1] = text[0];
    char *mark;
    uint64_t digits = strtoull(text + 1, &mark, 10);
    return (decimal){digits, atoi(mark + 1) - places};
}

static size_t write_decimal(char *out, decimal number) {
    for (; number.digits % 10000 == 0; number.digits /= 10000) number.exponent += 4;
    for (; number.digits % 10 == 0; number.digits /= 10) number.exponent++;
    int count = (int)count_digits(number.digits), whole = count + number.exponent;
    bool scientific = whole > 16 || whole < -3;
    if (!scientific && whole <= 0) {
        out[0] = '0', out[1] = '.';
        return 2 + write_padded(out + 2, number.digits, (size_t)-number.exponent);
    }
    if (!scientific && number.exponent >= 0) {
        memset(out + write_padded(out, number.digits, (size_t)count), '0', (size_t)number.exponent);
        return (size_t)whole;
    }
    int point = scientific ? 1 : whole;
    write_padded(out + 1, number.digits, (size_t)count);
    for (int i = 0; i < point; i++) out[i] = out[i + 1];
    out[point] = '.';
    size_t len = (size_t)count + (count > point);
    if (!scientific) return len;
    out[len++] = 'e';
    out[len++] = whole > 0 ? '+' : '-';
    return len + write_padded(out + len, (uint64_t)abs(whole - 1), abs(whole - 1) < 100 ? 2 : 3);
}

static size_t write_shortest(char *out, double value, int precision) {
    if (isnan(value)) return (size_t)snprintf(out, NUMBER_TEXT_MAX, "NaN");
    if (isinf(value)) return (size_t)snprintf(out, NUMBER_TEXT_MAX, value < 0 ? "-Infinity" : "Infinity");
    size_t len = signbit(value) != 0;
    *out = '-';
    if (value == 0) return len + write_digits(out + len, 0);
    decimal number;
    if (!shortest_by_scaling(fabs(value), precision, &number))
        number = shortest_by_trial(fabs(value), precision);
    return len + write_decimal(out + len, number);
}

size_t number_write_double(char *out, double value) { return write_shortest(out, value, DBL_MANT_DIG); }
size_t number_write_float(char *out, float value) { return write_shortest(out, value, FLT_MANT_DIG); }
