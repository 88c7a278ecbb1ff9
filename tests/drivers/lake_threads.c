/* lake_threads.c: loads, queries and maintenance on one Parquet table, each on a thread of its own.
 *
 *   lake_threads DATABASE LOADS
 *
 * Load i adds the next ids in turn, so any snapshot has the ids 0 to count - 1. It prints what it did as
 * JSON, and exits with 1 at the first query that fails or sees anything else. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "query/session.h"
#include "store/lake/lake.h"
#include "store/maintain.h"

typedef struct {
    store *store;
    atomic_bool is_done;
    _Atomic uint64_t queries, merged_parts, deleted_files;
} shared;

static void check(smew_status rc, const smew_error *err) {
    if (!rc) return;
    fprintf(stderr, "%s\n", err->message);
    _exit(1);
}

static query_session *open_session(store *s) {
    query_session *session;
    smew_error err;
    check(query_session_open(s, &session, &err), &err);
    return session;
}

static smew_status try(query_session *session, const char *sql, smew_error *err) {
    query_result *result;
    smew_status rc = query_run(session, str_of(sql), &result, err);
    while (!rc && result->column_count && !(rc = query_result_skip(result, err)) && result->rows) continue;
    query_result_free(result);
    return rc;
}

static void run(query_session *session, const char *sql) {
    smew_error err;
    check(try(session, sql, &err), &err);
}

/* The pause lets maintenance replace parts that the transaction has yet to open. */
static void *read_on(void *context) {
    shared *all = context;
    query_session *session = open_session(all->store);
    for (; !all->is_done; all->queries++) {
        run(session, "BEGIN");
        run(session, "SELECT count(*) FROM _smew.parts");
        usleep(all->queries % 3 * 20000);
        run(session, "SELECT error('lost or repeated rows') FROM "
                     "(SELECT id, row_number() OVER () - 1 AS n FROM t) WHERE id IS DISTINCT FROM n");
        run(session, "COMMIT");
    }
    query_session_close(session);
    return NULL;
}

static void *maintain_on(void *context) {
    shared *all = context;
    arena memory = {0};
    smew_error err;
    store_name name;
    table_job job = {.store = all->store, .run = &(load_run){.threads = 1}};
    check(store_connect(all->store, &job.con, &err), &err);
    check(table_resolve(job.con, STR("t"), true, &memory, &name, &err), &err);
    check(table_find(job.con, name, &memory, &job.table, &err), &err);
    for (bool is_last = false; !is_last; usleep(20000)) {
        is_last = all->is_done;
        upkeep done;
        lake_sweepings swept = {0};
        buf unknown = {0};
        smew_status rc = maintain_table(&job, &memory, &done, &err);
        check(rc == SMEW_BUSY ? SMEW_OK : rc, &err);
        check(lake_sweep(all->store, job.con, 10000, job.run, &swept, &err), &err);
        check(lake_find_unknown(all->store, job.con, &unknown, &err), &err);
        if (unknown.len) check(err_set(&err, SMEW_INVALID, -1, "unknown file: %s", unknown.ptr), &err);
        all->merged_parts += done.compacted.merged_parts;
        all->deleted_files += swept.deleted_files;
    }
    duckdb_disconnect(&job.con);
    arena_free(&memory);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    shared all = {0};
    smew_error err;
    check(store_open(&(store_options){.path = argv[1]}, &all.store, &err), &err);
    query_session *session = open_session(all.store);
    run(session, "SET smew_engine = 'parquet'");
    run(session, "CALL raw_ingest('t', '{\"id\": 0}')");
    pthread_t reader, maintainer;
    if (pthread_create(&reader, NULL, read_on, &all) || pthread_create(&maintainer, NULL, maintain_on, &all))
        return 1;

    int64_t rows = 1;
    for (long i = 0; i < strtol(argv[2], NULL, 10); i++) {
        char sql[160];
        int64_t count = i % 5 == 4 ? 9000 : 3;
        snprintf(sql, sizeof sql,
                 "INSERT INTO ingest.t SELECT json_object('id', range, 'c%ld', 1) FROM range(%" PRId64
                 ", %" PRId64 ")",
                 i / 7, rows, rows + count);
        smew_status rc;
        while ((rc = try(session, sql, &err)) == SMEW_BUSY) usleep(1000);
        check(rc, &err);
        rows += count;
    }
    all.is_done = true;
    pthread_join(reader, NULL);
    pthread_join(maintainer, NULL);
    query_session_close(session);
    store_close(all.store);
    printf("{\"rows\":%" PRId64 ",\"queries\":%" PRIu64 ",\"merged_parts\":%" PRIu64
           ",\"deleted_files\":%" PRIu64 "}\n",
           rows, all.queries, all.merged_parts, all.deleted_files);
    return 0;
}
