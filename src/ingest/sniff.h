/* sniff.h: what a file's first bytes show. They never choose how it is decoded; they only explain a
 * refusal, and tell which byte ends a line. */
#pragma once
#include "base/error.h"
#include "base/str.h"

enum { SNIFF_BYTES = 64 << 10 };

/* Fails if the input is UTF-16 or a binary file. *is_unknown says that the file is of no kind named here. */
SMEW_CHECKED smew_status sniff_refuse_binary(const char *name, str head, bool *is_unknown, smew_error *err);

/* Fails only for an archive, or a compression that smew does not read. `command` is for the hint. */
SMEW_CHECKED smew_status sniff_refuse_packed(const char *name, str head, const char *command,
                                             smew_error *err);

bool sniff_is_database(str head);

/* '\r' for a file that has no other line end. */
char sniff_line_end(str head);

/* Sets a hint for an input that had no good record, from the first line that was rejected. */
void sniff_hint_not_json(str line, smew_error *err);
