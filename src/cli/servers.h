/* servers.h: the servers that raw_serve and raw_serve_grpc run on the shell's own database, or on the
 * extension's. */
#pragma once
#include "base/arena.h"
#include "query/raw_serve.h"

struct local_job;
struct server;

/* Zeroed, it runs nothing. It stays where it is from servers_offer to servers_close. */
typedef struct {
    query_server_host host;
    struct server *running[QUERY_SERVER_COUNT];
    smew_status (*run_job)(struct local_job *job, smew_error *err); /* if NULL, there is no local socket */
    struct server *local; /* has the local socket, for as long as any of those runs */
    arena memory;         /* the texts that their configurations borrow */
} cli_servers;

void servers_offer(cli_servers *servers, query_session *session);
bool servers_are_running(const cli_servers *servers);

/* Stops them, and says so. Call it before the store closes. */
void servers_close(cli_servers *servers);

/* The start-up message, on standard error. */
void servers_print_welcome(const struct server *s);
