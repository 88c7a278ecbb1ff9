/* shredder.h: a slice of JSON input to batches, in one validating pass.
 *
 * The result depends only on the bytes and on the state at the slice's start. A slice may end anywhere:
 * what the shredder cannot yet decide is left unconsumed, to come again with the bytes after it. So
 * threads can shred slices on a guessed state, as long as one who knows the true state checks it. */
#pragma once
#include "base/buf.h"
#include "shred/batch.h"

enum {
    SHRED_MAX_RECORD = 256 << 20,
    SHRED_MAX_EXPLODE = 30, /* keys in a path */
    SHRED_DEFAULT_MAX_DEPTH = 16,
    SHRED_DEFAULT_WHOLE_BYTES = 512 << 10,
};

typedef struct {
    const str *explode; /* keys to step into */
    uint32_t explode_count;
    uint32_t max_depth;
    /* An array or exploded document up to this size, on one line, stands or falls whole. A longer one is
     * streamed, so a fault in it costs one element. */
    uint32_t whole_bytes;
    const struct shred_format *format; /* NULL for JSON of any shape */
} shred_options;

typedef enum { SHRED_FIRST_DOCUMENT, SHRED_DOCUMENTS, SHRED_DOCUMENTS_WITH_COMMAS } shred_layout;
typedef enum { SHRED_EXPECT_ANY, SHRED_EXPECT_ELEMENT, SHRED_EXPECT_SEPARATOR } shred_expect;

/* Where the input stands between two slices. Zeroed at the start of an input; compare with memcmp. */
typedef struct {
    uint32_t level;  /* outer objects being streamed */
    uint32_t arrays; /* bit n: an array is being streamed within n of them */
    int32_t indent;  /* blanks since the line began, or -1 after anything else */
    uint16_t layout; /* a shred_layout */
    uint16_t expect; /* a shred_expect, while streaming */
} shred_state;

static inline bool shred_is_streaming(const shred_state *state) { return state->level || state->arrays; }

typedef struct {
    str text; /* padded as scan.h says */
    char line_end;
    bool is_last;
    bool before_object; /* the byte after the slice is known to be '{' */
} shred_slice;

/* The fields of a streamed outer object may follow its elements, so they are given apart: rows between
 * OPEN and CLOSE still need the FIELDS of that object, each a batch of one row. See shred_join. */
typedef enum { SHRED_ROWS, SHRED_OPEN, SHRED_FIELDS, SHRED_CLOSE } shred_piece_kind;

typedef struct {
    shred_piece_kind kind;
    uint32_t object_rows; /* rows that came from objects */
    size_t offset;        /* of its batch in `batches` */
} shred_piece;

typedef struct {
    str record; /* in the slice */
    const char *reason;
    const char *fault_at; /* within the record, or NULL */
    bool stored;          /* it was mended, and its row is there */
    bool is_comment;
    bool is_part; /* a part of a format's document, whose rest was stored */
} shred_reject;

/* How a streamed element was seen to begin, from the comma before it: a guide to where slices can end. */
typedef struct {
    char text[62];
    uint8_t len, len_before_key;
} shred_boundary;

/* A zeroed output is ready to use, and can be used again. */
typedef struct {
    buf batches;
    buf pieces;  /* shred_piece */
    buf rejects; /* shred_reject, in input order */
    size_t consumed;
    shred_state state; /* after what was consumed */
    shred_boundary boundary;
    uint64_t childless; /* outer objects with fields but no object to give them to */
    bool starts_badly;  /* the input's first document was rejected */
    bool too_large;     /* the record at `consumed` is past SHRED_MAX_RECORD */
} shred_output;

void shred_output_free(shred_output *out);

/* Belongs to one thread. It remembers keys from slice to slice, for speed alone. */
typedef struct shredder shredder;

shredder *shredder_new(const shred_options *options); /* borrows the options; NULL if out of memory */
void shredder_free(shredder *s);

/* Bad input is no failure: it becomes rejects. */
SMEW_CHECKED smew_status shred(shredder *s, const shred_slice *slice, shred_state state, shred_output *out,
                               smew_error *err);

/* Guesses where in `text` a slice can end and what the state is there, given an earlier state and
 * boundary. Returns the slice's length, or 0 if no place looks right. */
size_t shred_guess_cut(str text, char line_end, const shred_boundary *boundary, shred_state *state);

/* The FIELDS of one outer object. */
typedef struct {
    const batch_header *const *batches;
    size_t count;
} shred_outer;

/* Replaces *out with `rows` joined to their outer objects, nearest first. */
SMEW_CHECKED smew_status shred_join(shredder *s, const batch_header *rows, const shred_outer *outers,
                                    size_t count, buf *out, smew_error *err);
