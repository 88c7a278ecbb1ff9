/* filter.c: a request's arguments, from text. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "logs/reader.h"
#include "logs/trace_id.h"
#include "shred/instant.h"
#include "shred/scan.h"
#include "store/times.h"

enum { DEFAULT_BUCKETS = 20, MOST_BUCKETS = 1000, MOST_SEVERITY = 24 };

const logs_argument_row logs_arguments[LOGS_ARGUMENT_COUNT] = {
#define LOGS_ARGUMENT(member, name, value, kinds, help)                                                      \
    {name, _Generic(value, char * : false, default : true), kinds},
#include "logs/arguments.def"
#undef LOGS_ARGUMENT
};

const char *logs_kind_name(logs_kind kind) {
    static const char *const names[LOGS_KIND_COUNT] = {"templates", "search", "drift",
                                                       "cat",       "stats",  "check"};
    return names[kind];
}

static bool read_number(const char *text, int64_t least, int64_t most, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return ascii_is_digit(*text) && !*end && !errno && *out >= least && *out <= most;
}

/* Gives nanoseconds, which may lie outside what a row can have. */
static bool read_time(const char *text, int128 *out) {
    enum { MINUTES_LEN = sizeof "2026-01-31T12:00" - 1 };
    char padded[INSTANT_TEXT_MAX + SCAN_PADDING] = {0};
    size_t len = strlen(text);
    shred_value time;
    int64_t age = times_read_period(text);
    *out = (int128)times_now() * 1000 - (int128)age * NANOS_PER_SECOND;
    if (age || strcmp(text, "now") == 0) return true;
    if (len > INSTANT_TEXT_MAX || !instant_is_likely((str){text, len})) return false;
    bool lacks_seconds = len >= MINUTES_LEN && text[MINUTES_LEN] != ':';
    snprintf(padded, sizeof padded, "%.*s%s%s", MINUTES_LEN, text, lacks_seconds ? ":00" : "",
             len > MINUTES_LEN ? text + MINUTES_LEN : "");
    if (!instant_read(str_of(padded), &time)) return false;
    *out = time.kind == KIND_DATE ? (int128)time.integer * INSTANT_MICROS_PER_DAY * 1000
                                  : (int128)time.integer * 1000 + instant_nanos(&time);
    return true;
}

static bool read_severity(const char *text, int64_t *out) {
    static const struct {
        const char *name;
        int64_t number;
    } levels[] = {{"trace", 1},    {"debug", 5},  {"info", 9},  {"warn", 13},
                  {"warning", 13}, {"error", 17}, {"fatal", 21}};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        *out = levels[i].number;
        if (str_equal_fold(str_of(text), str_of(levels[i].name))) return true;
    }
    return read_number(text, 0, MOST_SEVERITY, out);
}

/* With the dashes that SQL shows it with, or without. */
static bool is_trace_id(const char *text) {
    char digits[2 * TRACE_ID_BYTES + 1], id[TRACE_ID_BYTES];
    size_t len = 0;
    for (; *text && len < sizeof digits; text++)
        if (*text != '-') digits[len++] = *text;
    return trace_id_read_hex((str){digits, len}, id, sizeof id);
}

static void narrow(report_filter *f, int128 first, int128 last) {
    if (first > f->last_time || last < f->first_time) {
        f->first_time = 1;
        f->last_time = 0;
        return;
    }
    if (first > f->first_time) f->first_time = (int64_t)first;
    if (last < f->last_time) f->last_time = (int64_t)last;
}

/* Gives what the argument takes if the text is not that, and else NULL. */
static const char *read_argument(logs_argument which, const char *text, report_filter *f) {
    int128 time;
    switch (which) {
    case LOGS_ARGUMENT_since:
    case LOGS_ARGUMENT_until:
        if (!read_time(text, &time))
            return "a time such as 2026-01-31 or 2026-01-31T12:00:00Z, or an age such as 2h or 30min";
        narrow(f, which == LOGS_ARGUMENT_since ? time : 0,
               which == LOGS_ARGUMENT_until ? time - 1 : INT64_MAX);
        return NULL;
    case LOGS_ARGUMENT_severity:
        return read_severity(text, &f->severity) ? NULL
                                                 : "trace, debug, info, warn, error, fatal, or 0 to 24";
    case LOGS_ARGUMENT_template_id:
        return read_number(text, 0, INT64_MAX, &f->template_id) ? NULL : "a template's number";
    case LOGS_ARGUMENT_limit: return read_number(text, 1, INT32_MAX, &f->limit) ? NULL : "a number from 1 up";
    case LOGS_ARGUMENT_buckets:
        return read_number(text, 1, MOST_BUCKETS, &f->buckets) ? NULL : "a number from 1 to 1000";
    case LOGS_ARGUMENT_trace_id:
        return is_trace_id((f->trace_id = str_of(text)).ptr) ? NULL : "32 hex digits";
    case LOGS_ARGUMENT_text: return scan_scalar.is_utf8(f->text = str_of(text)) ? NULL : "UTF-8";
    default: return NULL;
    }
}

smew_status report_read_filter(const logs_request *request, report_filter *out, smew_error *err) {
    const char *const *given = request->arguments;
    *out = (report_filter){.last_time = INT64_MAX,
                           .template_id = -1,
                           .limit = -1,
                           .buckets = DEFAULT_BUCKETS,
                           .ignores_case = given[LOGS_ARGUMENT_ignore_case],
                           .is_newest_first = given[LOGS_ARGUMENT_newest_first],
                           .only_counts = given[LOGS_ARGUMENT_count],
                           .uses_line_time = given[LOGS_ARGUMENT_line_time]};
    for (logs_argument i = 0; i < LOGS_ARGUMENT_COUNT; i++) {
        if (!given[i]) continue;
        if (!(logs_arguments[i].kinds >> request->kind & 1))
            return err_set(err, SMEW_INVALID, -1, "\"%s\" does not take %s", logs_kind_name(request->kind),
                           logs_arguments[i].name);
        const char *wanted = read_argument(i, given[i], out);
        if (wanted)
            return err_set(err, SMEW_INVALID, -1, "%s takes %s, and not \"%s\"", logs_arguments[i].name,
                           wanted, given[i]);
    }
    /* Another writer's lake may have longer names than smew gives. */
    bool is_any_text = request->from && request->tenant.len && scan_scalar.is_utf8(request->tenant);
    return request->tenant.ptr && !is_any_text ? logs_check_tenant(request->tenant, err) : SMEW_OK;
}

smew_status logs_check_request(const logs_request *request, smew_error *err) {
    return report_read_filter(request, &(report_filter){0}, err);
}
