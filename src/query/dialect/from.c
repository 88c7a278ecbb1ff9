/* from.c: the FROM clause. Each source adds its relations and its columns to the scope, and gives its SQL. */
#include "query/dialect/translator.h"

/* ---- Relations ---- */

relation *tr_add_relation(translator *t, relation r, bool is_visible) {
    relation *kept = arena_raw(&t->memory, 1, sizeof *kept);
    if (!kept) dialect_fail(t, NULL, "out of memory");
    if (t->status || !kept) return NULL;
    *kept = r;
    PUSH(t->scope->relations, kept);
    for (size_t i = 0; i < r.fields.count; i++) {
        r.fields.items[i].home = kept;
        if (is_visible) PUSH(t->scope->visible, &r.fields.items[i]);
    }
    return kept;
}

static relation begin_relation(translator *t, const node *source, str own_name) {
    const node *given = CHILD(CHILD(source, ALIAS), NAME);
    relation r = {.name = given ? dialect_name(t, given) : own_name};
    str folded = tokens_lower(&t->memory, r.name);
    bool is_free = folded.len && !memchr(folded.ptr, '#', folded.len) && !tr_is(folded, "excluded") &&
                   !lookup_get(&t->aliases, NULL, folded);
    r.alias =
        is_free && lookup_add(&t->aliases, NULL, folded, t) ? tr_quoted(t, r.name) : tr_made_up(t, r.name);

    return r;
}

static relation *end_relation(translator *t, const node *source, relation r) {
    size_t i = 0;
    EACH_CHILD (name, CHILD(CHILD(source, ALIAS), LIST)) {
        if (i == r.fields.count)
            dialect_fail(t, name, "Binder Error: the alias has more columns than the table");
        else if (!IS(name, NAME))
            tr_refuse(t, name);
        else
            r.fields.items[i++].name = dialect_name(t, name);
    }
    return tr_add_relation(t, r, true);
}

static void add_columns(translator *t, relation *r, const dialect_source *source) {
    for (size_t i = 0; source && i < source->count; i++) {
        const source_column *c = &source->columns[i];
        PUSH(r->fields,
             (field){c->name, .column = c, .table = r->table, .origin = r->table.len ? c->name : r->table});
    }
}

relation *tr_add_table(translator *t, const node *table, bool with_rules, str *sql) {
    texts names = tr_locate(t, tr_path(t, CHILD(table, PATH)));
    *sql = STR("");
    if (!names.count) return NULL;
    relation r = begin_relation(t, table, names.items[names.count - 1]);
    r.table = names.items[names.count - 1];
    if (names.count > 1) r.schema = names.items[names.count - 2];
    r.table_sql = tr_path_sql(t, names);
    r.source = tr_describe_table(t, names, with_rules, table);
    add_columns(t, &r, r.source);
    EACH_CHILD (option, table) {
        if (IS(option, CLAUSE) && !tr_mentions(option, "INDEX") && !tr_mentions(option, "KEY") &&
            !tr_mentions(option, "FOR ") && !smew_sql_node_is(option, "*"))
            tr_refuse(t, option);
        if (IS(option, CLAUSE) && tr_mentions(option, "SYSTEM_TIME")) tr_refuse(t, option);
    }
    *sql = str_equal(r.alias, tr_quoted(t, r.table)) ? r.table_sql : SQL("$q AS $q", r.table_sql, r.alias);
    return end_relation(t, table, r);
}

static void let_plugins_retype(translator *t, relation *r, str source) {
    for (const dialect_plugin **p = t->session->plugins; r && *p; p++)
        for (size_t i = 0; (*p)->retype && i < r->fields.count; i++) {
            field *f = &r->fields.items[i];
            f->value = tr_value(t, f);
            (*p)->retype(source, f->name, &f->value.type);
        }
}

/* Another module's SQL stands for the source. */
static str add_given(translator *t, const node *source, str own_name, const dialect_replacement *given) {
    if (CHILD(source, SAMPLE)) tr_refuse(t, CHILD(source, SAMPLE));
    relation r = begin_relation(t, source, own_name);
    smew_sql_lexer lexer = query_lex(given->sql);
    bool is_query = TOKEN_IS(tokens_peek(lexer), "SELECT", "WITH", "FROM", "VALUES", "(");
    str from = is_query ? SQL("($q)", given->sql) : given->sql;
    texts places = {0};
    if (IS(source, TABLE)) r.table = own_name;
    if (!given->columns) add_columns(t, &r, r.source = tr_describe(t, SQL("SELECT * FROM $q", from), source));
    for (size_t i = 0; given->columns && i < given->column_count; i++) {
        const dialect_column *c = &given->columns[i];
        PUSH(places, SQL("c$d", (int64_t)i + 1));
        PUSH(r.fields, (field){c->name, tr_from_duckdb(t, SQL("$q.c$d", r.alias, (int64_t)i + 1), c->type),
                               .table = c->table, .origin = c->origin});
    }
    let_plugins_retype(t, end_relation(t, source, r), own_name);
    return places.count ? SQL("$q AS $q($q)", from, r.alias, tr_join(t, places, ", "))
                        : SQL("$q AS $q", from, r.alias);
}

/* Both methods pick each row on its own. DuckDB's SYSTEM picks 2,048 at a time, and so often none of a small
 * table. */
static str sample_clause(translator *t, const node *sample) {
    const node *share = CHILD(sample, ARGUMENTS)->child, *repeatable = smew_sql_clause(sample, "REPEATABLE");
    const node *seed = repeatable ? repeatable->child->child : NULL;
    if (!tr_is_listed("system,bernoulli", tr_text(sample->child->child)) || !IS(share, NUMBER) ||
        share->next || (seed && !IS(seed, NUMBER)))
        return tr_refuse(t, sample).sql;
    return SQL("TABLESAMPLE bernoulli($q PERCENT)$q", tr_text(share),
               seed ? SQL(" REPEATABLE ($q)", tr_text(seed)) : STR(""));
}

static str add_named(translator *t, const node *table) {
    texts names = {0};
    EACH_CHILD (name, CHILD(table, PATH)) {
        PUSH(names, dialect_name(t, name));
    }
    if (!names.count) return STR("");
    for (cte *c = t->ctes; c && names.count == 1; c = c->next) {
        if (!tr_same_name(t, c->name, names.items[0])) continue;
        if (CHILD(table, SAMPLE)) tr_refuse(t, CHILD(table, SAMPLE));
        relation r = begin_relation(t, table, c->name);
        r.fields = tr_open(t, &c->rows, r.alias);
        end_relation(t, table, r);
        return SQL("$q AS $q", c->sql_name, r.alias);
    }
    str sql;
    for (const dialect_plugin **p = t->session->plugins; *p; p++)
        if ((*p)->relation && (*p)->relation(t, names.items, names.count, &sql))
            return add_given(t, table, names.items[names.count - 1], &(dialect_replacement){.sql = sql});
    tr_add_table(t, table, false, &sql);
    return CHILD(table, SAMPLE) ? SQL("$q $q", sql, sample_clause(t, CHILD(table, SAMPLE))) : sql;
}

static str add_derived(translator *t, const node *source) {
    scope *around = t->scope;
    if (!source->length) t->scope = around->outer; /* it is not LATERAL */
    rowset rows = tr_query(t, source->child);
    t->scope = around;
    relation r = begin_relation(t, source, STR(""));
    str sql = tr_render(t, &rows, AS_SOURCE);
    r.fields = tr_open(t, &rows, r.alias);
    end_relation(t, source, r);
    return SQL("($q) AS $q", sql, r.alias);
}

/* ---- Rows that are made of JSON, or of several arrays ---- */

/* Each element is c1, and its number c2. Beside another table, DuckDB's WITH ORDINALITY gives the last first.
 */
static str numbered(translator *t, str list, const relation *r) {
    return SQL(
        "(SELECT unnest(c0) AS c1, unnest(generate_series(1, len(c0))) AS c2 FROM (SELECT $q AS c0)) AS $q",
        list, r->alias);
}

static str rows_of_json(translator *t, str array, const relation *r) {
    return numbered(t, FILL("CAST(CAST(#json_values($1, '[') AS JSON) AS VARCHAR[])", array), r);
}

static expr json_as(translator *t, str value, const node *type) {
    dialect_type to = tr_named_type(t, type).type;
    if (dialect_is(to, DIALECT_JSON))
        return tr_typed(tr_cast(t, t->is_mysql ? value : SQL("nullif($q, 'null')", value), to), to);
    if (to.dimensions) return tr_typed(tr_cast(t, SQL("CAST($q AS JSON)", value), to), to);
    str text = FILL(t->is_mysql ? "CASE WHEN left($1, 1) NOT IN ('{', '[', 'n') THEN #json_text($1) END"
                                : "#json_text(nullif($1, 'null'))",
                    value);
    expr e = tr_typed(text, TYPE(TEXT));
    if (t->is_mysql && dialect_is_between(to, DIALECT_TINYINT, DIALECT_DOUBLE))
        e.sql = FILL("CASE $1 WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE $1 END", text);
    if (t->is_mysql && dialect_is_integer(to)) e.sql = FILL("#round(#leading_number($1), '0')", e.sql);
    return tr_convert(t, e, to, TO_CAST);
}

/* json_to_record and json_to_recordset, whose alias defines the columns. */
static str add_records(translator *t, const node *source, call *c) {
    const node *columns = CHILD(CHILD(source, ALIAS), LIST);
    if (c->args.count != 1 || !columns || smew_sql_clause(source, "WITH ORDINALITY"))
        return tr_refuse(t, source).sql;
    relation r = begin_relation(t, source, c->name);
    EACH_CHILD (col, columns) {
        if (!CHILD(col, TYPE)) return tr_refuse(t, col).sql;
        str name = dialect_name(t, col->child);
        PUSH(r.fields,
             (field){name, .value = json_as(t, FILL("#json_field($1.c1, $2)", r.alias, SQL("$s", name)),
                                            CHILD(col, TYPE))});
    }
    dialect_type type = {DIALECT_JSON,
                         .oid = strstr(c->name.ptr, "jsonb") ? DIALECT_OID_JSONB : DIALECT_OID_JSON};
    str document = tr_text_of(t, tr_convert(t, c->args.items[0], type, TO_CAST));
    tr_add_relation(t, r, true);
    return rows_of_json(
        t, strstr(c->name.ptr, "set") ? document : SQL("('[' || coalesce($q, '{}') || ']')", document), &r);
}

static expr json_table_column(translator *t, const node *item, const relation *r) {
    if (smew_sql_clause(item, "FOR ORDINALITY")) return tr_typed(SQL("$q.c2", r->alias), TYPE(BIGINT));
    const node *path = smew_sql_clause(item, "PATH"), *option = path ? path->next : NULL;
    if (!path || !CHILD(item, TYPE)) return tr_refuse(t, item);
    str value = FILL("#mysql_extract($1.c1, $2)", r->alias, SQL("$s", dialect_name(t, path->child)));
    if (smew_sql_clause(item, "EXISTS")) value = SQL("if($q IS NULL, '0', '1')", value);
    if (smew_sql_node_is(option, "DEFAULT") && smew_sql_node_is(option->next, "ON EMPTY")) {
        value = SQL("coalesce($q, to_json($s)::VARCHAR)", value, dialect_name(t, option->child));
        option = option->next->next;
    }
    for (; option; option = option->next)
        if (!tr_is_listed("NULL,ON EMPTY,ON ERROR", tr_text(option))) tr_refuse(t, item);
    return json_as(t, value, CHILD(item, TYPE));
}

static str add_json_table(translator *t, const node *source) {
    const node *document = source->child->child->child, *path = document->next;
    expr value = tr_convert(t, dialect_expression(t, document), TYPE(JSON), TO_CAST);
    relation r = begin_relation(t, source, STR(""));
    EACH_CHILD (item, CHILD(path->next, LIST)) {
        expr col = json_table_column(t, item, &r);
        PUSH(r.fields, (field){t->status ? STR("") : dialect_name(t, item->child), .value = col});
    }
    tr_add_relation(t, r, true);
    return rows_of_json(
        t, FILL("#mysql_matches($1::VARCHAR, $2)", value.sql, SQL("$s", dialect_name(t, path))), &r);
}

/* The arrays go side by side, and the shorter ones end in NULLs. */
static str add_arrays(translator *t, const node *source, const call *c) {
    relation r = begin_relation(t, source, c->name);
    texts arrays = {0};
    for (size_t i = 0; i < c->args.count; i++) {
        expr array = c->args.items[i];
        if (array.type.dimensions != 1) return tr_refuse(t, source).sql;
        array.type.dimensions = 0;
        PUSH(arrays, array.sql);
        PUSH(r.fields, (field){c->name, .value = tr_from_stored(t, SQL("$q.c1[$d]", r.alias, (int64_t)i + 1),
                                                                array.type)});
    }
    if (smew_sql_clause(source, "WITH ORDINALITY"))
        PUSH(r.fields, (field){STR("ordinality"), .value = tr_typed(SQL("$q.c2", r.alias), TYPE(BIGINT))});
    end_relation(t, source, r);
    return numbered(t, SQL("list_zip($q)", tr_join(t, arrays, ", ")), &r);
}

/* A function of the dialect's gives one value, or with unnest a set. Any other is DuckDB's. */
static str add_function(translator *t, const node *source) {
    const node *function = source->child;
    if (t->is_mysql && smew_sql_node_is(function, "JSON_TABLE")) return add_json_table(t, source);
    if (!IS(function, FUNCTION)) return tr_refuse(t, source).sql;
    str name = tr_function_name(t, function), sql, probe;
    call c = {function, CHILD(function, ARGUMENTS), .name = name};
    bool gives_records =
        tr_is_listed("json_to_record,json_to_recordset,jsonb_to_record,jsonb_to_recordset", name);
    if (!t->is_mysql && (gives_records || (tr_is(name, "unnest") && c.arguments && c.arguments->child &&
                                           c.arguments->child->next))) {
        tr_read_arguments(t, &c);
        return gives_records ? add_records(t, source, &c) : add_arrays(t, source, &c);
    }
    bool is_numbered = smew_sql_clause(source, "WITH ORDINALITY");
    str numbering = is_numbered ? STR(" WITH ORDINALITY") : STR("");
    relation r = begin_relation(t, source, name);
    if (!tr_is_known_function(t, name) || (t->is_mysql && !tr_is(name, "generate_series"))) {
        sql = tr_duckdb_table_call(t, function, &probe);
        add_columns(t, &r, tr_describe_anew(t, SQL("SELECT * FROM $q$q", probe, numbering), source));
        let_plugins_retype(t, end_relation(t, source, r), name);
        return SQL("$q$q AS $q", sql, numbering, r.alias);
    }
    expr value = tr_settle(t, dialect_expression(t, function));
    expr col = tr_from_stored(t, SQL("$q.c1", r.alias), value.type);
    sql = tr_stored(t, value);
    const char *members = value.type.kind == DIALECT_OTHER && !value.type.dimensions ? value.type.name : NULL;
    const dialect_source *record =
        members && str_starts_with(str_of(members), STR("STRUCT"))
            ? tr_describe(t, SQL("SELECT a.* FROM (SELECT CAST(NULL AS $q) AS a)", str_of(members)), source)
            : NULL;
    for (size_t i = 0; record && i < record->count; i++)
        PUSH(r.fields, (field){record->columns[i].name,
                               .value = tr_from_duckdb(t, SQL("$q.$i", col.sql, record->columns[i].name),
                                                       record->columns[i].type)});
    if (!record) PUSH(r.fields, (field){r.name, .value = col});
    if (!record && memmem(name.ptr, name.len, "_array_elements", strlen("_array_elements")) &&
        !CHILD(CHILD(source, ALIAS), LIST) && r.fields.count) {
        r.fields.items[0].name = STR("value");
        r.is_scalar = true;
    }
    if (is_numbered)
        PUSH(r.fields, (field){STR("ordinality"), .value = tr_typed(SQL("$q.c2", r.alias), TYPE(BIGINT))});
    end_relation(t, source, r);
    if (str_starts_with(sql, STR("unnest(")) && is_numbered)
        return numbered(t, str_skip(sql, strlen("unnest")), &r);
    if (str_starts_with(sql, STR("unnest(generate_series(")) && !is_numbered) /* which then streams */
        return SQL("$q AS $q(c1)", (str){sql.ptr + strlen("unnest("), sql.len - strlen("unnest()")}, r.alias);
    if (is_numbered)
        return SQL("(SELECT c1, row_number() OVER () AS c2 FROM (SELECT $q AS c1)) AS $q", sql, r.alias);
    return SQL("(SELECT $q AS c1) AS $q", sql, r.alias);
}

/* ---- Joins ---- */

typedef struct {
    size_t left, right, end; /* in the scope's visible fields */
    bool keeps_left, keeps_right;
} join_sides;

static field **find_side(translator *t, size_t from, size_t to, str name) {
    for (size_t i = from; i < to; i++)
        if (t->scope->visible.items[i] && str_equal_fold(t->scope->visible.items[i]->name, name))
            return &t->scope->visible.items[i];
    return NULL;
}

static field *merge_column(translator *t, join_sides sides, field *left, field *right) {
    if (!sides.keeps_right || !sides.keeps_left) return sides.keeps_right ? right : left;
    expr both[] = {tr_value(t, left), tr_value(t, right)};
    dialect_type type = tr_unify(t, both, 2);
    field *merged = arena_alloc(&t->memory, 1, sizeof *merged);
    if (!merged) return left;
    *merged = (field){left->name,
                      .value = tr_from_stored(
                          t, SQL("coalesce($q, $q)", tr_stored(t, both[0]), tr_stored(t, both[1])), type)};
    return merged;
}

/* The common columns come first, and once. */
static str join_by_names(translator *t, const node *join, join_sides sides) {
    field **all = t->scope->visible.items;
    bool is_mirrored = t->is_mysql && sides.keeps_right;
    size_t first[] = {is_mirrored ? sides.right : sides.left, is_mirrored ? sides.end : sides.right};
    size_t second[] = {is_mirrored ? sides.left : sides.right, is_mirrored ? sides.right : sides.end};
    const node *using = CHILD(CHILD(join, USING), LIST);
    texts names = {0}, conditions = {0};
    for (size_t i = first[0]; i < first[1] && (!using || t->is_mysql); i++) {
        bool is_wanted = !using && find_side(t, second[0], second[1], all[i]->name);
        EACH_CHILD (name, using) {
            is_wanted |= str_equal_fold(dialect_name(t, name), all[i]->name);
        }
        if (is_wanted) PUSH(names, all[i]->name);
    }
    EACH_CHILD (name, using) {
        if (!t->is_mysql || !find_side(t, first[0], first[1], dialect_name(t, name)))
            PUSH(names, dialect_name(t, name));
    }
    field_refs visible = {0};
    for (size_t i = 0; i < sides.left; i++) PUSH(visible, all[i]);
    for (size_t i = 0; i < names.count; i++) {
        field **left = find_side(t, sides.left, sides.right, names.items[i]),
              **right = find_side(t, sides.right, sides.end, names.items[i]);
        if (!left || !right) {
            dialect_fail(t, join, "Binder Error: Referenced column \"%.*s\" is not on both sides of the join",
                         STR_ARG(names.items[i]));
            continue;
        }
        PUSH(conditions, tr_compare(t, "=", tr_value(t, *left), tr_value(t, *right)));
        PUSH(visible, merge_column(t, sides, *left, *right));
        *left = *right = NULL;
    }
    for (size_t i = first[0]; i < first[1]; i++)
        if (all[i]) PUSH(visible, all[i]);
    for (size_t i = second[0]; i < second[1]; i++)
        if (all[i]) PUSH(visible, all[i]);
    t->scope->visible = visible;
    return conditions.count ? tr_join(t, conditions, " AND ") : STR("TRUE");
}

static str add_join(translator *t, const node *join) {
    bool is_full = tr_mentions(join, "FULL"), is_straight = tr_mentions(join, "STRAIGHT");
    join_sides sides = {t->scope->visible.count, .keeps_left = is_full || tr_mentions(join, "LEFT"),
                        .keeps_right = is_full || (!is_straight && tr_mentions(join, "RIGHT"))};
    str left = tr_source(t, join->child);
    sides.right = t->scope->visible.count;
    str right = tr_source(t, join->child->next), condition;
    sides.end = t->scope->visible.count;
    if (IS(join->child->next, JOIN)) right = SQL("($q)", right);
    if (tr_mentions(join, "ASOF") || tr_mentions(join, "SEMI") || tr_mentions(join, "ANTI") ||
        tr_mentions(join, "POSITIONAL"))
        tr_refuse(t, join);
    if (CHILD(join, ON)) {
        scope inner = *t->scope, *around = t->scope;
        inner.visible.items = inner.visible.count ? inner.visible.items + sides.left : NULL;
        inner.visible.count -= sides.left;
        t->scope = &inner;
        condition = tr_where(t, CHILD(join, ON));
        t->scope = around;
    } else if (CHILD(join, USING) || tr_mentions(join, "NATURAL")) {
        condition = join_by_names(t, join, sides);
    } else {
        return SQL("$q CROSS JOIN $q", left, right);
    }
    str kind = is_full             ? STR("FULL ")
               : sides.keeps_left  ? STR("LEFT ")
               : sides.keeps_right ? STR("RIGHT ")
                                   : STR("");
    return SQL("$q $qJOIN $q ON $q", left, kind, right, condition);
}

static str add_nested(translator *t, const node *nested) {
    texts parts = {0};
    if (CHILD(nested, ALIAS)) tr_refuse(t, nested);
    EACH_CHILD (source, nested->child) {
        str sql = tr_source(t, source);
        PUSH(parts, IS(source, JOIN) ? SQL("($q)", sql) : sql);
    }
    return parts.count == 1 ? parts.items[0] : SQL("($q)", tr_join(t, parts, " CROSS JOIN "));
}

str tr_source(translator *t, const node *source) {
    const dialect_replacement *given = tr_replacement(t, source);
    if (given) {
        texts names = tr_path(t, IS(source, TABLE) ? CHILD(source, PATH) : NULL);
        return add_given(t, source, names.count ? names.items[names.count - 1] : STR(""), given);
    }
    switch (source->kind) {
    case SMEW_SQL_NODE_TABLE: return add_named(t, source);
    case SMEW_SQL_NODE_DERIVED_TABLE: return add_derived(t, source);
    case SMEW_SQL_NODE_TABLE_FUNCTION: return add_function(t, source);
    case SMEW_SQL_NODE_JOIN: return add_join(t, source);
    case SMEW_SQL_NODE_NESTED_JOIN: return add_nested(t, source);
    case SMEW_SQL_NODE_ODBC: return tr_source(t, source->child->next);
    default: return tr_refuse(t, source).sql;
    }
}

str tr_sources(translator *t, const node *list) {
    texts parts = {0};
    EACH_CHILD (source, list) {
        if (source->kind >= SMEW_SQL_NODE_TABLE && source->kind <= SMEW_SQL_NODE_PIVOT)
            PUSH(parts, tr_source(t, source));
        if (IS(source, ODBC)) PUSH(parts, tr_source(t, source));
    }
    return tr_join(t, parts, ", ");
}
