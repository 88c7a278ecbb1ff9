/* maintain.c: the `maintain` command. */
#include <errno.h>
#include <unistd.h>

#include "cli/jobs.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "logs/logs.h"
#include "store/ducklake/ducklake.h"
#include "store/lake/lake.h"
#include "store/maintain.h"
#include "store/times.h"

enum { UNKNOWN_FILES_SHOWN = 20 };

typedef struct {
    const char *retain, *time_column;
    bool deletes_orphans;
} maintain_settings;

static const cli_option maintain_options[] = {
    {"retain", .kind = OPTION_TEXT, offsetof(maintain_settings, retain), "PERIOD",
     "delete older rows, now and at each later run: 30d, 12h, 8w, 1y, 90min or 45s; or forever"},
    {"time-column", .kind = OPTION_TEXT, offsetof(maintain_settings, time_column), "COLUMN",
     "the column that tells a row's age; a row where it is NULL never expires"},
    {"delete-orphans", .kind = OPTION_FLAG, offsetof(maintain_settings, deletes_orphans),
     .help = "in a lake, delete the old Parquet files under its data path that its catalog does not know"},
    {0},
};

static smew_status read_retention(cli_context *cli, const maintain_settings *settings, retention *out,
                                  smew_error *err) {
    *out = (retention){.column = settings->time_column ? str_of(settings->time_column) : (str){0}};
    if (!settings->retain)
        return settings->time_column ? cli_usage_error(cli, err, "--time-column needs --retain") : SMEW_OK;
    if (!cli->operands.count) return cli_usage_error(cli, err, "--retain needs the name of a table");
    if (strcmp(settings->retain, "forever") == 0) return SMEW_OK;
    out->seconds = times_read_period(settings->retain);
    if (out->seconds > (int64_t)RETENTION_MOST_DAYS * PARTITION_DAY)
        return cli_usage_error(cli, err, "--retain can be 100y at most, or else forever");
    if (out->seconds) return SMEW_OK;
    return cli_usage_error(cli, err,
                           "--retain takes a period such as 30d, 12h, 8w, 1y, 90min or 45s, and not \"%s\"",
                           settings->retain);
}

static void put_upkeep(buf *out, const store_name *name, const upkeep *done) {
    if (!str_equal(name->schema, STR("main"))) {
        terminal_put(out, name->schema);
        buf_put(out, '.');
    }
    terminal_put(out, name->name);
    buf_append(out, STR(": "));
    size_t start = out->len;
    if (done->kept_for.seconds > 0) {
        buf_append(out, STR("deleted "));
        terminal_put_counted(out, done->expired_rows, "row");
        if (done->expired_rejects) buf_append(out, STR(" and "));
        if (done->expired_rejects) terminal_put_counted(out, done->expired_rejects, "reject");
        buf_append(out, STR(" older than "));
        times_put_period(out, done->kept_for.seconds);
        buf_append(out, STR(" by "));
        terminal_put(out, done->kept_for.column);
    }
    if (done->compacted.sealed_rows) {
        buf_append(out, out->len > start ? STR("; sealed ") : STR("sealed "));
        terminal_put_counted(out, done->compacted.sealed_rows, "staged row");
    }
    if (done->compacted.merged_parts) {
        buf_append(out, out->len > start ? STR("; merged ") : STR("merged "));
        terminal_put_counted(out, done->compacted.merged_parts, "part");
        buf_append(out, STR(" into "));
        terminal_put_count(out, done->compacted.new_parts);
    }
    buf_append(out, out->len > start ? STR("\n") : STR("nothing to do\n"));
}

static void put_files(buf *out, const lake_sweepings *swept, const buf *unknown) {
    if (swept->deleted_files) {
        buf_append(out, STR("Deleted "));
        terminal_put_counted(out, swept->deleted_files, "old file");
        if (swept->deleted_bytes) { /* a lake does not say */
            buf_append(out, STR(" ("));
            progress_put_size(out, (double)swept->deleted_bytes);
            buf_put(out, ')');
        }
        buf_put(out, '\n');
    }
    if (unknown->len)
        buf_append(out, STR("Warning: these files are unknown to smew, and were left alone:\n"));
    size_t count = 0;
    for (size_t at = 0; at < unknown->len; at += strlen(unknown->ptr + at) + 1) {
        if (++count > UNKNOWN_FILES_SHOWN) continue;
        buf_append(out, STR("  "));
        terminal_put(out, str_of(unknown->ptr + at));
        buf_put(out, '\n');
    }
    if (count > UNKNOWN_FILES_SHOWN) buf_printf(out, "  and %zu more\n", count - UNKNOWN_FILES_SHOWN);
}

typedef struct {
    table_job job;
    local_job *served; /* if this is the server */
    arena memory;
    lake_sweepings swept;
    bool deletes_orphans;
    buf report;
} maintenance;

static smew_status maintain_one(maintenance *m, store_name name, smew_error *err) {
    upkeep done;
    smew_status rc = table_find(m->job.con, name, &m->memory, &m->job.table, err);
    if (rc || !m->job.table.exists) return rc; /* another program has dropped it */
    rc = maintain_table(&m->job, &m->memory, &done, err);
    if (!rc || done.expired_rows) put_upkeep(&m->report, &m->job.table.name, &done);
    if (rc && rc != SMEW_CANCELLED) err_prefix(err, "%.*s: ", STR_ARG(name.name));
    return rc ? rc : lake_sweep(m->job.store, m->job.con, 0, m->job.run, &m->swept, err);
}

static smew_status maintain_logs(maintenance *m, const retention *rule, smew_error *err) {
    upkeep done;
    smew_status rc = logs_maintain(&m->job, rule ? &rule->seconds : NULL, &done, err);
    if (!rc || done.expired_rows)
        put_upkeep(&m->report, &(store_name){.schema = STR("main"), .name = STR("log lake")}, &done);
    if (rc && rc != SMEW_CANCELLED) err_prefix(err, "log lake: ");
    return rc;
}

static smew_status maintain_named(maintenance *m, str text, const retention *rule, smew_error *err) {
    store_name name;
    bool has_logs = false, is_qualified = str_equal_fold(text, STR("_smew.logs"));
    smew_status rc = is_qualified ? SMEW_OK : table_resolve(m->job.con, text, true, &m->memory, &name, err);
    if (!rc && !is_qualified) rc = table_find(m->job.con, name, &m->memory, &m->job.table, err);
    if (!rc && !m->job.table.exists && (is_qualified || str_equal_fold(text, STR("logs"))))
        rc = logs_exist(m->job.con, &has_logs, err);
    if (has_logs && rule && rule->column.ptr && !str_equal_fold(rule->column, STR("time")))
        return err_set(err, SMEW_INVALID, -1, "a log line expires by its time, so leave out --time-column");
    if (has_logs) return maintain_logs(m, rule, err);
    if (!rc && !m->job.table.exists) {
        rc = err_set(err, SMEW_INVALID, -1, "there is no table \"%.*s\"", STR_ARG(text));
        err_hint(err, "\"smew describe\" lists the tables.");
    }
    if (!rc && rule) rc = maintain_set_retention(&m->job, *rule, err);
    return rc ? rc : maintain_one(m, name, err);
}

/* One table's failure does not stop the others'. The last is returned, and the rest are reported here. */
static smew_status maintain_all(maintenance *m, smew_error *err) {
    store_name *names;
    size_t count = 0;
    smew_status rc = maintain_list(m->job.con, &m->memory, &names, &count, err);
    bool has_logs = false;
    if (!rc) rc = logs_exist(m->job.con, &has_logs, err);
    if (!rc && !count && !has_logs)
        buf_append(&m->report, STR("No table is a Parquet table or has a retention\n"));
    for (size_t i = 0; i < count + has_logs && rc != SMEW_CANCELLED; i++) {
        smew_error failure;
        if (!(i < count ? maintain_one(m, names[i], &failure) : maintain_logs(m, NULL, &failure))) continue;
        if (rc && m->served) job_warn(m->served, err);
        if (rc && !m->served) terminal_report(err);
        *err = failure;
        rc = failure.code;
    }
    return rc;
}

/* Another lake, or anything else, may keep files under the same path, so orphans go only on request. */
static smew_status maintain_lake(maintenance *m, buf *unknown, smew_error *err) {
    ducklake_sweepings swept = {0};
    smew_status rc = ducklake_sweep(m->job.store, m->job.con, &swept, err);
    if (!rc) rc = ducklake_find_orphans(m->job.store, m->job.con, m->deletes_orphans, unknown, err);
    for (; m->deletes_orphans && unknown->len; unknown->len--)
        swept.deleted_files += !unknown->ptr[unknown->len - 1];
    m->swept.deleted_files += swept.deleted_files;
    if (swept.expired_snapshots) {
        buf_append(&m->report, STR("Expired "));
        terminal_put_counted(&m->report, swept.expired_snapshots, "snapshot");
        buf_put(&m->report, '\n');
    }
    return rc;
}

static smew_status maintain(maintenance *m, cli_list operands, const retention *rule, smew_error *err) {
    buf unknown = {0};
    smew_error ignored;
    smew_status rc =
        operands.count ? maintain_named(m, str_of(operands.items[0]), rule, err) : maintain_all(m, err);
    if (!rc) rc = maintain_lake(m, &unknown, err);
    smew_status swept = lake_sweep(m->job.store, m->job.con, 0, m->job.run, &m->swept, rc ? &ignored : err);
    if (!swept) swept = lake_find_unknown(m->job.store, m->job.con, &unknown, rc ? &ignored : err);
    put_files(&m->report, &m->swept, &unknown);
    buf_free(&unknown);
    return rc ? rc : swept;
}

static smew_status maintain_in_server(cli_context *cli, void *given, local_job *job, smew_error *err) {
    const maintain_settings *settings = given;
    retention rule;
    smew_error unsent;
    maintenance m = {.job = {.store = job->store, .con = job->con, .run = &job->run}, .served = job};
    smew_status rc = read_retention(cli, settings, &rule, err);
    if (!rc) rc = maintain(&m, cli->operands, settings->retain ? &rule : NULL, err);
    smew_status sent = job_output(job, buf_str(&m.report), rc ? &unsent : err);
    buf_free(&m.report);
    arena_free(&m.memory);
    return rc ? rc : sent;
}

static smew_status maintain_through(local_client *client, const cli_context *cli,
                                    const maintain_settings *settings, smew_error *err) {
    progress watcher;
    client_job job = {.run = &watcher.run, .warn = terminal_report};
    progress_begin(&watcher, cli->store.threads);
    smew_status rc = jobs_send(client, &cli_maintain_command, cli, settings, &job, err);
    progress_end(&watcher);
    client_close(client);
    fputs(buf_cstr(&job.output), stderr);
    buf_free(&job.output);
    return rc;
}

static smew_status run_maintain(cli_context *cli, void *given, smew_error *err) {
    const maintain_settings *settings = given;
    retention rule;
    smew_status rc = read_retention(cli, settings, &rule, err);
    if (rc) return rc;
    if (settings->deletes_orphans && !cli->store.lake.url)
        return cli_usage_error(cli, err, "--delete-orphans needs --lake");
    cli->store.lake.must_exist = true;
    if (!cli->store.lake.url && access(cli->store.path, F_OK) && errno == ENOENT)
        return err_set(err, SMEW_INVALID, -1, "there is no database \"%s\"", cli->store.path);
    local_client *client;
    if ((rc = client_connect(cli->store.path, &client, err))) return rc;
    if (client) return maintain_through(client, cli, settings, err);

    progress watcher = {0};
    maintenance m = {.job.run = &watcher.run, .deletes_orphans = settings->deletes_orphans};
    progress_begin(&watcher, cli->store.threads);
    rc = store_open(&cli->store, &m.job.store, err);
    if (!rc) rc = store_connect(m.job.store, &m.job.con, err);
    progress_watch(&watcher, m.job.con);
    if (!rc) rc = maintain(&m, cli->operands, settings->retain ? &rule : NULL, err);
    progress_watch(&watcher, NULL);
    duckdb_disconnect(&m.job.con);
    store_close(m.job.store);
    progress_end(&watcher);
    fputs(buf_cstr(&m.report), stderr);
    buf_free(&m.report);
    arena_free(&m.memory);
    return rc;
}

const cli_command cli_maintain_command = {
    .name = "maintain",
    .operands = "[TABLE]",
    .max_operands = 1,
    .summary = "expire old rows, and merge a Parquet table's files",
    .description =
        "Deletes the rows and rejects that are past a table's retention. For a Parquet table it also\n"
        "seals staged rows into a file, and merges small and old files into ones with today's columns,\n"
        "so that other programs can read the folder. Without TABLE it does so for every table, and\n"
        "for the log lake, whose name here is logs.\n"
        "In a lake it runs DuckLake's own maintenance, which also expires snapshots and their files.\n",
    .examples = "  smew maintain\n"
                "  smew maintain events --retain 30d --time-column timestamp\n"
                "  smew maintain logs --retain 90d\n"
                "  smew maintain events --retain forever\n",
    .options = {{maintain_options}},
    .settings_size = sizeof(maintain_settings),
    .run = run_maintain,
    .run_in_server = maintain_in_server,
};
