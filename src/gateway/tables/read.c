#include "gateway/tables/read.h"

#include <inttypes.h>

#include "graphql/graphql.h"

void read_end(table_read *r) {
    numbered_close(r->parts);
    r->parts = NULL;
    lookup_free(&r->wanted);
    lookup_free(&r->cells);
    r->wanted = r->cells = (lookup){0};
}

void read_begin(table_read *r, const graphql_step *step) {
    read_end(r);
    r->table = step->field->data;
    r->step = step;
}

const graphql_type *read_argument_type(const table_read *r, const char *name) {
    return type_named(schema_member(r->catalog->schema, &r->step->field->arguments, str_of(name))->type);
}

/* If memory runs out, the query fails for the lack of the column. */
const table_column *read_want(table_read *r, const table_column *c) {
    if (!lookup_get(&r->wanted, NULL, c->name)) lookup_add(&r->wanted, NULL, c->name, (void *)c);
    return c;
}

void read_add_cell(read_query *q, const graphql_step *step) {
    void *place =
        (void *)(uintptr_t)++q->step_cells; /* NOLINT(performance-no-int-to-ptr): a number, never followed */
    q->query.sql.text.failed |= !lookup_add(&q->read->cells, step, STR(""), place);
}

void read_add_columns(read_query *q, const graphql_step *step, str aggregate) {
    GRAPHQL_EACH_STEP (below, step) {
        const table_column *c = below->field->data;
        if (!c) {
            read_add_columns(q, below, aggregate);
            continue;
        }
        table_scalar scalar = str_equal(aggregate, STR("avg"))   ? SCALAR_FLOAT
                              : str_equal(aggregate, STR("sum")) ? scalars_of_sum(c->scalar)
                                                                 : c->scalar;
        read_add_cell(q, below);
        sqlbuf_format(&q->query.sql, "$q($i)$q, ", aggregate, read_want(q->read, c)->name,
                      scalars_output_cast(scalar, c->is_list));
    }
}

smew_status read_open_parts(table_read *r, smew_error *err) {
    if (!r->table->is_parquet || r->parts) return SMEW_OK;
    return numbered_open(query_store(r->session), query_connection(r->session), r->table->name, &r->parts,
                         err);
}

smew_status read_put_source(const read_query *q, sqlbuf *sql, bool has_positions, smew_error *err) {
    table_read *r = q->read;
    const served_table *t = r->table;
    smew_status rc = has_positions ? read_open_parts(r, err) : SMEW_OK;
    if (rc) return rc;
    sqlbuf_trusted(sql, has_positions ? STR(" FROM (") : STR(" FROM "));
    if (has_positions && t->is_parquet) {
        numbered_put_rows(sql, r->parts, q->spans, q->span_count, &r->wanted, READ_POSITION);
    } else if (has_positions) {
        bool hides_rowid = false;
        sqlbuf_raw(sql, "SELECT ");
        for (const table_column *c = t->columns; c < t->columns + t->column_count; c++) {
            if (lookup_get(&r->wanted, NULL, c->name)) sqlbuf_format(sql, "$i, ", c->name);
            hides_rowid |= str_equal_fold(c->name, STR("rowid"));
        }
        sqlbuf_format(sql, "$q AS $i FROM ", hides_rowid ? STR("row_number() OVER () - 1") : STR("rowid"),
                      READ_POSITION);
    }
    if (!has_positions || !t->is_parquet) table_put_name(sql, &t->name);
    if (has_positions) sqlbuf_raw(sql, ")");
    return SMEW_OK;
}

static smew_status keep_chunk(const query_result *result, size_t json_cells, buf *cells, arena *a,
                              smew_error *err) {
    buf scratch = {0};
    for (size_t row = 0; row < result->rows && a->used <= GRAPHQL_MAX_RESPONSE; row++) {
        for (size_t i = 0; i < result->column_count; i++) {
            const query_values *values = &result->columns[i];
            str cell = {0};
            scratch.len = 0;
            if (!values_is_null(values, row)) {
                if (i < json_cells) values_put_json(&scratch, values, row);
                cell = arena_copy(a, i < json_cells ? buf_str(&scratch) : values_text(values, row, &scratch));
            }
            buf_write(cells, &cell, sizeof cell);
        }
    }
    bool failed = scratch.failed || cells->failed || a->failed;
    buf_free(&scratch);
    if (a->used > GRAPHQL_MAX_RESPONSE)
        return err_set(err, SMEW_LIMIT, -1, "The rows have over %d MiB. Ask for less.",
                       GRAPHQL_MAX_RESPONSE >> 20);
    return failed ? err_no_memory(err) : SMEW_OK;
}

smew_status read_fetch(read_query *q, arena *a, db_rows *out, smew_error *err) {
    if (q->step_cells > READ_MAX_COLUMNS) {
        bound_free(&q->query);
        return err_set(err, SMEW_LIMIT, -1, "One table is asked for over %d fields.", READ_MAX_COLUMNS);
    }
    query_result *result;
    buf cells = {0};
    *out = (db_rows){0};
    smew_status rc = query_run_own(q->read->session, &q->query, &result, err);
    while (!rc && !(rc = query_result_next(result, err)) && result->rows) {
        rc = keep_chunk(result, q->step_cells, &cells, a, err);
        out->rows += result->rows;
        out->columns = result->column_count;
    }
    query_result_free(result);
    out->cells = (str *)(void *)buf_keep(&cells, a).ptr;
    if (rc) q->read->failure = *err;
    char *excerpt = rc ? strstr(err->message, "\n\nLINE ") : NULL; /* of SQL that the client never wrote */
    if (excerpt) *excerpt = '\0';
    /* The failure has aborted the transaction, and other fields have yet to be read. */
    if (rc) duckdb_query(query_connection(q->read->session), "ROLLBACK; BEGIN TRANSACTION READ ONLY", NULL);
    return rc || !a->failed ? rc : err_no_memory(err);
}

smew_status read_count(const graphql_value *arguments, const char *name, int64_t most, int64_t *inout,
                       smew_error *err) {
    const graphql_value *given = graphql_given(arguments, name);
    if (!given) return SMEW_OK;
    int64_t count = db_int(given->text);
    if (count < 0 || count > most)
        return err_set(err, SMEW_INVALID, -1, "\"%s\" must be from 0 to %" PRId64 ".", name, most);
    *inout = count;
    return SMEW_OK;
}

/* SQL spells a time "2026-01-02 03:04:05", perhaps with "+00". `json` is one of those, or a list. */
static str in_iso_form(str json, arena *a) {
    buf out = {0};
    for (bool is_time = false; json.len; json = str_skip(json, 1)) {
        if (str_starts_with(json, STR("+00\""))) json = str_skip(json, STR("+00").len);
        char c = *json.ptr;
        if (c == '"' && is_time) buf_put(&out, 'Z');
        bool is_gap = c == ' ' && json.len > 1 && ascii_is_digit(json.ptr[1]) && out.len &&
                      ascii_is_digit(out.ptr[out.len - 1]);
        is_time = is_gap || (is_time && c != '"');
        buf_put(&out, is_gap ? 'T' : c);
    }
    return buf_keep(&out, a);
}

/* DuckDB's JSON can hold NaN and Infinity, which no client could parse. Gives the first, or NULL. */
static const char *find_non_number(str json) {
    bool in_string = false;
    for (size_t i = 0; i < json.len && *json.ptr != '"'; i++) {
        if (json.ptr[i] == '"') in_string = !in_string;
        if (!in_string && json.ptr[i] == 'N') return "NaN";
        if (!in_string && json.ptr[i] == 'I') return i && json.ptr[i - 1] == '-' ? "-Infinity" : "Infinity";
        i += json.ptr[i] == '\\';
    }
    return NULL;
}

smew_status resolve_record(graphql_call *call, smew_error *err) {
    const table_read *r = call->context;
    size_t place = (uintptr_t)lookup_get(&r->cells, call->step, STR(""));
    if (!place) return graphql_give_object(call, call->object);
    str cell = ((table_record)call->object)[place - 1];
    str scalar = type_named(call->step->field->type)->name;
    if (cell.ptr && str_equal(scalar, STR("DateTime"))) cell = in_iso_form(cell, call->memory);
    const char *odd = cell.ptr ? find_non_number(cell) : NULL;
    if (odd) return err_set(err, SMEW_INVALID, -1, "A %.*s cannot hold %s.", STR_ARG(scalar), odd);
    return graphql_give_json(call, cell);
}
