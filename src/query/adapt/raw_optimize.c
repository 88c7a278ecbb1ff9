/* raw_optimize.c: sorts a table by its most used columns, so that a scan can skip most of it. */
#include "query/adapt/adapt.h"
#include "query/adapt/projection.h"
#include "query/procedure.h"
#include "store/sort.h"

enum { TABLE, ORDER_BY, ROWS, MODE };
enum { KEY_COLUMNS = 2 };

static int128 score_of(const workload_entry *e) {
    return e->kind == WORKLOAD_COLUMN ? 2 * (int128)e->counts[WORKLOAD_USES] + e->counts[WORKLOAD_GROUPS] : 0;
}

/* The entries are in order of name, which settles ties. */
static void put_key(sqlbuf *key, usage *used) {
    for (size_t taken = 0; taken < KEY_COLUMNS; taken++) {
        workload_entry *best = NULL;
        for (size_t i = 0; i < used->count; i++)
            if (score_of(&used->entries[i]) > (best ? score_of(best) : 0)) best = &used->entries[i];
        if (!best) return;
        sqlbuf_format(key, "$q$i", taken ? STR(", ") : STR(""), best->item);
        memset(best->counts, 0, sizeof best->counts);
    }
}

static smew_status optimize(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    table_job job = {s->store, s->con, s->run, .table.exists = false};
    usage used;
    smew_status rc = projection_find_target(s, arguments[TABLE], &job.table, &used, err);
    if (rc) return rc;
    sqlbuf key = {0};
    put_key(&key, &used);
    sort_job sorting = {buf_keep(&key.text, &s->memory), .since = adapt_of(s)->since};
    adapt_of(s)->must_settle = true;
    if (sorting.key.len) rc = sort_table(&job, &sorting, err);
    receipt[TABLE] = arguments[TABLE];
    receipt[ORDER_BY] = sorting.key.len ? sorting.key : (str){0};
    receipt[ROWS] = db_int_cell(&s->memory, sorting.rows - sorting.kept_rows);
    receipt[MODE] = sorting.rows == sorting.kept_rows ? STR("noop")
                    : sorting.kept_rows               ? STR("incremental")
                                                      : STR("full");
    return rc;
}

const query_procedure raw_optimize_procedure = {
    .name = "raw_optimize",
    .parameters = (const function_field[]){{"table", DUCKDB_TYPE_VARCHAR}, {0}},
    .columns = (const function_field[]){{"table", DUCKDB_TYPE_VARCHAR},
                                        {"order_by", DUCKDB_TYPE_VARCHAR},
                                        {"rows", DUCKDB_TYPE_BIGINT},
                                        {"mode", DUCKDB_TYPE_VARCHAR},
                                        {0}},
    .positional_count = 1,
    .run = optimize,
    .needs_workload = true,
};
