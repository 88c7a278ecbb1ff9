#include "gateway/tables/names.h"

static bool is_hex(char c) { return ascii_is_digit(c) || (c >= 'a' && c <= 'f'); }

/* Whatever follows: it could turn into an escape's last underscore. */
static bool looks_escaped(str rest) {
    return rest.len >= 4 && str_starts_with(rest, STR("_x")) && is_hex(rest.ptr[2]) && is_hex(rest.ptr[3]);
}

static bool is_kept(str text, size_t i) {
    char c = text.ptr[i];
    if (c == '_')
        return !looks_escaped(str_skip(text, i)) &&
               (i || text.len == 1 || (text.ptr[1] != '_' && is_kept(text, 1)));
    if (ascii_is_digit(c)) return i > 0;
    bool is_operator =
        str_equal(text, STR("and")) || str_equal(text, STR("or")) || str_equal(text, STR("not"));
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z' && (i || !is_operator);
}

void names_put(buf *out, str text) {
    for (size_t i = 0; i < text.len; i++) {
        if (is_kept(text, i))
            buf_put(out, text.ptr[i]);
        else
            buf_printf(out, "_x%02x_", (uint8_t)text.ptr[i]);
    }
}
