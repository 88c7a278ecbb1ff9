/* functions.c: PostgreSQL's functions of the catalog and the session, and its casts to regclass and the like.
 *
 * Such a value is an oid that is shown as a name, and DuckDB has no such type. So it becomes the oid where it
 * is compared or handed to a function of the catalog, and the name anywhere else. */
#include "query/postgres/hooks.h"
#include "query/postgres/types.h"
#include "query/postgres/views.h"
#include "query/session_internal.h"

typedef smew_sql_node node;

enum { MOST_ARGUMENTS = 3 };

// clang-format off
#define RESULT_TEXT .type = {.kind = DIALECT_TEXT}
#define RESULT_TEXTS .type = {.kind = DIALECT_TEXT, .dimensions = 1}
#define RESULT_BOOLEAN .type = {.kind = DIALECT_BOOLEAN}
#define RESULT_BIGINT .type = {.kind = DIALECT_BIGINT}
#define RESULT_OID .type = {.kind = DIALECT_BIGINT, .oid = PG_OID}
// clang-format on

static str text_of(dialect_translator *t, dialect_expr value) {
    return dialect_convert(t, value, (dialect_type){.kind = DIALECT_TEXT}).sql;
}

static const struct function {
    const char *name;
    size_t most_arguments;
    dialect_type type;
    const char *sql;
} functions[] = {
#define FUNCTION(name, most_arguments, result, sql) {name, most_arguments, RESULT_##result, "(" sql ")"},
#include "query/postgres/functions.def"
#undef FUNCTION
};

/* The last row takes no call. It lets the functions above stand in FROM. */
// clang-format off
const dialect_function pg_functions[] = {
    {"quote_ident", "t", "t", "list_transform([$1], lambda part: " SQL_QUOTE("part") ")[1]"},
    {"pg_partition_ancestors", "a", "l", "unnest([]::BIGINT[])"},
    {"pg_get_keywords", "", "?",
     "unnest((SELECT list({word: keyword_name, catcode: upper(keyword_category[1]), catdesc: keyword_category}) FROM duckdb_keywords()))"},
    {
#define FUNCTION(name, ...) name ","
#include "query/postgres/functions.def"
#undef FUNCTION
     "_pg_expandarray,current_setting", "aaaa", "t", "NULL"},
    {0},
};
// clang-format on

/* ---- Oids that have names ---- */

#define NAMED_CATALOGS                                                                                       \
    "(VALUES (1259, 'pg_class'), (1249, 'pg_attribute'), (1247, 'pg_type'), (1255, 'pg_proc'), "             \
    "(2615, 'pg_namespace'), (2606, 'pg_constraint'), (2610, 'pg_index'), (2604, 'pg_attrdef'), "            \
    "(1262, 'pg_database'), (3079, 'pg_extension'), (2620, 'pg_trigger')) catalogs(oid, name)"

// clang-format off
static const struct naming {
    const char *type, *finder, *noun;
    const char *names; /* k is an oid and v its name */
    const char *oids;  /* k is a list of names in lower case, and v their oid */
} namings[] = {
    {"regclass", "to_regclass", "Table",
     "SELECT oid AS k, replace(" SQL_QUOTE_ALL("CASE WHEN is_visible THEN [name] ELSE [schema, chr(1), name] END") ", ', \"' || chr(1) || '\", ', '.') AS v FROM "
     SQL_CLASSES " UNION ALL SELECT * FROM " NAMED_CATALOGS,
     "SELECT k, min(oid) AS v FROM (SELECT oid, unnest([[lower(schema), lower(name)], CASE WHEN is_visible THEN [lower(name)] END]) AS k FROM "
     SQL_CLASSES " UNION ALL SELECT oid, unnest([[name], ['pg_catalog', name]]) FROM " NAMED_CATALOGS ") WHERE k IS NOT NULL GROUP BY k"},
    {"regtype", "to_regtype", "Type", SQL_TYPE_NAMES,
     "SELECT k, min(v)::BIGINT AS v FROM (SELECT unnest([[name], ['pg_catalog', name], string_split(sql_name, ' '), ['_' || name], "
     "[name || '[]'], string_split(sql_name || '[]', ' ')]) AS k, unnest([oid, oid, oid, array_oid, array_oid, array_oid]) AS v FROM " SQL_TYPES
     " UNION ALL VALUES (['int'], 23), (['decimal'], 1700)) GROUP BY k"},
    {"regnamespace", "to_regnamespace", "Schema", "SELECT oid AS k, " SQL_QUOTE("name") " AS v FROM " SQL_SCHEMAS,
     "SELECT [lower(name)] AS k, min(oid) AS v FROM " SQL_SCHEMAS " GROUP BY k"},
    {"regrole", "to_regrole", "Role", "SELECT " SQL_OWNER " AS k, \2 AS v", "SELECT [lower(\2)] AS k, " SQL_OWNER " AS v"},
};
// clang-format on

static const struct function *find_function(str name) {
    for (const struct function *f = functions; f < functions + COUNT_OF(functions); f++)
        if (str_equal(name, str_of(f->name))) return f;
    return NULL;
}

static const struct naming *find_naming(str name, bool is_function) {
    for (const struct naming *n = namings; n < namings + COUNT_OF(namings); n++)
        if (str_equal(name, str_of(is_function ? n->finder : n->type))) return n;
    return NULL;
}

typedef struct {
    dialect_translator *t;
    const node *wanted;
    bool is_oid;
} place_search;

static bool takes_oid(dialect_translator *t, const smew_sql_visit *place) {
    query_statement *s = dialect_statement_of(t);
    while (place && place->node->kind == SMEW_SQL_NODE_PARENS) place = place->parent;
    switch (place ? place->node->kind : SMEW_SQL_NODE_EMPTY) {
    case SMEW_SQL_NODE_BINARY:
        return !smew_sql_node_is(place->node, "||") && !memchr(place->node->text, '~', place->node->length);
    case SMEW_SQL_NODE_IN:
    case SMEW_SQL_NODE_LIST:
    case SMEW_SQL_NODE_ROW: return true;
    case SMEW_SQL_NODE_ARGUMENTS: {
        str name = pg_builtin_name(s, place->parent->node);
        return strstr(name.ptr, "_description") || str_starts_with(name, STR("pg_")) ||
               str_starts_with(name, STR("has_")) || str_equal(name, STR("format_type"));
    }
    case SMEW_SQL_NODE_CAST: {
        str type = pg_builtin_name(s, smew_sql_child(place->node, SMEW_SQL_NODE_TYPE));
        return str_equal(type, STR("oid")) || strstr(type.ptr, "int") || find_naming(type, false);
    }
    default: return false;
    }
}

static smew_sql_walk_step look_for_place(const smew_sql_visit *visit, void *context) {
    place_search *search = context;
    const node *n = visit->node;
    if (n != search->wanted)
        return n->start > search->wanted->start || n->end < search->wanted->end ? SMEW_SQL_WALK_SKIP_CHILDREN
                                                                                : SMEW_SQL_WALK_ON;
    search->is_oid = takes_oid(search->t, visit->parent);
    return SMEW_SQL_WALK_STOP;
}

static bool is_number(str text) {
    return text.len && strspn(text.ptr, "0123456789") == text.len && text.len <= 10;
}

/* With `must_exist`, a name that has no oid is an error. */
static str oid_of(dialect_translator *t, const struct naming *naming, dialect_expr value, bool must_exist) {
    if (value.type.kind != DIALECT_UNTYPED && value.type.kind != DIALECT_TEXT) return value.sql;
    if (value.literal.ptr && is_number(dialect_sql(t, "$q", value.literal)))
        return dialect_sql(t, "CAST($q AS BIGINT)", value.literal);
    str arguments[] = {text_of(t, value), pg_expand(t, naming->oids, NULL), str_of(naming->noun)};
    str found =
        pg_expand(t, SQL_LOOK_UP("\5", "list_transform(" SQL_PARSE_NAME("\4") ", lambda part: lower(part))"),
                  arguments);
    arguments[1] = found;
    return !must_exist ? found
                       : pg_expand(t,
                                   "coalesce(TRY_CAST(\4 AS BIGINT), \5, CASE WHEN \4 IS NOT NULL THEN "
                                   "error('Catalog Error: \6 with name ' || \4 || ' does not exist') END)",
                                   arguments);
}

static bool is_wanted_as_oid(dialect_translator *t, const node *at) {
    place_search search = {t, at, false};
    smew_sql_walk(dialect_parsed_of(t)->tree, look_for_place, &search);
    return search.is_oid;
}

static dialect_expr give_named(dialect_translator *t, const node *at, const struct naming *naming,
                               const node *operand, bool must_exist) {
    str arguments[] = {oid_of(t, naming, dialect_expression(t, operand), must_exist), STR("")};
    if (is_wanted_as_oid(t, at)) return (dialect_expr){arguments[0], RESULT_OID};
    arguments[1] = pg_expand(t, naming->names, NULL);
    return (dialect_expr){
        pg_expand(
            t, "coalesce(" SQL_BY_OID("\5", "\4") ", CASE \4 WHEN 0 THEN '-' ELSE CAST(\4 AS VARCHAR) END)",
            arguments),
        RESULT_TEXT};
}

/* The argument stays in the SQL, since it may be an aggregate, or give several rows. */
static dialect_expr give_type_of(dialect_translator *t, const node *call, const node *argument) {
    enum { OID_UNKNOWN = 705, OID_RECORD = 2249 };
    dialect_expr value = dialect_expression(t, argument);
    if (value.parameter || (value.type.kind == DIALECT_TEXT && value.type.name))
        return dialect_fail(
            t, call, "Not implemented Error: pg_typeof of an enum or a bare parameter is not supported");
    pg_type type = pg_type_of(value.type);
    int64_t oid = !value.type.kind ? OID_UNKNOWN : value.record.ptr ? OID_RECORD : pg_type_oid(type);
    str name = !value.type.kind ? STR("unknown")
               : value.record.ptr
                   ? STR("record")
                   : dialect_sql(t, "$q$q", str_of(type.base->sql_name), type.is_array ? STR("[]") : STR(""));
    bool is_oid = is_wanted_as_oid(t, call);
    str result = is_oid ? dialect_sql(t, "$d::BIGINT", oid) : dialect_sql(t, "$s", name);
    str sql = dialect_sql(t, "if($q IS NULL, $q, $q)", value.sql, result, result);
    return is_oid ? (dialect_expr){sql, RESULT_OID} : (dialect_expr){sql, RESULT_TEXT};
}

static bool give_cast(dialect_translator *t, const node *n, dialect_expr *out) {
    const node *type = smew_sql_child(n, SMEW_SQL_NODE_TYPE),
               *operand = n->child == type ? type->next : n->child;
    str name = pg_builtin_name(dialect_statement_of(t), type);
    const struct naming *naming = find_naming(name, false);
    if (smew_sql_child(type, SMEW_SQL_NODE_BOUND)) return false;
    if (naming) *out = give_named(t, n, naming, operand, true);
    if (naming || !str_starts_with(name, STR("regproc"))) return naming;
    /* The catalog holds functions by their names. */
    str text = text_of(t, dialect_expression(t, operand));
    *out = (dialect_expr){dialect_sql(t, "replace($q, 'pg_catalog.', '')", text), RESULT_TEXT};
    return true;
}

/* ---- Variables ---- */

static dialect_expr give_text(dialect_translator *t, str text) {
    dialect_use_once(t);
    return (dialect_expr){
        text.ptr ? dialect_sql(t, "CAST($s AS VARCHAR)", text) : STR("CAST(NULL AS VARCHAR)"), RESULT_TEXT};
}

static dialect_expr give_variable(dialect_translator *t, const node *at, str name, bool may_be_missing) {
    const query_session *session = dialect_statement_of(t)->session;
    str value = pg_get_variable(session, name);
    if (pg_is_setting(session, name) && !may_be_missing)
        return (dialect_expr){dialect_sql(t, "CAST(current_setting($s) AS VARCHAR)", name), RESULT_TEXT};
    if (value.ptr || may_be_missing) return give_text(t, value);
    return dialect_fail(t, at, "Catalog Error: unrecognized configuration parameter \"%.*s\"", STR_ARG(name));
}

static dialect_expr give_current_setting(dialect_translator *t, const node *call, const node *first) {
    str name = pg_constant_of(dialect_statement_of(t), first);
    if (name.ptr)
        return give_variable(t, call, name, pg_is_true(pg_constant_of(dialect_statement_of(t), first->next)));
    str text = text_of(t, dialect_expression(t, first));
    return (dialect_expr){
        pg_expand(t,
                  SQL_LOOK_UP("SELECT lower(name) AS k, v FROM (\3) variables(name, v, d, f)", "lower(\4)"),
                  &text),
        RESULT_TEXT};
}

/* A lone SELECT has set the variable by now, or is only being described. Elsewhere a call may change nothing.
 */
static dialect_expr give_set_config(dialect_translator *t, const node *call) {
    query_statement *s = dialect_statement_of(t);
    pg_config_call config;
    bool is_constant = pg_read_config_call(s, call, &config), is_lone = false;
    for (const node *target = pg_lone_targets(dialect_parsed_of(t)); target; target = target->next)
        is_lone |= target->child == call;
    str value = is_constant ? pg_get_variable(s->session, config.name) : (str){0};
    if (is_lone && is_constant) return give_text(t, value.ptr ? value : config.value);
    if (value.ptr && str_equal(value, config.value)) return give_text(t, value);
    if (!is_lone || !dialect_parsed_of(t)->parameter_count)
        return dialect_fail(
            t, call, "Not implemented Error: set_config takes constants, in a SELECT with no other clause");
    for (const node *argument = smew_sql_child(call, SMEW_SQL_NODE_ARGUMENTS)->child; argument;
         argument = argument->next)
        dialect_convert(t, dialect_expression(t, argument),
                        (dialect_type){.kind = argument->next ? DIALECT_TEXT : DIALECT_BOOLEAN});
    return give_text(t, (str){0});
}

/* ---- Calls ---- */

/* Rights come from the token, and cover the whole database. */
static dialect_expr give_privilege(dialect_translator *t, const node *last) {
    while (last->next) last = last->next;
    query_rights rights = dialect_statement_of(t)->session->rights;
    str wanted = text_of(t, dialect_expression(t, last));
    str allowed = query_may_change(rights) ? STR(".")
                  : query_may_read(rights) ? STR("(?i)select|usage|connect|execute")
                                           : STR("(?i)connect");
    return (dialect_expr){dialect_sql(t, "regexp_matches($q, $s)", wanted, allowed), RESULT_BOOLEAN};
}

/* Its rows have the members x, an element, and n, its place from 1. */
static dialect_expr give_expanded(dialect_translator *t, const node *argument) {
    dialect_expr array = dialect_expression(t, argument);
    array.type.dimensions = 0;
    str element = dialect_type_sql(array.type, &dialect_statement_of(t)->memory);
    return (dialect_expr){
        dialect_sql(t, "unnest(list_transform($q, lambda x, n: {x: x, n: n::INTEGER}))", array.sql),
        .type = {DIALECT_OTHER, .name = dialect_sql(t, "STRUCT(x $q, n INTEGER)", element).ptr}};
}

static dialect_expr give_function(dialect_translator *t, const node *call, const struct function *f,
                                  const node *argument) {
    str arguments[MOST_ARGUMENTS] = {STR("NULL"), STR("NULL"), STR("NULL")};
    bool takes_name = !strcmp(f->name, "pg_get_viewdef") || !strcmp(f->name, "pg_get_serial_sequence");
    for (size_t i = 0; argument; argument = argument->next, i++) {
        if (i == f->most_arguments)
            return dialect_fail(t, call, "Binder Error: No function matches %s with so many arguments",
                                f->name);
        dialect_expr value = dialect_expression(t, argument);
        if (value.type.kind == DIALECT_UNTYPED && !value.literal.ptr) value.sql = text_of(t, value);
        arguments[i] = takes_name && !i ? oid_of(t, namings, value, true) : value.sql;
    }
    return (dialect_expr){pg_expand(t, f->sql, arguments), .type = f->type};
}

bool pg_give_expression(dialect_translator *t, const node *n, dialect_expr *out) {
    if (n->kind == SMEW_SQL_NODE_CAST || n->kind == SMEW_SQL_NODE_TYPED_LITERAL) return give_cast(t, n, out);
    query_statement *s = dialect_statement_of(t);
    str name = pg_builtin_name(s, n);
    const node *arguments = smew_sql_child(n, SMEW_SQL_NODE_ARGUMENTS),
               *first = arguments ? arguments->child : NULL;
    const struct function *function = find_function(name);
    const struct naming *naming = find_naming(name, true);
    if (function)
        *out = give_function(t, n, function, first);
    else if (str_equal(name, STR("pg_backend_pid")))
        *out = (dialect_expr){
            dialect_sql(t, "CAST($d AS INTEGER)", (int64_t)pg_state_of(s->session)->process_id),
            .type = {.kind = DIALECT_INTEGER}};
    else if (first && !first->next && str_equal(name, STR("pg_typeof")))
        *out = give_type_of(t, n, first);
    else if (first && naming)
        *out = give_named(t, n, naming, first, false);
    else if (first && str_equal(name, STR("current_setting")))
        *out = give_current_setting(t, n, first);
    else if (first && str_equal(name, STR("set_config")))
        *out = give_set_config(t, n);
    else if (first && str_equal(name, STR("_pg_expandarray")))
        *out = give_expanded(t, first);
    else if (first && str_starts_with(name, STR("has_")) && strstr(name.ptr, "_privilege"))
        *out = give_privilege(t, first);
    else
        return false;
    return true;
}
