#include "query/raw_serve.h"

#include "query/procedure.h"
#include "query/session_internal.h"
#include "query/settings.h"

enum { HOST, PORT, TOKEN, NO_AUTH, ASYNC, INGEST_PREFIX };
enum { HOST_ECHO, BOUND_PORT, AUTH };
enum { HTTP_PORT = 9999, GRPC_PORT = 4317, LAST_PORT = 65535 }; /* the defaults are RawDuck's */

void query_offer_servers(query_session *session, query_server_host *host) { session->server_host = host; }

static smew_status check_host(const query_statement *s, smew_error *err) {
    if (s->session->server_host) return SMEW_OK;
    return err_set(err, SMEW_DENIED, -1,
                   "only \"smew sql\" can start and stop a server, on a database that it has opened itself");
}

static smew_status set_prefix_for_all(query_statement *s, str prefix, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SET GLOBAL smew_ingest_prefix = $s; SET GLOBAL rawduck_ingest_prefix = $s", prefix,
                  prefix);
    return db_run(s->con, &sql, err);
}

static smew_status start(query_statement *s, query_server_kind kind, const str *arguments, str *receipt,
                         smew_error *err) {
    int64_t port = arguments[PORT].ptr         ? db_int(arguments[PORT])
                   : kind == QUERY_SERVER_HTTP ? HTTP_PORT
                                               : GRPC_PORT;
    if (port < 0 || port > LAST_PORT)
        return err_set(err, SMEW_INVALID, -1, "the port must be from 0 to %d", LAST_PORT);
    for (size_t i = HOST; i <= INGEST_PREFIX; i++)
        if (arguments[i].ptr && strlen(arguments[i].ptr) != arguments[i].len)
            return err_set(err, SMEW_INVALID, -1, "a server's arguments may not hold a NUL");
    str host = arguments[HOST].len ? arguments[HOST] : STR("127.0.0.1"), prefix = arguments[INGEST_PREFIX];
    str prefix_in_use = prefix.len ? prefix : settings_read(s, "smew_ingest_prefix");
    query_server_request request = {.kind = kind,
                                    .host = host.ptr,
                                    .token = arguments[TOKEN].len ? arguments[TOKEN].ptr : "",
                                    .ingest_prefix = prefix_in_use.len ? prefix_in_use.ptr : "",
                                    .port = (unsigned)port,
                                    .is_async = db_true(arguments[ASYNC]),
                                    .no_auth = db_true(arguments[NO_AUTH])};
    if (request.no_auth && *request.token)
        return err_set(err, SMEW_INVALID, -1, "give a token or no_auth, not both");
    query_server_host *servers = s->session->server_host;
    unsigned bound_port = 0;
    smew_status rc = check_host(s, err);
    if (!rc) rc = servers->start(servers, s->store, &request, &bound_port, err);
    if (!rc && prefix.len) rc = set_prefix_for_all(s, prefix, err);
    receipt[HOST_ECHO] = host;
    receipt[BOUND_PORT] = procedure_count_cell(s, bound_port);
    receipt[AUTH] = request.no_auth ? STR("false") : STR("true");
    return rc;
}

static smew_status stop(query_statement *s, query_server_kind kind, str *receipt, smew_error *err) {
    query_server_host *servers = s->session->server_host;
    bool was_running = false;
    smew_status rc = check_host(s, err);
    if (!rc) rc = servers->stop(servers, kind, &was_running, err);
    *receipt = was_running ? STR("true") : STR("false");
    return rc;
}

static smew_status start_http(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    return start(s, QUERY_SERVER_HTTP, arguments, receipt, err);
}

static smew_status start_grpc(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    return start(s, QUERY_SERVER_GRPC, arguments, receipt, err);
}

static smew_status stop_http(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    (void)arguments;
    return stop(s, QUERY_SERVER_HTTP, receipt, err);
}

static smew_status stop_grpc(query_statement *s, const str *arguments, str *receipt, smew_error *err) {
    (void)arguments;
    return stop(s, QUERY_SERVER_GRPC, receipt, err);
}

static const function_field parameters[] = {{"host", DUCKDB_TYPE_VARCHAR},
                                            {"port", DUCKDB_TYPE_BIGINT},
                                            {"token", DUCKDB_TYPE_VARCHAR},
                                            {"no_auth", DUCKDB_TYPE_BOOLEAN},
                                            {"async", DUCKDB_TYPE_BOOLEAN},
                                            {"ingest_prefix", DUCKDB_TYPE_VARCHAR},
                                            {0}};
static const function_field started[] = {
    {"host", DUCKDB_TYPE_VARCHAR}, {"port", DUCKDB_TYPE_INTEGER}, {"auth", DUCKDB_TYPE_BOOLEAN}, {0}};
static const function_field none[] = {{0}}, stopped[] = {{"stopped", DUCKDB_TYPE_BOOLEAN}, {0}};

const query_procedure raw_serve_procedure = {"raw_serve", parameters, started, .run = start_http};
const query_procedure raw_serve_grpc_procedure = {"raw_serve_grpc", parameters, started, .run = start_grpc};
const query_procedure raw_serve_stop_procedure = {"raw_serve_stop", none, stopped, .run = stop_http};
const query_procedure raw_serve_grpc_stop_procedure = {"raw_serve_grpc_stop", none, stopped,
                                                       .run = stop_grpc};
