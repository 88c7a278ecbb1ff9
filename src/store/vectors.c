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

static bool is_valid(const uint64_t *valid, uint64_t row) {
    return !valid || valid[row / 64] >> row % 64 & 1;
}

static uint64_t valid_word(const uint64_t *valid, uint32_t first_row, uint32_t rows) {
    uint64_t word = valid ? valid[first_row / 64] : UINT64_MAX;
    return rows - first_row < 64 ? word & ((UINT64_C(1) << (rows - first_row)) - 1) : word;
}

static bool read_validity(duckdb_vector vector, arena *a, column *c) {
    const uint64_t *valid = duckdb_vector_get_validity(vector);
    for (uint32_t row = 0; row < c->slots; row += 64)
        c->count += (uint32_t)__builtin_popcountll(valid_word(valid, row, c->slots));
    if (c->count == c->slots) return true;
    uint32_t *present = arena_raw(a, c->count, sizeof *present);
    c->present = present;
    for (uint32_t row = 0; present && row < c->slots; row += 64)
        for (uint64_t word = valid_word(valid, row, c->slots); word; word &= word - 1)
            *present++ = row + (uint32_t)__builtin_ctzll(word);
    return present != NULL;
}

/* The column's value i is in the vector's row from[i], or with no `from` in its own slot. */
static size_t source_row(const column *c, const uint64_t *from, uint32_t i) {
    return from ? from[i] : column_slot(c, i);
}

static bool read_texts(duckdb_string_t *strings, const uint64_t *from, arena *a, column *c) {
    size_t size = COLUMN_TEXT_PADDING;
    for (uint32_t i = 0; i < c->count; i++) size += strings[source_row(c, from, i)].value.inlined.length;
    str *texts = arena_raw(a, c->count, sizeof *texts);
    char *next = arena_raw(a, size, 1);
    if (!texts || !next) return false;
    for (uint32_t i = 0; i < c->count; next += texts[i++].len) {
        duckdb_string_t *string = &strings[source_row(c, from, i)];
        size_t len = string->value.inlined.length;
        texts[i] = (str){memcpy(next, duckdb_string_t_data(string), len), len};
    }
    c->texts = texts;
    c->text_count = c->count;
    return true;
}

static bool read_scalars(duckdb_vector vector, const uint64_t *from, column_scalar scalar, arena *a,
                         column *c) {
    void *data = duckdb_vector_get_data(vector);
    if (scalar == COLUMN_VARCHAR || scalar == COLUMN_JSON) return read_texts(data, from, a, c);
    void *values = arena_raw(a, c->count, scalar == COLUMN_DECIMAL ? sizeof(int128) : sizeof(int64_t));
    if (!values) return false;
#define GATHER(source, target, member)                                                                       \
    c->member = values;                                                                                      \
    for (uint32_t i = 0; i < c->count; i++) ((target *)values)[i] = ((source *)data)[source_row(c, from, i)]
    switch (scalar) {
    case COLUMN_BOOLEAN: GATHER(bool, int64_t, integers); break;
    case COLUMN_DATE: GATHER(int32_t, int64_t, integers); break;
    case COLUMN_DOUBLE: GATHER(double, double, doubles); break;
    case COLUMN_DECIMAL:
        c->decimals = values;
        for (uint32_t i = 0; i < c->count; i++) {
            duckdb_hugeint number = ((duckdb_hugeint *)data)[source_row(c, from, i)];
            ((int128 *)values)[i] = (int128)((uint128)(uint64_t)number.upper << 64 | number.lower);
        }
        break;
    default: GATHER(int64_t, int64_t, integers); break;
    }
#undef GATHER
    return true;
}

/* DuckDB's lists may lie anywhere in the child vector, and may share elements. */
static bool read_lists(duckdb_vector vector, column_scalar scalar, arena *a, column *c) {
    const duckdb_list_entry *entries = duckdb_vector_get_data(vector);
    duckdb_vector child = duckdb_list_vector_get_child(vector);
    const uint64_t *valid = duckdb_vector_get_validity(child);
    uint64_t total = 0;
    for (uint32_t i = 0; i < c->count; i++) total += entries[column_slot(c, i)].length;
    if (total >= UINT32_MAX) return false;
    column *elements = arena_alloc(a, 1, sizeof *elements);
    uint32_t *offsets = arena_alloc(a, (size_t)c->count + 1, sizeof *offsets);
    uint32_t *present = arena_raw(a, total, sizeof *present);
    uint64_t *from = arena_raw(a, total, sizeof *from);
    if (!elements || !offsets || !present || !from) return false;
    for (uint32_t i = 0; i < c->count; i++) {
        duckdb_list_entry list = entries[column_slot(c, i)];
        for (uint64_t row = list.offset; row < list.offset + list.length; row++, elements->slots++) {
            if (!is_valid(valid, row)) continue;
            present[elements->count] = elements->slots;
            from[elements->count++] = row;
        }
        offsets[i + 1] = elements->slots;
    }
    elements->present = present;
    c->offsets = offsets;
    c->children = elements;
    return read_scalars(child, from, scalar, a, elements);
}

bool vector_read(duckdb_vector vector, uint32_t rows, column_type type, arena *a, column *out) {
    *out = (column){.slots = rows};
    if (!read_validity(vector, a, out)) return false;
    return type.list ? read_lists(vector, type.scalar, a, out)
                     : read_scalars(vector, NULL, type.scalar, a, out);
}
