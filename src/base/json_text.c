#include "base/json_text.h"

void json_put_string(buf *out, str text) {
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
