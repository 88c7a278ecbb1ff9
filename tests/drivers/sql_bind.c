/* Binds values to "SELECT ? AS v", for a real server to read back. The argument is a smew_sql_dialect.
 * A line of input is s, b or d for a string, a blob or a double, and then its bytes in hexadecimal.
 * Each statement that comes out ends with a NUL. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "smew_sql.h"

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    smew_sql_dialect dialect = argv[1][0] - '0';
    smew_sql_parser *parser = smew_sql_parser_new(dialect);
    smew_sql_emitter *emitter = smew_sql_emitter_new();
    const char *sql = dialect == SMEW_SQL_MYSQL ? "SELECT ? AS v" : "SELECT $1 AS v";
    const smew_sql_statement *statement = smew_sql_parse(parser, sql, strlen(sql));
    for (char line[512], bytes[256] = ""; fgets(line, sizeof line, stdin);) {
        smew_sql_value value = {.text = bytes};
        value.type = *line == 's'   ? SMEW_SQL_VALUE_STRING
                     : *line == 'b' ? SMEW_SQL_VALUE_BLOB
                                    : SMEW_SQL_VALUE_DOUBLE;
        for (const char *hex = line + 1; hex[0] && hex[1]; hex += 2)
            bytes[value.length++] = (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
        memcpy(&value.real, bytes, sizeof value.real);
        smew_sql_emit_options options = {.mode = SMEW_SQL_BINDINGS, .values = &value, .value_count = 1};
        smew_sql_output out = smew_sql_emit(emitter, statement, &options);
        fwrite(out.text ? out.text : "", 1, out.length + 1, stdout);
    }
    smew_sql_emitter_free(emitter);
    smew_sql_parser_free(parser);
    return 0;
}
