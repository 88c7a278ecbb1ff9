#include "server/indexer.h"

#include <unistd.h>

#include "base/clock.h"
#include "gateway/arweave/arweave.h"
#include "server/log.h"
#include "server/server.h"

#define LOOK_EVERY CLOCK_SECOND
#define PAUSE_AFTER_FAILURE (30 * CLOCK_SECOND)

/* Each connection is a lease's, so that a stop or a reopening interrupts it. */
static smew_status index_next(server *s, arweave_progress *progress, smew_error *err) {
    server_lease leases[3] = {0};
    smew_status rc = SMEW_OK;
    for (size_t i = 0; !rc && i < COUNT_OF(leases); i++)
        rc = lease_take_session(s, QUERY_RIGHTS_OWNER, -1, &leases[i], err);
    if (!rc) {
        index_builder builder = {query_connection(leases[0].session),
                                 {query_connection(leases[1].session), query_connection(leases[2].session)},
                                 &s->is_stopping};
        rc = arweave_index_next(s->config.arweave, &builder, progress, err);
    }
    for (size_t i = 0; i < COUNT_OF(leases); i++) lease_end(s, &leases[i], rc ? err : NULL);
    return rc;
}

static void *run(void *context) {
    server *s = context;
    for (bool was_idle = false; !s->is_stopping;) {
        arweave_progress done = {0};
        smew_error err;
        int64_t started = clock_micros();
        smew_status rc = index_next(s, &done, &err);
        if (rc && !s->is_stopping)
            log_event(LOG_WARNING, "indexing_failed", {"from", .number = done.low},
                      {"to", .number = done.high}, {"error", .text = str_of(err.message)});
        else if (!rc && done.has_worked)
            log_event(LOG_INFO, "indexed", {"from", .number = done.low}, {"to", .number = done.high},
                      {"rows", .number = (int64_t)done.rows},
                      {"ms", .number = (clock_micros() - started) / CLOCK_MILLISECOND},
                      {"remaining", .number = (int64_t)done.remaining});
        else if (!rc && !was_idle)
            log_write(LOG_INFO, "indexing_idle", NULL, 0);
        was_idle = !rc && !done.has_worked;
        int64_t next = clock_micros() + (done.has_worked ? 0 : rc ? PAUSE_AFTER_FAILURE : LOOK_EVERY);
        while (!s->is_stopping && clock_micros() < next) usleep(50 * CLOCK_MILLISECOND);
    }
    return NULL;
}

smew_status indexer_start(server *s, smew_error *err) {
    s->indexer.is_running = !pthread_create(&s->indexer.thread, NULL, run, s);
    return s->indexer.is_running ? SMEW_OK : err_set(err, SMEW_LIMIT, -1, "could not start a thread");
}

void indexer_stop(server_indexer *indexer) {
    if (indexer->is_running) pthread_join(indexer->thread, NULL);
}
