#include "server/maintenance.h"

#include "logs/logs.h"
#include "server/log.h"
#include "store/ducklake/ducklake.h"
#include "store/lake/lake.h"
#include "store/maintain.h"

enum { SWEEP_PATIENCE_MS = 2000 }; /* files that a long query holds wait for a later round */

static void report(server *s, str table, const smew_error *failure) {
    if (failure->code == SMEW_CANCELLED) return;
    s->metrics.maintenance_failures++;
    lease_report(s, failure);
    log_event(LOG_WARNING, "maintenance_failed", {"table", .text = table},
              {"error", .text = str_of(failure->message)});
}

static void log_upkeep(store_name name, const upkeep *done) {
    if (done->expired_rows || done->expired_rejects || done->compacted.sealed_rows ||
        done->compacted.merged_parts)
        log_event(LOG_INFO, "maintained", {"schema", .text = name.schema}, {"table", .text = name.name},
                  {"expired_rows", .number = (int64_t)done->expired_rows},
                  {"expired_rejects", .number = (int64_t)done->expired_rejects},
                  {"sealed_rows", .number = (int64_t)done->compacted.sealed_rows},
                  {"merged_parts", .number = (int64_t)done->compacted.merged_parts});
}

static smew_status maintain_logs(const table_job *job, smew_error *err) {
    upkeep done = {0};
    bool has_logs;
    smew_status rc = logs_exist(job->con, &has_logs, err);
    if (!rc && has_logs) rc = logs_maintain(job, NULL, &done, err);
    log_upkeep((store_name){.schema = STR("_smew"), .name = STR("logs")}, &done);
    return rc;
}

static smew_status maintain_named(table_job *job, store_name name, smew_error *err) {
    arena memory = {0};
    upkeep done = {0};
    smew_status rc = table_find(job->con, name, &memory, &job->table, err);
    if (!rc && job->table.exists) rc = maintain_table(job, &memory, &done, err);
    log_upkeep(name, &done);
    arena_free(&memory);
    return rc;
}

static smew_status maintain_all(server *s, table_job *job, smew_error *err) {
    arena memory = {0};
    store_name *names;
    size_t count = 0;
    smew_status rc = maintain_list(job->con, &memory, &names, &count, err);
    for (size_t i = 0; !rc && i < count && !job->run->cancelled; i++)
        if (maintain_named(job, names[i], err)) report(s, names[i].name, err);
    if (!rc && maintain_logs(job, err)) report(s, STR("logs"), err);
    arena_free(&memory);
    if (!rc && !job->run->cancelled) rc = ducklake_sweep(job->store, job->con, &(ducklake_sweepings){0}, err);
    return rc ? rc : lake_sweep(job->store, job->con, SWEEP_PATIENCE_MS, job->run, &(lake_sweepings){0}, err);
}

void maintenance_run(server *s) {
    server_lease lease;
    smew_error err;
    if (!s->leases.is_open || s->config.skips_maintenance) return;
    smew_status rc = lease_take_session(s, QUERY_RIGHTS_OWNER, -1, &lease, &err);
    if (!rc) {
        load_run run = {.threads = 1}; /* the other cores are the clients' */
        server_watch canceller = {.fd = -1, .session = lease.session, .cancelled = &run.cancelled};
        watch_add(&s->watches, &canceller);
        rc = maintain_all(s,
                          &(table_job){.store = lease.store,
                                       .con = query_bare_connection(lease.session),
                                       .run = &run,
                                       .is_routine = true},
                          &err);
        watch_remove(&s->watches, &canceller);
        lease_end(s, &lease, NULL);
    }
    if (rc) report(s, STR(""), &err);
    s->metrics.maintenance_runs++;
}
