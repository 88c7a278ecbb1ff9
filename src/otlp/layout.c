#include "otlp/layout.h"

#include "base/json_text.h"
#include "otlp/columns.h"
#include "otlp/render.h"
#include "shred/instant.h"
#include "shred/record.h"

void layout_forget_nodes(otlp_layout *l) {
    memset(&l->known, 0, sizeof l->known);
    lookup_free(&l->attributes);
}

void layout_free(otlp_layout *l) {
    lookup_free(&l->attributes);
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

static str prefix_of(const otlp_schema *schema) { return str_of(schema->prefix ? schema->prefix : ""); }

static inline layout_shape *shape_of(otlp_layout *l, const otlp_schema *schema) {
    static const otlp_message empty;
    for (uintptr_t at = (uintptr_t)schema / sizeof *schema;; at++) {
        layout_shape *shape = &l->known.shapes[at % LAYOUT_SHAPES];
        if (shape->schema == schema) return shape;
        if (shape->schema) continue;
        shape->schema = schema;
        for (unsigned i = 0; i < schema->field_count; i++)
            shape->always |= (uint32_t)otlp_is_known(&empty, &schema->fields[i]) << i;
        return shape;
    }
}

static inline shred_node *derived_node(otlp_layout *l, shred_node **known, str name) {
    return *known ? *known : (*known = builder_child(l->builder, l->builder->root, name));
}

static __attribute__((noinline)) shred_node *learn_field(otlp_layout *l, layout_shape *shape,
                                                         const otlp_field *f) {
    buf_append(empty_scratch(l), prefix_of(shape->schema));
    buf_append(&l->scratch, otlp_field_name(f));
    return shape->nodes[f->number] = node_of_scratch(l);
}

static inline shred_node *field_node(otlp_layout *l, layout_shape *shape, const otlp_field *f) {
    return shape->nodes[f->number] ? shape->nodes[f->number] : learn_field(l, shape, f);
}

static shred_node *attribute_node(otlp_layout *l, const otlp_schema *schema, str key) {
    shred_node *node = lookup_get(&l->attributes, schema, key);
    if (node) return node;
    if (schema->part == PART_METRIC) {
        buf_append(empty_scratch(l), STR("metadata."));
        buf_append(&l->scratch, key);
    } else {
        otlp_put_attribute_name(empty_scratch(l), l->signal, prefix_of(schema), key);
    }
    node = node_of_scratch(l);
    l->builder->failed |=
        node->key.len < key.len ||
        !lookup_add(&l->attributes, schema, str_skip(node->key, node->key.len - key.len), node);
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
static shred_value log_id_value(otlp_layout *l, const otlp_field *f, str id) {
    if (id.len == 2 * otlp_id_size(f) && otlp_is_hex(id, false)) return shred_text_value(KIND_STRING, id);
    json_put_string(empty_scratch(l), id);
    return keep_scratch(l, KIND_DISPLACED);
}

static void put_fields(otlp_layout *l, const otlp_schema *schema, const otlp_message *m);

static void put_message(otlp_layout *l, layout_shape *shape, const otlp_field *f, const otlp_message *m) {
    if (f->message == &otlp_pair_schema) {
        for (; m; m = m->next)
            put_any(l, attribute_node(l, shape->schema, otlp_text(m, PAIR_KEY)), otlp_child(m, PAIR_VALUE));
    } else if (f->flags & FIELD_REPEATED) {
        push(l, field_node(l, shape, f), list_value(l, f, m));
    } else if (f->message == &otlp_any_schema) {
        if (m->present) put_any(l, field_node(l, shape, f), m);
    } else {
        if (f->flags & FIELD_ONEOF)
            push(l, derived_node(l, &l->known.metric_type, STR("metricType")),
                 shred_text_value(KIND_STRING, otlp_field_name(f)));
        put_fields(l, f->message, m);
    }
}

static void put_fields(otlp_layout *l, const otlp_schema *schema, const otlp_message *m) {
    layout_shape *shape = shape_of(l, schema);
    for (uint32_t rest = m->present | shape->always; rest; rest &= rest - 1) {
        unsigned number = (unsigned)__builtin_ctz(rest);
        const otlp_field *f = &schema->fields[number];
        if (f->message || f->flags & FIELD_REPEATED)
            put_message(l, shape, f, otlp_child(m, number));
        else if (!otlp_has(m, number))
            push(l, field_node(l, shape, f), scalar_value(l, f->type, &(otlp_slot){0}));
        else if (otlp_is_known(m, f))
            push(l, field_node(l, shape, f),
                 f->type >= FIELD_TRACE_ID && l->signal == OTLP_LOGS
                     ? log_id_value(l, f, m->slots[number].text)
                     : scalar_value(l, f->type, &m->slots[number]));
    }
}

/* Both are left out where their type cannot hold them. The integers that they come from are always kept. */
static void put_derived_times(otlp_layout *l, const otlp_schema *schema, const otlp_message *m) {
    uint64_t time = otlp_bits(m, schema->time), end = otlp_bits(m, schema->end);
    if (!time) time = otlp_bits(m, schema->other_time);
    if (time && instant_fits_ns((int64_t)(time / 1000)))
        push(l, derived_node(l, &l->known.timestamp, STR("timestamp")),
             instant_in_utc((int64_t)(time / 1000), (uint32_t)(time % 1000)));
    int64_t duration;
    if (time && end && !__builtin_sub_overflow(end, time, &duration))
        push(l, derived_node(l, &l->known.duration, STR("durationNano")),
             (shred_value){.integer = duration, .kind = KIND_INTEGER});
}

void layout_put(otlp_layout *l, const otlp_schema *schema, const otlp_message *m) {
    if (schema->part == PART_RECORD) put_derived_times(l, schema, m);
    if (schema->part == PART_RESOURCE && otlp_text(m, ENVELOPE_SCHEMA_URL).len)
        push(l, derived_node(l, &l->known.resource_url, STR("resource.schemaUrl")),
             shred_text_value(KIND_STRING, otlp_text(m, ENVELOPE_SCHEMA_URL)));
    put_fields(l, schema, m);
    l->builder->failed |= l->cells.failed || l->scratch.failed;
}
