/* backend.h: a MySQL or PostgreSQL server that holds shards: how to reach it, and its pool of links.
 * Any thread may use a backend. No message ever holds its password. */
#pragma once
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/buf.h"
#include "smew_sql.h"

enum { SHARD_MAX_BACKENDS = 64, SHARD_MAX_NAME = 255 };

/* The status of a failure that has just been reported. The analyser can see that it is one. */
static inline smew_status shard_failure(const smew_error *err) {
    assert(err->code);
    return err->code;
}

/* A bit for each backend, by its index. */
typedef uint64_t shard_set;
static inline shard_set shard_only(unsigned index) { return (shard_set)1 << index; }
static inline unsigned shard_first(shard_set set) { return (unsigned)__builtin_ctzll(set); }
static inline bool shard_is_several(shard_set set) { return set & (set - 1); }

typedef enum {
    SHARD_TLS_IF_OFFERED,
    SHARD_TLS_OFF,
    SHARD_TLS_REQUIRED,
    SHARD_TLS_VERIFY_CA,
    SHARD_TLS_VERIFY_NAME
} shard_tls;

/* What a URL says. A text that it leaves out is NULL. */
typedef struct {
    smew_sql_dialect dialect;
    const char *name, *host, *user, *password, *database;
    unsigned port;
    shard_tls tls;
    const char *ssl_ca, *ssl_cert, *ssl_key;
    unsigned pool_size;
    unsigned connect_timeout, read_timeout, write_timeout, lock_timeout, phase_timeout; /* seconds */
} shard_address;

SMEW_CHECKED smew_status shard_parse_url(str url, arena *a, shard_address *out, smew_error *err);

typedef struct shard_link shard_link;

typedef struct {
    shard_address address;
    unsigned index;
    atomic_bool is_down;      /* the last try to connect failed */
    _Atomic unsigned arrears; /* not 0 while recovery may have something to end here before any read */

    /* Private. */
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    shard_link *idle; /* the last to be used is first */
    unsigned links;   /* idle or taken */
} shard_backend;

/* Who takes a link, and the settings that it then has. */
typedef struct {
    uint64_t client; /* a link that another client used is reset first; 0 is smew itself */
    bool is_read_only;
    bool skips_foreign_keys;      /* MySQL's foreign_key_checks is off */
    bool counts_found_rows;       /* MySQL: as its protocol's flag, which a connection keeps for life */
    const char *zone;             /* a name, or an offset east of UTC as +02:00; NULL for UTC */
    const char *isolation;        /* such as "READ COMMITTED"; NULL for the backend's default */
    const atomic_bool *cancelled; /* may be NULL */
    int64_t deadline;             /* by clock_micros, for the statement; or 0 */
} shard_user;

void backend_init(shard_backend *backend, const shard_address *address, unsigned index);
void backend_close(shard_backend *backend);

/* Waits while the pool is full. smew's own takes never wait, so that recovery cannot be starved. */
SMEW_CHECKED smew_status backend_take(shard_backend *backend, const shard_user *user, shard_link **out,
                                      smew_error *err);

/* Disposes of a link that is spoiled, is in a transaction, or has rows unread. Accepts NULL. */
void backend_give_back(shard_link *link);

/* Lets others have the idle links of a client that has gone. */
void backend_forget_client(shard_backend *backend, uint64_t client);
