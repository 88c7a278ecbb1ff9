/* json.h: JSON values as spans of their document, for the helpers that read and change them. DuckDB has
 * checked the document; on any other text these give nonsense, but stay inside it. What is not found is
 * empty. */
#pragma once
#include "query/dialect/helpers.h"

enum { MOST_DEPTH = 200 };

/* Takes the next value off *rest, past any punctuation before it. It is empty at a closing bracket. */
str span_take_value(str *rest);

/* A string's text, which may be put in *scratch. Any other value is given as it is. */
str span_text_of(str value, buf *scratch);
bool span_has_text(str value, str text);

str span_find_field(str object, str key);
str span_find_item(str array, int64_t index); /* a negative one counts from the end */
str span_find_step(str value, str step);      /* either of those */
bool span_is_index(str step);

/* With a space after each comma and colon. `is_normal` is as jsonb has it. */
void span_put_value(helper_call *call, str value, bool is_normal, int depth);

/* Text that sorts as the value does in jsonb, whose objects must be normal. */
void span_put_key(helper_call *call, str value, int depth);

/* One step of a path that starts with $. */
typedef struct {
    char kind; /* . for a field, [ for an item, * for any depth, ? for a filter */
    str text;  /* the field as it was typed, or the filter's condition */
    int64_t index;
    bool is_wild, is_negative; /* the latter as typed, and not as `last` */
} span_step;

span_step span_take_step(helper_call *call, str *path);

static inline bool is_space(char c) { return (unsigned char)c <= ' '; }
static inline bool starts(str value, char c) { return value.len && *value.ptr == c; }
static inline bool is_container(str value) { return starts(value, '{') || starts(value, '['); }
static inline str whole(str document) { return span_take_value(&document); }

static inline bool is_too_deep(helper_call *call, int depth) {
    if (depth > MOST_DEPTH) helper_fail(call, "JSON that nests deeper than %d is not supported", MOST_DEPTH);
    return *call->failure;
}

typedef struct {
    str rest, key, value; /* the key has its quotes, and is empty in an array */
    bool has_keys;
} members;

static inline members members_of(str value) {
    return (members){is_container(value) ? str_skip(value, 1) : STR(""), .has_keys = starts(value, '{')};
}

static inline bool next_member(members *m) {
    if (m->has_keys) m->key = span_take_value(&m->rest);
    m->value = span_take_value(&m->rest);
    return m->value.len > 0;
}
