/* tables.c: a mapped table as a relation. */
#include <mysql.h>

#include "shard/plan/planner.h"
#include "shard/plan/types.h"

static plan_kind kind_of(const shard_table *table, const shard_column *column) {
    uint32_t type = column->field.type;
    if (column->collation.len) return KIND_TEXT;
    if (table->dialect == SMEW_SQL_POSTGRESQL)
        return type == OID_INT2 || type == OID_INT4                            ? KIND_INTEGER
               : type == OID_INT8 || type == OID_FLOAT8 || type == OID_NUMERIC ? KIND_NUMBER
               : type == OID_FLOAT4                                            ? KIND_SINGLE
               : type == OID_DATE || type == OID_TIMESTAMP                     ? KIND_DATE
                                                                               : KIND_OTHER;
    switch (type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG: return KIND_INTEGER;
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_NEWDECIMAL:
    case MYSQL_TYPE_DOUBLE: return KIND_NUMBER;
    case MYSQL_TYPE_FLOAT: return KIND_SINGLE;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP: return KIND_DATE;
    default: return KIND_OTHER;
    }
}

static bool has_labels(const shard_table *table, const shard_column *column) {
    return table->dialect == SMEW_SQL_MYSQL &&
           (str_starts_with(column->type, STR("enum(")) || str_starts_with(column->type, STR("set(")));
}

static const plan_collation *intern(planner *p, plan_collation wanted) {
    plan_collation **link = &p->collations;
    while (*link && !(str_equal((*link)->name, wanted.name) && str_equal((*link)->locale, wanted.locale) &&
                      (*link)->has_named_collation == wanted.has_named_collation))
        link = &(*link)->next;
    wanted.backends = cluster_speaking(client_cluster(p->request->client), wanted.backends, wanted.dialect);
    if (!*link && wanted.backends && (*link = plan_new(p, plan_collation))) **link = wanted;
    return *link;
}

static const plan_collation *collation_of(planner *p, const shard_table *table, const shard_column *column) {
    bool is_own_type = table->dialect == SMEW_SQL_POSTGRESQL && !plan_knows_type(column->field.type);
    if (p->only_routes || (!column->collation.len && !is_own_type)) return NULL;
    return intern(p, (plan_collation){.dialect = table->dialect,
                                      .name = is_own_type ? column->type : column->collation,
                                      .charset = column->charset,
                                      .locale = is_own_type ? STR("") : column->locale,
                                      .is_enum = is_own_type && column->is_enum,
                                      .has_named_collation = is_own_type && column->collation.len &&
                                                             !str_equal(column->collation, STR("default")),
                                      .is_nondeterministic = column->is_nondeterministic,
                                      .type = is_own_type ? column->field.type : 0,
                                      .backends = table->map->backends});
}

const plan_collation *tables_named_collation(planner *p, const sql_node *path) {
    if (p->only_routes || path->child->next) return NULL;
    str name = plan_name(p, path->child), rest = name;
    shard_set backends = 0;
    for (const plan_relation *r = p->relations; r; r = r->next_in_statement)
        if (r->table) backends |= r->table->map->backends;
    for (const plan_collation *known = p->collations; known; known = known->next)
        if (str_equal(known->name, name) && !known->type) return known;
    if (p->dialect == SMEW_SQL_MYSQL) {
        bool found;
        str charset = str_take_until(&rest, '_', &found);
        return found ? intern(p, (plan_collation){.dialect = p->dialect, name, charset, .backends = backends})
                     : NULL;
    }
    /* One that a user made may take different bytes for equal. */
    bool is_built_in = plan_name_in(name, " c posix ucs_basic default ") || strstr(name.ptr, "-x-icu") ||
                       strstr(name.ptr, ".utf8");
    return intern(
        p, (plan_collation){.dialect = p->dialect, name, .locale = name, !is_built_in, .backends = backends});
}

bool tables_find(planner *p, const sql_node *path, plan_relation *relation) {
    const shard_map *map = shard_map_of(client_cluster(p->request->client), p->dialect, path);
    if (!map) return false;
    const shard_table *table;
    if (p->backend_status) return true;
    if ((p->backend_status = shard_describe(p->request->client, map, &table, &p->error))) {
        p->status = p->backend_status;
        return true;
    }
    plan_column *columns = arena_alloc(p->memory, table->column_count, sizeof *columns);
    if (!columns) return true;
    for (size_t i = 0; i < table->column_count; i++) {
        const shard_column *column = &table->columns[i];
        columns[i] = (plan_column){.name = column->name,
                                   .spelling = column->name,
                                   .kind = kind_of(table, column),
                                   .labels = has_labels(table, column) ? column->type : (str){0},
                                   .collation = collation_of(p, table, column),
                                   .key_of = column == table->key ? table : NULL,
                                   .in_primary_key = column->is_primary,
                                   .is_invisible = column->is_invisible};
    }
    relation->table = table;
    relation->columns = (plan_columns){.items = columns, table->column_count, false};
    relation->backends = map->backends;
    /* A partition or an index is named in the client's dialect. */
    const sql_node *option = path->next && path->next->kind == N_ALIAS ? path->next->next : path->next;
    if (option && place_is_foreign(p, map->backends))
        plan_refuse(p, option, "an option of another dialect's table");
    relation->ships = true;
    return true;
}
