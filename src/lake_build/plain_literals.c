/* plain_literals.c: keeps DuckLake from replacing {DATA_PATH} and its other variables in users' text.
 *
 * It writes bounds, inlined rows, partition values and filters' constants into its catalog's SQL, and only
 * then replaces those words, wherever they stand. DuckDB and PostgreSQL both join two literals that a line
 * break parts, so each such word in a literal is first cut in two. */
#include "base/buf.h"
#include "lake_build/original.h"

#define SUBSTITUTE_CATALOG "_ZNK6duckdb23DuckLakeMetadataManager29SubstituteCatalogPlaceholdersER" CXX_STRING
#define SUBSTITUTE_SNAPSHOT                                                                                  \
    "_ZNK6duckdb23DuckLakeMetadataManager30SubstituteSnapshotPlaceholdersENS_"                               \
    "16DuckLakeSnapshotER" CXX_STRING
#define EXECUTE_IN_POSTGRES                                                                                  \
    "_ZN6duckdb23PostgresMetadataManager12ExecuteQueryENS_16DuckLakeSnapshotER" CXX_STRING "S7_"
#define ASSIGN_STRING "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6assignEPKcm"

typedef void string_assigner(cxx_string *string, const char *ptr, size_t len);
typedef void catalog_substituter(void *manager, cxx_string *sql);
typedef void snapshot_substituter(void *manager, lake_snapshot snapshot, cxx_string *sql);
typedef cxx_result postgres_executor(void *manager, lake_snapshot snapshot, cxx_string *sql,
                                     cxx_string *command);

catalog_substituter lake_substitute_catalog REPLACES(SUBSTITUTE_CATALOG);
snapshot_substituter lake_substitute_snapshot REPLACES(SUBSTITUTE_SNAPSHOT);
postgres_executor lake_execute_in_postgres REPLACES(EXECUTE_IN_POSTGRES);

/* The one literal of DuckLake's own that has variables: a query for PostgreSQL, with no user's text in it. */
static bool is_before_query(str sql) {
    const str call = STR("postgres_query({METADATA_CATALOG_NAME_LITERAL},");
    sql = str_trim(sql);
    return sql.len >= call.len && str_equal(str_skip(sql, sql.len - call.len), call);
}

/* A doubled quote reads as the end of one literal and the start of the next, which comes to the same. */
static void cut_variables(cxx_string *sql) {
    static void *_Atomic assign;
    buf out = {0};
    const char *end = sql->ptr + sql->len, *copied = sql->ptr;
    for (const char *p = sql->ptr, *close; p < end; p++) {
        if ((*p != '\'' && *p != '"') || !(close = memchr(p + 1, *p, (size_t)(end - p - 1)))) continue;
        bool is_text = *p == '\'' && !is_before_query(str_between(sql->ptr, p));
        while (is_text && (p += str_find_placeholder(str_between(p, close))) < close) {
            buf_append(&out, str_between(copied, ++p));
            buf_append(&out, STR("'\n'"));
            copied = p;
        }
        p = close;
    }
    if (copied == sql->ptr) return;
    buf_append(&out, str_between(copied, end));
    str cut = out.failed ? STR("smew ran out of memory") : buf_str(&out); /* which fails, as it must */
    ((string_assigner *)original_find(ASSIGN_STRING, &assign))(sql, cut.ptr, cut.len);
    buf_free(&out);
}

void lake_substitute_catalog(void *manager, cxx_string *sql) {
    static void *_Atomic original;
    cut_variables(sql);
    ((catalog_substituter *)original_find(SUBSTITUTE_CATALOG, &original))(manager, sql);
}

void lake_substitute_snapshot(void *manager, lake_snapshot snapshot, cxx_string *sql) {
    static void *_Atomic original;
    cut_variables(sql);
    ((snapshot_substituter *)original_find(SUBSTITUTE_SNAPSHOT, &original))(manager, snapshot, sql);
}

cxx_result lake_execute_in_postgres(void *manager, lake_snapshot snapshot, cxx_string *sql,
                                    cxx_string *command) {
    static void *_Atomic original;
    cut_variables(sql);
    return ((postgres_executor *)original_find(EXECUTE_IN_POSTGRES, &original))(manager, snapshot, sql,
                                                                                command);
}
