#include "fuzz/local_message_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_local_message((str){(const char *)data, size});
    return 0;
}
