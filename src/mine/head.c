/* head.c: a head is the first few words of a line. Its time matches one of the layouts below, and may follow
 * only words that are not prose, so that a time inside a message is not taken for the line's. */
#include "mine/head.h"

#include <stdlib.h>

#include "base/hash.h"
#include "shred/instant.h"

enum { WORDS_BEFORE_TIME = 4, WORDS_AFTER_TIME = 6, HEAD_MAX_BYTES = 256, SECONDS_PER_YEAR = 31556952 };
#define NANOS INT64_C(1000000000)

/* Y and y are a year of four and two digits, m a month, b its name, d a day, a a weekday, and H, M and S the
 * clock. The day e and the hour h may be a single digit. A fraction, AM or PM, and a zone may follow S. Every
 * other byte stands for itself. */
static const char *const layouts[] = {
    "Y/m/d H:M:S",    "Y/m/d - H:M:S", "Y.m.d H:M:S", "Y-m-d-H.M.S",  "Ymd H:M:S",        "Ymd-H:M:S",
    "YmdTHMS",        "d/b/Y:H:M:S",   "d/b/Y H:M:S", "d-b-Y H:M:S",  "e b Y H:M:S",      "a b e H:M:S Y",
    "a, e b Y H:M:S", "b e Y H:M:S",   "b e H:M:S",   "y/m/d H:M:S",  "ymd HMS",          "m-d H:M:S",
    "md H:M:S",       "Y-m-d h:M:S",   "d.m.Y H:M:S", "b e, Y h:M:S", "a b e H:M:S UTC Y"};

static const struct {
    char name[10];
    uint8_t number;
} severities[] = {{"info", 9},    {"warn", 13},  {"error", 17},  {"debug", 5},     {"warning", 13},
                  {"trace", 1},   {"fatal", 21}, {"notice", 10}, {"critical", 21}, {"crit", 18},
                  {"alert", 19},  {"emerg", 21}, {"err", 17},    {"severe", 17},   {"panic", 21},
                  {"verbose", 1}, {"fine", 5},   {"log", 9},     {"inf", 9},       {"wrn", 13},
                  {"dbg", 5},     {"trc", 1},    {"ftl", 21}};

typedef struct {
    int year, month, day, hour, minute, second;
    int64_t nanos, zone_seconds;
} moment;

static bool take_digits(str *s, size_t count, int *out) {
    if (s->len < count) return false;
    int value = 0;
    for (size_t i = 0; i < count; i++) {
        if (!ascii_is_digit(s->ptr[i])) return false;
        value = 10 * value + (s->ptr[i] - '0');
    }
    *out = value;
    *s = str_skip(*s, count);
    return true;
}

static bool take(str *s, char c) {
    if (!s->len || s->ptr[0] != c) return false;
    *s = str_skip(*s, 1);
    return true;
}

/* `names` has three letters each. */
static bool take_name(str *s, const char *names, int *number) {
    for (const char *name = names; s->len >= 3 && *name; name += 3) {
        if (memcmp(s->ptr, name, 3) != 0) continue;
        *number = (int)(name - names) / 3 + 1;
        *s = str_skip(*s, 3);
        return true;
    }
    return false;
}

static int64_t take_fraction(str *s) {
    if (s->len < 2 || (s->ptr[0] != '.' && s->ptr[0] != ',' && s->ptr[0] != ':') ||
        !ascii_is_digit(s->ptr[1]))
        return 0;
    int64_t nanos = 0;
    size_t digits = 0;
    for (*s = str_skip(*s, 1); s->len && ascii_is_digit(s->ptr[0]); *s = str_skip(*s, 1))
        if (digits < 9) nanos = 10 * nanos + (s->ptr[0] - '0'), digits++;
    for (; digits < 9; digits++) nanos *= 10;
    return nanos;
}

static int64_t take_zone(str *s) {
    if (take(s, 'Z')) return 0;
    str rest = *s;
    bool is_spaced = take(&rest, ' '), is_west = take(&rest, '-');
    int hours, minutes = 0;
    if (!(is_west || take(&rest, '+')) || !take_digits(&rest, 2, &hours) || hours > 14) return 0;
    str after_hours = rest;
    take(&rest, ':');
    if (!take_digits(&rest, 2, &minutes)) rest = after_hours;
    bool is_whole = !rest.len || !ascii_is_digit(rest.ptr[0]);
    if (!is_whole || minutes % 15 || minutes > 45 || (is_spaced && rest.ptr == after_hours.ptr)) return 0;
    *s = rest;
    return (is_west ? -60 : 60) * (int64_t)(60 * hours + minutes);
}

static bool take_text(str *s, str text) {
    bool is_there = str_starts_with(*s, text);
    if (is_there) *s = str_skip(*s, text.len);
    return is_there;
}

/* Copied text may have a no-break space, and Java puts a narrow one before AM and PM. */
static bool take_space(str *s) {
    return take(s, ' ') || take_text(s, STR("\u00a0")) || take_text(s, STR("\u202f"));
}

static void take_half_of_day(str *s, moment *m) {
    str rest = *s;
    if (!take_space(&rest)) return;
    bool is_afternoon = take_text(&rest, STR("PM"));
    if (!is_afternoon && !take_text(&rest, STR("AM"))) return;
    if (m->hour < 1 || m->hour > 12 || (rest.len && !strchr(" \t]|,:\"", rest.ptr[0]))) return;
    m->hour = m->hour % 12 + 12 * is_afternoon;
    *s = rest;
}

static bool take_part(str *s, char code, moment *m) {
    int weekday;
    switch (code) {
    case 'Y': return take_digits(s, 4, &m->year);
    case 'y':
        if (!take_digits(s, 2, &m->year)) return false;
        m->year += 2000;
        return true;
    case 'm': return take_digits(s, 2, &m->month);
    case 'b': return take_name(s, "JanFebMarAprMayJunJulAugSepOctNovDec", &m->month);
    case 'a': return take_name(s, "MonTueWedThuFriSatSun", &weekday);
    case 'd': return take_digits(s, 2, &m->day);
    case 'e': take(s, ' '); return take_digits(s, 2, &m->day) || take_digits(s, 1, &m->day);
    case 'H': return take_digits(s, 2, &m->hour);
    case 'h': take(s, ' '); return take_digits(s, 2, &m->hour) || take_digits(s, 1, &m->hour);
    case 'M': return take_digits(s, 2, &m->minute);
    case 'S':
        if (!take_digits(s, 2, &m->second)) return false;
        m->nanos = take_fraction(s);
        take_half_of_day(s, m);
        m->zone_seconds = take_zone(s);
        return true;
    case ' ': return take_space(s);
    default: return take(s, code);
    }
}

/* 0 if there is no such time, or it is outside what nanoseconds since 1970 can hold. */
static int64_t nanos_of(const moment *m) {
    int64_t days;
    if (m->year < 1970 || m->year > 2261 || m->hour > 23 || m->minute > 59 || m->second > 60) return 0;
    if (!instant_days((unsigned)m->year, (unsigned)m->month, (unsigned)m->day, &days)) return 0;
    int64_t seconds = days * 86400 + m->hour * 3600 + m->minute * 60 + m->second - m->zone_seconds;
    return seconds < 0 ? 0 : seconds * NANOS + m->nanos;
}

static int64_t nanos_in_latest_year(moment *m, int64_t now_nanos) {
    enum { YEARS_BETWEEN_LEAP_DAYS = 8 };
    int next_year = 1971 + (int)(now_nanos / NANOS / SECONDS_PER_YEAR);
    for (m->year = next_year; m->year >= next_year - YEARS_BETWEEN_LEAP_DAYS - 1; m->year--) {
        int64_t nanos = nanos_of(m);
        if (nanos && nanos - 86400 * NANOS <= now_nanos) return nanos;
    }
    return 0;
}

/* Seconds from 2001 to 2033, or their thousandths. A whole number could be an id, unless `is_marked` by
 * brackets or a key. */
static int64_t take_epoch(str *s, bool is_marked) {
    int high, low, millis = 0;
    str rest = *s;
    if (!take_digits(&rest, 5, &high) || high / 10000 != 1 || !take_digits(&rest, 5, &low)) return 0;
    int64_t nanos = take_digits(&rest, 3, &millis) ? millis * INT64_C(1000000) : take_fraction(&rest);
    if (rest.len && !strchr(" ],", rest.ptr[0])) return 0;
    if (!is_marked && !memchr(s->ptr, '.', s->len - rest.len)) return 0;
    *s = rest;
    return (high * INT64_C(100000) + low) * NANOS + nanos;
}

/* Y-m-dTH:M:S and Y-m-d H:M:S. Most logs use them, so they are not interpreted. */
static int64_t take_iso_time(str *s) {
    moment m = {0};
    str rest = *s;
    bool is_read = take_digits(&rest, 4, &m.year) && take(&rest, '-') && take_digits(&rest, 2, &m.month) &&
                   take(&rest, '-') && take_digits(&rest, 2, &m.day) &&
                   (take(&rest, 'T') || take(&rest, ' ')) && take_digits(&rest, 2, &m.hour) &&
                   take(&rest, ':') && take_digits(&rest, 2, &m.minute) && take(&rest, ':') &&
                   take_part(&rest, 'S', &m);
    int64_t nanos = is_read && !(rest.len && ascii_is_digit(rest.ptr[0])) ? nanos_of(&m) : 0;
    if (nanos) *s = rest;
    return nanos;
}

/* 01/02/26 and 15/02/26 may have the year last. Read with it first they are many years old, and a retention
 * would delete them. A time that may be a month first or a day first is not guessed. */
static bool may_have_year_last(const moment *m, int64_t now_nanos) {
    int this_year = 1970 + (int)(now_nanos / NANOS / SECONDS_PER_YEAR);
    bool is_first_recent = abs(m->year - this_year) <= 1,
         is_last_recent = abs(2000 + m->day - this_year) <= 1;
    return m->year <= 2012 || (is_last_recent && !is_first_recent);
}

static int64_t take_time(str *s, bool is_marked, int64_t now_nanos) {
    int64_t iso = take_iso_time(s);
    if (iso) return iso;
    for (size_t i = 0; s->len >= 10 && i < COUNT_OF(layouts); i++) {
        const char *code = layouts[i];
        if (ascii_is_digit(s->ptr[0]) == (*code == 'a' || *code == 'b')) continue;
        moment m = {0};
        str rest = *s;
        while (*code && take_part(&rest, *code, &m)) code++;
        if (*code || (rest.len && ascii_is_digit(rest.ptr[0]))) continue;
        if (str_starts_with(str_of(layouts[i]), STR("y/")) && may_have_year_last(&m, now_nanos)) continue;
        int64_t nanos = m.year ? nanos_of(&m) : nanos_in_latest_year(&m, now_nanos);
        if (!nanos) continue;
        *s = rest;
        return nanos;
    }
    return take_epoch(s, is_marked);
}

static bool is_letter(char c) { return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'; }

/* The bytes that `s` starts with if they part words: punctuation, a no-break space or a terminal's colour
 * code. */
static inline size_t break_length(str s) {
    char c = s.len ? s.ptr[0] : '\0';
    if (c == ' ' || c == '\t' || c == '|' || c == ',' || c == '[' || c == '{') return 1;
    if (c == '\xc2') return str_starts_with(s, STR("\u00a0")) ? 2 : 0;
    if (c != '\x1b' || !str_starts_with(s, STR("\x1b["))) return 0;
    size_t len = 2;
    while (len < s.len && (ascii_is_digit(s.ptr[len]) || s.ptr[len] == ';')) len++;
    return len < s.len && s.ptr[len] == 'm' ? len + 1 : 0;
}

static str take_letters(str *s) {
    size_t len = 0;
    while (len < s->len && is_letter(s->ptr[len])) len++;
    str letters = {s->ptr, len};
    *s = str_skip(*s, len);
    return letters;
}

/* Moves past the name in `name=`, `name="` or `"name":"`, and gives it. */
static str take_key(str *s) {
    str rest = *s;
    bool is_quoted = take(&rest, '"');
    take(&rest, '@');
    str key = take_letters(&rest);
    if (!key.len || !(is_quoted ? take(&rest, '"') && take(&rest, ':') : take(&rest, '='))) return (str){0};
    if (is_quoted) take(&rest, ' ');
    take(&rest, '"');
    *s = rest;
    return key;
}

static bool is_time_key(str key) {
    return str_equal(key, STR("time")) || str_equal(key, STR("ts")) || str_equal(key, STR("t")) ||
           str_equal(key, STR("timestamp"));
}

static bool is_severity_key(str key) {
    return str_equal(key, STR("level")) || str_equal(key, STR("lvl")) || str_equal(key, STR("severity"));
}

/* A word in lower case is prose unless `is_marked` by brackets or a key. */
static bool read_severity(str word, bool is_marked, line_head *head) {
    if (word.len < 3 || word.len > 8 || (!is_marked && word.ptr[word.len - 1] > 'Z')) return false;
    uint64_t lower = 0;
    for (size_t i = 0; i < word.len; i++) lower |= (uint64_t)(uint8_t)ascii_lower(word.ptr[i]) << 8 * i;
    for (size_t i = 0; i < COUNT_OF(severities); i++) {
        if (lower != load_u64(severities[i].name)) continue;
        head->severity = severities[i].number;
        head->severity_text = word;
        return true;
    }
    return false;
}

/* Syslog's <34>, and the letter in glog's I0102. */
static void take_prefix(str *s, line_head *head) {
    static const uint8_t of_priority[8] = {21, 19, 18, 17, 13, 10, 9, 5};
    static const char letters[] = "DIWEF";
    str rest = *s;
    int priority;
    if (take(&rest, '<') &&
        (take_digits(&rest, 3, &priority) || take_digits(&rest, 2, &priority) ||
         take_digits(&rest, 1, &priority)) &&
        take(&rest, '>')) {
        head->severity = of_priority[priority % 8];
        *s = rest;
    } else if (s->len > 14 && s->ptr[5] == ' ' && s->ptr[8] == ':' && ascii_is_digit(s->ptr[1])) {
        const char *letter = memchr(letters, s->ptr[0], sizeof letters - 1);
        if (!letter) return;
        head->severity = (uint8_t)(5 + 4 * (letter - letters));
        head->severity_text = (str){s->ptr, 1};
        *s = str_skip(*s, 1);
    }
}

line_head line_head_read(str line, int64_t now_nanos) {
    line_head head = {0};
    str rest = {line.ptr, line.len < HEAD_MAX_BYTES ? line.len : HEAD_MAX_BYTES};
    if (str_starts_with(rest, STR("\xef\xbb\xbf"))) rest = str_skip(rest, 3);
    take_prefix(&rest, &head);
    bool has_prose = false;
    for (int words = 0, most = WORDS_BEFORE_TIME; words < most && !(head.time_nanos && head.severity);
         words++) {
        bool is_bracketed = false;
        for (size_t len; (len = break_length(rest)); rest = str_skip(rest, len))
            if (rest.ptr[0] != '\x1b') is_bracketed = rest.ptr[0] == '[';
        str key = take_key(&rest), start = rest;
        /* An access log has a user's name before its time. */
        bool may_be_time = key.len ? is_time_key(key) : !has_prose || (is_bracketed && words == 3);
        if (!head.time_nanos && may_be_time &&
            (head.time_nanos = take_time(&rest, key.len || is_bracketed, now_nanos))) {
            head.time_text = str_between(start.ptr, rest.ptr);
            most = words + 1 + WORDS_AFTER_TIME;
        } else {
            str word = take_letters(&rest);
            /* As in Apache's [core:error]. */
            if (is_bracketed && take(&rest, ':') && rest.len && is_letter(rest.ptr[0]))
                word = take_letters(&rest);
            char next = rest.len ? rest.ptr[0] : ' ';
            bool is_whole = !rest.len || break_length(rest) || (next && strchr(":]\"\r\n", next));
            bool is_marked = key.len || is_bracketed || (next == ':' && !words);
            bool may_be_severity = key.len ? is_severity_key(key) : !has_prose || head.time_nanos;
            bool is_severity =
                !head.severity && is_whole && may_be_severity && read_severity(word, is_marked, &head);
            has_prose |= word.len && is_whole && !is_severity && !key.len && !is_bracketed;
        }
        while (rest.len && !break_length(rest)) rest = str_skip(rest, 1);
    }
    return head;
}
