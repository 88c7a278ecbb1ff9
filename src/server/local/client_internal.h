/* client_internal.h: what client.c shares with client_job.c. */
#pragma once
#include "server/local/client.h"
#include "server/local/socket.h"

enum { CLIENT_WAIT_MILLISECONDS = 50 }; /* between looks at whether to cancel */

struct local_client {
    query_remote remote;
    int fd;
    bool is_lost, has_result;
    buf received;
};

/* Notes that the connection has ended, and says what became of the request. */
smew_status client_lose(local_client *client, const char *consequence, smew_error *err);

/* Reads the start of a DONE or a FAILED in `received`, and leaves *in at what the request gives. */
SMEW_CHECKED smew_status client_take_outcome(local_client *client, message_kind kind, message_reader *in,
                                             smew_error *err);
