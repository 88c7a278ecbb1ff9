/* change.c: UPDATE, DELETE and MERGE, and what INSERT shares with them. */
#include "query/dialect/translator.h"

/* ---- Values for columns ---- */

str tr_storable(translator *t, const field *target, expr value) {
    dialect_type type = target->column->type;
    if (type.kind == DIALECT_OTHER) return (value.parameter ? tr_settle(t, value) : value).sql;
    if (value.is_null) return STR("NULL");
    if (type.kind == DIALECT_TIMESTAMP && type.name && strstr(type.name, "_NS") &&
        (value.literal.ptr || (!value.type.kind && !value.parameter)))
        return value.sql;
    if (t->is_mysql && type.kind == DIALECT_JSON) type.oid = DIALECT_OID_JSON;
    bool is_plain = !t->is_mysql && dialect_is(type, DIALECT_DECIMAL) && type.precision == MOST_PRECISION &&
                    type.scale == PLAIN_SCALE;
    if (is_plain && value.literal.ptr && tr_scale(value) > PLAIN_SCALE)
        dialect_fail(t, NULL, "Not implemented Error: storing more than %d places is not supported",
                     PLAIN_SCALE);
    return tr_convert(t, value, type, TO_ASSIGN).sql;
}

str tr_assigned(translator *t, const field *target, const node *value) {
    if (!IS(value, DEFAULT)) return tr_storable(t, target, dialect_expression(t, value));
    return target->column->default_sql.ptr ? SQL("($q)", target->column->default_sql) : STR("NULL");
}

/* MySQL's later assignments see the values of its earlier ones. */
static void assign(translator *t, assignments *all, field *target, str value) {
    if (!target) return;
    size_t i = 0;
    while (i < all->targets.count && all->targets.items[i] != target) i++;
    if (i < all->values.count && t->is_mysql) {
        all->values.items[i] = value;
    } else {
        PUSH(all->targets, target);
        PUSH(all->values, value);
    }
    if (t->is_mysql)
        target->value = tr_from_duckdb(t, tr_cast(t, value, target->column->type), target->column->type);
}

static void assign_row(translator *t, assignments *all, const node *assignment, relation *target) {
    const node *source = assignment->child->next, *value = IS(source, ROW) ? source->child : NULL;
    rowset rows = IS(source, SUBQUERY) ? tr_convertible(t, tr_query(t, source)) : (rowset){0};
    size_t i = 0;
    EACH_CHILD (name, assignment->child) {
        field *f = tr_field_named(t, target, name);
        if (!f) return;
        if (value)
            assign(t, all, f, tr_assigned(t, f, value));
        else if (i < rows.fields.count)
            assign(
                t, all, f,
                SQL("($qSELECT $q$q)", rows.with, tr_storable(t, f, rows.fields.items[i].value), rows.rest));
        else
            dialect_fail(t, assignment, "Parser Error: there are more columns than values");
        value = value ? value->next : NULL;
        i++;
    }
}

assignments tr_assignments(translator *t, const node *list, relation *target) {
    assignments all = {0};
    EACH_CHILD (assignment, target ? list : NULL) {
        if (!IS(assignment, ASSIGNMENT)) continue;
        if (IS(assignment->child, LIST)) {
            assign_row(t, &all, assignment, target);
        } else if (IS(assignment->child, COLUMN)) {
            field *f = tr_field_named(t, target, assignment->child);
            if (f) assign(t, &all, f, tr_assigned(t, f, assignment->child->next));
        } else {
            tr_refuse(t, assignment);
        }
    }
    for (size_t i = 0; i < all.values.count && i < all.targets.count; i++) {
        field *f = all.targets.items[i];
        f->value = (expr){0};
        PUSH(all.differences, SQL("$q.$i IS DISTINCT FROM $q", target->alias, f->column->name,
                                  tr_cast(t, all.values.items[i], f->column->type)));
    }
    for (size_t i = 0; target && t->is_mysql && i < target->fields.count; i++) {
        field *f = &target->fields.items[i];
        size_t at = 0;
        while (at < all.targets.count && all.targets.items[at] != f) at++;
        if (!f->column->is_stamped || at < all.targets.count) continue;
        expr now = tr_must_apply(t, list, STR("now"), NULL, 0);
        dialect_type type = f->column->type;
        if (type.scale < 0) type.scale = 0;
        PUSH(all.targets, f);
        PUSH(all.values, SQL("CASE WHEN $q THEN $q ELSE $q END", tr_join(t, all.differences, " OR "),
                             tr_convert(t, now, type, TO_ASSIGN).sql, tr_value(t, f).sql));
    }
    for (size_t i = 0; i < all.values.count && i < all.targets.count; i++)
        PUSH(all.settings, SQL("$i = $q", all.targets.items[i]->column->name, all.values.items[i]));
    return all;
}

/* DuckDB's RETURNING sees the target alone, and not by its alias. */
str tr_returning(translator *t, const node *change, const relation *target, rendering how, rowset *returned) {
    if (!CHILD(change, RETURNING) || !target) return STR("");
    scope inner = {.outer = NULL}, *around = t->scope;
    relation bare = *target;
    bare.alias = STR("");
    bare.fields = (fields){0};
    for (size_t i = 0; i < target->fields.count; i++) {
        field f = target->fields.items[i];
        f.value = (expr){0};
        PUSH(bare.fields, f);
    }
    t->scope = &inner;
    tr_add_relation(t, bare, true);
    returned->fields = tr_targets(t, CHILD(change, RETURNING));
    t->scope = around;
    return SQL(" RETURNING $q", tr_select_list(t, &returned->fields, how));
}

/* ---- UPDATE and DELETE ---- */

static const node *only_table(const node *list) {
    const node *table = NULL;
    EACH_CHILD (c, list) {
        if (c->kind < SMEW_SQL_NODE_TABLE || c->kind > SMEW_SQL_NODE_PIVOT) continue;
        if (table || !IS(c, TABLE)) return NULL;
        table = c;
    }
    return table;
}

static str order_and_limit(translator *t, const node *change) {
    const node *order = CHILD(change, ORDER_BY);
    return SQL("$q$q", order ? SQL(" ORDER BY $q", tr_order_by(t, order, NULL)) : STR(""),
               tr_limit(t, change));
}

static str where_clause(translator *t, str condition) {
    return tr_is(condition, "TRUE") ? STR("") : SQL(" WHERE $q", condition);
}

/* MySQL counts the rows that an UPDATE changed. */
static str unless_unchanged(translator *t, str condition, const assignments *all) {
    if (!t->is_mysql || t->session->counts_found_rows) return condition;
    return SQL("CASE WHEN $q THEN $q END AND $q", condition, tr_join(t, all->differences, " OR "),
               tr_is_volatile(condition) ? STR("TRUE") : condition);
}

static str change_one_table(translator *t, const node *change, const node *table, rendering how,
                            rowset *returned) {
    bool updates = IS(change, UPDATE);
    str table_sql;
    relation *target = tr_add_table(t, table, updates, &table_sql);
    if (!target) return STR("");
    const node *others = updates ? CHILD(change, FROM) : CHILD(change, USING);
    str from = others ? SQL(" $q $q", updates ? STR("FROM") : STR("USING"), tr_sources(t, others)) : STR("");
    str condition = tr_where(t, CHILD(change, WHERE)), start = SQL("DELETE FROM $q", table_sql);
    if (CHILD(change, LIMIT))
        condition = SQL("$q.rowid IN (SELECT rowid FROM $q WHERE $q$q)", target->alias, table_sql, condition,
                        order_and_limit(t, change));
    if (updates) {
        assignments all = tr_assignments(t, CHILD(change, SET), target);
        start = SQL("UPDATE $q SET $q", table_sql, tr_join(t, all.settings, ", "));
        condition = unless_unchanged(t, condition, &all);
    }
    return SQL("$q$q$q$q", start, from, where_clause(t, condition),
               tr_returning(t, change, target, how, returned));
}

/* The fields of a table in a join lack its rules. */
static relation *with_rules(translator *t, const relation *found, const node *at) {
    if (!found || !found->table_sql.len) {
        tr_refuse(t, at);
        return NULL;
    }
    texts names = {0};
    if (found->schema.len) PUSH(names, found->schema);
    PUSH(names, found->table);
    const dialect_source *source = tr_describe_table(t, names, true, at);
    for (size_t i = 0; source && i < source->count && i < found->fields.count; i++)
        found->fields.items[i].column = &source->columns[i];
    return (relation *)found;
}

/* MySQL's UPDATE of a join changes each row once. */
static str update_join(translator *t, const node *update) {
    str from = tr_sources(t, update), condition = tr_where(t, CHILD(update, WHERE));
    const node *set = CHILD(update, SET);
    const field *first = tr_find_field(t, set->child->child);
    EACH_CHILD (assignment, set) {
        const field *f = tr_find_field(t, assignment->child);
        if (!f) tr_column(t, assignment->child);
        if (!f || !first || f->home != first->home)
            dialect_fail(t, assignment,
                         "Not implemented Error: one UPDATE of several tables is not supported");
    }
    relation *target = with_rules(t, first ? first->home : NULL, update);
    if (!target) return STR("");
    assignments all = tr_assignments(t, set, target);
    texts values = {0}, settings = {0};
    for (size_t i = 0; i < all.values.count && i < all.targets.count; i++) {
        PUSH(values, SQL("$q AS c$d", all.values.items[i], (int64_t)i));
        PUSH(settings, SQL("$i = changed.c$d", all.targets.items[i]->column->name, (int64_t)i));
    }
    return SQL("UPDATE $q AS target SET $q FROM (SELECT DISTINCT ON (place) $q.rowid AS place, $q FROM $q "
               "WHERE $q) AS changed WHERE target.rowid = changed.place",
               target->table_sql, tr_join(t, settings, ", "), target->alias, tr_join(t, values, ", "), from,
               unless_unchanged(t, condition, &all));
}

static str delete_join(translator *t, const node *delete) {
    const node *using = CHILD(delete, USING), *named = only_table(using ? CHILD(delete, FROM) : delete);
    if (!named)
        return dialect_fail(t, delete,
                            "Not implemented Error: one DELETE from several tables is not supported")
            .sql;
    str from = tr_sources(t, using ? using : CHILD(delete, FROM));
    texts names = tr_path(t, CHILD(named, PATH));
    for (size_t i = 0; i < t->scope->relations.count && names.count; i++) {
        const relation *r = t->scope->relations.items[i];
        if (r->table_sql.len && tr_same_name(t, r->name, names.items[names.count - 1]))
            return SQL("DELETE FROM $q WHERE rowid IN (SELECT $q.rowid FROM $q WHERE $q)", r->table_sql,
                       r->alias, from, tr_where(t, CHILD(delete, WHERE)));
    }
    return dialect_fail(t, named, "Binder Error: Referenced table to delete from is not in the join").sql;
}

/* ---- MERGE ---- */

static str merge_insert(translator *t, const node *when, relation *target) {
    const node *name = CHILD(when, LIST) ? CHILD(when, LIST)->child : NULL, *values = CHILD(when, VALUES);
    texts names = {0}, cells = {0};
    EACH_CHILD (value, values ? values->child : NULL) {
        const field *f = name ? tr_field_named(t, target, name)
                         : names.count < target->fields.count && !CHILD(when, LIST)
                             ? &target->fields.items[names.count]
                             : NULL;
        if (!f) return dialect_fail(t, value, "Parser Error: there are more values than columns").sql;
        PUSH(names, tr_quoted(t, f->column->name));
        PUSH(cells, tr_assigned(t, f, value));
        name = name ? name->next : NULL;
    }
    return values ? SQL("INSERT ($q) VALUES ($q)", tr_join(t, names, ", "), tr_join(t, cells, ", "))
                  : STR("INSERT DEFAULT VALUES");
}

static str merge(translator *t, const node *n, rendering how, rowset *returned) {
    str table_sql;
    relation *target = tr_add_table(t, CHILD(CHILD(n, INTO), TABLE), true, &table_sql);
    if (!target) return STR("");
    size_t own = t->scope->visible.count;
    str source = tr_sources(t, CHILD(n, USING)), condition = tr_where(t, CHILD(n, ON));
    texts cases = {0};
    EACH_CHILD (when, t->status ? NULL : n) {
        if (!IS(when, MERGE_CASE)) continue;
        field_refs all = t->scope->visible;
        if (smew_sql_node_is(when, "WHEN NOT MATCHED"))
            t->scope->visible = (field_refs){all.items + own, all.count - own};
        str test = tr_where(t, smew_sql_clause(when, "AND")),
            action = smew_sql_clause(when, "THEN DELETE") ? STR("DELETE") : STR("DO NOTHING");
        if (CHILD(when, SET))
            action =
                SQL("UPDATE SET $q", tr_join(t, tr_assignments(t, CHILD(when, SET), target).settings, ", "));
        if (smew_sql_clause(when, "THEN INSERT")) action = merge_insert(t, when, target);
        PUSH(cases, SQL("$q AND $q THEN $q", tr_text(when), test, action));
        t->scope->visible = all;
    }
    return SQL("MERGE INTO $q USING $q ON $q $q$q", table_sql, source, condition, tr_join(t, cases, " "),
               tr_returning(t, n, target, how, returned));
}

str tr_change(translator *t, const node *change, rendering how, rowset *returned) {
    cte *outer = t->ctes;
    scope inner = {.outer = t->scope};
    str with = tr_with(t, CHILD(change, WITH)), sql;
    t->scope = &inner;
    const node *table = only_table(IS(change, UPDATE) ? change : CHILD(change, FROM));
    if (IS(change, MERGE))
        sql = merge(t, change, how, returned);
    else if (IS(change, DELETE) && (CHILD(change, TABLE) || !table || (t->is_mysql && CHILD(change, USING))))
        sql = delete_join(t, change);
    else
        sql = table ? change_one_table(t, change, table, how, returned) : update_join(t, change);
    t->scope = inner.outer;
    t->ctes = outer;
    return SQL("$q$q", with, sql);
}
