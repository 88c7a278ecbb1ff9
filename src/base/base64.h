/* base64.h: bytes as text, by RFC 4648. */
#pragma once
#include "base/buf.h"

/* Appends the standard alphabet, with padding. */
void base64_encode(buf *out, str bytes);

/* Appends the URL-safe alphabet, with no padding. */
void base64_encode_url(buf *out, str bytes);

/* Appends the bytes of text in the standard or the URL-safe alphabet, with or without padding. False if no
 * encoder would have written the text; what was appended is then of no use. */
bool base64_decode(buf *out, str text);
