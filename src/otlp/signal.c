#include "otlp/signal.h"

#include "otlp/schema.h"

const char *otlp_signal_name(otlp_signal signal) {
    static const char *const names[OTLP_SIGNAL_COUNT] = {"", "traces", "logs", "metrics"};
    return names[signal];
}

otlp_signal otlp_signal_of_keys(str scopes, str records) {
    for (otlp_signal signal = OTLP_TRACES; signal < OTLP_SIGNAL_COUNT; signal++) {
        const otlp_field *field = otlp_find_field(otlp_resources(signal)->message, scopes);
        if (field && field->type == FIELD_ROWS && (field = otlp_find_field(field->message, records)) &&
            field->type == FIELD_ROWS)
            return signal;
    }
    return OTLP_NONE;
}

otlp_signal otlp_signal_of_resources(str key) {
    for (otlp_signal signal = OTLP_TRACES; signal < OTLP_SIGNAL_COUNT; signal++)
        if (otlp_is_key(key, otlp_field_name(otlp_resources(signal)))) return signal;
    return OTLP_NONE;
}

/* The first byte from `at` on that is not one of `bytes`, or the text's length. */
static size_t skip_any(str text, size_t at, str bytes) {
    while (at < text.len && memchr(bytes.ptr, text.ptr[at], bytes.len)) at++;
    return at;
}

static bool take(str text, size_t *at, char wanted) {
    size_t next = skip_any(text, *at, STR(" \t\r\n"));
    bool found = next < text.len && text.ptr[next] == wanted;
    if (found) *at = next + 1;
    return found;
}

otlp_signal otlp_detect_signal(str json) {
    size_t at = skip_any(json, 0, STR("\xef\xbb\xbf"));
    take(json, &at, '[');
    for (size_t depth = take(json, &at, '{'); depth && at < json.len;) {
        char c = json.ptr[at++];
        depth += c == '{' || c == '[';
        depth -= c == '}' || c == ']';
        if (c != '"') continue;
        size_t start = at;
        while (at < json.len && json.ptr[at] != '"') at += 1 + (json.ptr[at] == '\\');
        str key = {json.ptr + start, at++ - start};
        if (depth > 1 || !take(json, &at, ':') || !take(json, &at, '[')) continue;
        depth++;
        otlp_signal signal = otlp_signal_of_resources(key);
        if (signal) return signal;
    }
    return OTLP_NONE;
}

/* A request starts with the byte of a line feed, and its next may be that of a brace, so the start alone
 * does not tell. But JSON has no control characters, and protobuf is full of them: 0x12 is the tag of every
 * scope and of every attribute's value. */
otlp_encoding otlp_detect_encoding(str head) {
    enum { RESOURCE_TAG = 0x0a, SECOND_FIELD_TAG = 0x12, LENGTH_BYTES = 4, OPENING = 8, SEARCHED = 4096 };
    if (!head.len || (uint8_t)head.ptr[0] > RESOURCE_TAG) return OTLP_JSON;
    bool is_binary = memchr(head.ptr, SECOND_FIELD_TAG, head.len < SEARCHED ? head.len : SEARCHED);
    size_t first = skip_any(head, 0, STR("\0\t\n\r \xef\xbb\xbf"));
    /* A request with no record, or one cut short, may lack that tag. */
    is_binary |= first < OPENING && first < head.len && (uint8_t)(head.ptr[first] - ' ') > '~' - ' ';
    if (head.ptr[0] == RESOURCE_TAG) return is_binary ? OTLP_PROTOBUF : OTLP_JSON;
    if (head.ptr[0] == '\t') return OTLP_JSON;
    bool has_tag = head.len > LENGTH_BYTES && head.ptr[LENGTH_BYTES] == RESOURCE_TAG && head.ptr[3] != '{';
    return is_binary || has_tag || head.len <= LENGTH_BYTES ? OTLP_PROTOBUF_FRAMED : OTLP_JSON;
}
