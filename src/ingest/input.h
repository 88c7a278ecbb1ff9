/* input.h: one source of a load as a stream of UTF-8: decompressed if its first bytes say so, and
 * converted if an encoding is named. */
#pragma once
#include <stdatomic.h>

#include "base/buf.h"

/* Writes up to `room` bytes, and none only at the end. Any of the load's threads calls it, one at a time. */
typedef smew_status input_reader(void *context, char *out, size_t room, size_t *got, smew_error *err);

typedef struct {
    const char *name; /* for messages and rejects; UTF-8 */
    const char *path; /* "-" for standard input; NULL for `bytes` or `read` */
    str bytes;
    input_reader *read;
    void *context;
    bool
        is_polled; /* `read` gives SMEW_BUSY while it has nothing, and is asked again unless the load stops */
} input_source;

typedef struct {
    const char *encoding;        /* NULL for UTF-8 */
    _Atomic uint64_t *counter;   /* of bytes as stored */
    const atomic_bool *stops[2]; /* either ends a wait on a pipe */
} input_options;

typedef struct input input;

/* Checks that the source can be read, and gives its size as stored, or 0 if that is not known. */
SMEW_CHECKED smew_status input_measure(const input_source *source, uint64_t *size, smew_error *err);

/* Opens a source that has a path, for its bytes as they are stored. *fd is -1 after a failure. */
SMEW_CHECKED smew_status input_open_file(const input_source *source, int *fd, smew_error *err);

/* Whether a source that starts with these bytes would be decompressed. */
bool input_is_compressed(str head);

/* Borrows the source. */
SMEW_CHECKED smew_status input_open(const input_source *source, const input_options *options, input **out,
                                    smew_error *err);
void input_close(input *in);

/* Appends to *out until it holds `wanted` bytes, or a few more. It falls short only at the end. */
SMEW_CHECKED smew_status input_fill(input *in, buf *out, size_t wanted, smew_error *err);
