#include "store/retype.h"

#include <stdlib.h>

#include "shred/types.h"

typedef struct {
    const char *prefix;
    column_scalar nearest;
    const char *carrier; /* the type that smew_fit is asked for; NULL for a nested type */
    bool has_spellings;  /* its text may differ from what was given for the same value */
} foreign_type;

static const foreign_type foreign_types[] = {
    {"TINYINT", COLUMN_BIGINT, "BIGINT", false},
    {"SMALLINT", COLUMN_BIGINT, "BIGINT", false},
    {"INTEGER", COLUMN_BIGINT, "BIGINT", false},
    {"UTINYINT", COLUMN_BIGINT, "BIGINT", false},
    {"USMALLINT", COLUMN_BIGINT, "BIGINT", false},
    {"UINTEGER", COLUMN_BIGINT, "BIGINT", false},
    {"UBIGINT", COLUMN_DECIMAL, "DECIMAL(38,0)", false},
    {"HUGEINT", COLUMN_VARCHAR, "NUMBER", false},
    {"UHUGEINT", COLUMN_VARCHAR, "NUMBER", false},
    {"BIGNUM", COLUMN_VARCHAR, "VARCHAR", false},
    {"FLOAT", COLUMN_DOUBLE, "NUMBER", false},
    {"DECIMAL(", COLUMN_VARCHAR, "NUMBER", false},
    {"TIMESTAMPTZ_NS", COLUMN_VARCHAR, "TIMESTAMP_NS", false},
    {"TIMESTAMP", COLUMN_TIMESTAMP, "TIMESTAMP", false},
    {"UUID", COLUMN_VARCHAR, "VARCHAR", true},
    {"INTERVAL", COLUMN_VARCHAR, "VARCHAR", true},
    {"STRUCT(", COLUMN_JSON, NULL, false},
    {"MAP(", COLUMN_JSON, NULL, false},
    {"UNION(", COLUMN_JSON, NULL, false},
    {"VARIANT", COLUMN_JSON, NULL, false},
    {"", COLUMN_VARCHAR, "VARCHAR", false}, /* ENUM, TIME, BLOB and the like */
};

typedef struct {
    foreign_type scalar;
    bool is_list;
    bool is_written; /* smew can write it, though it may never infer it */
} type_facts;

static str without_brackets(str type) {
    return type.len && type.ptr[type.len - 1] == ']' ? str_between(type.ptr, memrchr(type.ptr, '[', type.len))
                                                     : type;
}

static column_scalar nearest_to_decimal(str type) {
    char *rest;
    long digits = strtol(type.ptr + strlen("DECIMAL("), &rest, 10), scale = strtol(rest + 1, NULL, 10);
    if (scale == 0) return digits <= 18 ? COLUMN_BIGINT : COLUMN_DECIMAL;
    return digits <= 15 ? COLUMN_DOUBLE : COLUMN_VARCHAR;
}

static type_facts facts_of(str type) {
    str scalar = without_brackets(type);
    type_facts facts = {.scalar = {"", COLUMN_JSON, NULL, false}, .is_list = scalar.len < type.len};
    column_type written;
    if (without_brackets(scalar).len < scalar.len) return facts;
    if (column_type_parse(scalar, &written)) {
        facts.scalar = (foreign_type){"", written.scalar, column_type_name(written), true};
        facts.is_written = column_type_parse(type, &written);
        return facts;
    }
    const foreign_type *row = foreign_types;
    while (!str_starts_with(scalar, str_of(row->prefix))) row++;
    facts.scalar = *row;
    if (str_starts_with(scalar, STR("DECIMAL("))) facts.scalar.nearest = nearest_to_decimal(scalar);
    return facts;
}

bool retype_is_native(str type, column_type *nearest) {
    type_facts facts = facts_of(type);
    *nearest = (column_type){facts.scalar.nearest, facts.is_list};
    if (!facts.is_list || (!type_is_time(nearest->scalar) && nearest->scalar != COLUMN_JSON))
        return facts.is_written;
    *nearest = nearest->scalar == COLUMN_JSON ? (column_type){COLUMN_JSON, false}
                                              : (column_type){COLUMN_VARCHAR, true};
    return false;
}

bool retype_takes_objects(str type) {
    type_facts facts = facts_of(type);
    return facts.scalar.nearest == COLUMN_JSON && !facts.is_list;
}

static void put_as_nearest(sqlbuf *sql, str value, str from) {
    column_type nearest;
    if (retype_is_native(from, &nearest))
        sqlbuf_trusted(sql, value);
    else if (nearest.scalar == COLUMN_JSON)
        sqlbuf_format(sql, "to_json($q)", value);
    else if (nearest.scalar == COLUMN_TIMESTAMP)
        sqlbuf_format(
            sql, "CASE WHEN isfinite($q) THEN make_timestamp(epoch_us($q)) ELSE $q::VARCHAR::TIMESTAMP END",
            value, value, value);
    else /* through text, so that the FLOAT 0.1 becomes the DOUBLE 0.1 */
        sqlbuf_format(sql, "$q::VARCHAR$q::$q", value, nearest.list ? STR("[]") : STR(""),
                      str_of(column_type_name(nearest)));
}

/* DuckDB's text for numbers, or for a list of them, made to agree with number_write_double and JSON. */
static void put_numbers_as_text(sqlbuf *sql, str value) {
    sqlbuf_format(sql,
                  "replace(replace(replace(regexp_replace(regexp_replace($q::VARCHAR, '\\.0\\b', '', 'g'), "
                  "'-?nan', 'NaN', 'g'), 'inf', 'Infinity'), 'NULL', 'null'), ' ', '')",
                  value);
}

static void put_text(sqlbuf *sql, str value, column_type from) {
    if (from.scalar == COLUMN_DOUBLE || from.list)
        put_numbers_as_text(sql, value);
    else if (from.scalar == COLUMN_TIMESTAMP || from.scalar == COLUMN_TIMESTAMP_NS)
        sqlbuf_format(sql, "regexp_replace($q::VARCHAR, '^(\\S+) (\\S+)$', '\\1T\\2Z')", value);
    else
        sqlbuf_format(sql, "$q::VARCHAR", value);
}

static void put_json(sqlbuf *sql, str value, column_type from) {
    if (from.scalar == COLUMN_VARCHAR) {
        sqlbuf_format(sql, "to_json($q)", value);
        return;
    }
    sqlbuf_trusted(sql, type_is_time(from.scalar) ? STR("to_json(") : STR("("));
    put_text(sql, value, from);
    sqlbuf_raw(sql, ")::JSON");
}

void retype_put_widened(sqlbuf *sql, str value, str from, column_type to) {
    column_type nearest;
    sqlbuf native = {0};
    retype_is_native(from, &nearest);
    put_as_nearest(&native, value, from);
    value = sqlbuf_part(sql, &native);
    if (to.scalar == COLUMN_JSON && !to.list)
        put_json(sql, value, nearest);
    else if (to.scalar == COLUMN_VARCHAR && !to.list && !nearest.list)
        put_text(sql, value, nearest);
    else
        sqlbuf_format(sql, "$q::$q", value, str_of(column_type_name(to)));
    sqlbuf_free(&native);
}

/* DuckDB's casts round and truncate, so for one of its other types the result is read back and compared. */
void retype_put_fitted(sqlbuf *sql, str json, str to, fit_mode mode) {
    type_facts facts = facts_of(to);
    if (!facts.scalar.carrier) {
        sqlbuf_format(sql,
                      "CASE WHEN json_contains(to_json(TRY_CAST($q::JSON AS $q)), $q::JSON) THEN "
                      "TRY_CAST($q::JSON AS $q) END",
                      json, to, json, json, to);
        return;
    }
    str carrier = str_of(facts.scalar.carrier), brackets = facts.is_list ? STR("[]") : STR("");
    sqlbuf text = {0}, cast = {0};
    sqlbuf_format(&text, "smew_fit($q::VARCHAR, '$q$q', $d)", json, carrier, brackets, (int64_t)mode);
    sqlbuf_format(&cast, "TRY_CAST($q$q AS $q)", sqlbuf_part(sql, &text),
                  facts.is_list ? STR("::JSON::VARCHAR[]") : STR(""), to);
    str fitted = sqlbuf_part(sql, &cast);
    if (facts.scalar.has_spellings && (facts.is_written || !facts.is_list))
        sqlbuf_trusted(sql, fitted);
    else
        sqlbuf_format(sql, "CASE WHEN smew_fit(to_json($q::VARCHAR$q)::VARCHAR, '$q$q', $d) = $q THEN $q END",
                      fitted, brackets, carrier, brackets, (int64_t)FIT_CONVERTS, buf_str(&text.text),
                      fitted);
    sqlbuf_free(&text);
    sqlbuf_free(&cast);
}
