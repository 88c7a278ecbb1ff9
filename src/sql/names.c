/* names.c: names, plain and dotted. */
#include "sql/parser.h"

/* PostgreSQL's U&"d!0061ta" UESCAPE '!' is one name. */
static inline sql_node *name_leaf(sql_parser *p) {
    bool quoted = at(p, TK_QUOTED_NAME);
    sql_node *name = leaf(p, N_NAME);
    return quoted ? sql_take_unicode_escape(p, name) : name;
}

sql_node *sql_take_unicode_escape(sql_parser *p, sql_node *node) {
    if (ascii_lower(*node->text) != 'u' || !is_word(p, p->token, "UESCAPE") || !ahead(p, 1, TK_STRING))
        return node;
    p->token += 2;
    node->end = p->token[-1].end;
    node->length = node->end - node->start;
    return node;
}

sql_node *sql_name(sql_parser *p) { return is_name(p->token) ? name_leaf(p) : missing(p, "a name"); }
sql_node *sql_label(sql_parser *p) { return is_label(p->token) ? name_leaf(p) : missing(p, "a name"); }
sql_node *sql_name_or_string(sql_parser *p) { return at(p, TK_STRING) ? leaf(p, N_NAME) : sql_name(p); }

sql_node *sql_whole_name(sql_parser *p) {
    sql_node *name = sql_name(p);
    while (p->reads_dots && p->token[-1].id == TK_NAME && at(p, TK_DOT) && ahead(p, 1, TK_NAME) &&
           p->token[1].start == name->end + 1) {
        p->token += 2;
        name->end = p->token[-1].end;
        name->length = name->end - name->start;
    }
    return name;
}

/* Any word may follow a dot, but in MySQL a reserved one must touch it. */
static bool is_name_part(const sql_parser *p, const sql_token *token) {
    return is_name(token) || (is_label(token) && (token->start == token[-1].end || !in(p, IN_MYSQL)));
}

void sql_add_name_parts(sql_parser *p, sql_node *node) {
    while (at(p, TK_DOT) && is_name_part(p, p->token + 1)) {
        p->token++;
        add(node, name_leaf(p));
    }
}

static sql_node *dotted_name(sql_parser *p, unsigned kind) {
    if (sql_is_plain_word(p->token) && !ahead(p, 1, TK_DOT)) return short_name(p, kind, false);
    sql_node *node = begin(p, kind);
    add(node, sql_name(p));
    sql_add_name_parts(p, node);
    return finish(p, node);
}

sql_node *sql_path(sql_parser *p) { return dotted_name(p, N_PATH); }
sql_node *sql_column(sql_parser *p) { return dotted_name(p, N_COLUMN); }

sql_node *sql_object(sql_parser *p) {
    sql_node *path;
    if (at(p, TK_STRING) && has(p, FILES_AS_TABLES))
        path = finish(p, begin_with(p, N_PATH, leaf(p, N_STRING)));
    else
        path = sql_path(p);
    if (!p->object && !p->subqueries) p->object = path;
    return path;
}

sql_node *sql_prefix_alias(sql_parser *p) {
    if (!ahead(p, 1, TK_COLON) || !has(p, PREFIX_ALIASES)) return NULL;
    sql_node *alias = begin_with(p, N_ALIAS, sql_name_or_string(p));
    expect(p, TK_COLON, "\":\"");
    return finish(p, alias);
}

/* After a comma that DuckDB allows at the end of a list. */
bool sql_ends_list(const sql_token *token) {
    switch (token->id) {
    case TK_END:
    case TK_RPAREN:
    case TK_RBRACKET:
    case TK_RBRACE:
    case KW_FROM:
    case KW_WHERE:
    case KW_GROUP:
    case KW_HAVING:
    case KW_WINDOW:
    case KW_QUALIFY:
    case KW_ORDER:
    case KW_LIMIT:
    case KW_OFFSET:
    case KW_FETCH:
    case KW_UNION:
    case KW_INTERSECT:
    case KW_EXCEPT:
    case KW_SELECT:
    case KW_USING:
    case KW_RETURNING:
    case KW_ON:
    case KW_FOR:
    case KW_INTO: return true;
    default: return false;
    }
}
