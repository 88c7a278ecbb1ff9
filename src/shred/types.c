#include "shred/types.h"

column_type type_of_kind(shred_kind kind) {
    static const column_type types[KIND_COUNT] = {
        [KIND_BOOLEAN] = {COLUMN_BOOLEAN, false},     [KIND_INTEGER] = {COLUMN_BIGINT, false},
        [KIND_DOUBLE] = {COLUMN_DOUBLE, false},       [KIND_DATE] = {COLUMN_DATE, false},
        [KIND_TIMESTAMP] = {COLUMN_TIMESTAMP, false}, [KIND_TIMESTAMP_NS] = {COLUMN_TIMESTAMP_NS, false},
        [KIND_STRING] = {COLUMN_VARCHAR, false},      [KIND_DECIMAL] = {COLUMN_DECIMAL, false},
        [KIND_LONG_DOUBLE] = {COLUMN_DOUBLE, false},  [KIND_LONG_NUMBER] = {COLUMN_VARCHAR, false},
        [KIND_DECIMAL_LIST] = {COLUMN_DECIMAL, true}, [KIND_LONG_DOUBLE_LIST] = {COLUMN_DOUBLE, true},
        [KIND_JSON] = {COLUMN_JSON, false},           [KIND_DISPLACED] = {COLUMN_JSON, false},
        [KIND_EMPTY_LIST] = {COLUMN_VARCHAR, true},   [KIND_BOOLEAN_LIST] = {COLUMN_BOOLEAN, true},
        [KIND_INTEGER_LIST] = {COLUMN_BIGINT, true},  [KIND_DOUBLE_LIST] = {COLUMN_DOUBLE, true},
        [KIND_STRING_LIST] = {COLUMN_VARCHAR, true},
    };
    return types[kind];
}

column_type type_for_column(shred_type type) {
    return type.typing == TYPING_KNOWN ? type.type
                                       : (column_type){COLUMN_VARCHAR, type.typing == TYPING_EMPTY_LISTS};
}

bool type_is_promotion(column_type from, column_type to) {
    if (from.list != to.list || from.scalar > to.scalar) return false;
    return from.scalar == to.scalar || (from.scalar == COLUMN_BIGINT && type_is_number(to.scalar)) ||
           (type_is_time(from.scalar) && type_is_time(to.scalar));
}

/* Numbers and times are each declared from narrow to wide. */
static column_type meet(const shred_type *facts, column_type a, column_type b) {
    const column_type json = {COLUMN_JSON, false};
    if (column_type_equal(a, b)) return a;
    if (a.list != b.list || a.scalar == COLUMN_JSON || b.scalar == COLUMN_JSON) return json;
    column_type wider = a.scalar > b.scalar ? a : b;
    if (type_is_number(a.scalar) && type_is_number(b.scalar) &&
        !(wider.scalar == COLUMN_DOUBLE && facts->has_wide_integer))
        return wider;
    if (type_is_time(a.scalar) && type_is_time(b.scalar) &&
        !(wider.scalar == COLUMN_TIMESTAMP_NS && facts->has_wide_time))
        return wider;
    return a.list ? json : (column_type){COLUMN_VARCHAR, false};
}

shred_type type_with_kind(shred_type so_far, shred_kind kind, bool is_wide) {
    if (kind_is_null(kind)) return so_far;
    if (kind == KIND_EMPTY_LIST && so_far.typing != TYPING_KNOWN)
        return (shred_type){.typing = TYPING_EMPTY_LISTS};
    if (kind == KIND_EMPTY_LIST && so_far.type.list) return so_far;

    column_type type = type_of_kind(kind);
    shred_type next = so_far;
    next.typing = TYPING_KNOWN;
    next.has_wide_integer |= type.scalar == COLUMN_DECIMAL || (is_wide && type.scalar == COLUMN_BIGINT);
    next.has_wide_time |= is_wide && type_is_time(type.scalar);
    bool is_first = so_far.typing == TYPING_NONE || (so_far.typing == TYPING_EMPTY_LISTS && type.list);
    next.type = is_first ? type : meet(&next, type_for_column(so_far), type);
    return next;
}
