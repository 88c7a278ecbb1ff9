#include "query/guard/allowed.h"

#include <stddef.h>

const char *const guard_settings[] = {
#define SETTING(name, ...) "smew_" #name, "rawduck_" #name,
#include "query/settings.def"
#undef SETTING
    "TimeZone",
    "Calendar",
    "schema",
    "search_path",
    "default_collation",
    "default_null_order",
    "default_order",
    "error_on_division_by_zero",
    "explain_output",
    "ieee_floating_point_ops",
    "integer_division",
    "order_by_non_integer_literal",
    "regex_match_operator_semantics",
    NULL,
};
