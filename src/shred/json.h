/* json.h: JSON's grammar, checked as it is read. Each function takes a position and returns the one after
 * what it read, or NULL with the reader's fault set. Input is padded as scan.h says. */
#pragma once
#include "shred/builder.h"
#include "shred/scan.h"

enum { JSON_MAX_NESTING = 512 };

typedef struct {
    shred_builder *builder; /* owns text that had to be rewritten */
    const scan_kernels *scan;
    const char *end;
    uint32_t max_depth; /* objects below this many keys stay JSON */
    const char *fault, *fault_at;
    const char *repair; /* what was mended since the caller last cleared this */
    buf string, compact;
} json_reader;

static inline const char *json_fail(json_reader *r, const char *at, const char *fault) {
    r->fault = fault;
    r->fault_at = at;
    return NULL;
}

const char *json_too_deep(json_reader *r, const char *at);

static inline bool json_is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

/* The end of the comment at p, or p if there is none. One that may go on past the input ends there. */
const char *json_comment_end(const char *p, const char *end);

/* Skips white space. Comments are skipped too, as a repair. Never fails. */
const char *json_skip_comments(json_reader *r, const char *p);
static inline const char *json_skip_space(json_reader *r, const char *p) {
    while (json_is_space(*p)) p++;
    return *p == '/' ? json_skip_comments(r, p) : p;
}

/* Reads the string whose opening quote is at p. *out points into the input, or else at r->string, which
 * the next string overwrites. */
const char *json_read_any_string(json_reader *r, const char *p, str *out);
static inline const char *json_read_string(json_reader *r, const char *p, str *out) {
    size_t len = scan_plain_prefix(p + 1);
    if (len == 16) len += scan_plain_prefix(p + 17);
    if (p[1 + len] != '"') return json_read_any_string(r, p, out);
    *out = (str){p + 1, len};
    return p + len + 2;
}

/* Reads a key, its colon and the space after it. */
const char *json_read_key(json_reader *r, const char *p, str *key);

/* Reads true, false, null or a number. */
const char *json_read_literal(json_reader *r, const char *p, shred_value *out);

/* Reads any value as KIND_JSON: without white space, and with one spelling for each string, so that how
 * a file was printed does not show. `nesting` counts the objects and arrays around it. With a NULL `out`
 * it only checks. */
const char *json_read_compact(json_reader *r, const char *p, unsigned nesting, shred_value *out);
