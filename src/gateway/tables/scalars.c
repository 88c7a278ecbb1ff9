#include "gateway/tables/scalars.h"

#include "shred/instant.h"

enum { MAX_DIGITS = 38, BIGINT_DIGITS = 18 };

static const struct {
    const char *name, *filter;
} scalars[SCALAR_COUNT] = {
    {"Boolean", "BooleanFilter"},   {"Int", "IntFilter"},       {"BigInt", "BigIntFilter"},
    {"Decimal", "DecimalFilter"},   {"Float", "FloatFilter"},   {"Date", "DateFilter"},
    {"DateTime", "DateTimeFilter"}, {"String", "StringFilter"}, {"JSON", "NullFilter"}};

#define COMPARISONS(T)                                                                                       \
    " eq: " T " neq: " T " gt: " T " gte: " T " lt: " T " lte: " T " in: [" T "!] is: FilterIs "
#define FILTER(T) "input " T "Filter {" COMPARISONS(T) "}\n"

static const char definitions[] =
    "\"An integer of up to 38 digits. It is sent as a string, and taken as a string or a number.\" scalar "
    "BigInt\n"
    "\"An exact number such as 1.25. It is sent as a string, and taken as a string or a number.\" scalar "
    "Decimal\n"
    "\"A date such as 2026-01-02.\" scalar Date\n"
    "\"A time such as 2026-01-02T03:04:05.678Z. Without a zone it is in UTC.\" scalar DateTime\n"
    "\"Any JSON value.\" scalar JSON\n"
    "enum FilterIs { NULL NOT_NULL }\n"
    "input NullFilter { is: FilterIs }\n"
    "input StringFilter {" COMPARISONS("String") "\"% is any text and _ one character; a backslash makes "
                                                 "either plain.\" like: String }\n" FILTER("Boolean")
                                                     FILTER("Int") FILTER("BigInt") FILTER("Decimal")
                                                         FILTER("Float") FILTER("Date") FILTER("DateTime");

static table_scalar scalar_of(str type) {
    static const struct {
        const char *start;
        table_scalar scalar;
    } types[] = {{"BOOLEAN", SCALAR_BOOLEAN},    {"TINYINT", SCALAR_INT},     {"SMALLINT", SCALAR_INT},
                 {"INTEGER", SCALAR_INT},        {"UTINYINT", SCALAR_INT},    {"USMALLINT", SCALAR_INT},
                 {"UINTEGER", SCALAR_BIGINT},    {"BIGINT", SCALAR_BIGINT},   {"UBIGINT", SCALAR_BIGINT},
                 {"HUGEINT", SCALAR_BIGINT},     {"UHUGEINT", SCALAR_BIGINT}, {"DECIMAL(", SCALAR_DECIMAL},
                 {"FLOAT", SCALAR_FLOAT},        {"DOUBLE", SCALAR_FLOAT},    {"DATE", SCALAR_DATE},
                 {"TIMESTAMP", SCALAR_DATETIME}, {"JSON", SCALAR_JSON},       {"VARIANT", SCALAR_JSON},
                 {"STRUCT(", SCALAR_JSON},       {"MAP(", SCALAR_JSON},       {"UNION(", SCALAR_JSON}};
    if (type.ptr[type.len - 1] == ']') return SCALAR_JSON;
    if (str_starts_with(type, STR("DECIMAL(")) && str_equal(str_skip(type, type.len - 3), STR(",0)")))
        return SCALAR_BIGINT;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_starts_with(type, str_of(types[i].start))) return types[i].scalar;
    return SCALAR_STRING;
}

table_column scalars_column(str name, str type) {
    bool is_list = type.len > 2 && str_equal(str_skip(type, type.len - 2), STR("[]"));
    table_scalar scalar = scalar_of((str){type.ptr, type.len - (is_list ? 2 : 0)});
    return (table_column){name, type, scalar, is_list && scalar != SCALAR_JSON};
}

typedef struct {
    bool is_valid;
    size_t digits, places;
} numeral;

static numeral numeral_of(const graphql_value *v) {
    numeral n = {0};
    if (v->kind != GRAPHQL_INT && v->kind != GRAPHQL_FLOAT && v->kind != GRAPHQL_STRING) return n;
    const char *digits = v->text.ptr + (*v->text.ptr == '-');
    n.digits = strspn(digits, "0123456789");
    if (digits[n.digits] == '.') n.places = strspn(digits + n.digits + 1, "0123456789");
    const char *end = digits + n.digits + (n.places ? n.places + 1 : 0);
    n.is_valid =
        (n.digits || n.places) && n.digits + n.places <= MAX_DIGITS && end == v->text.ptr + v->text.len;
    return n;
}

static bool is_decimal(const graphql_value *v) { return numeral_of(v).is_valid; }
static bool is_bigint(const graphql_value *v) { return is_decimal(v) && !numeral_of(v).places; }

static bool read_time(const graphql_value *v, shred_value *out) {
    char padded[INSTANT_TEXT_MAX + 16] = "";
    if (v->kind != GRAPHQL_STRING || !instant_is_likely(v->text)) return false;
    return instant_read((str){memcpy(padded, v->text.ptr, v->text.len), v->text.len}, out);
}

static bool is_datetime(const graphql_value *v) { return read_time(v, &(shred_value){0}); }

static bool is_date(const graphql_value *v) {
    shred_value time;
    return read_time(v, &time) && time.kind == KIND_DATE;
}

static bool is_anything(const graphql_value *v) { return v != NULL; }

void scalars_define(graphql_schema *s) {
    schema_define(s, definitions);
    schema_type(s, STR("BigInt"))->accepts = is_bigint;
    schema_type(s, STR("Decimal"))->accepts = is_decimal;
    schema_type(s, STR("Date"))->accepts = is_date;
    schema_type(s, STR("DateTime"))->accepts = is_datetime;
    schema_type(s, STR("JSON"))->accepts = is_anything;
}

str scalars_name(table_scalar scalar) { return str_of(scalars[scalar].name); }
str scalars_filter_name(const table_column *c) {
    return str_of(scalars[c->is_list ? SCALAR_JSON : c->scalar].filter);
}

str scalars_output_cast(table_scalar scalar, bool is_list) {
    if (scalar != SCALAR_BIGINT && scalar != SCALAR_DECIMAL && scalar != SCALAR_STRING) return STR("");
    return is_list ? STR("::VARCHAR[]") : STR("::VARCHAR");
}

void scalars_put_column(sqlbuf *sql, const table_column *c) {
    sqlbuf_ident(sql, c->name);
    if (c->scalar == SCALAR_STRING && !str_equal(c->type, STR("VARCHAR"))) sqlbuf_raw(sql, "::VARCHAR");
}

/* In UTC, and in a type that holds all its digits, so that no cast rounds it. For a column of nanoseconds, a
 * time outside their years becomes one just beyond any that it holds. */
static void put_time(bound_sql *b, const table_column *c, const graphql_value *value) {
    shred_value time = {0};
    if (!read_time(value, &time)) return;
    bool is_day = time.kind == KIND_DATE, is_fine = strstr(c->type.ptr, "_NS");
    int64_t micros = is_day ? time.integer * INSTANT_MICROS_PER_DAY : time.integer;
    int64_t nanos = is_day ? 0 : instant_nanos(&time);
    sqlbuf_trusted(&b->sql, nanos || is_fine ? STR("make_timestamp_ns(") : STR("make_timestamp("));
    bound_put_int(b, !nanos && !is_fine        ? micros
                     : instant_fits_ns(micros) ? micros * 1000 + nanos
                     : micros > 0              ? INT64_MAX - 1
                                               : INSTANT_NS_FIRST * 1000 - 1);
    sqlbuf_raw(&b->sql, "::BIGINT)");
    if (is_fine || (!nanos && str_equal(c->type, STR("TIMESTAMP WITH TIME ZONE"))))
        sqlbuf_format(&b->sql, "::$q", c->type);
}

void scalars_put_value(bound_sql *b, const table_column *c, const graphql_value *value) {
    if (c->scalar == SCALAR_DATETIME) {
        put_time(b, c, value);
        return;
    }
    bound_put_text(b, value->text);
    numeral n = numeral_of(value);
    if (c->scalar == SCALAR_INT || c->scalar == SCALAR_BIGINT)
        sqlbuf_trusted(&b->sql, n.digits > BIGINT_DIGITS ? STR("::HUGEINT") : STR("::BIGINT"));
    else if (c->scalar == SCALAR_DECIMAL)
        sqlbuf_format(&b->sql, "::DECIMAL($d, $d)", (int64_t)(n.digits + n.places), (int64_t)n.places);
    else
        sqlbuf_format(&b->sql, "::$q", c->scalar == SCALAR_STRING ? STR("VARCHAR") : c->type);
}
