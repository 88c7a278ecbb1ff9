/* define.c: CREATE TABLE and CREATE VIEW. What a declared type says and DuckDB's does not, such as a length,
 * becomes a CHECK, which both enforces it and lets sources.c read it back, or else a note (notes.h). */
#include "query/adapt/adapt.h"
#include "query/dialect/helpers.h"
#include "query/dialect/translator.h"

/* ---- Expressions in a definition ---- */

static expr stored_expression(translator *t, const node *n) {
    bool was_stored = t->is_stored;
    t->is_stored = true;
    expr e = dialect_expression(t, IS(n, LIST) ? n->child : n);
    t->is_stored = was_stored;
    return e;
}

static dialect_type stored_type(const translator *t, dialect_type type) {
    if (tr_has_any_scale(type)) return tr_decimal(MOST_PRECISION, PLAIN_SCALE);
    if (type.kind == DIALECT_DECIMAL && type.scale == DIALECT_ANY_SCALE) type.scale = PLAIN_SCALE;
    if (dialect_is(type, DIALECT_TIMESTAMP))
        type.name = type.scale == 0                     ? "TIMESTAMP_S"
                    : type.scale > 0 && type.scale <= 3 ? "TIMESTAMP_MS"
                                                        : NULL;
    if (t->is_mysql && type.kind == DIALECT_JSON) type.oid = 0;
    return type;
}

str tr_as_declared(translator *t, expr value, dialect_type declared) {
    return tr_storable(t, &(field){.column = &(source_column){.type = stored_type(t, declared)}}, value);
}

str tr_stored_value(translator *t, const node *value, dialect_type declared) {
    expr e = stored_expression(t, value);
    if (e.is_null) return STR("NULL");
    bool is_plain = e.literal.ptr && declared.kind <= DIALECT_TEXT && !declared.dimensions &&
                    (!declared.length || e.literal.len <= declared.length);
    return is_plain ? e.sql : tr_as_declared(t, e, declared);
}

static str names_in(translator *t, const node *list) {
    texts names = {0};
    EACH_CHILD (c, list) {
        const node *name = IS(c, ITEM) ? c->child : c;
        if (!IS(name, NAME) || CHILD(c, ARGUMENTS)) tr_refuse(t, c);
        PUSH(names, tr_quoted(t, dialect_name(t, name)));
    }
    return tr_join(t, names, ", ");
}

/* The clause REFERENCES, and those that follow it. DuckDB only refuses a change that would break the rule. */
static str references(translator *t, const node *clause) {
    for (const node *c = clause->next; c; c = c->next)
        if (tr_is_listed("ON DELETE,ON UPDATE", tr_text(c)) && IS(c->child, CLAUSE) &&
            !tr_is_listed("RESTRICT,NO ACTION", tr_text(c->child)))
            tr_refuse(t, c);
    return SQL("REFERENCES $q$q", tr_path_sql(t, tr_path(t, clause->child)),
               IS(clause->next, LIST) ? SQL(" ($q)", names_in(t, clause->next)) : STR(""));
}

static str check(translator *t, const node *list) {
    return SQL("CHECK ($q)", tr_truth(t, stored_expression(t, list), list));
}

/* ---- Columns ---- */

static str type_checks(translator *t, const column_definition *c) {
    if (c->declared.dimensions) return STR("");
    if (c->declared.length)
        return SQL(" CHECK ($q($i) <= $d)",
                   c->declared.oid == DIALECT_OID_CHAR ? STR("char_length") : STR("length"), c->name,
                   (int64_t)c->declared.length);
    if (c->declared.kind == DIALECT_TINYINT && c->declared.precision == 1)
        return SQL(" CHECK ($i IS NULL OR 'tinyint(1)' <> '')", c->name);
    if (!t->is_mysql && c->declared.oid == DIALECT_OID_JSON) return SQL(" CHECK (json_valid($i))", c->name);
    return STR("");
}

static str stored_type_sql(translator *t, dialect_type stored, const node *type) {
    texts labels = {0};
    EACH_CHILD (label, CHILD(type, ARGUMENTS)) {
        if (IS(label, STRING)) PUSH(labels, SQL("$s", dialect_name(t, label)));
    }
    if (labels.count) return SQL("ENUM($q)", tr_join(t, labels, ", "));
    if (stored.kind == DIALECT_TEXT && stored.name)
        return SQL("$q$q", tr_path_sql(t, tr_path(t, CHILD(type, PATH))),
                   stored.dimensions ? STR("[]") : STR(""));
    return stored.kind == DIALECT_TIMESTAMP && stored.name ? str_of(stored.name)
                                                           : dialect_type_sql(stored, &t->memory);
}

static bool makes_temporary(const node *create) {
    return smew_sql_clause(create, "TEMP") || smew_sql_clause(create, "TEMPORARY");
}

/* Where a table with a bare name is made. Empty for any other. */
static store_name place_of(translator *t, texts table) {
    store_name place = {0};
    smew_error failure;
    if (table.count == 1 && !makes_temporary(t->parsed->tree) && adapt_find_place(t->s, &place, &failure))
        tr_adopt_failure(t, &failure, NULL);
    return place;
}

/* The sequence is made before the table, and goes when the table does. */
static str add_sequence(translator *t, texts table, str col, const node *start, int64_t step) {
    if (!table.count) return STR("");
    texts names = {0};
    store_name place = place_of(t, table); /* or DuckDB would look by the search path of whoever inserts */
    if (place.schema.len) PUSH(names, place.schema);
    for (size_t i = 0; i + 1 < table.count; i++) PUSH(names, table.items[i]);
    str schema = names.count ? SQL("$q.", tr_path_sql(t, names)) : STR("");
    str own = table.items[table.count - 1], name = SQL("$q_$q_seq", own, col),
        sql = SQL("$q$i", schema, name);
    int64_t first = start ? helper_integer(tr_text(start)) : 1;
    tr_add_step(t, SQL("CREATE $qSEQUENCE $q INCREMENT BY $d START WITH $d",
                       makes_temporary(t->parsed->tree) ? STR("TEMP ") : STR(""), sql, step,
                       first > 0 ? first : 1));
    PUSH(t->last_steps,
         (dialect_step){STEP_OWN, .sql = SQL("ALTER SEQUENCE $q OWNED BY $q$i", sql, schema, own)});
    bool is_bare = !t->is_mysql && tr_is(schema, "\"main\".") &&
                   strspn(name.ptr, "abcdefghijklmnopqrstuvwxyz_0123456789") == name.len;
    return SQL("nextval($s)", is_bare ? name : sql); /* as PostgreSQL's tools expect to read it */
}

static const node *number_after(const node *list, const char *word) {
    const node *c = smew_sql_clause(list, word);
    while (c && !IS(c, NUMBER)) c = c->child ? c->child : c->next;
    return c;
}

static str column_rule(translator *t, column_definition *c, const node *rule, texts table) {
    str name = tr_text(rule);
    c->is_required |= tr_is(name, "NOT NULL");
    if (tr_is(name, "DEFAULT")) {
        str value = tr_stored_value(t, rule->child, c->declared);
        if (!tr_is(value, "NULL")) c->default_sql = value;
    } else if (tr_is(name, "AUTO_INCREMENT") || tr_mentions(rule, "IDENTITY")) {
        const node *options = IS(rule->next, LIST) ? rule->next : NULL,
                   *step = number_after(options, "INCREMENT");
        c->default_sql = add_sequence(t, table, c->name,
                                      options ? number_after(options, "START")
                                              : number_after(t->parsed->tree, "AUTO_INCREMENT"),
                                      step ? helper_integer(tr_text(step)) : 1);
        c->is_required = true;
    }
    if (tr_is_listed("PRIMARY KEY,KEY", name)) return STR(" PRIMARY KEY");
    if (tr_is_listed("UNIQUE,UNIQUE KEY", name)) return STR(" UNIQUE");
    if (tr_is(name, "CHECK")) return SQL(" $q", check(t, rule->child));
    if (tr_is(name, "REFERENCES"))
        return t->is_mysql ? STR("") : SQL(" $q", references(t, rule)); /* MySQL ignores it here */
    if (tr_is_listed("GENERATED ALWAYS AS,AS", name))
        return SQL(" AS ($q)", tr_as_declared(t, stored_expression(t, rule->child), c->declared));
    if (tr_is(name, "ON UPDATE") && IS(rule->child, FUNCTION))
        return SQL(" CHECK ($i IS NULL OR 'on update' <> '')", c->name);
    if (tr_mentions(rule, "NULLS NOT") || tr_is(name, "INITIALLY DEFERRED")) tr_refuse(t, rule);
    return STR("");
}

column_definition tr_column_definition(translator *t, const node *definition, texts table) {
    const node *type = CHILD(definition, TYPE);
    column_definition c = {dialect_name(t, definition->child), .type = STR(""), .rest = STR("")};
    if (!type) {
        tr_refuse(t, definition);
        return c;
    }
    named_type named = tr_named_type(t, type);
    c.declared = named.type;
    c.type = stored_type_sql(t, stored_type(t, c.declared), type);
    c.is_required = named.is_serial;
    if (named.is_serial) c.default_sql = add_sequence(t, table, c.name, NULL, 1);
    if (named.is_serial && t->is_mysql && !smew_sql_clause(definition, "PRIMARY KEY"))
        c.rest = STR(" UNIQUE");
    EACH_CHILD (rule, definition) {
        if (IS(rule, CLAUSE)) c.rest = SQL("$q$q", c.rest, column_rule(t, &c, rule, table));
    }
    c.checks = strstr(c.rest.ptr, " AS (") ? STR("") : type_checks(t, &c);
    return c;
}

/* ---- Tables ---- */

/* Empty for an index that is not unique, which changes no answer. */
static str table_rule(translator *t, const node *rule) {
    const node *kind = smew_sql_node_is(rule, "CONSTRAINT") ? CHILD(rule, CLAUSE) : rule;
    if (!kind || !IS(rule, CONSTRAINT) || tr_mentions(kind, "NULLS NOT") ||
        smew_sql_clause(rule, "NULLS NOT DISTINCT"))
        return tr_refuse(t, rule).sql;
    const node *list = CHILD(kind, LIST) ? CHILD(kind, LIST) : CHILD(rule, LIST);
    if (tr_mentions(kind, "PRIMARY")) return SQL("PRIMARY KEY ($q)", names_in(t, list));
    if (tr_mentions(kind, "UNIQUE")) return SQL("UNIQUE ($q)", names_in(t, list));
    if (tr_mentions(kind, "CHECK")) return check(t, list);
    if (smew_sql_clause(rule, "REFERENCES"))
        return SQL("FOREIGN KEY ($q) $q", names_in(t, list),
                   references(t, smew_sql_clause(rule, "REFERENCES")));
    return tr_mentions(kind, "KEY") || tr_mentions(kind, "INDEX") ? STR("") : tr_refuse(t, rule).sql;
}

/* So that a CHECK or a generated column can name them. */
static void declare_columns(translator *t, const node *list, str table) {
    relation r = {.name = table};
    EACH_CHILD (definition, list) {
        if (!IS(definition, COLUMN_DEFINITION) || !CHILD(definition, TYPE)) continue;
        str name = dialect_name(t, definition->child);
        dialect_type type = stored_type(t, tr_named_type(t, CHILD(definition, TYPE)).type);
        PUSH(r.fields, (field){name, .value = tr_from_duckdb(t, tr_quoted(t, name), type)});
    }
    tr_add_relation(t, r, true);
}

static void add_note(translator *t, texts table, const column_definition *c) {
    str note = tr_note_of(t, c->declared);
    if (!note.len || c->checks.len) return;
    store_name place = place_of(t, table); /* a temporary table may have the same name */
    if (place.schema.len) {
        str own = table.items[0];
        table = (texts){0};
        PUSH(table, place.catalog);
        PUSH(table, place.schema);
        PUSH(table, own);
    }
    PUSH(t->last_steps, (dialect_step){STEP_OWN, .sql = tr_comment_sql(t, table, c->name, note, STR(""))});
}

static str table_body(translator *t, const node *list, texts names) {
    texts parts = {0};
    declare_columns(t, list, names.items[names.count - 1]);
    EACH_CHILD (c, list) {
        column_definition col =
            IS(c, COLUMN_DEFINITION) ? tr_column_definition(t, c, names) : (column_definition){0};
        str part = !col.name.ptr ? table_rule(t, c)
                                 : SQL("$i $q$q$q$q$q", col.name, col.type,
                                       col.default_sql.ptr ? SQL(" DEFAULT $q", col.default_sql) : STR(""),
                                       col.is_required ? STR(" NOT NULL") : STR(""), col.rest, col.checks);
        if (part.len) PUSH(parts, part);
        if (col.name.ptr) add_note(t, names, &col);
    }
    return SQL("($q)", tr_join(t, parts, ", "));
}

static str query_body(translator *t, const node *create, bool is_stored) {
    t->is_stored = is_stored;
    rowset rows = tr_query(t, CHILD(create, QUERY));
    size_t i = 0;
    EACH_CHILD (c, CHILD(create, LIST)) {
        if (i == rows.fields.count || (!IS(c, NAME) && (!IS(c, COLUMN_DEFINITION) || c->child->next)))
            return tr_refuse(t, CHILD(create, LIST)).sql;
        rows.fields.items[i++].name = dialect_name(t, IS(c, NAME) ? c : c->child);
    }
    return SQL("AS $q$q", tr_render(t, &rows, AS_TABLE),
               smew_sql_clause(create, "WITH NO DATA") ? STR(" WITH NO DATA") : STR(""));
}

static str opening(translator *t, const node *create, str what, texts names) {
    if (t->session->path.len) { /* the new name may hide one that was located */
        dialect_forget(t->s->session);
        dialect_use_once(t);
    }
    return SQL("CREATE $q$q$q $q$q", smew_sql_clause(create, "OR REPLACE") ? STR("OR REPLACE ") : STR(""),
               makes_temporary(create) ? STR("TEMP ") : STR(""), what,
               smew_sql_clause(create, "IF NOT EXISTS") ? STR("IF NOT EXISTS ") : STR(""),
               tr_path_sql(t, names));
}

void tr_create_table(translator *t, const node *create) {
    texts names = tr_path(t, CHILD(create, PATH));
    EACH_CHILD (option, create) {
        if (IS(option, CLAUSE) && (tr_mentions(option, "PARTITION OF") || tr_mentions(option, "ON COMMIT") ||
                                   tr_is_listed("LIKE,INHERITS,OF,WITH SYSTEM VERSIONING", tr_text(option))))
            tr_refuse(t, option);
    }
    if (!names.count) return;
    str start = opening(t, create, STR("TABLE"), names);
    if (smew_sql_clause(create, "IF NOT EXISTS") && tr_describe_if_there(t, tr_locate(t, names)))
        return tr_add_step(t, SQL("$q (unused INTEGER)", start));
    tr_add_step(t, SQL("$q $q", start,
                       CHILD(create, QUERY) ? query_body(t, create, false)
                                            : table_body(t, CHILD(create, LIST), names)));
}

void tr_create_view(translator *t, const node *create) {
    EACH_CHILD (option, create) {
        if (IS(option, CLAUSE) && (tr_mentions(option, "MATERIALIZED") || tr_mentions(option, "RECURSIVE") ||
                                   tr_mentions(option, "CHECK OPTION")))
            tr_refuse(t, option);
    }
    tr_add_step(t, SQL("$q $q", opening(t, create, STR("VIEW"), tr_path(t, CHILD(create, PATH))),
                       query_body(t, create, true)));
}
