#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(smew_error *err, const char *text) {
    size_t used = strlen(err->message);
    size_t len = strnlen(text, sizeof err->message - 1 - used);
    memcpy(err->message + used, text, len);
    err->message[used + len] = '\0';
}

void err_fill(smew_error *err, smew_status code, int64_t pos, const char *fmt, ...) {
    *err = (smew_error){.code = code, .pos = pos};
    va_list args;
    va_start(args, fmt);
    vsnprintf(err->message, sizeof err->message, fmt, args);
    va_end(args);
}

void err_fill_errno(smew_error *err, const char *fmt, ...) {
    char scratch[128];
    const char *cause = strerror_r(errno, scratch, sizeof scratch);
    *err = (smew_error){.code = SMEW_IO, .pos = -1};
    va_list args;
    va_start(args, fmt);
    vsnprintf(err->message, sizeof err->message, fmt, args);
    va_end(args);
    append(err, ": ");
    append(err, cause);
}

void err_hint(smew_error *err, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    vsnprintf(err->hint, sizeof err->hint, fmt, args);
    va_end(args);
}

void err_prefix(smew_error *err, const char *fmt, ...) {
    smew_error inner = *err;
    va_list args;
    va_start(args, fmt);
    vsnprintf(err->message, sizeof err->message, fmt, args);
    va_end(args);
    append(err, inner.message);
}
