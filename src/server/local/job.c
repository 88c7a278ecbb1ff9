#include "server/local/job.h"

#include <poll.h>

#include "base/clock.h"
#include "base/relay.h"
#include "server/local/socket.h"
#include "server/server.h"

#define TICK (100 * CLOCK_MILLISECOND)

typedef struct {
    local_job *job;
    size_t index;
} job_input;

static smew_status cancelled(smew_error *err) { return err_set(err, SMEW_CANCELLED, -1, "interrupted"); }

static bool send_locking(local_job *job, message_kind kind, str fields) {
    pthread_mutex_lock(&job->send_lock);
    bool is_sent = socket_send(job->fd, kind, fields);
    pthread_mutex_unlock(&job->send_lock);
    return is_sent;
}

static bool send_and_free(local_job *job, message_kind kind, buf *fields) {
    bool is_sent = !fields->failed && send_locking(job, kind, buf_str(fields));
    buf_free(fields);
    return is_sent;
}

/* Only an empty INPUT ends a source, so a command that dies cannot leave half a load. */
static smew_status read_input(void *context, char *out, size_t room, size_t *got, smew_error *err) {
    const job_input *source = context;
    local_job *job = source->job;
    buf fields = {0};
    message_kind kind;
    message_put_number(&fields, source->index);
    message_put_number(&fields, room);
    if (!send_and_free(job, MESSAGE_READ, &fields) || !socket_receive(job->fd, &kind, &job->received))
        return cancelled(err);
    message_reader in = {.rest = buf_str(&job->received)};
    if (kind == MESSAGE_NO_INPUT) return message_take_error(&in, err);
    in.is_damaged = kind != MESSAGE_INPUT || in.rest.len > room;
    *got = in.is_damaged ? 0 : in.rest.len;
    memcpy(out, in.rest.ptr, *got);
    return message_status(&in, err);
}

input_source job_source(local_job *job, size_t index, const char *name) {
    job_input *context = arena_raw(&job->memory, 1, sizeof *context);
    if (context) *context = (job_input){job, index};
    return (input_source){.name = name, .read = read_input, .context = context, .is_polled = true};
}

smew_status job_output(local_job *job, str bytes, smew_error *err) {
    return send_locking(job, MESSAGE_OUTPUT, bytes) ? SMEW_OK : cancelled(err);
}

void job_warn(local_job *job, const smew_error *failure) {
    buf fields = {0};
    message_put_error(&fields, failure);
    send_and_free(job, MESSAGE_WARNING, &fields);
}

static void send_progress(local_job *job) {
    if (poll(&(struct pollfd){job->fd, POLLOUT, 0}, 1, 0) <= 0) return; /* the command is suspended */
    buf fields = {0};
    message_put_number(&fields, job->run.bytes_read);
    message_put_number(&fields, job->run.rows_read);
    message_put_number(&fields, job->run.is_writing);
    message_put_number(&fields, job->run.is_committing);
    send_and_free(job, MESSAGE_PROGRESS, &fields);
}

/* An interrupt between two statements is forgotten, so it is repeated. */
static void *tick(void *context) {
    local_job *job = context;
    pthread_mutex_lock(&job->tick_lock);
    while (!job->is_over) {
        if (!clock_wait(&job->has_ended, &job->tick_lock, clock_micros() + TICK)) continue;
        if (job->run.cancelled && !job->run.is_committing) duckdb_interrupt(job->con);
        send_progress(job);
    }
    pthread_mutex_unlock(&job->tick_lock);
    return NULL;
}

static smew_status run_ticking(server *s, local_job *job, smew_error *err) {
    pthread_t ticker;
    if (pthread_create(&ticker, NULL, tick, job))
        return err_set(err, SMEW_LIMIT, -1, "could not start a thread");
    smew_status rc = s->config.run_job(job, err);
    pthread_mutex_lock(&job->tick_lock);
    job->is_over = true;
    pthread_cond_signal(&job->has_ended);
    pthread_mutex_unlock(&job->tick_lock);
    pthread_join(ticker, NULL);
    return rc;
}

static smew_status take_words(str request, buf *words, smew_error *err) {
    message_reader in = {.rest = request};
    while (in.rest.len && !in.is_damaged) {
        const char *word = message_take_text(&in).ptr;
        buf_write(words, &word, sizeof word);
    }
    return words->failed ? err_no_memory(err) : message_status(&in, err);
}

smew_status job_run(server *s, const server_lease *lease, int fd, str request, smew_error *err) {
    buf words = {0};
    smew_status rc = take_words(request, &words, err);
    unsigned threads = store_threads(lease->store);
    local_job job = {.words = BUF_ITEMS(words, const char *),
                     .word_count = BUF_COUNT(words, const char *),
                     .store = lease->store,
                     .run.threads = threads ? threads : relay_core_count(),
                     .fd = fd,
                     .send_lock = PTHREAD_MUTEX_INITIALIZER,
                     .tick_lock = PTHREAD_MUTEX_INITIALIZER};
    clock_init_condition(&job.has_ended);
    server_watch canceller = {.fd = fd, .session = lease->session, .cancelled = &job.run.cancelled};
    watch_add(&s->watches, &canceller);
    if (!rc) rc = store_connect(job.store, &job.con, err);
    if (!rc) rc = run_ticking(s, &job, err);
    watch_remove(&s->watches, &canceller);
    duckdb_disconnect(&job.con);
    pthread_cond_destroy(&job.has_ended);
    arena_free(&job.memory);
    buf_free(&job.received);
    buf_free(&words);
    return rc;
}
