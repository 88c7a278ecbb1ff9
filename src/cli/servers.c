#include "cli/servers.h"

#include "cli/terminal.h"
#include "server/server.h"

static const listener_id listeners[QUERY_SERVER_COUNT] = {LISTENER_http, LISTENER_grpc};
static const char *const names[QUERY_SERVER_COUNT] = {"HTTP", "gRPC"};

void servers_print_welcome(const server *s) {
    buf text = {0}, safe = {0};
    server_put_welcome(s, &text);
    terminal_put_lines(&safe, buf_str(&text));
    fputs(buf_cstr(&safe), stderr);
    buf_free(&text);
    buf_free(&safe);
}

static const char *keep_address(const query_server_request *request, arena *a) {
    bool needs_brackets = strchr(request->host, ':') && *request->host != '[';
    buf address = {0};
    buf_printf(&address, needs_brackets ? "[%s]:%u" : "%s:%u", request->host, request->port);
    const char *kept = arena_copy(a, buf_str(&address)).ptr;
    a->failed |= address.failed;
    buf_free(&address);
    return kept;
}

bool servers_are_running(const cli_servers *servers) {
    for (query_server_kind kind = 0; kind < QUERY_SERVER_COUNT; kind++)
        if (servers->running[kind]) return true;
    return false;
}

static smew_status stop_local_if_last(cli_servers *servers, smew_error *err) {
    if (servers_are_running(servers)) return SMEW_OK;
    server *local = servers->local;
    servers->local = NULL;
    return server_stop(local, err);
}

static smew_status start(query_server_host *host, store *s, const query_server_request *request,
                         unsigned *bound_port, smew_error *err) {
    cli_servers *servers = (cli_servers *)host;
    server **slot = &servers->running[request->kind];
    if (*slot)
        return err_set(err, SMEW_INVALID, -1, "the %s server is already running", names[request->kind]);
    arena *a = &servers->memory;
    server_config config = {.store.path = store_path(s) ? store_path(s) : ":memory:",
                            .borrowed_store = s,
                            .token = arena_copy(a, str_of(request->token)).ptr,
                            .no_auth = request->no_auth,
                            .is_async = request->is_async,
                            .ingest_prefix = arena_copy(a, str_of(request->ingest_prefix)).ptr};
    config.addresses[listeners[request->kind]] = keep_address(request, a);
    server_config socket_only = {
        .store = config.store, .borrowed_store = s, .run_job = servers->run_job, .no_auth = true};
    smew_error later;
    smew_status rc = a->failed ? err_no_memory(err) : SMEW_OK;
    if (!rc && !servers->local && servers->run_job) rc = server_start(&socket_only, &servers->local, err);
    if (!rc) rc = server_start(&config, slot, err);
    if (rc && stop_local_if_last(servers, &later)) terminal_report(&later);
    if (rc) return rc;
    *bound_port = (*slot)->endpoints[listeners[request->kind]].address.port;
    servers_print_welcome(*slot);
    return SMEW_OK;
}

static smew_status stop(query_server_host *host, query_server_kind kind, bool *was_running, smew_error *err) {
    cli_servers *servers = (cli_servers *)host;
    server *s = servers->running[kind];
    servers->running[kind] = NULL;
    *was_running = s != NULL;
    smew_error later;
    smew_status rc = server_stop(s, err), local_rc = stop_local_if_last(servers, rc ? &later : err);
    return rc ? rc : local_rc;
}

void servers_offer(cli_servers *servers, query_session *session) {
    servers->host = (query_server_host){start, stop};
    query_offer_servers(session, &servers->host);
}

void servers_close(cli_servers *servers) {
    for (query_server_kind kind = 0; kind < QUERY_SERVER_COUNT; kind++) {
        smew_error err;
        bool was_running;
        if (stop(&servers->host, kind, &was_running, &err)) terminal_report(&err);
        if (was_running)
            fprintf(stderr, "The %s server stopped with \"smew sql\". \"smew serve\" keeps one running.\n",
                    names[kind]);
    }
    arena_free(&servers->memory);
}
