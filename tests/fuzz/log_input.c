/* What the log lake reads besides lines: OTLP requests, files' paths, trace ids and a report's arguments. */
#include "fuzz/log_input_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    log_input_check((str){(const char *)data, size});
    return 0;
}
