/* state.h: what a session keeps while it speaks a dialect, for the files of this folder. */
#pragma once
#include "base/lookup.h"
#include "query/dialect/plugin.h"

typedef struct {
    str name;
    dialect_type type;
    str default_sql;  /* DuckDB's; no ptr if there is none */
    str note, remark; /* the parts of its comment: see notes.h */
    uint64_t keys;    /* a bit for each unique key that it is part of; the primary key's is the lowest */
    bool is_generated;
    bool is_stamped; /* ON UPDATE CURRENT_TIMESTAMP */
} source_column;

/* The columns of a query, as DuckDB described them. */
typedef struct dialect_source {
    source_column *columns;
    size_t count;
    bool is_table;    /* known only where its rules were read */
    uint64_t version; /* differs whenever the above do */

    /* Private to sources.c. */
    str query, table_filter;
    bool wants_rules, has_checks, is_known;
    uint64_t since, era, checked_in, columns_hash, rules_hash;
    arena memory;
} dialect_source;

typedef struct {
    dialect_source *source;
    uint64_t version;
} dialect_use;

typedef enum {
    STEP_PLAIN,
    STEP_OWN,      /* smew's own bookkeeping, which needs no rights beyond the other steps' */
    STEP_COUNTED,  /* its changed rows count towards the statement's */
    STEP_RETURNING /* each of its rows is a weight towards that count, and an auto-increment value or NULL */
} dialect_step_kind;

typedef struct dialect_step {
    dialect_step_kind kind;
    str sql;
    str after_round; /* if set, the step runs once for each round, as `sql`, the round's number, and this */
    str rounds;      /* on the first such step: a query for how many rounds there are */
    str sequence;    /* RETURNING: it must pass each value that the step gave */
    bool generates;  /* RETURNING: the values come from the sequence */
} dialect_step;

struct dialect_steps {
    const dialect_step *items;
    size_t count;
};

typedef struct dialect_session {
    smew_sql_dialect dialect;
    smew_sql_parser *parser;
    smew_sql_cache *recent; /* by text; each plan is a dialect_statement */
    uint64_t serial;        /* of the last translation */
    uint64_t era;           /* dialect_forget ends one */
    uint64_t last_insert_id;
    bool counts_found_rows;
    bool keeps_zero_ids;
    const dialect_plugin **plugins; /* those that serve the dialect, and then NULL */
    void **states;                  /* one for each */
    arena memory;

    buf path;       /* as dialect_set_path took it */
    lookup sources; /* by their query */
    buf source_list;
    uint64_t checks; /* a source is checked once in each */
} dialect_session;

/* What a translation took from the catalog. */
typedef struct {
    const dialect_use *uses;
    size_t count;
    bool is_for_one_run;
} dialect_basis;

/* Translates into `memory`. It may query the catalog, and runs nothing else. */
SMEW_CHECKED smew_status translate_statement(query_statement *s, const smew_sql_statement *parsed,
                                             const dialect_options *options, arena *memory,
                                             dialect_translation *out, dialect_basis *basis, smew_error *err);

/* Whether translating again would give the same. */
bool dialect_basis_holds(query_statement *s, dialect_basis *basis);

void dialect_drop_sources(dialect_session *d);

/* Call it before sources are used. It may drop them, and end the era. */
void dialect_begin_check(dialect_session *d);

/* Runs a translation that has several steps, or one whose rows are not the client's. */
SMEW_CHECKED smew_status dialect_run_steps(query_statement *s, const dialect_translation *translation,
                                           dialect_runner *run_last, void *context, smew_error *err);

/* Appends a FROM with the row of duckdb_sequences() for a sequence, which is named as nextval takes it. */
void dialect_put_from_sequence(query_statement *s, sqlbuf *sql, str sequence);

/* Writes a statement's tokens as DuckDB reads them. */
void dialect_respell(sqlbuf *out, smew_sql_dialect dialect, str text);
