/* tables.c: the routes that list, describe and drop tables. */
#include "server/http/exchange.h"

str http_type_name(str duckdb_name) {
    static const char *const names[][2] = {
        {"VARCHAR", "String"},     {"BIGINT", "Int64"},
        {"INTEGER", "Int32"},      {"UBIGINT", "UInt64"},
        {"UINTEGER", "UInt32"},    {"DOUBLE", "Float64"},
        {"FLOAT", "Float32"},      {"BOOLEAN", "Bool"},
        {"TIMESTAMP", "DateTime"}, {"TIMESTAMPTZ", "DateTime"},
        {"DATE", "Date"},          {"JSON", "Json"},
        {"BLOB", "Bytes"},         {"TIMESTAMP WITH TIME ZONE", "DateTime"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_equal(duckdb_name, str_of(names[i][0]))) return str_of(names[i][1]);
    return duckdb_name;
}
