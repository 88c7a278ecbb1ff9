/* insert.c: INSERT, with auto-increment and each dialect's ways to meet a row that is already there. */
#include "query/dialect/translator.h"

typedef struct {
    texts cells;
    bool generates; /* its auto-increment value is the sequence's */
} insert_row;

typedef struct {
    const node *node, *conflict;
    relation *target;
    str with, table_sql;
    field_refs columns;
    LIST(insert_row) rows; /* or else `query` */
    str query;
    fields selected;      /* as that query gave them */
    const field *counter; /* MySQL's auto-increment column */
    str sequence;
} insertion;

static const node *query_part(const node *query, smew_sql_node_kind kind) {
    return query && query->child->kind == kind && !query->child->next ? query->child : NULL;
}

/* The schema ingest has no tables: each value is a document. */
static str insert_documents(translator *t, const node *insert, texts names) {
    const node *query = CHILD(insert, QUERY);
    if (!query || CHILD(insert, ON_CONFLICT) || CHILD(insert, RETURNING)) return tr_refuse(t, insert).sql;
    rowset rows = tr_query(t, query);
    return SQL("INSERT INTO $q $q", tr_path_sql(t, names), tr_render(t, &rows, AS_VALUES));
}

/* ---- The rows ---- */

static void find_counter(translator *t, insertion *in) {
    for (size_t i = 0; t->is_mysql && i < in->target->fields.count; i++) {
        str sequence = tr_sequence_of(t, in->target->fields.items[i].column);
        if (!sequence.ptr) continue;
        in->counter = &in->target->fields.items[i];
        in->sequence = sequence;
    }
}

static void list_columns(translator *t, insertion *in, size_t width) {
    const node *list = CHILD(in->node, LIST), *set = CHILD(in->node, SET);
    EACH_CHILD (c, set ? set : list) {
        field *f = tr_field_named(t, in->target, set ? c->child : c);
        if (f) PUSH(in->columns, f);
    }
    for (size_t i = 0; !set && !(list && list->child) && i < in->target->fields.count && width &&
                       (t->is_mysql || i < width);
         i++)
        PUSH(in->columns, &in->target->fields.items[i]);
}

static void check_width(translator *t, const insertion *in, size_t width, const node *at) {
    if (width != in->columns.count)
        dialect_fail(t, at, "Binder Error: the statement has %zu columns, but %zu values were supplied",
                     in->columns.count, width);
}

/* MySQL takes NULL and 0 for "the next". Where the rows are merged, that is still NULL here. */
static str counter_cell(translator *t, const insertion *in, expr value, bool merges, bool *generates) {
    bool keeps_zero = t->session->keeps_zero_ids;
    *generates = value.is_null || (value.literal.ptr && tr_is(value.literal, "0") && !keeps_zero);
    if (*generates) return merges ? STR("NULL") : STR("DEFAULT");
    str sql = tr_storable(t, in->counter, value);
    t->needs_values |= t->parsed->parameter_count > 0;
    if (value.literal.ptr) return sql;
    if (!keeps_zero) sql = SQL("nullif($q, 0)", sql);
    return merges ? sql : SQL("coalesce($q, $q)", sql, in->counter->column->default_sql);
}

static void add_row(translator *t, insertion *in, const node *list, bool merges) {
    insert_row row = {.generates = true};
    size_t i = 0;
    EACH_CHILD (c, list) {
        const node *value = IS(c, ASSIGNMENT) ? c->child->next : c;
        const field *f = i < in->columns.count ? in->columns.items[i] : NULL;
        i++;
        if (f && f->column->is_generated && !IS(value, DEFAULT))
            dialect_fail(t, value, "Binder Error: a generated column takes no value");
        if (!f || f->column->is_generated) continue;
        if (f == in->counter)
            PUSH(row.cells, counter_cell(t, in, IS(value, DEFAULT) ? tr_null() : dialect_expression(t, value),
                                         merges, &row.generates));
        else
            PUSH(row.cells, IS(value, DEFAULT) && !merges ? STR("DEFAULT") : tr_assigned(t, f, value));
    }
    check_width(t, in, i, list);
    PUSH(in->rows, row);
}

static void read_rows(translator *t, insertion *in, bool merges) {
    const node *query = CHILD(in->node, QUERY),
               *values = tr_replacement(t, query) ? NULL : query_part(query, SMEW_SQL_NODE_VALUES);
    if (query && !values) {
        rowset rows = tr_convertible(t, tr_query(t, query));
        list_columns(t, in, rows.fields.count);
        check_width(t, in, rows.fields.count, query);
        for (size_t i = 0; i < rows.fields.count && i < in->columns.count; i++) {
            PUSH(in->selected, rows.fields.items[i]);
            expr *value = &rows.fields.items[i].value;
            bool ignored;
            str sql = in->columns.items[i] == in->counter ? counter_cell(t, in, *value, merges, &ignored)
                                                          : tr_storable(t, in->columns.items[i], *value);
            *value = tr_typed(tr_is(sql, "DEFAULT") ? in->counter->column->default_sql : sql, TYPE(OTHER));
        }
        in->query = tr_render(t, &rows, AS_VALUES);
        return;
    }
    size_t width = 0, kept = 0;
    EACH_CHILD (value, values ? values->child : NULL) {
        width++;
    }
    list_columns(t, in, width);
    EACH_CHILD (row, values) {
        add_row(t, in, row, merges);
    }
    if (!values) add_row(t, in, CHILD(in->node, SET), merges);
    for (size_t i = 0; i < in->columns.count; i++)
        if (!in->columns.items[i]->column->is_generated) in->columns.items[kept++] = in->columns.items[i];
    in->columns.count = kept;
}

static str names_of(translator *t, field_refs columns) {
    texts names = {0};
    for (size_t i = 0; i < columns.count; i++) PUSH(names, tr_quoted(t, columns.items[i]->column->name));
    return tr_join(t, names, ", ");
}

static str rows_sql(translator *t, const insertion *in, size_t from, size_t to) {
    if (in->query.ptr) return in->query;
    texts rows = {0};
    for (size_t i = from; i < to; i++) PUSH(rows, SQL("($q)", tr_join(t, in->rows.items[i].cells, ", ")));
    return SQL("VALUES $q", tr_join(t, rows, ", "));
}

static str insert_sql(translator *t, const insertion *in, str rows) {
    if (in->columns.count)
        return SQL("$qINSERT INTO $q ($q) $q", in->with, in->table_sql, names_of(t, in->columns), rows);
    if (in->rows.count > 1) tr_refuse(t, in->node);
    return SQL("$qINSERT INTO $q DEFAULT VALUES", in->with, in->table_sql);
}

static size_t place_of(const insertion *in, const field *f) {
    size_t i = 0;
    while (i < in->columns.count && in->columns.items[i] != f) i++;
    return i;
}

/* The row that was to be inserted, under this name. */
static relation *add_proposed(translator *t, const insertion *in, str name, str alias, bool is_visible) {
    relation r = {.name = name, .alias = alias};
    for (size_t i = 0; i < in->target->fields.count; i++)
        PUSH(r.fields,
             (field){in->target->fields.items[i].name, .column = in->target->fields.items[i].column});
    return tr_add_relation(t, r, is_visible);
}

/* MySQL's INSERT ... SELECT x.n FROM x may use x.n to update a row. It is the proposed value, if storing it
 * loses nothing. */
static void add_selected(translator *t, const insertion *in) {
    for (size_t i = 0; i < in->selected.count && i < in->columns.count; i++) {
        const field *origin = in->selected.items[i].same;
        const source_column *stored = in->columns.items[i]->column;
        dialect_type from = in->selected.items[i].value.type, to = stored->type;
        bool is_kept = (from.kind == to.kind && from.scale == to.scale) ||
                       (from.kind < to.kind && to.kind <= DIALECT_DECIMAL);
        if (!origin || !origin->home || !is_kept || tr_same_name(t, origin->home->name, in->target->name))
            continue;
        relation r = {.name = origin->home->name, .alias = STR("proposed")};
        PUSH(r.fields, (field){origin->name, .column = stored});
        bool is_targets = false;
        for (size_t j = 0; j < in->target->fields.count; j++)
            is_targets |= tr_same_name(t, in->target->fields.items[j].name, origin->name);
        tr_add_relation(t, r, !is_targets);
    }
}

/* ---- PostgreSQL ---- */

/* DuckDB would silently keep one of two rows that update the same. */
static str refuse_repeats(translator *t, const insertion *in, field_refs key) {
    texts keys = {0}, names = {0};
    for (size_t i = 0; i < in->columns.count; i++) PUSH(names, SQL("c$d", (int64_t)i));
    for (size_t i = 0; i < key.count && place_of(in, key.items[i]) < in->columns.count; i++)
        PUSH(keys, SQL("c$d", (int64_t)place_of(in, key.items[i])));
    str rows = rows_sql(t, in, 0, in->rows.count);
    if (in->rows.count == 1 || keys.count < key.count || !keys.count) return rows;
    return SQL("SELECT $q FROM (SELECT *, row_number() OVER () AS place FROM ($q) AS given($q)) QUALIFY CASE "
               "WHEN $q IS NULL OR count(*) OVER (PARTITION BY $q) = 1 THEN TRUE"
               " ELSE $q::BOOLEAN END ORDER BY place",
               tr_join(t, names, ", "), rows, tr_join(t, names, ", "), tr_join(t, keys, " IS NULL OR "),
               tr_join(t, keys, ", "),
               FILL("#fail($1)", STR("'ON CONFLICT DO UPDATE command cannot affect row a second time'")));
}

/* DuckDB's names for constraints are not PostgreSQL's, but a primary key's ends alike. */
static field_refs conflict_key(translator *t, const insertion *in) {
    const node *named = smew_sql_clause(in->conflict, "ON CONSTRAINT");
    field_refs key = {0};
    if (named && !tr_mentions(named->child, "_pkey")) tr_refuse(t, named);
    for (size_t i = 0; named && i < in->target->fields.count; i++)
        if (in->target->fields.items[i].column->keys & 1) PUSH(key, &in->target->fields.items[i]);
    EACH_CHILD (item, CHILD(in->conflict, LIST)) {
        field *f =
            IS(item->child, COLUMN) && !item->child->next ? tr_field_named(t, in->target, item->child) : NULL;
        if (f) PUSH(key, f);
        if (!f) tr_refuse(t, item);
    }
    return key;
}

static str insert_on_conflict(translator *t, insertion *in) {
    const node *set = CHILD(in->conflict, SET);
    field_refs key = conflict_key(t, in);
    str target = key.count ? SQL("($q) ", names_of(t, key)) : STR("");
    if (!set)
        return SQL("$q ON CONFLICT $qDO NOTHING", insert_sql(t, in, rows_sql(t, in, 0, in->rows.count)),
                   target);
    add_proposed(t, in, STR("excluded"), STR("excluded"), false);
    str settings = tr_join(t, tr_assignments(t, set, in->target).settings, ", ");
    return SQL("$q ON CONFLICT $qDO UPDATE SET $q$q", insert_sql(t, in, refuse_repeats(t, in, key)), target,
               settings, set->next ? SQL(" WHERE $q", tr_where(t, set->next)) : STR(""));
}

/* ---- MySQL ---- */

/* Each run of rows that is numbered in one way is a step, so that the sequence passes given values in
 * between. */
static void insert_counted(translator *t, const insertion *in) {
    bool is_given = place_of(in, in->counter) < in->columns.count;
    size_t to = 0;
    do {
        size_t from = to;
        bool generates = in->rows.count ? in->rows.items[from].generates : !is_given;
        while (to < in->rows.count && in->rows.items[to].generates == generates) to++;
        PUSH(t->steps,
             (dialect_step){STEP_RETURNING,
                            SQL("$q RETURNING 1, $i", insert_sql(t, in, rows_sql(t, in, from, to)),
                                in->counter->column->name),
                            .sequence = generates ? (str){0} : in->sequence, .generates = generates});
    } while (to < in->rows.count);
}

typedef struct {
    str source;  /* every column of each row, and its `round` */
    texts tests; /* for each unique key: whether the target's row has the proposed one's */
    texts stored, values;
} merging;

/* Rows that share a key must meet each other as they would one by one, so each is in a later round than the
 * last. */
static merging plan_merge(translator *t, const insertion *in) {
    merging m = {0};
    texts cells = {0}, names = {0}, ranks = {0};
    const fields *all = &in->target->fields;
    for (size_t i = 0; i < in->columns.count; i++) PUSH(names, SQL("c$d", (int64_t)i));
    for (const field *f = all->items; f < all->items + all->count; f++) {
        const source_column *c = f->column;
        if (c->is_generated) continue;
        size_t place = place_of(in, f);
        str cell = place < names.count                      ? names.items[place]
                   : c->default_sql.ptr && f != in->counter ? c->default_sql
                                                            : STR("NULL");
        PUSH(cells, SQL("$q AS $i", tr_cast(t, cell, c->type), c->name));
        PUSH(m.stored, tr_quoted(t, c->name));
        PUSH(m.values, f == in->counter ? SQL("coalesce(proposed.$i, $q)", c->name, c->default_sql)
                                        : SQL("proposed.$i", c->name));
    }
    for (uint64_t key = 1; key; key <<= 1) {
        texts parts = {0}, same = {0};
        for (const field *f = all->items; f < all->items + all->count; f++) {
            if (!(f->column->keys & key)) continue;
            PUSH(parts, tr_quoted(t, f->column->name));
            PUSH(same, SQL("$q.$i = proposed.$i", in->target->alias, f->column->name, f->column->name));
        }
        if (!parts.count || (in->counter && in->counter->column->keys & key &&
                             place_of(in, in->counter) == in->columns.count))
            continue;
        PUSH(m.tests, tr_join(t, same, " AND "));
        PUSH(ranks, SQL("CASE WHEN $q IS NULL THEN 1 ELSE row_number() OVER (PARTITION BY $q ORDER BY "
                        "\"#place\") END",
                        tr_join(t, parts, " IS NULL OR "), tr_join(t, parts, ", ")));
    }
    if (!ranks.count) return m;
    m.source = SQL("SELECT $q, row_number() OVER () AS \"#place\" FROM ($q) AS given($q)",
                   tr_join(t, cells, ", "), rows_sql(t, in, 0, in->rows.count), tr_join(t, names, ", "));
    m.source = SQL("SELECT *, greatest($q) AS \"#rank\" FROM ($q)", tr_join(t, ranks, ", "), m.source);
    m.source = SQL("SELECT *, $q AS \"#round\" FROM ($q)",
                   ranks.count == 1 ? STR("\"#rank\"")
                                    : STR("CASE WHEN max(\"#rank\") OVER () > 1 THEN \"#place\" ELSE 1 END"),
                   m.source);
    return m;
}

static void add_round_step(translator *t, const insertion *in, const merging *m, dialect_step step,
                           str after) {
    step.sql = SQL("$q USING (SELECT * FROM ($q) WHERE \"#round\" = ", step.sql, m->source);
    step.after_round = SQL(" ORDER BY \"#place\") AS proposed $q", after);
    if (in->rows.count == 1) {
        step.sql = SQL("$q1$q", step.sql, step.after_round);
        step.after_round = (str){0};
    } else if (!t->steps.count) {
        bool may_differ = in->query.ptr && (tr_is_volatile(in->query) ||
                                            memmem(in->query.ptr, in->query.len, in->target->table_sql.ptr,
                                                   in->target->table_sql.len));
        step.rounds = SQL("SELECT $q FROM ($q)",
                          may_differ ? FILL("CASE WHEN max($1) > 1 THEN #fail('repeated keys from this "
                                            "query: that is not supported')::BIGINT ELSE 1 END",
                                            STR("\"#round\""))
                                     : STR("max(\"#round\")"),
                          m->source);
    }
    PUSH(t->steps, step);
}

/* Of several rows that have one of its keys, the first key's is updated. */
static str first_match(translator *t, const insertion *in, texts tests) {
    texts parts = {0};
    for (size_t i = 0; i < tests.count; i++) {
        str earlier = i ? SQL(" AND NOT EXISTS (SELECT 1 FROM $q WHERE $q)", in->table_sql,
                              tr_join(t, (texts){tests.items, i}, " OR "))
                        : STR("");
        PUSH(parts, SQL("(SELECT rowid FROM $q WHERE $q$q)", in->table_sql, tests.items[i], earlier));
    }
    return SQL("coalesce($q)", tr_join(t, parts, ", "));
}

static bool merge_rows(translator *t, insertion *in) {
    merging m = plan_merge(t, in);
    if (!m.tests.count) return false;
    str any = tr_join(t, m.tests, " OR "), update = STR("");
    if (smew_sql_node_is(in->node, "REPLACE"))
        add_round_step(t, in, &m, (dialect_step){STEP_COUNTED, .sql = SQL("DELETE FROM $q", in->table_sql)},
                       SQL("WHERE $q", any));
    if (in->conflict) {
        const node *alias = CHILD(in->node, ALIAS);
        if (CHILD(alias, LIST)) tr_refuse(t, alias);
        t->proposed =
            add_proposed(t, in, alias ? dialect_name(t, alias->child) : STR(""), STR("proposed"), false);
        add_selected(t, in);
        assignments all = tr_assignments(t, in->conflict, in->target);
        update = SQL("WHEN MATCHED AND ($q) THEN UPDATE SET $q ", tr_join(t, all.differences, " OR "),
                     tr_join(t, all.settings, ", "));
        if (m.tests.count > 1) {
            m.source =
                SQL("SELECT *, $q AS \"#row\" FROM ($q) AS proposed", first_match(t, in, m.tests), m.source);
            any = SQL("$q.rowid = proposed.\"#row\"", in->target->alias);
        }
    }
    bool generates = in->counter && (place_of(in, in->counter) == in->columns.count || in->rows.count);
    for (size_t i = 0; i < in->rows.count; i++) generates &= in->rows.items[i].generates;
    dialect_step step = {STEP_RETURNING, SQL("MERGE INTO $q", in->table_sql),
                         .sequence = generates ? (str){0} : in->sequence, .generates = generates};
    add_round_step(t, in, &m, step,
                   SQL("ON $q $qWHEN NOT MATCHED THEN INSERT ($q) VALUES ($q) RETURNING CASE merge_action "
                       "WHEN 'INSERT' THEN 1 ELSE 2 END, $q",
                       any, update, tr_join(t, m.stored, ", "), tr_join(t, m.values, ", "),
                       in->counter ? tr_quoted(t, in->counter->column->name) : STR("NULL")));
    return true;
}

/* Gives no SQL if it added steps instead. */
static str insert_for_mysql(translator *t, insertion *in, scope *with_target) {
    bool merges =
        in->conflict || smew_sql_clause(in->node, "IGNORE") || smew_sql_node_is(in->node, "REPLACE");
    if (merges && CHILD(in->node, RETURNING)) tr_refuse(t, CHILD(in->node, RETURNING));
    find_counter(t, in);
    insertion unread = *in;
    read_rows(t, in, merges);
    t->scope = with_target;
    if (merges && in->columns.count && merge_rows(t, in)) return (str){0};
    t->scope = with_target->outer;
    if (merges) { /* no key can conflict */
        *in = unread;
        read_rows(t, in, false);
    }
    if (!in->counter || CHILD(in->node, RETURNING))
        return insert_sql(t, in, rows_sql(t, in, 0, in->rows.count));
    insert_counted(t, in);
    return (str){0};
}

str tr_insert(translator *t, const node *insert, rendering how, rowset *returned) {
    const node *table = CHILD(CHILD(insert, INTO), TABLE);
    cte *outer = t->ctes;
    insertion in = {insert, CHILD(insert, ON_CONFLICT), .with = tr_with(t, CHILD(insert, WITH))};
    texts names = tr_path(t, CHILD(table, PATH));
    if (names.count == 2 && tr_is(names.items[0], "ingest"))
        return SQL("$q$q", in.with, insert_documents(t, insert, names));
    scope inner = {.outer = t->scope};
    t->scope = &inner;
    in.target = tr_add_table(t, table, true, &in.table_sql);
    t->scope = inner.outer;
    if (!in.target) return STR("");
    str sql;
    if (t->is_mysql) {
        sql = insert_for_mysql(t, &in, &inner);
    } else {
        read_rows(t, &in, CHILD(in.conflict, SET));
        t->scope = &inner;
        sql =
            in.conflict ? insert_on_conflict(t, &in) : insert_sql(t, &in, rows_sql(t, &in, 0, in.rows.count));
    }
    t->scope = inner.outer;
    t->ctes = outer;
    return sql.ptr ? SQL("$q$q", sql, tr_returning(t, insert, in.target, how, returned)) : sql;
}
