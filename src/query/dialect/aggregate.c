/* aggregate.c: aggregates and window functions. One of the dialect's may take several of DuckDB's. */
#include "query/dialect/translator.h"

typedef struct {
    call *call;
    expr first;
    str distinct, order; /* inside the parentheses, each with its space */
    str after;           /* FILTER and OVER */
} aggregate;

static str of(translator *t, const aggregate *a, const char *name, str arguments) {
    return SQL("$q($q$q$q)$q", str_of(name), a->distinct, arguments, a->order, a->after);
}

static expr cast_to(translator *t, str sql, dialect_type type) {
    return tr_typed(tr_cast(t, sql, type), type);
}

/* ---- Numbers ---- */

static expr count(translator *t, aggregate *a) {
    exprs args = a->call->args;
    texts keys = {0}, present = {0};
    for (size_t i = 0; i < args.count; i++) {
        expr e = tr_settle(t, args.items[i]);
        PUSH(keys, a->distinct.len ? tr_key(t, e, false) : tr_stored(t, e));
        PUSH(present, SQL("$q IS NOT NULL", e.sql));
    }
    str counted = !args.count       ? STR("*")
                  : args.count == 1 ? tr_join(t, keys, "")
                                    : SQL("CASE WHEN $q THEN row($q) END", tr_join(t, present, " AND "),
                                          tr_join(t, keys, ", "));
    return tr_typed(of(t, a, "count", counted), TYPE(BIGINT));
}

static smew_sql_walk_step stop_if_sorting(const smew_sql_visit *visit, void *context) {
    (void)context;
    const node *n = visit->node;
    bool sorts = (IS(n, ARGUMENTS) && CHILD(n, DISTINCT)) ||
                 (IS(n, CLAUSE) && smew_sql_node_is(n, "WITH ROLLUP")) ||
                 (IS(n, FUNCTION) && smew_sql_node_is(n->child->child, "group_concat"));
    return sorts ? SMEW_SQL_WALK_STOP : SMEW_SQL_WALK_ON;
}

/* Numbers of any scale add up as whole ones, which have no limit. */
static expr sum_of(translator *t, const aggregate *a, expr e) {
    if (tr_is_real(e)) return tr_typed(of(t, a, "sum", e.sql), TYPE(DOUBLE));
    aggregate each = {.distinct = STR(""), .order = STR(""), .after = a->after};
    if (!t->is_mysql && e.exact.ptr)
        return tr_from_exact(
            t,
            FILL("#round(#shift(CAST($1 AS VARCHAR), '-60'), CAST($2 AS VARCHAR))",
                 of(t, a, "sum", FILL("CAST(#round(#shift($1, '60'), '0') AS BIGNUM)", e.exact)),
                 of(t, &each, "max", FILL("CAST(#scale($1) AS INTEGER)", e.exact))),
            0);
    /* MySQL rounds each quotient where it keeps a sum for each group, and not where it sorts the rows. */
    if (e.exact.ptr && !a->distinct.len &&
        (!t->scope->is_grouped || !smew_sql_walk(t->parsed->tree, stop_if_sorting, NULL)))
        return tr_from_exact(
            t,
            SQL("CAST($q AS VARCHAR)", of(t, a, "sum", tr_cast(t, e.exact, tr_decimal(MOST_PRECISION, 18)))),
            tr_scale(e));
    dialect_type type = tr_decimal(MOST_PRECISION, tr_scale(e));
    expr total = HAS_TYPE(e, DECIMAL) ? tr_typed(of(t, a, "sum", e.sql), type)
                                      : cast_to(t, of(t, a, "sum", e.sql), type);
    if (e.places.ptr)
        total.places = of(t, &each, "max", SQL("CASE WHEN $q IS NOT NULL THEN $q END", e.sql, e.places));
    return total;
}

static expr as_duckdb_has_it(translator *t, aggregate *a) {
    return tr_duckdb_call(t, a->call, a->distinct, a->order, a->after);
}

static expr sum_of_intervals(translator *t, const aggregate *a, str sql) {
    return tr_typed(
        SQL("(to_months($q::INTEGER) + to_days($q::INTEGER) + to_microseconds($q::BIGINT))",
            of(t, a, "sum", FILL("year($1) * 12 + month($1)", sql)), of(t, a, "sum", FILL("day($1)", sql)),
            of(t, a, "sum", FILL("(hour($1) * 60 + minute($1)) * 60000000 + microsecond($1)", sql))),
        TYPE(INTERVAL));
}

static expr sum(translator *t, aggregate *a) {
    expr e = tr_number(t, a->first);
    if (HAS_TYPE(e, INTERVAL) && !a->distinct.len) return sum_of_intervals(t, a, e.sql);
    if (!tr_is_number(e)) return as_duckdb_has_it(t, a);
    if (!t->is_mysql && e.type.kind < DIALECT_BIGINT) return cast_to(t, of(t, a, "sum", e.sql), TYPE(BIGINT));
    if (!t->is_mysql && HAS_TYPE(e, FLOAT)) return cast_to(t, of(t, a, "sum", e.sql), TYPE(FLOAT));
    return sum_of(t, a, e);
}

static expr average(translator *t, aggregate *a) {
    expr e = tr_number(t, a->first), counted = tr_typed(of(t, a, "count", tr_stored(t, e)), TYPE(BIGINT));
    if (HAS_TYPE(e, INTERVAL) && !a->distinct.len)
        return tr_typed(SQL("($q / nullif($q, 0))", sum_of_intervals(t, a, e.sql).sql, counted.sql), e.type);
    if (!tr_is_number(e)) return as_duckdb_has_it(t, a);
    if (tr_is_real(e)) return tr_typed(of(t, a, "avg", e.sql), TYPE(DOUBLE));
    if (a->distinct.len) counted.sql = of(t, a, "count", e.sql);
    return tr_arithmetic(t, '/', sum_of(t, a, e), counted);
}

static expr spread(translator *t, aggregate *a) {
    str name = a->call->name;
    expr e = tr_number(t, a->first);
    if (!tr_is_number(e)) return as_duckdb_has_it(t, a);
    bool is_of_all = strstr(name.ptr, "pop") || (t->is_mysql && !strstr(name.ptr, "samp"));
    str exact_name =
        SQL("$q_$q", *name.ptr == 's' ? STR("stddev") : STR("var"), is_of_all ? STR("pop") : STR("samp"));
    if (t->is_mysql || tr_is_real(e))
        return tr_typed(
            of(t, a, exact_name.ptr, tr_convert(t, e, TYPE(DOUBLE), TO_WIDEN).sql),
            (dialect_type){DIALECT_DOUBLE, .scale = (int8_t)(tr_is_real(e) ? 0 : tr_scale(e) + 4)});
    if (a->distinct.len) return tr_refuse(t, a->call->node);
    e = tr_convert(t, e, tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE), TO_CAST);
    return tr_from_exact(t,
                         FILL("#variance($1, $2, CAST($3 AS VARCHAR), '$4')", tr_exact(t, sum_of(t, a, e)),
                              tr_exact(t, sum_of(t, a, tr_arithmetic(t, '*', e, e))),
                              of(t, a, "count", tr_stored(t, e)), exact_name),
                         0);
}

static expr combine_bits(translator *t, aggregate *a) {
    if (!t->is_mysql) return tr_typed(of(t, a, a->call->name.ptr, a->first.sql), a->first.type);
    expr bits = tr_bits(t, a->first);
    return cast_to(t,
                   SQL("coalesce($q, $q)", of(t, a, a->call->name.ptr, bits.sql),
                       tr_is(a->call->name, "bit_and") ? STR("18446744073709551615::UBIGINT") : STR("0")),
                   bits.type);
}

/* Where these have no answer, DuckDB's is NaN. */
static expr relate(translator *t, aggregate *a) {
    expr e = as_duckdb_has_it(t, a);
    str x = a->call->args.items[1].sql, y = a->first.sql;
    str varies = SQL("$q <> 0", of(t, a, "regr_sxx", SQL("$q, $q", y, x)));
    if (tr_is(a->call->name, "corr"))
        varies = SQL("$q AND $q <> 0", varies, of(t, a, "regr_syy", SQL("$q, $q", y, x)));
    return tr_typed(SQL("CASE WHEN $q THEN $q END", varies, e.sql), e.type);
}

/* ---- Picking a value ---- */

static expr extreme(translator *t, aggregate *a) {
    expr e = tr_settle(t, a->first);
    if (t->is_mysql && HAS_TYPE(e, TEXT) && e.type.name) /* here MySQL compares an ENUM as text */
        e = tr_typed(tr_cast(t, e.sql, TYPE(TEXT)), TYPE(TEXT));
    expr result = e;
    str key = tr_key(t, e, true);
    a->distinct = a->order = STR("");
    if (t->is_mysql) result.exact = (str){0};
    if (result.type.oid == DIALECT_OID_VARCHAR) result.type.oid = result.type.length = 0;
    for (layer l = LAYERS; l-- > 0;) {
        if (!tr_has_layer(&result, 1, l)) continue;
        str value = tr_layer(t, e, l);
        tr_set_layer(&result, l,
                     str_equal(value, key)
                         ? of(t, a, a->call->name.ptr, key)
                         : of(t, a, SQL("arg_$q", a->call->name).ptr, SQL("$q, $q", value, key)));
    }
    return result;
}

static expr all_or_any(translator *t, aggregate *a) {
    return tr_typed(of(t, a, tr_is(a->call->name, "bool_or") ? "bool_or" : "bool_and",
                       tr_truth(t, a->first, a->call->node)),
                    TYPE(BOOLEAN));
}

/* lag, lead and their like give their first argument from another row, or else their third. */
static expr from_another_row(translator *t, aggregate *a) {
    exprs args = a->call->args;
    expr values[] = {a->first, args.count > 2 ? args.items[2] : tr_null()};
    expr result = {STR("NULL"), .type = tr_unify(t, values, args.count > 2 ? 2 : 1)};
    str offset =
        args.count > 1 ? SQL(", $q", tr_convert(t, args.items[1], TYPE(INTEGER), TO_WIDEN).sql) : STR("");
    for (layer l = LAYERS; l-- > 0;) {
        if (!tr_has_layer(values, 2, l) || (t->is_mysql && l == LAYER_EXACT)) continue;
        str other = args.count > 2 ? SQL(", $q", tr_layer(t, values[1], l)) : STR(""),
            value = tr_layer(t, values[0], l);
        if (l == LAYER_VALUE && args.count > 2 && !tr_has_any_scale(result.type))
            value = tr_cast(t, value, result.type);
        tr_set_layer(&result, l, of(t, a, a->call->name.ptr, SQL("$q$q$q", value, offset, other)));
    }
    return result;
}

static expr rank(translator *t, aggregate *a) {
    str name = a->call->name;
    str sql = of(t, a, name.ptr,
                 a->call->args.count ? tr_convert(t, a->first, TYPE(BIGINT), TO_WIDEN).sql : STR(""));
    if (tr_is(name, "ntile") && !t->is_mysql) return cast_to(t, sql, TYPE(INTEGER));
    if (!tr_is_listed("percent_rank,cume_dist", name)) return tr_typed(sql, TYPE(BIGINT));
    return tr_typed(sql, (dialect_type){DIALECT_DOUBLE, .scale = t->is_mysql ? 10 : 0});
}

static expr within_group(translator *t, aggregate *a) {
    const node *clause = smew_sql_clause(a->call->node, "WITHIN GROUP"),
               *key = clause ? clause->child->child->child : NULL;
    if (!key) return as_duckdb_has_it(t, a);
    if (key->next) return tr_refuse(t, clause);
    expr e = tr_settle(t, dialect_expression(t, key->child));
    if (!str_equal(tr_key(t, e, true), e.sql) ||
        tr_has_any_scale(e.type) > tr_is(a->call->name, "percentile_cont"))
        return tr_refuse(t, clause);
    str direction = smew_sql_clause(key, "DESC") ? STR(" DESC") : STR("");
    if (tr_is(a->call->name, "mode"))
        return tr_typed(SQL("mode($q ORDER BY $q$q)$q", e.sql, e.sql, direction, a->after), e.type);
    if (tr_is(a->call->name, "percentile_cont") && tr_is_number(e))
        e = tr_convert(t, e, TYPE(DOUBLE), TO_WIDEN);
    expr fraction = tr_convert(
        t, a->first, (dialect_type){DIALECT_DOUBLE, .dimensions = a->first.type.dimensions}, TO_CAST);
    e.type.dimensions += fraction.type.dimensions;
    return tr_typed(
        SQL("$q($q) WITHIN GROUP (ORDER BY $q$q)$q", a->call->name, fraction.sql, e.sql, direction, a->after),
        e.type);
}

/* ---- Gathering values ---- */

/* DISTINCT also sorts, as both servers do. DuckDB wants what it sorts by to be what it gathers. */
static str gather(translator *t, aggregate *a, expr e) {
    if (a->distinct.len && !str_equal(tr_key(t, e, true), tr_stored(t, e))) tr_refuse(t, a->call->node);
    if (a->distinct.len && !a->order.len && !CHILD(a->call->node, OVER))
        a->order = SQL(" ORDER BY $q NULLS $q", e.sql, t->is_mysql ? STR("FIRST") : STR("LAST"));
    return of(t, a, "list", tr_stored(t, e));
}

static str join_values(translator *t, aggregate *a, expr e, str (*spell)(translator *, expr), str separator) {
    const node *limit = smew_sql_clause(a->call->arguments, "LIMIT");
    if (limit && (!IS(limit->child, NUMBER) || limit->child->next || limit->next)) tr_refuse(t, limit);
    if (!a->distinct.len && !limit) return of(t, a, "string_agg", SQL("$q, $q", spell(t, e), separator));
    str name = tr_made_up(t, STR("e"));
    str parts = SQL("list_transform($q, lambda $q: $q)", gather(t, a, e), name,
                    spell(t, tr_from_stored(t, name, e.type)));
    if (limit)
        parts = SQL("list_filter($q, lambda part: part IS NOT NULL)[:$q]", parts, tr_text(limit->child));
    return SQL("list_aggr($q, 'string_agg', $q)", parts, separator);
}

static expr gather_array(translator *t, aggregate *a) {
    expr e = tr_settle(t, a->first);
    if (e.places.ptr && !a->distinct.len) e = tr_from_exact(t, tr_exact(t, e), 0);
    str sql = gather(t, a, e);
    e.type.dimensions++;
    return tr_typed(sql, e.type);
}

static expr gather_text(translator *t, aggregate *a) {
    exprs args = a->call->args;
    const node *given = smew_sql_clause(a->call->arguments, "SEPARATOR");
    bool has_one_value = !tr_is(a->call->name, "group_concat") || args.count == 1;
    str separator = given                             ? tr_text_of(t, dialect_expression(t, given->child))
                    : has_one_value && args.count > 1 ? tr_text_of(t, args.items[1])
                                                      : STR("','");
    expr e = has_one_value ? tr_settle(t, a->first)
                           : tr_must_apply(t, a->call->node, STR("concat"), args.items, args.count);
    return tr_typed(join_values(t, a, e, tr_text_of, separator),
                    (dialect_type){DIALECT_TEXT, .collation = e.type.collation});
}

static expr gather_json(translator *t, aggregate *a) {
    str name = a->call->name, sql;
    if (!strstr(name.ptr, "object")) {
        expr e = tr_settle(t, a->first);
        str separator = t->is_mysql                               ? STR(",")
                        : HAS_TYPE(e, OTHER) || e.type.dimensions ? STR(", \n ")
                                                                  : STR(", ");
        sql = SQL("'[' || $q || ']'", join_values(t, a, e, tr_json_of, SQL("$s", separator)));
    } else if (a->call->args.count == 2) {
        str member = SQL("to_json($q)::VARCHAR || $s || $q", tr_text_of(t, a->first),
                         t->is_mysql ? STR(":") : STR(" : "), tr_json_of(t, a->call->args.items[1]));
        sql = FILL(t->is_mysql ? "'{' || $1 || '}'" : "'{ ' || $1 || ' }'",
                   of(t, a, "string_agg", SQL("$q, ', '", member)));
    } else {
        return tr_refuse(t, a->call->node);
    }
    return cast_to(t, sql,
                   (dialect_type){DIALECT_JSON,
                                  .oid = strstr(name.ptr, "jsonb") ? DIALECT_OID_JSONB : DIALECT_OID_JSON});
}

static const struct {
    const char *names;
    expr (*translate)(translator *t, aggregate *a);
    size_t least, most; /* arguments */
} aggregates[] = {
    {"count", count, 0, 100},
    {"sum", sum, 1, 1},
    {"avg", average, 1, 1},
    {"min,max", extreme, 1, 1},
    {"variance,var_samp,var_pop,std,stddev,stddev_samp,stddev_pop", spread, 1, 1},
    {"corr,regr_slope,regr_intercept", relate, 2, 2},
    {"bit_and,bit_or,bit_xor", combine_bits, 1, 1},
    {"bool_and,bool_or,every", all_or_any, 1, 1},
    {"array_agg", gather_array, 1, 1},
    {"string_agg,group_concat", gather_text, 1, 100},
    {"json_agg,jsonb_agg,json_arrayagg,json_object_agg,jsonb_object_agg,json_objectagg", gather_json, 1, 2},
    {"percentile_cont,percentile_disc,mode", within_group, 0, 1},
    {"lag,lead,first_value,last_value,nth_value", from_another_row, 1, 3},
    {"row_number,rank,dense_rank,percent_rank,cume_dist,ntile", rank, 0, 1},
    {"any_value,approx_count_distinct,approx_quantile,approx_top_k,arbitrary,arg_max,arg_max_null,arg_min,"
     "arg_min_null,argmax,"
     "argmin,count_if,countif,covar_pop,covar_samp,entropy,favg,first,fsum,geomean,histogram,json_group_"
     "array,"
     "json_group_object,kahan_sum,kurtosis,last,list,listagg,mad,max_by,mean,median,min_by,product,quantile,"
     "quantile_cont,"
     "quantile_disc,regr_avgx,regr_avgy,regr_count,regr_r2,regr_sxx,regr_sxy,regr_"
     "syy,"
     "reservoir_quantile,sem,skewness,wavg,weighted_avg",
     as_duckdb_has_it, 0, 100},
};

/* ---- OVER ---- */

static str frame_sql(translator *t, const node *n) {
    if (!IS(n, FRAME) && !IS(n, FRAME_BOUND) && !IS(n, CLAUSE)) {
        expr offset = dialect_expression(t, n);
        return offset.type.kind
                   ? offset.sql
                   : tr_convert(t, offset, offset.parameter ? TYPE(BIGINT) : TYPE(INTERVAL), TO_WIDEN).sql;
    }
    texts parts = {0};
    PUSH(parts, tr_text(n));
    EACH_CHILD (c, n) {
        PUSH(parts, frame_sql(t, c));
    }
    return tr_join(t, parts, " ");
}

/* A part of the window, or of the named one that it builds on. Each name is looked for before the last one's.
 */
static const node *window_part(translator *t, const node *window, smew_sql_node_kind kind) {
    for (const node *limit = NULL; window;) {
        const node *name = IS(window, NAME) ? window : CHILD(window, NAME),
                   *part = smew_sql_child(window, kind), *item;
        if (part || !name) return part;
        for (item = t->scope->windows ? t->scope->windows->child : NULL; item && item != limit;
             item = item->next)
            if (tr_same_name(t, dialect_name(t, item->child), dialect_name(t, name))) break;
        if (!item || item == limit)
            dialect_fail(t, name, "Binder Error: window %.*s does not exist", STR_ARG(tr_text(name)));
        window = item && item != limit ? item->child->next->child : NULL;
        limit = item;
    }
    return NULL;
}

static str over_sql(translator *t, const node *window) {
    const node *order = window_part(t, window, SMEW_SQL_NODE_ORDER_BY),
               *frame = window_part(t, window, SMEW_SQL_NODE_FRAME);
    const node *partition = window_part(t, window, SMEW_SQL_NODE_PARTITION_BY);
    texts keys = {0}, parts = {0};
    EACH_CHILD (key, partition) {
        PUSH(keys, tr_key(t, tr_settle(t, dialect_expression(t, key)), false));
    }
    if (keys.count) PUSH(parts, SQL("PARTITION BY $q", tr_join(t, keys, ", ")));
    if (order) PUSH(parts, SQL("ORDER BY $q", tr_order_by(t, order, NULL)));
    if (frame) PUSH(parts, frame_sql(t, frame));
    t->scope->has_window = true;
    return SQL(" OVER ($q)", tr_join(t, parts, " "));
}

bool tr_aggregate(translator *t, call *c, expr *out) {
    const node *over = CHILD(c->node, OVER), *filter = CHILD(c->node, FILTER),
               *order = CHILD(c->arguments, ORDER_BY), *distinct = CHILD(c->arguments, DISTINCT);
    size_t i = 0;
    while (i < COUNT_OF(aggregates) && !tr_is_listed(aggregates[i].names, c->name)) i++;
    if (i == COUNT_OF(aggregates) && !over && !filter && !order && !distinct) return false;
    if (i == COUNT_OF(aggregates)) i--;
    scope *in = t->scope;
    bool was_in_aggregate = in->in_aggregate;
    in->in_aggregate |= !over;
    in->has_aggregate |= !over;
    if (!tr_is(c->name, "count") || !CHILD(c->arguments, STAR) || CHILD(c->arguments, STAR)->child)
        tr_read_arguments(t, c);
    EACH_CHILD (option, c->node) {
        if (IS(option, CLAUSE) && !smew_sql_node_is(option, "RESPECT NULLS") &&
            aggregates[i].translate != within_group)
            tr_refuse(t, option);
    }
    if (smew_sql_clause(c->arguments, "LIMIT") && !tr_is_listed("group_concat,json_arrayagg", c->name))
        tr_refuse(t, c->node);
    aggregate a = {c, c->args.count ? c->args.items[0] : tr_null(),
                   distinct && !smew_sql_node_is(distinct, "ALL") ? STR("DISTINCT ") : STR(""), STR(""),
                   STR("")};
    fields positions = {0}; /* MySQL's GROUP_CONCAT(a ORDER BY 1) */
    for (size_t j = 0; j < c->args.count; j++) PUSH(positions, (field){.value = c->args.items[j]});
    if (order) a.order = SQL(" ORDER BY $q", tr_order_by(t, order, t->is_mysql ? &positions : NULL));
    if (filter) a.after = SQL(" FILTER (WHERE $q)", tr_where(t, filter->child));
    if (over) a.after = SQL("$q$q", a.after, over_sql(t, over->child));
    bool is_usual = c->args.count >= aggregates[i].least && c->args.count <= aggregates[i].most;
    *out = t->status ? tr_null() : is_usual ? aggregates[i].translate(t, &a) : as_duckdb_has_it(t, &a);
    in->in_aggregate = was_in_aggregate;
    return true;
}
