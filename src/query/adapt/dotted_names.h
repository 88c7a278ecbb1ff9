/* dotted_names.h: the names with dots in a statement's text. This reads tokens, so it serves for all of
 * DuckDB's syntax, and for names that DuckDB cannot parse, such as order.id and http.2xx. */
#pragma once
#include "base/arena.h"
#include "base/lookup.h"
#include "base/sqlbuf.h"

/* One way to read a name: parts [from, to) are a column, those before it qualify it, and those after it are
 * fields. Zeroed, it is the name as typed. */
typedef struct {
    size_t from, to;
} dotted_reading;

typedef struct {
    str text;
    const str *typed, *parts; /* with their quotes, and without */
    size_t count;
    size_t path_count; /* one less if the last part is a function, as in http.route.upper() */
    unsigned scope;    /* names with the same one see the same tables; 0 if that is not known */
    bool is_assigned;  /* by UPDATE's SET */
    bool is_renamed;   /* by a star's RENAME */

    /* The caller's. */
    dotted_reading reading;
    unsigned tries;
    bool is_guess;
} dotted_name;

/* Set `text` and zero the rest. */
typedef struct {
    str text;
    buf names;    /* dotted_name, in the order of the text */
    buf pivots;   /* const char *: where each column of a PIVOT ends that has no list of values */
    lookup loose; /* in lower case, each word that no dot follows: all that could name a table or an alias */
    arena memory; /* also reports a failure of the others */
} dotted_names;

void dotted_names_find(dotted_names *d);
void dotted_names_free(dotted_names *d);

static inline size_t dotted_names_count(const dotted_names *d) { return BUF_COUNT(d->names, dotted_name); }
static inline dotted_name *dotted_names_at(const dotted_names *d, size_t i) {
    return &BUF_ITEMS(d->names, dotted_name)[i];
}

bool dotted_names_is_loose(dotted_names *d, str word);

/* The column of the name's reading, with a NUL after it. */
str dotted_names_column(dotted_names *d, const dotted_name *name);

/* The text with each name as its reading has it. */
void dotted_names_write(dotted_names *d, sqlbuf *out);

/* The same, only to be prepared. Each name has a line of its own that starts with its number in a comment, so
 * that the excerpt in DuckDB's error shows which name it is about. A PIVOT gets a list of values, without
 * which it is not bound until it runs. */
void dotted_names_write_trial(dotted_names *d, sqlbuf *out);
