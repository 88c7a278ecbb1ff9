/* terminal.h: text for people. Control characters, invalid UTF-8 and the marks that reorder a line are
 * shown as escapes (\n, \x1B, \u202E), so that users' text can never command a terminal. */
#pragma once
#include <stdio.h>

#include "base/buf.h"

/* Appends text as one safe line, and returns the cells that it takes on a screen. Text wider than
 * `max_width` is cut, and ends in an ellipsis. */
size_t terminal_put_cut(buf *out, str text, size_t max_width);
static inline size_t terminal_put(buf *out, str text) { return terminal_put_cut(out, text, SIZE_MAX); }

/* Keeps line breaks and tabs. Its escapes are all \u00XX, so that JSON stays JSON. */
void terminal_put_lines(buf *out, str text);

/* Prints users' text as one safe line. */
void terminal_print(FILE *out, str text);

/* Appends 1234567 as 1,234,567. */
void terminal_put_count(buf *out, uint64_t count);

/* The same with a noun, which takes an s unless the count is 1. */
void terminal_put_counted(buf *out, uint64_t count, const char *noun);

/* The one place that renders an error and its hint, on standard error. */
void terminal_report(const smew_error *err);

/* The width of the terminal on a descriptor, or 0 if it is not one. */
size_t terminal_width(int fd);

/* Whether a descriptor is a terminal that wants bold and dim text. */
bool terminal_has_style(int fd);
