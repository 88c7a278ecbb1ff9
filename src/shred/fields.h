/* fields.h: what a load's batches say about each field, gathered from their directories in input order.
 *
 * Fields form a tree with one dotted segment to a level, so that {"a.b":1} and {"a":{"b":1}} meet. The
 * tree stops growing under a map, and at a fixed size. Values of fields that it lacks still have a place:
 * the map's JSON, or _extra. */
#pragma once
#include "base/lookup.h"
#include "shred/batch.h"

enum { SHRED_MAP_KEYS = 256 };

typedef struct shred_field {
    struct shred_field *parent; /* one segment up */
    uint32_t segments;

    /* As it was first spelt: a key within an object. `object` is NULL for a mere segment of a key. */
    struct shred_field *object;
    str key;

    uint32_t key_count;  /* distinct keys seen in it as an object */
    uint64_t counted_in; /* bit n: counted among the keys of the object n + 1 segments up */
    bool is_map;         /* no further field is made under it */
    bool has_members;    /* some field lies under it */
    bool has_columns;    /* a stored column lies under it */

    /* This load's values. The two times count from 1, in the order of the input. */
    uint64_t first_seen, first_value;
    uint32_t kinds, wide_kinds; /* a bit for each shred_kind */
    uint8_t kind_order[KIND_COUNT], kind_count;

    struct shred_column *column; /* set by the plan */
} shred_field;

/* A zeroed tree is empty. */
typedef struct {
    shred_field root;
    arena memory;
    lookup children;
    buf all; /* shred_field * */
    uint64_t clock, value_count;
    bool has_strays; /* some value was displaced, or has no field here */
    buf resolved;
} shred_fields;

void fields_free(shred_fields *fields);

/* Takes in a batch. Only its directory is read. */
SMEW_CHECKED smew_status fields_survey(shred_fields *fields, const batch_header *batch, smew_error *err);

/* The field of a stored column or map, made if need be. NULL if out of memory. */
shred_field *fields_declare(shred_fields *fields, const str *path, size_t path_len);

/* The field with a dotted name, or NULL. */
shred_field *fields_find(const shred_fields *fields, str name);

static inline shred_field *fields_child(const shred_fields *fields, const shred_field *parent, str segment) {
    return lookup_get(&fields->children, parent, segment);
}

/* The keys that lead to the field, as first seen. NULL if out of memory. */
const str *fields_path(const shred_field *field, arena *a, size_t *len);

/* Replaces *name with the dotted name, and returns it. */
str fields_name(const shred_field *field, arena *a, buf *name);

bool fields_is_inside_map(const shred_field *field);
