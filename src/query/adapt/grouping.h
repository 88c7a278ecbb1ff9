/* grouping.h: reads a SELECT's groups and aggregates, the same way for counting them and for rewriting it. */
#pragma once
#include "base/buf.h"
#include "query/tokens.h"

#define NODE_IS(node, name) ((node) && (node)->kind == SMEW_SQL_NODE_##name)
#define CHILD(node, name) smew_sql_child(node, SMEW_SQL_NODE_##name)

/* It can run a change that the statement's text does not show. */
#define HIDDEN_SQL_FUNCTION "json_execute_serialized_sql"

static inline str grouping_name(arena *a, const smew_sql_node *name) {
    return name ? tokens_unquote(a, (str){name->text, name->length}) : STR("");
}

/* The last name of a COLUMN or a PATH, or with `back` 1 the one before. Empty if there is none. */
str grouping_part(arena *a, const smew_sql_node *node, size_t back);

const smew_sql_node *grouping_without_parens(const smew_sql_node *expression);

/* The TARGET that has this alias, or NULL. */
const smew_sql_node *grouping_find_alias(arena *a, const smew_sql_node *select, str name);

/* A TARGET's expression. */
const smew_sql_node *grouping_expression(const smew_sql_node *target);

/* Appends the COLUMN nodes that a SELECT groups by, whether by name, by number or by ALL. False if it groups
 * by nothing, or by anything else as well. A name is a column's before it is an alias, which only the catalog
 * can tell, so `prefer_aliases` is a guess. */
bool grouping_columns(arena *a, const smew_sql_node *select, bool prefer_aliases, buf *columns);

bool grouping_is_measure_function(str name);

/* An aggregate that a projection can hold. */
typedef struct {
    str function;                  /* in lower case */
    const smew_sql_node *argument; /* a COLUMN, or NULL for a count of rows */
} grouping_measure;

bool grouping_read_measure(arena *a, const smew_sql_node *node, grouping_measure *out);

/* Its name in the workload and in a projection: sum(bytes). */
str grouping_measure_name(arena *a, str function, str argument);
void grouping_split_measure(str name, str *function, str *argument);

/* For lists of names, as in a sidecar. */
void grouping_add(buf *list, str name);
bool grouping_take(str *list, str *name);
bool grouping_has(str list, str name); /* in any case */
