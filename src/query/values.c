/* values.c: maps DuckDB's types to their writers, and its vectors to plain arrays. */
#include "query/values.h"

#include "query/spell.h"

typedef struct {
    const char *name;
    values_kind kind;
    values_writer *write;
} type_row;

static const type_row types[] = {
    [DUCKDB_TYPE_BOOLEAN] = {"BOOLEAN", VALUES_BOOLEAN, spell_boolean},
    [DUCKDB_TYPE_TINYINT] = {"TINYINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_SMALLINT] = {"SMALLINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_INTEGER] = {"INTEGER", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_BIGINT] = {"BIGINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_HUGEINT] = {"HUGEINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_UTINYINT] = {"UTINYINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_USMALLINT] = {"USMALLINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_UINTEGER] = {"UINTEGER", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_UBIGINT] = {"UBIGINT", VALUES_NUMBER, spell_integer},
    [DUCKDB_TYPE_UHUGEINT] = {"UHUGEINT", VALUES_NUMBER, NULL},
    [DUCKDB_TYPE_BIGNUM] = {"BIGNUM", VALUES_NUMBER, NULL},
    [DUCKDB_TYPE_DECIMAL] = {"DECIMAL", VALUES_NUMBER, spell_decimal},
    [DUCKDB_TYPE_FLOAT] = {"FLOAT", VALUES_NUMBER, spell_float},
    [DUCKDB_TYPE_DOUBLE] = {"DOUBLE", VALUES_NUMBER, spell_double},
    [DUCKDB_TYPE_VARCHAR] = {"VARCHAR", VALUES_STRING, spell_stored_text},
    [DUCKDB_TYPE_ENUM] = {"ENUM", VALUES_STRING, spell_stored_text},
    [DUCKDB_TYPE_BLOB] = {"BLOB", VALUES_STRING, NULL},
    [DUCKDB_TYPE_BIT] = {"BIT", VALUES_SPELT, NULL},
    [DUCKDB_TYPE_UUID] = {"UUID", VALUES_SPELT, spell_uuid},
    [DUCKDB_TYPE_DATE] = {"DATE", VALUES_SPELT, spell_date},
    [DUCKDB_TYPE_TIME] = {"TIME", VALUES_SPELT, NULL},
    [DUCKDB_TYPE_TIME_NS] = {"TIME_NS", VALUES_SPELT, NULL},
    [DUCKDB_TYPE_TIME_TZ] = {"TIMETZ", VALUES_SPELT, NULL},
    [DUCKDB_TYPE_INTERVAL] = {"INTERVAL", VALUES_SPELT, NULL},
    [DUCKDB_TYPE_TIMESTAMP] = {"TIMESTAMP", VALUES_SPELT, spell_timestamp},
    [DUCKDB_TYPE_TIMESTAMP_S] = {"TIMESTAMP_S", VALUES_SPELT, spell_timestamp},
    [DUCKDB_TYPE_TIMESTAMP_MS] = {"TIMESTAMP_MS", VALUES_SPELT, spell_timestamp},
    [DUCKDB_TYPE_TIMESTAMP_NS] = {"TIMESTAMP_NS", VALUES_SPELT, spell_timestamp},
    [DUCKDB_TYPE_TIMESTAMP_TZ] = {"TIMESTAMPTZ", VALUES_SPELT, spell_timestamp},
    [TYPE_TIMESTAMP_TZ_NS] = {"TIMESTAMPTZ_NS", VALUES_SPELT, spell_timestamp},
    [TYPE_GEOMETRY] = {"GEOMETRY", VALUES_SPELT, NULL},
    [TYPE_VARIANT] = {"VARIANT", VALUES_JSON, NULL},
    [DUCKDB_TYPE_SQLNULL] = {"NULL", VALUES_SPELT, spell_stored_text},
    [DUCKDB_TYPE_LIST] = {"LIST", VALUES_NESTED, spell_list},
    [DUCKDB_TYPE_ARRAY] = {"ARRAY", VALUES_NESTED, spell_list},
    [DUCKDB_TYPE_STRUCT] = {"STRUCT", VALUES_NESTED, spell_struct},
    [DUCKDB_TYPE_MAP] = {"MAP", VALUES_NESTED, spell_map},
    [DUCKDB_TYPE_UNION] = {"UNION", VALUES_NESTED, spell_union},
};

/* Moves a string that DuckDB allocated into the arena. */
static str adopt_text(arena *a, char *text) {
    str copy = arena_copy(a, str_of(text ? text : ""));
    duckdb_free(text);
    return copy;
}

static bool add_children(query_values *values, size_t count, arena *a) {
    values->children = arena_alloc(a, count, sizeof *values->children);
    values->child_count = values->children ? count : 0;
    return values->children != NULL;
}

static void describe_enum(query_values *values, duckdb_logical_type type, arena *a) {
    size_t count = duckdb_enum_dictionary_size(type);
    str *labels = arena_alloc(a, count, sizeof *labels);
    for (size_t i = 0; labels && i < count; i++)
        labels[i] = adopt_text(a, duckdb_enum_dictionary_value(type, i));
    values->labels = labels;
    values->storage = duckdb_enum_internal_type(type);
}

/* DuckDB stores a union as a struct whose first member is the tag, and a map as a list of structs. */
static void describe_members(query_values *values, duckdb_logical_type type, arena *a) {
    add_children(values, duckdb_struct_type_child_count(type), a);
    for (size_t i = 0; i < values->child_count; i++) {
        char *name = duckdb_struct_type_child_name(type, i);
        values_describe(&values->children[i], name, duckdb_struct_type_child_type(type, i), a);
        duckdb_free(name);
    }
}

static void describe_parameters(query_values *values, duckdb_logical_type type, buf *type_name, arena *a) {
    switch (values->type) {
    case DUCKDB_TYPE_DECIMAL:
        values->storage = duckdb_decimal_internal_type(type);
        values->scale = duckdb_decimal_scale(type);
        buf_printf(type_name, "(%d,%zu)", duckdb_decimal_width(type), values->scale);
        break;
    case DUCKDB_TYPE_ENUM: describe_enum(values, type, a); break;
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_UNION: describe_members(values, type, a); break;
    case DUCKDB_TYPE_MAP:
    case DUCKDB_TYPE_LIST:
        if (!add_children(values, 1, a)) break;
        values_describe(values->children, "", duckdb_list_type_child_type(type), a);
        if (values->type == DUCKDB_TYPE_MAP) break;
        type_name->len = 0;
        buf_printf(type_name, "%.*s[]", STR_ARG(values->children->type_name));
        break;
    case DUCKDB_TYPE_ARRAY:
        if (!add_children(values, 1, a)) break;
        values_describe(values->children, "", duckdb_array_type_child_type(type), a);
        values->scale = duckdb_array_type_array_size(type);
        type_name->len = 0;
        buf_printf(type_name, "%.*s[%zu]", STR_ARG(values->children->type_name), values->scale);
        break;
    default: break;
    }
}

void values_describe(query_values *values, const char *name, duckdb_logical_type type, arena *a) {
    duckdb_type id = duckdb_get_type_id(type);
    type_row row = id < COUNT_OF(types) && types[id].name ? types[id] : (type_row){"?", VALUES_STRING, NULL};
    str alias = adopt_text(a, duckdb_logical_type_get_alias(type));
    if (id == DUCKDB_TYPE_VARCHAR && str_equal(alias, STR("JSON"))) row.kind = VALUES_JSON;
    *values = (query_values){
        .name = arena_copy(a, str_of(name)), .type = id, .kind = row.kind, .write = row.write, .storage = id};

    buf type_name = {0};
    buf_append(&type_name, str_of(row.name));
    describe_parameters(values, type, &type_name, a);
    values->type_name = alias.len ? alias : arena_copy(a, buf_str(&type_name));
    a->failed |= type_name.failed;
    buf_free(&type_name);
    duckdb_destroy_logical_type(&type);
}

static bool has_values(const query_values *values, size_t count) {
    for (size_t row = 0; row < count; row++)
        if (!values_is_null(values, row)) return true;
    return false;
}

smew_status query_values_load(query_values *values, duckdb_vector vector, size_t count, query_caster *caster,
                              arena *a, smew_error *err) {
    values->validity = duckdb_vector_get_validity(vector);
    values->cast = NULL;
    if (!has_values(values, count)) return SMEW_OK;
    bool zoned = values->type == DUCKDB_TYPE_TIMESTAMP_TZ || values->type == TYPE_TIMESTAMP_TZ_NS;
    smew_status rc = SMEW_OK;
    if (!values->write || (zoned && !caster_is_utc(caster))) {
        rc = caster_cast(caster, vector, count, values->kind == VALUES_JSON, a, &values->cast, err);
        str *texts = (str *)values->cast; /* they are in the arena */
        for (size_t i = 0; !rc && values->puts_era_last && i < count; i++)
            texts[i].len = spell_era_last((char *)texts[i].ptr, texts[i].len);
        return rc;
    }

    switch (values->type) {
    case DUCKDB_TYPE_ARRAY:
        return query_values_load(values->children, duckdb_array_vector_get_child(vector),
                                 count * values->scale, caster, a, err);
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_UNION:
        for (size_t i = 0; !rc && i < values->child_count; i++)
            rc = query_values_load(&values->children[i], duckdb_struct_vector_get_child(vector, i), count,
                                   caster, a, err);
        return rc;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
        rc = query_values_load(values->children, duckdb_list_vector_get_child(vector),
                               duckdb_list_vector_get_size(vector), caster, a, err);
        break;
    default: break;
    }
    values->data = duckdb_vector_get_data(vector);
    return rc;
}
