/* query.c: SELECT, VALUES, set operations and WITH. */
#include <stdlib.h>

#include "query/dialect/cursor.h"
#include "query/dialect/translator.h"

/* ---- Writing a select list, and reading it back ---- */

static str for_result(translator *t, expr *e) {
    if (t->is_mysql && HAS_TYPE(*e, TIMESTAMPTZ))
        *e = tr_convert(t, *e, (dialect_type){DIALECT_TIMESTAMP, .scale = e->type.scale}, TO_WIDEN);
    if (e->places.ptr) *e = tr_from_exact(t, tr_exact(t, *e), 0);
    if (t->is_mysql) return tr_stored(t, *e);
    if (e->record.ptr) *e = tr_typed(e->record, TYPE(TEXT));
    if (HAS_TYPE(*e, JSON)) return SQL("CAST($q AS JSON)", tr_text_of(t, *e));
    return HAS_TYPE(*e, TEXT) ? tr_exact(t, *e) : tr_stored(t, *e);
}

static str for_table(translator *t, expr e) {
    if (tr_has_any_scale(e.type) || !HAS_TYPE(e, DECIMAL)) return e.sql;
    return tr_cast(t, e.sql, e.type);
}

str tr_select_list(translator *t, fields *list, rendering how) {
    texts parts = {0}, hidden = {0};
    for (size_t i = 0; i < list->count; i++) {
        field *f = &list->items[i];
        str name = f->name.len && !memchr(f->name.ptr, 0, f->name.len) ? f->name : STR("?column?");
        f->value = tr_settle(t, f->value);
        if (how != AS_SOURCE && how != AS_RESULT) f->value.places = (str){0};
        if (how == AS_RESULT || how == AS_TABLE) {
            PUSH(parts,
                 SQL("$q AS $i", how == AS_RESULT ? for_result(t, &f->value) : for_table(t, f->value), name));
            continue;
        }
        PUSH(parts, SQL("$q AS c$d", tr_stored(t, f->value), (int64_t)i + 1));
        if (f->value.places.ptr) PUSH(hidden, SQL(", $q AS p$d", f->value.places, (int64_t)i + 1));
    }
    return list->count ? SQL("$q$q", tr_join(t, parts, ", "), tr_join(t, hidden, "")) : STR("NULL");
}

str tr_render(translator *t, rowset *rows, rendering how) {
    if (rows->whole.ptr && (how == AS_SOURCE || how == AS_VALUES))
        return SQL("$q$q", rows->with, rows->whole);
    texts parts = {0};
    PUSH(parts, tr_select_list(t, &rows->fields, how));
    rows->is_merged &= how == AS_SOURCE;
    for (size_t i = 0; rows->is_merged && i < rows->fields.count; i++)
        if (rows->fields.items[i].value.exact.ptr)
            PUSH(parts, SQL("$q AS e$d", rows->fields.items[i].value.exact, (int64_t)i + 1));
    return SQL("$qSELECT $q$q$q", rows->with, rows->distinct, tr_join(t, parts, ", "), rows->rest);
}

fields tr_open(translator *t, const rowset *rows, str alias) {
    fields opened = {0};
    for (size_t i = 0; i < rows->fields.count; i++) {
        const field *f = &rows->fields.items[i];
        expr value = tr_from_stored(t, SQL("$q.c$d", alias, (int64_t)i + 1), f->value.type);
        if (f->value.places.ptr) value.places = SQL("$q.p$d", alias, (int64_t)i + 1);
        if (rows->is_merged && f->value.exact.ptr) value.exact = SQL("$q.e$d", alias, (int64_t)i + 1);
        PUSH(opened, (field){f->name, value, .table = f->table, .origin = f->origin});
    }
    return opened;
}

/* `sql` has the columns of `shape`, as AS_SOURCE writes them. */
static rowset select_from(translator *t, str sql, const rowset *shape) {
    str alias = tr_made_up(t, STR("q"));
    return (rowset){tr_open(t, shape, alias), .rest = SQL(" FROM ($q) AS $q", sql, alias)};
}

static rowset wrap(translator *t, rowset rows) {
    str sql = tr_render(t, &rows, AS_SOURCE);
    return select_from(t, sql, &rows);
}

rowset tr_convertible(translator *t, rowset rows) {
    rows.whole = (str){0};
    rows.is_merged = false;
    if (!rows.distinct.len) return rows;
    exprs constants = {0};
    for (size_t i = 0; i < rows.fields.count; i++) {
        PUSH(constants, rows.fields.items[i].value);
        if (!rows.fields.items[i].value.type.kind) rows.fields.items[i].value = tr_null();
    }
    rowset wrapped = wrap(t, rows);
    for (size_t i = 0; i < constants.count && i < wrapped.fields.count; i++)
        if (!constants.items[i].type.kind) wrapped.fields.items[i].value = constants.items[i];
    return wrapped;
}

/* DuckDB would take a bare number for a position, and refuse a bare string. */
static str key_of(translator *t, expr e, bool for_order) {
    e = tr_settle(t, e);
    if (for_order && HAS_TYPE(e, TEXT) && e.type.name)
        return SQL("CAST($q AS $q)", e.sql, str_of(e.type.name));
    str key = tr_key(t, e, for_order);
    bool is_constant =
        e.literal.ptr || !memchr(key.ptr, '"', key.len) || key.ptr[strspn(key.ptr, "(")] == '\'';
    return str_equal(key, e.sql) && is_constant && !tr_has_any_scale(e.type) ? tr_cast(t, key, e.type) : key;
}

static bool needs_key(translator *t, expr e) {
    e = tr_settle(t, e);
    return e.places.ptr || (HAS_TYPE(e, TEXT) && e.exact.ptr) ||
           !str_equal(tr_key(t, e, false), tr_stored(t, e));
}

static str distinct_of(translator *t, const fields *list) {
    bool has_keys = false;
    for (size_t i = 0; i < list->count; i++) has_keys |= needs_key(t, list->items[i].value);
    texts keys = {0};
    for (size_t i = 0; has_keys && i < list->count; i++) PUSH(keys, key_of(t, list->items[i].value, false));
    return has_keys ? SQL("DISTINCT ON ($q) ", tr_join(t, keys, ", ")) : STR("DISTINCT ");
}

/* ---- Clauses ---- */

str tr_where(translator *t, const node *where) {
    return where ? tr_truth(t, dialect_expression(t, where->child), where) : STR("TRUE");
}

fields tr_targets(translator *t, const node *targets) {
    fields list = {0};
    EACH_CHILD (target, targets) {
        if (!IS(target, TARGET)) continue;
        const node *typed = target->child, *alias = CHILD(CHILD(target, ALIAS), NAME);
        if (IS(typed, STAR)) {
            tr_star(t, typed, &list);
            continue;
        }
        const field *same = tr_find_field(t, typed);
        field f = {alias ? dialect_name(t, alias) : tr_column_name(t, typed), dialect_expression(t, typed),
                   .typed = typed, .same = same};
        if (same) f.table = same->table;
        if (same) f.origin = same->origin;
        PUSH(list, f);
    }
    return list;
}

static size_t read_position(translator *t, const node *n, size_t count) {
    if (strspn(tr_unquote(t, tr_text(n)).ptr, "0123456789") < n->length) return 0;
    int64_t position = helper_integer(tr_text(n));
    if (position >= 1 && (size_t)position <= count) return (size_t)position;
    dialect_fail(t, n, "Binder Error: Referenced column %.*s is not in the select list", STR_ARG(tr_text(n)));
    return 0;
}

/* The place, from 1, of the output that a number or a bare name means; or 0. */
static size_t find_output(translator *t, const node *n, const fields *outputs) {
    if (!outputs || !outputs->items) return 0;
    if (IS(n, NUMBER)) return read_position(t, n, outputs->count);
    if (!IS(n, COLUMN) || n->child->next) return 0;
    str name = dialect_name(t, n->child);
    size_t found = 0;
    for (size_t i = outputs->count; i > 0; i--) {
        if (!tr_same_name(t, outputs->items[i - 1].name, name)) continue;
        if (found && !str_equal(outputs->items[i - 1].value.sql, outputs->items[found - 1].value.sql))
            dialect_fail(t, n, "Binder Error: the column name \"%.*s\" is ambiguous", STR_ARG(name));
        found = i;
    }
    return found;
}

static str output_key(translator *t, const node *n, const fields *outputs, bool for_order) {
    size_t place = find_output(t, n, outputs);
    expr value =
        place && outputs && outputs->items ? outputs->items[place - 1].value : dialect_expression(t, n);
    if (place && tr_is_volatile(value.sql) && !needs_key(t, value)) return SQL("$d", (int64_t)place);
    if (for_order && outputs && tr_is_computed_exactly(value)) return tr_exact_key(t, value);
    return key_of(t, value, for_order);
}

static str direction_of(translator *t, const node *key) {
    const node *using = smew_sql_clause(key, "USING");
    if (using) tr_refuse(t, using);
    bool descends = smew_sql_clause(key, "DESC");
    bool nulls_first = smew_sql_clause(key, "NULLS FIRST") ||
                       (!smew_sql_clause(key, "NULLS LAST") && descends != t->is_mysql);
    return SQL("$q NULLS $q", descends ? STR("DESC") : STR("ASC"), nulls_first ? STR("FIRST") : STR("LAST"));
}

str tr_order_by(translator *t, const node *order_by, const fields *outputs) {
    texts keys = {0};
    EACH_CHILD (key, order_by) {
        PUSH(keys, SQL("$q $q", output_key(t, key->child, outputs, true), direction_of(t, key)));
    }
    return tr_join(t, keys, ", ");
}

static str count_of_rows(translator *t, const node *n) {
    if (IS(n, NUMBER) && n->length > strlen("9223372036854775807") - 1 && t->is_mysql)
        return STR("NULL"); /* all of them */
    return tr_convert(t, dialect_expression(t, n), TYPE(BIGINT), TO_ASSIGN).sql;
}

str tr_limit(translator *t, const node *query) {
    const node *limit = CHILD(query, LIMIT), *offset = CHILD(query, OFFSET);
    str sql = STR("");
    EACH_CHILD (c, limit) {
        if (IS(c, CLAUSE) && !smew_sql_node_is(c, "ALL") && !tr_mentions(c, "ONLY")) tr_refuse(t, limit);
    }
    if (limit && !smew_sql_clause(limit, "ALL"))
        sql = SQL(" LIMIT $q",
                  !limit->child || IS(limit->child, CLAUSE) ? STR("1") : count_of_rows(t, limit->child));
    return offset ? SQL("$q OFFSET $q", sql, count_of_rows(t, offset->child)) : sql;
}

/* ORDER BY and what follows it. A row is among the first, or ties with one, if its rank is low enough. */
static str order_clauses(translator *t, str order, const node *query, bool must_refuse_ties) {
    const node *limit = CHILD(query, LIMIT), *offset = CHILD(query, OFFSET), *how = CHILD(limit, CLAUSE);
    if (!how || !tr_mentions(how, "TIES") || !CHILD(query, ORDER_BY) || must_refuse_ties ||
        tr_is_volatile(order))
        return SQL("$q$q$q", order.len ? STR(" ORDER BY ") : STR(""), order, tr_limit(t, query));
    str skipped = offset ? count_of_rows(t, offset->child) : STR("0");
    return SQL(" QUALIFY rank() OVER (ORDER BY $q) <= nullif($q, 0) + $q ORDER BY $q OFFSET $q", order,
               how == limit->child ? STR("1") : count_of_rows(t, limit->child), skipped, order, skipped);
}

/* ---- GROUP BY ---- */

typedef struct {
    const node *targets;
    fields outputs; /* with their names and nodes, and no values */
    texts order;    /* that which MariaDB's groups come in */
    bool rolls_up;
} grouping;

static void list_outputs(translator *t, grouping *g) {
    EACH_CHILD (target, g->targets) {
        const node *alias = CHILD(CHILD(target, ALIAS), NAME);
        if (!IS(target, TARGET)) continue;
        if (IS(target->child, STAR))
            tr_star(t, target->child, &g->outputs);
        else
            PUSH(g->outputs, (field){alias ? dialect_name(t, alias) : tr_column_name(t, target->child),
                                     .typed = target->child});
    }
}

/* A row of the group stands for it where the key is not the value. The key is NULL in a total. */
static str add_group(translator *t, grouping *g, const node *key) {
    const node *n = IS(key, SORT_KEY) ? key->child : key;
    field *col = tr_find_field(t, n);
    size_t place = col || !g->outputs.items ? 0 : find_output(t, n, &g->outputs);
    if (place) n = g->outputs.items[place - 1].typed;
    if (place) col = n ? tr_find_field(t, n) : (field *)g->outputs.items[place - 1].same;
    expr value = tr_settle(t, col ? tr_value(t, col) : dialect_expression(t, n));
    group added = {n, col, value, key_of(t, value, false)};
    bool is_keyed = !str_equal(tr_key(t, value, false), value.sql);
    if (!is_keyed) added.value.sql = added.key;
    for (layer l = is_keyed ? LAYER_VALUE : LAYER_EXACT; l < LAYERS; l++)
        if (tr_has_layer(&value, 1, l))
            tr_set_layer(
                &added.value, l,
                SQL("CASE WHEN $q IS NOT NULL THEN first($q) END", added.key, tr_layer(t, value, l)));
    PUSH(t->scope->groups, added);
    if (g->rolls_up) PUSH(g->order, SQL("grouping($q)", added.key));
    if (t->is_mysql)
        PUSH(g->order,
             SQL("$q $q", key_of(t, added.value, true), direction_of(t, IS(key, SORT_KEY) ? key : NULL)));
    return added.key;
}

static str add_groups(translator *t, grouping *g, const node *list) {
    texts keys = {0};
    EACH_CHILD (c, list) {
        if (IS(c, ROW) || IS(c, LIST))
            PUSH(keys, SQL("($q)", add_groups(t, g, c)));
        else if (!IS(c, CLAUSE))
            PUSH(keys, add_group(t, g, c));
        else if (tr_is_listed("ROLLUP,CUBE,GROUPING SETS", tr_text(c)))
            PUSH(keys, SQL("$q ($q)", tr_text(c), add_groups(t, g, c->child)));
        else if (!smew_sql_node_is(c, "WITH ROLLUP"))
            tr_refuse(t, c);
    }
    return tr_join(t, keys, ", ");
}

/* ---- SELECT ---- */

static str clause(translator *t, const char *keyword, str sql) {
    return sql.len ? SQL(" $q $q", str_of(keyword), sql) : sql;
}

/* What a key of ORDER BY or DISTINCT ON stands for. */
static field key_field(translator *t, const node *n, const fields *outputs) {
    size_t place = find_output(t, n, outputs);
    return place && outputs->items ? outputs->items[place - 1]
                                   : (field){.value = dialect_expression(t, n), .typed = n};
}

/* Each translation of an expression numbers its made-up names anew. */
static bool is_same_sql(str a, str b) {
    for (bool has_more = true, other_has_more; has_more;) {
        if (!str_equal(str_take_until(&a, '#', &has_more), str_take_until(&b, '#', &other_has_more)) ||
            has_more != other_has_more)
            return false;
        cursor_digits(&a, a.len);
        cursor_digits(&b, b.len);
    }
    return true;
}

static bool is_among(translator *t, field key, fields list) {
    for (const field *f = list.items; list.count && f < list.items + list.count; f++)
        if (is_same_sql(key.value.sql, f->value.sql) ||
            (key.typed && f->typed && tr_same_tree(t, key.typed, f->typed)))
            return true;
    return false;
}

/* Otherwise the order would depend on which row stands for its like. MariaDB lets that be. */
static void check_distinct_order(translator *t, const node *distinct, const node *order_by,
                                 const fields *outputs) {
    fields keys = distinct->child ? (fields){0} : *outputs, leading = {0};
    EACH_CHILD (key, distinct->child) {
        PUSH(keys, key_field(t, key, outputs));
    }
    EACH_CHILD (key, order_by) {
        field f = key_field(t, key->child, outputs);
        if (is_among(t, f, keys)) {
            PUSH(leading, f);
            continue;
        }
        bool follows_all = distinct->child;
        for (size_t i = 0; i < keys.count && follows_all; i++)
            follows_all = is_among(t, keys.items[i], leading);
        if (!follows_all)
            dialect_fail(t, key, "Binder Error: %s",
                         distinct->child
                             ? "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
                             : "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
        return;
    }
}

static str distinct_clause(translator *t, const node *distinct, const fields *outputs) {
    if (!distinct || smew_sql_node_is(distinct, "ALL")) return STR("");
    if (!distinct->child) return distinct_of(t, outputs);
    texts keys = {0};
    EACH_CHILD (key, distinct->child) {
        PUSH(keys, output_key(t, key, outputs, false));
    }
    return SQL("DISTINCT ON ($q) ", tr_join(t, keys, ", "));
}

/* `query` has its ORDER BY and LIMIT, or is NULL. */
static rowset translate_select(translator *t, const node *select, const node *query) {
    scope inner = {t->scope, .windows = CHILD(select, WINDOWS)};
    t->scope = &inner;
    const node *group_by = CHILD(select, GROUP_BY), *having = CHILD(select, HAVING),
               *order_by = CHILD(query, ORDER_BY);
    grouping g = {CHILD(select, TARGETS), .rolls_up = smew_sql_clause(group_by, "WITH ROLLUP")};
    str from = tr_sources(t, CHILD(select, FROM));
    str where = CHILD(select, WHERE) ? tr_where(t, CHILD(select, WHERE)) : STR("");
    if (group_by) list_outputs(t, &g);
    str groups = add_groups(t, &g, group_by);
    if (g.rolls_up) groups = SQL("ROLLUP ($q)", groups);
    inner.is_grouped = group_by != NULL;
    rowset rows = {.fields = tr_targets(t, g.targets)};
    if (!g.targets) tr_refuse(t, select);

    inner.outputs = t->is_mysql ? &rows.fields : NULL;
    inner.prefers_outputs = true;
    str kept = having ? tr_where(t, having) : STR("");
    inner.prefers_outputs = false;
    str order = order_by ? tr_order_by(t, order_by, &rows.fields) : STR("");
    rows.distinct = distinct_clause(t, CHILD(g.targets, DISTINCT), &rows.fields);
    if (!t->is_mysql && rows.distinct.len)
        check_distinct_order(t, CHILD(g.targets, DISTINCT), order_by, &rows.fields);
    bool is_order_seen = query && (CHILD(query, LIMIT) || query == t->parsed->tree);
    if (!order_by && is_order_seen && !rows.distinct.len) order = tr_join(t, g.order, ", ");
    if (t->is_mysql && having && !group_by && !inner.has_aggregate) { /* it is then a second WHERE */
        where = where.len ? SQL("$q AND $q", where, kept) : kept;
        if (inner.has_window) tr_refuse(t, having);
        kept = STR("");
    }
    if (CHILD(select, QUALIFY)) tr_refuse(t, CHILD(select, QUALIFY));
    rows.is_merged = t->is_mysql && from.len && !group_by && !having && !inner.has_aggregate &&
                     !inner.has_window && !rows.distinct.len && !CHILD(query, LIMIT);
    t->scope = inner.outer;
    rows.rest =
        SQL("$q$q$q$q$q", clause(t, "FROM", from), clause(t, "WHERE", where), clause(t, "GROUP BY", groups),
            clause(t, "HAVING", kept), order_clauses(t, order, query, rows.distinct.len || inner.has_window));
    return rows;
}

/* ---- Rows that are put together ---- */

typedef LIST(rowset) rowsets;

/* Converts each column to one type. Where PostgreSQL would show different scales, the column holds text. */
static void unify_columns(translator *t, rowsets parts, const node *at) {
    expr *values = arena_raw(&t->memory, parts.count, sizeof *values);
    for (size_t i = 0; i < parts.count; i++)
        if (parts.items[i].fields.count != parts.items[0].fields.count)
            dialect_fail(t, at, "Binder Error: each part must have the same number of columns");
    for (size_t col = 0; values && !t->status && parts.count && col < parts.items[0].fields.count; col++) {
        for (size_t i = 0; i < parts.count; i++) values[i] = parts.items[i].fields.items[col].value;
        tr_unify(t, values, parts.count);
        bool varies = tr_has_layer(values, parts.count, LAYER_PLACES);
        for (size_t i = 0; i < parts.count; i++)
            parts.items[i].fields.items[col].value =
                varies ? tr_from_exact(t, tr_exact(t, values[i]), 0) : values[i];
    }
}

static rowset translate_values(translator *t, const node *values) {
    rowsets parts = {0};
    EACH_CHILD (row, values) {
        rowset one = {0};
        EACH_CHILD (value, row) {
            int64_t number = (int64_t)one.fields.count;
            PUSH(one.fields, (field){t->is_mysql ? SQL("column_$d", number) : SQL("column$d", number + 1),
                                     .value = dialect_expression(t, value)});
        }
        PUSH(parts, one);
    }
    if (parts.count < 2) return parts.count ? parts.items[0] : (rowset){0};
    unify_columns(t, parts, values);
    texts rows = {0}, names = {0};
    for (size_t i = 0; i < parts.count; i++) {
        texts cells = {0};
        for (size_t j = 0; j < parts.items[i].fields.count; j++)
            PUSH(cells, tr_stored(t, parts.items[i].fields.items[j].value));
        PUSH(rows, SQL("($q)", tr_join(t, cells, ", ")));
    }
    for (size_t j = 0; j < parts.items[0].fields.count; j++) PUSH(names, SQL("c$d", (int64_t)j + 1));
    str alias = tr_made_up(t, STR("q"));
    return (rowset){
        tr_open(t, parts.items, alias),
        .rest = SQL(" FROM (VALUES $q) AS $q($q)", tr_join(t, rows, ", "), alias, tr_join(t, names, ", "))};
}

static rowset translate_body(translator *t, const node *body, const node *query);

/* INTERSECT and EXCEPT, where rows are the same if their keys are. */
static rowset filter_by_keys(translator *t, const node *operation, rowsets parts) {
    if (tr_mentions(operation, "ALL")) tr_refuse(t, operation);
    rowset rows = wrap(t, parts.items[0]);
    for (size_t i = 1; i < parts.count; i++) {
        rowset other = wrap(t, parts.items[i]);
        texts same = {0};
        for (size_t j = 0; j < rows.fields.count && j < other.fields.count; j++)
            PUSH(same, tr_compare(t, "IS NOT DISTINCT FROM", rows.fields.items[j].value,
                                  other.fields.items[j].value));
        rows.rest = SQL("$q $q $qEXISTS (SELECT 1$q WHERE $q)", rows.rest, i == 1 ? STR("WHERE") : STR("AND"),
                        tr_mentions(operation, "EXCEPT") ? STR("NOT ") : STR(""), other.rest,
                        tr_join(t, same, " AND "));
    }
    rows.distinct = distinct_of(t, &rows.fields);
    return rows;
}

static str join_parts(translator *t, rowsets parts, str operation) {
    texts queries = {0};
    for (size_t i = 0; i < parts.count; i++)
        PUSH(queries, SQL("($q)", tr_render(t, &parts.items[i], AS_VALUES)));
    return tr_join(t, queries, SQL(" $q ", operation).ptr);
}

static rowset translate_set_operation(translator *t, const node *operation) {
    rowsets parts = {0};
    EACH_CHILD (body, operation) {
        PUSH(parts, tr_convertible(t, translate_body(t, body, NULL)));
    }
    unify_columns(t, parts, operation);
    if (t->status || !parts.count) return (rowset){0};
    bool has_keys = false;
    for (size_t i = 0; i < parts.items[0].fields.count; i++) {
        field *f = &parts.items[0].fields.items[i];
        has_keys |= !str_equal(tr_key(t, f->value, false), tr_stored(t, f->value)) &&
                    !smew_sql_node_is(operation, "UNION ALL");
        f->table = f->origin = STR("");
    }
    if (has_keys && !tr_mentions(operation, "UNION")) return filter_by_keys(t, operation, parts);
    str sql = join_parts(t, parts, has_keys ? STR("UNION ALL") : tr_text(operation));
    rowset rows = select_from(t, sql, parts.items);
    if (has_keys)
        rows.distinct = distinct_of(t, &rows.fields);
    else
        rows.whole = sql;
    return rows;
}

/* ---- WITH ---- */

static void name_columns(translator *t, const node *definition, rowset *rows) {
    size_t i = 0;
    EACH_CHILD (name, CHILD(definition, LIST)) {
        if (i < rows->fields.count)
            rows->fields.items[i++].name = dialect_name(t, name);
        else
            dialect_fail(t, name, "Binder Error: the query has fewer columns than names");
    }
}

/* The first part gives the types, with room for what the others may make of them. */
static dialect_type recursive_type(const translator *t, dialect_type first) {
    if (t->is_mysql && dialect_is_between(first, DIALECT_BOOLEAN, DIALECT_BIGINT)) return TYPE(BIGINT);
    if (dialect_is(first, DIALECT_DECIMAL))
        return tr_decimal(MOST_PRECISION, t->is_mysql ? first.scale : DIALECT_ANY_SCALE);
    return dialect_is(first, DIALECT_TEXT) ? (dialect_type){DIALECT_TEXT, .collation = first.collation}
                                           : first;
}

static str translate_recursive(translator *t, const node *definition, const node *operation, cte *c) {
    rowsets parts = {0};
    EACH_CHILD (body, operation) {
        rowset rows = tr_convertible(t, translate_body(t, body, NULL));
        if (parts.count && rows.fields.count != c->rows.fields.count)
            dialect_fail(t, body, "Binder Error: each part must have the same number of columns");
        for (size_t i = 0; i < rows.fields.count && !t->status; i++) {
            expr *value = &rows.fields.items[i].value;
            dialect_type type = parts.count ? c->rows.fields.items[i].value.type
                                            : recursive_type(t, tr_settle(t, *value).type);
            *value = tr_convert(t, *value, type, tr_has_any_scale(type) ? TO_WIDEN : TO_ASSIGN);
            if (!tr_has_any_scale(type) && type.kind != DIALECT_OTHER)
                *value = tr_typed(tr_cast(t, value->sql, type), type);
        }
        if (!parts.count) {
            c->rows = rows;
            name_columns(t, definition, &c->rows);
        }
        t->ctes = c;
        PUSH(parts, rows);
    }
    return join_parts(t, parts, tr_text(operation));
}

static smew_sql_walk_step find_table(const smew_sql_visit *visit, void *name) {
    const node *first = IS(visit->node, TABLE) ? CHILD(visit->node, PATH)->child : NULL;
    if (!first || first->next) return SMEW_SQL_WALK_ON;
    size_t quotes = first->length > 1 && strchr("\"`", *first->text);
    return str_equal_fold((str){first->text + quotes, first->length - 2 * quotes}, *(str *)name)
               ? SMEW_SQL_WALK_STOP
               : SMEW_SQL_WALK_ON;
}

static str translate_cte(translator *t, const node *definition, bool may_recur, cte *c) {
    const node *body = CHILD(definition, SUBQUERY)->child, *operation = CHILD(body, SET_OPERATION);
    if (CHILD(definition, SUBQUERY)->next) tr_refuse(t, CHILD(definition, SUBQUERY)->next);
    if (may_recur && operation && !smew_sql_walk(operation, find_table, &c->name) &&
        !tr_replacement(t, body)) {
        if (body->child != operation || operation->next) tr_refuse(t, body);
        return translate_recursive(t, definition, operation, c);
    }
    str sql;
    if (IS(body, QUERY)) {
        c->rows = tr_query(t, body);
        sql = tr_render(t, &c->rows, AS_SOURCE);
    } else {
        sql = (IS(body, INSERT) ? tr_insert : tr_change)(t, body, AS_SOURCE, &c->rows);
    }
    name_columns(t, definition, &c->rows);
    return sql;
}

str tr_with(translator *t, const node *with) {
    texts parts = {0};
    EACH_CHILD (definition, with) {
        cte *c = arena_alloc(&t->memory, 1, sizeof *c);
        if (!c) return dialect_fail(t, NULL, "out of memory").sql;
        *c = (cte){dialect_name(t, definition->child), .next = t->ctes};
        c->sql_name = tr_made_up(t, c->name);
        str sql = translate_cte(t, definition, tr_mentions(with, "RECURSIVE"), c);
        const node *how = CHILD(definition, CLAUSE);
        PUSH(parts, SQL("$q $q ($q)", c->sql_name,
                        how && tr_mentions(how, "MATERIALIZED") ? tr_text(how) : STR("AS"), sql));
        t->ctes = c;
    }
    return with ? SQL("$q $q ", tr_text(with), tr_join(t, parts, ", ")) : STR("");
}

/* ---- Queries ---- */

static rowset translate_given(translator *t, const node *query, const dialect_replacement *given) {
    str alias = tr_made_up(t, STR("q"));
    const dialect_source *source = given->columns ? NULL : tr_describe(t, given->sql, query);
    size_t count = given->columns ? given->column_count : source ? source->count : 0;
    rowset rows = {0};
    texts names = {0};
    for (size_t i = 0; i < count; i++) {
        dialect_column c = source ? (dialect_column){source->columns[i].name, .type = source->columns[i].type}
                                  : given->columns[i];
        PUSH(names, SQL("c$d", (int64_t)i + 1));
        PUSH(rows.fields,
             (field){c.name, .value = tr_from_duckdb(t, SQL("$q.c$d", alias, (int64_t)i + 1), c.type)});
    }
    rows.rest = SQL(" FROM ($q) AS $q($q)", given->sql, alias, tr_join(t, names, ", "));
    return rows;
}

static rowset translate_table_query(translator *t, const node *body) {
    scope inner = {.outer = t->scope};
    t->scope = &inner;
    rowset rows = {.rest = SQL(" FROM $q", tr_sources(t, body))};
    for (size_t i = 0; i < inner.visible.count; i++)
        PUSH(rows.fields,
             (field){inner.visible.items[i]->name, .value = tr_value(t, inner.visible.items[i])});
    t->scope = inner.outer;
    return rows;
}

static rowset order_and_limit(translator *t, rowset rows, const node *query) {
    if (!CHILD(query, ORDER_BY) && !CHILD(query, LIMIT) && !CHILD(query, OFFSET)) return rows;
    rows = wrap(t, rows);
    scope inner = {.outer = t->scope};
    for (size_t i = 0; i < rows.fields.count; i++) PUSH(inner.visible, &rows.fields.items[i]);
    t->scope = &inner;
    str order = tr_order_by(t, CHILD(query, ORDER_BY), &rows.fields);
    t->scope = inner.outer;
    rows.rest = SQL("$q$q", rows.rest, order_clauses(t, order, query, false));
    return rows;
}

static rowset translate_body(translator *t, const node *body, const node *query) {
    const dialect_replacement *given = tr_replacement(t, body);
    rowset rows = {0};
    if (given)
        rows = translate_given(t, body, given);
    else if (IS(body, SELECT))
        return translate_select(t, body, query);
    else if (IS(body, VALUES))
        rows = translate_values(t, body);
    else if (IS(body, SET_OPERATION))
        rows = translate_set_operation(t, body);
    else if (IS(body, SUBQUERY) || IS(body, QUERY))
        rows = tr_query(t, body);
    else if (IS(body, TABLE_QUERY))
        rows = translate_table_query(t, body);
    else
        tr_refuse(t, body);
    return order_and_limit(t, rows, query);
}

/* FOR UPDATE takes no lock. A transaction that then changes a row which another has changed fails instead. */
rowset tr_query(translator *t, const node *query) {
    const dialect_replacement *given = tr_replacement(t, query);
    if (given) return translate_given(t, query, given);
    if (IS(query, SUBQUERY)) return tr_query(t, query->child);
    if (!IS(query, QUERY)) return translate_body(t, query, NULL);
    cte *outer = t->ctes;
    const node *with = CHILD(query, WITH);
    str definitions = tr_with(t, with);
    rowset rows = translate_body(t, with ? with->next : query->child, query);
    if (with && rows.with.len) rows = wrap(t, rows);
    if (with) rows.with = definitions;
    t->ctes = outer;
    return rows;
}
