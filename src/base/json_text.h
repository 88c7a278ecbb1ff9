/* json_text.h: writing JSON. */
#pragma once
#include "base/buf.h"

/* Appends UTF-8 text as a JSON string, escaping only what must be, and just as DuckDB's to_json does. */
void json_put_string(buf *out, str text);

/* Appends a JSON document without its white space, leaving numbers and strings as written. It takes what
 * DuckDB's JSON type takes: a trailing comma is dropped, and nan and inf become NaN and Infinity.
 * If the text is not such a document, it appends nothing and returns false. */
bool json_put_compact(buf *out, str document);
