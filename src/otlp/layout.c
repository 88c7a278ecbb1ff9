#include "otlp/layout.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "otlp/columns.h"
#include "otlp/render.h"
#include "shred/instant.h"
#include "shred/record.h"

void layout_forget_nodes(otlp_layout *l) { memset(l->known, 0, sizeof l->known); }

void layout_free(otlp_layout *l) {
    buf_free(&l->cells);
    buf_free(&l->scratch);
}

static inline void push(otlp_layout *l, shred_node *node, shred_value value) {
    if (!buf_reserve(&l->cells, sizeof(shred_cell))) return;
    *(shred_cell *)(void *)(l->cells.ptr + l->cells.len) = (shred_cell){node, value};
    l->cells.len += sizeof(shred_cell);
}

static buf *empty_scratch(otlp_layout *l) {
    l->scratch.len = 0;
    return &l->scratch;
}

static shred_value keep_scratch(otlp_layout *l, shred_kind kind) {
    return builder_copy_text(l->builder, kind, buf_str(&l->scratch));
}

/* Every column is a top-level key, dots and all. Under a node `resource`, 257 attributes would make a map,
 * and take the column resource.service.name with them. */
static shred_node *node_of_scratch(otlp_layout *l) {
    return builder_child(l->builder, l->builder->root, buf_str(&l->scratch));
}

static inline layout_known_node *known_at(otlp_layout *l, uint64_t hash) {
    return &l->known[hash * 0x9e3779b97f4a7c15 >> (64 - LAYOUT_KNOWN_BITS)];
}

static __attribute__((noinline)) void learn_node(otlp_layout *l, layout_known_node *known, const void *owner,
                                                 const char *prefix, str name) {
    buf_append(empty_scratch(l), str_of(prefix ? prefix : ""));
    buf_append(&l->scratch, name);
    *known = (layout_known_node){owner, node_of_scratch(l), SIZE_MAX};
}

/* `owner` is any address that stands for this column alone. */
static inline shred_node *builtin_node(otlp_layout *l, const void *owner, const char *prefix, str name) {
    layout_known_node *known = known_at(l, (uintptr_t)owner);
    if (known->owner != owner) learn_node(l, known, owner, prefix, name);
    return known->node;
}

static inline shred_node *derived_node(otlp_layout *l, const char *name) {
    return builtin_node(l, name, NULL, str_of(name));
}

static inline shred_node *field_node(otlp_layout *l, const otlp_schema *schema, const otlp_field *f) {
    return builtin_node(l, f, schema->prefix, otlp_field_name(f));
}

static __attribute__((noinline)) shred_node *find_attribute(otlp_layout *l, const otlp_schema *schema,
                                                            str key) {
    if (schema->part == PART_METRIC) {
        buf_append(empty_scratch(l), STR("metadata."));
        buf_append(&l->scratch, key);
    } else {
        otlp_put_attribute_name(empty_scratch(l), l->signal, str_of(schema->prefix ? schema->prefix : ""),
                                key);
    }
    return node_of_scratch(l);
}

static inline shred_node *attribute_node(otlp_layout *l, const otlp_schema *schema, str key) {
    layout_known_node *known = known_at(l, hash_text((uintptr_t)schema, key));
    if (known->owner == schema && known->key_len == key.len &&
        str_equal(str_skip(known->node->key, known->node->key.len - key.len), key))
        return known->node;
    shred_node *node = find_attribute(l, schema, key);
    if (node->key.len >= key.len)
        *known = (layout_known_node){schema, node, key.len}; /* else out of memory */
    return node;
}

static inline shred_value scalar_value(otlp_layout *l, otlp_type type, const otlp_slot *slot) {
    if (type >= FIELD_STRING) return shred_text_value(KIND_STRING, slot->text);
    if (slot->bits > INT64_MAX && otlp_is_unsigned_64(type)) {
        char digits[NUMBER_TEXT_MAX];
        return builder_copy_text(l->builder, KIND_DECIMAL,
                                 (str){digits, number_write_integer(digits, slot->bits)});
    }
    shred_kind kind = type == FIELD_DOUBLE ? KIND_DOUBLE : type == FIELD_BOOL ? KIND_BOOLEAN : KIND_INTEGER;
    return (shred_value){.integer = (int64_t)slot->bits, .kind = kind};
}

static shred_value element_value(otlp_layout *l, const otlp_field *f, const otlp_message *element) {
    if (!f->message) return scalar_value(l, f->type, element->slots);
    if (f->message != &otlp_any_schema) return (shred_value){.kind = KIND_JSON};
    unsigned kind = otlp_any_kind(element);
    if (!kind || kind == ANY_ARRAY || kind == ANY_MAP)
        return (shred_value){.kind = kind ? KIND_JSON : KIND_NULL};
    return scalar_value(l, otlp_any_schema.fields[kind].type, &element->slots[kind]);
}

/* Integers among doubles make JSON, where each keeps its type. */
static shred_kind list_kind(uint32_t kinds) {
    switch (kinds & ~(1u << KIND_NULL)) {
    case 0: return KIND_EMPTY_LIST;
    case 1 << KIND_BOOLEAN: return KIND_BOOLEAN_LIST;
    case 1 << KIND_INTEGER: return KIND_INTEGER_LIST;
    case 1 << KIND_DOUBLE: return KIND_DOUBLE_LIST;
    case 1 << KIND_STRING: return KIND_STRING_LIST;
    default: return kinds & 1 << KIND_DECIMAL ? KIND_DECIMAL_LIST : KIND_JSON;
    }
}

static shred_value list_value(otlp_layout *l, const otlp_field *f, const otlp_message *first) {
    buf *elements = &l->builder->elements;
    size_t start = BUF_COUNT(*elements, shred_value);
    uint32_t kinds = 0;
    for (const otlp_message *element = first; element && !(kinds & 1 << KIND_JSON); element = element->next) {
        shred_value value = element_value(l, f, element);
        buf_write(elements, &value, sizeof value);
        kinds |= 1u << value.kind;
    }
    shred_kind kind = list_kind(kinds);
    uint32_t count = (uint32_t)(BUF_COUNT(*elements, shred_value) - start);
    if (kind_has_elements(kind)) return (shred_value){.integer = (int64_t)start, .size = count, .kind = kind};
    elements->len = start * sizeof(shred_value);
    otlp_render_elements(empty_scratch(l), f, first);
    return keep_scratch(l, kind);
}

static void put_container(otlp_layout *l, shred_node *node, const otlp_message *any);

static inline void put_any(otlp_layout *l, shred_node *node, const otlp_message *any) {
    unsigned kind = otlp_any_kind(any);
    if (!kind)
        push(l, node, (shred_value){.kind = KIND_NULL});
    else if (kind == ANY_ARRAY || kind == ANY_MAP)
        put_container(l, node, any);
    else
        push(l, node, scalar_value(l, otlp_any_schema.fields[kind].type, &any->slots[kind]));
}

static void put_container(otlp_layout *l, shred_node *node, const otlp_message *any) {
    unsigned kind = otlp_any_kind(any);
    const otlp_message *first = otlp_elements(otlp_child(any, kind), LIST_VALUES);
    if (kind == ANY_ARRAY) {
        push(l, node, list_value(l, &otlp_any_schema.fields[kind].message->fields[LIST_VALUES], first));
    } else if (!first) {
        push(l, node, (shred_value){.kind = KIND_EMPTY_OBJECT});
    } else if (node->depth >= l->max_depth || node->name_len > RECORD_LONGEST_FLATTENED_NAME) {
        otlp_render_any(empty_scratch(l), any);
        push(l, node, keep_scratch(l, KIND_JSON));
    } else {
        for (const otlp_message *pair = first; pair; pair = pair->next)
            put_any(l, builder_child(l->builder, node, otlp_text(pair, PAIR_KEY)),
                    otlp_child(pair, PAIR_VALUE));
    }
}

/* A log record with an invalid id belongs to no trace, so the id goes to _extra. A span has no other. */
static shred_value id_value(otlp_layout *l, const otlp_field *f, str id) {
    if (l->signal != OTLP_LOGS || (id.len == 2 * otlp_id_size(f) && otlp_is_hex(id, false)))
        return shred_text_value(KIND_STRING, id);
    json_put_string(empty_scratch(l), id);
    return keep_scratch(l, KIND_DISPLACED);
}

static void put_fields(otlp_layout *l, const otlp_schema *schema, const otlp_message *m);

static void put_message(otlp_layout *l, const otlp_schema *schema, const otlp_field *f,
                        const otlp_message *m) {
    if (f->message == &otlp_pair_schema) {
        for (; m; m = m->next)
            put_any(l, attribute_node(l, schema, otlp_text(m, PAIR_KEY)), otlp_child(m, PAIR_VALUE));
    } else if (f->flags & FIELD_REPEATED) {
        push(l, field_node(l, schema, f), list_value(l, f, m));
    } else if (f->message == &otlp_any_schema) {
        if (m->present) put_any(l, field_node(l, schema, f), m);
    } else {
        if (f->flags & FIELD_ONEOF)
            push(l, derived_node(l, "metricType"), shred_text_value(KIND_STRING, otlp_field_name(f)));
        put_fields(l, f->message, m);
    }
}

static void put_fields(otlp_layout *l, const otlp_schema *schema, const otlp_message *m) {
    static const otlp_slot zero;
    for (const otlp_field *f = schema->fields + 1; f < schema->fields + schema->field_count; f++) {
        if (!otlp_is_known(m, f)) continue;
        const otlp_slot *slot = otlp_has(m, f->number) ? &m->slots[f->number] : &zero;
        if (f->message || f->flags & FIELD_REPEATED)
            put_message(l, schema, f, otlp_child(m, f->number));
        else if (f->type >= FIELD_TRACE_ID)
            push(l, field_node(l, schema, f), id_value(l, f, slot->text));
        else
            push(l, field_node(l, schema, f), scalar_value(l, f->type, slot));
    }
}

/* Both are left out where their type cannot hold them. The integers that they come from are always kept. */
static void put_derived_times(otlp_layout *l, const otlp_schema *schema, const otlp_message *m) {
    uint64_t time = otlp_bits(m, schema->time), end = otlp_bits(m, schema->end);
    if (!time) time = otlp_bits(m, schema->other_time);
    if (time && instant_fits_ns((int64_t)(time / 1000)))
        push(l, derived_node(l, "timestamp"),
             instant_in_utc((int64_t)(time / 1000), (uint32_t)(time % 1000)));
    int64_t duration;
    if (time && end && !__builtin_sub_overflow(end, time, &duration))
        push(l, derived_node(l, "durationNano"), (shred_value){.integer = duration, .kind = KIND_INTEGER});
}

void layout_put(otlp_layout *l, const otlp_schema *schema, const otlp_message *m) {
    if (schema->part == PART_RECORD) put_derived_times(l, schema, m);
    if (schema->part == PART_RESOURCE && otlp_text(m, ENVELOPE_SCHEMA_URL).len)
        push(l, derived_node(l, "resource.schemaUrl"),
             shred_text_value(KIND_STRING, otlp_text(m, ENVELOPE_SCHEMA_URL)));
    put_fields(l, schema, m);
    l->builder->failed |= l->cells.failed || l->scratch.failed;
}
