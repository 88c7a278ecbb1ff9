#include "store/transcode.h"

#include "base/relay.h"
#include "store/store.h"
#include "store/vectors.h"

enum { GROUP_BYTES = 48 << 20, MOST_THREADS = 4 }; /* one thread fetches at a time, and it cannot feed more */

typedef struct {
    const parquet_schema *schema;
    duckdb_result result;
    bool is_drained;
    parquet_writer *writer;
    int64_t rows;
} transcoding;

typedef struct {
    buf chunks; /* const column *: each chunk's, in the schema's order */
    arena memory;
    parquet_encoder *encoder;
} group_worker;

static bool read_chunk(const parquet_schema *schema, duckdb_data_chunk chunk, group_worker *w) {
    column *columns = arena_raw(&w->memory, schema->count, sizeof *columns);
    for (size_t i = 0; columns && i < schema->count; i++)
        if (!vector_read(duckdb_data_chunk_get_vector(chunk, i), (uint32_t)duckdb_data_chunk_get_size(chunk),
                         schema->fields[i].type, &w->memory, &columns[i]))
            return false;
    buf_write(&w->chunks, &columns, sizeof columns);
    return columns && !w->chunks.failed;
}

static smew_status fetch_group(void *context, void *worker, bool *found, smew_error *err) {
    transcoding *t = context;
    group_worker *w = worker;
    arena_reset(&w->memory);
    w->chunks.len = 0;
    int64_t rows = 0;
    while (!t->is_drained && rows < STORE_ROW_GROUP_ROWS && w->memory.used < GROUP_BYTES) {
        duckdb_data_chunk chunk = duckdb_fetch_chunk(t->result);
        if ((t->is_drained = !chunk)) break;
        bool is_read = read_chunk(t->schema, chunk, w);
        rows += (int64_t)duckdb_data_chunk_get_size(chunk);
        duckdb_destroy_data_chunk(&chunk);
        if (!is_read) return err_no_memory(err);
    }
    t->rows += rows;
    *found = rows > 0;
    return duckdb_result_error(&t->result) ? db_fail(&t->result, err) : SMEW_OK;
}

static smew_status encode_group(void *context, void *worker, smew_error *err) {
    const transcoding *t = context;
    group_worker *w = worker;
    size_t count = BUF_COUNT(w->chunks, column *);
    column *pieces = arena_raw(&w->memory, count, sizeof *pieces);
    if (!pieces) return err_no_memory(err);
    smew_status rc = w->encoder ? SMEW_OK : parquet_encoder_new(t->schema, &w->encoder, err);
    for (size_t c = 0; c < t->schema->count && !rc; c++) {
        for (size_t i = 0; i < count; i++) pieces[i] = BUF_ITEMS(w->chunks, column *)[i][c];
        rc = parquet_encode_column(w->encoder, pieces, count, err);
    }
    return rc;
}

static smew_status append_group(void *context, void *worker, smew_error *err) {
    return parquet_writer_append(((transcoding *)context)->writer, ((group_worker *)worker)->encoder, err);
}

static void free_worker(void *worker) {
    group_worker *w = worker;
    parquet_encoder_free(w->encoder);
    buf_free(&w->chunks);
    arena_free(&w->memory);
}

/* The casts are what vector_read relies on. */
static smew_status start_stream(duckdb_connection con, str query, transcoding *t, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "SELECT ");
    for (const parquet_field *field = t->schema->fields; field < t->schema->fields + t->schema->count;
         field++)
        sqlbuf_format(&sql, "$i::$q, ", field->name, str_of(column_type_name(field->type)));
    sqlbuf_format(&sql, "FROM ($q)", query);
    return db_stream(con, &sql, &t->result, err);
}

smew_status store_transcode(duckdb_connection con, str query, const parquet_schema *schema, int fd,
                            const load_run *run, int64_t *rows, smew_error *err) {
    static const relay_steps steps = {sizeof(group_worker), fetch_group, encode_group, append_group,
                                      free_worker};
    transcoding t = {.schema = schema};
    uint64_t size;
    smew_status rc = start_stream(con, query, &t, err);
    if (!rc) rc = parquet_writer_new(schema, fd, &t.writer, err);
    if (!rc)
        rc = relay_run(&steps, &t, run->threads < MOST_THREADS ? run->threads : MOST_THREADS, &run->cancelled,
                       err);
    if (!rc) rc = parquet_writer_finish(t.writer, &size, err);
    *rows = t.rows;
    parquet_writer_free(t.writer);
    duckdb_destroy_result(&t.result);
    return rc && run->cancelled ? err_set(err, SMEW_CANCELLED, -1, "interrupted") : rc;
}
