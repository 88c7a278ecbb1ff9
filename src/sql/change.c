/* change.c: INSERT, REPLACE, UPDATE, DELETE and MERGE. */
#include "sql/pattern.h"

sql_node *sql_assigned_column(sql_parser *p) { return sql_indirection(p, sql_column(p)); }

sql_node *sql_assignment(sql_parser *p) {
    sql_node *node = begin(p, N_ASSIGNMENT);
    bool several = at(p, TK_LPAREN) && !in(p, IN_MYSQL);
    add(node, several ? parenthesized_list(p, N_LIST, sql_assigned_column) : sql_assigned_column(p));
    if (!in(p, IN_MYSQL) || !take(p, TK_ASSIGN)) expect(p, TK_EQ, "\"=\"");
    return finish_with(p, node, sql_value(p));
}

static sql_node *assignments(sql_parser *p) {
    sql_node *node = begin(p, N_SET);
    expect(p, KW_SET, "SET");
    add_list(p, node, sql_assignment);
    return finish(p, node);
}

static sql_node *finish_returning(sql_parser *p, sql_node *node) {
    if (at(p, KW_RETURNING)) sql_match(p, node, "returning");
    return finish(p, node);
}

static void add_mysql_options(sql_parser *p, sql_node *node, const char *options) {
    if (has(p, MULTI_TABLE_CHANGES) && at(p, TK_KEYWORD)) sql_match(p, node, options);
}

/* From here on VALUES(a) is a function that names the refused value, and starts no query. */
static void add_duplicate_key_update(sql_parser *p, sql_node *node) {
    for (sql_token *token = p->token; token->id != TK_END; token++)
        if (token->id == KW_VALUES) token->id = TK_KEYWORD;
    p->parentheses_marked = false;
    sql_match(p, node, "on_conflict");
}

static void add_mysql_rows(sql_parser *p, sql_node *node, bool has_columns) {
    if (at(p, KW_SET) && !has_columns) {
        add(node, assignments(p));
    } else if (at(p, TK_KEYWORD) && is_word(p, p->token, "VALUE")) {
        add(node, finish(p, begin_with(p, N_QUERY, sql_values(p))));
    } else {
        add(node, sql_query(p));
    }
    if (!at(p, KW_AS)) return;
    sql_node *alias = begin_after(p, N_ALIAS);
    sql_match(p, alias, "name [({name}+)]");
    add(node, finish(p, alias));
}

static sql_node *insert(sql_parser *p, sql_node *with) {
    bool replace = at(p, KW_REPLACE), mysql = in(p, IN_MYSQL);
    sql_node *node = set_text(begin_with(p, N_INSERT, with), replace ? STR("REPLACE") : STR("INSERT"));
    p->token++;
    add_mysql_options(
        p, node, replace ? "[LOW_PRIORITY | DELAYED]" : "[LOW_PRIORITY | DELAYED | HIGH_PRIORITY] [IGNORE]");
    if (at(p, KW_OR)) sql_try(p, node, "@d OR REPLACE | @d OR IGNORE");
    sql_node *into = set_text(begin(p, N_INTO), STR("INTO"));
    if (!take(p, KW_INTO) && !mysql) sql_expected(p, "INTO");
    sql_node *table = mysql ? sql_begin_table(p) : begin_with(p, N_TABLE, sql_object(p));
    if (at(p, KW_AS) && !mysql) add(table, sql_table_alias(p));
    add(node, finish_with(p, into, finish(p, table)));
    if (at(p, KW_BY)) sql_try(p, node, "@d BY NAME | @d BY POSITION");

    bool has_columns = at(p, TK_LPAREN) && !ahead(p, 1, TK_LPAREN) && !sql_opens_query(p);
    if (has_columns && mysql && ahead(p, 1, TK_RPAREN))
        add(node, finish_parens(p, begin_after(p, N_LIST)));
    else if (has_columns)
        add(node, parenthesized_list(p, N_LIST, sql_assigned_column));
    if (mysql) {
        add_mysql_rows(p, node, has_columns);
        if (at(p, KW_ON) && !replace) add_duplicate_key_update(p, node);
        return finish_returning(p, node);
    }
    if (at(p, TK_NAME)) sql_try(p, node, "OVERRIDING SYSTEM VALUE | OVERRIDING USER VALUE");
    if (at(p, KW_DEFAULT) && !has_columns)
        sql_match(p, node, "DEFAULT VALUES");
    else
        add(node, sql_query(p));
    if (at(p, KW_ON)) sql_match(p, node, "on_conflict");
    return finish_returning(p, node);
}

static sql_node *changed_table(sql_parser *p) {
    sql_node *table = sql_begin_table(p);
    add_optional(table, sql_table_alias(p));
    return finish(p, table);
}

static void add_row_choice(sql_parser *p, sql_node *node, bool may_limit) {
    if (at(p, KW_WHERE) && in(p, IN_POSTGRESQL) && is_name(p->token + 2) && is_word(p, p->token + 2, "OF")) {
        sql_node *where = begin_after(p, N_WHERE);
        sql_match(p, where, "CURRENT OF name");
        add(node, finish(p, where));
    } else {
        add_optional(node, sql_where(p));
    }
    if (!may_limit) return;
    add_optional(node, sql_order_by(p));
    if (!at(p, KW_LIMIT)) return;
    sql_node *limit = set_text(begin_after(p, N_LIMIT), STR("LIMIT"));
    add(node, finish_with(p, limit, sql_count(p)));
}

static sql_node *update(sql_parser *p, sql_node *with) {
    sql_node *node = begin_with(p, N_UPDATE, with);
    p->token++;
    bool multiple = has(p, MULTI_TABLE_CHANGES);
    add_mysql_options(p, node, "[LOW_PRIORITY] [IGNORE]");
    if (multiple)
        add_list(p, node, sql_source);
    else
        add(node, changed_table(p));
    add(node, assignments(p));
    if (!multiple) add_optional(node, sql_from(p));
    add_row_choice(p, node, multiple);
    return multiple ? finish(p, node) : finish_returning(p, node);
}

/* MySQL's t.* means the same as t. */
static sql_node *deleted_table(sql_parser *p) {
    sql_node *table = sql_begin_table(p);
    if (at(p, TK_DOT) && ahead(p, 1, TK_STAR)) p->token += 2;
    return finish(p, table);
}

static bool lists_deleted_tables(const sql_parser *p) {
    const sql_token *token = p->token;
    while (is_label(token) && token[1].id == TK_DOT) token += 2;
    return token->id == TK_STAR || token[1].id == TK_COMMA || token[1].id == KW_USING;
}

static sql_node *delete (sql_parser *p, sql_node *with) {
    sql_node *node = begin_with(p, N_DELETE, with);
    p->token++;
    bool multiple = has(p, MULTI_TABLE_CHANGES);
    add_mysql_options(p, node, "[LOW_PRIORITY | QUICK | IGNORE]*");
    if (multiple && !at(p, KW_FROM)) {
        add_list(p, node, deleted_table);
        add(node, at(p, KW_FROM) ? sql_from(p) : missing(p, "FROM"));
        add_row_choice(p, node, false);
        return finish(p, node);
    }
    sql_node *from = begin(p, N_FROM);
    expect(p, KW_FROM, "FROM");
    bool listed = multiple && lists_deleted_tables(p);
    if (listed)
        add_list(p, from, deleted_table);
    else
        add(from, changed_table(p));
    add(node, finish(p, from));
    if (listed || (at(p, KW_USING) && !multiple)) {
        sql_node *using = begin(p, N_USING);
        expect(p, KW_USING, "USING");
        add_list(p, using, sql_source);
        add(node, finish(p, using));
    }
    add_row_choice(p, node, multiple && !listed);
    return listed ? finish(p, node) : finish_returning(p, node);
}

static sql_node *merge(sql_parser *p, sql_node *with) {
    sql_node *node = begin_with(p, N_MERGE, with);
    p->token++;
    sql_node *into = set_text(begin(p, N_INTO), STR("INTO"));
    expect(p, KW_INTO, "INTO");
    add(node, finish_with(p, into, changed_table(p)));
    sql_node *using = begin(p, N_USING);
    expect(p, KW_USING, "USING");
    add(node, finish_with(p, using, sql_source(p)));
    if (!at(p, KW_USING) || !sql_try(p, node, "@d USING ({name}+)")) {
        sql_node *on = begin(p, N_ON);
        expect(p, KW_ON, "ON");
        add(node, finish_with(p, on, sql_expression(p)));
    }
    sql_match(p, node, "merge_case [merge_case]* [@d returning]");
    return finish(p, node);
}

static smew_sql_kind kind_of_verb(unsigned id) {
    switch (id) {
    case KW_INSERT: return SMEW_SQL_INSERT;
    case KW_REPLACE: return SMEW_SQL_REPLACE;
    case KW_UPDATE: return SMEW_SQL_UPDATE;
    case KW_DELETE: return SMEW_SQL_DELETE;
    case KW_MERGE: return SMEW_SQL_MERGE;
    default: return SMEW_SQL_SELECT;
    }
}

sql_node *sql_query_or_change(sql_parser *p) {
    sql_node *with = sql_with(p);
    unsigned id = p->token->id;
    bool mysql = in(p, IN_MYSQL);
    if (!p->subqueries) sql_set_verb(p, kind_of_verb(id));
    if (mysql ? !with && (id == KW_INSERT || id == KW_REPLACE) : id == KW_INSERT) return insert(p, with);
    if (id == KW_UPDATE) return update(p, with);
    if (id == KW_DELETE) return delete (p, with);
    if (id == KW_MERGE && !mysql) return merge(p, with);
    return sql_query_after(p, with);
}
