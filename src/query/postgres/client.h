/* client.h: what the PostgreSQL server needs of a session, beyond running statements. */
#pragma once
#include "ingest/input.h"
#include "query/session.h"

/* Makes the session speak PostgreSQL. `user` is only a name to show. If an attached database has the name
 * `database`, the session uses it; any other name means the server's own. */
SMEW_CHECKED smew_status pg_start_session(query_session *session, str user, str database, uint32_t process_id,
                                          smew_error *err);

/* Sets a variable as a start-up message does, so that RESET goes back to this value. */
SMEW_CHECKED smew_status pg_start_variable(query_session *session, str name, str value, smew_error *err);

/* Reports each variable that clients follow, if it has changed since the last call. No result may be open. */
typedef void pg_reporter(void *context, str name, str value);
void pg_report_variables(query_session *session, pg_reporter *report, void *context);

/* Aborts the transaction, if there is one, after a failure that the session may not have seen. No result may
 * be open. */
void pg_abort_transaction(query_session *session);

/* Refuses a COPY into a table of `schema`, which may be empty, if the token or the transaction may not write
 * there. *is_json says that it is smew's schema ingest. */
SMEW_CHECKED smew_status pg_admit_copy(query_session *session, str schema, bool *is_json, smew_error *err);

/* Loads as INSERT INTO ingest.<table> does. */
SMEW_CHECKED smew_status pg_load_json(query_session *session, str table, const input_source *source,
                                      uint64_t *rows, smew_error *err);

/* Inserts cells that are spelt as PostgreSQL reads values. `table` and `columns`, which may be empty, are
 * names as the client typed them. */
SMEW_CHECKED smew_status pg_insert_rows(query_session *session, str table, str columns, const db_rows *rows,
                                        smew_error *err);
