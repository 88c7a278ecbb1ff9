#include "query/writer.h"

#include <search.h>

#include "base/json_text.h"

enum { PIECE_BYTES = 64 * 1024 };

static bool starts_formula(char c) {
    return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r';
}

/* Whether text gets an apostrophe before it. Text that already looks guarded gets one more, so that a
 * reader can always undo the guard. A lone sign, or a signed number, is no formula and stays as it is. */
static bool needs_guard(str text) {
    size_t i = 0;
    while (i < text.len && text.ptr[i] == '\'') i++;
    if (i == text.len || !starts_formula(text.ptr[i])) return false;
    if (*text.ptr != '-' && *text.ptr != '+') return true;
    for (i = 1; i < text.len; i++)
        if (!ascii_is_digit(text.ptr[i]) && text.ptr[i] != '.') return true;
    return false;
}

/* Spreadsheets in some locales split at semicolons and tabs too, so those are also quoted. */
static bool needs_quotes(str text) {
    static const bool special[256] = {[','] = 1, ['"'] = 1, ['\r'] = 1, ['\n'] = 1, [';'] = 1, ['\t'] = 1};
    bool found = text.len == 0;
    for (size_t i = 0; i < text.len; i++) found |= special[(unsigned char)text.ptr[i]];
    return found;
}

static void put_csv_field(buf *out, str text, bool guard) {
    bool quoted = needs_quotes(text);
    if (quoted) buf_put(out, '"');
    if (guard && needs_guard(text)) buf_put(out, '\'');
    for (const char *quote; quoted && (quote = memchr(text.ptr, '"', text.len));) {
        buf_append(out, str_between(text.ptr, quote + 1));
        buf_put(out, '"');
        text = str_between(quote + 1, text.ptr + text.len);
    }
    buf_append(out, text);
    if (quoted) buf_put(out, '"');
}

static void put_csv_header(const query_writer *writer, buf *out) {
    for (size_t i = 0; i < writer->result->column_count; i++) {
        if (i) buf_put(out, ',');
        put_csv_field(out, writer->result->columns[i].name, !writer->verbatim);
    }
    buf_append(out, STR("\r\n"));
}

static void put_csv_row(query_writer *writer, buf *out, size_t row) {
    for (size_t i = 0; i < writer->result->column_count; i++) {
        const query_values *values = &writer->result->columns[i];
        if (i) buf_put(out, ',');
        if (values_is_null(values, row)) continue;
        if (values->kind == VALUES_NUMBER)
            values_put_json(out, values, row);
        else
            put_csv_field(out, values_text(values, row, &writer->scratch),
                          !writer->verbatim &&
                              (values->kind == VALUES_STRING || values->kind == VALUES_JSON));
    }
    buf_append(out, STR("\r\n"));
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }
static void keep_name(void *name) { (void)name; }

/* JSON readers keep one value for each key, so a repeated name gets the first free suffix: a, a_1, a_2. */
static void prepare_keys(query_writer *writer) {
    const query_result *result = writer->result;
    void *taken = NULL;
    for (size_t i = 0; i < result->column_count; i++)
        writer->keys.failed |= !tsearch(result->columns[i].name.ptr, &taken, compare_names);
    arena memory = {0};
    size_t *repeats = arena_alloc(&memory, result->column_count, sizeof *repeats);
    for (size_t i = 0; repeats && !writer->keys.failed && i < result->column_count; i++) {
        str name = result->columns[i].name;
        const char *first = *(const char **)tfind(name.ptr, &taken, compare_names);
        if (first != name.ptr) {
            size_t owner = 0;
            while (result->columns[owner].name.ptr != first) owner++;
            do {
                writer->scratch.len = 0;
                buf_printf(&writer->scratch, "%s_%zu", first, ++repeats[owner]);
            } while (!writer->scratch.failed && tfind(buf_cstr(&writer->scratch), &taken, compare_names));
            name = buf_str(&writer->scratch);
        }
        buf_put(&writer->keys, i ? ',' : '{');
        json_put_string(&writer->keys, name);
        buf_put(&writer->keys, ':');
        buf_write(&writer->key_ends, &writer->keys.len, sizeof(size_t));
    }
    writer->keys.failed |= memory.failed || writer->key_ends.failed;
    tdestroy(taken, keep_name);
    arena_free(&memory);
}

smew_status writer_prepare_keys(query_writer *writer, smew_error *err) {
    prepare_keys(writer);
    return buf_status(&writer->keys, err);
}

str writer_key(const query_writer *writer, size_t column_index) {
    const size_t *ends = BUF_ITEMS(writer->key_ends, size_t);
    size_t start = column_index ? ends[column_index - 1] : 0;
    return str_between(writer->keys.ptr + start + 1, writer->keys.ptr + ends[column_index] - 1);
}

static void put_flat_value(query_writer *writer, buf *out, const query_values *values, size_t row) {
    bool is_float = values->type == DUCKDB_TYPE_DOUBLE || values->type == DUCKDB_TYPE_FLOAT;
    bool is_narrow = values->type >= DUCKDB_TYPE_BOOLEAN && values->type <= DUCKDB_TYPE_UINTEGER;
    if (is_narrow || values->kind == VALUES_STRING || values->kind == VALUES_SPELT ||
        values_is_null(values, row))
        return values_put_json(out, values, row);
    str text = values_text(values, row, &writer->scratch);
    if (is_float && text.len && ascii_is_digit(text.ptr[text.len - 1]))
        buf_append(out, text);
    else
        json_put_string(out, text);
}

static void put_json_row(query_writer *writer, buf *out, size_t row) {
    const size_t *key_ends = BUF_ITEMS(writer->key_ends, size_t);
    if (writer->format == WRITER_JSON) buf_append(out, writer->rows_written ? STR(",\n") : STR("\n"));
    for (size_t i = 0, start = 0; i < writer->result->column_count; start = key_ends[i++]) {
        buf_write(out, writer->keys.ptr + start, key_ends[i] - start);
        if (writer->is_flat)
            put_flat_value(writer, out, &writer->result->columns[i], row);
        else
            values_put_json(out, &writer->result->columns[i], row);
    }
    buf_append(out, writer->format == WRITER_JSON ? STR("}") : STR("}\n"));
}

static smew_status start(query_writer *writer, buf *out, smew_error *err) {
    writer->started = true;
    if (writer->format == WRITER_CSV)
        put_csv_header(writer, out);
    else if (!writer->keys.len)
        prepare_keys(writer);
    if (writer->format == WRITER_JSON) buf_put(out, '[');
    return buf_status(&writer->keys, err);
}

smew_status writer_next(query_writer *writer, buf *out, smew_error *err) {
    query_result *result = writer->result;
    smew_status rc = SMEW_OK;
    if (writer->next_row == result->rows) {
        writer->next_row = 0;
        rc = query_result_next(result, err);
    }
    if (!rc && !writer->started) rc = start(writer, out, err);
    if (rc) return rc;

    size_t full = out->len + PIECE_BYTES;
    for (; writer->next_row < result->rows && out->len < full; writer->next_row++, writer->rows_written++) {
        if (writer->format == WRITER_CSV)
            put_csv_row(writer, out, writer->next_row);
        else
            put_json_row(writer, out, writer->next_row);
    }
    writer->done = result->rows == 0;
    if (writer->done && writer->format == WRITER_JSON)
        buf_append(out, writer->rows_written ? STR("\n]\n") : STR("]\n"));
    return writer->scratch.failed ? err_no_memory(err) : buf_status(out, err);
}

void writer_free(query_writer *writer) {
    buf_free(&writer->keys);
    buf_free(&writer->key_ends);
    buf_free(&writer->scratch);
}
