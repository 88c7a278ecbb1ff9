/* durations.c: PostgreSQL's intervals and MySQL's times, which may pass a day, read from text and written. */
#include <inttypes.h>
#include <math.h>

#include "query/dialect/cursor.h"
#include "sql/keywords.h"

#define SECOND INT64_C(1000000)
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)

enum { LONGEST_INTERVAL = 256, MOST_DIGITS = 18, MICRO_DIGITS = 6, MOST_MYSQL_SECONDS = 839 * 3600 - 1 };

/* ---- PostgreSQL's intervals ---- */

typedef struct {
    const char *names;
    int64_t months, days, micros;
} unit;

enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS };

static const unit units[] = {
    [YEARS] = {"Y YR YRS YEAR YEARS", .months = 12},
    [MONTHS] = {"MON MONS MONTH MONTHS", .months = 1},
    [WEEKS] = {"W WEEK WEEKS", .days = 7},
    [DAYS] = {"D DAY DAYS", .days = 1},
    [HOURS] = {"H HR HRS HOUR HOURS", .micros = HOUR},
    [MINUTES] = {"M MIN MINS MINUTE MINUTES", .micros = 60 * SECOND},
    [SECONDS] = {"S SEC SECS SECOND SECONDS", .micros = SECOND},
    {"MS MSEC MSECS MILLISECOND MILLISECONDS", .micros = 1000},
    {"US USEC USECS MICROSECOND MICROSECONDS", .micros = 1},
    {"DEC DECS DECADE DECADES", .months = 120},
    {"C CENT CENTURY CENTURIES", .months = 1200},
    {"MIL MILS MILLENNIUM MILLENNIA", .months = 12000},
};

typedef struct {
    __int128 months, days, micros;
} span;

typedef struct {
    int64_t sign, whole;
    double fraction;
    bool is_valid;
} amount;

static const unit *find_unit(str name) {
    for (const unit *u = units; u < units + COUNT_OF(units); u++)
        if (name.len && sql_word_in(name, u->names)) return u;
    return NULL;
}

static amount take_amount(str *rest) {
    amount a = {.sign = cursor_sign(rest)};
    *rest = str_trim(*rest);
    str whole = cursor_digits(rest, rest->len),
        fraction = cursor_accept(rest, '.') ? cursor_digits(rest, rest->len) : STR("");
    a.whole = helper_integer(whole);
    a.fraction = (double)cursor_scaled(fraction, MOST_DIGITS) / 1e18;
    a.is_valid = whole.len + fraction.len && whole.len <= MOST_DIGITS;
    return a;
}

/* A part of a year is whole months, a part of a month is of 30 days, and a part of a day is of 24 hours. */
static void add(span *total, amount a, const unit *u) {
    double days = a.fraction * (double)(u->months == 1 ? 30 : u->days);
    total->months += a.sign * ((__int128)a.whole * u->months +
                               (u->months > 1 ? llrint(a.fraction * (double)u->months) : 0));
    total->days += a.sign * ((__int128)a.whole * u->days + (int64_t)days);
    total->micros += a.sign * ((__int128)a.whole * u->micros +
                               llrint(a.fraction * (double)u->micros + (days - floor(days)) * DAY));
}

/* 1:30 is hours and minutes, but 1:30.5 is minutes and seconds. */
static bool add_clock(span *total, amount first, str *rest) {
    amount parts[3] = {first, take_amount(rest), {.is_valid = true}};
    bool has_seconds = cursor_accept(rest, ':');
    if (has_seconds) parts[2] = take_amount(rest);
    const unit *u = &units[!has_seconds && parts[1].fraction > 0 ? MINUTES : HOURS];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i].sign = first.sign;
        add(total, parts[i], u + i);
    }
    return parts[1].is_valid && parts[2].is_valid && parts[1].whole < 60 && parts[2].whole <= 60;
}

/* ISO 8601's P1Y2M3DT4H5M6S. */
static bool read_designators(str rest, span *total) {
    for (bool in_time = false; rest.len;) {
        if (cursor_accept(&rest, 'T')) {
            in_time = true;
            continue;
        }
        amount a = take_amount(&rest);
        const char *letters = in_time ? "HMS" : "YMWD";
        if (!a.is_valid || !cursor_is_at(rest, letters)) return false;
        add(total, a,
            &units[(in_time ? HOURS : YEARS) + (strchr(letters, *cursor_take(&rest, 1).ptr) - letters)]);
    }
    return true;
}

/* A number with no unit is days before a clock, and `plain` at the end. */
static bool read_words(str rest, const unit *plain, span *total) {
    cursor_accept(&rest, '@');
    for (bool is_valid = true; is_valid; cursor_accept(&rest, ',')) {
        rest = str_trim(rest);
        if (sql_word_in(rest, "AGO")) *total = (span){-total->months, -total->days, -total->micros};
        if (!rest.len || sql_word_in(rest, "AGO")) return true;
        amount a = take_amount(&rest);
        is_valid = a.is_valid;
        if (cursor_accept(&rest, ':')) {
            is_valid &= add_clock(total, a, &rest);
        } else if (cursor_accept(&rest, '-')) {
            amount months = take_amount(&rest);
            is_valid &= months.is_valid && months.whole < 12;
            months.sign = a.sign;
            add(total, a, &units[YEARS]);
            add(total, months, &units[MONTHS]);
        } else {
            rest = str_trim(rest);
            str name = cursor_letters(&rest);
            const unit *u = name.len                          ? find_unit(name)
                            : !rest.len                       ? plain
                            : memchr(rest.ptr, ':', rest.len) ? &units[DAYS]
                                                              : NULL;
            is_valid &= u != NULL;
            if (u) add(total, a, u);
        }
    }
    return false;
}

/* The second argument is the last field of the type, as in INTERVAL '1' DAY. Smaller ones are dropped. */
void durations_interval(helper_call *call) {
    str text = str_trim(call->args[0]);
    const unit *last = find_unit(call->args[1]);
    span total = {0};
    bool is_iso = text.len > 1 && cursor_accept(&text, 'P');
    if (!last || !text.len || text.len > LONGEST_INTERVAL ||
        !(is_iso ? read_designators(text, &total) : read_words(text, last, &total)))
        return helper_fail(call, "invalid input syntax for type interval: \"%.*s\"", STR_ARG(call->args[0]));
    if (last->months) total = (span){.months = total.months - total.months % last->months};
    if (last != &units[SECONDS]) total.micros = last->micros ? total.micros - total.micros % last->micros : 0;
    if (total.months != (int32_t)total.months || total.days != (int32_t)total.days ||
        total.micros != (int64_t)total.micros)
        return helper_fail(call, "interval field value out of range: \"%.*s\"", STR_ARG(call->args[0]));
    buf_printf(call->out, "%d months %d days %" PRId64 " microseconds", (int)total.months, (int)total.days,
               (int64_t)total.micros);
}

/* ---- MySQL's times ---- */

/* The microseconds of -1 10:30:00.5, of 103000, or of a datetime's clock. NULL if it is none of these. */
void durations_micros(helper_call *call) {
    str rest = str_trim(call->args[0]);
    int64_t sign = cursor_sign(&rest), parts[3] = {0}, days = 0;
    str digits = cursor_digits(&rest, MOST_DIGITS);
    bool is_date = cursor_is_at(rest, "-/") && rest.len > strlen("-01-01");
    while (is_date && rest.len && !cursor_is_at(rest, " T")) rest = str_skip(rest, 1);
    bool has_days = cursor_is_at(rest, " T");
    if (has_days) {
        days = is_date ? 0 : helper_integer(digits) % 100000;
        rest = str_skip(rest, 1);
        digits = cursor_digits(&rest, MICRO_DIGITS);
    }
    int64_t first = helper_integer(digits) % (digits.len > 11 ? 1000000 : 100000000000);
    bool is_packed = !has_days && !cursor_is_at(rest, ":");
    parts[0] = is_packed ? first / 10000 : first % 1000000;
    for (size_t i = 1; i < COUNT_OF(parts); i++)
        parts[i] = is_packed                   ? first / (i == 1 ? 100 : 1) % 100
                   : cursor_accept(&rest, ':') ? helper_integer(cursor_digits(&rest, 2))
                                               : 0;
    int64_t micros =
        cursor_accept(&rest, '.') ? cursor_scaled(cursor_digits(&rest, rest.len), MICRO_DIGITS) : 0;
    int64_t seconds = ((days * 24 + parts[0]) * 60 + parts[1]) * 60 + parts[2];
    call->is_null = !digits.len || parts[1] > 59 || parts[2] > 59;
    buf_printf(call->out, "%" PRId64,
               sign * ((seconds < MOST_MYSQL_SECONDS ? seconds : MOST_MYSQL_SECONDS) * SECOND + micros));
}

/* From seconds, whose places it keeps. */
void durations_clock(helper_call *call) {
    str rest = call->args[0];
    bool is_negative = cursor_sign(&rest) < 0;
    int64_t seconds = helper_integer(cursor_digits(&rest, rest.len));
    if (seconds > MOST_MYSQL_SECONDS) seconds = MOST_MYSQL_SECONDS;
    buf_printf(call->out, "%s%02" PRId64 ":%02" PRId64 ":%02" PRId64, is_negative ? "-" : "", seconds / 3600,
               seconds / 60 % 60, seconds % 60);
    if (!cursor_accept(&rest, '.')) return;
    buf_put(call->out, '.');
    buf_append(call->out, cursor_digits(&rest, MICRO_DIGITS));
}
