/* type.c: type names, with their modifiers and array bounds. */
#include "sql/pattern.h"

typedef struct {
    unsigned dialects;
    const char *names, *modifiers; /* patterns */
} built_in_type;

#define LENGTH "[^(integer)]"
#define PRECISION "[^(integer [, integer])]"
#define SIGN " [SIGNED | UNSIGNED | ZEROFILL]*"

// clang-format off
static const built_in_type column_types[] = {
    {IN_POSTGRESQL_FAMILY, "INT | INTEGER | BIGINT | SMALLINT | BOOLEAN | REAL | DOUBLE PRECISION", ""},
    {IN_POSTGRESQL_FAMILY, "TIMESTAMP | TIME", LENGTH " [WITH TIME ZONE | WITHOUT TIME ZONE]"},
    {IN_POSTGRESQL_FAMILY, "NUMERIC | DECIMAL | DEC | BIT VARYING | BIT", "[^({expr}+)]"},
    {IN_POSTGRESQL_FAMILY, "VARCHAR | FLOAT | CHARACTER VARYING | CHARACTER | CHAR VARYING | CHAR | NCHAR VARYING | "
                           "NCHAR | NATIONAL CHARACTER VARYING | NATIONAL CHARACTER | NATIONAL CHAR VARYING | "
                           "NATIONAL CHAR", LENGTH},
    {IN_POSTGRESQL_FAMILY, "INTERVAL", "[^(integer) | interval_unit]"},
    {IN_DUCKDB, "STRUCT | ROW | UNION", "[^({typed_name}+)]"},
    {IN_DUCKDB, "MAP | TUPLE", "[^({type}+)]"},

    {IN_MYSQL, "INT | INTEGER | BIGINT | TINYINT | SMALLINT | MEDIUMINT | MIDDLEINT | INT1 | INT2 | INT3 | INT4 | "
               "INT8 | YEAR | SQL_TSI_YEAR", LENGTH SIGN},
    {IN_MYSQL, "VARCHAR | VARCHARACTER | CHARACTER VARYING | CHAR VARYING", "^(integer) [encoding]*"},
    {IN_MYSQL, "NVARCHAR | NATIONAL VARCHAR | NATIONAL VARCHARACTER | NATIONAL CHAR VARYING | "
               "NATIONAL CHARACTER VARYING | NCHAR VARCHAR | NCHAR VARCHARACTER | NCHAR VARYING | VARBINARY",
     "^(integer) [BINARY]"},
    {IN_MYSQL, "CHAR | CHARACTER | TEXT | NCHAR | NATIONAL CHAR | NATIONAL CHARACTER", LENGTH " [encoding]*"},
    {IN_MYSQL, "DECIMAL | DEC | NUMERIC | FIXED | FLOAT | FLOAT4 | FLOAT8 | DOUBLE PRECISION | DOUBLE | REAL",
     PRECISION SIGN},
    {IN_MYSQL, "DATETIME | TIMESTAMP | TIME | BIT | BINARY | BLOB", LENGTH},
    {IN_MYSQL, "ENUM | SET", "^({string | bits}+) [encoding]*"},
    {IN_MYSQL, "TINYTEXT | MEDIUMTEXT | LONGTEXT | LONG VARBINARY | LONG VARCHAR | LONG VARCHARACTER | "
               "LONG CHAR VARYING | LONG CHARACTER VARYING | LONG", "[encoding]*"},
    {IN_MYSQL, "DATE | BOOL | BOOLEAN | JSON | SERIAL | TINYBLOB | MEDIUMBLOB | LONGBLOB", ""},
    {0},
};

static const built_in_type mysql_cast_types[] = {
    {IN_MYSQL, "SIGNED INTEGER | SIGNED INT | SIGNED | UNSIGNED INTEGER | UNSIGNED INT | UNSIGNED | INTEGER | "
               "INT | DATE | JSON | YEAR", "[ARRAY]"},
    {IN_MYSQL, "CHAR | CHARACTER | VARCHAR", LENGTH " [encoding]* [COLLATE {DEFAULT | charset}] [ARRAY]"},
    {IN_MYSQL, "DATETIME | TIME | BINARY | NCHAR | NATIONAL CHAR | INTERVAL DAY_SECOND", LENGTH " [ARRAY]"},
    {IN_MYSQL, "DECIMAL | DEC | DOUBLE PRECISION | DOUBLE | FLOAT | FLOAT4 | FLOAT8 | REAL", PRECISION " [ARRAY]"},
    {0},
};
// clang-format on

static bool add_built_in(sql_parser *p, sql_node *type, const built_in_type *types) {
    if (at(p, TK_NAME) && !in(p, IN_MYSQL)) return false; /* elsewhere these all start with a keyword */
    sql_node *name = begin(p, N_NAME);
    for (; types->names; types++) {
        str text = in(p, types->dialects) ? sql_phrase(p, types->names) : (str){0};
        if (!text.ptr) continue;
        add(type, finish(p, begin_with(p, N_PATH, finish(p, set_text(name, text)))));
        sql_match(p, type, types->modifiers);
        return true;
    }
    return false;
}

static void add_simple_type(sql_parser *p, sql_node *type, const built_in_type *types) {
    if (add_built_in(p, type, types)) return;
    if (!is_label(p->token) || p->token->flags & TOKEN_NOT_FUNCTION) return sql_expected(p, "a type");
    if (!is_name(p->token) && !in(p, IN_POSTGRESQL) && !at(p, KW_BINARY)) return sql_expected(p, "a type");
    sql_node *path = begin_with(p, N_PATH, sql_label(p));
    sql_add_name_parts(p, path);
    add(type, finish(p, path));
    if (at(p, TK_LPAREN)) add(type, parenthesized_list(p, N_ARGUMENTS, sql_expression));
}

static sql_node *array_bound(sql_parser *p) {
    sql_node *node = begin_after(p, N_BOUND);
    if (at(p, TK_INTEGER)) add(node, leaf(p, N_NUMBER));
    expect(p, TK_RBRACKET, "\"]\"");
    return finish(p, node);
}

sql_node *sql_literal_type(sql_parser *p) {
    sql_node *type = begin(p, N_TYPE);
    add_simple_type(p, type, column_types);
    return finish(p, type);
}

sql_node *sql_type(sql_parser *p) {
    if (!has(p, INDIRECTION)) return sql_literal_type(p);
    if (!descend(p)) return ascend(p, &p->spare_node);
    sql_node *type = begin(p, N_TYPE);
    if (at(p, TK_KEYWORD) && sql_phrase(p, "SETOF").ptr) set_text(type, STR("SETOF"));
    add_simple_type(p, type, column_types);
    if (at(p, KW_ARRAY)) {
        add(type, keyword(p, STR("ARRAY")));
        if (at(p, TK_LBRACKET) && ahead(p, 1, TK_INTEGER)) add(type, array_bound(p));
    } else {
        while (at(p, TK_LBRACKET)) add(type, array_bound(p));
    }
    return ascend(p, finish(p, type));
}

sql_node *sql_cast_type(sql_parser *p) {
    if (!in(p, IN_MYSQL)) return sql_type(p);
    sql_node *type = begin(p, N_TYPE);
    add_simple_type(p, type, mysql_cast_types);
    return finish(p, type);
}
