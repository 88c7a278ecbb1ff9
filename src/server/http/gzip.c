#include "server/http/gzip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { STEP_BYTES = 64 << 10, MOST_INPUT = 1 << 30 };

struct gzip_writer {
    struct isal_zstream stream;
    _Alignas(16) uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
};

gzip_writer *gzip_new(void) {
    gzip_writer *gzip = malloc(sizeof *gzip);
    if (!gzip) return NULL;
    isal_deflate_init(&gzip->stream);
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.flush = SYNC_FLUSH;
    gzip->stream.level = 1;
    gzip->stream.level_buf = gzip->tables;
    gzip->stream.level_buf_size = sizeof gzip->tables;
    return gzip;
}

void gzip_write(gzip_writer *gzip, str plain, bool is_last, buf *out) {
    struct isal_zstream *stream = &gzip->stream;
    while (buf_reserve(out, STEP_BYTES)) {
        stream->next_in = (uint8_t *)plain.ptr;
        stream->avail_in = plain.len < MOST_INPUT ? (uint32_t)plain.len : MOST_INPUT;
        stream->end_of_stream = is_last && stream->avail_in == plain.len;
        stream->next_out = (uint8_t *)out->ptr + out->len;
        stream->avail_out = STEP_BYTES;
        out->failed |= isal_deflate(stream) != COMP_OK;
        out->len += STEP_BYTES - stream->avail_out;
        plain = str_skip(plain, (size_t)((const char *)stream->next_in - plain.ptr));
        bool is_done = is_last ? stream->internal_state.state == ZSTATE_END : !plain.len && stream->avail_out;
        if (is_done || out->failed) return;
    }
}
