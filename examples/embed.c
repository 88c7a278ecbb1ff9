/* Loads the named files, or else three events from memory, and queries them.
 *
 *   cc embed.c $(pkg-config --cflags --libs smew) -o embed
 *   ./embed events.duckdb [FILE...]
 */
#include <inttypes.h>
#include <smew.h>
#include <stdio.h>
#include <string.h>

static const char events[] = "{\"service\": \"api\", \"http\": {\"ms\": 12}}\n"
                             "{\"service\": \"api\", \"http\": {\"ms\": 30.5}}\n"
                             "{\"service\": \"web\", \"http\": {\"ms\": 4}}\n";

static smew_status load(smew_connection *con, const char *const *files, size_t count, smew_error *err) {
    smew_receipt receipt;
    smew_status rc = count ? smew_ingest_files(con, "events", files, count, NULL, &receipt, err)
                           : smew_ingest(con, "events", events, strlen(events), NULL, &receipt, err);
    if (!rc)
        printf("loaded %" PRIu64 " rows and %" PRIu64 " new columns\n", receipt.rows, receipt.columns_added);
    return rc;
}

static smew_status report(smew_connection *con, const char *least_ms, smew_error *err) {
    smew_result *result;
    smew_status rc = smew_query_with(con,
                                     "SELECT service, count(*), max(\"http.ms\") FROM events "
                                     "WHERE \"http.ms\" >= ? GROUP BY 1 ORDER BY 1",
                                     &least_ms, 1, &result, err);
    for (bool has_row; !rc && !(rc = smew_next(result, &has_row, err)) && has_row;) {
        const char *service = smew_get_text(result, 0, NULL);
        int64_t count;
        double slowest;
        if (service && smew_get_int64(result, 1, &count) && smew_get_double(result, 2, &slowest))
            printf("%s: %" PRId64 " requests, the slowest %g ms\n", service, count, slowest);
    }
    smew_result_free(result);
    return rc;
}

int main(int argc, char **argv) {
    smew_db *db = NULL;
    smew_connection *con = NULL;
    smew_error err;
    smew_status rc = smew_open(argc > 1 ? argv[1] : ":memory:", NULL, &db, &err);
    if (!rc) rc = smew_connect(db, &con, &err);
    if (!rc) rc = load(con, (const char *const *)argv + 2, argc > 2 ? (size_t)argc - 2 : 0, &err);
    if (!rc) rc = report(con, "10", &err);
    if (rc) fprintf(stderr, "error: %s\n%s\n", err.message, err.hint);
    smew_disconnect(con);
    smew_close(db);
    return rc ? 1 : 0;
}
