#include "shred/fields.h"

/* Far more than a table has columns, since fields that come first may yet vanish into a map. */
enum { MOST_FIELDS = 1 << 19 };

/* So that one key with a great many dots cannot use them all up. */
enum { MOST_SEGMENTS = 1024 };

void fields_free(shred_fields *fields) {
    arena_free(&fields->memory);
    lookup_free(&fields->children);
    buf_free(&fields->all);
    buf_free(&fields->resolved);
}

static shred_field *add_field(shred_fields *fields, shred_field *parent, str segment) {
    shred_field *field = arena_alloc(&fields->memory, 1, sizeof *field);
    segment = arena_copy(&fields->memory, segment);
    if (!field || !segment.ptr) return NULL;
    *field = (shred_field){.parent = parent, .segments = parent->segments + 1, .key = segment};
    buf_write(&fields->all, &field, sizeof field);
    if (fields->all.failed || !lookup_add(&fields->children, parent, segment, field)) {
        fields->memory.failed = true;
        return NULL;
    }
    return field;
}

static void count_key(shred_fields *fields, shred_field *object, shred_field *field) {
    uint32_t distance = field->segments - object->segments - 1;
    uint64_t bit = UINT64_C(1) << (distance < 63 ? distance : 63);
    if (field->counted_in & bit) return;
    field->counted_in |= bit;
    if (++object->key_count > SHRED_MAP_KEYS && object != &fields->root) object->is_map = true;
}

/* Follows one key. *in_map says if a map lies above, and is kept up to date on the way. */
static shred_field *follow(shred_fields *fields, shred_field *object, str key, bool *in_map,
                           bool is_declared) {
    shred_field *field = object;
    str rest = key;
    for (bool more = true; more;) {
        *in_map |= field->is_map;
        field->has_members = true;
        field->has_columns |= is_declared;
        str segment = str_take_until(&rest, '.', &more);
        shred_field *child = fields_child(fields, field, segment);
        bool has_room = fields->children.count < MOST_FIELDS && field->segments < MOST_SEGMENTS;
        if (!child && (is_declared || (!*in_map && has_room))) child = add_field(fields, field, segment);
        if (!child) return NULL;
        if (!is_declared && !child->first_seen) child->first_seen = ++fields->clock;
        field = child;
    }
    if (!field->object) {
        field->object = object;
        if (field->parent != object) field->key = arena_copy(&fields->memory, key);
    }
    count_key(fields, object, field);
    return field;
}

shred_field *fields_declare(shred_fields *fields, const str *path, size_t path_len) {
    shred_field *field = &fields->root;
    bool in_map = false;
    for (size_t i = 0; i < path_len; i++)
        if (!(field = follow(fields, field, path[i], &in_map, true))) return NULL;
    return fields->memory.failed ? NULL : field;
}

shred_field *fields_find(const shred_fields *fields, str name) {
    shred_field *field = NULL;
    for (bool more = true; more;)
        if (!(field = fields_child(fields, field ? field : &fields->root, str_take_until(&name, '.', &more))))
            break;
    return field;
}

const str *fields_path(const shred_field *field, arena *a, size_t *len) {
    *len = 0;
    for (const shred_field *f = field; f->parent; f = f->object ? f->object : f->parent) ++*len;
    str *path = arena_raw(a, *len, sizeof *path);
    size_t i = *len;
    for (const shred_field *f = field; path && f->parent; f = f->object ? f->object : f->parent)
        path[--i] = f->key;
    return path;
}

str fields_name(const shred_field *field, arena *a, buf *name) {
    size_t len;
    const str *path = fields_path(field, a, &len);
    name->len = 0;
    for (size_t i = 0; path && i < len; i++) {
        if (i) buf_put(name, '.');
        buf_append(name, path[i]);
    }
    return buf_str(name);
}

typedef struct {
    shred_field *field;
    bool is_resolved;
} resolved_node;

bool fields_is_inside_map(const shred_field *field) {
    while ((field = field->parent))
        if (field->is_map) return true;
    return false;
}

static shred_field *resolve(shred_fields *fields, const batch_header *batch, uint32_t index) {
    resolved_node *node = &BUF_ITEMS(fields->resolved, resolved_node)[index];
    if (node->is_resolved) return node->field;
    shred_field *object = resolve(fields, batch, batch_nodes(batch)[index].parent);
    bool in_map = object && fields_is_inside_map(object); /* asked afresh: this batch may have made one */
    *node = (resolved_node){object ? follow(fields, object, batch_key(batch, index), &in_map, false) : NULL,
                            true};
    return node->field;
}

smew_status fields_survey(shred_fields *fields, const batch_header *batch, smew_error *err) {
    fields->resolved.len = 0;
    resolved_node *nodes = buf_push(&fields->resolved, batch->node_count * sizeof *nodes);
    if (!nodes) return err_no_memory(err);
    nodes[0] = (resolved_node){&fields->root, true};
    for (const batch_lane *lane = batch_lanes(batch); lane < batch_lanes(batch) + batch->lane_count; lane++) {
        shred_field *field = resolve(fields, batch, lane->node);
        fields->value_count += lane->count;
        if (field && !field->first_value) field->first_value = ++fields->clock;
        if (!field || lane->kind == KIND_DISPLACED) {
            fields->has_strays = true;
            continue;
        }
        uint32_t bit = 1u << lane->kind;
        if (!(field->kinds & bit)) field->kind_order[field->kind_count++] = (uint8_t)lane->kind;
        field->kinds |= bit;
        field->wide_kinds |= lane->is_wide ? bit : 0;
    }
    return fields->memory.failed ? err_no_memory(err) : SMEW_OK;
}
