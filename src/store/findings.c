/* findings.c: kept findings are checked with
 *
 *   SELECT smew_plan_number(), revision FROM _smew.tables WHERE ...
 *
 * The revision changes with smew's own notes. The function gives a new number on each call, but DuckDB takes
 * it for a constant and calls it only while planning, and it plans a prepared statement again exactly when
 * the catalog has changed. Were it to call it more often, the findings would merely be read more often. */
#include "store/findings.h"

void findings_free(load_findings *f) {
    arena_free(&f->memory);
    *f = (load_findings){0};
}

smew_status findings_read(load_findings *f, duckdb_connection con, store_name name, smew_error *err) {
    if (f->is_known) return SMEW_OK;
    arena_reset(&f->memory);
    f->listing = (catalog_listing){0};
    f->layout_read_at = 0;
    smew_status rc = table_find(con, name, &f->memory, &f->table, err);
    if (!rc) rc = catalog_read_options(con, &f->table, &f->options, err);
    if (!rc && f->table.exists) rc = catalog_list_columns(con, &f->table, &f->memory, &f->listing, err);
    f->is_known = !rc;
    return rc;
}

/* DuckDB keeps a plan only for a PREPARE that was itself run as a prepared statement. Its other ways to
 * prepare plan again on every run. */
static smew_status prepare_probe(load_findings *f, duckdb_connection con, smew_error *err) {
    if ((f->has_probe = f->table.engine == ENGINE_DUCKLAKE)) return SMEW_OK;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "PREPARE smew_probe AS SELECT smew_plan_number(), revision FROM $i._smew.tables",
                  f->table.name.catalog);
    table_put_key(&sql, &f->table.name);
    const char *text;
    duckdb_prepared_statement statement = NULL;
    duckdb_result result = {0};
    smew_status rc = sqlbuf_finish(&sql, &text, err);
    if (!rc && duckdb_prepare(con, text, &statement))
        rc = err_set(err, SMEW_INTERNAL, -1, "%s", duckdb_prepare_error(statement));
    if (!rc && duckdb_execute_prepared(statement, &result)) rc = db_fail(&result, err);
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&statement);
    sqlbuf_free(&sql);
    f->has_probe = !rc;
    return rc;
}

/* A plan on a lake holds for one snapshot, so this looks at the columns themselves. */
static void put_lake_probe(sqlbuf *sql, const store_name *name) {
    sqlbuf_raw(sql, "SELECT (SELECT bit_xor(hash(column_name, column_type, \"null\", \"default\") >> "
                    "1)::BIGINT FROM (DESCRIBE ");
    table_put_name(sql, name);
    sqlbuf_format(sql, ")), revision FROM $i._smew.tables", name->catalog);
    table_put_key(sql, name);
}

/* A table that no load has noted has no revision, and always counts as changed. */
static smew_status ask_probe(load_findings *f, duckdb_connection con, bool *is_same, smew_error *err) {
    sqlbuf sql = {0};
    arena scratch = {0};
    db_rows answer;
    if (f->table.engine == ENGINE_DUCKLAKE)
        put_lake_probe(&sql, &f->table.name);
    else
        sqlbuf_raw(&sql, "EXECUTE smew_probe");
    smew_status rc = db_query(con, &sql, &scratch, &answer, err);
    if (rc == SMEW_INVALID && f->table.engine == ENGINE_DUCKLAKE) rc = SMEW_OK; /* it has been dropped */
    *is_same = answer.rows > 0;
    for (size_t i = 0; i < COUNT_OF(f->seen); i++) {
        int64_t now = !rc && answer.rows ? db_int(answer.cells[i]) : 0;
        *is_same &= now == f->seen[i];
        f->seen[i] = now;
    }
    arena_free(&scratch);
    return rc;
}

smew_status findings_refresh(load_findings *f, duckdb_connection con, store_name name, smew_error *err) {
    bool is_same = false;
    smew_status rc = f->has_probe ? ask_probe(f, con, &is_same, err) : SMEW_OK;
    if (rc || is_same) return rc;
    f->is_known = f->has_probe = false;
    rc = findings_read(f, con, name, err);
    if (rc || !f->table.exists || !f->table.has_own_schema) return rc;
    rc = prepare_probe(f, con, err);
    return rc ? rc : ask_probe(f, con, &is_same, err);
}

static void give_number(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    int64_t number = ++*(_Atomic int64_t *)duckdb_scalar_function_get_extra_info(info),
            *numbers = duckdb_vector_get_data(output);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) numbers[row] = number;
}

smew_status findings_register(_Atomic int64_t *counter, duckdb_connection con, smew_error *err) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type bigint = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_scalar_function_set_name(function, "smew_plan_number");
    duckdb_scalar_function_set_return_type(function, bigint);
    duckdb_scalar_function_set_extra_info(function, (void *)counter, NULL);
    duckdb_scalar_function_set_function(function, give_number);
    duckdb_state state = duckdb_register_scalar_function(con, function);
    duckdb_destroy_logical_type(&bigint);
    duckdb_destroy_scalar_function(&function);
    return state ? err_set(err, SMEW_INTERNAL, -1, "could not register smew_plan_number with DuckDB")
                 : SMEW_OK;
}
