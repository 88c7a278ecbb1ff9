/* saved_stats.c: raw_stats_save and raw_stats_load, which copy the counts to and from a table, so that they
 * can travel with the file. Counts also outlive a process by themselves, so a load after a restart would
 * count them twice. It therefore adds only as much as exceeds what this process inherited. */
#include "base/lookup.h"
#include "query/adapt/grouping.h"
#include "query/adapt/usage.h"
#include "query/procedure.h"

#define SAVED_TABLE "main.__rawduck_stats"

enum { CATALOG, ENTRIES };

static str kind_name(workload_kind kind) {
    return kind == WORKLOAD_COLUMN ? STR("column") : STR("group_set");
}

static smew_status find_catalog(query_statement *s, str given, str *out, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT database_name FROM duckdb_databases() WHERE NOT internal "
                  "AND lower(database_name) = lower(coalesce(nullif($s, ''), current_database()))",
                  given.ptr ? given : STR(""));
    smew_status rc = db_query(s->con, &sql, &s->memory, &found, err);
    if (!rc && !found.rows)
        rc = err_set(err, SMEW_INVALID, -1, "there is no catalog \"%.*s\"", STR_ARG(given));
    if (!rc) *out = found.cells[0];
    return rc;
}

static smew_status save(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    usage used;
    smew_status rc = find_catalog(s, arguments[CATALOG], &receipt[CATALOG], err);
    if (!rc) rc = usage_read(s->store, s->con, &s->memory, &used, err);
    if (rc) return rc;
    sqlbuf sql = {0};
    uint64_t count = 0;
    sqlbuf_format(&sql,
                  "CREATE OR REPLACE TABLE $i." SAVED_TABLE
                  " (kind VARCHAR, tbl VARCHAR, item VARCHAR, filters BIGINT, groups BIGINT)",
                  receipt[CATALOG]);
    for (size_t i = 0; i < used.count; i++) {
        const workload_entry *e = &used.entries[i];
        if (e->kind == WORKLOAD_MEASURE) continue;
        if (!count++) sqlbuf_format(&sql, "; INSERT INTO $i." SAVED_TABLE " VALUES ", receipt[CATALOG]);
        sqlbuf_format(&sql, "($s, $s, $s, $d, $d),", kind_name(e->kind), usage_label(&s->memory, &e->table),
                      usage_show_list(&s->memory, e->item), e->counts[WORKLOAD_USES],
                      e->counts[WORKLOAD_GROUPS]);
    }
    receipt[ENTRIES] = procedure_count_cell(s, count);
    return db_run(s->con, &sql, err);
}

/* As the load's query makes it. */
static str key_of(arena *a, const workload_entry *e) {
    buf key = {0};
    buf_printf(&key, "%s %s %s", kind_name(e->kind).ptr, usage_label(a, &e->table).ptr,
               usage_show_list(a, e->item).ptr);
    return tokens_lower(a, buf_keep(&key, a));
}

static void load_row(query_statement *s, const lookup *live, const str *row) {
    enum { IS_COLUMN, TABLE, ITEM, FILTERS, GROUPS, KEY };
    workload_entry e = {.kind = db_true(row[IS_COLUMN]) ? WORKLOAD_COLUMN : WORKLOAD_GROUP_SET};
    bool has_part;
    e.table.name = row[TABLE];
    e.table.catalog = str_take_until(&e.table.name, '.', &has_part);
    e.table.schema = str_take_until(&e.table.name, '.', &has_part);
    buf list = {0};
    const char *name = row[ITEM].ptr;
    for (const char *comma; e.kind == WORKLOAD_GROUP_SET && (comma = strstr(name, ", ")); name = comma + 2)
        grouping_add(&list, str_between(name, comma));
    grouping_add(&list, str_of(name));
    e.item = buf_str(&list);
    const workload_entry *known = lookup_get(live, NULL, tokens_lower(&s->memory, row[KEY]));
    e.counts[WORKLOAD_USES] = db_int(row[FILTERS]) - (known ? known->inherited[WORKLOAD_USES] : 0);
    e.counts[WORKLOAD_GROUPS] = db_int(row[GROUPS]) - (known ? known->inherited[WORKLOAD_GROUPS] : 0);
    if (has_part && (e.counts[WORKLOAD_USES] > 0 || e.counts[WORKLOAD_GROUPS] > 0))
        workload_add(store_workload(s->store), &e);
    s->memory.failed |= list.failed;
    buf_free(&list);
}

static smew_status read_saved(query_statement *s, str catalog, db_rows *out, smew_error *err) {
    store_table table;
    *out = (db_rows){0};
    smew_status rc = table_find(s->con, (store_name){catalog, STR("main"), STR("__rawduck_stats")},
                                &s->memory, &table, err);
    if (rc || !table.exists) return rc;
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "SELECT kind = 'column', tbl::VARCHAR, item::VARCHAR, greatest(filters::BIGINT, 0), "
                  "greatest(groups::BIGINT, 0), concat_ws(' ', kind, tbl, item) FROM $i." SAVED_TABLE
                  " WHERE kind IN ('column', 'group_set') AND NOT contains(tbl || item, chr(0))",
                  catalog);
    return db_query(s->con, &sql, &s->memory, out, err);
}

static smew_status load(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    usage used;
    db_rows saved;
    smew_status rc = find_catalog(s, arguments[CATALOG], &receipt[CATALOG], err);
    if (!rc) rc = read_saved(s, receipt[CATALOG], &saved, err);
    if (!rc) rc = usage_read(s->store, s->con, &s->memory, &used, err);
    if (rc) return rc;
    lookup live = {0};
    for (size_t i = 0; i < used.count; i++) {
        str key = key_of(&s->memory, &used.entries[i]);
        if (used.entries[i].kind != WORKLOAD_MEASURE && !lookup_get(&live, NULL, key))
            s->memory.failed |= !lookup_add(&live, NULL, key, &used.entries[i]);
    }
    for (size_t i = 0; i < saved.rows && !s->memory.failed; i++)
        load_row(s, &live, &saved.cells[i * saved.columns]);
    if (saved.rows) workload_adopt_inherited(store_workload(s->store));
    lookup_free(&live);
    receipt[ENTRIES] = procedure_count_cell(s, saved.rows);
    return SMEW_OK;
}

static const function_field parameters[] = {{"catalog", DUCKDB_TYPE_VARCHAR}, {0}};
static const function_field columns[] = {
    {"catalog", DUCKDB_TYPE_VARCHAR}, {"entries", DUCKDB_TYPE_BIGINT}, {0}};

const query_procedure raw_stats_save_procedure = {
    .name = "raw_stats_save",
    .parameters = parameters,
    .columns = columns,
    .positional_count = 1,
    .are_optional = true,
    .run = save,
    .needs_workload = true,
};
const query_procedure raw_stats_load_procedure = {
    .name = "raw_stats_load",
    .parameters = parameters,
    .columns = columns,
    .positional_count = 1,
    .are_optional = true,
    .run = load,
    .needs_workload = true,
};
