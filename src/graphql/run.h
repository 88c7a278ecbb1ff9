/* run.h: one request on its way through validation, planning and execution. Each stage reports its errors. */
#pragma once
#include "graphql/graphql.h"
#include "graphql/report.h"

typedef struct {
    const graphql_schema *schema;
    const graphql_request *request;
    arena memory;
    graphql_report report;
    graphql_definition *definitions;
    lookup fragments; /* graphql_definition */
    lookup variables; /* graphql_value, coerced */
    uint64_t work;
} graphql_run;

/* Counts work, and says whether to go on. Fragments can make a short document ask for a great deal. */
bool run_may_work(graphql_run *run, uint64_t amount);

void validate_document(graphql_run *run);

/* Merges the operation's fields into steps below *root. With `is_checking` it takes every field whatever its
 * directives, coerces nothing, and reports fields that cannot merge. */
void plan_operation(graphql_run *run, const graphql_definition *operation, bool is_checking,
                    graphql_step *root);

/* Appends the value of "data". */
void execute_plan(graphql_run *run, const graphql_step *root, buf *out);
