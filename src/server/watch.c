/* watch.c: a session forgets an interrupt when it starts a statement, so each is repeated at every round
 * for as long as its cause lasts. */
#include "server/watch.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "query/access.h"

#define ROUND (50 * CLOCK_MILLISECOND)

static bool has_given_up(const server_watch *watch) {
    short events = watch->stops_at_input ? POLLIN : POLLRDHUP;
    return watch->fd >= 0 && poll(&(struct pollfd){watch->fd, events, 0}, 1, 0) > 0;
}

static void look_at(const server_watch *watch, watch_alarm alarm, int64_t now) {
    bool is_late = watch->deadline && now > watch->deadline;
    if (watch->fd >= 0 && (is_late || (watch->session && alarm == WATCH_HANG_UP)))
        shutdown(watch->fd, SHUT_RDWR);
    if (!watch->session || (alarm == WATCH_CALM && !watch->is_cancelling && !has_given_up(watch) &&
                            !query_is_overdue(watch->session)))
        return;
    if (watch->cancelled) *watch->cancelled = true;
    query_interrupt(watch->session);
}

static void *keep_watch(void *context) {
    watch_list *list = context;
    pthread_mutex_lock(&list->lock);
    while (list->is_running) {
        int64_t now = clock_micros();
        for (const server_watch *watch = list->first; watch; watch = watch->next)
            look_at(watch, list->alarm, now);
        list->is_asleep = !list->first;
        if (list->is_asleep) pthread_cond_wait(&list->changed, &list->lock);
        list->is_asleep = false;
        if (list->is_running) clock_wait(&list->changed, &list->lock, clock_micros() + ROUND);
    }
    pthread_mutex_unlock(&list->lock);
    return NULL;
}

smew_status watch_start(watch_list *list, smew_error *err) {
    *list = (watch_list){.lock = PTHREAD_MUTEX_INITIALIZER, .is_running = true};
    clock_init_condition(&list->changed);
    if (!pthread_create(&list->thread, NULL, keep_watch, list)) return SMEW_OK;
    list->is_running = false;
    return err_set(err, SMEW_LIMIT, -1, "could not start a thread");
}

void watch_stop(watch_list *list) {
    if (!list->is_running) return;
    pthread_mutex_lock(&list->lock);
    list->is_running = false;
    pthread_cond_signal(&list->changed);
    pthread_mutex_unlock(&list->lock);
    pthread_join(list->thread, NULL);
}

void watch_add(watch_list *list, server_watch *watch) {
    pthread_mutex_lock(&list->lock);
    watch->is_listed = true;
    watch->previous = NULL;
    watch->next = list->first;
    if (list->first) list->first->previous = watch;
    list->first = watch;
    if (list->is_asleep) pthread_cond_signal(&list->changed);
    pthread_mutex_unlock(&list->lock);
}

void watch_remove(watch_list *list, server_watch *watch) {
    if (!watch->is_listed) return;
    pthread_mutex_lock(&list->lock);
    *(watch->previous ? &watch->previous->next : &list->first) = watch->next;
    if (watch->next) watch->next->previous = watch->previous;
    watch->is_listed = false;
    pthread_mutex_unlock(&list->lock);
}

void watch_raise(watch_list *list, watch_alarm alarm) {
    pthread_mutex_lock(&list->lock);
    list->alarm = alarm;
    pthread_cond_signal(&list->changed);
    pthread_mutex_unlock(&list->lock);
}

void watch_cancel(watch_list *list, server_watch *watch, bool is_cancelling) {
    pthread_mutex_lock(&list->lock);
    watch->is_cancelling = is_cancelling;
    if (is_cancelling) query_interrupt(watch->session);
    pthread_mutex_unlock(&list->lock);
}
