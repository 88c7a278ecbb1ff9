/* shredder_internal.h: the shredder's insides, for the files that implement shredder.h. */
#pragma once
#include "shred/explode.h"

struct shredder {
    const shred_options *options;
    shred_builder builder;
    json_reader json;
    exploder exploder;

    /* For the slice in hand. */
    const shred_slice *slice;
    shred_output *out;
    shred_state state;
    uint32_t object_rows; /* in the builder */
    smew_status status;
    smew_error *err;
};
