/* plan.h: the columns that a load writes, decided once, from all of its fields and what the table has.
 *
 *   plan_add_stored for each stored column    (none for a new table or file)
 *   fields_survey   for each batch, in order
 *   plan_columns    names and types
 *   plan_finish     once it is known whether _extra is needed; see view_count_extra
 */
#pragma once
#include "shred/fields.h"
#include "shred/types.h"

enum { SHRED_DEFAULT_MAX_COLUMNS = 4096 };

#define SHRED_EXTRA STR("_extra")

typedef enum {
    ROLE_FIELD,
    ROLE_EXTRA,
    ROLE_RESERVED, /* only its name matters: a generated column */
    ROLE_PRESENCE  /* not in the table: says whether a row has the field of `subject`, even as null */
} shred_role;

typedef struct shred_column {
    str name;
    shred_role role;
    shred_field *field;
    column_type type; /* as the load writes it */

    /* What the table says, which the plan updates. */
    bool is_stored;
    str stored_type_name;
    shred_type stored; /* for a type that smew does not write, the nearest that holds all its values */
    bool is_pinned;    /* keeps its type, and converts text and epoch numbers */
    bool is_fixed;     /* its type cannot be changed */
    bool is_user_made;
    bool is_unclaimed;  /* made by the user, and no field has used it yet */
    bool holds_objects; /* whole, as JSON: a map */
    void *owner;        /* the caller's own facts */

    /* What the plan decides. */
    shred_typing typing;
    bool is_held; /* narrower than some values need, so each is checked */
    bool converts;
    bool is_written; /* and is then written[index] */
    bool is_dropped; /* it had only nulls, and its field has turned out to be an object */
    uint32_t index;
    uint32_t gathered_index;     /* among the written maps and _extra */
    str foreign_type;            /* set by the store, if the column ends with a type other than `type` */
    const struct shred_pin *pin; /* given with this load */
    const struct shred_column *subject; /* ROLE_PRESENCE */
    uint64_t misfits;
} shred_column;

typedef struct shred_pin {
    str column;
    str type_name;
    column_type type;
} shred_pin;

typedef struct {
    uint32_t max_columns;
    bool keep_types;
    const shred_pin *pins;
    size_t pin_count;
    /* Whether a stored column has an integer past ±2^53, or a time that TIMESTAMP_NS cannot hold. */
    smew_status (*is_wide)(void *context, const shred_column *stored, bool *out, smew_error *err);
    void *context;
    /* A column with values changes only as type_is_promotion allows, and a key with a placeholder gets none.
     */
    bool is_for_lake;
} shred_plan_options;

/* Values that went to _extra, by reason. */
typedef struct {
    uint64_t displaced, rounded, misfits, without_column;
} shred_extra_counts;

/* A zeroed plan is ready to use. */
typedef struct {
    shred_fields fields;
    buf columns; /* shred_column *: the stored ones, then the new */
    buf written; /* shred_column * */
    shred_column *extra;
    uint32_t gathered_count;
    bool is_full; /* some field found no room for a column */
    bool has_new_map;
    bool may_need_extra;
    shred_extra_counts extra_counts;
    lookup names;
    buf folded;
} shred_plan;

void plan_free(shred_plan *plan);

static inline size_t plan_column_count(const shred_plan *plan) {
    return BUF_COUNT(plan->columns, shred_column *);
}
static inline shred_column *plan_column(const shred_plan *plan, size_t i) {
    return BUF_ITEMS(plan->columns, shred_column *)[i];
}
static inline size_t plan_written_count(const shred_plan *plan) {
    return BUF_COUNT(plan->written, shred_column *);
}
static inline shred_column *plan_written(const shred_plan *plan, size_t i) {
    return BUF_ITEMS(plan->written, shred_column *)[i];
}

/* The type that the column has after the load, as DuckDB prints it. */
static inline str plan_type_name(const shred_column *c) {
    return c->foreign_type.ptr ? c->foreign_type : str_of(column_type_name(c->type));
}

static inline bool plan_retypes(const shred_column *c) {
    return c->is_stored && c->is_written && !str_equal(c->stored_type_name, plan_type_name(c));
}

/* A map whose early members have columns, so that its further ones go to _extra. */
static inline bool plan_is_split_map(const shred_field *field) {
    return field->is_map && field->has_columns && !(field->column && field->column->holds_objects);
}

/* Copies *stored, but borrows its name. A ROLE_FIELD column with no path is known by its name. Its
 * `field` stays NULL if another column has that field. */
SMEW_CHECKED smew_status plan_add_stored(shred_plan *plan, const shred_column *stored, const str *path,
                                         size_t path_len, smew_error *err);

/* Keeps new columns from taking a name. A failure shows in plan_columns. */
void plan_reserve_name(shred_plan *plan, str name);

/* The column of the field with this dotted name, or else the column of this name. NULL if there is neither.
 */
shred_column *plan_find_column(shred_plan *plan, str name);

/* Adds a new ROLE_RESERVED column, which the store fills. It borrows both texts. */
void plan_add_reserved(shred_plan *plan, str name, str type_name);

SMEW_CHECKED smew_status plan_columns(shred_plan *plan, const shred_plan_options *options, smew_error *err);

/* Adds a ROLE_PRESENCE column for a written one. NULL if out of memory. */
shred_column *plan_add_presence(shred_plan *plan, const shred_column *subject);

/* Adds _extra if values were counted for it, if asked, or if there would be no column at all. */
SMEW_CHECKED smew_status plan_finish(shred_plan *plan, bool needs_extra, smew_error *err);

/* Whether values of this kind must each be cast to learn if they also go to _extra. */
bool plan_must_check(const shred_column *c, shred_kind kind);
