#include "cli/interrupt.h"

#include <signal.h>

/* Global, because a signal handler has no arguments. */
static atomic_bool requested;
static query_session *_Atomic watched;

static void on_interrupt(int signal_number) {
    (void)signal_number;
    requested = true;
    query_session *session = watched;
    if (session) query_interrupt(session);
}

void interrupt_catch(bool once) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = once ? SA_RESETHAND : 0},
              NULL);
}

void interrupt_watch(query_session *session) { watched = session; }
void interrupt_clear(void) { requested = false; }

smew_status interrupt_check(smew_error *err) {
    return requested ? err_set(err, SMEW_CANCELLED, -1, "interrupted") : SMEW_OK;
}
