#include "kafka_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!kafka_check((str){(const char *)data, size})) abort();
    return 0;
}
