/* expression.c: values, and the expressions that are neither operators nor calls. */
#include <inttypes.h>
#include <stdlib.h>

#include "query/dialect/helpers.h"
#include "query/dialect/translator.h"
#include "shred/scan.h"

/* ---- Literals ---- */

expr tr_null(void) { return (expr){STR("NULL"), .is_null = true}; }

static str hexadecimal(translator *t, str bytes) {
    buf text = {0};
    for (size_t i = 0; i < bytes.len; i++) buf_printf(&text, "%02x", (unsigned char)bytes.ptr[i]);
    return buf_keep(&text, &t->memory);
}

expr tr_string(translator *t, str text) {
    if (!text.len || scan_best()->is_utf8(text))
        return (expr){SQL("$s", text), t->is_mysql ? TYPE(TEXT) : TYPE(UNTYPED), .literal = text};
    if (!t->is_mysql) return dialect_fail(t, NULL, "Conversion Error: a string is not valid UTF-8");
    return tr_typed(SQL("unhex($s)", hexadecimal(t, text)), TYPE(BLOB));
}

expr tr_integer(translator *t, int64_t value) { return tr_number_literal(t, SQL("$d", value)); }

static bool is_at_most(str digits, const char *most) {
    return digits.len < strlen(most) ||
           (digits.len == strlen(most) && memcmp(digits.ptr, most, digits.len) <= 0);
}

expr tr_number_literal(translator *t, str typed) {
    bool has_exponent = memchr(typed.ptr, 'e', typed.len) || memchr(typed.ptr, 'E', typed.len);
    if (has_exponent && t->is_mysql) return tr_typed(SQL("CAST($s AS DOUBLE)", typed), TYPE(DOUBLE));
    buf plain = {0};
    helper_call reading = {&typed, 1, .out = &plain};
    numeric_digits(&reading);
    str text = buf_keep(&plain, &t->memory), fraction = text;
    if (*reading.failure || !text.len) return dialect_fail(t, NULL, "Conversion Error: %s", reading.failure);
    bool is_negative = *text.ptr == '-', has_point;
    str whole = str_skip(str_take_until(&fraction, '.', &has_point), is_negative);
    expr e = {is_negative ? SQL("($q)", text) : text, .literal = text};
    bool is_integer = !has_exponent && !memchr(typed.ptr, '.', typed.len);
    if (is_integer && is_at_most(whole, is_negative ? "9223372036854775808" : "9223372036854775807")) {
        e.type = is_at_most(whole, is_negative ? "2147483648" : "2147483647") ? TYPE(INTEGER) : TYPE(BIGINT);
        return e;
    }
    if (whole.len + fraction.len > MOST_PRECISION)
        return tr_from_exact(t, SQL("$s", text), (int)fraction.len);
    e.type = tr_decimal((int)(whole.len + fraction.len), (int)fraction.len);
    if (is_integer && t->is_mysql && !is_negative && is_at_most(whole, "18446744073709551615"))
        e.type = (dialect_type){DIALECT_BIGINT, .is_unsigned = true};
    if (!has_point) e.sql = tr_cast(t, SQL("$s", text), e.type);
    return e;
}

/* MySQL's x'41' is bytes, and a number where one is wanted. */
static expr translate_bits(translator *t, const node *n) {
    if (!t->is_mysql || n->length < 3) return tr_refuse(t, n);
    str digits = {n->text + 2, n->length - 2 - (n->text[1] == '\'')};
    bool is_hex = ascii_lower(n->text[0]) == 'x' || n->text[1] == 'x';
    expr e =
        tr_typed(digits.len ? SQL("$q($s)", is_hex ? STR("unhex") : STR("unbin"), digits) : STR("''::BLOB"),
                 TYPE(BLOB));
    buf number = {0};
    buf_printf(&number, "%llu", strtoull(SQL("0$q", digits).ptr, NULL, is_hex ? 16 : 2));
    e.literal = buf_keep(&number, &t->memory);
    return e;
}

static str joined_strings(translator *t, const node *n) {
    if (IS(n, STRING)) return tr_unquote(t, tr_text(n));
    texts parts = {0};
    EACH_CHILD (c, n) {
        PUSH(parts, tr_unquote(t, tr_text(c)));
    }
    return tr_join(t, parts, "");
}

expr tr_parameter(translator *t, unsigned number) {
    dialect_type type = t->parameters[number - 1];
    str sql = SQL("$$d", (int64_t)number);
    if (!type.kind) return (expr){sql, .parameter = number};
    if (type.kind == DIALECT_DECIMAL && !type.precision) type.scale = DIALECT_ANY_SCALE;
    if (type.kind >= DIALECT_TIMESTAMP && type.kind <= DIALECT_TIME) type.scale = DIALECT_ANY_SCALE;
    return tr_from_stored(t, tr_cast(t, sql, type), type);
}

str tr_constant(translator *t, expr e, const char *stand_in) {
    bool is_parameter = e.parameter || str_starts_with(e.sql, STR("CAST($"));
    t->needs_values |= is_parameter;
    return is_parameter ? str_of(stand_in) : e.literal;
}

/* ---- Casts ---- */

static expr translate_cast(translator *t, const node *type, expr value) {
    dialect_type to = tr_named_type(t, type).type;
    if (t->is_mysql && to.kind == DIALECT_TIMESTAMPTZ) to.kind = DIALECT_TIMESTAMP;
    if (t->is_mysql && to.kind == DIALECT_BLOB && CHILD(type, ARGUMENTS)) return tr_refuse(t, type);
    if (t->is_mysql && dialect_is_integer(to)) to.kind = DIALECT_BIGINT;
    return tr_convert(t, value, to, TO_CAST);
}

static expr translate_typed_literal(translator *t, const node *n) {
    const node *name = CHILD(n->child, PATH)->child;
    expr value = dialect_expression(t, n->child->next);
    if (t->is_mysql && *name->text == '_')
        return tr_convert(t, value, smew_sql_node_is(name, "_binary") ? TYPE(BLOB) : TYPE(TEXT), TO_CAST);
    if (t->is_mysql && smew_sql_node_is(name, "TIMESTAMP")) {
        value = tr_temporal(t, value);
        return tr_convert(t, value, (dialect_type){DIALECT_TIMESTAMP, .scale = value.type.scale}, TO_WIDEN);
    }
    return translate_cast(t, n->child, value);
}

static expr translate_interval(translator *t, const node *n) {
    const node *unit = n->child->next;
    expr value = dialect_expression(t, n->child);
    if (t->is_mysql || !value.literal.ptr) return tr_refuse(t, n);
    str span = unit ? tr_text(unit) : STR("second");
    const char *space = memrchr(span.ptr, ' ', span.len);
    if (unit && (unit->child || unit->next || tr_is(span, "MINUTE TO SECOND"))) return tr_refuse(t, n);
    return tr_interval(t, value, space ? str_between(space + 1, span.ptr + span.len) : span);
}

static expr translate_collate(translator *t, const node *n) {
    const node *name = n->child->next->child;
    while (name->next) name = name->next;
    str collation = dialect_name(t, name);
    bool is_default = tr_is(collation, "default");
    bool is_by_bytes = tr_is_listed("C,POSIX,ucs_basic,C.UTF-8,C.utf8,binary", collation) ||
                       (collation.len > 4 && tr_is(str_skip(collation, collation.len - 4), "_bin"));
    if (!is_default && (!is_by_bytes || t->options->text_key || t->options->order_key))
        return dialect_fail(
            t, name, "Not implemented Error: the collation %.*s is not supported: text compares by bytes",
            STR_ARG(collation));
    return tr_settle(t, dialect_expression(t, n->child));
}

/* ---- CASE ---- */

expr tr_choose(translator *t, texts conditions, exprs values) {
    exprs ordered = {0}; /* PostgreSQL looks at the ELSE first, which decides between the kinds of text */
    size_t shift = values.count > conditions.count && !t->is_mysql ? values.count - 1 : 0;
    for (size_t i = 0; i < values.count; i++) PUSH(ordered, values.items[(i + shift) % values.count]);
    expr chosen = {STR("NULL"), .type = tr_unify(t, ordered.items, ordered.count)};
    for (size_t i = 0; i < ordered.count; i++) values.items[(i + shift) % values.count] = ordered.items[i];
    for (layer l = LAYER_VALUE; l < LAYERS && values.count >= conditions.count; l++) {
        if (!tr_has_layer(values.items, values.count, l)) continue;
        texts parts = {0};
        for (size_t i = 0; i < values.count; i++) {
            str value = tr_layer(t, values.items[i], l);
            PUSH(parts, i < conditions.count ? SQL("WHEN $q THEN $q", conditions.items[i], value)
                                             : SQL("ELSE $q", value));
        }
        tr_set_layer(&chosen, l, SQL("CASE $q END", tr_join(t, parts, " ")));
    }
    return chosen;
}

static expr translate_case(translator *t, const node *n) {
    bool has_operand = !IS(n->child, WHEN);
    expr operand = has_operand ? tr_settle(t, dialect_expression(t, n->child)) : tr_null();
    bool is_volatile = has_operand && tr_is_volatile(operand.sql);
    texts conditions = {0};
    exprs values = {0};
    for (const node *c = has_operand ? n->child->next : n->child; c; c = c->next) {
        expr first = dialect_expression(t, c->child);
        if (IS(c, WHEN))
            PUSH(conditions,
                 has_operand
                     ? tr_compare(t, "=", is_volatile ? tr_typed(STR("once"), operand.type) : operand, first)
                     : tr_truth(t, first, c));
        PUSH(values, IS(c, WHEN) ? dialect_expression(t, c->child->next) : first);
    }
    expr chosen = tr_choose(t, conditions, values);
    if (!is_volatile) return chosen;
    return tr_from_stored(
        t, SQL("list_transform([$q], lambda once: $q)[1]", operand.sql, tr_stored(t, chosen)), chosen.type);
}

/* ---- Subqueries, arrays and rows ---- */

static expr translate_subquery(translator *t, const node *n, const char *around) {
    rowset rows = tr_query(t, n);
    if (rows.fields.count != 1) return dialect_fail(t, n, "Binder Error: the subquery must give one column");
    expr *only = &rows.fields.items[0].value, value = *only;
    bool keeps_digits = HAS_TYPE(value, DECIMAL) && (value.places.ptr || value.exact.ptr) &&
                        !rows.distinct.len && !rows.whole.ptr && !*around;
    if (keeps_digits) *only = tr_typed(tr_exact(t, value), TYPE(TEXT));
    str sql = tr_render(t, &rows, AS_VALUES);
    if (keeps_digits) return tr_from_exact(t, SQL("($q)", sql), tr_scale(value));
    dialect_type type = rows.fields.items[0].value.type;
    type.dimensions += *around != '\0';
    return tr_from_stored(t, SQL("$q($q)", str_of(around), sql), type);
}

static expr translate_exists(translator *t, const node *n) {
    rowset rows = tr_query(t, n->child);
    return tr_typed(SQL("EXISTS ($q)", tr_render(t, &rows, AS_VALUES)), TYPE(BOOLEAN));
}

static exprs translate_each(translator *t, const node *list) {
    exprs values = {0};
    EACH_CHILD (c, list) {
        PUSH(values, dialect_expression(t, c));
    }
    return values;
}

static expr translate_array(translator *t, const node *n) {
    exprs values = translate_each(t, n);
    EACH_CHILD (row, n) {
        const node *a = row->child, *b = IS(row, ARRAY) && IS(row->next, ARRAY) ? row->next->child : a;
        while (a && b) a = a->next, b = b->next;
        if (a || b) dialect_fail(t, row->next, "Binder Error: the rows of an array must be of one length");
    }
    dialect_type type = tr_unify(t, values.items, values.count);
    if (!type.kind) type = TYPE(TEXT);
    if (tr_has_layer(values.items, values.count, LAYER_PLACES)) type.scale = DIALECT_ANY_SCALE;
    texts parts = {0};
    for (size_t i = 0; i < values.count; i++)
        PUSH(parts, tr_has_any_scale(type) ? tr_exact(t, values.items[i]) : tr_stored(t, values.items[i]));
    type.dimensions++;
    return tr_typed(tr_cast(t, SQL("[$q]", tr_join(t, parts, ", ")), type), type);
}

static expr translate_row(translator *t, const node *n) {
    exprs values = translate_each(t, n);
    texts parts = {0};
    for (size_t i = 0; i < values.count; i++)
        PUSH(parts, SQL("f$d := $q", (int64_t)i + 1, tr_settle(t, values.items[i]).sql));
    return (expr){SQL("struct_pack($q)", tr_join(t, parts, ", ")), TYPE(OTHER),
                  .record = tr_record(t, values)};
}

static str bound_of(translator *t, const node *n, const char *absent) {
    return IS(n, EMPTY) ? str_of(absent)
                        : tr_convert(t, dialect_expression(t, n), TYPE(BIGINT), TO_ASSIGN).sql;
}

/* Where any subscript is a slice, a plain n means 1:n. */
static str slice(translator *t, str array, nodes subscripts, size_t level) {
    const node *inside = subscripts.items[subscripts.count - 1 - level];
    bool is_slice = IS(inside, SLICE);
    str sql = FILL("list_slice($1, CASE WHEN $2 < 1 THEN 1 ELSE $2 END, CASE WHEN $3 < 0 THEN 0 ELSE $3 END)",
                   array, is_slice ? bound_of(t, inside->child, "1") : STR("1"),
                   bound_of(t, is_slice ? inside->child->next : inside, "2147483647"));
    if (level + 1 == subscripts.count) return sql;
    str name = tr_made_up(t, STR("e"));
    return SQL("list_filter(list_transform($q, lambda $q: $q), lambda $q: len($q) > 0)", sql, name,
               slice(t, name, subscripts, level + 1), name, name);
}

/* DuckDB counts a negative subscript from the end. */
static expr take_item(translator *t, expr whole, const node *inside, const node *at) {
    dialect_type type = whole.type;
    if (IS(inside, SLICE)) return tr_refuse(t, at);
    if (dialect_is_vector(type))
        return tr_typed(SQL("($q)[greatest($q + 1, 0)]", whole.sql, bound_of(t, inside, "")),
                        (dialect_type){.kind = type.kind});
    if (type.dimensions) {
        type.dimensions--;
        return tr_from_stored(t, SQL("($q)[greatest($q, 0)]", whole.sql, bound_of(t, inside, "")), type);
    }
    expr both[] = {whole, dialect_expression(t, inside)};
    return HAS_TYPE(whole, JSON) ? tr_must_apply(t, at, STR("->"), both, 2)
                                 : tr_ask_type(t, "($1)[$2]", both, 2, at);
}

/* PostgreSQL takes a run of subscripts together, and gives NULL unless there is one for each dimension. */
static expr translate_subscript(translator *t, const node *n) {
    nodes subscripts = {0}; /* the last is first */
    bool has_slice = false;
    const node *base = n;
    do {
        PUSH(subscripts, base->child->next);
        has_slice |= IS(base->child->next, SLICE);
        base = base->child;
    } while (IS(base, SUBSCRIPT) && !tr_replacement(t, base) &&
             !(t->scope->is_grouped && tr_find_group(t, base)));
    expr e = dialect_expression(t, base);
    size_t dimensions = dialect_is_vector(e.type) ? 0 : e.type.dimensions;
    if (has_slice && subscripts.count && subscripts.count <= dimensions)
        return tr_typed(slice(t, e.sql, subscripts, 0), e.type);
    bool has_members = e.type.kind == DIALECT_OTHER || e.type.kind == DIALECT_JSON;
    if (!has_slice &&
        (subscripts.count < dimensions || (dimensions && subscripts.count > dimensions && !has_members))) {
        subscripts.count = 0;
        for (; e.type.dimensions; e.type.dimensions--) e.sql = SQL("($q)[0]", e.sql);
        e = tr_from_stored(t, e.sql, e.type);
    }
    while (subscripts.count) e = take_item(t, e, subscripts.items[--subscripts.count], n);
    return e;
}

static expr translate_logic(translator *t, const node *n) {
    texts parts = {0};
    EACH_CHILD (c, n) {
        PUSH(parts, tr_truth(t, dialect_expression(t, c), c));
    }
    return tr_typed(SQL("($q)", tr_join(t, parts, IS(n, AND) ? " AND " : " OR ")), TYPE(BOOLEAN));
}

/* ---- Any expression ---- */

static bool ask_plugins(translator *t, const node *n, expr *out) {
    if (!IS(n, FUNCTION) && !IS(n, CAST) && !IS(n, TYPED_LITERAL) && !IS(n, VARIABLE)) return false;
    for (const dialect_plugin **p = t->session->plugins; *p; p++) {
        *out = (expr){0};
        if ((*p)->expression && (*p)->expression(t, n, out)) return true;
    }
    return false;
}

static expr translate_node(translator *t, const node *n) {
    switch (n->kind) {
    case SMEW_SQL_NODE_NULL: return tr_null();
    case SMEW_SQL_NODE_BOOLEAN: return tr_typed(tr_text(n), TYPE(BOOLEAN));
    case SMEW_SQL_NODE_NUMBER: return tr_number_literal(t, tr_text(n));
    case SMEW_SQL_NODE_STRING:
    case SMEW_SQL_NODE_STRINGS: return tr_string(t, joined_strings(t, n));
    case SMEW_SQL_NODE_BITS: return translate_bits(t, n);
    case SMEW_SQL_NODE_PARAMETER: return n->parameter ? tr_parameter(t, n->parameter) : tr_refuse(t, n);
    case SMEW_SQL_NODE_COLUMN: return tr_column(t, n);
    case SMEW_SQL_NODE_PARENS: return dialect_expression(t, n->child);
    case SMEW_SQL_NODE_CAST: return translate_cast(t, n->child->next, dialect_expression(t, n->child));
    case SMEW_SQL_NODE_TYPED_LITERAL: return translate_typed_literal(t, n);
    case SMEW_SQL_NODE_INTERVAL: return translate_interval(t, n);
    case SMEW_SQL_NODE_COLLATE: return translate_collate(t, n);
    case SMEW_SQL_NODE_CASE: return translate_case(t, n);
    case SMEW_SQL_NODE_SUBQUERY: return translate_subquery(t, n, "");
    case SMEW_SQL_NODE_ARRAY_QUERY: return translate_subquery(t, n->child, "ARRAY");
    case SMEW_SQL_NODE_EXISTS: return translate_exists(t, n);
    case SMEW_SQL_NODE_ARRAY: return translate_array(t, n);
    case SMEW_SQL_NODE_ROW: return translate_row(t, n);
    case SMEW_SQL_NODE_SUBSCRIPT: return translate_subscript(t, n);
    case SMEW_SQL_NODE_FIELD:
        return IS(n->child->next, NAME)
                   ? tr_member(t, dialect_expression(t, n->child), dialect_name(t, n->child->next), n)
                   : tr_refuse(t, n);
    case SMEW_SQL_NODE_AND:
    case SMEW_SQL_NODE_OR: return translate_logic(t, n);
    case SMEW_SQL_NODE_FUNCTION: return tr_call(t, n);
    case SMEW_SQL_NODE_STAR: return n->child && !n->child->next ? tr_column(t, n) : tr_refuse(t, n);
    case SMEW_SQL_NODE_ODBC:
        return smew_sql_node_is(n->child, "d") || smew_sql_node_is(n->child, "ts")
                   ? tr_temporal(t, dialect_expression(t, n->child->next))
                   : dialect_expression(t, n->child->next);
    default: return tr_operator(t, n);
    }
}

expr dialect_expression(translator *t, const node *n) {
    if (t->status || !n) return dialect_fail(t, NULL, "Parser Error: an expression is missing");
    const dialect_replacement *given = tr_replacement(t, n);
    if (given)
        return tr_from_duckdb(t, SQL("($q)", given->sql),
                              given->columns ? given->columns->type : TYPE(OTHER));
    bool may_be_grouped =
        t->scope->is_grouped && !t->scope->in_aggregate && (n->child || IS(n, PARAMETER)) && !IS(n, COLUMN);
    const group *g = may_be_grouped ? tr_find_group(t, n) : NULL;
    if (g) return g->value;
    expr e;
    if (!ask_plugins(t, n, &e)) e = translate_node(t, n);
    if (t->status && t->err->pos < 0) t->err->pos = n->start;
    return t->status ? tr_null() : e;
}
