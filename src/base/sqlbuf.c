#include "base/sqlbuf.h"

#include <inttypes.h>
#include <stdarg.h>

static void quote(sqlbuf *b, char mark, str text) {
    buf_put(&b->text, mark);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\0') b->has_nul = true;
        if (text.ptr[i] == mark) buf_put(&b->text, mark);
        buf_put(&b->text, text.ptr[i]);
    }
    buf_put(&b->text, mark);
}

void sqlbuf_trusted(sqlbuf *b, str sql) { buf_append(&b->text, sql); }
void sqlbuf_ident(sqlbuf *b, str name) { quote(b, '"', name); }
void sqlbuf_int(sqlbuf *b, int64_t value) { buf_printf(&b->text, "%" PRId64, value); }

void sqlbuf_string(sqlbuf *b, str text) {
    const char *nul = text.len ? memchr(text.ptr, '\0', text.len) : NULL;
    if (!nul) {
        quote(b, '\'', text);
        return;
    }
    /* A literal cannot hold NUL, so the pieces between them are joined. */
    sqlbuf_raw(b, "concat_ws(chr(0), ");
    for (; nul; nul = memchr(text.ptr, '\0', text.len)) {
        quote(b, '\'', str_between(text.ptr, nul));
        sqlbuf_raw(b, ", ");
        text = str_between(nul + 1, text.ptr + text.len);
    }
    quote(b, '\'', text);
    sqlbuf_raw(b, ")");
}

void sqlbuf_template(sqlbuf *b, const char *template, ...) {
    va_list args;
    va_start(args, template);
    sqlbuf_vtemplate(b, template, args);
    va_end(args);
}

void sqlbuf_vtemplate(sqlbuf *b, const char *template, va_list args) {
    for (const char *p = template; *p; p++) {
        if (*p != '$' || !p[1] || !strchr("isdq", p[1])) {
            buf_put(&b->text, *p);
            continue;
        }
        switch (*++p) {
        case 'i': sqlbuf_ident(b, va_arg(args, str)); break;
        case 's': sqlbuf_string(b, va_arg(args, str)); break;
        case 'd': sqlbuf_int(b, va_arg(args, int64_t)); break;
        default: sqlbuf_trusted(b, va_arg(args, str)); break;
        }
    }
}

str sqlbuf_part(sqlbuf *whole, const sqlbuf *part) {
    whole->has_nul |= part->has_nul;
    whole->text.failed |= part->text.failed;
    return buf_str(&part->text);
}

smew_status sqlbuf_finish(sqlbuf *b, const char **sql, smew_error *err) {
    *sql = buf_cstr(&b->text);
    if (b->has_nul) return err_set(err, SMEW_INVALID, -1, "a name in SQL cannot contain a NUL character");
    return buf_status(&b->text, err);
}

void sqlbuf_free(sqlbuf *b) {
    buf_free(&b->text);
    b->has_nul = false;
}
