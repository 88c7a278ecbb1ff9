/* sql_session.c: one session that outlives its errors, which `smew sql` does not offer to a script.
 * Reads statements that each end in a NUL, and answers each with a line of JSON:
 *
 *   {"rows":[["1",null]],"columns":2}   or   {"rows":[],"columns":0,"error":"..."} */
#include <stdio.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "query/session.h"

static void put_row(buf *out, const query_result *result, size_t row, buf *scratch) {
    buf_append(out, out->ptr[out->len - 1] == '[' ? STR("[") : STR(",["));
    for (size_t i = 0; i < result->column_count; i++) {
        if (i) buf_put(out, ',');
        if (values_is_null(&result->columns[i], row))
            buf_append(out, STR("null"));
        else
            json_put_string(out, values_text(&result->columns[i], row, scratch));
    }
    buf_put(out, ']');
}

static void answer(query_session *session, str statement) {
    buf out = {0}, scratch = {0};
    smew_error err;
    query_result *result = NULL;
    smew_status rc = query_run(session, statement, &result, &err);
    size_t columns = rc ? 0 : result->column_count;
    buf_append(&out, STR("{\"rows\":["));
    while (columns && !(rc = query_result_next(result, &err)) && result->rows)
        for (size_t row = 0; row < result->rows; row++) put_row(&out, result, row, &scratch);
    query_result_free(result);
    buf_printf(&out, "],\"columns\":%zu", columns);
    if (rc) {
        scratch.len = 0;
        buf_printf(&scratch, "%s\n%s", err.message, err.hint);
        buf_append(&out, STR(",\"error\":"));
        json_put_string(&out, buf_str(&scratch));
    }
    printf("%s}\n", buf_cstr(&out));
    fflush(stdout);
    buf_free(&out);
    buf_free(&scratch);
}

int main(int argc, char **argv) {
    store *s = NULL;
    query_session *session = NULL;
    smew_error err;
    smew_status rc = store_open(&(store_options){.path = argc > 1 ? argv[1] : ":memory:"}, &s, &err);
    if (!rc) rc = query_session_open(s, &session, &err);
    if (rc) fprintf(stderr, "%s\n", err.message);
    char *statement = NULL;
    size_t capacity = 0;
    while (!rc && getdelim(&statement, &capacity, '\0', stdin) > 0) answer(session, str_of(statement));
    free(statement);
    query_session_close(session);
    store_close(s);
    return rc != SMEW_OK;
}
