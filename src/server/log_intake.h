/* log_intake.h: a request's body into the log lake, the same for every listener. */
#pragma once
#include "logs/logs.h"
#include "server/server.h"

#define LOG_INTAKE_TENANT_HEADER "x-scope-orgid"

/* `encoding` is OTLP_ANY_ENCODING for lines of text. An empty tenant is the default one. */
SMEW_CHECKED smew_status log_intake_store(server *s, str tenant, otlp_encoding encoding, str body,
                                          logs_receipt *receipt, smew_error *err);

/* Moves the cause to the server's log, since it may name files that a tenant should not learn of. */
smew_status log_intake_conceal(const char *verb, smew_error *err);
