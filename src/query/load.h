/* load.h: a load that SQL or the C API asks for, on the session's connection. */
#pragma once
#include "ingest/ingest.h"
#include "query/statement.h"
#include "store/duckdb_newer.h"

/* Loads as raw_ingest does, from the request's sources. `transform_name` may be empty. */
SMEW_CHECKED smew_status query_ingest(query_session *session, str table, str transform_name,
                                      ingest_request request, ingest_receipt *receipt, smew_error *err);

/* The rest follow query_begin. */

/* `text` is one to three names with dots between, each in double quotes if need be. A name of one part
 * goes under smew_ingest_prefix. */
SMEW_CHECKED smew_status query_resolve_target(query_statement *s, str text, store_name *out, smew_error *err);
SMEW_CHECKED smew_status query_resolve_bare_target(query_statement *s, str name, store_name *out,
                                                   smew_error *err);

SMEW_CHECKED smew_status query_load(query_statement *s, store_name table, ingest_request request,
                                    ingest_receipt *receipt, smew_error *err);
/* Reads `path` through DuckDB's file systems, under its rules for access. */
SMEW_CHECKED smew_status query_load_file(query_statement *s, store_name table, const char *path,
                                         ingest_request request, ingest_receipt *receipt, smew_error *err);

/* A file in DuckDB's file systems, as a source. Set `run`, and close it even if opening failed. */
typedef struct {
    const load_run *run;
    duckdb_file_handle handle;
} query_file;

SMEW_CHECKED smew_status query_open_file(duckdb_client_context context, const char *path, query_file *file,
                                         input_source *out, smew_error *err);
void query_close_file(query_file *file);

/* Like query_load for one payload, but with smew_async_insert it is only queued, outside the transaction. */
SMEW_CHECKED smew_status query_load_payload(query_statement *s, store_name table, ingest_request request,
                                            ingest_receipt *receipt, smew_error *err);

/* Whether ingest.<table> means a load, in a catalog that may be empty; and what smew_insert_transform asks of
 * one. */
SMEW_CHECKED smew_status ingest_schema_is_virtual(query_statement *s, str catalog, bool *out,
                                                  smew_error *err);
SMEW_CHECKED smew_status ingest_schema_apply_setting(query_statement *s, ingest_request *request,
                                                     smew_error *err);

/* Whether a temporary table or view has this name, which has a NUL after it. Call it after query_begin. */
bool query_is_temporary(query_statement *s, str name);
