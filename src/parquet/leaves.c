#include "parquet/leaves.h"

#include <assert.h>

size_t leaves_count(const parquet_field *fields, size_t count) {
    size_t leaves = 0;
    for (const parquet_field *f = fields; f < fields + count; f++)
        leaves += f->child_count ? leaves_count(f->children, f->child_count) : 1;
    return leaves;
}

static void add_name(parquet_leaf *leaf, str name) {
    assert(leaf->name_count < LEAF_MAX_NAMES);
    leaf->names[leaf->name_count++] = name;
}

static void enter_list(parquet_leaf *leaf) {
    add_name(leaf, STR("list"));
    add_name(leaf, STR("element"));
}

/* `above` holds the field's own name already. */
static parquet_leaf *descend(const parquet_field *field, parquet_leaf above, int member, parquet_leaf *out) {
    if (field->kind == PARQUET_STRUCT) {
        assert(field->is_required && above.path.depth > 0 && member == LEVELS_NO_MEMBER);
        for (size_t i = 0; i < field->child_count; i++) {
            parquet_leaf named = above;
            add_name(&named, field->children[i].name);
            out = descend(&field->children[i], named, (int)i, out);
        }
        return out;
    }
    levels_path_add(&above.path, field->is_required, member);
    if (field->kind == PARQUET_LIST) {
        enter_list(&above);
        return descend(field->children, above, LEVELS_NO_MEMBER, out);
    }
    if (field->type.list) {
        enter_list(&above);
        levels_path_add(&above.path, false, LEVELS_NO_MEMBER);
    }
    above.field = field;
    *out = above;
    return out + 1;
}

parquet_leaf *leaves_of(const parquet_field *field, parquet_leaf *out) {
    return descend(field, (parquet_leaf){.names = {field->name}, .name_count = 1}, LEVELS_NO_MEMBER, out);
}
