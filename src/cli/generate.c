/* generate.c: the manual page and bash's completion, from the rows that parse the command line. */
#include "cli/generate.h"

#include <errno.h>

/* ---- The manual page ---- */

/* Whole lines. groff would take a leading dot for a request, and turn quotes and dashes into ones that a
 * shell does not understand. */
static void put_roff(buf *out, str text) {
    static const char *const glyphs[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c == '.' && (i == 0 || text.ptr[i - 1] == '\n')) buf_append(out, STR("\\&"));
        buf_append(out, c < COUNT_OF(glyphs) && glyphs[c] ? str_of(glyphs[c]) : (str){text.ptr + i, 1});
    }
    if (!text.len || text.ptr[text.len - 1] != '\n') buf_put(out, '\n');
}

static void put_manual_options(buf *out, const cli_option *rows) {
    buf text = {0};
    for (const cli_option *row = rows; row->name; row++, text.len = 0) {
        if (row->letter) buf_printf(&text, "-%c, ", row->letter);
        buf_printf(&text, "--%s%s%s\n", row->name, row->value ? " " : "", row->value ? row->value : "");
        options_describe(&text, row);
        buf_append(out, STR(".TP\n.B "));
        put_roff(out, buf_str(&text));
    }
    out->failed |= text.failed;
    buf_free(&text);
}

static void put_manual_command(buf *out, const cli_command *command) {
    buf_printf(out, ".SS smew %s%s", command->name, *command->operands ? " " : "");
    put_roff(out, str_of(command->operands));
    put_roff(out, str_of(command->description));
    for (size_t i = 0; i < CLI_MAX_OPTION_TABLES && command->options[i].rows; i++)
        put_manual_options(out, command->options[i].rows);
    buf_append(out, STR(".PP\nExamples:\n.EX\n"));
    put_roff(out, str_of(command->examples));
    buf_append(out, STR(".EE\n"));
}

static void put_manual(buf *out, const cli_program *program) {
    buf_printf(out,
               ".TH SMEW 1 \"\" \"smew %s\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nsmew \\- %s\n"
               ".SH SYNOPSIS\n.B smew\n[OPTIONS] COMMAND [ARGUMENTS]\n"
               ".SH OPTIONS\nThese go before or after the command.\n",
               SMEW_VERSION, program->summary);
    put_manual_options(out, program->options);
    buf_append(out, STR(".SH COMMANDS\n"));
    for (size_t i = 0; i < program->command_count; i++) put_manual_command(out, program->commands[i]);
    buf_append(out, STR(".SH EXIT STATUS\n0 for success, 1 for a failure, and 2 for a usage error.\n"));
}

/* ---- Completion ---- */

/* Fills the script's `options`, and its `values`: an entry for each option that takes one. */
static void put_bash_options(buf *out, const cli_option *rows) {
    for (const cli_option *row = rows; row->name; row++) {
        buf_printf(out, "        options+=(--%s)", row->name);
        if (row->kind != OPTION_FLAG) {
            buf_printf(out, " values[--%s]='", row->name);
            for (size_t i = 0; row->choices && row->choices[i]; i++) buf_printf(out, "%s ", row->choices[i]);
            buf_put(out, '\'');
            if (row->letter) buf_printf(out, "; values[-%c]=${values[--%s]}", row->letter, row->name);
        }
        buf_put(out, '\n');
    }
}

/* Operands such as "create NAME | list" name actions. */
static void put_actions(buf *out, str operands) {
    for (bool more = memchr(operands.ptr, '|', operands.len); more;) {
        bool ignored;
        str form = str_trim(str_take_until(&operands, '|', &more));
        buf_append(out, str_take_until(&form, ' ', &ignored));
        buf_put(out, ' ');
    }
}

static void put_bash(buf *out, const cli_program *program) {
    buf_append(out, STR("# Completion for smew, from \"smew generate bash\".\n"
                        "_smew_learn() {\n    case $1 in\n    '')\n        names='"));
    for (size_t i = 0; i < program->command_count; i++) buf_printf(out, "%s ", program->commands[i]->name);
    buf_append(out, STR("'\n"));
    put_bash_options(out, program->options);
    for (size_t i = 0; i < program->command_count; i++) {
        const cli_command *command = program->commands[i];
        buf_printf(out, "        ;;\n    %s)\n        names='", command->name);
        put_actions(out, str_of(command->operands));
        buf_append(out, STR("'\n"));
        for (size_t j = 0; j < CLI_MAX_OPTION_TABLES && command->options[j].rows; j++)
            put_bash_options(out, command->options[j].rows);
    }
    /* bash makes the = of --format=csv a word of its own. With no reply, it completes a file's name. */
    buf_append(
        out, STR("        ;;\n    esac\n}\n\n"
                 "_smew() {\n"
                 "    local word command='' names='' awaited='' options=() typed=${COMP_WORDS[COMP_CWORD]}\n"
                 "    local -A values=()\n"
                 "    _smew_learn ''\n"
                 "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
                 "        if [[ $awaited ]]; then\n"
                 "            [[ $word == = ]] || awaited=''\n"
                 "        elif [[ $word == -* ]]; then\n"
                 "            [[ ${values[$word]+set} ]] && awaited=$word\n"
                 "        elif [[ $command ]]; then\n"
                 "            names=''\n"
                 "        elif [[ $word != help ]]; then\n"
                 "            command=$word names=''\n"
                 "            _smew_learn \"$command\"\n"
                 "        fi\n"
                 "    done\n"
                 "    if [[ $awaited ]]; then\n"
                 "        names=${values[$awaited]} typed=${typed#=}\n"
                 "    elif [[ $typed == -* ]]; then\n"
                 "        names=${options[*]}\n"
                 "    fi\n"
                 "    mapfile -t COMPREPLY < <(compgen -W \"$names\" -- \"$typed\")\n"
                 "}\n"
                 "complete -o default -F _smew smew smew-lake\n"));
}

static smew_status run_generate(cli_context *cli, void *settings, smew_error *err) {
    (void)settings;
    const char *what = cli->operands.items[0];
    bool is_manual = strcmp(what, "man") == 0;
    if (!is_manual && strcmp(what, "bash") != 0)
        return cli_usage_error(cli, err, "smew generates man or bash, and not \"%s\"", what);
    buf text = {0};
    (is_manual ? put_manual : put_bash)(&text, &cli_this_program);
    smew_status rc = buf_status(&text, err);
    if (!rc && (fputs(buf_cstr(&text), stdout) < 0 || fflush(stdout)) && errno != EPIPE)
        rc = err_errno(err, "could not write the output");
    buf_free(&text);
    return rc;
}

const cli_command cli_generate_command = {
    .name = "generate",
    .operands = "man | bash",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write the manual page, or completion for bash",
    .description =
        "Writes smew's manual page, or its completion for bash. An installed smew comes with both.\n",
    .examples = "  smew generate man | man -l -\n"
                "  source <(smew generate bash)\n",
    .run = run_generate,
};
