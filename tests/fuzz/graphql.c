#include "graphql_check.h"
#include "shred/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static graphql_schema *schema;
    if (!schema) schema = check_schema();
    str document = {(const char *)data, size};
    buf out = {0};
    if (scan_scalar.is_utf8(document)) check_document(schema, document, &out);
    buf_free(&out);
    return 0;
}
