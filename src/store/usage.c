#include "store/usage.h"

static void put_stored_bytes(sqlbuf *sql, const store_name *name, arena *a) {
    sqlbuf_format(
        sql,
        "(WITH segments AS MATERIALIZED (FROM pragma_storage_info($s)) SELECT "
        "(SELECT count(DISTINCT block) FROM segments, unnest(list_append(additional_block_ids, block_id)) "
        "  b(block) WHERE block >= 0) "
        "* (SELECT max(block_size) FROM pragma_database_size() WHERE database_name = $s) "
        "+ (SELECT coalesce(sum(coalesce(TRY_CAST(regexp_extract(stats::VARCHAR, "
        "    'total_string_length\":(\\d+)', 1) AS BIGINT), 0) "
        "  + count * CASE WHEN segment_type IN ('BOOLEAN', 'TINYINT') THEN 1 "
        "    WHEN segment_type IN ('VARCHAR', 'JSON', 'BLOB', 'INTEGER', 'FLOAT', 'DATE') THEN 4 "
        "    WHEN segment_type IN ('DECIMAL(38,0)', 'HUGEINT', 'UUID', 'INTERVAL') THEN 16 ELSE 8 END), 0) "
        "  FROM segments WHERE NOT persistent AND segment_type <> 'VALIDITY'))",
        table_quote_name(name, a), name->catalog);
}

smew_status usage_measure(duckdb_connection con, const store_table *table, arena *a, table_usage *out,
                          smew_error *err) {
    enum { ROWS, BYTES, CREATED_AT };
    const store_name *name = &table->name;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT (SELECT count(*) FROM $q), (", table_quote_name(name, a));
    if (table->engine == ENGINE_DUCKLAKE)
        sqlbuf_format(&sql, "SELECT sum(data_file_size_bytes) FROM ducklake_list_files($s, $s, schema => $s)",
                      name->catalog, name->name, name->schema);
    else
        put_stored_bytes(&sql, &table->storage, a);
    if (table->engine == ENGINE_PARQUET) {
        sqlbuf_format(&sql, " + (SELECT coalesce(sum(bytes), 0) FROM $i._smew.parts", name->catalog);
        table_put_key(&sql, name);
        sqlbuf_raw(&sql, ")");
    }
    sqlbuf_raw(&sql, ")::BIGINT, (SELECT ");
    if (table->has_own_schema) {
        sqlbuf_format(&sql, "strftime(max(created_at), '%Y-%m-%dT%H:%M:%SZ') FROM $i._smew.tables",
                      name->catalog);
        table_put_key(&sql, name);
    } else {
        sqlbuf_raw(&sql, "NULL::VARCHAR");
    }
    sqlbuf_raw(&sql, ")");
    db_rows found;
    smew_status rc = db_query(con, &sql, a, &found, err);
    if (!rc)
        *out = (table_usage){(uint64_t)db_int(found.cells[ROWS]), (uint64_t)db_int(found.cells[BYTES]),
                             found.cells[CREATED_AT]};
    return rc;
}
