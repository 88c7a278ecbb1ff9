/* bloom.h: Parquet's split-block bloom filter, with at most 1% false positives. */
#pragma once
#include <stdint.h>

#include "base/buf.h"

/* Makes `bits` an empty filter for at most `count` distinct values. False if memory runs out. */
bool bloom_start(buf *bits, size_t count);

/* Adds a value, given as its PLAIN bytes without a length. */
void bloom_add(buf *bits, const void *value, size_t size);

/* Halves the filter for as long as it stays accurate, which it does if values were repeated. */
void bloom_shrink(buf *bits);
