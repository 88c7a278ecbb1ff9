/* config.h: what a server is told at its start. It borrows every text for as long as it runs. */
#pragma once
#include "base/buf.h"
#include "logs/logs.h"

typedef enum {
#define LISTENER(name, port, speaks) LISTENER_##name,
#include "server/listeners.def"
#undef LISTENER
    LISTENER_COUNT
} listener_id;

/* Where a number is 0, the server takes these. */
#define SERVER_ARWEAVE_PORT 4000
#define SERVER_DEFAULT_BODY_MIB 256
#define SERVER_DEFAULT_BODY_MEMORY_MIB 1024
#define SERVER_DEFAULT_CONNECTIONS 512
#define SERVER_DEFAULT_IDLE_SECONDS 120
#define SERVER_DEFAULT_QUERY_SECONDS 300
#define SERVER_DEFAULT_STOP_SECONDS 10
#define SERVER_DEFAULT_MAINTAIN_SECONDS 60

struct local_job;

typedef struct {
    store_options store;
    store *borrowed_store; /* if set, the server neither opens, locks nor reopens a database */

    /* Does what a command asks for on the local socket. Without it there is no such socket. */
    smew_status (*run_job)(struct local_job *job, smew_error *err);

    /* If all are NULL and the store is not borrowed, every kind listens on its default port. */
    const char *addresses[LISTENER_COUNT];
    bool has_no_listeners;                 /* even so */
    const char *tls_certificate, *tls_key; /* paths of PEM files */

    const char *token; /* one with every right, beside those in the token file */
    bool no_auth;
    const char *const *cors_origins;
    size_t cors_origin_count;

    bool has_log_lake; /* which takes OTLP logs in place of a table */
    logs_tuning log_tuning;

    /* If set, the HTTP listener serves this public API and nothing else, with no tokens. */
    struct arweave *arweave;
    bool has_no_index;

    bool is_async;
    const char *ingest_prefix; /* the catalog or schema of a table whose name has none */

    uint64_t max_body, max_body_memory, max_queue; /* bytes */
    unsigned max_connections;                      /* for each listener */
    unsigned idle_seconds, query_seconds, stop_seconds, maintain_seconds;
    bool log_requests, skips_maintenance;

    void (*put_more_metrics)(void *more_metrics, buf *out); /* optional */
    void *more_metrics;
} server_config;
