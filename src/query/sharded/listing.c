/* listing.c: mapped tables in SHOW TABLES, information_schema and pg_catalog. All of those are queries over
 * DuckDB's catalog functions, so this adds rows to the functions. No table is made that a write could reach.
 */
#include "query/session_internal.h"
#include "query/sharded/job.h"

enum { FIRST_OID = 1 << 23 };

typedef void row_writer(sqlbuf *sql, const shard_table *table, arena *a);

str sharded_engine_type(const shard_table *table, const shard_column *col, arena *a) {
    dialect_type type = sharded_type_of(&col->field, table->dialect);
    if (type.kind == DIALECT_DECIMAL && (type.scale < 0 || !type.precision || type.precision > 38))
        return STR("DECIMAL(38,20)");
    str name = dialect_type_sql(type, a);
    return name.len ? name : STR("VARCHAR");
}

static void put_table(sqlbuf *sql, const shard_table *table, arena *a) {
    (void)a;
    sqlbuf_format(sql, "$d AS column_count", (int64_t)table->column_count);
}

static void put_columns(sqlbuf *sql, const shard_table *table, arena *a) {
    sqlbuf_raw(sql, "* FROM (VALUES ");
    for (size_t i = 0; i < table->column_count; i++) {
        const shard_column *col = &table->columns[i];
        dialect_type type = sharded_type_of(&col->field, table->dialect);
        sqlbuf_format(sql, "($s, $d, $q, typeof(CAST(NULL AS $q)), nullif($d, 0), nullif($d, -1), false),",
                      col->name, (int64_t)i + 1, col->is_nullable ? STR("true") : STR("false"),
                      sharded_engine_type(table, col, a), (int64_t)type.precision,
                      (int64_t)(type.kind == DIALECT_DECIMAL ? type.scale : -1));
    }
    sqlbuf_raw(sql, ") t(column_name, column_index, is_nullable, data_type, numeric_precision, "
                    "numeric_scale, is_generated)");
}

static void put_primary_key(sqlbuf *sql, const shard_table *table, arena *a) {
    (void)a;
    sqlbuf names = {0}, places = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].is_primary) continue;
        sqlbuf_format(&names, "$s,", table->columns[i].name);
        sqlbuf_format(&places, "$d,", (int64_t)i);
    }
    sqlbuf_format(
        sql,
        "'PRIMARY KEY' AS constraint_type, 0 AS constraint_index, table_name || '_pkey' AS constraint_name,"
        " [$q]::VARCHAR[] AS constraint_column_names, [$q]::BIGINT[] AS constraint_column_indexes WHERE $q",
        sqlbuf_part(sql, &names), sqlbuf_part(sql, &places), names.text.len ? STR("true") : STR("false"));
    sqlbuf_free(&names);
    sqlbuf_free(&places);
}

static const struct {
    const char *function, *flags;
    row_writer *put;
} functions[] = {{"duckdb_tables", "false AS internal, false AS temporary,", put_table},
                 {"duckdb_columns", "false AS internal,", put_columns},
                 {"duckdb_constraints", "", put_primary_key}};

static smew_status put_function(sharded_job *job, size_t index, sqlbuf *sql, smew_error *err) {
    size_t count;
    const shard_map *maps = cluster_maps(job->cluster, &count);
    sqlbuf_format(sql,
                  "(FROM $q() WHERE NOT (database_name = current_database() AND schema_name = 'main' AND "
                  "lower(table_name) IN (''",
                  str_of(functions[index].function));
    for (size_t i = 0; i < count; i++) sqlbuf_format(sql, ", lower($s)", maps[i].name);
    sqlbuf_raw(sql, "))");
    for (size_t i = 0; i < count; i++) {
        const shard_table *table;
        smew_status rc = shard_describe(job->client, &maps[i], &table, err);
        if (rc == SMEW_INVALID || (!rc && !table->column_count)) continue; /* it has yet to be made */
        if (rc) return rc;
        sqlbuf_format(sql,
                      " UNION ALL BY NAME (SELECT current_database() AS database_name, 'main' AS "
                      "schema_name, (SELECT oid FROM"
                      " duckdb_schemas() s WHERE s.database_name = current_database() AND s.schema_name = "
                      "'main') AS schema_oid,"
                      " $s AS table_name, $d AS table_oid, $q ",
                      table->name, (int64_t)(FIRST_OID + i), str_of(functions[index].flags));
        functions[index].put(sql, table, &job->s->memory);
        sqlbuf_raw(sql, ")");
    }
    sqlbuf_raw(sql, ")");
    return SMEW_OK;
}

static smew_status put_with_tables(query_statement *s, str text, sqlbuf *sql, smew_error *err) {
    smew_sql_lexer lexer = query_lex(text);
    const char *copied = text.ptr;
    sharded_job job = {0};
    for (smew_sql_token token, before = {0}; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         before = token)
        for (size_t i = 0; i < COUNT_OF(functions); i++) {
            if (!smew_sql_token_is(token, functions[i].function)) continue;
            str head = str_between(copied, token.text), schema = STR("system.main.");
            if (head.len >= schema.len && str_equal(str_skip(head, head.len - schema.len), schema))
                head.len -= schema.len;
            else if (smew_sql_token_is(before, "."))
                continue;
            smew_sql_lexer ahead = lexer;
            if (!smew_sql_token_is(smew_sql_next_token(&ahead), "(") ||
                !smew_sql_token_is(smew_sql_next_token(&ahead), ")"))
                continue;
            sqlbuf_trusted(sql, head);
            if ((!job.s && job_open(&job, s, err)) || put_function(&job, i, sql, err))
                return shard_failure(err);
            copied = (lexer = ahead).next;
        }
    sqlbuf_trusted(sql, str_between(copied, text.ptr + text.len));
    return SMEW_OK;
}

void sharded_explain(const query_statement *s, smew_error *err) {
    str start = STR("Catalog Error: Table with name ");
    if (!store_cluster(s->store) || !str_starts_with(str_of(err->message), start)) return;
    const char *name = err->message + start.len + (err->message[start.len] == '"');
    if (!cluster_find_map(store_cluster(s->store), (str){name, strcspn(name, " \"")})) return;
    err_hint(err, "%s",
             s->session->dialect ? "It is on backends, which this kind of statement cannot reach."
                                 : "It is on backends, which only the dialects postgresql and mysql reach.");
}

smew_status sharded_list_tables(query_statement *s, smew_error *err) {
    if (!s->session->dialect || !store_cluster(s->store) || !query_may_read(s->session->rights) ||
        !strstr(s->text.ptr, "duckdb_"))
        return SMEW_OK;
    sqlbuf sql = {0};
    smew_status rc = put_with_tables(s, s->text, &sql, err);
    if (!rc) rc = query_rewrite(s, &sql, err);
    sqlbuf_free(&sql);
    return rc;
}
