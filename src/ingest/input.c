#include "ingest/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { STAGE_BYTES = 128 << 10, LONGEST_CHARACTER = 16, POLL_MILLISECONDS = 100, PIPE_BYTES = 1 << 20 };

/* The OpenTelemetry Collector's file exporter can compress each message alone, and put its length first. */
enum { PREFIX_BYTES = 4 };
#define ZSTD_MAGIC STR("\x28\xb5\x2f\xfd")

/* Appends up to `room` bytes to *out, which has that room. Appending none means the end. */
typedef smew_status (*stage)(input *in, buf *out, size_t room, smew_error *err);

/* Bytes that one stage has taken from the one before, and not yet used. */
typedef struct {
    buf bytes;
    size_t used;
} backlog;

struct input {
    const input_source *source;
    input_options options;
    int fd;
    bool may_block, has_ended;
    str unread; /* of a source in memory */
    backlog stored, decompressed;
    stage decompress;
    bool has_prefixes; /* each zstd frame follows its length */
    bool in_member;    /* a gzip member or zstd frame has begun and not ended */
    struct inflate_state *gzip;
    ZSTD_DStream *zstd;
    iconv_t converter;
    bool converts;
    uint64_t converted;
};

static str waiting(const backlog *b) { return str_skip(buf_str(&b->bytes), b->used); }

/* Tries to have `at_least` bytes waiting. */
static smew_status top_up(input *in, backlog *b, stage from, size_t at_least, smew_error *err) {
    str kept = waiting(b);
    if (kept.len >= at_least) return SMEW_OK;
    if (kept.len) memmove(b->bytes.ptr, kept.ptr, kept.len);
    b->bytes.len = kept.len;
    b->used = 0;
    for (size_t before = SIZE_MAX; b->bytes.len < at_least && b->bytes.len != before;) {
        before = b->bytes.len;
        smew_status rc =
            buf_reserve(&b->bytes, STAGE_BYTES) ? from(in, &b->bytes, STAGE_BYTES, err) : err_no_memory(err);
        if (rc) return rc;
    }
    return SMEW_OK;
}

static smew_status check_stops(const input *in, smew_error *err) {
    bool is_stopped = *in->options.stops[0] || *in->options.stops[1];
    return is_stopped ? err_set(err, SMEW_CANCELLED, -1, "interrupted") : SMEW_OK;
}

static smew_status read_stored(input *in, buf *out, size_t room, smew_error *err) {
    ssize_t got = 0;
    if (in->source->read) {
        size_t given = 0;
        smew_status rc = SMEW_OK;
        for (bool asks = !in->has_ended; asks;) {
            rc = in->source->read(in->source->context, out->ptr + out->len, room, &given, err);
            asks = rc == SMEW_BUSY && in->source->is_polled && !(rc = check_stops(in, err));
        }
        if (rc) return rc;
        got = (ssize_t)given;
    } else if (!in->source->path) {
        got = (ssize_t)(in->unread.len < room ? in->unread.len : room);
        if (got) memcpy(out->ptr + out->len, in->unread.ptr, (size_t)got);
        if (got) in->unread = str_skip(in->unread, (size_t)got);
    }
    while (in->source->path && !in->has_ended) {
        if (check_stops(in, err)) return SMEW_CANCELLED;
        if (in->may_block && poll(&(struct pollfd){in->fd, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0) continue;
        if ((got = read(in->fd, out->ptr + out->len, room)) >= 0) break;
        if (errno != EINTR && errno != EAGAIN)
            return err_errno(err, "could not read \"%s\"", in->source->name);
    }
    in->has_ended = got == 0;
    out->len += (size_t)got;
    *in->options.counter += (uint64_t)got;
    return SMEW_OK;
}

static smew_status pass_through(input *in, buf *out, size_t room, smew_error *err) {
    str first = waiting(&in->stored);
    if (!first.len) return read_stored(in, out, room, err);
    if (first.len > room) first.len = room;
    buf_append(out, first);
    in->stored.used += first.len;
    return SMEW_OK;
}

static smew_status damaged(const input *in, const char *format, const char *how, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is a damaged %s stream: %s", in->source->name, format, how);
    err_hint(err, "Nothing was loaded. Copy the file again, or wait until it is completely written.");
    return SMEW_INVALID;
}

/* Tapes and block devices pad a stream with zeros. */
static bool skip_padding(input *in) {
    size_t before = in->stored.used;
    while (!in->in_member && waiting(&in->stored).len && !*waiting(&in->stored).ptr) in->stored.used++;
    return in->stored.used > before;
}

static smew_status read_gzip(input *in, buf *out, size_t room, smew_error *err) {
    struct inflate_state *state = in->gzip;
    for (size_t before = out->len; out->len == before;) {
        smew_status rc = top_up(in, &in->stored, read_stored, 1, err);
        if (rc) return rc;
        if (skip_padding(in)) continue;
        str compressed = waiting(&in->stored);
        if (!in->in_member && !compressed.len) return SMEW_OK;
        if (!in->in_member) {
            isal_inflate_init(state);
            state->crc_flag = ISAL_GZIP;
        }
        state->next_in = (uint8_t *)compressed.ptr;
        state->avail_in = (uint32_t)compressed.len;
        state->next_out = (uint8_t *)out->ptr + out->len;
        state->avail_out = (uint32_t)room;
        int status = isal_inflate(state);
        if (status != ISAL_DECOMP_OK)
            return damaged(
                in, "gzip",
                status == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong" : "it cannot be decoded", err);
        in->stored.used += compressed.len - state->avail_in;
        out->len += room - state->avail_out;
        in->in_member = state->block_state != ISAL_BLOCK_FINISH;
        if (in->in_member && !compressed.len && out->len == before)
            return damaged(in, "gzip", "it is cut short", err);
    }
    return SMEW_OK;
}

static smew_status read_zstd(input *in, buf *out, size_t room, smew_error *err) {
    ZSTD_outBuffer plain = {out->ptr + out->len, room, 0};
    while (!plain.pos) {
        bool is_at_prefix = in->has_prefixes && !in->in_member;
        smew_status rc = top_up(in, &in->stored, read_stored, is_at_prefix ? PREFIX_BYTES : 1, err);
        if (rc) return rc;
        if (is_at_prefix && waiting(&in->stored).len >= PREFIX_BYTES) {
            in->in_member = memcmp(waiting(&in->stored).ptr, "\0\0\0\0", PREFIX_BYTES) != 0;
            in->stored.used += PREFIX_BYTES;
            continue;
        }
        if (is_at_prefix && waiting(&in->stored).len) return damaged(in, "zstd", "it is cut short", err);
        if (skip_padding(in)) continue;
        ZSTD_inBuffer compressed = {waiting(&in->stored).ptr, waiting(&in->stored).len, 0};
        if (!in->in_member && !compressed.size) return SMEW_OK;
        size_t status = ZSTD_decompressStream(in->zstd, &plain, &compressed);
        if (ZSTD_isError(status)) return damaged(in, "zstd", ZSTD_getErrorName(status), err);
        in->stored.used += compressed.pos;
        in->in_member = status != 0;
        if (in->in_member && !compressed.size && !plain.pos)
            return damaged(in, "zstd", "it is cut short", err);
    }
    out->len += plain.pos;
    return SMEW_OK;
}

static smew_status read_converted(input *in, buf *out, size_t room, smew_error *err) {
    for (size_t before = out->len; out->len == before;) {
        smew_status rc = top_up(in, &in->decompressed, in->decompress, LONGEST_CHARACTER, err);
        str text = waiting(&in->decompressed);
        if (rc) return rc;
        char *from = (char *)text.ptr, *to = out->ptr + out->len;
        size_t left = text.len, status = iconv(in->converter, left ? &from : NULL, &left, &to, &room);
        in->decompressed.used += text.len - left;
        in->converted += text.len - left;
        out->len = (size_t)(to - out->ptr);
        if (status == (size_t)-1 && (errno == EILSEQ || (errno == EINVAL && left == text.len)))
            return err_set(err, SMEW_INVALID, (int64_t)in->converted, "\"%s\" is not valid %s at byte %llu",
                           in->source->name, in->options.encoding, (unsigned long long)in->converted + 1);
        if (!text.len) break;
    }
    return SMEW_OK;
}

static bool is_gzip(str head) { return str_starts_with(head, STR("\x1f\x8b")); }

static bool has_prefixes(str head) {
    return head.len > PREFIX_BYTES && (uint8_t)head.ptr[0] < '\t' &&
           str_starts_with(str_skip(head, PREFIX_BYTES), ZSTD_MAGIC);
}

static bool is_zstd(str head) {
    bool is_skippable_frame =
        head.len >= 4 && (head.ptr[0] & 0xf0) == 0x50 && !memcmp(head.ptr + 1, "\x2a\x4d\x18", 3);
    return str_starts_with(head, ZSTD_MAGIC) || is_skippable_frame || has_prefixes(head);
}

bool input_is_compressed(str head) { return is_gzip(head) || is_zstd(head); }

static smew_status choose_decompression(input *in, smew_error *err) {
    smew_status rc = top_up(in, &in->stored, read_stored, PREFIX_BYTES + ZSTD_MAGIC.len, err);
    str head = waiting(&in->stored);
    in->has_prefixes = has_prefixes(head);
    in->decompress = pass_through;
    if (!rc && is_gzip(head)) {
        in->decompress = read_gzip;
        if (!(in->gzip = malloc(sizeof *in->gzip))) return err_no_memory(err);
    } else if (!rc && is_zstd(head)) {
        in->decompress = read_zstd;
        if (!(in->zstd = ZSTD_createDStream())) return err_no_memory(err);
        ZSTD_DCtx_setParameter(in->zstd, ZSTD_d_windowLogMax, 31); /* files from zstd --long */
    }
    return rc;
}

static bool is_standard_input(const input_source *source) {
    return source->path && strcmp(source->path, "-") == 0;
}

smew_status input_measure(const input_source *source, uint64_t *size, smew_error *err) {
    *size = source->bytes.len;
    if (!source->path) return SMEW_OK;
    struct stat file;
    if (is_standard_input(source) ? fstat(STDIN_FILENO, &file)
                                  : stat(source->path, &file) || access(source->path, R_OK))
        return err_errno(err, "could not open \"%s\"", source->name);
    if (S_ISDIR(file.st_mode)) {
        err_fill(err, SMEW_INVALID, -1, "\"%s\" is a folder", source->name);
        err_hint(err, "Name its files with a pattern, such as '%s/*.json'.", source->name);
        return SMEW_INVALID;
    }
    *size = S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
    return SMEW_OK;
}

smew_status input_open_file(const input_source *source, int *fd, smew_error *err) {
    *fd = is_standard_input(source) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(source->path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0) return err_errno(err, "could not open \"%s\"", source->name);
    fcntl(*fd, F_SETPIPE_SZ, PIPE_BYTES); /* if it is a pipe */
    return SMEW_OK;
}

static smew_status open_stream(input *in, smew_error *err) {
    if (in->options.encoding) {
        in->converter = iconv_open("UTF-8", in->options.encoding);
        in->converts = (intptr_t)in->converter != -1;
        if (!in->converts) {
            err_fill(err, SMEW_INVALID, -1, "unknown encoding \"%s\"", in->options.encoding);
            err_hint(err,
                     "Common ones are UTF-16, WINDOWS-1252 and ISO-8859-1; \"iconv --list\" names them all.");
            return SMEW_INVALID;
        }
    }
    if (!in->source->path) return SMEW_OK;
    struct stat file;
    smew_status rc = input_open_file(in->source, &in->fd, err);
    in->may_block = !rc && (fstat(in->fd, &file) || !S_ISREG(file.st_mode));
    return rc;
}

smew_status input_open(const input_source *source, const input_options *options, input **out,
                       smew_error *err) {
    input *in = calloc(1, sizeof *in);
    if (!in) return err_no_memory(err);
    *in = (input){.source = source, .options = *options, .fd = -1, .unread = source->bytes};
    smew_status rc = open_stream(in, err);
    if (!rc) rc = choose_decompression(in, err);
    if (rc) input_close(in);
    *out = rc ? NULL : in;
    return rc;
}

void input_close(input *in) {
    if (!in) return;
    if (in->fd >= 0) close(in->fd);
    if (in->converts) iconv_close(in->converter);
    free(in->gzip);
    ZSTD_freeDStream(in->zstd);
    buf_free(&in->stored.bytes);
    buf_free(&in->decompressed.bytes);
    free(in);
}

smew_status input_fill(input *in, buf *out, size_t wanted, smew_error *err) {
    for (size_t before = SIZE_MAX; out->len < wanted && out->len != before;) {
        size_t room = wanted - out->len + (in->converts ? LONGEST_CHARACTER : 0);
        if (!buf_reserve(out, room)) return err_no_memory(err);
        before = out->len;
        smew_status rc = (in->converts ? read_converted : in->decompress)(in, out, room, err);
        if (rc) return rc;
    }
    return SMEW_OK;
}
