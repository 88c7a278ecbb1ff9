#include "cli/editor.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/terminal.h"

enum { MAX_LISTED_CHOICES = 100 };

struct editor {
    EditLine *line;
    const char *prompt;
    editor_completer *complete;
    void *context;
    bool cancelled, pasting;
};

static editor *editor_of(EditLine *line) {
    void *e;
    el_get(line, EL_CLIENTDATA, &e);
    return e;
}

static const char *get_prompt(EditLine *line) { return editor_of(line)->prompt; }

static void list_choices(const completion *found) {
    size_t count = found->count < MAX_LISTED_CHOICES ? found->count : MAX_LISTED_CHOICES;
    size_t screen = terminal_width(STDERR_FILENO), cell = 0;
    buf text = {0};
    for (size_t i = 0; i < count; i++) {
        size_t width = terminal_put(&text, found->choices[i]) + 2;
        if (width > cell) cell = width;
    }
    text.len = 0;
    for (size_t i = 0, per_line = cell && screen > cell ? screen / cell : 1; i < count; i++) {
        if (i % per_line == 0) buf_put(&text, '\n');
        size_t width = terminal_put(&text, found->choices[i]);
        if ((i + 1) % per_line) buf_printf(&text, "%*s", (int)(cell - width), "");
    }
    if (count < found->count) buf_printf(&text, "\nand %zu more", found->count - count);
    fprintf(stderr, "%s\n", buf_cstr(&text));
    buf_free(&text);
}

static int count_characters(str text) {
    int count = 0;
    for (size_t i = 0; i < text.len; i++) count += (text.ptr[i] & 0xC0) != 0x80;
    return count;
}

static unsigned char apply_completion(EditLine *line, const completion *found, arena *a) {
    if (found->count == 0) return CC_ERROR;
    if (found->replacement.len == 0) {
        list_choices(found);
        return CC_REDISPLAY;
    }
    const char *replacement = arena_copy(a, found->replacement).ptr;
    if (!replacement) return CC_ERROR;
    el_deletestr(line, count_characters(found->typed));
    el_insertstr(line, replacement);
    return CC_REFRESH;
}

/* A tab that is pasted, or that indents a line, is only a tab. */
static unsigned char on_tab(EditLine *line, wint_t key) {
    (void)key;
    editor *e = editor_of(line);
    const LineInfo *info = el_line(line);
    size_t cursor = (size_t)(info->cursor - info->buffer);
    if (e->pasting || strspn(info->buffer, " \t") >= cursor)
        return el_insertstr(line, "\t") == 0 ? CC_REFRESH : CC_ERROR;
    arena memory = {0};
    completion found;
    smew_error ignored; /* such as a locked database, which the next statement will report */
    str text = arena_copy(&memory, str_between(info->buffer, info->lastchar));
    bool failed = !text.ptr || e->complete(e->context, text, cursor, &memory, &found, &ignored);
    unsigned char action = failed ? CC_ERROR : apply_completion(line, &found, &memory);
    arena_free(&memory);
    return action;
}

static unsigned char on_cancel(EditLine *line, wint_t key) {
    (void)key;
    editor *e = editor_of(line);
    e->cancelled = true;
    e->pasting = false;
    el_push(line, "\005\n"); /* to the end of the line, and accept it, so that the cursor leaves it whole */
    return CC_NORM;
}

static unsigned char on_paste_start(EditLine *line, wint_t key) {
    (void)key;
    editor_of(line)->pasting = true;
    return CC_NORM;
}

static unsigned char on_paste_end(EditLine *line, wint_t key) {
    (void)key;
    editor_of(line)->pasting = false;
    return CC_NORM;
}

/* Through the wide interface, because the narrow one leaks its copies of the names. */
static void bind_keys(EditLine *line) {
    static const struct {
        const wchar_t *keys, *name;
        unsigned char (*handle)(EditLine *, wint_t); /* NULL for one of libedit's own */
    } bindings[] = {
        {L"^I", L"smew-complete", on_tab},
        {L"^C", L"smew-cancel", on_cancel},
        {L"\\e[200~", L"smew-paste-start", on_paste_start},
        {L"\\e[201~", L"smew-paste-end", on_paste_end},
        {L"^R", L"em-inc-search-prev", NULL},
        {L"^W", L"ed-delete-prev-word", NULL},
        {L"\\e[3~", L"ed-delete-next-char", NULL},
        {L"\\e[1;5C", L"em-next-word", NULL},
        {L"\\e[1;5D", L"ed-prev-word", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        if (bindings[i].handle) el_wset(line, EL_ADDFN, bindings[i].name, L"", bindings[i].handle);
        el_wset(line, EL_BIND, bindings[i].keys, bindings[i].name, NULL);
    }
}

smew_status editor_open(shell_history *past, editor_completer *complete, void *context, editor **out,
                        smew_error *err) {
    editor *e = *out = calloc(1, sizeof *e);
    if (!e) return err_no_memory(err);
    *e = (editor){el_init("smew", stdin, stderr, stderr), .complete = complete, .context = context};
    if (!e->line) return err_no_memory(err);
    el_set(e->line, EL_CLIENTDATA, e);
    el_set(e->line, EL_EDITOR, "emacs");
    el_set(e->line, EL_PROMPT, get_prompt);
    el_set(e->line, EL_HIST, history, past->entries);
    el_set(e->line, EL_SIGNAL, 1);
    /* While editing, Ctrl-C arrives as a key. A signal would be missed between two reads. */
    el_set(e->line, EL_SETTY, "-d", "-intr", NULL);
    bind_keys(e->line);
    return SMEW_OK;
}

void editor_close(editor *e) {
    if (e && e->line) el_end(e->line);
    free(e);
}

editor_outcome editor_read(editor *e, const char *prompt, str *line) {
    bool mark_pastes = terminal_has_style(STDERR_FILENO);
    int count;
    e->prompt = prompt;
    e->cancelled = false;
    interrupt_clear();
    el_set(e->line, EL_PREP_TERM, 1); /* before the prompt shows, so that no key meets the other mode */
    if (mark_pastes) fputs("\033[?2004h", stderr);
    const char *text = el_gets(e->line, &count);
    bool signalled = !text && count < 0 && errno == EINTR;
    if (mark_pastes) fputs("\033[?2004l", stderr);
    if (!text) fputc('\n', stderr);
    interrupt_clear();
    *line = str_of(text ? text : "");
    return e->cancelled || signalled ? EDITOR_CANCELLED : text ? EDITOR_LINE : EDITOR_END;
}
