/* read_statement.c: a statement as smew's parser reads it. The walk visits every node, and takes each name
 * that it cannot place as a table read or a function called for something that is written. */
#include "query/guard/check.h"

#define NODE(kind) SMEW_SQL_NODE_##kind

typedef struct {
    guard_reading *reading;
    smew_status rc;
} tree_walk;

static str value_of(guard_reading *r, const smew_sql_node *leaf) {
    return query_unquote(r->statement, (smew_sql_token){.text = leaf->text, .length = leaf->length});
}

/* The value of a string with escapes is left to DuckDB. */
static bool has_prefix(const smew_sql_node *leaf) {
    return leaf->length > 1 && leaf->text[0] != '\'' && leaf->text[0] != '"' && leaf->text[1] == '\'';
}

static smew_status read_name(guard_reading *r, const smew_sql_node *path, guard_name *out) {
    smew_status rc = path && path->child ? SMEW_OK : guard_deny(r, "the statement has a name that is empty");
    for (const smew_sql_node *part = rc ? NULL : path->child; !rc && part; part = part->next)
        rc = has_prefix(part) ? guard_deny(r, "over the network, a name may not be a string with escapes")
                              : guard_add_part(r, out, value_of(r, part));
    return rc || !r->statement->memory.failed ? rc : err_no_memory(r->err);
}

/* Its ptr is NULL for anything but a plain string, or a bare name where DuckDB takes that for one. */
static str plain_text(guard_reading *r, const smew_sql_node *node, bool takes_names) {
    if (node && takes_names && node->kind == NODE(COLUMN) && !node->child->next)
        return value_of(r, node->child);
    return node && node->kind == NODE(STRING) && !has_prefix(node) ? value_of(r, node) : (str){0};
}

/* The nearest node above that is more than keywords. */
static const smew_sql_visit *holder_of(const smew_sql_visit *visit) {
    do visit = visit->parent;
    while (visit && visit->node->kind == NODE(CLAUSE));
    return visit;
}

static unsigned kind_of(const smew_sql_visit *visit) { return visit ? visit->node->kind : NODE(EMPTY); }

static smew_status read_call(guard_reading *r, const smew_sql_visit *visit) {
    unsigned holder = kind_of(holder_of(visit));
    const smew_sql_node *arguments = smew_sql_child(visit->node, NODE(ARGUMENTS));
    guard_call call = {.is_table = holder == NODE(TABLE_FUNCTION) || holder == NODE(CALL)};
    if (arguments && holder != NODE(METHOD)) call.first = plain_text(r, arguments->child, call.is_table);
    smew_status rc = read_name(r, smew_sql_child(visit->node, NODE(PATH)), &call.name);
    return rc ? rc : guard_use_function(r, &call);
}

static smew_status use_target(guard_reading *r, const guard_name *name) {
    smew_status rc = SMEW_OK;
    for (size_t i = 0; !rc && i < name->count; i++) rc = guard_use_target(r, name->parts[i]);
    return rc;
}

static smew_status read_insert(guard_reading *r, const smew_sql_visit *insert, const guard_name *table) {
    bool is_load = !insert->parent && table->count > 1 &&
                   str_equal_fold(table->parts[table->count - 2], STR("ingest")) &&
                   !smew_sql_child(insert->node, NODE(RETURNING)) &&
                   !smew_sql_child(insert->node, NODE(ON_CONFLICT)) &&
                   !smew_sql_clause(insert->node, "OR REPLACE");
    smew_status rc = guard_require(r, is_load ? GUARD_INGESTS : GUARD_CHANGES, "insert into",
                                   table->parts[table->count - 1]);
    if (rc && query_may_ingest(r->statement->session->rights))
        err_hint(r->err, "It can load JSON with INSERT INTO ingest.<table>, or with raw_ingest.");
    return rc ? rc : use_target(r, table);
}

/* Only INSERT finds its table without DuckDB's search for a file. */
static smew_status read_table(guard_reading *r, const smew_sql_visit *visit) {
    guard_name name = {0};
    smew_status rc = read_name(r, smew_sql_child(visit->node, NODE(PATH)), &name);
    if (rc) return rc;
    const smew_sql_visit *holder = holder_of(visit);
    unsigned kind = kind_of(holder), above = holder ? kind_of(holder->parent) : NODE(EMPTY);
    if (kind == NODE(INTO) && above == NODE(INSERT)) return read_insert(r, holder->parent, &name);
    if (kind == NODE(INTO) || kind == NODE(UPDATE) || kind == NODE(STATEMENT) ||
        (kind == NODE(FROM) && above == NODE(DELETE))) {
        rc = guard_require(r, GUARD_CHANGES, "change", name.parts[name.count - 1]);
        if (!rc) rc = use_target(r, &name);
    }
    return rc ? rc : guard_use_relation(r, &name);
}

static smew_status read_path(guard_reading *r, const smew_sql_visit *visit) {
    unsigned parent = kind_of(visit->parent);
    if (parent == NODE(TABLE) || parent == NODE(FUNCTION) || parent == NODE(TYPE)) return SMEW_OK;
    guard_name name = {0};
    smew_status rc = read_name(r, visit->node, &name);
    if (!rc) rc = use_target(r, &name);
    if (rc || kind_of(holder_of(visit)) != NODE(CREATE_MACRO)) return rc;
    return guard_add_condition(r, CONDITION_FREE_NAME, name.parts[name.count - 1], STR(""));
}

static smew_sql_walk_step read_node(const smew_sql_visit *visit, void *context) {
    tree_walk *walk = context;
    switch (visit->node->kind) {
    case NODE(FUNCTION): walk->rc = read_call(walk->reading, visit); break;
    case NODE(TABLE): walk->rc = read_table(walk->reading, visit); break;
    case NODE(PATH): walk->rc = read_path(walk->reading, visit); break;
    default: break;
    }
    return walk->rc ? SMEW_SQL_WALK_STOP : SMEW_SQL_WALK_ON;
}

/* ---- Statements that name a setting. ---- */

static smew_status read_setting(guard_reading *r, str scope, str name) {
    if (str_equal_fold(scope,
                       STR("VARIABLE"))) { /* the views of Parquet tables find their files through these */
        bool is_own = name.len >= 5 && str_equal_fold((str){name.ptr, 5}, STR("smew_"));
        return is_own ? guard_deny(r, "variables that start with smew_ are smew's own") : SMEW_OK;
    }
    if (str_equal_fold(scope, STR("GLOBAL")))
        return guard_deny(r, "only the server's owner may change a global setting");
    const guard_rule *rule = guard_find_setting(name);
    if (rule) return guard_require(r, rule->need, "change", name);
    return guard_deny(r, "\"%.*s\" is not a setting that a client may change", STR_ARG(name));
}

/* With _smew on the search path, a plain name could be one of its tables. */
static smew_status read_search_path(guard_reading *r, const smew_sql_node *value) {
    smew_status rc = SMEW_OK;
    for (; !rc && value; value = value->next) {
        str text = value->kind == NODE(DEFAULT) ? STR("") : plain_text(r, value, true);
        rc = text.ptr ? guard_use_target(r, text)
                      : guard_deny(r, "over the network, the schema and the search path take plain strings");
    }
    return rc;
}

static smew_status read_set(guard_reading *r, const smew_sql_node *set) {
    const smew_sql_node *assignment = smew_sql_child(set, NODE(ASSIGNMENT)),
                        *schema = smew_sql_clause(set, "SCHEMA");
    if (schema) return read_search_path(r, schema->child);
    if (smew_sql_clause(set, "TIME ZONE")) return SMEW_OK;
    const smew_sql_node *setting = smew_sql_child(assignment, NODE(SETTING));
    if (!setting || setting->child->next)
        return guard_deny(r, "this is not a setting that a client may change");
    str name = value_of(r, setting->child), scope = {setting->text, setting->length};
    smew_status rc = read_setting(r, scope, name);
    bool is_path = str_equal_fold(name, STR("schema")) || str_equal_fold(name, STR("search_path"));
    if (rc || !is_path || str_equal_fold(scope, STR("VARIABLE"))) return rc;
    return read_search_path(r, setting->next);
}

static smew_status read_reset(guard_reading *r, const smew_sql_node *reset) {
    const smew_sql_node *scope = smew_sql_child(reset, NODE(CLAUSE)),
                        *name = smew_sql_child(reset, NODE(NAME));
    return read_setting(r, scope ? (str){scope->text, scope->length} : STR(""), value_of(r, name));
}

static smew_status read_pragma(guard_reading *r, const smew_sql_node *pragma) {
    str name = value_of(r, pragma->child);
    const guard_rule *rule = guard_find_pragma(name);
    const smew_sql_node *arguments = smew_sql_child(pragma, NODE(ARGUMENTS));
    if (rule && !smew_sql_clause(pragma, "="))
        return guard_use_rule(r, rule, name, plain_text(r, arguments ? arguments->child : NULL, false));
    err_fill(r->err, SMEW_DENIED, -1, "only the server's owner may run PRAGMA %.*s", STR_ARG(name));
    if (guard_find_setting(name)) err_hint(r->err, "Use SET.");
    return SMEW_DENIED;
}

static smew_status read_head(guard_reading *r, const smew_sql_node *tree, smew_sql_kind kind) {
    switch (kind) {
    case SMEW_SQL_SET: return read_set(r, tree);
    case SMEW_SQL_RESET: return read_reset(r, tree);
    case SMEW_SQL_PRAGMA: return read_pragma(r, tree);
    case SMEW_SQL_EXECUTE: r->verdict.uses_catalog = true; return SMEW_OK;
    case SMEW_SQL_CHECKPOINT:
        if (store_is_lake(r->statement->store)) return guard_refuse_on_lake(r, STR("CHECKPOINT"));
        if (smew_sql_node_is(tree, "CHECKPOINT")) return SMEW_OK;
        return guard_deny(r,
                          "only the server's owner may run FORCE CHECKPOINT, which holds up other sessions");
    case SMEW_SQL_CREATE: /* CREATE TABLE ... AS keeps nothing of its query */
        r->is_lasting |= tree->kind != NODE(CREATE_TABLE) || !smew_sql_child(tree, NODE(QUERY));
        return SMEW_OK;
    case SMEW_SQL_ALTER: r->is_lasting = true; return SMEW_OK;
    default: return SMEW_OK;
    }
}

smew_status guard_read_statement(guard_reading *r, str text, smew_sql_kind kind) {
    query_guard *guard = r->guard;
    if (!guard->parser && !(guard->parser = smew_sql_parser_new(SMEW_SQL_DUCKDB)))
        return err_no_memory(r->err);
    const smew_sql_statement *parsed = smew_sql_parse(guard->parser, text.ptr, text.len);
    if (parsed->over_limit)
        return err_set(r->err, SMEW_LIMIT, (int64_t)parsed->error_offset, "%s", parsed->error);
    if (parsed->status != SMEW_SQL_OK || !parsed->tree || parsed->about.kind != kind ||
        parsed->next != text.len) {
        bool is_error = parsed->status == SMEW_SQL_ERROR;
        err_fill(r->err, SMEW_DENIED, is_error ? (int64_t)parsed->error_offset : -1,
                 "smew cannot read this statement in full, so it does not run it for a client%s%s",
                 is_error ? ": " : "", is_error ? parsed->error : "");
        return SMEW_DENIED;
    }
    tree_walk walk = {r, read_head(r, parsed->tree, kind)};
    if (!walk.rc) smew_sql_walk(parsed->tree, read_node, &walk);
    return walk.rc || !r->statement->memory.failed ? walk.rc : err_no_memory(r->err);
}
