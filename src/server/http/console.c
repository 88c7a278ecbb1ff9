/* console.c: the web console's files, which the build takes from web/. They hold no data, so they need no
 * token. */
#include "server/http/exchange.h"

extern const str console_index_html, console_main_js, console_main_css, console_icon_svg;

/* Events' text reaches the page, so nothing but these files may run or load, and no text may become markup.
 */
static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-cache"}};

smew_status http_console(http_exchange *x, smew_error *err) {
    static const struct {
        const char *name, *type;
        const str *bytes;
    } files[] = {{"", "text/html; charset=utf-8", &console_index_html},
                 {"main.js", "text/javascript; charset=utf-8", &console_main_js},
                 {"main.css", "text/css; charset=utf-8", &console_main_css},
                 {"icon.svg", "image/svg+xml", &console_icon_svg}};
    size_t i = 0;
    while (i < COUNT_OF(files) && !str_equal(x->request.table, str_of(files[i].name))) i++;
    if (i == COUNT_OF(files))
        return http_fail(x, MHD_HTTP_NOT_FOUND,
                         err_set(err, SMEW_INVALID, -1, "the console has no such file"));
    struct MHD_Response *response = MHD_create_response_from_buffer(
        files[i].bytes->len, (void *)files[i].bytes->ptr, MHD_RESPMEM_PERSISTENT);
    for (size_t h = 0; response && h < COUNT_OF(headers); h++) {
        if (MHD_add_response_header(response, headers[h][0], headers[h][1])) continue;
        MHD_destroy_response(response);
        response = NULL;
    }
    return http_send(x, MHD_HTTP_OK, files[i].type, false, response, err);
}
