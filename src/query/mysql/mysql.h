/* mysql.h: what a MySQL session has beside its dialect: variables, SHOW, USE, KILL and information_schema.
 * One of MySQL's databases is a schema of DuckDB's. This is the part that a server sees. */
#pragma once
#include "query/session.h"

#define MYSQL_VERSION "8.4.0-smew-" SMEW_VERSION
#define MYSQL_COLLATION "utf8mb4_0900_bin"
#define MYSQL_COLLATION_ID 309

typedef void mysql_connection_visitor(void *visitor, uint64_t id, const char *token, bool is_busy);

/* The server fills it, and keeps the outcome of the last statement up to date. */
typedef struct {
    uint64_t id;
    const char *user;
    unsigned port, max_connections;
    bool has_tls;
    uint64_t max_packet, time_limit_ms;
    int64_t server_started_at; /* by clock_micros */

    int64_t row_count;  /* that it changed, or -1 */
    smew_error failure; /* its code is SMEW_OK if there was none */

    smew_status (*kill)(void *context, uint64_t id, bool ends_connection, smew_error *err);
    void (*list)(void *context, mysql_connection_visitor *visit, void *visitor);
    void *context;
} mysql_client;

/* The session speaks MySQL, and borrows `client` until it closes. */
void mysql_attach_client(query_session *session, const mysql_client *client);

/* The database that USE chose, or nothing. It lasts until the next statement. */
str mysql_database(const query_session *session);

/* How many rows sql_select_limit lets the statement give. */
uint64_t mysql_row_limit(const query_session *session, str statement);

/* These append MySQL's SQL. */
void mysql_put_name(buf *out, str name);
void mysql_put_string(buf *out, str text);
