/* read_query.c: a query as DuckDB's own parser reads it. The walk visits every object of the tree, under
 * whatever key, and gives up at a kind of node that it does not know. */
#include <jansson.h>

#include "query/guard/check.h"

typedef struct {
    guard_reading *reading;
    bool has_unknown_node;
} tree_walk;

static str text_of(const json_t *value) { return (str){json_string_value(value), json_string_length(value)}; }
static str member(const json_t *node, const char *key) { return text_of(json_object_get(node, key)); }

static bool is_one_of(str text, const char *const *spellings) {
    for (; text.ptr && *spellings; spellings++)
        if (str_equal(text, str_of(*spellings))) return true;
    return false;
}
#define IS(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

static smew_status read_name(guard_reading *r, const json_t *node, guard_name *out) {
    const json_t *path = json_object_get(json_object_get(node, "qualified_name"), "path");
    smew_status rc =
        json_array_size(path) ? SMEW_OK : guard_deny(r, "the statement has a name that is empty");
    for (size_t i = 0; !rc && i < json_array_size(path); i++)
        rc = guard_add_part(r, out, text_of(json_array_get(path, i)));
    return rc;
}

static str first_argument(const json_t *call, bool is_table) {
    const json_t *argument = json_array_get(json_object_get(call, "arguments"), 0);
    const json_t *value = json_object_get(argument, "expression"),
                 *literal = json_object_get(value, "literal");
    const json_t *names = json_object_get(value, "column_names");
    if (json_object_get(argument, "name") || json_object_get(value, "alias")) return (str){0};
    if (IS(member(literal, "kind"), "STRING")) return member(literal, "text");
    return is_table && json_array_size(names) == 1 ? text_of(json_array_get(names, 0)) : (str){0};
}

static smew_status read_expression(tree_walk *walk, const json_t *node, str class, bool is_table_function) {
    if (IS(class, "FUNCTION", "WINDOW")) {
        guard_call call = {.is_table = is_table_function, .first = first_argument(node, is_table_function)};
        smew_status rc = read_name(walk->reading, node, &call.name);
        return rc ? rc : guard_use_function(walk->reading, &call);
    }
    walk->has_unknown_node |= !IS(class, "COLUMN_REF", "CONSTANT", "COMPARISON", "CONJUNCTION", "OPERATOR",
                                  "CAST", "TYPE", "CASE", "BETWEEN", "STAR", "SUBQUERY", "PARAMETER",
                                  "LAMBDA", "COLLATE", "DEFAULT", "POSITIONAL_REFERENCE");
    return SMEW_OK;
}

static smew_status read_other(tree_walk *walk, const json_t *node, str type) {
    guard_reading *r = walk->reading;
    bool shows_name = IS(type, "SHOW_REF") && IS(member(node, "show_type"), "SHOW");
    if (IS(type, "BASE_TABLE") || shows_name) {
        guard_name name = {0};
        smew_status rc = read_name(r, node, &name);
        if (!rc && shows_name) rc = guard_use_setting(r, name.parts[name.count - 1]);
        return rc ? rc : guard_use_relation(r, &name);
    }
    if (IS(type, "SHOW_REF")) return guard_require(r, GUARD_READS, "run", STR("SHOW or DESCRIBE"));
    if (IS(type, "COPY_QUERY_NODE")) return guard_deny(r, "only the server's owner may run COPY");
    walk->has_unknown_node |=
        !IS(type, "SELECT_NODE", "EMPTY", "JOIN", "SUBQUERY", "TABLE_FUNCTION", "EXPRESSION_LIST", "PIVOT",
            "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "ORDER_MODIFIER", "LIMIT_MODIFIER",
            "LIMIT_PERCENT_MODIFIER", "DISTINCT_MODIFIER", "ASCENDING", "DESCENDING", "ORDER_DEFAULT");
    return SMEW_OK;
}

/* Jansson limits the depth. */
static smew_status visit(tree_walk *walk, json_t *node, bool is_table_function) {
    smew_status rc = SMEW_OK;
    for (size_t i = 0; !rc && i < json_array_size(node); i++)
        rc = visit(walk, json_array_get(node, i), false);
    if (!json_is_object(node)) return rc;
    str class = member(node, "class"), type = member(node, "type");
    if (class.ptr)
        rc = read_expression(walk, node, class, is_table_function);
    else if (type.ptr)
        rc = read_other(walk, node, type);
    for (void *at = json_object_iter(node); !rc && at; at = json_object_iter_next(node, at))
        rc = visit(walk, json_object_iter_value(at),
                   !class.ptr && IS(type, "TABLE_FUNCTION") &&
                       strcmp(json_object_iter_key(at), "function") == 0);
    return rc;
}

/* DuckDB 1.5's trees have another shape, so smew's parser reads its queries. That does not know SHOW TABLES
 * and the like, which name at most a schema. */
static smew_status read_older_tree(guard_reading *r, str text, const json_t *statement, bool *is_read) {
    const json_t *from = json_object_get(json_object_get(statement, "node"), "from_table");
    smew_sql_kind kind = smew_sql_classify(SMEW_SQL_DUCKDB, text.ptr, text.len).kind;
    *is_read = (kind == SMEW_SQL_SHOW || kind == SMEW_SQL_DESCRIBE) && IS(member(from, "type"), "SHOW_REF") &&
               !json_object_get(from, "query");
    guard_name name = {0};
    smew_status rc = *is_read ? guard_add_part(r, &name, member(from, "catalog_name")) : SMEW_OK;
    return rc || !*is_read ? rc : guard_add_part(r, &name, member(from, "schema_name"));
}

static smew_status read_tree(guard_reading *r, str text, json_t *tree, bool *is_read) {
    if (IS(member(tree, "error_type"), "parser"))
        return guard_desk_explain_syntax(r->guard->desk, text, r->err);
    json_t *statements = json_object_get(tree, "statements");
    if (!json_is_false(json_object_get(tree, "error")) || json_array_size(statements) != 1) return SMEW_OK;
    if (db_is_older()) return read_older_tree(r, text, json_array_get(statements, 0), is_read);
    tree_walk walk = {r, false};
    smew_status rc = visit(&walk, statements, false);
    *is_read = !walk.has_unknown_node;
    return rc;
}

smew_status guard_read_query(guard_reading *r, str text, bool *is_read) {
    *is_read = false;
    buf json = {0};
    smew_status rc = guard_desk_parse(r->guard->desk, text, &json, r->err);
    json_t *tree = rc ? NULL : json_loadb(json.ptr, json.len, JSON_DECODE_INT_AS_REAL, NULL);
    buf_free(&json);
    if (tree) rc = read_tree(r, text, tree, is_read);
    json_decref(tree);
    return rc;
}
