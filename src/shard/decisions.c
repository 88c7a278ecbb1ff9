/* decisions.c: whoever holds `writing` writes and syncs all the records that wait, so commits share a sync.
 * After a failed write or sync nothing is known of the file, so it is replaced whole, as in a compaction. */
#include "shard/decisions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

enum { COMPACT_AFTER = 1024, CHECKSUM_LENGTH = 8, READ_BYTES = 1 << 16 };

typedef enum { UNDECIDED, QUEUED, WRITING, DECIDED } decision_state;

struct decision {
    decision *next;
    str id, participants;
    decision_state state;
    bool is_live;
    char text[];
};

struct decision_log {
    char *path;
    char coordinator[DECISIONS_COORDINATOR_SIZE];
    int lock_fd; /* of a file of its own, since compaction replaces the log */

    pthread_mutex_t writing; /* taken before `lock` */
    int fd;

    pthread_mutex_t lock;
    decision *decisions;
    buf queue;
    unsigned completions; /* in the file */
    bool is_unsettled;
    smew_error failure; /* of the last write that failed */
};

/* ---- Records ---- */

static void write_checksum(char out[CHECKSUM_LENGTH + 1], str body) {
    snprintf(out, CHECKSUM_LENGTH + 1, "%08" PRIx32,
             crc32_gzip_refl(0, (const unsigned char *)body.ptr, body.len));
}

static void put_record(buf *out, const char *kind, str first, str second) {
    size_t start = out->len;
    buf_printf(out, "%s\t%.*s%s%.*s", kind, STR_ARG(first), second.len ? "\t" : "", STR_ARG(second));
    char checksum[CHECKSUM_LENGTH + 1];
    write_checksum(checksum, str_skip(buf_str(out), start));
    buf_printf(out, "\t%s\n", checksum);
}

/* Takes one whole record off the text, and gives its first three fields. */
static bool take_record(str *text, str fields[3]) {
    bool found;
    str rest = *text, line = str_take_until(&rest, '\n', &found);
    if (!found || line.len <= CHECKSUM_LENGTH) return false;
    str body = {line.ptr, line.len - CHECKSUM_LENGTH - 1};
    char checksum[CHECKSUM_LENGTH + 2] = "\t";
    write_checksum(checksum + 1, body);
    if (!str_equal(str_skip(line, body.len), str_of(checksum))) return false;
    for (size_t i = 0; i < 3; i++) fields[i] = str_take_until(&body, '\t', &found);
    *text = rest;
    return true;
}

/* A record may follow damage that took the newline before it. */
static bool holds_record(str text) {
    str fields[3];
    for (const char *at, *end = text.ptr + text.len; (at = memmem(text.ptr, text.len, "COM", 3));
         text = str_between(at + 1, end)) {
        str rest = str_between(at, end);
        if (take_record(&rest, fields)) return true;
    }
    return false;
}

/* ---- Memory. These need the lock. ---- */

static decision *add(decision_log *log, str id, str participants) {
    decision *d = malloc(sizeof *d + id.len + participants.len);
    if (!d) return NULL;
    *d = (decision){.next = log->decisions,
                    .id = {d->text, id.len},
                    .participants = {d->text + id.len, participants.len}};
    memcpy(d->text, id.ptr, id.len);
    memcpy(d->text + id.len, participants.ptr, participants.len);
    return log->decisions = d;
}

static decision **find(decision_log *log, str id) {
    decision **at = &log->decisions;
    while (*at && !str_equal((*at)->id, id)) at = &(*at)->next;
    return at;
}

static void drop(decision **at) {
    decision *d = *at;
    if (d) *at = d->next;
    free(d);
}

static void complete(decision_log *log, decision **at) {
    put_record(&log->queue, "COMPLETE", (*at)->id, STR(""));
    log->completions++;
    drop(at);
}

/* ---- Writing ---- */

static smew_status replace_file(decision_log *log, str text, smew_error *err) {
    unnamed_file file;
    smew_status rc = file_open_private(log->path, &file, err);
    if (!rc && file_write_all(file.fd, text.ptr, text.len))
        rc = err_errno(err, "could not write \"%s\"", log->path);
    if (!rc) rc = file_publish(&file, log->path, err);
    if (!rc) {
        int old = log->fd;
        log->fd = file.fd;
        file.fd = old;
    }
    file_close(&file);
    return rc;
}

/* Needs `writing`. */
static smew_status write_queue(decision_log *log, smew_error *err) {
    pthread_mutex_lock(&log->lock);
    buf text = log->queue;
    log->queue = (buf){0};
    bool replaces = log->is_unsettled || log->completions >= COMPACT_AFTER;
    if (replaces) {
        text.len = log->completions = 0;
        put_record(&text, "COORDINATOR", STR("1"), str_of(log->coordinator));
    }
    for (decision *d = log->decisions; d; d = d->next) {
        if (d->state == QUEUED) d->state = WRITING;
        if (replaces && d->state != UNDECIDED) put_record(&text, "COMMIT", d->id, d->participants);
    }
    pthread_mutex_unlock(&log->lock);

    smew_status rc = buf_status(&text, err);
    if (!rc && replaces) rc = replace_file(log, buf_str(&text), err);
    if (!rc && !replaces && text.len && (file_write_all(log->fd, text.ptr, text.len) || fdatasync(log->fd)))
        rc = err_errno(err, "could not write \"%s\"", log->path);
    buf_free(&text);

    pthread_mutex_lock(&log->lock);
    for (decision *d = log->decisions; d; d = d->next)
        if (d->state == WRITING) d->state = rc ? UNDECIDED : DECIDED;
    log->is_unsettled = rc;
    if (rc) log->failure = *err;
    pthread_mutex_unlock(&log->lock);
    return rc;
}

smew_status decisions_settle(decision_log *log, smew_error *err) {
    pthread_mutex_lock(&log->writing);
    smew_status rc = write_queue(log, err);
    pthread_mutex_unlock(&log->writing);
    return rc;
}

/* ---- Opening ---- */

static smew_status refuse_damage(const decision_log *log, size_t line, smew_error *err) {
    err_fill(err, SMEW_IO, -1, "the decision log \"%s\" is damaged at line %zu", log->path, line);
    err_hint(err,
             "Restore it, or move it away and end by hand each transaction that \"smew shards\" then lists.");
    return SMEW_IO;
}

/* Leaves the torn tail in *text. */
static smew_status read_records(decision_log *log, str *text, smew_error *err) {
    str fields[3];
    if (!take_record(text, fields) || !str_equal(fields[0], STR("COORDINATOR")))
        return refuse_damage(log, 1, err);
    if (!str_equal(fields[1], STR("1")) || fields[2].len != sizeof log->coordinator - 1)
        return err_set(err, SMEW_INVALID, -1, "the decision log \"%s\" is in a newer format", log->path);
    memcpy(log->coordinator, fields[2].ptr, fields[2].len);
    size_t line = 2;
    for (; take_record(text, fields); line++) {
        if (str_equal(fields[0], STR("COMPLETE"))) {
            drop(find(log, fields[1]));
            log->completions++;
            continue;
        }
        if (!str_equal(fields[0], STR("COMMIT"))) return refuse_damage(log, line, err);
        if (!add(log, fields[1], fields[2])) return err_no_memory(err);
        log->decisions->state = DECIDED;
    }
    return holds_record(*text) ? refuse_damage(log, line, err) : SMEW_OK;
}

/* A process that was killed may have written a record and not synced it, so this syncs before anyone acts. */
static smew_status read_file(decision_log *log, bool may_write, smew_error *err) {
    buf content = {0};
    ssize_t count = 0;
    while (buf_reserve(&content, READ_BYTES) &&
           (count = read(log->fd, content.ptr + content.len, READ_BYTES)) > 0)
        content.len += (size_t)count;
    smew_status rc =
        count < 0 ? err_errno(err, "could not read \"%s\"", log->path) : buf_status(&content, err);
    str tail = buf_str(&content);
    if (!rc) rc = read_records(log, &tail, err);
    if (!rc && may_write &&
        (ftruncate(log->fd, (off_t)(content.len - tail.len)) || fdatasync(log->fd) ||
         file_sync_name(log->path)))
        rc = err_errno(err, "could not write \"%s\"", log->path);
    buf_free(&content);
    return rc;
}

static smew_status take_lock(decision_log *log, smew_error *err) {
    buf path = {0};
    buf_printf(&path, "%s.lock", log->path);
    log->lock_fd = open(buf_cstr(&path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    smew_status rc = log->lock_fd < 0 ? err_errno(err, "could not open \"%s\"", buf_cstr(&path)) : SMEW_OK;
    buf_free(&path);
    if (rc || !flock(log->lock_fd, LOCK_EX | LOCK_NB)) return rc;
    if (errno != EWOULDBLOCK) return err_errno(err, "could not lock \"%s\"", log->path);
    err_fill(err, SMEW_BUSY, -1, "another process is using the decision log \"%s\"", log->path);
    err_hint(err, "Each process needs its own: give it another --db or --decision-log.");
    return SMEW_BUSY;
}

static smew_status load(decision_log *log, decisions_mode mode, smew_error *err) {
    bool may_write = mode != DECISIONS_INSPECT;
    if (may_write && take_lock(log, err)) return err->code;
    log->fd = open(log->path, (may_write ? O_RDWR | O_APPEND : O_RDONLY) | O_CLOEXEC);
    if (log->fd >= 0) return read_file(log, may_write, err);
    if (errno != ENOENT || mode != DECISIONS_CREATE)
        return err_errno(err, "could not open \"%s\"", log->path);
    /* A new name, so that what a lost log decided is not taken for aborted. */
    snprintf(log->coordinator, sizeof log->coordinator, "%016" PRIx64, file_random_tag());
    log->is_unsettled = true;
    return decisions_settle(log, err);
}

static void free_log(decision_log *log) {
    while (log->decisions) drop(&log->decisions);
    if (log->fd >= 0) close(log->fd);
    if (log->lock_fd >= 0) close(log->lock_fd);
    buf_free(&log->queue);
    free(log->path);
    free(log);
}

smew_status decisions_open(const char *path, decisions_mode mode, decision_log **out, smew_error *err) {
    *out = NULL;
    char *real =
        realpath(path, NULL); /* so that a link to the log shares its lock, and outlasts compaction */
    if (!real && errno == ENOENT && mode != DECISIONS_CREATE) return SMEW_OK;
    decision_log *log = malloc(sizeof *log);
    if (!log) {
        free(real);
        return err_no_memory(err);
    }
    *log = (decision_log){.path = real ? real : strdup(path),
                          .lock_fd = -1,
                          .fd = -1,
                          .writing = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    smew_status rc = log->path ? load(log, mode, err) : err_no_memory(err);
    if (rc)
        free_log(log);
    else
        *out = log;
    return rc;
}

void decisions_close(decision_log *log) {
    smew_error ignored;
    if (!log) return;
    if (log->lock_fd >= 0) write_queue(log, &ignored);
    free_log(log);
}

const char *decisions_coordinator(const decision_log *log) { return log->coordinator; }

/* ---- Transactions ---- */

smew_status decisions_begin(decision_log *log, str id, str participants, decision **out, smew_error *err) {
    *out = NULL;
    pthread_mutex_lock(&log->lock);
    bool is_unsettled = log->is_unsettled;
    pthread_mutex_unlock(&log->lock);
    if (is_unsettled && decisions_settle(log, err)) return err->code;
    pthread_mutex_lock(&log->lock);
    if ((*out = add(log, id, participants))) (*out)->is_live = true;
    pthread_mutex_unlock(&log->lock);
    return *out ? SMEW_OK : err_no_memory(err);
}

smew_status decisions_commit(decision_log *log, decision *d, smew_error *err) {
    pthread_mutex_lock(&log->lock);
    put_record(&log->queue, "COMMIT", d->id, d->participants);
    d->state = QUEUED;
    pthread_mutex_unlock(&log->lock);

    /* Only a holder of `writing` changes the state from here on. */
    pthread_mutex_lock(&log->writing);
    smew_status rc = d->state == QUEUED ? write_queue(log, err) : SMEW_OK;
    if (!rc && d->state != DECIDED) rc = (*err = log->failure).code;
    pthread_mutex_unlock(&log->writing);
    return rc;
}

void decisions_end(decision_log *log, decision *d, bool is_complete) {
    pthread_mutex_lock(&log->lock);
    d->is_live = false;
    if (d->state != DECIDED)
        drop(find(log, d->id));
    else if (is_complete)
        complete(log, find(log, d->id));
    pthread_mutex_unlock(&log->lock);
}

/* ---- Recovery ---- */

decisions_verdict decisions_judge(decision_log *log, str id) {
    pthread_mutex_lock(&log->lock);
    const decision *d = *find(log, id);
    decisions_verdict verdict = (d ? d->is_live : log->is_unsettled) ? VERDICT_WAIT
                                : d                                  ? VERDICT_COMMIT
                                                                     : VERDICT_ABORT;
    pthread_mutex_unlock(&log->lock);
    return verdict;
}

const open_decision *decisions_list(decision_log *log, arena *a, size_t *count) {
    buf list = {0};
    pthread_mutex_lock(&log->lock);
    for (const decision *d = log->decisions; d; d = d->next)
        if (!d->is_live)
            buf_write(&list, &(open_decision){arena_copy(a, d->id), arena_copy(a, d->participants)},
                      sizeof(open_decision));
    pthread_mutex_unlock(&log->lock);
    str kept = buf_keep(&list, a);
    *count = a->failed ? 0 : kept.len / sizeof(open_decision);
    return (const void *)kept.ptr;
}

void decisions_complete(decision_log *log, str id) {
    pthread_mutex_lock(&log->lock);
    decision **at = find(log, id);
    if (*at) complete(log, at);
    pthread_mutex_unlock(&log->lock);
}
