/* special.c: the functions whose type or SQL depends on more than a row of a table can say. */
#include "query/dialect/cursor.h"
#include "query/dialect/translator.h"

static expr argument(const call *c, size_t i) { return i < c->args.count ? c->args.items[i] : tr_null(); }

/* ---- Choosing among values ---- */

static texts each_sql(translator *t, exprs values) {
    texts sql = {0};
    for (size_t i = 0; i < values.count; i++) PUSH(sql, values.items[i].sql);
    return sql;
}

static expr coalesce(translator *t, call *c) {
    tr_unify(t, c->args.items, c->args.count);
    texts conditions = {0};
    for (size_t i = 0; i < c->args.count; i++) PUSH(conditions, SQL("$q IS NOT NULL", c->args.items[i].sql));
    expr chosen = tr_choose(t, conditions, c->args);
    chosen.sql = SQL("coalesce($q)", tr_join(t, each_sql(t, c->args), ", "));
    return chosen;
}

static expr choose_if(translator *t, call *c) {
    str condition = tr_truth(t, argument(c, 0), c->node);
    return tr_choose(t, (texts){&condition, 1}, (exprs){c->args.items + 1, 2});
}

static expr null_if(translator *t, call *c) {
    expr value = argument(c, 0), both[] = {value, argument(c, 1)};
    tr_align(t, both, 2);
    if (!value.type.kind || (!t->is_mysql && tr_is_number(value) && both[0].type.kind != value.type.kind))
        value = both[0];
    if (!t->is_mysql && dialect_is_integer(value.type) && HAS_TYPE(both[1], DECIMAL))
        value = tr_convert(t, value, tr_decimal(tr_whole_digits(value), 0), TO_WIDEN);
    if (value.type.oid == DIALECT_OID_VARCHAR) value.type.oid = value.type.length = 0;
    if (tr_is_volatile(value.sql)) return tr_typed(SQL("nullif($q, $q)", value.sql, both[1].sql), value.type);
    str same = tr_compare(t, "=", both[0], both[1]);
    return tr_choose(t, (texts){&same, 1}, (exprs){(expr[]){tr_null(), value}, 2});
}

/* MySQL gives NULL if any is NULL. */
static expr extreme(translator *t, call *c) {
    if (t->is_mysql) tr_align(t, c->args.items, c->args.count);
    tr_unify(t, c->args.items, c->args.count);
    texts keys = {0}, conditions = {0}, present = {0};
    for (size_t i = 0; i < c->args.count; i++) PUSH(keys, tr_key(t, c->args.items[i], true));
    str best = SQL("$q($q)", c->name, tr_join(t, keys, ", "));
    for (size_t i = 0; i < keys.count && keys.count < 100; i++)
        PUSH(conditions, SQL("$q = $q", keys.items[i], best));
    for (size_t i = 0; i < keys.count; i++) PUSH(present, SQL("$q IS NOT NULL", keys.items[i]));
    if (conditions.count < keys.count || !keys.count) return tr_refuse(t, c->node);
    expr chosen = tr_choose(t, conditions, c->args);
    if (str_equal(keys.items[0], c->args.items[0].sql)) chosen.sql = best;
    for (layer l = LAYERS; t->is_mysql && l-- > 0;)
        if (tr_has_layer(&chosen, 1, l))
            tr_set_layer(
                &chosen, l,
                SQL("CASE WHEN $q THEN $q END", tr_join(t, present, " AND "), tr_layer(t, chosen, l)));
    return chosen;
}

static expr find_in_arguments(translator *t, call *c) {
    texts parts = {0};
    for (size_t i = 1; i < c->args.count; i++)
        PUSH(parts, SQL("WHEN $q THEN $d", tr_compare(t, "=", argument(c, 0), argument(c, i)), (int64_t)i));
    return tr_typed(SQL("CASE $q ELSE 0 END", tr_join(t, parts, " ")), TYPE(INTEGER));
}

static expr pick_argument(translator *t, call *c) {
    texts parts = {0};
    for (size_t i = 1; i < c->args.count; i++) PUSH(parts, tr_text_of(t, argument(c, i)));
    return tr_typed(SQL("[$q][greatest($q, 0)]", tr_join(t, parts, ", "),
                        tr_convert(t, argument(c, 0), TYPE(BIGINT), TO_WIDEN).sql),
                    TYPE(TEXT));
}

/* ---- Numbers ---- */

static expr modulo(translator *t, call *c) { return tr_arithmetic(t, '%', argument(c, 0), argument(c, 1)); }

expr tr_absolute(translator *t, expr e) {
    e = tr_number(t, e);
    if (t->is_mysql && dialect_is_integer(e.type) && !e.type.is_unsigned)
        e = tr_convert(t, e, TYPE(BIGINT), TO_WIDEN);
    if (t->is_mysql && HAS_TYPE(e, FLOAT)) e = tr_convert(t, e, TYPE(DOUBLE), TO_WIDEN);
    if (e.exact.ptr) return tr_from_exact(t, SQL("ltrim($q, '-')", e.exact), tr_scale(e));
    return (expr){SQL("abs($q)", e.sql), e.type, .places = e.places};
}

static expr absolute(translator *t, call *c) { return tr_absolute(t, argument(c, 0)); }

/* Both dialects round a double's halves to even. */
static expr round_real(translator *t, const call *c, expr e, expr places) {
    bool rounds = tr_is(c->name, "round");
    str x = tr_convert(t, e, TYPE(DOUBLE), TO_WIDEN).sql;
    if (c->args.count == 1)
        return tr_typed(FILL(rounds ? "round_even($1, 0)" : "trunc($1)", x), TYPE(DOUBLE));
    if (!t->is_mysql)
        return dialect_fail(
            t, c->node, "Binder Error: No function matches %s(double precision, integer); cast it to numeric",
            c->name.ptr);
    int64_t count = places.literal.ptr ? helper_integer(places.literal) : 0;
    str scaled = FILL(count < 0 ? "$1 / pow(10, -$2)" : "$1 * pow(10, $2)", x, places.sql);
    str whole = FILL(rounds ? "round_even($1, 0)" : "trunc($1)", SQL("($q)", scaled));
    return tr_typed(FILL(count < 0 ? "($1 * pow(10, -$2))" : "($1 / pow(10, $2))", whole, places.sql),
                    (dialect_type){DIALECT_DOUBLE, .scale = (int8_t)(count > 0 && count <= 30 ? count : 0)});
}

static expr round_number(translator *t, call *c) {
    expr e = argument(c, 0), places = c->args.count > 1
                                          ? tr_convert(t, argument(c, 1), TYPE(INTEGER), TO_WIDEN)
                                          : tr_integer(t, 0);
    if (!e.type.kind && !t->is_mysql && c->args.count > 1)
        e = tr_convert(t, e, tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE), TO_CAST);
    e = tr_number(t, e);
    if (!tr_is_number(e)) return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
    if (tr_is_real(e) || (!t->is_mysql && c->args.count == 1 && !HAS_TYPE(e, DECIMAL)))
        return round_real(t, c, e, places);
    bool rounds = tr_is(c->name, "round");
    int64_t count = places.literal.ptr ? helper_integer(places.literal) : MOST_PRECISION;
    str digits = FILL(rounds ? "#round($1, $2)" : "#trunc($1, $2)", tr_exact(t, e), tr_text_of(t, places));
    if (t->is_mysql && dialect_is_integer(e.type))
        return count >= 0 && places.literal.ptr ? e
                                                : tr_typed(tr_cast(t, digits, TYPE(BIGINT)), TYPE(BIGINT));
    if (count > PLAIN_SCALE) return tr_from_exact(t, digits, tr_scale(e));
    int scale = count < 0 ? 0 : (int)count;
    dialect_type type = tr_decimal(e.exact.ptr ? MOST_PRECISION : tr_whole_digits(e) + 1 + scale, scale);
    if (e.exact.ptr || count < 0) return tr_typed(tr_cast(t, digits, type), type);
    return tr_typed(
        tr_cast(t, rounds || count >= tr_scale(e) ? e.sql : SQL("trunc($q, $d)", e.sql, count), type), type);
}

static expr floor_or_ceil(translator *t, call *c) {
    expr e = tr_number(t, argument(c, 0));
    bool is_floor = tr_is(c->name, "floor");
    if (t->is_mysql && dialect_is_integer(e.type)) return e;
    if (!HAS_TYPE(e, DECIMAL))
        return tr_typed(
            FILL(is_floor ? "floor($1)" : "ceil($1)", tr_convert(t, e, TYPE(DOUBLE), TO_WIDEN).sql),
            TYPE(DOUBLE));
    dialect_type type = tr_decimal(e.exact.ptr ? MOST_PRECISION : tr_whole_digits(e) + 1, 0);
    if (t->is_mysql && type.precision < 19) type = TYPE(BIGINT);
    str sql = e.exact.ptr ? FILL(is_floor ? "#floor($1)" : "#ceil($1)", e.exact)
                          : FILL(is_floor ? "floor($1)" : "ceil($1)", e.sql);
    return tr_typed(tr_cast(t, sql, type), type);
}

/* ---- Text ---- */

static expr substring(translator *t, call *c) {
    if (c->args.count == 2 && smew_sql_clause(c->arguments, "FOR"))
        return tr_must_apply(t, c->node, c->name, (expr[]){argument(c, 0), tr_integer(t, 1), argument(c, 1)},
                             3);
    if (smew_sql_clause(c->arguments, "SIMILAR") ||
        (c->args.count == 3 && smew_sql_node_is(c->arguments->child->next, "FOR")))
        return tr_refuse(t, c->node);
    return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
}

static expr trim(translator *t, call *c) {
    str name = smew_sql_clause(c->arguments, "LEADING")    ? STR("ltrim")
               : smew_sql_clause(c->arguments, "TRAILING") ? STR("rtrim")
                                                           : STR("btrim");
    bool has_text_last = c->args.count == 2 && smew_sql_clause(c->arguments, "FROM") &&
                         smew_sql_clause(c->arguments, "FROM")->child == c->typed.items[1];
    return tr_must_apply(t, c->node, name,
                         has_text_last ? (expr[]){argument(c, 1), argument(c, 0)} : c->args.items,
                         c->args.count);
}

/* PostgreSQL's format, with %s, %I and %L, each of which may have a place and a width. */
static expr format(translator *t, call *c) {
    str rest = tr_constant(t, argument(c, 0), "");
    if (!rest.ptr) return tr_refuse(t, c->node);
    texts parts = {0};
    size_t next = 1;
    for (bool has_mark = true; has_mark;) {
        PUSH(parts, SQL("$s", str_take_until(&rest, '%', &has_mark)));
        if (!has_mark) break;
        str ahead = rest, place = cursor_digits(&ahead, 4);
        if (cursor_accept(&ahead, '$')) {
            next = (size_t)helper_integer(place);
            rest = ahead;
        }
        bool pads_right = cursor_accept(&rest, '-');
        str width = cursor_digits(&rest, 4);
        if (!cursor_is_at(rest, "%sIL") || (*rest.ptr != '%' && (!next || next >= c->args.count)))
            return tr_refuse(t, c->node);
        expr value = *rest.ptr == '%' ? tr_typed(STR("'%'"), TYPE(TEXT))
                                      : tr_typed(tr_shown(t, tr_settle(t, argument(c, next++))), TYPE(TEXT));
        if (*rest.ptr == 'I' || *rest.ptr == 'L')
            value = tr_must_apply(
                t, c->node, *rest.ptr == 'I' ? STR("format identifier") : STR("quote_nullable"), &value, 1);
        PUSH(parts, !width.len ? value.sql
                               : FILL(pads_right ? "rpad($1, greatest($2, length($1))::INTEGER, ' ')"
                                                 : "lpad($1, greatest($2, length($1))::INTEGER, ' ')",
                                      SQL("coalesce($q, '')", value.sql), width));
        rest = str_skip(rest, 1);
    }
    return tr_typed(SQL("concat($q)", tr_join(t, parts, ", ")), TYPE(TEXT));
}

/* The flags must be known, to be put in DuckDB's terms: the last argument, where there are `with_flags`. */
static expr regexp(translator *t, call *c) {
    size_t with_flags = tr_is(c->name, "regexp_replace") ? 4 : 3;
    str flags = c->args.count == with_flags ? tr_constant(t, argument(c, with_flags - 1), "") : STR("");
    if (!flags.ptr || strspn(flags.ptr, "gic") < flags.len || c->args.count > with_flags)
        return tr_refuse(t, c->node);
    bool finds_all = tr_is(c->name, "regexp_matches") && strchr(flags.ptr, 'g');
    if (finds_all) flags = strchr(flags.ptr, 'i') ? STR("i") : STR("");
    expr args[] = {argument(c, 0), tr_regular_expression(t, argument(c, 1)), argument(c, 2), tr_null()};
    args[with_flags - 1] = tr_string(t, SQL("s$q", flags));
    if (!tr_is_listed("regexp_match,regexp_matches", c->name))
        return tr_must_apply(t, c->node, c->name, args, with_flags);
    str pattern = tr_constant(t, args[1], "");
    if (!pattern.ptr) return tr_refuse(t, c->node);
    texts groups = {0};
    str text = tr_text_of(t, args[0]),
        pick = finds_all ? STR("") : STR("[1]"); /* regexp_extract gives '' for a group that took no part */
    for (size_t i = 0; i < pattern.len; i += 1 + (pattern.ptr[i] == '\\'))
        if (pattern.ptr[i] == '(' && pattern.ptr[i + 1] != '?')
            PUSH(groups, SQL("regexp_extract_all($q, $s, $d, $q)$q", text, pattern, (int64_t)groups.count + 1,
                             args[2].sql, pick));
    if (!groups.count)
        PUSH(groups, SQL("regexp_extract_all($q, $s, 0, $q)$q", text, pattern, args[2].sql, pick));
    dialect_type type = {DIALECT_TEXT, .dimensions = 1};
    if (finds_all && groups.count)
        return tr_typed(SQL("unnest(list_transform($q, lambda m, i: list_transform([$q], lambda g: g[i])))",
                            groups.items[0], tr_join(t, groups, ", ")),
                        type);
    str found = SQL("CASE WHEN regexp_matches($q, $s, $q) THEN [$q] END", text, pattern, args[2].sql,
                    tr_join(t, groups, ", "));
    return tr_typed(tr_is(c->name, "regexp_matches")
                        ? SQL("unnest(list_filter([$q], lambda m: m IS NOT NULL))", found)
                        : found,
                    type);
}

/* ---- JSON ---- */

static expr build_json(translator *t, call *c) {
    bool is_object = strstr(c->name.ptr, "object"), is_binary = strstr(c->name.ptr, "jsonb");
    if (is_object && c->args.count % 2)
        return dialect_fail(t, c->node, "Binder Error: %s takes keys and values in pairs", c->name.ptr);
    texts parts = {0};
    for (size_t i = 0; i < c->args.count; i += 1 + is_object) {
        str value = tr_json_of(t, argument(c, i + is_object));
        PUSH(parts, is_object ? SQL("to_json($q)::VARCHAR || $s || $q", tr_text_of(t, argument(c, i)),
                                    t->is_mysql ? STR(": ") : STR(" : "), value)
                              : value);
    }
    str members = parts.count ? tr_join(t, parts, " || ', ' || ") : STR("''");
    return tr_typed(
        FILL(is_object ? "CAST('{' || $1 || '}' AS JSON)" : "CAST('[' || $1 || ']' AS JSON)", members),
        (dialect_type){DIALECT_JSON, .oid = is_binary ? DIALECT_OID_JSONB : DIALECT_OID_JSON});
}

/* The letters are explained in json_changes.c. */
static expr change_json(translator *t, call *c) {
    static const char *const ways[][2] = {{"json_set", "'rc'"},         {"json_insert", "'c'"},
                                          {"json_replace", "'r'"},      {"json_remove", "'d'"},
                                          {"json_array_append", "'p'"}, {"json_array_insert", "'bc'"}};
    size_t way = 0;
    while (way + 1 < COUNT_OF(ways) && !tr_is(c->name, ways[way][0])) way++;
    bool removes = tr_is(c->name, "json_remove");
    if (!removes && c->args.count % 2 == 0)
        return dialect_fail(t, c->node, "Binder Error: %s takes paths and values in pairs", c->name.ptr);
    str sql = SQL("$q::VARCHAR", tr_convert(t, argument(c, 0), TYPE(JSON), TO_CAST).sql);
    for (size_t i = 1; i < c->args.count; i += 2 - removes)
        sql = FILL("#mysql_change($*)", sql, tr_text_of(t, argument(c, i)), str_of(ways[way][1]),
                   removes ? STR("''") : tr_json_of(t, argument(c, i + 1)));
    return tr_typed(FILL("CAST(#json_spaced($1) AS JSON)", sql), TYPE(JSON));
}

static expr to_json(translator *t, call *c) {
    expr value = argument(c, 0);
    if (HAS_TYPE(value, JSON))
        return tr_convert(t, value,
                          (dialect_type){DIALECT_JSON, .oid = tr_is(c->name, "to_json") ? DIALECT_OID_JSON
                                                                                        : DIALECT_OID_JSONB},
                          TO_CAST);
    return tr_must_apply(t, c->node, c->name, &value, 1);
}

/* ---- Arrays ---- */

/* PostgreSQL's arrays of several dimensions are rectangles, and DuckDB's are lists of lists. */
static expr measure_array(translator *t, call *c) {
    expr array = argument(c, 0);
    if (!array.type.dimensions) return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
    bool is_vector = dialect_is_vector(array.type);
    texts lengths = {0}, bounds = {0};
    str inner = array.sql;
    for (int i = 0; i < array.type.dimensions; i++, inner = SQL("($q)[1]", inner)) {
        PUSH(lengths, SQL("nullif(len($q), 0)", inner));
        PUSH(bounds, SQL("'[$d:' || (nullif(len($q), 0) - $d) || ']'", (int64_t)!is_vector, inner,
                         (int64_t)is_vector));
    }
    if (tr_is(c->name, "array_dims")) return tr_typed(SQL("($q)", tr_join(t, bounds, " || ")), TYPE(TEXT));
    str sql = tr_is(c->name, "array_ndims")
                  ? SQL("CASE WHEN len($q) > 0 THEN $d END", array.sql, (int64_t)array.type.dimensions)
                  : SQL("[$q][greatest($q, 0)]", tr_join(t, lengths, ", "),
                        tr_convert(t, argument(c, 1), TYPE(INTEGER), TO_WIDEN).sql);
    if (tr_is(c->name, "array_lower")) sql = SQL("sign($q)", sql);
    if (is_vector && tr_is_listed("array_lower,array_upper", c->name)) sql = SQL("$q - 1", sql);
    return tr_typed(tr_cast(t, sql, TYPE(INTEGER)), TYPE(INTEGER));
}

expr tr_flattened(translator *t, expr array) {
    for (; array.type.dimensions > 1; array.type.dimensions--) array.sql = SQL("flatten($q)", array.sql);
    return array;
}

static expr subscripts_of(translator *t, call *c) {
    expr length = measure_array(t, c);
    return tr_typed(SQL("unnest(CAST(generate_series($d, $q - $d) AS INTEGER[]))",
                        (int64_t)!dialect_is_vector(argument(c, 0).type), length.sql,
                        (int64_t)dialect_is_vector(argument(c, 0).type)),
                    TYPE(INTEGER));
}

static expr over_elements(translator *t, call *c) {
    expr *array = c->args.items;
    *array = tr_flattened(t, *array);
    if (dialect_is_vector(array->type)) array->type.oid = 0;
    if (tr_is(c->name, "array_to_string") && array->type.dimensions) {
        dialect_type element = array->type;
        element.dimensions = 0;
        str name = tr_made_up(t, STR("e"));
        *array = tr_typed(SQL("list_transform($q, lambda $q: $q)", array->sql, name,
                              tr_shown(t, tr_from_stored(t, name, element))),
                          (dialect_type){DIALECT_TEXT, .dimensions = 1});
    }
    expr result;
    if (tr_apply(t, c->name, array, c->args.count, &result)) return result;
    return array->type.kind == DIALECT_OTHER || tr_is(c->name, "unnest")
               ? tr_duckdb_call(t, c, STR(""), STR(""), STR(""))
               : tr_must_apply(t, c->node, c->name, array, c->args.count);
}

/* ---- The session and the statement ---- */

static expr last_insert_id(translator *t, call *c) {
    if (c->args.count) return tr_refuse(t, c->node);
    dialect_use_once(t);
    return tr_convert(t, tr_integer(t, (int64_t)t->session->last_insert_id),
                      (dialect_type){DIALECT_BIGINT, .is_unsigned = true}, TO_WIDEN);
}

static expr proposed_value(translator *t, call *c) {
    field *f = t->proposed && c->typed.count ? tr_field_named(t, t->proposed, c->typed.items[0]) : NULL;
    return f ? tr_value(t, f) : tr_refuse(t, c->node);
}

static expr grouping(translator *t, call *c) {
    texts keys = {0};
    for (size_t i = 0; i < c->typed.count; i++) {
        const group *g = tr_find_group(t, c->typed.items[i]);
        PUSH(keys,
             g ? g->key
               : dialect_fail(t, c->node,
                              "Binder Error: an argument of GROUPING must appear in the GROUP BY clause")
                     .sql);
    }
    return tr_typed(SQL("CAST(grouping($q) AS INTEGER)", tr_join(t, keys, ", ")), TYPE(INTEGER));
}

/* DuckDB must know a sequence when it binds, so pg_get_serial_sequence of constants is looked up at once. */
static expr serial_sequence(translator *t, const node *function) {
    const node *table = CHILD(function, ARGUMENTS)->child;
    if (!IS(table, STRING) || !IS(table->next, STRING)) return tr_refuse(t, function);
    str path = dialect_name(t, table), col = dialect_name(t, table->next);
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_POSTGRESQL, path.ptr, path.len);
    texts names = {0};
    for (smew_sql_token k; (k = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        if (!smew_sql_token_is(k, "."))
            PUSH(names, dialect_name(t, &(node){.text = k.text, .length = (uint32_t)k.length}));
    if (names.count == 2 && tr_is(names.items[0], "public")) names.items[0] = STR("main");
    const dialect_source *source = tr_describe_table(t, tr_locate(t, names), true, table);
    for (size_t i = 0; source && i < source->count; i++)
        if (str_equal(source->columns[i].name, col) && tr_sequence_of(t, &source->columns[i]).ptr)
            return tr_string(t, tr_sequence_of(t, &source->columns[i]));
    return dialect_fail(t, function, "Binder Error: the column \"%.*s\" has no sequence", STR_ARG(col));
}

static expr use_sequence(translator *t, call *c) {
    const node *name = c->typed.items[0];
    expr sequence = IS(name, CAST) ? dialect_expression(t, name->child) : argument(c, 0);
    if (IS(name, FUNCTION) && tr_is(tr_function_name(t, name), "pg_get_serial_sequence") &&
        CHILD(name, ARGUMENTS))
        sequence = serial_sequence(t, name);
    if (sequence.literal.ptr && str_starts_with(sequence.literal, STR("public.")))
        sequence = tr_string(t, SQL("main$q", str_skip(sequence.literal, strlen("public"))));
    c->args.items[0] = sequence;
    return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
}

enum { IN_MYSQL = 1, IN_POSTGRESQL, IN_BOTH, ANY_NUMBER = 10000 };

static const struct {
    const char *names;
    int dialects;
    size_t least, most; /* arguments */
    expr (*translate)(translator *t, call *c);
} specials[] = {
    {"coalesce", IN_BOTH, 1, ANY_NUMBER, coalesce},
    {"ifnull,nvl", IN_MYSQL, 2, 2, coalesce},
    {"if", IN_MYSQL, 3, 3, choose_if},
    {"nullif", IN_BOTH, 2, 2, null_if},
    {"greatest,least", IN_BOTH, 1, ANY_NUMBER, extreme},
    {"field", IN_MYSQL, 2, ANY_NUMBER, find_in_arguments},
    {"elt", IN_MYSQL, 2, ANY_NUMBER, pick_argument},
    {"mod", IN_BOTH, 2, 2, modulo},
    {"abs", IN_BOTH, 1, 1, absolute},
    {"round,trunc,truncate", IN_BOTH, 1, 2, round_number},
    {"floor,ceil,ceiling", IN_BOTH, 1, 1, floor_or_ceil},
    {"substring,substr", IN_BOTH, 2, 3, substring},
    {"trim", IN_BOTH, 1, 2, trim},
    {"format", IN_POSTGRESQL, 1, ANY_NUMBER, format},
    {"regexp_replace", IN_POSTGRESQL, 3, ANY_NUMBER, regexp},
    {"regexp_like,regexp_match,regexp_matches", IN_POSTGRESQL, 2, ANY_NUMBER, regexp},
    {"json_build_object,jsonb_build_object,json_build_array,jsonb_build_array", IN_POSTGRESQL, 0, ANY_NUMBER,
     build_json},
    {"json_object,json_array", IN_MYSQL, 0, ANY_NUMBER, build_json},
    {"json_set,json_insert,json_replace,json_remove,json_array_append,json_array_insert", IN_MYSQL, 2,
     ANY_NUMBER, change_json},
    {"to_json,to_jsonb", IN_POSTGRESQL, 1, 1, to_json},
    {"array_length,array_lower,array_upper", IN_POSTGRESQL, 2, 2, measure_array},
    {"generate_subscripts", IN_POSTGRESQL, 2, 2, subscripts_of},
    {"array_dims,array_ndims", IN_POSTGRESQL, 1, 1, measure_array},
    {"unnest,cardinality,array_to_string", IN_POSTGRESQL, 1, 3, over_elements},
    {"last_insert_id", IN_MYSQL, 0, 1, last_insert_id},
    {"values,value", IN_MYSQL, 1, 1, proposed_value},
    {"grouping", IN_BOTH, 1, ANY_NUMBER, grouping},
    {"nextval,currval,setval", IN_POSTGRESQL, 1, 3, use_sequence},
};

bool tr_special(translator *t, call *c, expr *out) {
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (!(specials[i].dialects & (t->is_mysql ? IN_MYSQL : IN_POSTGRESQL)) ||
            !tr_is_listed(specials[i].names, c->name))
            continue;
        tr_read_arguments(t, c);
        if (c->args.count < specials[i].least || c->args.count > specials[i].most)
            dialect_fail(t, c->node, "Binder Error: No function matches %s with %zu arguments", c->name.ptr,
                         c->args.count);
        *out = t->status ? tr_null() : specials[i].translate(t, c);
        return true;
    }
    return false;
}
