/* raw_types.c: raw_type and raw_infer, which say what a JSON value is and what column it would get. */
#include "ingest/slicer.h"
#include "query/document.h"
#include "query/functions.h"
#include "shred/numeral.h"
#include "shred/plan.h"
#include "shred/shredder.h"

typedef struct {
    document_check check;
    shredder *shredder;
    shred_output output;
    buf record, answer;
} inspector;

/* Appends to in->answer, for the one document in in->check. */
typedef smew_status describer(inspector *in, smew_error *err);

static str name_number(const char *text) {
    shred_value number;
    int128 exact;
    str literal = str_between(text, numeral_read(text, &number));
    if (number.kind == KIND_INTEGER || str_equal(literal, STR("-0"))) return STR("Int64");
    bool is_unsigned = number.kind == KIND_DECIMAL && numeral_exact_integer(literal, 0, &exact) &&
                       exact > 0 && exact <= UINT64_MAX;
    return is_unsigned ? STR("UInt64") : STR("Double");
}

static str name_kind(const char *text) {
    switch (*text) {
    case '{': return STR("Object");
    case '[': return STR("Array");
    case '"': return STR("String");
    case 't':
    case 'f': return STR("Bool");
    case 'n': return STR("Null");
    default: return name_number(text);
    }
}

static smew_status describe_kind(inspector *in, smew_error *err) {
    buf_append(&in->answer, name_kind(in->check.text.ptr));
    return buf_status(&in->answer, err);
}

static smew_status plan_record(inspector *in, shred_plan *plan, smew_error *err) {
    static const shred_options options = {.max_depth = SHRED_DEFAULT_MAX_DEPTH,
                                          .whole_bytes = SHRED_DEFAULT_WHOLE_BYTES};
    if (!in->shredder) in->shredder = shredder_new(&options);
    if (!in->shredder || !slicer_pad(&in->record) || in->record.failed) return err_no_memory(err);
    shred_slice slice = {.text = buf_str(&in->record), .line_end = '\n', .is_last = true};
    smew_status rc = shred(in->shredder, &slice, (shred_state){0}, &in->output, err);
    for (size_t i = 0; !rc && i < BUF_COUNT(in->output.pieces, shred_piece); i++) {
        const void *batch = in->output.batches.ptr + BUF_ITEMS(in->output.pieces, shred_piece)[i].offset;
        rc = fields_survey(&plan->fields, batch, err);
    }
    return rc ? rc : plan_columns(plan, &(shred_plan_options){.max_columns = SHRED_DEFAULT_MAX_COLUMNS}, err);
}

/* A value that is not an object is shredded as a field, since an array on its own would give rows. */
static smew_status describe_columns(inspector *in, smew_error *err) {
    bool is_object = *in->check.text.ptr == '{';
    in->record.len = 0;
    if (!is_object) buf_append(&in->record, STR("{\"value\":"));
    buf_append(&in->record, in->check.text);
    if (!is_object) buf_put(&in->record, '}');
    shred_plan plan = {0};
    smew_status rc = plan_record(in, &plan, err);
    if (is_object) buf_append(&in->answer, STR("OBJECT("));
    for (size_t i = 0; !rc && i < plan_column_count(&plan); i++) {
        const shred_column *c = plan_column(&plan, i);
        if (is_object) buf_printf(&in->answer, "%s%.*s ", i ? ", " : "", STR_ARG(c->name));
        buf_append(&in->answer, plan_type_name(c));
    }
    if (is_object) buf_put(&in->answer, ')');
    plan_free(&plan);
    return rc ? rc : buf_status(&in->answer, err);
}

static void inspect(duckdb_function_info info, duckdb_data_chunk arguments, duckdb_vector output,
                    describer *describe, str for_other_text) {
    inspector in = {0};
    smew_error err;
    smew_status rc = SMEW_OK;
    duckdb_vector_ensure_validity_writable(output);
    for (idx_t row = 0; !rc && row < duckdb_data_chunk_get_size(arguments); row++, in.answer.len = 0) {
        str value = functions_text_argument(arguments, 0, row);
        if (!value.ptr) {
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
            continue;
        }
        bool is_json = document_is_valid(&in.check, value) && in.check.count == 1;
        rc = is_json ? describe(&in, &err) : buf_status(&in.check.padded, &err);
        str answer = in.answer.len ? buf_str(&in.answer) : for_other_text;
        duckdb_vector_assign_string_element_len(output, row, answer.ptr, answer.len);
    }
    if (rc) duckdb_scalar_function_set_error(info, functions_message(&err));
    document_check_free(&in.check);
    shredder_free(in.shredder);
    shred_output_free(&in.output);
    buf_free(&in.record);
    buf_free(&in.answer);
}

static void raw_type(duckdb_function_info info, duckdb_data_chunk arguments, duckdb_vector output) {
    inspect(info, arguments, output, describe_kind, STR("String"));
}

static void raw_infer(duckdb_function_info info, duckdb_data_chunk arguments, duckdb_vector output) {
    inspect(info, arguments, output, describe_columns, STR("VARCHAR"));
}

smew_status raw_types_register(store *s, duckdb_connection con, smew_error *err) {
    smew_status rc = functions_register_scalar(con, functions_start_scalar(s, "raw_type", 1, raw_type), err);
    return rc ? rc
              : functions_register_scalar(con, functions_start_scalar(s, "raw_infer", 1, raw_infer), err);
}
