/* spell_time.c: dates and UTC timestamps, just as DuckDB casts them to text: 2025-02-03 05:00:00.25. */
#include "base/number.h"
#include "query/spell.h"

enum { SECONDS_PER_DAY = 86400, TIME_TEXT_MAX = 2 * NUMBER_TEXT_MAX };

static char *write_pair(char *out, char before, unsigned value) {
    out[0] = before;
    out[1] = (char)('0' + value / 10);
    out[2] = (char)('0' + value % 10);
    return out + 3;
}

static char *write_date(char *out, int32_t days) {
    duckdb_date_struct date = duckdb_from_date((duckdb_date){days});
    int32_t year = date.year > 0 ? date.year : 1 - date.year;
    for (int32_t bound = 1000; year < bound; bound /= 10) *out++ = '0';
    out += number_write_integer(out, year);
    out = write_pair(write_pair(out, '-', (unsigned)date.month), '-', (unsigned)date.day);
    return date.year > 0 ? out : stpcpy(out, " (BC)");
}

size_t spell_era_last(char *text, size_t len) {
    const size_t mark_len = strlen(" (BC)"), end_len = strlen(" BC");
    char *mark = len ? memmem(text, len, " (BC)", mark_len) : NULL;
    if (!mark) return len;
    memmove(mark, mark + mark_len, len - mark_len - (size_t)(mark - text));
    memcpy(text + len - mark_len, " BC", end_len + 1);
    return len - mark_len + end_len;
}

/* Takes the text that was written after the end of `out`. */
static void keep_written(buf *out, const char *end, const query_values *values, bool may_be_bc) {
    size_t len = (size_t)(end - out->ptr) - out->len;
    out->len += may_be_bc && values->puts_era_last ? spell_era_last(out->ptr + out->len, len) : len;
}

static bool put_infinite(buf *out, int64_t value, int64_t infinity) {
    if (value != infinity && value != -infinity) return false;
    buf_append(out, value > 0 ? STR("infinity") : STR("-infinity"));
    return true;
}

void spell_date(buf *out, const query_values *values, size_t row) {
    int32_t days = ((const int32_t *)values->data)[row];
    if (put_infinite(out, days, INT32_MAX) || !buf_reserve(out, TIME_TEXT_MAX)) return;
    keep_written(out, write_date(out->ptr + out->len, days), values, days < 0);
}

/* Rounds down, and leaves a remainder that is never negative. */
static inline int64_t split(int64_t value, int64_t unit, uint32_t *remainder) {
    int64_t rest = value % unit;
    *remainder = (uint32_t)(rest < 0 ? rest + unit : rest);
    return value / unit - (rest < 0);
}

static inline int64_t to_seconds(unsigned type, int64_t value, uint32_t *nanos) {
    *nanos = 0;
    if (type == DUCKDB_TYPE_TIMESTAMP_S) return value;
    if (type == DUCKDB_TYPE_TIMESTAMP_NS || type == TYPE_TIMESTAMP_TZ_NS)
        return split(value, 1000000000, nanos);
    bool in_millis = type == DUCKDB_TYPE_TIMESTAMP_MS;
    int64_t seconds = in_millis ? split(value, 1000, nanos) : split(value, 1000000, nanos);
    *nanos *= in_millis ? 1000000 : 1000;
    return seconds;
}

bool spell_read_instant(duckdb_type type, const void *data, size_t row, struct timespec *out) {
    bool is_date = type == DUCKDB_TYPE_DATE;
    int64_t value = is_date ? ((const int32_t *)data)[row] : ((const int64_t *)data)[row];
    int64_t infinity = is_date ? INT32_MAX : INT64_MAX;
    if (value == infinity || value == -infinity) return false;
    uint32_t nanos = 0;
    out->tv_sec = is_date ? value * SECONDS_PER_DAY : to_seconds(type, value, &nanos);
    out->tv_nsec = nanos;
    return true;
}

void spell_timestamp(buf *out, const query_values *values, size_t row) {
    int64_t seconds = ((const int64_t *)values->data)[row];
    if (put_infinite(out, seconds, INT64_MAX) || !buf_reserve(out, TIME_TEXT_MAX)) return;
    uint32_t nanos, of_day;
    unsigned type = values->type;
    seconds = to_seconds(type, seconds, &nanos);
    char *p = write_date(out->ptr + out->len, (int32_t)split(seconds, SECONDS_PER_DAY, &of_day));
    p = write_pair(write_pair(write_pair(p, ' ', of_day / 3600), ':', of_day / 60 % 60), ':', of_day % 60);
    if (nanos) *p++ = '.';
    for (; nanos; nanos = nanos % 100000000 * 10) *p++ = (char)('0' + nanos / 100000000);
    if (type == DUCKDB_TYPE_TIMESTAMP_TZ || type == TYPE_TIMESTAMP_TZ_NS) p = write_pair(p, '+', 0);
    keep_written(out, p, values, seconds < 0);
}
