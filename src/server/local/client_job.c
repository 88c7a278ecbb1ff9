/* client_job.c: waits on a job, and gives it the bytes of this process's files as they are stored. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "server/local/client_internal.h"

enum { LONGEST_INPUT = 1 << 20 };

typedef struct {
    local_client *client;
    client_job *job;
    size_t open_index;
    int open_fd;
    buf input;
    bool has_cancelled;
    smew_error failure; /* of this side; its code is SMEW_OK until then */
} attendant;

static void cancel_if_asked(attendant *a) {
    bool is_asked =
        a->failure.code || a->client->remote.interrupted || (a->job->run && a->job->run->cancelled);
    if (is_asked && !a->has_cancelled) shutdown(a->client->fd, SHUT_WR);
    a->has_cancelled |= is_asked;
}

static smew_status read_source(attendant *a, size_t index, size_t room, smew_error *err) {
    const input_source *source = &a->job->sources[index];
    if (a->open_fd >= 0 && a->open_index != index) close(a->open_fd);
    smew_status rc =
        a->open_fd >= 0 && a->open_index == index ? SMEW_OK : input_open_file(source, &a->open_fd, err);
    if (rc) return rc;
    a->open_index = index;
    if (!buf_reserve(&a->input, room)) return err_no_memory(err);
    /* The job hears from a silent pipe too, so that it can end for a reason of its own. */
    errno = EAGAIN;
    ssize_t got =
        socket_wait(a->open_fd, CLIENT_WAIT_MILLISECONDS) ? read(a->open_fd, a->input.ptr, room) : -1;
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return err_set(err, SMEW_BUSY, -1, "no input yet");
    if (got < 0) return err_errno(err, "could not read \"%s\"", source->name);
    a->input.len = (size_t)got;
    return SMEW_OK;
}

static void give_input(attendant *a, message_reader *in) {
    size_t index = message_take_number(in, SIZE_MAX), room = message_take_number(in, SIZE_MAX);
    in->is_damaged |= index >= a->job->source_count;
    if (in->is_damaged) return;
    smew_error err;
    a->input.len = 0;
    smew_status rc = read_source(a, index, room < LONGEST_INPUT ? room : LONGEST_INPUT, &err);
    if (rc) message_put_error(&a->input, &err);
    cancel_if_asked(a); /* the same Ctrl-C may have ended a pipe's writer, and that is not the input's end */
    socket_send(a->client->fd, rc ? MESSAGE_NO_INPUT : MESSAGE_INPUT, buf_str(&a->input));
}

static void take_progress(load_run *run, message_reader *in) {
    if (!run) return;
    run->bytes_read = message_take_number(in, UINT64_MAX);
    run->rows_read = message_take_number(in, UINT64_MAX);
    run->is_writing = message_take_number(in, 1);
    run->is_committing = message_take_number(in, 1);
}

static void take_output(attendant *a, str bytes) {
    if (!a->job->file)
        buf_append(&a->job->output, bytes);
    else if (!a->failure.code && file_write_all(a->job->file, bytes.ptr, bytes.len))
        err_fill_errno(&a->failure, "could not write the output");
}

static smew_status attend(attendant *a, smew_error *err) {
    local_client *client = a->client;
    for (;;) {
        message_kind kind;
        smew_error warning;
        cancel_if_asked(a);
        if (!socket_wait(client->fd, CLIENT_WAIT_MILLISECONDS)) continue;
        if (!socket_receive(client->fd, &kind, &client->received)) {
            smew_status rc = client_lose(client, " before it replied", err);
            if (a->job->sources)
                err_hint(err, "All of the load was stored, or none. Look before you send it again.");
            return rc;
        }
        message_reader in = {.rest = buf_str(&client->received)};
        switch (kind) {
        case MESSAGE_READ: give_input(a, &in); break;
        case MESSAGE_PROGRESS: take_progress(a->job->run, &in); break;
        case MESSAGE_OUTPUT: take_output(a, in.rest); break;
        case MESSAGE_WARNING:
            message_take_error(&in, &warning);
            if (a->job->warn) a->job->warn(&warning);
            break;
        default: return client_take_outcome(client, kind, &in, err);
        }
        if (in.is_damaged) return message_status(&in, err);
    }
}

smew_status client_run_job(local_client *client, str words, client_job *job, smew_error *err) {
    if (!socket_send(client->fd, MESSAGE_JOB, words))
        return client_lose(client, ", so nothing was done", err);
    attendant a = {client, job, .open_fd = -1};
    smew_status rc = attend(&a, err);
    client->is_lost = true;
    if (a.open_fd >= 0) close(a.open_fd);
    buf_free(&a.input);
    if (a.failure.code) *err = a.failure;
    return a.failure.code ? a.failure.code : rc;
}
