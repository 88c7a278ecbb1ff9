/* create_rules.c: the grammar of CREATE, and of DuckDB's ALTER. pattern.h has the notation.
 * Braces around a lone keyword, as in {AS} query, keep what follows it a child of the statement. */
#include "sql/pattern.h"

/* MariaDB's storage engines define options of their own, as name = value. */
static bool at_engine_option(sql_parser *p) { return is_name(p->token) && ahead(p, 1, TK_EQ); }

/* In an index's key, a word may be the operator class, unless it starts NULLS FIRST. */
static bool at_operator_class(sql_parser *p) { return is_name(p->token) && !at(p, KW_NULLS); }

static bool at_untyped_column(sql_parser *p) {
    bool generated = ahead(p, 1, KW_AS) || is_word(p, p->token + 1, "GENERATED");
    return is_name(p->token) &&
           (ahead(p, 1, TK_COMMA) || ahead(p, 1, TK_RPAREN) || (generated && in(p, IN_DUCKDB)));
}

// clang-format off
const sql_rule sql_create_rules[] = {
    {"engine_option_name", IN_MYSQL, 0, NULL, sql_name, at_engine_option, "an option"},
    {"operator_class", IN_POSTGRESQL_FAMILY, 0, NULL, sql_path, at_operator_class, "an operator class"},
    {"untyped_column", IN_POSTGRESQL_FAMILY, 0, NULL, sql_name, at_untyped_column, "a column"},
    {"references", IN_ALL, INLINE
     "REFERENCES path [({name}+)] [MATCH FULL | MATCH PARTIAL | MATCH SIMPLE] "
     "[ON DELETE key_action | ON UPDATE key_action]*"},
    {"key_action", IN_ALL, INLINE "NO ACTION | RESTRICT | CASCADE | {SET NULL | SET DEFAULT} [@p ({name}+)]"},

    /* MySQL. */
    {"create_table", IN_MYSQL, INLINE
     "CREATE [OR REPLACE] [TEMPORARY] TABLE [IF NOT EXISTS] object "
     "{LIKE path | query | (LIKE path | {table_element}+) [table_options] [partitioning] [table_query] | "
     "[table_options] [partitioning] table_query}"},
    {"table_query", IN_MYSQL, INLINE "[IGNORE | REPLACE] [AS] query"},
    {"table_element", IN_MYSQL, INLINE "constraint | column_definition"},
    {"column_definition", IN_MYSQL, AS(COLUMN_DEFINITION) "name type [column_option]*"},
    {"encoding", IN_MYSQL, INLINE
     "CHARACTER SET charset | CHAR SET charset | CHARSET charset | BINARY | ASCII | UNICODE | BYTE"},
    {"column_option", IN_MYSQL, INLINE
     "NOT NULL | NULL | DEFAULT operand | PRIMARY KEY | AUTO_INCREMENT | UNIQUE KEY | UNIQUE | KEY | "
     "COMMENT string | COLLATE charset | ON UPDATE primary | [GENERATED ALWAYS] {AS ROW START | AS ROW END | "
     "AS (expr) [VIRTUAL | STORED | PERSISTENT]} | [CONSTRAINT [name]] {check | references} | "
     "SERIAL DEFAULT VALUE | INVISIBLE | VISIBLE | COLUMN_FORMAT label | STORAGE label | SRID integer | "
     "REF_SYSTEM_ID = integer | COMPRESSED [= name] | WITH SYSTEM VERSIONING | WITHOUT SYSTEM VERSIONING | "
     "encoding | engine_option"},
    {"check", IN_MYSQL, INLINE "CHECK (expr) [ENFORCED | NOT ENFORCED]"},
    {"engine_option", IN_MYSQL, AS(ITEM) "engine_option_name = {string | number | bits | name | DEFAULT}"},
    {"constraint", IN_MYSQL, AS(CONSTRAINT)
     "[CONSTRAINT [IF NOT EXISTS] [name]] {PRIMARY KEY [index] | {UNIQUE KEY | UNIQUE INDEX | UNIQUE} index | "
     "FOREIGN KEY [IF NOT EXISTS] [name] ({index_key}+) references | check} | "
     "{KEY | INDEX | FULLTEXT KEY | FULLTEXT INDEX | FULLTEXT | SPATIAL KEY | SPATIAL INDEX | SPATIAL} index | "
     "PERIOD FOR name (name , name)"},
    {"index", IN_MYSQL, INLINE "[IF NOT EXISTS] [name] [index_type] ({index_key}+) [index_option]*"},
    {"index_type", IN_MYSQL, INLINE "{USING | TYPE} {BTREE | HASH | RTREE}"},
    {"index_key", IN_MYSQL, AS(ITEM) "{name [^(integer)] | parens} [ASC | DESC | WITHOUT OVERLAPS]"},
    {"index_option", IN_MYSQL, INLINE
     "index_type | KEY_BLOCK_SIZE =? integer | COMMENT string | WITH PARSER name | VISIBLE | INVISIBLE | IGNORED | "
     "NOT IGNORED | engine_option"},
    {"table_options", IN_MYSQL, INLINE "table_option [[,] table_option]*"},
    {"table_option", IN_MYSQL, INLINE
     "ENGINE =? text_name | [DEFAULT] {CHARSET =? table_charset | CHARACTER SET =? table_charset | "
     "CHAR SET =? table_charset | COLLATE =? table_charset} | AUTO_INCREMENT =? size | COMMENT =? string | "
     "ROW_FORMAT =? label | AVG_ROW_LENGTH =? size | CHECKSUM =? size | TABLE_CHECKSUM =? size | "
     "DELAY_KEY_WRITE =? size | KEY_BLOCK_SIZE =? size | MAX_ROWS =? size | MIN_ROWS =? size | PACK_KEYS =? size | "
     "PAGE_CHECKSUM =? size | SEQUENCE =? size | STATS_AUTO_RECALC =? size | STATS_PERSISTENT =? size | "
     "STATS_SAMPLE_PAGES =? size | TRANSACTIONAL =? size | CONNECTION =? string | PASSWORD =? string | "
     "DATA DIRECTORY =? string | INDEX DIRECTORY =? string | INSERT_METHOD =? {NO | FIRST | LAST} | "
     "UNION =? ([{path}+]) | TABLESPACE =? name | STORAGE ENGINE =? text_name | STORAGE DISK | STORAGE MEMORY | "
     "WITH SYSTEM VERSIONING | engine_option | {COMPRESSION | ENCRYPTION} string"},
    {"table_charset", IN_MYSQL, INLINE "charset | DEFAULT"},
    {"size", IN_MYSQL, INLINE "signed | bits | DEFAULT"},
    {"partitioning", IN_MYSQL, INLINE
     "PARTITION BY {hashing | {RANGE | LIST} {(operand) | COLUMNS ({name}+)} | "
     "SYSTEM_TIME [interval [STARTS expr] | LIMIT integer] [AUTO]} [PARTITIONS integer] "
     "[SUBPARTITION BY hashing [SUBPARTITIONS integer]] [({partition}+)]"},
    {"hashing", IN_MYSQL, INLINE "[LINEAR] {HASH (operand) | KEY [ALGORITHM = integer] ([{name}+])}"},
    {"partition", IN_MYSQL, AS(ITEM)
     "[PARTITION] name [VALUES LESS THAN {MAXVALUE | ({MAXVALUE | expr}+)} | VALUES IN {DEFAULT | ({value}+)} | "
     "HISTORY | CURRENT | DEFAULT] [partition_option]* [({SUBPARTITION text_name [partition_option]*}+)]"},
    {"partition_option", IN_MYSQL, INLINE "NODEGROUP =? integer | table_option"},
    {"create_view", IN_MYSQL, INLINE
     "CREATE [OR REPLACE] [ALGORITHM = {UNDEFINED | MERGE | TEMPTABLE}] [DEFINER = account] "
     "[SQL SECURITY DEFINER | SQL SECURITY INVOKER] VIEW [IF NOT EXISTS] object [({name}+)] {AS} query [view_check]"},
    {"view_check", IN_ALL, INLINE "WITH CHECK OPTION | WITH CASCADED CHECK OPTION | WITH LOCAL CHECK OPTION"},

    /* PostgreSQL and DuckDB. */
    {"temporary", IN_POSTGRESQL_FAMILY, INLINE
     "TEMPORARY | TEMP | LOCAL TEMPORARY | LOCAL TEMP | GLOBAL TEMPORARY | GLOBAL TEMP | @p UNLOGGED"},
    {"create_table", IN_POSTGRESQL_FAMILY, INLINE
     "CREATE [@d OR REPLACE] [temporary | @p FOREIGN] TABLE [IF NOT EXISTS] object "
     "{([{table_element}+]) [@p INHERITS ({path}+)] [table_option]* [table_query] | "
     "@p OF path [({typed_element}+)] [table_option]* | "
     "@p PARTITION OF path [({typed_element}+)] partition_bound [table_option]* | [table_option]* table_query}"},
    {"table_query", IN_POSTGRESQL_FAMILY, INLINE
     "{AS} {query | EXECUTE name [({expr}+)]} [WITH DATA | WITH NO DATA]"},
    {"table_element", IN_POSTGRESQL_FAMILY, INLINE
     "constraint | @p LIKE path [{INCLUDING | EXCLUDING} label]* | column_definition"},
    {"typed_element", IN_POSTGRESQL, INLINE "constraint | column_options"},
    {"column_options", IN_POSTGRESQL, AS(COLUMN_DEFINITION) "name [WITH OPTIONS] [column_option]*"},
    {"column_definition", IN_POSTGRESQL_FAMILY, AS(COLUMN_DEFINITION)
     "{untyped_column | name type} [@p COMPRESSION label] [@p foreign_options] [column_option]*"},
    {"column_option", IN_POSTGRESQL_FAMILY, INLINE
     "[CONSTRAINT name] {NOT NULL | NULL | DEFAULT operand | PRIMARY KEY [index_option]* | "
     "unique [index_option]* | CHECK (expr) [NO INHERIT] | references | "
     "@p {GENERATED ALWAYS AS IDENTITY | GENERATED BY DEFAULT AS IDENTITY} [(sequence_option [sequence_option]*)] | "
     "{GENERATED ALWAYS AS (expr) | @d AS (expr)} [STORED | @d VIRTUAL]} | COLLATE path | deferral | "
     "@d USING COMPRESSION text_name"},
    {"unique", IN_POSTGRESQL_FAMILY, INLINE "UNIQUE [NULLS DISTINCT | NULLS NOT DISTINCT]"},
    {"deferral", IN_POSTGRESQL_FAMILY, INLINE
     "DEFERRABLE | NOT DEFERRABLE | INITIALLY DEFERRED | INITIALLY IMMEDIATE"},
    {"sequence_option", IN_POSTGRESQL_FAMILY, INLINE
     "AS type | CACHE signed | CYCLE | NO CYCLE | INCREMENT [BY] signed | MAXVALUE signed | MINVALUE signed | "
     "NO MAXVALUE | NO MINVALUE | OWNED BY path | SEQUENCE NAME path | START [WITH] signed | "
     "RESTART [[WITH] signed]"},
    {"constraint", IN_POSTGRESQL_FAMILY, AS(CONSTRAINT)
     "[CONSTRAINT name] {CHECK (expr) | {PRIMARY KEY | unique} {({name}+) [index_option]* | USING INDEX name} | "
     "FOREIGN KEY ({name}+) references | @p {EXCLUDE USING name (exclusions) | EXCLUDE (exclusions)} "
     "[index_option]* [WHERE (expr)]} [deferral | NOT VALID | NO INHERIT]*"},
    {"exclusions", IN_POSTGRESQL, INLINE "{index_key WITH operator}+"},
    {"index_key", IN_POSTGRESQL_FAMILY, AS(ITEM)
     "primary [COLLATE path] [operator_class [storage_options]] [ASC | DESC] [NULLS FIRST | NULLS LAST]"},
    {"index_option", IN_POSTGRESQL_FAMILY, INLINE
     "@p {INCLUDE ({name}+) | WITH storage_options | USING INDEX TABLESPACE name}"},
    {"storage_options", IN_POSTGRESQL_FAMILY, INLINE "({storage_option}+)"},
    {"storage_option", IN_POSTGRESQL_FAMILY, AS(ITEM) "{path | label} [= {@p signed | @p string | @p label | @d expr}]"},
    {"foreign_options", IN_POSTGRESQL, INLINE "OPTIONS ({label string}+)"},
    {"partition_bound", IN_POSTGRESQL, INLINE
     "DEFAULT | FOR VALUES IN ({expr}+) | FOR VALUES FROM ({expr}+) TO ({expr}+) | FOR VALUES WITH ({name integer}+)"},
    {"table_option", IN_POSTGRESQL_FAMILY, INLINE
     "WITH ({storage_option}+) | ON COMMIT {DROP | DELETE ROWS | PRESERVE ROWS} | "
     "@p {PARTITION BY name ({index_key}+) | USING name | WITHOUT OIDS | TABLESPACE name | "
     "SERVER name [foreign_options]} | @d {PARTITIONED BY ({expr}+) | SORTED BY ({expr}+)}"},
    {"create_view", IN_POSTGRESQL_FAMILY, INLINE
     "CREATE [OR REPLACE] [temporary] [@d SECURE] [RECURSIVE | @p MATERIALIZED] VIEW [IF NOT EXISTS] object "
     "[({name}+)] [table_option]* {AS} query [view_check | WITH DATA | WITH NO DATA]"},
    {"create_macro", IN_DUCKDB, INLINE
     "CREATE [OR REPLACE] [temporary] {MACRO | FUNCTION} [IF NOT EXISTS] object {macro}+"},
    {"macro", IN_DUCKDB, AS(ITEM) "^([{macro_parameter}+]) {{AS TABLE} query | {AS} expr}"},
    {"macro_parameter", IN_DUCKDB, AS(ITEM) "label [type] [:= expr]"},
    {"object_type", IN_DUCKDB, INLINE
     "TABLE | VIEW | MACRO TABLE | MACRO | FUNCTION | SCHEMA | SEQUENCE | INDEX | TYPE"},
    {"create_other", IN_DUCKDB, INLINE
     "CREATE [OR REPLACE] [temporary] {SCHEMA [IF NOT EXISTS] object | "
     "SEQUENCE [IF NOT EXISTS] object [sequence_option]* | "
     "TYPE [IF NOT EXISTS] object {AS ENUM {query | ([{string}+])} | AS type} | "
     "{UNIQUE INDEX | INDEX} [IF NOT EXISTS] [name] ON table [USING name] ({indexed}+) "
     "[WITH storage_options] [where]}"},
    {"indexed", IN_DUCKDB, AS(ITEM) "expr [ASC | DESC] [NULLS FIRST | NULLS LAST]"},
    {"alter", IN_DUCKDB, INLINE
     "ALTER TABLE [IF EXISTS] object {alteration}+ | {ALTER VIEW | ALTER SCHEMA} [IF EXISTS] object RENAME TO object | "
     "ALTER SEQUENCE [IF EXISTS] object {RENAME TO object | sequence_option [sequence_option]*}"},
    {"alteration", IN_DUCKDB, AS(ITEM)
     "ADD {constraint | [COLUMN] [IF NOT EXISTS] added_column} | "
     "DROP [CONSTRAINT | COLUMN] [IF EXISTS] column [CASCADE | RESTRICT] | "
     "ALTER [COLUMN] column {SET DEFAULT expr | DROP DEFAULT | SET NOT NULL | DROP NOT NULL | "
     "{SET DATA TYPE | SET TYPE | TYPE} [type] [COLLATE path] [USING expr]} | "
     "RENAME TO object | RENAME [COLUMN] column TO text_name | "
     "SET PARTITIONED BY ({expr}+) | SET SORTED BY ({indexed}+) | RESET PARTITIONED BY | RESET SORTED BY | "
     "{SET | RESET} storage_options"},
    {"added_column", IN_DUCKDB, AS(COLUMN_DEFINITION) "{untyped_column | column type} [column_option]*"},
    {0},
};
// clang-format on
