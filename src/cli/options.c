#include "cli/options.h"

#include <limits.h>
#include <stdlib.h>

#include "base/suggest.h"

enum { HELP_INDENT = 28, HELP_WIDTH = 100 };

bool options_list_add(cli_list *list, const char *item, arena *memory) {
    if ((list->count & (list->count - 1)) == 0) { /* full at each power of two */
        const char **items = arena_raw(memory, 2 * list->count + 1, sizeof *items);
        if (!items) return false;
        if (list->count) memcpy(items, list->items, list->count * sizeof *items);
        list->items = items;
    }
    list->items[list->count++] = item;
    return true;
}

static smew_status parse_number(const cli_option *option, const char *text, unsigned *out, smew_error *err) {
    unsigned max = option->max ? option->max : INT_MAX;
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (!ascii_is_digit(*text) || *end || value < option->min || value > max)
        return err_set(err, SMEW_INVALID, -1, "--%s takes a whole number from %u to %u, not \"%s\"",
                       option->name, option->min, max, text);
    *out = (unsigned)value;
    return SMEW_OK;
}

/* The units are DuckDB's. A bare number is refused, since "512" could mean bytes or megabytes. */
static smew_status parse_size(const cli_option *option, const char *text, uint64_t *out, smew_error *err) {
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"B", 1},        {"K", 1e3},      {"KB", 1e3}, {"KiB", 0x1p10}, {"M", 1e6},
                 {"MB", 1e6},     {"MiB", 0x1p20}, {"G", 1e9},  {"GB", 1e9},     {"GiB", 0x1p30},
                 {"TiB", 0x1p40}, {"T", 1e12},     {"TB", 1e12}};
    char *end;
    double count = strtod(text, &end);
    bool plain = end == text + strspn(text, "0123456789.");
    str unit = str_of(end + strspn(end, " "));
    for (size_t i = 0; plain && i < COUNT_OF(units); i++) {
        double bytes = count * units[i].bytes;
        if (!str_equal_fold(unit, str_of(units[i].name)) || bytes < 1 || bytes > 0x1p62) continue;
        *out = (uint64_t)(bytes + 0.5);
        return SMEW_OK;
    }
    return err_set(err, SMEW_INVALID, -1,
                   "--%s takes a size with its unit, such as 512MB or 2GiB, not \"%s\"", option->name, text);
}

static void list_choices(buf *out, const char *const *choices) {
    for (size_t i = 0; choices[i]; i++)
        buf_printf(out, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
}

static smew_status parse_choice(const cli_option *option, const char *text, unsigned *out, smew_error *err) {
    for (unsigned i = 0; option->choices[i]; i++) {
        if (!str_equal_fold(str_of(text), str_of(option->choices[i]))) continue;
        *out = i;
        return SMEW_OK;
    }
    buf choices = {0};
    list_choices(&choices, option->choices);
    err_fill(err, SMEW_INVALID, -1, "--%s takes %s, not \"%s\"", option->name, buf_cstr(&choices), text);
    buf_free(&choices);
    return SMEW_INVALID;
}

smew_status options_apply(const cli_option *option, const char *text, void *settings, arena *memory,
                          smew_error *err) {
    void *field = (char *)settings + option->offset;
    if (option->kind != OPTION_FLAG && (!text || !*text))
        return err_set(err, SMEW_INVALID, -1, "--%s needs a value: --%s %s", option->name, option->name,
                       option->value);
    switch (option->kind) {
    case OPTION_FLAG:
        if (text) return err_set(err, SMEW_INVALID, -1, "--%s takes no value", option->name);
        *(bool *)field = true;
        break;
    case OPTION_TEXT: *(const char **)field = text; break;
    case OPTION_LIST: return options_list_add(field, text, memory) ? SMEW_OK : err_no_memory(err);
    case OPTION_NUMBER: return parse_number(option, text, field, err);
    case OPTION_SIZE: return parse_size(option, text, field, err);
    case OPTION_CHOICE: return parse_choice(option, text, field, err);
    }
    return SMEW_OK;
}

smew_status options_set_fallbacks(cli_option_set set, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const cli_option *row = set.rows; !rc && row->name; row++)
        if (row->fallback) rc = options_apply(row, row->fallback, set.settings, NULL, err);
    return rc;
}

/* "-" is standard input, and a query may begin with a comment: "-- count\nSELECT ...". */
static bool is_option(const char *arg) {
    return arg[0] == '-' && arg[1] && !strchr(arg, '\n') && strcspn(arg, "=") <= strcspn(arg, " \t");
}

static smew_status parse_option(cli_arguments *args, const char *arg, const cli_option_set *sets,
                                size_t set_count, smew_error *err) {
    bool is_long = arg[1] == '-';
    str spelling = {arg, strcspn(arg, "=")}, name = str_skip(spelling, is_long ? 2 : 1);
    const char *value = arg[spelling.len] ? arg + spelling.len + 1 : NULL;
    suggestion near = {.typed = name};
    for (size_t i = 0; i < set_count; i++) {
        for (const cli_option *row = sets[i].rows; row->name; row++) {
            suggest_consider(&near, str_of(row->name));
            if (is_long ? !str_equal(name, str_of(row->name)) : name.len != 1 || *name.ptr != row->letter)
                continue;
            /* In "--table --strict" the value was forgotten; "--table=--strict" says otherwise. */
            const char *next = *args->next;
            if (!value && row->kind != OPTION_FLAG && next && !(is_option(next) && next[1] == '-'))
                value = *args->next++;
            return options_apply(row, value, sets[i].settings, args->memory, err);
        }
    }
    err_fill(err, SMEW_INVALID, -1, "unknown option %.*s", STR_ARG(spelling));
    if (near.best.ptr) err_hint(err, "Did you mean --%.*s?", STR_ARG(near.best));
    return SMEW_INVALID;
}

smew_status options_parse(cli_arguments *args, const cli_option_set *sets, size_t set_count,
                          const char **operand, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (*operand = NULL; !rc && !*operand && *args->next;) {
        const char *arg = *args->next++;
        if (args->options_ended || !is_option(arg))
            *operand = arg;
        else if (strcmp(arg, "--") == 0)
            args->options_ended = true;
        else
            rc = parse_option(args, arg, sets, set_count, err);
    }
    return rc;
}

static void print_wrapped(FILE *out, int column, const char *text) {
    for (; *text; text += strspn(text, " ")) {
        int len = (int)strcspn(text, " ");
        if (column + 1 + len > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", column < HELP_INDENT ? HELP_INDENT - column : 1, "", len, text);
        text += len;
    }
    fputc('\n', out);
}

void options_describe(buf *out, const cli_option *row) {
    buf_append(out, str_of(row->help));
    if (row->choices) {
        buf_append(out, STR(": "));
        list_choices(out, row->choices);
    }
    if (row->fallback) buf_printf(out, " (default: %s)", row->fallback);
}

void options_print_help(FILE *out, const cli_option *rows) {
    for (const cli_option *row = rows; row->name; row++) {
        int column = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");
        column += fprintf(out, "--%s %s ", row->name, row->value ? row->value : "");
        buf help = {0};
        options_describe(&help, row);
        print_wrapped(out, column, buf_cstr(&help));
        buf_free(&help);
    }
}
