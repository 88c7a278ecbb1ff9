/* json_text.h: writing JSON. */
#pragma once
#include "base/buf.h"

/* Appends UTF-8 text as a JSON string, escaping only what must be, and just as DuckDB's to_json does. */
void json_put_string(buf *out, str text);
