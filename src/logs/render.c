/* render.c: a report's rows as JSON, and as the bytes that were ingested. */
#include <inttypes.h>
#include <time.h>

#include "base/base64.h"
#include "base/json_text.h"
#include "logs/reader.h"
#include "shred/scan.h"

int64_t logs_cell_number(str cell) {
    uint64_t value = 0;
    for (size_t i = 0; i < cell.len && ascii_is_digit(cell.ptr[i]); i++)
        value = value * 10 + (uint64_t)(cell.ptr[i] - '0');
    return (int64_t)value;
}

void logs_put_time(buf *out, str nanos) {
    int64_t value = logs_cell_number(nanos), fraction = value % NANOS_PER_SECOND;
    struct tm utc;
    char text[sizeof "2026-01-31T12:00:00"];
    buf_write(out, text,
              strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){value / NANOS_PER_SECOND}, &utc)));
    int digits = 9;
    for (; fraction && fraction % 1000 == 0; digits -= 3) fraction /= 1000;
    if (fraction) buf_printf(out, ".%0*" PRId64, digits, fraction);
    buf_put(out, 'Z');
}

/* JSON cannot hold bytes that are not UTF-8, so such a line also comes in base64. */
static void put_line(buf *out, str line, buf *scratch) {
    if (scan_best()->is_utf8(line)) return json_put_string(out, line);
    scratch->len = 0;
    scan_append_mended(scratch, line);
    json_put_string(out, buf_str(scratch));
    buf_append(out, STR(",\"line_base64\":\""));
    base64_encode(out, line);
    buf_put(out, '"');
}

static void put_cell(buf *out, cell_kind kind, str cell, buf *scratch) {
    if (!cell.ptr) return buf_append(out, STR("null"));
    switch (kind) {
    case CELL_PLAIN: return buf_append(out, cell);
    case CELL_LINE: return put_line(out, cell, scratch);
    case CELL_TIME:
        buf_put(out, '"');
        logs_put_time(out, cell);
        return buf_put(out, '"');
    default:
        if (kind == CELL_TEXT || !json_put_compact(out, cell)) json_put_string(out, cell);
    }
}

static void put_object(logs_report *r, const str *cells, buf *out) {
    for (size_t i = 0; i < r->column_count; i++) {
        buf_append(out, i ? STR(",\"") : STR("{\""));
        buf_append(out, str_of(r->columns[i].name));
        buf_append(out, STR("\":"));
        put_cell(out, r->columns[i].kind, cells[i], &r->scratch);
    }
    buf_put(out, '}');
}

smew_status logs_report_write(logs_report *r, buf *out, size_t wanted, bool *is_done, smew_error *err) {
    logs_format format = r->request->format;
    for (*is_done = false; !*is_done && out->len < wanted && !out->failed;) {
        const str *cells;
        smew_status rc = logs_report_next(r, &cells, err);
        if (rc) return rc;
        if ((*is_done = !cells)) {
            if (format == LOGS_JSON) buf_append(out, r->rows_given ? STR("]\n") : STR("[]\n"));
        } else if (format == LOGS_TEXT) {
            buf_append(out, cells[LINE_TEXT]);
            buf_append(out, cells[LINE_ENDING].ptr ? cells[LINE_ENDING] : STR("\n"));
        } else {
            if (format == LOGS_JSON) buf_append(out, r->rows_given > 1 ? STR(",\n") : STR("["));
            put_object(r, cells, out);
            if (format == LOGS_NDJSON) buf_put(out, '\n');
        }
    }
    return r->scratch.failed ? err_no_memory(err) : buf_status(out, err);
}
