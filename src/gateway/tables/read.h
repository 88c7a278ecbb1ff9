/* read.h: one field of Query being answered from its table, for the files that implement tables.h. */
#pragma once
#include "gateway/tables/catalog.h"
#include "graphql/call.h"
#include "query/own.h"
#include "store/lake/numbered.h"

enum { READ_DEFAULT_PAGE = 100, READ_MAX_PAGE = 1000, READ_MAX_VALUES = 10000, READ_MAX_COLUMNS = 20000 };

/* A name that no load gives a column. */
#define READ_POSITION STR("#5172093846")

/* The context of every resolver. Fields of Query run one after another, so it holds the state of one. */
typedef struct {
    query_session *session;
    const table_catalog *catalog;
    smew_error failure; /* the last, if the fault was the database's */

    const served_table *table;
    const graphql_step *step;
    lake_numbering *parts; /* opened when it is first needed */
    lookup wanted;         /* the columns that a query has named */
    lookup cells;          /* a step to its place in a record, plus 1 */
} table_read;

/* Cells are JSON. Those after the steps' own are text, and have no ptr for a NULL. */
typedef const str *table_record;

/* A SELECT list being made from steps. Zeroed but for `read`, it is empty. */
typedef struct {
    table_read *read;
    bound_sql query;
    size_t step_cells;
    const numbered_span *spans; /* if there are any, the only parts of a Parquet table that matter */
    size_t span_count;
} read_query;

/* ---- read.c ---- */

void read_begin(table_read *r, const graphql_step *step);
void read_end(table_read *r);

const graphql_type *read_argument_type(const table_read *r, const char *name);

/* Notes that the column is needed, and gives it. */
const table_column *read_want(table_read *r, const table_column *c);

/* Gives the step the next cell, whose expression the caller then appends, with a comma after it. */
void read_add_cell(read_query *q, const graphql_step *step);

/* Adds a cell for each column below the step: its value, or else this aggregate of it. */
void read_add_columns(read_query *q, const graphql_step *step, str aggregate);

/* Sets r->parts, if it is a Parquet table. */
SMEW_CHECKED smew_status read_open_parts(table_read *r, smew_error *err);

/* Appends " FROM" and the table. With positions, it has only the wanted columns, and READ_POSITION. */
SMEW_CHECKED smew_status read_put_source(const read_query *q, sqlbuf *sql, bool has_positions,
                                         smew_error *err);

/* Runs the query and frees it. Each row of *out is a table_record. */
SMEW_CHECKED smew_status read_fetch(read_query *q, arena *a, db_rows *out, smew_error *err);

/* Reads a page size, or an offset. */
SMEW_CHECKED smew_status read_count(const graphql_value *arguments, const char *name, int64_t most,
                                    int64_t *inout, smew_error *err);

graphql_resolver resolve_record;

/* ---- filter.c ---- */

/* Appends the condition of the `filter` argument. */
SMEW_CHECKED smew_status filter_put(table_read *r, bound_sql *b, smew_error *err);

/* ---- page.c ---- */

typedef struct table_page table_page;

/* Reads what the steps below the connection ask of its page, which may be nothing. */
SMEW_CHECKED smew_status page_read(graphql_call *call, const table_page **out, smew_error *err);
smew_status page_give_rows(graphql_call *call, const table_page *page);
uint64_t page_most_rows(const graphql_step *step);
graphql_resolver resolve_edge, resolve_page_info;

/* ---- totals.c ---- */

graphql_resolver totals_resolve; /* totalCount, aggregate and groups */
uint64_t totals_most_groups(const graphql_step *step);

/* ---- tables.c ---- */

graphql_resolver resolve_table, resolve_connection;
