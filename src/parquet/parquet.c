/* parquet.c: row groups and the file around them.
 *
 *   "PAR1" | row group ... | footer | the footer's length | "PAR1"
 *
 * A group's bytes hold no offset, so it is encoded before its place in the file is known. */
#include "parquet/parquet.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "parquet/chunk.h"

#define MAGIC STR("PAR1")

struct parquet_encoder {
    const parquet_schema *schema;
    chunk_encoder *chunk_encoder;
    buf bytes;
    uint64_t rows;
    size_t chunk_count;
    format_chunk chunks[];
};

struct parquet_writer {
    const parquet_schema *schema;
    int fd;
    uint64_t size, rows;
    buf groups; /* their entries in the footer */
    size_t group_count;
};

smew_status parquet_encoder_new(const parquet_schema *schema, parquet_encoder **out, smew_error *err) {
    assert(schema->count > 0);
    parquet_encoder *encoder = calloc(1, sizeof *encoder + schema->count * sizeof(format_chunk));
    if (encoder) encoder->chunk_encoder = chunk_encoder_new(schema);
    if (!encoder || !encoder->chunk_encoder) {
        free(encoder);
        return err_no_memory(err);
    }
    encoder->schema = schema;
    *out = encoder;
    return SMEW_OK;
}

void parquet_encoder_free(parquet_encoder *encoder) {
    if (!encoder) return;
    chunk_encoder_free(encoder->chunk_encoder);
    buf_free(&encoder->bytes);
    free(encoder);
}

smew_status parquet_encode_column(parquet_encoder *encoder, const column *pieces, size_t piece_count,
                                  smew_error *err) {
    assert(encoder->chunk_count < encoder->schema->count);
    uint64_t rows = 0;
    for (size_t i = 0; i < piece_count; i++) rows += pieces[i].slots;
    assert(encoder->chunk_count == 0 || rows == encoder->rows);
    encoder->rows = rows;

    const parquet_field *field = &encoder->schema->fields[encoder->chunk_count];
    size_t start = encoder->bytes.len;
    smew_status rc = chunk_encode(encoder->chunk_encoder, field->type, pieces, piece_count, &encoder->bytes,
                                  &encoder->chunks[encoder->chunk_count], err);
    if (rc) {
        encoder->bytes.len = start;
        err_prefix(err, "column \"%.*s\": ", STR_ARG(field->name));
        return rc;
    }
    encoder->chunk_count++;
    return SMEW_OK;
}

static smew_status write_bytes(parquet_writer *writer, str bytes, smew_error *err) {
    while (bytes.len) {
        ssize_t written = write(writer->fd, bytes.ptr, bytes.len);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return err_errno(err, "could not write the Parquet file");
        bytes = str_skip(bytes, (size_t)written);
        writer->size += (uint64_t)written;
    }
    return SMEW_OK;
}

smew_status parquet_writer_new(const parquet_schema *schema, int fd, parquet_writer **out, smew_error *err) {
    assert(schema->count > 0);
    parquet_writer *writer = malloc(sizeof *writer);
    if (!writer) return err_no_memory(err);
    *writer = (parquet_writer){.schema = schema, .fd = fd};
    smew_status rc = write_bytes(writer, MAGIC, err);
    if (rc) {
        free(writer);
        return rc;
    }
    *out = writer;
    return SMEW_OK;
}

void parquet_writer_free(parquet_writer *writer) {
    if (!writer) return;
    buf_free(&writer->groups);
    free(writer);
}

static smew_status check_footer(const buf *part, size_t size, smew_error *err) {
    if (size > INT32_MAX)
        return err_set(err, SMEW_LIMIT, -1,
                       "too many columns and row groups for one Parquet file: its footer would pass 2 GiB");
    return buf_status(part, err);
}

smew_status parquet_writer_append(parquet_writer *writer, parquet_encoder *encoder, smew_error *err) {
    assert(encoder->chunk_count == writer->schema->count);
    smew_status rc = SMEW_OK;
    if (encoder->rows) {
        format_row_group(&writer->groups, writer->schema, encoder->chunks, encoder->rows, writer->size);
        writer->group_count++;
        writer->rows += encoder->rows;
        rc = check_footer(&writer->groups, writer->groups.len, err);
        if (!rc) rc = write_bytes(writer, buf_str(&encoder->bytes), err);
    }
    encoder->chunk_count = encoder->bytes.len = 0;
    return rc;
}

smew_status parquet_writer_finish(parquet_writer *writer, uint64_t *size, smew_error *err) {
    buf ends = {0};
    format_footer_head(&ends, writer->schema, writer->rows, writer->group_count);
    size_t head_size = ends.len;
    format_footer_tail(&ends, writer->schema);
    size_t footer_size = ends.len + writer->groups.len;
    buf_write(&ends, &(uint32_t){(uint32_t)footer_size}, sizeof(uint32_t));
    buf_append(&ends, MAGIC);

    smew_status rc = check_footer(&ends, footer_size, err);
    if (!rc) rc = write_bytes(writer, (str){ends.ptr, head_size}, err);
    if (!rc) rc = write_bytes(writer, buf_str(&writer->groups), err);
    if (!rc) rc = write_bytes(writer, str_skip(buf_str(&ends), head_size), err);
    *size = writer->size;
    buf_free(&ends);
    return rc;
}
