/* tree.h: short names for the tree, inside the library. */
#pragma once
#include "base/str.h"
#include "smew_sql.h"

typedef smew_sql_node sql_node;

#define SQL_SHORT_NAME(name, format) N_##name = SMEW_SQL_NODE_##name,
enum { SMEW_SQL_NODE_KINDS(SQL_SHORT_NAME) };
#undef SQL_SHORT_NAME

static inline str sql_node_text(const sql_node *node) { return (str){node->text, node->length}; }

/* How each kind is written; emit.c explains the notation. */
extern const char *const sql_node_formats[SMEW_SQL_NODE_KIND_COUNT];

static inline bool sql_kind_leads_with_text(unsigned kind) {
    const char *format = sql_node_formats[kind];
    return format[0] == '$' && format[1] == 't';
}
