#include "base/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { HUGE_PAGE = 2 << 20, CHUNK = 8 * HUGE_PAGE };

/* Once a load is large, chunks use huge pages, since faulting in small ones costs more than filling them. */
static bool add_chunk(spool *s, size_t needed) {
    bool is_large = s->in_memory >= HUGE_PAGE;
    size_t size = is_large && needed < CHUNK ? CHUNK : needed;
    void *chunk = NULL;
    if (s->in_memory + size > s->budget || !buf_reserve(&s->chunks, sizeof chunk) ||
        posix_memalign(&chunk, is_large ? HUGE_PAGE : 16, size))
        return false;
    if (is_large) madvise(chunk, size, MADV_HUGEPAGE);
    buf_write(&s->chunks, &chunk, sizeof chunk);
    s->in_memory += size;
    s->next = chunk;
    s->end = s->next + size;
    return true;
}

smew_status spool_add(spool *s, str bytes, spool_block *out, smew_error *err) {
    size_t room = (bytes.len + 8) & ~(size_t)7;
    if ((s->next && room <= (size_t)(s->end - s->next)) || add_chunk(s, room)) {
        *out = (spool_block){.ptr = memcpy(s->next, bytes.ptr, bytes.len), .len = bytes.len};
        s->next += room;
        return SMEW_OK;
    }
    if (!s->has_file) {
        smew_status rc = file_open_scratch(s->folder, &s->fd, err);
        if (rc) return rc;
        s->has_file = true;
    }
    if (file_write_all(s->fd, bytes.ptr, bytes.len))
        return err_errno(err, "could not write a spill file in \"%s\"", s->folder);
    *out = (spool_block){.offset = s->file_size, .len = bytes.len};
    s->file_size += bytes.len;
    return SMEW_OK;
}

smew_status spool_read(const spool *s, spool_block block, size_t len, buf *scratch, const void **out,
                       smew_error *err) {
    *out = block.ptr;
    if (block.ptr) return SMEW_OK;
    scratch->len = 0;
    if (!buf_reserve(scratch, len)) return err_no_memory(err);
    while (scratch->len < len) {
        errno = EIO; /* stands if the file is short */
        ssize_t got = pread(s->fd, scratch->ptr + scratch->len, len - scratch->len,
                            (off_t)(block.offset + scratch->len));
        if (got <= 0 && errno != EINTR)
            return err_errno(err, "could not read a spill file in \"%s\"", s->folder);
        if (got > 0) scratch->len += (size_t)got;
    }
    *out = scratch->ptr;
    return SMEW_OK;
}

void spool_free(spool *s) {
    for (size_t i = 0; i < BUF_COUNT(s->chunks, void *); i++) free(BUF_ITEMS(s->chunks, void *)[i]);
    buf_free(&s->chunks);
    if (s->has_file) close(s->fd);
    *s = (spool){.folder = s->folder, .budget = s->budget};
}
