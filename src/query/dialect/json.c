/* json.c: JSON as PostgreSQL and MySQL take it apart, print it and compare it. A number keeps its digits. */
#include <stdlib.h>

#include "base/codes.h"
#include "base/json_text.h"
#include "query/dialect/cursor.h"
#include "query/dialect/json.h"

str span_take_value(str *rest) {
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

/* Of the four digits after \u. Negative if they are not there. */
static int read_hex(const char *p, const char *end) {
    int code = end - p < 4 ? -1 : 0;
    for (int i = 0; i < 4 && code >= 0; i++) code = hex_value(p[i]) < 0 ? -1 : code << 4 | hex_value(p[i]);
    return code;
}

str span_text_of(str value, buf *scratch) {
    if (!starts(value, '"') || value.len < 2 || value.ptr[value.len - 1] != '"') return value;
    const char *p = value.ptr + 1, *end = value.ptr + value.len - 1;
    if (!memchr(p, '\\', (size_t)(end - p))) return str_between(p, end);
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    for (scratch->len = 0; p < end; p++) {
        bool is_escape = *p == '\\' && end - p > 1;
        p += is_escape;
        const char *letter = is_escape && *p ? strchr(letters, *p) : NULL;
        if (!is_escape || *p != 'u' || read_hex(p + 1, end) < 0) {
            buf_put(scratch, letter ? meanings[letter - letters] : *p);
            continue;
        }
        unsigned code = (unsigned)read_hex(p + 1, end);
        p += 4;
        if (code >> 10 == 0x36 && end - p > 6 && p[1] == '\\' && read_hex(p + 3, end) >= 0) {
            code = 0x10000 + ((code & 0x3FF) << 10 | ((unsigned)read_hex(p + 3, end) & 0x3FF));
            p += 6;
        }
        utf8_put(scratch, code >> 11 == 0x1B ? 0xFFFD : code);
    }
    return buf_str(scratch);
}

bool span_has_text(str value, str text) {
    buf scratch = {0};
    bool is_same = starts(value, '"') && str_equal(span_text_of(value, &scratch), text);
    buf_free(&scratch);
    return is_same;
}

bool jsonb_is_strict(str document) {
    for (char last = 0; document.len;) {
        char c = *document.ptr;
        if (strchr("]}", c) ? last == ',' : c == 'N' || ascii_lower(c) == 'i' || (last == 'n' && c != 'u'))
            return false;
        if (!is_space(c)) last = c;
        if (c == '"')
            span_take_value(&document);
        else
            document = str_skip(document, 1);
    }
    return true;
}

void jsonb_checked(helper_call *call) {
    if (!jsonb_is_strict(call->args[0]))
        helper_fail(call, "invalid input syntax for type json: it has a trailing comma, NaN or Infinity");
    buf_append(call->out, call->args[0]);
}

void jsonb_validity(helper_call *call) { buf_put(call->out, jsonb_is_strict(call->args[0]) ? '1' : '0'); }

/* ---- Finding ---- */

str span_find_field(str object, str key) {
    str found = STR("");
    for (members m = members_of(object); m.has_keys && next_member(&m);)
        if (span_has_text(m.key, key)) found = m.value;
    return found;
}

str span_find_item(str array, int64_t index) {
    if (!starts(array, '[')) return STR("");
    if (index < 0)
        for (members m = members_of(array); next_member(&m);) index++;
    for (members m = members_of(array); index >= 0 && next_member(&m); index--)
        if (!index) return m.value;
    return STR("");
}

bool span_is_index(str step) {
    cursor_sign(&step);
    return cursor_digits(&step, step.len).len && !step.len;
}

str span_find_step(str value, str step) {
    return starts(value, '[') && span_is_index(step) ? span_find_item(value, helper_integer(step))
                                                     : span_find_field(value, step);
}

static void give(helper_call *call, str found) {
    call->is_null = !found.len;
    buf_append(call->out, found);
}

void jsonb_field(helper_call *call) { give(call, span_find_field(whole(call->args[0]), call->args[1])); }
void jsonb_item(helper_call *call) {
    give(call, span_find_item(whole(call->args[0]), helper_integer(call->args[1])));
}

/* The path is a JSON array of strings. */
void jsonb_path(helper_call *call) {
    buf scratch = {0};
    str value = whole(call->args[0]);
    for (members m = members_of(whole(call->args[1])); next_member(&m);)
        value = starts(m.value, '"') ? span_find_step(value, span_text_of(m.value, &scratch)) : STR("");
    give(call, value);
    buf_free(&scratch);
}

void jsonb_text(helper_call *call) {
    buf scratch = {0};
    buf_append(call->out, span_text_of(whole(call->args[0]), &scratch));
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
    if (is_normal && starts(value, '"')) return json_put_string(call->out, span_text_of(value, scratch));
    bool is_number = value.len && (ascii_is_digit(*value.ptr) || *value.ptr == '-');
    if (!is_normal || !is_number) return buf_append(call->out, value);
    size_t start = call->out->len;
    numeric_digits(&number);
    if (!*number.failure) return;
    call->out->len = start;
    buf_append(call->out, value);
}

void span_put_value(helper_call *call, str value, bool is_normal, int depth) {
    buf scratch = {0}, list = {0};
    arena keys = {0};
    members m = members_of(value);
    if (is_too_deep(call, depth)) return;
    while (next_member(&m)) {
        entry found = {m.has_keys ? arena_copy(&keys, span_text_of(m.key, &scratch)) : m.key, m.value};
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
        span_put_value(call, entries[i].value, is_normal, depth + 1);
    }
    if (is_container(value)) buf_put(call->out, m.has_keys ? '}' : ']');
    call->out->failed |= scratch.failed || list.failed || keys.failed;
    buf_free(&scratch);
    buf_free(&list);
    arena_free(&keys);
}

void jsonb_normal(helper_call *call) { span_put_value(call, whole(call->args[0]), true, 0); }
void jsonb_spaced(helper_call *call) { span_put_value(call, whole(call->args[0]), false, 0); }

static void put_indented(helper_call *call, str value, int depth) {
    if (is_too_deep(call, depth)) return;
    if (!is_container(value)) return buf_append(call->out, value);
    buf_put(call->out, *value.ptr);
    members m = members_of(value);
    for (size_t i = 0; next_member(&m); i++) {
        buf_printf(call->out, "%s\n%*s%.*s%s", i ? "," : "", 4 * depth + 4, "", (int)m.key.len,
                   m.has_keys ? m.key.ptr : "", m.has_keys ? ": " : "");
        put_indented(call, m.value, depth + 1);
    }
    buf_printf(call->out, "\n%*s%c", 4 * depth, "", m.has_keys ? '}' : ']');
}

void jsonb_pretty(helper_call *call) { put_indented(call, whole(call->args[0]), 0); }

static int depth_of(helper_call *call, str value, int depth) {
    int deepest = depth;
    for (members m = members_of(value); !is_too_deep(call, depth) && next_member(&m);) {
        int own = depth_of(call, m.value, depth + 1);
        if (own > deepest) deepest = own;
    }
    return deepest;
}

void jsonb_depth(helper_call *call) { buf_printf(call->out, "%d", depth_of(call, whole(call->args[0]), 1)); }

/* ---- Comparing ---- */

/* The order is null, strings, numbers, booleans, arrays, objects; and of two containers the shorter is first.
 */
void span_put_key(helper_call *call, str value, int depth) {
    if (is_too_deep(call, depth) || !value.len) return;
    size_t count = 0;
    for (members m = members_of(value); next_member(&m);) count++;
    buf scratch = {0};
    if (is_container(value)) {
        buf_printf(call->out, "%c%010zu", starts(value, '{') ? '6' : depth || count ? '5' : '0', count);
    } else if (starts(value, '"')) {
        buf_put(call->out, '2');
        buf_append(call->out, span_text_of(value, &scratch));
        buf_put(call->out, '\0');
    } else if (strchr("ntf", *value.ptr)) {
        buf_printf(call->out, "%c%c", starts(value, 'n') ? '1' : '4', *value.ptr);
    } else {
        helper_call number = {&value, 1, .out = call->out};
        buf_put(call->out, '3');
        numeric_key(&number);
        if (*number.failure) helper_fail(call, "%s", number.failure);
    }
    call->out->failed |= scratch.failed;
    buf_free(&scratch);
    for (members m = members_of(value); next_member(&m);) {
        span_put_key(call, m.key, depth + 1);
        span_put_key(call, m.value, depth + 1);
    }
}

void jsonb_key(helper_call *call) { span_put_key(call, whole(call->args[0]), 0); }

static bool is_same_scalar(str a, str b) {
    buf first = {0}, second = {0};
    bool is_same = str_equal(a, b);
    if (!is_same && starts(b, '"')) {
        is_same = span_has_text(a, span_text_of(b, &first));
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
    if (is_too_deep(call, depth) || !outer.len) return false;
    if (!is_container(outer)) return !is_container(inner) && is_same_scalar(outer, inner);
    bool is_bare = !starts(inner, *outer.ptr), holds = true;
    if (is_bare && (starts(outer, '{') || (!is_mysql && (depth || is_container(inner))))) return false;
    buf scratch = {0};
    for (members wanted = is_bare ? (members){.rest = inner} : members_of(inner);
         holds && next_member(&wanted);) {
        holds = wanted.has_keys && contains(call, span_find_field(outer, span_text_of(wanted.key, &scratch)),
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
    bool has = span_has_text(value, call->args[1]);
    for (members m = members_of(value); !has && next_member(&m);)
        has = span_has_text(m.has_keys ? m.key : m.value, call->args[1]);
    buf_put(call->out, has ? '1' : '0');
}
