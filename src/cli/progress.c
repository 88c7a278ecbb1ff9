#include "cli/progress.h"

#include <time.h>
#include <unistd.h>

#include "base/relay.h"
#include "cli/terminal.h"

enum { BAR_CELLS = 20, TICK_NANOSECONDS = 100000000, QUIET_TICKS = 2, WAKE_SIGNAL = SIGURG };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void progress_put_size(buf *out, double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1000;
    buf_printf(out, "%.*f %s", unit && bytes < 9.95, bytes, units[unit]);
}

static void put_status(const progress *p, buf *line) {
    double read = (double)p->run.bytes_read, total = (double)p->run.bytes_total, seconds = now() - p->started;
    if (p->run.is_writing) {
        buf_append(line, STR("Writing "));
    } else {
        double share = total > read ? read / total : 1;
        for (int i = 0; total > 0 && i < BAR_CELLS; i++)
            buf_append(line, i < share * BAR_CELLS ? STR("█") : STR("░"));
        if (total > 0) buf_printf(line, " %3.0f%%  ", 100 * share);
        progress_put_size(line, read);
        buf_append(line, STR(" at "));
        progress_put_size(line, read / seconds);
        buf_append(line, STR("/s, "));
    }
    terminal_put_count(line, p->run.rows_read);
    buf_printf(line, " rows, %.1f s", seconds);
}

static void draw(const progress *p, size_t width) {
    buf status = {0}, line = {0};
    put_status(p, &status);
    terminal_put_cut(&line, buf_str(&status), width - 1);
    fprintf(stderr, "\r%s\x1b[K", buf_cstr(&line));
    buf_free(&status);
    buf_free(&line);
}

static void *watch(void *argument) {
    progress *p = argument;
    bool has_drawn = false;
    for (unsigned tick = 0; !p->is_done; tick++) {
        int caught = sigtimedwait(&p->signals, NULL, &(struct timespec){.tv_nsec = TICK_NANOSECONDS});
        if (caught == SIGINT && p->run.cancelled && !p->run.is_committing)
            _exit(128 + SIGINT); /* as safe as any crash */
        if (caught > 0 && caught != WAKE_SIGNAL) p->run.cancelled = true;
        /* Again on every tick, since an interrupt between two statements is forgotten. */
        pthread_mutex_lock(&p->lock);
        if (p->run.cancelled && !p->run.is_committing && p->con) duckdb_interrupt(p->con);
        pthread_mutex_unlock(&p->lock);
        size_t width = terminal_width(STDERR_FILENO);
        if (tick < QUIET_TICKS || width < 2 || p->is_done) continue;
        draw(p, width);
        has_drawn = true;
    }
    if (has_drawn) fputs("\r\x1b[K", stderr);
    return NULL;
}

void progress_begin(progress *p, unsigned threads) {
    *p = (progress){.run.threads = threads ? threads : relay_core_count(),
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .started = now()};
    sigemptyset(&p->signals);
    sigaddset(&p->signals, SIGINT);
    sigaddset(&p->signals, SIGTERM);
    sigaddset(&p->signals, WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &p->signals, &p->earlier_mask);
    p->is_watching = pthread_create(&p->thread, NULL, watch, p) == 0;
    if (!p->is_watching) pthread_sigmask(SIG_SETMASK, &p->earlier_mask, NULL);
}

void progress_watch(progress *p, duckdb_connection con) {
    pthread_mutex_lock(&p->lock);
    p->con = con;
    pthread_mutex_unlock(&p->lock);
}

/* The signals stay blocked: the outcome is settled, and the exit status must tell it. */
void progress_end(progress *p) {
    p->seconds = now() - p->started;
    p->is_done = true;
    if (!p->is_watching) return;
    pthread_kill(p->thread, WAKE_SIGNAL);
    pthread_join(p->thread, NULL);
}
