/* cut.c: guesses where a slice can end. A wrong guess costs time and nothing else. */
#include "shred/shredder.h"

/* The offset of the last `pattern` in the text's second half, or 0. */
static size_t find_last(str text, str pattern) {
    size_t floor = text.len / 2;
    for (size_t end = text.len; end > floor;) {
        const char *at = memrchr(text.ptr + floor, pattern.ptr[0], end - floor);
        if (!at) break;
        end = (size_t)(at - text.ptr);
        if (str_starts_with(str_skip(text, end), pattern)) return end;
    }
    return 0;
}

static size_t cut_between_elements(str text, const shred_boundary *boundary, shred_state *state) {
    if (!boundary->len) return 0;
    size_t comma = find_last(text, (str){boundary->text, boundary->len});
    if (!comma) comma = find_last(text, (str){boundary->text, boundary->len_before_key});
    state->expect = SHRED_EXPECT_ELEMENT;
    state->indent = -1;
    return comma ? comma + 1 : 0;
}

size_t shred_guess_cut(str text, char line_end, const shred_boundary *boundary, shred_state *state) {
    if (shred_is_streaming(state)) return cut_between_elements(text, boundary, state);
    if (state->layout == SHRED_FIRST_DOCUMENT) state->layout = SHRED_DOCUMENTS;
    state->indent = 0;
    size_t at = find_last(text, (str){(char[]){line_end, '{'}, 2});
    if (!at) at = find_last(text, (str){&line_end, 1});
    if (at) return at + 1;
    state->indent = -1;
    at = find_last(text, STR("}{"));
    if (!at) at = find_last(text, STR("} {"));
    return at ? at + 1 + (text.ptr[at + 1] == ' ') : 0;
}
