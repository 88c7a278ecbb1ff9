/* transform.h: named explode paths: the built-in ones, and those that users store in the database. Names
 * ignore ASCII case. One that starts with "otlp-" reads its input as OpenTelemetry (docs/otlp.md).
 * Each call runs in the connection's transaction. With a NULL connection there are only the built-ins. */
#pragma once
#include "ingest/ingest.h"

typedef struct {
    str name; /* in lower case */
    str explode;
    bool is_builtin;
} transform;

/* The built-ins, and then users' transforms by name. The list lives in the arena. */
SMEW_CHECKED smew_status transform_list(duckdb_connection con, arena *a, const transform **out, size_t *count,
                                        smew_error *err);

/* out->name.ptr is NULL if there is none. A built-in is found without a query. */
SMEW_CHECKED smew_status transform_find(duckdb_connection con, str name, arena *a, transform *out,
                                        smew_error *err);

/* Adds or replaces a user's transform. Refuses the name of a built-in, and a path that no load would take. */
SMEW_CHECKED smew_status transform_define(duckdb_connection con, str name, str explode, smew_error *err);

/* Sets the request's `explode` and `otlp` from the transform, borrowing from the arena. An empty name changes
 * nothing. Fails if the name is unknown, or if the request has a path already. */
SMEW_CHECKED smew_status transform_apply(duckdb_connection con, str name, arena *a, ingest_request *request,
                                         smew_error *err);

/* The same, from a list that transform_list gave earlier. */
SMEW_CHECKED smew_status transform_apply_among(const transform *all, size_t count, str name,
                                               ingest_request *request, smew_error *err);

/* For a server, whose sources are export requests of a known signal and encoding, plain or compressed. A
 * body that cannot be decoded fails the load with SMEW_INVALID. A bad record in one that can costs only
 * itself, so the receipt's `rejected.count` is what a partial success reports. otlp_detect_signal finds the
 * signal of a JSON body that came without one. */
void transform_apply_otlp(otlp_signal signal, otlp_encoding encoding, ingest_request *request);

/* Splits a dotted path into at most SHRED_MAX_EXPLODE keys, adding to *count. */
SMEW_CHECKED smew_status transform_split_path(str path, str *keys, uint32_t *count, smew_error *err);
