/* numeric.c: decimal arithmetic on text, for what DuckDB's DECIMAL cannot do exactly: quotients, and values
 * whose scale depends on their size. Each function picks the scale that PostgreSQL 15 picks, or MariaDB. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "query/dialect/helpers.h"

/* Operands have at most MOST_DIGITS, so that no step outgrows the room. */
enum { MOST_DIGITS = 400, ROOM = 4 * MOST_DIGITS + 64, SIGNIFICANT = 16, GUARD_DIGITS = 12, MYSQL_WORD = 9 };

/* The value is digits / 10^scale. The lowest digit is first, the highest is not 0, and zero has none. */
typedef struct {
    int count, scale;
    bool is_negative;
    uint8_t digits[ROOM];
} number;

typedef enum { HALF_AWAY, TOWARDS_ZERO, DOWN, UP } rounding;

static int larger(int a, int b) { return a > b ? a : b; }
static int digit_at(const number *n, int i) { return i >= 0 && i < n->count ? n->digits[i] : 0; }
static void copy(number *to, const number *from) {
    memmove(to, from, offsetof(number, digits) + (size_t)from->count);
}

static void set(number *n, unsigned value) {
    n->count = n->scale = 0;
    n->is_negative = false;
    for (; value; value /= 10) n->digits[n->count++] = (uint8_t)(value % 10);
}

static void overflow(helper_call *call, number *n) {
    helper_fail(call, "a number is out of range: it has more than %d digits", MOST_DIGITS);
    set(n, 1);
}

static void tidy(number *n) {
    while (n->count && !n->digits[n->count - 1]) n->count--;
    if (!n->count) n->is_negative = false;
}

static void check(helper_call *call, number *n) {
    if (n->count > MOST_DIGITS || n->scale > MOST_DIGITS) overflow(call, n);
}

/* Multiplies the digits by a power of ten, and leaves the scale alone. */
static void append_zeros(number *n, int zeros) {
    if (!n->count || zeros <= 0) return;
    memmove(n->digits + zeros, n->digits, (size_t)n->count);
    memset(n->digits, 0, (size_t)zeros);
    n->count += zeros;
}

static void rescale(number *n, int scale, rounding how) {
    int dropped = n->scale - scale;
    bool is_inexact = false;
    for (int i = 0; i < dropped && i < n->count; i++) is_inexact |= n->digits[i] != 0;
    int carry =
        how == HALF_AWAY ? digit_at(n, dropped - 1) >= 5 : is_inexact && how == (n->is_negative ? DOWN : UP);
    if (dropped > 0) {
        n->count = larger(n->count - dropped, 0);
        if (n->count) memmove(n->digits, n->digits + dropped, (size_t)n->count);
        for (int i = 0; carry; i++) {
            if (i == n->count) n->digits[n->count++] = 0;
            carry = n->digits[i] == 9;
            n->digits[i] = carry ? 0 : n->digits[i] + 1;
        }
    }
    tidy(n);
    append_zeros(n, larger(-dropped, 0) + larger(-scale, 0));
    n->scale = larger(scale, 0);
}

static void shift(number *n, int power) {
    n->scale -= power;
    if (n->scale < 0) rescale(n, 0, TOWARDS_ZERO);
}

static int clamped(str text) {
    int64_t value = helper_integer(text);
    return value > MOST_DIGITS + 1    ? MOST_DIGITS + 1
           : value < -MOST_DIGITS - 1 ? -MOST_DIGITS - 1
                                      : (int)value;
}

static void read_text(helper_call *call, str text, number *n) {
    const char *p = text.ptr, *end = p + text.len;
    while (p < end && (unsigned char)*p <= ' ') p++;
    while (p < end && (unsigned char)end[-1] <= ' ') end--;
    set(n, 0);
    n->is_negative = p < end && *p == '-';
    p += p < end && (*p == '-' || *p == '+');
    const char *first = p, *point = NULL;
    for (; p < end && (ascii_is_digit(*p) || (*p == '.' && !point)); p++)
        if (*p == '.') point = p;
    if (p - first > MOST_DIGITS) return overflow(call, n);
    for (const char *at = p; at > first;)
        if (*--at != '.') n->digits[n->count++] = (uint8_t)(*at - '0');
    n->scale = point ? (int)(p - point) - 1 : 0;
    bool is_valid = n->count > 0;
    tidy(n);
    if (p < end && ascii_lower(*p) == 'e') {
        shift(n, clamped(str_between(++p, end)));
        p += p < end && (*p == '-' || *p == '+');
        is_valid &= p < end;
        while (p < end && ascii_is_digit(*p)) p++;
    }
    if (!is_valid || p < end)
        helper_fail(call, "invalid input syntax for type numeric: \"%.*s\"", STR_ARG(text));
    check(call, n);
}

static void write_text(buf *out, const number *n) {
    int shown = larger(n->count, n->scale + 1);
    if (!buf_reserve(out, (size_t)shown + 2)) return;
    if (n->is_negative) out->ptr[out->len++] = '-';
    for (int i = shown - 1; i >= 0; i--) {
        out->ptr[out->len++] = (char)('0' + digit_at(n, i));
        if (i == n->scale && i) out->ptr[out->len++] = '.';
    }
}

/* ---- The four operations. The result may be an operand. ---- */

static int compare_digits(const number *a, const number *b) {
    if (a->count != b->count) return a->count - b->count;
    for (int i = a->count - 1; i >= 0; i--)
        if (a->digits[i] != b->digits[i]) return a->digits[i] - b->digits[i];
    return 0;
}

/* To subtract, a must be the larger. */
static void add_digits(number *a, const number *b, int sign) {
    int count = larger(a->count, b->count) + 1;
    for (int i = 0, carry = 0; i < count; i++) {
        int sum = digit_at(a, i) + sign * digit_at(b, i) + carry;
        carry = (sum > 9) - (sum < 0);
        a->digits[i] = (uint8_t)(sum - 10 * carry);
    }
    a->count = count;
    tidy(a);
}

static void add(number *result, const number *left, const number *right, bool subtracts) {
    number a, b;
    copy(&a, left);
    copy(&b, right);
    b.is_negative ^= subtracts;
    rescale(&a, larger(a.scale, b.scale), TOWARDS_ZERO);
    rescale(&b, a.scale, TOWARDS_ZERO);
    number *big = compare_digits(&a, &b) >= 0 ? &a : &b;
    add_digits(big, big == &a ? &b : &a, a.is_negative == b.is_negative ? 1 : -1);
    copy(result, big);
}

static void multiply(number *result, const number *a, const number *b) {
    number product;
    product.count = a->count + b->count;
    product.scale = a->scale + b->scale;
    product.is_negative = a->is_negative != b->is_negative;
    for (int place = 0, sum = 0; place < product.count; place++, sum /= 10) {
        for (int i = larger(0, place - b->count + 1); i <= place && i < a->count; i++)
            sum += a->digits[i] * b->digits[place - i];
        product.digits[place] = (uint8_t)(sum % 10);
    }
    tidy(&product);
    copy(result, &product);
}

static void push_digit(number *n, int digit) {
    append_zeros(n, 1);
    n->digits[0] = (uint8_t)digit;
    if (!n->count && digit) n->count = 1;
}

static void divide_digits(number *a, const number *b) {
    uint64_t divisor = 0, small_rest = 0;
    for (int i = b->count - 1; i >= 0 && b->count <= 18; i--) divisor = divisor * 10 + b->digits[i];
    number rest;
    set(&rest, 0);
    for (int i = a->count - 1; i >= 0; i--) {
        if (divisor) {
            small_rest = small_rest * 10 + a->digits[i];
            a->digits[i] = (uint8_t)(small_rest / divisor);
            small_rest %= divisor;
            continue;
        }
        push_digit(&rest, a->digits[i]);
        for (a->digits[i] = 0; compare_digits(&rest, b) >= 0; a->digits[i]++) add_digits(&rest, b, -1);
    }
}

static void divide(helper_call *call, number *result, const number *a, const number *b, int scale,
                   rounding how) {
    if (!b->count || scale > MOST_DIGITS) {
        if (!b->count) helper_fail(call, "division by zero");
        return overflow(call, result);
    }
    number quotient;
    copy(&quotient, a);
    rescale(&quotient, scale + 1 + b->scale, TOWARDS_ZERO);
    divide_digits(&quotient, b);
    quotient.scale = scale + 1;
    quotient.is_negative = a->is_negative != b->is_negative;
    tidy(&quotient);
    rescale(&quotient, scale, how);
    copy(result, &quotient);
    check(call, result);
}

/* PostgreSQL keeps four digits to a word. This is the place of the first word, and its value. */
static int weight_of(const number *n, int *first) {
    int power = n->count - 1 - n->scale, weight = n->count ? (power - (power < 0 ? 3 : 0)) / 4 : 0;
    *first = 0;
    for (int i = 3; i >= 0; i--) *first = *first * 10 + digit_at(n, n->scale + 4 * weight + i);
    return weight;
}

static int quotient_scale(const number *a, const number *b) {
    int first_a, first_b, weight = weight_of(a, &first_a) - weight_of(b, &first_b);
    return larger(SIGNIFICANT - 4 * (weight - (first_a <= first_b)), larger(a->scale, b->scale));
}

/* Digit by digit: the rest is tried against 20 times the root so far, plus 1, 3, 5... */
static void square_root(helper_call *call, number *n, int scale) {
    if (n->is_negative) return helper_fail(call, "cannot take square root of a negative number");
    rescale(n, 2 * (scale + 1), TOWARDS_ZERO);
    number root, rest, trial, two;
    set(&root, 0);
    set(&rest, 0);
    set(&two, 2);
    for (int i = (n->count + 1) / 2 - 1; i >= 0; i--) {
        push_digit(&rest, digit_at(n, 2 * i + 1));
        push_digit(&rest, digit_at(n, 2 * i));
        multiply(&trial, &root, &two);
        push_digit(&trial, 1);
        int digit = 0;
        for (; compare_digits(&rest, &trial) >= 0; digit++) {
            add_digits(&rest, &trial, -1);
            add_digits(&trial, &two, 1);
        }
        push_digit(&root, digit);
    }
    root.scale = scale + 1;
    rescale(&root, scale, HALF_AWAY);
    copy(n, &root);
}

/* ---- Powers and logarithms ---- */

static double roughly(const number *n) {
    double value = 0;
    int lowest = larger(n->count - 20, 0);
    for (int i = n->count - 1; i >= lowest; i--) value = value * 10 + n->digits[i];
    return (n->is_negative ? -value : value) * pow(10, lowest - n->scale);
}

/* A series for a small part of x, squared until it is whole again. */
static void exponential(helper_call *call, number *x, int scale) {
    double size = roughly(x);
    if (!(fabs(size) < MOST_DIGITS)) return overflow(call, x);
    int halvings = fabs(size) > 0.01 ? (int)log2(fabs(size) / 0.01) + 1 : 0;
    int working = scale + GUARD_DIGITS + larger((int)(size * M_LOG10E), 0);
    number term, divisor, part;
    set(&divisor, 1U << halvings);
    divide(call, &part, x, &divisor, working, HALF_AWAY);
    set(x, 1);
    set(&term, 1);
    for (unsigned k = 1; term.count && !*call->failure; k++) {
        set(&divisor, k);
        multiply(&term, &term, &part);
        divide(call, &term, &term, &divisor, working, TOWARDS_ZERO);
        add(x, x, &term, false);
    }
    for (; halvings > 0 && !*call->failure; halvings--) {
        multiply(x, x, x);
        rescale(x, working, HALF_AWAY);
        check(call, x);
    }
    if (!*call->failure) rescale(x, scale, HALF_AWAY);
}

/* Newton's step, y + x / e^y - 1, doubles the digits that are right. */
static void logarithm(helper_call *call, number *x, int scale) {
    if (!x->count) return helper_fail(call, "cannot take logarithm of zero");
    if (x->is_negative) return helper_fail(call, "cannot take logarithm of a negative number");
    char guess[32];
    number y, step, one;
    set(&one, 1);
    snprintf(guess, sizeof guess, "%.15f", log(roughly(x)));
    read_text(call, str_of(guess), &y);
    for (int right = 12; right < scale + GUARD_DIGITS / 2 && !*call->failure; right *= 2) {
        copy(&step, &y);
        exponential(call, &step, scale + GUARD_DIGITS + larger(x->scale - x->count, 0));
        divide(call, &step, x, &step, scale + GUARD_DIGITS, HALF_AWAY);
        add(&step, &step, &one, true);
        add(&y, &y, &step, false);
    }
    if (!*call->failure) rescale(&y, scale, HALF_AWAY);
    copy(x, &y);
}

/* The power of ten that ln(x) is near. */
static int logarithm_weight(const number *x) {
    double size = roughly(x);
    if (size < 0.9 || size > 1.1) return size > 0 && isfinite(size) ? (int)log10(fabs(log(size))) : 0;
    number rest;
    set(&rest, 1);
    add(&rest, x, &rest, true);
    return rest.count ? rest.count - 1 - rest.scale : 0;
}

/* ---- The helpers ---- */

static void read_both(helper_call *call, number *a, number *b) {
    read_text(call, call->args[0], a);
    read_text(call, call->args[1], b);
}

static void give_sum(helper_call *call, bool subtracts) {
    number a, b;
    read_both(call, &a, &b);
    add(&a, &a, &b, subtracts);
    write_text(call->out, &a);
}

static void give_rescaled(helper_call *call, int scale, rounding how) {
    number n;
    read_text(call, call->args[0], &n);
    rescale(&n, scale, how);
    write_text(call->out, &n);
}

void numeric_add(helper_call *call) { give_sum(call, false); }
void numeric_subtract(helper_call *call) { give_sum(call, true); }
void numeric_round(helper_call *call) { give_rescaled(call, clamped(call->args[1]), HALF_AWAY); }
void numeric_trunc(helper_call *call) { give_rescaled(call, clamped(call->args[1]), TOWARDS_ZERO); }
void numeric_floor(helper_call *call) { give_rescaled(call, 0, DOWN); }
void numeric_ceil(helper_call *call) { give_rescaled(call, 0, UP); }

void numeric_digits(helper_call *call) {
    number n;
    read_text(call, call->args[0], &n);
    write_text(call->out, &n);
}

void numeric_scale(helper_call *call) {
    const char *point = memchr(call->args[0].ptr, '.', call->args[0].len);
    buf_printf(call->out, "%td", point ? call->args[0].ptr + call->args[0].len - point - 1 : 0);
}

void numeric_trim(helper_call *call) {
    number n;
    read_text(call, call->args[0], &n);
    int zeros = 0;
    while (zeros < n.scale && !digit_at(&n, zeros)) zeros++;
    rescale(&n, n.scale - zeros, TOWARDS_ZERO);
    write_text(call->out, &n);
}

/* Text that sorts as the number does: its sign, its size, its digits, and a mark that ends them. */
void numeric_key(helper_call *call) {
    number n;
    read_text(call, call->args[0], &n);
    if (!n.count) return buf_put(call->out, 'o');
    int lowest = 0, size = n.count - n.scale;
    while (!n.digits[lowest]) lowest++;
    buf_printf(call->out, "%c%d", n.is_negative ? 'n' : 'p', 5000 + (n.is_negative ? -size : size));
    for (int i = n.count - 1; i >= lowest; i--)
        buf_put(call->out, (char)(n.is_negative ? '9' - n.digits[i] : '0' + n.digits[i]));
    buf_put(call->out, n.is_negative ? '~' : '!');
}

void numeric_shift(helper_call *call) {
    number n;
    read_text(call, call->args[0], &n);
    shift(&n, clamped(call->args[1]));
    write_text(call->out, &n);
}

void numeric_multiply(helper_call *call) {
    number a, b;
    read_both(call, &a, &b);
    multiply(&a, &a, &b);
    write_text(call->out, &a);
}

void numeric_divide(helper_call *call) {
    number a, b;
    read_both(call, &a, &b);
    divide(call, &a, &a, &b, quotient_scale(&a, &b), HALF_AWAY);
    write_text(call->out, &a);
}

static int whole_words(int digits) { return (digits + MYSQL_WORD - 1) / MYSQL_WORD * MYSQL_WORD; }

/* MySQL shows four more places than the dividend has, but computes whole words of nine. */
void numeric_mysql_divide(helper_call *call) {
    number a, b;
    read_both(call, &a, &b);
    int scale = whole_words(larger(whole_words(a.scale) + whole_words(b.scale), a.scale + b.scale + 4));
    call->is_null = !b.count;
    if (b.count) divide(call, &a, &a, &b, a.count ? scale : 0, TOWARDS_ZERO);
    write_text(call->out, &a);
}

void numeric_quotient(helper_call *call) {
    number a, b;
    read_both(call, &a, &b);
    divide(call, &a, &a, &b, 0, TOWARDS_ZERO);
    write_text(call->out, &a);
}

void numeric_modulo(helper_call *call) {
    number a, b, times;
    read_both(call, &a, &b);
    divide(call, &times, &a, &b, 0, TOWARDS_ZERO);
    multiply(&times, &times, &b);
    add(&a, &a, &times, true);
    write_text(call->out, &a);
}

void numeric_sqrt(helper_call *call) {
    number n;
    int first;
    read_text(call, call->args[0], &n);
    square_root(call, &n, larger(SIGNIFICANT - (2 * weight_of(&n, &first) + 1), n.scale));
    write_text(call->out, &n);
}

/* From the sum, the sum of squares, the count, and the aggregate's name. */
void numeric_variance(helper_call *call) {
    number sum, squares, count, fewer;
    read_both(call, &sum, &squares);
    read_text(call, call->args[2], &count);
    set(&fewer, !memmem(call->args[3].ptr, call->args[3].len, "pop", 3));
    add(&fewer, &count, &fewer, true);
    call->is_null = !fewer.count;
    multiply(&sum, &sum, &sum);
    multiply(&squares, &squares, &count);
    add(&sum, &squares, &sum, true);
    multiply(&count, &count, &fewer);
    check(call, &sum);
    check(call, &count);
    if (call->is_null || !sum.count || sum.is_negative) return buf_put(call->out, '0');
    divide(call, &sum, &sum, &count, quotient_scale(&sum, &count), HALF_AWAY);
    if (str_starts_with(call->args[3], STR("std"))) square_root(call, &sum, sum.scale);
    write_text(call->out, &sum);
}

/* The scale of e^x. */
static int exponential_scale(double x, int least) {
    return larger(SIGNIFICANT - (int)(fmax(fmin(x, MOST_DIGITS), -MOST_DIGITS) * M_LOG10E), least);
}

void numeric_exp(helper_call *call) {
    number n;
    read_text(call, call->args[0], &n);
    exponential(call, &n, exponential_scale(roughly(&n), n.scale));
    write_text(call->out, &n);
}

void numeric_ln(helper_call *call) {
    number n;
    read_text(call, call->args[0], &n);
    logarithm(call, &n, larger(SIGNIFICANT - logarithm_weight(&n), n.scale));
    write_text(call->out, &n);
}

void numeric_log(helper_call *call) {
    number base, n;
    read_both(call, &base, &n);
    int weight = logarithm_weight(&n) - logarithm_weight(&base);
    int scale = larger(SIGNIFICANT - weight, larger(base.scale, n.scale));
    logarithm(call, &base, scale + GUARD_DIGITS + abs(weight));
    logarithm(call, &n, scale + GUARD_DIGITS + abs(weight));
    divide(call, &n, &n, &base, scale, HALF_AWAY);
    write_text(call->out, &n);
}

void numeric_power(helper_call *call) {
    number base, power, whole, result;
    read_both(call, &base, &power);
    copy(&whole, &power);
    rescale(&whole, 0, TOWARDS_ZERO);
    add(&result, &power, &whole, true);
    bool is_whole = !result.count;
    if (!base.count && power.is_negative)
        return helper_fail(call, "zero raised to a negative power is undefined");
    if (base.is_negative && !is_whole)
        return helper_fail(call, "a negative number raised to a non-integer power yields a complex result");
    if (!base.count) return buf_printf(call->out, "%d.%0*d", !power.count, SIGNIFICANT, 0);
    bool is_negative = base.is_negative && digit_at(&whole, 0) % 2;
    base.is_negative = false;
    double size = log(roughly(&base)) * roughly(&power);
    int scale =
        is_whole ? larger(SIGNIFICANT, base.scale) : exponential_scale(size, larger(base.scale, power.scale));
    if (is_whole && whole.count < 3 && larger(base.count, base.scale) * fabs(roughly(&whole)) < MOST_DIGITS) {
        set(&result, 1);
        for (int i = abs((int)roughly(&whole)); i > 0; i--) multiply(&result, &result, &base);
        set(&base, 1);
        if (whole.is_negative) divide(call, &result, &base, &result, scale, HALF_AWAY);
        rescale(&result, scale, HALF_AWAY);
    } else {
        logarithm(call, &base,
                  scale + GUARD_DIGITS + whole.count + SIGNIFICANT -
                      exponential_scale(fmax(size, 0), -MOST_DIGITS));
        multiply(&result, &base, &power);
        exponential(call, &result, scale);
    }
    result.is_negative = is_negative && result.count;
    write_text(call->out, &result);
}
