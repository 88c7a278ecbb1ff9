/* mine.c: most lines have the shape of an earlier one, so a cache takes them straight to its template. The
 * others are compared with each template on their route, and widen the best one or start a new one. */
#include "mine/mine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/column.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "mine/digest.h"
#include "mine/index.h"

enum { CACHE_ENTRIES = 1 << 12 };
/* A line that leaves the cache may choose a newer template, so a random seed would group a log differently
 * each time. A collision costs only a search. */
#define CACHE_SEED UINT64_C(0x2d358dccaa6c78a5)
/* When this many templates differ from a line in the same one field, that field is a value after all. */
enum { CROWD = 12 };

const mine_settings mine_defaults = {.similarity_threshold = 0.7F,
                                     .similarity_floor = 0.4F,
                                     .param_byte_limit = 256,
                                     .prefix_depth = 2,
                                     .max_node_children = 100,
                                     .max_templates = 20000,
                                     .max_line_tokens = 512};

typedef struct {
    uint64_t shape;
    mine_leaf *leaf;
} cache_entry;

struct mine_tree {
    mine_settings settings;
    arena memory; /* leaves and nodes */
    mine_index index;
    size_t template_count;
    mine_leaf *changed;
    cache_entry cache[CACHE_ENTRIES];

    /* The line in hand. The arrays have room for max_line_tokens fields. */
    cut_field *fields;
    size_t field_count;
    str *params, *separators;
    uint8_t *tags;
    uint32_t *neighbours; /* for each field, the templates that differ in it alone */
    mine_expansion *expansions;
    mine_event events[2];
    buf old_text, new_text, positions, reason;
    arena overflows;
};

static smew_status out_of_range(const char *name, const char *range, smew_error *err) {
    return err_set(err, SMEW_INVALID, -1, "%s must be %s", name, range);
}

smew_status mine_settings_check(const mine_settings *s, smew_error *err) {
    if (!(s->similarity_threshold > 0 && s->similarity_threshold <= 1))
        return out_of_range("similarity_threshold", "above 0 and at most 1", err);
    if (!(s->similarity_floor > 0 && s->similarity_floor <= s->similarity_threshold))
        return out_of_range("similarity_floor", "above 0 and at most similarity_threshold", err);
    if (s->param_byte_limit < 1 || s->param_byte_limit > 1024)
        return out_of_range("param_byte_limit", "from 1 to 1024", err);
    if (s->prefix_depth > 8) return out_of_range("prefix_depth", "from 0 to 8", err);
    if (s->max_node_children < 1) return out_of_range("max_node_children", "1 or more", err);
    if (s->max_templates < 1) return out_of_range("max_templates", "1 or more", err);
    if (s->max_line_tokens < 1 || s->max_line_tokens > UINT16_MAX)
        return out_of_range("max_line_tokens", "from 1 to 65535", err);
    return SMEW_OK;
}

smew_status mine_new(const mine_settings *settings, mine_tree **out, smew_error *err) {
    smew_status rc = mine_settings_check(settings, err);
    if (rc) return rc;
    mine_tree *t = calloc(1, sizeof *t);
    if (!t) return err_no_memory(err);
    size_t most = settings->max_line_tokens;
    t->settings = *settings;
    t->fields = arena_raw(&t->memory, most, sizeof *t->fields);
    t->params = arena_raw(&t->memory, most, sizeof *t->params);
    t->separators = arena_raw(&t->memory, 3 * most + 1, sizeof *t->separators);
    t->tags = arena_raw(&t->memory, most, sizeof *t->tags);
    t->neighbours = arena_raw(&t->memory, most, sizeof *t->neighbours);
    t->expansions = arena_raw(&t->memory, most, sizeof *t->expansions);
    if (t->memory.failed) {
        mine_free(t);
        return err_no_memory(err);
    }
    *out = t;
    return SMEW_OK;
}

void mine_free(mine_tree *t) {
    if (!t) return;
    index_free(&t->index);
    buf_free(&t->old_text);
    buf_free(&t->new_text);
    buf_free(&t->positions);
    buf_free(&t->reason);
    arena_free(&t->overflows);
    arena_free(&t->memory);
    free(t);
}

size_t mine_template_count(const mine_tree *t) { return t->template_count; }

/* ---- Rows ---- */

static str overflow_text(mine_tree *t, str value) {
    uint8_t digest[DIGEST_BYTES];
    digest_sha256(value, digest);
    enum { ROOM = 80 };
    char *text = arena_alloc(&t->overflows, ROOM + COLUMN_TEXT_PADDING, 1);
    if (!text) return STR("");
    int len = snprintf(text, ROOM, "OVERFLOW(length=%zu,sha256=%016" PRIx64 ")", value.len,
                       __builtin_bswap64(load_u64(digest)));
    return (str){text, (size_t)len};
}

static void replace_overflows(mine_tree *t, mine_row *row) {
    arena_reset(&t->overflows);
    for (size_t i = 0; i < row->param_count; i++) {
        if (t->params[i].len <= t->settings.param_byte_limit) continue;
        t->params[i] = overflow_text(t, t->params[i]);
        t->tags[i] = MINE_OVERFLOW;
    }
    row->keeps_body = row->has_overflow = true;
}

/* Splits the line by the template. False, with the row untouched, if the template would have to change. */
static bool fill_row(mine_tree *t, const mine_leaf *leaf, str line, mine_row *row) {
    str *separator = t->separators;
    const char *done = line.ptr;
    size_t params = 0, longest = 0;
    for (size_t i = 0; i < leaf->count; i++) {
        const leaf_part *part = &leaf->parts[i];
        const cut_field *field = &t->fields[i];
        str text = field->text;
        *separator++ = str_between(done, text.ptr);
        done = text.ptr + text.len;
        if (!part->types) {
            if (!leaf_part_equals(part, field)) return false;
            continue;
        }
        if ((leaf_types_of(field) & ~part->types) || !leaf_part_wraps(part, text)) return false;
        if (part->lead) *separator++ = (str){text.ptr, 0};
        if (part->trail) *separator++ = (str){text.ptr, 0};
        t->params[params] = (str){text.ptr + part->lead, text.len - part->text.len};
        t->tags[params++] = field->tag == CUT_PLAIN ? MINE_STR : field->tag;
        longest = text.len - part->text.len > longest ? text.len - part->text.len : longest;
    }
    *separator++ = str_between(done, line.ptr + line.len);
    row->template_id = leaf->id;
    row->template_version = leaf->version;
    row->param_count = params;
    row->separator_count = (size_t)(separator - t->separators);
    if (longest > t->settings.param_byte_limit) replace_overflows(t, row);
    return true;
}

static void start_row(const mine_tree *t, mine_row *row) {
    *row = (mine_row){.confidence = 1,
                      .params = t->params,
                      .tags = t->tags,
                      .separators = t->separators,
                      .events = t->events};
}

static void fail_row(mine_row *row, mine_failure failure) {
    row->failure = failure;
    row->confidence = 0;
    row->keeps_body = true;
}

static smew_status memory_status(const mine_tree *t, smew_error *err) {
    bool failed = t->memory.failed || t->overflows.failed || t->index.route.failed || t->old_text.failed ||
                  t->new_text.failed || t->positions.failed || t->reason.failed;
    return failed ? err_no_memory(err) : SMEW_OK;
}

/* ---- Changes to templates ---- */

static void mark_changed(mine_tree *t, mine_leaf *leaf) {
    if (leaf->is_changed) return;
    leaf->is_changed = true;
    leaf->next_changed = t->changed;
    t->changed = leaf;
}

static mine_event *add_event(mine_tree *t, mine_row *row, mine_event_kind kind, const mine_leaf *leaf,
                             str old_text, str new_text) {
    mine_event *event = &t->events[row->event_count++];
    *event = (mine_event){.kind = kind,
                          .template_id = leaf->id,
                          .old_version = leaf->version - (kind != MINE_WIDENING_REJECTED),
                          .new_version = leaf->version,
                          .old_template = old_text,
                          .new_template = new_text};
    return event;
}

/* On the route of the last search. NULL at max_templates, and if memory runs out. */
static mine_leaf *create(mine_tree *t, uint64_t *next_id, mine_row *row) {
    if (t->template_count >= t->settings.max_templates) {
        fail_row(row, MINE_TOO_MANY_TEMPLATES);
        return NULL;
    }
    mine_leaf *leaf = leaf_new(&t->memory, t->fields, t->field_count);
    if (leaf) leaf->route = arena_copy(&t->memory, buf_str(&t->index.route));
    if (!leaf || !leaf->route.ptr || t->index.route.failed || !index_add(&t->index, &t->memory, leaf)) {
        t->memory.failed = true;
        return NULL;
    }
    leaf->id = (*next_id)++;
    t->template_count++;
    mark_changed(t, leaf);
    return leaf;
}

static void announce(mine_tree *t, const mine_leaf *leaf, mine_row *row) {
    t->new_text.len = 0;
    leaf_put_text(leaf, NULL, &t->new_text, NULL);
    add_event(t, row, MINE_CREATED, leaf, STR(""), buf_str(&t->new_text));
}

static void describe_widening(mine_tree *t, const mine_leaf *leaf) {
    t->old_text.len = t->new_text.len = t->positions.len = 0;
    leaf_put_text(leaf, NULL, &t->old_text, NULL);
    leaf_put_text(leaf, t->fields, &t->new_text, &t->positions);
}

static void refuse_widening(mine_tree *t, const mine_leaf *leaf, mine_row *row) {
    describe_widening(t, leaf);
    t->reason.len = 0;
    buf_append(&t->reason, STR("{\"would_be_template\":"));
    json_put_string(&t->reason, buf_str(&t->new_text));
    buf_append(&t->reason, STR(",\"would_be_positions\":["));
    for (size_t i = 0; i < BUF_COUNT(t->positions, uint32_t); i++)
        buf_printf(&t->reason, "%s%" PRIu32, i ? "," : "", BUF_ITEMS(t->positions, uint32_t)[i]);
    buf_append(&t->reason, STR("]}"));
    str text = buf_str(&t->old_text);
    add_event(t, row, MINE_WIDENING_REJECTED, leaf, text, text)->reason = buf_str(&t->reason);
    fail_row(row, MINE_DEGENERATE);
}

static leaf_part wildcard_for(const cut_field *field) {
    return (leaf_part){.text = STR(""), .types = 1 << MINE_STR | LEAF_HOLDS_WORDS | leaf_types_of(field)};
}

/* Widens the template and adds to its slots' types, until it holds the line. */
static void adapt(mine_tree *t, mine_leaf *leaf, mine_row *row) {
    describe_widening(t, leaf);
    size_t expansions = 0;
    uint32_t slot = 0;
    for (size_t i = 0; i < leaf->count; i++) {
        leaf_part *part = &leaf->parts[i];
        if (!part->types && leaf_part_equals(part, &t->fields[i])) continue;
        if (!part->types) *part = wildcard_for(&t->fields[i]);
        uint8_t added = leaf_types_of(&t->fields[i]) & ~part->types;
        part->types |= added;
        if (added & ~LEAF_HOLDS_WORDS)
            t->expansions[expansions++] = (mine_expansion){slot, added & ~LEAF_HOLDS_WORDS};
        slot++;
    }
    mark_changed(t, leaf);
    leaf_update_sketch(leaf);
    str text = buf_str(&t->new_text);
    if (t->positions.len) {
        leaf->version++;
        mine_event *event = add_event(t, row, MINE_WIDENED, leaf, buf_str(&t->old_text), text);
        event->positions = BUF_ITEMS(t->positions, uint32_t);
        event->position_count = BUF_COUNT(t->positions, uint32_t);
    }
    if (expansions) {
        leaf->version++;
        mine_event *event = add_event(t, row, MINE_TYPE_EXPANDED, leaf, text, text);
        event->expansions = t->expansions;
        event->expansion_count = expansions;
    }
}

/* ---- Choosing a template ---- */

typedef struct {
    mine_leaf *best, *degenerate;
    leaf_likeness likeness; /* of the best */
    float nearest;          /* the highest score in the lossy zone */
    size_t crowded_field;   /* or SIZE_MAX */
} choice;

static bool has_fixed_part(const mine_leaf *leaf) {
    for (size_t i = 0; i < leaf->count; i++)
        if (!leaf->parts[i].types) return true;
    return false;
}

/* Of two templates with one score, the one that says more is the better; then the older one. */
static bool is_better(leaf_likeness a, leaf_likeness b) {
    return a.matches != b.matches ? a.matches > b.matches : a.equal > b.equal;
}

static void consider(mine_tree *t, choice *c, mine_leaf *leaf, bool is_thorough) {
    size_t count = t->field_count;
    leaf_likeness like = leaf_compare(leaf, t->fields, is_thorough);
    if (!like.can_hold) return;
    if (like.differing == 1 && like.equal && ++t->neighbours[like.last_differing] == CROWD)
        c->crowded_field = like.last_differing;
    float score = (float)like.matches / (float)count;
    if (score < t->settings.similarity_threshold) {
        if (score >= t->settings.similarity_floor && score > c->nearest) c->nearest = score;
    } else if (like.is_other_event) {
        return;
    } else if (!like.equal && has_fixed_part(leaf)) {
        if (!c->degenerate && !leaf->has_refused && like.matches < count) c->degenerate = leaf;
    } else if (!c->best || is_better(like, c->likeness)) {
        c->best = leaf;
        c->likeness = like;
    }
}

/* Only a route's oldest templates are scored in full for the lossy zone, or free text would be slow. */
static choice choose(mine_tree *t, const index_block *first) {
    choice c = {.crowded_field = SIZE_MAX};
    memset(t->neighbours, 0, t->field_count * sizeof *t->neighbours);
    for (size_t i = 0; first && i < first->count; i++) consider(t, &c, first->leaves[i], !c.best);
    if (!first || !first->next) return c;
    leaf_sketch line = leaf_sketch_line(t->fields, t->field_count);
    size_t most = leaf_most_free_words(t->field_count);
    for (const index_block *b = first->next; b; b = b->next)
        for (size_t i = 0; i < b->count; i++)
            if (leaf_least_free_words(&b->sketches[i], &line) <= most) consider(t, &c, b->leaves[i], false);
    return c;
}

/* Finds, changes or makes the line's template. NULL if it gets none. */
static mine_leaf *place_line(mine_tree *t, mine_origin origin, uint64_t *next_id, mine_row *row) {
    choice c = choose(t, index_find_line(&t->index, &t->settings, origin, t->fields, t->field_count));
    if (c.best) return c.best;
    if (c.degenerate) {
        c.degenerate->has_refused = true;
        refuse_widening(t, c.degenerate, row);
        return NULL;
    }
    mine_leaf *leaf = create(t, next_id, row);
    if (!leaf) return NULL;
    if (c.crowded_field != SIZE_MAX) {
        leaf->parts[c.crowded_field] = wildcard_for(&t->fields[c.crowded_field]);
        leaf_update_sketch(leaf);
    } else if (c.nearest > 0) {
        row->confidence = c.nearest / t->settings.similarity_threshold;
        row->keeps_body = true;
    }
    announce(t, leaf, row);
    return leaf;
}

/* Equal for lines that differ only in masked values and in what follows an equals sign. */
static uint64_t shape_of(const mine_tree *t, mine_origin origin) {
    uint64_t shape = origin.scope.ptr ? hash_text(CACHE_SEED, origin.scope) : 0;
    for (const cut_field *f = t->fields; f < t->fields + t->field_count; f++) {
        bool is_assigned = f > t->fields && f->text.ptr[-1] == '=';
        uint64_t part = f->tag == CUT_PLAIN && !is_assigned ? hash_text(CACHE_SEED, f->text)
                                                            : f->lead * 16U + f->trail + 1;
        shape = (shape << 7 | shape >> 57) * 0x9e3779b97f4a7c15 + part;
    }
    return hash_words(CACHE_SEED, shape, origin.severity);
}

smew_status mine_line(mine_tree *t, mine_origin origin, str line, uint64_t *next_id, mine_row *row,
                      smew_error *err) {
    start_row(t, row);
    mine_failure failure = cut_line(line, t->fields, t->settings.max_line_tokens, &t->field_count);
    if (failure) {
        fail_row(row, failure);
        return SMEW_OK;
    }
    uint64_t shape = shape_of(t, origin);
    cache_entry *cached = &t->cache[shape % CACHE_ENTRIES];
    mine_leaf *leaf = cached->leaf;
    if (leaf && cached->shape == shape && leaf->count == t->field_count && fill_row(t, leaf, line, row))
        return row->has_overflow ? memory_status(t, err) : SMEW_OK;

    leaf = place_line(t, origin, next_id, row);
    if (!leaf) return memory_status(t, err);
    if (!fill_row(t, leaf, line, row)) {
        adapt(t, leaf, row);
        if (!fill_row(t, leaf, line, row))
            return err_set(err, SMEW_INTERNAL, -1, "a template does not hold its line");
    }
    *cached = (cache_entry){shape, leaf};
    return memory_status(t, err);
}

smew_status mine_structured(mine_tree *t, mine_origin origin, str event_name, uint64_t *next_id,
                            mine_row *row, smew_error *err) {
    start_row(t, row);
    row->keeps_body = true;
    t->field_count = 0;
    mine_leaf *leaf = index_find_structured(&t->index, origin, event_name);
    if (!leaf && (leaf = create(t, next_id, row))) announce(t, leaf, row);
    if (leaf) {
        row->template_id = leaf->id;
        row->template_version = leaf->version;
    }
    return memory_status(t, err);
}

/* ---- Keeping a tree ---- */

bool mine_next_changed(mine_tree *t, uint64_t *template_id, buf *state) {
    mine_leaf *leaf = t->changed;
    if (!leaf) return false;
    t->changed = leaf->next_changed;
    leaf->is_changed = false;
    *template_id = leaf->id;
    state->len = 0;
    leaf_save(leaf, state);
    return true;
}

smew_status mine_restore(mine_tree *t, uint64_t template_id, str state, smew_error *err) {
    mine_leaf *leaf = leaf_restore(&t->memory, state);
    if (!leaf || !index_add(&t->index, &t->memory, leaf)) {
        if (t->memory.failed) return err_no_memory(err);
        return err_set(err, SMEW_INVALID, -1, "the stored state of template %" PRIu64 " is damaged",
                       template_id);
    }
    leaf->id = template_id;
    t->template_count++;
    return SMEW_OK;
}

const char *mine_event_type(mine_event_kind kind) {
    static const char *const names[] = {[MINE_WIDENED] = "template_widened",
                                        [MINE_TYPE_EXPANDED] = "template_type_expanded",
                                        [MINE_WIDENING_REJECTED] = "template_widening_rejected_degenerate",
                                        [MINE_CREATED] = "template_created"};
    return names[kind];
}

const char *mine_failure_name(mine_failure failure) {
    static const char *const names[MINE_FAILURE_COUNT] = {"none",     "no_tokens",          "too_many_tokens",
                                                          "not_text", "too_many_templates", "degenerate"};
    return names[failure];
}
