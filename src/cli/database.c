#include "cli/database.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/jobs.h"
#include "ingest/writers.h"
#include "query/dialect/dialect.h"

void database_close(cli_database *db) {
    interrupt_watch(NULL);
    query_session_close(db->session);
    servers_close(&db->servers);
    client_close(db->client);
    store_close(db->store);
    *db = (cli_database){.options = db->options, .language = db->language};
}

smew_sql_dialect database_dialect(const cli_database *db) {
    return !db->language                    ? SMEW_SQL_DUCKDB
           : db->language == DATABASE_MYSQL ? SMEW_SQL_MYSQL
                                            : SMEW_SQL_POSTGRESQL;
}

void database_release(cli_database *db) {
    if (db->state != DATABASE_HELD) database_close(db);
}

static smew_status open_file(cli_database *db, bool to_write, smew_error *err) {
    store_options options = db->options;
    options.lake.must_exist = !options.lake.data_path;
    bool in_memory = strcmp(options.path, ":memory:") == 0;
    bool missing = !in_memory && access(options.path, F_OK) != 0 && errno == ENOENT;
    db->unwritable = !in_memory && !missing && access(options.path, W_OK) != 0;
    db->state = to_write || in_memory ? DATABASE_HELD : missing ? DATABASE_STAND_IN : DATABASE_READING;
    options.read_only = db->state == DATABASE_READING || db->unwritable;
    if (db->state == DATABASE_STAND_IN) options.path = ":memory:";

    smew_status rc = writers_open_store(&options, &db->store, err);

    if (!rc) rc = query_session_open(db->store, &db->session, err);
    db->servers.run_job = jobs_run;
    if (!rc) servers_offer(&db->servers, db->session);
    if (!rc && db->state == DATABASE_STAND_IN) {
        /* A query that writes after all must be refused here as in a shared file, or its rows would be lost.
         */
        query_result *begun;
        rc = query_run(db->session, STR("BEGIN TRANSACTION READ ONLY"), &begun, err);
        query_result_free(begun);
    }
    return rc;
}

static smew_status open_database(cli_database *db, bool to_write, smew_error *err) {
    database_close(db);
    db->state = to_write ? DATABASE_HELD : DATABASE_READING;
    smew_status rc = client_connect(db->options.path, &db->client, err);
    if (!rc && db->client && db->options.cluster) {
        rc = err_set(err, SMEW_INVALID, -1, "a server holds \"%s\", so --backend cannot be used",
                     db->options.path);
        err_hint(err, "To use the server's backends, give --dialect in its place.");
    }
    if (!rc)
        rc = db->client ? query_session_open_remote(client_remote(db->client), &db->session, err)
                        : open_file(db, to_write, err);
    if (!rc && db->language) rc = query_set_dialect(db->session, database_dialect(db), err);
    if (rc) database_close(db);
    interrupt_watch(db->session);
    return rc ? rc : interrupt_check(err);
}

static bool has_lost_server(const cli_database *db) { return db->client && client_is_lost(db->client); }

/* A transaction that went with its server stays aborted, so that the rest of it does not run outside one. */
static void forget_lost_server(cli_database *db) {
    if (has_lost_server(db) && !database_in_transaction(db)) database_close(db);
}

static bool ends_transaction(str statement) {
    smew_sql_kind kind = smew_sql_classify(SMEW_SQL_DUCKDB, statement.ptr, statement.len).kind;
    return kind == SMEW_SQL_COMMIT || kind == SMEW_SQL_ROLLBACK;
}

smew_status database_read(cli_database *db, smew_error *err) {
    forget_lost_server(db);
    return db->state == DATABASE_CLOSED ? open_database(db, false, err) : interrupt_check(err);
}

/* These functions change the session, which must then stay open. */
static bool calls_setter(str statement) {
    static const char *const setters[] = {"setseed", "enable_logging", "enable_profiling"};
    smew_sql_lexer lexer = smew_sql_lex(SMEW_SQL_DUCKDB, statement.ptr, statement.len);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;)
        for (size_t i = 0; i < COUNT_OF(setters); i++)
            if (smew_sql_token_is(token, setters[i])) return true;
    return false;
}

bool database_is_query(str statement) {
    if (calls_setter(statement) || query_calls_writer(statement)) return false;
    smew_sql_class found = smew_sql_classify(SMEW_SQL_DUCKDB, statement.ptr, statement.len);
    if (found.kind == SMEW_SQL_EXPLAIN && found.inner)
        found = smew_sql_classify(SMEW_SQL_DUCKDB, statement.ptr + found.inner, statement.len - found.inner);
    return found.kind == SMEW_SQL_SELECT || found.kind == SMEW_SQL_DESCRIBE || found.kind == SMEW_SQL_SHOW ||
           found.kind == SMEW_SQL_SUMMARIZE || found.kind == SMEW_SQL_UNKNOWN;
}

void database_explain_missing(const cli_database *db, smew_error *err) {
    if (db->client || (db->state != DATABASE_STAND_IN && !store_is_unwritten(db->store))) return;
    char *guess = strstr(err->message, "\nDid you mean"); /* which can only be one of DuckDB's own views */
    if (guess) {
        const char *after = strchrnul(guess + 1, '\n');
        memmove(guess, after, strlen(after) + 1);
    }
    err_hint(err, "There is no database \"%s\" yet. \"smew ingest FILE\" makes it, and --db names another.",
             db->options.path);
}

static bool refused_to_write(const smew_error *err) { return strstr(err->message, "read-only mode") != NULL; }

bool database_in_transaction(const cli_database *db) {
    return db->state == DATABASE_HELD && query_transaction_state(db->session) != QUERY_IDLE;
}

smew_status database_run(cli_database *db, str statement, query_result **out, smew_error *err) {
    *out = NULL;
    forget_lost_server(db);
    bool to_write = db->state != DATABASE_HELD && !database_is_query(statement);
    smew_status rc = to_write ? open_database(db, true, err) : database_read(db, err);
    if (rc) return rc;
    rc = query_run(db->session, statement, out, err);
    if (rc && has_lost_server(db)) {
        if (database_in_transaction(db) && !ends_transaction(statement))
            err_hint(err, "ROLLBACK starts a new session.");
        else
            database_close(db);
        return rc;
    }
    if (rc && db->state != DATABASE_HELD && refused_to_write(err)) { /* such as SELECT nextval('ids') */
        rc = open_database(db, true, err);
        if (!rc) rc = query_run(db->session, statement, out, err);
    }
    if (rc &&
        db->state == DATABASE_STAND_IN) { /* its transaction, which the failure aborted, is not the user's */
        if (strstr(err->message, "Catalog Error: Table")) database_explain_missing(db, err);
        database_close(db);
        return rc;
    }
    if (rc && db->unwritable && refused_to_write(err))
        err_hint(err, "You have no permission to write \"%s\".", db->options.path);
    if (rc && strstr(err->message, "Catalog Error: Table")) database_explain_missing(db, err);
    return rc;
}
