#include "fuzz/mysql_packet_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_mysql_packet((str){(const char *)data, size});
    return 0;
}
