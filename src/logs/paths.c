/* paths.c: <series>/tenant_id=T/year=YYYY/month=MM/day=DD[/hour=HH]/<UUIDv7>.parquet */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "logs/logs.h"
#include "logs/series.h"
#include "shred/scan.h"
#include "store/times.h"

#define TENANT_KEY "tenant_id="

smew_status logs_check_tenant(str tenant, smew_error *err) {
    bool is_fit = tenant.len && tenant.len <= LOGS_TENANT_MAX && scan_scalar.is_utf8(tenant);
    for (size_t i = 0; is_fit && i < tenant.len; i++)
        is_fit = (uint8_t)tenant.ptr[i] >= ' ' && tenant.ptr[i] != '\x7f';
    return is_fit ? SMEW_OK
                  : err_set(err, SMEW_INVALID, -1,
                            "a tenant's name is 1 to %d bytes of UTF-8, with no control characters",
                            LOGS_TENANT_MAX);
}

static void put_date(buf *out, const log_series *series, int64_t period) {
    struct tm utc;
    gmtime_r(&(time_t){period * (series->period / NANOS_PER_SECOND)}, &utc);
    buf_printf(out, "year=%04d/month=%02d/day=%02d", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday);
    if (series->period == NANOS_PER_HOUR) buf_printf(out, "/hour=%02d", utc.tm_hour);
}

void series_put_folder(buf *out, const log_series *series, str tenant, int64_t period) {
    buf_printf(out, SERIES_FOLDER "/%s/" TENANT_KEY, series->folder);
    for (size_t i = 0; i < tenant.len; i++) {
        char c = tenant.ptr[i], lower = ascii_lower(c);
        bool is_plain = ascii_is_digit(c) || (lower >= 'a' && lower <= 'z') || (c && strchr("-_.~", c));
        buf_printf(out, is_plain ? "%c" : "%%%02X", (uint8_t)c);
    }
    buf_put(out, '/');
    put_date(out, series, period);
}

/* The 12 bits after the version hold a fraction of the millisecond, as RFC 9562 allows, to keep the order. */
void series_put_file_name(buf *out) {
    uint64_t micros = (uint64_t)times_now(), millis = micros / 1000, random = file_random_tag();
    buf_printf(out, "%08" PRIx64 "-%04" PRIx64 "-7%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64, millis >> 16,
               millis & 0xffff, micros % 1000 * 4096 / 1000, 0x8000 | random >> 50, random & 0xffffffffffff);
}

int64_t series_file_millis(str path) {
    char *next = memrchr(path.ptr, '/', path.len);
    uint64_t high = next ? strtoull(next + 1, &next, 16) : 0;
    return next && *next ? (int64_t)(high << 16 | strtoull(next + 1, NULL, 16)) : 0;
}

/* Takes the last name off the path. */
static str take_last(str *path) {
    const char *slash = path->len ? memrchr(path->ptr, '/', path->len) : NULL;
    str last = slash ? str_between(slash + 1, path->ptr + path->len) : *path;
    path->len -= last.len + (slash != NULL);
    return last;
}

static int take_number(str *path, str key) {
    str name = take_last(path);
    int value = 0;
    if (!str_starts_with(name, key) || name.len > key.len + 4) return -1;
    for (size_t i = key.len; i < name.len; i++) value = value * 10 + (uint8_t)(name.ptr[i] - '0');
    return value;
}

static bool unescape(str text, buf *out) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '%') {
            if (i + 2 >= text.len || !isxdigit((uint8_t)text.ptr[i + 1]) ||
                !isxdigit((uint8_t)text.ptr[i + 2]))
                return false;
            c = (char)strtol((char[]){text.ptr[i + 1], text.ptr[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (!c) return false;
        buf_put(out, c);
    }
    return scan_scalar.is_utf8(buf_str(out));
}

/* A date is right if it is written back as it was read. */
smew_status series_read_path(const log_series *series, str path, arena *a, series_place *out,
                             smew_error *err) {
    str rest = path;
    take_last(&rest);
    str folder = rest;
    struct tm utc = {0};
    if (series->period == NANOS_PER_HOUR) utc.tm_hour = take_number(&rest, STR("hour="));
    utc.tm_mday = take_number(&rest, STR("day="));
    utc.tm_mon = take_number(&rest, STR("month=")) - 1;
    utc.tm_year = take_number(&rest, STR("year=")) - 1900;
    out->period = timegm(&utc) / (series->period / NANOS_PER_SECOND);
    buf text = {0};
    buf_put(&text, '/');
    put_date(&text, series, out->period);
    bool has_date = str_equal(buf_str(&text), str_skip(folder, rest.len)) && out->period >= 0 &&
                    out->period <= INT64_MAX / series->period;
    str tenant = take_last(&rest);
    bool is_placed = has_date && str_starts_with(tenant, STR(TENANT_KEY)) &&
                     str_equal(take_last(&rest), str_of(series->folder));
    text.len = 0;
    bool is_spelt = is_placed && unescape(str_skip(tenant, strlen(TENANT_KEY)), &text);
    out->tenant = buf_keep(&text, a);
    if (a->failed) return err_no_memory(err);
    if (!is_placed)
        return err_set(err, SMEW_INVALID, -1,
                       "\"%.*s\" is not in a folder of the form %s/" TENANT_KEY
                       "T/year=YYYY/month=MM/day=DD%s",
                       STR_ARG(path), series->folder, series->period == NANOS_PER_HOUR ? "/hour=HH" : "");
    if (!is_spelt)
        return err_set(err, SMEW_INVALID, -1, "the tenant in the path \"%.*s\" has a broken escape",
                       STR_ARG(path));
    return SMEW_OK;
}
