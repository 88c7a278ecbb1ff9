/* load_text.c: text as records, one to a line. Every byte lands in a line or in its ending. */
#include <inttypes.h>

#include "ingest/sniff.h"
#include "logs/load.h"
#include "logs/trace_id.h"
#include "mine/head.h"
#include "shred/scan.h"
#include "store/times.h"

enum { READ_BYTES = 256 << 10 };

#define BYTE_ORDER_MARK STR("\xef\xbb\xbf")

typedef struct {
    log_load *load;
    int64_t now;
    buf text, separators;

    /* Of the source in hand. */
    const char *name;
    uint64_t lines;
    int64_t last_time;
    char line_end;
} text_reader;

/* The miner never sees a byte order mark, which goes back before the first separator, or the body. */
static bool restore_mark(text_reader *t, log_record *r, str line, size_t mark_len) {
    if (r->own[OWN_BODY].ptr) r->own[OWN_BODY] = line;
    if (!r->separator_count) return true;
    t->separators.len = 0;
    buf_write(&t->separators, &(str){line.ptr, mark_len + r->separators->len}, sizeof(str));
    buf_write(&t->separators, r->separators + 1, (r->separator_count - 1) * sizeof(str));
    r->separators = BUF_ITEMS(t->separators, str);
    return !t->separators.failed;
}

/* The miner takes any id for a value. */
static bool may_hold_trace_id(const log_record *r) {
    bool may = r->own[OWN_BODY].ptr != NULL;
    for (size_t i = 0; i < r->param_count; i++) may |= r->params[i].len >= 2 * TRACE_ID_BYTES;
    return may;
}

/* A line with no time, such as a frame of a stack trace, was observed with the last one that had one. */
static smew_status add_line(text_reader *t, log_record *r, str line, str ending, smew_error *err) {
    size_t mark_len = !t->lines++ && str_starts_with(line, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.len : 0;
    str body = str_skip(line, mark_len);
    line_head head = line_head_read(body, t->now);
    bool has_time = head.time_nanos > 0, has_overflow;
    if (has_time) t->last_time = head.time_nanos;
    r->marks[MARK_TIME] = has_time ? head.time_nanos : 0;
    r->marks[MARK_OBSERVED_TIME] = has_time || !t->last_time ? t->now : t->last_time;
    r->numbers[NUMBER_SEVERITY] = head.severity;
    r->texts[TEXT_SEVERITY] = head.severity_text;
    r->texts[TEXT_LINE_ENDING] = ending;
    smew_status rc = load_mine(t->load, r, body, &has_overflow, err);
    char trace_id[TRACE_ID_BYTES];
    if (!rc && may_hold_trace_id(r) && trace_id_find(body, trace_id))
        r->own[OWN_TRACE_ID] = (str){trace_id, sizeof trace_id};
    if (!rc && mark_len && !restore_mark(t, r, line, mark_len)) rc = err_no_memory(err);
    if (!rc) rc = load_add(t->load, r, err);
    r->own[OWN_TRACE_ID] = (str){0};
    return rc;
}

static smew_status refuse_long_line(const text_reader *t, smew_error *err) {
    return err_set(err, SMEW_LIMIT, -1,
                   "\"%s\", line %" PRIu64 ": the line is longer than the limit of %d MiB", t->name,
                   t->lines + 1, LOGS_LINE_MAX >> 20);
}

/* Takes the whole lines off the text. Its first `searched` bytes hold no line end. */
static smew_status add_lines(text_reader *t, size_t searched, bool is_last, smew_error *err) {
    const char *start = t->text.ptr, *end = start + t->text.len, *from = start + searched;
    log_record record = {0};
    smew_status rc = SMEW_OK;
    for (const char *stop; !rc && (stop = memchr(from, t->line_end, (size_t)(end - from)));
         start = from = stop + 1) {
        const char *ending = stop - (stop > start && *stop == '\n' && stop[-1] == '\r');
        rc = ending - start > LOGS_LINE_MAX
                 ? refuse_long_line(t, err)
                 : add_line(t, &record, str_between(start, ending), str_between(ending, stop + 1), err);
    }
    if (!rc && end - start > LOGS_LINE_MAX + !is_last) rc = refuse_long_line(t, err);
    if (!rc && is_last && start < end) rc = add_line(t, &record, str_between(start, end), STR(""), err);
    load_pause(t->load);
    t->text.len = (size_t)(end - start);
    if (start > t->text.ptr) memmove(t->text.ptr, start, t->text.len);
    return rc;
}

static smew_status read_source(text_reader *t, input *in, smew_error *err) {
    log_load *l = t->load;
    smew_status rc = SMEW_OK;
    t->text.len = t->lines = 0;
    t->last_time = 0;
    t->line_end = '\0';
    for (bool is_last = false; !rc && !is_last;) {
        size_t kept = t->text.len;
        if ((rc = input_fill(in, &t->text, kept + READ_BYTES, err))) break;
        is_last = t->text.len < kept + READ_BYTES;
        /* One time for many lines costs nothing to store. */
        if (times_now() * 1000 > t->now + NANOS_PER_SECOND) t->now = times_now() * 1000;
        l->receipt->bytes += t->text.len - kept;
        if (!buf_reserve(&t->text, SCAN_PADDING)) return err_no_memory(err);
        memset(t->text.ptr + t->text.len, 0, SCAN_PADDING);
        if (!t->line_end && (rc = sniff_refuse_packed(t->name, buf_str(&t->text), "logs ingest", err))) break;
        /* A lone CR ends lines only in a source that starts with no LF, as from an old Mac. */
        if (!t->line_end)
            t->line_end = memchr(t->text.ptr, '\n', t->text.len) || !memchr(t->text.ptr, '\r', t->text.len)
                              ? '\n'
                              : '\r';
        rc = add_lines(t, kept, is_last, err);
        l->target->run->rows_read = l->receipt->lines;
        if (!rc && l->target->run->cancelled) rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
    }
    return rc;
}

smew_status logs_load_text(const logs_target *target, const input_source *sources, size_t count,
                           const char *encoding, logs_receipt *out, smew_error *err) {
    load_run *run = target->run;
    input_options options = {encoding, &run->bytes_read, {&run->cancelled, &run->cancelled}};
    text_reader t = {.now = times_now() * 1000};
    smew_status rc = load_begin(target, out, &t.load, err);
    for (size_t i = 0; i < count && !rc; i++) {
        input *in;
        t.name = sources[i].name;
        rc = input_open(&sources[i], &options, &in, err);
        if (!rc) rc = read_source(&t, in, err);
        input_close(in);
    }
    buf_free(&t.text);
    buf_free(&t.separators);
    return load_end(t.load, rc, err);
}
