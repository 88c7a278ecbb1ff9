/* log.h: the server's log, one JSON object to a line on standard error. Never pass it a token, a header,
 * a query string or SQL. Any thread may call these. */
#pragma once
#include "base/buf.h"

typedef enum { LOG_INFO, LOG_WARNING, LOG_ERROR } log_level;

typedef struct {
    const char *key;
    str text; /* any bytes; if its ptr is NULL, the value is `number` */
    int64_t number;
} log_field;

void log_write(log_level level, const char *event, const log_field *fields, size_t count);

/* log_event(LOG_INFO, "reopened", {"path", .text = path}, {"attempts", .number = 3}) */
#define log_event(level, event, ...)                                                                         \
    log_write(level, event, (const log_field[]){__VA_ARGS__}, COUNT_OF(((const log_field[]){__VA_ARGS__})))

/* Appends any bytes as a JSON string that is valid UTF-8, and that cannot command a terminal. */
void log_put_string(buf *out, str text);
