#include "server/postgres/message.h"

#include "shred/scan.h"

str pg_take_bytes(pg_reader *r, size_t len) {
    r->is_broken |= len > r->rest.len;
    if (r->is_broken || !len) return STR("");
    str taken = {r->rest.ptr, len};
    r->rest = str_skip(r->rest, len);
    return taken;
}

uint64_t pg_take_int(pg_reader *r, size_t bytes) {
    str taken = pg_take_bytes(r, bytes);
    uint64_t value = 0;
    for (size_t i = 0; i < taken.len; i++) value = value << 8 | (uint8_t)taken.ptr[i];
    return value;
}

int64_t pg_take_signed(pg_reader *r, size_t bytes) {
    size_t spare_bits = 64 - 8 * bytes;
    return (int64_t)(pg_take_int(r, bytes) << spare_bits) >> spare_bits;
}

str pg_take_text(pg_reader *r) {
    bool has_end;
    str text = str_take_until(&r->rest, '\0', &has_end);
    r->is_broken |= !has_end;
    return r->is_broken ? STR("") : text;
}

str pg_take_value(pg_reader *r) {
    uint64_t len = pg_take_int(r, 4);
    return len == UINT32_MAX ? (str){0} : pg_take_bytes(r, len);
}

static pg_formats take_formats(pg_reader *r) {
    pg_formats formats = {pg_take_bytes(r, 2 * pg_take_int(r, 2))};
    for (pg_reader codes = {.rest = formats.codes}; codes.rest.len;)
        r->is_broken |= pg_take_int(&codes, 2) > 1;
    return formats;
}

static void take_bind(pg_reader *r, pg_request *out) {
    out->portal = pg_take_text(r);
    out->statement = pg_take_text(r);
    out->value_formats = take_formats(r);
    out->value_count = pg_take_int(r, 2);
    out->values = r->rest;
    for (size_t i = 0; i < out->value_count && !r->is_broken; i++) pg_take_value(r);
    out->values.len -= r->rest.len;
    out->result_formats = take_formats(r);
    r->is_broken |= !pg_formats_fit(out->value_formats, out->value_count);
}

bool pg_read_request(char type, str body, pg_request *out) {
    pg_reader r = {.rest = body};
    *out = (pg_request){.type = type};
    switch (type) {
    case 'Q':
    case 'f': out->text = pg_take_text(&r); break;
    case 'P':
        out->statement = pg_take_text(&r);
        out->text = pg_take_text(&r);
        out->types = pg_take_bytes(&r, 4 * pg_take_int(&r, 2));
        break;
    case 'B': take_bind(&r, out); break;
    case 'D':
    case 'C':
        out->target = (char)pg_take_int(&r, 1);
        *(out->target == 'S' ? &out->statement : &out->portal) = pg_take_text(&r);
        r.is_broken |= out->target != 'S' && out->target != 'P';
        break;
    case 'E':
        out->portal = pg_take_text(&r);
        out->row_limit = (uint32_t)pg_take_int(&r, 4);
        if (out->row_limit > INT32_MAX) out->row_limit = 0;
        break;
    case 'd':
    case 'F': out->text = pg_take_bytes(&r, body.len); break;
    case 'S':
    case 'H':
    case 'X':
    case 'c': break;
    default: return false;
    }
    return pg_is_whole(&r);
}

void pg_put_message(buf *out, char type, str body) {
    size_t start = pg_begin(out, type);
    buf_append(out, body);
    pg_end(out, start);
}

void pg_put_text(buf *out, str text) {
    scan_append_mended(out, (str){text.ptr, text.len ? strnlen(text.ptr, text.len) : 0});
    buf_put(out, '\0');
}
