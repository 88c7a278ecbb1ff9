/* values.h: the values of one result column, and their exact spelling as text and as JSON.
 * A nested type is a tree of these, described once and pointed at each chunk in turn. */
#pragma once
#include "base/buf.h"
#include "query/caster.h"

/* How a value appears in JSON. Its text is the same, except that a STRING or SPELT value has no quotes. */
typedef enum {
    VALUES_NUMBER,
    VALUES_BOOLEAN,
    VALUES_STRING, /* users' text: VARCHAR, ENUM, BLOB */
    VALUES_SPELT,  /* text that smew or DuckDB composed: times, UUID, BIT */
    VALUES_JSON,   /* JSON and VARIANT */
    VALUES_NESTED  /* lists, arrays, structs, maps and unions */
} values_kind;

typedef struct query_values query_values;
typedef void values_writer(buf *out, const query_values *values, size_t row);

struct query_values {
    str name;      /* of the column or member */
    str type_name; /* for people: BIGINT, VARCHAR[], STRUCT */
    duckdb_type type;
    values_kind kind;

    /* Private: the type. */
    values_writer *write; /* NULL where the caster spells every value */
    duckdb_type storage;  /* the integer type that holds a number or an ENUM's code */
    size_t scale;         /* a DECIMAL's places, or an ARRAY's length */
    const str *labels;    /* ENUM */
    bool puts_era_last;   /* of a date or a timestamp, as PostgreSQL does */
    query_values *children;
    size_t child_count;

    /* Private: the current chunk. */
    const void *data;
    const uint64_t *validity;
    const str *cast; /* set if the caster, or a server, spelt this chunk */
};

static inline bool values_is_null(const query_values *values, size_t row) {
    return values->validity && !(values->validity[row / 64] >> (row % 64) & 1);
}

/* The text of a value that is not NULL. It lives in the chunk, or in *scratch, which this overwrites. */
str values_text(const query_values *values, size_t row, buf *scratch);

/* Appends a value, NULL included, as JSON on one line. A failure is left in `out`. */
void values_put_json(buf *out, const query_values *values, size_t row);

/* For result.c. Describing destroys `type`, and leaves a failure in the arena. */
void values_describe(query_values *values, const char *name, duckdb_logical_type type, arena *a);
SMEW_CHECKED smew_status query_values_load(query_values *values, duckdb_vector vector, size_t count,
                                           query_caster *caster, arena *a, smew_error *err);
