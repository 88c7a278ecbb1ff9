/* measure.h: how much a statement read, as DuckDB's profiler counts it. */
#pragma once
#include "query/session.h"

typedef struct {
    uint64_t rows;  /* that its scans looked at */
    uint64_t bytes; /* from files, so not what was already in memory */
} query_reading;

/* Measures the session's statements from now on. EXPLAIN ANALYZE then prints nothing. */
SMEW_CHECKED smew_status query_start_measuring(query_session *session, smew_error *err);

/* For the last statement, once all of its rows have been read. Zero if it was not measured. */
query_reading query_last_reading(query_session *session);
