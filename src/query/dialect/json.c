/* json.c: JSON as PostgreSQL and MySQL take it apart and print it. A value is a span of its document, so a
 * number keeps its digits. DuckDB has checked the document; on any other text these give nonsense, but stay
 * inside it. */
#include <stdlib.h>

#include "base/codes.h"
#include "base/json_text.h"
#include "query/dialect/helpers.h"

enum { MOST_DEPTH = 200 };

static bool is_space(char c) { return (unsigned char)c <= ' '; }
static bool starts(str value, char c) { return value.len && *value.ptr == c; }
static bool is_container(str value) { return starts(value, '{') || starts(value, '['); }

/* Takes the next value off *rest, past any punctuation before it. It is empty at a closing bracket. */
static str take_value(str *rest) {
    const char *p = rest->ptr, *end = p + rest->len;
    while (p < end && (is_space(*p) || *p == ',' || *p == ':')) p++;
    const char *first = p;
    for (size_t depth = 0; p < end; p++) {
        if (*p == '"') {
            for (p++; p < end - 1 && *p != '"'; p++) p += *p == '\\';
            if (p >= end) p = end - 1;
        } else if (*p == '{' || *p == '[') {
            depth++;
        } else if (*p == '}' || *p == ']') {
            if (!depth--) break;
        } else if (!depth && (is_space(*p) || *p == ',' || *p == ':')) {
            break;
        } else {
            continue;
        }
        if (!depth) {
            p++;
            break;
        }
    }
    *rest = str_between(p, end);
    return str_between(first, p);
}

static str whole(str document) { return take_value(&document); }

typedef struct {
    str rest, key, value; /* the key has its quotes, and is empty in an array */
    bool has_keys;
} members;

static members members_of(str value) {
    return (members){is_container(value) ? str_skip(value, 1) : STR(""), .has_keys = starts(value, '{')};
}

static bool next_member(members *m) {
    if (m->has_keys) m->key = take_value(&m->rest);
    m->value = take_value(&m->rest);
    return m->value.len > 0;
}

static unsigned read_hex(const char *p) {
    char digits[5] = {p[0], p[1], p[2], p[3], 0};
    return (unsigned)strtoul(digits, NULL, 16) & 0xFFFF;
}

/* A string's text, which may be put in *scratch. Any other value is given as it is. */
static str text_of(str value, buf *scratch) {
    if (!starts(value, '"') || value.len < 2) return value;
    const char *p = value.ptr + 1, *end = value.ptr + value.len - 1;
    if (!memchr(p, '\\', (size_t)(end - p))) return str_between(p, end);
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    for (scratch->len = 0; p < end; p++) {
        bool is_escape = *p == '\\' && end - p > 1;
        p += is_escape;
        const char *letter = is_escape && *p ? strchr(letters, *p) : NULL;
        if (!is_escape || *p != 'u' || end - p < 5) {
            buf_put(scratch, letter ? meanings[letter - letters] : *p);
            continue;
        }
        unsigned code = read_hex(p + 1);
        p += 4;
        if (code >> 10 == 0x36 && end - p > 6 && p[1] == '\\') {
            code = 0x10000 + ((code & 0x3FF) << 10 | (read_hex(p + 3) & 0x3FF));
            p += 6;
        }
        utf8_put(scratch, code >> 11 == 0x1B ? 0xFFFD : code);
    }
    return buf_str(scratch);
}

static bool has_text(str value, str text) {
    buf scratch = {0};
    bool is_same = starts(value, '"') && str_equal(text_of(value, &scratch), text);
    buf_free(&scratch);
    return is_same;
}

/* ---- Finding. What is not found is empty. ---- */

static str find_field(str object, str key) {
    str found = STR("");
    for (members m = members_of(object); m.has_keys && next_member(&m);)
        if (has_text(m.key, key)) found = m.value;
    return found;
}

static str find_item(str array, int64_t index) {
    if (!starts(array, '[')) return STR("");
    if (index < 0)
        for (members m = members_of(array); next_member(&m);) index++;
    for (members m = members_of(array); index >= 0 && next_member(&m); index--)
        if (!index) return m.value;
    return STR("");
}

static bool is_index(str step) {
    return step.len && ascii_is_digit(step.ptr[step.len - 1]) && strchr("-0123456789", *step.ptr);
}

static str find_step(str value, str step) {
    return starts(value, '[') && is_index(step) ? find_item(value, helper_integer(step))
                                                : find_field(value, step);
}

static void give(helper_call *call, str found) {
    call->is_null = !found.len;
    buf_append(call->out, found);
}

void jsonb_field(helper_call *call) { give(call, find_field(whole(call->args[0]), call->args[1])); }
void jsonb_item(helper_call *call) {
    give(call, find_item(whole(call->args[0]), helper_integer(call->args[1])));
}

/* The path is a JSON array of strings. */
void jsonb_path(helper_call *call) {
    buf scratch = {0};
    str value = whole(call->args[0]);
    for (members m = members_of(whole(call->args[1])); next_member(&m);)
        value = find_step(value, text_of(m.value, &scratch));
    give(call, value);
    buf_free(&scratch);
}

void jsonb_text(helper_call *call) {
    buf scratch = {0};
    buf_append(call->out, text_of(whole(call->args[0]), &scratch));
    call->out->failed |= scratch.failed;
    buf_free(&scratch);
}

void jsonb_kind(helper_call *call) {
    static const char *const kinds[] = {"{object", "[array", "\"string", "tboolean", "fboolean", "nnull"};
    str value = whole(call->args[0]);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts(value, *kinds[i])) return buf_append(call->out, str_of(kinds[i] + 1));
    buf_append(call->out, STR("number"));
}

void jsonb_keys(helper_call *call) {
    members m = members_of(whole(call->args[0]));
    call->is_null = !m.has_keys;
    buf_put(call->out, '[');
    for (size_t i = 0; next_member(&m); i++) {
        if (i) buf_append(call->out, STR(", "));
        buf_append(call->out, m.key);
    }
    buf_put(call->out, ']');
}

/* An array of strings, each of which holds a member's JSON. A second argument is the bracket that it must
 * have. */
void jsonb_values(helper_call *call) {
    str value = whole(call->args[0]);
    if (call->count > 1 && !str_starts_with(value, call->args[1]))
        helper_fail(call, "the JSON value is not an %s", starts(call->args[1], '[') ? "array" : "object");
    buf_put(call->out, '[');
    members m = members_of(value);
    for (size_t i = 0; next_member(&m); i++) {
        if (i) buf_put(call->out, ',');
        json_put_string(call->out, m.value);
    }
    buf_put(call->out, ']');
}

/* ---- Printing ---- */

typedef struct {
    str key, value;
} entry;

/* jsonb has shorter keys first. Of two that are the same, the later stays. */
static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->key.len != b->key.len) return a->key.len < b->key.len ? -1 : 1;
    int order = memcmp(a->key.ptr, b->key.ptr, a->key.len);
    return order ? order : (a->value.ptr > b->value.ptr) - (a->value.ptr < b->value.ptr);
}

static void put_scalar(helper_call *call, str value, bool is_normal, buf *scratch) {
    helper_call number = {&value, 1, .out = call->out};
    if (is_normal && starts(value, '"')) return json_put_string(call->out, text_of(value, scratch));
    bool is_number = value.len && (ascii_is_digit(*value.ptr) || *value.ptr == '-');
    if (!is_normal || !is_number) return buf_append(call->out, value);
    size_t start = call->out->len;
    numeric_digits(&number);
    if (!*number.failure) return;
    call->out->len = start;
    buf_append(call->out, value);
}

static void put_value(helper_call *call, str value, bool is_normal, int depth) {
    buf scratch = {0}, list = {0};
    arena keys = {0};
    members m = members_of(value);
    if (depth > MOST_DEPTH)
        return helper_fail(call, "JSON that nests deeper than %d is not supported", MOST_DEPTH);
    while (next_member(&m)) {
        entry found = {m.has_keys ? arena_copy(&keys, text_of(m.key, &scratch)) : m.key, m.value};
        if (!keys.failed) buf_write(&list, &found, sizeof found);
    }
    entry *entries = BUF_ITEMS(list, entry);
    size_t count = BUF_COUNT(list, entry), written = 0;
    if (is_normal && m.has_keys && count) qsort(entries, count, sizeof *entries, compare_entries);
    if (is_container(value))
        buf_put(call->out, *value.ptr);
    else
        put_scalar(call, value, is_normal, &scratch);
    for (size_t i = 0; i < count && !*call->failure; i++) {
        if (is_normal && m.has_keys && i + 1 < count && str_equal(entries[i].key, entries[i + 1].key))
            continue;
        if (written++) buf_append(call->out, STR(", "));
        if (m.has_keys) json_put_string(call->out, entries[i].key);
        if (m.has_keys) buf_append(call->out, STR(": "));
        put_value(call, entries[i].value, is_normal, depth + 1);
    }
    if (is_container(value)) buf_put(call->out, m.has_keys ? '}' : ']');
    call->out->failed |= scratch.failed || list.failed || keys.failed;
    buf_free(&scratch);
    buf_free(&list);
    arena_free(&keys);
}

void jsonb_normal(helper_call *call) { put_value(call, whole(call->args[0]), true, 0); }
void jsonb_spaced(helper_call *call) { put_value(call, whole(call->args[0]), false, 0); }

/* ---- Comparing ---- */

static bool is_same_scalar(str a, str b) {
    buf first = {0}, second = {0};
    bool is_same = str_equal(a, b);
    if (!is_same && starts(b, '"')) {
        is_same = has_text(a, text_of(b, &first));
    } else if (!is_same) {
        helper_call left = {&a, 1, .out = &first}, right = {&b, 1, .out = &second};
        numeric_trim(&left);
        numeric_trim(&right);
        is_same = !*left.failure && !*right.failure && str_equal(buf_str(&first), buf_str(&second));
    }
    buf_free(&first);
    buf_free(&second);
    return is_same;
}

/* An array holds a bare value in MySQL at any depth, and in PostgreSQL only a scalar, at the top. */
static bool contains(helper_call *call, str outer, str inner, bool is_mysql, int depth) {
    if (depth > MOST_DEPTH) helper_fail(call, "JSON that nests deeper than %d is not supported", MOST_DEPTH);
    if (*call->failure || !outer.len) return false;
    if (!is_container(outer)) return !is_container(inner) && is_same_scalar(outer, inner);
    bool is_bare = !starts(inner, *outer.ptr), holds = true;
    if (is_bare && (starts(outer, '{') || (!is_mysql && (depth || is_container(inner))))) return false;
    buf scratch = {0};
    for (members wanted = is_bare ? (members){.rest = inner} : members_of(inner);
         holds && next_member(&wanted);) {
        holds = wanted.has_keys && contains(call, find_field(outer, text_of(wanted.key, &scratch)),
                                            wanted.value, is_mysql, depth + 1);
        for (members m = members_of(outer); !holds && !m.has_keys && next_member(&m);)
            holds = contains(call, m.value, wanted.value, is_mysql, depth + 1);
    }
    buf_free(&scratch);
    return holds;
}

static void give_contains(helper_call *call, bool is_mysql) {
    buf_put(call->out, contains(call, whole(call->args[0]), whole(call->args[1]), is_mysql, 0) ? '1' : '0');
}

void jsonb_contains(helper_call *call) { give_contains(call, false); }
void jsonb_mysql_contains(helper_call *call) { give_contains(call, true); }

void jsonb_has(helper_call *call) {
    str value = whole(call->args[0]);
    bool has = has_text(value, call->args[1]);
    for (members m = members_of(value); !has && next_member(&m);)
        has = has_text(m.has_keys ? m.key : m.value, call->args[1]);
    buf_put(call->out, has ? '1' : '0');
}

/* ---- Changing ---- */

static void put_member(buf *out, const members *m) {
    if (out->len && !strchr("[{", out->ptr[out->len - 1])) buf_put(out, ',');
    buf_append(out, m->key);
    if (m->has_keys) buf_put(out, ':');
    buf_append(out, m->value);
}

void jsonb_join(helper_call *call) {
    bool are_objects = starts(whole(call->args[0]), '{') && starts(whole(call->args[1]), '{');
    buf_put(call->out, are_objects ? '{' : '[');
    for (size_t i = 0; i < 2; i++) {
        str value = whole(call->args[i]);
        members m = are_objects || starts(value, '[') ? members_of(value) : (members){.rest = value};
        while (next_member(&m)) put_member(call->out, &m);
    }
    buf_put(call->out, are_objects ? '}' : ']');
}

void jsonb_without(helper_call *call) {
    members m = members_of(whole(call->args[0]));
    if (!m.rest.len) helper_fail(call, "cannot delete from scalar");
    buf_put(call->out, m.has_keys ? '{' : '[');
    while (next_member(&m))
        if (!has_text(m.has_keys ? m.key : m.value, call->args[1])) put_member(call->out, &m);
    buf_put(call->out, m.has_keys ? '}' : ']');
}

/* jsonb_set: the last step of the path is made if it is missing. */
void jsonb_put(helper_call *call) {
    buf scratch = {0};
    str document = whole(call->args[0]), parent = STR(""), found = document;
    members path = members_of(whole(call->args[1])), added = {.value = whole(call->args[2])};
    while (next_member(&path)) {
        parent = found;
        added.key = path.value;
        found = find_step(parent, text_of(path.value, &scratch));
    }
    buf_free(&scratch);
    if (!is_container(parent)) return buf_append(call->out, document);
    added.has_keys = starts(parent, '{');
    if (!found.len && !added.has_keys && !(added.key.len > 1 && ascii_is_digit(added.key.ptr[1])))
        return helper_fail(call, "this place in a JSON array is not supported");
    if (!added.has_keys) added.key = STR("");
    const char *cut = found.len ? found.ptr : parent.ptr + parent.len - 1;
    buf_append(call->out, str_between(document.ptr, cut));
    while (call->out->len && is_space(call->out->ptr[call->out->len - 1])) call->out->len--;
    if (found.len)
        buf_append(call->out, added.value);
    else
        put_member(call->out, &added);
    buf_append(call->out, str_between(cut + found.len, document.ptr + document.len));
}

/* ---- MySQL's paths ---- */

/* Takes .key, ."key" or [index] off the path, and gives what is inside. */
static str take_step(helper_call *call, str *path) {
    char mark = *path->ptr;
    bool is_closed = true;
    *path = str_skip(*path, 1);
    size_t len = 0;
    while (len < path->len && path->ptr[len] != '.' && path->ptr[len] != '[') len++;
    str step = {path->ptr, len};
    if (mark == '[')
        step = str_take_until(path, ']', &is_closed);
    else if (starts(*path, '"'))
        step = take_value(path);
    else
        *path = str_skip(*path, len);
    bool is_known =
        mark == '.' || str_equal(step, STR("*")) || str_starts_with(step, STR("last")) || is_index(step);
    if ((mark != '.' && mark != '[') || !is_closed || !step.len || !is_known ||
        (mark == '[' && memchr(step.ptr, 'o', step.len)))
        helper_fail(call, "this JSON path is not supported");
    return step;
}

static void follow(helper_call *call, str value, str path, size_t *found, int depth) {
    if (depth > MOST_DEPTH) helper_fail(call, "this JSON path is not supported");
    if (!value.len || *call->failure) return;
    if (!path.len) {
        if ((*found)++) buf_append(call->out, STR(", "));
        return put_value(call, value, false, 0);
    }
    bool is_field = starts(path, '.');
    str step = take_step(call, &path);
    buf scratch = {0};
    if (str_equal(step, STR("*"))) {
        for (members m = members_of(value); m.has_keys == is_field && next_member(&m);)
            follow(call, m.value, path, found, depth + 1);
    } else if (is_field) {
        follow(call, find_field(value, text_of(step, &scratch)), path, found, depth + 1);
    } else {
        int64_t index =
            str_starts_with(step, STR("last")) ? helper_integer(str_skip(step, 4)) - 1 : helper_integer(step);
        follow(call, starts(value, '[') || index ? find_item(value, index) : value, path, found, depth + 1);
    }
    buf_free(&scratch);
}

void jsonb_mysql_extract(helper_call *call) {
    str first = call->args[1];
    bool gives_many =
        call->count > 2 || memmem(first.ptr, first.len, ".*", 2) || memmem(first.ptr, first.len, "[*", 2);
    size_t found = 0;
    if (gives_many) buf_put(call->out, '[');
    for (size_t i = 1; i < call->count; i++) {
        if (!starts(call->args[i], '$')) return helper_fail(call, "a JSON path must start with $");
        follow(call, whole(call->args[0]), str_skip(call->args[i], 1), &found, 0);
    }
    if (gives_many) buf_put(call->out, ']');
    call->is_null = !found;
}
