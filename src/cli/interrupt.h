/* interrupt.h: Ctrl-C as a request to stop, so that a command ends through its usual clean-up. */
#pragma once
#include "query/session.h"

/* Starts catching SIGINT, which also makes a blocked read or write fail with EINTR. With `once`, a second
 * Ctrl-C ends the process on the spot. */
void interrupt_catch(bool once);

/* The session whose statement Ctrl-C cancels. Pass NULL before closing it. */
void interrupt_watch(query_session *session);

/* SMEW_CANCELLED if Ctrl-C has been pressed since interrupt_clear. Any thread may ask. */
SMEW_CHECKED smew_status interrupt_check(smew_error *err);
void interrupt_clear(void);
