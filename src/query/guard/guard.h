/* guard.h: checks a network client's statement before DuckDB prepares it, since preparing can already read
 * and write files. docs/access.md has the rules.
 *
 *   spelling.c        respells the text, so that both parsers see the same tokens
 *   read_query.c      reads a query with DuckDB's parser
 *   read_statement.c  reads all else with smew's
 *   uses.c            judges each name that they find, by the lists in allowed.c
 *   conditions.c      settles, each time the statement runs, what depends on the catalog
 *   desk.c            holds DuckDB's parser and earlier verdicts, for all sessions */
#pragma once
#include "query/access.h"
#include "query/statement.h"

typedef struct query_guard query_guard;

SMEW_CHECKED smew_status guard_open(store *s, query_access access, query_guard **out, smew_error *err);
void guard_free(query_guard *guard);

/* Gives SMEW_DENIED for what the session's rights do not allow. It may respell s->text, and may begin a
 * transaction that the statement must run in. DuckDB binds a prepared statement again when the catalog has
 * changed, so check it before preparing it and before each run; a repeat is not parsed again. */
SMEW_CHECKED smew_status guard_check(query_statement *s, smew_error *err);

/* For a text that smew derives from a checked one by quoting names, which can turn a table's into a file's.
 */
SMEW_CHECKED smew_status guard_check_variant(query_statement *s, str text, smew_error *err);

/* Call it after each statement of any session. */
void guard_note_statement(const query_statement *s);

/* Ends the guard's transaction, if it began one. Call it once the statement's result has been freed. */
void guard_end_reading(query_session *session);
