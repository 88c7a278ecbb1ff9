/* transaction.h: the rest of a client, for the session that owns it: writes and transactions.
 * A backend joins a transaction at its first use, and its link is then pinned until the end.
 * Invariant: a transaction that has lost a branch, or cannot undo a failed statement, can only roll back. */
#pragma once
#include "shard/client.h"

SMEW_CHECKED smew_status shard_client_open(shard_cluster *cluster, shard_client **out, smew_error *err);
void shard_client_close(shard_client *client); /* rolls back */

/* ---- A statement ---- */

/* `user` is copied, but for its `client`; its texts must last until the next statement. With
 * `survives_failure`, as in MySQL, a failure undoes the statement and leaves the transaction alive. */
void client_start_statement(shard_client *client, const shard_user *user, bool survives_failure);

/* For a statement that writes in several steps or on several backends, before it takes a link. Outside a
 * transaction it then has its own. */
void client_make_atomic(shard_client *client);

SMEW_CHECKED smew_status shard_take_to_write(shard_client *client, unsigned backend, shard_link **out,
                                             smew_error *err);

/* To any one of the set that is up, or that the transaction holds. */
SMEW_CHECKED smew_status shard_take_any(shard_client *client, shard_set backends, shard_link **out,
                                        smew_error *err);

/* To any one of the set, and only for link_describe. */
SMEW_CHECKED smew_status shard_take_to_describe(shard_client *client, shard_set backends, shard_link **out,
                                                smew_error *err);

/* Commits or undoes what client_make_atomic began, and returns the statement's outcome. */
SMEW_CHECKED smew_status client_end_statement(shard_client *client, smew_status rc, smew_error *err);

/* After DDL. Inside a transaction, only its own links can see the new definitions. */
void client_note_definition(shard_client *client);

/* ---- A transaction ---- */

/* With this error MySQL has rolled back all of its own part. */
enum { SHARD_MYSQL_DEADLOCK = 1213 };

void client_begin(shard_client *client); /* does nothing inside one */
bool client_is_in_transaction(const shard_client *client);
bool client_has_written(const shard_client *client);

/* Ends the transaction, whatever the outcome. Success means that the commit is durable, though recovery may
 * have to finish it. A failure means that it was rolled back, unless the message says that the outcome is
 * unknown. */
SMEW_CHECKED smew_status client_commit(shard_client *client, smew_error *err);
void client_rollback(shard_client *client);

/* PostgreSQL's SET CONSTRAINTS ALL. */
SMEW_CHECKED smew_status client_set_constraints(shard_client *client, bool are_deferred, smew_error *err);

/* Savepoints are numbered from 1, by how deep they lie. */
unsigned client_add_savepoint(shard_client *client);
SMEW_CHECKED smew_status client_return_to(shard_client *client, unsigned savepoint, smew_error *err);
SMEW_CHECKED smew_status client_release(shard_client *client, unsigned savepoint, smew_error *err);
