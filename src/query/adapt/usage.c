#include "query/adapt/usage.h"

#include <stdlib.h>

#include "base/lookup.h"
#include "query/adapt/trace.h"

enum { MOST_ENTRIES = 200000 }; /* views can branch without end */
enum { CATALOG, SCHEMA, TABLE, COLUMN, TYPE, VIEW_SQL = COLUMN };

typedef struct {
    store_name name;
    str view_sql; /* of a view, unless it is a Parquet table's */
} relation;

typedef struct {
    arena *memory;
    lookup names; /* a label to its relation, and within that a column's name in lower case to its row */
    str main_catalog;
    buf pending, resolved; /* workload_entry */
    workload_entry traced;
    smew_sql_parser *parser;
} resolver;

str usage_label(arena *a, const store_name *table) {
    buf label = {0};
    buf_printf(&label, "%.*s.%.*s.%.*s", STR_ARG(table->catalog), STR_ARG(table->schema),
               STR_ARG(table->name));
    return tokens_lower(a, buf_keep(&label, a));
}

str usage_show_list(arena *a, str list) {
    buf shown = {0};
    for (str name; grouping_take(&list, &name);)
        buf_printf(&shown, "%s%.*s", shown.len ? ", " : "", STR_ARG(name));
    return buf_keep(&shown, a);
}

static relation *find_relation(resolver *r, store_name name) {
    return lookup_get(&r->names, NULL, usage_label(r->memory, &name));
}

static void add_column(resolver *r, str *row) {
    store_name name = {row[CATALOG], row[SCHEMA], row[TABLE]};
    relation *owner = find_relation(r, name);
    if (!owner && (owner = arena_alloc(r->memory, 1, sizeof *owner))) {
        owner->name = name;
        r->memory->failed |= !lookup_add(&r->names, NULL, usage_label(r->memory, &name), owner);
    }
    str key = tokens_lower(r->memory, row[COLUMN]);
    if (owner && !lookup_get(&r->names, owner, key))
        r->memory->failed |= !lookup_add(&r->names, owner, key, row);
}

static smew_status read_catalog(resolver *r, duckdb_connection con, smew_error *err) {
    sqlbuf sql = {0};
    db_rows databases, columns = {0}, views = {0};
    sqlbuf_raw(
        &sql,
        "SELECT database_name FROM duckdb_databases() WHERE NOT internal ORDER BY database_oid LIMIT 1");
    smew_status rc = db_query(con, &sql, r->memory, &databases, err);
    if (rc) return rc;
    r->main_catalog = databases.rows ? databases.cells[0] : STR("");
    sqlbuf_raw(&sql,
               "SELECT database_name, schema_name, table_name, column_name, data_type FROM duckdb_columns() "
               "WHERE NOT internal AND schema_name <> '_smew' AND column_name IS NOT NULL");
    if ((rc = db_query(con, &sql, r->memory, &columns, err))) return rc;
    for (size_t i = 0; i < columns.rows; i++) add_column(r, &columns.cells[i * columns.columns]);
    sqlbuf_raw(&sql, "SELECT database_name, schema_name, view_name, sql FROM duckdb_views() "
                     "WHERE NOT internal AND NOT contains(sql, '_smew.')");
    rc = db_query(con, &sql, r->memory, &views, err);
    for (size_t i = 0; !rc && i < views.rows; i++) {
        const str *row = &views.cells[i * views.columns];
        relation *view = find_relation(r, (store_name){row[CATALOG], row[SCHEMA], row[TABLE]});
        if (view) view->view_sql = row[VIEW_SQL];
    }
    return rc;
}

static const str *find_column(resolver *r, const relation *owner, str name) {
    return lookup_get(&r->names, owner, tokens_lower(r->memory, name));
}

static int by_text(const void *left, const void *right) {
    return strcmp(((const str *)left)->ptr, ((const str *)right)->ptr);
}

/* Empty if the table lacks one of the columns. */
static str resolve_list(resolver *r, const relation *owner, str list) {
    buf names = {0}, sorted = {0};
    bool has_all = true;
    for (str name; has_all && grouping_take(&list, &name);) {
        const str *row = find_column(r, owner, name);
        if ((has_all = row != NULL)) buf_write(&names, &row[COLUMN], sizeof(str));
    }
    str *name = BUF_ITEMS(names, str);
    size_t count = has_all ? BUF_COUNT(names, str) : 0;
    if (count) qsort(name, count, sizeof *name, by_text);
    for (size_t i = 0; i < count; i++)
        if (!i || !str_equal(name[i], name[i - 1])) grouping_add(&sorted, name[i]);
    sorted.failed |= names.failed;
    buf_free(&names);
    return buf_keep(&sorted, r->memory);
}

/* A sum of floating-point numbers depends on their order. */
static bool sums_exactly(str type) {
    static const char *const exact[] = {"BOOLEAN",  "TINYINT",   "SMALLINT", "INTEGER", "BIGINT",
                                        "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "HUGEINT"};
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (str_equal(type, str_of(exact[i]))) return true;
    return str_starts_with(type, STR("DECIMAL("));
}

static str resolve_measure(resolver *r, const relation *owner, str measure) {
    str function, argument;
    grouping_split_measure(measure, &function, &argument);
    const str *row = find_column(r, owner, argument);
    if (!row || !grouping_is_measure_function(function) ||
        (str_equal(function, STR("sum")) && !sums_exactly(row[TYPE])))
        return STR("");
    return grouping_measure_name(r->memory, function, row[COLUMN]);
}

static void add_traced(void *context, store_name table, str name) {
    resolver *r = context;
    r->traced.table = table;
    r->traced.item = name;
    buf_write(&r->pending, &r->traced, sizeof r->traced);
}

static void trace_view(resolver *r, const relation *view, const workload_entry *entry) {
    const smew_sql_node *tree = smew_sql_parse(r->parser, view->view_sql.ptr, view->view_sql.len)->tree;
    tracer t = {r->memory, view->name, add_traced, .context = r};
    r->traced = *entry;
    if (CHILD(tree, QUERY) && !CHILD(tree, LIST))
        trace_output(&t, &(smew_sql_visit){CHILD(tree, QUERY), NULL}, entry->item);
}

static void resolve(resolver *r, workload_entry entry) {
    if (!entry.table.catalog.len) entry.table.catalog = r->main_catalog;
    const relation *owner = find_relation(r, entry.table);
    if (!owner) owner = find_relation(r, (store_name){entry.table.schema, STR("main"), entry.table.name});
    if (!owner || !(entry.item = resolve_list(r, owner, entry.item)).len) return;
    if (entry.kind == WORKLOAD_MEASURE && !(entry.detail = resolve_measure(r, owner, entry.detail)).len)
        return;
    entry.table = owner->name;
    if (!owner->view_sql.ptr)
        buf_write(&r->resolved, &entry, sizeof entry);
    else if (entry.kind == WORKLOAD_COLUMN)
        trace_view(r, owner, &entry);
}

static int by_key(const void *left, const void *right) {
    const workload_entry *a = left, *b = right;
    int order = by_text(&a->table.catalog, &b->table.catalog);
    if (!order) order = by_text(&a->table.schema, &b->table.schema);
    if (!order) order = by_text(&a->table.name, &b->table.name);
    if (!order) order = (int)a->kind - (int)b->kind;
    if (!order) order = by_text(&a->item, &b->item);
    return order ? order : by_text(&a->detail, &b->detail);
}

static void merge(workload_entry *entries, size_t count, usage *out) {
    qsort(entries, count, sizeof *entries, by_key);
    *out = (usage){entries, 0};
    for (size_t i = 0; i < count; i++) {
        if (!out->count || by_key(&entries[out->count - 1], &entries[i])) {
            entries[out->count++] = entries[i];
        } else {
            workload_add_counts(entries[out->count - 1].counts, entries[i].counts);
            workload_add_counts(entries[out->count - 1].inherited, entries[i].inherited);
        }
    }
}

smew_status usage_read(store *s, duckdb_connection con, arena *a, usage *out, smew_error *err) {
    workload_entry *counted;
    size_t count;
    *out = (usage){0};
    smew_status rc = workload_read(store_workload(s), false, a, &counted, &count, err);
    if (rc || !count) return rc;
    resolver r = {.memory = a, .parser = smew_sql_parser_new(SMEW_SQL_DUCKDB)};
    buf_write(&r.pending, counted, count * sizeof *counted);
    rc = r.parser ? read_catalog(&r, con, err) : err_no_memory(err);
    for (size_t i = 0; !rc && i < BUF_COUNT(r.pending, workload_entry) && i < MOST_ENTRIES; i++)
        resolve(&r, BUF_ITEMS(r.pending, workload_entry)[i]);
    workload_entry *entries = (workload_entry *)(void *)arena_copy(a, buf_str(&r.resolved)).ptr;
    if (!rc && (!entries || a->failed || r.pending.failed || r.resolved.failed)) rc = err_no_memory(err);
    if (!rc) merge(entries, BUF_COUNT(r.resolved, workload_entry), out);
    smew_sql_parser_free(r.parser);
    lookup_free(&r.names);
    buf_free(&r.pending);
    buf_free(&r.resolved);
    return rc;
}
