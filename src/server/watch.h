/* watch.h: a thread that looks after connections whose own threads are busy or blocked. It interrupts a
 * query whose client has gone, hangs up on a connection that is past its deadline, and clears the way when
 * the database has to close. Any thread may call these. */
#pragma once
#include "query/session.h"

/* Set the first five members, and leave them alone while it is on the list. */
typedef struct server_watch {
    int fd;                 /* the client's socket, or -1 */
    int64_t deadline;       /* by clock_micros; 0 for none */
    query_session *session; /* or NULL */
    atomic_bool *cancelled; /* set whenever the session is interrupted; may be NULL */
    bool stops_at_input;    /* any byte from the client interrupts the session */

    bool is_listed, is_cancelling;
    struct server_watch *previous, *next;
} server_watch;

/* What happens to every watch that has a session. */
typedef enum { WATCH_CALM, WATCH_INTERRUPT, WATCH_HANG_UP } watch_alarm;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool is_running, is_asleep;
    watch_alarm alarm;
    server_watch *first;
} watch_list;

SMEW_CHECKED smew_status watch_start(watch_list *list, smew_error *err);
void watch_stop(watch_list *list); /* accepts a zeroed list */

void watch_add(watch_list *list, server_watch *watch);
void watch_remove(watch_list *list, server_watch *watch); /* accepts one that is not on the list */
void watch_raise(watch_list *list, watch_alarm alarm);

/* Interrupts the session now, and again at every round until this is called with false. */
void watch_cancel(watch_list *list, server_watch *watch, bool is_cancelling);
