/* relations.c: gives the translator a query for each relation of pg_catalog and information_schema. */
#include "query/postgres/hooks.h"
#include "query/postgres/views.h"

static const struct {
    const char *schema, *name, *query, *columns;
} relations[] = {
#define CATALOG(name, query) {"pg_catalog", name, query, NULL},
#define NONE_OF(name, columns) {"pg_catalog", name, NULL, columns},
#define STANDARD(name, query) {"information_schema", name, query, NULL},
#include "query/postgres/relations.def"
#undef CATALOG
#undef NONE_OF
#undef STANDARD
};

#define PG_TYPE(constant, oid, array_oid, name, sql_name, length, category, kind, shown)                     \
    ", (" #oid ", " #array_oid ", '" name "', '" sql_name "', " #length ", '" category "', '" shown "')"
static const char type_rows[] =
#include "query/postgres/types.def"
    ;
#undef PG_TYPE

str pg_expand(dialect_translator *t, const char *template, const str *arguments) {
    const query_session *session = dialect_statement_of(t)->session;
    sqlbuf sql = {0};
    for (const char *at = template; *at;) {
        size_t len = strcspn(at, "\1\2\3\4\5\6");
        sqlbuf_trusted(&sql, (str){at, len});
        char mark = at[len];
        at += len + (mark != '\0');
        if (mark == '\1') sqlbuf_format(&sql, "VALUES$q", str_of(type_rows + 1));
        if (mark == '\2') sqlbuf_string(&sql, pg_get_variable(session, STR("session_authorization")));
        if (mark == '\3') pg_put_variables(&sql, session);
        if (mark == '\3') dialect_use_once(t);
        if (mark >= '\4' && arguments) sqlbuf_trusted(&sql, arguments[mark - '\4']);
    }
    if (sql.text.failed) dialect_fail(t, NULL, "out of memory");
    str text = dialect_sql(t, "$q", buf_str(&sql.text));
    sqlbuf_free(&sql);
    return text;
}

/* The letters are o for an oid, i for an integer, b for a boolean and t for text. A capital is an array. */
static str select_nothing(dialect_translator *t, str columns) {
    str list = STR("");
    for (bool more = true; more;) {
        str field = str_take_until(&columns, ' ', &more);
        char letter = ascii_lower(*field.ptr);
        const char *type = letter == 'o'   ? "BIGINT"
                           : letter == 'i' ? "INTEGER"
                           : letter == 'b' ? "BOOLEAN"
                                           : "VARCHAR";
        list = dialect_sql(t, "$qNULL::$q$q AS $i$q", list, str_of(type),
                           letter == *field.ptr ? STR("") : STR("[]"), str_skip(field, 2),
                           more ? STR(", ") : STR(""));
    }
    return dialect_sql(t, "SELECT $q WHERE false", list);
}

bool pg_give_relation(dialect_translator *t, const str *names, size_t count, str *query) {
    str schema = count > 1 ? names[count - 2] : STR("pg_catalog");
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        if (!str_equal(names[count - 1], str_of(relations[i].name)) ||
            !str_equal(schema, str_of(relations[i].schema)))
            continue;
        *query = relations[i].query ? pg_expand(t, relations[i].query, NULL)
                                    : select_nothing(t, str_of(relations[i].columns));
        return true;
    }
    return false;
}
