#include "store/changes.h"

static void note(store_changes *changes, change_kind kind, const shred_column *c) {
    arena *a = &changes->memory;
    store_change change = {kind, arena_copy(a, c->name), arena_copy(a, c->stored_type_name),
                           arena_copy(a, plan_type_name(c)), c->misfits};
    buf_write(&changes->list, &change, sizeof change);
}

static void describe_column(store_changes *changes, const shred_column *c) {
    changes->column_count += !c->is_dropped;
    if (c->is_dropped)
        note(changes, CHANGE_DROPPED, c);
    else if (!c->is_stored)
        note(changes, CHANGE_ADDED, c);
    else if (plan_retypes(c))
        note(changes, c->pin ? CHANGE_PINNED : CHANGE_WIDENED, c);
    if (c->holds_objects && c->field && c->field->key_count > SHRED_MAP_KEYS) note(changes, CHANGE_MAP, c);
    if (c->misfits) note(changes, CHANGE_MISFITS, c);
    if (c->pin && !c->is_stored && c->field && !c->field->first_value && !c->holds_objects)
        note(changes, CHANGE_UNUSED_PIN, c);
}

smew_status changes_describe(store_changes *changes, const shred_plan *plan, smew_error *err) {
    changes->is_full = plan->is_full;
    changes->extra = plan->extra_counts;
    for (size_t i = 0; i < plan_column_count(plan); i++) describe_column(changes, plan_column(plan, i));
    buf name = {0};
    for (size_t i = 0; plan->extra_counts.without_column && i < BUF_COUNT(plan->fields.all, shred_field *);
         i++) {
        const shred_field *field = BUF_ITEMS(plan->fields.all, shred_field *)[i];
        if (plan_is_split_map(field) && field->first_seen)
            note(changes, CHANGE_SPLIT_MAP,
                 &(shred_column){.name = fields_name(field, &changes->memory, &name)});
    }
    bool failed = name.failed || changes->list.failed || changes->memory.failed;
    buf_free(&name);
    return failed ? err_no_memory(err) : SMEW_OK;
}

size_t changes_count(const store_changes *changes, change_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < BUF_COUNT(changes->list, store_change); i++)
        count += BUF_ITEMS(changes->list, store_change)[i].kind == kind;
    return count;
}

void changes_free(store_changes *changes) {
    buf_free(&changes->list);
    arena_free(&changes->memory);
}

void changes_move(store_changes *to, store_changes *from) {
    arena_adopt(&from->memory, &to->memory);
    changes_free(to);
    *to = *from;
    *from = (store_changes){0};
}
