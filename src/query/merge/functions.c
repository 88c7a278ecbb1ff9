/* functions.c: what a merge's SQL calls. smew_fragment(n) gives a fragment's rows as the backends spelt them,
 * on all threads, and the key functions give a text's key in a collation. */
#include "query/functions.h"

#include <stdio.h>
#include <stdlib.h>

#include "query/merge/state.h"
#include "query/session_internal.h"

static const char outside_merge[] = "this function is for smew's own use, in a query over several shards";

static query_merge *merge_of(const query_session *session) {
    return session && session->statement ? session->statement->merge : NULL;
}

/* ---- smew_fragment ---- */

static void bind_fragment(duckdb_bind_info info) {
    const query_merge *merge = merge_of(functions_bind_session(info));
    duckdb_value argument = duckdb_bind_get_parameter(info, 0);
    uint64_t index = duckdb_is_null_value(argument) ? UINT64_MAX : (uint64_t)duckdb_get_int64(argument);
    duckdb_destroy_value(&argument);
    if (!merge || index >= merge->rows.fragment_count) return duckdb_bind_set_error(info, outside_merge);
    fetched_fragment *fragment = &merge->rows.fragments[index];
    for (size_t i = 0; i < fragment->column_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "c%zu", i);
        duckdb_logical_type type =
            duckdb_create_logical_type(merge->is_binary[index][i] ? DUCKDB_TYPE_BLOB : DUCKDB_TYPE_VARCHAR);
        duckdb_bind_add_result_column(info, name, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_cardinality(info, fragment->rows, true);
    duckdb_bind_set_bind_data(info, fragment, NULL);
}

static void start_scan(duckdb_init_info info) {
    const fetched_fragment *fragment = duckdb_init_get_bind_data(info);
    atomic_size_t *next_block = calloc(1, sizeof *next_block);
    if (!next_block) return duckdb_init_set_error(info, "out of memory");
    duckdb_init_set_init_data(info, next_block, free);
    duckdb_init_set_max_threads(info, fragment->block_count / 8 + 1);
}

static void free_scratch(void *scratch) {
    buf_free(scratch);
    free(scratch);
}

static void start_thread(duckdb_init_info info) {
    buf *scratch = calloc(1, sizeof *scratch);
    if (!scratch) return duckdb_init_set_error(info, "out of memory");
    duckdb_init_set_init_data(info, scratch, free_scratch);
}

typedef struct {
    duckdb_vector vector;
    duckdb_string_t *strings;
} text_vector;

static text_vector open_vector(duckdb_vector vector) {
    return (text_vector){vector, duckdb_vector_get_data(vector)};
}

static inline void set_text(text_vector out, idx_t row, str text) {
    duckdb_string_t *string = &out.strings[row];
    if (text.len > sizeof string->value.inlined.inlined)
        return duckdb_vector_assign_string_element_len(out.vector, row, text.ptr, text.len);
    *string = (duckdb_string_t){.value.inlined.length = (uint32_t)text.len};
    if (text.ptr) return (void)memcpy(string->value.inlined.inlined, text.ptr, text.len);
    duckdb_vector_ensure_validity_writable(out.vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(out.vector), row);
}

static void scan_block(duckdb_function_info info, duckdb_data_chunk chunk) {
    const fetched_fragment *fragment = duckdb_function_get_bind_data(info);
    size_t index = atomic_fetch_add((atomic_size_t *)duckdb_function_get_init_data(info), 1);
    if (index >= fragment->block_count) return duckdb_data_chunk_set_size(chunk, 0);
    const fetched_block *block = &fragment->blocks[index];
    text_vector *vectors = malloc(fragment->column_count * sizeof *vectors);
    const void *bytes;
    smew_error err;
    if (!vectors) return duckdb_function_set_error(info, "out of memory");
    if (spool_read(block->spool, block->bytes, block->bytes.len, duckdb_function_get_local_init_data(info),
                   &bytes, &err)) {
        duckdb_function_set_error(info, err.message);
    } else {
        for (size_t i = 0; i < fragment->column_count; i++)
            vectors[i] = open_vector(duckdb_data_chunk_get_vector(chunk, i));
        const char *at = bytes;
        for (uint32_t row = 0; row < block->rows; row++)
            for (size_t i = 0; i < fragment->column_count; i++)
                set_text(vectors[i], row, fetch_take_cell(&at));
        duckdb_data_chunk_set_size(chunk, block->rows);
    }
    free(vectors);
}

/* ---- smew_text_key, smew_order_key and smew_like_key, each of a text and a collation's number ---- */

static void *share_merge(void *merge) { return merge; }

static void bind_key(duckdb_bind_info info) {
    duckdb_client_context context;
    duckdb_scalar_function_get_client_context(info, &context);
    idx_t id = duckdb_client_context_get_connection_id(context);
    duckdb_destroy_client_context(&context);
    query_merge *merge =
        merge_of(functions_find_session(duckdb_scalar_function_bind_get_extra_info(info), id));
    if (!merge) return duckdb_scalar_function_bind_set_error(info, outside_merge);
    duckdb_scalar_function_set_bind_data(info, merge, NULL);
    duckdb_scalar_function_set_bind_data_copy(info, share_merge);
}

static void make_keys(duckdb_function_info info, duckdb_data_chunk arguments, duckdb_vector output,
                      collation_purpose purpose) {
    query_merge *merge = duckdb_scalar_function_get_bind_data(info);
    duckdb_vector texts = duckdb_data_chunk_get_vector(arguments, 0),
                  numbers = duckdb_data_chunk_get_vector(arguments, 1);
    const duckdb_string_t *strings = duckdb_vector_get_data(texts);
    const uint64_t *validity = duckdb_vector_get_validity(texts);
    idx_t rows = duckdb_data_chunk_get_size(arguments);
    if (!rows) return;
    uint32_t number = *(const uint32_t *)duckdb_vector_get_data(numbers); /* a constant */
    if (number >= merge->collator_count) return duckdb_scalar_function_set_error(info, outside_merge);
    text_vector out = open_vector(output);
    buf key = {0};
    smew_error err;
    smew_status rc = SMEW_OK;
    for (idx_t row = 0; row < rows && !rc; row++, key.len = 0) {
        if (validity && !(validity[row / 64] >> row % 64 & 1)) {
            set_text(out, row, (str){0});
            continue;
        }
        const duckdb_string_t *s = &strings[row];
        uint32_t length = s->value.inlined.length;
        str text = {length <= sizeof s->value.inlined.inlined ? s->value.inlined.inlined
                                                              : s->value.pointer.ptr,
                    length};
        rc = collator_put_key(&merge->collators[number], purpose, text, &key, &err);
        set_text(out, row, buf_str(&key));
    }
    if (rc || buf_status(&key, &err)) duckdb_scalar_function_set_error(info, functions_message(&err));
    buf_free(&key);
}

static void make_text_keys(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    make_keys(info, in, out, COLLATE_TO_MATCH);
}
static void make_order_keys(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    make_keys(info, in, out, COLLATE_TO_SORT);
}
static void make_like_keys(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    make_keys(info, in, out, COLLATE_FOR_LIKE);
}

static smew_status register_key(store *s, duckdb_connection con, const char *name,
                                duckdb_scalar_function_t run, duckdb_type result, smew_error *err) {
    duckdb_scalar_function function = functions_start_scalar(s, name, 1, run);
    duckdb_logical_type number = duckdb_create_logical_type(DUCKDB_TYPE_INTEGER),
                        key = duckdb_create_logical_type(result);
    duckdb_scalar_function_add_parameter(function, number);
    duckdb_scalar_function_set_return_type(function, key);
    duckdb_scalar_function_set_bind(function, bind_key);
    duckdb_destroy_logical_type(&number);
    duckdb_destroy_logical_type(&key);
    return functions_register_scalar(con, function, err);
}

smew_status merge_register(store *s, duckdb_connection con, smew_error *err) {
    static const function_field parameters[] = {{"fragment", DUCKDB_TYPE_BIGINT}, {0}};
    duckdb_table_function function =
        functions_start_table((function_owner){.store = s}, "smew_fragment", parameters, 1, bind_fragment);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_local_init(function, start_thread);
    duckdb_table_function_set_function(function, scan_block);
    smew_status rc = functions_register_table(con, function, err);
    if (!rc) rc = register_key(s, con, "smew_text_key", make_text_keys, DUCKDB_TYPE_BLOB, err);
    if (!rc) rc = register_key(s, con, "smew_order_key", make_order_keys, DUCKDB_TYPE_BLOB, err);
    return rc ? rc : register_key(s, con, "smew_like_key", make_like_keys, DUCKDB_TYPE_VARCHAR, err);
}
