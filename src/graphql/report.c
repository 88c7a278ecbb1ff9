#include "graphql/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/json_text.h"
#include "shred/scan.h"

/* Columns count UTF-16 units from 1, as the editors that show them do. */
static void put_location(buf *out, str source, size_t pos) {
    size_t line = 1, column = 1;
    for (size_t i = 0; i < pos && i < source.len; i++) {
        uint8_t byte = (uint8_t)source.ptr[i];
        bool is_pair = byte == '\r' && i + 1 < source.len && source.ptr[i + 1] == '\n';
        bool ends_line = byte == '\n' || (byte == '\r' && !is_pair);
        line += ends_line;
        column = ends_line ? 1 : column + ((byte & 0xc0) != 0x80) + (byte >= 0xf0);
    }
    buf_printf(out, ",\"locations\":[{\"line\":%zu,\"column\":%zu}]", line, column);
}

static void put_path(buf *out, const graphql_path *path) {
    if (path->parent) put_path(out, path->parent);
    buf_append(out, path->parent ? STR(",") : STR(",\"path\":["));
    if (path->key.ptr)
        json_put_string(out, path->key);
    else
        buf_printf(out, "%zu", path->index);
}

void report_add(graphql_report *r, const char *code, int64_t pos, const graphql_path *path,
                const char *format, ...) {
    if (report_is_full(r)) return;
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    buf message = {0}; /* the text may have been cut inside a character */
    scan_append_mended(&message, str_of(text));
    buf_append(&r->errors, r->count++ ? STR(",{\"message\":") : STR("{\"message\":"));
    json_put_string(&r->errors, buf_str(&message));
    buf_free(&message);
    if (pos >= 0) put_location(&r->errors, r->source, (size_t)pos);
    if (path) put_path(&r->errors, path);
    buf_printf(&r->errors, "%s,\"extensions\":{\"code\":\"%s\"}}", path ? "]" : "", code);
}

void report_failure(graphql_report *r, const char *code, const graphql_path *path,
                    const smew_error *failure) {
    size_t len = strlen(failure->message);
    const char *between = !*failure->hint ? "" : len && failure->message[len - 1] == '.' ? " " : ". ";
    report_add(r, code, failure->pos, path, "%s%s%s", failure->message, between, failure->hint);
}
