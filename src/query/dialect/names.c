/* names.c: the name that a dialect gives a column that has no alias. */
#include "query/dialect/translator.h"

enum { LONGEST_MYSQL_NAME = 255 };

static const node *last_child(const node *n) {
    const node *last = n->child;
    while (last->next) last = last->next;
    return last;
}

static str mysql_name(translator *t, const node *n) {
    const node *bare = n;
    while (IS(bare, PARENS)) bare = bare->child;
    const field *f = tr_find_field(t, bare);
    if (f && memchr(f->name.ptr, '.', f->name.len)) return f->name;
    if (IS(bare, COLUMN)) return dialect_name(t, last_child(bare));
    if (IS(bare, STRING)) return dialect_name(t, bare);
    texts parts = {0};
    EACH_CHILD (part, IS(bare, STRINGS) ? bare : NULL) {
        PUSH(parts, dialect_name(t, part));
    }
    if (parts.count) return tr_join(t, parts, "");
    if (IS(bare, NULL)) return STR("NULL");
    if (IS(bare, NUMBER) || IS(bare, BOOLEAN)) return tr_text(bare);
    str typed = {t->parsed->text + n->start, n->end - n->start};
    if (typed.len <= LONGEST_MYSQL_NAME) return typed;
    for (typed.len = LONGEST_MYSQL_NAME; typed.len && (typed.ptr[typed.len] & 0xC0) == 0x80;) typed.len--;
    return typed;
}

static str postgresql_name(translator *t, const node *n, bool *is_weak);

static str subquery_name(translator *t, const node *n, bool *is_weak) {
    while (n && !IS(n, TARGET) && !IS(n, VALUES)) n = IS(n, WITH) || IS(n, DISTINCT) ? n->next : n->child;
    if (!IS(n, TARGET)) return STR("column1");
    const node *alias = CHILD(CHILD(n, ALIAS), NAME);
    str name = alias ? dialect_name(t, alias) : postgresql_name(t, n->child, is_weak);
    *is_weak = false;
    return name.ptr ? name : STR("?column?");
}

static str function_name(translator *t, const node *n) {
    str name = tr_function_name(t, n);
    const node *arguments = CHILD(n, ARGUMENTS);
    if (!tr_is(name, "trim")) return name;
    return smew_sql_clause(arguments, "LEADING")    ? STR("ltrim")
           : smew_sql_clause(arguments, "TRAILING") ? STR("rtrim")
                                                    : STR("btrim");
}

static str type_name(translator *t, const node *type) {
    const char *label = tr_type_label(t, type);
    return label ? str_of(label) : dialect_name(t, last_child(CHILD(type, PATH)));
}

/* A weak name, such as a type's, gives way to that of a cast or a CASE around it. */
static str postgresql_name(translator *t, const node *n, bool *is_weak) {
    str inner = {0};
    *is_weak = false;
    switch (n->kind) {
    case SMEW_SQL_NODE_COLUMN: {
        const field *f = tr_find_field(t, n);
        return f && memchr(f->name.ptr, '.', f->name.len) ? f->name : dialect_name(t, last_child(n));
    }
    case SMEW_SQL_NODE_FIELD: return dialect_name(t, last_child(n));
    case SMEW_SQL_NODE_FUNCTION: return function_name(t, n);
    case SMEW_SQL_NODE_PARENS:
    case SMEW_SQL_NODE_COLLATE:
    case SMEW_SQL_NODE_SUBSCRIPT: return postgresql_name(t, n->child, is_weak);
    case SMEW_SQL_NODE_SUBQUERY: return subquery_name(t, n, is_weak);
    case SMEW_SQL_NODE_EXISTS: return STR("exists");
    case SMEW_SQL_NODE_ROW: return STR("row");
    case SMEW_SQL_NODE_ARRAY:
    case SMEW_SQL_NODE_ARRAY_QUERY: return STR("array");
    case SMEW_SQL_NODE_BINARY:
        return smew_sql_node_is(n, "AT TIME ZONE") ? STR("timezone")
               : smew_sql_node_is(n, "OVERLAPS")   ? STR("overlaps")
                                                   : inner;
    case SMEW_SQL_NODE_CAST: inner = postgresql_name(t, n->child, is_weak); break;
    case SMEW_SQL_NODE_CASE:
        if (CHILD(n, ELSE)) inner = postgresql_name(t, CHILD(n, ELSE)->child, is_weak);
        break;
    case SMEW_SQL_NODE_TYPED_LITERAL:
    case SMEW_SQL_NODE_INTERVAL: break;
    default: return inner;
    }
    if (inner.ptr && !*is_weak) return inner;
    *is_weak = true;
    return IS(n, CASE) ? STR("case") : IS(n, INTERVAL) ? STR("interval") : type_name(t, CHILD(n, TYPE));
}

str tr_column_name(translator *t, const node *n) {
    bool is_weak;
    str name = t->is_mysql ? mysql_name(t, n) : postgresql_name(t, n, &is_weak);
    return name.ptr ? name : STR("?column?");
}
