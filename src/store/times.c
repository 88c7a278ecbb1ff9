#include "store/times.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "shred/types.h"
#include "store/retype.h"

int64_t times_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool is_time(str type) {
    return str_equal(type, STR("DATE")) ||
           (str_starts_with(type, STR("TIMESTAMP")) && type.ptr[type.len - 1] != ']');
}

smew_status times_check_column(str name, str type, const char *use, smew_error *err) {
    if (!type.ptr)
        return err_set(err, SMEW_INVALID, -1, "there is no column \"%.*s\" to %s", STR_ARG(name), use);
    if (is_time(type)) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "cannot %s the column \"%.*s\": it is %.*s, and not a time", use,
             STR_ARG(name), STR_ARG(type));
    err_hint(err, "A load with --type COLUMN=TIMESTAMP converts text and epoch numbers.");
    return SMEW_INVALID;
}

/* DuckDB's division truncates, and its casts from nanoseconds round. */
static void put_floor(sqlbuf *sql, str time, bool in_nanos, int64_t period_micros) {
    str ticks = in_nanos ? STR("epoch_ns") : STR("epoch_us");
    int64_t period = in_nanos ? period_micros * 1000 : period_micros;
    sqlbuf_format(sql, "($q($q) // $d - ($q($q) % $d < 0)::BIGINT)", ticks, time, period, ticks, time,
                  period);
}

static void put_floor_of_text(sqlbuf *sql, str json, bool in_nanos, int64_t period_micros) {
    sqlbuf time = {0};
    retype_put_fitted(&time, json, in_nanos ? STR("TIMESTAMP_NS") : STR("TIMESTAMP"), FIT_AS_IS);
    put_floor(sql, sqlbuf_part(sql, &time), in_nanos, period_micros);
    sqlbuf_free(&time);
}

void times_put_periods(sqlbuf *sql, str name, str type, int64_t period_micros) {
    sqlbuf value = {0};
    if (is_time(type)) {
        sqlbuf_ident(&value, name);
        put_floor(sql, sqlbuf_part(sql, &value), memmem(type.ptr, type.len, "_NS", 3) != NULL, period_micros);
    } else {
        sqlbuf_format(&value, "to_json($i)", name);
        sqlbuf_raw(sql, "coalesce(");
        put_floor_of_text(sql, sqlbuf_part(sql, &value), false, period_micros);
        sqlbuf_raw(sql, ", ");
        put_floor_of_text(sql, buf_str(&value.text), true, period_micros);
        sqlbuf_raw(sql, ")");
    }
    sqlbuf_free(&value);
}

void times_put_is_before(sqlbuf *sql, str name, str type, int64_t micros) {
    column_type written;
    if (is_time(type) && column_type_parse(type, &written)) { /* a form that skips row groups */
        sqlbuf_format(sql, "$i < make_timestamp($d)", name, micros);
        return;
    }
    times_put_periods(sql, name, type, 1);
    sqlbuf_format(sql, " < $d", micros);
}

/* There is no `m`: taking months for minutes would delete the table. */
static const struct {
    const char *name;
    int64_t seconds;
} units[] = {{"y", 365 * 86400}, {"d", 86400}, {"w", 7 * 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};

int64_t times_read_period(const char *text) {
    char *unit;
    long long count = strtoll(text, &unit, 10);
    for (size_t i = 0; i < COUNT_OF(units) && count > 0; i++)
        if (str_equal_fold(str_of(unit), str_of(units[i].name)))
            return count > INT64_MAX / units[i].seconds ? INT64_MAX : count * units[i].seconds;
    return 0;
}

void times_put_period(buf *out, int64_t seconds) {
    size_t i = 0;
    while (seconds % units[i].seconds) i++;
    buf_printf(out, "%" PRId64 "%s", seconds / units[i].seconds, units[i].name);
}
