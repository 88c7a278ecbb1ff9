#include "cli/script.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "smew_sql.h"

enum { READ_BYTES = 64 * 1024, READ_AHEAD_WAIT_MS = 50 };

typedef struct {
    cli_database *db;
    cli_output *output;
    const char *source; /* the file's name, if the text is from one */
    size_t line;        /* of the first byte that has not been run */
    bool one_liner;
} script;

static size_t count_lines(str text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += text.ptr[i] == '\n';
    return count;
}

/* DuckDB may end a message with an excerpt, numbered from the statement's start:
 *
 *   LINE 2: FROM nope
 *                ^^^^
 *
 * This numbers it from the script's start instead, and names that line before the message. */
static void locate_error(const script *s, smew_error *err) {
    static const char mark[] = "\n\nLINE ";
    size_t line = s->line;
    char *excerpt = strstr(err->message, mark), *rest = NULL;
    size_t within = excerpt ? strtoul(excerpt + strlen(mark), &rest, 10) : 0;
    const char *carets = within ? strchr(rest, '\n') : NULL;
    if (carets) {
        line += within - 1;
        buf message = {0};
        buf_printf(&message, "%.*s%s%zu", (int)(excerpt - err->message), err->message, mark, line);
        int shift = (int)message.len - (int)(rest - err->message);
        buf_printf(&message, "%.*s\n%*s%s", (int)(carets - rest), rest, shift, "", carets + 1);
        if (!message.failed) snprintf(err->message, sizeof err->message, "%s", buf_cstr(&message));
        buf_free(&message);
    }
    err_prefix(err, "%s%sline %zu: ", s->source ? s->source : "", s->source ? ", " : "", line);
}

static smew_status run_statement(script *s, str statement, smew_error *err) {
    if (s->output->closed && database_is_query(statement)) return SMEW_OK;
    if (s->output->closed)
        return err_set(err, SMEW_IO, -1, "stopped before this statement, because the output was closed");
    query_result *result;
    smew_status rc = database_run(s->db, statement, &result, err);
    if (!rc) rc = output_result(s->output, result, err);
    query_result_free(result);
    return rc;
}

/* Where every line up to the statement's last ends in CRLF, an editor did that, inside strings too.
 * Among lines that end in LF, a CR is data. */
static bool saved_with_crlf(str text, smew_sql_piece piece) {
    bool found = false;
    for (size_t i = piece.start + 1; i < text.len && (found || i < piece.end); i++) {
        if (text.ptr[i] != '\n') continue;
        if (text.ptr[i - 1] != '\r') return false;
        found = true;
        if (i >= piece.end) break;
    }
    return found;
}

static smew_status run_piece(script *s, str text, smew_sql_piece piece, smew_error *err) {
    str statement = {text.ptr + piece.start, piece.end - piece.start};
    if (!s->source || !saved_with_crlf(text, piece)) return run_statement(s, statement, err);
    buf plain = {0};
    for (size_t i = 0; i < statement.len; i++)
        if (!str_starts_with(str_skip(statement, i), STR("\r\n"))) buf_put(&plain, statement.ptr[i]);
    smew_status rc = plain.failed ? err_no_memory(err) : run_statement(s, buf_str(&plain), err);
    buf_free(&plain);
    return rc;
}

/* Runs the whole statements in *text, or all of it at the end of the input, and steps over them. */
static smew_status run_available(script *s, str *text, bool at_end, smew_error *err) {
    for (;;) {
        smew_sql_piece piece = smew_sql_split(database_dialect(s->db), text->ptr, text->len, 0);
        if (piece.ending == SMEW_SQL_ENDS_EMPTY || (!at_end && piece.ending != SMEW_SQL_ENDS_AT_SEMICOLON))
            return SMEW_OK;
        s->line += count_lines((str){text->ptr, piece.start});
        smew_status rc = run_piece(s, *text, piece, err);
        if (rc && !s->one_liner) locate_error(s, err);
        if (rc) return rc;
        s->line += count_lines((str){text->ptr + piece.start, piece.next - piece.start});
        *text = str_skip(*text, piece.next);
    }
}

static str skip_byte_order_mark(str text) {
    return str_starts_with(text, STR("\xEF\xBB\xBF")) ? str_skip(text, 3) : text;
}

smew_status script_run_text(cli_database *db, cli_output *output, str text, smew_error *err) {
    text = skip_byte_order_mark(text);
    smew_sql_piece first = smew_sql_split(database_dialect(db), text.ptr, text.len, 0);
    bool alone =
        smew_sql_split(database_dialect(db), text.ptr, text.len, first.next).ending == SMEW_SQL_ENDS_EMPTY;
    script s = {db, output, .line = 1, .one_liner = alone && count_lines((str){text.ptr, first.end}) == 0};
    return run_available(&s, &text, true, err);
}

/* An unfinished statement is split again after each read, so a long one doubles before that. */
static smew_status read_more(const script *s, int fd, buf *pending, bool *at_end, smew_error *err) {
    size_t enough = pending->len > READ_BYTES ? 2 * pending->len : 0;
    do {
        smew_status rc = interrupt_check(err);
        if (rc) return rc;
        if (!buf_reserve(pending, READ_BYTES)) return err_no_memory(err);
        ssize_t count = read(fd, pending->ptr + pending->len, READ_BYTES);
        if (count < 0 && errno != EINTR) return err_errno(err, "could not read %s", s->source);
        pending->len += count > 0 ? (size_t)count : 0;
        *at_end = count == 0;
    } while (!*at_end && pending->len < enough &&
             poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, READ_AHEAD_WAIT_MS) > 0);
    return SMEW_OK;
}

static smew_status check_is_text(const script *s, str text, smew_error *err) {
    if (!str_starts_with(text, STR("\xFF\xFE")) && !str_starts_with(text, STR("\xFE\xFF"))) return SMEW_OK;
    err_fill(err, SMEW_INVALID, 0, "%s is UTF-16, and SQL must be UTF-8", s->source);
    err_hint(err, "Save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8");
    return SMEW_INVALID;
}

smew_status script_run_file(cli_database *db, cli_output *output, const char *path, smew_error *err) {
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return err_errno(err, "could not open \"%s\"", path);
    script s = {db, output, .source = is_stdin ? "standard input" : path, .line = 1};
    buf pending = {0};
    smew_status rc = SMEW_OK;
    for (bool at_end = false; !rc && !at_end && !(rc = read_more(&s, fd, &pending, &at_end, err));) {
        str text = skip_byte_order_mark(buf_str(&pending));
        rc = check_is_text(&s, text, err);
        if (!rc) rc = run_available(&s, &text, at_end, err);
        memmove(pending.ptr, text.ptr, text.len);
        pending.len = text.len;
    }
    buf_free(&pending);
    if (!is_stdin) close(fd);
    return rc;
}
