/* intake.h: a request's body into a table, the same for every listener. */
#pragma once
#include "ingest/ingest.h"
#include "server/server.h"

enum { INTAKE_RETRY_SECONDS = 1 };

/* Whose fault a failure is. An exporter drops its data after the first two, and sends it again after the
 * rest. */
typedef enum { INTAKE_INVALID, INTAKE_TOO_LARGE, INTAKE_OVERLOADED, INTAKE_UNAVAILABLE } intake_fault;

intake_fault intake_fault_of(const smew_error *err);

/* Stores `body`, which is not compressed, as `request` says; its sources are filled in here. `transform_name`
 * may be empty. The caller frees the receipt, which is zeroed. */
SMEW_CHECKED smew_status intake_store(server *s, str table, str transform_name, str body,
                                      ingest_request request, ingest_receipt *receipt, smew_error *err);

/* The table that a client's name means: a bare one goes under the server's prefix. */
str intake_qualify(const server *s, str table, arena *a);
