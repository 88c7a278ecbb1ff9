/* chunk.h: turns one column of one row group into compressed pages. */
#pragma once
#include "parquet/format.h"

/* The working memory, which is kept from chunk to chunk. */
typedef struct chunk_encoder chunk_encoder;

chunk_encoder *chunk_encoder_new(const parquet_schema *schema); /* NULL if memory runs out */
void chunk_encoder_free(chunk_encoder *e);

/* What the chunks of a row group append to. */
typedef struct {
    buf pages, extras;
    buf entries; /* format_page_entry, if `lists_pages` */
    bool lists_pages;
} chunk_output;

/* Appends one leaf of the pieces, and describes it in `chunk`. */
SMEW_CHECKED smew_status chunk_encode(chunk_encoder *e, const parquet_leaf *leaf, const column *pieces,
                                      size_t piece_count, chunk_output *out, format_chunk *chunk,
                                      smew_error *err);
