/* spool.h: blocks of bytes kept for later: in memory up to a budget, and past it in a spill file that has
 * no name. One thread at a time may add. Any number may read, also while one adds. */
#pragma once
#include "base/buf.h"

typedef struct {
    const char *ptr; /* NULL if it is in the file */
    uint64_t offset;
    size_t len;
} spool_block;

/* Set the first two members and zero the rest. */
typedef struct {
    const char *folder; /* for the spill file */
    size_t budget;
    buf chunks;
    size_t in_memory;
    char *next, *end;
    bool has_file;
    int fd;
    uint64_t file_size;
} spool;

SMEW_CHECKED smew_status spool_add(spool *s, str bytes, spool_block *out, smew_error *err);

/* Gives the block's first `len` bytes, aligned to 8: where they are, or read into *scratch. */
SMEW_CHECKED smew_status spool_read(const spool *s, spool_block block, size_t len, buf *scratch,
                                    const void **out, smew_error *err);
void spool_free(spool *s);
