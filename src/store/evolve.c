/* evolve.c: gives the table the plan's columns. */
#include "store/loader.h"
#include "store/retype.h"

static const column_type json_type = {COLUMN_JSON, false};

static void put_definitions(sqlbuf *sql, const shred_plan *plan) {
    str separator = STR("(");
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        if (c->is_dropped) continue;
        sqlbuf_format(sql, "$q$i $q", separator, c->name, plan_type_name(c));
        separator = STR(", ");
    }
    sqlbuf_raw(sql, ");");
}

static void put_widened(sqlbuf *sql, const shred_column *c, column_type to) {
    sqlbuf name = {0};
    sqlbuf_ident(&name, c->name);
    retype_put_widened(sql, sqlbuf_part(sql, &name), c->stored_type_name, to);
    sqlbuf_free(&name);
}

/* The write-ahead log keeps an ALTER's expression, but only an UPDATE's values. So smew_fit runs in an
 * UPDATE, with the column as text meanwhile, and any DuckDB can replay the log. An ALTER also meets deleted
 * rows, which the UPDATE leaves as they were. */
static void put_conversion(sqlbuf *sql, const loader *l, const shred_column *c) {
    sqlbuf name = {0}, misfit = {0};
    sqlbuf_ident(&name, c->name);
    str value = sqlbuf_part(sql, &name), type = plan_type_name(c);
    sqlbuf_format(sql, "ALTER TABLE $q ALTER $q TYPE VARCHAR USING ", l->storage_sql, value);
    put_widened(sql, c, json_type);

    column_type nearest;
    retype_is_native(type, &nearest);
    bool is_nested = nearest.list || nearest.scalar == COLUMN_JSON;
    sqlbuf_format(sql, "; UPDATE $q SET $q = $q(", l->storage_sql, value,
                  is_nested ? STR("to_json") : STR(""));
    retype_put_fitted(sql, value, type, FIT_ROUNDS);
    sqlbuf_raw(sql, ")::VARCHAR");
    if (c->misfits) {
        loader_put_misfit(&misfit, c, value);
        sqlbuf_raw(sql, ", _extra = ");
        loader_put_extra(sql, SHRED_EXTRA, sqlbuf_part(sql, &misfit));
    }
    sqlbuf_format(sql, " WHERE $q IS NOT NULL; ALTER TABLE $q ALTER $q TYPE $q USING TRY_CAST($q$q AS $q);",
                  value, l->storage_sql, value, type, value, is_nested ? STR("::JSON") : STR(""), type);
    sqlbuf_free(&name);
    sqlbuf_free(&misfit);
}

static void put_alterations(sqlbuf *sql, const loader *l) {
    const shred_plan *plan = &l->plan;
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        if (!c->is_stored)
            sqlbuf_format(sql, "ALTER TABLE $q ADD COLUMN $i $q;", l->storage_sql, c->name,
                          plan_type_name(c));
    }
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        const shred_column *c = plan_column(plan, i);
        if (c->is_dropped) {
            sqlbuf_format(sql, "ALTER TABLE $q DROP COLUMN $i;", l->storage_sql, c->name);
        } else if (plan_retypes(c) && c->pin) {
            put_conversion(sql, l, c);
        } else if (plan_retypes(c)) {
            sqlbuf_format(sql, "ALTER TABLE $q ALTER $i TYPE $q USING ", l->storage_sql, c->name,
                          plan_type_name(c));
            /* A deleted row may hold a time that the new type cannot. */
            sqlbuf_trusted(sql, c->type.scalar == COLUMN_TIMESTAMP_NS ? STR("TRY(") : STR("("));
            put_widened(sql, c, c->type);
            sqlbuf_raw(sql, ");");
        }
    }
}

/* Each ALTER copies the table's definition and keeps it until the commit, so thousands of them take
 * gigabytes, and each new column holds memory that cannot spill. Copying the rows once is then cheaper,
 * unless there are many and most columns stay as they are. */
static smew_status is_cheaper_to_copy(loader *l, bool *out, smew_error *err) {
    enum { FEW_ALTERATIONS = 64, ROWS_PER_ALTERATION = 50 };
    int64_t alterations = 0, is_cheaper;
    *out = false;
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        const shred_column *c = plan_column(&l->plan, i);
        if (c->pin && plan_retypes(c)) return SMEW_OK;
        alterations += !c->is_stored || c->is_dropped || plan_retypes(c);
    }
    if (!l->table.is_plain || alterations <= FEW_ALTERATIONS) return SMEW_OK;
    bool changes_most = 2 * (size_t)alterations > plan_column_count(&l->plan);
    sqlbuf sql = {0}; /* a copy would lose the columns' comments */
    sqlbuf_format(
        &sql, "SELECT (count(comment) = 0 AND (SELECT count(*) FROM $q) < $d)::BIGINT FROM duckdb_columns()",
        l->storage_sql, changes_most ? INT64_MAX : alterations * ROWS_PER_ALTERATION);
    table_put_key(&sql, &l->table.storage);
    smew_status rc = loader_ask(l, &sql, &is_cheaper, err);
    *out = !rc && is_cheaper;
    return rc;
}

static smew_status read_digest(duckdb_connection con, loader *l, db_rows *out, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT concat(count(*), ' ', sum(hash(*COLUMNS(*)))) FROM $q", l->storage_sql);
    return db_query(con, &sql, &l->memory, out, err);
}

/* A copy has only the rows that this transaction sees, and DuckDB lets it replace a table that others have
 * changed since. So an ALTER first stops further commits, and the rows are then compared with the latest. */
static smew_status sees_every_commit(loader *l, bool *out, smew_error *err) {
    sqlbuf sql = {0};
    db_rows own, latest;
    duckdb_connection other = NULL;
    str fence = STR("smew fence 6c1f0e");
    sqlbuf_format(&sql, "ALTER TABLE $q ADD COLUMN $i BOOLEAN; ALTER TABLE $q DROP COLUMN $i", l->storage_sql,
                  fence, l->storage_sql, fence);
    smew_status rc = db_run(l->con, &sql, err);
    if (!rc) rc = read_digest(l->con, l, &own, err);
    if (!rc) rc = store_connect(l->store, &other, err);
    if (rc) return rc;
    rc = read_digest(other, l, &latest, err);
    bool is_new = rc == SMEW_INVALID && strstr(err->message, "Catalog Error"); /* made in this transaction */
    *out = is_new || (!rc && str_equal(own.cells[0], latest.cells[0]));
    duckdb_disconnect(&other);
    return is_new ? SMEW_OK : rc;
}

static void put_copy(sqlbuf *sql, const loader *l) {
    const store_name *name = &l->table.storage;
    sqlbuf_format(sql, "CREATE OR REPLACE TABLE $i.$i.$i AS SELECT", name->catalog, name->schema, name->name);
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        const shred_column *c = plan_column(&l->plan, i);
        if (c->is_dropped) continue;
        sqlbuf_raw(sql, " ");
        if (!c->is_stored)
            sqlbuf_format(sql, "NULL::$q", plan_type_name(c));
        else if (plan_retypes(c))
            put_widened(sql, c, c->type);
        else
            sqlbuf_ident(sql, c->name);
        sqlbuf_format(sql, " AS $i,", c->name);
    }
    sqlbuf_format(sql, " FROM $q", l->storage_sql);
}

smew_status loader_evolve(loader *l, smew_error *err) {
    sqlbuf sql = {0};
    bool copies = false;
    smew_status rc = l->table.exists ? is_cheaper_to_copy(l, &copies, err) : SMEW_OK;
    if (!rc && copies && !l->run->is_alone) rc = sees_every_commit(l, &copies, err);
    if (rc) return rc;
    if (!l->table.exists) {
        sqlbuf_format(&sql, "CREATE TABLE $q ", l->storage_sql);
        put_definitions(&sql, &l->plan);
    } else if (copies) {
        put_copy(&sql, l);
    } else {
        put_alterations(&sql, l);
    }
    return sql.text.len || sql.text.failed ? db_run(l->con, &sql, err) : SMEW_OK;
}
