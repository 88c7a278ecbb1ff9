/* desk.h: what the guards of one database share, since a session may last for only one request: DuckDB's
 * parser, and the outcomes of earlier checks. Any thread may call these. */
#pragma once
#include "query/access.h"
#include "query/guard/verdict.h"

typedef struct guard_desk guard_desk;

/* The first call makes it, and the store frees it. */
SMEW_CHECKED smew_status guard_desk_of(store *s, guard_desk **out, smew_error *err);

/* Appends what json_serialize_sql makes of the text. */
SMEW_CHECKED smew_status guard_desk_parse(guard_desk *desk, str text, buf *json, smew_error *err);

/* For a text that does not parse, and has a NUL after it: fails as DuckDB does, with the line in question. */
smew_status guard_desk_explain_syntax(guard_desk *desk, str text, smew_error *err);

/* DuckDB's error for a function that it lacks, which says if an extension has it. */
void guard_desk_explain_missing(guard_desk *desk, str name, smew_error *out);

/* An outcome holds only for the same kind of session. */
typedef struct {
    query_rights rights;
    bool has_time_limit;
} guard_asker;

/* The verdict is copied both ways. Keeping may fail, or be undone at any time, with no harm but to speed. */
bool guard_desk_recall(guard_desk *desk, guard_asker asker, str text, arena *a, guard_verdict *out);
void guard_desk_keep(guard_desk *desk, guard_asker asker, str text, const guard_verdict *verdict);

/* A client's macros have all passed, so only the owner can make a safe name unsafe. `era` is the store's
 * count of the owner's changes from before the caller's transaction began, and so says which macros it sees.
 */
bool guard_desk_knows_macro(guard_desk *desk, guard_asker asker, unsigned era, str name);
void guard_desk_keep_macro(guard_desk *desk, guard_asker asker, unsigned era, str name);
