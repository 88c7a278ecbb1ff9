#include "cli/logs_text.h"

#include <inttypes.h>

#include "base/json_text.h"
#include "cli/progress.h"
#include "cli/terminal.h"

enum { COUNT_WIDTH = 13, SECONDS_DIGITS = sizeof "2026-01-31T12:00:00" - 1 };

static void put_count(buf *out, uint64_t count, int width) {
    buf text = {0};
    terminal_put_count(&text, count);
    buf_printf(out, "%*s", width, buf_cstr(&text));
    buf_free(&text);
}

static void put_seconds(buf *out, str nanos) {
    size_t start = out->len;
    logs_put_time(out, nanos);
    if (!out->failed) out->len = start + SECONDS_DIGITS;
    buf_put(out, 'Z');
}

/* From a JSON array of counts. A step with no line is blank, so that a rare event stands out. */
static void put_sparkline(buf *out, str counts) {
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int64_t most = 1;
    bool more = true;
    for (str rest = str_skip(counts, 1); more;) {
        int64_t count = logs_cell_number(str_take_until(&rest, ',', &more));
        if (count > most) most = count;
    }
    more = true;
    for (str rest = str_skip(counts, 1); more;)
        buf_append(out,
                   str_of(bars[(logs_cell_number(str_take_until(&rest, ',', &more)) * 8 + most - 1) / most]));
}

static void put_template_text(buf *out, str text) {
    terminal_put(out, !text.ptr ? STR("(no template)") : text.len ? text : STR("(structured)"));
    buf_put(out, '\n');
}

static void put_template(buf *out, const str *cells, bool is_first) {
    if (is_first) {
        int steps = 1;
        for (size_t i = 0; i < cells[TEMPLATES_SPARKLINE].len; i++)
            steps += cells[TEMPLATES_SPARKLINE].ptr[i] == ',';
        buf_printf(out, "%6s %*s  %-*.*s  template\n", "id", COUNT_WIDTH, "lines", steps, steps, "over time");
    }
    buf_printf(out, "%6.*s ", STR_ARG(cells[TEMPLATES_ID]));
    put_count(out, (uint64_t)logs_cell_number(cells[TEMPLATES_COUNT]), COUNT_WIDTH);
    buf_append(out, STR("  "));
    put_sparkline(out, cells[TEMPLATES_SPARKLINE]);
    buf_append(out, STR("  "));
    put_template_text(out, cells[TEMPLATES_TEXT]);
}

static void put_change(buf *out, const str *cells, bool is_first) {
    if (is_first) buf_printf(out, "%-20s  %-7s %6s  template\n", "time", "change", "id");
    put_seconds(out, cells[DRIFT_FIRST_TIME]);
    buf_printf(out, "  %-7.*s %6.*s  ", STR_ARG(cells[DRIFT_CHANGE]), STR_ARG(cells[DRIFT_ID]));
    put_template_text(out, cells[DRIFT_TEXT]);
    if (!cells[DRIFT_OLD_TEXT].ptr) return;
    bool is_same = str_equal(cells[DRIFT_OLD_TEXT], cells[DRIFT_TEXT]);
    buf_printf(out, "%36s  ", is_same ? "" : "was");
    put_template_text(out, is_same ? STR("(a parameter has a new type)") : cells[DRIFT_OLD_TEXT]);
}

/* A line of a text file shows its own time and severity, and an OTLP record's body does not. */
static void put_line(buf *out, const str *cells, bool is_search, bool escapes) {
    if (is_search && !cells[LINE_ENDING].ptr) {
        if (cells[LINE_TIME].ptr) logs_put_time(out, cells[LINE_TIME]);
        if (cells[LINE_TIME].ptr) buf_put(out, ' ');
        if (cells[LINE_SEVERITY].ptr) terminal_put(out, cells[LINE_SEVERITY]);
        if (cells[LINE_SEVERITY].ptr) buf_put(out, ' ');
    }
    if (escapes && cells[LINE_TEXT].ptr)
        terminal_put_lines(out, cells[LINE_TEXT]);
    else
        buf_append(out, cells[LINE_TEXT]);
    buf_put(out, '\n');
}

static void put_tenant(buf *out, const str *cells, bool is_check) {
    terminal_put(out, cells[STATS_TENANT]);
    buf_append(out, is_check ? STR(": sound, with ") : STR(": "));
    terminal_put_counted(out, (uint64_t)logs_cell_number(cells[STATS_LINES]), "line");
    buf_append(out, STR(" and "));
    terminal_put_counted(out, (uint64_t)logs_cell_number(cells[STATS_TEMPLATES]), "template");
    buf_append(out, STR(" in "));
    terminal_put_counted(out, (uint64_t)logs_cell_number(cells[STATS_FILES]), "file");
    buf_append(out, STR(" ("));
    progress_put_size(out, (double)logs_cell_number(cells[STATS_BYTES]));
    buf_append(out, STR(")\n"));
    static const char *const labels[] = {"merges",
                                         "parse failures",
                                         "share that keeps its body",
                                         "median confidence",
                                         "1st percentile of confidence",
                                         "overflows"};
    for (size_t i = 0; !is_check && i < COUNT_OF(labels); i++) {
        buf_printf(out, "  %-30s", labels[i]);
        terminal_put(out, cells[STATS_MERGES + i].ptr ? cells[STATS_MERGES + i] : STR("-"));
        buf_put(out, '\n');
    }
}

static void put_row(logs_printer *p, const str *cells, buf *out) {
    logs_kind kind = p->request->kind;
    if (p->request->arguments[LOGS_ARGUMENT_count])
        buf_printf(out, "%.*s\n", STR_ARG(cells[0]));
    else if (kind == LOGS_TEMPLATES)
        put_template(out, cells, !p->has_begun);
    else if (kind == LOGS_DRIFT)
        put_change(out, cells, !p->has_begun);
    else if (kind == LOGS_SEARCH || kind == LOGS_CAT)
        put_line(out, cells, kind == LOGS_SEARCH, p->escapes_lines);
    else
        put_tenant(out, cells, kind == LOGS_CHECK);
    p->has_begun = true;
}

static smew_status print_escaped_json(logs_report *report, buf *out, size_t wanted, bool *is_done,
                                      smew_error *err) {
    buf json = {0};
    smew_status rc = logs_report_write(report, &json, wanted, is_done, err);
    terminal_put_lines(out, buf_str(&json));
    buf_free(&json);
    return rc;
}

smew_status logs_print(logs_printer *p, logs_report *report, buf *out, size_t wanted, bool *is_done,
                       smew_error *err) {
    bool is_json = p->request->format != LOGS_TEXT;
    if (is_json && p->escapes_lines) return print_escaped_json(report, out, wanted, is_done, err);
    if (is_json || (p->request->kind == LOGS_CAT && !p->escapes_lines))
        return logs_report_write(report, out, wanted, is_done, err);
    for (*is_done = false; !*is_done && out->len < wanted && !out->failed;) {
        const str *cells;
        smew_status rc = logs_report_next(report, &cells, err);
        if (rc) return rc;
        if (!(*is_done = !cells)) put_row(p, cells, out);
    }
    return buf_status(out, err);
}

/* ---- Receipts ---- */

static void put_json_receipt(buf *out, const logs_receipt *r, str tenant, double seconds) {
    buf_append(out, STR("{\"tenant_id\":"));
    json_put_string(out, tenant);
    buf_printf(out,
               ",\"lines\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"files\":%" PRIu64 ",\"file_bytes\":%" PRIu64
               ",\"templates\":%" PRIu64 ",\"new_templates\":%" PRIu64 ",\"overflows\":%" PRIu64
               ",\"parse_failures\":{",
               r->lines, r->bytes, r->files, r->file_bytes, r->templates, r->new_templates, r->overflows);
    size_t start = out->len;
    for (mine_failure i = MINE_NO_FAILURE + 1; i < MINE_FAILURE_COUNT; i++)
        if (r->failures[i])
            buf_printf(out, "%s\"%s\":%" PRIu64, out->len > start ? "," : "", mine_failure_name(i),
                       r->failures[i]);
    buf_printf(out, "},\"seconds\":%.3f}\n", seconds);
}

static void put_warning(buf *out, uint64_t count, const char *what) {
    if (!count) return;
    buf_append(out, STR("Warning: kept "));
    terminal_put_counted(out, count, "line");
    buf_printf(out, " whole, %s\n", what);
}

void logs_put_receipt(buf *out, const logs_receipt *r, str tenant, double seconds, bool as_json) {
    if (as_json) return put_json_receipt(out, r, tenant, seconds);
    buf_append(out, STR("Ingested "));
    terminal_put_counted(out, r->lines, "line");
    buf_append(out, STR(" ("));
    progress_put_size(out, (double)r->bytes);
    buf_append(out, STR(") for the tenant "));
    terminal_put(out, tenant);
    buf_printf(out, " in %.2f s\n", seconds);
    if (!r->lines) return;
    buf_append(out, STR("  "));
    terminal_put_counted(out, r->templates, "template");
    buf_append(out, STR(", "));
    terminal_put_count(out, r->new_templates);
    buf_append(out, STR(" new; "));
    terminal_put_counted(out, r->files, "file");
    buf_append(out, STR(" of "));
    progress_put_size(out, (double)r->file_bytes);
    buf_put(out, '\n');
    put_warning(out, r->failures[MINE_NOT_TEXT],
                "with no template, for a NUL or bytes that are not UTF-8. If the input has another encoding, "
                "name it with "
                "--encoding, such as UTF-16.");
    put_warning(out, r->failures[MINE_TOO_MANY_TEMPLATES],
                "with no template, since the tenant has all that --max-templates allows.");
    put_warning(out, r->failures[MINE_TOO_MANY_TOKENS],
                "with no template, for having more tokens than --max-line-tokens.");
    put_warning(out, r->overflows * 100 > r->lines ? r->overflows : 0,
                "over 1% of all, since a parameter overflowed --param-byte-limit.");
}
