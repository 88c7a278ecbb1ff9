/* listener.h: a listener with a thread for each connection, up to the server's limit. A protocol's kind is
 *
 *   const server_kind NAME_kind = {LISTENER_THREADED, .serve = serve};
 *
 * and `serve` talks through channel.h. */
#pragma once
#include "server/channel.h"

SMEW_CHECKED smew_status listener_start(server_endpoint *endpoint, smew_error *err);
void listener_quiesce(server_endpoint *endpoint);
void listener_stop(server_endpoint *endpoint);

#define LISTENER_THREADED .start = listener_start, .quiesce = listener_quiesce, .stop = listener_stop
