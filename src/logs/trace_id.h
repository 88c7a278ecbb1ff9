/* trace_id.h: W3C trace ids in text. */
#pragma once
#include "logs/record.h"

/* Reads exactly 2 * size hex digits. */
bool trace_id_read_hex(str hex, char *out, size_t size);

/* Finds the first id after a key such as trace_id=, "traceId": or traceparent: 00-. The line is padded as
 * shred/scan.h says, though not always with zeros. */
bool trace_id_find(str line, char out[TRACE_ID_BYTES]);
