/* types.c: a fragment's columns, from the backends' text to the types that the merge computes with. A value
 * that DuckDB has no type for can still be passed to the client as it came, and can be
 * compared by the rank that a backend gives it. Anything more is refused. */
#include "shard/plan/types.h"
#include "query/merge/state.h"
#include "query/postgres/types.h"
#include "query/sharded/sharded.h"

enum {
    DECIMAL_DIGITS = 38,
    BIGINT_DIGITS = 20,
    ANY_SCALE_PLACES = 20,
    QUOTIENT_PLACES = 4,
    MYSQL_ANY_PLACES = 31
};

/* A column over all backends. */
typedef struct {
    dialect_type type;
    fetched_column seen;
    bool differs;      /* from one backend to another */
    bool has_integers; /* on some backend */
    bool is_mixed;     /* from both kinds of backend */
} merged_column;

static smew_status refuse(const plan_fragment_column *wanted, const char *why, smew_error *err) {
    bool is_named = wanted->is_stored;
    return err_set(err, SMEW_INVALID, -1,
                   "computing with %s%.*s%s is not supported in a query over several shards, since it %s",
                   is_named ? "the column \"" : "a value", is_named ? (int)wanted->name.len : 0,
                   wanted->name.ptr, is_named ? "\"" : "", why);
}

static bool is_exact_number(dialect_type type) {
    return dialect_is_between(type, DIALECT_TINYINT, DIALECT_DECIMAL);
}

static bool combine(const fetched_fragment *rows, size_t index, merged_column *out) {
    *out = (merged_column){.seen = rows->columns[index]};
    out->type = sharded_type_of(&out->seen.field, out->seen.dialect);
    for (size_t backend = 1; backend < rows->backend_count; backend++) {
        const fetched_column *other = &rows->columns[backend * rows->column_count + index];
        dialect_type type = sharded_type_of(&other->field, other->dialect);
        bool both_exact = is_exact_number(type) && is_exact_number(out->type);
        if (type.dimensions != out->type.dimensions || (type.kind != out->type.kind && !both_exact))
            return false;
        out->differs |= !dialect_same_type(type, out->type);
        out->has_integers |= dialect_is_integer(type) || dialect_is_integer(out->type);
        if (type.kind > out->type.kind) out->type = type;
        out->is_mixed |= other->dialect != out->seen.dialect;
        out->seen.has_odd_value |= other->has_odd_value;
        out->seen.has_old_offset |= other->has_old_offset;
        out->seen.has_offset_seconds |= other->has_offset_seconds;
        if (other->whole_digits > out->seen.whole_digits) out->seen.whole_digits = other->whole_digits;
        if (other->most_scale > out->seen.most_scale) out->seen.most_scale = other->most_scale;
        if (other->least_scale < out->seen.least_scale) out->seen.least_scale = other->least_scale;
    }
    return !out->is_mixed || out->type.kind != DIALECT_BLOB;
}

/* Gives a decimal the narrowest type that holds its values, which leaves the most room for what is computed
 * from them. False if there is none. */
static bool fit_decimal(merged_column *c, const plan_fragment_column *wanted, smew_sql_dialect dialect) {
    const fetched_column *seen = &c->seen;
    bool has_values = seen->least_scale != SIZE_MAX;
    size_t scale = has_values || c->type.scale < 0 ? seen->most_scale : (size_t)c->type.scale;
    size_t digits = scale + (c->has_integers ? BIGINT_DIGITS : 0) + (has_values ? seen->whole_digits : 1);
    if (dialect == SMEW_SQL_POSTGRESQL && has_values && seen->least_scale != scale) {
        c->type.scale = DIALECT_ANY_SCALE;
        /* A quotient is compared by its first 20 places, as one that the merge computes is. */
        return seen->whole_digits <= DECIMAL_DIGITS - ANY_SCALE_PLACES &&
               (scale <= ANY_SCALE_PLACES || !wanted->is_stored);
    }
    bool keeps_type = wanted->is_stored && (size_t)c->type.scale == scale && c->type.precision >= digits &&
                      c->type.precision &&
                      c->type.precision <= (wanted->is_operand ? BIGINT_DIGITS : DECIMAL_DIGITS) &&
                      !c->differs;
    if (!keeps_type) c->type.precision = (uint8_t)digits;
    c->type.scale = (int8_t)scale;
    return keeps_type || digits <= DECIMAL_DIGITS;
}

static bool lacks_type(const merged_column *c) {
    uint32_t type = c->seen.field.type;
    return c->seen.dialect == SMEW_SQL_POSTGRESQL ? !plan_knows_type(type)
                                                  : plan_is_opaque_in_mysql(type) || type == MYSQL_TYPE_JSON;
}

/* DuckDB can take documents and lists apart, but would compare them in its own way. */
static bool is_taken_apart(const merged_column *c, const plan_fragment_column *wanted) {
    if (wanted->use & PLAN_COMPARED) return false;
    if (dialect_is(c->type, DIALECT_JSON)) return wanted->is_operand;
    return wanted->use & PLAN_TRANSFORMED && c->type.dimensions && plan_knows_array(c->seen.field.type) &&
           !(wanted->collation && wanted->collation->has_named_collation);
}

/* Why DuckDB cannot compute with it, or NULL. */
static const char *find_obstacle(merged_column *c, const plan_fragment_column *wanted,
                                 smew_sql_dialect dialect) {
    const shard_field *field = &c->seen.field;
    if (c->seen.has_odd_value)
        return c->type.dimensions ? "holds an array of several dimensions, or one that does not start at 1"
                                  : "holds NaN, a zero date, a year BC or a time outside the day";
    if (field->is_json && wanted->use & PLAN_NESTED) {
        c->type = (dialect_type){.kind = DIALECT_JSON};
        if (wanted->use & PLAN_COMPARED) return "is both compared as text and nested as JSON";
    }
    if (is_taken_apart(c, wanted)) return NULL;
    if (lacks_type(c) || (field->own_type && wanted->use & PLAN_SORTED))
        return "has a type that only its backend can compute with";
    if ((c->seen.has_old_offset && !wanted->use && c->seen.dialect == dialect) ||
        (c->seen.has_offset_seconds && wanted->use & PLAN_TRANSFORMED))
        return "holds a time from before its zone was a whole number of minutes from UTC";
    if (field->is_zero_filled && wanted->use & PLAN_SPELT && field->type != MYSQL_TYPE_YEAR)
        return "is filled with zeros";
    if (c->type.kind == DIALECT_DECIMAL && !fit_decimal(c, wanted, dialect)) return "has too many digits";
    if (c->type.kind == DIALECT_TEXT && c->seen.least_scale != SIZE_MAX) {
        if (c->seen.least_scale != c->seen.most_scale) return "is padded to several lengths";
        c->type.length = (uint32_t)c->seen.most_scale;
    }
    if (c->type.kind == DIALECT_FLOAT && c->seen.dialect == SMEW_SQL_MYSQL && wanted->use)
        return "is a FLOAT that the backend rounds to six digits";
    return NULL;
}

/* The order of a type that DuckDB lacks, as a collation of its text. It has no name if there is none. */
static plan_collation order_of_type(const merged_column *c, const plan_fragment *fragment,
                                    const plan_collation *planned, arena *a) {
    const shard_field *field = &c->seen.field;
    plan_collation order = {.dialect = c->seen.dialect, .type = field->type, .backends = fragment->backends};
    if (c->is_mixed) return order;
    if (field->own_type) order.name = str_of(field->own_type);
    if (order.dialect == SMEW_SQL_MYSQL) return order;
    /* Each backend has its own oid for a user's type. */
    if (planned && (planned->type == field->type ||
                    (planned->type >= OID_FIRST_OF_USERS && field->type >= OID_FIRST_OF_USERS)))
        return planned->has_named_collation ? order : *planned;
    pg_type type = pg_type_with_oid(field->type);
    if (!type.base || type.base->oid == PG_BPCHAR) return order;
    buf name = {0};
    buf_printf(&name, "%s%s", type.base->sql_name, type.is_array ? "[]" : "");
    order.name = buf_keep(&name, a);
    return order;
}

/* What the merge can do with a column that it holds as it came. Where only some values are in the way, other
 * columns of the type are not held so, and it cannot meet them. */
static unsigned uses_of_text(const merged_column *c, const plan_fragment_column *wanted,
                             const plan_collation *order) {
    if (c->type.mysql_field == MYSQL_TYPE_BIT) return wanted->is_stored ? PLAN_COMPARED : 0;
    unsigned uses = order->name.len ? PLAN_COMPARED : 0;
    if (!order->name.len || !(lacks_type(c) || c->seen.field.own_type)) return uses;
    uses |= PLAN_PAIRED | PLAN_CHOSEN;
    if (order->is_enum || (dialect_is(c->type, DIALECT_TEXT) && order->type < OID_FIRST_OF_USERS))
        uses |= PLAN_NESTED;
    /* Text that is made of a ranked value would be compared by rank too. */
    return uses | (order->is_enum && !(wanted->use & PLAN_COMPARED) ? PLAN_SPELT : 0);
}

static smew_status number_collation(query_merge *merge, const plan_collation *collation, uint8_t *out,
                                    smew_error *err) {
    size_t number = 1;
    if (!collation) return *out = 0, SMEW_OK;
    while (number < merge->collator_count &&
           !(str_equal(merge->collators[number].about.name, collation->name) &&
             str_equal(merge->collators[number].about.locale, collation->locale)))
        number++;
    if (number == MERGE_MAX_COLLATIONS)
        return err_set(err, SMEW_LIMIT, -1, "a query over several shards can use %d collations at most",
                       MERGE_MAX_COLLATIONS - 1);
    if (number == merge->collator_count) collator_init(&merge->collators[merge->collator_count++], collation);
    *out = (uint8_t)number;
    return SMEW_OK;
}

/* The backend and DuckDB may know a zone's early years differently, and then show other times of day. */
static void put_checked_instant(sqlbuf *sql, int64_t index) {
    sqlbuf_format(
        sql,
        "CASE WHEN CAST(CAST(c$d AS TIMESTAMPTZ) AS TIMESTAMP) <> "
        "CAST(regexp_replace(c$d, '[+-][0-9:]+\\z', '') AS TIMESTAMP) THEN error('Not implemented Error: "
        "computing with the time ' || c$d || ' is not supported in a query over several shards, since "
        "smew has other rules than its backend for those years of the time zone') "
        "ELSE CAST(c$d AS TIMESTAMPTZ) END",
        index, index, index, index);
}

static void put_conversion(sqlbuf *sql, const merged_column *c, dialect_type type, int64_t index, arena *a) {
    if (type.dimensions)
        sqlbuf_format(sql, "CAST(CAST(CAST(smew_dialect('array', c$d) AS JSON) AS VARCHAR[]) AS $q)", index,
                      dialect_type_sql(type, a));
    else if (type.kind == DIALECT_TIMESTAMPTZ && c->seen.has_old_offset)
        put_checked_instant(sql, index);
    else if (type.kind == DIALECT_TEXT && type.oid == OID_BPCHAR)
        sqlbuf_format(sql, "rtrim(c$d, ' ')", index);
    else if (type.kind == DIALECT_INTERVAL)
        sqlbuf_format(sql, "CAST(replace(c$d, '+', '') AS INTERVAL)", index);
    else if (type.kind == DIALECT_BLOB && c->seen.dialect == SMEW_SQL_POSTGRESQL)
        sqlbuf_format(sql, "unhex(c$d[3:])", index);
    else if (type.kind == DIALECT_TEXT || type.kind == DIALECT_BLOB || type.kind == DIALECT_UNTYPED ||
             (type.kind == DIALECT_DECIMAL && type.scale == DIALECT_ANY_SCALE))
        sqlbuf_format(sql, "c$d", index);
    else
        sqlbuf_format(sql, "CAST(c$d AS $q)", index, dialect_type_sql(type, a));
}

smew_status merge_type_fragment(query_merge *merge, smew_sql_dialect dialect, plan_fragment *fragment,
                                size_t index, bool is_written, merge_table *out, smew_error *err) {
    size_t count = fragment->column_count;
    bool *is_binary = arena_alloc(&merge->memory, count, sizeof *is_binary);
    out->columns = arena_alloc(&merge->memory, count, sizeof *out->columns);
    out->shown = arena_alloc(&merge->memory, count, sizeof *out->shown);
    if (merge->memory.failed) return err_no_memory(err);
    merge->is_binary[index] = is_binary;
    sqlbuf sql = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < count && !rc; i++) {
        plan_fragment_column *wanted = &fragment->columns[i];
        merged_column c;
        if (!combine(&merge->rows.fragments[index], i, &c)) {
            rc = err_set(err, SMEW_INVALID, -1, "the shards give different types for \"%.*s\"",
                         STR_ARG(wanted->name));
            break;
        }
        dialect_type original = c.type;
        if (is_written && c.type.kind == DIALECT_FLOAT && c.seen.dialect == SMEW_SQL_MYSQL)
            wanted->use |= PLAN_COMPUTED;
        const char *obstacle = find_obstacle(&c, wanted, dialect);
        const plan_collation *collation = wanted->collation;
        plan_collation order =
            obstacle ? order_of_type(&c, fragment, collation, &merge->memory) : (plan_collation){0};
        if (obstacle && wanted->use & ~uses_of_text(&c, wanted, &order)) rc = refuse(wanted, obstacle, err);
        if (obstacle || (collation && collation->type)) collation = order.name.len ? &order : NULL;
        is_binary[i] = c.seen.dialect == SMEW_SQL_MYSQL &&
                       (c.type.kind == DIALECT_BLOB || plan_is_opaque_in_mysql(c.seen.field.type));
        dialect_type type =
            obstacle ? (dialect_type){.kind = is_binary[i] ? DIALECT_BLOB : DIALECT_TEXT} : c.type;
        bool is_zero_filled =
            c.seen.field.is_zero_filled && dialect_is_integer(type) && !(wanted->use & PLAN_CHOSEN);
        if (is_zero_filled) original.length = (uint32_t)c.seen.field.modifier;
        if ((obstacle || is_zero_filled) && !c.is_mixed && c.seen.dialect == dialect)
            out->shown[i] = original;
        if (is_written && c.seen.field.is_json && !wanted->use) out->shown[i].kind = DIALECT_JSON;
        type.mysql_field = 0;
        if (wanted->is_widened && c.seen.dialect == SMEW_SQL_MYSQL)
            type = (dialect_type){.kind = is_written && !(wanted->use & PLAN_SPELT) ? DIALECT_DOUBLE
                                                                                    : DIALECT_FLOAT};
        if (!rc && dialect_is(type, DIALECT_TEXT) &&
            (obstacle ? wanted->use & PLAN_COMPARED : wanted->is_operand))
            rc = number_collation(merge, collation, &type.collation, err);
        wanted->is_integer = dialect_is_integer(type);
        if (type.kind == DIALECT_DOUBLE && dialect == SMEW_SQL_MYSQL && c.seen.dialect == dialect &&
            c.seen.field.decimals + QUOTIENT_PLACES < MYSQL_ANY_PLACES)
            wanted->average_places = c.seen.field.decimals + QUOTIENT_PLACES;
        out->columns[i] = (dialect_column){.name = wanted->name, .type = type};
        sqlbuf_trusted(&sql, i ? STR(", ") : STR("SELECT "));
        put_conversion(&sql, &c, type, (int64_t)i, &merge->memory);
        sqlbuf_format(&sql, " AS $i", wanted->name);
    }
    sqlbuf_format(&sql, " FROM smew_fragment($d)", (int64_t)index);
    out->sql = buf_keep(&sql.text, &merge->memory);
    return !rc && merge->memory.failed ? err_no_memory(err) : rc;
}
