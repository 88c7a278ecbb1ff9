/* calendar.c: dates, times and zones, read from the text that a dialect takes and written as DuckDB casts
 * them. DuckDB's own readers take other spellings, and give some of the same ones another meaning. */
#include <inttypes.h>

#include "query/dialect/cursor.h"
#include "shred/instant.h"
#include "sql/keywords.h"

enum { MOST_DIGITS = 9, MICRO_DIGITS = 6, MOST_OFFSET = 16 * 3600 };

typedef struct {
    int64_t year, month, day, hour, minute, second;
    str fraction; /* its digits */
    str zone;     /* a name; or else `offset`, if `has_offset` */
    int64_t offset;
    int64_t day_of_year, week, weekday; /* the weekday is 1 for Monday */
    bool has_date, has_time, has_offset, is_west, has_weekday, weeks_from_sunday, is_bc;
    char half; /* a or p, on a clock of twelve hours */
} moment;

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};
static const char *const day_names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday",    NULL};

/* The place, from 1, of the name that starts with the word; or 0. */
static int64_t place_among(const char *const *names, str word) {
    for (int64_t i = 0; word.len >= 3 && names[i]; i++)
        if (word.len <= strlen(names[i]) && str_equal_fold(word, (str){names[i], word.len})) return i + 1;
    return 0;
}

static int64_t full_year(str digits) {
    int64_t year = helper_integer(digits);
    return digits.len > 2 ? year : year + (year < 70 ? 2000 : 1900);
}

/* ---- Zones ---- */

/* An abbreviation is one offset all year. DuckDB takes some for a place with summer time, and some for
 * another place: its BST is Bangladesh. */
// clang-format off
static const struct {
    const char *names;
    int minutes;
} abbreviations[] = {
    {"HST", -600}, {"AKST", -540}, {"AKDT PST", -480}, {"PDT MST", -420}, {"MDT CST", -360}, {"CDT EST COT PET", -300},
    {"EDT AST", -240}, {"NST", -210}, {"ADT BRT ART", -180}, {"NDT", -150}, {"Z ZULU UT UTC UCT GMT WET", 0},
    {"BST CET MET MEZ WAT", 60}, {"CEST MEST MESZ EET IST SAST", 120}, {"EEST EAT IDT", 180}, {"PKT", 300},
    {"NPT", 345}, {"ICT", 420}, {"HKT SGT MYT PHT AWST", 480}, {"JST KST", 540}, {"ACST", 570}, {"AEST", 600},
    {"ACDT", 630}, {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780},
};
// clang-format on

static void put_offset(buf *out, int64_t seconds) {
    int64_t size = seconds < 0 ? -seconds : seconds;
    buf_printf(out, "%c%02" PRId64 ":%02" PRId64, seconds < 0 ? '-' : '+', size / 3600, size / 60 % 60);
    if (size % 60) buf_printf(out, ":%02" PRId64, size % 60);
}

/* +5, -0530 or +05:30, in seconds. */
static int64_t take_offset(str *rest) {
    int64_t sign = cursor_sign(rest), parts[3] = {0};
    str digits = cursor_digits(rest, 4);
    parts[0] = helper_integer(digits) / (digits.len > 2 ? 100 : 1);
    parts[1] = digits.len > 2 ? helper_integer(digits) % 100 : 0;
    for (size_t i = 1; i < COUNT_OF(parts) && cursor_accept(rest, ':'); i++)
        parts[i] = helper_integer(cursor_digits(rest, 2));
    return sign * ((parts[0] * 60 + parts[1]) * 60 + parts[2]);
}

/* After a name, an offset counts westwards, as POSIX has it. False if the zone is unknown. */
static bool read_zone(str text, moment *m) {
    str rest = text, word = cursor_letters(&rest);
    if (rest.len && cursor_is_at(rest, "+-0123456789")) {
        int64_t offset = -take_offset(&rest);
        m->has_offset = !rest.len;
        m->offset = offset;
    }
    for (size_t i = 0; word.len == text.len && i < COUNT_OF(abbreviations); i++) {
        if (!sql_word_in(word, abbreviations[i].names)) continue;
        m->has_offset = true;
        m->offset = abbreviations[i].minutes * INT64_C(60);
    }
    if (!m->has_offset) m->zone = text;
    return m->has_offset || text.len > 3 || sql_word_in(text, "GB NZ PRC ROC ROK");
}

void calendar_zone(helper_call *call) {
    moment m = {0};
    if (!read_zone(call->args[0], &m))
        return helper_fail(call, "time zone \"%.*s\" not recognized", STR_ARG(call->args[0]));
    buf_append(call->out, m.has_offset ? STR("GMT") : m.zone);
    if (m.has_offset) put_offset(call->out, m.offset);
}

/* ---- Writing ---- */

static bool is_real_date(const moment *m) {
    int64_t ignored, year = m->is_bc ? 400 - (m->year - 1) % 400 : m->year % 400 + 400;
    return m->year > 0 && m->month > 0 && m->month <= 12 && m->day <= 31 &&
           instant_days((unsigned)year, (unsigned)m->month, (unsigned)m->day, &ignored);
}

static void add_days(moment *m, int64_t days) {
    for (; days > 0; days--) {
        m->day++;
        if (is_real_date(m)) continue;
        m->day = 1;
        m->year += m->month / 12;
        m->month = m->month % 12 + 1;
    }
    if (days < 0) { /* from the first of January */
        m->year--;
        m->month = 12;
        m->day = 32 + days;
    }
}

/* Turns what was read into a plain date and time. False if there is none such. */
static bool settle(moment *m) {
    if (m->half && (m->hour > 12 || m->hour < 0)) return false;
    if (m->half) m->hour = m->hour % 12 + (m->half == 'p' ? 12 : 0);
    if (m->week || m->day_of_year) {
        int64_t first;
        if (m->year > 9999 || m->week > 53 || m->day_of_year > 366 ||
            !instant_days((unsigned)m->year, 1, 1, &first))
            return false;
        int64_t after_monday = (first % 7 + 10) % 7, weekday = m->has_weekday ? m->weekday : 1;
        int64_t start = m->weeks_from_sunday ? 6 - after_monday
                        : after_monday > 3   ? 7 - after_monday
                                             : -after_monday;
        m->month = m->day = 1;
        add_days(m, m->week ? start + (m->week - 1) * 7 + (m->weeks_from_sunday ? weekday % 7 : weekday - 1)
                            : m->day_of_year - 1);
    }
    if (m->offset <= -MOST_OFFSET || m->offset >= MOST_OFFSET) return false;
    bool is_midnight = m->hour == 24 && !m->minute && !m->second;
    return (!m->has_date || is_real_date(m)) && (m->hour < 24 || is_midnight) && m->minute < 60 &&
           m->second <= 60;
}

/* `form` is d for a date, h a time, s a timestamp, n one with nanoseconds, and z one with its zone. */
static void put_moment(buf *out, moment m, char form) {
    int64_t nanos = cursor_scaled(m.fraction, MOST_DIGITS);
    if (form != 'n')
        nanos = (nanos + 499 + nanos / 1000 % 2) / 1000 * 1000; /* a half goes to the even side */
    int64_t seconds = (m.hour * 60 + m.minute) * 60 + m.second + nanos / 1000000000;
    if (form != 'h')
        buf_printf(out, "%04" PRId64 "-%02" PRId64 "-%02" PRId64 "%s%s", m.year, m.month, m.day,
                   m.is_bc ? " (BC)" : "", form == 'd' ? "" : " ");
    if (form == 'd') return;
    buf_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
               seconds % 60);
    nanos %= 1000000000;
    if (nanos)
        buf_printf(out, ".%0*" PRId64, nanos % 1000 ? MOST_DIGITS : MICRO_DIGITS,
                   nanos % 1000 ? nanos : nanos / 1000);
    if (form == 'z' && m.has_offset) put_offset(out, m.offset);
    if (form == 'z' && m.zone.len) buf_printf(out, " %.*s", STR_ARG(m.zone));
}

static char form_named(str name) { return (char)(name.len ? *name.ptr : 's'); }

/* ---- PostgreSQL's casts ---- */

typedef struct {
    str numbers[3]; /* of the date, in the order of the text */
    size_t count;
    moment found;
} reading;

static void read_clock(str *rest, str hours, moment *m) {
    m->has_time = true;
    m->hour = helper_integer(hours);
    m->minute = helper_integer(cursor_digits(rest, 2));
    if (cursor_accept(rest, ':')) m->second = helper_integer(cursor_digits(rest, 2));
    if (cursor_accept(rest, '.')) m->fraction = cursor_digits(rest, rest->len);
}

static bool wants_date(const reading *r) { return r->count + (r->found.month > 0) < COUNT_OF(r->numbers); }

static bool read_number(str *rest, reading *r, char form) {
    str digits = cursor_digits(rest, rest->len);
    moment *m = &r->found;
    bool is_first = !r->count && !m->month;
    if (digits.len > 8 || (m->has_time && cursor_is_at(*rest, ":"))) return false;
    if (cursor_accept(rest, ':')) {
        read_clock(rest, digits, m);
    } else if ((!wants_date(r) || (form == 'h' && is_first && !cursor_is_at(*rest, "-/"))) && !m->has_time) {
        if (digits.len != 4 && digits.len != 6) return false;
        m->has_time = true;
        m->hour = helper_integer(cursor_digits(&digits, 2));
        m->minute = helper_integer(cursor_digits(&digits, 2));
        m->second = helper_integer(digits);
        if (cursor_accept(rest, '.')) m->fraction = cursor_digits(rest, rest->len);
    } else if (is_first && (digits.len == 8 || digits.len == 6) && !cursor_is_at(*rest, "-")) {
        m->year = full_year(cursor_digits(&digits, digits.len - 4));
        m->month = helper_integer(cursor_digits(&digits, 2));
        m->day = helper_integer(digits);
        m->has_date = true;
        r->count = COUNT_OF(r->numbers);
    } else if (wants_date(r)) {
        r->numbers[r->count++] = digits;
        if (wants_date(r) && cursor_is_at(*rest, "-/.")) *rest = str_skip(*rest, 1);
    } else {
        return false;
    }
    return true;
}

static bool read_word(str *rest, reading *r) {
    const char *start = rest->ptr;
    str word = cursor_letters(rest);
    moment *m = &r->found;
    if (place_among(month_names, word) && !m->month && wants_date(r)) {
        m->month = place_among(month_names, word);
        if (wants_date(r) && cursor_is_at(*rest, "-/.")) *rest = str_skip(*rest, 1);
    } else if (sql_word_in(word, "AM PM")) {
        m->half = ascii_lower(*word.ptr);
    } else if (sql_word_in(word, "BC")) {
        m->is_bc = true;
    } else if (!sql_word_in(word, "T AT ON AD") && !place_among(day_names, word)) {
        while (rest->len && !ascii_is_space(*rest->ptr)) *rest = str_skip(*rest, 1);
        return word.len && !m->has_offset && !m->zone.len && read_zone(str_between(start, rest->ptr), m);
    }
    return true;
}

/* A year of three digits or more may come first. Otherwise the order is month, day, year. */
static bool order_date(reading *r) {
    moment *m = &r->found;
    if (m->has_date || (!r->count && !m->month)) return true;
    if (wants_date(r)) return false;
    const str *next = r->numbers;
    bool has_year_first = next->len > 2;
    str year = has_year_first ? *next++ : r->numbers[r->count - 1];
    m->year = m->is_bc ? helper_integer(year) : full_year(year);
    if (!m->month) m->month = helper_integer(*next++);
    m->day = helper_integer(*next);
    return m->has_date = true;
}

bool calendar_is_plain(str text) {
    shred_value value;
    return instant_is_likely(text) && instant_read(text, &value) && value.kind != KIND_TIMESTAMP_NS;
}

/* The second argument is put_moment's form. */
void calendar_cast(helper_call *call) {
    str rest = str_trim(call->args[0]);
    char form = form_named(call->args[1]);
    if ((form != 'h' && calendar_is_plain(rest)) || sql_word_in(rest, "EPOCH INFINITY -INFINITY"))
        return buf_append(call->out, rest);
    reading r = {0};
    bool is_valid = true;
    while (is_valid && rest.len) {
        if (ascii_is_space(*rest.ptr) || *rest.ptr == ',') {
            rest = str_skip(rest, 1);
        } else if (cursor_is_at(rest, "+-")) {
            is_valid = !r.found.has_offset && rest.len > 1 && ascii_is_digit(rest.ptr[1]);
            r.found.has_offset = true;
            r.found.offset = take_offset(&rest);
        } else {
            is_valid = ascii_is_digit(*rest.ptr) ? read_number(&rest, &r, form) : read_word(&rest, &r);
        }
    }
    if (!is_valid || !order_date(&r) || !(form == 'h' ? r.found.has_time : r.found.has_date) ||
        (r.found.zone.len && form != 'z' && !memchr(r.found.zone.ptr, '/', r.found.zone.len)))
        return helper_fail(call, "invalid input syntax for type %s: \"%.*s\"",
                           form == 'd'   ? "date"
                           : form == 'h' ? "time"
                                         : "timestamp",
                           STR_ARG(call->args[0]));
    if (!settle(&r.found))
        return helper_fail(call, "date/time field value out of range: \"%.*s\"", STR_ARG(call->args[0]));
    put_moment(call->out, r.found, form);
}

/* ---- Reading by a format ---- */

typedef enum {
    YEAR,
    SHORT_YEAR,
    MONTH,
    DAY,
    HOUR,
    HOUR_OF_12,
    MINUTE,
    SECOND,
    FRACTION,
    DAY_OF_YEAR,
    ISO_WEEK,
    SUNDAY_WEEK,
    WEEKDAY,
    MONTH_NAME,
    DAY_NAME,
    HALF,
    OFFSET_HOURS,
    OFFSET_MINUTES,
    ORDINAL,
    NOTHING,
    UNKNOWN
} part;

typedef struct {
    const char *text;
    part part;
    size_t width;
} mark;

// clang-format off
static const mark mysql_marks[] = {
    {"%Y", YEAR, 4}, {"%x", YEAR, 4}, {"%X", YEAR, 4}, {"%y", SHORT_YEAR, 2}, {"%m", MONTH, 2}, {"%c", MONTH, 2}, {"%d", DAY, 2},
    {"%e", DAY, 2}, {"%D", DAY, 2}, {"%H", HOUR, 2}, {"%k", HOUR, 2}, {"%h", HOUR_OF_12, 2}, {"%I", HOUR_OF_12, 2},
    {"%l", HOUR_OF_12, 2}, {"%i", MINUTE, 2}, {"%s", SECOND, 2}, {"%S", SECOND, 2}, {"%f", FRACTION, 6}, {"%j", DAY_OF_YEAR, 3},
    {"%v", ISO_WEEK, 2}, {"%u", ISO_WEEK, 2}, {"%V", SUNDAY_WEEK, 2}, {"%U", SUNDAY_WEEK, 2}, {"%w", WEEKDAY, 1},
    {"%M", MONTH_NAME, 9}, {"%b", MONTH_NAME, 3}, {"%W", DAY_NAME, 9}, {"%a", DAY_NAME, 9}, {"%p", HALF, 2}, {"%", UNKNOWN, 0},
    {0},
};

/* A longer mark comes before one that it starts with. */
static const mark postgresql_marks[] = {
    {"YYYY", YEAR, 4}, {"IYYY", YEAR, 4}, {"YYY", UNKNOWN, 0}, {"YY", SHORT_YEAR, 2}, {"MONTH", MONTH_NAME, 9}, {"MON", MONTH_NAME, 3},
    {"MM", MONTH, 2}, {"MI", MINUTE, 2}, {"MS", FRACTION, 3}, {"US", FRACTION, 6}, {"FF1", FRACTION, 1}, {"FF2", FRACTION, 2},
    {"FF3", FRACTION, 3}, {"FF4", FRACTION, 4}, {"FF5", FRACTION, 5}, {"FF6", FRACTION, 6}, {"DDD", DAY_OF_YEAR, 3}, {"DD", DAY, 2},
    {"DAY", DAY_NAME, 9}, {"DY", DAY_NAME, 3}, {"HH24", HOUR, 2}, {"HH12", HOUR_OF_12, 2}, {"HH", HOUR_OF_12, 2}, {"SSSS", UNKNOWN, 0},
    {"SS", SECOND, 2}, {"AM", HALF, 2}, {"PM", HALF, 2}, {"IW", ISO_WEEK, 2}, {"IDDD", UNKNOWN, 0}, {"ID", WEEKDAY, 1},
    {"TZH", OFFSET_HOURS, 2}, {"TZM", OFFSET_MINUTES, 2}, {"TH", ORDINAL, 2}, {"FM", NOTHING, 0}, {"FX", NOTHING, 0},
    {0},
};
// clang-format on

static const mark *mark_at(str format, bool is_mysql) {
    for (const mark *m = is_mysql ? mysql_marks : postgresql_marks; m->text; m++) {
        str start = {format.ptr, strlen(m->text)};
        if (start.len <= format.len && (is_mysql ? str_equal : str_equal_fold)(start, str_of(m->text)))
            return m;
    }
    return NULL;
}

static bool read_name(str *rest, const mark *k, moment *m) {
    str ahead = {rest->ptr, k->width < rest->len ? k->width : rest->len}, word = cursor_letters(&ahead);
    *rest = str_skip(*rest, word.len);
    if (k->part == MONTH_NAME) return (m->month = place_among(month_names, word));
    if (k->part == DAY_NAME) return m->has_weekday = (m->weekday = place_among(day_names, word));
    if (k->part == HALF && word.len) m->half = ascii_lower(*word.ptr);
    return k->part == ORDINAL || sql_word_in(word, "AM PM");
}

static bool read_part(str *rest, const mark *k, size_t width, bool is_mysql, moment *m) {
    if (k->part == NOTHING) return true;
    if (k->part == MONTH_NAME || k->part == DAY_NAME || k->part == HALF || k->part == ORDINAL)
        return read_name(rest, k, m);
    int64_t sign = k->part == OFFSET_HOURS ? cursor_sign(rest) : 1;
    str digits = cursor_digits(rest, width);
    int64_t value = helper_integer(digits);
    int64_t *places[] = {[YEAR] = &m->year,     [SHORT_YEAR] = &m->year,  [MONTH] = &m->month,
                         [DAY] = &m->day,       [HOUR] = &m->hour,        [HOUR_OF_12] = &m->hour,
                         [MINUTE] = &m->minute, [SECOND] = &m->second,    [DAY_OF_YEAR] = &m->day_of_year,
                         [ISO_WEEK] = &m->week, [SUNDAY_WEEK] = &m->week, [WEEKDAY] = &m->weekday};
    if (k->part <= WEEKDAY && places[k->part]) *places[k->part] = value;
    if (k->part == SHORT_YEAR || (k->part == YEAR && is_mysql)) m->year = full_year(digits);
    if (k->part <= SHORT_YEAR) m->is_bc = false;
    if (k->part == FRACTION) m->fraction = digits;
    if (k->part == HOUR_OF_12 && !m->half) m->half = 'a';
    if (k->part == WEEKDAY) m->weekday = (value + 6) % 7 + 1;
    m->is_west |= sign < 0;
    if (k->part == OFFSET_HOURS) m->offset = sign * value * 3600;
    if (k->part == OFFSET_MINUTES) m->offset += (m->is_west ? -60 : 60) * value;
    m->has_weekday |= k->part == WEEKDAY;
    m->weeks_from_sunday |= k->part == SUNDAY_WEEK;
    m->has_offset |= k->part == OFFSET_HOURS;
    if (is_mysql && strcmp(k->text, "%D") == 0) cursor_letters(rest);
    return digits.len && (value || (k->part != HOUR_OF_12 && k->part != ISO_WEEK && k->part != SUNDAY_WEEK));
}

/* PostgreSQL lets any separator stand for any other, or be missing. */
static bool skip_plain(str *rest, str *format, bool is_mysql) {
    char c = *format->ptr;
    bool is_closed;
    *format = str_skip(*format, 1);
    if (is_mysql) return ascii_is_space(c) || cursor_accept(rest, c);
    const mark *next = mark_at(*format, false);
    bool is_sign = next && next->part == OFFSET_HOURS && cursor_is_at(*rest, "+-");
    size_t count = c == '"'
                       ? str_take_until(format, '"', &is_closed).len
                       : cursor_is_word_character(c) || (!cursor_is_word_character(*rest->ptr) && !is_sign);
    *rest = str_skip(*rest, count < rest->len ? count : rest->len);
    return true;
}

/* Both dialects stop where the text or the format ends. */
static bool read_by_format(helper_call *call, bool is_mysql, moment *m) {
    str rest = call->args[0], format = call->args[1];
    while (format.len && rest.len) {
        const mark *k = mark_at(format, is_mysql);
        if (k || is_mysql) rest = str_trim(rest);
        if (k ? k->part == UNKNOWN : !is_mysql && cursor_is_at(format, "YyIiJjQqWwDdCcRrBbOo")) {
            helper_fail(call, "the format %.*s is not supported", STR_ARG(format));
            return false;
        }
        if (!k && rest.len && !skip_plain(&rest, &format, is_mysql)) return false;
        if (!k) continue;
        format = str_skip(format, strlen(k->text));
        const mark *next = mark_at(format, is_mysql);
        bool is_packed = is_mysql || (next && next->part <= WEEKDAY) || cursor_is_at(format, "0123456789");
        if (rest.len && !read_part(&rest, k, is_packed ? k->width : MOST_DIGITS, is_mysql, m)) return false;
    }
    return true;
}

/* The third argument is put_moment's form. */
void calendar_read(helper_call *call) {
    moment m = {.year = 1, .month = 1, .day = 1, .has_date = true, .is_bc = true};
    if (!read_by_format(call, false, &m) || !settle(&m) || m.hour > 23 || m.second > 59)
        return helper_fail(call, "date/time field value out of range: \"%.*s\" does not fit the format %.*s",
                           STR_ARG(call->args[0]), STR_ARG(call->args[1]));
    put_moment(call->out, m, form_named(call->args[2]));
}

void calendar_mysql_read(helper_call *call) {
    char form = form_named(call->args[2]);
    moment m = {.has_date = form != 'h'};
    call->is_null = !read_by_format(call, true, &m) || (m.week && !m.has_weekday) || !settle(&m) ||
                    m.hour > 23 || m.second > 59;
    if (!call->is_null) put_moment(call->out, m, form);
}
