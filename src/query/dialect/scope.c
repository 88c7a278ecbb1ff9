/* scope.c: what a name means. The translation qualifies every column and gives every relation
 * a name of its own, so DuckDB's rules for names, which ignore case, decide nothing. */
#include "base/suggest.h"
#include "query/dialect/translator.h"

static str qualified(translator *t, const relation *r, str col) {
    return r->alias.len ? SQL("$q.$i", r->alias, col) : tr_quoted(t, col);
}

expr tr_value(translator *t, field *f) {
    if (!f->value.sql.ptr)
        f->value = tr_from_duckdb(t, qualified(t, f->home, f->column->name), f->column->type);
    return f->value;
}

bool tr_same_name(const translator *t, str a, str b) {
    return t->is_mysql ? str_equal_fold(a, b) : str_equal(a, b);
}

/* ---- Finding a column ---- */

typedef struct {
    texts parts;
    bool ignores_case; /* events have names such as userId, which PostgreSQL would find only in quotes */
    scope *scope;
    field *field;
    size_t used; /* of the parts; the rest are members of a struct */
    bool is_ambiguous;
} search;

static bool is_named(const search *s, str a, str b) {
    return s->ignores_case ? str_equal_fold(a, b) : str_equal(a, b);
}

/* How many parts from `first` on spell the name, which may have dots in it. */
static size_t match(const search *s, size_t first, str name) {
    for (size_t i = first; i < s->parts.count; i++) {
        str part = s->parts.items[i];
        if (name.len < part.len || !is_named(s, (str){name.ptr, part.len}, part)) return 0;
        if (name.len == part.len) return i + 1;
        if (name.ptr[part.len] != '.') return 0;
        name = str_skip(name, part.len + 1);
    }
    return 0;
}

static void consider(search *s, size_t first, field *f) {
    size_t used = match(s, first, f->name);
    dialect_kind kind = f->column ? f->column->type.kind : f->value.type.kind;
    if (!used || used < s->used || (used < s->parts.count && kind != DIALECT_OTHER && kind != DIALECT_JSON))
        return;
    s->is_ambiguous = used == s->used && s->field != f;
    s->field = f;
    s->used = used;
}

static bool names_relation(const search *s, size_t at, const relation *r) {
    if (!is_named(s, s->parts.items[at], r->name)) return false;
    str schema = at ? s->parts.items[at - 1] : STR("");
    return !at || (r->source && (!r->schema.len ||
                                 is_named(s, tr_is(schema, "public") ? STR("main") : schema, r->schema)));
}

static void search_scope(search *s) {
    for (size_t at = 0; at < 3 && at + 1 < s->parts.count && !s->field; at++) {
        for (size_t i = 0; i < s->scope->relations.count; i++) {
            relation *r = s->scope->relations.items[i];
            for (size_t j = 0; j < r->fields.count && names_relation(s, at, r); j++)
                consider(s, at + 1, &r->fields.items[j]);
        }
    }
    if (s->field) return;
    for (size_t i = 0; i < s->scope->visible.count; i++) consider(s, 0, s->scope->visible.items[i]);
}

static bool is_quoted(const node *name) { return name->length && name->text[name->length - 1] == '"'; }

static search find(translator *t, const node *col) {
    search s = {.ignores_case = t->is_mysql};
    bool has_quotes = false;
    EACH_CHILD (name, col) {
        PUSH(s.parts, dialect_name(t, name));
        has_quotes = is_quoted(name);
    }
    for (;; s.ignores_case = true) {
        for (s.scope = t->scope; s.scope; s.scope = s.scope->outer) {
            search_scope(&s);
            if (s.field) return s;
        }
        if (s.ignores_case || has_quotes) return s;
    }
}

field *tr_find_field(translator *t, const node *col) {
    while (IS(col, PARENS)) col = col->child;
    if (!IS(col, COLUMN)) return NULL;
    search s = find(t, col);
    return s.used == s.parts.count && !s.is_ambiguous ? s.field : NULL;
}

static expr fail_to_find(translator *t, const node *at, str name, field_refs candidates) {
    suggestion guess = {.typed = name};
    for (size_t i = 0; i < candidates.count; i++) suggest_consider(&guess, candidates.items[i]->name);
    bool is_first = !t->status;
    dialect_fail(t, at, "Binder Error: Referenced column \"%.*s\" not found", STR_ARG(name));
    if (is_first && guess.best.ptr) err_hint(t->err, "Did you mean \"%.*s\"?", STR_ARG(guess.best));
    return tr_null();
}

field *tr_field_named(translator *t, const relation *r, const node *name) {
    search s = {.ignores_case = t->is_mysql};
    if (IS(name, NAME)) PUSH(s.parts, dialect_name(t, name));
    bool has_quotes = is_quoted(name);
    EACH_CHILD (part, name) {
        PUSH(s.parts, dialect_name(t, part));
        has_quotes = is_quoted(part);
    }
    for (int pass = 0; pass < 2; pass++, s.ignores_case |= !has_quotes)
        for (size_t first = 0; first < s.parts.count; first++)
            for (size_t i = 0;
                 i < r->fields.count && (!first || is_named(&s, s.parts.items[first - 1], r->name)); i++)
                if (match(&s, first, r->fields.items[i].name) == s.parts.count) return &r->fields.items[i];
    fail_to_find(t, name, tr_join(t, s.parts, "."), (field_refs){0});
    return NULL;
}

/* ---- Grouping ---- */

bool tr_same_tree(translator *t, const node *a, const node *b) {
    while (IS(a, PARENS)) a = a->child;
    while (IS(b, PARENS)) b = b->child;
    if (!a || !b || a->kind != b->kind) return a == b;
    const field *f = IS(a, COLUMN) ? tr_find_field(t, a) : NULL;
    if (f) return f == tr_find_field(t, b);
    if (IS(a, PARAMETER)) return a->parameter == b->parameter;
    if (!(IS(a, STRING) ? str_equal : str_equal_fold)(tr_text(a), tr_text(b))) return false;
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
        if (!tr_same_tree(t, a, b)) return false;
    return a == b;
}

const group *tr_find_group(translator *t, const node *n) {
    for (size_t i = 0; i < t->scope->groups.count; i++) {
        const group *g = &t->scope->groups.items[i];
        if (g->field ? g->field == tr_find_field(t, n) : g->typed && tr_same_tree(t, g->typed, n)) return g;
    }
    return NULL;
}

static const group *group_of(const scope *in, const field *f) {
    for (size_t i = 0; i < in->groups.count; i++)
        if (in->groups.items[i].field == f) return &in->groups.items[i];
    return NULL;
}

static bool is_grouped_by_primary_key(translator *t, const scope *in, const relation *r) {
    if (!r || !r->table_sql.len) return false;
    texts names = {0};
    if (r->schema.len) PUSH(names, r->schema);
    PUSH(names, r->table);
    const dialect_source *source = tr_describe_table(t, names, true, NULL);
    bool has_key = false;
    for (size_t i = 0; source && i < source->count && i < r->fields.count; i++) {
        if (!(source->columns[i].keys & 1)) continue;
        if (!group_of(in, &r->fields.items[i])) return false;
        has_key = true;
    }
    return has_key;
}

static expr use_field(translator *t, const scope *in, field *f, const node *at) {
    expr value = tr_value(t, f);
    if (!in->is_grouped || in->in_aggregate) return value;
    const group *g = group_of(in, f);
    if (g) return g->value;
    /* PostgreSQL lets a join's common column stand for the one that it is. */
    for (size_t i = 0; i < in->groups.count; i++)
        if (str_equal(in->groups.items[i].key, value.sql)) return in->groups.items[i].value;
    if (!t->is_mysql && !is_grouped_by_primary_key(t, in, f->home) && !t->options->replacement_count)
        return dialect_fail(t, at,
                            "Binder Error: column \"%.*s\" must appear in the GROUP BY clause or be used in "
                            "an aggregate function",
                            STR_ARG(f->name));
    for (layer l = LAYERS; l-- > 0;)
        if (tr_has_layer(&value, 1, l)) tr_set_layer(&value, l, SQL("first($q)", tr_layer(t, value, l)));
    return value;
}

/* ---- Using a column ---- */

static relation *find_relation(translator *t, str name, scope **in) {
    for (*in = t->scope; *in; *in = (*in)->outer)
        for (size_t i = 0; i < (*in)->relations.count; i++)
            if (str_equal_fold((*in)->relations.items[i]->name, name)) return (*in)->relations.items[i];
    return NULL;
}

/* A row is a struct. Its `exact` is its JSON. */
static expr whole_row(translator *t, const scope *in, relation *r, const node *at) {
    texts members = {0}, types = {0}, json = {0};
    exprs values = {0};
    for (size_t i = 0; i < r->fields.count; i++) {
        field *f = &r->fields.items[i];
        expr value = tr_settle(t, use_field(t, in, f, at));
        PUSH(values, value);
        PUSH(members, SQL("$i := $q", f->name, value.sql));
        PUSH(types,
             SQL("$i $q", f->name,
                 dialect_type_sql(tr_has_any_scale(value.type) ? tr_decimal(MOST_PRECISION, PLAIN_SCALE)
                                                               : value.type,
                                  &t->memory)));
        PUSH(json, SQL("to_json($s)::VARCHAR || ':' || $q", f->name, tr_json_of(t, value)));
    }
    return (expr){SQL("struct_pack($q)", tr_join(t, members, ", ")),
                  {DIALECT_OTHER, .name = SQL("STRUCT($q)", tr_join(t, types, ", ")).ptr},
                  .exact = SQL("('{' || concat_ws(',', $q) || '}')", tr_join(t, json, ", ")),
                  .record = tr_record(t, values)};
}

expr tr_member(translator *t, expr whole, str name, const node *at) {
    if (HAS_TYPE(whole, JSON))
        return tr_typed(FILL("#json_field($1::VARCHAR, $2)::JSON", whole.sql, SQL("$s", name)), whole.type);
    str type = dialect_type_sql(whole.type, &t->memory), sql = SQL("($q).$i", whole.sql, name);
    const dialect_source *found =
        type.len ? tr_describe(t, SQL("SELECT (a).$i FROM (SELECT CAST(NULL AS $q) AS a)", name, type), at)
                 : NULL;
    return found ? tr_from_duckdb(t, sql, found->columns->type) : tr_typed(sql, TYPE(OTHER));
}

static const field *find_output(translator *t, const search *s, bool must_be_preferred) {
    for (const scope *in = t->scope; in && s->parts.count == 1; in = in->outer) {
        for (size_t i = 0; in->outputs && i < in->outputs->count; i++) {
            bool is_preferred =
                in == t->scope && in->prefers_outputs && !in->in_aggregate && !group_of(in, s->field);
            if (tr_same_name(t, in->outputs->items[i].name, s->parts.items[0]) &&
                (is_preferred || !must_be_preferred))
                return &in->outputs->items[i];
        }
    }
    return NULL;
}

expr tr_column(translator *t, const node *col) {
    search s = find(t, col);
    const field *output = find_output(t, &s, s.field != NULL);
    if (output) return output->value;
    scope *in;
    relation *r = !s.field && s.parts.count == 1 ? find_relation(t, s.parts.items[0], &in) : NULL;
    if (r) return r->is_scalar ? use_field(t, in, r->fields.items, col) : whole_row(t, in, r, col);
    if (!s.field) return fail_to_find(t, col, tr_join(t, s.parts, "."), t->scope->visible);
    if (s.is_ambiguous)
        return dialect_fail(t, col, "Binder Error: the column name \"%.*s\" is ambiguous",
                            STR_ARG(s.field->name));
    expr value = use_field(t, s.scope, s.field, col);
    for (size_t i = s.used; i < s.parts.count; i++) value = tr_member(t, value, s.parts.items[i], col);
    return value;
}

static void add_output(translator *t, const scope *in, field *f, const node *star, fields *out) {
    EACH_CHILD (option, star) {
        if (!IS(option, CLAUSE)) continue;
        if (smew_sql_node_is(option, "RENAME") || smew_sql_node_is(option, "REPLACE")) tr_refuse(t, star);
        EACH_CHILD (name, option->child) {
            if (str_equal_fold(dialect_name(t, name->child ? name->child : name), f->name)) return;
        }
    }
    PUSH(*out,
         (field){f->name, use_field(t, in, f, star), .table = f->table, .origin = f->origin, .same = f});
}

void tr_star(translator *t, const node *star, fields *out) {
    const node *qualifier = NULL;
    EACH_CHILD (c, star) {
        if (IS(c, NAME)) qualifier = c;
    }
    scope *in = t->scope;
    relation *r = qualifier ? find_relation(t, dialect_name(t, qualifier), &in) : NULL;
    if (qualifier && !r)
        dialect_fail(t, star, "Binder Error: Referenced table %.*s not found", STR_ARG(tr_text(qualifier)));
    if (!qualifier && !in->visible.count) dialect_fail(t, star, "Parser Error: * needs a table");
    for (size_t i = 0; r && i < r->fields.count; i++) add_output(t, in, &r->fields.items[i], star, out);
    for (size_t i = 0; !qualifier && i < in->visible.count; i++)
        add_output(t, in, in->visible.items[i], star, out);
}
