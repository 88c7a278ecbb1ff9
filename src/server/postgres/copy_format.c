/* copy_format.c: a row's end is found before its fields are read, so data may be cut anywhere. Beyond what
 * PostgreSQL takes, a byte order mark is dropped, and so is a blank line where it cannot be a row. */
#include "server/postgres/copy_format.h"

#include <openssl/crypto.h>

#include "server/postgres/binary.h"
#include "server/postgres/scalars.h"

static const char controls[] = "\b\f\n\r\t\v", letters[] = "bfnrtv";

/* ---- Writing ---- */

static void put_text_field(buf *out, char delimiter, str value) {
    const char *plain = value.ptr, *end = value.ptr + value.len;
    for (const char *c = plain; c < end; c++) {
        const char *control = (uint8_t)*c < ' ' && *c ? strchr(controls, *c) : NULL;
        if (!control && *c != '\\' && *c != delimiter) continue;
        buf_append(out, str_between(plain, c));
        buf_put(out, '\\');
        buf_put(out, *(control ? &letters[control - controls] : c));
        plain = c + 1;
    }
    buf_append(out, str_between(plain, end));
}

void copy_put_field(buf *out, const copy_statement *copy, str value, bool must_quote) {
    if (copy->format == COPY_TEXT && value.len && str_equal(value, copy->null) && *value.ptr != '\\') {
        buf_printf(out, "\\%03o", (uint8_t)*value.ptr); /* so that it does not read back as NULL */
        value = str_skip(value, 1);
    }
    if (copy->format == COPY_TEXT) return put_text_field(out, copy->delimiter, value);
    must_quote |= str_equal(value, copy->null);
    for (const char *c = value.ptr; !must_quote && c < value.ptr + value.len; c++)
        must_quote = *c == copy->delimiter || *c == copy->quote || *c == '\n' || *c == '\r';
    if (!must_quote) return buf_append(out, value);
    buf_put(out, copy->quote);
    for (const char *c = value.ptr; c < value.ptr + value.len; c++) {
        if (*c == copy->quote || *c == copy->escape) buf_put(out, copy->escape);
        buf_put(out, *c);
    }
    buf_put(out, copy->quote);
}

/* ---- Text and CSV ---- */

#define BAD_FORMAT(err, ...) err_set(err, SMEW_INVALID, -1, "bad COPY data: " __VA_ARGS__)

/* Whether the character at `at`, inside quotes, makes the next one plain. */
static bool escapes_in_csv(const copy_statement *copy, str text, size_t at) {
    return text.ptr[at] == copy->escape && at + 1 < text.len &&
           (text.ptr[at + 1] == copy->quote || text.ptr[at + 1] == copy->escape);
}

typedef struct {
    size_t len;
    bool is_plain, is_unclosed;
} span;

/* Up to the first of two characters that is neither quoted nor escaped. */
static span find_end(const copy_statement *copy, str text, char end, char other_end) {
    bool is_csv = copy->format == COPY_CSV;
    char special = *(is_csv ? &copy->quote : "\\");
    span found = {.is_plain = true};
    size_t at = 0;
    for (; at < text.len; at++) {
        char c = text.ptr[at];
        if (found.is_unclosed && escapes_in_csv(copy, text, at)) {
            at++;
        } else if (c == special) {
            found.is_plain = false;
            found.is_unclosed ^= is_csv;
            at += !is_csv && at + 1 < text.len;
        } else if (!found.is_unclosed && (c == end || c == other_end)) {
            break;
        }
    }
    found.len = at;
    return found;
}

static size_t unquote(const copy_statement *copy, str typed, char *out) {
    size_t len = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < typed.len; at++) {
        if (is_quoted && escapes_in_csv(copy, typed, at))
            out[len++] = typed.ptr[++at];
        else if (typed.ptr[at] == copy->quote)
            is_quoted = !is_quoted;
        else
            out[len++] = typed.ptr[at];
    }
    return len;
}

/* Takes up to `most` digits, and gives -1 if there is none. */
static int take_code(str *text, int base, int most) {
    int code = -1, digit;
    for (; most-- && text->len && (digit = OPENSSL_hexchar2int((uint8_t)*text->ptr)) >= 0 && digit < base;
         *text = str_skip(*text, 1))
        code = (code < 0 ? 0 : code) * base + digit;
    return code;
}

static size_t unescape(str typed, char *out) {
    size_t len = 0;
    while (typed.len) {
        bool is_escaped = typed.len > 1 && pg_accept(&typed, STR("\\"));
        int code = is_escaped ? take_code(&typed, 8, 3) : -1;
        if (code < 0) {
            char c = *typed.ptr;
            const char *letter = is_escaped && c ? strchr(letters, c) : NULL;
            typed = str_skip(typed, 1);
            if (is_escaped && c == 'x') code = take_code(&typed, 16, 2);
            if (code < 0) code = (uint8_t)(letter ? controls[letter - letters] : c);
        }
        out[len++] = (char)code;
    }
    return len;
}

static smew_status read_field(copy_reader *r, const copy_column *column, str typed, bool is_plain, str *out,
                              smew_error *err) {
    const copy_statement *copy = r->copy;
    *out = (str){0};
    if (str_equal(typed, copy->null) && !column->is_never_null) return SMEW_OK;
    *out = typed;
    if (is_plain) return SMEW_OK;
    char *text = arena_raw(&r->memory, typed.len, 1);
    if (!text) return err_no_memory(err);
    *out = (str){text, copy->format == COPY_CSV ? unquote(copy, typed, text) : unescape(typed, text)};
    if (column->is_null_if_quoted && str_equal(*out, copy->null)) *out = (str){0};
    return copy->format == COPY_TEXT ? pg_check_text(*out, err) : SMEW_OK;
}

static smew_status read_line(copy_reader *r, str line, bool is_header, smew_error *err) {
    smew_status rc = pg_check_text(line, err);
    bool has_field = true;
    for (const copy_column *column = r->columns; !rc && column < r->columns + r->column_count; column++) {
        if (!has_field) return BAD_FORMAT(err, "missing data for column \"%.*s\"", STR_ARG(column->name));
        span field = find_end(r->copy, line, r->copy->delimiter, r->copy->delimiter);
        str cell;
        rc = read_field(r, column, (str){line.ptr, field.len}, field.is_plain, &cell, err);
        has_field = field.len < line.len;
        line = str_skip(line, field.len + has_field);
        if (!is_header) buf_write(&r->cells, &cell, sizeof cell);
        if (!rc && is_header && !str_equal(cell, column->name))
            return BAD_FORMAT(err, "the header does not name the column \"%.*s\" in its place",
                              STR_ARG(column->name));
    }
    return !rc && has_field ? BAD_FORMAT(err, "extra data after last expected column") : rc;
}

static smew_status take_lines(copy_reader *r, str *data, bool is_last, smew_error *err) {
    smew_status rc = SMEW_OK;
    while (!rc && data->len && !r->has_ended) {
        span found = find_end(r->copy, *data, '\n', '\r');
        str line = {data->ptr, found.len}, rest = str_skip(*data, found.len);
        if (!is_last && (!rest.len || str_equal(rest, STR("\r")))) break;
        bool is_first = !r->line++;
        if (found.is_unclosed) return BAD_FORMAT(err, "unterminated CSV quoted field");
        bool has_cr = pg_accept(&rest, STR("\r")), has_lf = pg_accept(&rest, STR("\n"));
        if (is_first) r->lines_end_in_cr = has_cr && !has_lf;
        if (is_first) pg_accept(&line, STR("\uFEFF"));
        if (has_cr && !has_lf && rest.len && !r->lines_end_in_cr)
            return BAD_FORMAT(err, "literal carriage return found in data");
        *data = rest;
        r->has_ended = str_equal(line, STR("\\."));
        bool is_header = is_first && r->copy->has_header;
        bool is_skipped = is_header ? !r->copy->header_must_match : !line.len && r->column_count > 1;
        if (!r->has_ended && !is_skipped) rc = read_line(r, line, is_header, err);
    }
    return rc;
}

/* ---- Binary ---- */

static smew_status read_binary_row(copy_reader *r, pg_reader row, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (const copy_column *column = r->columns; !rc && column < r->columns + r->column_count; column++) {
        str cell = pg_take_value(&row);
        r->scratch.len = 0;
        if (cell.ptr && !pg_binary_to_text(&r->scratch, column->type, cell))
            return err_set(err, SMEW_INVALID, -1,
                           "incorrect binary data format in column \"%.*s\", which is %s",
                           STR_ARG(column->name), column->type.base->sql_name);
        if (cell.ptr) cell = arena_copy(&r->memory, buf_str(&r->scratch));
        rc = pg_check_text(buf_str(&r->scratch), err);
        buf_write(&r->cells, &cell, sizeof cell);
    }
    return rc;
}

static smew_status take_binary(copy_reader *r, str *data, bool is_last, smew_error *err) {
    pg_reader in = {.rest = *data};
    if (!r->has_started) {
        bool is_signed = str_equal(pg_take_bytes(&in, COPY_SIGNATURE.len), COPY_SIGNATURE);
        is_signed &= pg_take_int(&in, 4) >> 16 == 0; /* flags that a reader must know */
        if (!in.is_broken && !is_signed) return BAD_FORMAT(err, "the binary format's signature is missing");
        pg_take_bytes(&in, pg_take_int(&in, 4));
        r->has_started = !in.is_broken;
    }
    smew_status rc = SMEW_OK;
    while (!rc && !in.is_broken) {
        *data = in.rest;
        if (r->has_ended || !data->len) break;
        int64_t count = pg_take_signed(&in, 2);
        if (in.is_broken || (r->has_ended = count == -1)) continue;
        pg_reader row = in;
        for (size_t i = 0; i < r->column_count; i++) pg_take_value(&in);
        bool has_right_count = count == (int64_t)r->column_count;
        r->line += !in.is_broken || !has_right_count;
        if (!has_right_count)
            return BAD_FORMAT(err, "a row has %d fields, and not %zu", (int)count, r->column_count);
        if (!in.is_broken) rc = read_binary_row(r, row, err);
    }
    return !rc && is_last && in.is_broken ? BAD_FORMAT(err, "it ends inside a row") : rc;
}

smew_status copy_take_rows(copy_reader *r, str *data, bool is_last, smew_error *err) {
    smew_status rc = (r->copy->format == COPY_BINARY ? take_binary : take_lines)(r, data, is_last, err);
    if (!rc && (r->cells.failed || r->scratch.failed || r->memory.failed)) return err_no_memory(err);
    while (r->has_ended && (pg_accept(data, STR("\n")) || pg_accept(data, STR("\r")))) continue;
    return !rc && r->has_ended && data->len ? BAD_FORMAT(err, "there is more after its end marker") : rc;
}

void copy_reader_free(copy_reader *r) {
    buf_free(&r->cells);
    buf_free(&r->scratch);
    arena_free(&r->memory);
}
