/* report.h: the errors of one response, as JSON. */
#pragma once
#include "base/buf.h"
#include "graphql/value.h"

enum { REPORT_MAX_ERRORS = 100 }; /* further ones are left out */

#define CODE_PARSE "GRAPHQL_PARSE_FAILED"
#define CODE_VALIDATION "GRAPHQL_VALIDATION_FAILED"
#define CODE_INPUT "BAD_USER_INPUT"
#define CODE_LIMIT "LIMIT_EXCEEDED"

typedef struct graphql_path {
    const struct graphql_path *parent;
    str key; /* has no ptr for an item of a list */
    size_t index;
} graphql_path;

typedef struct {
    str source;
    buf errors; /* objects, with commas between them */
    size_t count;
} graphql_report;

/* `pos` is in the source, or -1. `path` may be NULL. */
void report_add(graphql_report *r, const char *code, int64_t pos, const graphql_path *path,
                const char *format, ...) SMEW_PRINTF(5);

/* Adds what a function failed with, and its hint. */
void report_failure(graphql_report *r, const char *code, const graphql_path *path, const smew_error *failure);

static inline bool report_is_full(const graphql_report *r) { return r->count >= REPORT_MAX_ERRORS; }
