#include "cli/history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "smew_sql.h"

enum { MAX_ENTRIES = 2000 };

smew_status shell_history_open(shell_history *h, smew_error *err) {
    HistEvent event;
    *h = (shell_history){.entries = history_init()};
    if (!h->entries) return err_no_memory(err);
    history(h->entries, &event, H_SETSIZE, MAX_ENTRIES);
    history(h->entries, &event, H_SETUNIQUE, 1);
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        buf_printf(&h->path, "%s/smew/history", state);
    else if (home && *home == '/')
        buf_printf(&h->path, "%s/.local/state/smew/history", home);
    history(h->entries, &event, H_LOAD, buf_cstr(&h->path));
    return buf_status(&h->path, err);
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
}

/* Other shells may have added entries, so the file is read again under its lock. */
static bool save(shell_history *h, const char *entry) {
    HistEvent event;
    make_folders(h->path.ptr);
    int fd = open(h->path.ptr, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    struct stat info;
    bool ready = file && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
                 fchmod(fd, S_IRUSR | S_IWUSR) == 0 && flock(fd, LOCK_EX) == 0;
    if (ready) {
        history(h->entries, &event, H_CLEAR);
        history(h->entries, &event, H_LOAD, h->path.ptr);
    }
    history(h->entries, &event, H_ENTER, entry);
    bool saved = ready && ftruncate(fd, 0) == 0 && history(h->entries, &event, H_SAVE_FP, file) >= 0;
    return file && fclose(file) == 0 && saved;
}

/* CREATE SECRET holds a password. */
static bool holds_secret(str text) {
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, text.ptr, text.len);
    bool creates = false;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (creates && smew_sql_token_is(token, "SECRET")) return true;
        creates = smew_sql_token_is(token, "CREATE") || (creates && token.kind == SMEW_SQL_TOKEN_WORD);
    }
    return false;
}

void shell_history_add(shell_history *h, str entry) {
    char *text = holds_secret(entry) ? NULL : strndup(entry.ptr, entry.len);
    if (text && h->path.len == 0) {
        history(h->entries, &(HistEvent){0}, H_ENTER, text);
    } else if (text && !save(h, text)) {
        const char *cause = strerror(errno);
        fputs("warning: history is not saved to ", stderr);
        terminal_print(stderr, buf_str(&h->path));
        fprintf(stderr, ": %s\n", cause);
        h->path.len = 0;
    }
    free(text);
}

void shell_history_close(shell_history *h) {
    if (h->entries) history_end(h->entries);
    buf_free(&h->path);
}
