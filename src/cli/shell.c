#include "cli/shell.h"

#include <time.h>

#include "base/suggest.h"
#include "cli/describe.h"
#include "cli/editor.h"
#include "cli/script.h"
#include "cli/terminal.h"
#include "smew_sql.h"

typedef struct {
    cli_database *db;
    cli_output *output;
    shell_history past;
    buf pending; /* the lines of a statement that has not ended */
    bool timer, quitting;
} shell;

typedef struct {
    const char *name, *argument, *help; /* an alias has no help */
    smew_status (*run)(shell *sh, const char *argument, smew_error *err);
} shell_command;

static smew_status run_describe(shell *sh, const char *argument, smew_error *err) {
    return describe_print(sh->db, *sh->output, str_of(argument), err);
}

static smew_status run_read(shell *sh, const char *argument, smew_error *err) {
    if (!*argument || strcmp(argument, "-") == 0) return err_set(err, SMEW_INVALID, -1, ".read needs a file");
    return script_run_file(sh->db, sh->output, argument, err);
}

static smew_status run_format(shell *sh, const char *argument, smew_error *err) {
    if (*argument) return options_apply(&output_options[0], argument, sh->output, NULL, err);
    fprintf(stderr, "%s\n", output_options[0].choices[sh->output->format]);
    return SMEW_OK;
}

static smew_status run_max_rows(shell *sh, const char *argument, smew_error *err) {
    return options_apply(&output_screen_options[0], argument, sh->output, NULL, err);
}

static smew_status run_timer(shell *sh, const char *argument, smew_error *err) {
    bool on = strcmp(argument, "on") == 0;
    if (!on && strcmp(argument, "off") != 0) return err_set(err, SMEW_INVALID, -1, ".timer takes on or off");
    sh->timer = on;
    return SMEW_OK;
}

static smew_status run_quit(shell *sh, const char *argument, smew_error *err) {
    (void)argument, (void)err;
    sh->quitting = true;
    return SMEW_OK;
}

static smew_status run_help(shell *sh, const char *argument, smew_error *err);

static const shell_command commands[] = {
    {".tables", "", "list the tables", run_describe},
    {".describe", "TABLE", "list a table's columns", run_describe},
    {".format", "FORMAT", "print rows as table, csv, json or ndjson", run_format},
    {".max-rows", "N", "show at most N rows of a table, or all with 0", run_max_rows},
    {".timer", "on|off", "show how long each statement takes", run_timer},
    {".read", "FILE", "run a script", run_read},
    {".help", "", "show this", run_help},
    {".quit", "", "leave, as Ctrl-D does", run_quit},
    {".exit", "", NULL, run_quit},
    {"help", "", NULL, run_help},
    {"quit", "", NULL, run_quit},
    {"exit", "", NULL, run_quit},
    {"\\q", "", NULL, run_quit},
};

static smew_status run_help(shell *sh, const char *argument, smew_error *err) {
    (void)sh, (void)argument, (void)err;
    fputs("End SQL with a semicolon. Tab completes, Ctrl-R searches the history, and Ctrl-C cancels.\n",
          stderr);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].help)
            fprintf(stderr, "  %-9s %-7s %s\n", commands[i].name, commands[i].argument, commands[i].help);
    return SMEW_OK;
}

static str trim(str text, const char *also_at_end) {
    while (text.len && strchr(" \t\r\n", *text.ptr)) text = str_skip(text, 1);
    while (text.len &&
           (strchr(" \t\r\n", text.ptr[text.len - 1]) || strchr(also_at_end, text.ptr[text.len - 1])))
        text.len--;
    return text;
}

static str first_word(str line) {
    size_t len = 0;
    while (len < line.len && line.ptr[len] != ' ' && line.ptr[len] != '\t') len++;
    return (str){line.ptr, len};
}

static const shell_command *find_command(str name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (str_equal_fold(name, str_of(commands[i].name))) return &commands[i];
    return NULL;
}

static smew_status run_command(shell *sh, str line, smew_error *err) {
    str name = first_word(line);
    const shell_command *command = find_command(name);
    if (!command) {
        suggestion near = {.typed = name};
        for (size_t i = 0; i < COUNT_OF(commands); i++) suggest_consider(&near, str_of(commands[i].name));
        err_fill(err, SMEW_INVALID, -1, "unknown command %.*s", STR_ARG(name));
        if (near.best.ptr)
            err_hint(err, "Did you mean %.*s?", STR_ARG(near.best));
        else
            err_hint(err, ".help lists the commands.");
        return SMEW_INVALID;
    }
    buf argument = {0};
    buf_append(&argument, trim(str_skip(line, name.len), ""));
    smew_status rc = command->run(sh, buf_cstr(&argument), err);
    buf_free(&argument);
    return rc;
}

static smew_status complete_line(void *context, str line, size_t cursor, arena *a, completion *out,
                                 smew_error *err) {
    shell *sh = context;
    str before = {line.ptr, cursor};
    if (sh->pending.len == 0 && *line.ptr == '.' && first_word(before).len == cursor) {
        const char *names[COUNT_OF(commands) + 1] = {0};
        for (size_t i = 0; i < COUNT_OF(commands); i++) names[i] = commands[i].name;
        return complete_word(before, names, a, out, err);
    }
    if (str_starts_with(before, STR(".format ")))
        return complete_word(str_skip(before, strlen(".format ")), output_options[0].choices, a, out, err);

    /* What follows .describe completes as it would after DESCRIBE. */
    size_t earlier = sh->pending.len, dot = earlier == 0 && *line.ptr == '.';
    buf_append(&sh->pending, str_skip(line, dot));
    str text = arena_copy(a, buf_str(&sh->pending));
    sh->pending.len = earlier;
    if (!text.ptr || sh->pending.failed) return err_no_memory(err);
    smew_status rc = complete_sql(sh->db, text, earlier + cursor - dot, a, out, err);
    database_release(sh->db);
    return rc;
}

/* How the last statement in the text ends: EMPTY if there is none. */
static smew_sql_ending last_ending(smew_sql_dialect dialect, str text) {
    smew_sql_ending ending = SMEW_SQL_ENDS_EMPTY;
    for (size_t from = 0; from < text.len;) {
        smew_sql_piece piece = smew_sql_split(dialect, text.ptr, text.len, from);
        if (piece.ending != SMEW_SQL_ENDS_EMPTY) ending = piece.ending;
        if (piece.ending != SMEW_SQL_ENDS_AT_SEMICOLON) break;
        from = piece.next;
    }
    return ending;
}

static const char *prompt(const shell *sh) {
    switch (last_ending(database_dialect(sh->db), buf_str(&sh->pending))) {
    case SMEW_SQL_ENDS_IN_STATEMENT: return " ...> ";
    case SMEW_SQL_ENDS_IN_STRING: return " ..'> ";
    case SMEW_SQL_ENDS_IN_NAME: return " ..\"> ";
    case SMEW_SQL_ENDS_IN_COMMENT: return " ./*> ";
    default: return database_in_transaction(sh->db) ? "smew*> " : "smew> ";
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static smew_status take_line(shell *sh, str line, smew_error *err) {
    str command = trim(line, ";");
    if (sh->pending.len == 0 && command.len && (strchr(".\\", *command.ptr) || find_command(command))) {
        shell_history_add(&sh->past, command);
        return run_command(sh, command, err);
    }
    buf_append(&sh->pending, line);
    smew_sql_ending ending = last_ending(database_dialect(sh->db), buf_str(&sh->pending));
    smew_status rc = buf_status(&sh->pending, err);
    if (!rc && ending == SMEW_SQL_ENDS_AT_SEMICOLON) {
        shell_history_add(&sh->past, trim(buf_str(&sh->pending), ""));
        double start = now();
        rc = script_run_text(sh->db, sh->output, buf_str(&sh->pending), err);
        if (!rc && sh->timer) fprintf(stderr, "%.3f s\n", now() - start);
    }
    if (rc || ending == SMEW_SQL_ENDS_AT_SEMICOLON || ending == SMEW_SQL_ENDS_EMPTY) buf_free(&sh->pending);
    return rc;
}

static void converse(shell *sh, editor *e) {
    while (!sh->quitting && !sh->output->closed) {
        str line;
        smew_error err;
        database_release(sh->db);
        editor_outcome outcome = editor_read(e, prompt(sh), &line);
        if (outcome == EDITOR_END && sh->pending.len)
            fputs("warning: the last statement had no semicolon, so it did not run\n", stderr);
        sh->quitting = outcome == EDITOR_END;
        if (outcome == EDITOR_CANCELLED) sh->pending.len = 0;
        if (outcome != EDITOR_LINE || !take_line(sh, line, &err)) continue;
        if (err.code == SMEW_CANCELLED) fputc('\n', stderr); /* after the terminal's own ^C */
        terminal_report(&err);
    }
}

smew_status shell_run(cli_database *db, cli_output *output, smew_error *err) {
    shell sh = {.db = db, .output = output};
    editor *e = NULL;
    smew_status rc = database_read(db, err);
    if (!rc) rc = shell_history_open(&sh.past, err);
    if (!rc) rc = editor_open(&sh.past, complete_line, &sh, &e, err);
    if (!rc) {
        fputs("smew " SMEW_VERSION " on ", stderr);
        terminal_print(stderr, str_of(db->options.path));
        fprintf(stderr, "%s. Enter .help for help.\n",
                db->state == DATABASE_STAND_IN ? ", which does not exist yet" : "");
        converse(&sh, e);
    }
    editor_close(e);
    shell_history_close(&sh.past);
    buf_free(&sh.pending);
    return rc;
}
