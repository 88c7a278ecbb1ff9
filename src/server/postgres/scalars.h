/* scalars.h: the types whose binary format is more than their bytes, for binary.c. */
#pragma once
#include "query/postgres/types.h"
#include "server/postgres/message.h"

/* PostgreSQL counts from 2000, and DuckDB from 1970. */
enum { PG_EPOCH_DAYS = 10957 };
#define PG_DAY_MICROS INT64_C(86400000000)

/* A decoder breaks the reader if the value is wrong. An encoder then returns false. */
typedef void pg_decoder(buf *out, const pg_base_type *type, pg_reader *r);
typedef bool pg_encoder(buf *out, const pg_base_type *type, str text);

typedef struct {
    pg_decoder *decode;
    pg_encoder *encode;
} pg_codec;

pg_codec pg_codec_of(const pg_base_type *type);

/* For the types of backend_types.def. Any other has no functions. */
pg_codec pg_backend_codec_of(const pg_base_type *type);

/* Steps over `expected`, if the text starts with it. */
static inline bool pg_accept(str *text, str expected) {
    if (!str_starts_with(*text, expected)) return false;
    *text = str_skip(*text, expected.len);
    return true;
}
