/* labels.c: a result's names, types and text as the dialect has them. */
#include "query/dialect/state.h"
#include "query/session_internal.h"

smew_status dialect_label(query_statement *s, const dialect_column *columns, size_t count, smew_error *err) {
    query_result *result = s->result;
    if (!result || !result->column_count) return SMEW_OK;
    arena *a = &result->memory;
    dialect_column *labels = arena_alloc(a, result->column_count, sizeof *labels);
    for (size_t i = 0; labels && i < result->column_count; i++) {
        query_values *values = &result->columns[i];
        labels[i] = count == result->column_count ? columns[i] : (dialect_column){.name = values->name};
        labels[i].name = values->name = arena_copy(a, labels[i].name);
        labels[i].table = arena_copy(a, labels[i].table);
        labels[i].origin = arena_copy(a, labels[i].origin);
        labels[i].type.name = NULL;
        if (!labels[i].type.kind && result->source.internal_data)
            labels[i].type = dialect_type_of(duckdb_column_logical_type(&result->source, i), a);
        if (!labels[i].type.kind) labels[i].type.kind = DIALECT_TEXT;
    }
    result->labels = labels;
    return a->failed ? err_no_memory(err) : SMEW_OK;
}
