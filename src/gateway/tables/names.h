/* names.h: a GraphQL name for any text. It depends on that text alone, and no other text gets it. */
#pragma once
#include "base/buf.h"

/* Keeps what a name may hold, and writes any other byte as _xHH_. */
void names_put(buf *out, str text);
