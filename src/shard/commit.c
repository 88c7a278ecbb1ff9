/* commit.c: ending a transaction. One backend that was written commits plainly; several prepare, the
 * decision is synced, and then they commit. Those that were only read commit last, since their locks may
 * guard the writes. Each step runs on all at once.
 * Invariant: once a commit record may be on disk, no branch is rolled back and no rollback is reported. */
#include "shard/client_internal.h"
#include "shard/driver.h"

/* What each kind of branch is sent. With no verb it sits the step out. */
typedef struct {
    const char *xa_verb, *xa_rest, *plain_verb;
    bool is_named; /* the plain verb too takes the branch's name */
} commit_step;

static const commit_step end_work = {"XA END", "", "", false},
                         end_reading = {"XA END", "", "SELECT 1", false}, /* fails if its locks are lost */
    commit_plainly = {"XA COMMIT", " ONE PHASE", "COMMIT", false},
                         roll_back = {"XA ROLLBACK", "", "ROLLBACK", false},
                         prepare = {"XA PREPARE", "", "PREPARE TRANSACTION", true},
                         commit_prepared = {"XA COMMIT", "", "COMMIT PREPARED", true},
                         roll_back_prepared = {"XA ROLLBACK", "", "ROLLBACK PREPARED", true};

static smew_status send_step(shard_client *client, unsigned backend, const commit_step *step,
                             smew_error *err) {
    shard_link *link = client->branches[backend].link;
    sqlbuf sql = {0};
    if (client->in_xa & shard_only(backend))
        client_put_branch(client, backend, step->xa_verb, step->xa_rest, &sql);
    else if (step->is_named)
        client_put_branch(client, backend, step->plain_verb, "", &sql);
    else
        sqlbuf_trusted(&sql, str_of(step->plain_verb));
    link_watch(link, NULL, link->backend->address.phase_timeout);
    const char *text;
    smew_status rc = sqlbuf_finish(&sql, &text, err);
    if (!rc) rc = link_send(link, str_of(text), err);
    sqlbuf_free(&sql);
    return rc;
}

/* PostgreSQL answers COMMIT or PREPARE of a failed transaction with no error, but with the tag ROLLBACK. */
static smew_status await_step(shard_link *link, const commit_step *step, smew_error *err) {
    if (link_skip_rows(link, err)) return err->code;
    if (!link->reply.was_rolled_back || step == &roll_back) return SMEW_OK;
    return err_set(err, SMEW_INVALID, -1,
                   "the transaction was rolled back, because a statement had failed on backend \"%s\"",
                   link->backend->address.name);
}

/* Gives the backends where it failed, and the first failure. */
static shard_set run_step(shard_client *client, shard_set backends, const commit_step *step,
                          smew_error *err) {
    if (!*step->plain_verb) backends &= client->in_xa;
    shard_set failed = 0;
    smew_error later;
    for (shard_set rest = backends; rest; rest &= rest - 1)
        if (send_step(client, shard_first(rest), step, failed ? &later : err))
            failed |= shard_only(shard_first(rest));
    for (shard_set rest = backends & ~failed; rest; rest &= rest - 1)
        if (await_step(client->branches[shard_first(rest)].link, step, failed ? &later : err))
            failed |= shard_only(shard_first(rest));
    return failed;
}

static void spoil(shard_client *client, shard_set backends) {
    for (; backends; backends &= backends - 1) link_spoil(client->branches[shard_first(backends)].link);
}

/* Closing a connection rolls back whatever it has not prepared. */
static void abort_branches(shard_client *client, shard_set backends) {
    smew_error ignored;
    run_step(client, backends, &end_work, &ignored);
    spoil(client, run_step(client, backends, &roll_back, &ignored));
}

void client_rollback(shard_client *client) {
    abort_branches(client, client->joined);
    client_end_transaction(client);
}

static smew_status commit_in_one_phase(shard_client *client, shard_set backends, smew_error *err) {
    if (run_step(client, backends, &end_work, err)) {
        abort_branches(client, backends);
        return err->code;
    }
    shard_set failed = run_step(client, backends, &commit_plainly, err);
    if (failed & client->written && link_is_spoiled(client->branches[shard_first(failed)].link))
        err_prefix(err, "the outcome of the commit is unknown: ");
    spoil(client, failed & client->in_xa);
    return failed ? err->code : SMEW_OK;
}

/* Both give the backends that are left to recovery. */
static shard_set abort_prepared(shard_client *client, shard_set unprepared) {
    smew_error ignored;
    shard_set left = run_step(client, client->written & ~unprepared, &roll_back_prepared, &ignored);
    for (shard_set rest = unprepared; rest; rest &= rest - 1) {
        shard_set one = shard_only(shard_first(rest));
        if (client->in_xa & one || link_is_spoiled(client->branches[shard_first(rest)].link)) left |= one;
    }
    return left;
}

static shard_set decide(shard_client *client, decision *d, smew_status *rc, smew_error *err) {
    decision_log *log = client->cluster->log;
    smew_error later;
    if (!(*rc = decisions_commit(log, d, err)))
        return run_step(client, client->written, &commit_prepared, &later);
    if (!decisions_settle(log, &later)) {
        err_prefix(err, "the transaction was rolled back: ");
        return abort_prepared(client, 0);
    }
    err_prefix(err, "the outcome of the commit is unknown: ");
    err_hint(err, "Its rows stay locked until the log can be written, and recovery then ends it on every "
                  "backend alike.");
    return client->written;
}

static smew_status announce(shard_client *client, decision **out, smew_error *err) {
    buf names = {0};
    for (shard_set rest = client->written; rest; rest &= rest - 1)
        buf_printf(&names, "%s%s", names.len ? "," : "", client->cluster->participants[shard_first(rest)]);
    smew_status rc = buf_status(&names, err);
    if (!rc) rc = decisions_begin(client->cluster->log, str_of(client->id), buf_str(&names), out, err);
    buf_free(&names);
    return rc;
}

static smew_status commit_in_two_phases(shard_client *client, shard_set *left, smew_error *err) {
    decision *d;
    if (run_step(client, client->written, &end_work, err) || announce(client, &d, err)) {
        abort_branches(client, client->written);
        return err->code;
    }
    shard_set unprepared = run_step(client, client->written, &prepare, err);
    smew_status rc = unprepared ? err->code : SMEW_OK;
    if (rc) err_hint(err, "The transaction was rolled back on every backend.");
    if (rc && !strcmp(link_error_state(client->branches[shard_first(unprepared)].link), "55000"))
        err_hint(err,
                 "To write to two backends at once, raise max_prepared_transactions there, and restart it.");
    *left = rc ? abort_prepared(client, unprepared) : decide(client, d, &rc, err);
    spoil(client, *left); /* MariaDB lets nobody else end a branch while its connection is open */
    decisions_end(client->cluster->log, d, !*left);
    return rc;
}

static smew_status commit_writes(shard_client *client, shard_set *left, smew_error *err) {
    shard_set readers = client->joined & ~client->written;
    if (run_step(client, readers, &end_reading, err)) {
        abort_branches(client, client->joined);
        return err->code;
    }
    smew_status rc = shard_is_several(client->written) ? commit_in_two_phases(client, left, err)
                                                       : commit_in_one_phase(client, client->written, err);
    smew_error ignored;
    spoil(client, run_step(client, readers, rc ? &roll_back : &commit_plainly, &ignored));
    return rc;
}

smew_status client_commit(shard_client *client, smew_error *err) {
    shard_set left = 0;
    smew_status rc;
    if (client->is_doomed) {
        rc = (*err = client->doom).code;
        abort_branches(client, client->joined);
    } else {
        rc = client->written ? commit_writes(client, &left, err)
                             : commit_in_one_phase(client, client->joined, err);
    }
    client_end_transaction(client);
    if (left) coordinator_hand_off(client->cluster, left);
    return rc;
}
