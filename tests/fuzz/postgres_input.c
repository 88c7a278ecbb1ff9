/* The first byte is a message's type, and also picks a value's type and where COPY's data is cut. The rest is
 * the body, the value, and a COPY statement and its data with | between them. */
#include "fuzz/postgres_input_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    str rest = {(const char *)data + 1, size - 1};
    check_message((char)data[0], rest);
    check_value(pg_type_with_oid(checked_oids[data[0] % COUNT_OF(checked_oids)]), rest);
    bool has_data;
    str statement = str_take_until(&rest, '|', &has_data);
    check_copy(statement, rest, data[0] % (rest.len + 1));
    return 0;
}
