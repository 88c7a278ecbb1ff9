/* types.c: a table's types. The table, and each dotted prefix of its columns, is a level with up to five of
 * them:
 *
 *   Events        EventsFilter        EventsOrder        EventsSum        EventsAvg
 *   Events_http   Events_httpFilter   Events_httpOrder   Events_httpSum   Events_httpAvg
 *
 * Columns are added in the table's order, so that a later one never takes a name from an earlier one. */
#include "gateway/tables/names.h"
#include "gateway/tables/read.h"

enum { MAX_LEVELS = 16 }; /* further dots are escaped, so that a query can reach every column */

typedef enum { ROW, FILTER, ORDER, SUM, AVG, CONNECTION, EDGE, AGGREGATE, GROUP, ROLE_COUNT } role;

static const char *const suffixes[ROLE_COUNT] = {"",           "Filter", "Order",     "Sum",  "Avg",
                                                 "Connection", "Edge",   "Aggregate", "Group"};

typedef struct level {
    struct level *parent;
    str field, stem;
    graphql_type *types[ROLE_COUNT]; /* each is made with its first field, since none may be empty */
} level;

typedef struct {
    graphql_schema *s;
    lookup levels; /* by field, within the parent */
} builder;

static const char shared[] =
    "enum Direction { ASC DESC ASC_NULLS_FIRST DESC_NULLS_FIRST }\n"
    "enum GroupOrder { COUNT_DESC COUNT_ASC KEY_ASC KEY_DESC }\n"
    "type PageInfo { hasNextPage: Boolean! hasPreviousPage: Boolean! startCursor: String endCursor: String "
    "}\n"
    "type Query { \"The other fields of this type, one for each table.\" _tables: [String!]! }";

void types_define_shared(graphql_schema *s) {
    scalars_define(s);
    schema_define(s, shared);
    s->query->resolve = resolve_table;
    schema_type(s, STR("PageInfo"))->resolve = resolve_page_info;
}

static str join(graphql_schema *s, str a, str b) {
    buf text = {0};
    buf_append(&text, a);
    buf_append(&text, b);
    return buf_keep(&text, &s->memory);
}

static str name_of(graphql_schema *s, str text) {
    buf name = {0};
    names_put(&name, text);
    return buf_keep(&name, &s->memory);
}

/* Adds underscores until none of the level's types could clash. A level always has its row type. */
static str free_stem(graphql_schema *s, str stem) {
    for (size_t i = 0; i < ROLE_COUNT && !s->memory.failed; i++) {
        str suffix = str_of(suffixes[i]);
        str rest = {stem.ptr, stem.len > suffix.len ? stem.len - suffix.len : 0};
        bool is_role_of_another =
            i && rest.len && str_equal(str_skip(stem, rest.len), suffix) && schema_type(s, rest);
        if (!is_role_of_another && !schema_type(s, join(s, stem, suffix))) continue;
        stem = join(s, stem, STR("_"));
        i = SIZE_MAX;
    }
    return stem;
}

static const graphql_type *wrap(graphql_schema *s, const graphql_type *type, const char *wrappers) {
    return type_wrap(&s->memory, type, str_of(wrappers));
}

static const graphql_type *named(graphql_schema *s, const char *name, const char *wrappers) {
    return wrap(s, schema_type(s, str_of(name)), wrappers);
}

static graphql_member *add(graphql_schema *s, graphql_members *to, const char *name,
                           const graphql_type *type) {
    return schema_add_member(s, to, str_of(name), type);
}

static graphql_type *type_for(graphql_schema *s, level *l, role r) {
    static graphql_resolver *const resolvers[ROLE_COUNT] = {
        [ROW] = resolve_record,  [SUM] = resolve_record,
        [AVG] = resolve_record,  [CONNECTION] = resolve_connection,
        [EDGE] = resolve_edge,   [AGGREGATE] = resolve_record,
        [GROUP] = resolve_record};
    if (l->types[r]) return l->types[r];
    graphql_type *type = l->types[r] =
        schema_add_type(s, resolvers[r] ? TYPE_OBJECT : TYPE_INPUT, join(s, l->stem, str_of(suffixes[r])));
    type->resolve = resolvers[r];
    if (l->parent)
        schema_add_member(s, &type_for(s, l->parent, r)->members, l->field,
                          wrap(s, type, resolvers[r] ? "!" : ""));
    if (r == FILTER) {
        add(s, &type->members, "and", wrap(s, type, "!]"));
        add(s, &type->members, "or", wrap(s, type, "!]"));
        add(s, &type->members, "not", type);
    }
    return type;
}

/* NULL if a column has the name already, or memory runs out. */
static level *enter(builder *b, level *parent, str segment) {
    graphql_schema *s = b->s;
    str field = name_of(s, segment);
    level *l = lookup_get(&b->levels, parent, field);
    if (l || schema_member(s, &parent->types[ROW]->members, field) ||
        !(l = arena_alloc(&s->memory, 1, sizeof *l)))
        return l;
    *l = (level){parent, field, .stem = free_stem(s, join(s, join(s, parent->stem, STR("_")), field))};
    s->memory.failed |= !lookup_add(&b->levels, parent, field, l);
    type_for(s, l, ROW);
    return l;
}

static void add_field(graphql_schema *s, level *l, role r, str field, const table_column *c,
                      const graphql_type *type) {
    graphql_member *m = schema_add_member(s, &type_for(s, l, r)->members, field, type);
    m->data = c;
    if (r == ROW) m->description = join(s, join(s, c->name, STR(" ")), c->type);
}

static void add_column(builder *b, level *l, const table_column *c) {
    graphql_schema *s = b->s;
    str rest = c->name;
    for (size_t depth = 0; depth < MAX_LEVELS; depth++) {
        bool has_dot;
        str after = rest, segment = str_take_until(&after, '.', &has_dot);
        level *below = segment.len && after.len ? enter(b, l, segment) : NULL;
        if (!below) break;
        l = below;
        rest = after;
    }
    str field = name_of(s, rest);
    if (schema_member(s, &l->types[ROW]->members, field))
        field = join(s, field, STR("_x00_")); /* no column has a NUL */
    add_field(s, l, ROW, field, c, wrap(s, schema_type(s, scalars_name(c->scalar)), c->is_list ? "]" : ""));
    add_field(s, l, FILTER, field, c, schema_type(s, scalars_filter_name(c)));
    if (scalars_has_order(c)) add_field(s, l, ORDER, field, c, named(s, "Direction", ""));
    if (!scalars_is_number(c)) return;
    add_field(s, l, SUM, field, c, schema_type(s, scalars_name(scalars_of_sum(c->scalar))));
    add_field(s, l, AVG, field, c, named(s, "Float", ""));
}

static graphql_type *add_measures(graphql_schema *s, level *top, role r) {
    graphql_type *type = type_for(s, top, r);
    if (r == GROUP)
        add(s, &type->members, "key", wrap(s, top->types[ROW], "!"))->description =
            STR("The fields that you select here are the ones that make the groups.");
    add(s, &type->members, "count", named(s, "Int", "!"));
    add(s, &type->members, "min", wrap(s, top->types[ROW], "!"));
    add(s, &type->members, "max", wrap(s, top->types[ROW], "!"));
    if (top->types[SUM]) add(s, &type->members, "sum", wrap(s, top->types[SUM], "!"));
    if (top->types[AVG]) add(s, &type->members, "avg", wrap(s, top->types[AVG], "!"));
    return type;
}

static graphql_type *add_connection(graphql_schema *s, level *top) {
    graphql_type *edge = type_for(s, top, EDGE), *connection = type_for(s, top, CONNECTION);
    add(s, &edge->members, "cursor", named(s, "String", "!"));
    add(s, &edge->members, "node", wrap(s, top->types[ROW], "!"));
    graphql_members *fields = &connection->members;
    add(s, fields, "edges", wrap(s, edge, "!]!"))->count_items = page_most_rows;
    add(s, fields, "nodes", wrap(s, top->types[ROW], "!]!"))->count_items = page_most_rows;
    add(s, fields, "pageInfo", named(s, "PageInfo", "!"));
    add(s, fields, "totalCount", named(s, "Int", "!"))->is_read = true;
    add(s, fields, "aggregate", wrap(s, add_measures(s, top, AGGREGATE), "!"))->is_read = true;
    graphql_member *groups = add(s, fields, "groups", wrap(s, add_measures(s, top, GROUP), "!]!"));
    groups->is_read = true;
    groups->count_items = totals_most_groups;
    add(s, &groups->arguments, "first", named(s, "Int", ""));
    add(s, &groups->arguments, "offset", named(s, "Int", ""));
    add(s, &groups->arguments, "orderBy", named(s, "GroupOrder", ""));
    return connection;
}

void types_define_table(graphql_schema *s, const served_table *table, str label) {
    builder b = {.s = s};
    str field = name_of(s, label), stem = name_of(s, label);
    while (!s->memory.failed && schema_member(s, &s->query->members, field))
        field = join(s, field, STR("_x00_"));
    if (*stem.ptr >= 'a') *(char *)stem.ptr -= 'a' - 'A';
    if (str_equal(stem, STR("_"))) stem = STR("T_"); /* or its levels would start with two underscores */
    level top = {.stem = free_stem(s, stem)};
    type_for(s, &top, ROW)->description = label;
    for (size_t i = 0; i < table->column_count && !s->memory.failed; i++)
        add_column(&b, &top, &table->columns[i]);
    lookup_free(&b.levels);
    if (s->memory.failed) return;

    graphql_member *root = schema_add_member(s, &s->query->members, field, add_connection(s, &top));
    root->data = table;
    root->is_read = true;
    add(s, &root->arguments, "first", named(s, "Int", ""));
    add(s, &root->arguments, "after", named(s, "String", ""));
    add(s, &root->arguments, "last", named(s, "Int", ""));
    add(s, &root->arguments, "before", named(s, "String", ""));
    add(s, &root->arguments, "filter", top.types[FILTER]);
    if (top.types[ORDER]) add(s, &root->arguments, "orderBy", wrap(s, top.types[ORDER], "!]"));
}
