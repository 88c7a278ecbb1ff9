#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t write_digits(char *out, uint128 value, size_t at_least) {
    char digits[NUMBER_TEXT_MAX], *end = digits + sizeof digits, *p = end;
    for (; value > UINT64_MAX; value /= 10) *--p = (char)('0' + value % 10);
    for (uint64_t rest = (uint64_t)value; rest || (size_t)(end - p) < at_least; rest /= 10)
        *--p = (char)('0' + rest % 10);
    memcpy(out, p, (size_t)(end - p));
    return (size_t)(end - p);
}

size_t number_write_integer(char *out, int128 value) {
    if (value >= 0) return write_digits(out, (uint128)value, 1);
    *out = '-';
    return 1 + write_digits(out + 1, -(uint128)value, 1);
}

/* Most doubles in events are short decimals. Below 10^15 the scaled integer and the power of ten are
 * both exact, so their quotient rounds just as reading the digits back would. */
static size_t write_short_decimal(char *out, double value) {
    if (value != 0 && value < 1e-4) return 0;
    uint64_t scale = 1;
    for (size_t places = 0; places < 19 && value * (double)scale < 1e15; places++, scale *= 10) {
        uint64_t scaled = (uint64_t)llrint(value * (double)scale);
        if ((double)scaled / (double)scale != value) continue;
        size_t len = write_digits(out, scaled / scale, 1);
        if (places == 0) return len;
        out[len] = '.';
        return len + 1 + write_digits(out + len + 1, scaled % scale, places);
    }
    return 0;
}

/* The shortest digits, as "d.ddde±xx". At a power of two the gap above is twice the gap below, so the
 * digits that read back may be one more than the nearest. */
static void write_scientific(char *out, double value) {
    for (int places = isnormal(value) ? 14 : 0;; places++) {
        snprintf(out, NUMBER_TEXT_MAX, "%.*e", places, value);
        double read = strtod(out, NULL);
        if (read == value) return;
        if (places < 15 || read > value || out[places + 1] == '9') continue;
        out[places + 1]++;
        if (strtod(out, NULL) == value) return;
    }
}

static size_t write_finite(char *out, double value) {
    size_t len = write_short_decimal(out, value);
    if (len) return len;
    char text[NUMBER_TEXT_MAX], digits[20] = "0000000000000000000";
    write_scientific(text, value);
    const char *mark = strchr(text, 'e');
    int exponent = atoi(mark + 1), count = 0;
    for (const char *p = text; p < mark; p++)
        if (*p >= '0' && *p <= '9') digits[count++] = *p;
    while (count > 1 && digits[count - 1] == '0') count--;

    size_t room = NUMBER_TEXT_MAX - 1;
    if (exponent < 0 && exponent >= -4)
        return (size_t)snprintf(out, room, "0.%.*s%.*s", -exponent - 1, "000", count, digits);
    int whole = exponent >= 0 && exponent < 16 ? exponent + 1 : 1;
    int fraction = count > whole ? count - whole : 0;
    return (size_t)snprintf(out, room, "%.*s%s%.*s%s", whole, digits, fraction ? "." : "", fraction,
                            digits + whole, exponent >= 0 && exponent < 16 ? "" : mark);
}

size_t number_write_double(char *out, double value) {
    if (isnan(value)) return (size_t)snprintf(out, NUMBER_TEXT_MAX, "NaN");
    if (isinf(value)) return (size_t)snprintf(out, NUMBER_TEXT_MAX, value < 0 ? "-Infinity" : "Infinity");
    if (!signbit(value)) return write_finite(out, value);
    *out = '-';
    return 1 + write_finite(out + 1, -value);
}
