/* Any bytes may be lines of a log. */
#include "miner_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_lines((str){(const char *)data, size});
    return 0;
}
