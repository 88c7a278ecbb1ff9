/* labels.c: MySQL's ENUM and SET reach the merge as text, and compare as text. But they sort by their labels'
 * order, and are numbers where a number is wanted. */
#include "shard/plan/planner.h"

static plan_node *reference_to(planner *p, const plan_node *column) {
    return bind_name(p, &(plan_name_entry){.relation = column->relation, column->column});
}

/* Whether a SET holds a label, which is given as a literal. No label has a comma. */
static plan_node *holds(planner *p, const plan_node *column, smew_sql_token label) {
    buf pattern = {0};
    sqlbuf literal = {0};
    str text = plan_name(p, &(sql_node){.text = label.text, .length = (uint32_t)label.length});
    buf_append(&pattern, STR("%,"));
    for (size_t i = 0; i < text.len; i++) {
        if (strchr("%_\\", text.ptr[i])) buf_put(&pattern, '\\');
        buf_put(&pattern, text.ptr[i]);
    }
    buf_append(&pattern, STR(",%"));
    shard_put_string(&literal, SMEW_SQL_MYSQL, buf_keep(&pattern, p->memory));
    text = buf_keep(&literal.text, p->memory);
    if (p->memory->failed) return NULL;
    plan_node *list =
        node_call(p, "concat", node_new(p, N_STRING, "','"),
                  node_call(p, "concat", reference_to(p, column), node_new(p, N_STRING, "','")));
    return node_of(p, N_PARENS, "", node_of(p, N_LIKE, "LIKE", list, node_new(p, N_STRING, text.ptr)), NULL);
}

static plan_node *number_of(planner *p, uint64_t number) {
    return node_new(p, N_NUMBER, plan_printf(p, "%llu", (unsigned long long)number).ptr);
}

plan_node *sort_by_labels(planner *p, plan_node *key) {
    const plan_node *value = p->memory->failed || p->only_routes ? NULL : node_bare(node_first(key));
    if (!value || !value->column || !value->column->labels.len) return key;
    str type = value->column->labels;
    bool is_set = *type.ptr == 's';
    if (p->dialect != SMEW_SQL_MYSQL) plan_refuse(p, &key->sql, "sorting by this ENUM or SET");
    node_list choice = {.parent = node_new(p, N_CASE, "")};
    node_add(&choice, reference_to(p, value));
    plan_node *sum = number_of(p, 0);
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_MYSQL, type.ptr, type.len);
    size_t count = 0;
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (token.kind != SMEW_SQL_TOKEN_STRING) continue;
        plan_node *label = node_new(p, N_STRING, plan_printf(p, "%.*s", (int)token.length, token.text).ptr);
        if (is_set)
            sum = node_of(p, N_BINARY, "+", sum,
                          node_of(p, N_BINARY, "*", holds(p, value, token), number_of(p, 1ULL << count++)));
        else
            node_add(&choice, node_of(p, N_WHEN, "", label, number_of(p, ++count)));
    }
    node_add(&choice, node_of(p, N_WHEN, "", node_new(p, N_STRING, "''"), number_of(p, 0)));
    if (p->memory->failed) return key;
    plan_node *number = is_set ? sum : choice.parent;
    number->sql.next = key->sql.child->next;
    key->sql.child = &number->sql;
    return key;
}

static bool is_text(const plan_node *node) {
    node = node_bare(node);
    bool is_list = node->sql.kind == N_LIST;
    EACH_CHILD (member, is_list ? node : NULL)
        if (!is_text(member)) return false;
    return is_list || node->sql.kind == N_STRING || (node->column && node->column->kind == KIND_TEXT);
}

static bool has_labels(const plan_node *node) {
    return node_bare(node)->column && node_bare(node)->column->labels.len;
}

static bool may_be_number(const plan_node *node) {
    unsigned kind = node->sql.kind;
    bool is_labelled = false, is_all_text = true;
    if (kind == N_CASE) {
        EACH_CHILD (part, node) {
            const plan_node *tested = part->sql.kind == N_WHEN ? node_first(part) : part;
            if (part->sql.kind != N_ELSE) is_labelled |= has_labels(tested), is_all_text &= is_text(tested);
        }
        return is_labelled && !is_all_text;
    }
    if (plan_name_in(node_function_name(node), " if "))
        return node_first_argument(node) && has_labels(node_first_argument(node));
    EACH_CHILD (operand, kind == N_FUNCTION    ? node_find(node, N_ARGUMENTS)
                         : node_is_value(node) ? node
                                               : NULL)
        is_labelled |= has_labels(operand), is_all_text &= is_text(operand);
    bool compares = kind == N_IN || kind == N_BETWEEN || node_is_comparison(node);
    return is_labelled && !(compares && is_all_text) && kind != N_LIKE &&
           !node_is(node, N_POSTFIX, "IS NULL") && !node_is(node, N_POSTFIX, "IS NOT NULL") &&
           !plan_name_in(node_function_name(node),
                         " coalesce concat concat_ws count group_concat ifnull json_array"
                         " json_arrayagg json_object lag lead lower max min upper ");
}

void check_labels(planner *p, const plan_node *node) {
    if (may_be_number(node)) plan_refuse(p, &node->sql, "an ENUM or a SET that may stand for its number");
}
