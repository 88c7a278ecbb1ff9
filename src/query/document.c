#include "query/document.h"

#include "ingest/slicer.h"

static const char *skip_gap(const char *p, const char *end) {
    while (p < end && (json_is_space(*p) || !*p)) p++;
    return p;
}

bool document_is_valid(document_check *check, str value) {
    json_reader *r = &check->reader;
    check->padded.len = check->count = 0;
    buf_append(&check->padded, str_starts_with(value, STR("\xEF\xBB\xBF")) ? str_skip(value, 3) : value);
    if (!slicer_pad(&check->padded) || check->padded.failed) return false;
    r->builder = &check->builder;
    r->scan = scan_best();
    r->end = check->padded.ptr + check->padded.len;
    r->repair = NULL;
    check->text = (str){skip_gap(check->padded.ptr, r->end), 0};
    for (const char *p = check->text.ptr; p < r->end; check->count++) {
        const char *after = json_read_compact(r, p, 0, NULL);
        if (after && r->repair) after = json_fail(r, p, r->repair);
        if (after && after < r->end && *p != '{' && *p != '[' && skip_gap(after, r->end) == after)
            after = json_fail(r, after, "a value runs into the text after it");
        if (!after) return false;
        check->text = str_between(check->text.ptr, after);
        p = skip_gap(after, r->end);
    }
    return true;
}

void document_check_free(document_check *check) {
    buf_free(&check->padded);
    buf_free(&check->reader.string);
    buf_free(&check->reader.compact);
}
