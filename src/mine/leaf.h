/* leaf.h: one template, and how a line compares with it. A template has a part for each field of its lines. A
 * wildcard keeps the punctuation around it as tokens of their own, so "(7)," becomes "( <*> ),". */
#pragma once
#include "mine/cut.h"
#include "shred/scan.h"

typedef struct {
    str text;            /* a fixed field, or a wildcard's lead and trail end to end */
    uint8_t lead, trail; /* of a wildcard */
    uint8_t types;       /* of a wildcard: bit n for tag n, and LEAF_HOLDS_WORDS. 0 for a fixed part. */
    bool is_statement;   /* of a fixed part: see words.h */
} leaf_part;

/* Has held a field that no mask took. It takes the bit of MINE_OVERFLOW, which is no slot's type. */
enum { LEAF_HOLDS_WORDS = 1 << MINE_OVERFLOW };

/* A hash byte for each of the last fields, or 0 where any word would do. Two of them show, far sooner than
 * leaf_compare, that a line is of another event. */
typedef struct {
    uint8_t bytes[2 * sizeof(scan_block)];
} leaf_sketch;

typedef struct mine_leaf {
    uint64_t id;
    uint32_t version;
    str route; /* from the root of the tree, as index.h spells it */
    struct mine_leaf *next_changed;
    leaf_sketch *sketch; /* in the index, if its route is crowded */
    bool is_changed;
    bool has_refused; /* to widen; the next such line starts a template, or its shape would never get one */
    size_t count;
    leaf_part parts[];
} mine_leaf;

/* Lives in the arena. NULL if memory runs out. */
mine_leaf *leaf_new(arena *a, const cut_field *fields, size_t count);

typedef struct {
    bool can_hold;       /* every wildcard's punctuation is there */
    bool is_other_event; /* words differ that are unlikely to be values */
    size_t matches;      /* fields that a wildcard takes, that are equal, or that are plainly values */
    size_t equal;        /* fixed parts that would stay */
    size_t differing, last_differing;
} leaf_likeness;

/* Unless `is_thorough`, it gives up, with can_hold false, once the line is plainly of another event. */
leaf_likeness leaf_compare(const mine_leaf *leaf, cut_field *fields, bool is_thorough);

void leaf_update_sketch(mine_leaf *leaf); /* after a part has changed */
leaf_sketch leaf_sketch_line(cut_field *fields, size_t count);

/* The words outside a value's place in which a line may differ from its template. */
static inline size_t leaf_most_free_words(size_t count) {
    enum { FIELDS_PER_FREE_WORD = 12 };
    return 1 + count / FIELDS_PER_FREE_WORD;
}

/* No more than the number of such words. */
static inline size_t leaf_least_free_words(const leaf_sketch *leaf, const leaf_sketch *line) {
    scan_block a[2], b[2], differ = {0};
    memcpy(a, leaf, sizeof a);
    memcpy(b, line, sizeof b);
    for (size_t i = 0; i < 2; i++) differ -= (a[i] != b[i]) & (a[i] != 0) & (b[i] != 0);
    uint64_t halves[2];
    memcpy(halves, &differ, sizeof halves);
    return (halves[0] + halves[1]) * 0x0101010101010101 >> 56;
}

static inline bool leaf_part_wraps(const leaf_part *part, str text) {
    size_t lead = part->lead, trail = part->trail;
    if (!part->text.len) return true;
    if (text.len < lead + trail) return false;
    for (size_t i = 0; i < lead + trail; i++)
        if (part->text.ptr[i] != text.ptr[i < lead ? i : text.len - trail - lead + i]) return false;
    return true;
}

static inline bool leaf_part_equals(const leaf_part *part, const cut_field *field) {
    return field->tag == CUT_PLAIN && str_equal(part->text, field->text);
}

static inline uint8_t leaf_types_of(const cut_field *field) {
    return field->tag == CUT_PLAIN ? 1 << MINE_STR | LEAF_HOLDS_WORDS : (uint8_t)(1 << field->tag);
}

/* Appends the tokens with a space between them. With `widened_by`, it is the text that taking those fields in
 * would give, and `positions` gets a uint32_t for each token that would change. */
void leaf_put_text(const mine_leaf *leaf, const cut_field *widened_by, buf *out, buf *positions);

void leaf_save(const mine_leaf *leaf, buf *state);
mine_leaf *leaf_restore(arena *a, str state); /* NULL if it is damaged, or the arena has failed */
