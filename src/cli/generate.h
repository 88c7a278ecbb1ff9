/* generate.h: the program's own tables, from which "smew generate" writes its manual page and completion. */
#pragma once
#include "cli/command.h"

typedef struct {
    const char *summary; /* follows the program's name */
    const cli_command *const *commands;
    size_t command_count;
    const cli_option *options; /* that every command takes */
} cli_program;

extern const cli_program cli_this_program;
