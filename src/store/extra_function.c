#include "store/extra_function.h"

#include "base/json_text.h"
#include "base/lookup.h"
#include "shred/json.h"
#include "shred/numeral.h"
#include "store/db.h"

enum { DOUBLE_DIGITS = 17 };

typedef struct entry {
    struct entry *next;
    str name, value, later_value;
} entry;

typedef struct {
    shred_builder builder;
    json_reader reader;
    buf text;

    /* Of the row in hand. */
    arena memory;
    lookup by_name;
    entry *first, **end;
} merger;

static void forget_entries(merger *m) {
    lookup_free(&m->by_name);
    m->first = NULL;
    m->end = &m->first;
}

static bool is_number(str json) { return json.ptr[0] == '-' || ascii_is_digit(json.ptr[0]); }

/* A DOUBLE that leaves its column may already be here, with the digits that the column could not hold. */
static bool has_more_digits(str kept, str added) {
    return kept.len > DOUBLE_DIGITS && kept.len > added.len && is_number(kept) && is_number(added) &&
           numeral_nearest_double(kept) == numeral_nearest_double(added);
}

static void add_entry(merger *m, str name, str value) {
    entry *known = lookup_get(&m->by_name, NULL, name);
    if (known && has_more_digits(known->value, value)) return;
    if (known && !known->later_value.ptr) {
        known->later_value = value;
        return;
    }
    entry *e = arena_alloc(&m->memory, 1, sizeof *e);
    if (!e) return;
    *e = (entry){.name = name, .value = value};
    *m->end = e;
    m->end = &e->next;
    m->memory.failed |= !known && !lookup_add(&m->by_name, NULL, name, e);
}

/* False if the text is no object. */
static bool add_members(merger *m, str object) {
    json_reader *r = &m->reader;
    char *padded = arena_alloc(&m->memory, object.len + SCAN_PADDING, 1);
    if (!padded) return false;
    r->end = mempcpy(padded, object.ptr, object.len);
    const char *p = json_skip_space(r, padded);
    if (*p != '{') return false;
    for (p = json_skip_space(r, p + 1); *p == '"'; p = json_skip_space(r, p + (*p == ','))) {
        str name;
        const char *value = json_read_key(r, p, &name);
        if (!value || !(name = arena_copy(&m->memory, name)).ptr) return false;
        if (!(p = json_read_compact(r, value, 0, NULL))) return false;
        add_entry(m, name, str_between(value, p));
        p = json_skip_space(r, p);
    }
    return *p == '}';
}

/* False if `additions` is no object. */
static bool merge(merger *m, str extra, str additions) {
    forget_entries(m);
    if (extra.ptr && !add_members(m, extra)) {
        forget_entries(m);
        add_entry(m, STR("_extra"), extra);
    }
    if (!add_members(m, additions)) return false;
    m->text.len = 0;
    for (const entry *e = m->first; e; e = e->next) {
        buf_put(&m->text, e == m->first ? '{' : ',');
        json_put_string(&m->text, e->name);
        buf_append(&m->text, e->later_value.ptr ? STR(":[") : STR(":"));
        buf_append(&m->text, e->value);
        if (!e->later_value.ptr) continue;
        buf_put(&m->text, ',');
        buf_append(&m->text, e->later_value);
        buf_put(&m->text, ']');
    }
    if (m->first) buf_put(&m->text, '}');
    return true;
}

static void merge_chunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    merger m = {.reader = {.builder = &m.builder, .scan = scan_best()}};
    smew_error err;
    bool is_readable = true, has_memory = !builder_begin(&m.builder, &err);
    duckdb_vector_ensure_validity_writable(output);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input) && is_readable && has_memory; row++) {
        str text = db_vector_text(duckdb_data_chunk_get_vector(input, 0), row);
        str additions = db_vector_text(duckdb_data_chunk_get_vector(input, 1), row);
        if (additions.len > strlen("{}")) {
            is_readable = merge(&m, text, additions);
            has_memory = !m.memory.failed && !m.text.failed && !m.reader.string.failed;
            text = buf_str(&m.text);
            arena_reset(&m.memory);
        }
        if (text.len)
            duckdb_vector_assign_string_element_len(output, row, text.ptr, text.len);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
    if (!has_memory || !is_readable)
        duckdb_scalar_function_set_error(info,
                                         has_memory ? "a value for _extra is not JSON" : "out of memory");
    buf *buffers[] = {&m.text, &m.reader.string, &m.reader.compact};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    lookup_free(&m.by_name);
    arena_free(&m.memory);
    builder_free(&m.builder);
}

smew_status extra_function_register(duckdb_connection con, smew_error *err) {
    return db_register_text_function(con, "smew_extra",
                                     (const duckdb_type[]){DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_VARCHAR}, 2,
                                     merge_chunk, err);
}
