/* json_scalar.h: one scalar of OTLP/JSON, in any spelling that protobuf's JSON mapping allows, as a slot
 * holds it. See shred/json.h for the convention. */
#pragma once
#include "otlp/stage.h"
#include "shred/json.h"

const char *otlp_json_scalar(json_reader *r, otlp_stage *stage, const char *p, const otlp_field *f,
                             otlp_slot *out);

/* The same for a FIELD_STRING. */
static inline const char *otlp_json_text(json_reader *r, otlp_stage *stage, const char *p, str *out) {
    if (*p != '"') return json_fail(r, p, "expected a string");
    const char *after = json_read_string(r, p, out);
    if (after && out->ptr != p + 1) *out = stage_copy(stage, *out);
    return after;
}
