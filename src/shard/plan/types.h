/* types.h: which of the backends' types DuckDB can compute with as they do. */
#pragma once
#include <mysql.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_FIRST_OF_USERS = 16384
};

static inline bool plan_is_opaque_in_mysql(uint32_t type) {
    return type == MYSQL_TYPE_BIT || type == MYSQL_TYPE_GEOMETRY;
}

static inline bool plan_knows_type(uint32_t oid) {
    static const uint16_t known[] = {OID_BOOL,     OID_BYTEA,   OID_NAME,   OID_INT8,      OID_INT2,
                                     OID_INT4,     OID_TEXT,    OID_FLOAT4, OID_FLOAT8,    OID_BPCHAR,
                                     OID_VARCHAR,  OID_DATE,    OID_TIME,   OID_TIMESTAMP, OID_TIMESTAMPTZ,
                                     OID_INTERVAL, OID_NUMERIC, OID_UUID};
    for (unsigned i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i] == oid) return true;
    return false;
}

/* Those of booleans, integers, text, varchar and UUIDs. */
static inline bool plan_knows_array(uint32_t oid) {
    return oid == 1000 || oid == 1005 || oid == 1007 || oid == 1016 || oid == 1009 || oid == 1015 ||
           oid == 2951;
}
