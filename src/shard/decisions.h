/* decisions.h: the decision log of two-phase commit. It is text, with tabs between a record's fields:
 *
 *     COORDINATOR  1  9c1e5a7b30d2f648              crc    the format's version, and who owns the log
 *     COMMIT       id  s1@address,s2@address        crc    synced before any participant commits
 *     COMPLETE     id                               crc    every participant has committed
 *
 * crc is the CRC-32 of all before its tab, as eight hexadecimal digits, and a newline ends the record. No
 * decision means abort, so a rollback needs no record. A lost COMPLETE is harmless, so it waits for the next
 * write. Any thread may use a log.
 * Invariant: no verdict is ABORT while the file may hold a COMMIT for that id. */
#pragma once
#include "base/buf.h"

enum { DECISIONS_COORDINATOR_SIZE = 17, DECISIONS_ID_SIZE = 64 };

typedef struct decision_log decision_log;

typedef enum {
    DECISIONS_CREATE,   /* lock it, and make it if it is missing */
    DECISIONS_EXISTING, /* lock it; *out is NULL if it is missing */
    DECISIONS_INSPECT   /* the same with no lock, and only to read */
} decisions_mode;

/* Cuts off a torn last record, and refuses other damage. SMEW_BUSY if another process has the log. */
SMEW_CHECKED smew_status decisions_open(const char *path, decisions_mode mode, decision_log **out,
                                        smew_error *err);
void decisions_close(decision_log *log);

const char *decisions_coordinator(const decision_log *log);

/* ---- A transaction. From begin to end it is live, and recovery leaves it alone. ---- */

typedef struct decision decision;

SMEW_CHECKED smew_status decisions_begin(decision_log *log, str id, str participants, decision **out,
                                         smew_error *err);

/* The commit point. After a failure the record may be on disk all the same, until decisions_settle succeeds.
 */
SMEW_CHECKED smew_status decisions_commit(decision_log *log, decision *d, smew_error *err);

/* A commit that is not complete stays open, for recovery. */
void decisions_end(decision_log *log, decision *d, bool is_complete);

/* Makes the file agree with memory. */
SMEW_CHECKED smew_status decisions_settle(decision_log *log, smew_error *err);

/* ---- Recovery ---- */

typedef enum { VERDICT_WAIT, VERDICT_COMMIT, VERDICT_ABORT } decisions_verdict;
decisions_verdict decisions_judge(decision_log *log, str id);

typedef struct {
    str id, participants;
} open_decision;

/* Those that are not live. The arena reports a failure. */
const open_decision *decisions_list(decision_log *log, arena *a, size_t *count);
void decisions_complete(decision_log *log, str id);
