/* pattern_graph.h: a pattern as the matcher uses it. A parser compiles each pattern when it first meets it,
 * for its own dialect, and keeps the graph, so threads share nothing. */
#pragma once
#include "sql/pattern.h"

typedef enum {
    ELEMENT_RUN,
    ELEMENT_RULE,
    ELEMENT_COMMA,
    ELEMENT_CHOICE,
    ELEMENT_OPTIONAL,
    ELEMENT_PARENS
} element_type;

typedef struct pattern_element {
    struct pattern_element *next;
    element_type type;
    bool repeats;      /* the + of a choice, or the * of an optional */
    bool takes_equals; /* =? follows the run */
    uint8_t node_kind; /* of parentheses; 0 if they make no node */
    uint8_t word_count;
    str text; /* of a run */
    const sql_rule *rule;
    const struct pattern_choice *inside; /* of a group, or of a rule that is a pattern */
} pattern_element;

/* A first set has the bit of each token that can start something, and perhaps other bits. One test of it
 * rules out most alternatives. */
typedef uint64_t first_set;

typedef struct pattern_alternative {
    struct pattern_alternative *next;
    first_set first;
    pattern_element *elements;
} pattern_alternative;

typedef struct pattern_choice {
    const char *source;
    struct pattern_choice *next_in_bucket;
    first_set first;
    pattern_alternative *alternatives;
} pattern_choice;

static inline first_set first_set_of(char first_byte, size_t length) {
    return (first_set)1 << (((unsigned char)first_byte & 31) * 5 + length * 11) % 64;
}

static inline str first_word(const char *run, const char *end) {
    const char *after = run;
    while (after < end && *after != ' ') after++;
    return str_between(run, after);
}

/* Without memory it fails the parse, and gives NULL. */
const pattern_choice *sql_compile_pattern(sql_parser *p, const char *source);

static inline pattern_choice **pattern_bucket(sql_parser *p, const char *source) {
    return &p->patterns[(uintptr_t)source * 0x9e3779b97f4a7c15 >> 56];
}

/* Patterns are string literals, so an address names one. */
static inline const pattern_choice *pattern_graph(sql_parser *p, const char *source) {
    for (const pattern_choice *choice = *pattern_bucket(p, source); choice; choice = choice->next_in_bucket)
        if (choice->source == source) return choice;
    return sql_compile_pattern(p, source);
}
