#include "cli/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/number.h"

static bool is_unsafe(wchar_t c) {
    return c < ' ' || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* Appends the first character of *text, or its escape, steps over it and returns the width shown. */
static size_t put_character(buf *out, str *text, bool as_json) {
    wchar_t c = (unsigned char)*text->ptr;
    size_t len = c < 0x80 ? 1 : mbrtowc(&c, text->ptr, text->len, &(mbstate_t){0});
    bool valid = len <= 4;
    str bytes = {text->ptr, valid ? len : 1};
    *text = str_skip(*text, bytes.len);
    if (valid && !is_unsafe(c)) {
        buf_append(out, bytes);
        int width = c < 0x80 ? 1 : wcwidth(c);
        return width < 0 ? 1 : (size_t)width;
    }
    size_t start = out->len;
    if (valid && (as_json || c >= 0x80))
        buf_printf(out, "\\u%04X", (unsigned)c);
    else if (c == '\n' || c == '\r' || c == '\t')
        buf_printf(out, "\\%c", c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
    else
        buf_printf(out, "\\x%02X", (unsigned char)*bytes.ptr);
    return out->len - start;
}

static size_t printable_ascii_prefix(str text, size_t most) {
    size_t len = 0;
    while (len < text.len && len < most && text.ptr[len] >= ' ' && text.ptr[len] < 0x7F) len++;
    return len;
}

size_t terminal_put_cut(buf *out, str text, size_t max_width) {
    if (max_width == 0) return 0;
    size_t width = printable_ascii_prefix(text, max_width - 1);
    buf_write(out, text.ptr, width);
    size_t kept_len = out->len, kept_width = width; /* the most that leaves room for an ellipsis */
    for (text = str_skip(text, width); text.len && width <= max_width;) {
        width += put_character(out, &text, false);
        if (width >= max_width) continue;
        kept_len = out->len;
        kept_width = width;
    }
    if (width <= max_width) return width;
    out->len = kept_len;
    buf_append(out, STR("…"));
    return kept_width + 1;
}

void terminal_put_lines(buf *out, str text) {
    while (text.len) {
        if (str_starts_with(text, STR("\r\n"))) text = str_skip(text, 1);
        if (*text.ptr == '\n' || *text.ptr == '\t') {
            buf_put(out, *text.ptr);
            text = str_skip(text, 1);
        } else {
            put_character(out, &text, true);
        }
    }
}

void terminal_print(FILE *out, str text) {
    buf safe = {0};
    terminal_put(&safe, text);
    fputs(buf_cstr(&safe), out);
    buf_free(&safe);
}

void terminal_put_count(buf *out, uint64_t count) {
    char digits[NUMBER_TEXT_MAX];
    size_t len = number_write_integer(digits, count);
    for (size_t i = 0; i < len; i++) {
        if (i > 0 && (len - i) % 3 == 0) buf_put(out, ',');
        buf_put(out, digits[i]);
    }
}

void terminal_report(const smew_error *err) {
    buf text = {0};
    buf_append(&text, terminal_has_style(STDERR_FILENO) ? STR("\033[1;31merror:\033[0m ") : STR("error: "));
    str message = str_of(err->message);
    while (message.len && message.ptr[message.len - 1] == '\n') message.len--;
    terminal_put_lines(&text, message);
    if (*err->hint) {
        buf_append(&text, STR("\nhint: "));
        terminal_put(&text, str_of(err->hint));
    }
    fprintf(stderr, "%s\n", text.failed ? "error: out of memory" : buf_cstr(&text));
    buf_free(&text);
}

size_t terminal_width(int fd) {
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool terminal_has_style(int fd) {
    const char *term = getenv("TERM"), *no_color = getenv("NO_COLOR");
    return isatty(fd) && term && strcmp(term, "dumb") != 0 && !(no_color && *no_color);
}

void terminal_put_counted(buf *out, uint64_t count, const char *noun) {
    terminal_put_count(out, count);
    buf_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}
