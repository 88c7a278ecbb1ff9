/* views.h: DuckDB's catalog in PostgreSQL's terms, as the SQL that relations and functions are built from.
 * It is read when a statement runs, so it follows the transaction.
 *
 * It covers the current database, without _smew, and the temporary objects. The schema main is shown as
 * public. Oids are DuckDB's, which last until the server stops. A constraint has none there, so its oid is
 * made from its table's, and the index of a key has the same. */
#pragma once
#include "query/dialect/notes.h"
#include "store/table.h"

// clang-format off
#define SQL_OWNER "10::BIGINT"
#define SQL_SYSTEM_SCHEMA "11::BIGINT"
#define SQL_NO_OID "0::BIGINT"
#define SQL_NO_TEXTS "NULL::VARCHAR[]"

#define SQL_IN_SCOPE "database_name IN (current_database(), 'temp') AND schema_name <> '_smew'"
#define SQL_SHOW_SCHEMA(name) "CASE WHEN " name " = 'main' THEN 'public' ELSE " name " END"
#define SQL_SCHEMA "CASE WHEN database_name = 'temp' THEN 'pg_temp' ELSE " SQL_SHOW_SCHEMA("schema_name") " END"

/* PostgreSQL's reserved words, which quote_ident quotes. */
#define SQL_RESERVED \
    "all|analyse|analyze|and|any|array|as|asc|asymmetric|authorization|between|bigint|binary|bit|boolean|both|case|cast|" \
    "char|character|check|coalesce|collate|collation|column|concurrently|constraint|create|cross|current_catalog|" \
    "current_date|current_role|current_schema|current_time|current_timestamp|current_user|dec|decimal|default|" \
    "deferrable|desc|distinct|do|else|end|except|exists|extract|false|fetch|float|for|foreign|freeze|from|full|grant|" \
    "greatest|group|grouping|having|ilike|in|initially|inner|inout|int|integer|intersect|interval|into|is|isnull|join|" \
    "lateral|leading|least|left|like|limit|localtime|localtimestamp|national|natural|nchar|none|normalize|not|notnull|" \
    "null|nullif|numeric|offset|on|only|or|order|out|outer|overlaps|overlay|placing|position|precision|primary|real|" \
    "references|returning|right|row|select|session_user|setof|similar|smallint|some|substring|symmetric|table|" \
    "tablesample|then|time|timestamp|to|trailing|treat|trim|true|union|unique|user|using|values|varchar|variadic|" \
    "verbose|when|where|window|with"
#define SQL_QUOTE(name) \
    "CASE WHEN regexp_full_match(" name ", '[a-z_][a-z0-9_]*') AND NOT contains('|" SQL_RESERVED "|', '|' || " name " || '|') " \
    "THEN " name " ELSE '\"' || replace(" name ", '\"', '\"\"') || '\"' END"
#define SQL_QUOTE_ALL(names) "array_to_string(list_transform(" names ", lambda part: " SQL_QUOTE("part") "), ', ')"

/* The names in a text such as public."My table". */
#define SQL_PARSE_NAME(text) \
    "list_transform(regexp_extract_all(" text ", '\"(?:[^\"]|\"\")*\"|[^.\"\\s]+'), " \
    "lambda part: CASE WHEN starts_with(part, '\"') THEN replace(part[2:-2], '\"\"', '\"') ELSE lower(part) END)"

/* The value for a key among rows with the columns k and v. It does not depend on the outer row, so it may stand
 * anywhere, and is made once. */
#define SQL_LOOK_UP(rows, key) "(SELECT map(list(k), list(v)) FROM (" rows "))[" key "]"
#define SQL_BY_OID(rows, oid) SQL_LOOK_UP(rows, "CAST(" oid " AS BIGINT)")

#define SQL_SCHEMAS \
    "(SELECT oid, " SQL_SCHEMA " AS name, comment FROM duckdb_schemas() WHERE " SQL_IN_SCOPE \
    " AND (database_name <> 'temp' OR EXISTS (FROM duckdb_tables() WHERE temporary))" \
    " UNION ALL VALUES (11, 'pg_catalog', NULL), (13, 'information_schema', NULL))"

/* What a table's declared types leave behind is no constraint of the user's. */
#define SQL_IS_DECLARED_TYPE \
    "(constraint_type = 'CHECK' AND len(constraint_column_names) = 1 AND regexp_full_match(expression, " \
    "'\\(\"?(char_)?length\"?\\((\\w+|\"[^\"]*\")\\) <= \\d+\\)|json_valid\\((\\w+|\"[^\"]*\")\\)|.*''(on update|tinyint\\(1\\))''.*'))"

#define SQL_CONSTRAINTS \
    "(SELECT 1073741824 + table_oid * 128 + row_number() OVER (PARTITION BY table_oid ORDER BY constraint_index) AS oid, " \
    "database_name, schema_name, schema_oid, table_name, table_oid, lower(constraint_type[1]) AS kind, " \
    "CASE WHEN kind = 'p' THEN table_name || '_pkey' WHEN kind = 'f' THEN table_name || '_' || " \
    "array_to_string(constraint_column_names, '_') || '_fkey' ELSE constraint_name END AS name, " \
    "list_transform(constraint_column_indexes, lambda i: (i + 1)::SMALLINT) AS keys, constraint_column_names AS names, " \
    "expression, referenced_table, referenced_column_names FROM duckdb_constraints() " \
    "WHERE " SQL_IN_SCOPE " AND constraint_type <> 'NOT NULL' AND NOT " SQL_IS_DECLARED_TYPE ")"

/* With the key that a foreign key refers to. */
#define SQL_LINKED_CONSTRAINTS \
    "(WITH own AS " SQL_CONSTRAINTS " SELECT own.*, target.table_oid AS target_table, target.oid AS target_oid, " \
    "target.name AS target_name, target.keys AS target_keys FROM own LEFT JOIN " \
    "(SELECT DISTINCT ON (table_oid, names) * FROM own WHERE kind IN ('p', 'u') ORDER BY table_oid, names, kind) target " \
    "ON target.schema_oid = own.schema_oid AND lower(target.table_name) = lower(own.referenced_table) " \
    "AND lower(target.names::VARCHAR) = lower(own.referenced_column_names::VARCHAR))"

/* `parts` are as CREATE INDEX has them, and a key of 0 is an expression. */
#define SQL_INDEXES \
    "(SELECT oid, database_name, schema_name, table_name, table_oid, name, true AS is_unique, kind = 'p' AS is_primary, " \
    "keys, list_transform(names, lambda part: " SQL_QUOTE("part") ") AS parts FROM " SQL_CONSTRAINTS " WHERE kind IN ('p', 'u') " \
    "UNION ALL SELECT index_oid, database_name, schema_name, table_name, table_oid, index_name, is_unique, false, " \
    "list_transform(expressions::VARCHAR[], lambda part: coalesce(list_position(names, lower(trim(part, '\"'))), 0)::SMALLINT), " \
    "list_transform(expressions::VARCHAR[], lambda part: CASE WHEN regexp_full_match(part, '\"?\\w+\"?') THEN " \
    SQL_QUOTE("trim(part, '\"')") " ELSE part END) FROM duckdb_indexes() JOIN (SELECT table_oid, list(lower(column_name) ORDER BY column_index) " \
    "AS names FROM duckdb_columns() WHERE " SQL_IN_SCOPE " GROUP BY ALL) USING (table_oid))"

#define SQL_INDEX_TEXT \
    "'CREATE ' || CASE WHEN is_unique THEN 'UNIQUE ' ELSE '' END || 'INDEX ' || list_reduce(list_transform([name, " SQL_SCHEMA \
    ", table_name], lambda part: " SQL_QUOTE("part") "), lambda a, b, i: a || CASE i WHEN 2 THEN ' ON ' ELSE '.' END || b) || " \
    "' USING btree (' || array_to_string(parts, ', ') || ')'"

/* A Parquet table is a view of its parts and its staging table. */
#define SQL_IS_PARQUET "regexp_matches(sql, '_smew\\.\"?" TABLE_STAGING_PREFIX "')"
#define SQL_PLACE "database_name, schema_name, schema_oid"

#define SQL_CLASSES \
    "(SELECT *, " SQL_SCHEMA " AS schema, database_name = 'temp' AS is_temporary, " \
    "CASE WHEN is_temporary THEN 0 ELSE list_position(current_schemas(true)[2:], schema_name) END AS place, " \
    "coalesce(place = min(place) OVER (PARTITION BY lower(name)), false) AS is_visible FROM (" \
    "SELECT " SQL_PLACE ", table_oid AS oid, table_name AS name, 'r' AS kind, comment, estimated_size AS tuples, " \
    "column_count, check_constraint_count AS checks, index_count > 0 AS has_index FROM duckdb_tables() " \
    "UNION ALL SELECT " SQL_PLACE ", view_oid, view_name, CASE WHEN " SQL_IS_PARQUET " THEN 'r' ELSE 'v' END, comment, " \
    "-1, column_count, 0, false FROM duckdb_views() WHERE NOT internal " \
    "UNION ALL SELECT " SQL_PLACE ", sequence_oid, sequence_name, 'S', comment, 1, 0, 0, false FROM duckdb_sequences() " \
    "UNION ALL SELECT " SQL_PLACE ", index_oid, index_name, 'i', comment, 0, 0, 0, false FROM duckdb_indexes() " \
    "UNION ALL SELECT " SQL_PLACE ", oid, name, 'i', NULL, 0, len(keys), 0, false FROM " SQL_CONSTRAINTS " WHERE kind IN ('p', 'u')" \
    ") WHERE " SQL_IN_SCOPE ")"

/* No macro can hold types.def, so pg_expand puts its rows here. */
#define SQL_TYPES "(SELECT * FROM (\1) types(oid, array_oid, name, sql_name, length, category, shown))"

#define SQL_COLUMNS \
    "(SELECT c.*, regexp_matches(data_type, '\\]\\z') AND t.oid IS NOT NULL AS is_array, " \
    "coalesce(d.expression, " SQL_NOTE("c.comment") ") AS declared, " \
    "regexp_extract(declared, '(?:<= |char\\()(\\d+)', 1) AS limit_text, " \
    "CASE WHEN declared IS NULL THEN coalesce(t.oid, 25) WHEN t.oid = 3802 THEN 114 WHEN t.oid IS NOT NULL OR limit_text = '' " \
    "THEN coalesce(t.oid, 25) WHEN starts_with(ltrim(declared, '('), 'char') THEN 1042 ELSE 1043 END::BIGINT AS base_oid, " \
    "CASE WHEN is_array THEN t.array_oid WHEN regexp_matches(data_type, '^(VARCHAR|ENUM\\(.*\\))(\\[\\d*\\])+\\z') THEN 1009 " \
    "ELSE base_oid END::BIGINT AS type_oid, " \
    "CASE WHEN base_oid IN (1042, 1043) THEN limit_text::INTEGER + 4 WHEN base_oid = 1700 AND starts_with(data_type, 'DECIMAL') " \
    "AND NOT starts_with(data_type, 'DECIMAL(38,20)') THEN regexp_extract(data_type, '\\d+')::INTEGER * 65536 + " \
    "regexp_extract(data_type, ',(\\d+)', 1)::INTEGER + 4 ELSE -1 END AS modifier, " \
    "CASE WHEN is_array THEN -1 ELSE coalesce(t.length, -1) END AS length " \
    "FROM " DB_COLUMNS " c LEFT JOIN (SELECT *, unnest(string_split(shown, ',')) AS duckdb_name FROM " SQL_TYPES ") t " \
    "ON t.duckdb_name = regexp_extract(data_type, '^[^(\\[]+') " \
    "LEFT JOIN (SELECT table_oid AS owner, constraint_column_names[1] AS name, min(expression) AS expression " \
    "FROM duckdb_constraints() WHERE " SQL_IS_DECLARED_TYPE " GROUP BY ALL) d ON d.owner = c.table_oid AND d.name = c.column_name " \
    "WHERE " SQL_IN_SCOPE " AND NOT internal)"

#define SQL_TYPE_NAMES \
    "SELECT oid::BIGINT AS k, sql_name AS v FROM " SQL_TYPES " UNION ALL SELECT array_oid, sql_name || '[]' FROM " SQL_TYPES

#define SQL_VIEW_TEXT "regexp_replace(sql, '(?s)^CREATE (?:[A-Z ]* )?VIEW (?:\"[^\"]*\"|[^\"])*? AS ', '')"
// clang-format on
