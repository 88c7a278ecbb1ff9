#include "logs/line_function.h"

#include <inttypes.h>

#include "logs/desk.h"

enum { IS_REBUILT, TEMPLATE, PARAMS, SEPARATORS, BODY, TEMPLATE_ID, TEMPLATE_VERSION, ARGUMENT_COUNT };

typedef struct {
    const duckdb_list_entry *entries;
    duckdb_string_t *texts;
    uint64_t *list_validity, *text_validity;
    buf row; /* str */
} text_lists;

static text_lists lists_of(duckdb_vector lists, duckdb_vector texts) {
    return (text_lists){duckdb_vector_get_data(lists), duckdb_vector_get_data(texts),
                        duckdb_vector_get_validity(lists), duckdb_vector_get_validity(texts), .row = {0}};
}

static inline bool is_valid(const uint64_t *validity, idx_t i) {
    return !validity || validity[i / 64] >> i % 64 & 1;
}

static size_t read_list(text_lists *l, idx_t row) {
    duckdb_list_entry entry = is_valid(l->list_validity, row) ? l->entries[row] : (duckdb_list_entry){0};
    if (!buf_reserve(&l->row, (entry.length + 1) * sizeof(str))) return 0;
    for (idx_t i = 0; i < entry.length; i++) {
        const duckdb_string_t *text = &l->texts[entry.offset + i];
        uint32_t len = is_valid(l->text_validity, entry.offset + i) ? text->value.inlined.length : 0;
        BUF_ITEMS(l->row, str)
        [i] = (str){len <= sizeof text->value.inlined.inlined ? text->value.inlined.inlined
                                                              : text->value.pointer.ptr,
                    len};
    }
    return entry.length;
}

static void refuse_row(duckdb_function_info info, const duckdb_vector *in, idx_t row, const char *why) {
    smew_error err;
    err_fill(&err, SMEW_INVALID, -1, "a row uses version %" PRIu32 " of template %" PRIu64 ", %s",
             ((uint32_t *)duckdb_vector_get_data(in[TEMPLATE_VERSION]))[row],
             ((uint64_t *)duckdb_vector_get_data(in[TEMPLATE_ID]))[row], why);
    duckdb_scalar_function_set_error(info, err.message);
}

static void rebuild_lines(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    duckdb_vector in[ARGUMENT_COUNT];
    for (idx_t i = 0; i < ARGUMENT_COUNT; i++) in[i] = duckdb_data_chunk_get_vector(chunk, i);
    text_lists params =
        lists_of(in[PARAMS], duckdb_struct_vector_get_child(duckdb_list_vector_get_child(in[PARAMS]), 1));
    text_lists separators = lists_of(in[SEPARATORS], duckdb_list_vector_get_child(in[SEPARATORS]));
    const uint8_t *are_rebuilt = duckdb_vector_get_data(in[IS_REBUILT]);
    duckdb_vector_ensure_validity_writable(output);
    buf rebuilt = {0};
    const char *fault = NULL;
    for (idx_t row = 0; !fault && row < duckdb_data_chunk_get_size(chunk); row++) {
        str template = db_vector_text(in[TEMPLATE], row), line = db_vector_text(in[BODY], row);
        if (are_rebuilt[row] && template.ptr) {
            size_t param_count = read_list(&params, row), separator_count = read_list(&separators, row);
            rebuilt.len = 0;
            if (!mine_rebuild(&rebuilt, template, BUF_ITEMS(params.row, str), param_count,
                              BUF_ITEMS(separators.row, str), separator_count))
                fault = "which its parameters and separators do not fit";
            if (rebuilt.failed || params.row.failed || separators.row.failed)
                fault = "and memory has run out";
            line = buf_str(&rebuilt);
        } else if (are_rebuilt[row] && !line.ptr) {
            fault = "which no audit event tells";
        }
        if (fault)
            refuse_row(info, in, row, fault);
        else if (line.ptr)
            duckdb_vector_assign_string_element_len(output, row, line.ptr, line.len);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
    buf_free(&rebuilt);
    buf_free(&params.row);
    buf_free(&separators.row);
}

static void add_parameters(duckdb_scalar_function function) {
    duckdb_logical_type members[] = {duckdb_create_logical_type(DUCKDB_TYPE_INTEGER),
                                     duckdb_create_logical_type(DUCKDB_TYPE_BLOB)};
    duckdb_logical_type param =
        duckdb_create_struct_type(members, (const char *[]){"type_tag", "value"}, COUNT_OF(members));
    duckdb_logical_type types[ARGUMENT_COUNT] = {duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN),
                                                 duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR),
                                                 duckdb_create_list_type(param),
                                                 duckdb_create_list_type(members[1]),
                                                 members[1],
                                                 duckdb_create_logical_type(DUCKDB_TYPE_UBIGINT),
                                                 duckdb_create_logical_type(DUCKDB_TYPE_UINTEGER)};
    duckdb_scalar_function_set_return_type(function, types[BODY]);
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        duckdb_scalar_function_add_parameter(function, types[i]);
        duckdb_destroy_logical_type(&types[i]);
    }
    duckdb_destroy_logical_type(&param);
    duckdb_destroy_logical_type(&members[0]);
}

smew_status line_function_register(store *s, duckdb_connection con, smew_error *err) {
    logs_desk *desk;
    smew_status rc = desk_of(s, &desk, err);
    if (rc || desk->has_functions) return rc;
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, "smew_log_line");
    add_parameters(function);
    duckdb_scalar_function_set_special_handling(function);
    duckdb_scalar_function_set_function(function, rebuild_lines);
    pthread_mutex_lock(&desk->lock);
    if (!desk->has_functions) desk->has_functions = !duckdb_register_scalar_function(con, function);
    desk_unlock(desk);
    duckdb_destroy_scalar_function(&function);
    return desk->has_functions ? SMEW_OK
                               : err_set(err, SMEW_INTERNAL, -1, "could not register smew_log_line");
}
