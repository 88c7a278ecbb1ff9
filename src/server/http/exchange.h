/* exchange.h: one HTTP request and its reply. It belongs to its connection's thread, and is used again for
 * the connection's next request. */
#pragma once
#include <microhttpd.h>

#include "server/server.h"

typedef struct http_exchange http_exchange;

/* Replies and returns SMEW_OK, or fails, and the failure is the reply. See http_fail. */
typedef smew_status http_handler(http_exchange *x, smew_error *err);

typedef struct {
    const char *method;
    const char *path;   /* a final * stands for the name of a table */
    query_rights needs; /* QUERY_RIGHTS_NONE for no token at all */
    http_handler *handle;
    metrics_operation operation;
    unsigned detail;     /* for the handler: an OTLP route's signal, or a log route's report */
    uint64_t max_body;   /* if it is lower than the server's */
    bool is_for_tenants; /* a route of the log lake */
} http_route;

struct http_exchange {
    server *server;
    struct MHD_Connection *connection;
    int fd;
    server_watch stranger; /* ends a connection that shows no token for too long */
    request_body body;
    buf reply;

    /* These last for one request. */
    arena memory;
    struct {
        const char *method, *path;
        const http_route *route;
        str table;  /* from the path, decoded */
        str tenant; /* on a route of the log lake; empty if neither the request nor its token names one */
        token_grant grant;
        const char *allowed_origin, *allowed_methods; /* for headers; usually NULL */
        bool is_counted, is_compressed, has_replied, has_unread_body;
        int64_t started, refused;
        unsigned status;
        uint64_t declared_size; /* Content-Length */
        uint64_t rejected;      /* records, for a header */
        struct http_stream *stream;
    } request;
    smew_error failure; /* its code is SMEW_OK while there is none */
};

/* Empty if the request has none. */
str http_header(const http_exchange *x, const char *name);

/* Undoes percent-encoding, into x->memory, which reports a failure. */
str http_decode(http_exchange *x, const char *text);

/* An argument of the query string, decoded. Its ptr is NULL if there is none. */
str http_argument(http_exchange *x, const char *name);

/* Reads such an argument as true or false. One with no value is true. */
SMEW_CHECKED smew_status http_read_flag(const char *name, str text, bool *out, smew_error *err);

/* The weight, from 0 to 1000, that a header such as Accept gives to exactly this item; -1 if it has none. */
int http_weight(str header, str item);
bool http_accepts_gzip(const http_exchange *x);

#define HTTP_JSON "application/json"
#define HTTP_PROTOBUF "application/x-protobuf"

/* Sends x->reply, which then stays as it is until the request ends. `type` is NULL for no body. */
SMEW_CHECKED smew_status http_reply(http_exchange *x, unsigned status, const char *type, smew_error *err);

/* Sends a response that the caller made, and destroys it. */
SMEW_CHECKED smew_status http_send(http_exchange *x, unsigned status, const char *type, bool is_gzip,
                                   struct MHD_Response *response, smew_error *err);

/* Sends x->failure, with x->request.status if that is set, and otherwise the status that a load's would have.
 */
void http_reply_failure(http_exchange *x);

/* Gives a failure its status. */
static inline smew_status http_fail(http_exchange *x, unsigned status, smew_status rc) {
    if (rc) x->request.status = status;
    return rc;
}

/* Finds the route and checks the client, from the request's head alone. */
SMEW_CHECKED smew_status http_admit(http_exchange *x, smew_error *err);

bool http_is_protobuf(const http_exchange *x);

http_handler http_insert, http_export, http_query, http_list_tables, http_describe_table, http_drop_table;

http_handler http_ingest_lines, http_log_report;

/* Makes a reply's body, a block at a time. */
typedef struct {
    smew_status (*write)(void *context, buf *out, size_t wanted, bool *is_done, smew_error *err);
    void (*close)(void *context);
    void *context;
} http_source;

/* Takes a lease with a session, which lasts until the reply has been sent. */
SMEW_CHECKED smew_status http_open_stream(http_exchange *x, query_rights rights, const server_lease **out,
                                          smew_error *err);

/* Then replies with what the source makes, as it does with a query's rows, or with `rc` if that is a failure.
 * It closes the source. */
SMEW_CHECKED smew_status http_stream_source(http_exchange *x, smew_status rc, const char *type,
                                            http_source source, smew_error *err);

http_handler http_console, http_graphql;
const char *http_graphql_type(const http_exchange *x);

/* Gives a failure of SQL its status. */
smew_status http_fail_sql(http_exchange *x, smew_status rc, smew_error *err);

/* RawTree's name for a type of DuckDB's. */
str http_type_name(str duckdb_name);

void http_end_query(http_exchange *x);
