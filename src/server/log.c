#include "server/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "shred/scan.h"

static uint32_t code_point(str character) {
    uint32_t code = (uint8_t)character.ptr[0] & (character.len == 1 ? 0x7f : 0x7f >> character.len);
    for (size_t i = 1; i < character.len; i++) code = code << 6 | (character.ptr[i] & 0x3f);
    return code;
}

/* Control characters, line separators, and the marks that reorder a line. */
static bool is_command(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void log_put_string(buf *out, str text) {
    buf_put(out, '"');
    while (text.len) {
        int size = scan_utf8_character(text);
        str character = {text.ptr, (size_t)(size < 0 ? -size : size)};
        uint32_t code = size < 0 ? 0xfffd : code_point(character);
        if (code == '"' || code == '\\') buf_put(out, '\\');
        if (code == '\n')
            buf_append(out, STR("\\n"));
        else if (size < 0 || is_command(code))
            buf_printf(out, "\\u%04" PRIX32, code);
        else
            buf_append(out, character);
        text = str_skip(text, character.len);
    }
    buf_put(out, '"');
}

void log_write(log_level level, const char *event, const log_field *fields, size_t count) {
    static const char *const levels[] = {"info", "warning", "error"};
    struct timespec now;
    struct tm parts;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &parts));

    buf line = {0};
    buf_printf(&line, "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"event\":\"%s\"", seconds,
               now.tv_nsec / 1000000, levels[level], event);
    for (size_t i = 0; i < count; i++) {
        buf_printf(&line, ",\"%s\":", fields[i].key);
        if (fields[i].text.ptr)
            log_put_string(&line, fields[i].text);
        else
            buf_printf(&line, "%" PRId64, fields[i].number);
    }
    buf_append(&line, STR("}\n"));
    fputs(buf_cstr(&line), stderr); /* one call, so that threads' lines do not mix */
    buf_free(&line);
}
