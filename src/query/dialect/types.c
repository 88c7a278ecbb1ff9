/* types.c: the names of types, and the one type that several values take. */
#include "query/dialect/helpers.h"
#include "query/dialect/translator.h"

enum { BOTH, MYSQL, POSTGRESQL };
enum { OID_CHAR = 18, OID_NAME = 19, OID_OID = 26, MOST_TIME_PLACES = 6 };

typedef struct {
    const char *names, *label;
    int dialect;
    dialect_kind kind;
    uint32_t oid;
} type_row;

// clang-format off
static const type_row type_rows[] = {
    {"bool,boolean", "bool", POSTGRESQL, DIALECT_BOOLEAN, 0},
    {"tinyint,int1,bool,boolean", NULL, MYSQL, DIALECT_TINYINT, 0},
    {"smallint,int2,smallserial,serial2,year", "int2", BOTH, DIALECT_SMALLINT, 0},
    {"serial,signed,signed int,signed integer,unsigned,unsigned int,unsigned integer", NULL, MYSQL, DIALECT_BIGINT, 0},
    {"int,integer,int4,serial,serial4,mediumint,int3", "int4", BOTH, DIALECT_INTEGER, 0},
    {"bigint,int8,bigserial,serial8", "int8", BOTH, DIALECT_BIGINT, 0},
    {"oid", "oid", POSTGRESQL, DIALECT_BIGINT, OID_OID},
    {"numeric,decimal,dec,fixed", "numeric", BOTH, DIALECT_DECIMAL, 0},
    {"real,float4", "float4", POSTGRESQL, DIALECT_FLOAT, 0},
    {"float,float4", NULL, MYSQL, DIALECT_FLOAT, 0},
    {"double,double precision,float8,float,real", "float8", BOTH, DIALECT_DOUBLE, 0},
    {"text,tinytext,mediumtext,longtext,long varchar,enum", "text", BOTH, DIALECT_TEXT, 0},
    {"\"char\"", "char", POSTGRESQL, DIALECT_TEXT, OID_CHAR},
    {"name", "name", POSTGRESQL, DIALECT_TEXT, OID_NAME},
    {"jsonpath", "jsonpath", POSTGRESQL, DIALECT_TEXT, 0},
    {"varchar,character varying,char varying,nvarchar,national varchar", "varchar", BOTH, DIALECT_TEXT, DIALECT_OID_VARCHAR},
    {"char,character,bpchar,nchar,national char", "bpchar", BOTH, DIALECT_TEXT, DIALECT_OID_CHAR},
    {"bytea,blob,tinyblob,mediumblob,longblob,binary,varbinary", "bytea", BOTH, DIALECT_BLOB, 0},
    {"date", "date", BOTH, DIALECT_DATE, 0},
    {"timestamp", NULL, MYSQL, DIALECT_TIMESTAMPTZ, 0},
    {"timestamp,datetime", "timestamp", BOTH, DIALECT_TIMESTAMP, 0},
    {"timestamptz", "timestamptz", BOTH, DIALECT_TIMESTAMPTZ, 0},
    {"time", "time", BOTH, DIALECT_TIME, 0},
    {"interval", "interval", BOTH, DIALECT_INTERVAL, 0},
    {"json", "json", BOTH, DIALECT_JSON, DIALECT_OID_JSON},
    {"jsonb", "jsonb", BOTH, DIALECT_JSON, DIALECT_OID_JSONB},
    {"uuid", "uuid", BOTH, DIALECT_UUID, 0},
};
// clang-format on

static const node *own_name(const node *type) {
    const node *name = CHILD(type, PATH)->child;
    while (name->next) name = name->next;
    return name;
}

static const type_row *find_type(translator *t, const node *type) {
    const node *name = own_name(type);
    str typed = smew_sql_node_is(name, "\"char\"") ? tr_text(name) : dialect_name(t, name);
    if (smew_sql_clause(type, "WITH TIME ZONE")) typed = SQL("$qtz", typed);
    for (const type_row *row = type_rows; row < type_rows + COUNT_OF(type_rows); row++)
        if (row->dialect != (t->is_mysql ? POSTGRESQL : MYSQL) && tr_is_listed(row->names, typed)) return row;
    return NULL;
}

const char *tr_type_label(translator *t, const node *type) {
    const type_row *row = find_type(t, type);
    return row ? row->label : NULL;
}

str tr_type_name(translator *t, dialect_type type) {
    return !type.kind                     ? STR("unknown")
           : type.kind == DIALECT_DECIMAL ? STR("DECIMAL")
                                          : dialect_type_sql(type, &t->memory);
}

/* One of DuckDB's, or the user's own. */
static dialect_type foreign_type(translator *t, const node *type) {
    if (CHILD(type, ARGUMENTS) || CHILD(type, CLAUSE) ||
        tr_is_listed("bit,varbit,bit varying,set,money", tr_text(own_name(type))))
        return tr_refuse(t, type).type;
    texts names = tr_path(t, CHILD(type, PATH));
    str sql = names.count > 1 && tr_is(names.items[0], "pg_catalog") ? tr_quoted(t, names.items[1])
                                                                     : tr_path_sql(t, names);
    const dialect_source *source =
        tr_describe(t, SQL("SELECT CAST(a AS $q) FROM (SELECT 'a' AS a)", sql), type);
    dialect_type found = source ? source->columns->type : TYPE(OTHER);
    if (found.kind == DIALECT_OTHER || (found.name && found.kind != DIALECT_TEXT))
        found = (dialect_type){DIALECT_OTHER, .name = sql.ptr};
    return found;
}

static void read_sizes(translator *t, const node *type, dialect_type *found) {
    const node *first = CHILD(CHILD(type, ARGUMENTS), NUMBER), *second = first ? first->next : NULL;
    int64_t size = first ? helper_integer(tr_text(first)) : -1,
            scale = second ? helper_integer(tr_text(second)) : 0;
    if (found->kind == DIALECT_DECIMAL) {
        if (scale > MOST_PRECISION || !size || (first && scale > size) || (second && !IS(second, NUMBER)))
            tr_refuse(t, type);
        else if (first)
            *found = tr_decimal(size > MOST_PRECISION ? MOST_PRECISION : (int)size, (int)scale);
        else
            *found = t->is_mysql ? tr_decimal(10, 0) : tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE);
    } else if (found->kind >= DIALECT_TIMESTAMP && found->kind <= DIALECT_TIME) {
        found->scale = (int8_t)(size > MOST_TIME_PLACES ? MOST_TIME_PLACES
                                : first || !t->is_mysql ? size
                                                        : 0);
    } else if (found->oid == DIALECT_OID_CHAR || found->oid == DIALECT_OID_VARCHAR) {
        bool is_single = !first && !t->is_mysql && found->oid == DIALECT_OID_CHAR &&
                         !smew_sql_node_is(own_name(type), "bpchar");
        found->length = first ? (uint32_t)(size > INT32_MAX ? INT32_MAX : size) : is_single;
        if (!size) tr_refuse(t, type);
    } else if (found->kind == DIALECT_TINYINT) {
        found->precision = size == 1 || tr_is_listed("bool,boolean", tr_text(own_name(type)));
    } else if (first && smew_sql_node_is(own_name(type), "float") && !second) {
        found->kind = size > 24 ? DIALECT_DOUBLE : DIALECT_FLOAT;
    } else if (found->kind == DIALECT_INTERVAL && (first || CHILD(type, CLAUSE))) {
        tr_refuse(t, type);
    }
}

named_type tr_named_type(translator *t, const node *type) {
    const type_row *row = find_type(t, type);
    str name = tokens_lower(&t->memory, tr_text(own_name(type)));
    named_type found = {row ? (dialect_type){row->kind, .oid = row->oid} : foreign_type(t, type),
                        .is_serial = row && strstr(name.ptr, "serial")};
    if (row) read_sizes(t, type, &found.type);
    if (dialect_is_integer(found.type) && t->is_mysql)
        found.type.is_unsigned =
            found.is_serial || strstr(name.ptr, "unsigned") || smew_sql_clause(type, "UNSIGNED");
    EACH_CHILD (c, type) {
        found.type.dimensions += IS(c, BOUND);
    }
    if (smew_sql_clause(type, "ARRAY") && !found.type.dimensions) found.type.dimensions = 1;
    return found;
}

/* ---- One type for several values ---- */

typedef enum { OF_NOTHING, OF_NUMBERS, OF_TEXT, OF_INSTANTS, OF_ITSELF } category;

static category category_of(const translator *t, dialect_type type) {
    if (!type.kind) return OF_NOTHING;
    if (type.kind <= DIALECT_DOUBLE && (t->is_mysql || type.kind != DIALECT_BOOLEAN)) return OF_NUMBERS;
    return type.kind == DIALECT_TEXT                                       ? OF_TEXT
           : type.kind >= DIALECT_DATE && type.kind <= DIALECT_TIMESTAMPTZ ? OF_INSTANTS
                                                                           : OF_ITSELF;
}

static int larger(int a, int b) { return a > b ? a : b; }

static dialect_type common_number(const translator *t, expr a, expr b) {
    dialect_kind kind = (dialect_kind)larger(a.type.kind, b.type.kind);
    if (kind >= DIALECT_FLOAT)
        return (dialect_type){.kind = t->is_mysql && a.type.kind != b.type.kind ? DIALECT_DOUBLE : kind};
    if (kind < DIALECT_DECIMAL && a.type.is_unsigned == b.type.is_unsigned)
        return (dialect_type){kind, .is_unsigned = a.type.is_unsigned,
                              .oid = a.type.oid == b.type.oid ? a.type.oid : 0};
    dialect_type natural = a.type.is_unsigned ? a.type : b.type;
    if (kind < DIALECT_DECIMAL && natural.kind < DIALECT_BIGINT) return TYPE(BIGINT);
    if (tr_has_any_scale(a.type) || tr_has_any_scale(b.type))
        return tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE);
    int scale = larger(tr_scale(a), tr_scale(b));
    return tr_decimal(larger(tr_whole_digits(a), tr_whole_digits(b)) + scale, scale);
}

static dialect_type common_text(translator *t, dialect_type a, dialect_type b) {
    if (a.collation && b.collation && a.collation != b.collation)
        dialect_fail(t, NULL, "Not implemented Error: mixing text of two collations is not supported");
    bool is_same = a.oid == b.oid && a.length == b.length;
    bool are_padded =
        !t->is_mysql && (a.oid == DIALECT_OID_CHAR || b.oid == DIALECT_OID_CHAR) && a.oid && b.oid;
    bool is_one_enum = a.name && b.name && strcmp(a.name, b.name) == 0 && !t->is_mysql;
    return (dialect_type){DIALECT_TEXT, .name = is_one_enum ? a.name : NULL,
                          .collation = a.collation ? a.collation : b.collation,
                          .length = is_same ? a.length : 0,
                          .oid = are_padded                                       ? DIALECT_OID_CHAR
                                 : a.oid == b.oid || a.oid == DIALECT_OID_VARCHAR ? a.oid
                                                                                  : 0};
}

static dialect_type common_type(translator *t, expr a, expr b) {
    category first = category_of(t, a.type), second = category_of(t, b.type);
    if (!first || !second) return first ? a.type : b.type;
    if (a.type.kind == DIALECT_OTHER || b.type.kind == DIALECT_OTHER)
        return a.type.kind == DIALECT_OTHER ? a.type : b.type;
    uint8_t dimensions = a.type.dimensions;
    bool is_alike = first == second && dimensions == b.type.dimensions &&
                    (first != OF_ITSELF || a.type.kind == b.type.kind);
    if (!is_alike && t->is_mysql)
        return a.type.kind == DIALECT_BLOB || b.type.kind == DIALECT_BLOB
                   ? TYPE(BLOB)
                   : common_text(t, (dialect_type){.collation = a.type.collation},
                                 (dialect_type){.collation = b.type.collation});
    if (!is_alike) {
        dialect_fail(t, NULL, "Binder Error: Cannot compare or combine values of the types %s and %s",
                     tr_type_name(t, a.type).ptr, tr_type_name(t, b.type).ptr);
        return a.type;
    }
    a.type.dimensions = b.type.dimensions = 0;
    dialect_type type = a.type.kind > b.type.kind ? a.type : b.type;
    if (first == OF_NUMBERS) type = common_number(t, a, b);
    if (first == OF_TEXT) type = common_text(t, a.type, b.type);
    if (first == OF_INSTANTS || type.kind == DIALECT_TIME)
        type.scale = (int8_t)(a.type.scale < 0 || b.type.scale < 0 ? DIALECT_ANY_SCALE
                                                                   : larger(a.type.scale, b.type.scale));
    type.dimensions = dimensions;
    if (first != OF_TEXT) type.name = NULL;
    return type;
}

static dialect_type common_of(translator *t, const expr *values, size_t count) {
    expr so_far = tr_null();
    for (size_t i = 0; i < count; i++) {
        if (values[i].type.kind)
            so_far = so_far.type.kind ? tr_typed(so_far.sql, common_type(t, so_far, values[i])) : values[i];
    }
    return so_far.type;
}

/* A value with no type takes the others' kind, but keeps all its digits and characters. */
static dialect_type settle_all(translator *t, expr *values, size_t count) {
    dialect_type type = common_of(t, values, count), loose = type.kind ? type : TYPE(TEXT);
    if (loose.kind == DIALECT_DECIMAL && !loose.dimensions) loose.scale = DIALECT_ANY_SCALE;
    loose.length = 0;
    for (size_t i = 0; i < count; i++)
        if (!values[i].type.kind && (!values[i].is_null || !type.kind))
            values[i] = tr_convert(t, values[i], loose, loose.kind == DIALECT_DECIMAL ? TO_CAST : TO_WIDEN);
    return common_of(t, values, count);
}

static dialect_type first_text(const expr *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (HAS_TYPE(values[i], TEXT)) return values[i].type;
    return TYPE(TEXT);
}

dialect_type tr_unify(translator *t, expr *values, size_t count) {
    dialect_type first = first_text(values, count);
    dialect_type type = settle_all(t, values, count);
    if (type.kind == DIALECT_DOUBLE) type.scale = 0;
    /* PostgreSQL converts its kinds of text both ways, so the first one stays. */
    if (!t->is_mysql && dialect_is(type, DIALECT_TEXT)) type.oid = first.oid;
    for (size_t i = 0; i < count; i++) {
        values[i] = tr_convert(t, values[i], type, TO_WIDEN);
        values[i].type = type;
    }
    return type;
}

/* MariaDB would compare with a zero date, and NULL would match no row. MySQL 8 refuses too. */
static expr comparable_instant(translator *t, expr e) {
    expr instant = tr_temporal(t, e);
    if (!instant.is_null || !e.literal.ptr) return instant;
    return dialect_fail(t, NULL, "Conversion Error: Incorrect datetime value: '%.*s' is not a whole date",
                        STR_ARG(e.literal));
}

/* MySQL compares text as whatever the other side is: a time if any is one, or else a number. */
static void align_for_mysql(translator *t, expr *values, size_t count) {
    bool has[DIALECT_OTHER + 1] = {0}, has_number = false, has_instant = false;
    for (size_t i = 0; i < count; i++) has_number |= category_of(t, values[i].type) == OF_NUMBERS;
    for (size_t i = 0; i < count; i++) {
        if (HAS_TYPE(values[i], JSON) && !has_number)
            values[i] = tr_typed(FILL("#json_text($1::VARCHAR)", values[i].sql), TYPE(TEXT));
        has[values[i].type.kind] = true;
        has_instant |= tr_is_instant(values[i]);
    }
    for (expr *e = values; e < values + count; e++) {
        if (!e->type.kind || e->type.dimensions) continue;
        if (has_instant && (e->literal.ptr || !has_number))
            *e = comparable_instant(t, *e);
        else if (has[DIALECT_TIME] && !has_number)
            *e = tr_convert(t, *e, (dialect_type){DIALECT_TIME, .scale = DIALECT_ANY_SCALE}, TO_WIDEN);
        else if (has_number && HAS_TYPE(*e, TEXT) && e->literal.ptr && e->literal.len &&
                 strspn(e->literal.ptr, "0123456789") == e->literal.len)
            *e = tr_number_literal(t, e->literal);
        else if (has_number && !(has_instant && tr_is_instant(*e)))
            *e = tr_number(t, *e);
    }
    bool has_other_number = false;
    for (size_t i = 0; i < count; i++) has_other_number |= has_instant && tr_is_number(values[i]);
    for (size_t i = 0; has_other_number && i < count; i++) values[i] = tr_number(t, values[i]);
}

/* Exact numbers are left as they are, since DuckDB compares them exactly and a cast would hide a column from
 * it. */
void tr_align(translator *t, expr *values, size_t count) {
    if (t->is_mysql) align_for_mysql(t, values, count);
    bool has_uuid = false;
    for (size_t i = 0; i < count; i++) has_uuid |= HAS_TYPE(values[i], UUID);
    for (size_t i = 0; has_uuid && !t->is_mysql && i < count; i++)
        if (HAS_TYPE(values[i], TEXT)) values[i] = tr_convert(t, values[i], TYPE(UUID), TO_CAST);
    dialect_type type = settle_all(t, values, count);
    for (size_t i = 0; i < count; i++)
        if (dialect_is(type, DIALECT_FLOAT) && values[i].type.kind != DIALECT_FLOAT && !values[i].is_null)
            type.kind = DIALECT_DOUBLE;
    if (dialect_is_between(type, DIALECT_TINYINT, DIALECT_DECIMAL) || type.kind == DIALECT_OTHER) return;
    for (size_t i = 0; i < count; i++) {
        values[i] = tr_convert(t, values[i], type, TO_WIDEN);
        values[i].type.collation = type.collation;
    }
}

static str apply_key(translator *t, const char *key, expr e) {
    return key ? FILL(key, e.sql, SQL("$d", (int64_t)e.type.collation)) : e.sql;
}

str tr_key(translator *t, expr e, bool for_order) {
    if (HAS_TYPE(e, JSON) && !t->is_mysql) return FILL("#json_key(#jsonb($1::VARCHAR))", e.sql);
    if (e.type.kind == DIALECT_TEXT && e.type.dimensions == 1 && for_order && t->options->order_key)
        return SQL("list_transform($q, lambda smew_element: $q)", e.sql,
                   apply_key(t, t->options->order_key, tr_typed(STR("smew_element"), e.type)));
    if (!HAS_TYPE(e, TEXT)) return e.sql;
    if (e.type.name && for_order && !t->is_mysql) return SQL("CAST($q AS $q)", e.sql, str_of(e.type.name));
    return apply_key(t, for_order && t->options->order_key ? t->options->order_key : t->options->text_key, e);
}

bool tr_is_computed_exactly(expr e) {
    return tr_has_any_scale(e.type) && e.exact.ptr && !memchr(e.exact.ptr, '$', e.exact.len) && !e.is_null;
}

str tr_exact_key(translator *t, expr e) { return FILL("#number_key($1)", tr_exact(t, e)); }

str tr_like_key(translator *t, expr e, dialect_type other) {
    expr text =
        tr_typed(HAS_TYPE(e, TEXT) ? tr_exact(t, e) : tr_text_of(t, e), common_text(t, e.type, other));
    return apply_key(t, t->options->like_key, text);
}
