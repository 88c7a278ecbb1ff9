/* state.h: what a session keeps while it speaks a dialect, for the files of this folder. */
#pragma once
#include "query/dialect/plugin.h"

typedef struct dialect_session {
    smew_sql_dialect dialect;
    smew_sql_parser *parser;
    smew_sql_cache *recent; /* by text; each plan is a dialect_statement */
    uint64_t serial;        /* of the last translation */
    uint64_t era;           /* dialect_forget ends one */
    uint64_t last_insert_id;
    bool counts_found_rows;
    const dialect_plugin **plugins; /* those that serve the dialect, and then NULL */
    void **states;                  /* one for each */
    arena memory;
} dialect_session;

/* What a translation took from the catalog. */
typedef struct {
    struct dialect_source *sources;
    bool is_for_one_run;
} dialect_basis;

/* Translates into `memory`. It may query the catalog, and runs nothing else. */
SMEW_CHECKED smew_status translate_statement(query_statement *s, const smew_sql_statement *parsed,
                                             const dialect_options *options, arena *memory,
                                             dialect_translation *out, dialect_basis *basis, smew_error *err);

/* Whether translating again would give the same. */
bool dialect_basis_holds(query_statement *s, dialect_basis *basis);
