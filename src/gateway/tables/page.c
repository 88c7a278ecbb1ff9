/* page.c: a Relay page. It is read from the end that it is counted from, with one row more than it needs. */
#include "gateway/tables/cursor.h"

typedef struct {
    const table_page *page;
    table_record record; /* the steps' cells, the position, and then the sort values */
} page_edge;

struct table_page {
    sort_order order;
    table_cursor after, before;
    table_print print;
    page_edge *edges;
    size_t count, step_cells;
    bool has_next, has_previous;
};

uint64_t page_most_rows(const graphql_step *step) {
    const graphql_value *arguments = &step->parent->arguments;
    int64_t count = READ_DEFAULT_PAGE;
    smew_error err;
    return read_count(arguments, graphql_given(arguments, "first") ? "first" : "last", READ_MAX_PAGE, &count,
                      &err)
               ? 0
               : (uint64_t)count;
}

static smew_status read_keys(table_read *r, const graphql_type *type, const graphql_value *object,
                             sort_order *order, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const graphql_value *field = object->first; field && !rc; field = field->next) {
        const graphql_member *member = schema_member(r->catalog->schema, &type->members, field->name);
        if (field->kind == GRAPHQL_OBJECT) rc = read_keys(r, member->type, field, order, err);
        if (field->kind != GRAPHQL_ENUM && field->kind != GRAPHQL_STRING) continue;
        if (order->count == CURSOR_MAX_KEYS)
            return err_set(err, SMEW_LIMIT, -1, "orderBy has over %d fields.", CURSOR_MAX_KEYS);
        order->keys[order->count++] = (sort_key){read_want(r, member->data), *field->text.ptr == 'D',
                                                 strstr(field->text.ptr, "FIRST") != NULL};
    }
    return rc;
}

static smew_status read_place(graphql_call *call, table_page *page, smew_error *err) {
    table_read *r = call->context;
    const graphql_value *list = graphql_given(&call->step->arguments, "orderBy");
    smew_status rc = SMEW_OK;
    for (const graphql_value *item = list ? list->first : NULL; item && !rc; item = item->next)
        rc = read_keys(r, read_argument_type(r, "orderBy"), item, &page->order, err);
    if (!rc) rc = cursor_read(call, "after", &page->order, &page->after, err);
    return rc ? rc : cursor_read(call, "before", &page->order, &page->before, err);
}

/* Appends FROM and the filter. Only what has been wanted by now can follow. */
static smew_status put_matching(read_query *q, smew_error *err) {
    sqlbuf head = q->query.sql;
    q->query.sql = (sqlbuf){0};
    smew_status rc = filter_put(q->read, &q->query, err);
    if (!rc) rc = read_put_source(q, &head, true, err);
    sqlbuf_format(&head, " WHERE $q", sqlbuf_part(&head, &q->query.sql));
    sqlbuf_free(&q->query.sql);
    q->query.sql = head;
    return rc;
}

static void put_order(sqlbuf *sql, const table_read *r, const sort_order *order, bool is_backward) {
    /* A Parquet table comes in this order by itself, and its scan can then stop early. */
    if (r->table->is_parquet && !order->count && !is_backward) return;
    sqlbuf_raw(sql, " ORDER BY ");
    for (const sort_key *key = order->keys; key < order->keys + order->count; key++)
        sqlbuf_format(sql, "$i $q NULLS $q, ", key->column->name,
                      key->is_descending == is_backward ? STR("ASC") : STR("DESC"),
                      key->has_nulls_first == is_backward ? STR("LAST") : STR("FIRST"));
    sqlbuf_format(sql, "$i $q", READ_POSITION, is_backward ? STR("DESC") : STR("ASC"));
}

static smew_status fetch_span(graphql_call *call, table_page *page, const numbered_span *span, size_t limit,
                              bool is_backward, db_rows *out, smew_error *err) {
    read_query q = {.read = call->context, .spans = span, .span_count = span != NULL};
    sqlbuf *sql = &q.query.sql;
    sqlbuf_raw(sql, "SELECT ");
    GRAPHQL_EACH_STEP (below, call->step)
        if (graphql_step_is(below, "edges") || graphql_step_is(below, "nodes"))
            read_add_columns(&q, below, STR(""));
    page->step_cells = q.step_cells;
    sqlbuf_ident(sql, READ_POSITION);
    for (size_t i = 0; i < page->order.count; i++)
        sqlbuf_format(sql, ", $i::VARCHAR", page->order.keys[i].column->name);
    smew_status rc = put_matching(&q, err);
    for (int is_before = 0; is_before < 2; is_before++) {
        const table_cursor *cursor = is_before ? &page->before : &page->after;
        if (cursor->is_given) sqlbuf_raw(sql, " AND ");
        if (cursor->is_given) cursor_put_condition(&q.query, &page->order, cursor, is_before);
    }
    put_order(sql, q.read, &page->order, is_backward);
    sqlbuf_format(sql, " LIMIT $d", (int64_t)limit);
    if (!rc) rc = read_fetch(&q, call->memory, out, err);
    bound_free(&q.query);
    return rc;
}

/* In the table's own order, the parts next to the cursor usually fill the page, so those are tried first. */
static smew_status fetch_rows(graphql_call *call, table_page *page, size_t limit, bool is_backward,
                              db_rows *out, smew_error *err) {
    table_read *r = call->context;
    smew_status rc = read_open_parts(r, err);
    if (rc) return rc;
    if (!r->parts || page->order.count) return fetch_span(call, page, NULL, limit, is_backward, out, err);
    size_t first = numbered_part_of(r->parts, page->after.is_given ? page->after.position : 0),
           last = numbered_part_of(r->parts, page->before.is_given ? page->before.position : INT64_MAX);
    if (last < first) last = first;
    for (size_t reach = 3;; reach *= 8) {
        bool is_all = reach >= last - first;
        numbered_span span = {is_all || !is_backward ? first : last - reach,
                              is_all || is_backward ? last : first + reach};
        lookup_free(&r->cells);
        r->cells = (lookup){0};
        rc = fetch_span(call, page, &span, limit, is_backward, out, err);
        if (rc || is_all || out->rows == limit) return rc;
    }
}

/* Whether the cursor leaves out a row that matches. */
static smew_status cuts_off_rows(graphql_call *call, const table_page *page, bool is_before, bool *out,
                                 smew_error *err) {
    read_query q = {.read = call->context};
    db_rows found = {0};
    sqlbuf_raw(&q.query.sql, "SELECT 1");
    smew_status rc = put_matching(&q, err);
    sqlbuf_raw(&q.query.sql, " AND NOT ");
    cursor_put_condition(&q.query, &page->order, is_before ? &page->before : &page->after, is_before);
    sqlbuf_raw(&q.query.sql, " LIMIT 1");
    if (!rc) rc = read_fetch(&q, call->memory, &found, err);
    bound_free(&q.query);
    *out = found.rows > 0;
    return rc;
}

static bool selects_below(const graphql_step *connection, const char *field) {
    GRAPHQL_EACH_STEP (below, connection)
        if ((graphql_step_is(below, "edges") || graphql_step_is(below, "pageInfo")) &&
            graphql_selects(below, field))
            return true;
    return false;
}

static smew_status finish(graphql_call *call, table_page *page, smew_error *err) {
    const graphql_step *step = call->step;
    smew_status rc = SMEW_OK;
    if (!page->has_previous && page->after.is_given && selects_below(step, "hasPreviousPage"))
        rc = cuts_off_rows(call, page, false, &page->has_previous, err);
    if (!rc && !page->has_next && page->before.is_given && selects_below(step, "hasNextPage"))
        rc = cuts_off_rows(call, page, true, &page->has_next, err);
    int64_t rows = 0;
    for (size_t i = 0; i < page->count; i++) {
        int64_t position = db_int(page->edges[i].record[page->step_cells]);
        if (position >= rows) rows = position + 1;
    }
    bool needs_cursors = selects_below(step, "cursor") || selects_below(step, "startCursor") ||
                         selects_below(step, "endCursor");
    return rc || !rows || !needs_cursors ? rc
                                         : print_take(call->context, rows, call->memory, &page->print, err);
}

smew_status page_read(graphql_call *call, const table_page **out, smew_error *err) {
    const graphql_step *step = call->step;
    table_page *page = arena_alloc(call->memory, 1, sizeof *page);
    if (!(*out = page)) return err_no_memory(err);
    int64_t first = -1, last = -1;
    smew_status rc = read_count(&step->arguments, "first", READ_MAX_PAGE, &first, err);
    if (!rc) rc = read_count(&step->arguments, "last", READ_MAX_PAGE, &last, err);
    if (!rc) rc = read_place(call, page, err);
    if (rc || !(graphql_selects(step, "edges") || graphql_selects(step, "nodes") ||
                graphql_selects(step, "pageInfo")))
        return rc;

    bool is_backward = first < 0 && (last >= 0 || (page->before.is_given && !page->after.is_given));
    size_t size = (size_t)(first >= 0 ? first : last >= 0 ? last : READ_DEFAULT_PAGE);
    db_rows rows;
    if ((rc = fetch_rows(call, page, size + 1, is_backward, &rows, err))) return rc;
    *(is_backward ? &page->has_previous : &page->has_next) = rows.rows > size;
    size_t end = rows.rows < size ? rows.rows : size,
           skipped = last >= 0 && end > (size_t)last ? end - (size_t)last : 0;
    page->has_previous |= skipped > 0;
    page->count = end - skipped;
    if (!(page->edges = arena_raw(call->memory, page->count, sizeof *page->edges))) return err_no_memory(err);
    for (size_t i = 0; i < page->count; i++)
        page->edges[i] =
            (page_edge){page, &rows.cells[(is_backward ? end - 1 - i : skipped + i) * rows.columns]};
    return finish(call, page, err);
}

smew_status page_give_rows(graphql_call *call, const table_page *page) {
    graphql_give_objects(call, page->edges, page->count, sizeof *page->edges);
    for (size_t i = 0; graphql_is(call, "nodes") && i < call->result.count; i++)
        call->result.items[i].object = page->edges[i].record;
    return SMEW_OK;
}

static smew_status give_cursor(graphql_call *call, const page_edge *edge) {
    const table_page *page = edge->page;
    const str *place = edge->record + page->step_cells;
    table_cursor cursor = {.position = db_int(*place)};
    memcpy(cursor.values, place + 1, page->order.count * sizeof(str));
    return graphql_give_text(call,
                             cursor_write(call->context, &page->order, &page->print, &cursor, call->memory));
}

smew_status resolve_edge(graphql_call *call, smew_error *err) {
    (void)err;
    const page_edge *edge = call->object;
    return graphql_is(call, "node") ? graphql_give_object(call, edge->record) : give_cursor(call, edge);
}

smew_status resolve_page_info(graphql_call *call, smew_error *err) {
    (void)err;
    const table_page *page = call->object;
    if (graphql_is(call, "hasNextPage")) return graphql_give_boolean(call, page->has_next);
    if (graphql_is(call, "hasPreviousPage")) return graphql_give_boolean(call, page->has_previous);
    if (!page->count) return SMEW_OK;
    return give_cursor(call, &page->edges[graphql_is(call, "startCursor") ? 0 : page->count - 1]);
}
