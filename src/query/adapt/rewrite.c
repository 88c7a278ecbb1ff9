/* rewrite.c: answers a GROUP BY from a projection. The query keeps its shape, so DuckDB reads its numbers,
 * aliases and order as before. Only the table and the aggregates change, and each group now has one row:
 *
 *   SELECT k, sum(v) FROM t GROUP BY 1   becomes   SELECT k, min(t."sum(v)") AS "sum(v)" FROM t__proj AS t
 * GROUP BY 1
 *
 * Anything not known to be safe is a doubt, and the query then runs as it is. */
#include "query/adapt/adapt.h"
#include "query/adapt/dotted.h"
#include "query/adapt/grouping.h"
#include "query/adapt/projection.h"
#include "query/load.h"
#include "query/settings.h"
#include "store/watch.h"

typedef struct {
    query_statement *statement;
    const watch_voucher *voucher;
    const smew_sql_node *select;
    str alias;                          /* of the table */
    duckdb_prepared_statement original; /* NULL on the first pass, which only checks */
    idx_t target_count;
    sqlbuf sql;
    uint32_t copied;
} rewriter;

static arena *memory_of(const rewriter *r) { return &r->statement->memory; }

/* Copies the text up to `start`, and skips it up to `end`. */
static bool cut(rewriter *r, uint32_t start, uint32_t end) {
    if (start < r->copied) return false;
    sqlbuf_trusted(&r->sql, (str){r->statement->text.ptr + r->copied, start - r->copied});
    r->copied = end;
    return true;
}

/* Empty unless it is plainly a column of the table. */
static str column_name(const rewriter *r, const smew_sql_node *reference) {
    str qualifier = grouping_part(memory_of(r), reference, 1);
    bool is_plain = (!qualifier.len || str_equal_fold(qualifier, r->alias)) &&
                    !grouping_part(memory_of(r), reference, 2).len;
    return is_plain ? grouping_part(memory_of(r), reference, 0) : STR("");
}

static bool rewrite_measure(rewriter *r, const smew_sql_node *node) {
    grouping_measure found;
    if (!grouping_read_measure(memory_of(r), node, &found)) return false;
    str name = found.argument
                   ? grouping_measure_name(memory_of(r), found.function, column_name(r, found.argument))
                   : projection_count_column(r->voucher->groups);
    if ((found.argument && !grouping_has(r->voucher->measures, name)) || !cut(r, node->start, node->end))
        return false;
    sqlbuf_format(&r->sql, " min($i.$i)", r->alias, name);
    return true;
}

static bool rewrite_table(rewriter *r, const smew_sql_node *table) {
    store_name projection = r->voucher->table;
    projection.name = r->voucher->projection;
    if (!cut(r, table->start, table->end)) return false;
    sqlbuf_format(&r->sql, " $q AS $i ", table_quote_name(&projection, memory_of(r)), r->alias);
    return true;
}

static bool is_alias(const rewriter *r, const smew_sql_node *node) {
    return NODE_IS(node, COLUMN) && !node->child->next &&
           grouping_find_alias(memory_of(r), r->select, grouping_name(memory_of(r), node->child));
}

static bool rewrite_node(rewriter *r, const smew_sql_node *node);

static bool rewrite_children(rewriter *r, const smew_sql_node *first) {
    while (first && rewrite_node(r, first)) first = first->next;
    return !first;
}

static bool rewrite_target(rewriter *r, const smew_sql_node *target) {
    uint32_t before = r->copied;
    idx_t index = r->target_count++;
    if (!rewrite_children(r, target->child)) return false;
    if (r->copied == before || CHILD(target, ALIAS) || !r->original) return true;
    const char *name = duckdb_prepared_statement_column_name(r->original, index);
    bool is_named = name && cut(r, target->end, target->end);
    if (is_named) sqlbuf_format(&r->sql, " AS $i ", str_of(name));
    duckdb_free((void *)name);
    return is_named;
}

static bool rewrite_node(rewriter *r, const smew_sql_node *node) {
    switch (node->kind) {
    case SMEW_SQL_NODE_FUNCTION: return rewrite_measure(r, node);
    case SMEW_SQL_NODE_TABLE: return rewrite_table(r, node);
    case SMEW_SQL_NODE_TARGET: return rewrite_target(r, node);
    case SMEW_SQL_NODE_COLUMN: return grouping_has(r->voucher->groups, column_name(r, node));
    case SMEW_SQL_NODE_SORT_KEY:
        return rewrite_children(r, is_alias(r, node->child) ? node->child->next : node->child);
    case SMEW_SQL_NODE_ALIAS:
    case SMEW_SQL_NODE_TYPE:
    case SMEW_SQL_NODE_NUMBER:
    case SMEW_SQL_NODE_STRING:
    case SMEW_SQL_NODE_BOOLEAN:
    case SMEW_SQL_NODE_NULL: return true;
    case SMEW_SQL_NODE_SELECT:
    case SMEW_SQL_NODE_TARGETS:
    case SMEW_SQL_NODE_FROM:
    case SMEW_SQL_NODE_GROUP_BY:
    case SMEW_SQL_NODE_HAVING:
    case SMEW_SQL_NODE_ORDER_BY:
    case SMEW_SQL_NODE_LIMIT:
    case SMEW_SQL_NODE_OFFSET:
    case SMEW_SQL_NODE_CLAUSE:
    case SMEW_SQL_NODE_PARENS:
    case SMEW_SQL_NODE_AND:
    case SMEW_SQL_NODE_OR:
    case SMEW_SQL_NODE_UNARY:
    case SMEW_SQL_NODE_POSTFIX:
    case SMEW_SQL_NODE_BINARY:
    case SMEW_SQL_NODE_BETWEEN:
    case SMEW_SQL_NODE_IN:
    case SMEW_SQL_NODE_LIST:
    case SMEW_SQL_NODE_CASE:
    case SMEW_SQL_NODE_WHEN:
    case SMEW_SQL_NODE_ELSE:
    case SMEW_SQL_NODE_CAST: return rewrite_children(r, node->child);
    default: return false;
    }
}

/* That it groups by no other column is checked with every other use of one. */
static bool groups_by_all_columns(const rewriter *r) {
    buf columns = {0}, names = {0};
    bool has_all = grouping_columns(memory_of(r), r->select, false, &columns);
    for (size_t i = 0; i < BUF_COUNT(columns, smew_sql_node *); i++)
        grouping_add(&names, column_name(r, BUF_ITEMS(columns, smew_sql_node *)[i]));
    for (str list = r->voucher->groups, group; has_all && grouping_take(&list, &group);)
        has_all = grouping_has(buf_str(&names), group);
    buf_free(&columns);
    buf_free(&names);
    return has_all;
}

static bool rewrite_query(rewriter *r, const smew_sql_node *query) {
    r->sql.text.len = r->copied = r->target_count = 0;
    uint32_t end = (uint32_t)r->statement->text.len;
    return rewrite_children(r, query->child) && cut(r, end, end) && !memory_of(r)->failed;
}

/* Whether DuckDB would take the path for this table, unless a temporary one hides it. Where x.t could be in a
 * schema or a catalog, DuckDB refuses it. */
static bool names_table(query_statement *s, const smew_sql_node *path, store_name place,
                        const store_name *table) {
    str catalog = grouping_part(&s->memory, path, 2), schema = grouping_part(&s->memory, path, 1);
    str search_path = adapt_of(s)->place.search_path;
    store_name meant = {catalog.len ? catalog : place.catalog, schema.len ? schema : place.schema,
                        grouping_part(&s->memory, path, 0)};
    if (grouping_part(&s->memory, path, 3).len ||
        (schema.len && memchr(search_path.ptr, ',', search_path.len)))
        return false;
    return table_is_same(&meant, table) ||
           (schema.len && !catalog.len && str_equal(place.schema, STR("main")) &&
            table_is_same(&(store_name){schema, STR("main"), meant.name}, table));
}

static bool is_same_type(duckdb_logical_type a, duckdb_logical_type b) {
    char *aliases[] = {duckdb_logical_type_get_alias(a), duckdb_logical_type_get_alias(b)};
    bool is_same = duckdb_get_type_id(a) == duckdb_get_type_id(b) &&
                   duckdb_decimal_width(a) == duckdb_decimal_width(b) &&
                   duckdb_decimal_scale(a) == duckdb_decimal_scale(b) &&
                   strcmp(aliases[0] ? aliases[0] : "", aliases[1] ? aliases[1] : "") == 0;
    duckdb_free(aliases[0]);
    duckdb_free(aliases[1]);
    duckdb_destroy_logical_type(&a);
    duckdb_destroy_logical_type(&b);
    return is_same;
}

static bool has_original_columns(const rewriter *r, query_result *result) {
    bool is_same = result->column_count == duckdb_prepared_statement_column_count(r->original);
    for (idx_t i = 0; is_same && i < result->column_count; i++) {
        const char *name = duckdb_prepared_statement_column_name(r->original, i);
        is_same = name && strcmp(name, duckdb_column_name(&result->source, i)) == 0 &&
                  is_same_type(duckdb_prepared_statement_column_logical_type(r->original, i),
                               duckdb_column_logical_type(&result->source, i));
        duckdb_free((void *)name);
    }
    return is_same;
}

/* The voucher is checked again once the snapshot has been read, since the projection may have been replaced,
 * or written to, just before it was taken. Then the result is dropped, and so is a failure to bind. */
static smew_status run_rewritten(rewriter *r, const smew_sql_node *query, uint64_t ticket, smew_error *err) {
    query_statement *s = r->statement;
    smew_status rc = query_begin(s, err);
    if (rc || query_is_temporary(s, r->voucher->table.name) ||
        duckdb_prepare(s->con, s->text.ptr + s->head.inner, &r->original) || !rewrite_query(r, query))
        return rc;
    rc = query_give_sql(s, &r->sql, err);
    if (rc) return dotted_may_cure(err) || strstr(err->message, "Catalog Error") ? SMEW_OK : rc;
    if (!watch_still_stands(store_watch(s->store), ticket) ||
        (!s->head.inner && !has_original_columns(r, s->result))) {
        query_result_free(s->result);
        s->result = NULL;
    }
    return SMEW_OK;
}

static const smew_sql_node *find_only_table(const smew_sql_node *select) {
    const smew_sql_node *from = CHILD(select, FROM), *table = from ? from->child : NULL;
    if (!NODE_IS(table, TABLE) || table->next || table->length || CHILD(CHILD(table, ALIAS), LIST))
        return NULL;
    for (const smew_sql_node *part = table->child; part; part = part->next)
        if (!NODE_IS(part, PATH) && !NODE_IS(part, ALIAS)) return NULL;
    return table;
}

static smew_status try_vouchers(query_statement *s, const watch_ticket *tickets, size_t count,
                                smew_error *err) {
    const smew_sql_statement *parsed = adapt_parse(s, s->text);
    const smew_sql_node *query = parsed ? parsed->tree : NULL;
    if (NODE_IS(query, EXPLAIN)) query = CHILD(query, QUERY);
    if (!NODE_IS(query, QUERY)) return SMEW_OK;
    const smew_sql_node *select = CHILD(query, SELECT), *table = find_only_table(select);
    store_name place;
    smew_status rc = table ? adapt_find_place(s, &place, err) : SMEW_OK;
    for (size_t i = 0; table && !rc && !s->result && i < count; i++) {
        const smew_sql_node *path = CHILD(table, PATH), *alias = CHILD(CHILD(table, ALIAS), NAME);
        rewriter r = {s, &tickets[i].voucher, select,
                      .alias = alias ? grouping_name(&s->memory, alias) : grouping_part(&s->memory, path, 0)};
        if (names_table(s, path, place, &r.voucher->table) && groups_by_all_columns(&r) &&
            rewrite_query(&r, query))
            rc = run_rewritten(&r, query, tickets[i].ticket, err);
        duckdb_destroy_prepare(&r.original);
        sqlbuf_free(&r.sql);
    }
    return rc;
}

smew_status projection_rewrite(query_statement *s, smew_error *err) {
    watch *w = store_watch(s->store);
    if (!watch_has_vouchers(w) || adapt_of(s)->has_aggregate_macro || !strcasestr(s->text.ptr, "GROUP"))
        return SMEW_OK;
    str inner = str_skip(s->text, s->head.inner);
    smew_sql_class head = smew_sql_classify(SMEW_SQL_DUCKDB, inner.ptr, inner.len);
    watch_ticket *tickets;
    size_t count = watch_find(w, query_unquote(s, head.name), adapt_of(s)->since, &s->memory, &tickets);
    if (!count || head.kind != SMEW_SQL_SELECT || !db_true(settings_read(s, "smew_use_projections")) ||
        settings_read(s, "default_collation").len)
        return SMEW_OK;
    smew_status rc = dotted_resolve(s, &s->text, err);
    s->head = smew_sql_classify(SMEW_SQL_DUCKDB, s->text.ptr, s->text.len);
    return rc ? rc : try_vouchers(s, tickets, count, err);
}
