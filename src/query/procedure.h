/* procedure.h: table functions that write. DuckDB does not let a function use the connection that calls it,
 * so the session runs each direct call first, once, in the statement's transaction. It then replaces the
 * call's arguments with a ticket, and the function that DuckDB runs gives the receipt of that ticket:
 *
 *   FROM raw_ingest('t', '{"a":1}')   becomes   FROM raw_ingest(NULL, NULL, smew_receipt := 7)
 *
 * With no ticket the function still has its columns, but fails if it runs. */
#pragma once
#include "query/functions.h"
#include "query/statement.h"

typedef struct {
    const char *name;
    const function_field *parameters, *columns;
    size_t positional_count; /* these come first, and may not be NULL */
    bool are_optional;       /* they may all be left out */
    /* Fills a cell for each column, from s->memory. Arguments and cells are text, as in db_rows. */
    smew_status (*run)(query_statement *s, const str *arguments, str *receipt, smew_error *err);
    bool needs_workload; /* and so every statement, which a guest does not see */
} query_procedure;

extern const query_procedure raw_ingest_procedure, raw_ingest_file_procedure, raw_flush_procedure;
extern const query_procedure raw_serve_procedure, raw_serve_stop_procedure, raw_serve_grpc_procedure,
    raw_serve_grpc_stop_procedure;
extern const query_procedure raw_optimize_procedure, raw_project_procedure, raw_stats_load_procedure,
    raw_stats_save_procedure;

/* Runs the statement's direct calls in the order of its text, and rewrites it. */
SMEW_CHECKED smew_status procedures_run(query_statement *s, smew_error *err);

/* Runs one call, in the statement's transaction. The receipt lives in s->memory. */
SMEW_CHECKED smew_status procedures_call(query_statement *s, const query_procedure *procedure,
                                         const str *arguments, db_rows *receipt, smew_error *err);

bool procedures_include(str name);

str procedure_count_cell(query_statement *s, uint64_t count);
