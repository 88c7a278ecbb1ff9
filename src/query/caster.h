/* caster.h: has DuckDB spell the values that smew does not: times in a zone, VARIANT, GEOMETRY, and any
 * type that a later DuckDB adds. The C API cannot cast a vector, and the session's connection is busy
 * with its stream, so the vector goes through a private in-memory database, opened on first use. */
#pragma once
#include <duckdb.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct query_caster query_caster;

SMEW_CHECKED smew_status caster_create(query_caster **out, smew_error *err);
void caster_free(query_caster *caster);

/* The session's settings, which start as UTC and gregorian. */
void caster_set_zone(query_caster *caster, str zone, str calendar);
const char *caster_zone(const query_caster *caster);
bool caster_is_utc(const query_caster *caster);

/* Fills `texts` with the first `count` values, cast to VARCHAR or else to JSON. NULL has a NULL ptr. */
SMEW_CHECKED smew_status caster_cast(query_caster *caster, duckdb_vector vector, size_t count, bool to_json,
                                     arena *a, const str **texts, smew_error *err);
