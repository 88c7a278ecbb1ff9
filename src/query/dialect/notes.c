#include "query/dialect/notes.h"

#include "query/dialect/helpers.h"
#include "query/dialect/translator.h"

enum { MOST_PLACES = 6 };

static bool is_clock(dialect_type type) { return dialect_is_between(type, DIALECT_TIMESTAMP, DIALECT_TIME); }

void notes_apply(str note, dialect_type *type) {
    bool has_size;
    str word = str_take_until(&note, '(', &has_size);
    int64_t size = has_size ? helper_integer(note) : 0;
    if (dialect_is(*type, DIALECT_TEXT) && tr_is_listed("varchar,char", word) && size <= INT32_MAX) {
        type->oid = tr_is(word, "char") ? DIALECT_OID_CHAR : DIALECT_OID_VARCHAR;
        type->length = (uint32_t)size;
    }
    if (dialect_is(*type, DIALECT_TINYINT) && tr_is(word, "tinyint")) type->precision = 1;
    if (dialect_is(*type, DIALECT_JSON) && tr_is(word, "json")) type->oid = DIALECT_OID_JSON;
    if (is_clock(*type) && tr_is(word, "places") && size <= MOST_PLACES) type->scale = (int8_t)size;
}

str tr_note_of(translator *t, dialect_type type) {
    if (is_clock(type)) {
        bool is_told = type.scale < 0 || (type.scale == MOST_PLACES && !t->is_mysql) ||
                       (type.kind == DIALECT_TIMESTAMP && (type.scale == 0 || type.scale == 3));
        return is_told ? STR("") : SQL("places($d)", (int64_t)type.scale);
    }
    if (dialect_is(type, DIALECT_TEXT) && type.length)
        return SQL("$q($d)", type.oid == DIALECT_OID_CHAR ? STR("char") : STR("varchar"),
                   (int64_t)type.length);
    if (dialect_is(type, DIALECT_TINYINT) && type.precision == 1) return STR("tinyint(1)");
    return !t->is_mysql && dialect_is(type, DIALECT_JSON) && type.oid == DIALECT_OID_JSON ? STR("json")
                                                                                          : STR("");
}

str tr_comment_sql(translator *t, texts table, str col, str note, str remark) {
    texts lines = {0};
    if (!note.len && str_starts_with(remark, STR(NOTE_START)))
        note = STR("nothing"); /* or it could pass for one */
    if (note.len) PUSH(lines, SQL(NOTE_START "$q", note));
    if (remark.len) PUSH(lines, remark);
    return SQL("COMMENT ON COLUMN $q.$i IS $q", tr_path_sql(t, table), col,
               lines.count ? SQL("$s", tr_join(t, lines, "\n")) : STR("NULL"));
}
