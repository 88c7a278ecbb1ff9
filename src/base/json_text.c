#include "base/json_text.h"

/* Most text needs no escape, so it is copied while that is found out, without a branch for each byte. */
static bool put_plain(buf *out, str text) {
    static const bool escaped[256] = {[0 ... ' ' - 1] = true, ['"'] = true, ['\\'] = true};
    if (!buf_reserve(out, text.len + 2)) return false;
    char *p = out->ptr + out->len;
    bool found = false;
    for (size_t i = 0; i < text.len; i++) found |= escaped[(unsigned char)(p[i + 1] = text.ptr[i])];
    p[0] = p[text.len + 1] = '"';
    out->len += found ? 0 : text.len + 2;
    return !found;
}

void json_put_string(buf *out, str text) {
    if (put_plain(out, text)) return;
    static const char short_escapes[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    size_t copied = 0;
    buf_put(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c >= ' ' && c != '"' && c != '\\') continue;
        buf_write(out, text.ptr + copied, i - copied);
        copied = i + 1;
        if (short_escapes[c])
            buf_write(out, (char[]){'\\', short_escapes[c]}, 2);
        else
            buf_printf(out, "\\u%04X", c);
    }
    if (copied < text.len) buf_append(out, str_skip(text, copied));
    buf_put(out, '"');
}
