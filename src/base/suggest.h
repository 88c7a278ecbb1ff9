/* suggest.h: "did you mean". Set `typed`, offer each known name, and read `best`. */
#pragma once
#include "base/str.h"

typedef struct {
    str typed;
    str best; /* borrowed from the caller; its ptr is NULL while nothing is close */
    size_t distance;
} suggestion;

void suggest_consider(suggestion *s, str name);
