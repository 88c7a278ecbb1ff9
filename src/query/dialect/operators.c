/* operators.c: arithmetic, comparisons and patterns. Operators on other types are rows of the function
 * tables. */
#include "query/dialect/cursor.h"
#include "query/dialect/translator.h"

/* With more places, a product would leave DuckDB's 38 digits too little room. */
enum { MOST_PRODUCT_SCALE = 20, SMALL_PRECISION = 18, MYSQL_DIVISION_PLACES = 4 };

static int larger(int a, int b) { return a > b ? a : b; }
static expr truth(str sql) { return tr_typed(sql, TYPE(BOOLEAN)); }
static bool is_not_zero(expr e) { return e.literal.ptr && strspn(e.literal.ptr, "-0.") < e.literal.len; }
static bool gives_null_for_zero(const translator *t) { return t->is_mysql && !t->is_strict; }
static str operate(translator *t, str a, char op, str b) { return SQL("($q $q $q)", a, (str){&op, 1}, b); }

/* ---- Arithmetic. D in `op` is MySQL's DIV. ---- */

static expr real_arithmetic(translator *t, char op, expr a, expr b) {
    dialect_type type = !t->is_mysql && HAS_TYPE(a, FLOAT) && HAS_TYPE(b, FLOAT) ? TYPE(FLOAT) : TYPE(DOUBLE);
    str x = tr_convert(t, a, type, TO_WIDEN).sql, y = tr_convert(t, b, type, TO_WIDEN).sql;
    if (op == '+' || op == '-') return tr_typed(operate(t, x, op, y), type);
    if (op == '*')
        return tr_typed(FILL("CASE WHEN isinf($1 * $2) AND isfinite($1) AND isfinite($2) THEN #fail('value "
                             "out of range: overflow')::FLOAT ELSE $1 * $2 END",
                             x, y),
                        type);
    if (op == '%' && !t->is_mysql)
        return dialect_fail(t, NULL,
                            "Binder Error: No function matches double precision %% double precision");
    if (is_not_zero(b)) return tr_typed(operate(t, x, op, y), type);
    if (gives_null_for_zero(t)) return tr_typed(operate(t, x, op, SQL("nullif($q, 0)", y)), type);
    return tr_typed(
        FILL("CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN #fail('division by zero')::FLOAT ELSE $1 $3 $2 END", x,
             y, (str){&op, 1}),
        type);
}

static expr integer_arithmetic(translator *t, char op, expr a, expr b) {
    dialect_type type = {.kind =
                             t->is_mysql ? DIALECT_BIGINT : (dialect_kind)larger(a.type.kind, b.type.kind)};
    bool has_unsigned = a.type.is_unsigned || b.type.is_unsigned;
    str x = has_unsigned               ? SQL("CAST($q AS HUGEINT)", a.sql)
            : a.type.kind == type.kind ? a.sql
                                       : tr_cast(t, a.sql, type);
    str y = b.type.kind == type.kind || b.literal.ptr || has_unsigned ? b.sql : tr_cast(t, b.sql, type);
    if (a.literal.ptr && !has_unsigned)
        x = tr_cast(t, a.sql, type); /* or DuckDB would narrow it to the other's type */
    bool divides = op == '/' || op == 'D';
    if ((divides || op == '%') && gives_null_for_zero(t) && !is_not_zero(b)) y = SQL("nullif($q, 0)", y);
    str sql = divides ? SQL("($q // $q)", x, y) : operate(t, x, op, y);
    type.is_unsigned = op == '%' ? a.type.is_unsigned : has_unsigned;
    return tr_typed(has_unsigned ? tr_cast(t, sql, type) : sql, type);
}

static expr exact_arithmetic(translator *t, char op, expr a, expr b) {
    str x = tr_exact(t, a), y = tr_exact(t, b);
    if (t->is_strict && op == '/' && !is_not_zero(b))
        y = FILL("CASE WHEN $1 = 0 THEN #fail('Division by zero') ELSE $2 END", b.sql, y);
    if (gives_null_for_zero(t) && (op == '%' || op == 'D') && !is_not_zero(b))
        y = FILL("CASE WHEN $1 <> 0 THEN $2 END", b.sql, y);
    int scale = larger(tr_scale(a), tr_scale(b));
    switch (op) {
    case '+': return tr_from_exact(t, FILL("#add($1, $2)", x, y), scale);
    case '-': return tr_from_exact(t, FILL("#subtract($1, $2)", x, y), scale);
    case '*': return tr_from_exact(t, FILL("#multiply($1, $2)", x, y), tr_scale(a) + tr_scale(b));
    case '%': return tr_from_exact(t, FILL("#modulo($1, $2)", x, y), scale);
    case 'D': return tr_typed(FILL("CAST(#quotient($1, $2) AS BIGINT)", x, y), TYPE(BIGINT));
    default:
        return tr_from_exact(t, FILL(t->is_mysql ? "#mysql_divide($1, $2)" : "#divide($1, $2)", x, y),
                             tr_scale(a) + MYSQL_DIVISION_PLACES);
    }
}

static expr decimal_arithmetic(translator *t, char op, expr a, expr b) {
    bool multiplies = op == '*';
    int scale = multiplies ? tr_scale(a) + tr_scale(b) : larger(tr_scale(a), tr_scale(b));
    if (op == 'D' && !a.exact.ptr && dialect_is_integer(b.type) && !b.type.is_unsigned &&
        tr_whole_digits(a) <= SMALL_PRECISION)
        return integer_arithmetic(t, op, tr_typed(SQL("CAST(trunc($q) AS BIGINT)", a.sql), TYPE(BIGINT)), b);
    if (a.exact.ptr || b.exact.ptr || (op != '+' && op != '-' && !multiplies) ||
        (multiplies && scale > MOST_PRODUCT_SCALE))
        return exact_arithmetic(t, op, a, b);
    int whole = multiplies ? tr_whole_digits(a) + tr_whole_digits(b)
                           : larger(tr_whole_digits(a), tr_whole_digits(b)) + 1;
    dialect_type type = tr_decimal(whole + scale, scale);
    /* DuckDB keeps the result of two short decimals short, and fails if it does not fit. */
    int room = type.precision > SMALL_PRECISION ? SMALL_PRECISION + 1 : 0,
        own = tr_whole_digits(a) + tr_scale(a);
    str x =
        HAS_TYPE(a, DECIMAL) && !room ? a.sql : tr_cast(t, a.sql, tr_decimal(larger(own, room), tr_scale(a)));
    str y = HAS_TYPE(b, DECIMAL) ? b.sql : tr_cast(t, b.sql, tr_decimal(tr_whole_digits(b), 0));
    expr result = tr_typed(operate(t, x, op, y), type);
    if (a.places.ptr || b.places.ptr)
        result.places = FILL(multiplies ? "($1 + $2)" : "greatest($1, $2)", tr_layer(t, a, LAYER_PLACES),
                             tr_layer(t, b, LAYER_PLACES));
    return result;
}

expr tr_arithmetic(translator *t, char op, expr a, expr b) {
    expr *untyped = !a.type.kind ? &a : &b, *other = untyped == &a ? &b : &a;
    if (!untyped->type.kind && tr_is_number(*other) && (!t->is_mysql || untyped->is_null))
        *untyped = tr_convert(t, *untyped,
                              HAS_TYPE(*other, DECIMAL) && !t->is_mysql
                                  ? tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE)
                                  : other->type,
                              TO_CAST);
    a = tr_number(t, a);
    b = tr_number(t, b);
    if (!tr_is_number(a) || !tr_is_number(b))
        return dialect_fail(t, NULL, "Binder Error: No function matches %s %c %s",
                            tr_type_name(t, a.type).ptr, op, tr_type_name(t, b.type).ptr);
    if (op == 'D' && tr_is_real(a))
        a = tr_convert(t, a, tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE), TO_CAST);
    if (op == 'D' && tr_is_real(b))
        b = tr_convert(t, b, tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE), TO_CAST);
    if (tr_is_real(a) || tr_is_real(b)) return real_arithmetic(t, op, a, b);
    if (dialect_is_integer(a.type) && dialect_is_integer(b.type) && (op != '/' || !t->is_mysql))
        return integer_arithmetic(t, op, a, b);
    return decimal_arithmetic(t, op, a, b);
}

expr tr_negate(translator *t, expr e) {
    if (HAS_TYPE(e, INTERVAL)) return tr_typed(SQL("(- $q)", e.sql), e.type);
    e = tr_number(t, e);
    if (!tr_is_number(e))
        return dialect_fail(t, NULL, "Binder Error: No function matches - %s", tr_type_name(t, e.type).ptr);
    if (e.literal.ptr)
        return tr_number_literal(t, *e.literal.ptr == '-' ? str_skip(e.literal, 1) : SQL("-$q", e.literal));
    if (e.exact.ptr) return tr_from_exact(t, FILL("#subtract('0', $1)", e.exact), tr_scale(e));
    if (t->is_mysql && dialect_is_integer(e.type)) e = tr_convert(t, e, TYPE(BIGINT), TO_WIDEN);
    return (expr){SQL("(- $q)", e.sql), e.type, .places = e.places};
}

/* ---- Comparisons ---- */

static bool is_ordering(const char *op) { return (*op == '<' && op[1] != '>') || *op == '>'; }

str tr_compare(translator *t, const char *op, expr a, expr b) {
    expr both[] = {a, b};
    tr_align(t, both, 2);
    if (tr_is_computed_exactly(both[0]) && (both[1].literal.ptr || tr_is_computed_exactly(both[1])))
        return SQL("($q $q $q)", tr_exact_key(t, both[0]), str_of(op), tr_exact_key(t, both[1]));
    return SQL("($q $q $q)", tr_key(t, both[0], is_ordering(op)), str_of(op),
               tr_key(t, both[1], is_ordering(op)));
}

static const char *comparison_of(str op) {
    static const char *const known[] = {
        "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (tr_is(op, known[i])) return known[i];
    return tr_is(op, "<=>") ? "IS NOT DISTINCT FROM" : tr_is(op, "!=") ? "<>" : NULL;
}

/* One value, or the members of a row. */
static exprs members_of(translator *t, const node *n) {
    exprs values = {0};
    while (IS(n, PARENS)) n = n->child;
    if (!IS(n, ROW)) PUSH(values, dialect_expression(t, n));
    EACH_CHILD (c, IS(n, ROW) ? n : NULL) {
        PUSH(values, dialect_expression(t, c));
    }
    return values;
}

static str compare_rows(translator *t, const char *op, exprs a, exprs b) {
    if (a.count != b.count || !a.count)
        return dialect_fail(t, NULL, "Binder Error: rows of different lengths cannot be compared").sql;
    str sql = tr_compare(t, op, a.items[a.count - 1], b.items[a.count - 1]);
    const char strictly[] = {*op, '\0'};
    bool needs_all = *op == '=' || strstr(op, "NOT");
    for (size_t i = a.count - 1; i-- > 0;) {
        str first = tr_compare(t, is_ordering(op) ? strictly : op, a.items[i], b.items[i]);
        sql = is_ordering(op)
                  ? SQL("($q OR $q AND $q)", first, tr_compare(t, "=", a.items[i], b.items[i]), sql)
                  : SQL("($q $q $q)", first, needs_all ? STR("AND") : STR("OR"), sql);
    }
    return sql;
}

/* `how` is ANY or ALL. */
static str compare_with_query(translator *t, const char *op, str how, exprs left, const node *subquery) {
    rowset rows = tr_convertible(t, tr_query(t, subquery));
    if (rows.fields.count != left.count)
        return dialect_fail(t, subquery, "Binder Error: the subquery has the wrong number of columns").sql;
    texts keys = {0};
    for (size_t i = 0; i < left.count; i++) {
        expr both[] = {left.items[i], rows.fields.items[i].value};
        tr_align(t, both, 2);
        PUSH(keys, tr_key(t, both[0], is_ordering(op)));
        rows.fields.items[i].value = tr_typed(tr_key(t, both[1], is_ordering(op)), TYPE(OTHER));
    }
    str sql = tr_render(t, &rows, AS_VALUES), key = tr_join(t, keys, ", ");
    bool is_in = *op == '=' && tr_is(how, "ANY"), is_not_in = strcmp(op, "<>") == 0 && tr_is(how, "ALL");
    if (is_in || is_not_in) return SQL("(($q) $q ($q))", key, is_in ? STR("IN") : STR("NOT IN"), sql);
    return SQL("(($q) $q $q ($q))", key, str_of(op), how, sql);
}

static str match_pattern(translator *t, const node *n, str op, expr text, expr pattern);

/* The element is an expression of a lambda. */
static str compare_with_array(translator *t, const node *n, str op, expr left, const node *quantified) {
    expr array = tr_flattened(t, dialect_expression(t, quantified->child));
    dialect_type wanted = tr_settle(t, left).type;
    wanted.dimensions = 1;
    wanted.length = 0;
    if (wanted.kind == DIALECT_DECIMAL) wanted.scale = DIALECT_ANY_SCALE;
    if (!array.type.kind) array = tr_convert(t, array, wanted, TO_CAST);
    if (array.type.dimensions != 1)
        return dialect_fail(t, n, "Binder Error: ANY and ALL need a subquery or an array").sql;
    array.type.dimensions = 0;
    str name = tr_made_up(t, STR("e"));
    expr both[] = {left, tr_from_stored(t, name, array.type)};
    bool is_all = smew_sql_node_is(quantified, "ALL");
    if (!is_all && tr_is(op, "=")) {
        tr_align(t, both, 2);
        str key = tr_key(t, both[1], false),
            keys = str_equal(key, name) ? array.sql
                                        : SQL("list_transform($q, lambda $q: $q)", array.sql, name, key);
        return FILL("CASE WHEN list_contains($2, $1) THEN TRUE WHEN len($2) = 0 OR $1 IS NOT NULL AND "
                    "len($2) = list_count($2) THEN FALSE END",
                    tr_key(t, both[0], false), keys);
    }
    str test = comparison_of(op) ? tr_compare(t, comparison_of(op), left, both[1])
                                 : match_pattern(t, n, op, left, both[1]);
    return FILL("CASE WHEN list_contains($1, $2) THEN $2 WHEN len($1) = list_count($1) THEN NOT $2 END",
                SQL("list_transform($q, lambda $q: $q)", array.sql, name, test),
                is_all ? STR("FALSE") : STR("TRUE"));
}

static str translate_comparison(translator *t, const node *n, const char *op) {
    const node *right = n->child->next;
    exprs left = members_of(t, n->child);
    if (IS(right, QUANTIFIED) && IS(right->child, SUBQUERY))
        return compare_with_query(t, op, smew_sql_node_is(right, "ALL") ? STR("ALL") : STR("ANY"), left,
                                  right->child);
    if (IS(right, QUANTIFIED))
        return left.count == 1 ? compare_with_array(t, n, str_of(op), left.items[0], right)
                               : tr_refuse(t, n).sql;
    if (left.count < 2 || !IS(right, SUBQUERY)) return compare_rows(t, op, left, members_of(t, right));
    rowset rows = tr_convertible(t, tr_query(t, right));
    exprs found = {0};
    for (size_t i = 0; i < rows.fields.count; i++) PUSH(found, rows.fields.items[i].value);
    return SQL("($qSELECT $q$q)", rows.with, compare_rows(t, op, left, found), rows.rest);
}

/* MySQL compares each member of a mixed list in its own way. */
static bool is_of_one_sort(const translator *t, exprs values) {
    for (size_t i = 2; t->is_mysql && i < values.count; i++)
        if (values.items[i].type.kind && tr_is_number(values.items[i]) != tr_is_number(values.items[1]))
            return false;
    return true;
}

static str translate_in(translator *t, const node *n) {
    const node *right = n->child->next;
    exprs values = members_of(t, n->child);
    if (IS(right, SUBQUERY)) return compare_with_query(t, "=", STR("ANY"), values, right);
    if (!IS(right, LIST) || !values.count) return tr_refuse(t, n).sql;
    texts parts = {0};
    size_t width = values.count;
    EACH_CHILD (c, right) {
        if (width > 1)
            PUSH(parts, compare_rows(t, "=", values, members_of(t, c)));
        else
            PUSH(values, dialect_expression(t, c));
    }
    if (width == 1 && is_of_one_sort(t, values)) {
        tr_align(t, values.items, values.count);
        for (size_t i = 1; i < values.count; i++) PUSH(parts, tr_key(t, values.items[i], false));
        return SQL("($q IN ($q))", tr_key(t, values.items[0], false), tr_join(t, parts, ", "));
    }
    for (size_t i = 1; width == 1 && i < values.count; i++)
        PUSH(parts, tr_compare(t, "=", values.items[0], values.items[i]));
    return SQL("($q)", tr_join(t, parts, " OR "));
}

static str translate_between(translator *t, const node *n) {
    expr all[] = {dialect_expression(t, n->child), dialect_expression(t, n->child->next),
                  dialect_expression(t, n->child->next->next)};
    tr_align(t, all, COUNT_OF(all));
    return FILL(tr_mentions(n, " SYMMETRIC") ? "($1 BETWEEN $2 AND $3 OR $1 BETWEEN $3 AND $2)"
                                             : "($1 BETWEEN $2 AND $3)",
                tr_key(t, all[0], true), tr_key(t, all[1], true), tr_key(t, all[2], true));
}

/* ---- Patterns ---- */

static const struct {
    const char *names, *opposites, *sql; /* $3 is the escape character */
    bool is_like;
} patterns[] = {
    {"LIKE,~~", "NOT LIKE,!~~", "($1 LIKE $2 ESCAPE $3)", true},
    {"ILIKE,~~*", "NOT ILIKE,!~~*", "(lower($1) LIKE lower($2) ESCAPE $3)", true},
    {"SIMILAR TO", "NOT SIMILAR TO", "regexp_full_match($1, #similar($2, $3), 's')", false},
    {"~", "!~", "regexp_matches($1, $2, 's')", false},
    {"~*", "!~*", "regexp_matches($1, $2, 'si')", false},
    {"REGEXP", "NOT REGEXP", "regexp_matches($1, $2)", false},
};

expr tr_regular_expression(translator *t, expr pattern) {
    if (t->is_mysql || !pattern.literal.ptr || !memchr(pattern.literal.ptr, '\\', pattern.literal.len))
        return pattern;
    static const char theirs[] = "ymMYZ", ours[] = "bbbBz";
    char *text = (char *)arena_copy(&t->memory, pattern.literal).ptr;
    for (size_t i = 0; text && i + 1 < pattern.literal.len; i++) {
        if (text[i] != '\\' || !text[++i]) continue;
        const char *found = strchr(theirs, text[i]);
        if (text[i] == 'b')
            dialect_fail(t, NULL,
                         "Not implemented Error: \\b is a backspace in PostgreSQL, and is not supported; \\y "
                         "is a word's edge");
        /* RE2 has one mark for both edges of a word, so the word must be beside it. */
        bool is_edge =
            text[i] == 'm'
                ? cursor_is_word_character(text[i + 1]) ||
                      (text[i + 1] == '\\' && text[i + 2] && strchr("wd", text[i + 2]))
                : text[i] != 'M' || (i > 1 && (cursor_is_word_character(text[i - 2]) || text[i - 2] == '+'));
        if (found && is_edge) text[i] = ours[found - theirs];
    }
    return text ? tr_settle(t, tr_string(t, (str){text, pattern.literal.len})) : pattern;
}

/* It has no ptr if `op` is no such operator. */
static str match_pattern(translator *t, const node *n, str op, expr text, expr pattern) {
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        bool is_opposite = tr_is_listed(patterns[i].opposites, op);
        if (!is_opposite && !tr_is_listed(patterns[i].names, op)) continue;
        const node *given = smew_sql_clause(n, "ESCAPE");
        str escape = given ? tr_text_of(t, dialect_expression(t, given->child)) : STR("'\\'");
        bool is_plain = patterns[i].is_like && !given && pattern.literal.ptr &&
                        !memchr(pattern.literal.ptr, '\\', pattern.literal.len);
        text = tr_settle(t, text);
        pattern = tr_settle(t, pattern);
        if (!t->is_mysql && !HAS_TYPE(text, TEXT))
            dialect_fail(t, n, "Binder Error: No function matches %s %.*s text",
                         tr_type_name(t, text.type).ptr, STR_ARG(op));
        if (t->options->like_key && !patterns[i].is_like) tr_refuse(t, n);
        const char *template = !is_plain ? patterns[i].sql
                               : i       ? "(lower($1) LIKE lower($2))"
                                         : "($1 LIKE $2)";
        if (*patterns[i].names == '~') pattern = tr_regular_expression(t, pattern);
        str sql =
            FILL(template, tr_like_key(t, text, pattern.type), tr_like_key(t, pattern, text.type), escape);
        return is_opposite ? SQL("(NOT $q)", sql) : sql;
    }
    return (str){0};
}

/* ---- Each kind of node ---- */

/* OPERATOR(pg_catalog.~) is ~. */
static str operator_of(const node *n) {
    str op = tr_text(n);
    if (!str_starts_with(op, STR("OPERATOR("))) return op;
    const char *dot = memrchr(op.ptr, '.', op.len);
    return str_between(dot ? dot + 1 : op.ptr + strlen("OPERATOR("), op.ptr + op.len - 1);
}

/* A period is two times, or a start and a length. It has its start and lacks its end. */
static str overlap(translator *t, const node *n) {
    exprs a = members_of(t, n->child), b = members_of(t, n->child->next);
    if (a.count != 2 || b.count != 2) return tr_refuse(t, n).sql;
    expr ends[] = {a.items[0], a.items[1], b.items[0], b.items[1]};
    for (size_t i = 1; i < COUNT_OF(ends); i += 2)
        if (HAS_TYPE(ends[i], INTERVAL)) ends[i] = tr_must_apply(t, n, STR("+"), &ends[i - 1], 2);
    tr_align(t, ends, COUNT_OF(ends));
    return FILL("CASE WHEN coalesce($1, $2) IS NULL OR coalesce($3, $4) IS NULL THEN NULL "
                "WHEN least($1, $2) = least($3, $4) THEN CASE WHEN $1 = $1 AND $2 = $2 AND $3 = $3 AND $4 = "
                "$4 THEN TRUE END "
                "WHEN least($1, $2) < greatest($3, $4) AND least($3, $4) < greatest($1, $2) THEN TRUE "
                "WHEN $1 = $1 AND $2 = $2 AND $3 = $3 AND $4 = $4 THEN FALSE END",
                ends[0].sql, ends[1].sql, ends[2].sql, ends[3].sql);
}

static expr translate_binary(translator *t, const node *n) {
    str op = operator_of(n);
    const node *left = n->child, *right = left->next;
    if (comparison_of(op)) return truth(translate_comparison(t, n, comparison_of(op)));
    if (t->is_mysql && tr_is_listed("+,-", op) &&
        (IS(right, INTERVAL) || (IS(left, INTERVAL) && tr_is(op, "+"))))
        return tr_shift_time(t, dialect_expression(t, IS(right, INTERVAL) ? left : right),
                             IS(right, INTERVAL) ? right : left, tr_is(op, "-"));
    if (tr_is(op, "OVERLAPS")) return truth(overlap(t, n));
    expr both[] = {dialect_expression(t, left), tr_null()}, result;
    if (IS(right, QUANTIFIED)) {
        str sql = IS(right->child, SUBQUERY) ? (str){0} : compare_with_array(t, n, op, both[0], right);
        return sql.ptr && (IS(n, LIKE) || memchr(op.ptr, '~', op.len)) ? truth(sql) : tr_refuse(t, n);
    }
    both[1] = dialect_expression(t, right);
    str matches = match_pattern(t, n, op, both[0], both[1]);
    if (matches.ptr) return truth(matches);
    if (tr_is(op, "XOR"))
        return truth(SQL("($q <> $q)", tr_truth(t, both[0], left), tr_truth(t, both[1], right)));
    bool is_arithmetic = tr_is_listed("+,-,*,/,%,DIV", op);
    bool has_numbers =
        (tr_is_number(both[0]) || !both[0].type.kind) && (tr_is_number(both[1]) || !both[1].type.kind);
    if (is_arithmetic && (t->is_mysql || has_numbers)) return tr_arithmetic(t, *op.ptr, both[0], both[1]);
    if (tr_apply(t, op, both, 2, &result)) return result;
    return dialect_fail(t, n, "Binder Error: No function matches %s %.*s %s",
                        tr_type_name(t, both[0].type).ptr, STR_ARG(op), tr_type_name(t, both[1].type).ptr);
}

static expr translate_unary(translator *t, const node *n) {
    str op = operator_of(n);
    expr e = dialect_expression(t, n->child);
    if (tr_is_listed("NOT,!", op)) return truth(SQL("(NOT $q)", tr_truth(t, e, n->child)));
    if (tr_is(op, "-")) return tr_negate(t, e);
    if (tr_is(op, "@")) return tr_absolute(t, e);
    if (tr_is(op, "BINARY") && t->options->text_key) return tr_refuse(t, n);
    if (tr_is_listed("+,BINARY", op)) return e; /* text already compares by bytes */
    return tr_must_apply(t, n, op, &e, 1);
}

static expr translate_postfix(translator *t, const node *n) {
    bool tests_null = tr_mentions(n, "NULL") || tr_mentions(n, "UNKNOWN");
    if (!tests_null && !tr_mentions(n, "TRUE") && !tr_mentions(n, "FALSE")) return tr_refuse(t, n);
    exprs values = members_of(t, n->child);
    texts parts = {0};
    for (size_t i = 0; i < values.count; i++) {
        expr e = values.items[i];
        if (tests_null)
            PUSH(parts,
                 SQL("$q IS $qNULL", e.exact.ptr && HAS_TYPE(e, DECIMAL) ? e.exact : tr_settle(t, e).sql,
                     tr_mentions(n, "NOT") ? STR("NOT ") : STR("")));
        else
            PUSH(parts, SQL("$q $q", tr_truth(t, e, n->child), tr_text(n)));
    }
    return truth(SQL("($q)", tr_join(t, parts, " AND ")));
}

expr tr_operator(translator *t, const node *n) {
    if (IS(n, BINARY) || IS(n, LIKE)) return translate_binary(t, n);
    if (IS(n, UNARY)) return translate_unary(t, n);
    if (IS(n, POSTFIX)) return translate_postfix(t, n);
    if (!IS(n, IN) && !IS(n, BETWEEN)) return tr_refuse(t, n);
    str sql = IS(n, IN) ? translate_in(t, n) : translate_between(t, n);
    return truth(tr_mentions(n, "NOT") ? SQL("(NOT $q)", sql) : sql);
}
