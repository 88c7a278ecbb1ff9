/* welcome.c: the start-up message. It ends up in logs, so it says where the token is and does not show it. */
#include <stdlib.h>

#include "server/server.h"

static const char *const speaks[LISTENER_COUNT] = {
#define LISTENER(name, port, text) text,
#include "server/listeners.def"
#undef LISTENER
};

static void put_shell_word(buf *out, const char *text) {
    buf_put(out, '\'');
    for (; *text; text++) buf_append(out, *text == '\'' ? STR("'\\''") : (str){text, 1});
    buf_put(out, '\'');
}

static void put_token(const server *s, buf *out) {
    token_origin origin = tokens_origin(s->tokens);
    if (origin.path) {
        char *path = realpath(origin.path, NULL);
        buf_printf(out, "\nClients need the token in %s:\n  export SMEW_TOKEN=\"$(cat ", origin.path);
        put_shell_word(out, path ? path : origin.path);
        buf_append(out, STR(")\"\n"));
        free(path);
    } else if (origin.source == TOKEN_GENERATED) { /* there is no other way to learn it */
        buf_printf(out, "\nClients need this token, which ends with the server:\n  export SMEW_TOKEN=%s\n",
                   origin.token);
    } else {
        buf_append(
            out, STR("\nClients need the token that you gave. The lines below expect it in $SMEW_TOKEN.\n"));
    }
}

static void put_arweave_welcome(const server_endpoint *e, buf *out) {
    buf_printf(out, "smew %s is serving an Arweave gateway's data\n  %-9s %-22s GraphQL, with no token\n",
               SMEW_VERSION, e->name, e->address.bound);
    buf_printf(
        out,
        "\nAsk for the newest transactions:\n  curl 'http://%s/graphql' -H 'Content-Type: application/json' "
        "-d '{\"query\":\"{ transactions { edges { node { id } } } }\"}'\n\nReady.\n",
        e->address.reachable);
}

void server_put_welcome(const server *s, buf *out) {
    if (s->config.arweave) {
        put_arweave_welcome(&s->endpoints[LISTENER_http], out);
        return;
    }
    const server_endpoint *e, *end = s->endpoints + LISTENER_COUNT;
    bool is_exposed = false;
    buf_printf(out, "smew %s is serving %s\n", SMEW_VERSION,
               s->config.store.lake.url ? "a lake" : s->config.store.path);
    for (e = s->endpoints; e < end; e++) {
        if (e->fd < 0) continue;
        buf_printf(out, "  %-9s %-22s %s%s\n", e->name, e->address.bound, speaks[e - s->endpoints],
                   s->tls.context ? ", with TLS" : "");
        is_exposed |= !e->address.is_loopback;
    }
    if (is_exposed && !s->tls.context)
        buf_append(out,
                   STR("\nWarning: without --tls-cert, tokens and data cross the network unencrypted.\n"));
    if (s->tokens)
        put_token(s, out);
    else
        buf_append(out,
                   STR("\nNo token is needed: any program on this machine can read and change the data.\n"));
    for (e = s->endpoints; e < end; e++)
        if (e->fd >= 0 && e->kind->put_examples)
            e->kind->put_examples(e, s->tokens ? "$SMEW_TOKEN" : NULL, out);
    buf_append(out, STR("\nReady.\n"));
}

void welcome_put_exporter(const server_endpoint *endpoint, const char *protocol, const char *token,
                          buf *out) {
    buf_printf(out, "\nPoint an OpenTelemetry SDK at it:\n  export OTEL_EXPORTER_OTLP_PROTOCOL=%s\n",
               protocol);
    buf_printf(out, "  export OTEL_EXPORTER_OTLP_ENDPOINT='%s://%s'\n",
               endpoint->server->tls.context ? "https" : "http", endpoint->address.reachable);
    if (token) buf_printf(out, "  export OTEL_EXPORTER_OTLP_HEADERS=\"authorization=Bearer%%20%s\"\n", token);
}
