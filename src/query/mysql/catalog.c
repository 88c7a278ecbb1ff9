/* catalog.c: each table of information_schema is a query over a few parts, which read DuckDB's catalog when
 * the query runs. A temporary table stands in the current database, where it hides one of the same name. */
#include "base/clock.h"
#include "query/dialect/notes.h"
#include "query/mysql/state.h"
#include "query/session_internal.h"
#include "sql/keywords.h"

#define QUOTE(number) #number
#define TEXT_OF(number) QUOTE(number)
#define COLLATION "'" MYSQL_COLLATION "'"
#define NO_TEXT "NULL::VARCHAR"
#define NO_NUMBER "NULL::BIGINT"
#define NO_TIME "NULL::TIMESTAMP"

/* A part needs those before it that it names. */
enum { TABLES = 1, KEYS = 2, INDEXES = 4, COLUMNS = 8 };

// clang-format off
static const char *const parts[] = {
    /* To DuckDB a Parquet table is a view, beside a staging table. */
    "tabs AS (FROM ("
    "SELECT table_oid AS oid, if(temporary, current_schema(), schema_name) AS db, table_name AS name, temporary, "
    "'DuckDB' AS engine, estimated_size AS size, comment, NULL AS body, database_name FROM duckdb_tables() "
    "UNION ALL SELECT view_oid, if(temporary, current_schema(), schema_name), view_name, temporary, "
    "if('" TABLE_STAGING_PREFIX "' || if(schema_name = 'main', '', schema_name || '.') || view_name IN "
    "(SELECT try(url_decode(table_name)) FROM duckdb_tables() WHERE schema_name = '_smew'), 'Parquet', NULL), "
    "NULL, comment, sql, database_name FROM duckdb_views() WHERE NOT internal) "
    "WHERE temporary OR database_name = current_database() "
    "QUALIFY row_number() OVER (PARTITION BY db, lower(name) ORDER BY temporary DESC) = 1)",

    /* The translator keeps a text's length, tinyint(1) and ON UPDATE as a CHECK. */
    "rules AS (SELECT oid, db, name, constraint_type AS kind, constraint_column_names AS cols, expression, "
    "if(kind = 'PRIMARY KEY', 'PRIMARY', constraint_name) AS label, referenced_table AS parent, "
    "referenced_column_names AS parent_cols, "
    "nullif(regexp_extract(expression, '^\\((?:char_)?length\\((?:\\w+|\".*\")\\) <= (\\d+)\\)$', 1), '') AS most, "
    "contains(expression, '''on update''') AS is_renewed, contains(expression, '''tinyint(1)''') AS is_flag "
    "FROM duckdb_constraints() c JOIN tabs ON c.table_oid = oid WHERE kind <> 'NOT NULL'), "
    "keys AS (FROM rules WHERE most IS NULL AND (is_renewed OR is_flag) IS NOT TRUE)",

    "idx AS (SELECT oid, db, name, label, cols, kind <> 'FOREIGN KEY' AS is_unique FROM keys WHERE kind <> 'CHECK' "
    "UNION ALL SELECT oid, db, name, index_name, "
    "[replace(regexp_replace(e, '^\"(.*)\"$', '\\1'), '\"\"', '\"') FOR e IN try_cast(expressions AS VARCHAR[])], "
    "is_unique FROM duckdb_indexes() i JOIN tabs ON i.table_oid = oid)",

    "cols AS (SELECT tabs.oid, db, name, column_name AS col, column_index::BIGINT AS place, is_nullable, "
    SQL_REMARK("c.comment") " AS comment, " SQL_NOTE("c.comment") " AS note, "
    "replace(if(note LIKE 'places%', note[7:], '(6)'), '(0)', '') AS fraction, "
    "CASE WHEN data_type = 'BOOLEAN' OR (is_flag OR note = 'tinyint(1)') AND data_type = 'TINYINT' THEN 'tinyint(1)' "
    "WHEN regexp_matches(data_type, '^(STRUCT|MAP|UNION|JSON|VARIANT)|\\]$') THEN 'json' "
    "WHEN regexp_matches(data_type, '^U?(TINYINT|SMALLINT|INTEGER|BIGINT)$') THEN "
    "regexp_replace(replace(lower(data_type), 'integer', 'int'), '^u(.*)', '\\1 unsigned') "
    "WHEN data_type LIKE '%HUGEINT' THEN 'decimal(38,0)' "
    "WHEN regexp_matches(data_type, '^(DECIMAL|FLOAT$|DOUBLE$|DATE$)') THEN lower(data_type) "
    "WHEN data_type LIKE 'ENUM(%' THEN 'enum' || replace(data_type[5:], ''', ''', ''',''') "
    "WHEN regexp_matches(data_type, '^TIMESTAMP( WITH|TZ)') THEN 'timestamp' || fraction "
    "WHEN data_type = 'TIMESTAMP_S' THEN 'datetime' WHEN data_type = 'TIMESTAMP_MS' AND note IS NULL THEN 'datetime(3)' "
    "WHEN data_type LIKE 'TIMESTAMP%' THEN 'datetime' || fraction WHEN data_type = 'TIME' THEN 'time' || fraction "
    "WHEN data_type = 'BLOB' THEN 'longblob' WHEN data_type = 'UUID' THEN 'char(36)' "
    "ELSE coalesce(declared, if(note LIKE '%char(%', note, 'longtext')) END AS full_type, is_renewed, "
    "regexp_extract(full_type, '^[a-z]+') AS type, type IN ('longtext', 'varchar', 'char', 'enum') AS is_text, "
    "try_cast(regexp_extract(full_type, '\\((\\d+)', 1) AS BIGINT) AS width, "
    "numeric_scale::BIGINT AS places, generation_expression AS formula, "
    "coalesce(column_default LIKE '%nextval(%', false) AS is_serial, "
    "regexp_replace(column_default, '^CAST\\((''.*''|[-0-9.]+|NULL) AS [^'']*\\)$', '\\1') AS given, "
    "CASE WHEN is_serial OR is_generated OR given = 'NULL' THEN NULL "
    "WHEN regexp_matches(given, '(?s)^''([^'']|'''')*''$') THEN replace(given[2:-2], '''''', '''') "
    "WHEN lower(given) IN ('true', 'false') THEN given::BOOLEAN::INTEGER::VARCHAR "
    "WHEN regexp_matches(given, '(?i)current_(local)?timestamp|now\\(\\)') THEN 'CURRENT_TIMESTAMP' "
    "ELSE given END AS fallback, "
    "fallback IS NOT NULL AND NOT regexp_matches(given, '(?si)^(''([^'']|'''')*''|[-0-9.]+|true|false)$') AS is_computed "
    "FROM " DB_COLUMNS " c JOIN tabs ON c.table_oid = tabs.oid LEFT JOIN ("
    "SELECT oid, lower(cols[1]) AS ruled, bool_or(is_renewed) AS is_renewed, bool_or(is_flag) AS is_flag, "
    "min(if(expression LIKE '(char%', 'char(', 'varchar(') || most || ')') AS declared FROM rules GROUP BY ALL) r "
    "ON r.oid = tabs.oid AND ruled = lower(column_name))",
};

#define LISTED " db <> '_smew'"
#define NO_ROWS " WHERE false"

static void put_system_tables(sqlbuf *sql, query_statement *s);
static void put_keywords(sqlbuf *sql, query_statement *s);
static void put_processes(sqlbuf *sql, query_statement *s);
static void put_session_variables(sqlbuf *sql, query_statement *s);
static void put_global_variables(sqlbuf *sql, query_statement *s);
static void put_status(sqlbuf *sql, query_statement *s);

static const struct relation {
    const char *name;
    unsigned parts;
    const char *query;
    void (*put_rest)(sqlbuf *sql, query_statement *s);
} relations[] = {
    {"CHARACTER_SETS", 0, .query =
     "SELECT 'utf8mb4' AS CHARACTER_SET_NAME, " COLLATION " AS DEFAULT_COLLATE_NAME, "
     "'UTF-8 Unicode' AS DESCRIPTION, 4 AS MAXLEN"},
    {"CHECK_CONSTRAINTS", TABLES | KEYS, .query =
     "SELECT 'def' AS CONSTRAINT_CATALOG, db AS CONSTRAINT_SCHEMA, label AS CONSTRAINT_NAME, "
     "expression AS CHECK_CLAUSE FROM keys WHERE kind = 'CHECK' AND" LISTED},
    {"COLLATIONS", 0, .query =
     "SELECT " COLLATION " AS COLLATION_NAME, 'utf8mb4' AS CHARACTER_SET_NAME, " TEXT_OF(MYSQL_COLLATION_ID) " AS ID, "
     "'Yes' AS IS_DEFAULT, 'Yes' AS IS_COMPILED, 1 AS SORTLEN, 'NO PAD' AS PAD_ATTRIBUTE"},
    {"COLLATION_CHARACTER_SET_APPLICABILITY", 0, .query =
     "SELECT " COLLATION " AS COLLATION_NAME, 'utf8mb4' AS CHARACTER_SET_NAME"},
    {"COLUMNS", TABLES | KEYS | INDEXES | COLUMNS, .query =
     "SELECT 'def' AS TABLE_CATALOG, db AS TABLE_SCHEMA, name AS TABLE_NAME, col AS COLUMN_NAME, "
     "place AS ORDINAL_POSITION, fallback AS COLUMN_DEFAULT, if(is_nullable, 'YES', 'NO') AS IS_NULLABLE, "
     "type AS DATA_TYPE, "
     "CASE WHEN type LIKE 'long%' THEN 4294967295 WHEN type LIKE '%char' THEN width WHEN type = 'enum' THEN 255 END "
     "AS CHARACTER_MAXIMUM_LENGTH, CHARACTER_MAXIMUM_LENGTH AS CHARACTER_OCTET_LENGTH, "
     "CASE type WHEN 'tinyint' THEN 3 WHEN 'smallint' THEN 5 WHEN 'int' THEN 10 WHEN 'bigint' THEN 19 "
     "WHEN 'float' THEN 12 WHEN 'double' THEN 22 WHEN 'decimal' THEN width END AS NUMERIC_PRECISION, "
     "CASE WHEN type LIKE '%int' OR type = 'decimal' THEN coalesce(places, 0) END AS NUMERIC_SCALE, "
     "CASE WHEN type LIKE '%time%' THEN coalesce(width, 0) END AS DATETIME_PRECISION, "
     "if(is_text, 'utf8mb4', NULL) AS CHARACTER_SET_NAME, if(is_text, " COLLATION ", NULL) AS COLLATION_NAME, "
     "full_type AS COLUMN_TYPE, coalesce(['PRI', 'UNI', 'MUL'][rank], '') AS COLUMN_KEY, "
     "CASE WHEN is_serial THEN 'auto_increment' WHEN formula IS NOT NULL THEN 'VIRTUAL GENERATED' "
     "ELSE concat_ws(' ', if(is_computed, 'DEFAULT_GENERATED', NULL), "
     "if(is_renewed, 'on update CURRENT_TIMESTAMP', NULL)) END AS EXTRA, "
     "'select,insert,update,references' AS \"PRIVILEGES\", coalesce(comment, '') AS COLUMN_COMMENT, "
     "coalesce(formula, '') AS GENERATION_EXPRESSION, " NO_NUMBER " AS SRS_ID FROM cols LEFT JOIN ("
     "SELECT oid, col, min(rank) AS rank FROM (SELECT oid, unnest(if(label = 'PRIMARY', cols, cols[1:1])) AS col, "
     "CASE WHEN label = 'PRIMARY' THEN 1 WHEN is_unique AND len(cols) = 1 THEN 2 ELSE 3 END AS rank FROM idx) "
     "GROUP BY ALL) USING (oid, col) WHERE" LISTED " ORDER BY db, name, place"},
    {"COLUMN_PRIVILEGES", 0, .query =
     "SELECT '' AS GRANTEE, '' AS TABLE_CATALOG, '' AS TABLE_SCHEMA, '' AS TABLE_NAME, '' AS COLUMN_NAME, "
     "'' AS PRIVILEGE_TYPE, '' AS IS_GRANTABLE" NO_ROWS},
    {"ENGINES", 0, .query =
     "FROM (VALUES ('DuckDB', 'DEFAULT', 'Ordinary tables', 'YES', 'NO', 'YES'), "
     "('Parquet', 'YES', 'Immutable Parquet parts', 'YES', 'NO', 'YES')) "
     "t(ENGINE, SUPPORT, \"COMMENT\", TRANSACTIONS, XA, SAVEPOINTS)"},
    {"EVENTS", 0, .query =
     "SELECT '' AS EVENT_CATALOG, '' AS EVENT_SCHEMA, '' AS EVENT_NAME, '' AS DEFINER, '' AS TIME_ZONE, "
     "'' AS EVENT_DEFINITION, '' AS EVENT_TYPE, '' AS STATUS, '' AS EVENT_COMMENT" NO_ROWS},
    {"GLOBAL_STATUS", 0, "", put_status},
    {"GLOBAL_VARIABLES", 0, "", put_global_variables},
    {"KEYWORDS", 0, "", put_keywords},
    {"KEY_COLUMN_USAGE", TABLES | KEYS, .query =
     "SELECT 'def' AS CONSTRAINT_CATALOG, db AS CONSTRAINT_SCHEMA, label AS CONSTRAINT_NAME, 'def' AS TABLE_CATALOG, "
     "db AS TABLE_SCHEMA, name AS TABLE_NAME, cols[i] AS COLUMN_NAME, i AS ORDINAL_POSITION, "
     "if(parent IS NULL, NULL, i) AS POSITION_IN_UNIQUE_CONSTRAINT, "
     "if(parent IS NULL, NULL, db) AS REFERENCED_TABLE_SCHEMA, parent AS REFERENCED_TABLE_NAME, "
     "parent_cols[i] AS REFERENCED_COLUMN_NAME FROM (SELECT *, generate_subscripts(cols, 1) AS i FROM keys) "
     "WHERE kind <> 'CHECK' AND" LISTED},
    {"PARAMETERS", 0, .query =
     "SELECT '' AS SPECIFIC_CATALOG, '' AS SPECIFIC_SCHEMA, '' AS SPECIFIC_NAME, 0 AS ORDINAL_POSITION, "
     "'' AS PARAMETER_MODE, '' AS PARAMETER_NAME, '' AS DATA_TYPE, 0 AS CHARACTER_MAXIMUM_LENGTH, "
     "0 AS CHARACTER_OCTET_LENGTH, 0 AS NUMERIC_PRECISION, 0 AS NUMERIC_SCALE, 0 AS DATETIME_PRECISION, "
     "'' AS CHARACTER_SET_NAME, '' AS COLLATION_NAME, '' AS DTD_IDENTIFIER, '' AS ROUTINE_TYPE" NO_ROWS},
    {"PARTITIONS", 0, .query =
     "SELECT '' AS TABLE_CATALOG, '' AS TABLE_SCHEMA, '' AS TABLE_NAME, '' AS PARTITION_NAME, "
     "'' AS SUBPARTITION_NAME, 0 AS PARTITION_ORDINAL_POSITION, '' AS PARTITION_METHOD, "
     "'' AS PARTITION_EXPRESSION, '' AS PARTITION_DESCRIPTION, 0 AS TABLE_ROWS" NO_ROWS},
    {"PLUGINS", 0, .query =
     "SELECT unnest(['caching_sha2_password', 'mysql_native_password']) AS PLUGIN_NAME, 'ACTIVE' AS PLUGIN_STATUS, "
     "'AUTHENTICATION' AS PLUGIN_TYPE, " NO_TEXT " AS PLUGIN_LIBRARY, 'MIT' AS PLUGIN_LICENSE"},
    {"PROCESSLIST", 0, "", put_processes},
    {"REFERENTIAL_CONSTRAINTS", TABLES | KEYS, .query =
     "SELECT 'def' AS CONSTRAINT_CATALOG, db AS CONSTRAINT_SCHEMA, label AS CONSTRAINT_NAME, "
     "'def' AS UNIQUE_CONSTRAINT_CATALOG, db AS UNIQUE_CONSTRAINT_SCHEMA, (SELECT min(p.label) FROM keys p "
     "WHERE p.db = k.db AND lower(p.name) = lower(k.parent) AND p.cols = k.parent_cols "
     "AND p.kind IN ('PRIMARY KEY', 'UNIQUE')) AS UNIQUE_CONSTRAINT_NAME, 'NONE' AS MATCH_OPTION, "
     "'RESTRICT' AS UPDATE_RULE, 'RESTRICT' AS DELETE_RULE, name AS TABLE_NAME, parent AS REFERENCED_TABLE_NAME "
     "FROM keys k WHERE kind = 'FOREIGN KEY' AND" LISTED},
    {"ROUTINES", 0, .query =
     "SELECT '' AS SPECIFIC_NAME, '' AS ROUTINE_CATALOG, '' AS ROUTINE_SCHEMA, '' AS ROUTINE_NAME, "
     "'' AS ROUTINE_TYPE, '' AS DATA_TYPE, '' AS DTD_IDENTIFIER, '' AS ROUTINE_BODY, '' AS ROUTINE_DEFINITION, "
     "'' AS IS_DETERMINISTIC, '' AS SQL_DATA_ACCESS, '' AS SECURITY_TYPE, " NO_TIME " AS CREATED, "
     NO_TIME " AS LAST_ALTERED, '' AS SQL_MODE, '' AS ROUTINE_COMMENT, '' AS DEFINER" NO_ROWS},
    {"SCHEMATA", 0, .query =
     "SELECT 'def' AS CATALOG_NAME, db AS SCHEMA_NAME, 'utf8mb4' AS DEFAULT_CHARACTER_SET_NAME, "
     COLLATION " AS DEFAULT_COLLATION_NAME, " NO_TEXT " AS SQL_PATH, 'NO' AS DEFAULT_ENCRYPTION FROM ("
     "SELECT schema_name AS db FROM duckdb_schemas() WHERE database_name = current_database() "
     "UNION SELECT 'information_schema') WHERE" LISTED " ORDER BY db"},
    {"SESSION_STATUS", 0, "", put_status},
    {"SESSION_VARIABLES", 0, "", put_session_variables},
    {"STATISTICS", TABLES | KEYS | INDEXES, .query =
     "SELECT 'def' AS TABLE_CATALOG, db AS TABLE_SCHEMA, name AS TABLE_NAME, (NOT is_unique)::INTEGER AS NON_UNIQUE, "
     "db AS INDEX_SCHEMA, label AS INDEX_NAME, i AS SEQ_IN_INDEX, column_name AS COLUMN_NAME, 'A' AS \"COLLATION\", "
     NO_NUMBER " AS CARDINALITY, " NO_NUMBER " AS SUB_PART, " NO_TEXT " AS PACKED, "
     "if(is_nullable IS NOT FALSE, 'YES', '') AS NULLABLE, 'BTREE' AS INDEX_TYPE, '' AS \"COMMENT\", "
     "'' AS INDEX_COMMENT, 'YES' AS IS_VISIBLE, if(c.column_name IS NULL, cols[i], NULL) AS EXPRESSION "
     "FROM (SELECT *, generate_subscripts(cols, 1) AS i FROM idx) LEFT JOIN duckdb_columns() c "
     "ON c.table_oid = oid AND lower(c.column_name) = lower(cols[i]) WHERE" LISTED},
    {"TABLES", TABLES, .query =
     "SELECT 'def' AS TABLE_CATALOG, db AS TABLE_SCHEMA, name AS TABLE_NAME, "
     "CASE WHEN db = 'information_schema' THEN 'SYSTEM VIEW' WHEN engine IS NULL THEN 'VIEW' ELSE 'BASE TABLE' END "
     "AS TABLE_TYPE, engine AS ENGINE, " NO_NUMBER " AS \"VERSION\", " NO_TEXT " AS ROW_FORMAT, size AS TABLE_ROWS, "
     NO_NUMBER " AS AVG_ROW_LENGTH, " NO_NUMBER " AS DATA_LENGTH, " NO_NUMBER " AS MAX_DATA_LENGTH, "
     NO_NUMBER " AS INDEX_LENGTH, " NO_NUMBER " AS DATA_FREE, " NO_NUMBER " AS AUTO_INCREMENT, "
     NO_TIME " AS CREATE_TIME, " NO_TIME " AS UPDATE_TIME, " NO_TIME " AS CHECK_TIME, "
     "if(engine IS NULL, NULL, " COLLATION ") AS TABLE_COLLATION, " NO_NUMBER " AS CHECKSUM, '' AS CREATE_OPTIONS, "
     "coalesce(comment, if(TABLE_TYPE = 'VIEW', 'VIEW', '')) AS TABLE_COMMENT "
     "FROM (FROM tabs WHERE NOT temporary AND" LISTED " UNION ALL BY NAME ", put_system_tables},
    {"TABLE_CONSTRAINTS", TABLES | KEYS, .query =
     "SELECT 'def' AS CONSTRAINT_CATALOG, db AS CONSTRAINT_SCHEMA, label AS CONSTRAINT_NAME, db AS TABLE_SCHEMA, "
     "name AS TABLE_NAME, kind AS CONSTRAINT_TYPE, 'YES' AS ENFORCED FROM keys WHERE" LISTED},
    {"TABLE_PRIVILEGES", 0, .query =
     "SELECT '' AS GRANTEE, '' AS TABLE_CATALOG, '' AS TABLE_SCHEMA, '' AS TABLE_NAME, '' AS PRIVILEGE_TYPE, "
     "'' AS IS_GRANTABLE" NO_ROWS},
    {"TRIGGERS", 0, .query =
     "SELECT '' AS TRIGGER_CATALOG, '' AS TRIGGER_SCHEMA, '' AS TRIGGER_NAME, '' AS EVENT_MANIPULATION, "
     "'' AS EVENT_OBJECT_SCHEMA, '' AS EVENT_OBJECT_TABLE, '' AS ACTION_STATEMENT, '' AS ACTION_TIMING, "
     NO_TIME " AS CREATED, '' AS SQL_MODE, '' AS DEFINER" NO_ROWS},
    {"VIEWS", TABLES, .query =
     "SELECT 'def' AS TABLE_CATALOG, db AS TABLE_SCHEMA, name AS TABLE_NAME, "
     "regexp_extract(body, '(?s)^CREATE (?:[^\"]|\"[^\"]*\")*? AS (.*);', 1) AS VIEW_DEFINITION, "
     "'NONE' AS CHECK_OPTION, 'NO' AS IS_UPDATABLE, '' AS DEFINER, 'INVOKER' AS SECURITY_TYPE, "
     "'utf8mb4' AS CHARACTER_SET_CLIENT, " COLLATION " AS COLLATION_CONNECTION FROM tabs "
     "WHERE engine IS NULL AND NOT temporary AND" LISTED},
};

/* A name, a string and a list of names, as MySQL writes them. */
#define NAME(x) "'`' || replace(" x ", '`', '``') || '`'"
#define STRING(x) "'''' || replace(replace(replace(" x ", '\\', '\\\\'), '''', ''''''), chr(10), '\\n') || ''''"
#define NAMES(x) "'(' || array_to_string([" NAME("n") " FOR n IN " x "], ',') || ')'"

static const char table_definition[] =
    ", lines AS (SELECT oid, 1 AS part, place, " NAME("col") " || ' ' || full_type || "
    "coalesce(' GENERATED ALWAYS AS (' || formula || ') VIRTUAL', '') || "
    "if(NOT is_nullable, ' NOT NULL', if(type = 'timestamp', ' NULL', '')) || "
    "CASE WHEN is_serial THEN ' AUTO_INCREMENT' WHEN fallback = 'CURRENT_TIMESTAMP' AND is_computed "
    "THEN ' DEFAULT CURRENT_TIMESTAMP' || coalesce('(' || width || ')', '') "
    "WHEN is_computed THEN ' DEFAULT (' || fallback || ')' "
    "WHEN fallback IS NOT NULL THEN ' DEFAULT ' || " STRING("fallback") " "
    "WHEN is_nullable AND formula IS NULL THEN ' DEFAULT NULL' ELSE '' END || "
    "if(is_renewed, ' ON UPDATE CURRENT_TIMESTAMP' || coalesce('(' || width || ')', ''), '') || "
    "coalesce(' COMMENT ' || " STRING("comment") ", '') AS line FROM cols "
    "UNION ALL SELECT oid, if(label = 'PRIMARY', 2, 3), 0, "
    "if(label = 'PRIMARY', 'PRIMARY KEY', if(is_unique, 'UNIQUE KEY ', 'KEY ') || " NAME("label") ") || ' ' || "
    NAMES("cols") " FROM idx "
    "UNION ALL SELECT oid, 4, 0, 'CONSTRAINT ' || " NAME("label") " || if(kind = 'CHECK', "
    "' CHECK (' || replace(expression, '\"', '`') || ')', "
    "' FOREIGN KEY ' || " NAMES("cols") " || ' REFERENCES ' || " NAME("parent") " || ' ' || " NAMES("parent_cols") ") "
    "FROM keys WHERE kind IN ('CHECK', 'FOREIGN KEY')) "
    "SELECT name AS \"Table\", 'CREATE ' || if(temporary, 'TEMPORARY ', '') || 'TABLE ' || " NAME("name") " || ' (' || "
    "(SELECT string_agg(chr(10) || '  ' || line, ',' ORDER BY part, place, line) FROM lines l WHERE l.oid = tabs.oid) "
    "|| chr(10) || ') ENGINE=' || engine || ' DEFAULT CHARSET=utf8mb4 COLLATE=" MYSQL_COLLATION "' || "
    "coalesce(' COMMENT=' || " STRING("comment") ", '') AS \"Create Table\" FROM tabs WHERE engine IS NOT NULL";

static const char view_definition[] =
    " SELECT name AS \"View\", 'CREATE ALGORITHM=UNDEFINED SQL SECURITY INVOKER VIEW ' || " NAME("name") " || ' AS ' || "
    "regexp_extract(body, '(?s)^CREATE (?:[^\"]|\"[^\"]*\")*? AS (.*);', 1) AS \"Create View\", "
    "'utf8mb4' AS character_set_client, " COLLATION " AS collation_connection FROM tabs WHERE engine IS NULL";
// clang-format on

static void put_parts(sqlbuf *sql, unsigned wanted) {
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (wanted >> i & 1) sqlbuf_format(sql, "$q$q", i ? STR(", ") : STR("WITH "), str_of(parts[i]));
}

void mysql_put_table_search(sqlbuf *sql, str database, str table) {
    put_parts(sql, TABLES);
    sqlbuf_format(sql, " SELECT engine FROM tabs WHERE db = $s AND lower(name) = lower($s)", database, table);
}

void mysql_put_definition(sqlbuf *sql, str database, str table, bool is_view) {
    put_parts(sql, is_view ? TABLES : TABLES | KEYS | INDEXES | COLUMNS);
    sqlbuf_format(sql, "$q AND db = $s AND lower(name) = lower($s)",
                  str_of(is_view ? view_definition : table_definition), database, table);
}

static void put_system_tables(sqlbuf *sql, query_statement *s) {
    (void)s;
    sqlbuf_raw(sql, "SELECT 'information_schema' AS db, unnest([");
    for (size_t i = 0; i < COUNT_OF(relations); i++) sqlbuf_format(sql, "$s,", str_of(relations[i].name));
    sqlbuf_raw(sql, "]) AS name) ORDER BY db, name");
}

static void put_keywords(sqlbuf *sql, query_statement *s) {
    (void)s;
    sqlbuf_raw(sql, "SELECT unnest([");
    for (const sql_keyword *word = sql_keywords + 1; word->spelling; word++)
        if (word->tags[SMEW_SQL_MYSQL].flags & TOKEN_NOT_NAME)
            sqlbuf_format(sql, "$s,", (str){word->spelling, word->length});
    sqlbuf_raw(sql, "]) AS WORD, 1 AS RESERVED");
}

static void put_process(void *sql, uint64_t id, const char *token, bool is_busy) {
    sqlbuf_format(sql, ", ($d, $s, $s)", (int64_t)id, str_of(token), is_busy ? STR("Query") : STR("Sleep"));
}

static void put_processes(sqlbuf *sql, query_statement *s) {
    const mysql_client *client = mysql_state_of(s->session)->client;
    sqlbuf_raw(sql, "SELECT id::BIGINT AS ID, token AS \"USER\", '' AS HOST, " NO_TEXT
                    " AS DB, command AS COMMAND, " NO_NUMBER " AS \"TIME\", '' AS STATE, " NO_TEXT
                    " AS INFO FROM (VALUES (0, '', '')");
    if (client) client->list(client->context, put_process, sql);
    sqlbuf_raw(sql, ") t(id, token, command) WHERE id > 0 ORDER BY id");
}

static void put_variables(sqlbuf *sql, query_statement *s, bool is_global) {
    sqlbuf_raw(sql, "FROM (");
    variables_put_rows(s, is_global, sql);
    sqlbuf_raw(sql, ") t(VARIABLE_NAME, VARIABLE_VALUE)");
}

static void put_session_variables(sqlbuf *sql, query_statement *s) { put_variables(sql, s, false); }
static void put_global_variables(sqlbuf *sql, query_statement *s) { put_variables(sql, s, true); }

static void count_connection(void *count, uint64_t id, const char *token, bool is_busy) {
    (void)id, (void)token, (void)is_busy;
    ++*(int64_t *)count;
}

static void put_status(sqlbuf *sql, query_statement *s) {
    const mysql_client *client = mysql_state_of(s->session)->client;
    int64_t connections = 0;
    if (client) client->list(client->context, count_connection, &connections);
    sqlbuf_format(
        sql, "FROM (VALUES ('Threads_connected', '$d'), ('Uptime', '$d')) t(VARIABLE_NAME, VARIABLE_VALUE)",
        connections, client ? (clock_micros() - client->server_started_at) / CLOCK_SECOND : 0);
}

bool mysql_relation(dialect_translator *t, const str *names, size_t count, str *query) {
    query_statement *s = dialect_statement_of(t);
    str name = names[count - 1];
    if (count == 1 ? !mysql_is_in_information_schema(mysql_state_of(s->session))
                   : count > 2 || !sql_word_in(names[0], "information_schema performance_schema"))
        return false;
    const struct relation *found = relations, *end = relations + COUNT_OF(relations);
    while (found < end && !str_equal_fold(name, str_of(found->name))) found++;
    if (found == end) {
        dialect_fail(t, NULL, "Catalog Error: Table with name %.*s is not in information_schema",
                     STR_ARG(name));
        *query = STR("SELECT 1");
        return true;
    }
    sqlbuf sql = {0};
    put_parts(&sql, found->parts);
    sqlbuf_format(&sql, " $q", str_of(found->query));
    if (found->put_rest) found->put_rest(&sql, s);
    if (found->put_rest) dialect_use_once(t);
    *query = dialect_sql(t, "$q", buf_keep(&sql.text, &s->memory));
    return true;
}
