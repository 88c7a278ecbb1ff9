/* Any text, in each dialect: it is split, classified and unquoted within bounds, and if it parses, it makes
 * the round trip to the same tree. */
#include "unit/sql_invariants.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    str text = {(const char *)data, size};
    static sql_check
        checks[SMEW_SQL_DUCKDB + 1]; /* kept, so that what one parse leaves behind is tested too */
    for (smew_sql_dialect dialect = SMEW_SQL_MYSQL; dialect <= SMEW_SQL_DUCKDB; dialect++) {
        if (!checks[dialect].first) checks[dialect] = sql_check_new(dialect);
        sql_check_invariants(&checks[dialect], text);
        smew_sql_piece piece = smew_sql_split(dialect, text.ptr, text.len, 0);
        smew_sql_classify(dialect, text.ptr + piece.start, piece.end - piece.start);
        smew_sql_lexer lexer = smew_sql_lex(dialect, text.ptr, text.len);
        for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).length;) {
            if (token.kind != SMEW_SQL_TOKEN_STRING && token.kind != SMEW_SQL_TOKEN_QUOTED_NAME) continue;
            char *value = malloc(token.length);
            smew_sql_unquote(dialect, token.text, token.length, value);
            free(value);
        }
    }
    return 0;
}
