#include "parquet/format.h"

#include "parquet/thrift.h"

enum { OPTIONAL = 1, REPEATED = 2 };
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
    CONVERTED_JSON = 19
};
enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_LIST = 3,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_JSON = 12
};
enum { UNIT_MICROS = 2, UNIT_NANOS = 3 };

typedef struct {
    format_type physical;
    int converted, logical, time_unit;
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

format_type format_type_of(column_scalar scalar) { return stored_types[scalar].physical; }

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

static void put_statistics(thrift *t, int field, const format_chunk *chunk) {
    const bounds *b = &chunk->bounds;
    thrift_begin(t, field);
    thrift_i64(t, 3, (int64_t)chunk->null_count);
    if (b->known) {
        thrift_binary(t, 5, (str){b->max.bytes, b->max.len});
        thrift_binary(t, 6, (str){b->min.bytes, b->min.len});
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

static void put_column_metadata(thrift *t, const parquet_field *field, const format_chunk *chunk,
                                uint64_t offset) {
    bool has_dictionary = chunk->encoding == FORMAT_RLE_DICTIONARY;
    thrift_i32(t, 1, format_type_of(field->type.scalar));
    thrift_list(t, 2, THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary) thrift_i32(t, THRIFT_ITEM, FORMAT_PLAIN);
    thrift_i32(t, THRIFT_ITEM, FORMAT_RLE);
    thrift_i32(t, THRIFT_ITEM, chunk->encoding);
    thrift_list(t, 3, THRIFT_BINARY, field->type.list ? 3 : 1); /* the path in the schema */
    thrift_binary(t, THRIFT_ITEM, field->name);
    if (field->type.list) {
        thrift_binary(t, THRIFT_ITEM, STR("list"));
        thrift_binary(t, THRIFT_ITEM, STR("element"));
    }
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

void format_row_group(buf *out, const parquet_schema *schema, const format_chunk *chunks, uint64_t rows,
                      uint64_t offset) {
    thrift t = {.out = out};
    uint64_t size = 0, compressed_size = 0;
    thrift_list(&t, 1, THRIFT_STRUCT, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        thrift_begin(&t, THRIFT_ITEM);
        thrift_i64(&t, 2, 0); /* file_offset: required, but no longer used */
        thrift_begin(&t, 3);
        put_column_metadata(&t, &schema->fields[i], &chunks[i], offset + compressed_size);
        thrift_end(&t);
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

static void put_logical_type(thrift *t, int logical, int time_unit) {
    thrift_begin(t, 10);
    thrift_begin(t, logical);
    if (logical == LOGICAL_DECIMAL) {
        thrift_i32(t, 1, 0); /* scale */
        thrift_i32(t, 2, FORMAT_DECIMAL_DIGITS);
    } else if (logical == LOGICAL_TIMESTAMP) {
        thrift_bool(t, 1, false); /* isAdjustedToUTC, which DuckDB would read as TIMESTAMPTZ */
        thrift_begin(t, 2);
        thrift_empty(t, time_unit);
        thrift_end(t);
    }
    thrift_end(t);
    thrift_end(t);
}

static void put_leaf(thrift *t, str name, column_scalar scalar) {
    stored_type type = stored_types[scalar];
    thrift_begin(t, THRIFT_ITEM);
    thrift_i32(t, 1, type.physical);
    if (type.physical == FORMAT_FIXED_LEN_BYTE_ARRAY) thrift_i32(t, 2, sizeof(int128));
    thrift_i32(t, 3, OPTIONAL);
    thrift_binary(t, 4, name);
    if (type.converted != CONVERTED_NONE) thrift_i32(t, 6, type.converted);
    if (type.converted == CONVERTED_DECIMAL) {
        thrift_i32(t, 7, 0); /* scale */
        thrift_i32(t, 8, FORMAT_DECIMAL_DIGITS);
    }
    if (type.logical != LOGICAL_NONE) put_logical_type(t, type.logical, type.time_unit);
    thrift_end(t);
}

/* optional group NAME (LIST) { repeated group list { optional TYPE element } } */
static void put_list(thrift *t, str name, column_scalar scalar) {
    thrift_begin(t, THRIFT_ITEM);
    thrift_i32(t, 3, OPTIONAL);
    thrift_binary(t, 4, name);
    thrift_i32(t, 5, 1); /* children */
    thrift_i32(t, 6, CONVERTED_LIST);
    put_logical_type(t, LOGICAL_LIST, 0);
    thrift_end(t);
    thrift_begin(t, THRIFT_ITEM);
    thrift_i32(t, 3, REPEATED);
    thrift_binary(t, 4, STR("list"));
    thrift_i32(t, 5, 1);
    thrift_end(t);
    put_leaf(t, STR("element"), scalar);
}

static void put_schema(thrift *t, int field, const parquet_schema *schema) {
    size_t elements = 1;
    for (size_t i = 0; i < schema->count; i++) elements += schema->fields[i].type.list ? 3 : 1;
    thrift_list(t, field, THRIFT_STRUCT, elements);
    thrift_begin(t, THRIFT_ITEM);
    thrift_binary(t, 4, STR("schema"));
    thrift_i32(t, 5, (int32_t)schema->count);
    thrift_end(t);
    for (const parquet_field *f = schema->fields; f < schema->fields + schema->count; f++)
        (f->type.list ? put_list : put_leaf)(t, f->name, f->type.scalar);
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
    thrift_list(&t, 7, THRIFT_STRUCT, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        thrift_begin(&t, THRIFT_ITEM);
        thrift_empty(&t, 1); /* bounds follow the order of the column's type */
        thrift_end(&t);
    }
    thrift_end(&t);
}
