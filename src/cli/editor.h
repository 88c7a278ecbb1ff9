/* editor.h: reading lines at a terminal, through libedit. It draws on standard error, so that results
 * can be redirected. */
#pragma once
#include "cli/complete.h"
#include "cli/history.h"

/* Answers Tab in a line, of which `cursor` bytes are before the cursor. */
typedef smew_status editor_completer(void *context, str line, size_t cursor, arena *a, completion *out,
                                     smew_error *err);

typedef struct editor editor;

typedef enum { EDITOR_LINE, EDITOR_CANCELLED /* Ctrl-C */, EDITOR_END /* Ctrl-D */ } editor_outcome;

SMEW_CHECKED smew_status editor_open(shell_history *past, editor_completer *complete, void *context,
                                     editor **out, smew_error *err);
void editor_close(editor *e);

/* The line, with its line break, lives until the next call. */
editor_outcome editor_read(editor *e, const char *prompt, str *line);
