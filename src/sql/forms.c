#include "sql/forms.h"

#include "sql/dialect.h"

#define CALL .use = FORM_CALL, .arguments =
#define CALL_OR_BARE .use = FORM_CALL_OR_BARE, .arguments =

// clang-format off
const sql_form sql_forms[] = {
    {0},
    {"BIGINT BIT BOOLEAN CHAR CHARACTER DEC DECIMAL DOUBLE FLOAT INT INTEGER NATIONAL NCHAR NUMERIC REAL "
     "SMALLINT TIME TIMESTAMP VARCHAR", IN_POSTGRESQL_FAMILY, .use = FORM_TYPE},
    {"CURRENT_CATALOG CURRENT_DATE CURRENT_ROLE CURRENT_USER SESSION_USER USER", IN_POSTGRESQL, .use = FORM_BARE},
    {"CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP", IN_POSTGRESQL, CALL_OR_BARE "integer"},
    {"CURRENT_SCHEMA", IN_POSTGRESQL, CALL_OR_BARE ""},
    {"COALESCE GREATEST LEAST GROUPING XMLCONCAT", IN_POSTGRESQL, CALL "{expr}+", ""},
    {"NULLIF", IN_POSTGRESQL, CALL "expr , expr", ""},
    {"NORMALIZE", IN_POSTGRESQL, CALL "expr [, {NFC | NFD | NFKC | NFKD}]", ""},
    {"EXTRACT", IN_POSTGRESQL_FAMILY, CALL "{name | string} FROM expr", ""},
    {"POSITION", IN_ALL, CALL "operand IN expr", ""},
    {"SUBSTRING", IN_POSTGRESQL_FAMILY, CALL "[argument [FROM expr [FOR expr] | FOR expr [FROM expr] | "
                                             "SIMILAR expr ESCAPE expr | , {argument}+]]", ""},
    {"OVERLAY", IN_POSTGRESQL_FAMILY, CALL "[argument [PLACING expr FROM expr [FOR expr] | , {argument}+]]", ""},
    {"TRIM", IN_POSTGRESQL_FAMILY, CALL "[BOTH | LEADING | TRAILING] "
                                        "{FROM {expr}+ | expr [FROM {expr}+ | , {expr}+]}", ""},
    {"XMLELEMENT", IN_POSTGRESQL, CALL "NAME label [, {XMLATTRIBUTES ^({xml_item}+) [, {expr}+] | {expr}+}]", ""},
    {"XMLFOREST", IN_POSTGRESQL, CALL "{xml_item}+", ""},
    {"XMLEXISTS", IN_POSTGRESQL, CALL "primary xml_passing", ""},
    {"XMLPARSE", IN_POSTGRESQL, CALL "{DOCUMENT | CONTENT} expr [PRESERVE WHITESPACE | STRIP WHITESPACE]", ""},
    {"XMLPI", IN_POSTGRESQL, CALL "NAME label [, expr]", ""},
    {"XMLROOT", IN_POSTGRESQL, CALL "expr , {VERSION NO VALUE | VERSION expr} "
                                    "[, {STANDALONE YES | STANDALONE NO VALUE | STANDALONE NO}]", ""},
    {"XMLSERIALIZE", IN_POSTGRESQL, CALL "{DOCUMENT | CONTENT} expr AS type", ""},

    {"COUNT", IN_MYSQL, CALL "star | distinct {expr}+ | [ALL] {star | expr}"},
    {"AVG MAX MIN SUM", IN_MYSQL, CALL "[distinct] [ALL] expr"},
    {"BIT_AND BIT_OR BIT_XOR STD STDDEV STDDEV_POP STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP", IN_MYSQL,
     CALL "[ALL] expr"},
    {"GROUP_CONCAT JSON_ARRAYAGG", IN_MYSQL, CALL "[distinct] {expr}+ [order_by] [SEPARATOR string] "
                                                  "[LIMIT count [, count | OFFSET count]]"},
    {"ROW_NUMBER RANK DENSE_RANK PERCENT_RANK CUME_DIST", IN_MYSQL, CALL "", "over"},
    {"NTILE FIRST_VALUE MEDIAN", IN_MYSQL, CALL "expr", "[RESPECT NULLS] over"},
    {"LAG LEAD NTH_VALUE", IN_MYSQL, CALL "{expr}+", "[FROM FIRST] [RESPECT NULLS] over"},
    {"PERCENTILE_CONT PERCENTILE_DISC", IN_MYSQL, CALL "expr", "WITHIN GROUP (order_by) over"},
    {"CURRENT_DATE CURRENT_ROLE CURRENT_USER UTC_DATE", IN_MYSQL, CALL_OR_BARE "", ""},
    {"CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_TIME UTC_TIMESTAMP", IN_MYSQL,
     CALL_OR_BARE "[integer]", ""},
    {"CURDATE SESSION_USER SYSTEM_USER USER", IN_MYSQL, CALL "", ""},
    {"CURTIME NOW SYSDATE", IN_MYSQL, CALL "[integer]", ""},
    {"ASCII CHARSET DATE DAY HOUR MINUTE MONTH PASSWORD SECOND TIME YEAR", IN_MYSQL, CALL "expr", ""},
    {"TIMESTAMP", IN_MYSQL, CALL "expr [, expr]", ""},
    {"LEFT MOD REPEAT RIGHT TRUNCATE", IN_MYSQL, CALL "expr , expr", ""},
    {"IF REPLACE", IN_MYSQL, CALL "expr , expr , expr", ""},
    {"INSERT", IN_MYSQL, CALL "expr , expr , expr , expr", ""},
    {"DEFAULT VALUE VALUES", IN_MYSQL, CALL "column", ""},
    {"CHAR CHARACTER", IN_MYSQL, CALL "{expr}+ [USING charset]", ""},
    {"EXTRACT", IN_MYSQL, CALL "interval_unit FROM expr", ""},
    {"MID SUBSTR SUBSTRING", IN_MYSQL, CALL "expr {, expr [, expr] | FROM expr [FOR expr]}", ""},
    {"TRIM", IN_MYSQL, CALL "{BOTH | LEADING | TRAILING} {FROM expr | expr FROM expr} | expr [FROM expr]", ""},
    {"DATE_ADD DATE_SUB", IN_MYSQL, CALL "expr , interval", ""},
    {"ADDDATE SUBDATE", IN_MYSQL, CALL "expr , {interval | expr}", ""},
    {"TIMESTAMPADD TIMESTAMPDIFF", IN_MYSQL, CALL "time_unit , expr , expr", ""},
    {"GET_FORMAT", IN_MYSQL, CALL "{DATE | TIME | DATETIME | TIMESTAMP} , expr", ""},
    {"WEIGHT_STRING", IN_MYSQL, CALL "expr [, integer , integer , integer | {AS CHAR | AS BINARY} ^(integer)] "
                                     "[LEVEL {integer [- integer | [ASC | DESC] [REVERSE]]}+]", ""},
    {"JSON_VALUE", IN_MYSQL, CALL "{expr}+ [RETURNING cast_type] [json_fallback]*", ""},
    {"COLUMN_GET", IN_MYSQL, CALL "expr , expr AS cast_type", ""},
    {"COLUMN_ADD COLUMN_CREATE", IN_MYSQL, CALL "{expr [AS cast_type]}+", ""},
    {"MATCH", IN_MYSQL, CALL "{column}+", "AGAINST (operand [IN BOOLEAN MODE | WITH QUERY EXPANSION | "
                                          "IN NATURAL LANGUAGE MODE [WITH QUERY EXPANSION]])"},
    {0},
};
// clang-format on
