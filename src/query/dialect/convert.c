/* convert.c: a value as another type, by the dialect's rules.
 *
 * A DECIMAL's `sql` is always one of DuckDB's numbers. Where that cannot hold all its digits, as for a
 * quotient, `exact` gives them as text, and further arithmetic uses that. */
#include "query/dialect/cursor.h"
#include "query/dialect/translator.h"

str tr_cast(translator *t, str sql, dialect_type type) {
    str name = dialect_type_sql(type, &t->memory);
    return name.len ? SQL("CAST($q AS $q)", sql, name) : sql;
}

static expr cast(translator *t, str sql, dialect_type type) { return tr_typed(tr_cast(t, sql, type), type); }

/* ---- Decimals ---- */

dialect_type tr_decimal(int precision, int scale) {
    if (scale > MOST_PRECISION) scale = MOST_PRECISION;
    if (precision < scale || precision < 1) precision = scale > 0 ? scale : 1;
    return (dialect_type){DIALECT_DECIMAL,
                          .precision = (uint8_t)(precision > MOST_PRECISION ? MOST_PRECISION : precision),
                          .scale = (int8_t)scale};
}

int tr_scale(expr e) {
    return e.type.kind != DIALECT_DECIMAL      ? 0
           : e.type.scale == DIALECT_ANY_SCALE ? PLAIN_SCALE
                                               : e.type.scale;
}

int tr_whole_digits(expr e) {
    static const int digits[] = {[DIALECT_BOOLEAN] = 1,
                                 [DIALECT_TINYINT] = 3,
                                 [DIALECT_SMALLINT] = 5,
                                 [DIALECT_INTEGER] = 10,
                                 [DIALECT_BIGINT] = 19};
    if (e.type.kind >= DIALECT_DECIMAL)
        return (e.type.precision ? e.type.precision : MOST_PRECISION) - tr_scale(e);
    return e.literal.ptr ? (int)e.literal.len
                         : digits[e.type.kind] + (e.type.is_unsigned && e.type.kind == DIALECT_BIGINT);
}

str tr_exact(translator *t, expr e) {
    if (e.exact.ptr) return e.exact;
    if (HAS_TYPE(e, TEXT)) return e.sql;
    if (e.places.ptr) return FILL("#round(CAST($1 AS VARCHAR), CAST($2 AS VARCHAR))", e.sql, e.places);
    if (HAS_TYPE(e, DECIMAL) && tr_whole_digits(e) < 1)
        return FILL("#digits(CAST($1 AS VARCHAR))", e.sql); /* DuckDB writes .5 */
    return SQL("CAST($q AS VARCHAR)", e.sql);
}

expr tr_from_exact(translator *t, str digits, int mysql_scale) {
    dialect_type held = tr_decimal(MOST_PRECISION, t->is_mysql ? mysql_scale : PLAIN_SCALE);
    return (expr){tr_cast(t, digits, held),
                  t->is_mysql ? held : tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE), .exact = digits};
}

bool tr_has_layer(const expr *values, size_t count, layer which) {
    for (size_t i = 0; i < count; i++)
        if (which == LAYER_VALUE || (which == LAYER_EXACT ? values[i].exact : values[i].places).ptr)
            return true;
    return false;
}

str tr_layer(translator *t, expr e, layer which) {
    if (which == LAYER_PLACES)
        return e.places.ptr ? e.places : e.is_null ? STR("NULL") : SQL("$d", (int64_t)tr_scale(e));
    return which == LAYER_EXACT ? tr_exact(t, e) : e.sql;
}

void tr_set_layer(expr *e, layer which, str sql) {
    *(which == LAYER_VALUE ? &e->sql : which == LAYER_EXACT ? &e->exact : &e->places) = sql;
    e->literal = (str){0};
    e->is_null = false;
}

/* ---- Values in columns ---- */

static bool is_padded(const translator *t, dialect_type type) {
    return !t->is_mysql && dialect_is(type, DIALECT_TEXT) && type.oid == DIALECT_OID_CHAR;
}

/* Where the type does not tell the places or the padding, the column holds them. */
str tr_stored(translator *t, expr e) {
    return tr_has_any_scale(e.type) || (is_padded(t, e.type) && !e.type.length) ? tr_exact(t, e) : e.sql;
}

expr tr_from_stored(translator *t, str sql, dialect_type type) {
    if (tr_has_any_scale(type))
        return (expr){tr_cast(t, sql, tr_decimal(MOST_PRECISION, PLAIN_SCALE)), type, .exact = sql};
    if (!is_padded(t, type)) return tr_typed(sql, type);
    if (!type.length) return (expr){SQL("rtrim($q, ' ')", sql), type, .exact = sql};
    return (expr){sql, type, .exact = SQL("rpad($q, $d, ' ')", sql, (int64_t)type.length)};
}

expr tr_from_duckdb(translator *t, str sql, dialect_type type) {
    dialect_type known = type;
    if (type.kind != DIALECT_OTHER && type.kind != DIALECT_TIMESTAMP && type.kind != DIALECT_TIMESTAMPTZ)
        known.name = NULL;
    if (t->is_mysql) known.oid = 0;
    if (!t->is_mysql && type.kind == DIALECT_TINYINT) known.kind = DIALECT_SMALLINT;
    if (!t->is_mysql && type.is_unsigned)
        known = type.kind == DIALECT_BIGINT ? tr_decimal(20, 0) : (dialect_type){.kind = type.kind + 1};
    known.dimensions = type.dimensions;
    if (known.kind != type.kind || known.name != type.name) sql = tr_cast(t, sql, known);
    if (type.kind == DIALECT_TEXT) known.name = type.name; /* an ENUM, which keeps its order */
    expr e = tr_from_stored(t, sql, known);
    if (!t->is_mysql && dialect_is(type, DIALECT_DECIMAL) && type.precision == MOST_PRECISION &&
        type.scale == PLAIN_SCALE)
        e.places = SQL("length(rtrim(right(CAST($q AS VARCHAR), $d), '0'))", sql, (int64_t)PLAIN_SCALE);
    return e;
}

/* ---- To text ---- */

static str mysql_time_text(translator *t, expr e) {
    bool is_time = HAS_TYPE(e, TIME);
    str all = is_time ? SQL("strftime(DATE '2000-01-01' + $q, '%H:%M:%S.%f')", e.sql)
                      : SQL("strftime($q, '%Y-%m-%d %H:%M:%S.%f')", e.sql);
    if (e.type.scale == DIALECT_ANY_SCALE) return SQL("replace($q, '.000000', '')", all);
    return SQL("left($q, $d)", all,
               (int64_t)(strlen(is_time ? "00:00:00" : "2000-01-01 00:00:00") +
                         (size_t)(e.type.scale ? e.type.scale + 1 : 0)));
}

static str with_era_last(translator *t, expr e) {
    return SQL("regexp_replace(CAST($q AS VARCHAR), ' \\(BC\\)(.*)', '\\1 BC')", e.sql);
}

/* SQL for a list of what `spell` makes of each element. */
static str each_element(translator *t, expr array, str (*spell)(translator *, expr), const char *template) {
    str name = tr_made_up(t, STR("e"));
    array.type.dimensions--;
    return SQL("list_transform($q, lambda $q: $q)", array.sql, name,
               FILL(template, spell(t, tr_from_stored(t, name, array.type))));
}

static str array_text(translator *t, expr e) {
    const char *element =
        e.type.dimensions > 1
            ? "$1"
            : "CASE WHEN $1 IS NULL THEN 'NULL' WHEN regexp_matches($1, '[\\s{},\"\\\\]') OR lower($1) IN "
              "('', 'null')"
              " THEN '\"' || regexp_replace($1, '[\"\\\\]', '\\\\\\0', 'g') || '\"' ELSE $1 END";
    return SQL("('{' || array_to_string($q, ',') || '}')", each_element(t, e, tr_shown, element));
}

str tr_text_of(translator *t, expr e) {
    if (dialect_is_vector(e.type)) return SQL("array_to_string($q, ' ')", e.sql);
    if (e.type.dimensions) return t->is_mysql ? SQL("CAST(to_json($q) AS VARCHAR)", e.sql) : array_text(t, e);
    switch (e.type.kind) {
    case DIALECT_UNTYPED: return tr_settle(t, e).sql;
    case DIALECT_TEXT: return e.sql;
    case DIALECT_BOOLEAN:
        return t->is_mysql ? SQL("CAST(CAST($q AS INTEGER) AS VARCHAR)", e.sql) : tr_exact(t, e);
    case DIALECT_DECIMAL:
        return tr_exact(t, t->is_mysql && !tr_has_any_scale(e.type) ? tr_typed(e.sql, e.type) : e);
    case DIALECT_FLOAT:
    case DIALECT_DOUBLE:
        if (e.type.scale > 0) return SQL("printf('%.$df', $q + 0)", (int64_t)e.type.scale, e.sql);
        return FILL("#real(CAST($1 AS VARCHAR), $2)", e.sql,
                    SQL("'$q$d'", t->is_mysql ? STR("m") : STR(""), (int64_t)(HAS_TYPE(e, FLOAT) ? 4 : 8)));
    case DIALECT_BLOB:
        return t->is_mysql ? SQL("decode($q)", e.sql) : SQL("('\\x' || lower(hex($q)))", e.sql);
    case DIALECT_DATE: return t->is_mysql ? SQL("CAST($q AS VARCHAR)", e.sql) : with_era_last(t, e);
    case DIALECT_TIMESTAMP:
    case DIALECT_TIMESTAMPTZ: return t->is_mysql ? mysql_time_text(t, e) : with_era_last(t, e);
    case DIALECT_TIME: return t->is_mysql ? mysql_time_text(t, e) : SQL("CAST($q AS VARCHAR)", e.sql);
    case DIALECT_INTERVAL:
        return FILL("#interval((year($1) * 12 + month($1))::VARCHAR, day($1)::VARCHAR, ((hour($1) * 60 + "
                    "minute($1)) * 60000000 + microsecond($1))::VARCHAR)",
                    e.sql);
    case DIALECT_JSON:
        return FILL(t->is_mysql || e.type.oid == DIALECT_OID_JSON ? "CAST($1 AS VARCHAR)"
                                                                  : "#jsonb(CAST($1 AS VARCHAR))",
                    e.sql);
    default: return e.record.ptr ? e.record : SQL("CAST($q AS VARCHAR)", e.sql);
    }
}

str tr_record(translator *t, exprs members) {
    texts parts = {0};
    for (size_t i = 0; i < members.count; i++)
        PUSH(parts, FILL("CASE WHEN regexp_matches($1, '[\\s(),\"\\\\]|^$') THEN '\"' || regexp_replace($1, "
                         "'[\"\\\\]', '\\0\\0', 'g') || '\"' ELSE coalesce($1, '') END",
                         tr_shown(t, tr_settle(t, members.items[i]))));
    return parts.count && !t->is_mysql ? SQL("('(' || $q || ')')", tr_join(t, parts, " || ',' || "))
                                       : (str){0};
}

str tr_shown(translator *t, expr e) {
    if (!t->is_mysql && HAS_TYPE(e, BOOLEAN)) return SQL("left(CAST($q AS VARCHAR), 1)", e.sql);
    return HAS_TYPE(e, TEXT) ? tr_exact(t, e) : tr_text_of(t, e);
}

static str json_or_null(translator *t, expr e) {
    if (e.type.dimensions)
        return SQL("('[' || array_to_string($q, ',') || ']')", each_element(t, e, tr_json_of, "$1"));
    if (HAS_TYPE(e, OTHER)) return e.exact.ptr ? e.exact : SQL("CAST(to_json($q) AS VARCHAR)", e.sql);
    if (HAS_TYPE(e, BOOLEAN)) return tr_exact(t, e);
    str text = tr_shown(t, e);
    if (tr_is_real(e)) return SQL("regexp_replace($q, '^(NaN|-?Infinity)', '\"\\1\"')", text);
    if (tr_is_number(e) || HAS_TYPE(e, JSON)) return text;
    if (!t->is_mysql && (HAS_TYPE(e, TIMESTAMP) || HAS_TYPE(e, TIMESTAMPTZ)))
        text = SQL("regexp_replace(regexp_replace($q, ' ', 'T'), '(:\\d\\d(?:\\.\\d+)?[-+]\\d\\d)( BC)?$', "
                   "'\\1:00\\2')",
                   text);
    return SQL("CAST(to_json($q) AS VARCHAR)", text);
}

str tr_json_of(translator *t, expr e) {
    return SQL("coalesce($q, 'null')", json_or_null(t, tr_settle(t, e)));
}

/* ---- MySQL's conversions that need no cast ---- */

expr tr_number(translator *t, expr e) {
    if (tr_is_number(e) || e.type.dimensions || HAS_TYPE(e, OTHER)) return e;
    if (!e.type.kind)
        return tr_convert(t, e, t->is_mysql && e.is_null ? TYPE(BIGINT) : TYPE(DOUBLE), TO_WIDEN);
    if (!t->is_mysql) return e;
    if (HAS_TYPE(e, BOOLEAN)) return cast(t, e.sql, TYPE(INTEGER));
    if (HAS_TYPE(e, TEXT) && e.type.name)
        return cast(t, SQL("(enum_code(CAST($q AS $q)) + 1::BIGINT)", e.sql, str_of(e.type.name)),
                    TYPE(BIGINT));
    if (HAS_TYPE(e, BLOB) && e.literal.ptr) return tr_number_literal(t, e.literal);
    if (HAS_TYPE(e, JSON))
        e = tr_typed(FILL("replace(#json_text($1::VARCHAR), 'true', '1')", e.sql), TYPE(TEXT));
    if (!dialect_is_between(e.type, DIALECT_DATE, DIALECT_TIME))
        return cast(t, FILL("#leading_number($1)", tr_text_of(t, e)), TYPE(DOUBLE));
    str digits = SQL("translate($q, '-: ', '')", tr_text_of(t, e));
    return e.type.scale > 0 ? cast(t, digits, tr_decimal(14 + e.type.scale, e.type.scale))
                            : cast(t, SQL("split_part($q, '.', 1)", digits), TYPE(BIGINT));
}

expr tr_bits(translator *t, expr e) {
    e = tr_number(t, e);
    if (e.type.is_unsigned) return cast(t, e.sql, (dialect_type){DIALECT_BIGINT, .is_unsigned = true});
    return cast(t, SQL("(CAST($q AS HUGEINT) & 18446744073709551615)", e.sql),
                (dialect_type){DIALECT_BIGINT, .is_unsigned = true});
}

expr tr_temporal(translator *t, expr e) {
    dialect_type unknown = {DIALECT_TIMESTAMP, .scale = DIALECT_ANY_SCALE};
    if (tr_is_instant(e)) return e;
    if (!e.type.kind) return tr_convert(t, e, unknown, TO_WIDEN);
    if (HAS_TYPE(e, TIME))
        return tr_typed(SQL("(current_date + $q)", e.sql),
                        (dialect_type){DIALECT_TIMESTAMP, .scale = e.type.scale});
    if (!e.literal.ptr) return cast(t, FILL("#datetime($1)", tr_text_of(t, e)), unknown);
    buf read = {0};
    helper_call reading = {&e.literal, 1, .out = &read};
    texts_datetime(&reading);
    str text = buf_keep(&read, &t->memory);
    if (reading.is_null) return tr_convert(t, tr_null(), TYPE(TIMESTAMP), TO_WIDEN);
    size_t whole = strlen("2000-01-01 00:00:00.");
    return cast(
        t, SQL("$s", text),
        text.len == strlen("2000-01-01")
            ? TYPE(DATE)
            : (dialect_type){DIALECT_TIMESTAMP, .scale = (int8_t)(text.len > whole ? text.len - whole : 0)});
}

str tr_truth(translator *t, expr e, const node *at) {
    if (HAS_TYPE(e, BOOLEAN) || HAS_TYPE(e, OTHER)) return e.sql;
    if (!e.type.kind) return tr_convert(t, e, TYPE(BOOLEAN), TO_WIDEN).sql;
    if (!t->is_mysql)
        return dialect_fail(t, at, "Binder Error: a condition must be a boolean, not %s",
                            tr_type_name(t, e.type).ptr)
            .sql;
    e = tr_number(t, e);
    return SQL("($q <> 0)", e.exact.ptr ? tr_cast(t, e.exact, TYPE(DOUBLE)) : e.sql);
}

/* ---- To each kind ---- */

static bool is_text(expr e) { return !e.type.kind || HAS_TYPE(e, TEXT); }

static expr to_text(translator *t, expr e, dialect_type to, conversion how) {
    expr text = tr_typed(e.type.kind ? tr_text_of(t, e) : e.sql, to);
    if (is_text(e) && !to.length) text.literal = e.literal;
    if (how == TO_CAST && !to.collation && !t->is_mysql) text.type.collation = e.type.collation;
    if (to.length && how == TO_CAST) text.sql = SQL("left($q, $d)", text.sql, (int64_t)to.length);
    if (to.length && how == TO_ASSIGN &&
        !(e.literal.ptr && e.literal.len <= to.length)) /* only spaces may be cut */
        text.sql = FILL("CASE WHEN length(rtrim($1, ' ')) > $2 THEN error('value too long for a column of $2 "
                        "characters') ELSE left($1, $2) END",
                        text.sql, SQL("$d", (int64_t)to.length));
    if (to.oid != DIALECT_OID_CHAR || (t->is_mysql && how != TO_ASSIGN)) return text;
    if (is_padded(t, e.type) && how == TO_WIDEN) return (expr){e.sql, to, .exact = e.exact};
    if (!to.length && !t->is_mysql)
        return tr_from_stored(t, is_padded(t, e.type) ? tr_exact(t, e) : text.sql, text.type);
    return tr_from_stored(t,
                          e.literal.len && e.literal.ptr[e.literal.len - 1] != ' ' && how != TO_CAST
                              ? text.sql
                              : SQL("rtrim($q, ' ')", text.sql),
                          text.type);
}

static expr to_integer(translator *t, expr e, dialect_type to, conversion how) {
    if (is_text(e) && !t->is_mysql) return cast(t, FILL("#integer($1)", e.sql), to);
    if (t->is_mysql && is_text(e) && how != TO_ASSIGN)
        e = tr_typed(FILL("CAST(#leading_integer($1) AS HUGEINT)", e.sql), tr_decimal(MOST_PRECISION, 0));
    if (t->is_mysql && !is_text(e)) e = tr_number(t, e);
    if (t->is_mysql && how == TO_CAST && to.is_unsigned) return tr_bits(t, e);
    if (t->is_mysql && how == TO_CAST && e.type.is_unsigned)
        return cast(
            t,
            SQL("((CAST($q AS HUGEINT) + 9223372036854775808) % 18446744073709551616 - 9223372036854775808)",
                e.sql),
            to);
    if (e.type.kind == to.kind && e.type.is_unsigned == to.is_unsigned)
        return (expr){e.sql, to, .literal = e.literal};
    return cast(t, HAS_TYPE(e, DECIMAL) && e.exact.ptr ? FILL("#round($1, '0')", e.exact) : e.sql, to);
}

/* PostgreSQL's plain numeric keeps the digits that a value has. */
static expr to_plain_numeric(translator *t, expr e) {
    if (HAS_TYPE(e, DECIMAL)) return e;
    if (is_text(e) && e.literal.ptr && !t->is_mysql) e = tr_number_literal(t, e.literal);
    if (HAS_TYPE(e, DECIMAL)) return e;
    if (dialect_is_integer(e.type)) return cast(t, e.sql, tr_decimal(tr_whole_digits(e), 0));
    if (tr_is_real(e) && !t->is_mysql)
        return tr_from_exact(
            t,
            FILL(HAS_TYPE(e, FLOAT) ? "#digits(printf('%.6g', $1))" : "#digits(printf('%.15g', $1))", e.sql),
            0);
    return tr_from_exact(t, FILL("#digits(CAST($1 AS VARCHAR))", e.sql), PLAIN_SCALE);
}

static expr to_decimal(translator *t, expr e, dialect_type to, conversion how) {
    if (t->is_mysql && is_text(e) && how != TO_ASSIGN)
        e = tr_typed(FILL("#leading_number($1)", e.sql), TYPE(TEXT));
    if (t->is_mysql && !is_text(e)) e = tr_number(t, e);
    if (HAS_TYPE(e, FLOAT) && t->is_mysql) e = cast(t, e.sql, TYPE(DOUBLE));
    if (!dialect_is_integer(e.type) || to.scale == DIALECT_ANY_SCALE) e = to_plain_numeric(t, e);
    if (to.scale == DIALECT_ANY_SCALE) return how == TO_WIDEN ? tr_from_stored(t, tr_exact(t, e), to) : e;
    if (how != TO_WIDEN)
        return cast(t, e.exact.ptr ? FILL("#round($1, $2)", e.exact, SQL("'$d'", (int64_t)to.scale)) : e.sql,
                    to);
    expr wider = HAS_TYPE(e, DECIMAL) && e.type.scale == to.scale
                     ? tr_typed(e.sql, to)
                     : cast(t, e.exact.ptr ? e.exact : e.sql, to);
    wider.exact = e.exact;
    if (!t->is_mysql && (e.places.ptr || tr_scale(e) != to.scale))
        wider.places = tr_layer(t, e, LAYER_PLACES);
    return wider;
}

static expr to_real(translator *t, expr e, dialect_type to, conversion how) {
    if (t->is_mysql && (how != TO_ASSIGN || !is_text(e))) e = tr_number(t, e);
    if (e.type.kind == to.kind) return tr_typed(e.sql, to);
    if (tr_is_number(e) && e.literal.ptr) return cast(t, SQL("$s", e.literal), to);
    /* DuckDB's cast of a long DECIMAL can be off in the last bit. */
    bool is_long = HAS_TYPE(e, DECIMAL) && (e.exact.ptr || e.type.scale > 12);
    return cast(t, is_long ? tr_exact(t, e) : e.sql, to);
}

static expr to_time_places(translator *t, expr e, dialect_type to) {
    static const int64_t units[] = {1000000, 100000, 10000, 1000, 100, 10};
    bool has_fewer = HAS_TYPE(e, DATE) || (e.type.scale >= 0 && e.type.scale <= to.scale && t->is_mysql);
    e = e.type.kind == to.kind ? tr_typed(e.sql, to) : cast(t, e.sql, to);
    if (has_fewer || to.scale < 0 || (size_t)to.scale >= COUNT_OF(units)) return e;
    str unit = SQL("$d", units[to.scale]);
    if (!t->is_mysql) e.sql = SQL("($q + to_microseconds($d))", e.sql, units[to.scale] / 2);
    return tr_typed(FILL("($1 - to_microseconds(microsecond($1) % $2))", e.sql, unit), to);
}

/* A literal is read at once, so that a definition that has it needs no helper. */
static str read_text(translator *t, expr e, const char *name, helper *read, str form) {
    if (!e.literal.ptr) return FILL(SQL("#$q($1, $s)", str_of(name), form).ptr, e.sql);
    buf text = {0};
    helper_call reading = {(str[]){e.literal, form}, 2, .out = &text};
    read(&reading);
    if (*reading.failure) dialect_fail(t, NULL, "Conversion Error: %s", reading.failure);
    return SQL("$s", buf_keep(&text, &t->memory));
}

expr tr_interval(translator *t, expr text, str last_field) {
    return cast(t, read_text(t, text, "read_interval", durations_interval, last_field), TYPE(INTERVAL));
}

static expr read_instant(translator *t, expr e, dialect_type to) {
    dialect_type any = {DIALECT_TIMESTAMPTZ, .scale = DIALECT_ANY_SCALE};
    if (e.literal.ptr && tr_is(e.literal, "now")) return tr_typed(STR("now()"), any);
    if (e.literal.ptr && tr_is_listed("yesterday,today,tomorrow", e.literal))
        return tr_typed(SQL("(date_trunc('day', now()) + to_days($d))",
                            (int64_t)tr_is(e.literal, "tomorrow") - tr_is(e.literal, "yesterday")),
                        any);
    bool has_nanos = to.name && strcmp(to.name, "TIMESTAMP_NS") == 0;
    str form = to.kind == DIALECT_DATE          ? STR("d")
               : to.kind == DIALECT_TIMESTAMPTZ ? STR("z")
               : has_nanos && e.literal.ptr     ? STR("n")
                                                : STR("s");
    str sql = read_text(t, e, "moment", calendar_cast, form);
    const char *point = *form.ptr == 'n' ? strchr(sql.ptr, '.') : NULL;
    if (!point || strspn(point + 1, "0123456789") < strlen("123456789")) return tr_typed(sql, TYPE(TEXT));
    return tr_typed(SQL("CAST($q AS TIMESTAMP_NS)", sql),
                    to); /* or it would equal none of the column's values */
}

static expr to_instant(translator *t, expr e, dialect_type to, conversion how) {
    if (!t->is_mysql && is_text(e)) e = read_instant(t, e, to);
    to.name = NULL;
    if (t->is_mysql && !tr_is_instant(e)) {
        expr read = tr_temporal(t, e);
        if (how == TO_ASSIGN && (read.is_null || !e.literal.ptr))
            read.sql = FILL("coalesce($1, CAST(#fail('Incorrect datetime value: ' || $2) AS TIMESTAMP))",
                            read.sql, tr_text_of(t, e));
        e = read;
    }
    if (to.kind == DIALECT_DATE) return HAS_TYPE(e, DATE) ? e : cast(t, e.sql, to);
    if (how == TO_WIDEN) return e.type.kind == to.kind ? tr_typed(e.sql, to) : cast(t, e.sql, to);
    return to_time_places(t, e, to);
}

static expr to_time(translator *t, expr e, dialect_type to, conversion how) {
    dialect_type any = {DIALECT_TIME, .scale = DIALECT_ANY_SCALE};
    if (t->is_mysql && (is_text(e) || tr_is_number(e))) {
        str clock = FILL("#clock(#shift(#micros($1), '-6'))", tr_text_of(t, e));
        if (how == TO_ASSIGN)
            clock = FILL("coalesce($1, #fail('Incorrect time value: ' || $2))", clock, tr_text_of(t, e));
        e = cast(t, t->is_stored && e.literal.ptr ? e.sql : clock, any);
    } else if (is_text(e)) {
        e = cast(t, read_text(t, e, "moment", calendar_cast, STR("h")), any);
    }
    if (HAS_TYPE(e, DATE) || HAS_TYPE(e, TIMESTAMPTZ))
        e = cast(t, e.sql, (dialect_type){DIALECT_TIMESTAMP, .scale = e.type.scale});
    if (HAS_TYPE(e, INTERVAL)) e = tr_typed(SQL("(TIME '00:00:00' + $q)", e.sql), to);
    return how == TO_WIDEN ? cast(t, e.sql, to) : to_time_places(t, e, to);
}

/* jsonb is kept as PostgreSQL prints it. */
static expr to_json(translator *t, expr e, dialect_type to) {
    bool was_json = HAS_TYPE(e, JSON);
    if (is_text(e)) e.sql = read_text(t, e, "json_checked", jsonb_checked, STR(""));
    if (!was_json)
        e = cast(t, is_text(e) || HAS_TYPE(e, OTHER) ? e.sql : json_or_null(t, e),
                 (dialect_type){DIALECT_JSON, .oid = DIALECT_OID_JSON});
    if (t->is_mysql || (e.type.oid == DIALECT_OID_JSON) == (to.oid == DIALECT_OID_JSON))
        return tr_typed(e.sql, to);
    return cast(t, FILL("#jsonb(CAST($1 AS VARCHAR))", e.sql), to);
}

static expr to_array(translator *t, expr e, dialect_type to) {
    if (is_text(e)) {
        size_t depth = 0; /* PostgreSQL's int[] holds any number of dimensions */
        for (size_t i = 0; i < e.literal.len && cursor_is_at(str_skip(e.literal, i), "{ "); i++)
            depth += e.literal.ptr[i] == '{';
        if (!t->is_mysql && depth > to.dimensions && depth <= MOST_DIMENSIONS) to.dimensions = (uint8_t)depth;
        dialect_type texts_type = {DIALECT_TEXT, .dimensions = to.dimensions};
        e = cast(t, t->is_mysql ? e.sql : FILL("CAST(#array($1) AS JSON)", e.sql), texts_type);
    } else if (e.type.dimensions) {
        to.dimensions = e.type.dimensions;
    }
    if (e.type.kind == to.kind && to.kind != DIALECT_DECIMAL && e.type.dimensions) return tr_typed(e.sql, to);
    if (t->is_mysql || t->is_stored || e.type.dimensions != 1 || e.type.kind == DIALECT_OTHER)
        return cast(t, e.sql, to);
    dialect_type from = e.type, element = to;
    from.dimensions = element.dimensions = 0;
    str name = tr_made_up(t, STR("e"));
    expr each = tr_convert(t, tr_from_stored(t, name, from), element, TO_CAST);
    return cast(t,
                SQL("list_transform($q, lambda $q: $q)", e.sql, name,
                    tr_has_any_scale(element) ? tr_exact(t, each) : each.sql),
                to);
}

static expr typed_null(translator *t, dialect_type to) {
    expr null = tr_from_stored(t, tr_cast(t, STR("NULL"), to), to);
    null.is_null = true;
    return null;
}

static expr settle_parameter(translator *t, unsigned number, dialect_type to) {
    dialect_type *type = &t->parameters[number - 1];
    if (!type->kind && to.kind != DIALECT_OTHER) {
        *type = (dialect_type){to.kind, to.dimensions, to.is_unsigned,
                               .oid = to.kind == DIALECT_TEXT ? 0 : to.oid};
        if (to.kind == DIALECT_DECIMAL || (to.kind >= DIALECT_TIMESTAMP && to.kind <= DIALECT_TIME))
            type->scale = DIALECT_ANY_SCALE;
    }
    if (!type->kind) *type = TYPE(TEXT);
    return tr_parameter(t, number);
}

/* Without a cast, PostgreSQL converts only within a family of types, or to text that is stored. */
static bool needs_cast(const translator *t, expr e, dialect_type to, conversion how) {
    expr other = tr_typed(e.sql, to);
    if (t->is_mysql || how == TO_CAST || !e.type.kind || e.type.kind == to.kind ||
        e.type.kind == DIALECT_OTHER || to.kind == DIALECT_OTHER)
        return false;
    if (to.kind == DIALECT_TEXT || to.dimensions || to.kind == DIALECT_JSON || to.kind == DIALECT_UUID ||
        to.kind == DIALECT_TIME)
        return false;
    return !(tr_is_number(e) && tr_is_number(other)) && !(tr_is_instant(e) && tr_is_instant(other));
}

expr tr_convert(translator *t, expr e, dialect_type to, conversion how) {
    if (!to.kind) return e;
    if (e.is_null) return typed_null(t, to);
    if (e.parameter) e = settle_parameter(t, e.parameter, to);
    if (needs_cast(t, e, to, how))
        return dialect_fail(t, NULL,
                            "Binder Error: a value of the type %s cannot be used as %s without a cast",
                            tr_type_name(t, e.type).ptr, tr_type_name(t, to).ptr);
    if (to.dimensions) return to_array(t, e, to);
    if (t->is_mysql && HAS_TYPE(e, TEXT) && e.type.name && tr_is_number(tr_typed(e.sql, to)))
        e = tr_number(t, e);
    if (!t->is_mysql && HAS_TYPE(e, JSON) && to.kind <= DIALECT_DOUBLE)
        e = to.kind == DIALECT_BOOLEAN ? tr_typed(tr_text_of(t, e), TYPE(TEXT))
                                       : tr_from_exact(t, FILL("#digits($1::VARCHAR)", e.sql), 0);
    if (e.type.dimensions && to.kind != DIALECT_TEXT && to.kind != DIALECT_JSON) return cast(t, e.sql, to);
    switch (to.kind) {
    case DIALECT_TEXT: return to_text(t, e, to, how);
    case DIALECT_TINYINT:
    case DIALECT_SMALLINT:
    case DIALECT_INTEGER:
    case DIALECT_BIGINT: return to_integer(t, e, to, how);
    case DIALECT_DECIMAL: return to_decimal(t, e, to, how);
    case DIALECT_FLOAT:
    case DIALECT_DOUBLE: return to_real(t, e, to, how);
    case DIALECT_DATE:
    case DIALECT_TIMESTAMP:
    case DIALECT_TIMESTAMPTZ: return to_instant(t, e, to, how);
    case DIALECT_TIME: return to_time(t, e, to, how);
    case DIALECT_JSON: return to_json(t, e, to);
    case DIALECT_BOOLEAN:
        if (t->is_mysql && !is_text(e)) return tr_typed(tr_truth(t, e, NULL), to);
        return HAS_TYPE(e, BOOLEAN) ? e : cast(t, is_text(e) ? FILL("#boolean($1)", e.sql) : e.sql, to);
    case DIALECT_BLOB:
        if (HAS_TYPE(e, BLOB)) return tr_typed(e.sql, to);
        return tr_typed(FILL(t->is_mysql ? "encode($1)" : "unhex(#bytea($1))", tr_text_of(t, e)), to);
    case DIALECT_INTERVAL:
        if (HAS_TYPE(e, TIME)) return tr_typed(SQL("to_microseconds(epoch_us($q))", e.sql), to);
        return HAS_TYPE(e, INTERVAL) ? e : is_text(e) ? tr_interval(t, e, STR("second")) : cast(t, e.sql, to);
    default: return how == TO_WIDEN && e.type.kind == to.kind ? e : cast(t, e.sql, to);
    }
}

expr dialect_convert(translator *t, expr value, dialect_type to) { return tr_convert(t, value, to, TO_CAST); }
expr tr_settle(translator *t, expr e) { return e.type.kind ? e : tr_convert(t, e, TYPE(TEXT), TO_WIDEN); }
