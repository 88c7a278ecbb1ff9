#include "server/server.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/log.h"

static const struct {
    const char *name;
    const server_kind *kind;
    unsigned default_port;
} kinds[LISTENER_COUNT] = {
#define LISTENER(name, port, speaks) {#name, &name##_kind, port},
#include "server/listeners.def"
#undef LISTENER
};

static void fill_defaults(server_config *c) {
    if (!c->max_body) c->max_body = (uint64_t)SERVER_DEFAULT_BODY_MIB << 20;
    if (!c->max_body_memory) c->max_body_memory = (uint64_t)SERVER_DEFAULT_BODY_MEMORY_MIB << 20;
    if (!c->max_connections) c->max_connections = SERVER_DEFAULT_CONNECTIONS;
    if (!c->idle_seconds) c->idle_seconds = SERVER_DEFAULT_IDLE_SECONDS;
    if (!c->query_seconds) c->query_seconds = SERVER_DEFAULT_QUERY_SECONDS;
    if (!c->stop_seconds) c->stop_seconds = SERVER_DEFAULT_STOP_SECONDS;
    if (!c->maintain_seconds) c->maintain_seconds = SERVER_DEFAULT_MAINTAIN_SECONDS;
    bool has_address = c->borrowed_store || c->has_no_listeners;
    for (size_t i = 0; i < LISTENER_COUNT; i++) has_address |= c->addresses[i] != NULL;
    for (size_t i = 0; i < LISTENER_COUNT && !has_address; i++) c->addresses[i] = "127.0.0.1";
}

/* The usual soft limit of 1024 would let connections take the descriptors that the database needs. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit)) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static smew_status bind_endpoints(server *s, smew_error *err) {
    for (size_t i = 0; i < LISTENER_COUNT; i++) {
        server_endpoint *e = &s->endpoints[i];
        const char *text = s->config.addresses[i];
        if (!text) continue;
        unsigned port = s->config.arweave ? SERVER_ARWEAVE_PORT : kinds[i].default_port;
        smew_status rc = address_listen(text, port, s->config.no_auth, &e->fd, &e->address, err);
        if (rc) err_prefix(err, "%s: ", e->name);
        if (rc) return rc;
    }
    return SMEW_OK;
}

/* What is most often wrong comes first, so that a failed start leaves no file behind. */
static smew_status start(server *s, smew_error *err) {
    const server_config *c = &s->config;
    smew_status rc = c->tls_certificate ? tls_load(&s->tls, c->tls_certificate, c->tls_key, err) : SMEW_OK;
    if (!rc) rc = bind_endpoints(s, err);
    if (!rc) rc = watch_start(&s->watches, err);
    if (!rc) rc = lease_open_database(s, err);
    if (!rc && !c->no_auth && !c->arweave)
        rc =
            tokens_open(c->store.token_base ? c->store.token_base : c->store.path, c->token, &s->tokens, err);
    if (!rc) host_start(s);
    if (!rc && !c->borrowed_store) rc = keeper_start(s, err);
    if (!rc && c->arweave && !c->has_no_index) rc = indexer_start(s, err);
    for (server_endpoint *e = s->endpoints; !rc && e < s->endpoints + LISTENER_COUNT; e++)
        if (e->fd >= 0) rc = e->kind->start(e, err);
    return rc;
}

smew_status server_start(const server_config *config, server **out, smew_error *err) {
    server *s = *out = calloc(1, sizeof *s);
    if (!s) return err_no_memory(err);
    s->config = *config;
    s->started_at = clock_micros();
    fill_defaults(&s->config);
    s->bodies.limit = s->config.max_body_memory;
    for (size_t i = 0; i < LISTENER_COUNT; i++)
        s->endpoints[i] = (server_endpoint){s, kinds[i].name, kinds[i].kind, .fd = -1};
    lease_init(&s->leases);
    keeper_init(&s->keeper);
    raise_descriptor_limit();

    sigset_t blocked, before;
    sigemptyset(&blocked);
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(signals); i++) sigaddset(&blocked, signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    smew_status rc = start(s, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!rc) return SMEW_OK;
    smew_error later;
    if (server_stop(s, &later)) log_event(LOG_ERROR, "stop_failed", {"error", .text = str_of(later.message)});
    *out = NULL;
    return rc;
}

static bool outwait_requests(server *s, int64_t micros) {
    int64_t deadline = clock_micros() + micros;
    while (s->requests_in_flight && clock_micros() < deadline) usleep(2 * CLOCK_MILLISECOND);
    return !s->requests_in_flight;
}

smew_status server_stop(server *s, smew_error *err) {
    if (!s) return SMEW_OK;
    server_endpoint *end = s->endpoints + LISTENER_COUNT;
    s->is_stopping = true;
    host_quiesce(&s->local);
    for (server_endpoint *e = s->endpoints; e < end; e++)
        if (e->state) e->kind->quiesce(e);
    /* New clients are refused at once, and not left in the backlog. */
    for (server_endpoint *e = s->endpoints; e < end; e++)
        if (e->fd >= 0) shutdown(e->fd, SHUT_RDWR);
    if (!outwait_requests(s, s->config.stop_seconds * CLOCK_SECOND))
        log_event(LOG_WARNING, "interrupting", {"requests", .number = (int64_t)s->requests_in_flight});
    lease_turn_away(s);
    outwait_requests(s, CLOCK_SECOND); /* so that an interrupted query can say why it ended */
    for (server_endpoint *e = s->endpoints; e < end; e++)
        if (e->state) e->kind->stop(e);
    host_stop(&s->local);
    indexer_stop(&s->indexer);
    keeper_stop(&s->keeper);
    smew_status rc = lease_close_database(s, err);
    watch_stop(&s->watches);
    for (server_endpoint *e = s->endpoints; e < end; e++)
        if (e->fd >= 0) close(e->fd);
    tokens_close(s->tokens);
    tls_free(&s->tls);
    tables_close_desk(&s->graphql);
    free(s);
    return rc;
}

/* The count rises before the flag is read, so a stop either sees the request or is seen by it. */
smew_status server_begin_request(server *s, smew_error *err) {
    s->requests_in_flight++;
    if (!s->is_stopping) return SMEW_OK;
    s->requests_in_flight--;
    return err_set(err, SMEW_CANCELLED, -1, "the server is stopping");
}

void server_end_request(server *s) { s->requests_in_flight--; }
