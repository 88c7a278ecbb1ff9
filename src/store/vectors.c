#include "store/vectors.h"

duckdb_logical_type vector_type(column_type type) {
    static const duckdb_type ids[COLUMN_SCALAR_COUNT] = {
        [COLUMN_BOOLEAN] = DUCKDB_TYPE_BOOLEAN,     [COLUMN_BIGINT] = DUCKDB_TYPE_BIGINT,
        [COLUMN_DOUBLE] = DUCKDB_TYPE_DOUBLE,       [COLUMN_DATE] = DUCKDB_TYPE_DATE,
        [COLUMN_TIMESTAMP] = DUCKDB_TYPE_TIMESTAMP, [COLUMN_TIMESTAMP_NS] = DUCKDB_TYPE_TIMESTAMP_NS,
        [COLUMN_VARCHAR] = DUCKDB_TYPE_VARCHAR,     [COLUMN_JSON] = DUCKDB_TYPE_VARCHAR};
    duckdb_logical_type scalar = type.scalar == COLUMN_DECIMAL ? duckdb_create_decimal_type(38, 0)
                                                               : duckdb_create_logical_type(ids[type.scalar]);
    if (type.scalar == COLUMN_JSON) duckdb_logical_type_set_alias(scalar, "JSON");
    if (!type.list) return scalar;
    duckdb_logical_type list = duckdb_create_list_type(scalar);
    duckdb_destroy_logical_type(&scalar);
    return list;
}

static void fill_validity(duckdb_vector vector, size_t at, const column *c) {
    if (c->count == c->slots) return;
    duckdb_vector_ensure_validity_writable(vector);
    uint64_t *valid = duckdb_vector_get_validity(vector);
    for (size_t row = at, end = at + c->slots; row < end; row += 64 - row % 64) {
        uint64_t from_row = UINT64_MAX << row % 64,
                 past_end = end / 64 == row / 64 ? UINT64_MAX << end % 64 : 0;
        valid[row / 64] &= ~from_row | past_end;
    }
    for (uint32_t i = 0; i < c->count; i++)
        valid[(at + c->present[i]) / 64] |= UINT64_C(1) << (at + c->present[i]) % 64;
}

static void fill_texts(duckdb_vector vector, size_t at, const column *c) {
    duckdb_string_t *strings = duckdb_vector_get_data(vector);
    for (uint32_t i = 0; i < c->count; i++) {
        str text = column_text(c, i);
        duckdb_string_t *string = &strings[at + column_slot(c, i)];
        if (text.len > sizeof string->value.inlined.inlined) {
            duckdb_vector_assign_string_element_len(vector, at + column_slot(c, i), text.ptr, text.len);
            continue;
        }
        *string = (duckdb_string_t){.value.inlined.length = (uint32_t)text.len};
        memcpy(string->value.inlined.inlined, text.ptr, text.len);
    }
}

static bool fill_lists(duckdb_vector vector, size_t at, const column *c, column_scalar scalar) {
    duckdb_list_entry *entries = (duckdb_list_entry *)duckdb_vector_get_data(vector) + at;
    idx_t before = at ? duckdb_list_vector_get_size(vector) : 0, after = before + c->children->slots;
    memset(entries, 0, c->slots * sizeof *entries);
    for (uint32_t i = 0; i < c->count; i++)
        entries[column_slot(c, i)] =
            (duckdb_list_entry){before + c->offsets[i], c->offsets[i + 1] - c->offsets[i]};
    return !duckdb_list_vector_reserve(vector, after) && !duckdb_list_vector_set_size(vector, after) &&
           vector_fill(duckdb_list_vector_get_child(vector), before, c->children,
                       (column_type){scalar, false});
}

bool vector_fill(duckdb_vector vector, size_t at, const column *values, column_type type) {
    fill_validity(vector, at, values);
    if (type.list) return fill_lists(vector, at, values, type.scalar);
    void *data = duckdb_vector_get_data(vector);
#define SPREAD(target, member)                                                                               \
    for (uint32_t i = 0; i < values->count; i++)                                                             \
    ((target *)data)[at + column_slot(values, i)] = (target)values->member[i]
    switch (type.scalar) {
    case COLUMN_BOOLEAN: SPREAD(bool, integers); break;
    case COLUMN_DATE: SPREAD(int32_t, integers); break;
    case COLUMN_DOUBLE: SPREAD(double, doubles); break;
    case COLUMN_DECIMAL:
        for (uint32_t i = 0; i < values->count; i++)
            ((duckdb_hugeint *)data)[at + column_slot(values, i)] =
                (duckdb_hugeint){(uint64_t)values->decimals[i], (int64_t)(values->decimals[i] >> 64)};
        break;
    case COLUMN_VARCHAR:
    case COLUMN_JSON: fill_texts(vector, at, values); break;
    default: SPREAD(int64_t, integers); break;
    }
#undef SPREAD
    return true;
}
