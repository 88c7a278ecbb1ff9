/* times.c: the date functions that take a unit or a format. */
#include <strings.h>

#include "query/dialect/cursor.h"
#include "query/dialect/translator.h"

static expr argument(const call *c, size_t i) { return i < c->args.count ? c->args.items[i] : tr_null(); }

/* ---- MySQL's intervals ---- */

typedef struct {
    const char *name;
    int64_t months, micros;
} time_unit;

#define SECOND INT64_C(1000000)
#define DAY (86400 * SECOND)

/* A compound unit, such as DAY_MINUTE, spans a run of these. */
static const time_unit units[] = {{"YEAR", 12, 0},
                                  {"MONTH", 1, 0},
                                  {"DAY", 0, DAY},
                                  {"HOUR", 0, 3600 * SECOND},
                                  {"MINUTE", 0, 60 * SECOND},
                                  {"SECOND", 0, SECOND},
                                  {"MICROSECOND", 0, 1},
                                  {"QUARTER", 3, 0},
                                  {"WEEK", 0, 7 * DAY}};

static const time_unit *find_unit(translator *t, str name, const node *at) {
    if (name.len > strlen("SQL_TSI_") && !strncasecmp(name.ptr, "SQL_TSI_", strlen("SQL_TSI_")))
        name = str_skip(name, strlen("SQL_TSI_"));
    for (const time_unit *unit = units; unit < units + COUNT_OF(units); unit++)
        if (tr_is(name, unit->name)) return unit;
    tr_refuse(t, at);
    return units;
}

/* '1 12:30' as a count of its last unit. Parts that are left out are the first. */
static expr compound_amount(translator *t, expr amount, const time_unit *first, const time_unit *last,
                            const node *at) {
    str text = amount.literal;
    if (!text.ptr || last->micros == 1 || text.len > 24) return tr_refuse(t, at);
    int64_t total = 0;
    for (const time_unit *unit = last; unit >= first; unit--) {
        while (text.len && !ascii_is_digit(text.ptr[text.len - 1])) text.len--;
        size_t end = text.len;
        while (text.len && ascii_is_digit(text.ptr[text.len - 1])) text.len--;
        if (end - text.len > 9) return tr_refuse(t, at);
        total += helper_integer((str){text.ptr + text.len, end - text.len}) *
                 ((unit->months + unit->micros) / (last->months + last->micros));
    }
    return tr_integer(t, *amount.literal.ptr == '-' ? -total : total);
}

static expr shift(translator *t, expr value, expr amount, const time_unit *unit, bool goes_back) {
    int places = unit->micros == 1 ? 6
                 : unit->micros == SECOND && HAS_TYPE(amount, DECIMAL)
                     ? (tr_scale(amount) < 6 ? tr_scale(amount) : 6)
                     : 0;
    str count =
        places && unit->micros == SECOND
            ? SQL("CAST($q * $d AS BIGINT)", amount.sql, SECOND)
            : SQL("$q * $d", tr_convert(t, amount, TYPE(BIGINT), TO_WIDEN).sql, unit->months + unit->micros);
    str step = SQL("$q $q", goes_back ? STR("-") : STR("+"),
                   FILL(unit->months ? "to_months(CAST($1 AS INTEGER))" : "to_microseconds($1)", count));
    if (HAS_TYPE(value, TIME) && unit->months)
        return dialect_fail(t, NULL, "Not implemented Error: adding months to a TIME is not supported");
    if (HAS_TYPE(value, TIME))
        return tr_must_apply(
            t, NULL, STR("time of"),
            (expr[]){tr_typed(SQL("(epoch_us($q) $q $q)", value.sql, goes_back ? STR("-") : STR("+"), count),
                              TYPE(BIGINT))},
            1);
    bool keeps_dates = unit->months || unit->micros >= DAY;
    expr from = tr_temporal(t, value);
    dialect_type type = {
        DIALECT_TIMESTAMP,
        .scale = (int8_t)(from.type.scale < 0 || from.type.scale > places ? from.type.scale : places)};
    expr result = tr_typed(SQL("($q $q)", tr_convert(t, from, type, TO_WIDEN).sql, step), type);
    if (HAS_TYPE(from, DATE) && keeps_dates) return tr_convert(t, result, TYPE(DATE), TO_CAST);
    if (!keeps_dates || !HAS_TYPE(value, TEXT) || value.literal.ptr) return result;
    return tr_typed(FILL("left($1, CASE WHEN length(#datetime($2)) = 10 THEN 10 ELSE 26 END)",
                         tr_text_of(t, result), value.sql),
                    TYPE(TEXT));
}

expr tr_shift_time(translator *t, expr value, const node *interval, bool goes_back) {
    if (!IS(interval, INTERVAL))
        return shift(t, value, dialect_expression(t, interval), find_unit(t, STR("DAY"), interval),
                     goes_back);
    if (!interval->child->next) return tr_refuse(t, interval);
    str last = tr_text(interval->child->next);
    bool is_compound;
    const time_unit *unit = find_unit(t, str_take_until(&last, '_', &is_compound), interval), *first = unit;
    expr amount = dialect_expression(t, interval->child);
    if (is_compound) unit = find_unit(t, last, interval);
    if (is_compound && !t->status) amount = compound_amount(t, amount, first, unit, interval);
    return shift(t, value, amount, unit, goes_back);
}

static expr add_or_subtract(translator *t, call *c) {
    const node *first = c->arguments ? c->arguments->child : NULL;
    if (!first || !first->next || first->next->next) return tr_refuse(t, c->node);
    return tr_shift_time(t, dialect_expression(t, first), first->next, strstr(c->name.ptr, "sub"));
}

static expr by_unit(translator *t, call *c) {
    tr_read_arguments(t, c);
    if (c->args.count != 2) return tr_refuse(t, c->node);
    const time_unit *unit = find_unit(t, tr_text(c->arguments->child), c->node);
    if (tr_is(c->name, "timestampadd")) return shift(t, argument(c, 1), argument(c, 0), unit, false);
    expr args[] = {argument(c, 0), argument(c, 1), tr_integer(t, unit->months + unit->micros)};
    return tr_must_apply(t, c->node, unit->months ? STR("months between") : STR("microseconds between"), args,
                         3);
}

/* ---- Parts ---- */

static expr extract(translator *t, call *c) {
    const node *first = c->arguments ? c->arguments->child : NULL;
    if (!first) return tr_refuse(t, c->node);
    tr_read_arguments(t, c);
    str part = IS(first, CLAUSE) ? tr_text(first)
               : IS(first, NAME) ? dialect_name(t, first)
                                 : tr_constant(t, argument(c, 0), "epoch");
    if (!part.len || !c->args.count) return tr_refuse(t, c->node);
    if (t->is_mysql) return tr_must_apply(t, c->node, part, &c->args.items[c->args.count - 1], 1);
    if (ascii_lower(part.ptr[part.len - 1]) == 's' && part.len > 1) part.len--;
    expr value = tr_must_apply(t, c->node, SQL("extract $q", part), &c->args.items[c->args.count - 1], 1);
    expr whole = c->args.items[c->args.count - 1];
    if (tr_is_instant(whole) && tr_is_listed("epoch,julian,year,isoyear,decade,century,millennium", part))
        value.sql = FILL(
            "CASE WHEN isinf($1) THEN #fail('a part of ' || $1 || ' is not supported')::INTEGER ELSE $2 END",
            whole.sql, value.sql);
    return tr_is(c->name, "extract") ? value : tr_convert(t, value, TYPE(DOUBLE), TO_WIDEN);
}

/* ---- Formats ---- */

typedef struct {
    const char *mark;
    const char *plain;  /* DuckDB's mark for strftime, or NULL */
    const char *writes; /* or else a template */
    int padded_to;      /* a name's width in PostgreSQL */
} format_mark;

#define MYSQL_WEEK(mode, part)                                                                               \
    "right(left(#week(year($1)::VARCHAR, dayofyear($1)::VARCHAR, isodow($1)::VARCHAR, '" mode "'), " part

#define FRACTION(places)                                                                                     \
    { "FF" places, NULL, "left(strftime($1, '%f'), " places ")", 0 }
#define ERA "CASE WHEN year($1) > 0 THEN 'AD' WHEN year($1) <= 0 THEN 'BC' END"
#define DOTTED_HALF "(left(strftime($1, '%p'), 1) || '.M.')"

// clang-format off
static const format_mark mysql_marks[] = {
    {"%a", "%a", NULL, 0}, {"%b", "%b", NULL, 0}, {"%c", "%-m", NULL, 0}, {"%d", "%d", NULL, 0}, {"%e", "%-d", NULL, 0},
    {"%f", "%f", NULL, 0}, {"%H", "%H", NULL, 0}, {"%h", "%I", NULL, 0}, {"%I", "%I", NULL, 0}, {"%i", "%M", NULL, 0},
    {"%j", "%j", NULL, 0}, {"%k", "%-H", NULL, 0}, {"%l", "%-I", NULL, 0}, {"%M", "%B", NULL, 0}, {"%m", "%m", NULL, 0},
    {"%p", "%p", NULL, 0}, {"%r", "%I:%M:%S %p", NULL, 0}, {"%S", "%S", NULL, 0}, {"%s", "%S", NULL, 0},
    {"%T", "%H:%M:%S", NULL, 0}, {"%W", "%A", NULL, 0}, {"%w", "%w", NULL, 0}, {"%Y", "%Y", NULL, 0},
    {"%y", "%y", NULL, 0}, {"%%", "%%", NULL, 0}, {"%U", "%U", NULL, 0}, {"%v", "%V", NULL, 0}, {"%x", "%G", NULL, 0},
    {"%u", NULL, MYSQL_WEEK("1", "6), 2)"), 0}, {"%V", NULL, MYSQL_WEEK("2", "6), 2)"), 0},
    {"%X", NULL, MYSQL_WEEK("2", "4), 4)"), 0},
    {"%D", NULL, "(day($1) || CASE WHEN day($1) IN (1, 21, 31) THEN 'st' WHEN day($1) IN (2, 22) THEN 'nd'"
                 " WHEN day($1) IN (3, 23) THEN 'rd' ELSE 'th' END)", 0},
    {0},
};

/* A longer mark comes before one that it starts with. */
static const format_mark postgresql_marks[] = {
    {"HH24", "%H", NULL, 0}, {"HH12", "%I", NULL, 0}, {"HH", "%I", NULL, 0}, {"MI", "%M", NULL, 0},
    {"SSSS", NULL, "(hour($1) * 3600 + minute($1) * 60 + second($1))::VARCHAR", 0}, {"SS", "%S", NULL, 0},
    {"MS", "%g", NULL, 0}, {"US", "%f", NULL, 0}, {"AM", "%p", NULL, -1}, {"PM", "%p", NULL, -1},
    {"YYYY", "%Y", NULL, 0}, {"YYY", NULL, "right(strftime($1, '%Y'), 3)", 0}, {"YY", "%y", NULL, 0},
    {"IYYY", "%G", NULL, 0}, {"IW", "%V", NULL, 0}, {"ID", "%u", NULL, 0}, {"MONTH", "%B", NULL, 9}, {"MON", "%b", NULL, 3},
    {"MM", "%m", NULL, 0}, {"DAY", "%A", NULL, 9}, {"DY", "%a", NULL, 3}, {"DDD", "%j", NULL, 0}, {"DD", "%d", NULL, 0},
    {"D", NULL, "(dayofweek($1) + 1)::VARCHAR", 0}, {"Q", NULL, "quarter($1)::VARCHAR", 0},
    {"WW", NULL, "lpad(((dayofyear($1) + 6) // 7)::VARCHAR, 2, '0')", 0}, {"W", NULL, "((day($1) + 6) // 7)::VARCHAR", 0},
    {"OF", "%z", NULL, 0},
    {"TZH", NULL, "left(strftime($1, '%z'), 3)", 0}, {"TZM", NULL, "lpad(abs(timezone_minute($1))::VARCHAR, 2, '0')", 0},
    {"TZ", NULL, "CASE strftime($1, '%Z') WHEN '' THEN '' WHEN 'UTC' THEN 'UTC' ELSE #fail('TZ is not supported outside UTC: ' || $1) END", -1},
    FRACTION("1"), FRACTION("2"), FRACTION("3"), FRACTION("4"), FRACTION("5"), FRACTION("6"),
    {"BC", NULL, ERA, -1}, {"AD", NULL, ERA, -1}, {"A.M.", NULL, DOTTED_HALF, -1}, {"P.M.", NULL, DOTTED_HALF, -1},
    {"CC", NULL, "lpad(century($1)::VARCHAR, 2, '0')", 0}, {"J", NULL, "julian($1::DATE)::BIGINT::VARCHAR", 0},
    {"RM", NULL, "['I', 'II', 'III', 'IV', 'V', 'VI', 'VII', 'VIII', 'IX', 'X', 'XI', 'XII'][month($1)]", 4},
    {"Y,", NULL, NULL, 0}, {"Y", NULL, "right(strftime($1, '%Y'), 1)", 0}, {"IYY", NULL, NULL, 0}, {"IY", NULL, "right(strftime($1, '%G'), 2)", 0},
    {"FX", NULL, NULL, 0}, {"A.", NULL, NULL, 0}, {"B.", NULL, NULL, 0}, {"I", NULL, NULL, 0},
    {0},
};
// clang-format on

typedef struct {
    const format_mark *mark; /* NULL for plain text */
    str text;
    bool is_tight; /* after FM or TM */
    str ordinal;   /* a TH that follows */
} format_piece;

static format_piece take_piece(const translator *t, str *rest) {
    format_piece piece = {.is_tight =
                              !t->is_mysql && rest->len > 2 && tr_is_listed("FM,TM", (str){rest->ptr, 2})};
    *rest = str_skip(*rest, piece.is_tight ? 2 : 0);
    for (const format_mark *m = t->is_mysql ? mysql_marks : postgresql_marks; m->mark; m++) {
        piece.text = (str){rest->ptr, strlen(m->mark)};
        if (piece.text.len > rest->len ||
            !(t->is_mysql ? str_equal : str_equal_fold)(piece.text, str_of(m->mark)))
            continue;
        *rest = str_skip(*rest, piece.text.len);
        piece.mark = m;
        if (!t->is_mysql && !m->padded_to && rest->len > 1 && tr_is((str){rest->ptr, 2}, "TH"))
            piece.ordinal = cursor_take(rest, 2);
        return piece;
    }
    bool is_closed, is_marked = *rest->ptr == (t->is_mysql ? '%' : '"') && rest->len > 1;
    *rest = str_skip(*rest, is_marked);
    size_t len = 1;
    while (len < rest->len && (rest->ptr[len] & 0xC0) == 0x80) len++;
    piece.text = is_marked && !t->is_mysql ? str_take_until(rest, '"', &is_closed) : (str){rest->ptr, len};
    if (!is_marked || t->is_mysql) *rest = str_skip(*rest, len);
    return piece;
}

static void put_pattern(buf *pattern, format_piece piece) {
    if (piece.mark) return buf_append(pattern, str_of(piece.mark->plain ? piece.mark->plain : ""));
    for (size_t i = 0; i < piece.text.len; i++)
        buf_append(pattern, piece.text.ptr[i] == '%' ? STR("%%") : (str){piece.text.ptr + i, 1});
}

/* A name has its mark's case, and FM drops the padding. Empty where strftime's mark says it all. */
static str adjusted(translator *t, format_piece piece, str value) {
    const format_mark *m = piece.mark;
    if (!m || (!m->writes && !m->padded_to && !piece.is_tight && !piece.ordinal.len)) return STR("");
    str sql = m->writes ? FILL(m->writes, value) : SQL("strftime($q, $s)", value, str_of(m->plain));
    if (!m->padded_to && piece.is_tight) sql = SQL("CAST(CAST($q AS INTEGER) AS VARCHAR)", sql);
    if (piece.ordinal.len)
        sql = FILL("($1 || $2(CASE WHEN $1 LIKE '%1_' THEN 'th' ELSE coalesce(['st', 'nd', 'rd'][right($1, "
                   "1)::INTEGER], 'th') END))",
                   sql, *piece.ordinal.ptr == 'T' ? STR("upper") : STR("lower"));
    if (!m->padded_to) return sql;
    if (piece.text.ptr[0] >= 'a') sql = SQL("lower($q)", sql);
    if (piece.text.ptr[0] < 'a' && piece.text.ptr[1] < 'a') sql = SQL("upper($q)", sql);
    return piece.is_tight || m->padded_to < 0 ? sql : SQL("rpad($q, $d, ' ')", sql, (int64_t)m->padded_to);
}

/* The parts of a duration that a clock would get wrong. Empty for any other. */
static str duration_part(translator *t, const call *c, format_piece piece, expr duration) {
    if (!piece.mark || !duration.sql.ptr) return STR("");
    str mark = str_of(piece.mark->mark), sql = duration.sql;
    if (tr_is_listed("HH,HH12,MI,SS,MS,US,AM,PM", mark) || (t->is_mysql && strchr("hIilpSsf%", mark.ptr[1])))
        return STR("");
    if (t->is_mysql && strchr("HkT", mark.ptr[1]))
        return FILL(mark.ptr[1] == 'k'   ? "hour($1)::VARCHAR"
                    : mark.ptr[1] == 'H' ? "printf('%02d', hour($1))"
                                         : "printf('%02d:%02d:%02d', hour($1), minute($1), second($1))",
                    sql);
    str part = tr_is(mark, "HH24") ? STR("hour")
               : tr_is(mark, "DD") ? STR("day")
               : tr_is(mark, "MM") ? STR("month")
                                   : tr_refuse(t, c->node).sql;
    return FILL(piece.is_tight ? "$2($1)::VARCHAR" : "printf('%02d', $2($1))", sql, part);
}

static expr write_time(translator *t, const call *c, expr value, expr duration, str format) {
    if (!format.ptr)
        return dialect_fail(t, c->node,
                            "Not implemented Error: a format that is no constant is not supported");
    texts parts = {0};
    buf pattern = {0};
    for (bool is_last = false; !is_last;) {
        is_last = !format.len;
        format_piece piece = is_last ? (format_piece){0} : take_piece(t, &format);
        bool is_known = !piece.mark || piece.mark->plain || piece.mark->writes;
        if (!is_known)
            dialect_fail(t, c->node, "Not implemented Error: the format %s is not supported",
                         piece.mark->mark);
        str own = duration_part(t, c, piece, duration);
        if (is_known && !own.len) own = adjusted(t, piece, value.sql);
        if (!own.len && is_known) put_pattern(&pattern, piece);
        if ((own.len || is_last) && pattern.len)
            PUSH(parts, SQL("strftime($q, $s)", value.sql, buf_str(&pattern)));
        if (own.len) PUSH(parts, own);
        if (own.len) pattern.len = 0;
    }
    t->memory.failed |= pattern.failed;
    buf_free(&pattern);
    return tr_typed(parts.count ? SQL("($q)", tr_join(t, parts, " || ")) : STR("CAST(NULL AS VARCHAR)"),
                    TYPE(TEXT));
}

static expr format_time(translator *t, call *c) {
    tr_read_arguments(t, c);
    expr value = argument(c, 0);
    bool is_epoch = tr_is(c->name, "from_unixtime");
    if (is_epoch) value = tr_must_apply(t, c->node, c->name, c->args.items, c->args.count ? 1 : 0);
    if (is_epoch && HAS_TYPE(argument(c, 0), DECIMAL))
        value.type.scale = (int8_t)(tr_scale(argument(c, 0)) < 6 ? tr_scale(argument(c, 0)) : 6);
    if (is_epoch && c->args.count == 1) return value;
    if (c->args.count != 2 ||
        (!t->is_mysql && !dialect_is_between(value.type, DIALECT_DATE, DIALECT_INTERVAL)))
        return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
    str format = tr_constant(t, argument(c, 1), ""), sign = STR("");
    expr duration = {0};
    if (tr_is(c->name, "time_format")) {
        str micros = tr_must_apply(t, c->node, STR("microseconds of"), &value, 1).sql;
        duration = tr_typed(SQL("to_microseconds(abs($q))", micros), TYPE(INTERVAL));
        sign = SQL("if($q < 0, '-', '') || ", micros);
    } else if (HAS_TYPE(value, INTERVAL)) {
        duration = value;
        sign = FILL("if($1 < INTERVAL 0 DAY, #fail('to_char of a negative interval is not supported' || "
                    "left($1::VARCHAR, 0)), '') || ",
                    value.sql);
    }
    value = duration.sql.ptr ? tr_typed(SQL("(TIMESTAMP '2000-01-01' + $q)", duration.sql), TYPE(TIMESTAMP))
                             : tr_temporal(t, value);
    if (t->is_mysql || HAS_TYPE(value, DATE))
        value = tr_convert(t, value, t->is_mysql ? TYPE(TIMESTAMP) : TYPE(TIMESTAMPTZ), TO_WIDEN);
    str sql = write_time(t, c, value, duration, format).sql;
    if (!t->is_mysql && !duration.sql.ptr) /* DuckDB counts the years before 1 otherwise */
        sql =
            SQL("CASE WHEN NOT isfinite($q) THEN NULL WHEN $q < '0001-01-01' THEN $q ELSE $q END", value.sql,
                value.sql, FILL("#fail('to_char of a year BC is not supported: ' || $1)", value.sql), sql);
    return tr_typed(SQL("($q$q)", sign, sql), TYPE(TEXT));
}

static expr read_time(translator *t, call *c) {
    tr_read_arguments(t, c);
    if (c->args.count != 2) return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
    str format = tr_constant(t, argument(c, 1), t->is_mysql ? "%Y%m%d%H" : "YYYY");
    if (!format.ptr)
        return dialect_fail(t, c->node,
                            "Not implemented Error: a format that is no constant is not supported");
    bool has_time = false, has_day = false, has_fraction = false;
    for (str rest = format; t->is_mysql && rest.len;) {
        const format_mark *m = take_piece(t, &rest).mark;
        has_time |= m && strchr("HhIiklSsfrT", m->mark[1]);
        has_day |= m && strchr("deDjWaw", m->mark[1]);
        has_fraction |= m && m->mark[1] == 'f';
    }
    bool has_year = strcasestr(format.ptr, "%y") || strcasestr(format.ptr, "%x");
    if (t->is_mysql && (has_year != has_day || (!has_day && !has_time)))
        return tr_refuse(t, c->node); /* it would have zeros */
    dialect_type type =
        tr_is(c->name, "to_timestamp") ? (dialect_type){DIALECT_TIMESTAMPTZ, .scale = DIALECT_ANY_SCALE}
        : has_time ? (dialect_type){has_day ? DIALECT_TIMESTAMP : DIALECT_TIME, .scale = has_fraction ? 6 : 0}
                   : TYPE(DATE);
    str sql =
        FILL(t->is_mysql
                 ? "#mysql_read_moment($1, replace(replace($2, '%T', '%H:%i:%s'), '%r', '%h:%i:%s %p'), $3)"
                 : "#read_moment($1, $2, $3)",
             tr_text_of(t, argument(c, 0)), SQL("$s", format),
             type.kind == DIALECT_DATE   ? STR("'d'")
             : type.kind == DIALECT_TIME ? STR("'h'")
                                         : STR("'z'"));
    return tr_typed(tr_cast(t, sql, type), type);
}

/* ---- The clock ---- */

static expr now(translator *t, call *c) {
    tr_read_arguments(t, c);
    expr value = tr_must_apply(t, c->node, c->name, NULL, 0);
    int64_t places = argument(c, 0).literal.ptr ? helper_integer(argument(c, 0).literal)
                     : t->is_mysql              ? 0
                                                : 6;
    dialect_type type = value.type;
    type.scale = (int8_t)(places > 6 ? 6 : places);
    return tr_convert(t, value, type, TO_CAST);
}

/* It has the places of its argument. */
static expr unix_time(translator *t, call *c) {
    tr_read_arguments(t, c);
    expr value = c->args.count == 1 ? tr_temporal(t, argument(c, 0)) : tr_null();
    int places = value.type.scale >= 0 ? value.type.scale : 6;
    if (!places) return tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
    value = tr_must_apply(t, c->node, STR("exact unix_timestamp"), &value, 1);
    return tr_convert(t, value, tr_decimal(12 + places, places), TO_CAST);
}

/* Negative if it is not known. */
static int places_of_time(expr e) {
    if (!e.literal.ptr) return dialect_is_between(e.type, DIALECT_DATE, DIALECT_TIME) ? e.type.scale : -1;
    bool has_point;
    str_take_until(&e.literal, '.', &has_point);
    return has_point ? (int)cursor_digits(&e.literal, 6).len : 0;
}

/* It has the places of the argument that has more. */
static expr time_difference(translator *t, call *c) {
    tr_read_arguments(t, c);
    expr value = tr_must_apply(t, c->node, c->name, c->args.items, c->args.count);
    int first = places_of_time(argument(c, 0)), second = places_of_time(argument(c, 1));
    if (first >= 0 && second >= 0 && (first || second))
        value.sql = FILL("#clock(#round(#shift(#micros($1), '-6'), $2))", value.sql,
                         SQL("'$d'", (int64_t)(first > second ? first : second)));
    return value;
}

static expr make_interval(translator *t, call *c) {
    static const char *const names[] = {"years", "months", "weeks", "days", "hours", "mins", "secs"};
    expr parts[COUNT_OF(names)];
    tr_read_arguments(t, c);
    for (size_t i = 0; i < COUNT_OF(names); i++) parts[i] = tr_integer(t, 0);
    for (size_t i = 0; i < c->args.count && i < c->typed.count; i++) {
        size_t place = IS(c->typed.items[i], NAMED_ARGUMENT) ? 0 : i;
        while (IS(c->typed.items[i], NAMED_ARGUMENT) && place < COUNT_OF(names) &&
               !smew_sql_node_is(c->typed.items[i]->child, names[place]))
            place++;
        if (place >= COUNT_OF(names)) return tr_refuse(t, c->typed.items[i]);
        parts[place] = c->args.items[i];
    }
    return tr_must_apply(t, c->node, c->name, parts, COUNT_OF(parts));
}

static const struct {
    const char *in_mysql, *in_postgresql;
    expr (*translate)(translator *t, call *c);
} time_functions[] = {
    {"date_add,date_sub,adddate,subdate", "", add_or_subtract},
    {"timestampadd,timestampdiff", "", by_unit},
    {"extract", "extract,date_part", extract},
    {"date_format,time_format,from_unixtime", "to_char", format_time},
    {"str_to_date", "to_date,to_timestamp", read_time},
    {"now,current_timestamp,localtime,localtimestamp,sysdate,utc_timestamp,curtime,current_time,utc_time",
     "current_timestamp,localtimestamp,localtime", now},
    {"unix_timestamp", "", unix_time},
    {"timediff", "", time_difference},
    {"", "make_interval", make_interval},
};

bool tr_time_function(translator *t, call *c, expr *out) {
    for (size_t i = 0; c->name.len && i < COUNT_OF(time_functions); i++) {
        if (!tr_is_listed(t->is_mysql ? time_functions[i].in_mysql : time_functions[i].in_postgresql,
                          c->name))
            continue;
        *out = time_functions[i].translate(t, c);
        return true;
    }
    return false;
}
