#include "query/error_kinds.h"

#include <stdlib.h>

#include "base/str.h"

typedef struct {
    smew_status code;
    const char *start, *phrase; /* the message starts with the one, and its first line holds the other */
    query_error_kind kind;
} error_row;

// clang-format off
/* The first row that fits is taken. */
static const error_row rows[] = {
    {SMEW_INVALID, "syntax error", "", {"42601", 1064, "42000"}},
    {SMEW_INVALID, "Parser Error", "", {"42601", 1064, "42000"}},
    {SMEW_INVALID, "Syntax Error", "", {"42601", 1064, "42000"}},
    {SMEW_INVALID, "give one statement", "", {"42601", 1064, "42000"}},
    {SMEW_INVALID, "bad COPY data", "", {"22P04", 1105, "HY000"}},
    {SMEW_INVALID, "incorrect binary data", "", {"22P03", 1105, "HY000"}},
    {SMEW_INVALID, "invalid byte sequence", "", {"22021", 1300, "HY000"}},
    {SMEW_INVALID, "Not implemented Error", "", {"0A000", 1235, "42000"}},

    {SMEW_INVALID, "Catalog Error: Table with", "already exists", {"42P07", 1050, "42S01"}},
    {SMEW_INVALID, "Catalog Error: View with", "already exists", {"42P07", 1050, "42S01"}},
    {SMEW_INVALID, "Catalog Error: Index with", "already exists", {"42P07", 1061, "42000"}},
    {SMEW_INVALID, "Catalog Error: Schema with", "already exists", {"42P06", 1007, "HY000"}},
    {SMEW_INVALID, "Catalog Error: Column with", "already exists", {"42701", 1060, "42S21"}},
    {SMEW_INVALID, "Catalog Error", "already exists", {"42710", 1050, "42S01"}},
    {SMEW_INVALID, "Catalog Error: Table with", "", {"42P01", 1146, "42S02"}},
    {SMEW_INVALID, "Catalog Error: View with", "", {"42P01", 1146, "42S02"}},
    {SMEW_INVALID, "Catalog Error: Sequence with", "", {"42P01", 1146, "42S02"}},
    {SMEW_INVALID, "Catalog Error: Schema with", "", {"3F000", 1049, "42000"}},
    {SMEW_INVALID, "Catalog Error: Index with", "", {"42704", 1091, "42000"}},
    {SMEW_INVALID, "Catalog Error", "Function with name", {"42883", 1305, "42000"}},
    {SMEW_INVALID, "Catalog Error", "unrecognized configuration", {"42704", 1193, "HY000"}},
    {SMEW_INVALID, "Catalog Error", "does not exist", {"42704", 1105, "42000"}},
    {SMEW_INVALID, "Dependency Error", "", {"2BP01", 1217, "23000"}},

    {SMEW_INVALID, "Binder Error: Referenced column", "", {"42703", 1054, "42S22"}},
    {SMEW_INVALID, "Binder Error: Referenced update column", "", {"42703", 1054, "42S22"}},
    {SMEW_INVALID, "Binder Error: Referenced table", "", {"42P01", 1054, "42S22"}},
    {SMEW_INVALID, "Binder Error: Catalog", "", {"3F000", 1049, "42000"}},
    {SMEW_INVALID, "Binder Error: No function matches", "", {"42883", 1582, "42000"}},
    {SMEW_INVALID, "Binder Error: Cannot compare", "", {"42883", 1105, "HY000"}},
    {SMEW_INVALID, "Binder Error", "does not have a column", {"42703", 1054, "42S22"}},
    {SMEW_INVALID, "Binder Error", "mbiguous", {"42702", 1052, "23000"}},
    {SMEW_INVALID, "Binder Error", "must appear in the GROUP BY", {"42803", 1055, "42000"}},
    {SMEW_INVALID, "Binder Error", "cannot contain aggregates", {"42803", 1111, "HY000"}},
    {SMEW_INVALID, "Binder Error", "values were supplied", {"42601", 1136, "21S01"}},
    {SMEW_INVALID, "Binder Error", "Column name/value mismatch", {"42601", 1136, "21S01"}},
    {SMEW_INVALID, "Binder Error", "", {"42000", 1105, "42000"}},

    {SMEW_INVALID, "Constraint Error: Duplicate key", "", {"23505", 1062, "23000"}},
    {SMEW_INVALID, "Constraint Error: NOT NULL", "", {"23502", 1048, "23000"}},
    {SMEW_INVALID, "Constraint Error: CHECK", "", {"23514", 3819, "HY000"}},
    {SMEW_INVALID, "Constraint Error", "still referenced", {"23503", 1451, "23000"}},
    {SMEW_INVALID, "Constraint Error", "foreign key", {"23503", 1452, "23000"}},
    {SMEW_INVALID, "Constraint Error", "", {"23505", 1062, "23000"}},
    {SMEW_INVALID, "TransactionContext Error", "onstraint", {"23505", 1062, "23000"}},

    {SMEW_INVALID, "Invalid Input Error: value too long", "", {"22001", 1406, "22001"}},
    {SMEW_INVALID, "", "syntax for type json", {"22P02", 3140, "22032"}},
    {SMEW_INVALID, "", "date/time field value", {"22008", 1292, "22007"}},
    {SMEW_INVALID, "", "syntax for type date", {"22007", 1292, "22007"}},
    {SMEW_INVALID, "", "syntax for type time", {"22007", 1292, "22007"}},
    {SMEW_INVALID, "", "syntax for type interval", {"22007", 1292, "22007"}},
    {SMEW_INVALID, "Conversion Error", "out of range", {"22003", 1264, "22003"}},
    {SMEW_INVALID, "Conversion Error", "Incorrect datetime", {"22007", 1292, "22007"}},
    {SMEW_INVALID, "Conversion Error", "field format", {"22007", 1292, "22007"}},
    {SMEW_INVALID, "Conversion Error", "", {"22P02", 1366, "HY000"}},
    {SMEW_INVALID, "Out of Range Error", "", {"22003", 1690, "22003"}},
    {SMEW_INVALID, "Invalid Input Error", "More than one row", {"21000", 1242, "21000"}},
    {SMEW_INVALID, "Invalid Input Error", "invalid input syntax", {"22P02", 1366, "HY000"}},
    {SMEW_INVALID, "Invalid Input Error", "malformed array", {"22P02", 1366, "HY000"}},
    {SMEW_INVALID, "Invalid Input Error", "Malformed JSON", {"22P02", 3140, "22032"}},
    {SMEW_INVALID, "", "ivision by zero", {"22012", 1365, "22012"}},
    {SMEW_INVALID, "", "read-only", {"25006", 1792, "25006"}},
    {SMEW_INVALID, "Invalid Input Error", "", {"22023", 1210, "HY000"}},
    {SMEW_INVALID, "Permission Error", "", {"42501", 1227, "42000"}},

    {SMEW_INVALID, "TransactionContext Error", "is aborted", {"25P02", 1180, "25000"}},
    {SMEW_INVALID, "the transaction was rolled back", "", {"40000", 1180, "40000"}},
    {SMEW_INVALID, "savepoint ", "does not exist", {"3B001", 1305, "42000"}},
    {SMEW_INVALID, "", "only be used in a transaction", {"25P01", 1305, "42000"}},

    {SMEW_INVALID, "unknown database", "", {"3D000", 1049, "42000"}},
    {SMEW_INVALID, "unknown system variable", "", {"42704", 1193, "HY000"}},
    {SMEW_INVALID, "prepare the statement again", "", {"0A000", 1615, "HY000"}},
    {SMEW_INVALID, "unknown connection", "", {"42704", 1094, "HY000"}},
    {SMEW_INVALID, "unknown prepared statement", "", {"26000", 1243, "HY000"}},
    {SMEW_INVALID, "the variable ", "cannot be changed", {"55P02", 1238, "HY000"}},
    {SMEW_INVALID, "the variable ", "cannot be set to", {"22023", 1231, "42000"}},
    {SMEW_INVALID, "", "is not supported", {"0A000", 1235, "42000"}},
    {SMEW_INVALID, "", "", {"22000", 1105, "HY000"}},

    {SMEW_BUSY, "TransactionContext Error", "no transaction is active", {"25P01", 1105, "25000"}},
    {SMEW_BUSY, "TransactionContext Error", "within a transaction", {"25001", 1568, "25001"}},
    {SMEW_BUSY, "TransactionContext Error", "is aborted", {"25P02", 1180, "25000"}},
    {SMEW_BUSY, "backend ", "connections in use", {"55P03", 1205, "HY000"}},
    {SMEW_BUSY, "", "", {"40001", 1213, "40001"}},
    {SMEW_BUSY, "backend ", "deadlock", {"40P01", 1213, "40001"}}, /* only for a backend's own code */
    {SMEW_CANCELLED, "", "time limit", {"57014", 3024, "HY000"}},
    {SMEW_CANCELLED, "", "", {"57014", 1317, "70100"}},
    {SMEW_LIMIT, "", "emory", {"53200", 1041, "HY000"}},
    {SMEW_LIMIT, "", "", {"54000", 1105, "HY000"}},
    {SMEW_DENIED, "", "", {"42501", 1227, "42000"}},
    {SMEW_IO, "", "", {"58030", 1030, "HY000"}},
};
// clang-format on

/* As in: backend "s1" [23505]: ..., or from MySQL: backend "s1" [23000 1062]: ... */
static bool read_backends_codes(const char *message, query_error_kind *out) {
    enum { STATE_LENGTH = 5, UNKNOWN_ERROR = 1105 };
    const char *at =
        str_starts_with(str_of(message), STR("backend \"")) ? strchr(strchr(message, '"') + 1, '"') : NULL;
    if (!at || !str_starts_with(str_of(at), STR("\" [")) || strlen(at += 3) <= STATE_LENGTH) return false;
    uint16_t number = (uint16_t)strtoul(at + STATE_LENGTH, NULL, 10);
    *out = (query_error_kind){.mysql_number = number ? number : UNKNOWN_ERROR};
    memcpy(out->sqlstate, at, STATE_LENGTH);
    memcpy(out->mysql_state, at, STATE_LENGTH);
    for (const error_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (number ? row->kind.mysql_number != number : strcmp(row->kind.sqlstate, out->sqlstate) != 0)
            continue;
        *out = row->kind;
        if (number) memcpy(out->mysql_state, at, STATE_LENGTH);
        break;
    }
    return true;
}

query_error_kind query_error_kind_of(const smew_error *err) {
    query_error_kind passed;
    if (read_backends_codes(err->message, &passed)) return passed;
    static const query_error_kind internal = {"XX000", 1815, "HY000"};
    str line = {err->message, strcspn(err->message, "\n")};
    for (const error_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->code == err->code && str_starts_with(line, str_of(row->start)) &&
            memmem(line.ptr, line.len, row->phrase, strlen(row->phrase)))
            return row->kind;
    return internal;
}
