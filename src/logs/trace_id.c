#include "logs/trace_id.h"

#include "shred/scan.h"

/* Without branches, which the digits of a random id would defeat. */
static bool is_hex(char c) { return ((uint8_t)(c - '0') < 10) | ((uint8_t)((c | 0x20) - 'a') < 6); }
static int digit_of(char c) { return (c & 15) + 9 * (c >> 6 & 1); }

bool trace_id_read_hex(str hex, char *out, size_t size) {
    if (hex.len != 2 * size) return false;
    unsigned digits = 0;
    for (size_t i = 0; i < hex.len; i++) digits += is_hex(hex.ptr[i]);
    for (size_t i = 0; i < size; i++)
        out[i] = (char)(digit_of(hex.ptr[2 * i]) << 4 | digit_of(hex.ptr[2 * i + 1]));
    return digits == hex.len;
}

static bool take_word(str *rest, str word) {
    bool found = rest->len >= word.len && str_equal_fold((str){rest->ptr, word.len}, word);
    if (found) *rest = str_skip(*rest, word.len);
    return found;
}

static bool read_after_key(str rest, char out[TRACE_ID_BYTES]) {
    enum { DIGITS = 2 * TRACE_ID_BYTES, MOST_PUNCTUATION = 6 };
    if (!take_word(&rest, STR("trace"))) return false;
    if (rest.len && *rest.ptr && strchr("_-. ", *rest.ptr)) rest = str_skip(rest, 1);
    bool is_parent = take_word(&rest, STR("parent"));
    if (!is_parent) take_word(&rest, STR("id"));
    for (int i = 0; i < MOST_PUNCTUATION && rest.len && *rest.ptr && strchr("=: \"'\\[", *rest.ptr); i++)
        rest = str_skip(rest, 1);
    if (is_parent && !take_word(&rest, STR("00-"))) return false;
    if (rest.len < DIGITS || (rest.len > DIGITS && is_hex(rest.ptr[DIGITS]))) return false;
    return trace_id_read_hex((str){rest.ptr, DIGITS}, out, TRACE_ID_BYTES);
}

static inline scan_block lower_at(const char *p) {
    scan_block bytes;
    memcpy(&bytes, p, sizeof bytes);
    return bytes | 0x20;
}

bool trace_id_find(str line, char out[TRACE_ID_BYTES]) {
    for (size_t at = 0; at + 2 * TRACE_ID_BYTES < line.len;) {
        const char *p = line.ptr + at;
        unsigned first =
            scan_first_set((lower_at(p) == 't') & (lower_at(p + 1) == 'r') & (lower_at(p + 3) == 'c'));
        at += first;
        if (first < sizeof(scan_block) && read_after_key(str_skip(line, at++), out)) return true;
    }
    return false;
}
