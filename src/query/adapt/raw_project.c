#include <stdlib.h>

#include "query/adapt/adapt.h"
#include "query/adapt/grouping.h"
#include "query/adapt/projection.h"
#include "query/load.h"
#include "query/procedure.h"
#include "query/settings.h"
#include "store/watch.h"

enum { TABLE, PROJECTION, GROUP_COLUMNS, ROWS };
enum { MOST_MEASURES = 32 };

store_name projection_name(arena *a, const store_name *table) {
    buf name = {0};
    buf_printf(&name, "%.*s" PROJECTION_SUFFIX, STR_ARG(table->name));
    return (store_name){table->catalog, table->schema, buf_keep(&name, a)};
}

str projection_count_column(str groups) {
    return grouping_has(groups, STR("count")) ? STR("count(*)") : STR("count");
}

smew_status projection_find_target(query_statement *s, str argument, store_table *table, usage *used,
                                   smew_error *err) {
    store_name name;
    usage all;
    smew_status rc = query_resolve_target(s, argument, &name, err);
    if (!rc) rc = table_find(s->con, name, &s->memory, table, err);
    if (!rc && !table->exists) {
        rc = err_set(err, SMEW_INVALID, -1, "the table \"%.*s\" does not exist", STR_ARG(argument));
        err_hint(err, "For a view, name the table under it.");
    }
    if (!rc && table->engine == ENGINE_DUCKLAKE) {
        rc = err_set(err, SMEW_INVALID, -1,
                     "\"%.*s\" is in a lake, where other processes may change it unseen", STR_ARG(argument));
        err_hint(err, "ALTER TABLE ... SET SORTED BY (...) orders its new and merged files.");
    }
    if (!rc) rc = usage_read(s->store, s->con, &s->memory, &all, err);
    if (rc) return rc;
    *used = (usage){all.entries, 0};
    for (size_t i = 0; i < all.count; i++)
        if (table_is_same(&all.entries[i].table, &table->name)) used->entries[used->count++] = all.entries[i];
    return SMEW_OK;
}

static int by_use(const void *left, const void *right) {
    const workload_entry *a = left, *b = right;
    int64_t x = a->counts[WORKLOAD_USES], y = b->counts[WORKLOAD_USES];
    int order = x != y ? (x < y) - (x > y) : strcmp(a->item.ptr, b->item.ptr);
    return order ? order : strcmp(a->detail.ptr, b->detail.ptr);
}

/* The most used group set, and the aggregates that were asked of it. */
static void choose(query_statement *s, const usage *used, watch_voucher *out) {
    if (used->count) qsort(used->entries, used->count, sizeof *used->entries, by_use);
    for (size_t i = 0; i < used->count && !out->groups.len; i++)
        if (used->entries[i].kind == WORKLOAD_GROUP_SET) out->groups = used->entries[i].item;
    buf measures = {0};
    for (size_t i = 0, count = 0; i < used->count && count < MOST_MEASURES; i++) {
        const workload_entry *e = &used->entries[i];
        if (e->kind != WORKLOAD_MEASURE || !str_equal(e->item, out->groups) ||
            grouping_has(out->groups, e->detail) || str_equal(e->detail, STR("count(*)")))
            continue;
        grouping_add(&measures, e->detail);
        count++;
    }
    out->measures = buf_keep(&measures, &s->memory);
}

/* One that RawDuck made has no comment, but only some of the table's columns and then `count`. */
static smew_status check_replaceable(query_statement *s, const store_name *table,
                                     const store_name *projection, smew_error *err) {
    if (table->name.len > strlen(PROJECTION_SUFFIX) &&
        str_equal_fold(str_skip(table->name, table->name.len - strlen(PROJECTION_SUFFIX)),
                       STR(PROJECTION_SUFFIX)))
        return err_set(err, SMEW_INVALID, -1, "\"%s\" is named like a projection, which cannot have one",
                       table->name.ptr);
    sqlbuf sql = {0};
    int64_t is_foreign;
    sqlbuf_format(&sql,
                  "WITH c AS (FROM duckdb_columns() WHERE database_name = $s AND schema_name = $s) "
                  "SELECT count(*) FROM c WHERE lower(table_name) = lower($s) AND table_oid NOT IN ("
                  "SELECT table_oid FROM duckdb_tables() WHERE starts_with(comment, $s) UNION ALL "
                  "SELECT table_oid FROM c GROUP BY table_oid HAVING count(*) > 1 AND arg_max(column_name, "
                  "column_index) = 'count' "
                  "AND bool_and(column_name = 'count' OR column_name IN (SELECT column_name FROM c WHERE "
                  "table_name = $s)))",
                  table->catalog, table->schema, projection->name, STR(PROJECTION_COMMENT), table->name);
    smew_status rc = db_number(s->con, &sql, &is_foreign, err);
    if (rc || !is_foreign) return rc;
    err_fill(err, SMEW_INVALID, -1, "\"%s\" exists and is not a projection", projection->name.ptr);
    err_hint(err, "Rename it or drop it.");
    return SMEW_INVALID;
}

static smew_status build(query_statement *s, const watch_voucher *v, const store_name *projection,
                         int64_t *rows, smew_error *err) {
    sqlbuf sql = {0};
    str name = table_quote_name(projection, &s->memory);
    sqlbuf_format(&sql, "CREATE OR REPLACE TABLE $q AS SELECT ", name);
    for (str list = v->groups, group; grouping_take(&list, &group);) sqlbuf_format(&sql, "$i, ", group);
    sqlbuf_format(&sql, "system.main.count_star() AS $i", projection_count_column(v->groups));
    for (str list = v->measures, measure, function, argument; grouping_take(&list, &measure);) {
        grouping_split_measure(measure, &function, &argument);
        sqlbuf_format(&sql, ", system.main.$i($i) AS $i", function, argument, measure);
    }
    buf comment = {0};
    buf_printf(&comment, PROJECTION_COMMENT "%s", usage_show_list(&s->memory, v->groups).ptr);
    sqlbuf_format(&sql,
                  " FROM $q GROUP BY ALL; COMMENT ON TABLE $q IS $s; SELECT system.main.count_star() FROM $q",
                  table_quote_name(&v->table, &s->memory), name, buf_keep(&comment, &s->memory), name);
    return db_number(s->con, &sql, rows, err);
}

/* Counts the things by which the table could change unmarked, or a query could differ from the one that built
 * the projection: another engine, a trigger, a collation, a generated column, or a macro in an aggregate's
 * place. */
static smew_status count_doubts(query_statement *s, const store_table *table, const watch_voucher *v,
                                int64_t *count, smew_error *err) {
    sqlbuf sql = {0};
    const store_name *storage = &table->storage;
    sqlbuf_format(&sql,
                  "SELECT system.main.count_star() FROM (SELECT 1 FROM duckdb_databases() WHERE "
                  "database_name = $s AND type <> 'duckdb' "
                  "UNION ALL SELECT 1 FROM duckdb_triggers() WHERE database_name = $s "
                  "UNION ALL SELECT 1 FROM duckdb_tables() WHERE database_name = $s AND schema_name = $s "
                  "AND table_name = $s AND regexp_matches(sql, ' (COLLATE|GENERATED ALWAYS) ') "
                  "UNION ALL SELECT 1 FROM duckdb_views() WHERE NOT internal AND contains(lower(sql), $s) "
                  "UNION ALL SELECT 1 FROM duckdb_functions() WHERE NOT internal AND "
                  "(contains(lower(macro_definition), $s) "
                  "OR lower(function_name) IN ('count', 'count_star', 'min', 'max', 'sum')))",
                  storage->catalog, storage->catalog, storage->catalog, storage->schema, storage->name,
                  STR(HIDDEN_SQL_FUNCTION), STR(HIDDEN_SQL_FUNCTION));
    smew_status rc = db_number(s->con, &sql, count, err);
    *count += settings_read(s, "default_collation").len ||
              grouping_has(v->groups, projection_count_column(v->groups));
    return rc;
}

static smew_status project(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    store_table table;
    usage used;
    smew_status rc = projection_find_target(s, arguments[TABLE], &table, &used, err);
    if (rc) return rc;
    store_name projection = projection_name(&s->memory, &table.name);
    watch_voucher v = {table.name, projection.name, .storage = table.storage.name};
    choose(s, &used, &v);
    if (s->memory.failed) return err_no_memory(err);
    int64_t rows = 0, doubts = 0;
    if (v.groups.len) {
        rc = check_replaceable(s, &table.name, &projection, err);
        if (!rc) rc = build(s, &v, &projection, &rows, err);
        if (!rc) rc = count_doubts(s, &table, &v, &doubts, err);
        if (rc) return rc;
        receipt[PROJECTION] = projection.name;
        receipt[GROUP_COLUMNS] = usage_show_list(&s->memory, v.groups);
        if (doubts) v.groups = STR("");
        adapt_of(s)->must_settle = true;
        watch_offer(store_watch(s->store), s->con, &v, adapt_of(s)->since);
    }
    receipt[TABLE] = arguments[TABLE];
    receipt[ROWS] = db_int_cell(&s->memory, rows);
    return SMEW_OK;
}

const query_procedure raw_project_procedure = {
    .name = "raw_project",
    .parameters = (const function_field[]){{"table", DUCKDB_TYPE_VARCHAR}, {0}},
    .columns = (const function_field[]){{"table", DUCKDB_TYPE_VARCHAR},
                                        {"projection", DUCKDB_TYPE_VARCHAR},
                                        {"group_columns", DUCKDB_TYPE_VARCHAR},
                                        {"rows", DUCKDB_TYPE_BIGINT},
                                        {0}},
    .positional_count = 1,
    .run = project,
    .needs_workload = true,
};
