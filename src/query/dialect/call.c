/* call.c: a function's call. It is an aggregate, or has code of its own, or is a row of a table; or else it
 * is DuckDB's, and DuckDB is asked for its type.
 *
 * Beyond the letters of plugin.h, an argument may be: l a BIGINT, u MySQL's 64 bits, e a number's exact
 * digits, z a timestamp with zone, h a time, v an interval, m a date or any timestamp, c anything as the text
 * that shows it, q anything cast to text, & an array like the other argument, k anything as JSON, y an array
 * of text, w text as LIKE sees it, o text as it is ordered. A capital takes only that type, and A any array.
 * j and J arrive as text. A + before a letter widens those arguments to one type. A result may also be: u, z,
 * h, v, U (uuid), y, e (exact digits), J (jsonb), p and a digit (a DECIMAL of that scale), and a capital A to
 * C, for an element of that argument. An s or h is followed by its places, or by / for any, or has its
 * arguments'. */
#include "query/dialect/translator.h"

enum { MOST_ARGUMENTS = 200 };

/* ---- Rows of tables ---- */

static const struct {
    char letter;
    dialect_kind first, last; /* what PostgreSQL converts; a capital takes only from `strict` on */
    dialect_kind strict;
} letters[] = {
    {'t', DIALECT_TEXT, DIALECT_TEXT, DIALECT_TEXT},
    {'w', DIALECT_TEXT, DIALECT_TEXT, DIALECT_TEXT},
    {'o', DIALECT_TEXT, DIALECT_TEXT, DIALECT_TEXT},
    {'i', DIALECT_TINYINT, DIALECT_BIGINT, DIALECT_TINYINT},
    {'l', DIALECT_TINYINT, DIALECT_BIGINT, DIALECT_BIGINT},
    {'u', DIALECT_TINYINT, DIALECT_BIGINT, DIALECT_BIGINT},
    {'n', DIALECT_TINYINT, DIALECT_DOUBLE, DIALECT_TINYINT},
    {'e', DIALECT_TINYINT, DIALECT_DECIMAL, DIALECT_DECIMAL},
    {'f', DIALECT_TINYINT, DIALECT_DOUBLE, DIALECT_FLOAT},
    {'b', DIALECT_BOOLEAN, DIALECT_BOOLEAN, DIALECT_BOOLEAN},
    {'d', DIALECT_DATE, DIALECT_DATE, DIALECT_DATE},
    {'s', DIALECT_DATE, DIALECT_TIMESTAMP, DIALECT_TIMESTAMP},
    {'z', DIALECT_DATE, DIALECT_TIMESTAMPTZ, DIALECT_TIMESTAMPTZ},
    {'m', DIALECT_DATE, DIALECT_TIMESTAMPTZ, DIALECT_DATE},
    {'h', DIALECT_TIME, DIALECT_TIME, DIALECT_TIME},
    {'v', DIALECT_INTERVAL, DIALECT_INTERVAL, DIALECT_INTERVAL},
    {'j', DIALECT_JSON, DIALECT_JSON, DIALECT_JSON},
    {'x', DIALECT_BLOB, DIALECT_BLOB, DIALECT_BLOB},
};

static size_t find_letter(char letter) {
    size_t i = 0;
    while (i < COUNT_OF(letters) && letters[i].letter != ascii_lower(letter)) i++;
    return i;
}

static bool fits(const translator *t, char letter, expr e) {
    size_t i = find_letter(letter);
    if (letter == 'A') return e.type.dimensions;
    if (letter == 'y' || letter == '&') return !e.type.kind || e.type.dimensions;
    if (i == COUNT_OF(letters)) return true;
    if (letter != letters[i].letter) return dialect_is_between(e.type, letters[i].strict, letters[i].last);
    if (t->is_mysql) return letter == 'j' || (!e.type.dimensions && e.type.kind != DIALECT_OTHER);
    return !e.type.kind || dialect_is_between(e.type, letters[i].first, letters[i].last);
}

/* Fills in a letter for each argument, and says which are widened together. */
static bool read_letters(const translator *t, const char *spec, const expr *args, size_t count, char *out,
                         bool *widens) {
    for (size_t i = 0; i < count; i++) {
        if (!*spec) return false;
        bool repeats = *spec == '*' && i;
        widens[i] = repeats ? widens[i - 1] : *spec == '+';
        spec += *spec == '+';
        out[i] = repeats ? out[i - 1] : *spec++;
        if (!fits(t, out[i], args[i])) return false;
    }
    return !*spec || *spec == '*';
}

static dialect_type type_of_letter(char letter) {
    size_t i = find_letter(letter);
    dialect_type type = {.kind = i < COUNT_OF(letters) ? letters[i].last : DIALECT_OTHER};
    if (type.kind >= DIALECT_TIMESTAMP && type.kind <= DIALECT_TIME) type.scale = DIALECT_ANY_SCALE;
    return type;
}

static expr as_text(str sql) { return tr_typed(sql, TYPE(TEXT)); }

static expr convert_argument(translator *t, char letter, expr e, dialect_type texts_type) {
    switch (letter == 'A' ? 'a' : ascii_lower(letter)) {
    case 'a': return tr_settle(t, e);
    case 'q': return as_text(tr_text_of(t, e));
    case 'c': return as_text(tr_shown(t, tr_settle(t, e)));
    case 'k': return as_text(tr_json_of(t, e));
    case 'w':
        return as_text(t->options->like_key ? tr_like_key(t, tr_settle(t, e), texts_type) : tr_text_of(t, e));
    case 'o': return as_text(tr_key(t, tr_convert(t, e, texts_type, TO_WIDEN), true));
    case 'y': return tr_convert(t, e, (dialect_type){DIALECT_TEXT, .dimensions = 1}, TO_CAST);
    case 'n': return tr_number(t, e);
    case 'u': return tr_bits(t, e);
    case 'm':
        return t->is_mysql   ? tr_temporal(t, e)
               : e.type.kind ? e
                             : tr_convert(t, e, type_of_letter('z'), TO_WIDEN);
    case 'e':
        return tr_typed(tr_exact(t, tr_convert(t, e, tr_decimal(MOST_PRECISION, DIALECT_ANY_SCALE), TO_CAST)),
                        e.type);
    case 'i':
        if (dialect_is_integer(e.type) && !e.type.is_unsigned) return e;
        return tr_convert(t, e, t->is_mysql ? TYPE(BIGINT) : TYPE(INTEGER), TO_WIDEN);
    case 'j':
        if (!HAS_TYPE(e, JSON))
            e = tr_convert(t, e, (dialect_type){DIALECT_JSON, .oid = DIALECT_OID_JSONB}, TO_CAST);
        return tr_typed(SQL("CAST($q AS VARCHAR)", e.sql), e.type);
    case 's':
        if (t->is_mysql) e = tr_temporal(t, e);
        return tr_convert(t, e, (dialect_type){DIALECT_TIMESTAMP, .scale = e.type.scale}, TO_WIDEN);
    default:
        return e.type.kind == type_of_letter(letter).kind && !e.type.is_unsigned
                   ? e
                   : tr_convert(t, e, type_of_letter(letter), TO_WIDEN);
    }
}

/* An array counts as its elements. */
static void widen_together(translator *t, expr *args, const bool *widens, size_t count) {
    exprs samples = {0};
    for (size_t i = 0; i < count; i++) {
        expr sample = tr_typed(STR("NULL"), args[i].type);
        sample.type.dimensions = 0;
        if (widens[i] && sample.type.kind) PUSH(samples, sample);
    }
    dialect_type type = samples.count ? tr_unify(t, samples.items, samples.count) : TYPE(TEXT);
    for (size_t i = 0; i < count; i++) {
        type.dimensions = args[i].type.dimensions;
        if (widens[i]) args[i] = tr_convert(t, args[i], type, TO_WIDEN);
        if (widens[i]) args[i].sql = tr_stored(t, args[i]);
    }
}

static expr type_result(translator *t, const char *result, str sql, const expr *args, size_t count) {
    dialect_type type = type_of_letter(*result);
    size_t place = (size_t)(*result - (ascii_is_digit(*result) ? '1' : 'A'));
    if (args && place < count && place < (ascii_is_digit(*result) ? 9 : 3)) {
        type = args[place].type;
        if (!ascii_is_digit(*result) && type.dimensions) type.dimensions--;
        if (dialect_is(type, DIALECT_JSON) || dialect_is_integer(type))
            sql = str_starts_with(sql, STR("unnest(")) ? sql : tr_cast(t, sql, type);
        return tr_from_stored(t, sql, type);
    }
    switch (*result) {
    case 'e': return tr_from_exact(t, sql, 0);
    case 'i': type = TYPE(INTEGER); break;
    case 'u': type.is_unsigned = true; break;
    case 'U': type = TYPE(UUID); break;
    case 'y': type = (dialect_type){DIALECT_TEXT, .dimensions = 1}; break;
    case 'j': type.oid = DIALECT_OID_JSON; break;
    case 'J':
        type.oid = DIALECT_OID_JSONB;
        if (!str_starts_with(sql, STR("unnest("))) sql = FILL("#jsonb($1)", sql);
        break;
    case 'p': type = tr_decimal(MOST_PRECISION, result[1] - '0'); break;
    case 's':
    case 'h':
        type.scale = (int8_t)(result[1] ? result[1] - '0' : t->is_mysql ? 0 : DIALECT_ANY_SCALE);
        for (size_t i = 0; i < count && !result[1] && type.scale >= 0; i++)
            if (dialect_is_between(args[i].type, DIALECT_TIMESTAMP, DIALECT_TIME) &&
                (args[i].type.scale < 0 || args[i].type.scale > type.scale))
                type.scale = args[i].type.scale;
        break;
    default: break;
    }
    bool is_sure = strchr("tbvxyzU", *result) || str_starts_with(sql, STR("unnest("));
    return tr_typed(is_sure ? sql : tr_cast(t, sql, type), type);
}

static expr apply_row(translator *t, const dialect_function *row, const char *found, const bool *widens,
                      const expr *given, size_t count) {
    exprs args = {0};
    dialect_type texts_type = TYPE(TEXT);
    for (size_t i = 0; i < count; i++)
        if (given[i].type.collation) texts_type.collation = given[i].type.collation;
    for (size_t i = 0; i < count; i++) {
        if (found[i] == '&')
            PUSH(args, given[i].type.kind ? given[i] : tr_convert(t, given[i], given[!i].type, TO_CAST));
        else
            PUSH(args, widens[i] ? given[i] : convert_argument(t, found[i], given[i], texts_type));
    }
    /* A test of two arrays looks at their elements, whatever their shapes. */
    for (size_t i = 0; *row->result == 'b' && strchr(row->arguments, '&') && i < args.count; i++)
        args.items[i] = tr_flattened(t, args.items[i]);
    if (strchr(row->arguments, '+')) widen_together(t, args.items, widens, args.count);
    if (*row->result == '?') return tr_ask_type(t, row->sql, args.items, args.count, NULL);
    texts sql = {0};
    for (size_t i = 0; i < args.count; i++) PUSH(sql, args.items[i].sql);
    expr result =
        type_result(t, row->result, tr_fill(t, row->sql, sql.items, sql.count), args.items, args.count);
    if (result.type.kind == DIALECT_TEXT) result.type.collation = texts_type.collation;
    return result;
}

/* The plugins' tables in turn, and then the dialect's. NULL after that. */
static const dialect_function *table_at(const translator *t, size_t index) {
    static const dialect_function none = {0};
    const dialect_plugin **plugins = t->session->plugins;
    if (index && !plugins[index - 1]) return NULL;
    if (!plugins[index]) return t->is_mysql ? tr_mysql_functions : tr_postgresql_functions;
    return plugins[index]->functions ? plugins[index]->functions : &none;
}

bool tr_apply(translator *t, str name, const expr *args, size_t count, expr *out) {
    char found[MOST_ARGUMENTS];
    bool widens[MOST_ARGUMENTS];
    const dialect_function *row;
    for (size_t table = 0; count <= MOST_ARGUMENTS && (row = table_at(t, table)); table++) {
        for (; row->name; row++) {
            if (!tr_is_listed(row->name, name) ||
                !read_letters(t, row->arguments, args, count, found, widens))
                continue;
            *out = apply_row(t, row, found, widens, args, count);
            return true;
        }
    }
    return false;
}

bool tr_is_known_function(translator *t, str name) {
    const dialect_function *row;
    for (size_t table = 0; (row = table_at(t, table)); table++)
        for (; row->name; row++)
            if (tr_is_listed(row->name, name)) return true;
    return false;
}

expr tr_must_apply(translator *t, const node *at, str name, const expr *args, size_t count) {
    expr result;
    if (tr_apply(t, name, args, count, &result)) return result;
    texts types = {0};
    for (size_t i = 0; i < count; i++) PUSH(types, tr_type_name(t, args[i].type));
    return dialect_fail(t, at, "Binder Error: No function matches %.*s(%s)", STR_ARG(name),
                        tr_join(t, types, ", ").ptr);
}

/* ---- DuckDB's own ---- */

/* Any column, parameter or subquery shows in the text. */
static bool is_constant(expr e) {
    return e.literal.ptr || e.is_null ||
           (!memchr(e.sql.ptr, '"', e.sql.len) && !memchr(e.sql.ptr, '$', e.sql.len) &&
            !memmem(e.sql.ptr, e.sql.len, "(*)", 3) && !memmem(e.sql.ptr, e.sql.len, " OVER ", 6));
}

static dialect_type type_in_duckdb(expr e) {
    return tr_has_any_scale(e.type) ? tr_decimal(MOST_PRECISION, PLAIN_SCALE) : e.type;
}

expr tr_ask_type(translator *t, const char *template, const expr *args, size_t count, const node *at) {
    texts real = {0}, trial = {0}, columns = {0};
    bool can_ask = true;
    PUSH(columns, STR("1"));
    for (size_t i = 0; i < count; i++) {
        expr e = args[i].parameter ? tr_settle(t, args[i]) : args[i];
        str type = dialect_type_sql(type_in_duckdb(e), &t->memory);
        PUSH(real, e.sql);
        PUSH(trial, is_constant(e) ? e.sql : SQL("a$d", (int64_t)i));
        if (!is_constant(e)) PUSH(columns, SQL("CAST(NULL AS $q) AS a$d", type, (int64_t)i));
        can_ask &= is_constant(e) || type.len;
    }
    str sql = tr_fill(t, template, real.items, real.count);
    const dialect_source *found =
        can_ask ? tr_describe(t,
                              SQL("SELECT $q FROM (SELECT $q)",
                                  tr_fill(t, template, trial.items, trial.count), tr_join(t, columns, ", ")),
                              at)
                : NULL;
    if (!found || found->count != 1) return tr_typed(sql, TYPE(OTHER));
    if (found->columns->type.kind) return tr_from_duckdb(t, sql, found->columns->type);
    /* It may be error(), and DuckDB drops a call whose argument has the type NULL. */
    return tr_typed(SQL("CAST($q AS VARCHAR)", sql), TYPE(UNTYPED));
}

/* A name in a template must hold no $ or #. */
static str plain_name(translator *t, str name, const node *at) {
    if (memchr(name.ptr, '$', name.len) || memchr(name.ptr, '#', name.len)) tr_refuse(t, at);
    bool is_bare = name.len && !ascii_is_digit(*name.ptr) &&
                   strspn(name.ptr, "abcdefghijklmnopqrstuvwxyz_0123456789") == name.len;
    return is_bare ? name : tr_quoted(t, name);
}

static str duckdb_name(translator *t, const call *c) {
    texts names = tr_path(t, c->node->child);
    bool is_qualified = names.count > 1 && !tr_is(names.items[0], "pg_catalog");
    return is_qualified ? SQL("$q.$q", plain_name(t, names.items[names.count - 2], c->node),
                              plain_name(t, c->name, c->node))
                        : plain_name(t, c->name, c->node);
}

static str name_of_argument(translator *t, const node *typed) {
    return IS(typed, NAMED_ARGUMENT) ? SQL("$q := ", plain_name(t, dialect_name(t, typed->child), typed))
                                     : STR("");
}

/* `before` and `inside` go round the arguments, and `after` follows the call. Only `before` is in the trial.
 */
expr tr_duckdb_call(translator *t, const call *c, str before, str inside, str after) {
    texts marks = {0};
    bool has_names = false;
    for (size_t i = 0; i < c->typed.count; i++) {
        has_names |= IS(c->typed.items[i], NAMED_ARGUMENT);
        PUSH(marks, SQL("$q$$d", name_of_argument(t, c->typed.items[i]), (int64_t)i + 1));
    }
    if (has_names && marks.count > 9) return tr_refuse(t, c->node);
    str start = SQL("$q($q$q", duckdb_name(t, c), before, has_names ? tr_join(t, marks, ", ") : STR("$*"));
    expr result = tr_ask_type(t, SQL("$q)$q", start, CHILD(c->node, OVER) ? STR(" OVER ()") : STR("")).ptr,
                              c->args.items, c->args.count, c->node);
    if (!inside.len && !after.len) return result;
    texts real = {0};
    for (size_t i = 0; i < c->args.count; i++)
        PUSH(real, c->args.items[i].parameter ? tr_settle(t, c->args.items[i]).sql : c->args.items[i].sql);
    return tr_typed(
        tr_cast(t, SQL("$q$q)$q", tr_fill(t, start.ptr, real.items, real.count), inside, after), result.type),
        result.type);
}

static call begin_call(translator *t, const node *function) {
    return (call){function, CHILD(function, ARGUMENTS), .name = tr_function_name(t, function)};
}

/* The arguments of raw_ingest and its like stay literals, for the session to read. */
str tr_duckdb_table_call(translator *t, const node *function, str *probe) {
    call c = begin_call(t, function);
    tr_read_arguments(t, &c);
    texts real = {0}, trial = {0};
    for (size_t i = 0; i < c.args.count && i < c.typed.count; i++) {
        expr e = c.args.items[i].parameter ? tr_settle(t, c.args.items[i]) : c.args.items[i];
        str name = name_of_argument(t, c.typed.items[i]);
        PUSH(real, SQL("$q$q", name, e.sql));
        PUSH(trial, SQL("$q$q", name, is_constant(e) ? e.sql : tr_cast(t, STR("NULL"), e.type)));
    }
    *probe = SQL("$q($q)", duckdb_name(t, &c), tr_join(t, trial, ", "));
    return SQL("$q($q)", duckdb_name(t, &c), tr_join(t, real, ", "));
}

/* ---- Any call ---- */

str tr_function_name(translator *t, const node *function) {
    const node *name = function->child->child;
    while (name->next) name = name->next;
    return tokens_lower(&t->memory, dialect_name(t, name));
}

/* A keyword before an argument, as in SUBSTRING(s FROM 2), counts as a comma. */
void tr_read_arguments(translator *t, call *c) {
    EACH_CHILD (given, c->arguments) {
        const node *typed = IS(given, CLAUSE) ? given->child : given;
        if (!typed || IS(typed, DISTINCT) || IS(typed, ORDER_BY) || IS(typed, NAME) ||
            (IS(given, CLAUSE) && tr_is_listed("SEPARATOR,LIMIT", tr_text(given))))
            continue;
        if (smew_sql_node_is(given, "VARIADIC")) tr_refuse(t, given);
        PUSH(c->typed, typed);
        PUSH(c->args, dialect_expression(t, IS(typed, NAMED_ARGUMENT) ? typed->child->next : typed));
    }
}

static bool has_named_argument(const call *c) { return CHILD(c->arguments, NAMED_ARGUMENT); }

expr tr_call(translator *t, const node *function) {
    call c = begin_call(t, function);
    expr result;
    if (tr_aggregate(t, &c, &result) || tr_time_function(t, &c, &result) || tr_special(t, &c, &result))
        return result;
    if (!c.args.count) tr_read_arguments(t, &c);
    bool is_vector = c.args.count && dialect_is_vector(c.args.items[0].type);
    if (is_vector) c.args.items[0].type.oid = 0;
    if (!has_named_argument(&c) && tr_apply(t, c.name, c.args.items, c.args.count, &result)) {
        if (is_vector && tr_is(c.name, "array_position")) result.sql = SQL("($q - 1)", result.sql);
        return result;
    }
    if (tr_is_known_function(t, c.name) && !tr_is_listed("generate_series,length", c.name) &&
        !(t->is_mysql && c.args.count && (c.args.items->type.dimensions || HAS_TYPE(*c.args.items, OTHER))))
        return tr_must_apply(t, function, c.name, c.args.items, has_named_argument(&c) ? 0 : c.args.count);
    return tr_duckdb_call(t, &c, STR(""), STR(""), STR(""));
}
