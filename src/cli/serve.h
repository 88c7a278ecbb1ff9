/* serve.h: what `serve` shares with the servers that a shell starts. */
#pragma once
#include "server/server.h"

void serve_print_welcome(const server *s);
