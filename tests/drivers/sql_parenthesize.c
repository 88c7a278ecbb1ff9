/* Writes statements with parentheses around every inner operation, which shows the precedence that the
 * parser gave them. The argument is a smew_sql_dialect. Each statement, in and out, ends with a NUL; one
 * that does not parse comes out empty. */
#include <stdio.h>
#include <stdlib.h>

#include "smew_sql.h"

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    smew_sql_parser *parser = smew_sql_parser_new(argv[1][0] - '0');
    smew_sql_emitter *emitter = smew_sql_emitter_new();
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getdelim(&text, &capacity, '\0', stdin)) > 0;) {
        const smew_sql_statement *statement = smew_sql_parse(parser, text, length - 1);
        smew_sql_output out =
            smew_sql_emit(emitter, statement, &(smew_sql_emit_options){.parenthesize = true});
        fwrite(out.text ? out.text : "", 1, out.length + 1, stdout);
    }
    free(text);
    smew_sql_emitter_free(emitter);
    smew_sql_parser_free(parser);
    return 0;
}
