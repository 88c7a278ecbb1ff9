/* client_internal.h: a client's insides, for client.c and commit.c. */
#pragma once
#include "shard/coordinator.h"
#include "shard/transaction.h"

typedef struct {
    shard_link *link;
    unsigned savepoints; /* how many of the client's it has been sent */
} client_branch;

struct shard_client {
    shard_cluster *cluster;
    shard_user user;

    /* The statement. */
    bool survives_failure, is_atomic, owns_transaction;
    shard_set guarded; /* have a savepoint from its start */

    /* The transaction. */
    bool in_transaction;
    shard_set joined, written;
    shard_set in_xa;
    char id[DECISIONS_ID_SIZE];
    bool has_log; /* and the id is that log's */
    unsigned savepoints;
    const char *constraints; /* the last SET CONSTRAINTS, for those that join later; or NULL */
    bool is_doomed;
    smew_error doom;
    bool has_defined;
    const shard_table **own_tables; /* one for each map, or NULL: as it has redefined them */
    arena memory;

    client_branch branches[];
};

/* A verb, the name of the transaction's branch on that backend, and more words. */
void client_put_branch(const shard_client *client, unsigned backend, const char *verb, const char *rest,
                       sqlbuf *sql);

/* Gives back the links, and forgets the transaction. */
void client_end_transaction(shard_client *client);
