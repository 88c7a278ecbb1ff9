/* sharded.h: statements that name a mapped table, in a session that speaks MySQL or PostgreSQL. */
#pragma once
#include "query/prepared.h"
#include "shard/client.h"

/* NULL unless the session has backends. */
shard_client *sharded_client(const query_session *session);

/* The type that a client sees, for a field of a backend that speaks `dialect`. */
dialect_type sharded_type_of(const shard_field *field, smew_sql_dialect dialect);

/* Gives a hint to a failure that came of asking DuckDB for a mapped table. */
void sharded_explain(const query_statement *s, smew_error *err);

/* ---- For prepared statements ---- */

/* Whether it may name a mapped table. Such a statement is offered to the plugins with s->binding set. */
bool sharded_may_take(const query_session *session, const smew_sql_statement *parsed);

/* Describes such a statement, if a backend can; *out then lives in s->memory. Otherwise its mapped tables
 * have empty stand-ins for the translator until the statement closes. *out comes with the declared
 * parameters. */
SMEW_CHECKED smew_status sharded_describe(query_statement *s, const smew_sql_statement *parsed,
                                          const dialect_type *declared, size_t count, query_description *out,
                                          bool *is_described, smew_error *err);

/* ---- For the session's transaction. Without backends these do nothing. ---- */

bool sharded_has_written(const query_session *session);
smew_status sharded_refuse_mixing(smew_error *err);

/* The backends' part of the transaction is over after either, whatever the outcome. */
SMEW_CHECKED smew_status sharded_commit(query_session *session, smew_error *err);
void sharded_roll_back(query_session *session);

/* A savepoint has a number on the backends, which is 0 if there are none. */
SMEW_CHECKED smew_status sharded_add_savepoint(query_session *session, unsigned *out, smew_error *err);
SMEW_CHECKED smew_status sharded_leave_savepoint(query_session *session, unsigned savepoint, bool undoes,
                                                 smew_error *err);
