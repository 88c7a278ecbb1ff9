/* dotted.c: only DuckDB knows what a name can mean where it stands, so its binder decides. While a statement
 * does not prepare, the name that the error is about is tried in quotes. The store opens DuckDB so that a
 * failed prepare leaves the transaction whole. Invariant: a name is quoted only if it fails as typed, so
 * nothing that was valid changes its meaning. */
#include "query/adapt/dotted.h"

#include <stdlib.h>

#include "base/suggest.h"
#include "query/adapt/dotted_names.h"
#include "query/guard/guard.h"

enum {
    MOST_PROBES = 2000,
    MOST_QUALIFIERS = 3, /* catalog, schema and table */
    MOST_TRIES = 2       /* for one name: to get past the parser, and past the binder */
};

typedef struct {
    const char *message; /* without its excerpt; NULL if the statement prepared */
    dotted_name *at;     /* the name in the excerpt, if any */
} outcome;

typedef struct {
    query_statement *statement;
    dotted_names d;
    unsigned probes;
    outcome now;
    struct {
        const dotted_name *name;
        str column, meant;
    } misspelt;
    const dotted_name *ambiguous;
} resolver;

static bool starts(const char *message, const char *prefix) {
    return message && str_starts_with(str_of(message), str_of(prefix));
}

static bool is_curable(const char *message) {
    return starts(message, "Parser Error") ||
           (starts(message, "Binder Error") && !starts(message, "Binder Error: Catalog"));
}

bool dotted_may_cure(const smew_error *err) { return err->code == SMEW_INVALID && is_curable(err->message); }

static outcome read_error(resolver *r, const char *message) {
    static const char mark[] = "\n\nLINE ";
    if (!message) message = "";
    const char *excerpt = strstr(message, mark);
    str kept = arena_copy(&r->d.memory, excerpt ? str_between(message, excerpt) : str_of(message));
    outcome found = {kept.ptr ? kept.ptr : "", NULL};
    const char *line = excerpt ? strchr(excerpt, ':') : NULL;
    size_t number = line && starts(line, ": /*") ? strtoul(line + strlen(": /*"), NULL, 10) : SIZE_MAX;
    if (number < dotted_names_count(&r->d)) found.at = dotted_names_at(&r->d, number);
    return found;
}

static bool must_stop(const resolver *r) {
    return r->probes >= MOST_PROBES || r->statement->run->cancelled || r->d.memory.failed;
}

static outcome probe(resolver *r) {
    if (must_stop(r)) return (outcome){"", NULL};
    r->probes++;
    sqlbuf sql = {0};
    duckdb_prepared_statement prepared = NULL;
    outcome found = {0};
    dotted_names_write_trial(&r->d, &sql);
    smew_error refusal;
    if (guard_check_variant(r->statement, str_of(buf_cstr(&sql.text)), &refusal))
        found = read_error(r, refusal.message);
    else if (duckdb_prepare(r->statement->con, buf_cstr(&sql.text), &prepared))
        found = read_error(r, duckdb_prepare_error(prepared));
    duckdb_destroy_prepare(&prepared);
    r->d.memory.failed |= sql.text.failed;
    sqlbuf_free(&sql);
    return found;
}

/* Whether the message's first line has this name as a whole. */
static bool mentions(const char *message, str name) {
    const char *end = strchrnul(message, '\n');
    for (const char *p = message; name.len && (p = strcasestr(p, name.ptr)) && p < end; p++)
        if (p > message && strchr(" \"'.", p[-1]) && strchr(" \"'.\n", p[name.len])) return true;
    return false;
}

static bool says_missing(resolver *r, outcome o, const dotted_name *name) {
    static const char *const phrases[] = {"not found", "does not have", "does not exist", "no matching",
                                          "Could not ORDER BY"};
    for (size_t i = 0; o.message && i < COUNT_OF(phrases); i++)
        if (strstr(o.message, phrases[i])) return mentions(o.message, dotted_names_column(&r->d, name));
    return false;
}

static bool has_untried_twin(const resolver *r, const dotted_name *name) {
    for (size_t i = 0; i < dotted_names_count(&r->d); i++) {
        const dotted_name *other = dotted_names_at(&r->d, i);
        if (!other->tries && !other->reading.to &&
            str_equal_fold(other->parts[other->count - 1], name->parts[name->count - 1]))
            return true;
    }
    return false;
}

/* An error with no place, as from a UNION's ORDER BY, may be about another use of the same column. */
static bool blames(resolver *r, outcome o, const dotted_name *name) {
    if (o.at) return o.at == name;
    return says_missing(r, o, name) && !(r->now.at == name && has_untried_twin(r, name));
}

/* The columns of the table that the statement changes, each in quotes. */
static const char *list_own_columns(resolver *r) {
    sqlbuf sql = {0};
    db_rows found;
    smew_error ignored;
    sqlbuf_format(&sql,
                  "SELECT string_agg(to_json(column_name), ' ') FROM duckdb_columns() WHERE "
                  "lower(table_name) = lower($s)",
                  query_unquote(r->statement, r->statement->head.name));
    return db_query(r->statement->con, &sql, &r->d.memory, &found, &ignored) ? NULL : found.cells[0].ptr;
}

/* DuckDB mostly lists the nearest columns, in quotes, however far they are. */
static void note_misspelling(resolver *r, outcome o, const dotted_name *name) {
    const char *list = o.message ? strstr(o.message, "Candidate bindings") : NULL;
    if (!list && name->is_assigned) list = list_own_columns(r);
    if (!list || (r->misspelt.name == name && name->reading.to < name->path_count)) return;
    suggestion near = {.typed = dotted_names_column(&r->d, name)};
    smew_sql_lexer lexer = query_lex(str_of(list));
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        str known = tokens_unquote(&r->d.memory, (str){token.text, token.length});
        if (token.kind == SMEW_SQL_TOKEN_QUOTED_NAME && strchr(known.ptr, '.'))
            suggest_consider(&near, known);
    }
    if (!near.best.ptr || !near.distance) return;
    r->misspelt.name = name;
    r->misspelt.column = near.typed;
    r->misspelt.meant = near.best;
}

static bool may_be_table(resolver *r, str part) {
    return dotted_names_is_loose(&r->d, part) || str_equal_fold(part, STR("excluded")) ||
           (strstr(r->now.message, "does not have") && mentions(r->now.message, part));
}

/* The error showed that nothing in this scope has the first part's name, so all that start alike follow. */
static void quote_siblings(resolver *r, const dotted_name *name) {
    size_t from = name->reading.from;
    bool is_shown = from ? strstr(r->now.message, "does not have a column") != NULL
                         : starts(r->now.message, "Binder Error: Referenced table");
    for (size_t i = 0; is_shown && r->now.at == name && name->scope && i < dotted_names_count(&r->d); i++) {
        dotted_name *other = dotted_names_at(&r->d, i);
        bool is_alike = other->scope == name->scope && !other->tries && !other->reading.to &&
                        other->path_count >= from + 2;
        for (size_t j = 0; is_alike && j + 1 < other->path_count; j++)
            is_alike = (j > from || str_equal_fold(other->parts[j], name->parts[j])) &&
                       (j < from || !dotted_names_is_loose(&r->d, other->parts[j]));
        if (is_alike) other->reading = (dotted_reading){from, other->path_count};
    }
}

typedef struct {
    dotted_reading found, faulty; /* one that gets past the name, and one that is a column but is misused */
    outcome after;
} trial;

static void try_reading(resolver *r, dotted_name *name, dotted_reading reading, trial *t) {
    name->reading = reading;
    outcome o = probe(r);
    if (blames(r, o, name)) {
        if (says_missing(r, o, name))
            note_misspelling(r, o, name);
        else if (!t->faulty.to || reading.to == name->path_count)
            t->faulty = reading;
    } else if (!t->found.to || (!o.message && t->after.message)) {
        t->found = reading;
        t->after = o;
    } else if (!o.message ? !t->after.message
                          : t->after.message && !strcmp(o.message, t->after.message) &&
                                !starts(o.message, "Parser Error") && !must_stop(r)) {
        r->ambiguous = name;
    }
}

/* Finds the name's reading, with the longest column first. False if the statement fails whatever it is. */
static bool settle(resolver *r, dotted_name *name) {
    trial t = {0};
    bool was_guess = name->is_guess;
    name->tries++;
    if (name->path_count == 2) { /* it has one reading, so its siblings need no probe of their own */
        name->reading = (dotted_reading){0, 2};
        quote_siblings(r, name);
    }
    for (size_t to = name->path_count; to >= 2 && !t.found.to && !must_stop(r); to--)
        for (size_t from = 0; from + 2 <= to && from <= MOST_QUALIFIERS; from++)
            if (!from || may_be_table(r, name->parts[from - 1]))
                try_reading(r, name, (dotted_reading){from, to}, &t);
    name->reading = t.found.to ? t.found : was_guess ? (dotted_reading){0} : t.faulty;
    name->is_guess = was_guess && t.found.to;
    if (t.found.to && t.after.message && name->path_count > 2) {
        quote_siblings(r, name);
        if (t.after.at && t.after.at->reading.to) t.after = probe(r);
    }
    if (t.found.to || was_guess) r->now = t.found.to ? t.after : probe(r);
    return (t.found.to || was_guess) && !r->ambiguous;
}

static bool is_suspect(const resolver *r, const dotted_name *name) {
    if (strstr(r->now.message, "Qualified column names in UPDATE")) return name->is_assigned;
    if (strstr(r->now.message, "cannot contain qualified columns")) return true;
    if (starts(r->now.message, "Parser Error") && !strstr(r->now.message, "(input: ")) return false;
    return mentions(r->now.message, name->parts[0]) ||
           mentions(r->now.message, name->parts[name->path_count - 1]);
}

/* Some errors point at no name. Then each name that the message could mean is quoted on trial. */
static bool guess(resolver *r) {
    bool has_guessed = false;
    for (size_t i = 0; i < dotted_names_count(&r->d); i++) {
        dotted_name *name = dotted_names_at(&r->d, i);
        if (name->tries || name->reading.to || !is_suspect(r, name)) continue;
        name->reading = (dotted_reading){0, name->path_count};
        has_guessed = name->is_guess = true;
    }
    if (has_guessed) r->now = probe(r);
    return has_guessed;
}

/* A guess stays only if it changes the outcome, and not into an error about itself. */
static void drop_needless_guesses(resolver *r) {
    for (size_t i = 0; i < dotted_names_count(&r->d); i++) {
        dotted_name *name = dotted_names_at(&r->d, i);
        if (!name->is_guess) continue;
        dotted_reading guessed = name->reading;
        bool is_wrong = says_missing(r, r->now, name);
        name->reading = (dotted_reading){0};
        outcome o = probe(r);
        if (is_wrong || !o.message || (r->now.message && !strcmp(o.message, r->now.message)))
            r->now = o;
        else
            name->reading = guessed;
    }
}

static dotted_name *find_blamed(resolver *r) {
    for (size_t i = 0; !r->now.at && i < dotted_names_count(&r->d); i++) {
        dotted_name *name = dotted_names_at(&r->d, i);
        if (name->is_guess && says_missing(r, r->now, name)) return name;
    }
    return r->now.at;
}

static void search(resolver *r) {
    r->now = probe(r);
    for (bool goes_on = true; goes_on && is_curable(r->now.message);) {
        dotted_name *name = find_blamed(r);
        goes_on = name ? name->tries < MOST_TRIES && settle(r, name) : guess(r);
    }
    drop_needless_guesses(r);
}

static smew_status judge(resolver *r, smew_error *err) {
    const dotted_name *misspelt = r->misspelt.name;
    if (r->statement->run->cancelled) return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    if (r->d.memory.failed) return err_no_memory(err);
    if (r->probes >= MOST_PROBES) {
        err_fill(err, SMEW_LIMIT, -1, "the statement's dotted names were not settled in %d tries",
                 MOST_PROBES);
        err_hint(err, "Put the names of columns in double quotes.");
    } else if (r->ambiguous) {
        err_fill(err, SMEW_INVALID, r->ambiguous->text.ptr - r->d.text.ptr,
                 "Binder Error: %.*s is ambiguous: it could be either of two columns",
                 STR_ARG(r->ambiguous->text));
        err_hint(err, "Put the column's own name in double quotes.");
    } else if (r->now.message && misspelt && !misspelt->reading.to &&
               (r->now.at ? r->now.at == misspelt : is_suspect(r, misspelt))) {
        err_fill(err, SMEW_INVALID, misspelt->text.ptr - r->d.text.ptr,
                 "Binder Error: Referenced column \"%s\" not found", r->misspelt.column.ptr);
        err_hint(err, "Did you mean \"%s\"?", r->misspelt.meant.ptr);
    } else {
        return SMEW_OK;
    }
    return err->code;
}

static smew_status apply_readings(query_statement *s, dotted_names *d, str *sql, smew_error *err) {
    sqlbuf quoted = {0};
    dotted_names_write(d, &quoted);
    str copy = str_equal(buf_str(&quoted.text), *sql) ? *sql : arena_copy(&s->memory, buf_str(&quoted.text));
    smew_status rc = quoted.text.failed || d->memory.failed || !copy.ptr ? err_no_memory(err) : SMEW_OK;
    if (!rc && copy.ptr != sql->ptr) rc = guard_check_variant(s, copy, err);
    if (!rc) *sql = copy;
    sqlbuf_free(&quoted);
    return rc;
}

smew_status dotted_resolve(query_statement *s, str *sql, smew_error *err) {
    if (!memchr(sql->ptr, '.', sql->len)) return SMEW_OK;
    resolver r = {.statement = s, .d.text = *sql};
    dotted_names_find(&r.d);
    if (dotted_names_count(&r.d)) search(&r);
    smew_status rc = judge(&r, err);
    if (!rc && r.probes > 1) rc = apply_readings(s, &r.d, sql, err);
    dotted_names_free(&r.d);
    return rc;
}

/* The binder gives no verdict here, so the column starts after the last part that could name a table. */
smew_status dotted_quote_renamed(query_statement *s, str *sql, smew_error *err) {
    if (!strcasestr(sql->ptr, "RENAME")) return SMEW_OK;
    dotted_names d = {.text = *sql};
    dotted_names_find(&d);
    for (size_t i = 0; i < dotted_names_count(&d); i++) {
        dotted_name *name = dotted_names_at(&d, i);
        size_t from = name->count - 1;
        if (!name->is_renamed) continue;
        while (from && (from > MOST_QUALIFIERS || !dotted_names_is_loose(&d, name->parts[from - 1]))) from--;
        if (from + 2 <= name->count) name->reading = (dotted_reading){from, name->count};
    }
    smew_status rc = apply_readings(s, &d, sql, err);
    dotted_names_free(&d);
    return rc;
}

static bool has_alias(str after_table) {
    smew_sql_token next = tokens_peek(query_lex(after_table));
    return tokens_is_name(next) && !TOKEN_IS(next, "WHERE", "USING", "RETURNING");
}

/* How many parts stand before the table's own name, in a name of one of its columns. */
static size_t count_qualifiers(const dotted_name *name, const store_name *table) {
    const str *parts = name->parts;
    bool has_catalog = str_equal_fold(parts[0], table->catalog);
    if (name->count > 3 && has_catalog && str_equal_fold(parts[1], table->schema) &&
        str_equal_fold(parts[2], table->name))
        return 2;
    return name->count > 2 && (has_catalog || str_equal_fold(parts[0], table->schema)) &&
           str_equal_fold(parts[1], table->name);
}

/* A subquery's name stays whole if another table there could answer to the short one. */
smew_status dotted_shorten_delete(query_statement *s, const store_name *table, smew_error *err) {
    enum { DELETE_SCOPE = 1 };
    str after = query_text_after(s, s->head.name), verb = STR("DELETE ");
    if (has_alias(after)) return SMEW_OK;
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "$q$q", verb, after);
    dotted_names d = {.text = buf_keep(&sql.text, &s->memory)};
    if (s->memory.failed) return err_no_memory(err);
    dotted_names_find(&d);
    bool has_namesake = dotted_names_is_loose(&d, table->name);
    const char *copied = d.text.ptr + verb.len;
    sqlbuf_trusted(&sql, str_between(s->text.ptr, after.ptr));
    for (size_t i = 0; i < dotted_names_count(&d); i++) {
        const dotted_name *name = dotted_names_at(&d, i);
        if (has_namesake && name->scope != DELETE_SCOPE) continue;
        sqlbuf_trusted(&sql, str_between(copied, name->text.ptr));
        copied = name->typed[count_qualifiers(name, table)].ptr;
    }
    sqlbuf_trusted(&sql, str_of(copied));
    sql.text.failed |= d.memory.failed;
    dotted_names_free(&d);
    return query_rewrite(s, &sql, err);
}

smew_status dotted_resolve_delete(query_statement *s, const store_name *stand_in, smew_error *err) {
    const smew_sql_class *head = &s->head;
    smew_sql_token first = head->catalog.text ? head->catalog : head->schema.text ? head->schema : head->name;
    str after = query_text_after(s, head->name), table = str_between(first.text, after.ptr);
    sqlbuf sql = {0};
    table_put_name(&sql, stand_in);
    if (!has_alias(after)) sqlbuf_format(&sql, " AS $i", query_unquote(s, head->name));
    str swapped = buf_keep(&sql.text, &s->memory);
    sqlbuf_format(&sql, "$q$q$q", query_text_before(s, first), swapped, after);
    str tried = buf_keep(&sql.text, &s->memory), quoted = tried;
    smew_status rc = dotted_resolve(s, &quoted, err);
    if (rc || quoted.ptr == tried.ptr) return rc;
    const char *verb = smew_sql_classify(SMEW_SQL_DUCKDB, quoted.ptr, quoted.len).verb.text;
    const char *at = verb + (first.text - head->verb.text);
    sqlbuf_format(&sql, "$q$q$q", str_between(quoted.ptr, at), table, str_of(at + swapped.len));
    return query_rewrite(s, &sql, err);
}
