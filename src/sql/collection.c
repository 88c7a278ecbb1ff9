/* collection.c: arrays, lists, structs and maps, and subscripts of them. */
#include "sql/pattern.h"

static sql_node *finish_brackets(sql_parser *p, sql_node *node) {
    expect(p, TK_RBRACKET, "\"]\"");
    return finish(p, node);
}

/* In PostgreSQL brackets stand bare only inside ARRAY[...], and then all the elements have them. */
static sql_node *inner_array(sql_parser *p) {
    if (!descend(p)) return ascend(p, &p->spare_node);
    return ascend(p, at(p, TK_LBRACKET) ? sql_array(p) : missing(p, "\"[\""));
}

sql_node *sql_array(sql_parser *p) {
    sql_node *node = begin(p, N_ARRAY);
    if (take(p, KW_ARRAY)) set_text(node, STR("ARRAY"));
    if (at(p, TK_LPAREN)) {
        node->kind = N_ARRAY_QUERY;
        return finish_with(p, node, sql_subquery(p));
    }
    expect(p, TK_LBRACKET, "\"[\"");
    if (at(p, TK_RBRACKET)) return finish_brackets(p, node);
    bool literals = has(p, COLLECTION_LITERALS);
    add_list(p, node, at(p, TK_LBRACKET) && !literals ? inner_array : sql_expression);
    if (at(p, KW_FOR) && literals && !node->length && !node->child->next) {
        node->kind = N_COMPREHENSION;
        sql_match(p, node, "FOR {name}+ IN expr [IF expr]");
    }
    return finish_brackets(p, node);
}

static sql_node *pair(sql_parser *p, sql_node *key) {
    sql_node *node = begin_with(p, N_PAIR, key);
    expect(p, TK_COLON, "\":\"");
    return finish_with(p, node, sql_expression(p));
}

static sql_node *struct_member(sql_parser *p) { return pair(p, sql_name_or_string(p)); }
static sql_node *map_entry(sql_parser *p) { return pair(p, sql_expression(p)); }

sql_node *sql_struct(sql_parser *p) {
    sql_node *node = begin(p, N_STRUCT);
    if (take(p, KW_MAP)) set_text(node, STR("MAP"));
    expect(p, TK_LBRACE, "\"{\"");
    if (!at(p, TK_RBRACE)) add_list(p, node, node->length ? map_entry : struct_member);
    expect(p, TK_RBRACE, "\"}\"");
    return finish(p, node);
}

sql_node *sql_empty(sql_parser *p) {
    sql_node *node = begin(p, N_EMPTY);
    node->start = node->end = p->token[-1].end;
    return node;
}

static sql_node *bound(sql_parser *p) {
    if (at(p, TK_MINUS) && ahead(p, 1, TK_COLON) && has(p, COLLECTION_LITERALS)) p->token++; /* [1:-:2] */
    bool omitted = at(p, TK_COLON) || at(p, TK_RBRACKET);
    return omitted ? sql_empty(p) : sql_expression(p);
}

sql_node *sql_subscript(sql_parser *p, sql_node *operand) {
    sql_node *node = begin_with(p, N_SUBSCRIPT, operand);
    p->token++;
    sql_node *index = at(p, TK_RBRACKET) ? missing(p, "an expression") : bound(p);
    if (take(p, TK_COLON)) {
        index = begin_with(p, N_SLICE, index);
        add(index, bound(p));
        if (has(p, COLLECTION_LITERALS) && take(p, TK_COLON)) add(index, bound(p));
        finish(p, index);
    }
    add(node, index);
    return finish_brackets(p, node);
}
