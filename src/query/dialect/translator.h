/* translator.h: the state of one translation, for the files of this folder. Each step gives DuckDB's SQL with
 * the dialect's type, and spells out every conversion, so that no result depends on DuckDB's rules or
 * settings.
 *
 *   translate.c    the way in, and text          expression.c, operators.c, convert.c   expressions
 *   sources.c      what the catalog says         call.c, special.c, aggregate.c, times.c, *_functions.c calls
 *   scope.c, from.c  names, FROM                 change.c, insert.c   INSERT, UPDATE and DELETE
 *   query.c        SELECT and set operations     define.c, respell.c  definitions, and statements without a
 * tree
 *
 * After the first failure every step goes on with harmless values, so none checks for one. */
#pragma once
#include "query/dialect/state.h"
#include "store/db.h"

typedef smew_sql_node node;
typedef dialect_expr expr;
typedef dialect_translator translator;

#define IS(n, name) ((n) && (n)->kind == SMEW_SQL_NODE_##name)
#define CHILD(n, name) smew_sql_child(n, SMEW_SQL_NODE_##name)
#define EACH_CHILD(c, n) for (const node *(c) = (n) ? (n)->child : NULL; (c); (c) = (c)->next)
#define TYPE(name) ((dialect_type){.kind = DIALECT_##name})
#define HAS_TYPE(e, name) dialect_is((e).type, DIALECT_##name)
#define SQL(...) dialect_sql(t, __VA_ARGS__)
#define FILL(template, ...) tr_fill(t, template, (str[]){__VA_ARGS__}, COUNT_OF(((str[]){__VA_ARGS__})))

/* A list in the translator's memory. Items move as it grows. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count;                                                                                        \
    }
#define PUSH(list, ...)                                                                                      \
    do {                                                                                                     \
        __typeof__(*(list).items) pushed = __VA_ARGS__;                                                      \
        void *room = tr_grow(t, (list).items, (list).count, sizeof(__typeof__(pushed)));                     \
        if (room) ((list).items = room)[(list).count++] = pushed;                                            \
    } while (0)

typedef LIST(str) texts;
typedef LIST(expr) exprs;
typedef LIST(const node *) nodes;

/* A number of any scale is compared, and stored, with this many places. */
enum { MOST_PRECISION = 38, PLAIN_SCALE = 20 };

/* ---- Names ---- */

typedef struct relation relation;

/* A column of a table, or of a query's result. */
typedef struct {
    str name;
    expr value; /* of a table's column, made on first use */
    const relation *home;
    const source_column *column; /* if it is a table's */
    str table, origin;
    const node *typed; /* of a result: the expression */
    const void *same;  /* of a result: the field that it repeats */
} field;

typedef LIST(field) fields;
typedef LIST(field *) field_refs;

struct relation {
    str name, schema; /* as the statement refers to it */
    str alias;        /* in DuckDB's SQL, with quotes; empty if columns go without it */
    str table;        /* its own name, and its SQL */
    str table_sql;
    dialect_source *source;
    fields fields;
    bool is_scalar; /* its name alone means its one column */
};

typedef struct {
    const node *typed;
    const field *field; /* if it is a column */
    expr value;         /* as the select list may use it */
    str key;
} group;

typedef struct scope {
    struct scope *outer;
    LIST(relation *) relations;
    field_refs visible; /* what * gives, and what a bare name may mean */
    LIST(group) groups;
    bool is_grouped; /* what is being translated comes after GROUP BY */
    bool in_aggregate, has_aggregate, has_window;
    const fields *outputs; /* set where MySQL lets an expression use them */
    bool prefers_outputs;
    const node *windows;
} scope;

/* A query whose select list is not yet written, so that its values can still be converted. */
typedef struct {
    fields fields;
    str with, distinct, rest;
    bool is_merged; /* MySQL would merge it into the query around it, so its quotients keep their digits */
    str whole;      /* the same query as a subquery, while its fields are as they were */
} rowset;

typedef struct cte {
    str name, sql_name;
    rowset rows;
    struct cte *next;
} cte;

struct dialect_translator {
    query_statement *s;
    dialect_session *session;
    const smew_sql_statement *parsed;
    const dialect_options *options;
    bool is_mysql;
    bool is_strict; /* MySQL is storing values, so a division by zero is an error and not NULL */
    bool is_stored; /* the SQL goes into a definition */
    arena memory;
    size_t most_memory;
    smew_status status;
    smew_error *err;

    dialect_type *parameters;
    scope *scope;
    cte *ctes;
    lookup aliases;
    int64_t serial;           /* of the last name that was made up */
    const relation *proposed; /* the row of MySQL's VALUES(column) */

    LIST(dialect_use) uses;
    bool is_for_one_run;
    LIST(dialect_step) steps;
    LIST(dialect_step) last_steps;
    bool needs_values; /* it must see its parameters' values */
    fields columns;
};

/* ---- translate.c ---- */

void *tr_grow(translator *t, void *items, size_t count, size_t size);
str tr_join(translator *t, texts parts, const char *separator);

/* Expands $1 to $9, $* and $| (all, joined by commas or by ||), $0 (this instant) and #helper(. An argument
 * that is used twice is computed once, where that matters. */
str tr_fill(translator *t, const char *template, const str *args, size_t count);

expr tr_refuse(translator *t, const node *n); /* says that it is not supported */
void tr_adopt_failure(translator *t, const smew_error *failure, const node *n);
str tr_quoted(translator *t, str name);
str tr_unquote(translator *t, str typed);
str tr_made_up(translator *t, str stem); /* a quoted name that nothing else has */
bool tr_is_volatile(str sql);
const dialect_replacement *tr_replacement(translator *t, const node *n);
void tr_add_step(translator *t, str sql);

static inline str tr_text(const node *n) { return (str){n->text, n->length}; }
static inline bool tr_is(str name, const char *spelling) { return str_equal_fold(name, str_of(spelling)); }
bool tr_is_listed(const char *names, str name); /* the names have commas between them */
static inline bool tr_mentions(const node *n, const char *word) {
    return memmem(n->text, n->length, word, strlen(word));
}
static inline expr tr_typed(str sql, dialect_type type) { return (expr){sql, .type = type}; }

/* ---- sources.c. They give NULL after a failure. ---- */

dialect_source *tr_describe(translator *t, str query, const node *at);
dialect_source *tr_describe_anew(translator *t, str query, const node *at); /* it may read a file */
dialect_source *tr_describe_table(translator *t, texts names, bool with_rules, const node *at);
dialect_source *tr_describe_if_there(translator *t, texts names); /* a missing table is no failure */
db_rows tr_list_indexes(translator *t,
                        const dialect_source *table);      /* database, schema, name and definition */
str tr_sequence_of(translator *t, const source_column *c); /* its default's; it has no ptr if there is none */
texts tr_locate(translator *t, texts names);    /* of a table that should be there: see dialect_set_path */
texts tr_path(translator *t, const node *path); /* of a table, as DuckDB names it */
str tr_path_sql(translator *t, texts names);

/* ---- scope.c and from.c ---- */

expr tr_value(translator *t, field *f);
field *tr_find_field(translator *t, const node *col); /* NULL, and no failure, if it is not simply one */
field *tr_field_named(translator *t, const relation *r, const node *name); /* fails if there is none */
bool tr_same_name(const translator *t, str a, str b);
bool tr_same_tree(translator *t, const node *a, const node *b);
expr tr_column(translator *t, const node *col);
expr tr_member(translator *t, expr whole, str name, const node *at);
void tr_star(translator *t, const node *star, fields *out);
str tr_source(translator *t, const node *source);
str tr_sources(translator *t, const node *list);
relation *tr_add_table(translator *t, const node *table, bool with_rules, str *sql); /* never a CTE */
relation *tr_add_relation(translator *t, relation r, bool is_visible);
const group *tr_find_group(translator *t, const node *n);

/* ---- query.c ---- */

typedef enum {
    AS_RESULT, /* for the client */
    AS_TABLE,  /* for a table or a view */
    AS_SOURCE, /* columns c1, c2... that tr_open reads */
    AS_VALUES  /* the same, with no hidden ones */
} rendering;

rowset tr_query(translator *t, const node *query);
str tr_with(translator *t, const node *with);
fields tr_targets(translator *t, const node *targets);
str tr_select_list(translator *t, fields *list, rendering how);
str tr_render(translator *t, rowset *rows, rendering how);
fields tr_open(translator *t, const rowset *rows, str alias); /* after AS_SOURCE */
rowset tr_convertible(translator *t, rowset rows);            /* so that converting comes after DISTINCT */
str tr_order_by(translator *t, const node *order_by, const fields *outputs); /* the keys alone */
str tr_limit(translator *t, const node *query);
str tr_where(translator *t, const node *where); /* the condition alone, or TRUE */

/* ---- notes.c ---- */

str tr_note_of(translator *t, dialect_type type); /* empty if DuckDB's type tells it all */
str tr_comment_sql(translator *t, texts table, str col, str note, str remark);

/* ---- names.c ---- */

str tr_column_name(translator *t, const node *n);

/* ---- convert.c ---- */

typedef enum { TO_WIDEN, TO_ASSIGN, TO_CAST } conversion;

expr tr_convert(translator *t, expr e, dialect_type to, conversion how);
expr tr_settle(translator *t, expr e);   /* makes text of what has no type */
expr tr_number(translator *t, expr e);   /* in MySQL, of anything */
expr tr_temporal(translator *t, expr e); /* in MySQL, a date or a timestamp of anything */
expr tr_bits(translator *t, expr e);
str tr_truth(translator *t, expr e, const node *at);
str tr_text_of(translator *t, expr e);
str tr_shown(translator *t, expr e); /* as a result shows it, which in PostgreSQL is not always the cast */
str tr_json_of(translator *t, expr e);
str tr_record(translator *t, exprs members); /* PostgreSQL's text of a row; in MySQL it has no ptr */
expr tr_interval(translator *t, expr text, str last_field);
str tr_cast(translator *t, str sql, dialect_type type);

/* A value as one column holds it, and back. */
str tr_stored(translator *t, expr e);
expr tr_from_stored(translator *t, str sql, dialect_type type);
expr tr_from_duckdb(translator *t, str sql, dialect_type type); /* of a type that the dialect may lack */

str tr_exact(translator *t, expr e); /* all the digits of a number, as text */
expr tr_from_exact(translator *t, str digits, int mysql_scale);
dialect_type tr_decimal(int precision, int scale);
int tr_scale(expr e);
int tr_whole_digits(expr e);

/* What picks one of several values does so for each of these that any of them has. */
typedef enum { LAYER_VALUE, LAYER_EXACT, LAYER_PLACES, LAYERS } layer;
bool tr_has_layer(const expr *values, size_t count, layer which);
str tr_layer(translator *t, expr e, layer which);
void tr_set_layer(expr *e, layer which, str sql);

/* ---- types.c ---- */

typedef struct {
    dialect_type type;

    bool is_serial;
} named_type;

named_type tr_named_type(translator *t, const node *type);
const char *tr_type_label(translator *t, const node *type);       /* PostgreSQL's own name for it, or NULL */
dialect_type tr_unify(translator *t, expr *values, size_t count); /* converts them to one type */
void tr_align(translator *t, expr *values, size_t count);         /* converts them for comparing */
str tr_key(translator *t, expr e, bool for_order);
str tr_like_key(translator *t, expr e, dialect_type other);

/* A quotient may have more whole digits, and more places, than its `sql` holds. This key has them all. A
 * parameter needs none, and one would keep a filter from being pushed down. */
bool tr_is_computed_exactly(expr e);
str tr_exact_key(translator *t, expr e);

str tr_type_name(translator *t, dialect_type type);

static inline bool tr_is_number(expr e) {
    return dialect_is_between(e.type, DIALECT_TINYINT, DIALECT_DOUBLE);
}
static inline bool tr_is_real(expr e) { return dialect_is_between(e.type, DIALECT_FLOAT, DIALECT_DOUBLE); }
static inline bool tr_is_instant(expr e) {
    return dialect_is_between(e.type, DIALECT_DATE, DIALECT_TIMESTAMPTZ);
}
static inline bool tr_has_any_scale(dialect_type type) {
    return dialect_is(type, DIALECT_DECIMAL) && type.scale == DIALECT_ANY_SCALE;
}

/* ---- expression.c and operators.c ---- */

expr tr_string(translator *t, str text);
expr tr_number_literal(translator *t, str typed);
expr tr_integer(translator *t, int64_t value);
expr tr_parameter(translator *t, unsigned number);
expr tr_null(void);

/* A literal's value, or no ptr. A parameter gives `stand_in`, and the statement is translated again with its
 * value. */
str tr_constant(translator *t, expr e, const char *stand_in);

expr tr_choose(translator *t, texts conditions, exprs values); /* one more value is the ELSE */
expr tr_operator(translator *t, const node *n);
expr tr_arithmetic(translator *t, char op, expr a, expr b);
expr tr_negate(translator *t, expr e);
expr tr_flattened(translator *t, expr array);
expr tr_absolute(translator *t, expr e);
expr tr_regular_expression(translator *t, expr pattern); /* with RE2's marks for PostgreSQL's */
str tr_compare(translator *t, const char *op, expr a, expr b);

/* ---- Calls ---- */

typedef struct {
    const node *node, *arguments;
    str name; /* in lower case */
    nodes typed;
    exprs args;
} call;

expr tr_call(translator *t, const node *function);
bool tr_apply(translator *t, str name, const expr *args, size_t count, expr *out); /* false if no row fits */
expr tr_must_apply(translator *t, const node *at, str name, const expr *args, size_t count);
bool tr_is_known_function(translator *t, str name);
str tr_function_name(translator *t, const node *function);
void tr_read_arguments(translator *t, call *c);
expr tr_ask_type(translator *t, const char *template, const expr *args, size_t count, const node *at);
expr tr_duckdb_call(translator *t, const call *c, str before, str inside, str after);
str tr_duckdb_table_call(translator *t, const node *function, str *probe);
bool tr_special(translator *t, call *c, expr *out);
bool tr_aggregate(translator *t, call *c, expr *out);
bool tr_time_function(translator *t, call *c, expr *out);
expr tr_shift_time(translator *t, expr value, const node *interval, bool goes_back); /* MySQL's */

extern const dialect_function tr_mysql_functions[], tr_postgresql_functions[];

/* ---- Statements. Each adds its steps; the first two may instead give a CTE's body. ---- */

str tr_insert(translator *t, const node *insert, rendering how, rowset *returned);
str tr_change(translator *t, const node *change, rendering how, rowset *returned);
str tr_returning(translator *t, const node *change, const relation *target, rendering how, rowset *returned);
str tr_assigned(translator *t, const field *target, const node *value);
str tr_storable(translator *t, const field *target, expr value);

typedef struct {
    texts settings, differences; /* "c" = x, and c IS DISTINCT FROM x */
    field_refs targets;
    texts values;
} assignments;

assignments tr_assignments(translator *t, const node *list, relation *target);

typedef struct {
    str name, type, default_sql;
    str rest, checks; /* its constraints, and those of its type */
    bool is_required;
    dialect_type declared;
} column_definition;

str tr_as_declared(translator *t, expr value, dialect_type declared);         /* as such a column stores it */
str tr_stored_value(translator *t, const node *value, dialect_type declared); /* for a definition */
void tr_create_table(translator *t, const node *create);
void tr_create_view(translator *t, const node *create);
column_definition tr_column_definition(translator *t, const node *definition, texts table);
void tr_respell(translator *t);
