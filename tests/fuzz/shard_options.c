#include <stdlib.h>

#include "fuzz/shard_options_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!shard_options_hold((str){(const char *)data, size})) abort();
    return 0;
}
