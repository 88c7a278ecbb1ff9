/* logs.h: the log lake, as the edges see it. docs/logs.md has the stored format.
 *
 *   lines, OTLP -> a tenant's miner -> batch -> data files, or the staging table
 *                                   -> templates and audit events, which commit no later than their rows
 *
 * Any thread may call these, each with a connection of its own that has no open transaction. */
#pragma once
#include "ingest/input.h"
#include "mine/mine.h"
#include "otlp/signal.h"
#include "store/maintain.h"

#define LOGS_DEFAULT_TENANT "default"
enum { LOGS_TENANT_MAX = 80, LOGS_LINE_MAX = 256 << 20 }; /* bytes */

/* For a DuckLake, or a database in memory. */
smew_status logs_refuse_database(smew_error *err);

SMEW_CHECKED smew_status logs_check_tenant(str tenant, smew_error *err);

typedef enum {
#define LOGS_SETTING(member, option, help) LOGS_SETTING_##member,
#include "logs/settings.def"
#undef LOGS_SETTING
    LOGS_SETTING_COUNT
} logs_setting;

/* The miner's settings as they were typed. NULL leaves a tenant's own as it is. */
typedef struct {
    const char *texts[LOGS_SETTING_COUNT];
} logs_tuning;

/* Refuses a value that no tenant could take. */
SMEW_CHECKED smew_status logs_check_tuning(const logs_tuning *tuning, smew_error *err);

typedef struct {
    store *store;
    duckdb_connection con; /* NULL to have one made if it is needed */
    load_run *run;
    str tenant;
    logs_tuning tuning; /* stays with the tenant */
    bool may_stage;     /* a small load waits in the database, and gets no file of its own */
} logs_target;

typedef struct {
    uint64_t lines, bytes, files, file_bytes;
    uint64_t templates, new_templates;
    uint64_t overflows, failures[MINE_FAILURE_COUNT];
    char overflowing_service[64]; /* set once, when over 1% of an OTLP service's lines have overflowed */
    uint64_t rejected, mended;    /* OTLP records */
    smew_error first_fault;       /* of the rejected if there are any, and else of the mended */
} logs_receipt;

/* Each stores all of its records or none, and they are durable when it returns. *out is zeroed. */
SMEW_CHECKED smew_status logs_load_text(const logs_target *target, const input_source *sources, size_t count,
                                        const char *encoding, logs_receipt *out, smew_error *err);
SMEW_CHECKED smew_status logs_load_otlp(const logs_target *target, otlp_encoding encoding, str body,
                                        logs_receipt *out, smew_error *err);

/* Whether the connection's current database has a log lake. */
SMEW_CHECKED smew_status logs_exist(duckdb_connection con, bool *out, smew_error *err);

/* Seals, expires and merges, as maintain_table does. The job's table is not used. `retain_seconds`, unless it
 * is NULL, first replaces the retention. */
SMEW_CHECKED smew_status logs_maintain(const table_job *job, const int64_t *retain_seconds, upkeep *out,
                                       smew_error *err);
