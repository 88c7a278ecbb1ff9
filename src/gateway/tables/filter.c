/* filter.c: the `filter` argument as a condition. It follows SQL: a comparison with a NULL holds neither by
 * itself nor under `not`. A null in place of an object or a list is left out. */
#include "gateway/tables/read.h"

typedef struct {
    table_read *read;
    bound_sql *b;
    size_t parts;  /* a variable that is used many times can make a small request ask for a huge condition */
    str null_test; /* a comparison with null, which is surely a slip */
} writer;

static bool may_go_on(writer *w) { return ++w->parts <= READ_MAX_VALUES; }

static void put_list(writer *w, const table_column *c, const graphql_value *list) {
    if (!list->first) {
        sqlbuf_raw(&w->b->sql, "false");
        return;
    }
    scalars_put_column(&w->b->sql, c);
    for (const graphql_value *item = list->first; item && may_go_on(w); item = item->next) {
        sqlbuf_trusted(&w->b->sql, item == list->first ? STR(" IN (") : STR(", "));
        scalars_put_value(w->b, c, item);
    }
    sqlbuf_raw(&w->b->sql, ")");
}

static void put_comparison(writer *w, const table_column *c, const graphql_value *test) {
    static const char *const operators[][2] = {{"eq", " = "},     {"neq", " <> "}, {"gt", " > "},
                                               {"gte", " >= "},   {"lt", " < "},   {"lte", " <= "},
                                               {"like", " LIKE "}};
    sqlbuf *sql = &w->b->sql;
    if (str_equal(test->name, STR("in"))) put_list(w, c, test);
    if (str_equal(test->name, STR("is")))
        sqlbuf_format(sql, "$i IS $q", c->name,
                      graphql_text_is(test, "NULL") ? STR("NULL") : STR("NOT NULL"));
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!str_equal(test->name, str_of(operators[i][0]))) continue;
        scalars_put_column(sql, c);
        sqlbuf_trusted(sql, str_of(operators[i][1]));
        scalars_put_value(w->b, c, test);
    }
    if (str_equal(test->name, STR("like")) && memchr(test->text.ptr, '\\', test->text.len))
        sqlbuf_raw(sql, " ESCAPE '\\'");
}

static void put_object(writer *w, const graphql_type *type, const table_column *c,
                       const graphql_value *object);

static void put_field(writer *w, const graphql_member *member, const graphql_value *field) {
    const graphql_type *type = type_named(member->type);
    sqlbuf *sql = &w->b->sql;
    if (field->kind != GRAPHQL_LIST) {
        if (str_equal(field->name, STR("not"))) sqlbuf_raw(sql, "NOT ");
        put_object(w, type, member->data ? read_want(w->read, member->data) : NULL, field);
        return;
    }
    bool is_or = str_equal(field->name, STR("or"));
    sqlbuf_trusted(sql, is_or ? STR("(false") : STR("(true"));
    for (const graphql_value *item = field->first; item && may_go_on(w); item = item->next) {
        sqlbuf_trusted(sql, is_or ? STR(" OR ") : STR(" AND "));
        put_object(w, type, NULL, item);
    }
    sqlbuf_raw(sql, ")");
}

/* With a column, the object's fields are tests of it. */
static void put_object(writer *w, const graphql_type *type, const table_column *c,
                       const graphql_value *object) {
    sqlbuf_raw(&w->b->sql, "(true");
    GRAPHQL_EACH (field, object) {
        if (c && field->kind == GRAPHQL_NULL) w->null_test = field->name;
        if (field->kind == GRAPHQL_NULL || !may_go_on(w)) continue;
        sqlbuf_raw(&w->b->sql, " AND ");
        if (c)
            put_comparison(w, c, field);
        else
            put_field(w, schema_member(w->read->catalog->schema, &type->members, field->name), field);
    }
    sqlbuf_raw(&w->b->sql, ")");
}

smew_status filter_put(table_read *r, bound_sql *b, smew_error *err) {
    writer w = {.read = r, .b = b};
    const graphql_value *filter = graphql_given(&r->step->arguments, "filter");
    put_object(&w, read_argument_type(r, "filter"), NULL, filter ? filter : &(graphql_value){0});
    if (w.null_test.ptr)
        return err_set(err, SMEW_INVALID, -1,
                       "\"%.*s\" cannot be null. Use {is: NULL} to find nulls, or leave it out.",
                       STR_ARG(w.null_test));
    if (w.parts <= READ_MAX_VALUES) return SMEW_OK;
    return err_set(err, SMEW_LIMIT, -1, "The filter has over %d fields and values.", READ_MAX_VALUES);
}
