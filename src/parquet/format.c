#include "parquet/format.h"

#include "parquet/thrift.h"

enum { REQUIRED = 0, OPTIONAL = 1, REPEATED = 2 };
enum { CODEC_ZSTD = 6 };
enum { FOOTER_ROW_GROUPS = 4 };

/* Old readers know a type by its ConvertedType, and new ones by its LogicalType. */
enum {
    CONVERTED_NONE = -1,
    CONVERTED_UTF8 = 0,
    CONVERTED_LIST = 3,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_8 = 11,
    CONVERTED_UINT_32 = 13,
    CONVERTED_UINT_64 = 14,
    CONVERTED_JSON = 19
};
enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_LIST = 3,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14
};
enum { UNIT_MICROS = 2, UNIT_NANOS = 3 };

typedef struct {
    format_type physical;
    int converted, logical;
    int unit; /* of a time, or the bits of an unsigned integer */
} stored_type;

static const stored_type stored_types[COLUMN_SCALAR_COUNT] = {
    [COLUMN_BOOLEAN] = {FORMAT_BOOLEAN, CONVERTED_NONE, LOGICAL_NONE, 0},
    [COLUMN_BIGINT] = {FORMAT_INT64, CONVERTED_NONE, LOGICAL_NONE, 0},
    [COLUMN_DECIMAL] = {FORMAT_FIXED_LEN_BYTE_ARRAY, CONVERTED_DECIMAL, LOGICAL_DECIMAL, 0},
    [COLUMN_DOUBLE] = {FORMAT_DOUBLE, CONVERTED_NONE, LOGICAL_NONE, 0},
    [COLUMN_DATE] = {FORMAT_INT32, CONVERTED_DATE, LOGICAL_DATE, 0},
    [COLUMN_TIMESTAMP] = {FORMAT_INT64, CONVERTED_TIMESTAMP_MICROS, LOGICAL_TIMESTAMP, UNIT_MICROS},
    [COLUMN_TIMESTAMP_NS] = {FORMAT_INT64, CONVERTED_NONE, LOGICAL_TIMESTAMP, UNIT_NANOS},
    [COLUMN_VARCHAR] = {FORMAT_BYTE_ARRAY, CONVERTED_UTF8, LOGICAL_STRING, 0},
    [COLUMN_JSON] = {FORMAT_BYTE_ARRAY, CONVERTED_JSON, LOGICAL_JSON, 0},
};

static const stored_type stored_kinds[] = {
    [PARQUET_INT32] = {FORMAT_INT32, CONVERTED_NONE, LOGICAL_NONE, 0},
    [PARQUET_UINT8] = {FORMAT_INT32, CONVERTED_UINT_8, LOGICAL_INTEGER, 8},
    [PARQUET_UINT32] = {FORMAT_INT32, CONVERTED_UINT_32, LOGICAL_INTEGER, 32},
    [PARQUET_UINT64] = {FORMAT_INT64, CONVERTED_UINT_64, LOGICAL_INTEGER, 64},
    [PARQUET_UTC_MICROS] = {FORMAT_INT64, CONVERTED_TIMESTAMP_MICROS, LOGICAL_TIMESTAMP, UNIT_MICROS},
    [PARQUET_UTC_NANOS] = {FORMAT_INT64, CONVERTED_NONE, LOGICAL_TIMESTAMP, UNIT_NANOS},
    [PARQUET_FLOAT] = {FORMAT_FLOAT, CONVERTED_NONE, LOGICAL_NONE, 0},
    [PARQUET_BINARY] = {FORMAT_BYTE_ARRAY, CONVERTED_NONE, LOGICAL_NONE, 0},
    [PARQUET_FIXED] = {FORMAT_FIXED_LEN_BYTE_ARRAY, CONVERTED_NONE, LOGICAL_NONE, 0},
    [PARQUET_UUID] = {FORMAT_FIXED_LEN_BYTE_ARRAY, CONVERTED_NONE, LOGICAL_UUID, 0},
};

static stored_type stored_type_of(const parquet_field *field) {
    return field->kind == PARQUET_TYPED ? stored_types[field->type.scalar] : stored_kinds[field->kind];
}

format_type format_type_of(const parquet_field *field) { return stored_type_of(field).physical; }

size_t format_size_of(const parquet_field *field) {
    switch (format_type_of(field)) {
    case FORMAT_BOOLEAN: return 1;
    case FORMAT_INT32:
    case FORMAT_FLOAT: return 4;
    case FORMAT_BYTE_ARRAY: return 0;
    case FORMAT_FIXED_LEN_BYTE_ARRAY: return field->kind == PARQUET_FIXED ? field->fixed_size : 16;
    default: return 8;
    }
}

void format_page_header(buf *out, const format_page *page) {
    thrift t = {.out = out};
    thrift_i32(&t, 1, page->type);
    thrift_i32(&t, 2, page->size);
    thrift_i32(&t, 3, page->compressed_size);
    thrift_begin(&t, page->type == FORMAT_DATA_PAGE ? 5 : 7);
    thrift_i32(&t, 1, page->count);
    thrift_i32(&t, 2, page->encoding);
    if (page->type == FORMAT_DATA_PAGE) {
        thrift_i32(&t, 3, FORMAT_RLE); /* definition levels */
        thrift_i32(&t, 4, FORMAT_RLE); /* repetition levels */
    }
    thrift_end(&t);
    thrift_end(&t);
}

static format_extra extra_since(const buf *extras, size_t start) {
    return (format_extra){start, extras->len - start};
}

format_extra format_bloom_filter(buf *extras, str bits) {
    size_t start = extras->len;
    thrift t = {.out = extras};
    thrift_i32(&t, 1, (int32_t)bits.len);
    for (int field = 2; field <= 4; field++) { /* split blocks, XXH64, no compression */
        thrift_begin(&t, field);
        thrift_empty(&t, 1);
        thrift_end(&t);
    }
    thrift_end(&t);
    buf_append(extras, bits);
    return extra_since(extras, start);
}

static str limit_text(const bounds_limit *limit) { return (str){limit->bytes, limit->len}; }

format_extra format_column_index(buf *extras, const format_page_entry *pages, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (pages[i].has_values && !pages[i].bounds.known) return (format_extra){0};
    size_t start = extras->len;
    thrift t = {.out = extras};
    thrift_list(&t, 1, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++) thrift_bool(&t, THRIFT_ITEM, !pages[i].has_values);
    thrift_list(&t, 2, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) thrift_binary(&t, THRIFT_ITEM, limit_text(&pages[i].bounds.min));
    thrift_list(&t, 3, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) thrift_binary(&t, THRIFT_ITEM, limit_text(&pages[i].bounds.max));
    thrift_i32(&t, 4, 0); /* the pages are in no promised order */
    thrift_list(&t, 5, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++) thrift_i64(&t, THRIFT_ITEM, (int64_t)pages[i].null_count);
    thrift_end(&t);
    return extra_since(extras, start);
}

format_extra format_offset_index(buf *extras, const format_page_entry *pages, size_t count,
                                 uint64_t group_offset) {
    size_t start = extras->len;
    thrift t = {.out = extras};
    thrift_list(&t, 1, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        thrift_begin(&t, THRIFT_ITEM);
        thrift_i64(&t, 1, (int64_t)(group_offset + pages[i].offset));
        thrift_i32(&t, 2, pages[i].compressed_size);
        thrift_i64(&t, 3, (int64_t)pages[i].first_row);
        thrift_end(&t);
    }
    thrift_end(&t);
    return extra_since(extras, start);
}

/* An extra's offset and size take two fields in a row. */
static void put_extra(thrift *t, int field, format_extra extra, uint64_t extras_offset) {
    if (!extra.size) return;
    thrift_i64(t, field, (int64_t)(extras_offset + extra.offset));
    thrift_i32(t, field + 1, (int32_t)extra.size);
}

static void put_statistics(thrift *t, int field, const format_chunk *chunk) {
    const bounds *b = &chunk->bounds;
    thrift_begin(t, field);
    thrift_i64(t, 3, (int64_t)chunk->null_count);
    if (b->known) {
        thrift_binary(t, 5, limit_text(&b->max));
        thrift_binary(t, 6, limit_text(&b->min));
        thrift_bool(t, 7, b->max.exact);
        thrift_bool(t, 8, b->min.exact);
    }
    thrift_end(t);
}

static void put_page_count(thrift *t, format_page_type type, format_encoding encoding, int32_t count) {
    thrift_begin(t, THRIFT_ITEM);
    thrift_i32(t, 1, type);
    thrift_i32(t, 2, encoding);
    thrift_i32(t, 3, count);
    thrift_end(t);
}

static void put_column_metadata(thrift *t, const parquet_leaf *leaf, const format_chunk *chunk,
                                uint64_t offset) {
    bool has_dictionary = chunk->encoding == FORMAT_RLE_DICTIONARY;
    thrift_i32(t, 1, format_type_of(leaf->field));
    thrift_list(t, 2, THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary) thrift_i32(t, THRIFT_ITEM, FORMAT_PLAIN);
    thrift_i32(t, THRIFT_ITEM, FORMAT_RLE);
    thrift_i32(t, THRIFT_ITEM, chunk->encoding);
    thrift_list(t, 3, THRIFT_BINARY, leaf->name_count);
    for (size_t i = 0; i < leaf->name_count; i++) thrift_binary(t, THRIFT_ITEM, leaf->names[i]);
    thrift_i32(t, 4, CODEC_ZSTD);
    thrift_i64(t, 5, (int64_t)chunk->level_count);
    thrift_i64(t, 6, (int64_t)chunk->size);
    thrift_i64(t, 7, (int64_t)chunk->compressed_size);
    thrift_i64(t, 9, (int64_t)(offset + chunk->dictionary_size)); /* the first data page */
    if (has_dictionary) thrift_i64(t, 11, (int64_t)offset);
    put_statistics(t, 12, chunk);
    if (has_dictionary) { /* tells a reader that the dictionary has every value, so it can filter on it */
        thrift_list(t, 13, THRIFT_STRUCT, 2);
        put_page_count(t, FORMAT_DICTIONARY_PAGE, FORMAT_PLAIN, 1);
        put_page_count(t, FORMAT_DATA_PAGE, chunk->encoding, chunk->data_pages);
    }
}

void format_row_group(buf *out, const parquet_leaf *leaves, const format_chunk *chunks, size_t count,
                      uint64_t rows, uint64_t offset) {
    thrift t = {.out = out};
    uint64_t size = 0, compressed_size = 0, extras_offset = offset;
    for (size_t i = 0; i < count; i++) extras_offset += chunks[i].compressed_size;
    thrift_list(&t, 1, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        thrift_begin(&t, THRIFT_ITEM);
        thrift_i64(&t, 2, 0); /* file_offset: required, but no longer used */
        thrift_begin(&t, 3);
        put_column_metadata(&t, &leaves[i], &chunks[i], offset + compressed_size);
        put_extra(&t, 14, chunks[i].bloom_filter, extras_offset);
        thrift_end(&t);
        put_extra(&t, 4, chunks[i].offset_index, extras_offset);
        put_extra(&t, 6, chunks[i].column_index, extras_offset);
        thrift_end(&t);
        size += chunks[i].size;
        compressed_size += chunks[i].compressed_size;
    }
    thrift_i64(&t, 2, (int64_t)size);
    thrift_i64(&t, 3, (int64_t)rows);
    thrift_i64(&t, 5, (int64_t)offset);
    thrift_i64(&t, 6, (int64_t)compressed_size);
    thrift_end(&t);
}

static void put_logical_type(thrift *t, int logical, int unit, bool is_utc) {
    thrift_begin(t, 10);
    thrift_begin(t, logical);
    if (logical == LOGICAL_DECIMAL) {
        thrift_i32(t, 1, 0); /* scale */
        thrift_i32(t, 2, FORMAT_DECIMAL_DIGITS);
    } else if (logical == LOGICAL_TIMESTAMP) {
        thrift_bool(t, 1, is_utc); /* which DuckDB reads as TIMESTAMPTZ */
        thrift_begin(t, 2);
        thrift_empty(t, unit);
        thrift_end(t);
    } else if (logical == LOGICAL_INTEGER) {
        thrift_byte(t, 1, unit);
        thrift_bool(t, 2, false); /* unsigned */
    }
    thrift_end(t);
    thrift_end(t);
}

static void put_leaf(thrift *t, str name, int repetition, const parquet_field *field) {
    stored_type type = stored_type_of(field);
    thrift_begin(t, THRIFT_ITEM);
    thrift_i32(t, 1, type.physical);
    if (type.physical == FORMAT_FIXED_LEN_BYTE_ARRAY) thrift_i32(t, 2, (int32_t)format_size_of(field));
    thrift_i32(t, 3, repetition);
    thrift_binary(t, 4, name);
    if (type.converted != CONVERTED_NONE) thrift_i32(t, 6, type.converted);
    if (type.converted == CONVERTED_DECIMAL) {
        thrift_i32(t, 7, 0); /* scale */
        thrift_i32(t, 8, FORMAT_DECIMAL_DIGITS);
    }
    if (type.logical != LOGICAL_NONE)
        put_logical_type(t, type.logical, type.unit,
                         field->kind == PARQUET_UTC_MICROS || field->kind == PARQUET_UTC_NANOS);
    thrift_end(t);
}

static void put_group(thrift *t, str name, int repetition, size_t children, bool is_list) {
    thrift_begin(t, THRIFT_ITEM);
    thrift_i32(t, 3, repetition);
    thrift_binary(t, 4, name);
    thrift_i32(t, 5, (int32_t)children);
    if (is_list) {
        thrift_i32(t, 6, CONVERTED_LIST);
        put_logical_type(t, LOGICAL_LIST, 0, false);
    }
    thrift_end(t);
}

static bool is_list(const parquet_field *field) { return field->kind == PARQUET_LIST || field->type.list; }

/* A list is: group NAME (LIST) { repeated group list { TYPE element } } */
static void put_field(thrift *t, str name, const parquet_field *field) {
    int repetition = field->is_required ? REQUIRED : OPTIONAL;
    if (is_list(field)) {
        put_group(t, name, repetition, 1, true);
        put_group(t, STR("list"), REPEATED, 1, false);
        if (field->children)
            put_field(t, STR("element"), field->children);
        else
            put_leaf(t, STR("element"), OPTIONAL, field);
    } else if (field->kind == PARQUET_STRUCT) {
        put_group(t, name, repetition, field->child_count, false);
        for (size_t i = 0; i < field->child_count; i++)
            put_field(t, field->children[i].name, &field->children[i]);
    } else {
        put_leaf(t, name, repetition, field);
    }
}

static size_t count_elements(const parquet_field *fields, size_t count) {
    size_t elements = count;
    for (size_t i = 0; i < count; i++)
        elements += is_list(&fields[i]) + fields[i].type.list +
                    count_elements(fields[i].children, fields[i].child_count);
    return elements;
}

static void put_schema(thrift *t, int field, const parquet_schema *schema) {
    thrift_list(t, field, THRIFT_STRUCT, 1 + count_elements(schema->fields, schema->count));
    thrift_begin(t, THRIFT_ITEM);
    thrift_binary(t, 4, STR("schema"));
    thrift_i32(t, 5, (int32_t)schema->count);
    thrift_end(t);
    for (size_t i = 0; i < schema->count; i++) put_field(t, schema->fields[i].name, &schema->fields[i]);
}

void format_footer_head(buf *out, const parquet_schema *schema, uint64_t rows, size_t group_count) {
    thrift t = {.out = out};
    thrift_i32(&t, 1, 2); /* the format's version, for the delta encodings */
    put_schema(&t, 2, schema);
    thrift_i64(&t, 3, (int64_t)rows);
    thrift_list(&t, FOOTER_ROW_GROUPS, THRIFT_STRUCT, group_count);
}

void format_footer_tail(buf *out, const parquet_schema *schema) {
    thrift t = {.out = out, .last_field = {FOOTER_ROW_GROUPS}};
    /* Java readers distrust the bounds of text unless the writer is named in this form. */
    thrift_binary(&t, 6, STR("smew version " SMEW_VERSION));
    size_t leaves = leaves_count(schema->fields, schema->count);
    thrift_list(&t, 7, THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < leaves; i++) {
        thrift_begin(&t, THRIFT_ITEM);
        thrift_empty(&t, 1); /* bounds follow the order of the column's type */
        thrift_end(&t);
    }
    thrift_end(&t);
}
