#include "base/base64.h"

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static void encode(buf *out, str bytes, const char *alphabet, bool is_padded) {
    for (size_t i = 0; i < bytes.len; i += 3) {
        size_t count = bytes.len - i < 3 ? bytes.len - i : 3;
        uint32_t group = 0;
        for (size_t j = 0; j < count; j++) group |= (uint32_t)(uint8_t)bytes.ptr[i + j] << (16 - 8 * j);
        char text[4];
        for (size_t j = 0; j < 4; j++) text[j] = j <= count ? alphabet[group >> (18 - 6 * j) & 63] : '=';
        buf_write(out, text, is_padded ? sizeof text : count + 1);
    }
}

void base64_encode(buf *out, str bytes) { encode(out, bytes, LETTERS_AND_DIGITS "+/", true); }
void base64_encode_url(buf *out, str bytes) { encode(out, bytes, LETTERS_AND_DIGITS "-_", false); }

static int digit_of(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (ascii_is_digit(c)) return c - '0' + 52;
    return c == '+' || c == '-' ? 62 : c == '/' || c == '_' ? 63 : -1;
}

bool base64_decode(buf *out, str text) {
    size_t len = text.len;
    while (text.len % 4 == 0 && len && text.len - len < 2 && text.ptr[len - 1] == '=') len--;
    uint32_t pending = 0, bits = 0;
    for (size_t i = 0; i < len; i++) {
        int digit = digit_of(text.ptr[i]);
        if (digit < 0) return false;
        pending = pending << 6 | (uint32_t)digit;
        if ((bits += 6) < 8) continue;
        bits -= 8;
        buf_put(out, (char)(pending >> bits));
        pending &= (1u << bits) - 1;
    }
    return bits < 6 && pending == 0;
}
