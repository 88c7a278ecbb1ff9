/* tables.c: statements on a table whose engine or notes DuckDB knows nothing of. To DuckDB a Parquet table is
 * a view, so smew runs its DELETE and DROP, and says why the rest is refused. */
#include "ingest/writers.h"
#include "query/adapt/dotted.h"
#include "query/session_internal.h"
#include "store/catalog.h"
#include "store/lake/lake.h"

/* Finds the table that DuckDB would take the statement's name for. A temporary one hides any other. */
static smew_status find_table(query_statement *s, const smew_sql_class *head, table_job *job,
                              smew_error *err) {
    *job = (table_job){s->store, s->con, s->run, .table.exists = false};
    if (!head->name.text) return SMEW_OK;
    str name = query_unquote(s, head->name), schema = query_unquote(s, head->schema);
    sqlbuf sql = {0};
    db_rows found;
    sqlbuf_format(&sql,
                  "SELECT database_name, schema_name, name FROM ("
                  "SELECT database_name, schema_name, table_name AS name FROM duckdb_tables() UNION ALL "
                  "SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal) "
                  "WHERE lower(name) = lower($s) AND ",
                  name);
    if (head->catalog.text)
        sqlbuf_format(&sql, "lower(database_name) = lower($s) AND lower(schema_name) = lower($s)",
                      query_unquote(s, head->catalog), schema);
    else if (head->schema.text)
        sqlbuf_format(&sql,
                      "(lower(schema_name) = lower($s) AND (database_name = current_database() OR "
                      "in_search_path(database_name, schema_name)) OR lower(database_name) = lower($s) AND "
                      "(schema_name = 'main' OR in_search_path(database_name, schema_name)))",
                      schema, schema);
    else
        sqlbuf_raw(&sql, "in_search_path(database_name, schema_name)");
    sqlbuf_raw(&sql, " ORDER BY database_name <> 'temp', database_name <> current_database(), "
                     "list_position(current_schemas(false), schema_name) NULLS LAST");
    smew_status rc = db_query(s->con, &sql, &s->memory, &found, err);
    size_t i = 0;
    while (!rc && i < found.rows && !str_equal_fold(db_cell(&found, i, 2), name)) i++;
    if (rc || i == found.rows) return rc;
    store_name full = {db_cell(&found, i, 0), db_cell(&found, i, 1), db_cell(&found, i, 2)};
    return table_find(s->con, full, &s->memory, &job->table, err);
}

static bool may_be_parquet(query_statement *s, const smew_sql_class *head) {
    return head->name.text && lake_may_have_table(s->store, query_unquote(s, head->name));
}

static bool is_parquet(const table_job *job) {
    return job->table.exists && job->table.engine == ENGINE_PARQUET;
}

static smew_status refuse(const table_job *job, const char *what, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "%s cannot change \"%.*s\", which is a Parquet table", what,
             STR_ARG(job->table.name.name));
    err_hint(err,
             "Add rows with \"smew ingest\", raw_ingest or INSERT INTO ingest.TABLE, and remove them with "
             "DELETE FROM or DROP TABLE. For other changes, make an ordinary copy with CREATE TABLE ... AS.");
    return SMEW_INVALID;
}

/* The tokens that follow the statement's name. */
static smew_sql_lexer after_name(const smew_sql_class *head) {
    return query_lex(str_of(head->name.text + head->name.length));
}

static bool ends_statement(smew_sql_token token) {
    return token.kind == SMEW_SQL_TOKEN_END || smew_sql_token_is(token, ";");
}

static bool has_word_before_type(const smew_sql_class *head, const char *word) {
    smew_sql_lexer lexer = query_lex(str_between(head->verb.text, head->object_type.text));
    for (smew_sql_token token; !ends_statement(token = smew_sql_next_token(&lexer));)
        if (smew_sql_token_is(token, word)) return true;
    return false;
}

static bool copies_in(const smew_sql_class *head) {
    smew_sql_lexer lexer = after_name(head);
    smew_sql_token token;
    do token = smew_sql_next_token(&lexer);
    while (!ends_statement(token) && !smew_sql_token_is(token, "FROM") && !smew_sql_token_is(token, "TO"));
    return smew_sql_token_is(token, "FROM");
}

static bool changes_named_table(const smew_sql_class *head) {
    bool is_relation =
        smew_sql_token_is(head->object_type, "TABLE") || smew_sql_token_is(head->object_type, "VIEW");
    if (!head->name.text) return false;
    switch (head->kind) {
    case SMEW_SQL_INSERT:
    case SMEW_SQL_UPDATE:
    case SMEW_SQL_DELETE:
    case SMEW_SQL_MERGE:
    case SMEW_SQL_TRUNCATE: return true;
    case SMEW_SQL_COPY: return copies_in(head);
    case SMEW_SQL_ALTER:
    case SMEW_SQL_COMMENT:
    case SMEW_SQL_DROP: return is_relation;
    case SMEW_SQL_CREATE:
        return is_relation && has_word_before_type(head, "REPLACE") && !has_word_before_type(head, "TEMP") &&
               !has_word_before_type(head, "TEMPORARY");
    default: return false;
    }
}

/* The table of CREATE INDEX name ON table. */
static smew_sql_class indexed_table(str text) {
    smew_sql_lexer lexer = query_lex(text);
    smew_sql_token token;
    do token = smew_sql_next_token(&lexer);
    while (!ends_statement(token) && !smew_sql_token_is(token, "ON"));
    smew_sql_class found = {0};
    do
        found = (smew_sql_class){
            .catalog = found.schema, .schema = found.name, .name = smew_sql_next_token(&lexer)};
    while (smew_sql_token_is(smew_sql_next_token(&lexer), "."));
    return found;
}

static smew_status refuse_if_parquet(query_statement *s, const smew_sql_class *head, const char *what,
                                     smew_error *err) {
    if (!may_be_parquet(s, head)) return SMEW_OK;
    table_job job;
    smew_status rc = find_table(s, head, &job, err);
    return rc || !is_parquet(&job) ? rc : refuse(&job, what, err);
}

/* Or an async load that was accepted before a DROP would make the table again. */
smew_status tables_await_loads(query_statement *s, smew_error *err) {
    smew_sql_kind kind = s->head.kind;
    if (kind == SMEW_SQL_INSERT || !changes_named_table(&s->head)) return SMEW_OK;
    return writers_settle(s->store, query_unquote(s, s->head.name),
                          kind == SMEW_SQL_DROP || kind == SMEW_SQL_ALTER || kind == SMEW_SQL_CREATE, err);
}

smew_status tables_refuse_change(query_statement *s, smew_error *err) {
    if (s->head.kind == SMEW_SQL_CREATE && smew_sql_token_is(s->head.object_type, "INDEX")) {
        smew_sql_class table = indexed_table(s->text);
        return refuse_if_parquet(s, &table, "CREATE INDEX", err);
    }
    const char *what = s->head.kind == SMEW_SQL_DROP ? "DROP VIEW" : smew_sql_kind_name(s->head.kind);
    return changes_named_table(&s->head) ? refuse_if_parquet(s, &s->head, what, err) : SMEW_OK;
}

/* Inside EXPLAIN ANALYZE or PREPARE, a change would reach the view unseen. */
smew_status tables_refuse_wrapped_change(query_statement *s, smew_error *err) {
    str text = str_skip(s->text, s->head.inner);
    smew_sql_class inner = smew_sql_classify(SMEW_SQL_DUCKDB, text.ptr, text.len);
    if (!s->head.inner || !changes_named_table(&inner)) return SMEW_OK;
    return refuse_if_parquet(s, &inner, smew_sql_kind_name(s->head.kind), err);
}

/* Reads up to the end, or to a WHERE or RETURNING outside brackets, and gives the text without any comment
 * after it. */
static str read_clause(smew_sql_lexer *lexer, smew_sql_token *token) {
    const char *start = lexer->next, *end = start;
    for (int depth = 0; !ends_statement(*token = smew_sql_next_token(lexer)); end = lexer->next) {
        if (!depth && (smew_sql_token_is(*token, "WHERE") || smew_sql_token_is(*token, "RETURNING"))) break;
        depth += smew_sql_token_is(*token, "(") - smew_sql_token_is(*token, ")");
    }
    return str_between(start, end);
}

/* Notes a use of the whole row. Patterns of columns would also match those that the engine adds. */
static smew_status read_row_uses(query_statement *s, const table_job *job, smew_sql_token alias,
                                 row_filter *filter, smew_error *err) {
    smew_sql_lexer lexer = query_lex(filter->condition);
    str name = query_unquote(s, alias);
    int depth = 0, query_depth = 0;
    for (smew_sql_token token; !ends_statement(token = smew_sql_next_token(&lexer));) {
        smew_sql_token next = tokens_peek(lexer);
        depth += smew_sql_token_is(token, "(") - smew_sql_token_is(token, ")");
        if (depth < query_depth) query_depth = 0;
        if (!query_depth && TOKEN_IS(token, "SELECT", "FROM")) query_depth = depth;
        if (!query_depth && smew_sql_token_is(token, "COLUMNS") && smew_sql_token_is(next, "("))
            return refuse(job, "DELETE with COLUMNS(...)", err);
        if (tokens_is_name(token) && !smew_sql_token_is(next, "."))
            filter->may_use_row |= str_equal_fold(query_unquote(s, token), name);
    }
    return SMEW_OK;
}

/* [WITH ...] DELETE FROM name [[AS] alias] [USING ...] [WHERE ...], whose syntax DuckDB has checked. */
static smew_status read_filter(query_statement *s, const table_job *job, row_filter *out, smew_error *err) {
    smew_sql_lexer lexer = after_name(&s->head);
    smew_sql_token token = smew_sql_next_token(&lexer), alias = s->head.name;
    if (smew_sql_token_is(token, "AS")) token = smew_sql_next_token(&lexer);
    if (!ends_statement(token) && !smew_sql_token_is(token, "USING") && !smew_sql_token_is(token, "WHERE") &&
        !smew_sql_token_is(token, "RETURNING")) {
        alias = token;
        token = smew_sql_next_token(&lexer);
    }
    *out = (row_filter){.ctes = str_between(s->text.ptr, s->head.verb.text),
                        .alias = {alias.text, alias.length}};
    out->others = smew_sql_token_is(token, "USING") ? read_clause(&lexer, &token) : STR("");
    out->condition = smew_sql_token_is(token, "WHERE") ? read_clause(&lexer, &token) : STR("true");
    return ends_statement(token) ? read_row_uses(s, job, alias, out, err)
                                 : refuse(job, "DELETE ... RETURNING", err);
}

static smew_status check_syntax(const query_statement *s, smew_error *err) {
    duckdb_extracted_statements parsed;
    duckdb_extract_statements(s->con, s->text.ptr, &parsed);
    const char *problem = duckdb_extract_statements_error(parsed);
    smew_status rc = problem ? err_set(err, SMEW_INVALID, -1, "%s", problem) : SMEW_OK;
    duckdb_destroy_extracted(&parsed);
    return rc;
}

static smew_status delete_as_typed(query_statement *s, const table_job *job, uint64_t *count,
                                   smew_error *err) {
    row_filter filter;
    smew_status rc = check_syntax(s, err);
    if (!rc) rc = read_filter(s, job, &filter, err);
    return rc ? rc : engine_of(&job->table)->delete_rows(job, &filter, count, err);
}

/* Dotted names are looked for only after a failure, because binding a file's reader drains a pipe. */
smew_status tables_delete(query_statement *s, smew_error *err) {
    if (!may_be_parquet(s, &s->head)) return SMEW_OK;
    table_job job;
    smew_status rc = query_begin(s, err);
    if (!rc) rc = find_table(s, &s->head, &job, err);
    if (rc || !is_parquet(&job)) return rc;
    uint64_t count = 0;
    rc = dotted_shorten_delete(s, &job.table.name, err);
    if (!rc) rc = delete_as_typed(s, &job, &count, err);
    if (rc && dotted_may_cure(err)) {
        const char *typed = s->text.ptr;
        smew_status refusal = dotted_resolve_delete(s, &job.table.storage, err);
        if (refusal) return refusal;
        if (s->text.ptr != typed) rc = delete_as_typed(s, &job, &count, err);
    }
    return rc ? rc : query_give_count(s, count, err);
}

static smew_status drop_table(query_statement *s, smew_error *err) {
    table_job job;
    smew_status rc = query_begin(s, err);
    if (!rc) rc = find_table(s, &s->head, &job, err);
    if (!rc && job.table.exists) rc = catalog_drop_projection(s->con, &job.table.name, err);
    if (rc || !job.table.exists || !job.table.has_own_schema) return rc;
    if (is_parquet(&job)) {
        smew_sql_lexer lexer = after_name(&s->head);
        rc = check_syntax(s, err);
        if (!rc && smew_sql_token_is(smew_sql_next_token(&lexer), ","))
            rc = err_set(err, SMEW_INVALID, -1, "drop one table at a time");
        if (!rc) rc = engine_of(&job.table)->drop(&job, err);
        if (!rc) rc = query_give_nothing(s, err);
    } else {
        rc = query_give_text(s, err);
    }
    return rc ? rc : catalog_forget(s->con, &job.table.name, true, err);
}

/* DuckDB has dropped the schema's tables and views, if it had any. Their parts and notes follow. */
static smew_status drop_schema(query_statement *s, smew_error *err) {
    sqlbuf sql = {0};
    db_rows found, tables = {0};
    str schema = query_unquote(s, s->head.name);
    sqlbuf_format(
        &sql,
        "SELECT database_name FROM duckdb_tables() WHERE schema_name = '_smew' AND table_name = 'tables' "
        "AND lower(database_name) = lower(coalesce(nullif($s, ''), current_database()))",
        query_unquote(s, s->head.schema));
    smew_status rc = query_begin(s, err);
    if (!rc) rc = query_give_text(s, err);
    if (!rc) rc = db_query(s->con, &sql, &s->memory, &found, err);
    sqlbuf_free(&sql);
    if (rc || !found.rows) return rc;
    str catalog = found.cells[0];
    sqlbuf_format(&sql,
                  "SELECT schema_name, table_name FROM $i._smew.tables WHERE lower(schema_name) = lower($s)",
                  catalog, schema);
    rc = db_query(s->con, &sql, &s->memory, &tables, err);
    for (size_t i = 0; i < tables.rows && !rc; i++) {
        store_name name = {catalog, db_cell(&tables, i, 0), db_cell(&tables, i, 1)};
        table_job job = {s->store, s->con, s->run, .table.exists = false};
        if (!str_equal_fold(name.schema, schema)) continue;
        rc = table_find(s->con, name, &s->memory, &job.table, err);
        if (!rc && is_parquet(&job)) rc = engine_of(&job.table)->drop(&job, err);
        if (!rc) rc = catalog_forget(s->con, &name, true, err);
    }
    return rc;
}

smew_status tables_drop(query_statement *s, smew_error *err) {
    if (smew_sql_token_is(s->head.object_type, "TABLE")) return drop_table(s, err);
    return smew_sql_token_is(s->head.object_type, "SCHEMA") ? drop_schema(s, err)
                                                            : tables_refuse_change(s, err);
}

/* CREATE OR REPLACE makes another table, which must not inherit the old one's retention or options. */
smew_status tables_replace(query_statement *s, smew_error *err) {
    if (!changes_named_table(&s->head)) return SMEW_OK;
    table_job job;
    smew_status rc = query_begin(s, err);
    if (!rc) rc = find_table(s, &s->head, &job, err);
    if (rc || !job.table.exists || !job.table.has_own_schema) return rc;
    rc = query_give_text(s, err);
    if (!rc) rc = catalog_drop_projection(s->con, &job.table.name, err);
    return rc ? rc : catalog_forget(s->con, &job.table.name, false, err);
}

/* RENAME TO name, or RENAME [COLUMN] column TO name. The notes follow, or whatever next took the old name
 * would inherit a retention. */
smew_status tables_rename(query_statement *s, smew_error *err) {
    if (!s->head.name.text || !smew_sql_token_is(s->head.object_type, "TABLE")) return SMEW_OK;
    smew_sql_lexer lexer = after_name(&s->head);
    if (!smew_sql_token_is(smew_sql_next_token(&lexer), "RENAME")) return SMEW_OK;
    smew_sql_token subject = smew_sql_next_token(&lexer);
    bool is_table = smew_sql_token_is(subject, "TO");
    if (smew_sql_token_is(subject, "COLUMN")) subject = smew_sql_next_token(&lexer);
    if (!is_table && !smew_sql_token_is(smew_sql_next_token(&lexer), "TO")) return SMEW_OK;
    table_job job;
    smew_status rc = query_begin(s, err);
    if (!rc) rc = find_table(s, &s->head, &job, err);
    if (rc || !job.table.exists || !job.table.has_own_schema) return rc;
    str name = query_unquote(s, smew_sql_next_token(&lexer)),
        old = tokens_lower(&s->memory, query_unquote(s, subject));
    if ((rc = query_give_text(s, err))) return rc;
    return is_table ? catalog_rename(s->con, &job.table.name, name, err)
                    : catalog_rename_column(s->con, &job.table, old, name, err);
}
