/* bind_rows.c: PostgreSQL's JSON of a whole row. A fragment holds columns and no rows, so the call is bound
 * as an expression of the columns that spells the same text. */
#include "base/json_text.h"
#include "shard/plan/planner.h"

static plan_node *string_of(planner *p, str text) {
    sqlbuf sql = {0};
    shard_put_string(&sql, p->dialect, text);
    str kept = buf_keep(&sql.text, p->memory);
    return p->memory->failed ? NULL : node_new(p, N_STRING, kept.ptr);
}

static plan_node *path_of(planner *p, const char *name) {
    return node_of(p, N_PATH, "", node_new(p, N_NAME, name), NULL);
}

static plan_node *cast_of(planner *p, plan_node *value, const char *type) {
    return node_of(p, N_CAST, "CAST", value, node_of(p, N_TYPE, "", path_of(p, type), NULL));
}

static plan_node *joined(planner *p, plan_node *left, plan_node *right) {
    return node_of(p, N_BINARY, "||", left, right);
}

static plan_node *column_of(planner *p, plan_relation *relation, size_t index) {
    return bind_name(p, &(plan_name_entry){.relation = relation, &relation->columns.items[index]});
}

static plan_node *text_of_row(planner *p, plan_relation *relation, const sql_node *at) {
    plan_node *text = string_of(p, STR("{")), *exists = NULL;
    for (size_t i = 0; i < relation->columns.count; i++) {
        const plan_column *column = &relation->columns.items[i];
        buf key = {0};
        if (i) buf_put(&key, ',');
        json_put_string(&key, column->name);
        buf_put(&key, ':');
        plan_node *value = cast_of(p, node_call(p, "to_json", column_of(p, relation, i), NULL), "text");
        value = node_call(p, "coalesce", value, string_of(p, STR("null")));
        text = joined(p, text, node_call(p, "concat", string_of(p, buf_keep(&key, p->memory)), value));
        if (column->in_primary_key)
            exists = node_of(p, N_POSTFIX, "IS NOT NULL", column_of(p, relation, i), NULL);
    }
    text = joined(p, text, string_of(p, STR("}")));
    if (!relation->is_nullable) return text;
    if (!exists) plan_refuse(p, at, "a whole row with no primary key, from an outer join,");
    return node_of(p, N_CASE, "", node_of(p, N_WHEN, "", exists, text), NULL);
}

plan_node *bind_row_as_json(planner *p, const plan_scope *scope, const sql_node *call) {
    const plan_node shape = {.sql = *call};
    str name = node_function_name(&shape);
    const sql_node *arguments = sql_find(call, N_ARGUMENTS), *row = arguments ? arguments->child : NULL;
    if (p->dialect != SMEW_SQL_POSTGRESQL || p->only_routes || !row ||
        !plan_name_in(name, " json_agg jsonb_agg row_to_json to_json to_jsonb ") ||
        (row->next && row->next->kind != N_ORDER_BY))
        return NULL;
    plan_relation *relation = bind_whole_row(p, scope, row);
    if (!relation || relation->columns.is_open) return NULL;
    plan_node *json = text_of_row(p, relation, row);
    const char *type = plan_name_in(name, " jsonb_agg to_jsonb ") ? "jsonb" : "json";
    if (plan_name_in(name, " json_agg jsonb_agg ")) {
        plan_node *separator = string_of(p, STR(", \n "));
        json = node_call(p, "coalesce", json, string_of(p, STR("null")));
        json = node_call(p, "string_agg", json, separator);
        node_list within = {node_find(json, N_ARGUMENTS), separator}, after = {json, within.parent};
        if (row->next) node_add(&within, bind_node(p, scope, row->next));
        for (const sql_node *part = arguments->next; part; part = part->next)
            node_add(&after, bind_node(p, scope, part));
        json = joined(p, joined(p, string_of(p, STR("[")), json), string_of(p, STR("]")));
    }
    json = cast_of(p, json, type);
    if (json) json->sql.after_comma = call->after_comma;
    return json;
}
