/* call.c: function calls and casts. */
#include "sql/forms.h"
#include "sql/pattern.h"

sql_node *sql_argument(sql_parser *p) {
    bool named = ahead(p, 1, TK_ASSIGN) || ahead(p, 1, TK_FAT_ARROW);
    if (!named || !has(p, CALL_OPTIONS) || !is_label(p->token)) return sql_expression(p);
    if (p->token->flags & TOKEN_NOT_FUNCTION && in(p, IN_POSTGRESQL)) return missing(p, "an argument");
    sql_node *node = begin_with(p, N_NAMED_ARGUMENT, leaf(p, N_NAME));
    set_text(node, text_of(p, p->token++));
    return finish_with(p, node, sql_expression(p));
}

static sql_node *argument_or_variadic(sql_parser *p) {
    if (!at(p, KW_VARIADIC) || !in(p, IN_POSTGRESQL)) return sql_argument(p);
    sql_node *node = set_text(begin_after(p, N_CLAUSE), STR("VARIADIC"));
    finish_with(p, node, sql_argument(p));
    if (at(p, TK_COMMA)) sql_expected(p, "\")\"");
    return node;
}

sql_node *sql_arguments(sql_parser *p) {
    sql_node *node = begin(p, N_ARGUMENTS);
    expect(p, TK_LPAREN, "\"(\"");
    if (at(p, TK_RPAREN)) return finish_parens(p, node);
    if (!has(p, CALL_OPTIONS)) {
        add_list(p, node, sql_expression);
    } else if (at(p, TK_STAR) && ahead(p, 1, TK_RPAREN)) {
        add(node, sql_star(p, begin(p, N_STAR)));
    } else {
        if (at(p, KW_DISTINCT))
            add(node, set_text(leaf(p, N_DISTINCT), STR("DISTINCT")));
        else
            take(p, KW_ALL);
        if (!at(p, KW_ORDER) || !in(p, IN_DUCKDB)) add_list(p, node, argument_or_variadic);
        add_optional(node, sql_order_by(p));
        if (ahead(p, 1, KW_NULLS)) sql_try(p, node, "@d IGNORE NULLS | @d RESPECT NULLS");
    }
    return finish_parens(p, node);
}

static sql_node *finish_call(sql_parser *p, sql_node *node) {
    if (has(p, CALL_OPTIONS)) {
        if (at(p, KW_WITHIN)) sql_match(p, node, "WITHIN GROUP (order_by)");
        if (at(p, KW_FILTER) && (ahead(p, 1, TK_LPAREN) || in(p, IN_POSTGRESQL))) {
            sql_node *filter = begin_after(p, N_FILTER);
            expect(p, TK_LPAREN, "\"(\"");
            sql_node *condition = begin(p, N_WHERE);
            if (!take(p, KW_WHERE) && !in(p, IN_DUCKDB)) sql_expected(p, "WHERE");
            add(filter, finish_with(p, condition, sql_expression(p)));
            add(node, finish_parens(p, filter));
        }
    }
    if (at(p, KW_OVER)) sql_match(p, node, "over");
    return finish(p, node);
}

sql_node *sql_call(sql_parser *p, sql_node *path) {
    sql_node *node = begin_with(p, N_FUNCTION, path);
    add(node, sql_arguments(p));
    return finish_call(p, node);
}

static sql_node *begin_call_of_word(sql_parser *p) {
    return begin_with(p, N_FUNCTION, finish(p, begin_with(p, N_PATH, leaf(p, N_NAME))));
}

sql_node *sql_form_call(sql_parser *p) {
    const sql_form *form = &sql_forms[p->token->flags >> TOKEN_FORM_SHIFT];
    bool parenthesis = ahead(p, 1, TK_LPAREN) && form->use != FORM_BARE;
    if (!parenthesis && form->use == FORM_CALL) return NULL;
    sql_node *node = begin_call_of_word(p);
    if (!parenthesis) return finish(p, node);
    sql_node *arguments = begin(p, N_ARGUMENTS);
    expect(p, TK_LPAREN, "\"(\"");
    sql_match(p, arguments, form->arguments);
    add(node, finish_parens(p, arguments));
    if (!form->after) return finish_call(p, node);
    sql_match(p, node, form->after);
    return finish(p, node);
}

/* CONVERT(a, type) is a cast, and CONVERT(a USING charset) a function. */
static sql_node *convert(sql_parser *p) {
    sql_node *cast = set_text(begin(p, N_CAST), STR("CONVERT")), *call = begin_call_of_word(p);
    sql_node *arguments = begin(p, N_ARGUMENTS);
    expect(p, TK_LPAREN, "\"(\"");
    sql_node *operand = sql_expression(p);
    if (take(p, TK_COMMA)) {
        add(cast, operand);
        add(cast, sql_cast_type(p));
        return finish_parens(p, cast);
    }
    add(arguments, operand);
    sql_match(p, arguments, "USING charset");
    return finish_with(p, call, finish_parens(p, arguments));
}

sql_node *sql_cast(sql_parser *p) {
    if (at(p, KW_CONVERT) && in(p, IN_MYSQL)) return convert(p);
    str text = at(p, KW_CAST)                            ? STR("CAST")
               : at(p, KW_TRY_CAST) && in(p, IN_DUCKDB)  ? STR("TRY_CAST")
               : at(p, KW_TREAT) && in(p, IN_POSTGRESQL) ? STR("TREAT")
                                                         : (str){0};
    if (!text.ptr) return NULL;
    sql_node *node = set_text(begin_after(p, N_CAST), text);
    expect(p, TK_LPAREN, "\"(\"");
    add(node, sql_expression(p));
    expect(p, KW_AS, "AS");
    add(node, sql_cast_type(p));
    return finish_parens(p, node);
}
