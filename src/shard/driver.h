/* driver.h: a link's insides, and what each client library supplies to link.c. */
#pragma once
#include "shard/link.h"

enum { LINK_MAX_ZONE = 64 };

typedef struct {
    smew_status (*connect)(shard_link *link, smew_error *err);
    void (*close)(shard_link *link);
    int (*socket)(const shard_link *link);
    smew_status (*reset)(shard_link *link, const shard_user *user, bool is_fresh, smew_error *err);
    bool (*is_in_transaction)(const shard_link *link);

    smew_status (*send)(shard_link *link, str sql, smew_error *err);
    smew_status (*receive)(shard_link *link, smew_error *err);
    smew_status (*next)(shard_link *link, const str **cells, smew_error *err);
    smew_status (*describe)(shard_link *link, str sql, const uint32_t *types, size_t count, smew_error *err);

    void (*put_zone)(sqlbuf *sql, const char *zone);            /* what follows SET */
    void (*put_interrupt)(const shard_link *link, sqlbuf *sql); /* for another link to run */
} link_driver;

extern const link_driver postgres_driver, mysql_driver;

struct shard_link {
    const link_driver *driver;
    void *handle; /* the driver's */
    shard_backend *backend;

    /* The statement. */
    shard_reply reply;
    arena memory;
    str *cells;
    bool is_busy;     /* its reply has not been read to the end */
    bool is_answered; /* its reply has begun */
    char error_state[6];
    unsigned error_number;

    /* Waiting. */
    bool is_connected, is_spoiled;
    const atomic_bool *cancelled;
    int64_t deadline;
    unsigned patience;                 /* seconds, in place of the read and write timeouts; or 0 */
    unsigned waited;                   /* the seconds after which a wait gave up; or 0 */
    int64_t interrupted_at, last_told; /* when the backend was first and last told to stop the statement */

    /* The pool. */
    shard_link *next;
    int64_t idle_since;
    uint64_t client; /* the last to use it */
    bool is_vacant;  /* that client has gone */
    bool is_changed; /* its settings may not be those below */
    bool is_read_only, counts_found_rows, skips_foreign_keys;
    const char *isolation;
    char zone[LINK_MAX_ZONE];
};

/* Connects, with the backend's default settings. */
SMEW_CHECKED smew_status link_open(shard_backend *backend, const shard_user *user, shard_link **out,
                                   smew_error *err);
void link_close(shard_link *link);

/* Sets what ends its waits early. With a NULL user, only `patience` does. */
void link_watch(shard_link *link, const shard_user *user, unsigned patience);

/* For a link that a transaction holds: follows a change of the user's time zone or foreign_key_checks. */
SMEW_CHECKED smew_status link_follow_user(shard_link *link, const shard_user *user, smew_error *err);

/* link_run, which frees *sql. */
SMEW_CHECKED smew_status link_run_built(shard_link *link, sqlbuf *sql, smew_error *err);

/* ---- For drivers ---- */

void link_start_statement(shard_link *link);

/* False after a timeout, or if the backend will not stop a cancelled statement. */
bool link_wait(shard_link *link, int fd, short events);

/* Room for the reply's fields, and for a row of them. */
shard_field *link_make_fields(shard_link *link, size_t count);

/* The backend refused the statement. */
smew_status link_refused(shard_link *link, const char *state, unsigned number, const char *message,
                         smew_error *err);

/* The connection failed. */
smew_status link_lost(shard_link *link, const char *cause, smew_error *err);
