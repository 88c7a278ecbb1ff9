/* session_answers.h: runs a statement for a driver, and prints its outcome as a line of JSON:
 *
 *   {"rows":[["1",null]],"columns":2}   or   {"rows":[],"columns":0,"error":"..."} */
#pragma once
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
        if (rc == SMEW_DENIED) buf_append(&out, STR(",\"denied\":true"));
    }
    printf("%s}\n", buf_cstr(&out));
    fflush(stdout);
    buf_free(&out);
    buf_free(&scratch);
}
