#include "query/adapt/listings.h"

#include <stdlib.h>

#include "query/adapt/projection.h"
#include "query/adapt/usage.h"
#include "query/calls.h"
#include "query/session_internal.h"

#define QUERIES_FUNCTION "smew_queries"

/* The cells are gathered in a buf of str. */
typedef smew_status lister(store *s, duckdb_connection con, arena *a, buf *cells, smew_error *err);

typedef struct {
    const char *name;
    const function_field *columns;
    lister *list;
    bool reads_catalog;
} listing;

typedef struct listing_rows {
    const listing *of;
    db_rows rows;
    struct listing_rows *next;
} listing_rows;

static smew_status list_stats(store *s, duckdb_connection con, arena *a, buf *cells, smew_error *err) {
    usage used;
    smew_status rc = usage_read(s, con, a, &used, err);
    for (size_t i = 0; !rc && i < used.count; i++) {
        const workload_entry *e = &used.entries[i];
        if (e->kind != WORKLOAD_COLUMN) continue;
        str row[] = {usage_label(a, &e->table), e->item, db_int_cell(a, e->counts[WORKLOAD_USES]),
                     db_int_cell(a, e->counts[WORKLOAD_GROUPS])};
        buf_write(cells, row, sizeof row);
    }
    return rc;
}

static smew_status list_projections(store *s, duckdb_connection con, arena *a, buf *cells, smew_error *err) {
    enum { CATALOG, SCHEMA, NAME, COMMENT };
    usage used;
    sqlbuf sql = {0};
    db_rows made;
    sqlbuf_format(&sql,
                  "SELECT database_name, schema_name, table_name, comment FROM duckdb_tables() "
                  "WHERE starts_with(comment, $s)",
                  STR(PROJECTION_COMMENT));
    smew_status rc = db_query(con, &sql, a, &made, err);
    if (!rc) rc = usage_read(s, con, a, &used, err);
    for (size_t i = 0; !rc && i < used.count; i++) {
        const workload_entry *e = &used.entries[i];
        if (e->kind != WORKLOAD_GROUP_SET) continue;
        store_name wanted = projection_name(a, &e->table);
        str row[] = {usage_label(a, &e->table),
                     usage_show_list(a, e->item),
                     db_int_cell(a, e->counts[WORKLOAD_USES]),
                     {0}};
        for (size_t j = 0; j < made.rows; j++) {
            const str *found = &made.cells[j * made.columns];
            if (table_is_same(&wanted, &(store_name){found[CATALOG], found[SCHEMA], found[NAME]}) &&
                str_equal(str_skip(found[COMMENT], strlen(PROJECTION_COMMENT)), row[1]))
                row[3] = found[NAME];
        }
        buf_write(cells, row, sizeof row);
    }
    return rc;
}

static int by_time(const void *left, const void *right) {
    int64_t a = ((const workload_entry *)left)->counts[WORKLOAD_MICROS],
            b = ((const workload_entry *)right)->counts[WORKLOAD_MICROS];
    return (a < b) - (a > b);
}

static smew_status list_queries(store *s, duckdb_connection con, arena *a, buf *cells, smew_error *err) {
    (void)con;
    workload_entry *queries;
    size_t count;
    smew_status rc = workload_read(store_workload(s), true, a, &queries, &count, err);
    if (!rc) qsort(queries, count, sizeof *queries, by_time);
    for (const workload_entry *q = queries; !rc && q < queries + count; q++) {
        int64_t calls = q->counts[WORKLOAD_USES], micros = q->counts[WORKLOAD_MICROS];
        str row[] = {q->detail,
                     db_int_cell(a, calls),
                     db_int_cell(a, micros),
                     db_int_cell(a, calls ? micros / calls : 0),
                     db_int_cell(a, q->counts[WORKLOAD_ROWS]),
                     q->item};
        buf_write(cells, row, sizeof row);
    }
    return rc;
}

// clang-format off
static const listing listings[] = {
    {"raw_stats",
     (const function_field[]){{"table", DUCKDB_TYPE_VARCHAR}, {"column", DUCKDB_TYPE_VARCHAR},
                              {"filter_count", DUCKDB_TYPE_BIGINT}, {"group_count", DUCKDB_TYPE_BIGINT}, {0}},
     list_stats, true},
    {"raw_projections",
     (const function_field[]){{"table", DUCKDB_TYPE_VARCHAR}, {"group_columns", DUCKDB_TYPE_VARCHAR},
                              {"observed", DUCKDB_TYPE_BIGINT}, {"projection", DUCKDB_TYPE_VARCHAR}, {0}},
     list_projections, true},
    {QUERIES_FUNCTION,
     (const function_field[]){{"digest", DUCKDB_TYPE_VARCHAR}, {"calls", DUCKDB_TYPE_BIGINT},
                              {"total_ms", DUCKDB_TYPE_DOUBLE}, {"mean_ms", DUCKDB_TYPE_DOUBLE},
                              {"rows", DUCKDB_TYPE_BIGINT}, {"hash", DUCKDB_TYPE_VARCHAR}, {0}},
     list_queries, false},
};
// clang-format on

static smew_status read_rows(const listing *l, store *s, duckdb_connection con, arena *a, db_rows *out,
                             smew_error *err) {
    buf cells = {0};
    smew_status rc = l->list(s, con, a, &cells, err);
    *out = (db_rows){.columns = 1, .cells = (str *)(void *)arena_copy(a, buf_str(&cells)).ptr};
    while (l->columns[out->columns].name) out->columns++;
    out->rows = BUF_COUNT(cells, str) / out->columns;
    if (!rc && (cells.failed || a->failed)) rc = err_no_memory(err);
    buf_free(&cells);
    return rc;
}

static const listing_rows *find_rows(const query_statement *s, const listing *l) {
    const listing_rows *known = s ? s->listings : NULL;
    while (known && known->of != l) known = known->next;
    return known;
}

/* Through a view or a macro, it takes a connection of its own, and so sees only what is committed. */
static void bind(duckdb_bind_info info) {
    const function_owner *owner = duckdb_bind_get_extra_info(info);
    const listing *l = owner->detail;
    const query_session *session = functions_bind_session(info);
    const listing_rows *known = find_rows(session ? session->statement : NULL, l);
    if (known) return functions_bind_rows(info, l->columns, &known->rows, NULL);
    arena scratch = {0};
    duckdb_connection con = NULL;
    db_rows rows;
    smew_error err;
    smew_status rc = l->reads_catalog ? store_connect(owner->store, &con, &err) : SMEW_OK;
    if (!rc) rc = read_rows(l, owner->store, con, &scratch, &rows, &err);
    if (rc)
        duckdb_bind_set_error(info, functions_message(&err));
    else
        functions_bind_rows(info, l->columns, &rows, NULL);
    duckdb_disconnect(&con);
    arena_free(&scratch);
}

smew_status listings_register(store *s, duckdb_connection con, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const listing *l = listings; !rc && l < listings + COUNT_OF(listings); l++) {
        duckdb_table_function function =
            functions_start_table((function_owner){s, l}, l->name, NULL, 0, bind);
        functions_scan_rows(function);
        rc = functions_register_table(con, function, err);
    }
    return rc;
}

static bool is_called(query_statement *s, smew_sql_token token, const char *name) {
    return tokens_is_name(token) && token.length <= strlen(name) + 2 &&
           str_equal_fold(query_unquote(s, token), str_of(name));
}

/* Whether the text has queries.something, for which the function needs the table's name as its alias. */
static bool has_qualifier(query_statement *s) {
    smew_sql_lexer lexer = query_lex(s->text);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        if (is_called(s, token, "queries") && smew_sql_token_is(tokens_peek(lexer), ".")) return true;
    return false;
}

static smew_status replace_queries_table(query_statement *s, smew_error *err) {
    if (!strcasestr(s->text.ptr, "_smew")) return SMEW_OK;
    sqlbuf sql = {0};
    smew_sql_lexer lexer = query_lex(s->text);
    const char *copied = s->text.ptr;
    bool is_qualifier = has_qualifier(s);
    smew_sql_token before = {0}, first = {0}, last = {0}; /* what precedes a name, and its parts so far */
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;
         last = token) {
        if (!smew_sql_token_is(last, ".") && !smew_sql_token_is(token, ".")) before = last, first = token;
        smew_sql_lexer after = lexer;
        if (!is_called(s, token, "_smew") || !smew_sql_token_is(smew_sql_next_token(&after), ".")) continue;
        smew_sql_token name = smew_sql_next_token(&after), next = tokens_peek(after);
        bool is_deleted = s->head.kind == SMEW_SQL_DELETE && name.text == s->head.name.text;
        bool needs_from = TOKEN_IS(before, "DESCRIBE", "DESC", "SUMMARIZE", "SHOW");
        if (!is_called(s, name, "queries") || is_deleted || TOKEN_IS(next, ".", "(") ||
            !(needs_from || TOKEN_IS(before, "FROM", "JOIN", ",", "(", "USING", "PIVOT")))
            continue;
        bool needs_alias = is_qualifier && !smew_sql_token_is(next, "AS") && !is_called(s, next, "queries");
        sqlbuf_format(&sql, "$q$q" QUERIES_FUNCTION "()$q", str_between(copied, first.text),
                      needs_from ? STR("FROM ") : STR(""), needs_alias ? STR(" AS queries ") : STR(""));
        copied = name.text + name.length;
    }
    if (copied == s->text.ptr) return SMEW_OK;
    sqlbuf_trusted(&sql, str_of(copied));
    return query_rewrite(s, &sql, err);
}

smew_status listings_prepare(query_statement *s, smew_error *err) {
    smew_status rc = replace_queries_table(s, err);
    calls_finder finder = calls_start(s->text, &s->head);
    for (query_call call; !rc && calls_next(&finder, &call);) {
        for (const listing *l = listings; !rc && l < listings + COUNT_OF(listings); l++) {
            if (!str_equal_fold(call.name, str_of(l->name)) || find_rows(s, l)) continue;
            listing_rows *known = arena_raw(&s->memory, 1, sizeof *known);
            if (!known) return err_no_memory(err);
            *known = (listing_rows){.of = l, .next = s->listings};
            s->listings = known;
            rc = read_rows(l, s->store, s->con, &s->memory, &known->rows, err);
        }
    }
    return rc;
}
