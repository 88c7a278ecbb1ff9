#include "shred/plan.h"

#include <stdlib.h>

static const column_type json_type = {COLUMN_JSON, false};
enum { NULL_KINDS = 1 << KIND_NULL | 1 << KIND_EMPTY_OBJECT };

void plan_free(shred_plan *plan) {
    fields_free(&plan->fields);
    buf_free(&plan->columns);
    buf_free(&plan->written);
    buf_free(&plan->folded);
    lookup_free(&plan->names);
}

static smew_status plan_status(const shred_plan *plan, smew_error *err) {
    return plan->fields.memory.failed || plan->columns.failed || plan->written.failed ? err_no_memory(err)
                                                                                      : SMEW_OK;
}

/* DuckDB's names ignore ASCII case, so they are looked up in lower case. */
static str folded(shred_plan *plan, str name) {
    buf *lower = &plan->folded;
    lower->len = 0;
    buf_append(lower, name);
    for (size_t i = 0; i < lower->len; i++) lower->ptr[i] = ascii_lower(lower->ptr[i]);
    plan->fields.memory.failed |= lower->failed;
    return buf_str(lower);
}

static shred_column *column_named(shred_plan *plan, str name) {
    return lookup_get(&plan->names, NULL, folded(plan, name));
}

static shred_column *add_column(shred_plan *plan, const shred_column *model) {
    shred_column *c = arena_raw(&plan->fields.memory, 1, sizeof *c);
    if (!c) return NULL;
    *c = *model;
    if (c->field) c->field->column = c;
    if (c->role == ROLE_EXTRA) plan->extra = c;
    buf_write(&plan->columns, &c, sizeof c);
    str key = arena_copy(&plan->fields.memory, folded(plan, c->name));
    plan->fields.memory.failed |= !lookup_add(&plan->names, NULL, key, c);
    return c;
}

static void mark_written(shred_plan *plan, shred_column *c) {
    if (c->is_written) return;
    c->is_written = true;
    c->index = (uint32_t)plan_written_count(plan);
    if (c->holds_objects || c->role == ROLE_EXTRA) c->gathered_index = plan->gathered_count++;
    buf_write(&plan->written, &c, sizeof c);
}

/* The field that a column's name suggests, with a key for each dotted segment. */
static shred_field *field_named(shred_plan *plan, str name) {
    buf path = {0};
    for (bool more = true; more;) {
        str key = str_take_until(&name, '.', &more);
        buf_write(&path, &key, sizeof key);
    }
    plan->fields.memory.failed |= path.failed;
    shred_field *field =
        path.failed ? NULL : fields_declare(&plan->fields, BUF_ITEMS(path, str), BUF_COUNT(path, str));
    buf_free(&path);
    return field && !field->column ? field : NULL;
}

smew_status plan_add_stored(shred_plan *plan, const shred_column *stored, const str *path, size_t path_len,
                            smew_error *err) {
    shred_column model = *stored;
    model.is_stored = true;
    model.type = type_for_column(model.stored);
    model.typing = model.stored.typing;
    if (model.role == ROLE_FIELD)
        model.field =
            path_len ? fields_declare(&plan->fields, path, path_len) : field_named(plan, model.name);
    if (model.field && model.field->column) model.field = NULL;
    if (model.field && model.holds_objects && path_len) model.field->is_map = true;
    add_column(plan, &model);
    return plan_status(plan, err);
}

void plan_reserve_name(shred_plan *plan, str name) {
    if (column_named(plan, name)) return;
    shred_column *holder = arena_alloc(&plan->fields.memory, 1, sizeof *holder);
    if (holder) holder->role = ROLE_RESERVED;
    str key = arena_copy(&plan->fields.memory, folded(plan, name));
    plan->fields.memory.failed |= !holder || !lookup_add(&plan->names, NULL, key, holder);
}

shred_column *plan_find_column(shred_plan *plan, str name) {
    shred_field *field = fields_find(&plan->fields, name);
    return field && field->column ? field->column : column_named(plan, name);
}

void plan_add_reserved(shred_plan *plan, str name, str type_name) {
    plan_reserve_name(plan, name);
    shred_column *c = column_named(plan, name);
    if (!c) return;
    *c = (shred_column){.name = name, .role = ROLE_RESERVED, .foreign_type = type_name};
    buf_write(&plan->columns, &c, sizeof c);
}

/* An object is kept whole unless some of its members already have columns. */
static bool is_kept_whole(const shred_field *field) {
    if (field->column && field->column->holds_objects && !field->column->is_unclaimed) return true;
    return field->is_map && !field->has_columns;
}

/* A JSON column that the user made or pinned is there to take objects. */
static void mark_requested_maps(shred_plan *plan, const shred_plan_options *options) {
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        shred_column *c = plan_column(plan, i);
        if (c->is_unclaimed && c->holds_objects && c->field && !c->field->has_columns)
            c->field->is_map = true;
    }
    for (size_t i = 0; i < options->pin_count; i++) {
        const shred_pin *pin = &options->pins[i];
        shred_field *field = fields_find(&plan->fields, pin->column);
        if (field && !field->has_columns && column_type_equal(pin->type, json_type)) field->is_map = true;
    }
}

static uint64_t order_of(const shred_field *field) {
    return is_kept_whole(field) ? field->first_seen : field->first_value;
}

static int by_order(const void *a, const void *b) {
    uint64_t x = order_of(*(shred_field *const *)a), y = order_of(*(shred_field *const *)b);
    return (x > y) - (x < y);
}

static bool wants_column(const shred_field *field) {
    if (field->column || !order_of(field) || fields_is_inside_map(field)) return false;
    if (is_kept_whole(field) || field->kinds & ~NULL_KINDS) return true;
    return field->kinds == 1 << KIND_NULL && !field->has_members;
}

/* The dotted name, made fit to name a column. */
static str natural_name(shred_plan *plan, const shred_field *field, buf *name) {
    str dotted = arena_copy(&plan->fields.memory, fields_name(field, &plan->fields.memory, name));
    while (field->object && field->object->parent) field = field->object;
    name->len = 0;
    if (!field->key.len) buf_append(name, STR("_empty"));
    for (size_t i = 0; i < dotted.len; i++)
        buf_append(name, dotted.ptr[i] ? (str){dotted.ptr + i, 1} : STR("\\u0000"));
    return buf_str(name);
}

/* The column that an earlier load would have given the field, had it met a rival for the name. A table
 * that was renamed or copied has such columns, but not smew's notes on them. */
static shred_column *suffixed_column(shred_plan *plan, buf *name) {
    size_t len = name->len;
    if (!column_named(plan, buf_str(name)) && !str_equal_fold(buf_str(name), SHRED_EXTRA)) return NULL;
    for (unsigned suffix = 1; !name->failed; suffix++) {
        name->len = len;
        buf_printf(name, "_%u", suffix);
        shred_column *c = column_named(plan, buf_str(name));
        if (!c || str_equal(c->name, buf_str(name))) return c;
    }
    return NULL;
}

static bool is_free(const shred_column *c) {
    return c && c->is_unclaimed && !(c->field && c->field->first_seen);
}

/* A column that the user made takes a key in another case, if no key has its exact name. */
static bool adopt(shred_plan *plan, shred_field *field, buf *name) {
    shred_column *c = column_named(plan, natural_name(plan, field, name)),
                 *suffixed = suffixed_column(plan, name);
    if (is_free(suffixed)) c = suffixed;
    if (!is_free(c)) return false;
    if (c->field) c->field->column = NULL;
    c->field = field;
    field->column = c;
    return true;
}

static void add_field_column(shred_plan *plan, shred_field *field, buf *name) {
    size_t len = natural_name(plan, field, name).len;
    for (unsigned suffix = 1; column_named(plan, buf_str(name)) || str_equal_fold(buf_str(name), SHRED_EXTRA);
         suffix++) {
        if (name->failed || plan->fields.memory.failed) return;
        name->len = len;
        buf_printf(name, "_%u", suffix);
    }
    add_column(plan,
               &(shred_column){.name = arena_copy(&plan->fields.memory, buf_str(name)), .field = field});
}

static bool has_placeholder(const shred_field *field) {
    while (field && str_find_placeholder(field->key) == field->key.len) field = field->object;
    return field != NULL;
}

static void add_new_columns(shred_plan *plan, const shred_plan_options *options) {
    uint32_t max_columns = options->max_columns;
    buf wanting = {0}, name = {0};
    for (size_t i = 0; i < BUF_COUNT(plan->fields.all, shred_field *); i++) {
        shred_field *field = BUF_ITEMS(plan->fields.all, shred_field *)[i];
        if (wants_column(field) && !(options->is_for_lake && has_placeholder(field)))
            buf_write(&wanting, &field, sizeof field);
    }
    shred_field **fields = BUF_ITEMS(wanting, shred_field *);
    size_t count = BUF_COUNT(wanting, shred_field *), kept = 0, stored = plan_column_count(plan);
    if (count) qsort(fields, count, sizeof *fields, by_order);
    for (size_t i = 0; i < count; i++)
        if (!stored || !adopt(plan, fields[i], &name)) fields[kept++] = fields[i];

    size_t room = max_columns > stored ? max_columns - stored : 0;
    plan->is_full = kept > room;
    if (plan->is_full && room && !plan->extra) room--; /* _extra takes the last place */
    for (size_t i = 0; i < kept && i < room; i++) add_field_column(plan, fields[i], &name);
    plan->fields.memory.failed |= wanting.failed || name.failed;
    buf_free(&wanting);
    buf_free(&name);
}

static smew_status apply_pin(shred_plan *plan, const shred_pin *pin, smew_error *err) {
    shred_field *field = fields_find(&plan->fields, pin->column);
    shred_column *c = plan_find_column(plan, pin->column);
    if (str_equal_fold(pin->column, SHRED_EXTRA) || (c && c->role != ROLE_FIELD))
        return err_set(err, SMEW_INVALID, -1, "the column \"%.*s\" cannot be pinned", STR_ARG(pin->column));
    if (!c && field && (fields_is_inside_map(field) || (plan->is_full && field->kinds)))
        return err_set(err, SMEW_LIMIT, -1, "\"%.*s\" cannot be pinned: it is %s, so it has no column",
                       STR_ARG(pin->column),
                       fields_is_inside_map(field) ? "inside a map" : "past the limit on columns");
    if (!c) { /* the load lacks the field, but a later one may bring it */
        c = add_column(plan, &(shred_column){.name = pin->column, .field = field_named(plan, pin->column)});
        if (!c || !c->field) return err_no_memory(err);
        c->field->is_map = column_type_equal(pin->type, json_type) && !c->field->has_members;
    }
    if (c->field && is_kept_whole(c->field) && c->field->has_members &&
        !column_type_equal(pin->type, json_type))
        return err_set(err, SMEW_INVALID, -1, "the column \"%.*s\" holds objects, so its type must be JSON",
                       STR_ARG(c->name));
    c->pin = pin;
    c->is_pinned = true;
    return SMEW_OK;
}

static bool keeps_type(const shred_plan_options *options, shred_type now, shred_type next) {
    return options->keep_types && now.typing == TYPING_KNOWN && next.type.scalar >= COLUMN_VARCHAR &&
           (type_is_number(now.type.scalar) || type_is_time(now.type.scalar));
}

static bool can_become(const shred_column *c, const shred_plan_options *options, column_type type) {
    return !options->is_for_lake || !c->is_stored || c->stored.typing == TYPING_NONE ||
           type_is_promotion(type_for_column(c->stored), type);
}

static shred_type widen(shred_column *c, const shred_plan_options *options, shred_type type) {
    c->is_held = c->converts = false;
    for (size_t i = 0; i < c->field->kind_count; i++) {
        shred_kind kind = c->field->kind_order[i];
        shred_type next = type_with_kind(type, kind, c->field->wide_kinds >> kind & 1);
        if (keeps_type(options, type, next))
            c->is_held = c->converts = true;
        else if (!can_become(c, options, type_for_column(next)))
            c->is_held = true;
        else
            type = next;
    }
    return type;
}

/* Stored values are looked at only when they could forbid the widening. */
static smew_status infer_type(shred_column *c, const shred_plan_options *options, smew_error *err) {
    shred_type stored = c->stored, type = widen(c, options, stored);
    bool may_lose = stored.typing == TYPING_KNOWN && type.type.scalar != stored.type.scalar &&
                    (type.type.scalar == COLUMN_DOUBLE || type.type.scalar == COLUMN_TIMESTAMP_NS);
    if (may_lose) {
        bool *is_wide = type.type.scalar == COLUMN_DOUBLE ? &stored.has_wide_integer : &stored.has_wide_time;
        smew_status rc = options->is_wide(options->context, c, is_wide, err);
        if (rc) return rc;
        type = widen(c, options, stored);
    }
    c->type = type_for_column(type);
    c->typing = type.typing;
    return SMEW_OK;
}

static smew_status choose_type(shred_column *c, const shred_plan_options *options, smew_error *err) {
    bool is_bound = c->is_pinned || c->is_fixed;
    if (c->pin) c->type = c->pin->type;
    if (c->is_pinned) c->typing = TYPING_KNOWN;
    /* A map that cannot have a JSON column leaves its members to _extra. */
    c->holds_objects = is_kept_whole(c->field) &&
                       (is_bound ? column_type_equal(c->type, json_type) : can_become(c, options, json_type));
    if (c->holds_objects) {
        c->type = json_type;
        c->typing = TYPING_KNOWN;
        return SMEW_OK;
    }
    c->is_held = is_bound;
    c->converts = c->is_pinned;
    return is_bound ? SMEW_OK : infer_type(c, options, err);
}

bool plan_must_check(const shred_column *c, shred_kind kind) {
    if (kind_is_null(kind) || column_type_equal(c->type, json_type)) return false;
    if (kind == KIND_LONG_DOUBLE || kind == KIND_LONG_DOUBLE_LIST) return true;
    return c->is_held && !column_type_equal(c->type, type_of_kind(kind));
}

static bool may_need_extra(const shred_field *field) {
    const shred_column *c = field->column;
    if (!(field->kinds & ~NULL_KINDS)) return false;
    if (!c || c->holds_objects) return true;
    for (size_t i = 0; i < field->kind_count; i++)
        if (plan_must_check(c, field->kind_order[i])) return true;
    return false;
}

smew_status plan_columns(shred_plan *plan, const shred_plan_options *options, smew_error *err) {
    mark_requested_maps(plan, options);
    add_new_columns(plan, options);
    smew_status rc = plan_status(plan, err);
    for (size_t i = 0; i < options->pin_count && !rc; i++) rc = apply_pin(plan, &options->pins[i], err);

    for (size_t i = 0; i < plan_column_count(plan) && !rc; i++) {
        shred_column *c = plan_column(plan, i);
        if (!c->field || (!c->field->first_seen && !c->pin)) continue;
        rc = choose_type(c, options, err);
        if (!c->field->kinds && !c->holds_objects && !c->pin && c->typing != TYPING_NONE) continue;
        c->is_unclaimed = false;
        c->is_dropped = c->typing == TYPING_NONE && c->field->has_members && !c->is_fixed;
        if (c->is_dropped)
            c->field->column = NULL;
        else
            mark_written(plan, c);
    }
    plan->may_need_extra = plan->fields.has_strays;
    for (size_t i = 0; i < BUF_COUNT(plan->fields.all, shred_field *); i++) {
        const shred_field *field = BUF_ITEMS(plan->fields.all, shred_field *)[i];
        plan->may_need_extra |= may_need_extra(field);
        plan->has_new_map |= field->is_map && field->key_count > SHRED_MAP_KEYS;
    }
    return rc ? rc : plan_status(plan, err);
}

shred_column *plan_add_presence(shred_plan *plan, const shred_column *subject) {
    shred_column *c = arena_raw(&plan->fields.memory, 1, sizeof *c);
    if (!c) return NULL;
    *c = (shred_column){
        .name = subject->name, .role = ROLE_PRESENCE, .type = {COLUMN_BOOLEAN, false}, .subject = subject};
    mark_written(plan, c);
    return c;
}

smew_status plan_finish(shred_plan *plan, bool needs_extra, smew_error *err) {
    const shred_extra_counts *counts = &plan->extra_counts;
    bool has_column = false;
    for (size_t i = 0; i < plan_column_count(plan); i++) has_column |= !plan_column(plan, i)->is_dropped;
    needs_extra |=
        counts->displaced || counts->rounded || counts->misfits || counts->without_column || !has_column;
    if (needs_extra && !plan->extra)
        add_column(plan, &(shred_column){.name = SHRED_EXTRA, .role = ROLE_EXTRA});
    if (needs_extra && plan->extra) {
        plan->extra->type = json_type;
        plan->extra->typing = TYPING_KNOWN;
        mark_written(plan, plan->extra);
    }
    return plan_status(plan, err);
}
