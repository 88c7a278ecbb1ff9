#include "shred/view.h"

#include "shred/cast.h"
#include "shred/gather.h"
#include "shred/instant.h"

static shred_column *map_column(const shred_field *field) {
    return field && field->column && field->column->holds_objects && field->column->is_written ? field->column
                                                                                               : NULL;
}

static view_node find_node(const shred_fields *fields, const view_node *parent, str key) {
    if (parent->map) return (view_node){.map = parent->map, .map_depth = parent->map_depth + 1};
    shred_field *field = parent->field;
    str rest = key;
    for (bool more = true; more && field;) {
        if (map_column(field))
            return (view_node){
                .map = field->column, .map_depth = 1, .key_offset = (uint32_t)(key.len - rest.len)};
        field = fields_child(fields, field, str_take_until(&rest, '.', &more));
    }
    return (view_node){.field = field};
}

static view_lane route_lane(const view_node *node, shred_kind kind) {
    if (kind == KIND_DISPLACED) return (view_lane){.route = LANE_EXTRA};
    if (node->map) return (view_lane){.route = LANE_MAP, .column = node->map};
    shred_column *c = node->field ? node->field->column : NULL;
    if (!c || !c->is_written) return (view_lane){.route = kind_is_null(kind) ? LANE_COLUMN : LANE_EXTRA};
    if (c->holds_objects && !kind_is_null(kind)) return (view_lane){.route = LANE_MAP, .column = c};
    return (view_lane){.route = plan_must_check(c, kind) ? LANE_CHECKED : LANE_COLUMN, .column = c};
}

static bool route(shred_view *view, const shred_plan *plan, const batch_header *batch, arena *a) {
    *view = (shred_view){
        .plan = plan,
        .batch = batch,
        .nodes = arena_raw(a, batch->node_count, sizeof *view->nodes),
        .lanes = arena_raw(a, batch->lane_count, sizeof *view->lanes),
        .first_lanes = arena_alloc(a, plan_written_count(plan), sizeof *view->first_lanes),
    };
    if (!view->nodes || !view->lanes || !view->first_lanes) return false;
    view->nodes[0] = (view_node){.field = (shred_field *)&plan->fields.root};
    for (uint32_t i = 1; i < batch->node_count; i++)
        view->nodes[i] =
            find_node(&plan->fields, &view->nodes[batch_nodes(batch)[i].parent], batch_key(batch, i));
    for (uint32_t i = 0; i < batch->lane_count; i++) {
        view_lane *lane = &view->lanes[i];
        *lane = route_lane(&view->nodes[batch_lanes(batch)[i].node], batch_lanes(batch)[i].kind);
        if (!lane->column) continue;
        lane->next = view->first_lanes[lane->column->index];
        view->first_lanes[lane->column->index] = i + 1;
    }
    return true;
}

smew_status view_open(shred_view *view, const shred_plan *plan, const batch_header *batch, arena *a,
                      smew_error *err) {
    if (!route(view, plan, batch, a)) return err_no_memory(err);
    bool has_extra = plan->extra && plan->extra->is_written, must_gather = false;
    for (uint32_t i = 0; i < batch->lane_count; i++)
        must_gather |= view->lanes[i].route == LANE_MAP || (has_extra && view->lanes[i].route != LANE_COLUMN);
    return !must_gather || gather_json(view, a, NULL) ? SMEW_OK : err_no_memory(err);
}

static bool count_checked(shred_plan *plan, const batch_header *batch, const batch_lane *lane,
                          shred_column *c, arena *a) {
    batch_values read;
    if (!batch_read_values(batch, lane, a, &read)) return false;
    caster cast = {.type = c->type, .converts = c->converts, .memory = a};
    for (uint32_t i = 0; i < read.count; i++) {
        cast_fit fit = cast_value(&cast, &read.values[i], read.elements, NULL, 0);
        plan->extra_counts.rounded += fit == CAST_ROUNDED;
        plan->extra_counts.misfits += fit == CAST_MISFIT;
        c->misfits += fit == CAST_MISFIT;
    }
    buf_free(&cast.scratch);
    return !a->failed;
}

smew_status view_count_extra(shred_plan *plan, const batch_header *batch, arena *a, smew_error *err) {
    shred_view view;
    bool ok = route(&view, plan, batch, a), map_has_own_value = false;
    for (uint32_t i = 0; ok && i < batch->lane_count; i++) {
        const batch_lane *lane = &batch_lanes(batch)[i];
        view_route to = view.lanes[i].route;
        if (to == LANE_CHECKED) ok = count_checked(plan, batch, lane, view.lanes[i].column, a);
        if (to == LANE_EXTRA && lane->kind == KIND_DISPLACED) plan->extra_counts.displaced += lane->count;
        if (to == LANE_EXTRA && lane->kind != KIND_DISPLACED)
            plan->extra_counts.without_column += lane->count;
        map_has_own_value |= to == LANE_MAP && !view.nodes[lane->node].map;
    }
    if (ok && map_has_own_value) ok = gather_json(&view, a, &plan->extra_counts.displaced);
    return ok ? SMEW_OK : err_no_memory(err);
}

static bool read_presence(const shred_view *view, const shred_column *subject, arena *a, column *out) {
    int64_t *has_field = arena_alloc(a, view->batch->rows, sizeof *has_field);
    for (uint32_t i = view->first_lanes[subject->index]; i && has_field; i = view->lanes[i - 1].next) {
        batch_values read;
        if (!batch_read_values(view->batch, &batch_lanes(view->batch)[i - 1], a, &read)) return false;
        for (uint32_t j = 0; j < read.count; j++) has_field[read.rows[j]] = 1;
    }
    *out = (column){.slots = view->batch->rows, .count = view->batch->rows, .integers = has_field};
    return has_field != NULL;
}

/* A lane that already has the column's type is used as it is. */
static bool read_plain(const batch_header *batch, const batch_lane *lane, arena *a, column *out) {
    const uint32_t *spellings = NULL;
    if (lane->kind != KIND_TIMESTAMP_NS) return batch_read_column(batch, lane, a, out, NULL);
    if (!batch_read_column(batch, lane, a, out, &spellings)) return false;
    int64_t *times = (int64_t *)out->integers; /* unpacked into the arena */
    for (uint32_t i = 0; i < out->count; i++)
        times[i] = times[i] * 1000 + (spellings[i] >> INSTANT_NANOS_SHIFT);
    return true;
}

static bool is_plain(shred_kind kind, column_type type) {
    if (kind == KIND_EMPTY_LIST) return type.list;
    return column_type_equal(type_of_kind(kind), type) && (kind < KIND_DECIMAL || kind >= KIND_JSON);
}

typedef struct {
    const shred_value *value, *elements;
} row_value;

/* A row has one value at most among a column's lanes, so spreading them over the rows merges them. */
static bool read_cast(const shred_view *view, const shred_column *c, arena *a, column *out) {
    const batch_header *batch = view->batch;
    size_t values = 0, elements = 0;
    row_value *by_row = arena_alloc(a, batch->rows, sizeof *by_row);
    for (uint32_t i = view->first_lanes[c->index]; i && by_row; i = view->lanes[i - 1].next) {
        batch_values read;
        if (kind_is_null(batch_lanes(batch)[i - 1].kind)) continue;
        if (!batch_read_values(batch, &batch_lanes(batch)[i - 1], a, &read)) return false;
        values += read.count;
        for (uint32_t j = 0; j < read.count; j++) {
            by_row[read.rows[j]] = (row_value){&read.values[j], read.elements};
            elements += cast_element_bound(&read.values[j]);
        }
    }
    caster cast = {.type = c->type, .converts = c->converts, .memory = a};
    column_maker maker;
    if (!by_row || !maker_begin(&maker, &cast, batch->rows, values, elements)) return false;
    for (uint32_t row = 0; row < batch->rows; row++)
        if (by_row[row].value) cast_value(&cast, by_row[row].value, by_row[row].elements, &maker, row);
    buf_free(&cast.scratch);
    *out = maker.result;
    return !a->failed;
}

smew_status view_column(const shred_view *view, const shred_column *c, arena *a, column *out,
                        smew_error *err) {
    static const uint32_t no_offsets[1] = {0};
    static const column no_elements = {0};
    *out = (column){.slots = view->batch->rows, .offsets = no_offsets, .children = &no_elements};
    if (!c->is_written) return SMEW_OK;
    if (c->role == ROLE_PRESENCE)
        return read_presence(view, c->subject, a, out) ? SMEW_OK : err_no_memory(err);
    if (c->role == ROLE_EXTRA || c->holds_objects) {
        if (view->gathered) *out = view->gathered[c->gathered_index];
        return SMEW_OK;
    }
    const batch_lane *only = NULL;
    uint32_t lane_count = 0;
    for (uint32_t i = view->first_lanes[c->index]; i; i = view->lanes[i - 1].next) {
        if (kind_is_null(batch_lanes(view->batch)[i - 1].kind)) continue;
        only = &batch_lanes(view->batch)[i - 1];
        lane_count++;
    }
    if (!only) return SMEW_OK;
    bool ok = lane_count == 1 && is_plain(only->kind, c->type) ? read_plain(view->batch, only, a, out)
                                                               : read_cast(view, c, a, out);
    return ok ? SMEW_OK : err_no_memory(err);
}
