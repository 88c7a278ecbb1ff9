#include "shred/json.h"

#include "base/codes.h"
#include "base/json_text.h"
#include "shred/numeral.h"

/* A stray comment opener must not swallow a file, or be searched for again on every line. */
enum { LONGEST_COMMENT = 64 << 10 };

const char *json_too_deep(json_reader *r, const char *at) {
    _Static_assert(JSON_MAX_NESTING == 512, "the message names the limit");
    return json_fail(r, at, "the nesting is deeper than the limit of 512");
}

const char *json_comment_end(const char *p, const char *end) {
    if (p[0] != '/' || (p[1] != '/' && p[1] != '*')) return p;
    if (p[1] == '/') return p + strcspn(p, "\r\n");
    size_t rest = (size_t)(end - p - 2);
    const char *close = memmem(p + 2, rest < LONGEST_COMMENT ? rest : LONGEST_COMMENT, "*/", 2);
    return close ? close + 2 : rest < LONGEST_COMMENT ? end : p;
}

const char *json_skip_comments(json_reader *r, const char *p) {
    for (const char *after; (after = json_comment_end(p, r->end)) != p;) {
        r->repair = "the record has a comment";
        for (p = after; json_is_space(*p);) p++;
    }
    return p;
}

static void append_mended(json_reader *r, str text) {
    scan_append_mended(&r->string, text);
    r->repair = "a string has invalid UTF-8";
}

/* The code unit of a \u escape at p, or -1. */
static int32_t read_code_unit(const char *p) {
    if (p[0] != '\\' || p[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = hex_value(p[i]);
        if (digit < 0) return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

static const char *read_escape(json_reader *r, const char *p) {
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (meanings[(uint8_t)p[1]]) {
        buf_put(&r->string, meanings[(uint8_t)p[1]]);
        return p + 2;
    }
    int32_t code = read_code_unit(p);
    if (code < 0) return json_fail(r, p, "a string has an unknown escape");
    p += 6;
    if (code >> 11 == 0xd800 >> 11) {
        int32_t low = code < 0xdc00 ? read_code_unit(p) : -1;
        if (low >= 0xdc00 && low <= 0xdfff) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            p += 6;
        } else {
            code = 0xfffd;
            r->repair = "a string has half a surrogate pair";
        }
    }
    utf8_put(&r->string, (uint32_t)code);
    return p;
}

const char *json_read_any_string(json_reader *r, const char *p, str *out) {
    const char *start = ++p;
    r->string.len = 0;
    for (;;) {
        bool all_ascii = true;
        const char *stop = r->scan->string_stop(p, &all_ascii);
        str run = str_between(p, stop);
        if (*stop != '"' && *stop != '\\') {
            bool ends = stop == r->end || *stop == '\n' || *stop == '\r';
            return json_fail(r, stop,
                             ends ? "a string is not closed" : "a string has an unescaped control character");
        }
        if (!all_ascii && !r->scan->is_utf8(run)) {
            append_mended(r, run);
        } else if (p == start && *stop == '"') {
            *out = run;
            return stop + 1;
        } else {
            buf_append(&r->string, run);
        }
        if (*stop == '"') {
            r->builder->failed |= r->string.failed;
            *out = buf_str(&r->string);
            return stop + 1;
        }
        if (!(p = read_escape(r, stop))) return NULL;
    }
}

const char *json_read_key(json_reader *r, const char *p, str *key) {
    if (*p != '"') return json_fail(r, p, "expected a key in double quotes");
    if (!(p = json_read_string(r, p, key))) return NULL;
    p = json_skip_space(r, p);
    return *p == ':' ? json_skip_space(r, p + 1) : json_fail(r, p, "expected ':' after a key");
}

const char *json_read_literal(json_reader *r, const char *p, shred_value *out) {
    if (memcmp(p, "null", 4) == 0) return *out = (shred_value){.kind = KIND_NULL}, p + 4;
    if (memcmp(p, "true", 4) == 0) return *out = (shred_value){.integer = 1, .kind = KIND_BOOLEAN}, p + 4;
    if (memcmp(p, "false", 5) == 0) return *out = (shred_value){.integer = 0, .kind = KIND_BOOLEAN}, p + 5;
    const char *after = numeral_read(p, out);
    if (after) return after;
    /* The fault is put at the number's end, which tells a bad one from one that the input's end cut. */
    size_t len = strspn(p, "-+.0123456789") ? strspn(p, "-+.0123456789eE") : 0;
    return json_fail(r, p + len, len ? "a number is not written as JSON requires" : "expected a JSON value");
}

/* Input is copied only up to the places where it must change, and not at all if there is none. */
typedef struct {
    json_reader *reader;
    const char *copied;
} compactor;

static void replace(compactor *c, const char *from, const char *to) {
    buf_append(&c->reader->compact, str_between(c->copied, from));
    c->copied = to;
}

static inline const char *drop_space(compactor *c, const char *p) {
    if (*p > '/' || *p == '"' || *p == ',') return p;
    const char *after = json_skip_space(c->reader, p);
    if (after != p) replace(c, p, after);
    return after;
}

static inline const char *compact_string(compactor *c, const char *p) {
    str text;
    const char *after = json_read_string(c->reader, p, &text);
    if (after && text.ptr != p + 1) {
        replace(c, p, after);
        json_put_string(&c->reader->compact, text);
    }
    return after;
}

static const char *compact_value(compactor *c, const char *p, unsigned nesting) {
    json_reader *r = c->reader;
    shred_value ignored;
    if (*p == '"') return compact_string(c, p);
    if (*p != '{' && *p != '[') return json_read_literal(r, p, &ignored);
    if (nesting >= JSON_MAX_NESTING) return json_too_deep(r, p);

    bool is_object = *p == '{';
    char close = is_object ? '}' : ']';
    p = drop_space(c, p + 1);
    if (*p == close) return p + 1;
    for (;; p = drop_space(c, p + 1)) {
        if (is_object) {
            if (*p != '"') return json_fail(r, p, "expected a key in double quotes");
            if (!(p = compact_string(c, p))) return NULL;
            p = drop_space(c, p);
            if (*p != ':') return json_fail(r, p, "expected ':' after a key");
            p = drop_space(c, p + 1);
        }
        if (!(p = *p == '"' ? compact_string(c, p) : compact_value(c, p, nesting + 1))) return NULL;
        p = drop_space(c, p);
        if (*p == close) return p + 1;
        if (*p != ',') return json_fail(r, p, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
    }
}

const char *json_read_compact(json_reader *r, const char *p, unsigned nesting, shred_value *out) {
    compactor c = {r, p};
    r->compact.len = 0;
    const char *after = compact_value(&c, p, nesting);
    if (!after || !out) return after;
    if (c.copied == p) {
        *out = shred_text_value(KIND_JSON, str_between(p, after));
    } else {
        replace(&c, after, after);
        r->builder->failed |= r->compact.failed;
        *out = builder_copy_text(r->builder, KIND_JSON, buf_str(&r->compact));
    }
    return after;
}
