/* bind_from.c: the sources of FROM, as relations, as the names that they make visible, and as a plan_source.
 */
#include "shard/plan/planner.h"

enum { LONGEST_ALIAS = 50 };

typedef struct {
    plan_node *node;
    plan_source *source;
    plan_name_entry *names;
} bound_source;

/* `outer` is what any subquery sees, and `lateral` adds the sources before this one. */
typedef struct {
    plan_block *block;
    const plan_scope *outer, *lateral;
} source_scope;

static bound_source bind_source(planner *p, source_scope scope, const sql_node *node);

static plan_name_entry *join_names(plan_name_entry *first, plan_name_entry *second) {
    plan_name_entry **end = &first;
    while (*end) end = &(*end)->next;
    *end = second;
    return first;
}

static plan_condition **add_conjuncts(planner *p, plan_condition **end, plan_node *expr) {
    expr = node_bare(expr);
    if (expr->sql.kind == N_AND) {
        EACH_CHILD (child, expr) end = add_conjuncts(p, end, child);
        return end;
    }
    if (!(*end = plan_new(p, plan_condition))) return end;
    (*end)->expr = expr;
    return &(*end)->next;
}

static plan_condition **end_of_conditions(plan_source *source) {
    plan_condition **end = &source->conditions;
    while (*end) end = &(*end)->next;
    return end;
}

void bind_add_conditions(planner *p, plan_source *source, plan_node *expr) {
    add_conjuncts(p, end_of_conditions(source), expr);
}

static void add_part(plan_source *whole, plan_source *part) {
    plan_source **end = &whole->parts;
    while (*end) end = &(*end)->next;
    bool is_flattened = whole->kind == SOURCE_INNER && part->kind == SOURCE_INNER;
    *end = is_flattened ? part->parts : part;
    if (is_flattened) *end_of_conditions(whole) = part->conditions;
    whole->members |= part->members;
}

/* ---- Relations ---- */

static str unique_alias(planner *p, const plan_relation *relation) {
    str name = relation->name;
    char *folded = arena_raw(p->memory, name.len + 1, 1);
    if (!folded) return name;
    for (size_t i = 0; i < name.len; i++) folded[i] = ascii_lower(name.ptr[i]);
    str key = {folded, name.len};
    bool is_fit = name.len && name.len <= LONGEST_ALIAS && !str_starts_with(key, STR("smew_"));
    if (!is_fit || lookup_get(&p->names, &p->aliases, key))
        return plan_printf(p, "smew_%u", relation->serial);
    if (!lookup_add(&p->names, &p->aliases, key, folded)) p->memory->failed = true;
    return name;
}

static const plan_cte *find_cte(const planner *p, const plan_scope *scope, str name) {
    for (; scope; scope = scope->outer)
        for (const plan_cte *cte = scope->ctes; cte; cte = cte->next)
            if (p->only_routes ? str_equal(cte->name, name) : bind_same_name(p, NULL, cte->name, name))
                return cte;
    return NULL;
}

static plan_node *bind_derived(planner *p, const plan_scope *scope, const sql_node *query,
                               const sql_node *names, plan_relation *relation) {
    if (!(relation->derived = bind_query(p, scope, query, names, NULL))) return NULL;
    relation->columns = relation->derived->query->columns;
    return node_of(p, N_DERIVED_TABLE, "", node_of(p, N_SUBQUERY, "", relation->derived, NULL), NULL);
}

static void describe_own_table(planner *p, const sql_node *path, plan_relation *relation) {
    const plan_request *request = p->request;
    const str *names;
    size_t count;
    if (!request->list_columns || p->status) return;
    p->status = request->list_columns(request->context, write_node(p, path), &names, &count, &p->error);
    plan_column *columns = p->status ? NULL : arena_alloc(p->memory, count, sizeof *columns);
    if (!columns) return;
    for (size_t i = 0; i < count; i++) columns[i] = (plan_column){.name = names[i], .spelling = names[i]};
    relation->columns = (plan_columns){.items = columns, count, false};
}

/* The alias is left out, since the relation has its own. */
static plan_node *bind_parts(planner *p, const plan_scope *scope, const sql_node *node) {
    node_list copy = {.parent = node_copy(p, node)};
    for (const sql_node *part = node->child; part; part = part->next)
        if (part->kind != N_ALIAS) node_add(&copy, bind_node(p, scope, part));
    return copy.parent;
}

static plan_node *bind_table(planner *p, const plan_scope *scope, const sql_node *node,
                             const sql_node *renames, plan_relation *relation) {
    const sql_node *last = node->child->child;
    while (last->next) last = last->next;
    str name = plan_name(p, last);
    if (!relation->name.ptr) relation->name = name;
    /* What a change writes to is a table, whatever a CTE is called. */
    bool is_written = relation->block->node->sql.kind != N_SELECT && relation->bit == 1;
    const plan_cte *cte = last == node->child->child && !is_written ? find_cte(p, scope, name) : NULL;
    if (cte && cte->is_inlined && !renames)
        return bind_derived(p, cte->scope, sql_find(cte->definition, N_SUBQUERY)->child,
                            sql_find(cte->definition, N_LIST), relation);
    if ((relation->cte = cte))
        relation->columns = cte->columns;
    else if (!tables_find(p, node->child, relation))
        describe_own_table(p, node->child, relation);
    if (renames) {
        plan_refuse(p, renames, "a list of names after a table's alias");
        relation->columns = (plan_columns){.is_open = true};
    }
    return bind_parts(p, scope, node);
}

static plan_node *bind_function(planner *p, const plan_scope *scope, const sql_node *node,
                                const sql_node *renames, plan_relation *relation) {
    plan_node *copy = bind_parts(p, scope, node);
    if (p->memory->failed) return NULL;
    if (!relation->name.ptr) relation->name = arena_copy(p->memory, node_function_name(node_first(copy)));
    size_t count = 0;
    for (const sql_node *name = renames ? renames->child : NULL; name; name = name->next) count++;
    /* In PostgreSQL a function of single values gives its alias to its column. */
    bool is_single = !renames && p->dialect == SMEW_SQL_POSTGRESQL && !node_next(node_first(copy)) &&
                     plan_name_in(node_function_name(node_first(copy)), " generate_series ");
    plan_column *columns = arena_alloc(p->memory, count + is_single, sizeof *columns);
    if (!columns) return NULL;
    if (is_single) columns->name = columns->spelling = relation->name;
    count = 0;
    for (const sql_node *name = renames ? renames->child : NULL; name; name = name->next, count++) {
        if (name->kind != N_NAME) columns[count].declared = write_node(p, name->child->next);
        columns[count].name = columns[count].spelling =
            plan_name(p, name->kind == N_NAME ? name : name->child);
    }
    relation->columns =
        (plan_columns){.items = columns, count + is_single, !renames && !is_single, renames || is_single};
    return copy;
}

static plan_node *bind_relation_node(planner *p, source_scope scope, const sql_node *node,
                                     plan_relation *relation) {
    const sql_node *alias = sql_find(node, N_ALIAS), *name = sql_find(alias, N_NAME),
                   *renames = sql_find(alias, N_LIST);
    if (name) relation->name = plan_name(p, name);
    if (node->kind == N_TABLE) return bind_table(p, scope.outer, node, renames, relation);
    if (node->kind == N_TABLE_FUNCTION) return bind_function(p, scope.lateral, node, renames, relation);
    if (node->kind != N_DERIVED_TABLE || node->child->kind != N_SUBQUERY || sql_find(node, N_SAMPLE)) {
        plan_refuse(p, node, "this kind of source");
        return bind_parts(p, scope.lateral, node);
    }
    plan_node *copy =
        bind_derived(p, node->length ? scope.lateral : scope.outer, node->child->child, renames, relation);
    if (copy) copy->sql.text = node->text, copy->sql.length = node->length;
    return copy;
}

static bound_source bind_relation(planner *p, source_scope scope, const sql_node *node) {
    plan_block *block = scope.block;
    plan_relation *relation = plan_new(p, plan_relation);
    plan_source *source = plan_new(p, plan_source);
    if (p->memory->failed) return (bound_source){0};
    *relation =
        (plan_relation){.block = block, .serial = p->serial++, .origin = node, .columns.is_open = true};
    if (block->relation_count < PLAN_MAX_RELATIONS)
        relation->bit = (plan_members)1 << block->relation_count++;
    else
        plan_refuse(p, node, "a join of more than 64 tables");
    *p->last_relation = relation;
    p->last_relation = &relation->next_in_statement;

    plan_node *copy = bind_relation_node(p, scope, node, relation);
    plan_name_entry *names = arena_alloc(p->memory, relation->columns.count, sizeof *names);
    if (p->memory->failed) return (bound_source){0};
    if (!relation->name.ptr) relation->name = STR("");
    for (const plan_relation *other = block->relations; other && relation->name.len; other = other->next)
        if (p->dialect == SMEW_SQL_DUCKDB ? str_equal_fold(other->name, relation->name)
                                          : str_equal(other->name, relation->name))
            plan_fail(p, node, "Binder Error: Ambiguous reference to table \"%s\", which is named twice",
                      relation->name.ptr);
    relation->alias = p->only_routes ? relation->name : unique_alias(p, relation);
    relation->next = block->relations;
    block->relations = copy->relation = relation;
    for (size_t i = 0; i < relation->columns.count; i++)
        names[i] = (plan_name_entry){.relation = relation,
                                     &relation->columns.items[i],
                                     NULL,
                                     i + 1 < relation->columns.count ? &names[i + 1] : NULL};
    *source = (plan_source){.kind = SOURCE_RELATION, .node = copy, .members = relation->bit};
    return (bound_source){copy, source, relation->columns.count ? names : NULL};
}

/* ---- Joins ---- */

static plan_name_entry **find_entry(const planner *p, plan_name_entry **link, str name) {
    while (*link && !bind_same_name(p, (*link)->relation, (*link)->column->name, name)) link = &(*link)->next;
    return link;
}

/* The columns that USING or NATURAL joins on. They are taken from both sides, and come first in a star. */
typedef struct {
    plan_name_entry **kept, **other, *common, **end;
    node_list condition;
    bool is_full;
} shared_names;

static void share_name(planner *p, shared_names *s, const sql_node *at, str name) {
    plan_name_entry **kept_link = find_entry(p, s->kept, name), **other_link = find_entry(p, s->other, name);
    plan_name_entry *kept = *kept_link, *other = *other_link;
    if (!kept || !other)
        return plan_fail(p, at, "Binder Error: Referenced column \"%s\" is not on both sides of the join",
                         name.ptr);
    if (*find_entry(p, &kept->next, name) || *find_entry(p, &other->next, name))
        plan_fail(p, at, "Binder Error: Ambiguous reference to column name \"%s\"", name.ptr);
    node_add(&s->condition, node_of(p, N_BINARY, "=", bind_name(p, kept), bind_name(p, other)));
    *kept_link = kept->next;
    *other_link = other->next;
    kept->next = NULL;
    *s->end = kept;
    s->end = &kept->next;
    while (kept->fallback) kept = (plan_name_entry *)kept->fallback;
    if (s->is_full) kept->fallback = other;
}

static bool lists_name(planner *p, const sql_node *list, const plan_name_entry *entry) {
    for (const sql_node *name = list->child; name; name = name->next)
        if (bind_same_name(p, entry->relation, entry->column->name, plan_name(p, name))) return true;
    return false;
}

/* Gives the condition that stands for USING or NATURAL, and leaves all visible names in left->names. */
static plan_node *share_names(planner *p, const sql_node *join, bound_source *left, bound_source *right,
                              bool is_right, bool is_full) {
    const sql_node *using = sql_find(join, N_USING), *list = sql_find(using, N_LIST);
    if (sql_find(using, N_ALIAS)) plan_refuse(p, using, "an alias for USING");
    bool is_mysql = p->dialect == SMEW_SQL_MYSQL;
    shared_names s = {.kept = is_right ? &right->names : &left->names,
                      is_right ? &left->names : &right->names,
                      NULL,
                      &s.common,
                      {.parent = node_new(p, N_AND, "AND")},
                      is_full};
    plan_name_entry **leading = is_mysql ? s.kept : &left->names,
                    **trailing = is_mysql ? s.other : &right->names;
    for (plan_name_entry *entry = *leading, *next; entry && (!list || is_mysql); entry = next) {
        next = entry->next;
        if (list ? lists_name(p, list, entry) : *find_entry(p, trailing, entry->column->name) != NULL)
            share_name(p, &s, join, entry->column->name);
        if (p->status) break;
    }
    for (const sql_node *name = list ? list->child : NULL; name; name = name->next)
        if (!is_mysql || !*find_entry(p, &s.common, plan_name(p, name)))
            share_name(p, &s, name, plan_name(p, name));
    for (const plan_relation *r = left->source->members ? p->relations : NULL; r && !list;
         r = r->next_in_statement)
        if (r->columns.is_open && r->bit & (left->source->members | right->source->members))
            plan_refuse(p, join, "a NATURAL JOIN with a function");
    left->names = join_names(s.common, join_names(*leading, *trailing));
    return s.condition.last ? s.condition.parent : node_new(p, N_BOOLEAN, "TRUE");
}

static bound_source bind_join(planner *p, source_scope scope, const sql_node *node) {
    bound_source left = bind_source(p, scope, node->child);
    plan_scope before = {.outer = scope.lateral, .block = scope.block, .names = left.names};
    bound_source right = bind_source(p, (source_scope){scope.block, scope.outer, &before}, node->child->next);
    plan_source *source = plan_new(p, plan_source);
    if (p->memory->failed) return (bound_source){0};

    str text = sql_node_text(node);
    bool is_natural = str_starts_with(text, STR("NATURAL "));
    if (is_natural) text = str_skip(text, sizeof "NATURAL");
    bool is_right = str_equal(text, STR("RIGHT JOIN")), is_full = str_equal(text, STR("FULL JOIN")),
         is_left = str_equal(text, STR("LEFT JOIN"));
    bool is_inner = plan_name_in(text, " join cross join straight_join ");
    if (!is_inner && !is_left && !is_right && !is_full) plan_refuse(p, node, "this kind of join");

    plan_node *condition = NULL;
    const sql_node *on = sql_find(node, N_ON);
    if (is_natural || sql_find(node, N_USING))
        condition = share_names(p, node, &left, &right, is_right, is_full);
    else
        left.names = join_names(left.names, right.names);
    if (on)
        condition = bind_node(
            p, &(plan_scope){.outer = scope.outer, .block = scope.block, .names = left.names}, on->child);

    node_list copy = {.parent = node_copy(p, node)};
    node_add(&copy, left.node);
    node_add(&copy, right.node);
    if (condition) node_add(&copy, node_of(p, N_ON, "", condition, NULL));
    if (p->memory->failed) return (bound_source){0};
    copy.parent->sql.text = text.ptr, copy.parent->sql.length = (uint32_t)text.len;

    *source = (plan_source){.kind = is_inner              ? SOURCE_INNER
                                    : is_left || is_right ? SOURCE_LEFT
                                                          : SOURCE_FULL,
                            copy.parent};
    plan_members nullable =
        is_inner ? 0 : (is_right ? 0 : right.source->members) | (is_left ? 0 : left.source->members);
    for (plan_relation *r = scope.block->relations; r; r = r->next)
        r->is_nullable |= (r->bit & nullable) != 0;
    add_part(source, is_right ? right.source : left.source);
    add_part(source, is_right ? left.source : right.source);
    if (condition) bind_add_conditions(p, source, condition);
    return (bound_source){copy.parent, source, left.names};
}

static bound_source bind_nested(planner *p, source_scope scope, const sql_node *node) {
    if (node->child->next) plan_refuse(p, node, "an alias for a join");
    bound_source whole = {.source = plan_new(p, plan_source)};
    node_list list = {.parent = node_copy(p, node->child)};
    for (const sql_node *item = node->child->child; item; item = item->next) {
        bound_source part = bind_source(p, scope, item);
        if (p->memory->failed) return (bound_source){0};
        node_add(&list, part.node);
        whole.names = join_names(whole.names, part.names);
        whole.source->kind = SOURCE_INNER;
        if (node->child->child->next)
            add_part(whole.source, part.source);
        else
            whole.source = part.source;
    }
    whole.node = node_of(p, N_NESTED_JOIN, "", list.parent, NULL);
    return whole;
}

static bound_source bind_source(planner *p, source_scope scope, const sql_node *node) {
    bound_source bound = node->kind == N_JOIN          ? bind_join(p, scope, node)
                         : node->kind == N_NESTED_JOIN ? bind_nested(p, scope, node)
                         : node->kind == N_PIVOT       ? bind_source(p, scope, node->child)
                         : node->kind == N_ODBC        ? bind_source(p, scope, node->child->next)
                                                       : bind_relation(p, scope, node);
    if (node->kind == N_PIVOT) plan_refuse(p, node, "PIVOT");
    if (bound.node) bound.node->sql.after_comma = node->after_comma;
    return bound;
}

plan_node *bind_from_item(planner *p, plan_scope *scope, const sql_node *source) {
    bound_source bound = bind_source(p, (source_scope){scope->block, scope->outer, scope}, source);
    if (p->memory->failed) return NULL;
    add_part(scope->block->source, bound.source);
    scope->names = join_names(scope->names, bound.names);
    return bound.node;
}
