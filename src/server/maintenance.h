/* maintenance.h: one round of what `smew maintain` does, beside the server's clients. */
#pragma once
#include "server/server.h"

/* It logs what it did and what failed. A stop or a reopening cuts it short. */
void maintenance_run(server *s);
