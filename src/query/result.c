#include "query/result.h"

#include <stdlib.h>

#include "base/clock.h"
#include "query/remote.h"
#include "store/db.h"

static smew_status describe_columns(query_result *result, smew_error *err) {
    result->column_count = duckdb_column_count(&result->source);
    result->columns = arena_alloc(&result->memory, result->column_count, sizeof *result->columns);
    for (size_t i = 0; result->columns && i < result->column_count; i++) {
        const char *name = duckdb_column_name(&result->source, i);
        values_describe(&result->columns[i], name, duckdb_column_logical_type(&result->source, i),
                        &result->memory);
    }
    return result->memory.failed ? err_no_memory(err) : SMEW_OK;
}

/* A statement without rows of its own gives a count, or nothing, and is over when that has been read. */
static smew_status read_count(query_result *result, smew_error *err) {
    smew_status rc;
    while (!(rc = query_result_skip(result, err)) && result->rows) {
        if (duckdb_column_type(&result->source, 0) != DUCKDB_TYPE_BIGINT) continue;
        const int64_t *count = duckdb_vector_get_data(duckdb_data_chunk_get_vector(result->chunk, 0));
        result->kind = QUERY_CHANGES;
        result->changed_rows = (uint64_t)*count;
    }
    return rc;
}

smew_status query_result_adopt(duckdb_result source, query_link *link, query_result **out, smew_error *err) {
    query_result *result = calloc(1, sizeof *result);
    if (!result) {
        duckdb_destroy_result(&source);
        return err_no_memory(err);
    }
    *result = (query_result){.source = source, .link = link};
    if (duckdb_result_return_type(source) == DUCKDB_RESULT_TYPE_QUERY_RESULT && duckdb_column_count(&source))
        result->kind = QUERY_ROWS;
    smew_status rc = result->kind == QUERY_NOTHING ? read_count(result, err) : describe_columns(result, err);
    if (rc) query_result_free(result);
    *out = rc ? NULL : result;
    return rc;
}

static smew_status fetch_chunk(query_result *result, smew_error *err) {
    duckdb_destroy_data_chunk(&result->chunk);
    result->rows = 0;
    /* A statement without columns has already taken effect, so it is too late to cancel. */
    if (result->column_count && *result->link->interrupted)
        return err_set(err, SMEW_CANCELLED, -1, "interrupted");
    if (!result->source.internal_data) return SMEW_OK; /* smew ran the statement itself */
    result->chunk = duckdb_fetch_chunk(result->source);
    if (!result->chunk) return duckdb_result_error(&result->source) ? db_fail(&result->source, err) : SMEW_OK;
    result->rows = duckdb_data_chunk_get_size(result->chunk);
    return SMEW_OK;
}

smew_status query_result_skip(query_result *result, smew_error *err) {
    if (result->remote) return result->remote->next(result->remote, result, false, err);
    int64_t started_at = clock_micros();
    smew_status rc = fetch_chunk(result, err);
    result->fetch_micros += clock_micros() - started_at;
    result->fetched_rows += result->rows;
    if (rc) result->link->has_failed = true;
    return rc;
}

smew_status query_result_next(query_result *result, smew_error *err) {
    if (result->remote) return result->remote->next(result->remote, result, true, err);
    arena_reset(&result->chunk_memory);
    smew_status rc = query_result_skip(result, err);
    for (size_t i = 0; !rc && result->rows && i < result->column_count; i++)
        rc = query_values_load(&result->columns[i], duckdb_data_chunk_get_vector(result->chunk, i),
                               result->rows, result->link->caster, &result->chunk_memory, err);
    return rc;
}

void query_result_free(query_result *result) {
    if (!result) return;
    if (result->remote && result->remote->close_result) result->remote->close_result(result->remote);
    duckdb_destroy_data_chunk(&result->chunk);
    duckdb_destroy_result(&result->source);
    if (result->release) result->release(result->held);
    arena_free(&result->memory);
    arena_free(&result->chunk_memory);
    if (result->when_freed) result->when_freed(result->owner, result);
    free(result);
}
