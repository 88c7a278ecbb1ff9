/* allowed.h: the names that a client on the network may use. What is not listed is refused. */
#pragma once

/* The settings that a client may change, for its own session. Ends with NULL. */
extern const char *const guard_settings[];
