/* request.c: reading a request's head. */
#include <stdlib.h>

#include "server/http/exchange.h"

str http_header(const http_exchange *x, const char *name) {
    str value = STR("");
    MHD_lookup_connection_value_n(x->connection, MHD_HEADER_KIND, name, strlen(name), &value.ptr, &value.len);
    while (value.len && (value.ptr[value.len - 1] == ' ' || value.ptr[value.len - 1] == '\t')) value.len--;
    return value;
}

str http_decode(http_exchange *x, const char *text) {
    if (!strchr(text, '%')) return str_of(text);
    char *copy = (char *)arena_copy(&x->memory, str_of(text)).ptr;
    return copy ? (str){copy, MHD_http_unescape(copy)} : STR("");
}

str http_argument(http_exchange *x, const char *name) {
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(x->connection, MHD_GET_ARGUMENT_KIND, name, strlen(name), &value,
                                      NULL) != MHD_YES)
        return (str){0};
    return http_decode(x, value ? value : "");
}

smew_status http_read_flag(const char *name, str text, bool *out, smew_error *err) {
    *out = text.ptr && (!text.len || str_equal_fold(text, STR("true")) || str_equal(text, STR("1")));
    if (*out || !text.ptr || str_equal_fold(text, STR("false")) || str_equal(text, STR("0"))) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1, "%s must be true or false, and not \"%.*s\"", name, STR_ARG(text));
}

static str take_trimmed(str *rest, char separator) {
    bool found;
    return str_trim(str_take_until(rest, separator, &found));
}

int http_weight(str header, str item) {
    while (header.len) {
        str parameters = take_trimmed(&header, ',');
        if (!str_equal_fold(take_trimmed(&parameters, ';'), item)) continue;
        while (parameters.len) {
            str value = take_trimmed(&parameters, ';');
            if (!str_equal_fold(take_trimmed(&value, '='), STR("q")) || !value.len) continue;
            double weight = strtod(value.ptr, NULL); /* a header ends in a NUL */
            return weight > 0 && weight < 1 ? (int)(weight * 1000) : weight > 0 ? 1000 : 0;
        }
        return 1000;
    }
    return -1;
}

bool http_accepts_gzip(const http_exchange *x) {
    return http_weight(http_header(x, MHD_HTTP_HEADER_ACCEPT_ENCODING), STR("gzip")) > 0;
}

bool http_is_protobuf(const http_exchange *x) {
    return strcasestr(http_header(x, MHD_HTTP_HEADER_CONTENT_TYPE).ptr, "protobuf") != NULL;
}
