/* options.h: command-line options as rows. Parsing and --help read the same row. */
#pragma once
#include <stddef.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/buf.h"

typedef enum {                /* and the type of the field that it sets */
               OPTION_FLAG,   /* bool */
               OPTION_TEXT,   /* const char *, never empty */
               OPTION_LIST,   /* cli_list, with an item for each time that the option is given */
               OPTION_NUMBER, /* unsigned, from `min` to `max` */
               OPTION_SIZE,   /* uint64_t bytes, written as 512MB or 1.5GiB */
               OPTION_CHOICE  /* unsigned or an enum: an index into `choices` */
} cli_option_kind;

typedef struct {
    const char **items;
    size_t count;
} cli_list;

typedef struct {
    const char *name; /* without its dashes; NULL ends a table */
    char letter;      /* the short form, if any */
    cli_option_kind kind;
    size_t offset;              /* of the field, in the settings that the table fills */
    const char *value;          /* what --help calls the value: PATH */
    const char *help;           /* one phrase; --help wraps it */
    const char *const *choices; /* ends with NULL */
    unsigned min, max;          /* a max of 0 is no limit */
    const char *fallback;       /* the value when the option is not given; else the field stays zero */
} cli_option;

/* A table and the struct that it fills. */
typedef struct {
    const cli_option *rows;
    void *settings;
} cli_option_set;

/* The arguments, and how far they have been read. */
typedef struct {
    char **next; /* ends with NULL */
    bool options_ended;
    arena *memory; /* for lists */
} cli_arguments;

SMEW_CHECKED smew_status options_set_fallbacks(cli_option_set set, smew_error *err);

/* Applies options until it meets an operand, which it returns. *operand is NULL at the end. */
SMEW_CHECKED smew_status options_parse(cli_arguments *args, const cli_option_set *sets, size_t set_count,
                                       const char **operand, smew_error *err);

/* Sets one option from its text, as if it had been given. A list needs `memory`. */
SMEW_CHECKED smew_status options_apply(const cli_option *option, const char *text, void *settings,
                                       arena *memory, smew_error *err);

bool options_list_add(cli_list *list, const char *item, arena *memory);
void options_describe(buf *out, const cli_option *row); /* its help, choices and default */
void options_print_help(FILE *out, const cli_option *rows);
