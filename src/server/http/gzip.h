/* gzip.h: compressing a reply, a piece at a time. */
#pragma once
#include "base/buf.h"

typedef struct gzip_writer gzip_writer;

gzip_writer *gzip_new(void); /* NULL if out of memory; free it with free */

/* Appends enough for a reader to get all of `plain`. A failure is left in `out`. */
void gzip_write(gzip_writer *gzip, str plain, bool is_last, buf *out);
