/* rows.c: a backend's reply as a result. Its cells are already the client's text, so DuckDB takes no part.
 * A query holds its link only until its last row has been read ahead; a write is read to its end at once. */
#include <stdlib.h>

#include "base/codes.h"
#include "base/number.h"
#include "query/dialect/state.h"
#include "query/guard/guard.h"
#include "query/merge/merge.h"
#include "query/postgres/types.h"
#include "query/remote.h"
#include "query/session_internal.h"
#include "query/sharded/job.h"

enum { CHUNK_ROWS = 1024, CHUNK_BYTES = 256 << 10, MOST_RETURNED_BYTES = 1 << 30 };

typedef struct {
    query_remote remote; /* first, so that it leads here */
    query_session *session;
    shard_client *client;
    shard_link *link; /* while more rows may come */
    buf rows;         /* const str *; those before `given` have gone */
    size_t given;
} row_stream;

static const str *keep_row(const str *cells, size_t count, arena *a) {
    str *kept = arena_raw(a, count, sizeof *kept);
    for (size_t i = 0; kept && i < count; i++) kept[i] = cells[i].ptr ? arena_copy(a, cells[i]) : cells[i];
    return kept;
}

static void let_go(row_stream *stream) {
    shard_give_back(stream->client, stream->link);
    stream->link = NULL;
}

static smew_status read_ahead(row_stream *stream, query_result *result, smew_error *err) {
    arena *a = &result->chunk_memory;
    arena_reset(a);
    stream->rows.len = stream->given = 0;
    smew_status rc = SMEW_OK;
    for (size_t count = 0, bytes = 0; !rc && stream->link && count < CHUNK_ROWS && bytes < CHUNK_BYTES;
         count++) {
        const str *cells;
        rc = link_next(stream->link, &cells, err);
        if (cells) {
            for (size_t i = 0; i < result->column_count; i++) bytes += cells[i].len;
            cells = keep_row(cells, result->column_count, a);
            buf_write(&stream->rows, (const void *)&cells, sizeof cells);
            if (a->failed || stream->rows.failed) rc = err_no_memory(err);
        }
        if (rc || !cells) let_go(stream);
    }
    return rc;
}

static void give_rows(row_stream *stream, query_result *result) {
    const str *const *rows = BUF_ITEMS(stream->rows, const str *) + stream->given;
    for (size_t i = 0; i < result->column_count; i++) {
        str *texts = arena_raw(&result->chunk_memory, result->rows, sizeof *texts);
        uint64_t *validity = arena_alloc(&result->chunk_memory, (result->rows + 63) / 64, sizeof *validity);
        for (size_t row = 0; texts && validity && row < result->rows; row++) {
            texts[row] = rows[row][i];
            validity[row / 64] |= (uint64_t)(texts[row].ptr != NULL) << row % 64;
        }
        result->columns[i].cast = texts;
        result->columns[i].validity = validity;
    }
}

static smew_status next_chunk(query_remote *remote, query_result *result, bool with_values, smew_error *err) {
    row_stream *stream = (row_stream *)remote;
    smew_status rc = SMEW_OK;
    if (stream->link && stream->session->run.cancelled) rc = err_set(err, SMEW_CANCELLED, -1, "interrupted");
    if (!rc && stream->link && stream->given == BUF_COUNT(stream->rows, const str *))
        rc = read_ahead(stream, result, err);
    size_t left = BUF_COUNT(stream->rows, const str *) - stream->given;
    result->rows = rc ? 0 : left < CHUNK_ROWS ? left : CHUNK_ROWS;
    if (with_values && result->rows) give_rows(stream, result);
    stream->given += result->rows;
    if (!rc && result->chunk_memory.failed) rc = err_no_memory(err);
    if (rc) stream->session->link.has_failed = true;
    return rc;
}

static void close_stream(query_remote *remote) {
    row_stream *stream = (row_stream *)remote;
    let_go(stream);
    buf_free(&stream->rows);
}

static values_kind kind_of(dialect_type type) {
    if (dialect_is_between(type, DIALECT_TINYINT, DIALECT_DOUBLE)) return VALUES_NUMBER;
    if (dialect_is(type, DIALECT_JSON)) return VALUES_JSON;
    return dialect_is_between(type, DIALECT_DATE, DIALECT_UUID) ? VALUES_SPELT : VALUES_STRING;
}

static const char *name_of(dialect_type type) {
    static const char *const names[] = {
        "",      "BOOLEAN",  "TINYINT", "SMALLINT", "INTEGER", "BIGINT",    "DECIMAL",
        "FLOAT", "DOUBLE",   "VARCHAR", "BLOB",     "DATE",    "TIMESTAMP", "TIMESTAMPTZ",
        "TIME",  "INTERVAL", "JSON",    "UUID",     ""};
    _Static_assert(COUNT_OF(names) == DIALECT_OTHER + 1, "a name for each kind");
    return type.dimensions ? "ARRAY" : names[type.kind];
}

/* Sets s->result, which the session frees after a failure. */
static smew_status open_stream(sharded_job *job, const shard_field *fields, size_t count, row_stream **out,
                               smew_error *err) {
    query_result *result = job->s->result = calloc(1, sizeof *result);
    if (!result) return err_no_memory(err);
    arena *a = &result->memory;
    row_stream *stream = *out = arena_alloc(a, 1, sizeof *stream);
    dialect_column *labels = arena_raw(a, count, sizeof *labels);
    result->columns = arena_raw(a, count, sizeof *result->columns);
    for (size_t i = 0; !a->failed && i < count; i++) {
        dialect_type type = sharded_type_of(&fields[i], job->dialect);
        labels[i] = (dialect_column){arena_copy(a, fields[i].name), type, arena_copy(a, fields[i].table),
                                     arena_copy(a, fields[i].origin)};
        result->columns[i] =
            (query_values){labels[i].name, str_of(name_of(type)), DUCKDB_TYPE_VARCHAR, .kind = kind_of(type)};
    }
    if (a->failed) return err_no_memory(err);
    *stream = (row_stream){
        {.next = next_chunk, .close_result = close_stream}, job->s->session, .client = job->client};
    result->kind = QUERY_ROWS;
    result->column_count = count;
    result->labels = labels;
    result->remote = &stream->remote;
    return SMEW_OK;
}

/* ---- Writes ---- */

static smew_status collect(sharded_job *job, shard_link *link, smew_error *err) {
    arena *a = &job->s->memory;
    const shard_reply *reply = link_reply(link);
    smew_status rc = link_receive(link, err);
    if (!rc && reply->field_count && !job->fields) {
        job->fields = shard_copy_fields(reply->fields, reply->field_count, a);
        job->field_count = reply->field_count;
    }
    if (!rc && reply->field_count && reply->field_count != job->field_count)
        rc = err_set(err, SMEW_INVALID, -1, "backend \"%s\" has other columns than the rest",
                     link_backend(link)->address.name);
    for (const str *cells; !rc && !(rc = link_next(link, &cells, err)) && cells;) {
        cells = keep_row(cells, reply->field_count, a);
        buf_write(&job->returned, (const void *)&cells, sizeof cells);
        if (a->failed || job->returned.failed) rc = err_no_memory(err);
        if (a->used > MOST_RETURNED_BYTES)
            rc = err_set(err, SMEW_LIMIT, -1, "RETURNING on shards may give at most 1 GiB");
    }
    job->matched += reply->rows;
    job->unchanged += reply->unchanged_rows;
    if (!job->insert_id) job->insert_id = reply->insert_id;
    return rc;
}

static smew_status explain(sharded_job *job, unsigned backend, str sql, smew_error *err) {
    str line[] = {str_of(cluster_backend(job->cluster, backend)->address.name),
                  arena_copy(&job->s->memory, sql)};
    buf_write(job->explanation, line, sizeof line);
    return job->s->memory.failed ? err_no_memory(err) : buf_status(job->explanation, err);
}

/* Outside a transaction, the backend may have committed before the connection went. */
static void give_back_written(sharded_job *job, shard_link *link, smew_status rc, smew_error *err) {
    if (rc && link && link_is_spoiled(link) && !client_is_in_transaction(job->client))
        err_prefix(err, "the outcome of the statement is unknown: ");
    shard_give_back(job->client, link);
}

smew_status job_write(sharded_job *job, unsigned backend, sqlbuf *sql, smew_error *err) {
    const char *text;
    shard_link *link = NULL;
    smew_status rc = sqlbuf_finish(sql, &text, err);
    if (!rc)
        rc = job->explanation ? explain(job, backend, buf_str(&sql->text), err)
                              : shard_take_to_write(job->client, backend, &link, err);
    if (link) rc = link_send(link, buf_str(&sql->text), err);
    if (link && !rc) rc = collect(job, link, err);
    give_back_written(job, link, rc, err);
    sqlbuf_free(sql);
    return rc;
}

smew_status job_write_whole(sharded_job *job, shard_set backends, const job_spelling *how, smew_error *err) {
    if (shard_is_several(backends)) client_make_atomic(job->client);
    /* One at a time and in one order, so that two such statements cannot deadlock across servers. */
    smew_status rc = SMEW_OK;
    for (; !rc && backends; backends &= backends - 1) {
        job_spelling own = *how;
        own.dialect = job_dialect_of(job, shard_first(backends));
        if (own.dialect == job->dialect) own.sole = NULL;
        sqlbuf sql = {0};
        rc = job_spell(job, job->parsed->tree, &own, &sql, err);
        if (!rc) rc = job_write(job, shard_first(backends), &sql, err);
        sqlbuf_free(&sql);
    }
    return rc;
}

smew_status job_give_outcome(sharded_job *job, smew_error *err) {
    query_statement *s = job->s;
    uint64_t changed = job->matched - (s->session->dialect->counts_found_rows ? 0 : job->unchanged);
    row_stream *stream;
    if (job->fields ? open_stream(job, job->fields, job->field_count, &stream, err)
                    : query_give_count(s, changed, err))
        return shard_failure(err);
    if (job->fields) {
        stream->rows = job->returned;
        job->returned = (buf){0};
        arena_adopt(&s->result->memory, &s->memory);
    }
    s->result->changed_rows = changed;
    s->result->insert_id = job->insert_id;
    if (job->insert_id) s->session->dialect->last_insert_id = job->insert_id;
    return SMEW_OK;
}

/* ---- Forwarding ---- */

static const char *spell_parameter(const smew_sql_value *value, arena *a) {
    char digits[NUMBER_TEXT_MAX];
    str text = {value->text ? value->text : "", value->length};
    buf hexadecimal = {0};
    switch (value->type) {
    case SMEW_SQL_VALUE_NULL: return NULL;
    case SMEW_SQL_VALUE_BOOLEAN: return value->integer ? "true" : "false";
    case SMEW_SQL_VALUE_INTEGER:
        return arena_copy(a, (str){digits, number_write_integer(digits, value->integer)}).ptr;
    case SMEW_SQL_VALUE_FLOAT:
        return arena_copy(a, (str){digits, number_write_float(digits, (float)value->real)}).ptr;
    case SMEW_SQL_VALUE_DOUBLE:
        return arena_copy(a, (str){digits, number_write_double(digits, value->real)}).ptr;
    case SMEW_SQL_VALUE_BLOB:
        buf_append(&hexadecimal, STR("\\x"));
        hex_put(&hexadecimal, text);
        return buf_keep(&hexadecimal, a).ptr;
    default: return arena_copy(a, text).ptr;
    }
}

const uint32_t *job_parameter_types(const sharded_job *job) {
    uint32_t *types = arena_alloc(&job->s->memory, job->parsed->parameter_count, sizeof *types);
    for (size_t i = 0; types && i < job->parsed->parameter_count && i < job->declared_count; i++)
        if (job->declared[i].kind) types[i] = pg_type_oid(pg_type_of(job->declared[i]));
    return types;
}

/* PostgreSQL plans a prepared statement once, which is half the work of a point query. */
static smew_status send_bound(sharded_job *job, shard_link *link, sqlbuf *sql, smew_error *err) {
    arena *a = &job->s->memory;
    size_t count = job->parsed->parameter_count;
    const uint32_t *types = job_parameter_types(job);
    const char **values = (const char **)arena_alloc(a, count, sizeof *values);
    for (size_t i = 0; !a->failed && i < count; i++) {
        const smew_sql_value *value = &job->constants.values[i];
        if (value->type == SMEW_SQL_VALUE_STRING && value->length && memchr(value->text, '\0', value->length))
            return err_set(err, SMEW_INVALID, -1, "PostgreSQL's text cannot hold a NUL byte");
        values[i] = spell_parameter(value, a);
    }
    /* The backend refuses a plan whose columns have changed, so a new definition makes a new text. */
    uint64_t serial = 0;
    for (size_t i = 0; i < job->route.table_count; i++) serial += job->route.tables[i].table->serial;
    sqlbuf_format(sql, " /* $d */", (int64_t)serial);
    const char *text;
    if (a->failed) return err_no_memory(err);
    if (sqlbuf_finish(sql, &text, err)) return shard_failure(err);
    return link_send_bound(link, buf_str(&sql->text), types, values, count, err);
}

static smew_status start_stream(sharded_job *job, shard_link *link, smew_error *err) {
    row_stream *stream;
    smew_status rc = link_receive(link, err);
    if (!rc) rc = open_stream(job, link_reply(link)->fields, link_reply(link)->field_count, &stream, err);
    if (rc && !strcmp(link_error_state(link), "0A000")) cluster_forget_tables(job->cluster);
    if (rc) shard_give_back(job->client, link);
    if (rc) return rc;
    stream->link = link;
    return read_ahead(stream, job->s->result, err);
}

smew_status job_forward(sharded_job *job, unsigned backend, bool writes, smew_error *err) {
    bool is_bound = job->dialect == SMEW_SQL_POSTGRESQL && job->parsed->parameter_count;
    sqlbuf sql = {0};
    shard_link *link = NULL;
    const char *text;
    smew_status rc = job_spell(job, job->parsed->tree,
                               &(job_spelling){job->dialect, .keeps_parameters = is_bound}, &sql, err);
    if (!rc && job->explanation) return job_write(job, backend, &sql, err);
    if (!rc) rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = (writes ? shard_take_to_write : shard_take)(job->client, backend, &link, err);
    if (!rc) rc = is_bound ? send_bound(job, link, &sql, err) : link_send(link, buf_str(&sql.text), err);
    sqlbuf_free(&sql);
    if (!rc && !writes) return start_stream(job, link, err);
    if (!rc) rc = collect(job, link, err);
    if (writes)
        give_back_written(job, link, rc, err);
    else
        shard_give_back(job->client, link);
    return rc;
}

/* ---- Queries for a write ---- */

static smew_status visit_rows(sharded_job *job, query_result *result, job_visitor *visit, void *context,
                              smew_error *err) {
    size_t count = result->column_count;
    job_value *row = arena_alloc(&job->s->memory, count, sizeof *row);
    buf *scratch = arena_alloc(&job->s->memory, count, sizeof *scratch);
    if (!row || !scratch) return err_no_memory(err);
    smew_status rc = SMEW_OK;
    while (!rc && !(rc = query_result_next(result, err)) && result->rows)
        for (size_t r = 0; !rc && r < result->rows; r++) {
            for (size_t i = 0; !rc && i < count; i++) {
                const query_values *values = &result->columns[i];
                str text = values_is_null(values, r) ? (str){0} : values_text(values, r, &scratch[i]);
                row[i] = (job_value){text, result->labels[i].type, job->dialect};
                rc = buf_status(&scratch[i], err);
            }
            if (!rc) rc = visit(context, row, count, err);
        }
    for (size_t i = 0; i < count; i++) buf_free(&scratch[i]);
    return rc;
}

smew_status job_select(sharded_job *job, sqlbuf *sql, job_visitor *visit, void *context, smew_error *err) {
    query_statement *s = job->s;
    str text = buf_keep(&sql->text, &s->memory);
    if (s->memory.failed) return err_no_memory(err);
    const smew_sql_statement *parsed = smew_sql_parse(job->state->parser, text.ptr, text.len);
    if (!parsed->tree) return job_refuse(err, "this statement cannot be split across shards");
    smew_status rc = sharded_may_take(s->session, parsed) ? merge_select(s, parsed, true, err)
                                                          : dialect_give_tree(s, parsed, NULL, err);
    if (!rc) rc = visit_rows(job, s->result, visit, context, err);
    if (rc) err->pos = -1; /* it was a place in a text that the client has not seen */
    query_result_free(s->result);
    s->result = NULL;
    guard_end_reading(s->session);
    return rc;
}
