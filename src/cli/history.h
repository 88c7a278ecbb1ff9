/* history.h: the shell's history, kept in a file that only its owner can read. Shells can share it. */
#pragma once
#include <histedit.h>

#include "base/buf.h"

typedef struct {
    History *entries;
    buf path; /* empty if nothing is saved */
} shell_history;

SMEW_CHECKED smew_status shell_history_open(shell_history *h, smew_error *err);

/* A failure to save costs one warning, and the shell goes on without the file. */
void shell_history_add(shell_history *h, str entry);
void shell_history_close(shell_history *h);
