#include "base/column.h"

static const struct {
    const char *name, *list_name;
    const char *aliases[4];
} types[COLUMN_SCALAR_COUNT] = {
    [COLUMN_BOOLEAN] = {"BOOLEAN", "BOOLEAN[]", {"BOOL"}},
    [COLUMN_BIGINT] = {"BIGINT", "BIGINT[]", {"INT8", "INT64", "LONG"}},
    [COLUMN_DECIMAL] = {"DECIMAL(38,0)", "DECIMAL(38,0)[]", {"DECIMAL(38, 0)", "NUMERIC(38,0)"}},
    [COLUMN_DOUBLE] = {"DOUBLE", "DOUBLE[]", {"FLOAT8", "DOUBLE PRECISION"}},
    [COLUMN_DATE] = {"DATE", "DATE[]", {0}},
    [COLUMN_TIMESTAMP] = {"TIMESTAMP", "TIMESTAMP[]", {"DATETIME", "TIMESTAMP_US"}},
    [COLUMN_TIMESTAMP_NS] = {"TIMESTAMP_NS", "TIMESTAMP_NS[]", {0}},
    [COLUMN_VARCHAR] = {"VARCHAR", "VARCHAR[]", {"TEXT", "STRING"}},
    [COLUMN_JSON] = {"JSON", "JSON[]", {0}},
};

const char *column_type_name(column_type type) {
    return type.list ? types[type.scalar].list_name : types[type.scalar].name;
}

static bool is_named(column_scalar scalar, str name) {
    for (const char *const *alias = types[scalar].aliases; *alias; alias++)
        if (str_equal_fold(name, str_of(*alias))) return true;
    return str_equal_fold(name, str_of(types[scalar].name));
}

bool column_type_parse(str name, column_type *out) {
    bool list = name.len > 2 && str_equal(str_skip(name, name.len - 2), STR("[]"));
    if (list) name.len -= 2;
    for (column_scalar scalar = 0; scalar < COLUMN_SCALAR_COUNT; scalar++) {
        if (!is_named(scalar, name)) continue;
        *out = (column_type){scalar, list};
        return true;
    }
    return false;
}

/* How many values lie before a slot. */
static uint32_t values_before(const column *c, uint32_t slot) {
    uint32_t low = 0, high = c->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (column_slot(c, middle) < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t *rebased(const uint32_t *numbers, size_t count, uint32_t base, arena *a) {
    uint32_t *out = arena_raw(a, count, sizeof *out);
    for (size_t i = 0; out && i < count; i++) out[i] = numbers[i] - base;
    return out;
}

bool column_slice(const column *c, uint32_t from, uint32_t to, arena *a, column *out) {
    if (from == 0 && to == c->slots) {
        *out = *c;
        return true;
    }
    uint32_t first = values_before(c, from), count = values_before(c, to) - first;
    column slice = {.slots = to - from, .count = count, .text_count = count};
    if (count && count < slice.slots) slice.present = rebased(c->present + first, count, from, a);
    if (c->integers) slice.integers = c->integers + first;
    if (c->doubles) slice.doubles = c->doubles + first;
    if (c->decimals) slice.decimals = c->decimals + first;
    if (c->texts) { /* without codes, since the slice may not use every text */
        str *texts = arena_raw(a, count, sizeof *texts);
        for (uint32_t i = 0; texts && i < count; i++) texts[i] = column_text(c, first + i);
        slice.texts = texts;
    }
    if (c->offsets) {
        column *elements = arena_raw(a, 1, sizeof *elements);
        if (!elements ||
            !column_slice(c->children, c->offsets[first], c->offsets[first + count], a, elements))
            return false;
        slice.offsets = rebased(c->offsets + first, count + 1, c->offsets[first], a);
        slice.children = elements;
    }
    *out = slice;
    return !a->failed;
}
