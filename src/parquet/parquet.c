/* parquet.c: row groups and the file around them.
 *
 *   "PAR1" | row group, its bloom filters and page indexes ... | footer | the footer's length | "PAR1"
 *
 * A group's pages hold no offset, so it is encoded before its place in the file is known. */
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
    chunk_output out;
    uint64_t rows;
    parquet_leaf *leaves;
    size_t fields_done, chunk_count;
    format_chunk chunks[]; /* one for each leaf */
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
    size_t count = leaves_count(schema->fields, schema->count);
    parquet_encoder *encoder = calloc(1, sizeof *encoder + count * sizeof(format_chunk));
    if (!encoder) return err_no_memory(err);
    encoder->chunk_encoder = chunk_encoder_new(schema);
    encoder->leaves = calloc(count, sizeof(parquet_leaf));
    if (!encoder->chunk_encoder || !encoder->leaves) {
        parquet_encoder_free(encoder);
        return err_no_memory(err);
    }
    encoder->schema = schema;
    parquet_leaf *next = encoder->leaves;
    for (size_t i = 0; i < schema->count; i++) next = leaves_of(&schema->fields[i], next);
    /* To skip pages by one column's bounds, a reader needs the offsets of all columns' pages. */
    for (size_t i = 0; i < count; i++) encoder->out.lists_pages |= encoder->leaves[i].field->has_page_index;
    *out = encoder;
    return SMEW_OK;
}

void parquet_encoder_free(parquet_encoder *encoder) {
    if (!encoder) return;
    chunk_encoder_free(encoder->chunk_encoder);
    buf_free(&encoder->out.pages);
    buf_free(&encoder->out.extras);
    buf_free(&encoder->out.entries);
    free(encoder->leaves);
    free(encoder);
}

smew_status parquet_encode_column(parquet_encoder *encoder, const column *pieces, size_t piece_count,
                                  smew_error *err) {
    assert(encoder->fields_done < encoder->schema->count);
    uint64_t rows = 0;
    for (size_t i = 0; i < piece_count; i++) rows += pieces[i].slots;
    assert(encoder->chunk_count == 0 || rows == encoder->rows);
    encoder->rows = rows;

    const parquet_field *field = &encoder->schema->fields[encoder->fields_done];
    chunk_output before = encoder->out, *out = &encoder->out;
    size_t end = encoder->chunk_count + leaves_count(field, 1);
    for (size_t i = encoder->chunk_count; i < end; i++) {
        smew_status rc = chunk_encode(encoder->chunk_encoder, &encoder->leaves[i], pieces, piece_count, out,
                                      &encoder->chunks[i], err);
        if (!rc) continue;
        out->pages.len = before.pages.len;
        out->extras.len = before.extras.len;
        out->entries.len = before.entries.len;
        err_prefix(err, "column \"%.*s\": ", STR_ARG(field->name));
        return rc;
    }
    encoder->fields_done++;
    encoder->chunk_count = end;
    return SMEW_OK;
}

uint64_t parquet_encoded_size(const parquet_encoder *encoder) {
    uint64_t size = 0;
    for (size_t i = 0; i < encoder->chunk_count; i++) size += encoder->chunks[i].size;
    return size;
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

static void add_offset_indexes(parquet_encoder *encoder, uint64_t group_offset) {
    const format_page_entry *pages = BUF_ITEMS(encoder->out.entries, format_page_entry);
    for (format_chunk *chunk = encoder->chunks; chunk < encoder->chunks + encoder->chunk_count; chunk++) {
        chunk->offset_index =
            format_offset_index(&encoder->out.extras, pages, (size_t)chunk->data_pages, group_offset);
        pages += chunk->data_pages;
    }
}

smew_status parquet_writer_append(parquet_writer *writer, parquet_encoder *encoder, smew_error *err) {
    assert(encoder->fields_done == writer->schema->count);
    chunk_output *out = &encoder->out;
    smew_status rc = SMEW_OK;
    if (encoder->rows) {
        if (out->lists_pages) add_offset_indexes(encoder, writer->size);
        format_row_group(&writer->groups, encoder->leaves, encoder->chunks, encoder->chunk_count,
                         encoder->rows, writer->size);
        writer->group_count++;
        writer->rows += encoder->rows;
        rc = check_footer(&writer->groups, writer->groups.len, err);
        if (!rc) rc = buf_status(&out->extras, err);
        if (!rc) rc = write_bytes(writer, buf_str(&out->pages), err);
        if (!rc) rc = write_bytes(writer, buf_str(&out->extras), err);
    }
    encoder->fields_done = encoder->chunk_count = out->pages.len = out->extras.len = out->entries.len = 0;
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
