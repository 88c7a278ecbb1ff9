/* protobuf.h: OTLP export requests in protobuf to batches. A request is a run of resources, each after its
 * length, so an input is cut between them without guessing, and its slices are decoded in any order. */
#pragma once
#include "otlp/signal.h"
#include "shred/shredder.h"

/* Where an input stands between two slices. At its start, set `is_framed` and zero the rest. */
typedef struct {
    bool is_framed;      /* OTLP_PROTOBUF_FRAMED */
    uint32_t frame_left; /* bytes of the request in hand */
    uint64_t offset;
} otlp_position;

/* Gives the length of the whole resources at the start of `text`, which may be 0, and moves *at past them.
 * *is_bad says that more input would not help; otlp_protobuf_decode then gives the reason. */
size_t otlp_protobuf_cut(str text, otlp_position *at, bool *is_bad);

/* Belongs to one thread. */
typedef struct otlp_protobuf otlp_protobuf;

otlp_protobuf *otlp_protobuf_new(otlp_signal signal, uint32_t max_depth); /* NULL if out of memory */
void otlp_protobuf_free(otlp_protobuf *d);

/* Has a decoder of logs give its records to log_records.h, and make no batch. */
struct otlp_logs;
void otlp_protobuf_divert(otlp_protobuf *d, struct otlp_logs *logs);

/* Decodes all of a slice into at most one batch. A record that was mended or is past a limit goes to the
 * rejects. Malformed or cut input is a failure, whose `pos` is the offset in the whole input. */
SMEW_CHECKED smew_status otlp_protobuf_decode(otlp_protobuf *d, const shred_slice *slice, otlp_position at,
                                              shred_output *out, smew_error *err);
