/* head.h: the time and severity that a line of text starts with, in the common layouts. */
#pragma once
#include <stdint.h>

#include "base/str.h"

typedef struct {
    int64_t time_nanos; /* since 1970, or 0 if the line has none. A time without a zone is taken as UTC. */
    str time_text;      /* in the line */
    uint8_t severity;   /* OpenTelemetry's number, or 0 */
    str severity_text;  /* in the line; its ptr is NULL if there is none */
} line_head;

/* A time without a year gets the last one that puts it no more than a day after `now_nanos`. */
line_head line_head_read(str line, int64_t now_nanos);
