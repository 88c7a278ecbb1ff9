/* trace.h: follows a column back through subqueries and CTEs to the tables that it may be from. It reads no
 * catalog, so a bare name in a join leads to every table; usage.h later keeps those that have it. */
#pragma once
#include "query/adapt/grouping.h"
#include "store/table.h"

typedef struct {
    arena *memory;
    store_name place; /* of bare names */
    void (*found)(void *context, store_name table, str name);
    void *context;
    unsigned steps; /* taken so far. They are limited, since CTEs can branch without end. */
} tracer;

/* `statement` is the SELECT, UPDATE or DELETE that the COLUMN is in. */
void trace_column(tracer *t, const smew_sql_visit *statement, const smew_sql_node *reference);

/* For the query's result column of this name. */
void trace_output(tracer *t, const smew_sql_visit *query, str name);

/* False if the TABLE is a CTE or a file. In x.t, x is taken for a schema. */
bool trace_table(const tracer *t, const smew_sql_visit *statement, const smew_sql_node *table,
                 store_name *out);
