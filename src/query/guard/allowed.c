#include "query/guard/allowed.h"

enum { LONGEST_NAME = 64 };

// clang-format off
static const guard_rule scalar_functions[] = {
    {GUARD_ANY_TOKEN, FUNCTION_NOT_ON_LAKE, " txid_current"},
    {GUARD_ANY_TOKEN, FUNCTION_PLAIN,
#include "query/guard/functions.def"
     /* Syntax that looks like a call. */
     " array coalesce columns cube date extract grouping grouping_id ifnull rollup try unlist unnest unpack"
     " duckdb_format_sql raw_infer raw_type smew_dialect"
     /* These, and smew_fragment, work only inside the merge of a query over shards. */
     " smew_like_key smew_order_key smew_text_key"},
    {GUARD_ANY_TOKEN, FUNCTION_TAKES_SETTING, " current_setting"},
    {GUARD_READS, FUNCTION_PLAIN, " currval get_block_size pg_get_constraintdef pg_get_viewdef"},
    {GUARD_READS, FUNCTION_SLEEPS, " pg_sleep sleep_ms"},
    {GUARD_CHANGES, FUNCTION_TAKES_SEQUENCE, " nextval setval"},
    {GUARD_CHANGES, FUNCTION_PLAIN, " raw_transform_define"},
    {0},
};

static const guard_rule table_functions[] = {
    {GUARD_ANY_TOKEN, FUNCTION_PLAIN,
     " generate_series json_each json_tree range repeat repeat_row summary unnest raw_records raw_transforms"},
    {GUARD_READS, FUNCTION_PLAIN,
     " duckdb_columns duckdb_constraints duckdb_dependencies duckdb_functions duckdb_indexes duckdb_keywords"
     " duckdb_memory duckdb_optimizers duckdb_prepared_statements duckdb_schemas duckdb_sequences"
     " duckdb_tables duckdb_triggers duckdb_types duckdb_variables duckdb_views"
     " icu_calendar_names pg_timezone_names pragma_collations pragma_database_size pragma_platform"
     " pragma_user_agent pragma_version test_all_types"
     " raw_projections raw_stats smew_fragment smew_queries"},
    {GUARD_READS, FUNCTION_DESCRIBES_TABLE, " duckdb_table_sample pragma_show pragma_storage_info pragma_table_info"},
    {GUARD_READS, FUNCTION_TAKES_TABLE, " histogram histogram_values"},
    {GUARD_READS, FUNCTION_LISTS_SETTINGS, " duckdb_settings"},
    {GUARD_READS, FUNCTION_LISTS_DATABASES, " duckdb_databases"},
    {GUARD_CHANGES, FUNCTION_NOT_ON_LAKE, " checkpoint"},
    {GUARD_INGESTS, FUNCTION_PLAIN, " raw_flush raw_ingest"},
    {GUARD_CHANGES, FUNCTION_PLAIN,
     " raw_optimize raw_project raw_stats_load raw_stats_save raw_transform_define smew_copied"},
    {0},
};

static const guard_rule pragmas[] = {
    {GUARD_READS, FUNCTION_PLAIN,
     " collations database_size functions platform show_databases show_tables show_tables_expanded"
     " user_agent version"},
    {GUARD_READS, FUNCTION_DESCRIBES_TABLE, " show storage_info table_info"},
    {GUARD_READS, FUNCTION_LISTS_DATABASES, " database_list"},
    {0},
};

static const guard_rule views[] = {
    {GUARD_READS, FUNCTION_LISTS_SETTINGS, " pg_settings"},
    {GUARD_READS, FUNCTION_LISTS_DATABASES, " duckdb_databases pragma_database_list"},
    {0},
};

static const guard_rule settings[] = {
    {GUARD_ANY_TOKEN, FUNCTION_PLAIN,
#define SETTING(name, ...) " smew_" #name " rawduck_" #name
#include "query/settings.def"
#undef SETTING
     " calendar schema search_path timezone"},
    {GUARD_READS, FUNCTION_PLAIN,
     " default_collation default_null_order default_order error_on_division_by_zero explain_output"
     " ieee_floating_point_ops integer_division null_order order_by_non_integer_literal pivot_limit"
     " regex_match_operator_semantics scalar_subquery_error_on_multiple_rows"},
    {0},
};
// clang-format on

static bool is_listed(const char *names, str name) {
    char wanted[LONGEST_NAME + 2] = " ";
    if (!name.len || name.len > LONGEST_NAME) return false;
    for (size_t i = 0; i < name.len; i++) {
        if ((unsigned char)name.ptr[i] <= ' ') return false;
        wanted[i + 1] = ascii_lower(name.ptr[i]);
    }
    for (const char *at = names; (at = strstr(at, wanted)); at++)
        if (at[name.len + 1] <= ' ') return true;
    return false;
}

static const guard_rule *find(const guard_rule *rule, str name) {
    while (rule->names && !is_listed(rule->names, name)) rule++;
    return rule->names ? rule : NULL;
}

const guard_rule *guard_find_function(str name, bool is_table) {
    return find(is_table ? table_functions : scalar_functions, name);
}

const guard_rule *guard_find_pragma(str name) { return find(pragmas, name); }
const guard_rule *guard_find_setting(str name) { return find(settings, name); }
const guard_rule *guard_find_view(str name) { return find(views, name); }

/* The log holds other sessions' statements. */
bool guard_is_owners_view(str name) { return str_equal_fold(name, STR("duckdb_logs")); }

void guard_list_settings(buf *out) {
    for (const guard_rule *rule = settings; rule->names; rule++) buf_append(out, str_of(rule->names));
}

bool guard_has_file_suffix(str name) {
    static const char suffixes[] =
        " arrow arrows avro bz2 csv db ddb duckdb fgb geojson gpkg gz json jsonl lance "
        "ndjson parquet shp sqlite tsv vortex xlsx zst";
    const char *dot = name.len ? memrchr(name.ptr, '.', name.len) : NULL;
    return dot && is_listed(suffixes, str_between(dot + 1, name.ptr + name.len));
}

/* Extensions add settings of their own, so this goes by the words in a name. */
bool guard_is_secret_setting(str name) {
    static const char words[] =
        " credential credentials key pass passwd password proxy secret string token url";
    if (is_listed(" default_secret_storage secret_directory zstd_min_string_length binary_as_string"
                  " deprecated_using_key_syntax s3_url_style",
                  name))
        return false;
    for (bool more = true; more;)
        if (is_listed(words, str_take_until(&name, '_', &more))) return true;
    return false;
}
