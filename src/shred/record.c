/* record.c: the hot loop. Records mostly repeat their keys in order, so each key is guessed from the one
 * before it and confirmed by comparing bytes, with no scan, hash or lookup. */
#include "shred/record.h"

#include "base/hash.h"
#include "shred/instant.h"
#include "shred/numeral.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE bool is_key(const json_reader *r, const char *p, const shred_node *node) {
    if (((load_u64(p) & node->head_mask[0]) ^ node->head[0]) |
        ((load_u64(p + 8) & node->head_mask[1]) ^ node->head[1]))
        return false;
    size_t len = node->quoted.len;
    return len <= 16 || (len <= (size_t)(r->end - p) && memcmp(p + 16, node->quoted.ptr + 16, len - 16) == 0);
}

static ALWAYS_INLINE const char *read_text(json_reader *r, const char *p, shred_value *out) {
    str text;
    const char *after = json_read_string(r, p, &text);
    if (!after) return NULL;
    *out = text.ptr == p + 1 ? shred_text_value(KIND_STRING, text)
                             : builder_copy_text(r->builder, KIND_STRING, text);
    return after;
}

/* Which kind of list holds elements of these kinds, one bit each; KIND_JSON if none does. */
static shred_kind list_kind(uint32_t kinds, bool has_wide_integer) {
    enum { INTEGER = 1 << KIND_INTEGER, DOUBLE = 1 << KIND_DOUBLE };
    kinds &= ~(1u << KIND_NULL);
    if (kinds == 1 << KIND_STRING) return KIND_STRING_LIST;
    if (kinds == 0) return KIND_EMPTY_LIST;
    if (kinds == INTEGER) return KIND_INTEGER_LIST;
    if (kinds == 1 << KIND_BOOLEAN) return KIND_BOOLEAN_LIST;
    if (!(kinds & ~(INTEGER | 1 << KIND_DECIMAL))) return KIND_DECIMAL_LIST;
    if (has_wide_integer || kinds & ~(INTEGER | DOUBLE | 1 << KIND_LONG_DOUBLE)) return KIND_JSON;
    return kinds & 1 << KIND_LONG_DOUBLE ? KIND_LONG_DOUBLE_LIST : KIND_DOUBLE_LIST;
}

static void make_doubles(shred_value *elements, size_t count) {
    for (shred_value *e = elements; e < elements + count; e++)
        if (e->kind == KIND_INTEGER) *e = (shred_value){.real = (double)e->integer, .kind = KIND_DOUBLE};
}

/* An array is read as a list of scalars until that proves wrong, and then again as JSON. */
static const char *read_array(json_reader *r, const char *start, unsigned nesting, shred_value *out) {
    if (nesting >= JSON_MAX_NESTING) return json_too_deep(r, start);
    buf *elements = &r->builder->elements;
    size_t first = BUF_COUNT(*elements, shred_value);
    uint32_t kinds = 0;
    bool has_wide_integer = false;
    const char *p = json_skip_space(r, start + 1);
    while (*p != ']' || kinds) {
        if (*p == '{' || *p == '[' || !buf_reserve(elements, sizeof(shred_value))) {
            kinds |= 1 << KIND_JSON;
            break;
        }
        shred_value *element = (void *)(elements->ptr + elements->len);
        if (!(p = *p == '"' ? read_text(r, p, element) : json_read_literal(r, p, element))) return NULL;
        elements->len += sizeof *element;
        kinds |= 1u << element->kind;
        has_wide_integer |= element->kind == KIND_INTEGER && !shred_exact_as_double(element->integer);
        if (*p != ',') p = json_skip_space(r, p);
        if (*p == ']') break;
        if (*p != ',') return json_fail(r, p, "expected ',' or ']'");
        p = json_skip_space(r, p + 1);
    }

    shred_kind kind = list_kind(kinds, has_wide_integer);
    size_t count = BUF_COUNT(*elements, shred_value) - first;
    if (kind_has_elements(kind)) {
        if (kind == KIND_DOUBLE_LIST) make_doubles(BUF_ITEMS(*elements, shred_value) + first, count);
        *out = (shred_value){.integer = (int64_t)first, .size = (uint32_t)count, .kind = kind};
        return p + 1;
    }
    elements->len = first * sizeof(shred_value);
    p = json_read_compact(r, start, nesting, out);
    if (p && out->kind == KIND_JSON) out->kind = kind;
    return p;
}

static const char *read_members(json_reader *r, const char *p, shred_node *object, unsigned nesting);

static const char *read_inner_object(json_reader *r, const char *start, shred_node *node, unsigned nesting) {
    if (nesting >= JSON_MAX_NESTING) return json_too_deep(r, start);
    const char *p = start[1] == '"' ? start + 1 : json_skip_space(r, start + 1);
    shred_value value = {.kind = KIND_EMPTY_OBJECT};
    if (*p == '}')
        p++;
    else if (node->depth < r->max_depth && node->name_len <= RECORD_LONGEST_FLATTENED_NAME)
        return read_members(r, p, node, nesting + 1);
    else if (!(p = json_read_compact(r, start, nesting, &value)))
        return NULL;
    builder_push(r->builder, node, value);
    return p;
}

static ALWAYS_INLINE const char *read_value(json_reader *r, const char *p, shred_node *node,
                                            unsigned nesting) {
    if (*p == '{') return read_inner_object(r, p, node, nesting);
    /* The value is made in its place, since copying it so soon after would stall the processor. */
    buf *cells = &r->builder->cells;
    if (!buf_reserve(cells, sizeof(shred_cell))) return json_fail(r, p, "out of memory");
    shred_cell *cell = (void *)(cells->ptr + cells->len);
    cells->len += sizeof *cell;
    cell->node = node;
    if (*p == '"') {
        p = read_text(r, p, &cell->value);
        if (p && instant_is_likely(shred_value_text(&cell->value)))
            instant_read(shred_value_text(&cell->value), &cell->value);
        return p;
    }
    if (*p == '[') return read_array(r, p, nesting, &cell->value);
    const char *after = *p <= '9' ? numeral_read(p, &cell->value) : NULL;
    return after ? after : json_read_literal(r, p, &cell->value);
}

static __attribute__((noinline)) const char *learn_key(json_reader *r, const char *p, shred_node *object,
                                                       shred_node **guesses) {
    str key;
    if (!(p = json_read_key(r, p, &key))) return NULL;
    shred_node *node = builder_child(r->builder, object, key);
    if (node != guesses[0]) guesses[1] = guesses[0];
    guesses[0] = node;
    return p;
}

static ALWAYS_INLINE const char *read_key(json_reader *r, const char *p, shred_node *object,
                                          shred_node **guesses, shred_node **out) {
    shred_node *node = guesses[0];
    if ((is_key(r, p, node) || is_key(r, p, node = guesses[1])) && p[node->quoted.len] == ':') {
        p += node->quoted.len + 1;
        *out = node;
        return *p <= '/' && *p != '"' ? json_skip_space(r, p) : p;
    }
    p = learn_key(r, p, object, guesses);
    *out = guesses[0];
    return p;
}

const char *record_read_key(json_reader *r, const char *p, shred_node *object, shred_node **guesses,
                            shred_node **out) {
    return read_key(r, p, object, guesses, out);
}

/* p is at the first key. */
static const char *read_members(json_reader *r, const char *p, shred_node *object, unsigned nesting) {
    for (shred_node **guesses = object->first;;) {
        shred_node *node;
        if (!(p = read_key(r, p, object, guesses, &node))) return NULL;
        guesses = node->next;
        if (!(p = read_value(r, p, node, nesting))) return NULL;
        if (*p != ',') {
            if (*p != '}') p = json_skip_space(r, p);
            if (*p == '}') return p + 1;
            if (*p != ',') return json_fail(r, p, "expected ',' or '}'");
        }
        if (*++p != '"') p = json_skip_space(r, p);
    }
}

const char *record_read_value(json_reader *r, const char *p, shred_node *node, unsigned nesting) {
    return read_value(r, p, node, nesting);
}

const char *record_read(json_reader *r, const char *p, unsigned nesting) {
    if (*p != '{') return record_read_value(r, p, r->builder->bare, nesting);
    p = json_skip_space(r, p + 1);
    return *p == '}' ? p + 1 : read_members(r, p, r->builder->root, nesting + 1);
}
