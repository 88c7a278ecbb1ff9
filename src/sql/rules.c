/* rules.c: the rules that patterns name, apart from those of CREATE. pattern.h has the notation. */
#include "sql/pattern.h"

static bool at_expression(sql_parser *p) { return sql_starts_expression(p); }
static bool at_primary(sql_parser *p) {
    return !p->dialect->prefix[p->token->id] && sql_starts_expression(p);
}
static bool at_argument(sql_parser *p) { return sql_starts_expression(p) || ahead(p, 1, TK_ASSIGN); }
static bool at_target(sql_parser *p) { return sql_starts_expression(p) || at(p, TK_STAR); }
static bool at_name(sql_parser *p) { return is_name(p->token); }
static bool at_label(sql_parser *p) { return is_label(p->token); }
static bool at_string(sql_parser *p) { return at(p, TK_STRING); }
static bool at_text_name(sql_parser *p) { return at_name(p) || at_string(p); }
static bool at_integer(sql_parser *p) { return at(p, TK_INTEGER); }
static bool at_number(sql_parser *p) { return at(p, TK_INTEGER) || at(p, TK_DECIMAL); }
static bool at_signed(sql_parser *p) { return at_number(p) || at(p, TK_MINUS) || at(p, TK_PLUS); }
static bool at_bits(sql_parser *p) { return at(p, TK_BIT_STRING) || at(p, TK_BIT_NUMBER); }
static bool at_parameter(sql_parser *p) { return at(p, TK_PARAMETER); }
static bool at_count(sql_parser *p) { return at_integer(p) || at_parameter(p); }
static bool at_variable(sql_parser *p) { return at(p, TK_USER_VARIABLE); }
static bool at_star(sql_parser *p) { return at(p, TK_STAR); }
static bool at_interval(sql_parser *p) { return at(p, KW_INTERVAL); }
static bool at_as(sql_parser *p) { return at(p, KW_AS); }
static bool at_order(sql_parser *p) { return at(p, KW_ORDER); }
static bool at_where(sql_parser *p) { return at(p, KW_WHERE); }
static bool at_values(sql_parser *p) { return at(p, KW_VALUES); }
static bool at_set(sql_parser *p) { return at(p, KW_SET); }
static bool at_query(sql_parser *p) { return sql_starts_query(p, p->token) || sql_opens_query(p); }
static bool at_table(sql_parser *p) { return at_text_name(p) || at(p, KW_ONLY); }
static bool at_anything(sql_parser *p) { return !at(p, TK_END); }
static bool at_setting(sql_parser *p) { return sql_starts_setting_assignment(p); }

static bool at_type(sql_parser *p) {
    return is_name(p->token) || (in(p, IN_MYSQL) ? at_label(p) : at(p, KW_UNION) || at(p, KW_BINARY));
}

static bool at_window_name(sql_parser *p) {
    return at_name(p) && !is_word(p, p->token, "PARTITION ROWS RANGE GROUPS");
}

static bool at_savepoint_word(sql_parser *p) {
    return is_word(p, p->token, "SAVEPOINT") && is_name(p->token + 1);
}

static bool at_setting_word(sql_parser *p) {
    bool reserved = (p->token->flags & TOKEN_NOT_NAME) && (p->token->flags & TOKEN_NOT_FUNCTION);
    return at_label(p) && (!reserved || at(p, KW_ON) || at(p, KW_TRUE) || at(p, KW_FALSE));
}

static sql_node *number(sql_parser *p) { return leaf(p, N_NUMBER); }
static sql_node *bits(sql_parser *p) { return leaf(p, N_BITS); }
static sql_node *star(sql_parser *p) { return finish(p, begin_after(p, N_STAR)); }
static sql_node *savepoint_word(sql_parser *p) { return keyword(p, STR("SAVEPOINT")); }

static sql_node *variable(sql_parser *p) {
    p->result.has_user_variables = true;
    return leaf(p, N_VARIABLE);
}

static sql_node *signed_number(sql_parser *p) {
    if (at_number(p)) return number(p);
    sql_node *node = set_text(begin(p, N_UNARY), text_of(p, p->token));
    p->token++;
    return finish_with(p, node, at_number(p) ? number(p) : missing(p, "a number"));
}

static sql_node *set_clause(sql_parser *p) {
    sql_node *node = begin_after(p, N_SET);
    add_list(p, node, sql_assignment);
    return finish(p, node);
}

static sql_node *as_label(sql_parser *p) {
    sql_node *alias = begin_after(p, N_ALIAS);
    return finish_with(p, alias, sql_label(p));
}

static sql_node *procedure(sql_parser *p) {
    sql_node *node = begin_with(p, N_FUNCTION, sql_object(p));
    if (at(p, TK_LPAREN) || !in(p, IN_MYSQL)) add(node, sql_arguments(p));
    return finish(p, node);
}

#define IN_C(read, starts, description) IN_ALL, 0, NULL, read, starts, description
#define DUCKDB_UNIT(unit) unit " | " unit "S | "

// clang-format off
const sql_rule sql_rules[] = {
    {"expr", IN_C(sql_expression, at_expression, "an expression")},
    {"name", IN_C(sql_whole_name, at_name, "a name")},
    {"string", IN_C(sql_string, at_string, "a string")},
    {"star", IN_C(star, at_star, "\"*\"")},
    {"integer", IN_C(number, at_integer, "a whole number")},
    {"text_name", IN_C(sql_name_or_string, at_text_name, "a name")},
    {"setting_assignment", IN_C(sql_setting_assignment, at_setting, "a setting and \"=\"")},
    {"operand", IN_C(sql_operand, at_expression, "an expression")},
    {"primary", IN_C(sql_primary, at_primary, "a simple expression")},
    {"value", IN_C(sql_value, at_expression, "an expression")},
    {"argument", IN_C(sql_argument, at_argument, "an expression")},
    {"as_label", IN_C(as_label, at_as, "AS")},
    {"target", IN_C(sql_target, at_target, "an expression")},
    {"group_key", IN_C(sql_group_key, at_expression, "an expression")},
    {"interval", IN_C(sql_interval, at_interval, "INTERVAL")},
    {"operator", IN_C(sql_operator, at_anything, "an operator")},
    {"label", IN_C(sql_label, at_label, "a name")},
    {"path", IN_C(sql_path, at_name, "a name")},
    {"object", IN_C(sql_object, at_text_name, "a name")},
    {"column", IN_C(sql_column, at_name, "a column")},
    {"assigned_column", IN_C(sql_assigned_column, at_name, "a column")},
    {"number", IN_C(number, at_number, "a number")},
    {"signed", IN_C(signed_number, at_signed, "a number")},
    {"bits", IN_C(bits, at_bits, "a bit string")},
    {"count", IN_C(sql_count, at_count, "a whole number")},
    {"parameter", IN_C(sql_parameter, at_parameter, "a parameter")},
    {"variable", IN_C(variable, at_variable, "a variable")},
    {"type", IN_C(sql_type, at_type, "a type")},
    {"cast_type", IN_C(sql_cast_type, at_type, "a type")},
    {"query", IN_C(sql_query, at_query, "a query")},
    {"values", IN_C(sql_values, at_values, "VALUES")},
    {"where", IN_C(sql_where, at_where, "WHERE")},
    {"order_by", IN_C(sql_order_by, at_order, "ORDER BY")},
    {"source", IN_C(sql_source, at_anything, "a table")},
    {"table", IN_C(sql_table, at_table, "a table")},
    {"set", IN_C(set_clause, at_set, "SET")},
    {"assignment", IN_C(sql_assignment, at_name, "a column")},
    {"statement", IN_C(sql_inner_statement, at_anything, "a statement")},
    {"procedure", IN_C(procedure, at_name, "a name")},
    {"window_name", IN_C(sql_name, at_window_name, "a name")},
    {"setting_word", IN_C(sql_label, at_setting_word, "a value")},
    {"savepoint_word", IN_C(savepoint_word, at_savepoint_word, "SAVEPOINT")},

    /* Expressions. */
    {"distinct", IN_ALL, AS(DISTINCT) "DISTINCT | DISTINCTROW"},
    {"distinct_on", IN_POSTGRESQL_FAMILY, AS(DISTINCT) "DISTINCT ON ({expr}+) | DISTINCT"},
    {"parens", IN_ALL, AS(PARENS) "<expr>"},
    {"labelled", IN_ALL, AS(TARGET) "expr as_label"},
    {"xml_item", IN_POSTGRESQL, AS(TARGET) "expr [as_label]"},
    {"excluded", IN_DUCKDB, INLINE "column | text_name"},
    {"charset", IN_MYSQL, INLINE "text_name | BINARY"},
    {"time_unit", IN_MYSQL, INLINE
     "MICROSECOND | SECOND | MINUTE | HOUR | DAY | WEEK | MONTH | QUARTER | YEAR | SQL_TSI_SECOND | "
     "SQL_TSI_MINUTE | SQL_TSI_HOUR | SQL_TSI_DAY | SQL_TSI_WEEK | SQL_TSI_MONTH | SQL_TSI_QUARTER | SQL_TSI_YEAR"},
    {"interval_unit", IN_MYSQL, INLINE
     "time_unit | SECOND_MICROSECOND | MINUTE_MICROSECOND | MINUTE_SECOND | HOUR_MICROSECOND | HOUR_SECOND | "
     "HOUR_MINUTE | DAY_MICROSECOND | DAY_SECOND | DAY_MINUTE | DAY_HOUR | YEAR_MONTH"},
    {"interval_unit", IN_POSTGRESQL_FAMILY, INLINE
     "{DAY TO SECOND | HOUR TO SECOND | MINUTE TO SECOND | SECOND} [@p ^(integer)] | YEAR TO MONTH | DAY TO HOUR | "
     "DAY TO MINUTE | HOUR TO MINUTE | YEAR | MONTH | DAY | HOUR | MINUTE | "
     "@d {YEARS | MONTHS | DAYS | HOURS | MINUTES | SECONDS | " DUCKDB_UNIT("MILLISECOND") DUCKDB_UNIT("MICROSECOND")
     DUCKDB_UNIT("WEEK") DUCKDB_UNIT("QUARTER") DUCKDB_UNIT("DECADE") "CENTURY | CENTURIES | MILLENNIUM | MILLENNIA}"},
    {"over", IN_ALL, AS(OVER) "OVER {window | name}"},
    {"window", IN_ALL, AS(WINDOW) "<[window_name] [partition_by] [order_by] [frame]>"},
    {"partition_by", IN_ALL, AS(PARTITION_BY) "PARTITION BY {expr}+"},
    {"frame", IN_ALL, AS(FRAME)
     "{ROWS | RANGE | @pd GROUPS} {BETWEEN frame_bound AND frame_bound | frame_bound} "
     "[EXCLUDE CURRENT ROW | EXCLUDE GROUP | EXCLUDE TIES | EXCLUDE NO OTHERS]"},
    {"frame_bound", IN_ALL, AS(FRAME_BOUND)
     "UNBOUNDED PRECEDING | UNBOUNDED FOLLOWING | CURRENT ROW | "
     "{@m interval | @m number | @m parameter | @pd expr} {PRECEDING | FOLLOWING}"},
    {"xml_passing", IN_POSTGRESQL, INLINE "PASSING [BY REF | BY VALUE] primary [BY REF | BY VALUE]"},
    {"json_fallback", IN_MYSQL, INLINE "{NULL | ERROR | DEFAULT {signed | primary}} {ON EMPTY | ON ERROR}"},

    /* Queries. */
    {"windows", IN_ALL, AS(WINDOWS) "WINDOW {named_window}+"},
    {"named_window", IN_ALL, AS(ITEM) "name AS window"},
    {"typed_name", IN_POSTGRESQL_FAMILY, AS(COLUMN_DEFINITION) "name type [@p COLLATE path]"},
    {"select_into", IN_POSTGRESQL, AS(INTO) "INTO [temporary] [TABLE] table"},
    {"select_into", IN_MYSQL, AS(INTO) "INTO {OUTFILE string file_format | DUMPFILE string | {variable | text_name}+}"},
    {"file_format", IN_MYSQL, INLINE
     "[{CHARACTER SET | CHAR SET | CHARSET} {charset | DEFAULT}] "
     "[{FIELDS | COLUMNS} field_format [field_format]*] [LINES line_format [line_format]*]"},
    {"field_format", IN_MYSQL, INLINE
     "{TERMINATED BY | OPTIONALLY ENCLOSED BY | ENCLOSED BY | ESCAPED BY} {string | bits}"},
    {"line_format", IN_MYSQL, INLINE "{TERMINATED BY | STARTING BY} {string | bits}"},
    {"locking", IN_POSTGRESQL, AS(LOCKING)
     "{FOR UPDATE | FOR NO KEY UPDATE | FOR SHARE | FOR KEY SHARE} [OF {path}+] [NOWAIT | SKIP LOCKED] | "
     "FOR READ ONLY"},
    {"locking", IN_MYSQL, AS(LOCKING)
     "{FOR UPDATE | FOR SHARE | LOCK IN SHARE MODE} [OF {path}+] [NOWAIT | SKIP LOCKED | WAIT number]"},
    {"table_sample", IN_POSTGRESQL, AS(SAMPLE) "TABLESAMPLE path ^({expr}+) [REPEATABLE (expr)]"},
    {"table_sample", IN_DUCKDB, AS(SAMPLE) "TABLESAMPLE sample"},
    {"query_sample", IN_DUCKDB, AS(SAMPLE) "USING SAMPLE sample"},
    {"sample", IN_DUCKDB, INLINE "sample_size [(name [, number])] | [name] (sample_size) [REPEATABLE (number)]"},
    {"sample_size", IN_DUCKDB, INLINE "{number | parameter} [% | PERCENT | ROWS]"},
    {"pivot_values", IN_DUCKDB, AS(ITEM) "primary IN {({target}+) | name}"},
    {"index_hint", IN_MYSQL, INLINE
     "{USE INDEX | USE KEY} [hint_scope] ([{name | PRIMARY}+]) | "
     "{FORCE INDEX | FORCE KEY | IGNORE INDEX | IGNORE KEY} [hint_scope] ({name | PRIMARY}+)"},
    {"hint_scope", IN_MYSQL, INLINE "FOR JOIN | FOR ORDER BY | FOR GROUP BY"},
    {"system_time", IN_MYSQL, INLINE "ALL | AS OF operand | FROM operand TO operand | BETWEEN operand AND operand"},
    {"json_columns", IN_MYSQL, INLINE "COLUMNS ({json_column}+)"},
    {"json_column", IN_MYSQL, AS(ITEM)
     "NESTED PATH string json_columns | "
     "name {FOR ORDINALITY | type [COLLATE charset] [EXISTS] PATH string [json_fallback]*}"},
    {"xml_table", IN_POSTGRESQL, INLINE
     "[XMLNAMESPACES ^({DEFAULT operand | operand AS label}+) ,] primary xml_passing COLUMNS {xml_column}+"},
    {"xml_column", IN_POSTGRESQL, AS(COLUMN_DEFINITION)
     "name {FOR ORDINALITY | type [DEFAULT operand | NOT NULL | NULL | PATH operand]*}"},

    /* Changes. */
    {"returning", IN_ALL, AS(RETURNING) "RETURNING {target}+"},
    {"on_conflict", IN_MYSQL, AS(ON_CONFLICT) "ON DUPLICATE KEY UPDATE {assignment}+"},
    {"on_conflict", IN_POSTGRESQL_FAMILY, AS(ON_CONFLICT)
     "ON CONFLICT [({index_key}+) [where] | ON CONSTRAINT name] {DO NOTHING | {DO UPDATE} set [where]}"},
    {"merge_case", IN_POSTGRESQL, AS(MERGE_CASE)
     "WHEN MATCHED [AND expr] {{THEN UPDATE} set | THEN DELETE | THEN DO NOTHING} | "
     "WHEN NOT MATCHED [AND expr] {THEN DO NOTHING | THEN INSERT DEFAULT VALUES | THEN INSERT "
     "[({assigned_column}+)] [OVERRIDING SYSTEM VALUE | OVERRIDING USER VALUE] values}"},
    {"merge_case", IN_DUCKDB, AS(MERGE_CASE)
     "{WHEN MATCHED | WHEN NOT MATCHED BY SOURCE | WHEN NOT MATCHED BY TARGET | WHEN NOT MATCHED} [AND expr] "
     "{THEN UPDATE [SET * | set | BY NAME | BY POSITION] | THEN DELETE | THEN DO NOTHING | THEN ERROR [expr] | "
     "THEN INSERT [DEFAULT VALUES | [({column}+)] values | [BY NAME | BY POSITION] [*]]}"},

    /* Settings and transactions. */
    {"set_statement", IN_MYSQL, INLINE
     "set_item [, {set_item}+] | {GLOBAL TRANSACTION | SESSION TRANSACTION | LOCAL TRANSACTION | TRANSACTION} "
     "{transaction_mode}+ | STATEMENT {setting_assignment}+ FOR statement"},
    {"set_item", IN_MYSQL, INLINE
     "setting_assignment | " SET_NAMES " | "
     "{CHARACTER SET | CHAR SET | CHARSET} {charset | DEFAULT} | PASSWORD FOR account = expr | "
     "ROLE {DEFAULT | ALL [EXCEPT {account}+] | account} | "
     "DEFAULT ROLE {ALL | account} [{FOR | TO} {account}+]"},
    {"account", IN_MYSQL, AS(ACCOUNT) "CURRENT_USER [^()] | CURRENT_ROLE [^()] | text_name [variable]"},
    {"set_statement", IN_POSTGRESQL, INLINE
     "setting_assignment | set_item | {LOCAL | SESSION} {set_item | path FROM CURRENT} | "
     "CONSTRAINTS {ALL | {path}+} {DEFERRED | IMMEDIATE} | path FROM CURRENT"},
    {"set_item", IN_POSTGRESQL, INLINE
     SET_NAMES " | TIME ZONE {string | signed | DEFAULT | primary} | "
     "TRANSACTION SNAPSHOT string | TRANSACTION transaction_modes | "
     "SESSION CHARACTERISTICS AS TRANSACTION transaction_modes | SESSION AUTHORIZATION {DEFAULT | text_name} | "
     "ROLE text_name | SCHEMA string | CATALOG string | XML OPTION {DOCUMENT | CONTENT}"},
    {"set_statement", IN_DUCKDB, INLINE "setting_assignment | TIME ZONE expr | SCHEMA string"},
    {"setting_value", IN_POSTGRESQL_FAMILY, INLINE "string | signed | setting_word"},
    {"setting_name", IN_POSTGRESQL, INLINE
     "ALL | TIME ZONE | TRANSACTION ISOLATION LEVEL | SESSION AUTHORIZATION | path"},
    {"transaction_modes", IN_POSTGRESQL_FAMILY, INLINE "transaction_mode [[,] transaction_mode]*"},
    {"transaction_mode", IN_ALL, INLINE
     "ISOLATION LEVEL {SERIALIZABLE | REPEATABLE READ | READ COMMITTED | READ UNCOMMITTED} | READ ONLY | "
     "READ WRITE | @p DEFERRABLE | @p NOT DEFERRABLE"},
    {"savepoint", IN_ALL, INLINE "[savepoint_word] name"},
    {"xid", IN_MYSQL, INLINE "{string | bits} [, {string | bits} [, {integer | bits}]]"},
    {0},
};
// clang-format on
