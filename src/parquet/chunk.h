/* chunk.h: turns one column of one row group into compressed pages. */
#pragma once
#include "parquet/format.h"

/* The working memory, which is kept from chunk to chunk. */
typedef struct chunk_encoder chunk_encoder;

chunk_encoder *chunk_encoder_new(const parquet_schema *schema); /* NULL if memory runs out */
void chunk_encoder_free(chunk_encoder *e);

/* Appends the pages to `out` and describes them in `chunk`. */
SMEW_CHECKED smew_status chunk_encode(chunk_encoder *e, column_type type, const column *pieces,
                                      size_t piece_count, buf *out, format_chunk *chunk, smew_error *err);
