/* scan_vector.inc: the kernels of scan.h for one vector width. The includer defines WIDTH, KERNEL(name),
 * TARGET and FIRST_SET(lanes). */
typedef uint8_t KERNEL(vector) __attribute__((vector_size(WIDTH)));
#define VECTOR KERNEL(vector)

TARGET static inline VECTOR KERNEL(load)(const char *p) {
    VECTOR bytes;
    memcpy(&bytes, p, WIDTH);
    return bytes;
}

TARGET static const char *KERNEL(string_stop)(const char *p, bool *all_ascii) {
    for (;; p += WIDTH) {
        VECTOR bytes = KERNEL(load)(p);
        unsigned stop = FIRST_SET((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
        if (FIRST_SET(bytes >= 0x80) < stop) *all_ascii = false;
        if (stop < WIDTH) return p + stop;
    }
}

/* Judges each byte by the three before it, which must be readable. */
TARGET static inline VECTOR KERNEL(utf8_faults)(const char *p) {
    VECTOR byte = KERNEL(load)(p), back1 = KERNEL(load)(p - 1);
    VECTOR must_continue = (VECTOR)((back1 >= 0xc0) | (KERNEL(load)(p - 2) >= 0xe0) | (KERNEL(load)(p - 3) >= 0xf0));
    VECTOR continues = (VECTOR)((byte & 0xc0) == 0x80);
    VECTOR never_valid = (VECTOR)((byte >= 0xf5) | ((byte & 0xfe) == 0xc0));
    VECTOR overlong = (VECTOR)(((back1 == 0xe0) & (byte < 0xa0)) | ((back1 == 0xf0) & (byte < 0x90)));
    VECTOR no_character = (VECTOR)(((back1 == 0xed) & (byte >= 0xa0)) | ((back1 == 0xf4) & (byte >= 0x90)));
    return (must_continue ^ continues) | never_valid | overlong | no_character;
}

TARGET static bool KERNEL(is_utf8)(str text) {
    if (text.len < WIDTH + 3) return scalar_is_utf8(text);
    /* The edges are copied between zeros, which also show up a character that is cut short. */
    char head[3 + WIDTH] = {0}, tail[3 + WIDTH] = {0};
    memcpy(head + 3, text.ptr, WIDTH);
    memcpy(tail, text.ptr + text.len - 3, 3);
    VECTOR faults = KERNEL(utf8_faults)(head + 3) | KERNEL(utf8_faults)(tail + 3) |
                    KERNEL(utf8_faults)(text.ptr + text.len - WIDTH);
    for (size_t i = WIDTH; i + WIDTH < text.len; i += WIDTH) faults |= KERNEL(utf8_faults)(text.ptr + i);
    return FIRST_SET(faults != 0) == WIDTH;
}

TARGET static size_t KERNEL(count)(str text, char byte) {
    size_t total = 0;
    while (text.len >= WIDTH) {
        size_t blocks = text.len / WIDTH < UINT8_MAX ? text.len / WIDTH : UINT8_MAX;
        VECTOR sums = {0};
        for (size_t i = 0; i < blocks; i++) sums -= (VECTOR)(KERNEL(load)(text.ptr + i * WIDTH) == (uint8_t)byte);
        for (size_t i = 0; i < WIDTH; i++) total += sums[i];
        text = str_skip(text, blocks * WIDTH);
    }
    return total + scalar_count(text, byte);
}

#undef VECTOR
#undef WIDTH
#undef KERNEL
#undef TARGET
#undef FIRST_SET
