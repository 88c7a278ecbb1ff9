/* error.h: how a failure travels. The code that detects it fills the caller's smew_error, callers
 * pass it up, and only an edge renders it. */
#pragma once
#include "smew_error.h"

#define SMEW_CHECKED __attribute__((warn_unused_result))
#define SMEW_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

void err_fill(smew_error *err, smew_status code, int64_t pos, const char *fmt, ...) SMEW_PRINTF(4);
void err_fill_errno(smew_error *err, const char *fmt, ...) SMEW_PRINTF(2);

/* These fill *err, clear its hint and yield the code, so that failing takes one statement. They are
 * macros so that the compiler and the analyser see which code comes back. */
#define err_set(err, code, pos, ...) (err_fill(err, code, pos, __VA_ARGS__), err_code(code))
#define err_errno(err, ...) (err_fill_errno(err, __VA_ARGS__), err_code(SMEW_IO)) /* adds ": strerror" */
#define err_no_memory(err) err_set(err, SMEW_LIMIT, -1, "out of memory")
static inline smew_status err_code(smew_status code) { return code; }

void err_hint(smew_error *err, const char *fmt, ...) SMEW_PRINTF(2);

/* Puts context before the message: "events.json, line 3: " + message. Keeps the code and hint. */
void err_prefix(smew_error *err, const char *fmt, ...) SMEW_PRINTF(2);
