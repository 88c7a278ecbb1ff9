#include "shred/variant.h"

typedef enum { VALUE_NULL, VALUE_BOOLEAN, VALUE_INTEGER, VALUE_REAL, VALUE_STRING, VALUE_NESTED } value_kind;

/* An open object or array, and the key under which its values stand. */
typedef struct {
    const void *scope, *member;
    unsigned arrays; /* around its values */
    bool is_array;
    value_kind elements;
} level;

static bool is_unsigned_only(str literal) {
    static const char least[] = "9223372036854775808", most[] = "18446744073709551615";
    for (size_t i = 0; i < literal.len; i++)
        if (!ascii_is_digit(literal.ptr[i])) return false;
    return (literal.len == strlen(least) && memcmp(literal.ptr, least, literal.len) >= 0) ||
           (literal.len == strlen(most) && memcmp(literal.ptr, most, literal.len) <= 0);
}

/* DuckLake gives each key a Parquet column, whose name ignores case. NULL if this one cannot have its own. */
static const str *admit_key(variant_guard *g, const void *scope, str key) {
    if (!key.len || memchr(key.ptr, '\0', key.len)) return NULL;
    g->folded.len = 0;
    if (!buf_reserve(&g->folded, key.len)) return NULL;
    for (; g->folded.len < key.len; g->folded.len++)
        g->folded.ptr[g->folded.len] = ascii_lower(key.ptr[g->folded.len]);
    str *spelling = lookup_get(&g->keys, scope, buf_str(&g->folded));
    if (spelling) return str_equal(*spelling, key) ? spelling : NULL;
    if (g->keys.count == VARIANT_MOST_KEYS || !(spelling = arena_raw(&g->memory, 1, sizeof *spelling)))
        return NULL;
    *spelling = arena_copy(&g->memory, key);
    str folded = arena_copy(&g->memory, buf_str(&g->folded));
    if (!g->memory.failed && !lookup_add(&g->keys, scope, folded, spelling)) g->memory.failed = true;
    return g->memory.failed ? NULL : spelling;
}

static bool admit_value(const variant_guard *g, level *top, value_kind kind) {
    if (!g->is_inlined || !top->is_array || kind == VALUE_NULL) return true;
    bool is_alike = top->elements == VALUE_NULL || (top->elements == kind && kind != VALUE_NESTED);
    top->elements = kind;
    return is_alike;
}

/* These two return what follows, or NULL. */
static const char *read_string(variant_guard *g, const char *p, level *top) {
    str text;
    if (!(p = json_read_string(&g->reader, p, &text))) return NULL;
    while (json_is_space(*p)) p++;
    if (*p != ':') return admit_value(g, top, VALUE_STRING) ? p : NULL;
    return (top->member = admit_key(g, top->scope, text)) ? p : NULL;
}

static const char *read_literal(variant_guard *g, const char *p, level *top, const char **copied) {
    str literal = {p, strcspn(p + 1, ",]} \t\r\n") + 1};
    value_kind kind = *p == 'n' ? VALUE_NULL : *p == 't' || *p == 'f' ? VALUE_BOOLEAN : VALUE_INTEGER;
    if (kind == VALUE_INTEGER && strspn(p, "-0123456789") < literal.len) kind = VALUE_REAL;
    if (is_unsigned_only(literal)) {
        kind = VALUE_STRING;
        buf_append(&g->output, str_between(*copied, p));
        buf_printf(&g->output, "\"%.*s\"", STR_ARG(literal));
        *copied = p + literal.len;
    }
    return admit_value(g, top, kind) ? p + literal.len : NULL;
}

/* Leaves in g->output the text up to *copied, with its integers quoted. */
static bool walk(variant_guard *g, const void *column_id, const char **copied) {
    level levels[VARIANT_MOST_DEPTH + 1], *top = levels;
    *top = (level){.scope = column_id, .member = column_id};
    const char *p = g->input.ptr;
    while (p && p < g->reader.end) {
        if (*p == '"') {
            p = read_string(g, p, top);
        } else if (*p == '{' || *p == '[') {
            bool is_array = *p++ == '[';
            if (top == levels + VARIANT_MOST_DEPTH || top->arrays + is_array > VARIANT_MOST_ARRAY_DEPTH ||
                !admit_value(g, top, VALUE_NESTED))
                return false;
            top[1] = (level){top->member, top->member, top->arrays + is_array, is_array, VALUE_NULL};
            top++;
        } else if (*p == '}' || *p == ']') {
            bool is_empty_object = !top->is_array && top->member == top->scope;
            if (top == levels || (g->is_inlined && is_empty_object)) return false;
            top--;
            p++;
        } else if (*p == ',' || *p == ':' || json_is_space(*p)) {
            p++;
        } else {
            p = read_literal(g, p, top, copied);
        }
    }
    return p != NULL;
}

str variant_guard_apply(variant_guard *g, const void *column_id, str json) {
    g->input.len = g->output.len = 0;
    buf_append(&g->input, json);
    if (!buf_push(&g->input, SCAN_PADDING) || g->input.failed) return (str){0};
    if (!g->reader.scan) g->reader = (json_reader){.builder = &g->builder, .scan = scan_best()};
    g->reader.end = g->input.ptr + json.len;
    const char *copied = g->input.ptr;
    if (!walk(g, column_id, &copied)) {
        g->skipped++;
        return (str){0};
    }
    if (copied == g->input.ptr) return json;
    g->coerced++;
    buf_append(&g->output, str_between(copied, g->reader.end));
    return buf_str(&g->output);
}

bool variant_guard_has_failed(const variant_guard *g) {
    return g->memory.failed || g->input.failed || g->output.failed || g->folded.failed ||
           g->reader.string.failed;
}

void variant_guard_free(variant_guard *g) {
    lookup_free(&g->keys);
    arena_free(&g->memory);
    buf_free(&g->input);
    buf_free(&g->output);
    buf_free(&g->folded);
    buf_free(&g->reader.string);
}
