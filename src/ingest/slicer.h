/* slicer.h: cuts a load's sources into slices, each with a guess at the shredder's state at its start. */
#pragma once
#include "ingest/input.h"
#include "otlp/protobuf.h"

typedef struct {
    buf bytes;
    shred_slice slice;
    size_t source;
    bool is_first;  /* of its source */
    bool has_guess; /* `state` is worth shredding on */
    shred_state state;
    bool is_protobuf; /* then the slice is whole resources, and needs no guess */
    otlp_position position;
} slicer_slice;

/* The latest that is known for certain, which guides the guesses. */
typedef struct {
    bool is_known;
    size_t source;
    shred_state state;
    shred_boundary boundary;
} slicer_news;

/* Set the first five members and zero the rest. */
typedef struct {
    const input_source *sources;
    size_t source_count;
    input_options options;
    size_t slice_bytes;
    otlp_encoding encoding; /* OTLP_JSON unless the load is OTLP */

    size_t source;
    input *in;
    buf carried; /* read, and not yet in a slice */
    char line_end;
    bool has_guess;
    shred_state guess;
    bool is_protobuf;
    otlp_position position;
    otlp_signal envelope; /* the signal of the first source to show one in JSON */
} slicer;

/* Fills *out, reusing its buffer. *found is false after the last source. */
SMEW_CHECKED smew_status slicer_next(slicer *s, const slicer_news *news, slicer_slice *out, bool *found,
                                     smew_error *err);
void slicer_free(slicer *s);

/* Puts the padding that the shredder needs after the bytes. */
bool slicer_pad(buf *bytes);
