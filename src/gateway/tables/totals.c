/* totals.c: counts and aggregates over all the rows that match the filter, whatever the page. */
#include "gateway/tables/read.h"

uint64_t totals_most_groups(const graphql_step *step) {
    int64_t count = READ_DEFAULT_PAGE;
    smew_error err;
    return read_count(&step->arguments, "first", READ_MAX_PAGE, &count, &err) ? 0 : (uint64_t)count;
}

static void put_keys(sqlbuf *sql, const graphql_step *step, str after_each) {
    GRAPHQL_EACH_STEP (below, step) {
        const table_column *c = below->field->data;
        if (c) sqlbuf_format(sql, "$i$q, ", c->name, after_each);
        put_keys(sql, below, after_each);
    }
}

static void put_all_keys(sqlbuf *sql, const graphql_step *groups, str after_each) {
    GRAPHQL_EACH_STEP (below, groups)
        if (graphql_step_is(below, "key")) put_keys(sql, below, after_each);
}

static smew_status put_grouping(sqlbuf *sql, const graphql_step *step, smew_error *err) {
    int64_t first = READ_DEFAULT_PAGE, offset = 0;
    smew_status rc = read_count(&step->arguments, "first", READ_MAX_PAGE, &first, err);
    if (!rc) rc = read_count(&step->arguments, "offset", INT32_MAX, &offset, err);
    const graphql_value *order = graphql_given(&step->arguments, "orderBy");
    sqlbuf_raw(sql, " GROUP BY ");
    put_all_keys(sql, step, STR(""));
    sqlbuf_raw(sql, "() ORDER BY ");
    if (!order || graphql_text_is(order, "COUNT_DESC")) sqlbuf_raw(sql, "count(*) DESC, ");
    if (graphql_text_is(order, "COUNT_ASC")) sqlbuf_raw(sql, "count(*) ASC, ");
    put_all_keys(sql, step,
                 graphql_text_is(order, "KEY_DESC") ? STR(" DESC NULLS LAST") : STR(" ASC NULLS LAST"));
    sqlbuf_format(sql, "count(*) LIMIT $d OFFSET $d", first, offset);
    return rc;
}

smew_status totals_resolve(graphql_call *call, smew_error *err) {
    read_query q = {.read = call->context};
    sqlbuf *sql = &q.query.sql;
    sqlbuf_raw(sql, "SELECT ");
    GRAPHQL_EACH_STEP (below, call->step) {
        read_add_columns(&q, below, graphql_step_is(below, "key") ? STR("") : below->field->name);
        if (!graphql_step_is(below, "count")) continue;
        read_add_cell(&q, below);
        sqlbuf_raw(sql, "count(*), ");
    }
    sqlbuf_raw(sql, "count(*)");
    smew_status rc = read_put_source(&q, sql, false, err);
    sqlbuf_raw(sql, " WHERE ");
    if (!rc) rc = filter_put(q.read, &q.query, err);
    if (!rc && graphql_is(call, "groups")) rc = put_grouping(sql, call->step, err);
    db_rows rows;
    if (!rc) rc = read_fetch(&q, call->memory, &rows, err);
    bound_free(&q.query);
    if (rc) return rc;
    if (graphql_is(call, "groups"))
        return graphql_give_objects(call, rows.cells, rows.rows, rows.columns * sizeof(str));
    return graphql_is(call, "aggregate") ? graphql_give_object(call, rows.cells)
                                         : graphql_give_json(call, rows.cells[0]);
}
