/* json_compact.c: checks a JSON document while copying it. It does not recurse, so any depth is safe. */
#include <ctype.h>

#include "base/json_text.h"

typedef struct {
    const char *next, *end;
    buf *out;
    buf closers; /* one byte for each open array or object */
} compactor;

/* The next byte after any white space, or NUL at the end. */
static char peek(compactor *c) {
    for (; c->next < c->end; c->next++)
        if (*c->next != ' ' && *c->next != '\n' && *c->next != '\r' && *c->next != '\t') return *c->next;
    return '\0';
}

static bool copy_until(compactor *c, const char *end) {
    buf_append(c->out, str_between(c->next, end));
    c->next = end;
    return true;
}

static bool copy_mark(compactor *c, char mark) { return peek(c) == mark && copy_until(c, c->next + 1); }

static bool copy_string(compactor *c) {
    if (peek(c) != '"') return false;
    for (const char *p = c->next + 1; p < c->end && (unsigned char)*p >= ' '; p++) {
        if (*p == '"') return copy_until(c, p + 1);
        if (*p != '\\') continue;
        if (++p == c->end || !*p || !strchr("\"\\/bfnrtu", *p)) return false;
        for (int digits = *p == 'u' ? 4 : 0; digits; digits--)
            if (++p == c->end || !isxdigit((unsigned char)*p)) return false;
    }
    return false;
}

/* Steps over one or more digits. */
static bool skip_digits(const char **p, const char *end) {
    const char *start = *p;
    while (*p < end && ascii_is_digit(**p)) ++*p;
    return *p > start;
}

static bool skip_either(const char **p, const char *end, char a, char b) {
    if (*p == end || (**p != a && **p != b)) return false;
    ++*p;
    return true;
}

static bool copy_word(compactor *c, const char *start) {
    const char *p = start;
    while (p < c->end && ascii_lower(*p) >= 'a' && ascii_lower(*p) <= 'z') p++;
    str word = str_between(start, p), with_sign = str_between(c->next, p);
    if (str_equal(with_sign, STR("true")) || str_equal(with_sign, STR("false")) ||
        str_equal(with_sign, STR("null")))
        return copy_until(c, p);
    if (str_equal_fold(word, STR("inf")) || str_equal_fold(word, STR("infinity")))
        buf_append(c->out, start > c->next ? STR("-Infinity") : STR("Infinity"));
    else if (str_equal_fold(word, STR("nan")))
        buf_append(c->out, STR("NaN"));
    else
        return false;
    c->next = p;
    return true;
}

static bool copy_scalar(compactor *c) {
    if (peek(c) == '"') return copy_string(c);
    const char *p = c->next, *end = c->end;
    skip_either(&p, end, '-', '-');
    if (!skip_either(&p, end, '0', '0') && !skip_digits(&p, end)) return copy_word(c, p);
    if (skip_either(&p, end, '.', '.') && !skip_digits(&p, end)) return false;
    if (skip_either(&p, end, 'e', 'E')) {
        skip_either(&p, end, '+', '-');
        if (!skip_digits(&p, end)) return false;
    }
    return copy_until(c, p);
}

static char innermost(const compactor *c) { return c->closers.ptr[c->closers.len - 1]; }

/* After a value: closes what ends there, and stops before the next member or at the document's end. */
static bool finish_value(compactor *c) {
    for (; c->closers.len; c->closers.len--) {
        bool comma = peek(c) == ',';
        c->next += comma;
        if (copy_mark(c, innermost(c))) continue;
        buf_put(c->out, ',');
        return comma;
    }
    peek(c);
    return c->next == c->end;
}

static bool copy_document(compactor *c) {
    for (;;) {
        if (c->closers.len && innermost(c) == '}' && !(copy_string(c) && copy_mark(c, ':'))) return false;
        char closer = copy_mark(c, '[') ? ']' : copy_mark(c, '{') ? '}' : '\0';
        if (closer && !copy_mark(c, closer)) {
            buf_put(&c->closers, closer);
            if (c->closers.failed) return false;
            continue;
        }
        if ((!closer && !copy_scalar(c)) || !finish_value(c)) return false;
        if (c->closers.len == 0) return true;
    }
}

bool json_put_compact(buf *out, str document) {
    compactor c = {.next = document.ptr, .end = document.ptr + document.len, .out = out};
    size_t start = out->len;
    bool valid = copy_document(&c);
    if (!valid) out->len = start;
    out->failed |= c.closers.failed;
    buf_free(&c.closers);
    return valid;
}
