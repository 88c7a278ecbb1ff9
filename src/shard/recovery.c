/* recovery.c: ends the prepared branches that no live transaction owns. It trusts no reply to COMMIT or
 * ROLLBACK, since "unknown transaction" can also mean that the preparing connection is still open: a branch
 * has ended when its backend no longer lists it. So every step is safe to repeat, and to run on two threads
 * at once. */
#include <unistd.h>

#include "base/clock.h"
#include "shard/coordinator.h"
#include "shard/driver.h"
#include "shard/keys.h"
#include "shard/survey.h"

/* How long a read waits for a branch whose old connection has yet to close. */
#define CATCH_UP_PATIENCE (2 * CLOCK_SECOND)
#define CATCH_UP_PAUSE (20 * CLOCK_MILLISECOND)

typedef struct {
    str id, suffix;
} branch;

typedef struct {
    branch *items;
    size_t count;
} branch_list;

void coordinator_put_branch(sqlbuf *sql, smew_sql_dialect dialect, str id, str suffix) {
    if (dialect == SMEW_SQL_MYSQL) {
        shard_put_string(sql, dialect, id);
        sqlbuf_raw(sql, ",");
        shard_put_string(sql, dialect, suffix);
    } else {
        sqlbuf whole = {0};
        sqlbuf_format(&whole, "$q.$q", id, suffix);
        shard_put_string(sql, dialect, sqlbuf_part(sql, &whole));
        sqlbuf_free(&whole);
    }
}

static smew_sql_dialect dialect_of(const shard_link *link) { return link_backend(link)->address.dialect; }

static branch read_branch(const shard_rows *found, size_t row) {
    enum { XA_COLUMNS = 4, XA_ID_LENGTH = 1, XA_DATA = 3 };
    const str *cells = shard_row(found, row);
    if (found->columns == XA_COLUMNS) {
        int128 length;
        if (!keys_read_integer(cells[XA_ID_LENGTH], &length) || length < 0 || length > cells[XA_DATA].len)
            length = 0;
        return (branch){{cells[XA_DATA].ptr, (size_t)length}, str_skip(cells[XA_DATA], (size_t)length)};
    }
    branch b = {.suffix = cells[0]};
    b.id = str_take_until(&b.suffix, '.', &(bool){false});
    return b;
}

/* Those of any smew. PostgreSQL can end only the branches of the database that the link is to. */
static smew_status list_branches(shard_link *link, arena *a, branch_list *out, smew_error *err) {
    sqlbuf sql = {0};
    shard_rows found;
    *out = (branch_list){0};
    if (dialect_of(link) == SMEW_SQL_MYSQL)
        sqlbuf_raw(&sql, "XA RECOVER");
    else
        sqlbuf_raw(&sql, "SELECT gid FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()");
    if (link_fetch(link, &sql, a, &found, err)) return err->code;
    if (!(out->items = arena_alloc(a, found.rows, sizeof *out->items))) return err_no_memory(err);
    for (size_t i = 0; i < found.rows; i++) {
        branch b = read_branch(&found, i);
        if (str_starts_with(b.id, STR(COORDINATOR_PREFIX))) out->items[out->count++] = b;
    }
    return SMEW_OK;
}

static bool is_own(const decision_log *log, str id) {
    return log &&
           str_starts_with(str_skip(id, strlen(COORDINATOR_PREFIX)), str_of(decisions_coordinator(log)));
}

static decisions_verdict judge(decision_log *log, str id) {
    return is_own(log, id) ? decisions_judge(log, id) : VERDICT_WAIT;
}

static void report(const shard_cluster *cluster, const char *event, const shard_backend *backend,
                   const char *detail) {
    if (cluster->report && !cluster->is_stopping)
        cluster->report(event, backend ? backend->address.name : "", detail);
}

static void end_branch(shard_cluster *cluster, shard_link *link, branch b, bool commits, arena *a) {
    static const char *const verbs[][2] = {
        [SMEW_SQL_MYSQL] = {"XA ROLLBACK ", "XA COMMIT "},
        [SMEW_SQL_POSTGRESQL] = {"ROLLBACK PREPARED ", "COMMIT PREPARED "}};
    sqlbuf sql = {0};
    smew_error ignored;
    sqlbuf_trusted(&sql, str_of(verbs[dialect_of(link)][commits]));
    coordinator_put_branch(&sql, dialect_of(link), b.id, b.suffix);
    const char *id = arena_copy(a, b.id).ptr;
    if (!link_run_built(link, &sql, &ignored) && id)
        report(cluster, commits ? "recovery committed a transaction" : "recovery rolled back a transaction",
               link_backend(link), id);
}

/* *left is what the backend lists afterwards, and *is_stuck says whether some of that should have ended. */
static smew_status settle(shard_cluster *cluster, shard_link *link, arena *a, branch_list *left,
                          bool *is_stuck, smew_error *err) {
    *is_stuck = false;
    if (list_branches(link, a, left, err)) return err->code;
    bool has_acted = false;
    for (size_t i = 0; i < left->count; i++) {
        decisions_verdict verdict = judge(cluster->log, left->items[i].id);
        if (verdict != VERDICT_WAIT) end_branch(cluster, link, left->items[i], verdict == VERDICT_COMMIT, a);
        has_acted |= verdict != VERDICT_WAIT;
    }
    if (!has_acted) return SMEW_OK;
    if (list_branches(link, a, left, err)) return err->code;
    for (size_t i = 0; i < left->count; i++)
        *is_stuck |= judge(cluster->log, left->items[i].id) != VERDICT_WAIT;
    return SMEW_OK;
}

static smew_status take_link(shard_cluster *cluster, shard_backend *backend, shard_link **out,
                             smew_error *err) {
    shard_user own = {.cancelled = &cluster->is_stopping};
    if (backend_take(backend, &own, out, err)) return err->code;
    link_watch(*out, &own, backend->address.phase_timeout);
    return SMEW_OK;
}

smew_status recovery_catch_up(shard_cluster *cluster, shard_backend *backend, smew_error *err) {
    unsigned arrears = backend->arrears;
    shard_link *link;
    smew_status rc = take_link(cluster, backend, &link, err);
    bool is_stuck = true;
    for (int64_t deadline = clock_micros() + CATCH_UP_PATIENCE;
         !rc && is_stuck && clock_micros() < deadline;) {
        arena scratch = {0};
        branch_list left;
        rc = settle(cluster, link, &scratch, &left, &is_stuck, err);
        arena_free(&scratch);
        if (is_stuck) usleep(CATCH_UP_PAUSE);
    }
    bool is_lost =
        rc && (!link || link_is_spoiled(link)); /* a backend that only refuses to list can still be read */
    backend_give_back(link);
    if (!is_lost) atomic_compare_exchange_strong(&backend->arrears, &arrears, 0);
    return is_lost ? rc : SMEW_OK;
}

/* ---- A round ---- */

typedef struct {
    bool was_listed;
    branch_list left;
} backend_state;

static smew_status read_health(shard_link *link, arena *a, shard_health *out, smew_error *err) {
    sqlbuf sql = {0};
    shard_rows found;
    if (dialect_of(link) == SMEW_SQL_MYSQL)
        sqlbuf_raw(&sql, "SELECT version(), 1");
    else
        sqlbuf_raw(&sql, "SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1),"
                         " current_setting('max_prepared_transactions')");
    if (link_fetch(link, &sql, a, &found, err)) return err->code;
    *out = (shard_health){link_backend(link), true, found.rows ? found.cells[0].ptr : "",
                          found.rows && !str_equal(found.cells[1], STR("0"))};
    return SMEW_OK;
}

/* Tells of a backend only when its state changes. */
static bool visit(shard_cluster *cluster, shard_backend *backend, arena *a, backend_state *state) {
    shard_set self = shard_only(backend->index);
    unsigned arrears = backend->arrears;
    shard_link *link;
    shard_health health = {.can_prepare = true};
    smew_error err;
    bool is_stuck = false;
    smew_status rc = take_link(cluster, backend, &link, &err);
    if (!rc && !(cluster->checked & self)) rc = read_health(link, a, &health, &err);
    if (!rc) rc = settle(cluster, link, a, &state->left, &is_stuck, &err);
    backend_give_back(link);

    if (!!rc != !!(cluster->reported_down & self))
        report(cluster, rc ? "a backend is down" : "a backend is up again", backend, rc ? err.message : "");
    if (!health.can_prepare && cluster->backend_count > 1)
        report(cluster, "a backend cannot take part in two-phase commit", backend,
               "its max_prepared_transactions is 0");
    cluster->reported_down = rc ? cluster->reported_down | self : cluster->reported_down & ~self;
    cluster->checked = rc ? cluster->checked & ~self : cluster->checked | self;
    state->was_listed = !rc;
    if (!rc && !is_stuck) atomic_compare_exchange_strong(&backend->arrears, &arrears, 0);
    return rc ? !backend->arrears : !is_stuck;
}

static const backend_state *state_of(const shard_cluster *cluster, const backend_state *states,
                                     str participant) {
    for (size_t i = 0; i < cluster->backend_count; i++)
        if (str_equal(participant, str_of(cluster->participants[i]))) return &states[i];
    return NULL;
}

static bool is_complete(const shard_cluster *cluster, const backend_state *states, open_decision d) {
    for (bool more = true; more;) {
        const backend_state *state = state_of(cluster, states, str_take_until(&d.participants, ',', &more));
        if (!state || !state->was_listed) return false;
        for (size_t i = 0; i < state->left.count; i++)
            if (str_equal(state->left.items[i].id, d.id)) return false;
    }
    return true;
}

bool recovery_run(shard_cluster *cluster) {
    decision_log *log = cluster->log;
    arena scratch = {0};
    smew_error err;
    bool is_done = !log || !decisions_settle(log, &err);
    /* The decisions are read first, so that each one's branches were prepared before any list is. */
    size_t count = 0;
    const open_decision *open = log ? decisions_list(log, &scratch, &count) : NULL;
    backend_state states[SHARD_MAX_BACKENDS] = {0};
    for (size_t i = 0; i < cluster->backend_count && !cluster->is_stopping; i++)
        is_done &= visit(cluster, &cluster->backends[i], &scratch, &states[i]);
    for (size_t i = 0; i < count; i++)
        if (is_complete(cluster, states, open[i])) decisions_complete(log, open[i].id);
    arena_free(&scratch);
    return is_done;
}

/* ---- A survey ---- */

static const char *outcome_of(decision_log *log, str id) {
    if (!is_own(log, id)) return "left alone: it belongs to another decision log";
    static const char *const outcomes[] = {[VERDICT_WAIT] = "being decided",
                                           [VERDICT_COMMIT] = "commit",
                                           [VERDICT_ABORT] = "roll back: no commit is logged"};
    return outcomes[decisions_judge(log, id)];
}

/* MySQL lists a branch to every backend on its server. */
static bool is_neighbours(const shard_cluster *cluster, size_t index, branch b) {
    int128 owner;
    if (!keys_read_integer(b.suffix, &owner) || owner < 0 || owner == index ||
        owner >= cluster->backend_count)
        return false;
    const shard_address *self = &cluster->backends[index].address,
                        *other = &cluster->backends[(size_t)owner].address;
    return self->dialect == SMEW_SQL_MYSQL && self->port == other->port && !strcmp(self->host, other->host);
}

static void add_unreached(const shard_cluster *cluster, const backend_state *states, arena *a, buf *doubts) {
    size_t count = 0;
    const open_decision *open = cluster->log ? decisions_list(cluster->log, a, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        for (str rest = open[i].participants; rest.len;) {
            bool found;
            str participant = str_take_until(&rest, ',', &found);
            const backend_state *state = state_of(cluster, states, participant);
            shard_doubt doubt = {open[i].id, str_take_until(&participant, '@', &found),
                                 state ? "commit, once the backend is up"
                                       : "commit, once the backend is given at its old address"};
            if (!state || !state->was_listed) buf_write(doubts, &doubt, sizeof doubt);
        }
}

smew_status cluster_survey(shard_cluster *cluster, arena *a, shard_survey *out, smew_error *err) {
    shard_health *healths = arena_alloc(a, cluster->backend_count, sizeof *healths);
    if (!healths) return err_no_memory(err);
    backend_state states[SHARD_MAX_BACKENDS] = {0};
    for (size_t i = 0; i < cluster->backend_count; i++) {
        shard_link *link;
        smew_status rc = take_link(cluster, &cluster->backends[i], &link, err);
        if (!rc) rc = read_health(link, a, &healths[i], err);
        if (!rc) rc = list_branches(link, a, &states[i].left, err);
        backend_give_back(link);
        states[i].was_listed = !rc;
        if (rc)
            healths[i] =
                (shard_health){&cluster->backends[i], .detail = arena_copy(a, str_of(err->message)).ptr};
    }
    if (cluster->log_path && !cluster->has_keeper && coordinator_open_log(cluster, DECISIONS_INSPECT, err))
        return err->code;
    buf doubts = {0};
    for (size_t i = 0; i < cluster->backend_count; i++)
        for (size_t j = 0; j < states[i].left.count; j++) {
            branch b = states[i].left.items[j];
            if (is_neighbours(cluster, i, b)) continue;
            shard_doubt doubt = {b.id, str_of(cluster->backends[i].address.name),
                                 outcome_of(cluster->log, b.id)};
            buf_write(&doubts, &doubt, sizeof doubt);
        }
    add_unreached(cluster, states, a, &doubts);
    size_t count = BUF_COUNT(doubts, shard_doubt);
    *out = (shard_survey){healths, (const void *)buf_keep(&doubts, a).ptr, count};
    return a->failed ? err_no_memory(err) : SMEW_OK;
}
