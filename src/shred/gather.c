#include "shred/gather.h"

#include "base/json_text.h"
#include "shred/cast.h"

typedef struct {
    uint32_t node;
    const shred_value *value, *elements;
} cell;

/* One JSON column in the making. */
typedef struct {
    buf text;
    buf ends, rows; /* size_t and uint32_t, for each row that has a value */
    bool is_open;   /* this row has begun its object */
    uint32_t inner; /* the innermost object that is open inside it, or 0 */
    cell own_value; /* a value of the map's own field in this row */
    bool is_touched;
} json_column;

typedef struct {
    shred_view *view;
    arena *memory;
    json_column *columns; /* by gathered_index, and a spare for _extra while it is only counted */
    str *names;           /* dotted, for each node, made when needed */
    buf touched;          /* json_column *: the maps of this row */
    buf extras;           /* cell: of this row */
    uint64_t displaced;
    caster cast;
} gatherer;

static uint32_t parent_of(const gatherer *g, uint32_t node) {
    return batch_nodes(g->view->batch)[node].parent;
}
static uint32_t depth_of(const gatherer *g, uint32_t node) { return g->view->nodes[node].map_depth; }

static void put_key(buf *out, str key) {
    if (out->len && out->ptr[out->len - 1] != '{') buf_put(out, ',');
    json_put_string(out, key);
    buf_put(out, ':');
}

static void put_member_key(const gatherer *g, json_column *map, uint32_t node) {
    put_key(&map->text, str_skip(batch_key(g->view->batch, node), g->view->nodes[node].key_offset));
}

static uint32_t outer_in_map(const gatherer *g, uint32_t node) {
    return depth_of(g, node) > 1 ? parent_of(g, node) : 0;
}

/* Closes and opens objects until `object` is the innermost. */
static void move_into(const gatherer *g, json_column *map, uint32_t object) {
    while (map->inner != object && depth_of(g, map->inner) >= depth_of(g, object)) {
        buf_put(&map->text, '}');
        map->inner = outer_in_map(g, map->inner);
    }
    if (map->inner == object) return;
    move_into(g, map, outer_in_map(g, object));
    put_member_key(g, map, object);
    buf_put(&map->text, '{');
    map->inner = object;
}

static void add_to_map(gatherer *g, json_column *map, cell c) {
    if (!map->is_touched) buf_write(&g->touched, &map, sizeof map);
    map->is_touched = true;
    if (!g->view->nodes[c.node].map) {
        map->own_value = c;
        return;
    }
    if (!map->is_open) buf_put(&map->text, '{');
    map->is_open = true;
    move_into(g, map, outer_in_map(g, c.node));
    put_member_key(g, map, c.node);
    shred_value_put_json(&map->text, c.value, c.elements);
}

static void end_value(json_column *c, uint32_t row) {
    buf_write(&c->ends, &c->text.len, sizeof c->text.len);
    buf_write(&c->rows, &row, sizeof row);
}

static void end_map(gatherer *g, json_column *map, uint32_t row) {
    if (map->is_open) {
        move_into(g, map, 0);
        buf_put(&map->text, '}');
        if (map->own_value.value) buf_write(&g->extras, &map->own_value, sizeof(cell));
        g->displaced += map->own_value.value != NULL;
    } else {
        shred_value_put_json(&map->text, map->own_value.value, map->own_value.elements);
    }
    end_value(map, row);
    map->is_open = map->is_touched = false;
    map->own_value = (cell){0};
}

static str dotted_name(gatherer *g, uint32_t node) {
    str key = batch_key(g->view->batch, node);
    if (!parent_of(g, node) || g->names[node].ptr) return parent_of(g, node) ? g->names[node] : key;
    str outer = dotted_name(g, parent_of(g, node));
    char *name = arena_raw(g->memory, outer.len + 1 + key.len, 1);
    if (!name) return key;
    memcpy(name, outer.ptr, outer.len);
    name[outer.len] = '.';
    memcpy(name + outer.len + 1, key.ptr, key.len);
    return g->names[node] = (str){name, outer.len + 1 + key.len};
}

typedef struct twin {
    struct twin *next, *last;
    bool is_first;
} twin;

/* Links the row's cells that have one name. NULL if out of memory. */
static twin *find_twins(gatherer *g, const cell *cells, size_t count) {
    lookup firsts = {0};
    twin *twins = arena_alloc(g->memory, count, sizeof *twins);
    for (size_t i = 0; twins && i < count; i++) {
        str name = dotted_name(g, cells[i].node);
        twin *first = lookup_get(&firsts, NULL, name);
        twins[i].is_first = !first;
        if (first)
            first->last->next = &twins[i];
        else
            g->memory->failed |= !lookup_add(&firsts, NULL, name, first = &twins[i]);
        first->last = &twins[i];
    }
    lookup_free(&firsts);
    return twins;
}

/* Several values for one name, which only displacement can cause, become an array. */
static void end_extra(gatherer *g, json_column *extra, uint32_t row) {
    const cell *cells = BUF_ITEMS(g->extras, cell);
    size_t count = BUF_COUNT(g->extras, cell);
    bool any_displaced = false;
    for (size_t i = 0; i < count; i++) any_displaced |= cells[i].value->kind == KIND_DISPLACED;
    const twin *twins = any_displaced && count > 1 ? find_twins(g, cells, count) : NULL;

    buf_put(&extra->text, '{');
    for (size_t i = 0; i < count; i++) {
        if (twins && !twins[i].is_first) continue;
        bool is_array = twins && twins[i].next;
        put_key(&extra->text, dotted_name(g, cells[i].node));
        if (is_array) buf_put(&extra->text, '[');
        shred_value_put_json(&extra->text, cells[i].value, cells[i].elements);
        for (const twin *t = is_array ? twins[i].next : NULL; t; t = t->next) {
            buf_put(&extra->text, ',');
            shred_value_put_json(&extra->text, cells[t - twins].value, cells[t - twins].elements);
        }
        if (is_array) buf_put(&extra->text, ']');
    }
    buf_put(&extra->text, '}');
    end_value(extra, row);
}

static void add_cell(gatherer *g, const view_lane *lane, cell c) {
    if (lane->route == LANE_MAP) {
        add_to_map(g, &g->columns[lane->column->gathered_index], c);
        return;
    }
    if (lane->route == LANE_CHECKED) {
        g->cast.type = lane->column->type;
        g->cast.converts = lane->column->converts;
        if (cast_value(&g->cast, c.value, c.elements, NULL, 0) == CAST_EXACT) return;
    }
    buf_write(&g->extras, &c, sizeof c);
}

static void gather_rows(gatherer *g, json_column *extra) {
    const batch_header *batch = g->view->batch;
    batch_values *lanes = arena_alloc(g->memory, batch->lane_count, sizeof *lanes);
    uint32_t *taken = arena_alloc(g->memory, batch->lane_count, sizeof *taken);
    for (uint32_t i = 0; i < batch->lane_count && !g->memory->failed; i++)
        if (g->view->lanes[i].route != LANE_COLUMN)
            batch_read_values(batch, &batch_lanes(batch)[i], g->memory, &lanes[i]);
    if (g->memory->failed || !lanes || !taken) return;

    batch_order order = batch_order_of(batch);
    for (uint32_t row = 0; row < batch->rows; row++) {
        g->touched.len = g->extras.len = 0;
        for (uint32_t i; batch_next_cell(&order, &i);)
            if (lanes[i].count)
                add_cell(g, &g->view->lanes[i],
                         (cell){batch_lanes(batch)[i].node, &lanes[i].values[taken[i]++], lanes[i].elements});
        for (size_t i = 0; i < BUF_COUNT(g->touched, json_column *); i++)
            end_map(g, BUF_ITEMS(g->touched, json_column *)[i], row);
        if (g->extras.len) end_extra(g, extra, row);
    }
}

/* Moves the column into the arena. */
static column finish_column(json_column *c, uint32_t rows, arena *a) {
    column out = {.slots = rows};
    size_t count = BUF_COUNT(c->rows, uint32_t);
    if (count) buf_push(&c->text, COLUMN_TEXT_PADDING);
    a->failed |= c->text.failed || c->ends.failed || c->rows.failed;
    if (count && !a->failed) {
        const char *text = arena_copy(a, buf_str(&c->text)).ptr;
        const size_t *ends = BUF_ITEMS(c->ends, size_t);
        str *texts = arena_raw(a, count, sizeof *texts);
        for (size_t i = 0; text && texts && i < count; i++)
            texts[i] = str_between(text + (i ? ends[i - 1] : 0), text + ends[i]);
        out.count = out.text_count = (uint32_t)count;
        out.present = (const void *)arena_copy(a, buf_str(&c->rows)).ptr;
        out.texts = texts;
    }
    buf_free(&c->text);
    buf_free(&c->ends);
    buf_free(&c->rows);
    return out;
}

bool gather_json(shred_view *view, arena *a, uint64_t *displaced) {
    size_t count = view->plan->gathered_count;
    gatherer g = {.view = view,
                  .memory = a,
                  .columns = arena_alloc(a, count + 1, sizeof *g.columns),
                  .names = arena_alloc(a, view->batch->node_count, sizeof *g.names),
                  .cast.memory = a};
    view->gathered = arena_raw(a, count + 1, sizeof *view->gathered);
    if (!g.columns || !g.names || !view->gathered) return false;
    const shred_column *extra = view->plan->extra;
    gather_rows(&g, &g.columns[extra && extra->is_written ? extra->gathered_index : count]);
    for (size_t i = 0; i <= count; i++)
        view->gathered[i] = finish_column(&g.columns[i], view->batch->rows, a);
    if (displaced) *displaced += g.displaced;
    a->failed |= g.touched.failed || g.extras.failed;
    buf_free(&g.touched);
    buf_free(&g.extras);
    buf_free(&g.cast.scratch);
    return !a->failed;
}
