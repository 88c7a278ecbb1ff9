/* texts.c: values read from text, and written as text, where a dialect differs from DuckDB. */
#include <float.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "base/number.h"
#include "query/dialect/cursor.h"

static size_t skip_digits(str text, size_t at) {
    while (at < text.len && ascii_is_digit(text.ptr[at])) at++;
    return at;
}

static size_t skip_sign(str text, size_t at) {
    return at + (at < text.len && (text.ptr[at] == '-' || text.ptr[at] == '+'));
}

/* ---- Numbers ---- */

/* Gives the significant digits of a number's text, and the power of ten of the first. */
static size_t take_digits(char *text, int *power) {
    size_t count = 0;
    bool is_fraction = false;
    char *p = text;
    for (*power = -1; *p && *p != 'e'; p++) {
        is_fraction |= *p == '.';
        if (!ascii_is_digit(*p)) continue;
        if (count || *p != '0') text[count++] = *p;
        *power += count ? !is_fraction : -is_fraction;
    }
    if (*p) *power += (int)strtol(p + 1, NULL, 10);
    while (count && text[count - 1] == '0') count--;
    return count;
}

void texts_put_real(buf *out, double value, bool is_single, bool is_mysql) {
    char text[NUMBER_TEXT_MAX + 1];
    size_t len = is_single && is_mysql && isfinite(value) ? (size_t)snprintf(text, sizeof text, "%.5e", value)
                 : is_single                              ? number_write_float(text, (float)value)
                                                          : number_write_double(text, value);
    text[len] = '\0';
    if (!isfinite(value)) return buf_write(out, text, len);
    if (value == 0) return buf_append(out, signbit(value) && !is_mysql ? STR("-0") : STR("0"));
    int power, count = (int)take_digits(text, &power);
    bool is_plain = is_mysql ? power >= -15 && (power < 15 || count > power + 1)
                             : power >= -4 && power < (is_single ? 6 : 15);
    int point = is_plain ? power + 1 : 1;
    if (value < 0) buf_put(out, '-');
    for (int i = point > 0 ? 0 : point - 1; i < count || i < point; i++) {
        if (i == point) buf_put(out, '.');
        buf_put(out, (char)(i >= 0 && i < count ? text[i] : '0'));
    }
    if (!is_plain && is_mysql) buf_printf(out, "e%d", power);
    if (!is_plain && !is_mysql) buf_printf(out, "e%+03d", power);
}

/* The second argument has an m for MySQL, and a 4 for single precision. */
void texts_real(helper_call *call) {
    char text[NUMBER_TEXT_MAX];
    str how = call->args[1];
    snprintf(text, sizeof text, "%.*s", STR_ARG(call->args[0]));
    bool is_single = memchr(how.ptr, '4', how.len);
    texts_put_real(call->out, is_single ? strtof(text, NULL) : strtod(text, NULL), is_single,
                   memchr(how.ptr, 'm', how.len));
}

/* MySQL reads as much of a text as is a number. */
void texts_leading_number(helper_call *call) {
    str text = str_trim(call->args[0]);
    size_t start = skip_sign(text, 0), end = skip_digits(text, start);
    bool has_point = end < text.len && text.ptr[end] == '.';
    if (has_point) end = skip_digits(text, end + 1);
    if (end - start == has_point) return buf_put(call->out, '0');
    size_t exponent =
        end < text.len && ascii_lower(text.ptr[end]) == 'e' ? skip_sign(text, end + 1) : text.len;
    bool has_exponent = skip_digits(text, exponent) > exponent;
    buf_write(call->out, text.ptr, has_exponent ? skip_digits(text, exponent) : end);
    if ((!has_exponent && end <= DBL_MAX_10_EXP) || !isinf(strtod(buf_cstr(call->out), NULL))) return;
    call->out->len = start; /* it keeps its sign, and is the largest double */
    buf_printf(call->out, "%.17g", DBL_MAX);
}

void texts_leading_integer(helper_call *call) {
    str text = str_trim(call->args[0]);
    size_t start = skip_sign(text, 0), end = skip_digits(text, start);
    buf_append(call->out, end > start ? (str){text.ptr, end} : STR("0"));
}

/* DuckDB would also take 2.5, 1e3 and 0x10. */
void texts_integer(helper_call *call) {
    str text = str_trim(call->args[0]);
    size_t start = skip_sign(text, 0);
    if (start == text.len || skip_digits(text, start) < text.len)
        helper_fail(call, "invalid input syntax for type integer: \"%.*s\"", STR_ARG(call->args[0]));
    buf_append(call->out, text);
}

void texts_boolean(helper_call *call) {
    static const char *const words[] = {"0false", "1true", "0no", "1yes", "0off", "1on", "00", "11"};
    str text = str_trim(call->args[0]);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.len > (words[i][1] == 'o') && text.len < strlen(words[i]) &&
            str_equal_fold(text, (str){words[i] + 1, text.len}))
            return buf_put(call->out, *words[i]);
    helper_fail(call, "invalid input syntax for type boolean: \"%.*s\"", STR_ARG(call->args[0]));
}

static void put_grouped(buf *out, str digits) {
    for (size_t i = 0; i < digits.len; i++) {
        if (i && (digits.len - i) % 3 == 0) buf_put(out, ',');
        buf_put(out, digits.ptr[i]);
    }
}

void texts_grouped(helper_call *call) {
    str text = call->args[0];
    size_t start = skip_sign(text, 0), end = skip_digits(text, start);
    buf_write(call->out, text.ptr, start);
    put_grouped(call->out, (str){text.ptr + start, end - start});
    buf_append(call->out, str_skip(text, end));
}

static size_t count_places(str picture) {
    size_t count = 0;
    for (size_t i = 0; i < picture.len; i++) count += picture.ptr[i] == '9' || picture.ptr[i] == '0';
    return count;
}

/* `sign` goes before the first digit, unless it is NUL. */
static void put_whole_part(buf *out, str picture, str digits, char sign, bool is_tight) {
    size_t left = count_places(picture);
    bool has_begun = false, overflows = digits.len > left;
    for (size_t i = 0; i <= picture.len; i++) {
        char c = (char)(i < picture.len ? picture.ptr[i] : '0');
        bool is_place = c == '9' || c == '0';
        if (!has_begun && is_place && (c == '0' || left <= digits.len)) {
            if (sign) buf_put(out, sign);
            has_begun = true;
        }
        if (i == picture.len || (!has_begun && is_tight)) {
            left -= is_place && left;
            continue;
        }
        char digit = (char)(overflows                        ? '#'
                            : is_place && left <= digits.len ? digits.ptr[digits.len - left]
                                                             : '0');
        buf_put(out, (char)(!has_begun ? ' ' : is_place ? digit : ','));
        left -= is_place;
    }
}

/* Takes what stands for itself: text in double quotes, and signs such as $ and %. */
static str take_plain(str *picture) {
    size_t len = 0;
    for (bool in_quotes = false; len < picture->len; len++) {
        char c = picture->ptr[len];
        in_quotes ^= c == '"';
        if (!in_quotes && (cursor_is_word_character(c) || c == '.' || c == ',')) break;
    }
    return cursor_take(picture, len);
}

static void put_plain(buf *out, str text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] != '"') buf_put(out, text.ptr[i]);
}

static bool accept_mark(str *picture, str mark) {
    return picture->len >= mark.len && str_equal_fold((str){picture->ptr, mark.len}, mark) &&
           cursor_take(picture, mark.len).len;
}

static str take_run(str *picture, const char *characters) {
    size_t len = 0;
    while (cursor_is_at(str_skip(*picture, len), characters)) len++;
    return cursor_take(picture, len);
}

/* PostgreSQL's to_char of a number. A picture is FM, text, S, digits with commas and a point, S or MI, and
 * text. */
void texts_picture(helper_call *call) {
    str rest = call->args[1];
    bool is_tight = accept_mark(&rest, STR("FM")), ignored;
    str before = take_plain(&rest);
    bool has_plus = accept_mark(&rest, STR("S"));
    str whole = take_run(&rest, "90,G");
    bool has_point = accept_mark(&rest, STR(".")) || accept_mark(&rest, STR("D"));
    str picture = take_run(&rest, "90");
    bool ends_in_sign = accept_mark(&rest, STR("S")), ends_in_minus = accept_mark(&rest, STR("MI"));
    str after = take_plain(&rest);
    if (rest.len || !(count_places(whole) + picture.len))
        return helper_fail(call, "the picture \"%.*s\" is not supported", STR_ARG(call->args[1]));
    char places[NUMBER_TEXT_MAX];
    buf rounded = {0};
    helper_call rounding = {(str[]){call->args[0], {places, number_write_integer(places, picture.len)}}, 2,
                            .out = &rounded};
    numeric_round(&rounding);
    if (*rounding.failure || rounded.failed)
        helper_fail(call, "%s", rounded.failed ? "out of memory" : rounding.failure);
    str fraction = buf_str(&rounded);
    bool is_negative = skip_sign(fraction, 0);
    str digits = str_skip(str_take_until(&fraction, '.', &ignored), is_negative);
    size_t shown = fraction.len;
    while (is_tight && shown && shown <= picture.len && fraction.ptr[shown - 1] == '0' &&
           picture.ptr[shown - 1] == '9')
        shown--;
    if (str_equal(digits, STR("0")) && shown) digits.len = 0;
    char sign = (char)(is_negative ? '-' : has_plus || ends_in_sign ? '+' : is_tight ? '\0' : ' ');
    put_plain(call->out, before);
    put_whole_part(call->out, whole, digits, (char)(ends_in_sign || ends_in_minus ? '\0' : sign), is_tight);
    if (has_point && picture.len) buf_put(call->out, '.');
    for (size_t i = 0; i < shown; i++)
        buf_put(call->out, (char)(digits.len > count_places(whole) ? '#' : fraction.ptr[i]));
    if ((ends_in_sign || ends_in_minus) && sign) buf_put(call->out, sign);
    put_plain(call->out, after);
    buf_free(&rounded);
}

/* MySQL's CONV, in 64 bits. A negative base means that the number has a sign. */
void texts_radix(helper_call *call) {
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    int64_t from = llabs(helper_integer(call->args[1])), signed_to = helper_integer(call->args[2]),
            to = llabs(signed_to);
    call->is_null = from < 2 || from > 36 || to < 2 || to > 36 || !call->args[0].len;
    if (call->is_null) return;
    char text[2 * NUMBER_TEXT_MAX + 65], *first = text + sizeof text;
    snprintf(text, sizeof text, "%.*s", STR_ARG(call->args[0]));
    if (from == 16 && *text && ascii_lower(text[1]) == 'x') text[1] = '\0'; /* strtoull would take 0x */
    uint64_t value = strtoull(text, NULL, (int)from);
    if (signed_to < 0 && (int64_t)value < 0) {
        buf_put(call->out, '-');
        value = -value;
    }
    do *--first = digits[value % (uint64_t)to];
    while (value /= (uint64_t)to);
    buf_append(call->out, str_between(first, text + sizeof text));
}

void texts_crc32(helper_call *call) {
    buf_printf(call->out, "%" PRIu32,
               crc32_gzip_refl(0, (const unsigned char *)call->args[0].ptr, call->args[0].len));
}

/* ---- Times ---- */

void texts_put_interval(buf *out, int64_t months, int64_t days, int64_t micros) {
    static const char *const units[] = {"year", "mon", "day"};
    const int64_t parts[] = {months / 12, months % 12, days};
    bool is_first = true, follows_negative = false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i]) continue;
        buf_printf(out, "%s%s%" PRId64 " %s%s", is_first ? "" : " ",
                   follows_negative && parts[i] > 0 ? "+" : "", parts[i], units[i], parts[i] == 1 ? "" : "s");
        follows_negative = parts[i] < 0;
        is_first = false;
    }
    if (!micros && !is_first) return;
    uint64_t size = micros < 0 ? -(uint64_t)micros : (uint64_t)micros, seconds = size / 1000000;
    buf_printf(out, "%s%s%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64, is_first ? "" : " ",
               micros < 0         ? "-"
               : follows_negative ? "+"
                                  : "",
               seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (size % 1000000) buf_put(out, '.');
    for (uint64_t rest = size % 1000000; rest; rest = rest % 100000 * 10)
        buf_put(out, (char)('0' + rest / 100000));
}

void texts_interval(helper_call *call) {
    texts_put_interval(call->out, helper_integer(call->args[0]), helper_integer(call->args[1]),
                       helper_integer(call->args[2]));
}

static int days_in_year(int64_t year) { return 365 + (year % 4 == 0 && (year % 100 || year % 400 == 0)); }

/* MySQL's many spellings of a date, with or without a time, as ISO's. NULL if it is none. */
void texts_datetime(helper_call *call) {
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    str text = str_trim(call->args[0]);
    size_t run = skip_digits(text, 0), at = 0, count = 0;
    bool is_packed = run > 4;
    size_t year_digits = !is_packed ? run : run == 8 || run >= 14 ? 4 : 2;
    int parts[6] = {0};
    for (; count < COUNT_OF(parts) && skip_digits(text, at) > at; count++) {
        size_t width = count ? 2 : year_digits,
               end = skip_digits(text, at) < at + width ? skip_digits(text, at) : at + width;
        parts[count] = (int)helper_integer((str){text.ptr + at, end - at});
        at = end;
        if (count < 5 && at < text.len && text.ptr[at] && strchr("-/.:_ T", text.ptr[at])) at++;
    }
    if (year_digits <= 2) parts[0] += parts[0] < 70 ? 2000 : 1900;
    call->is_null = count < 3 || parts[1] < 1 || parts[1] > 12 || parts[2] < 1 ||
                    parts[2] > month_days[parts[1] - 1] + (parts[1] == 2 && days_in_year(parts[0]) > 365) ||
                    parts[3] > 23 || parts[4] > 59 || parts[5] > 59;
    buf_printf(call->out, "%04d-%02d-%02d", parts[0], parts[1], parts[2]);
    if (count > 3) buf_printf(call->out, " %02d:%02d:%02d", parts[3], parts[4], parts[5]);
    size_t places =
        count == 6 && at < text.len && text.ptr[at] == '.' ? skip_digits(text, at + 1) - at - 1 : 0;
    if (places) buf_write(call->out, text.ptr + at, 1 + (places < 6 ? places : 6));
}

/* The days of a year before its week 1, which may be negative. */
static int64_t before_first_week(int64_t first_weekday, bool needs_whole_week) {
    return (needs_whole_week ? first_weekday > 0 : first_weekday > 3) ? 7 - first_weekday : -first_weekday;
}

/* MySQL's week, as year * 100 + week, from the year, its day, the ISO weekday and the mode. */
void texts_week(helper_call *call) {
    int64_t year = helper_integer(call->args[0]) % 100000, day = helper_integer(call->args[1]) % 400 - 1;
    int64_t mode = helper_integer(call->args[3]) & 7;
    bool from_monday = mode & 1, has_no_zero = mode & 2, needs_whole_week = from_monday == (mode >= 4);
    int64_t first_weekday = (helper_integer(call->args[2]) % 7 - from_monday - day + 700) % 7;
    int64_t since = day - before_first_week(first_weekday, needs_whole_week);
    if (since < 0 && has_no_zero) {
        int length = days_in_year(--year);
        since = day + length - before_first_week((first_weekday + 700 - length) % 7, needs_whole_week);
    } else if (has_no_zero &&
               day >= days_in_year(year) +
                          before_first_week((first_weekday + days_in_year(year)) % 7, needs_whole_week)) {
        year++;
        since = 0;
    }
    buf_printf(call->out, "%" PRId64, year * 100 + (since < 0 ? 0 : since / 7 + 1));
}

/* ---- Arrays, bytes and words ---- */

void texts_put_element(buf *out, str text) {
    bool needs_quotes = !text.len || str_equal_fold(text, STR("NULL"));
    for (size_t i = 0; i < text.len; i++)
        needs_quotes |= ascii_is_space(text.ptr[i]) || strchr("{},\"\\", text.ptr[i]);
    if (!needs_quotes) return buf_append(out, text);
    buf_put(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"' || text.ptr[i] == '\\') buf_put(out, '\\');
        buf_put(out, text.ptr[i]);
    }
    buf_put(out, '"');
}

static size_t read_element(helper_call *call, str text, size_t at, buf *element) {
    bool in_quotes = false, is_bare = true;
    size_t kept = 0;
    for (element->len = 0; at < text.len && (in_quotes || (text.ptr[at] != ',' && text.ptr[at] != '}'));
         at++) {
        char c = text.ptr[at];
        bool is_escape = c == '\\' && at + 1 < text.len;
        in_quotes ^= c == '"';
        is_bare &= c != '"' && !is_escape;
        if (c != '"') buf_put(element, text.ptr[at += is_escape]);
        if (in_quotes || !ascii_is_space(c)) kept = element->len;
    }
    element->len = kept;
    if (is_bare && str_equal_fold(buf_str(element), STR("NULL")))
        buf_append(call->out, STR("null"));
    else
        json_put_string(call->out, buf_str(element));
    return at;
}

/* {1,"a b"} as JSON, whose elements are strings. */
void texts_array_in(helper_call *call) {
    str text = str_trim(call->args[0]);
    buf element = {0};
    size_t at = 0, depth = 0;
    struct {
        size_t commas, width; /* in the open row at that depth, and the items of the first one */
    } levels[MOST_DIMENSIONS + 1] = {0};
    bool is_valid = true;
    for (char last = 0; is_valid && at < text.len && (at ? depth > 0 : *text.ptr == '{');) {
        char c = text.ptr[at];
        if (c == '{' && (is_valid = depth < MOST_DIMENSIONS)) levels[++depth].commas = 0;
        levels[depth].commas += c == ',';
        if (c == '}') {
            size_t width = levels[depth].commas + 1;
            is_valid = last != ',' && (!levels[depth].width || levels[depth].width == width);
            levels[depth--].width = width;
        }
        if (!ascii_is_space(c)) last = c;
        if (c == '{' || c == '}' || c == ',') buf_put(call->out, (char)(c == '{' ? '[' : c == '}' ? ']' : c));
        at = c == '{' || c == '}' || c == ',' || ascii_is_space(c) ? at + 1
                                                                   : read_element(call, text, at, &element);
    }
    if (!is_valid || !at || depth || at < text.len)
        helper_fail(call, "malformed array literal: \"%.*s\"", STR_ARG(text));
    call->out->failed |= element.failed;
    buf_free(&element);
}

/* Either of PostgreSQL's forms, as hexadecimal. */
void texts_bytea_in(helper_call *call) {
    str text = call->args[0];
    if (str_starts_with(text, STR("\\x"))) return buf_append(call->out, str_skip(text, 2));
    for (size_t i = 0; i < text.len; i++) {
        unsigned byte = (unsigned char)text.ptr[i];
        if (byte == '\\' && skip_digits(text, i + 1) > i + 3) {
            byte = (text.ptr[i + 1] & 3U) << 6 | (text.ptr[i + 2] & 7U) << 3 | (text.ptr[i + 3] & 7U);
            i += 3;
        } else if (byte == '\\' && (++i == text.len || text.ptr[i] != '\\')) {
            return helper_fail(call, "invalid input syntax for type bytea");
        }
        buf_printf(call->out, "%02x", byte);
    }
}

static str take_character(str *text) {
    size_t len = text->len > 0;
    while (len < text->len && (text->ptr[len] & 0xC0) == 0x80) len++;
    *text = str_skip(*text, len);
    return (str){text->ptr - len, len};
}

/* From a text in upper case, in lower case, and with a w for each letter or digit. */
void texts_initcap(helper_call *call) {
    str upper = call->args[0], lower = call->args[1], marks = call->args[2];
    for (bool in_word = false; lower.len;) {
        str capital = take_character(&upper), small = take_character(&lower);
        buf_append(call->out, in_word ? small : capital);
        in_word = str_equal(take_character(&marks), STR("w"));
    }
}

/* The pattern of SIMILAR TO, and its escape, as a regular expression. */
void texts_similar(helper_call *call) {
    str pattern = call->args[0];
    for (bool in_class = false; pattern.len;) {
        str c = take_character(&pattern);
        bool is_escape = str_equal(c, call->args[1]);
        if (is_escape || (!in_class && *c.ptr && strchr(".^$\\", *c.ptr))) buf_put(call->out, '\\');
        if (is_escape) c = take_character(&pattern);
        bool is_plain = is_escape || in_class;
        if (!is_escape) in_class = in_class ? *c.ptr != ']' : *c.ptr == '[';
        buf_append(call->out, is_plain ? c : *c.ptr == '%' ? STR(".*") : *c.ptr == '_' ? STR(".") : c);
    }
}
