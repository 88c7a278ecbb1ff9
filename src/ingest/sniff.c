#include "ingest/sniff.h"

#include <stdint.h>

#define MAGIC(offset, bytes)                                                                                 \
    offset, { bytes, sizeof(bytes) - 1 }

typedef struct {
    size_t offset;
    str magic;
    const char *what, *hint, *unpacker;
} file_format;

static const char a_database[] = "a DuckDB database";

static const file_format formats[] = {
    {MAGIC(0, "\xff\xfe\0\0"), "UTF-32 text", .hint = "Load it with --encoding UTF-32."},
    {MAGIC(0, "\0\0\xfe\xff"), "UTF-32 text", .hint = "Load it with --encoding UTF-32."},
    {MAGIC(0, "\xff\xfe"), "UTF-16 text", .hint = "Load it with --encoding UTF-16."},
    {MAGIC(0, "\xfe\xff"), "UTF-16 text", .hint = "Load it with --encoding UTF-16."},
    {MAGIC(0, "PAR1\x15"), "a Parquet file",
     .hint = "Query it where it is: smew sql \"FROM 'file.parquet'\"."},
    {MAGIC(0, "PK\3\4"), "a ZIP archive or a spreadsheet", .unpacker = "unzip -p"},
    {MAGIC(4, "1AY&SY"), "compressed with bzip2", .unpacker = "bzcat"},
    {MAGIC(1, "7zXZ\0"), "compressed with xz", .unpacker = "xzcat"},
    {MAGIC(0, "\x1f\x8b"), "compressed twice", .unpacker = "zcat"},
    {MAGIC(257, "ustar\0"), "a tar archive", .unpacker = "tar -xOf"},
    {MAGIC(257, "ustar  \0"), "a tar archive", .unpacker = "tar -xOf"},
    {MAGIC(8, "DUCK"), a_database, .hint = "Name a database with --db."},
};

static const file_format *format_of(str head) {
    for (const file_format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (head.len > f->offset && str_starts_with(str_skip(head, f->offset), f->magic)) return f;
    return NULL;
}

bool sniff_is_database(str head) {
    const file_format *f = format_of(head);
    return f && f->what == a_database;
}

static void hint_to_unpack(const file_format *f, const char *command, smew_error *err) {
    err_hint(err, "Unpack it first: %s FILE | smew %s -", f->unpacker, command);
}

smew_status sniff_refuse_packed(const char *name, str head, const char *command, smew_error *err) {
    const file_format *f = format_of(head);
    if (!f || !f->unpacker) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is not text: it is %s", name, f->what);
    hint_to_unpack(f, command, err);
    return SMEW_INVALID;
}

static smew_status refuse(const char *name, const char *what, const char *hint, smew_error *err) {
    err_fill(err, SMEW_INVALID, -1, "\"%s\" is not JSON in UTF-8: it is %s", name, what);
    err_hint(err, "%s", hint);
    return SMEW_INVALID;
}

static bool alternates_with_nul(str head, size_t first_nul) {
    for (size_t i = 0; i < 4; i++)
        if (i == head.len || (head.ptr[i] == '\0') != (i % 2 == first_nul)) return false;
    return true;
}

smew_status sniff_refuse_binary(const char *name, str head, bool *is_unknown, smew_error *err) {
    *is_unknown = false;
    if (alternates_with_nul(head, 1))
        return refuse(name, "UTF-16 text", "Load it with --encoding UTF-16LE.", err);
    if (alternates_with_nul(head, 0))
        return refuse(name, "UTF-16 text", "Load it with --encoding UTF-16BE.", err);
    if (!head.len || head.ptr[0] == '{' || head.ptr[0] == '[') return SMEW_OK;
    const file_format *f = format_of(head);
    if (f) {
        smew_status rc = refuse(name, f->what, f->hint ? f->hint : "", err);
        if (f->unpacker) hint_to_unpack(f, "ingest", err);
        return rc;
    }

    /* Text has hardly any control characters, but a log may begin with a little damage. */
    size_t controls = 0, objects = 0;
    for (size_t i = 0; i + 1 < head.len; i++) {
        uint8_t c = (uint8_t)head.ptr[i];
        controls += c && c < ' ' && !strchr("\t\n\r\x1b\x1e", c);
        objects += c == '\n' && head.ptr[i + 1] == '{' && i + 2 < head.len && head.ptr[i + 2] == '"';
    }
    if (objects || controls <= head.len / 32) return SMEW_OK;
    *is_unknown = true;
    return refuse(name, "a binary file", "smew reads JSON and NDJSON, plain or compressed with gzip or zstd.",
                  err);
}

char sniff_line_end(str head) {
    return head.len > 1 && !memchr(head.ptr, '\n', head.len) && memchr(head.ptr, '\r', head.len - 1) ? '\r'
                                                                                                     : '\n';
}

void sniff_hint_not_json(str line, smew_error *err) {
    bool starts_as_json = line.len && (line.ptr[0] == '{' || line.ptr[0] == '[');
    bool has_brace = memchr(line.ptr, '{', line.len), has_separator = false;
    for (const char *separator = ",;\t"; *separator; separator++)
        has_separator |= memchr(line.ptr, *separator, line.len) != NULL;
    if (starts_as_json)
        err_hint(err,
                 "JSON needs double quotes around keys and text, and no comma before a closing bracket.");
    else if (has_brace)
        err_hint(
            err,
            "If its lines have text before the JSON, cut that off: sed 's/^[^{]*//' FILE | smew ingest -");
    else if (has_separator)
        err_hint(err, "If it is CSV, load it in SQL: smew sql \"CREATE TABLE t AS FROM read_csv('FILE')\"");
    else
        err_hint(err, "smew reads JSON and NDJSON, plain or compressed with gzip or zstd.");
}
