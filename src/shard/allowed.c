#include "shard/allowed.h"

#include "shard/allowed.def"

enum { LONGEST_WORD = 32 };

static bool lists(const char *list, str name) {
    char word[LONGEST_WORD + 3] = " ";
    if (name.len > LONGEST_WORD) return false;
    for (size_t i = 0; i < name.len; i++) {
        if (name.ptr[i] <= ' ') return false;
        word[i + 1] = ascii_lower(name.ptr[i]);
    }
    word[name.len + 1] = ' ';
    return strstr(list, word);
}

bool shard_allows_function(smew_sql_dialect dialect, str name) {
    return lists(COMMON_FUNCTIONS, name) ||
           lists(dialect == SMEW_SQL_MYSQL ? MYSQL_FUNCTIONS : POSTGRESQL_FUNCTIONS, name);
}

bool shard_allows_type(smew_sql_dialect dialect, str name) {
    return dialect == SMEW_SQL_MYSQL || lists(POSTGRESQL_TYPES, str_take_until(&name, ' ', &(bool){false}));
}

/* A quoted name keeps its quotes, and so is on no list: it could be a user's function. */
static str builtin_name(smew_sql_dialect dialect, const smew_sql_node *path) {
    const smew_sql_node *name = path && path->kind == SMEW_SQL_NODE_PATH ? path->child : NULL;
    if (name && name->next && dialect == SMEW_SQL_POSTGRESQL && smew_sql_node_is(name, "pg_catalog"))
        name = name->next;
    return name && !name->next ? (str){name->text, name->length} : STR("?");
}

/* Reading an enum runs nothing that a user wrote, unlike a domain, and tells nothing of another table. */
static bool names_enum(shard_cluster *cluster, const smew_sql_node *path) {
    buf name = {0};
    for (const smew_sql_node *part = path->child; part; part = part->next)
        buf_printf(&name, "%s%.*s", name.len ? "." : "", (int)part->length, part->text);
    bool is_enum = !name.failed && cluster_has_enum(cluster, buf_str(&name));
    buf_free(&name);
    return is_enum;
}

/* LAST_INSERT_ID(id) in an upsert reads no state: it reports the row's id with the statement's outcome. */
static bool reports_id(smew_sql_dialect dialect, const smew_sql_node *call, const smew_sql_node *parent) {
    return dialect == SMEW_SQL_MYSQL && parent && parent->kind == SMEW_SQL_NODE_ASSIGNMENT &&
           lists(" last_insert_id ", builtin_name(dialect, call->child)) && call->child->next &&
           call->child->next->child;
}

static bool is_forbidden(shard_cluster *cluster, smew_sql_dialect dialect, const smew_sql_node *node,
                         const smew_sql_node *parent) {
    str text = {node->text, node->length};
    switch (node->kind) {
    case SMEW_SQL_NODE_FUNCTION:
        return !shard_allows_function(dialect, builtin_name(dialect, node->child)) &&
               !reports_id(dialect, node, parent);
    case SMEW_SQL_NODE_TYPE:
        return !shard_allows_type(dialect, builtin_name(dialect, node->child)) &&
               !names_enum(cluster, node->child);
    case SMEW_SQL_NODE_INTO:
        return !parent || (parent->kind != SMEW_SQL_NODE_INSERT && parent->kind != SMEW_SQL_NODE_MERGE);
    case SMEW_SQL_NODE_CLAUSE:
        return str_starts_with(text, STR("NEXT VALUE")) || str_starts_with(text, STR("PREVIOUS VALUE")) ||
               str_starts_with(text, STR("CURRENT OF")) || str_starts_with(text, STR("PROCEDURE")) ||
               str_starts_with(text, STR("SQL_CALC_FOUND_ROWS")) ||
               memmem(text.ptr, text.len, "OPERATOR(", strlen("OPERATOR("));
    case SMEW_SQL_NODE_UNARY:
    case SMEW_SQL_NODE_BINARY: return str_starts_with(text, STR("OPERATOR")) || str_equal(text, STR(":="));
    case SMEW_SQL_NODE_FIELD:          /* PostgreSQL reads (x).f as f(x) */
    case SMEW_SQL_NODE_TABLE_FUNCTION: /* and so too x.f, where x is a function's alias */
    case SMEW_SQL_NODE_METHOD:
    case SMEW_SQL_NODE_VARIABLE: return true;
    default: return false;
    }
}

static const smew_sql_node *find(shard_cluster *cluster, smew_sql_dialect dialect, const smew_sql_node *node,
                                 const smew_sql_node *parent) {
    if (is_forbidden(cluster, dialect, node, parent)) return node;
    const smew_sql_node *found = NULL;
    for (const smew_sql_node *child = node->child; child && !found; child = child->next)
        found = find(cluster, dialect, child, node);
    return found;
}

const smew_sql_node *shard_find_forbidden(shard_cluster *cluster, smew_sql_dialect dialect,
                                          const smew_sql_node *root) {
    return root ? find(cluster, dialect, root, NULL) : NULL;
}

bool shard_allows_node(shard_cluster *cluster, smew_sql_dialect dialect, const smew_sql_node *node) {
    return !is_forbidden(cluster, dialect, node, NULL);
}
